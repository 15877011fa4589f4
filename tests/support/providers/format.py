"""What the formats have in common."""

import base64
import json
import re

INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 1000, 600, 50
"""Every reply's usage. The cached tokens are part of the input."""

KEY = "the-right-key"
THOUGHT = "Let me think."


class Refusal(Exception):
    """The request breaks a rule of the format."""


class Format:
    model: str
    """The name under which workbench reaches it."""
    path: str
    content_type = "text/event-stream"
    keep_alive = ": still here\n\n"

    def key_in(self, headers):
        return headers.get("api-key") or headers.get("Authorization", "").removeprefix("Bearer ")

    def check(self, body):
        """Raise a `Refusal` for a request that the provider would answer with a 400."""
        raise NotImplementedError

    def position(self, body):
        """How many replies the request holds."""
        return sum(message["role"] == "assistant" for message in body["messages"])

    def frames(self, turn, position, body):
        """The stream of one reply, as two lists: up to its last call, and what ends it."""
        raise NotImplementedError

    def error(self, status, message):
        raise NotImplementedError

    def error_frame(self, status, message):
        return data(self.error(status, message))

    def signature(self, position):
        """Long, and with base64's `+`, `/` and `=`, which are not allowed in a call's id."""
        signed = f"{type(self).__name__} signs reply {position:04}".encode().ljust(60)
        return base64.b64encode(signed + b"\xfb\xff\xfe.").decode()


def require(condition, message):
    if not condition:
        raise Refusal(message)


def only(fields, allowed, where):
    extra = fields.keys() - set(allowed.split())
    require(not extra, f"{where}: extra fields are not permitted: {sorted(extra)}")


def matches(pattern, text, where):
    require(re.fullmatch(pattern, text or ""), f"{where}: {text!r} does not match {pattern}")


def json_object(text, where):
    def refuse(constant):
        raise ValueError(constant)

    try:
        value = json.loads(text, parse_constant=refuse)
    except ValueError:
        value = None
    require(isinstance(value, dict), f"{where} is not a JSON object")


def check_schema(schema, where):
    """The JSON Schema that all of them take: no references, one type to a value, typed items."""
    only(schema, "type description properties required items enum", where)
    kind = str(schema.get("type")).lower()
    matches("object|array|string|integer|number|boolean", kind, f"{where}.type")
    if kind == "array":
        require("items" in schema, f"{where}.items: missing field")
        check_schema(schema["items"], f"{where}.items")
    if kind == "object":
        properties = schema.get("properties")
        require(properties, f"{where}.properties: should be non-empty for an object")
        require(set(schema.get("required", ())) <= properties.keys(), f"{where}.required: unknown")
        for name, inner in properties.items():
            check_schema(inner, f"{where}.{name}")


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def data(value):
    return f"data: {json.dumps(value)}\n\n"


def event(type, **fields):
    return f"event: {type}\n{data({'type': type, **fields})}"

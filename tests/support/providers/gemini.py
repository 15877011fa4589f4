"""Google's Gemini API, with the rules that Gemini 3 has for thought signatures."""

import base64
import json
import re

from tests.support.providers.format import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    Format,
    check_schema,
    data,
    halves,
    matches,
    only,
    require,
)

_SKIP = "skip_thought_signature_validator"
_NOT_SIGNED = (_SKIP, base64.b64encode(_SKIP.encode()).decode())
"""What the docs say to send with a call that another model made."""

_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}


_PART_FIELDS = "text inlineData thought thoughtSignature functionCall functionResponse"


class Gemini(Format):
    model = "gemini/gemini-3-flash-preview"
    path = "/models/[^/]+:streamGenerateContent"

    def key_in(self, headers):
        return headers.get("x-goog-api-key")

    def check(self, body):
        body = _camel(body)
        only(body, "contents systemInstruction tools toolConfig generationConfig", "request")
        for tool in body.get("tools", ()):
            for function in _camel(tool)["functionDeclarations"]:
                matches(r"[a-zA-Z_][\w.:-]{0,63}", function["name"], "functionDeclarations.name")
                function = _camel(function)
                schema = function.get("parameters") or function["parametersJsonSchema"]
                check_schema(schema, function["name"])
        require(body["contents"][-1]["role"] == "user", "the last turn must be the user's")
        unanswered, position, role = [], 0, None
        for content in body["contents"]:
            matches("user|model", content["role"], "contents.role")
            parts = [_camel(part) for part in content["parts"]]
            require(parts, "contents.parts must not be empty")
            for part in parts:
                only(part, _PART_FIELDS, "parts")
            answers = [p["functionResponse"]["name"] for p in parts if "functionResponse" in p]
            require(answers == unanswered, "each function call needs a response in the next turn")
            calls = [part for part in parts if "functionCall" in part]
            unanswered = [call["functionCall"]["name"] for call in calls]
            if calls:
                require(role == "user", "a function call must come right after a user turn")
                require("thoughtSignature" in calls[0], "a call is missing a thought_signature")
            signatures = {part["thoughtSignature"] for part in parts if "thoughtSignature" in part}
            valid = {self.signature(position), *_NOT_SIGNED}
            require(signatures <= valid, "Corrupted thought signature.")
            role = content["role"]
            position += role == "model"

    def position(self, body):
        return sum(content["role"] == "model" for content in body["contents"])

    def frames(self, turn, position, body):
        def chunk(parts, usage, **more):
            candidate = {"content": {"role": "model", "parts": parts}, "index": 0, **more}
            return data({"candidates": [candidate], "usageMetadata": usage, "responseId": "r1"})

        signed = {"thoughtSignature": self.signature(position)}
        parts = [{"text": half} for half in halves(turn.text) if half]
        for index, (name, arguments) in enumerate(turn.calls):
            call = {"functionCall": {"name": name, "args": json.loads(arguments)}}
            parts.append(call if index else call | signed)  # only the first call is signed
        usage = {
            "promptTokenCount": INPUT_TOKENS,
            "cachedContentTokenCount": CACHED_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS - 20,
            "thoughtsTokenCount": 20,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
        }
        last = {"text": ""} if turn.calls else {"text": ""} | signed
        reason = {"length": "MAX_TOKENS", "content_filter": "SAFETY"}.get(
            turn.finish_reason, "STOP"
        )
        so_far = {"promptTokenCount": INPUT_TOKENS, "totalTokenCount": INPUT_TOKENS}
        ending = chunk([last], usage, finishReason=reason)
        return [chunk([part], so_far) for part in parts], [ending]

    def error(self, status, message):
        kind = _STATUSES.get(status, "INTERNAL")
        return {"error": {"code": status, "message": message, "status": kind}}

    def rate_limit(self, seconds):
        """The wait is in the body alone, and the words are those that OpenAI has for no credit."""
        said = "You exceeded your current quota, please check your plan and billing details."
        wait = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds}s"}
        return {"error": self.error(429, said)["error"] | {"details": [wait]}}


def _camel(fields):
    """It takes a field's name in either style."""
    return {re.sub("_(.)", lambda m: m[1].upper(), name): value for name, value in fields.items()}

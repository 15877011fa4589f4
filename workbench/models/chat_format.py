"""Converting a conversation to valid Chat Completions messages, whatever the model has sent."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from pydantic import JsonValue

from workbench.events.messages import Message, ToolCall, parsed_object

Json = dict[str, JsonValue]

_SIGNATURE_IN_ID = "__thought__"
"""litellm stores Gemini's signature in the call id, after this separator."""
_NOT_IN_NAMES = re.compile(r"[^a-zA-Z0-9_-]")
_MAX_ID = 40
_MAX_NAME = 64
_NO_IMAGES: Mapping[str, bytes] = {}


def to_chat_format(
    messages: Iterable[Message], model: str | None, images: Mapping[str, bytes | str] = _NO_IMAGES
) -> list[Json]:
    """Return `messages` in the Chat Completions format.

    Signatures are sent only to the model that produced them, because one provider prefix can serve
    models from many vendors. `images` maps a blob id to the image's content, or to the reason why
    it is omitted. An image that is not in `images` is mentioned by name only.
    """
    ids = _Ids()
    return [
        _message(message, message.model == model, ids) | _with_images(message, images)
        for message in messages
    ]


def unsigned(message: dict[str, Any]) -> Json:
    """Return a message from `to_chat_format` with its signatures removed."""
    plain: Json = {key: message[key] for key in ("role", "content") if key in message}
    if "tool_call_id" in message:
        plain["tool_call_id"] = _unsigned_id(message["tool_call_id"])
    if "tool_calls" in message:
        plain["tool_calls"] = [
            {"id": _unsigned_id(call["id"]), "type": "function", "function": call["function"]}
            for call in message["tool_calls"]
        ]
    return plain


def with_reasoning(message: Json) -> Json:
    """Add blank reasoning to an assistant message that has none, such as another model's reply."""
    is_lacking = message["role"] == "assistant" and not message.get("reasoning_content")
    return message | {"reasoning_content": " "} if is_lacking else message


class _Ids:
    """The tool call ids to send in one request.

    A call keeps its id, unless it came from another model and some provider would reject the id.
    """

    def __init__(self) -> None:
        self._used: set[str] = set()
        self._unanswered: defaultdict[str, deque[str]] = defaultdict(deque)

    def of_call(self, id: str, is_own: bool) -> str:
        sent = id if is_own else _NOT_IN_NAMES.sub("_", _unsigned_id(id))[:_MAX_ID]
        number = len(self._used)
        while not is_own and sent in self._used:
            sent, number = f"call_{number}", number + 1
        self._used.add(sent)
        self._unanswered[id].append(sent)
        return sent

    def of_result(self, id: str) -> str:
        return self._unanswered[id].popleft() if self._unanswered[id] else id


def _message(message: Message, is_own: bool, ids: _Ids) -> Json:
    wire: Json = {"role": message.role}
    if message.text.strip():
        wire["content"] = _encodable(message.text)
    elif not message.calls:
        wire["content"] = "(nothing)"  # providers reject an empty message
    if message.answers is not None:
        wire["tool_call_id"] = ids.of_result(message.answers)
    if message.calls:
        wire["tool_calls"] = [_call(call, is_own, ids) for call in message.calls]
    return wire | (message.opaque if is_own and message.opaque else {})


def _with_images(message: Message, contents: Mapping[str, bytes | str]) -> Json:
    """Return the `content` of a message that has images. It is plain text unless one is sent."""
    if not message.images:
        return {}
    texts, parts = [_encodable(message.text)], list[JsonValue]()
    for image in message.images:
        content = contents.get(image.blob, "")
        if isinstance(content, str):
            texts.append(f"[Image: {image}. {content}]" if content else f"[Image: {image}]")
        else:
            url = f"data:{image.media_type};base64,{b64encode(content).decode()}"
            parts.append({"type": "text", "text": f"[Image: {image}]"})
            parts.append({"type": "image_url", "image_url": {"url": url}})
    text = "\n\n".join(texts)
    return {"content": [{"type": "text", "text": text}, *parts] if parts else text}


def _call(call: ToolCall, is_own: bool, ids: _Ids) -> Json:
    name = _NOT_IN_NAMES.sub("_", call.name)[:_MAX_NAME]
    function: Json = {"name": name, "arguments": _arguments(call.arguments)}
    wire: Json = {"id": ids.of_call(call.id, is_own), "type": "function", "function": function}
    return wire | (call.opaque if is_own and call.opaque else {})


@lru_cache(maxsize=8192)  # every request repeats all earlier calls
def _arguments(text: str) -> str:
    """Return `text` unchanged if it is a strict JSON object, or else `{}`.

    Python's parser also accepts NaN and lone surrogates, which strict JSON does not.
    """
    parsed = parsed_object(text)
    try:
        json.dumps(parsed, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return "{}"
    return text if parsed else "{}"


def _unsigned_id(id: str) -> str:
    return id.partition(_SIGNATURE_IN_ID)[0]


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()

"""Anthropic's Messages API."""

import json

from tests.support.providers.format import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    THOUGHT,
    Format,
    check_schema,
    event,
    halves,
    matches,
    only,
    require,
)

_FIELDS = {
    "text": "text citations cache_control",
    "image": "source cache_control",
    "thinking": "thinking signature",
    "redacted_thinking": "data",
    "tool_use": "id name input caller cache_control",
    "tool_result": "tool_use_id content is_error cache_control",
}
_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class Anthropic(Format):
    model = "anthropic/claude-haiku-4-5"
    path = "/v1/messages"
    keep_alive = event("ping")

    def key_in(self, headers):
        return headers.get("x-api-key")

    def check(self, body):
        only(
            body, "model messages system tools max_tokens stream thinking output_config", "request"
        )
        require(0 < body.get("max_tokens", 0) <= 128000, "max_tokens: missing or out of range")
        require(json.dumps(body).count('"cache_control"') <= 4, "more than 4 cache_control blocks")
        for tool in body.get("tools", ()):
            only(tool, "type name description input_schema cache_control", "tools")
            matches(r"[a-zA-Z0-9_-]{1,128}", tool["name"], "tools.name")
            check_schema(tool["input_schema"], tool["name"])
        messages = body["messages"]
        require(messages[-1]["role"] == "user", "the conversation must end with a user message")
        unanswered, ids, position = [], [], 0
        for message in messages:
            only(message, "role content", "messages")
            matches("user|assistant", message["role"], "messages.role")
            blocks = self._checked_blocks(message["content"])
            answers = [block.get("tool_use_id") for block in blocks[: len(unanswered)]]
            require(answers == unanswered, "tool_use ids without tool_result blocks right after")
            rest = blocks[len(unanswered) :]
            require(all(b["type"] != "tool_result" for b in rest), "unexpected tool_use_id")
            unanswered = [block["id"] for block in blocks if block["type"] == "tool_use"]
            ids += unanswered
            if message["role"] == "assistant":
                self._check_thinking(blocks, position)
                position += 1
        require(len(ids) == len(set(ids)), "tool_use ids must be unique")

    def _checked_blocks(self, content):
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        require(blocks, "all messages must have non-empty content")
        for block in blocks:
            only(block, f"type {_FIELDS[block['type']]}", block["type"])
            if block["type"] == "text":
                require(block["text"].strip(), "text blocks must contain non-whitespace text")
            if block["type"] == "tool_use":
                matches(r"[a-zA-Z0-9_-]+", block["id"], "tool_use.id")
                matches(r".{1,200}", block["name"], "tool_use.name")
                require(isinstance(block["input"], dict), "tool_use.input must be an object")
        return blocks

    def _check_thinking(self, blocks, position):
        if thoughts := [block for block in blocks if "thinking" in block["type"]]:
            require(thoughts == self._thoughts(position), "thinking blocks cannot be modified")
            require(blocks[: len(thoughts)] == thoughts, "thinking blocks must come first")
            require(blocks != thoughts, "the final block of a message cannot be thinking")

    def _thoughts(self, position):
        signature = self.signature(position)
        return [
            {"type": "thinking", "thinking": THOUGHT, "signature": signature},
            {"type": "redacted_thinking", "data": signature[::-1]},
            {"type": "thinking", "thinking": "", "signature": signature.swapcase()},
        ]

    def frames(self, turn, position, body):
        blocks = [_thinking(block) for block in self._thoughts(position)]
        if turn.text:
            blocks.append(({"type": "text", "text": ""}, _deltas("text", "text", turn.text)))
        for index, (name, arguments) in enumerate(turn.calls):
            start = {"type": "tool_use", "id": f"toolu_{position}_{index}", "name": name}
            blocks.append((start | {"input": {}}, _deltas("input_json", "partial_json", arguments)))
        # Only a request with a marker reads the cache, and `input_tokens` leaves out what it read.
        cached = CACHED_TOKENS if '"cache_control"' in json.dumps(body) else 0
        usage = {
            "input_tokens": INPUT_TOKENS - cached,
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": 0,
            "output_tokens": 1,
        }
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
        frames = [
            event("message_start", message=message | {"model": body["model"], "usage": usage}),
            event("ping"),
        ]
        for index, (start, deltas) in enumerate(blocks):
            frames.append(event("content_block_start", index=index, content_block=start))
            frames += [event("content_block_delta", index=index, delta=delta) for delta in deltas]
            frames.append(event("content_block_stop", index=index))
        reason = "tool_use" if turn.calls else "end_turn"
        reason = {"length": "max_tokens", "content_filter": "refusal"}.get(
            turn.finish_reason, reason
        )
        ending = {"stop_reason": reason, "stop_sequence": None}
        return frames, [
            event("message_delta", delta=ending, usage={"output_tokens": OUTPUT_TOKENS}),
            event("message_stop"),
        ]

    def error(self, status, message):
        kind = _ERRORS.get(status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": message}}

    def error_frame(self, status, message):
        return event(**self.error(status, message))


def _thinking(block):
    if block["type"] == "redacted_thinking":
        return block, []
    signed = {"type": "signature_delta", "signature": block["signature"]}
    start = {"type": "thinking", "thinking": "", "signature": ""}
    return start, [*_deltas("thinking", "thinking", block["thinking"]), signed]


def _deltas(kind, field, text):
    return [{"type": f"{kind}_delta", field: half} for half in halves(text) if half]

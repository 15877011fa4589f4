"""OpenAI's Chat Completions, with the reasoning that DeepSeek adds to it and wants back."""

from tests.support.model import fault_in
from tests.support.providers.format import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    Format,
    check_schema,
    data,
    halves,
    json_object,
    matches,
    only,
    require,
)


class Chat(Format):
    model = "openai/scripted"
    path = "(/openai/.+)?/chat/completions"

    def check(self, body):
        options = "reasoning_effort thinking prompt_cache_key"
        only(body, f"model messages tools stream stream_options usage {options}", "request")
        require(body.get("tools") != [], "tools: empty array")
        for tool in body.get("tools", ()):
            matches(r"[\w-]{1,64}", tool["function"]["name"], "tools.function.name")
            check_schema(tool["function"]["parameters"], tool["function"]["name"])
        for message in body["messages"]:
            fields = "reasoning reasoning_content reasoning_details"
            only(message, f"role content tool_calls tool_call_id {fields}", "message")
            for call in message.get("tool_calls") or ():
                only(call, "id type function", "tool_calls")
                matches(".{1,40}", call["id"], "tool_calls.id")
                matches(r"[a-zA-Z0-9_-]+", call["function"]["name"], "tool_calls.function.name")
                json_object(call["function"]["arguments"], "tool_calls.function.arguments")
        fault = fault_in(body["messages"])
        require(not fault, fault)

    def frames(self, turn, position, body):
        def chunk(choices, **more):
            head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1}
            return data(head | {"model": body["model"], "choices": choices, **more})

        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{"reasoning_content": half} for half in halves(self.signature(position))]
        deltas += [{"content": half} for half in halves(turn.text) if half]
        for index, (name, arguments) in enumerate(turn.calls):
            first, rest = halves(arguments)
            start = {"id": f"call_{position}_{index}", "type": "function"}
            for part in (
                start | {"function": {"name": name, "arguments": first}},
                {"function": {"arguments": rest}},
            ):
                deltas.append({"tool_calls": [{"index": index, **part}]})
        is_calling = turn.calls and turn.finish_reason == "stop"
        reason = "tool_calls" if is_calling else turn.finish_reason
        usage = {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
        }
        return [chunk([{"index": 0, "delta": delta}]) for delta in deltas], [
            chunk([{"index": 0, "delta": {}, "finish_reason": reason}]),
            chunk([], usage=usage),
            "data: [DONE]\n\n",
        ]

    def error(self, status, message):
        return openai_error(status, message)


def openai_error(status, message):
    kind = "server_error" if status >= 500 else "invalid_request_error"
    code = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}.get(status)
    if "current quota" in message:
        kind = code = "insufficient_quota"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}

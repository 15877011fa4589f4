"""OpenAI's Responses API."""

from itertools import pairwise

from tests.support.providers.chat import openai_error
from tests.support.providers.format import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    Format,
    check_schema,
    event,
    halves,
    json_object,
    matches,
    only,
    require,
)

_FIELDS = {
    "message": "role content status phase",
    "reasoning": "summary encrypted_content content status",
    "function_call": "call_id name arguments status",
    "function_call_output": "call_id output status",
}
_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


class Responses(Format):
    model = "openai/responses/gpt-5-codex"
    path = "(/openai(/v1)?)?/responses"

    def check(self, body):
        fields = "model input instructions tools stream store include reasoning max_output_tokens"
        only(body, f"{fields} prompt_cache_key", "request")
        for tool in body.get("tools", ()):
            only(tool, "type name description parameters strict", "tools")
            matches(r"[a-zA-Z0-9_-]{1,64}", tool["name"], "tools.name")
            check_schema(tool["parameters"], tool["name"])
        unanswered = set()
        for item in body["input"]:
            kind = item.get("type", "message")
            only(item, f"type id {_FIELDS[kind]}", kind)
            if kind == "function_call":
                matches(".{1,64}", item["call_id"], "input.call_id")
                matches(r"[a-zA-Z0-9_-]+", item["name"], "input.name")
                json_object(item["arguments"], "input.arguments")
                unanswered.add(item["call_id"])
            elif kind == "function_call_output":
                require(item["call_id"] in unanswered, "No tool call found for an output")
                unanswered.remove(item["call_id"])
            elif kind == "reasoning":
                matches(r"rs_\d+", item["id"], "input.id")
                signature = self.signature(int(item["id"].removeprefix("rs_")))
                is_intact = item.get("encrypted_content") == signature
                require(is_intact, "The encrypted content could not be verified.")
        require(not unanswered, f"No tool output found for function call {unanswered}")
        for item, following in pairwise([*body["input"], {}]):
            is_alone = item.get("type") == "reasoning" and not _is_output(following)
            require(not is_alone, "A reasoning item was provided without its following item.")

    def position(self, body):
        return sum(_is_output(b) and not _is_output(a) for a, b in pairwise(body["input"]))

    def frames(self, turn, position, body):
        reasoning = {"type": "reasoning", "id": f"rs_{position}", "summary": []}
        items = [(reasoning, {"encrypted_content": self.signature(position)}, [])]
        if turn.text:
            start = {"type": "message", "id": "msg_1", "role": "assistant", "content": []}
            text = {"type": "output_text", "text": turn.text, "annotations": []}
            items.append((start, {"content": [text]}, _deltas("output_text", turn.text)))
        for index, (name, arguments) in enumerate(turn.calls):
            ids = {"id": f"fc_{position}_{index}", "call_id": f"call_r{position}x{index}"}
            start = {"type": "function_call", "name": name, "arguments": "", **ids}
            deltas = _deltas("function_call_arguments", arguments)
            items.append((start, {"arguments": arguments}, deltas))
        response = _response(body["model"], "in_progress")
        frames, output = [event("response.created", response=response)], []
        for index, (start, rest, deltas) in enumerate(items):
            output.append(start | rest | {"status": "completed"})
            frames.append(event("response.output_item.added", output_index=index, item=start))
            place = {"item_id": start["id"], "output_index": index, "content_index": 0}
            frames += [event(kind, delta=delta, **place) for kind, delta in deltas]
            frames.append(event("response.output_item.done", output_index=index, item=output[-1]))
        usage = {
            "input_tokens": INPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
            "output_tokens": OUTPUT_TOKENS,
            "output_tokens_details": {"reasoning_tokens": 20},
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        }
        cause = _INCOMPLETE.get(turn.finish_reason)
        status = "incomplete" if cause else "completed"
        response |= {"status": status, "output": output, "usage": usage}
        if cause:
            response["incomplete_details"] = {"reason": cause}
        return frames, [event(f"response.{status}", response=response)]

    def error(self, status, message):
        return openai_error(status, message)

    def error_frame(self, status, message):
        error = {"code": "server_error" if status >= 500 else "invalid_prompt", "message": message}
        return event("response.failed", response=_response("", "failed") | {"error": error})


def _response(model, status):
    head = {"id": "resp_1", "object": "response", "created_at": 1}
    return head | {"model": model, "status": status, "output": []}


def _is_output(item):
    return item.get("role") == "assistant" or item.get("type") in ("reasoning", "function_call")


def _deltas(kind, text):
    return [(f"response.{kind}.delta", half) for half in halves(text) if half]

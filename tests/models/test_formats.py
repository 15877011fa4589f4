"""The loopback server's rules do refuse, so that passing them means something."""

import pytest

from tests.support.providers.format import Refusal, check_schema
from tests.support.providers.server import ANTHROPIC, CHAT, GEMINI, OLLAMA, RESPONSES

ASKS = {"role": "user", "content": "Begin."}
USES = {"type": "tool_use", "id": "a", "name": "finish", "input": {}}
CALLS = {"functionCall": {"name": "finish", "args": {}}}


def to_anthropic(*blocks, answers="a"):
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": answers}]}
    said = {"role": "assistant", "content": list(blocks)}
    return ANTHROPIC, {"max_tokens": 10, "messages": [ASKS, said, result]}


def to_gemini(part, answers="finish"):
    turns = [
        ("user", {"text": "Begin."}),
        ("model", part),
        ("user", {"functionResponse": {"name": answers}}),
    ]
    return GEMINI, {"contents": [{"role": role, "parts": [part]} for role, part in turns]}


def calling(format, id="a", arguments="{}"):
    call = {"id": id, "function": {"name": "finish", "arguments": arguments}}
    result = {"role": "tool", "tool_call_id": id, "content": "Done."}
    return format, {"messages": [ASKS, {"role": "assistant", "tool_calls": [call]}, result]}


BROKEN = {
    "max_tokens": (ANTHROPIC, {"messages": [ASKS]}),
    "modified": to_anthropic({"type": "thinking", "thinking": "", "signature": "x"}, USES),
    "without tool_result": to_anthropic(USES, answers="b"),
    "tool_use.id": to_anthropic(USES | {"id": "a+b"}, answers="a+b"),
    "non-whitespace": to_anthropic({"type": "text", "text": " "}, USES),
    "missing a thought_signature": to_gemini(CALLS),
    "Corrupted": to_gemini(CALLS | {"thoughtSignature": ANTHROPIC.signature(0)}),
    "needs a response": to_gemini(CALLS | {"thoughtSignature": GEMINI.signature(0)}, "other"),
    "tool_calls.id": calling(CHAT, id="a" * 41),
    "not a JSON object": calling(CHAT, arguments='{"a": NaN}'),
    "must be a map": calling(OLLAMA),
    "could not be verified": (RESPONSES, {"input": [{"type": "reasoning", "id": "rs_0"}]}),
    "No tool call": (RESPONSES, {"input": [{"type": "function_call_output", "call_id": "a"}]}),
}


@pytest.mark.parametrize("rule", BROKEN)
def test_a_request_that_breaks_a_rule_is_refused(rule):
    format, body = BROKEN[rule]
    with pytest.raises(Refusal, match=rule):
        format.check(body)


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#/$defs/Task"},
        {"anyOf": [{"type": "string"}, {"type": "null"}]},
        {"type": ["string", "null"]},
        {"type": "array"},
        {"type": "object", "properties": {}},
    ],
)
def test_a_schema_that_some_provider_refuses_is_refused(schema):
    with pytest.raises(Refusal):
        check_schema({"type": "object", "properties": {"value": schema}}, "tool")

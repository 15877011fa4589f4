import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.providers.server import CHAT
from workbench.events.messages import Message, ToolCall
from workbench.models.chat_format import to_chat_format, unsigned

GEMINI = "vertex_ai/gemini-3-pro"
SIGNED_ID = "call_1__thought__c2ln+/=="


def exchange(*calls, text="", **more):
    results = [Message(role="tool", text="Done.", answers=call.id) for call in calls]
    return [Message(role="assistant", text=text, calls=calls, **more), *results]


def signed():
    call = ToolCall(id=SIGNED_ID, name="finish", arguments="{}", opaque={"extra_content": "c2ln"})
    return exchange(call, opaque={"thinking_blocks": ["c2ln"]}, model=GEMINI)


def test_signatures_go_back_unchanged_to_their_model():
    said, result = to_chat_format(signed(), GEMINI)
    (call,) = said["tool_calls"]
    assert (said["thinking_blocks"], call["extra_content"]) == (["c2ln"], "c2ln")
    assert call["id"] == result["tool_call_id"] == SIGNED_ID


@pytest.mark.parametrize("model", ["anthropic/claude-opus-5", "vertex_ai/claude-opus-5", None])
def test_no_other_model_gets_them(model):
    said, result = to_chat_format(signed(), model)
    assert "c2ln" not in json.dumps([said, result])
    assert said["tool_calls"][0]["id"] == result["tool_call_id"] == "call_1"


def test_unsigned_leaves_what_another_model_would_get():
    assert [unsigned(message) for message in to_chat_format(signed(), GEMINI)] == to_chat_format(
        signed(), None
    )


def test_sound_ids_and_arguments_are_sent_to_the_letter():
    call = ToolCall(id="toolu_01-A", name="search", arguments='{ "pattern":"é\\u00e9" }')
    (sent,) = to_chat_format(exchange(call, model="one/model"), "another/model")[0]["tool_calls"]
    assert (sent["id"], sent["function"]["arguments"]) == (call.id, call.arguments)


words = st.text(st.characters(codec=None), max_size=50)
calls = st.builds(
    ToolCall,
    id=st.sampled_from(["call_0", "call_1", "call_2", SIGNED_ID]) | words.filter(bool),
    name=words.filter(bool),
    arguments=words | st.sampled_from(['{"a": NaN}', '{"a": 1e999}', '{"a": "\\ud800"}', "[]"]),
)


@given(st.lists(st.tuples(words, st.lists(calls, max_size=3)), min_size=1, max_size=5))
def test_whatever_one_model_sent_is_valid_for_the_next_and_only_grows(replies):
    history, before = [], []
    for text, made in replies:
        history += [*exchange(*made, text=text, model="one/model"), Message(role="user")]
        wire = to_chat_format(history, "another/model")
        assert wire[: len(before)] == before
        before = wire
    CHAT.check({"messages": json.loads(json.dumps(before, ensure_ascii=False).encode())})
    ids = [message["tool_call_id"] for message in before if message["role"] == "tool"]
    assert len(ids) == len(set(ids))

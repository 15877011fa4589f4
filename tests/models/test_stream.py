import pytest

from workbench.models.errors import ProviderError
from workbench.models.stream import MAX_CALLS, MAX_REPLY, Reply


def delta(**fields):
    return {"choices": [{"delta": fields}]}


def part(index=0, id=None, name=None, arguments=None, **more):
    function = {"name": name, "arguments": arguments}
    return delta(tool_calls=[{"index": index, "id": id, "function": function, **more}])


def joined(*chunks):
    reply = Reply()
    for chunk in chunks:
        reply.add(chunk)
    return reply


TWO_CALLS = {
    "numbered, and interleaved": [
        part(0, "a", "outline", "{1"),
        part(1, "b", "search", "{2"),
        part(0, arguments="}"),
        part(1, arguments="}"),
    ],
    "both at 0": [
        part(0, "a", "outline", "{1"),
        part(0, arguments="}"),
        part(0, "b", "search", "{2"),
        part(0, arguments="}"),
    ],
    "both at 0, with no ids": [part(0, None, "outline", "{1}"), part(0, None, "search", "{2}")],
    "with no index": [part(None, "a", "outline", "{1}"), part(None, "b", "search", "{2}")],
    "with the id and name in every piece": [
        part(0, "a", "outline", "{1"),
        part(0, "a", "outline", "}"),
        part(0, "b", "search", "{2}"),
    ],
    "with empty strings for what is absent": [
        part(0, "a", "outline", "{1"),
        part(0, "", "", "}"),
        part(1, "b", "search", "{2}"),
    ],
}


@pytest.mark.parametrize("chunks", TWO_CALLS.values(), ids=TWO_CALLS)
def test_two_streamed_calls_are_two_calls(chunks):
    first, second = joined(*chunks).calls
    assert (first.name, first.arguments) == ("outline", "{1}")
    assert (second.name, second.arguments) == ("search", "{2}")
    assert first.id != second.id


def test_a_call_with_no_id_or_name_gets_ones_that_last():
    reply = joined(part(arguments="{}"))
    (call,) = reply.calls
    assert call.id and call.name
    assert reply.calls == (call,)


def test_a_signature_on_a_call_is_kept():
    signed = {"google": {"thought_signature": "c2ln"}}
    (call,) = joined(part(0, "a", "finish", extra_content=signed), part(arguments="{}")).calls
    assert call.opaque == {"extra_content": signed}


def test_a_character_split_between_chunks_is_joined_and_half_of_one_is_replaced():
    reply = joined(
        delta(content="\ud83d"),
        delta(content="\ude00 \ud83d"),
        part(0, "a", "finish", '"\ud83d'),
        part(arguments='\ude00"'),
    )
    assert (reply.text, reply.calls[0].arguments) == ("😀 \ufffd", '"😀"')


def test_separate_blocks_of_reasoning_stay_separate():
    blocks = [
        {"type": "reasoning.text", "text": "One.", "signature": "c2"},
        {"type": "reasoning.text", "text": "Two."},
        {"type": "reasoning.encrypted", "data": "a"},
        {"type": "reasoning.encrypted", "data": "b"},
    ]
    assert joined(delta(reasoning_details=blocks)).opaque == {"reasoning_details": blocks}


@pytest.mark.parametrize("cost", [None, "free", {"total": 1}, -1, float("nan")])
def test_a_cost_that_is_no_amount_is_unknown(cost):
    usage = joined({"usage": {"prompt_tokens": 7, "cost": cost}}).usage
    assert (usage.input_tokens, usage.cost_usd) == (7, None)


@pytest.mark.parametrize(
    ("chunk", "retryable"),
    [
        ({"error": "The runner stopped."}, True),
        ({"error": {"code": 502, "message": "Upstream is down."}}, True),
        ({"error": {"code": 401, "message": "No such key."}}, False),
        ({"choices": [{"delta": {}, "finish_reason": "error"}]}, True),
        ({"choices": "none"}, True),
        ([1, 2], True),
    ],
)
def test_an_error_or_nonsense_in_the_stream_ends_it(chunk, retryable):
    with pytest.raises(ProviderError) as raised:
        joined(chunk)
    assert raised.value.retryable == retryable


HALF = "x" * (MAX_REPLY // 2)
ENDLESS = {
    "text": [delta(content=HALF)] * 3,
    "reasoning": [delta(reasoning=HALF), delta(reasoning_content=HALF), delta(content="x")],
    "arguments": [part(arguments=HALF)] * 3,
    "calls": [part(index) for index in range(MAX_CALLS + 1)],
}


@pytest.mark.parametrize("kind", ENDLESS)
def test_a_reply_is_bounded_in_every_part(kind):
    *allowed, last = ENDLESS[kind]
    reply = joined(*allowed)
    with pytest.raises(ProviderError, match="The reply exceeded") as raised:
        reply.add(last)
    assert (raised.value.retryable, raised.value.is_overflow) == (False, False)


def test_arguments_may_come_as_an_object():
    (call,) = joined(part(0, "a", "outline", {"path": "é.py"})).calls
    assert call.arguments == '{"path": "é.py"}'


def test_content_may_come_in_parts_of_which_only_text_is_shown():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    reply = joined(
        delta(content=[thinking, {"text": "One, "}, {"type": "output_text", "text": "two."}])
    )
    assert reply.text == "One, two." and reply.size > len(reply.text)


@pytest.mark.parametrize("name", [None, "outline"])
def test_a_new_id_in_the_middle_of_a_call_does_not_start_another(name):
    (call,) = joined(part(0, "a", "outline", '{"path"'), part(0, "b", name, ': "x"}')).calls
    assert (call.id, call.parsed()) == ("a", {"path": "x"})


@pytest.mark.parametrize(
    "cached",
    [
        {"prompt_tokens_details": {"cached_tokens": 6}},
        {"prompt_cache_hit_tokens": 6},
        {"cached_tokens": 6},
    ],
)
def test_cached_tokens_are_read_in_each_servers_field(cached):
    assert joined({"usage": {"prompt_tokens": 9, **cached}}).usage.cached_tokens == 6


@pytest.mark.parametrize(
    ("fields", "reason", "cause"),
    [
        ({"refusal": "I cannot."}, "stop", "The model refused: I cannot."),
        ({"content": "No."}, "refusal", "The model refused: No."),
        ({}, "refusal", "The model refused: it gave no reason."),
        ({"content": "Half"}, "content_filter", "The provider's content filter stopped the reply."),
        ({"content": "Yes.", "refusal": ""}, "stop", None),
    ],
)
def test_a_refusal_has_its_cause(fields, reason, cause):
    assert joined({"choices": [{"delta": fields, "finish_reason": reason}]}).refusal == cause


def test_reasoning_is_kept_in_the_field_that_it_came_in_unless_a_signed_block_repeats_it():
    assert joined(delta(reasoning="H"), delta(reasoning="m.")).opaque == {"reasoning": "Hm."}
    blocks = [{"type": "reasoning.text", "text": "Hm."}]
    signed = joined(delta(reasoning="Hm.", reasoning_details=blocks))
    assert signed.opaque == {"reasoning_details": blocks}

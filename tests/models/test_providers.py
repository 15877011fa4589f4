"""Every format, end to end."""

import json
from itertools import permutations

import pytest

from tests.support.bench import statuses
from tests.support.model import Turn, call, edit, finish, plan, prose, task
from tests.support.providers.asking import OPENING
from tests.support.providers.format import CACHED_TOKENS, INPUT_TOKENS, KEY, OUTPUT_TOKENS
from tests.support.providers.server import (
    ANTHROPIC,
    CHAT,
    FORMATS,
    GEMINI,
    OLLAMA,
    RESPONSES,
    Break,
    Refuse,
    stream_of,
)
from workbench.agents.tools.external import FindTools, UseTool
from workbench.agents.tools.registry import TOOLS
from workbench.control.learn import ProposeLessons
from workbench.errors import WorkbenchError
from workbench.events.messages import Message, ToolCall
from workbench.events.profiles import Profile
from workbench.models import client, litellm
from workbench.models.model import Model

pytestmark = [
    pytest.mark.filterwarnings("ignore::pydantic.PydanticDeprecationWarning"),
    pytest.mark.filterwarnings("ignore:.*`ReadOnly` qualifier"),
]
"""litellm's own, which pytest would list."""

VLLM = "hosted_vllm/llama-3"
"""Chat Completions through litellm, under a name for which it would download a tokenizer."""
MODELS = [format.model for format in FORMATS] + [VLLM]
SIGNING = [CHAT, ANTHROPIC, GEMINI, RESPONSES]

TWO_CALLS = prose("I will look. ✓") + call("read_file", path="words.py") + call("list_files")
SCRIPT = {
    "planner": [plan(task("a", "words.py"))],
    "coder:a": [TWO_CALLS, edit("words.py", "upper()", 'upper() + "!"'), finish()],
}
NO_CREDIT = "You exceeded your current quota, please check your plan and billing details."


def name_of(format):
    return type(format).__name__


@pytest.mark.parametrize("name", MODELS)
def test_a_reply_streams_its_text_and_keeps_parallel_calls_apart(providers, asker, name, capfd):
    providers.script = {"coder": [TWO_CALLS]}
    reply = asker.ask(name)
    assert len(asker.shown) > 1
    assert "".join(asker.shown) == reply.text == TWO_CALLS.text
    made = [(call.name, call.parsed()) for call in reply.calls]
    assert made == [("read_file", {"path": "words.py"}), ("list_files", {})]
    assert len({call.id for call in reply.calls}) == 2
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (INPUT_TOKENS, OUTPUT_TOKENS)
    assert reply.usage.cached_tokens == (0 if name == OLLAMA.model else CACHED_TOKENS)
    assert [request.agent for request in providers.requests] == ["coder"]
    assert tuple(capfd.readouterr()) == ("", "")


@pytest.mark.parametrize("name", MODELS)
def test_every_tool_has_a_schema_that_is_accepted(providers, asker, name):
    every = [*TOOLS.values(), FindTools, UseTool, ProposeLessons]
    asker.ask(name, tools=every)
    assert all(f'"{tool.tool_name}"' in providers.requests[0].text for tool in every)


@pytest.mark.parametrize("name", MODELS)
def test_a_request_may_offer_no_tools(providers, asker, name):
    providers.script = {"coder": [prose("Notes.")]}
    assert asker.ask(name, tools=()).text == "Notes."


@pytest.mark.parametrize("format", [ANTHROPIC, GEMINI, RESPONSES], ids=name_of)
def test_the_cost_counts_cached_tokens_at_their_own_price(asker, format):
    cost = asker.ask(format.model).usage.cost_usd
    listed = litellm._litellm().model_cost
    prices = listed.get(format.model) or listed[format.model.rpartition("/")[2]]
    assert cost == pytest.approx(
        (INPUT_TOKENS - CACHED_TOKENS) * prices["input_cost_per_token"]
        + CACHED_TOKENS * prices["cache_read_input_token_cost"]
        + OUTPUT_TOKENS * prices["output_cost_per_token"]
    )
    assert (
        asker.run(asker.client.context_window(asker.model(format.model)))
        == prices["max_input_tokens"]
    )


@pytest.mark.parametrize("name", [CHAT.model, OLLAMA.model, "ollama/llama3", VLLM])
def test_a_local_model_has_no_known_price_or_window(providers, asker, name):
    assert asker.run(asker.client.context_window(asker.model(name))) is None
    assert providers.requests == []
    assert asker.ask(name).usage.cost_usd is None


@pytest.mark.parametrize("server", ["hosted_vllm", "llamafile", "lm_studio"])
def test_a_listed_model_on_your_own_server_has_its_window_and_no_price(asker, monkeypatch, server):
    monkeypatch.setenv(f"{server.upper()}_API_KEY", KEY)
    name = f"{server}/gpt-4o"
    assert asker.ask(name).usage.cost_usd is None
    assert asker.run(asker.client.context_window(asker.model(name))) == 128_000


@pytest.mark.parametrize("name", [CHAT.model, "openrouter/maker/unlisted"])
def test_a_cost_that_the_server_states_is_used(providers, asker, name):
    usage = {"prompt_tokens": 5, "completion_tokens": 1, "total_tokens": 6, "cost": 0.25}
    providers.mishaps = [stream_of({"content": "Hello."}, usage=usage)]
    assert asker.ask(name).usage.cost_usd == 0.25


def test_anthropic_is_asked_to_cache_the_system_prompt_and_all_up_to_now(providers, asker):
    asker.converse(ANTHROPIC.model, 3)
    last = providers.requests[-1]
    assert "cache_control" in last.body["system"][-1]
    assert "cache_control" in last.body["messages"][-1]["content"][-1]
    assert last.text.count("cache_control") == 2


@pytest.mark.parametrize("name", [OLLAMA.model, "ollama/qwen3"])
def test_ollama_is_told_to_refuse_rather_than_to_truncate(providers, asker, name):
    said = "request (5000 tokens) exceeds the available context size (4096 tokens)"
    providers.mishaps = [Refuse(400, said)]
    assert asker.refusal(name).window == 4096
    (request,) = providers.requests
    assert (request.body["truncate"], request.body["shift"]) == (False, False)


def test_optional_arguments_stay_optional_in_the_responses_api(providers, asker):
    asker.ask(RESPONSES.model)
    assert providers.requests[0].body["tools"][0]["strict"] is False


@pytest.mark.parametrize(
    "refusal",
    [
        Refuse(404, "This model is only supported in v1/responses and not in v1/chat/completions."),
        Refuse(400, "Function tools are not supported here. Please use /v1/responses instead."),
    ],
)
def test_a_model_that_only_speaks_the_responses_api_is_asked_there(providers, asker, refusal):
    providers.mishaps = [refusal]
    asker.converse("openai/gpt-5-codex", 2)
    assert [request.format for request in providers.requests] == [CHAT, RESPONSES, RESPONSES]
    assert RESPONSES.signature(0) in providers.requests[-1].text


def test_a_local_responses_server_needs_no_key(providers, asker, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setattr(RESPONSES, "key_in", lambda _: KEY)
    assert asker.ask("openai/responses/unlisted").calls[0].name == "finish"


@pytest.mark.parametrize("name", MODELS)
def test_empty_prose_and_cut_replies_leave_a_history_that_is_accepted(providers, asker, name):
    cut = Turn(text="First I", finish_reason="length")
    providers.script = {"coder": [Turn(), prose(" \n"), prose("Hm."), TWO_CALLS, cut]}
    history = asker.converse(name, 4)
    assert asker.ask(name, history).finish_reason == "length"


@pytest.mark.parametrize("name", [CHAT.model, ANTHROPIC.model, RESPONSES.model, VLLM])
def test_a_call_that_is_cut_short_is_not_completed_by_guessing(providers, asker, name):
    half = '{"path": "words.py", "content": "def sho'
    providers.script = {"coder": [Turn((("write_file", half),), finish_reason="length")]}
    history = asker.converse(name, 2)
    assert [call.arguments for call in history[len(OPENING)].calls] == [half]


@pytest.mark.parametrize("name", MODELS)
def test_the_oddest_calls_of_another_model_are_accepted(providers, asker, name):
    history = list(OPENING)
    for id, tool, arguments in [
        ("functions.read_file:0", "multi_tool_use.parallel", "{not JSON"),
        ("functions.read_file:0", "read file", '{"start": NaN}'),
        ("x" * 100, "n" * 300, '{"path": "\\ud83d"}'),
        ("x" * 101, "finish", "[1]"),
    ]:
        calls = (ToolCall(id=id, name=tool, arguments=arguments),) * 2
        history.append(Message(role="assistant", calls=calls, model="other/model"))
        history += [Message(role="tool", text=text, answers=id) for text in ("", "No \udc80.")]
        history.append(Message(role="user", text="The user says: go on."))
    assert asker.ask(name, history).calls[0].name == "finish"


@pytest.mark.parametrize(("first", "second"), list(permutations(FORMATS, 2)), ids=name_of)
def test_any_provider_takes_over_from_any_other(providers, asker, first, second):
    providers.script = {"coder": [TWO_CALLS, prose("Hm."), TWO_CALLS]}
    history = asker.converse(first.model, 3)
    history = asker.converse(second.model, 2, history)
    taken_over = providers.requests[-1].text
    assert not any(first.signature(position)[:40] in taken_over for position in range(3))
    assert "__thought__" not in taken_over
    assert (second.signature(3) in taken_over) == (second in SIGNING)


@pytest.mark.parametrize(
    ("format", "said"),
    [
        (
            ANTHROPIC,
            "Invalid `signature` in `thinking` block. It is bound to another conversation.",
        ),
        (RESPONSES, "The encrypted content for item rs_0 could not be verified."),
    ],
    ids=["Anthropic", "Responses"],
)
def test_refused_signatures_are_left_out_from_then_on(providers, asker, format, said):
    history = asker.converse(format.model, 2)
    providers.mishaps = [Refuse(400, said)]
    asker.converse(format.model, 2, history)
    sent = [format.signature(position) in providers.requests[-1].text for position in range(3)]
    assert sent == [False, False, True]
    assert len(providers.requests) == 5


def test_gemini_is_asked_again_without_a_signature_that_it_refuses(providers, asker):
    history = asker.converse(GEMINI.model, 1)
    providers.mishaps = [Refuse(400, "Corrupted thought signature.")]
    asker.ask(GEMINI.model, history)
    is_signed = [GEMINI.signature(0) in request.text for request in providers.requests[1:]]
    assert is_signed == [True, False]


@pytest.mark.parametrize(
    ("name", "is_sent_back"),
    [("deepseek/deepseek-reasoner", True), ("openrouter/a/b", True), ("azure/deployment", False)],
)
def test_plain_reasoning_goes_back_only_where_it_is_wanted(providers, asker, name, is_sent_back):
    providers.mishaps = [
        stream_of(
            dict.fromkeys(["reasoning", "reasoning_content"], "Pondering."), {"content": "Hm."}
        )
    ]
    history = asker.converse(name, 1)
    assert ("Pondering." in json.dumps(history[-2].opaque)) == is_sent_back


@pytest.mark.parametrize("name", [CHAT.model, "openrouter/maker/unlisted"])
def test_openrouters_signed_reasoning_goes_back_whole(providers, asker, name):
    block = {"type": "reasoning.text", "index": 0}
    pieces = [block | {"text": "Let me "}, block | {"text": "think."}, block | {"signature": "c2"}]
    deltas = [{"reasoning_details": [piece]} for piece in pieces]
    providers.mishaps = [stream_of(*deltas, {"content": "Hm."})]
    asker.converse(name, 2)
    said = providers.requests[-1].body["messages"][-2]
    assert said["reasoning_details"] == [block | {"text": "Let me think.", "signature": "c2"}]


@pytest.mark.parametrize("name", [CHAT.model, VLLM])
def test_two_calls_at_index_0_are_two_calls(providers, asker, name):
    def part(id, path):
        function = {"name": "outline", "arguments": json.dumps({"path": path})}
        return {"tool_calls": [{"index": 0, "id": id, "type": "function", "function": function}]}

    providers.mishaps = [stream_of(part("one", "a.py"), part("two", "b.py"))]
    made = [(call.id, call.parsed()) for call in asker.ask(name).calls]
    assert made == [("one", {"path": "a.py"}), ("two", {"path": "b.py"})]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("status", [429, 500, 529])
def test_nothing_retries_but_our_own_back_off(providers, asker, name, status):
    providers.mishaps = [Refuse(status, headers={"Retry-After": "0"})] * 10
    error = asker.refusal(name)
    assert (error.retry_after, "Staged trouble." in str(error)) == (0, True)
    assert len(providers.requests) == len(asker.waits) + 1 == len(client.BACK_OFF_SECONDS) + 1


def test_geminis_rate_limit_is_a_wait_though_it_speaks_of_billing(providers, asker):
    providers.mishaps = [Refuse(429, GEMINI.rate_limit(3600))]
    error = asker.refusal(GEMINI.model)
    assert (error.retryable, error.retry_after) == (True, 3600)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("how", ["ends", "drops", "errs", "stalls", "idles"])
def test_half_a_reply_is_thrown_away(providers, asker, monkeypatch, name, how):
    providers.script = {"coder": [TWO_CALLS]}
    asker.run(
        asker.client.context_window(asker.model(name))
    )  # the import must not count as a stall
    if how in ("stalls", "idles"):
        monkeypatch.setattr("workbench.models.model.LOCAL_STALL_SECONDS", 0.3)
        asker.client = client.ModelClient()
    if how == "idles":
        monkeypatch.setattr(client, "IDLE_SECONDS", 0.3)
    monkeypatch.setattr(client, "BACK_OFF_SECONDS", (0,) * 50)  # a slow machine stalls by itself
    providers.mishaps = [Break(how)]
    reply = asker.ask(name)
    assert (reply.text, len(reply.calls)) == (TWO_CALLS.text, 2)
    assert asker.waits
    assert not providers.mishaps


@pytest.mark.parametrize("name", MODELS)
def test_a_profiles_timeout_ends_a_silence(providers, asker, monkeypatch, name):
    monkeypatch.setattr(client, "BACK_OFF_SECONDS", ())
    providers.mishaps = [Break("stalls")]
    model = Model(name, providers.url, profile=Profile(model=name, timeout=0.3))
    assert asker.refusal(model).is_outage


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("refusal", "advice"),
    [
        (Refuse(401, "The key is not valid."), "key"),
        (Refuse(404, "There is no such model."), "name"),
        (Refuse(402, "Payment is required."), "credit"),
        (Refuse(400, "Your credit balance is too low to access the API."), "credit"),
        (Refuse(429, CHAT.error(429, NO_CREDIT)), "credit"),
    ],
    ids=["401", "404", "402", "400", "429"],
)
def test_what_cannot_pass_is_not_retried(providers, asker, name, refusal, advice):
    providers.mishaps = [refusal]
    error = asker.refusal(name)
    assert (NO_CREDIT if refusal.status == 429 else refusal.said) in str(error)
    assert "litellm." not in str(error)
    assert advice in error.advice
    assert len(providers.requests) == 1


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("is_in_stream", [False, True])
def test_an_overflow_comes_through_with_its_window(providers, asker, name, is_in_stream):
    said = "prompt is too long: 9000 tokens > 8000 maximum"
    providers.mishaps = [Break("errs", 400, said) if is_in_stream else Refuse(400, said)]
    error = asker.refusal(name)
    assert (error.is_overflow, error.window, len(providers.requests)) == (True, 8000, 1)


@pytest.mark.thorough
@pytest.mark.parametrize("format", FORMATS, ids=name_of)
def test_a_session_keeps_its_signatures_across_resume_and_fork(served, providers, format):
    providers.script = SCRIPT
    paused = served.run("--model", format.model, "--break", "tool=edit_file", status=3)
    fork = served.json("fork", "last", "--at", paused["seq"])
    for session in (paused["session"], fork["session"]):
        providers.requests.clear()
        assert statuses(served.resume("--no-break", session=session)) == {"a": "landed"}
        assert '"!"' in served.landed("words.py", session)
        (request,) = providers.seen("coder:a")
        is_signed = [format.signature(position) in request.text for position in (0, 1)]
        assert is_signed == [format in SIGNING] * 2
    served.verify(fork["session"])


def test_a_planner_and_its_coders_share_a_cache_key(served, providers):
    providers.script = SCRIPT
    served.run("--model", "openai/gpt-5.5")
    keys = {request.agent: request.body["prompt_cache_key"] for request in providers.requests}
    assert keys["planner"] == keys["coder:a"]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("first", "second"), [(GEMINI, ANTHROPIC), (ANTHROPIC, GEMINI)], ids=name_of
)
def test_a_fork_to_another_provider_drops_the_signatures(served, providers, first, second):
    providers.script = SCRIPT
    paused = served.run("--model", first.model, "--break", "tool=edit_file", status=3)
    served.json("fork", "last", "--at", paused["seq"], "--model", second.model)
    assert statuses(served.resume("--no-break")) == {"a": "landed"}
    request = providers.seen("coder:a")[-1]
    assert request.format is second
    assert first.signature(0)[:40] not in request.text


@pytest.mark.thorough
def test_a_fallback_at_another_provider_gets_nothing_that_was_for_the_first(
    served, providers, home, monkeypatch
):
    monkeypatch.setenv("GEMINI_API_BASE", providers.url)
    (home / "config.toml").write_text(
        f'fallback = ["{GEMINI.model}"]\n[profiles.first]\nmodel = "{ANTHROPIC.model}"\n'
        'effort = "high"\nmax_output_tokens = 9000\n'
    )
    providers.script, providers.mishaps = SCRIPT, [None, None, Refuse(402)]
    assert statuses(served.run("--model", "first")) == {"a": "landed"}

    refused, taken_over = providers.seen("coder:a")[1:3]
    assert (refused.format, taken_over.format) == (ANTHROPIC, GEMINI)
    for word in (ANTHROPIC.signature(0)[:40], "cache_control", "thinking", "9000,"):
        assert word in refused.text and word not in taken_over.text
    assert "return text.upper()" in taken_over.text
    served.verify()


@pytest.mark.parametrize(
    ("name", "cause"), [("no-such-model", "which provider"), (ANTHROPIC.model, "needs a key")]
)
def test_a_model_that_cannot_answer_is_refused_before_any_request(
    providers, monkeypatch, capfd, name, cause
):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(WorkbenchError, match=cause):
        client.check_access(Model(name, None))
    assert capfd.readouterr().out == ""

"""Profiles, reasoning effort and fallback, in whole sessions."""

import json
import re
from dataclasses import replace

import pytest

from tests.support.bench import statuses
from tests.support.model import Model as Server
from tests.support.model import call, plan, run, task
from tests.support.scripts import ONE_TASK, POWER, TWO_TASKS
from workbench.events.messages import Usage
from workbench.events.profiles import Price, Profile
from workbench.events.settings import Settings
from workbench.models.catalog import listing
from workbench.models.effort import effort_notice
from workbench.models.model import Model
from workbench.models.prices import priced
from workbench.models.proxies import proxy_for

KEY = "correct horse battery"


@pytest.fixture
def other():
    server = Server()
    server.script = ONE_TASK
    yield server
    server.close()


def configure(home, other, *lines, top=""):
    profile = ["[profiles.deep]", 'model = "openai/thinker"', f'api_base = "{other.url}"', *lines]
    (home / "config.toml").write_text("\n".join([top, *profile]))


@pytest.mark.thorough
def test_a_role_gets_its_profiles_endpoint_and_request_settings(bench, model, other, home):
    options = 'effort = "High"', "max_output_tokens = 99", "extra = {top_p = 0.5}"
    configure(home, other, *options, "price = {input = 2, output = 10}")
    bench.commit({".workbench/config.toml": '[models]\ncoder = "deep"\n'})
    model.script = ONE_TASK
    assert statuses(bench.run("--effort", "low")) == {"a": "landed"}

    sent = other.requests["coder:a"][0]
    fields = ("model", "reasoning_effort", "max_tokens", "top_p")
    assert [sent[name] for name in fields] == ["thinker", "high", 99, 0.5]
    assert model.requests["planner"][0]["reasoning_effort"] == "low"
    assert "coder:a" not in model.requests
    usage = bench.events("model.replied", agent="coder:a")[0]["data"]["usage"]
    assert usage["cost_usd"] == pytest.approx((100 * 2 + 10 * 10) / 1e6)
    bench.verify()


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["openai/thinker", "hosted_vllm/thinker"])
@pytest.mark.parametrize("has_key", [True, False])
def test_an_endpoint_gets_its_own_key_and_no_other(
    bench, model, other, home, monkeypatch, name, has_key
):
    for variable in ("OPENAI_API_KEY", "HOSTED_VLLM_API_KEY"):
        monkeypatch.setenv(variable, "sk-usual-0123456789")
    monkeypatch.setenv("DEEP", KEY)
    configure(home, other, *['api_key_env = "DEEP"'] * has_key, top='[models]\ncoder = "deep"')
    (home / "config.toml").write_text(
        (home / "config.toml").read_text().replace("openai/thinker", name)
    )
    model.script, other.script = ONE_TASK, {"coder:a": [run("echo key-${DEEP:-withheld}") + POWER]}
    bench.run()

    assert model.keys == {"Bearer sk-usual-0123456789"}
    assert other.keys == {f"Bearer {KEY}"} if has_key else other.keys <= {None, "Bearer none"}
    assert ("key-withheld" in other.saw("coder:a")) == has_key
    assert (KEY in bench.cli("log", "last", "--json").out) != has_key


@pytest.mark.parametrize(
    ("name", "endpoint"),
    [
        ("openai/local", "http://local"),
        ("quick", "http://local"),
        ("strong", None),
        ("paid", None),
        ("gemini/spare", None),
    ],
)
def test_the_sessions_endpoint_is_sent_no_key_that_is_for_another(name, endpoint):
    profiles = {
        "quick": Profile(model="openai/local", effort="low"),
        "strong": Profile(model="anthropic/big"),
        "paid": Profile(model="openai/big", api_key_env="PAID_KEY"),
    }
    settings = Settings(
        model="openai/local", api_base="http://local", profiles=profiles, fallback=["gemini/spare"]
    )
    assert Model.named(name, settings).api_base == endpoint


def test_a_local_model_may_stay_silent_for_longer():
    hosted = Model("openai/any", "https://gateway.example/v1")
    for local in (Model("ollama_chat/qwen3"), Model("openai/any", "http://127.0.0.1:8080/v1")):
        assert local.timeout > hosted.timeout


@pytest.mark.parametrize(("flag", "window"), [(None, 8000), (4000, 4000), (9000, 8000)])
def test_the_smaller_of_a_profiles_window_and_the_sessions_holds(flag, window):
    profiles = {"small": Profile(model="openai/any", context_window=8000)}
    settings = Settings(context_window=flag, profiles=profiles)
    assert Model.named("small", settings).context_window == window


@pytest.mark.thorough
@pytest.mark.parametrize("status", [402, 503])
def test_the_fallback_takes_over_from_a_model_that_cannot_answer(bench, model, other, home, status):
    configure(home, other, top='fallback = "deep"')
    model.failures, other.script = [(status, {"Retry-After": "0"})] * 20, TWO_TASKS
    summary = bench.run()

    assert set(statuses(summary).values()) == {"landed"}
    (event,) = bench.events("model.abandoned")
    assert (event["data"]["model"], event["data"]["successor"]) == ("openai/scripted", "deep")
    assert "deep takes over" in " ".join(summary["notices"])
    bench.verify()


def test_with_no_model_left_the_session_pauses_and_then_starts_from_the_first(
    bench, model, other, home
):
    configure(home, other, top='fallback = ["deep"]')
    model.script, model.failures, other.failures = ONE_TASK, [(402, {})], [(402, {})]
    assert "deep did not answer" in bench.run(status=3)["detail"]

    assert statuses(bench.resume()) == {"a": "landed"}
    assert "coder:a" in model.requests


def test_a_wrong_key_is_not_hidden_by_the_fallback(bench, model, other, home):
    configure(home, other, top='fallback = ["deep"]')
    model.failures = [(401, {})]
    assert bench.run(status=3)["reason"] == "provider"
    assert not bench.events("model.abandoned")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('api_key_env = "sk-ant-123"', "and not the key"),
        ('api_key_env = "UNSET_KEY"', "Set UNSET_KEY"),
        ('effort = "extreme"', "'low'"),
        ("price = {input = 1}", "needs a value for 'output'"),
        ("price = {input = 1, output = 2, cahced = 1}", "cached"),
        ('extra = {api_key = "x"}', "api_key_env"),
        ("context_window = 0", "context_window"),
        ('test = "pytest"', "Move it above"),
    ],
)
def test_a_mistake_in_a_profile_is_explained(bench, other, home, line, message):
    configure(home, other, line)
    error = " ".join(bench.cli("run", "Go", "--model", "deep", status=2).err.split())
    assert message in error and "sk-ant-123" not in error


def test_a_repository_cannot_define_a_profile(bench):
    bench.commit({".workbench/config.toml": '[profiles.deep]\nmodel = "openai/x"\n'})
    assert "Only you can set 'profiles'" in bench.cli("run", "Go", status=2).err


def test_cached_tokens_are_priced_as_cached():
    usage, listed = Usage(input_tokens=1000, cached_tokens=900), listing("openai/gpt-5")
    cost = 100 * listed["input_cost_per_token"] + 900 * listed["cache_read_input_token_cost"]
    assert priced(Model("openai/gpt-5"), usage).cost_usd == pytest.approx(cost)

    profile = Profile(model="openai/own", price=Price(input=10, output=0, cached=1))
    assert priced(Model("openai/own", profile=profile), usage).cost_usd == pytest.approx(0.0019)
    assert priced(Model("openai/own"), usage).cost_usd is None


@pytest.mark.parametrize(
    ("exempt", "is_proxied"),
    [("10.1.2.3", False), ("fd00::/8, 10.0.0.0/8", False), ("a,*", False), ("fd00::/8", True)],
)
def test_a_host_can_be_exempt_from_the_proxy(monkeypatch, exempt, is_proxied):
    monkeypatch.setenv("http_proxy", "proxy.invalid:1")
    monkeypatch.setenv("no_proxy", exempt)
    assert proxy_for("http://10.1.2.3:8000/v1") == (
        "http://proxy.invalid:1" if is_proxied else None
    )


def test_lists_that_are_sent_as_strings_of_json_are_understood(bench, model):
    tasks = json.dumps([task("a") | {"writes": '["shapes.py"]'}])
    model.script = ONE_TASK | {"planner": [call("submit_plan", tasks=tasks)]}
    assert statuses(bench.run()) == {"a": "landed"}


def test_a_content_filter_pauses_with_its_cause(bench, model):
    model.script = {"planner": [replace(plan(task("a")), finish_reason="content_filter")]}
    assert "content filter" in bench.run(status=3)["detail"]


def test_a_level_of_effort_that_a_model_lacks_is_a_notice(bench, model):
    model.script = ONE_TASK
    summary = bench.run("--model", "openai/gpt-5.5", "--effort", "max")
    notice = "openai/gpt-5.5 does not support effort 'max', so 'xhigh' is used."
    assert notice in summary["notices"]


def test_the_effort_of_a_hosted_agent_is_not_judged_by_litellms_list():
    assert effort_notice(Model("gemini/gemini-9-unlisted", effort="max"))
    assert effort_notice(Model("acp:gemini", effort="max")) is None


def about_models(bench, *flags, status=0):
    findings = bench.json("doctor", "--test", "true", *flags, status=status)["findings"]
    return [(found["status"], found["message"]) for found in findings if found["topic"] == "model"]


@pytest.mark.parametrize("use", ['[models]\ncoder = "deep"', 'fallback = ["deep"]'])
def test_doctor_calls_each_profile_that_the_session_would_use(bench, model, other, home, use):
    configure(home, other, 'effort = "low"', "[profiles.unused]", 'model = "openai/x"', top=use)
    other.failures = [(401, {})]
    found = dict(about_models(bench, status=1))

    assert found["ok"] == "openai/scripted answers, and calls tools."
    assert found["problem"].startswith("deep (openai/thinker) did not answer.")
    assert [status for status, _ in about_models(bench)] == ["ok", "ok"]
    assert other.requests["doctor"][-1]["reasoning_effort"] == "low"
    assert {request["model"] for request in model.requests["doctor"]} == {"scripted"}


def test_doctor_names_a_retired_model(bench):
    _, (status, message) = about_models(bench, "--quick", "--model", "openai/gpt-5-codex")
    assert status == "warning" and re.match(r"openai/gpt-5-codex .* retired on 20", message)

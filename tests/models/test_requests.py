"""What each provider is sent for a model's settings, and what it is sent back."""

import ssl
import subprocess

import pytest

from tests.support.model import Turn
from tests.support.providers.format import KEY, THOUGHT, data
from tests.support.providers.server import (
    ANTHROPIC,
    BEDROCK,
    CHAT,
    GEMINI,
    OLLAMA,
    RESPONSES,
    Raw,
    Refuse,
    stream_of,
)
from workbench import events
from workbench.agents.agent import Agent
from workbench.errors import WorkbenchError
from workbench.events.agents import Parent
from workbench.events.profiles import Profile
from workbench.events.settings import Settings
from workbench.models import client
from workbench.models.catalog import listing
from workbench.models.errors import Refused
from workbench.models.model import Model
from workbench.models.transport import ModelRequest

pytestmark = [
    pytest.mark.filterwarnings("ignore::pydantic.PydanticDeprecationWarning"),
    pytest.mark.filterwarnings("ignore:.*`ReadOnly` qualifier"),
]

VLLM = "hosted_vllm/unlisted"
ARN = "arn:aws:bedrock:us-east-1:123456789012:"
APPLICATION = f"{ARN}application-inference-profile/a1b2c3"
ADAPTIVE = "additionalModelRequestFields.output_config.effort"
LEVEL = "generationConfig.thinkingConfig.thinkingLevel"


@pytest.fixture
def sent(providers, asker):
    """A function that returns the request that a model is sent, under a profile."""

    def send(name, **profile):
        settings = Settings(
            model=name, api_base=providers.url, profiles={"own": Profile(model=name, **profile)}
        )
        providers.mishaps = [Refuse(400)]
        assert "Staged trouble." in str(asker.refusal(Model.named("own", settings)))
        return providers.requests[-1]

    return send


def at(body, path):
    for key in path.split("."):
        body = body.get(key) if body else None
    return body


@pytest.mark.parametrize(
    ("name", "effort", "path", "value"),
    [
        ("anthropic/claude-sonnet-5", "xhigh", "output_config.effort", "xhigh"),
        ("anthropic/claude-sonnet-5", "none", "thinking.type", "disabled"),
        ("anthropic/claude-sonnet-4-6", "xhigh", "output_config.effort", "high"),
        ("anthropic/claude-opus-5-5", "none", "output_config.effort", "low"),
        ("anthropic/claude-haiku-4-5", "high", "thinking.type", "enabled"),
        ("anthropic/claude-unlisted", "max", "output_config.effort", "max"),
        ("anthropic/claude-unlisted", "none", "thinking.type", "disabled"),
        (BEDROCK.model, "max", ADAPTIVE, "max"),
        (f"bedrock/{APPLICATION}", "high", "additionalModelRequestFields.thinking.type", "enabled"),
        (GEMINI.model, "medium", LEVEL, "medium"),
        (GEMINI.model, "max", LEVEL, "high"),
        ("gemini/gemini-9-unlisted", "max", LEVEL, "high"),
        ("openai/gpt-5.5", "minimal", "reasoning_effort", "low"),
        ("openai/gpt-4.1", "high", "reasoning_effort", None),
        ("openai/unlisted", "max", "reasoning_effort", "max"),
        ("openai/responses/gpt-5.5", "max", "reasoning.effort", "xhigh"),
        ("openai/responses/unlisted", "low", "reasoning.effort", "low"),
        ("azure/deployment", "high", "reasoning_effort", "high"),
        ("openrouter/maker/unlisted", "low", "reasoning_effort", "low"),
        ("deepseek/deepseek-v4-pro", "max", "reasoning_effort", "max"),
        ("deepseek/deepseek-v4-pro", "none", "thinking.type", "disabled"),
        ("moonshot/kimi-k3", "medium", "reasoning_effort", "high"),
        ("moonshot/unlisted", "low", "reasoning_effort", "low"),
        (OLLAMA.model, "max", "think", True),
        (OLLAMA.model, "none", "think", False),
        ("ollama_chat/gpt-oss:20b", "minimal", "think", "low"),
        (VLLM, "high", "reasoning_effort", "high"),
    ],
)
def test_a_model_is_asked_for_the_nearest_effort_that_it_has(sent, name, effort, path, value):
    assert at(sent(name, effort=effort).body, path) == value


@pytest.mark.parametrize(
    ("name", "extra"),
    [
        (BEDROCK.model, {}),
        (f"bedrock/{ARN}inference-profile/us.anthropic.claude-sonnet-5", {}),
        (BEDROCK.model, {"model_id": APPLICATION}),
    ],
)
def test_claude_on_bedrock_gets_its_own_limit_and_cache_markers(sent, name, extra):
    request = sent(name, extra=extra)
    limit = listing(BEDROCK.model)["max_output_tokens"]
    assert request.body["inferenceConfig"]["maxTokens"] == limit
    assert request.text.count("cachePoint") == 2
    assert ("a1b2c3" in request.path) == bool(extra)


def test_an_application_profile_gets_cache_markers_and_the_limit_that_is_set(sent):
    request = sent(f"bedrock/{APPLICATION}", max_output_tokens=9000)
    assert request.body["inferenceConfig"]["maxTokens"] == 9000
    assert request.text.count("cachePoint") == 2


def test_a_budget_for_thinking_leaves_a_reply_its_room(sent):
    name = "anthropic/claude-haiku-4-5"
    assert sent(name, effort="low").body["max_tokens"] == listing(name)["max_output_tokens"]


@pytest.mark.parametrize(
    ("name", "extra", "path"),
    [
        (CHAT.model, {"own": 7}, "own"),
        (VLLM, {"own": 7}, "own"),
        (VLLM, {"seed": 7}, "seed"),
        ("azure/gpt-5.5", {"top_p": 7}, "top_p"),
        ("openai/responses/unlisted", {"top_p": 7}, "top_p"),
        (RESPONSES.model, {"max_tool_calls": 7}, "max_tool_calls"),
        ("anthropic/claude-sonnet-5", {"top_p": 7}, "top_p"),
        (GEMINI.model, {"seed": 7}, "generationConfig.seed"),
        (GEMINI.model, {"generationConfig": {"topK": 7}}, "generationConfig.topK"),
        (BEDROCK.model, {"own": 7}, "additionalModelRequestFields.own"),
        (OLLAMA.model, {"seed": 7}, "options.seed"),
        (OLLAMA.model, {"options": {"num_ctx": 7}}, "options.num_ctx"),
    ],
)
def test_extra_fields_reach_the_body(sent, monkeypatch, name, extra, path):
    for format in (CHAT, RESPONSES, ANTHROPIC):
        monkeypatch.setattr(format, "check", lambda _: None)
    assert at(sent(name, extra=extra).body, path) == 7


@pytest.mark.parametrize(
    ("name", "field"),
    [(RESPONSES.model, "own"), (RESPONSES.model, "top_p"), (BEDROCK.model, "top_k")],
)
def test_an_extra_field_that_litellm_will_not_send_is_named(providers, asker, name, field):
    error = asker.refusal(Model(name, providers.url, profile=Profile(model=name, extra={field: 7})))
    assert field in str(error) and not (error.retryable or providers.requests)


def test_extra_fields_leave_ours_in_place(sent):
    body = sent(OLLAMA.model, max_output_tokens=9, extra={"options": {"num_ctx": 7}}).body
    assert (body["options"], body["truncate"]) == ({"num_ctx": 7, "num_predict": 9}, False)


@pytest.mark.parametrize(
    ("name", "reasons"),
    [(RESPONSES.model, True), ("azure/gpt-5.5", True), ("openai/responses/gpt-4.1", False)],
)
def test_the_responses_api_stores_nothing_and_returns_its_reasoning(sent, name, reasons):
    request = sent(name, effort="high")
    assert (request.format, request.body["store"]) == (RESPONSES, False)
    assert request.body.get("include") == (["reasoning.encrypted_content"] if reasons else None)


@pytest.mark.parametrize(
    ("name", "key"),
    [("openai/gpt-5.5", "shared"), (RESPONSES.model, "shared"), (CHAT.model, None), (VLLM, None)],
)
def test_only_openais_models_get_a_cache_key(sent, name, key):
    assert sent(name).body.get("prompt_cache_key") == key


@pytest.mark.parametrize("variable", ["AZURE_API_KEY", "AZURE_OPENAI_API_KEY", "AZURE_AD_TOKEN"])
def test_azure_takes_any_of_its_credentials(providers, sent, monkeypatch, variable):
    monkeypatch.delenv("AZURE_API_KEY")
    with pytest.raises(WorkbenchError, match="needs a key"):
        client.check_access(Model("azure/deployment"))
    monkeypatch.setenv(variable, KEY)
    client.check_access(Model("azure/deployment"))
    header = "Authorization" if variable == "AZURE_AD_TOKEN" else "api-key"
    assert KEY in sent("azure/deployment").headers[header]


@pytest.mark.parametrize("name", ["azure/deployment", "azure/responses/deployment"])
@pytest.mark.parametrize(
    ("variable", "header"), [("AZURE_OPENAI_API_KEY", "api-key"), ("MY_AD_TOKEN", "Authorization")]
)
def test_a_profile_on_azure_sends_its_own_credential_and_no_other(
    providers, sent, monkeypatch, name, variable, header
):
    for usual in ("AZURE_API_KEY", "AZURE_AD_TOKEN", "AZURE_OPENAI_AD_TOKEN", "OPENAI_API_KEY"):
        monkeypatch.setenv(usual, "for-another")
    monkeypatch.setenv(variable, KEY)
    headers = sent(name, api_base=providers.url, api_key_env=variable).headers
    assert KEY in headers[header] and "for-another" not in str(headers)


@pytest.mark.parametrize(
    ("name", "usual"),
    [
        (ANTHROPIC.model, "ANTHROPIC_AUTH_TOKEN"),
        (GEMINI.model, "GOOGLE_API_KEY"),
        (OLLAMA.model, "OLLAMA_API_KEY"),
        (RESPONSES.model, "OPENAI_API_KEY"),
        (BEDROCK.model, "AWS_BEARER_TOKEN_BEDROCK"),
    ],
)
def test_a_profiles_endpoint_gets_the_usual_key_only_if_the_profile_names_it(
    providers, asker, monkeypatch, name, usual
):
    monkeypatch.setenv(usual, "the-usual-key")
    for variable in (None, usual):
        profile = Profile(model=name, api_base=providers.url, api_key_env=variable)
        providers.mishaps = [Refuse(400)]
        asker.refusal(Model(name, providers.url, profile=profile))
    unnamed, named = (f"{request.path} {request.headers}" for request in providers.requests)
    assert "the-usual-key" not in unnamed and "the-usual-key" in named


@pytest.mark.parametrize(
    ("name", "field", "back"),
    [
        (CHAT.model, "reasoning", "reasoning"),
        (CHAT.model, "reasoning_content", "reasoning_content"),
        ("deepseek/deepseek-v4-pro", "reasoning_content", "reasoning_content"),
        ("moonshot/kimi-k3", "reasoning_content", "reasoning_content"),
        (VLLM, "reasoning", "reasoning"),
        (VLLM, "reasoning_content", "reasoning_content"),
        (OLLAMA.model, None, "thinking"),
    ],
)
@pytest.mark.parametrize("step", ["pruned", "summarised", "inherited"])
def test_plain_reasoning_goes_back_to_its_model_alone(providers, asker, name, field, back, step):
    providers.mishaps = [field and stream_of({field: THOUGHT}, {"content": "Hm."})]
    agent = Agent("planner")
    agent.conversation.add(*asker.converse(name, 1))
    if step == "pruned":
        agent.apply(9, events.ContextPruned(through=9, limit=9, keeps_reasoning=True), None)
    elif step == "summarised":
        summary = events.ContextSummarised(text="So far.", kept=2, limit=9, keeps_reasoning=True)
        agent.apply(9, summary, None)
    else:
        parent, agent = agent, Agent("coder")
        agent.inherit(parent, Parent(agent="planner", seq=9))
    asker.ask(name, agent.messages)
    assert providers.requests[-1].body["messages"][2][back] == THOUGHT
    asker.ask("openai/successor", agent.messages)
    assert THOUGHT not in providers.requests[-1].text


@pytest.mark.parametrize(("name", "keeps"), [(CHAT.model, None), (ANTHROPIC.model, True)])
def test_compaction_drops_signed_reasoning_and_all_reasoning_in_an_older_log(asker, name, keeps):
    agent = Agent("coder")
    agent.conversation.add(*asker.converse(name, 1))
    assert agent.history[2].opaque
    agent.apply(9, events.ContextPruned(through=9, limit=9, keeps_reasoning=keeps), None)
    assert agent.history[2].opaque is None


def test_a_server_that_requires_reasoning_takes_over_from_one_that_sent_none(providers, asker):
    history = asker.converse(OLLAMA.model, 1)
    said = "The `reasoning_content` in the thinking mode must be passed back to the API."
    providers.mishaps = [Refuse(400, said)]
    asker.converse(CHAT.model, 2, history)
    back = [
        request.body["messages"][2].get("reasoning_content") for request in providers.requests[1:]
    ]
    assert back == [None, " ", " "]


FILTERED = {
    "error": {
        "code": "content_filter",
        "message": "The response was filtered due to the prompt triggering Azure OpenAI's "
        "content management policy.",
    }
}
BLOCKED = {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}


@pytest.mark.parametrize(
    ("name", "mishap"),
    [
        *[(name, None) for name in (VLLM, ANTHROPIC.model, GEMINI.model, RESPONSES.model)],
        ("azure/deployment", Refuse(400, FILTERED)),
        (GEMINI.model, Raw([data(BLOCKED).encode()])),
    ],
)
def test_a_refusal_comes_through_litellm(providers, asker, name, mishap):
    providers.script = {"coder": [Turn(finish_reason="content_filter")]}
    providers.mishaps = [mishap]
    assert isinstance(asker.refusal(name), Refused)
    assert len(providers.requests) == 1


@pytest.mark.thorough
@pytest.mark.parametrize("name", [CHAT.model, VLLM, ANTHROPIC.model, RESPONSES.model])
def test_a_certificate_that_is_not_trusted_names_the_variable_that_trusts_it(
    providers, asker, monkeypatch, tmp_path, name
):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=own -addext"
    subprocess.run(
        [*make.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    model = Model(name, providers.use_tls(context))
    assert "SSL_CERT_FILE" in asker.refusal(model).advice
    assert not asker.waits

    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    asker.reconnect()
    assert asker.ask(model).calls


@pytest.mark.parametrize("name", [CHAT.model, VLLM, ANTHROPIC.model, RESPONSES.model, "azure/own"])
@pytest.mark.parametrize("exempt", ["127.0.0.1,fd00::/8", "127.0.0.0/8"])
@pytest.mark.parametrize("scheme", ["socks", "http"])
def test_a_proxy_never_stops_a_model_that_it_exempts(
    providers, asker, monkeypatch, name, exempt, scheme
):
    monkeypatch.setenv("ALL_PROXY", providers.url.replace("http", scheme))
    monkeypatch.setenv("no_proxy", exempt)
    asker.reconnect()
    assert asker.ask(name).calls
    assert providers.requests[-1].path.startswith("/")  # a proxy is sent the whole address


@pytest.mark.parametrize(
    ("name", "variable"),
    [
        (OLLAMA.model, "OLLAMA_API_BASE"),
        (VLLM, "HOSTED_VLLM_API_BASE"),
        (ANTHROPIC.model, "ANTHROPIC_BASE_URL"),
    ],
)
def test_an_endpoint_that_a_variable_sets_can_be_exempt_too(
    providers, asker, monkeypatch, name, variable
):
    monkeypatch.setenv(variable, providers.url)
    monkeypatch.setenv("UNRELATED_BASE_URL", "http://[not an address")
    monkeypatch.setenv("ALL_PROXY", providers.url)
    monkeypatch.setenv("no_proxy", "127.0.0.0/8")
    asker.reconnect()
    assert asker.ask(Model(name)).calls
    assert providers.requests[-1].path.startswith("/")


@pytest.mark.parametrize(
    ("agent", "sent"), [("coder:a#2", "coder:a#2"), ("coder:é\r\nX: y", "coder:%C3%A9%0D%0AX:%20y")]
)
def test_an_agents_name_is_sent_as_it_is_written_where_a_header_can_hold_it(agent, sent):
    assert ModelRequest(None, agent, [], []).headers == {"X-Workbench-Agent": sent}

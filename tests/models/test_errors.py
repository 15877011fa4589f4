import pytest

from workbench.models.errors import ProviderError, Refused

OVERFLOWS = {
    "OpenAI": (
        "This model's maximum context length is 128000 tokens. However, your messages resulted in "
        "130211 tokens.",
        128000,
    ),
    "OpenAI, a configured limit": (
        "Input tokens exceed the configured limit of 272000 tokens. Your messages resulted in "
        "290112 tokens.",
        272000,
    ),
    "OpenAI Responses": ("Your input exceeds the context window of this model.", None),
    "Anthropic": ("prompt is too long: 213462 tokens > 200000 maximum", 200000),
    "Anthropic, with the reply": (
        "input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000, decrease "
        "input length or `max_tokens` and try again",
        200000,
    ),
    "Anthropic, in bytes": ('{"type": "error", "error": {"type": "request_too_large"}}', None),
    "Bedrock": ("Input is too long for requested model.", None),
    "Gemini": (
        "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
        1048575,
    ),
    "vLLM": (
        "The decoder prompt (length 40113) is longer than the maximum model length of 32768.",
        32768,
    ),
    "vLLM, with the reply": (
        "You passed 8193 input tokens and requested 0 output tokens. However, the model's context "
        "length is only 8192 tokens",
        8192,
    ),
    "llama.cpp": (
        "request (69716 tokens) exceeds the available context size (65536 tokens), try increasing",
        65536,
    ),
    "llama.cpp, in a field": (
        '{"message":"the request exceeds the available context size, try increasing it",'
        '"n_prompt_tokens":9000,"n_ctx":8192}',
        8192,
    ),
    "Ollama": ("the input length exceeds the context length", None),
    "Ollama, by how much": ("prompt too long; exceeded max context length by 4096 tokens", None),
    "Ollama, with no shifting": (
        "the prompt is longer than the context length currently available to the model",
        None,
    ),
    "LM Studio": (
        "The number of tokens to keep from the initial prompt is greater than the context length "
        "(n_keep: 5228 >= n_ctx: 4096).",
        4096,
    ),
    "LM Studio, as loaded": (
        "Trying to keep the first 6547 tokens when context the overflows. However, the model is "
        "loaded with context length of only 4096 tokens, which is not enough.",
        4096,
    ),
    "OpenRouter": (
        "This endpoint's maximum context length is 163840 tokens. However, you requested about "
        "170211 tokens",
        163840,
    ),
}


@pytest.mark.parametrize("status", [400, 413, 422, 500, None])
@pytest.mark.parametrize(("said", "window"), OVERFLOWS.values(), ids=OVERFLOWS)
def test_an_overflow_is_known_by_its_words_and_never_retried(said, window, status):
    error = ProviderError(said, status)
    assert (error.is_overflow, error.window, error.retryable) == (True, window, False)


def test_the_words_count_though_they_come_too_late_to_be_shown():
    error = ProviderError("x" * 5000 + " prompt is too long: 9000 tokens > 8000 maximum", 400)
    assert error.window == 8000
    assert len(str(error)) < 600


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ("Rate limit of 30000 tokens per minute. Please reduce the length of the messages.", 429),
        ("Invalid 'input[3].call_id': string too long.", 400),
        ("max_tokens: 90000 > 64000, which is the maximum allowed number of output tokens", 400),
    ],
)
def test_other_limits_are_no_overflow(said, status):
    error = ProviderError(said, status)
    assert (error.is_overflow, error.window) == (False, None)


@pytest.mark.parametrize(
    ("said", "window"),
    [
        ("Your request exceeded model token limit: 262144 (requested: 270000)", 262144),
        ("Prompt contains 40000 tokens, too large for model with 32768 maximum", None),
        ("Range of input length should be [1, 129024]", 129024),
        ("Prompt exceeds max length", None),
        ("invalid params, context window exceeds limit", None),
        ("too many tokens: the prompt is over the limit", None),
        ("`inputs` tokens + `max_new_tokens` must be <= 4097", None),
        ("prompt token count of 130000 exceeds the limit of 128000", 128000),
    ],
)
def test_an_overflow_is_known_in_the_words_of_gateways(said, window):
    error = ProviderError(said, 400)
    assert (error.is_overflow, error.window) == (True, window)


@pytest.mark.parametrize(
    ("said", "status", "is_outage"),
    [
        ("Insufficient Balance", 400, True),
        ("Pay first.", 402, True),
        ("Overloaded.", 529, True),
        ("Too many tokens, please wait before trying again.", None, True),
        ("Bad key.", 401, False),
        ("prompt is too long", 500, False),
        ("[SSL: CERTIFICATE_VERIFY_FAILED] self-signed certificate", None, False),
    ],
)
def test_only_a_model_that_is_down_or_out_of_credit_is_an_outage(said, status, is_outage):
    assert ProviderError(said, status).is_outage == is_outage


def test_the_words_of_a_refusal_are_not_taken_for_an_error():
    error = Refused("The model refused: the prompt is too long, and you have insufficient credits.")
    assert not (error.retryable or error.is_overflow or error.is_outage)
    assert "Rephrase your request" in error.advice


@pytest.mark.parametrize(
    "said",
    [
        "Item with id 'rs_1' not found. Items are not persisted when `store` is set to false.",
        "'messages.2': property 'reasoning' is unsupported",
    ],
)
def test_reasoning_that_a_server_cannot_take_counts_as_a_refused_signature(said):
    assert ProviderError(said, 400).refuses_signatures

import pytest

from workbench.models.errors import ProviderError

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

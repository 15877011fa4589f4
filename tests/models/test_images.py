"""How an image is sent in each provider's format, also after a tool's result."""

import json
from base64 import b64encode

import pytest

from tests.support.pictures import picture
from tests.support.providers.asking import OPENING
from tests.support.providers.server import ANTHROPIC, CHAT, GEMINI, RESPONSES, Refuse
from workbench.events.messages import Image, Message, ToolCall
from workbench.models.catalog import lacks_vision
from workbench.models.errors import ProviderError
from workbench.models.model import Model

pytestmark = pytest.mark.filterwarnings("ignore::pydantic.PydanticDeprecationWarning")

DATA = b64encode(picture()).decode()
URL = f"data:image/png;base64,{DATA}"
IMAGE = Image(name="shot.png", media_type="image/png", blob="a" * 40, width=8, height=8)
PARTS = {
    CHAT: {"type": "image_url", "image_url": {"url": URL}},
    RESPONSES: {"type": "input_image", "image_url": URL},
    ANTHROPIC: {"source": {"type": "base64", "media_type": "image/png", "data": DATA}},
    GEMINI: {"inline_data": {"mime_type": "image/png", "data": DATA}},
}


def objects_in(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from objects_in(child)


@pytest.mark.thorough
@pytest.mark.parametrize("format", PARTS, ids=lambda format: format.model)
def test_an_image_is_sent_in_the_providers_own_form(providers, asker, format):
    asker.images = {IMAGE.blob: picture()}
    messages = [
        *OPENING,
        Message(role="assistant", calls=(ToolCall(id="c1", name="finish", arguments="{}"),)),
        Message(role="tool", text="It is an image.", answers="c1"),
        Message(role="user", text="Here it is.", images=(IMAGE,)),
    ]
    providers.mishaps = [Refuse(400)]
    assert "Staged trouble." in str(asker.refusal(format.model, messages))
    body = providers.requests[-1].body
    assert sum(PARTS[format].items() <= part.items() for part in objects_in(body)) == 1
    assert "It is an image." in json.dumps(body) and "shot.png" in json.dumps(body)


def test_only_a_model_that_is_listed_without_vision_is_not_tried():
    assert lacks_vision(Model("openai/gpt-3.5-turbo"))
    assert not lacks_vision(Model("openai/gpt-3.5-turbo", "http://localhost:8000/v1"))
    assert not lacks_vision(Model("openai/gpt-4o")) and not lacks_vision(Model("openai/unlisted"))


@pytest.mark.parametrize(
    ("message", "status", "is_refusal"),
    [
        ("image_url is only supported by certain models.", 400, True),
        ("No endpoints found that support image input", 404, True),
        ("image input is not supported - hint: provide the mmproj", 500, True),
        ("messages[1].content must be a string", 400, True),
        ("The vision service is overloaded", 503, False),
        ("Unknown revision", 400, False),
    ],
)
def test_a_refusal_of_images_is_recognised_and_not_retried(message, status, is_refusal):
    error = ProviderError(message, status)
    assert error.refuses_images == is_refusal and error.retryable == (status == 503)

"""The back-off, and the direct transport."""

import asyncio
import json
import subprocess
import sys
import threading
import time
from email.utils import formatdate
from itertools import repeat
from pathlib import Path

import pytest

from tests.support.providers.asking import Asker
from tests.support.providers.format import data
from tests.support.providers.server import CHAT, Raw, Refuse
from workbench.errors import WorkbenchError
from workbench.models import client
from workbench.models.errors import ProviderError
from workbench.models.model import Model

MODEL = CHAT.model


def whole(text):
    return {"choices": [{"delta": {"content": text}, "finish_reason": "stop"}]}


def test_one_agents_rate_limit_holds_back_the_others(providers, asker):
    providers.mishaps = [Refuse(429, headers={"Retry-After": "0.4"})]

    async def both():
        first = asyncio.create_task(asker.asking(MODEL, agent="coder:a"))
        while not asker.waits:
            await asyncio.sleep(0.005)
        await asyncio.gather(first, asker.asking(MODEL, agent="coder:b"))

    asker.run(both())
    refused, *later = providers.requests
    assert sorted(request.agent for request in later) == ["coder:a", "coder:b"]
    assert all(request.at - refused.at >= 0.4 for request in later)


def test_requests_overlap_and_later_ones_reuse_their_connections(providers, asker):
    all_arrived = threading.Barrier(4)

    def held():
        all_arrived.wait()
        yield data(whole("done")).encode()

    async def four():
        await asyncio.gather(*(asker.asking(MODEL, agent=f"coder:{n}") for n in range(4)))

    providers.mishaps = [Raw(held()) for _ in range(8)]
    asker.run(four())
    asker.run(four())
    ports = [request.port for request in providers.requests]
    assert len(set(ports[:4])) == 4
    assert sorted(ports[4:]) == sorted(ports[:4])


def test_another_model_does_not_wait(providers, asker):
    providers.mishaps = [Refuse(429, headers={"Retry-After": "200"})]

    async def other_meanwhile():
        held = asyncio.create_task(asker.asking(MODEL))
        while not asker.waits:
            await asyncio.sleep(0.005)
        await asker.asking("openai/other")
        return held.cancel()

    assert asker.run(other_meanwhile())
    assert asker.waits[0].startswith(f"Trying {MODEL} again in 200 s.")


def test_with_no_retry_after_the_waits_grow(providers, asker, monkeypatch):
    monkeypatch.setattr(client, "BACK_OFF_SECONDS", (0.05, 0.2))
    providers.mishaps = [Refuse(500), Refuse(502)]
    asker.ask(MODEL)
    first, second, third = (request.at for request in providers.requests)
    assert second - first >= 0.05
    assert third - second >= 0.2


def test_a_very_long_wait_is_left_to_the_user(providers, asker):
    providers.mishaps = [Refuse(429, headers={"Retry-After": "3600"})]
    assert asker.refusal(MODEL).retry_after == 3600
    assert asker.waits == []


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("1.5", 1.5), ("-3", 0), ("soon", None), ("nan", None), ("inf", None), ("", None)],
)
def test_retry_after_in_seconds(header, seconds):
    assert ProviderError("Slow down.", 429, {"retry-after": header}).retry_after == seconds


def test_retry_after_as_a_date():
    header = formatdate(time.time() + 1000, usegmt=True)
    assert 900 < ProviderError("Slow down.", 429, {"retry-after": header}).retry_after <= 1000


def test_a_refusal_of_signatures_is_not_answered_forever(providers, asker):
    history = asker.converse(MODEL, 1)
    providers.mishaps = [Refuse(400, "Invalid `signature` in `thinking` block")] * 5
    assert asker.refusal(MODEL, history).status == 400
    assert len(providers.mishaps) == 3


def test_a_server_that_is_down_is_named(providers, asker):
    providers.close()
    assert providers.url in str(asker.refusal(MODEL))
    assert len(asker.waits) == len(client.BACK_OFF_SECONDS)


def test_an_address_that_is_not_one_is_an_error(providers):
    asker = Asker("http://127.0.0.1:port/v1")
    assert "127.0.0.1:port" in str(asker.refusal(MODEL))
    asker.close()


def test_a_web_page_is_not_retried(providers, asker):
    providers.mishaps = [Raw([b"<!doctype html>"], "text/html; charset=utf-8")]
    assert "/v1" in str(asker.refusal(MODEL))
    assert asker.waits == []


def test_a_stream_may_be_split_anywhere_and_hold_comments_and_any_character(providers, asker):
    text = "a\u2028b\x85é😀"
    chunk = json.dumps(whole(text), ensure_ascii=False)
    stream = f": hello\r\n\r\nevent: message\r\ndata:{chunk}\r\n\r\ndata: [DONE]".encode()
    providers.mishaps = [Raw([bytes([byte]) for byte in stream])]
    assert asker.ask(MODEL).text == text


@pytest.mark.parametrize("line", [b"data: {oops\n\n", b"data: \xff\n\n", b"data: " + b"[" * 10**5])
def test_a_stream_that_is_not_json_is_retried(providers, asker, line):
    providers.mishaps = [Raw([line])]
    assert asker.ask(MODEL).calls
    assert len(asker.waits) == 1


def test_an_older_llama_cpps_error_field_is_read(providers, asker):
    error = {"code": 400, "message": "the request exceeds the available context size"}
    providers.mishaps = [Raw([f"error: {json.dumps(error)}\n\n".encode()])]
    assert asker.refusal(MODEL).is_overflow


@pytest.mark.thorough
@pytest.mark.parametrize(
    "piece", [data(whole("x" * 100_000)).encode(), b"x" * 2**20], ids=["chunks", "one line"]
)
def test_a_reply_with_no_end_is_given_up(providers, asker, piece):
    providers.mishaps = [Raw(repeat(piece))]
    assert "The reply exceeded" in str(asker.refusal(MODEL))
    assert len(providers.requests) == 1


def test_an_error_is_shown_short_and_with_no_control_characters(providers, asker):
    providers.mishaps = [Raw([data({"error": "\x1b[2J\a" + "x" * 10**6}).encode()])] * 3
    said = str(asker.refusal(MODEL))
    assert said.isprintable()
    assert len(said) < 600


@pytest.mark.parametrize("key", ["secret\u200bvalue", "secret\nvalue"])
def test_a_key_that_cannot_be_sent_is_refused_and_not_shown(monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(WorkbenchError, match="OPENAI_API_KEY") as raised:
        client.check_access(Model(MODEL, "http://127.0.0.1/v1"))
    assert "secret" not in str(raised.value)


@pytest.mark.thorough
def test_the_direct_transport_does_not_load_litellm(providers):
    program = f"""
import sys
from tests.support.providers.asking import Asker
from workbench.models.client import check_access
from workbench.models.model import Model

check_access(Model({MODEL!r}, {providers.url!r}))
asker = Asker({providers.url!r})
asker.run(asker.client.context_window(asker.model({MODEL!r})))
asker.ask({MODEL!r})
asker.close()
print("litellm" in sys.modules)
"""
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", program], cwd=root) == b"False\n"

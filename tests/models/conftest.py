import os
import re
import socket

import pytest

from tests.support.providers.asking import Asker
from tests.support.providers.format import KEY
from tests.support.providers.server import Providers
from workbench.models import client

_WITH_KEYS = (
    "OPENAI",
    "ANTHROPIC",
    "GEMINI",
    "HOSTED_VLLM",
    "DEEPSEEK",
    "OPENROUTER",
    "MOONSHOT",
    "AZURE",
)
_AWS = {
    "AWS_ACCESS_KEY_ID": KEY,
    "AWS_SECRET_ACCESS_KEY": "made-up",
    "AWS_REGION_NAME": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


@pytest.fixture
def providers(monkeypatch):
    """The server, and a check that no request broke its rules and no other host was looked up."""
    providers, look_up = Providers(), socket.getaddrinfo

    def loopback_only(host, *arguments, **more):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            providers.faults.append(f"{host} was looked up")
            raise socket.gaierror(host)
        return look_up(host, *arguments, **more)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    for name in [name for name in os.environ if re.match(r".*_PROXY$|AWS_|AZURE_", name.upper())]:
        monkeypatch.delenv(name)
    for name in _WITH_KEYS:
        monkeypatch.setenv(f"{name}_API_KEY", KEY)
    for name, value in _AWS.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(client, "BACK_OFF_SECONDS", (0, 0))
    yield providers
    providers.close()
    assert providers.faults == []


@pytest.fixture
def asker(providers):
    asker = Asker(providers.url)
    yield asker
    asker.close()


@pytest.fixture
def served(bench, providers, monkeypatch):
    """A bench whose sessions talk to `providers`."""
    monkeypatch.setenv("WORKBENCH_API_BASE", providers.url)
    return bench

import os
import socket

import pytest

from tests.support.providers.asking import Asker
from tests.support.providers.format import KEY
from tests.support.providers.server import Providers
from workbench.models import client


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
    for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "HOSTED_VLLM", "DEEPSEEK", "OPENROUTER"):
        monkeypatch.setenv(f"{name}_API_KEY", KEY)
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

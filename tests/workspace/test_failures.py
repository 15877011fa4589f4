"""What the text of a failure says about the sandbox."""

import pytest

from workbench.events.settings import Settings
from workbench.workspace.sandbox.failures import likely_cause

KEY = "k3y-" + "Zq8Lm2Xv9Rt4"


@pytest.mark.parametrize(
    "output",
    [
        "Error: connect ECONNREFUSED 127.0.0.1:5432\n  serving on localhost:3000",
        "Error: connect ECONNREFUSED ::1:5432",
        "dial tcp [::1]:5432: connect: connection refused",
        'connection to server at "localhost" (127.0.0.1), port 5432 failed: Connection refused',
        'connection to server at "127.0.0.1", port 5432 failed: Connection refused',
        "[Errno 111] Connect call failed ('127.0.0.1', 5432)",
        "HTTPConnectionPool(host='localhost', port=5432): [Errno 111] Connection refused",
        "address = ('localhost', 5432)\nE   ConnectionRefusedError: [Errno 111]",
    ],
)
def test_the_port_is_added_to_those_that_are_listed(output):
    assert "`ports = [6379, 5432]`" in likely_cause(output, Settings(ports=(6379,)))
    assert "server is running" in likely_cause(output, Settings(ports=(5432,)))


@pytest.mark.parametrize("output", ["Connection refused", "ECONNREFUSED 127.0.0.1:80"])
def test_no_port_is_proposed_that_is_unknown_or_cannot_be_opened(output):
    assert "ports = " not in likely_cause(output)


@pytest.mark.parametrize(
    ("output", "path"),
    [
        ("OSError: [Errno 30] Read-only file system: '/srv/my data'", "/srv/my data"),
        ("Error: EROFS: read-only file system, mkdir '/srv/data'", "/srv/data"),
        ("/bin/bash: line 1: /srv/data: Read-only file system", "/srv/data"),
        ("open /srv/data: read-only file system", "/srv/data"),
    ],
)
def test_a_read_only_path_is_named(output, path):
    assert f"write to {path}, " in likely_cause(output)


def test_the_network_is_not_blamed_if_it_is_allowed():
    assert "test_network = true" in likely_cause("Could not resolve host: example.invalid")
    assert likely_cause("Could not resolve host", Settings(test_network=True)) is None


def test_only_a_variable_that_was_withheld_is_blamed(monkeypatch):
    monkeypatch.setenv("WEATHER_API_KEY", KEY)
    monkeypatch.setenv("WEATHER_CITY", "Oslo")
    assert 'pass_env = ["WEATHER_API_KEY"]' in likely_cause("KeyError: 'WEATHER_API_KEY'")
    assert likely_cause("WEATHER_API_KEY", Settings(pass_env=("WEATHER_API_KEY",))) is None
    for output in ("WEATHER_CITY", "OLD_WEATHER_API_KEY", "rejected [secret WEATHER_API_KEY]"):
        assert likely_cause(output) is None


def test_a_providers_key_can_be_passed_only_by_the_user(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert "your own config.toml" in likely_cause("Set OPENAI_API_KEY.")

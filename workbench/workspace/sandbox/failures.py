"""Recognising, from what a failed test run printed, that the sandbox is the likely cause."""

from __future__ import annotations

import json
import os
import re

from workbench.events.settings import Settings
from workbench.text import listed, one_line
from workbench.workspace.credentials import is_provider_variable
from workbench.workspace.git import environment_without_repository
from workbench.workspace.secrets import environment_without_keys

_NO_NETWORK = re.compile(
    "Temporary failure in name resolution|Name or service not known|Could not resolve host"
    "|nodename nor servname|Network is unreachable|EAI_AGAIN|ENETUNREACH|getaddrinfo ENOTFOUND"
    "|UnknownHostException|dial tcp: lookup ",
    re.IGNORECASE,
)
_NO_SOCKET = re.compile(
    r"docker\.sock|Cannot connect to the Docker daemon|\.s\.PGSQL\.\d|mysqld?\.sock", re.IGNORECASE
)
_REFUSED = re.compile(
    "Connection refused|ConnectionRefusedError|ECONNREFUSED|Connect call failed", re.IGNORECASE
)
_READ_ONLY = re.compile(r"Read-only file system|\bEROFS\b", re.IGNORECASE)
_ADDRESS = re.compile(
    r"""(?: localhost | 127\.0\.0\.1 | ::1 ) [\]'")]* (?: : | ,\ ? | ,?\ port[ =] ) (\d{1,5}) \b""",
    re.VERBOSE | re.IGNORECASE,
)
_PATH = re.compile(r"""(?<=['"`‘])/[^'"`’]+(?=['"`’])|(?<!\S)/[^\s:,]+""")  # noqa: RUF001
_FIRST_PORT = 1024
"""The lowest port that `ports` can open."""
_DEFAULTS = Settings()


def likely_cause(output: str, settings: Settings = _DEFAULTS) -> str | None:
    """Return a sentence on how the sandbox may have caused a failure, if `output` suggests one."""
    if needs_network(output) and not settings.test_network:
        return (
            "The tests seem to need the network, which the sandbox blocks. "
            "Set `test_network = true` to allow it."
        )
    if _NO_SOCKET.search(output):
        return (
            "The tests seem to need a server's socket, such as Docker's, which the sandbox hides. "
            "If the server also has a port, connect to the port and list it in `ports`."
        )
    if _REFUSED.search(output):
        return (
            "The tests seem to need a server on this machine, such as a database, "
            "but cannot reach it. " + _advice_on_ports(refused_ports(output), settings)
        )
    if lines := _lines_with(_READ_ONLY, output):
        paths = _PATH.findall(lines[0])
        place = f"to {one_line(paths[-1], 200)}" if paths else "outside the repository"
        return (
            f"The tests seem to write {place}, where the sandbox is read-only. "
            "Make them write in the repository or in $TMPDIR."
        )
    if names := variables_named(output, settings):
        return (
            f"The tests seem to need {listed(names)}, but commands do not get a variable that "
            f"looks like a secret. {advice_on_variables(names, settings)}"
        )
    return None


def needs_network(output: str) -> bool:
    return bool(_NO_NETWORK.search(output))


def refused_ports(output: str) -> list[int]:
    """Return the ports of this machine that seem to have refused, and that `ports` can open."""
    if not (lines := _lines_with(_REFUSED, output)):
        return []
    # A traceback has the address on another line than the error.
    found = _ADDRESS.findall("\n".join(lines)) or _ADDRESS.findall(output)
    return sorted({port for port in map(int, found) if _FIRST_PORT <= port < 2**16})


def withheld_variables(settings: Settings) -> list[str]:
    """Return the user's variables that commands do not get, because they look like secrets."""
    given = {*environment_without_keys(), *settings.pass_env}
    return sorted(name for name in environment_without_repository() if name not in given)


def variables_named(output: str, settings: Settings) -> list[str]:
    """Return the withheld variables that `output` names, other than in the mask of a value."""
    words = set(re.findall(r"(?<!\[secret )\b\w+", output))
    return [name for name in withheld_variables(settings) if name in words and os.environ[name]]


def advice_on_variables(names: list[str], settings: Settings) -> str:
    line = f"`pass_env = {json.dumps([*settings.pass_env, *names])}`"
    if any(map(is_provider_variable, names)):
        return f"To pass the variable, set {line} in your own config.toml. Agents can then read it."
    return f"To pass the variable, set {line}."


def _advice_on_ports(ports: list[int], settings: Settings) -> str:
    closed = [port for port in ports if port not in settings.ports]
    if settings.test_network or (ports and not closed):
        return "The settings already allow the connection, so check that the server is running."
    if closed:
        return f"Set `ports = {[*settings.ports, *closed]}` to allow the connection."
    return "List the server's port in the `ports` setting."


def _lines_with(signs: re.Pattern[str], output: str) -> list[str]:
    return list(filter(signs.search, output.splitlines()))

"""The MCP servers that a repository declares in its `.mcp.json`."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError

from workbench.agents.external import RepositoryServer
from workbench.customizations.reader import Reader
from workbench.text import listed, one_line
from workbench.workspace.credentials import is_provider_variable
from workbench.workspace.likely_secrets import is_secret_name, secrets_in

FILE = ".mcp.json"
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[}\]])')
_ROOT_VARIABLES = ("CLAUDE_PROJECT_DIR", "PWD", "workspaceFolder")


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    type: str = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    disabled: bool = False


class _Unusable(Exception):
    """Raised for a server that cannot be used. The message follows the word "because"."""


class DeclaredServer(NamedTuple):
    name: str
    config: RepositoryServer
    summary: str
    """The server's command or URL, with secrets hidden."""
    variables: tuple[str, ...]
    digest: str
    size: int

    @property
    def request(self) -> str:
        """The text that the user must trust. It changes whenever the server's entry changes."""
        given = f", with your {listed(self.variables, 50)}" if self.variables else ""
        return f"use the MCP server '{self.name}' of {FILE} ({self.digest}){given}: {self.summary}"


def find_servers(reader: Reader, key_variables: Collection[str]) -> Iterator[DeclaredServer]:
    """Yield the servers that could be used, whether or not they are trusted."""
    # The file is not masked, because a server needs any token that is written in it.
    if not (document := reader.read(reader.repository.root / FILE, is_masked=False)):
        return
    text = document.text
    for name, given in _entries(reader, text).items():
        line = text.partition(json.dumps(name, ensure_ascii=False))[0].count("\n") + 1
        try:
            if not (entry := _Entry.model_validate(given)).disabled:
                yield _declared(reader, name, entry, key_variables, line)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            field = ".".join(map(str, error["loc"])) or "its entry"
            cause = error["msg"].removeprefix("Value error, ").rstrip(".")
            reader.note(
                FILE, line, f"The server '{one_line(name)}' is skipped. In {field}: {cause}."
            )
        except _Unusable as cause:
            reader.note(FILE, line, f"The server '{one_line(name)}' is skipped, because {cause}.")


def _entries(reader: Reader, text: str) -> dict[str, Any]:
    """Return the server entries by name. Comments and trailing commas are allowed."""
    for extra in (_STRING_OR_COMMENT, _STRING_OR_TRAILING_COMMA):
        text = extra.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    try:
        content = json.loads(text) if text.strip() else {}
    except (json.JSONDecodeError, RecursionError) as error:
        line, cause = getattr(error, "lineno", 1), getattr(error, "msg", "It is nested too deeply")
        reader.note(FILE, line, f"This is not valid JSON, so the file is skipped. {cause}.")
        return {}
    if isinstance(content, dict):
        content = next(
            (content[key] for key in ("mcpServers", "servers") if key in content), content
        )
    if not isinstance(content, dict):
        form = '{"mcpServers": {NAME: SETTINGS}}'
        reader.note(FILE, 1, f"This file is skipped, because it must have the form {form}.")
        return {}
    return content


def _declared(
    reader: Reader, name: str, entry: _Entry, key_variables: Collection[str], line: int
) -> DeclaredServer:
    if entry.type.lower() in ("sse", "ws"):
        raise _Unusable(
            "only stdio and streamable HTTP are supported. "
            "If the server has an /mcp endpoint, use that URL"
        )
    root, written = reader.repository.root, entry.model_dump_json(exclude_defaults=True)
    keys = {k: v for k, v in os.environ.items() if v and (k in key_variables or _is_key(k))}
    used = dict.fromkeys(found[1] for found in _VARIABLE.finditer(written))
    refused = [k for k in used if _is_key(k) or os.environ.get(k) in keys.values()]
    if refused:
        problem = f"does not get {listed(refused)}, because a model provider's key is never passed."
        reader.note(FILE, line, f"The server '{one_line(name)}' {problem}")
    values = os.environ | dict.fromkeys(refused, "") | dict.fromkeys(_ROOT_VARIABLES, str(root))
    command = [_expanded(word, values) for word in (entry.command, *entry.args) if entry.command]
    folder = root / _expanded(entry.cwd, values)
    if command and "/" in command[0]:
        command[0] = str(folder / os.path.expanduser(command[0]))  # noqa: PTH111
    config = RepositoryServer(
        command=tuple(command),
        env={key: _expanded(value, values) for key, value in entry.env.items()},
        url=_expanded(entry.url, values) or None,
        headers={key: _expanded(value, values) for key, value in entry.headers.items()},
        folder=folder,
    )
    return DeclaredServer(
        re.sub(r"[^A-Za-z0-9]*[^A-Za-z0-9-][^A-Za-z0-9]*", "_", name)[:32].strip("_") or "server",
        config,
        _without_secrets(entry),
        tuple(k for k in used if k not in (*refused, *_ROOT_VARIABLES)),
        sha256(written.encode()).hexdigest()[:24],
        len(written),
    )


def _is_key(variable: str) -> bool:
    """Return whether a variable holds a model provider's key. A GitHub token does not count."""
    is_for_github = variable.startswith("GITHUB_") and variable != "GITHUB_API_KEY"
    return is_provider_variable(variable) and is_secret_name(variable) and not is_for_github


def _expanded(text: str, values: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        if found[1] not in values and found[2] is None:
            raise _Unusable(f"it needs the variable {found[1]}, which is not set")
        return values.get(found[1]) or found[2] or ""

    return _VARIABLE.sub(value, text)


def _without_secrets(entry: _Entry) -> str:
    def hidden(name: str, value: str) -> str:
        is_literal = not _VARIABLE.search(value)
        for secret in secrets_in(name, value, under_any_name=True) if is_literal else ():
            value = value.replace(secret, "…")
        return value

    settings = [f"{name}={hidden(name, value)}" for name, value in entry.env.items()]
    words = (hidden("", word) for word in (entry.command, *entry.args))
    return hidden("", entry.url) if entry.url else shlex.join([*settings, *words])

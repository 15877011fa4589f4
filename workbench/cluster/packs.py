"""What passes between the user's repository and a node's copy of it."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from workbench.cluster.messages import Pack, RepositoryInfo
from workbench.workspace.git_folders import excludes
from workbench.workspace.repository import Repository


def pack(repository: Repository, wanted: Iterable[str], had: Iterable[str]) -> bytes:
    """All that the commits and trees `wanted` lead to, but for what those in `had` do."""
    names = [*wanted, *(f"^{id}{part}" for id in had for part in ("", "^{tree}"))]
    command = ("pack-objects", "--quiet", "--revs", "--stdout", "--missing=allow-promisor")
    return repository.git.run(*command, feed="\n".join([*names, ""]).encode()).output


def pack_for(repository: Repository, wanted: Iterable[str], has: Iterable[str]) -> Pack:
    shared = tuple(id for id in has if repository.objects.find(id))
    return Pack(pack(repository, wanted, shared), shared)


def repository_info(repository: Repository) -> RepositoryInfo:
    """A clone that has been deepened gets a new key, since its commits now lead to more."""
    shallow = _content(repository.common / "shallow")
    identity = (socket.gethostname(), repository.common, repository.object_format, shallow)
    configured = repository.git.ask("config", "--path", "core.excludesFile")
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
    return RepositoryInfo(
        key=sha256(ascii(identity).encode()).hexdigest()[:16],
        object_format=repository.object_format,
        shallow=shallow,
        excludes=_content(Path(configured or usual)) + b"\n" + excludes(repository),
    )


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def unpack_work(repository: Repository, data: bytes) -> None:
    """Take in what a node made. git refuses an object that is malformed, or names a missing one."""
    repository.git.run("unpack-objects", "-q", "--strict", feed=data)

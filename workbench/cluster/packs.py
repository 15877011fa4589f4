"""Transferring objects and settings between the user's repository and a node's mirror."""

from __future__ import annotations

import socket
from collections.abc import Iterable
from hashlib import sha256

from workbench.cluster.messages import Pack, RepositoryInfo
from workbench.workspace.git_folders import excludes
from workbench.workspace.repository import Repository


def pack(repository: Repository, wanted: Iterable[str], had: Iterable[str]) -> bytes:
    """Return a pack of the objects that are reachable from `wanted` but not from `had`."""
    names = [*wanted, *(f"^{id}{part}" for id in had for part in ("", "^{tree}"))]
    command = ("pack-objects", "--quiet", "--revs", "--stdout", "--missing=allow-promisor")
    return repository.git.run(*command, feed="\n".join([*names, ""]).encode()).output


def pack_for(repository: Repository, wanted: Iterable[str], has: Iterable[str]) -> Pack:
    shared = tuple(id for id in has if repository.objects.find(id))
    return Pack(pack(repository, wanted, shared), shared)


def repository_info(repository: Repository) -> RepositoryInfo:
    """Return the information that a node needs to mirror `repository`.

    A shallow clone gets a new key when it is deepened, because its commits then reach more objects.
    """
    shallow = file.read_bytes() if (file := repository.common / "shallow").is_file() else b""
    identity = (socket.gethostname(), repository.common, repository.object_format, shallow)
    return RepositoryInfo(
        key=sha256(ascii(identity).encode()).hexdigest()[:16],
        object_format=repository.object_format,
        shallow=shallow,
        excludes=excludes(repository),
    )


def unpack_work(repository: Repository, data: bytes) -> None:
    """Store the objects that a node created.

    git rejects an object that is malformed or refers to a missing object.
    """
    repository.git.run("unpack-objects", "-q", "--strict", feed=data)

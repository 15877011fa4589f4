"""The messages that the client, the relay and the nodes exchange."""

from __future__ import annotations

import pickle
import struct
from dataclasses import dataclass

from workbench.workspace.jobs import Job, JobEvent, JobResult

LENGTH = struct.Struct("!Q")


@dataclass(frozen=True)
class JobRequest:
    job: Job
    owner: str
    """Jobs with the same owner share a worktree, as long as they run on the same node."""
    sandbox: str
    cpus: float


@dataclass(frozen=True)
class RepositoryInfo:
    """The information about the user's repository that a node needs."""

    key: str
    object_format: str
    shallow: bytes
    """The content of git's `shallow` file: the commits whose parents are missing."""
    excludes: bytes


@dataclass(frozen=True)
class Pack:
    """A git pack with the objects that a job needs, for a node that already has `bases`."""

    pack: bytes
    bases: tuple[str, ...]


@dataclass(frozen=True)
class MissingObjects:
    """A node's reply that it lacks objects and cannot start the job."""

    node: str
    has: tuple[str, ...]


@dataclass(frozen=True)
class JobReply:
    node: str
    done: JobResult
    pack: bytes
    """A git pack of the objects that the command created."""


@dataclass(frozen=True)
class NodeLost:
    """A report that the node, or the process running the job, has died."""

    cause: str


@dataclass(frozen=True)
class ClusterError:
    """An error that the user must fix before any job can run."""

    cause: str
    hint: str


@dataclass(frozen=True)
class Connected:
    """The relay's first message, which says that it has joined the cluster."""


Answer = JobEvent | JobResult | NodeLost | ClusterError | Connected


def framed(number: int, message: JobRequest | Answer | None) -> bytes:
    """Encode a message for the pipe, with a length prefix.

    Number 0 refers to the connection itself. A `message` of None cancels request `number`.
    """
    body = pickle.dumps((number, message))
    return LENGTH.pack(len(body)) + body

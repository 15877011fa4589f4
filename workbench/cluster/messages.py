"""What the client, the relay and the nodes say to each other."""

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
    """Jobs with one owner get the same worktree, as long as they get the same node."""
    sandbox: str
    cpus: float


@dataclass(frozen=True)
class RepositoryInfo:
    """What a node needs to know of the user's repository."""

    key: str
    object_format: str
    shallow: bytes
    """git's list of the commits whose parents it lacks."""
    excludes: bytes


@dataclass(frozen=True)
class Pack:
    """A pack that makes a job's objects whole, on a node that has `beyond`."""

    pack: bytes
    beyond: tuple[str, ...]


@dataclass(frozen=True)
class MissingObjects:
    """The node cannot start, for want of objects."""

    node: str
    has: tuple[str, ...]


@dataclass(frozen=True)
class JobReply:
    node: str
    done: JobResult
    pack: bytes
    """The objects that the command made."""


@dataclass(frozen=True)
class NodeLost:
    """The node died, or the process that had the job."""

    cause: str


@dataclass(frozen=True)
class ClusterError:
    """No job can run until the user mends something."""

    cause: str
    hint: str


@dataclass(frozen=True)
class Connected:
    pass


Answer = JobEvent | JobResult | NodeLost | ClusterError | Connected


def framed(number: int, message: JobRequest | Answer | None) -> bytes:
    """For the pipe. Number 0 is the connection itself, and None calls an order off."""
    body = pickle.dumps((number, message))
    return LENGTH.pack(len(body)) + body

"""Running a job on a node."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from queue import SimpleQueue

from workbench.cluster.messages import (
    ClusterError,
    JobReply,
    JobRequest,
    MissingObjects,
    Pack,
    RepositoryInfo,
)
from workbench.cluster.mirror import Mirror, open_mirror
from workbench.cluster.packs import pack
from workbench.errors import WorkbenchError
from workbench.workspace.jobs import JobEvent, JobListener, JobResult, JobRunner, Printed
from workbench.workspace.process import Exit
from workbench.workspace.sandbox import choose_sandbox, sandbox_problem

Ending = MissingObjects | JobReply | ClusterError
_NOT_FOUND = 127


def work(
    node: str, info: RepositoryInfo, request: JobRequest, incoming: Pack | None
) -> Iterator[JobEvent | Ending]:
    """Run a job, yielding its events as they happen and then its result.

    Some output events are dropped if Ray cannot keep up.
    """
    events: SimpleQueue[JobEvent | None] = SimpleQueue()
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(_attempt, node, info, request, incoming, events.put)
        future.add_done_callback(lambda _: events.put(None))
        for item in iter(events.get, None):
            if not isinstance(item, Printed) or events.qsize() < 16:
                yield item
    yield future.result()


def _attempt(
    node: str, info: RepositoryInfo, request: JobRequest, incoming: Pack | None, notify: JobListener
) -> Ending:
    if request.sandbox == "require" and (problem := sandbox_problem()):
        advice = "Make the sandbox work on every node, or resume with `--sandbox off`."
        return ClusterError(f"A node of the cluster has no sandbox: {problem}.", advice)
    try:
        with open_mirror(info) as mirror:
            if incoming:
                mirror.receive(incoming, (request.job.commit, request.job.tree))
            if not mirror.has((request.job.commit, request.job.tree)):
                return MissingObjects(node, mirror.latest())
            return _run_job(node, mirror, request, notify)
    except WorkbenchError as error:
        return ClusterError(f"On a node of the cluster: {error.cause}", error.hint)
    except OSError as error:
        return ClusterError(
            f"On a node of the cluster: {error}.",
            "Check that the node has free disk space and git.",
        )


def _run_job(node: str, mirror: Mirror, request: JobRequest, notify: JobListener) -> JobReply:
    job, sandbox = request.job, choose_sandbox(request.sandbox)
    if job.head_tree and mirror.has([job.head_tree]):
        mirror.keep_caches(job.head_tree)
    else:  # no check of it has run here, or the mirror has since dropped its objects
        job = replace(job, head_tree=None)
    with mirror.worktree(request.owner, job.tree) as (worktree, is_fresh):
        done = replace(asyncio.run(JobRunner(worktree, sandbox, notify).do(job)), is_fresh=is_fresh)
    done = _with_missing_program_explained(done)
    if not done.snapshot or done.snapshot.tree == job.tree:
        return JobReply(node, done, b"")
    mirror.mark_complete([done.snapshot.tree])
    return JobReply(node, done, pack(mirror.repository, [done.snapshot.tree], [job.tree]))


def _with_missing_program_explained(done: JobResult) -> JobResult:
    """Name the node if a program was not found, since the user's own machine may have it."""

    def explained(ended: Exit) -> Exit:
        note = (
            f"[This ran on the cluster's node {socket.gethostname()}. Each node needs the "
            "project's toolchain, and gets its dependencies only from `setup`.]"
        )
        is_missing = ended.status == _NOT_FOUND
        return replace(ended, output=f"{ended.output.rstrip()}\n{note}") if is_missing else ended

    setup = done.failed_setup and replace(done.failed_setup, exit=explained(done.failed_setup.exit))
    return replace(done, exit=done.exit and explained(done.exit), failed_setup=setup)

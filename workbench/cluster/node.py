"""Running a job on a node."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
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
from workbench.cluster.mirror import Mirror
from workbench.cluster.packs import pack
from workbench.errors import WorkbenchError
from workbench.workspace.jobs import JobEvent, JobListener, JobRunner, Printed
from workbench.workspace.sandbox import choose_sandbox, sandbox_problem

Ending = MissingObjects | JobReply | ClusterError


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
        advice = "Fix that on every node, or resume with `--sandbox off`."
        return ClusterError(f"A node of the cluster has no sandbox: {problem}.", advice)
    try:
        mirror = Mirror(info)
        with closing(mirror.repository.objects):
            if incoming:
                mirror.receive(incoming, (request.job.commit, request.job.tree))
            if not mirror.has((request.job.commit, request.job.tree)):
                return MissingObjects(node, mirror.latest())
            return _run_job(node, mirror, request, notify)
    except WorkbenchError as error:
        return ClusterError(f"On a node of the cluster: {error.cause}", error.hint)
    except OSError as error:
        return ClusterError(
            f"On a node of the cluster: {error}.", "Check its disk, and that it has git."
        )


def _run_job(node: str, mirror: Mirror, request: JobRequest, notify: JobListener) -> JobReply:
    job, sandbox = request.job, choose_sandbox(request.sandbox)
    with mirror.worktree(request.owner, job.tree) as (worktree, is_fresh):
        done = replace(asyncio.run(JobRunner(worktree, sandbox, notify).do(job)), is_fresh=is_fresh)
    if not done.snapshot or done.snapshot.tree == job.tree:
        return JobReply(node, done, b"")
    mirror.note_whole([done.snapshot.tree])
    return JobReply(node, done, pack(mirror.repository, [done.snapshot.tree], [job.tree]))

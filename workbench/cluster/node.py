"""Doing a job on a node."""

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
from workbench.workspace.git import forget_inherited_repository
from workbench.workspace.jobs import JobEvent, JobListener, JobRunner, Printed
from workbench.workspace.sandbox import choose_sandbox, sandbox_problem

Ending = MissingObjects | JobReply | ClusterError


def work(
    node: str, origin: RepositoryInfo, order: JobRequest, parcel: Pack | None
) -> Iterator[JobEvent | Ending]:
    """News as it comes, then how it ended. Output is thinned where Ray cannot keep up."""
    news: SimpleQueue[JobEvent | None] = SimpleQueue()
    with ThreadPoolExecutor(1) as thread:
        ending = thread.submit(_attempt, node, origin, order, parcel, news.put)
        ending.add_done_callback(lambda _: news.put(None))
        for item in iter(news.get, None):
            if not isinstance(item, Printed) or news.qsize() < 16:
                yield item
    yield ending.result()


def _attempt(
    node: str, origin: RepositoryInfo, order: JobRequest, parcel: Pack | None, notify: JobListener
) -> Ending:
    forget_inherited_repository()
    if order.sandbox == "require" and (problem := sandbox_problem()):
        advice = "Mend that on every node, or resume with `--sandbox off`."
        return ClusterError(f"A node of the cluster has no sandbox: {problem}.", advice)
    try:
        mirror = Mirror(origin)
        with closing(mirror.repository.objects):
            if parcel:
                mirror.receive(parcel, (order.job.commit, order.job.tree))
            if not mirror.has((order.job.commit, order.job.tree)):
                return MissingObjects(node, mirror.latest())
            return _do(node, mirror, order, notify)
    except WorkbenchError as error:
        return ClusterError(f"On a node of the cluster: {error.cause}", error.hint)
    except OSError as error:
        return ClusterError(
            f"On a node of the cluster: {error}.", "Check its disk, and that it has git."
        )


def _do(node: str, mirror: Mirror, order: JobRequest, notify: JobListener) -> JobReply:
    job, sandbox = order.job, choose_sandbox(order.sandbox)
    with mirror.worktree(order.owner, job.tree) as (worktree, is_fresh):
        done = replace(asyncio.run(JobRunner(worktree, sandbox, notify).do(job)), is_fresh=is_fresh)
    if not done.snapshot or done.snapshot.tree == job.tree:
        return JobReply(node, done, b"")
    mirror.note_whole([done.snapshot.tree])
    return JobReply(node, done, pack(mirror.repository, [done.snapshot.tree], [job.tree]))

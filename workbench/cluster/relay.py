"""The Ray driver. It reads requests from stdin and writes answers to stdout until stdin closes."""

from __future__ import annotations

import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from workbench.cluster.messages import (
    LENGTH,
    Answer,
    ClusterError,
    Connected,
    JobReply,
    JobRequest,
    MissingObjects,
    NodeLost,
    Pack,
    framed,
)
from workbench.cluster.packs import pack_for, repository_info, unpack_work
from workbench.errors import Blocked, WorkbenchError
from workbench.text import one_line
from workbench.workspace.memory import MEGABYTE
from workbench.workspace.repository import Repository

_POLL_SECONDS = 0.5
_DISTRIBUTION = "agent-workbench"


def _remote_function(ours: str) -> Any:
    """Return the remote function that runs a job on a node.

    Ray sends the function by value, so it runs even on a node where the package is missing.
    """

    def workbench_job(pickled: bytes, pack: Any) -> Iterator[object]:
        if (theirs := version(_DISTRIBUTION)) != ours:
            raise ImportError(f"it has workbench {theirs}")
        from workbench.cluster.node import work

        info, request = pickle.loads(pickled)
        yield from work(ray.get_runtime_context().get_node_id(), info, request, pack)

    return ray.remote(workbench_job)


class Relay:
    def __init__(self, repository: Repository) -> None:
        self._repository, self._version = repository, version(_DISTRIBUTION)
        self._remote_function = _remote_function(self._version)
        self._info = repository_info(repository)
        self._nodes_by_owner: dict[str, str] = {}
        """Maps each owner to the node that has its worktree, including the ignored files."""

    def answers(self, request: JobRequest, cancelled: threading.Event) -> Iterator[Answer]:
        try:
            yield from self._run_job(request, cancelled)
        except RayTaskError as error:
            advice = f"Install {_DISTRIBUTION} {self._version} in Ray's environment on every node."
            yield ClusterError(
                f"A node cannot run jobs: {one_line(str(error.cause), 300)}.", advice
            )
        except RayError as error:
            yield NodeLost(one_line(str(error), 200))
        except WorkbenchError as error:
            yield ClusterError(error.cause, error.hint)

    def _run_job(self, request: JobRequest, cancelled: threading.Event) -> Iterator[Answer]:
        """Run the job on the node that Ray chooses, resubmitting it with any missing objects."""
        job, node, pack = request.job, self._nodes_by_owner.get(request.owner), None
        while True:
            for item in self._submit(request, node, pack, cancelled):
                if isinstance(item, MissingObjects):
                    node = item.node
                    pack = pack_for(self._repository, (job.commit, job.tree), item.has)
                    break
                if isinstance(item, JobReply):
                    if item.pack:
                        unpack_work(self._repository, item.pack)
                    if not job.clean:
                        self._nodes_by_owner[request.owner] = item.node
                yield item.done if isinstance(item, JobReply) else item
            else:
                return

    def _submit(
        self, request: JobRequest, node: str | None, pack: Pack | None, cancelled: threading.Event
    ) -> Iterator[Any]:
        memory = (request.job.memory_mb or 0) * MEGABYTE
        items = self._remote_function.options(
            num_cpus=request.cpus,
            memory=memory or None,
            max_retries=0,  # only the engine decides whether a job may run twice
            scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=True) if node else None,
        ).remote(pickle.dumps((self._info, request)), pack)
        has_started = False
        while not cancelled.is_set():
            if ray.wait([items], timeout=_POLL_SECONDS)[0]:
                if (item := next(items, None)) is None:
                    return
                has_started = True
                yield ray.get(item)
            elif not has_started:
                _check_capacity(request.cpus, memory, lambda: ray.cancel(items))
        ray.cancel(items, force=True)  # the command's process group dies with its worker


def _check_capacity(cpus: float, memory: int, cancel: Callable[[], object]) -> None:
    """Call `cancel` and raise `Blocked` if no node is large enough. Ray would wait forever."""
    sizes = (node["Resources"] for node in ray.nodes() if node["Alive"])
    if not any(size.get("CPU", 0) >= cpus and size.get("memory", 0) >= memory for size in sizes):
        cancel()
        needs = f"{cpus:g} CPU" + (f" and {memory // MEGABYTE:,} MB" if memory else "")
        raise Blocked(
            f"No node of the Ray cluster has {needs} for a command.",
            "Add a larger node, or resume with a lower --memory-limit or with `--executor local`.",
        )


def main() -> None:
    pipe, write_lock = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)  # keep Ray's own output out of the pipe

    def send(number: int, answer: Answer) -> None:
        with write_lock:
            pipe.write(framed(number, answer))
            pipe.flush()

    def serve(number: int, request: JobRequest) -> None:
        for answer in relay.answers(request, pending[number]):
            send(number, answer)
        del pending[number]

    def crash(failure: threading.ExceptHookArgs) -> None:
        threading.__excepthook__(failure)
        os._exit(1)  # otherwise the engine would wait forever for an answer

    threading.excepthook = crash
    root, common, address = sys.argv[1:]
    ray.init(address, log_to_driver=False, logging_level="error")
    relay = Relay(Repository(Path(root), Path(common)))
    pending: dict[int, threading.Event] = {}
    send(0, Connected())
    while header := sys.stdin.buffer.read(LENGTH.size):
        number, request = pickle.loads(sys.stdin.buffer.read(*LENGTH.unpack(header)))
        if request:
            pending[number] = threading.Event()
            threading.Thread(target=serve, args=(number, request), daemon=True).start()
        elif cancelled := pending.get(number):
            cancelled.set()
    os._exit(0)  # Ray stops a driver's jobs when the driver exits


if __name__ == "__main__":
    main()

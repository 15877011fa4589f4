"""The Ray driver. It reads orders from its input and writes answers, until its input ends."""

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

_LOOK_SECONDS = 0.5
_DISTRIBUTION = "agent-workbench"


def _entry(ours: str) -> Any:
    """Ray sends this function by value, so it runs even where the package is missing."""

    def workbench_job(sealed: bytes, parcel: Any) -> Iterator[object]:
        if (theirs := version(_DISTRIBUTION)) != ours:
            raise ImportError(f"it has workbench {theirs}")
        from workbench.cluster.node import work

        origin, order = pickle.loads(sealed)
        yield from work(ray.get_runtime_context().get_node_id(), origin, order, parcel)

    return ray.remote(workbench_job)


class Relay:
    def __init__(self, repository: Repository) -> None:
        self._repository, self._version = repository, version(_DISTRIBUTION)
        self._entry = _entry(self._version)
        self._origin = repository_info(repository)
        self._homes: dict[str, str] = {}
        """The node that has each task's worktree, with the ignored files in it."""

    def answers(self, order: JobRequest, called_off: threading.Event) -> Iterator[Answer]:
        try:
            yield from self._carry_out(order, called_off)
        except RayTaskError as error:
            advice = f"Install {_DISTRIBUTION} {self._version} beside Ray on every node."
            yield ClusterError(
                f"A node cannot run jobs: {one_line(str(error.cause), 300)}.", advice
            )
        except RayError as error:
            yield NodeLost(one_line(str(error), 200))
        except WorkbenchError as error:
            yield ClusterError(error.cause, error.hint)

    def _carry_out(self, order: JobRequest, called_off: threading.Event) -> Iterator[Answer]:
        """Ray chooses the node. If that lacks objects, it gets the job again with them."""
        job, node, parcel = order.job, self._homes.get(order.owner), None
        while True:
            for item in self._submit(order, node, parcel, called_off):
                if isinstance(item, MissingObjects):
                    node = item.node
                    parcel = pack_for(self._repository, (job.commit, job.tree), item.has)
                    break
                if isinstance(item, JobReply):
                    if item.pack:
                        unpack_work(self._repository, item.pack)
                    if not job.clean:
                        self._homes[order.owner] = item.node
                yield item.done if isinstance(item, JobReply) else item
            else:
                return

    def _submit(
        self, order: JobRequest, node: str | None, parcel: Pack | None, called_off: threading.Event
    ) -> Iterator[Any]:
        memory = (order.job.memory_mb or 0) * MEGABYTE
        items = self._entry.options(
            num_cpus=order.cpus,
            memory=memory or None,
            max_retries=0,  # whether a job may run twice is the engine's to say
            scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=True) if node else None,
        ).remote(pickle.dumps((self._origin, order)), parcel)
        has_started = False
        while not called_off.is_set():
            if ray.wait([items], timeout=_LOOK_SECONDS)[0]:
                if (item := next(items, None)) is None:
                    return
                has_started = True
                yield ray.get(item)
            elif not has_started:
                _check_room(order.cpus, memory, lambda: ray.cancel(items))
        ray.cancel(items, force=True)  # the command's process group ends with its worker


def _check_room(cpus: float, memory: int, give_up: Callable[[], object]) -> None:
    """Ray would wait for ever for a node that is large enough."""
    sizes = (node["Resources"] for node in ray.nodes() if node["Alive"])
    if not any(size.get("CPU", 0) >= cpus and size.get("memory", 0) >= memory for size in sizes):
        give_up()
        needs = f"{cpus:g} CPU" + (f" and {memory // MEGABYTE:,} MB" if memory else "")
        raise Blocked(
            f"No node of the Ray cluster has {needs} for a command.",
            "Add one, or resume with a lower --memory-limit or with `--executor local`.",
        )


def main() -> None:
    pipe, turn = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)  # Ray prints

    def send(number: int, answer: Answer) -> None:
        with turn:
            pipe.write(framed(number, answer))
            pipe.flush()

    def serve(number: int, order: JobRequest) -> None:
        for answer in relay.answers(order, open_orders[number]):
            send(number, answer)
        del open_orders[number]

    def crash(failure: threading.ExceptHookArgs) -> None:
        threading.__excepthook__(failure)
        os._exit(1)  # or the engine would wait for an answer for ever

    threading.excepthook = crash
    root, common, address = sys.argv[1:]
    ray.init(address, log_to_driver=False, logging_level="error")
    relay = Relay(Repository(Path(root), Path(common)))
    open_orders: dict[int, threading.Event] = {}
    send(0, Connected())
    while header := sys.stdin.buffer.read(LENGTH.size):
        number, order = pickle.loads(sys.stdin.buffer.read(*LENGTH.unpack(header)))
        if order:
            open_orders[number] = threading.Event()
            threading.Thread(target=serve, args=(number, order), daemon=True).start()
        elif called_off := open_orders.get(number):
            called_off.set()
    os._exit(0)  # Ray ends the jobs of a driver that is gone


if __name__ == "__main__":
    main()

"""The engine's end: an executor that hands its jobs to the relay."""

from __future__ import annotations

import asyncio
import os
import pickle
import sys
from collections import Counter
from contextlib import suppress
from importlib.util import find_spec
from itertools import count
from tempfile import TemporaryFile
from urllib.parse import urlsplit

from workbench.cluster.messages import LENGTH, Answer, ClusterError, JobRequest, NodeLost, framed
from workbench.errors import Blocked, WorkbenchError
from workbench.events import Scope
from workbench.text import one_line
from workbench.workspace.jobs import Job, JobListener, JobResult, Printed, SetupDone, Starting
from workbench.workspace.process import tethered
from workbench.workspace.repository import Repository
from workbench.workspace.secrets import environment_without_keys

CONNECT_SECONDS = 60
MAX_LOSSES = 3
_INSTEAD = "or resume with `--executor local`."


class JobLost(Exception):
    """The job may or may not have run, and there is no result."""


def check_executor(name: str) -> None:
    if name == "ray" and not find_spec("ray"):
        raise WorkbenchError(
            "--executor ray needs Ray, which is not installed.",
            "In workbench's folder, `uv tool install '.[ray]'` or `pip install '.[ray]'` adds it.",
        )


class Cluster:
    def __init__(self, repository: Repository, session: str, sandbox: str, cpus: float) -> None:
        self._repository, self._session = repository, session
        self._sandbox, self._cpus = sandbox, cpus
        self._link: asyncio.Task[_Link] | None = None
        self._losses: Counter[Scope] = Counter()

    async def run(self, scope: Scope, job: Job, notify: JobListener) -> JobResult:
        self._link = self._link or asyncio.create_task(_Link.open(self._repository))
        link = await asyncio.shield(self._link)
        notify(Starting())  # before it is sent: from then on it may run, whatever becomes of us
        owner = f"{self._session} {'checks' if job.clean else scope}"
        ending = await link.order(JobRequest(job, owner, self._sandbox, self._cpus), notify)
        if isinstance(ending, JobResult):
            del self._losses[scope]
            return ending
        self._losses[scope] += 1
        if self._losses[scope] < MAX_LOSSES:
            raise JobLost(ending.cause)
        raise Blocked(
            f"The cluster lost `{one_line(job.command.text)}` {MAX_LOSSES} times. {ending.cause}",
            f"If it ran out of memory, resume with a --memory-limit, {_INSTEAD}",
        )

    async def close(self) -> None:
        if self._link:
            self._link.cancel()
            with suppress(Blocked, asyncio.CancelledError):
                await (await self._link).close()


class _Link:
    """The relay's process, and who waits for which of its answers."""

    def __init__(self, process: asyncio.subprocess.Process, complaints: int) -> None:
        assert process.stdin and process.stdout
        self._process, self._to, self._from = process, process.stdin, process.stdout
        self._complaints = complaints
        self._numbers = count(1)
        self._waiting: dict[int, asyncio.Queue[Answer]] = {0: asyncio.Queue()}
        self._listening = asyncio.create_task(self._listen())

    @classmethod
    async def open(cls, repository: Repository) -> _Link:
        address = os.environ.get("RAY_ADDRESS") or "auto"
        await _knock(address)
        relay = [sys.executable, "-P", "-m", "workbench.cluster.relay"]
        rays_own = {name: value for name, value in os.environ.items() if name.startswith("RAY_")}
        with TemporaryFile() as complaints:
            process = await asyncio.create_subprocess_exec(
                *tethered([*relay, str(repository.root), str(repository.common), address]),
                cwd="/",  # Ray puts a driver's folder on the path of its workers
                env=environment_without_keys() | rays_own,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=complaints,
                start_new_session=True,
            )
            link = cls(process, os.dup(complaints.fileno()))
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                await link._next(0)
        except BaseException as error:
            await link.close()
            if isinstance(error, TimeoutError):
                raise _unreachable(address, f"no answer in {CONNECT_SECONDS} s") from error
            raise
        return link

    async def order(self, order: JobRequest, notify: JobListener) -> JobResult | NodeLost:
        number = next(self._numbers)
        self._waiting[number] = asyncio.Queue()
        self._send(number, order)
        try:
            while not isinstance(answer := await self._next(number), JobResult | NodeLost):
                if isinstance(answer, Printed | SetupDone):
                    notify(answer)
            return answer
        except asyncio.CancelledError:
            self._send(number, None)
            raise
        finally:
            del self._waiting[number]

    async def close(self) -> None:
        self._to.close()
        with suppress(ProcessLookupError):
            self._process.kill()
        await self._process.wait()
        await self._listening
        os.close(self._complaints)

    def _send(self, number: int, order: JobRequest | None) -> None:
        if self._listening.done():
            self._waiting[number].put_nowait(self._listening.result())
        else:
            self._to.write(framed(number, order))

    async def _next(self, number: int) -> Answer:
        if isinstance(answer := await self._waiting[number].get(), ClusterError):
            raise Blocked(answer.cause, answer.hint)
        return answer

    async def _listen(self) -> ClusterError:
        with suppress(asyncio.IncompleteReadError):
            while True:
                (size,) = LENGTH.unpack(await self._from.readexactly(LENGTH.size))
                number, answer = pickle.loads(await self._from.readexactly(size))
                if queue := self._waiting.get(number):
                    queue.put_nowait(answer)
        gone = ClusterError(
            f"The Ray cluster cannot be reached. {self._last_words()}",
            f"`ray status` shows how it is. Mend it, {_INSTEAD}",
        )
        for queue in self._waiting.values():
            queue.put_nowait(gone)
        return gone

    def _last_words(self) -> str:
        start = max(os.fstat(self._complaints).st_size - 2000, 0)
        text = os.pread(self._complaints, 2000, start).decode(errors="replace")
        return one_line(text.strip().rpartition("\n")[2], 400)


async def _knock(address: str) -> None:
    """Ray tries a closed port for minutes before it says so."""
    if address == "auto":
        return
    if "://" in address or address == "local":
        raise Blocked(
            f"RAY_ADDRESS is '{address}', but workbench must run on a node of the cluster.",
            "Join with `ray start --address HOST:PORT --num-cpus 0`, and set it to that HOST:PORT.",
        )
    try:
        place = urlsplit(f"//{address}")
        async with asyncio.timeout(10):
            _, writer = await asyncio.open_connection(place.hostname, place.port or 6379)
        writer.close()
    except (OSError, ValueError) as error:
        raise _unreachable(address, str(error) or "no answer") from error


def _unreachable(address: str, why: str) -> Blocked:
    return Blocked(
        f"The Ray cluster at {address} cannot be reached: {why}.",
        f"Check RAY_ADDRESS, start one with `ray start --head`, {_INSTEAD}",
    )

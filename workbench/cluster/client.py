"""The engine's side of the cluster connection: an executor that sends jobs to the relay."""

from __future__ import annotations

import asyncio
import os
import pickle
import sys
from collections import Counter
from contextlib import suppress
from itertools import count
from tempfile import TemporaryFile
from urllib.parse import urlsplit

from workbench.cluster import JobLost
from workbench.cluster.messages import LENGTH, Answer, ClusterError, JobRequest, NodeLost, framed
from workbench.errors import Blocked
from workbench.events import Scope
from workbench.text import one_line
from workbench.workspace.jobs import Job, JobListener, JobResult, Printed, SetupDone, Starting
from workbench.workspace.process import with_watchdog
from workbench.workspace.repository import Repository
from workbench.workspace.secrets import environment_without_keys

CONNECT_SECONDS = 60
MAX_LOSSES = 3
_LOCAL_HINT = "or resume with `--executor local`."


class Cluster:
    """An executor that runs jobs on a Ray cluster. It connects when the first job arrives."""

    def __init__(self, repository: Repository, session: str, sandbox: str, cpus: float) -> None:
        self._repository, self._session = repository, session
        self._sandbox, self._cpus = sandbox, cpus
        self._connection: asyncio.Task[_RelayConnection] | None = None
        self._losses: Counter[Scope] = Counter()

    async def run(self, scope: Scope, job: Job, notify: JobListener) -> JobResult:
        self._connection = self._connection or asyncio.create_task(
            _RelayConnection.open(self._repository)
        )
        connection = await asyncio.shield(self._connection)
        # Notify before sending: once sent, the job may run even if this process dies.
        notify(Starting())
        owner = f"{self._session} {'checks' if job.clean else scope}"
        result = await connection.submit(JobRequest(job, owner, self._sandbox, self._cpus), notify)
        if isinstance(result, JobResult):
            del self._losses[scope]
            return result
        self._losses[scope] += 1
        if self._losses[scope] < MAX_LOSSES:
            raise JobLost(result.cause)
        raise Blocked(
            f"The cluster lost `{one_line(job.command.text)}` {MAX_LOSSES} times. {result.cause}",
            f"If the command ran out of memory, resume with --memory-limit, {_LOCAL_HINT}",
        )

    async def close(self) -> None:
        if self._connection:
            self._connection.cancel()
            with suppress(Blocked, asyncio.CancelledError):
                await (await self._connection).close()


class _RelayConnection:
    """The relay process, and a queue of answers for each pending request."""

    def __init__(self, process: asyncio.subprocess.Process, stderr_fd: int) -> None:
        assert process.stdin and process.stdout
        self._process, self._stdin, self._stdout = process, process.stdin, process.stdout
        self._stderr_fd = stderr_fd
        self._numbers = count(1)
        self._waiting: dict[int, asyncio.Queue[Answer]] = {0: asyncio.Queue()}
        self._listening = asyncio.create_task(self._listen())

    @classmethod
    async def open(cls, repository: Repository) -> _RelayConnection:
        address = os.environ.get("RAY_ADDRESS") or "auto"
        await _check_address(address)
        relay = [sys.executable, "-P", "-m", "workbench.cluster.relay"]
        ray_variables = {
            name: value for name, value in os.environ.items() if name.startswith("RAY_")
        }
        with TemporaryFile() as stderr_file:
            process = await asyncio.create_subprocess_exec(
                *with_watchdog([*relay, str(repository.root), str(repository.common), address]),
                cwd="/",  # Ray adds the driver's directory to its workers' import path
                env=environment_without_keys() | ray_variables,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=stderr_file,
                start_new_session=True,
            )
            connection = cls(process, os.dup(stderr_file.fileno()))
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                await connection._next(0)
        except BaseException as error:
            await connection.close()
            if isinstance(error, TimeoutError):
                raise _unreachable(address, f"no answer in {CONNECT_SECONDS} s") from error
            raise
        return connection

    async def submit(self, request: JobRequest, notify: JobListener) -> JobResult | NodeLost:
        number = next(self._numbers)
        self._waiting[number] = asyncio.Queue()
        self._send(number, request)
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
        self._stdin.close()
        with suppress(ProcessLookupError):
            self._process.kill()
        await self._process.wait()
        await self._listening
        os.close(self._stderr_fd)

    def _send(self, number: int, request: JobRequest | None) -> None:
        if self._listening.done():
            self._waiting[number].put_nowait(self._listening.result())
        else:
            self._stdin.write(framed(number, request))

    async def _next(self, number: int) -> Answer:
        if isinstance(answer := await self._waiting[number].get(), ClusterError):
            raise Blocked(answer.cause, answer.hint)
        return answer

    async def _listen(self) -> ClusterError:
        with suppress(asyncio.IncompleteReadError):
            while True:
                (size,) = LENGTH.unpack(await self._stdout.readexactly(LENGTH.size))
                number, answer = pickle.loads(await self._stdout.readexactly(size))
                if queue := self._waiting.get(number):
                    queue.put_nowait(answer)
        disconnected = ClusterError(
            f"The Ray cluster cannot be reached. {self._last_error_line()}",
            f"Run `ray status` and fix what it reports, {_LOCAL_HINT}",
        )
        for queue in self._waiting.values():
            queue.put_nowait(disconnected)
        return disconnected

    def _last_error_line(self) -> str:
        start = max(os.fstat(self._stderr_fd).st_size - 2000, 0)
        text = os.pread(self._stderr_fd, 2000, start).decode(errors="replace")
        return one_line(text.strip().rpartition("\n")[2], 400)


async def _check_address(address: str) -> None:
    """Raise `Blocked` if `address` is unsupported or does not accept connections.

    Ray itself retries a closed port for minutes before it reports an error.
    """
    if address == "auto":
        return
    if "://" in address or address == "local":
        raise Blocked(
            f"RAY_ADDRESS is '{address}', but workbench must run on a node of the cluster.",
            "Join the cluster with `ray start --address HOST:PORT --num-cpus 0`, "
            "and set RAY_ADDRESS to that HOST:PORT.",
        )
    try:
        url = urlsplit(f"//{address}")
        async with asyncio.timeout(10):
            _, writer = await asyncio.open_connection(url.hostname, url.port or 6379)
        writer.close()
    except (OSError, ValueError) as error:
        raise _unreachable(address, str(error) or "no answer") from error


def _unreachable(address: str, why: str) -> Blocked:
    return Blocked(
        f"The Ray cluster at {address} cannot be reached: {why}.",
        f"Check RAY_ADDRESS, start a cluster with `ray start --head`, {_LOCAL_HINT}",
    )

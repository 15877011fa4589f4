"""Running coroutines from blocking code, and blocking code from coroutines, on any thread."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_THREADS = 64
"""The size of the loop's executor. Most git and file work runs there."""
_SIGNAL_SECONDS = 0.1
"""How often a waiting caller wakes. The system may deliver a signal to any thread, but Python
runs its handler only on the main one, so a wait with no timeout can sleep through Ctrl-C."""


def run_coroutine(
    coroutine: Coroutine[Any, Any, _Result], stop: Callable[[], None] | None = None
) -> _Result:
    """Run `coroutine` to its end on a new thread, with an event loop of its own.

    If the caller is interrupted, as by Ctrl-C, this calls `stop`, or else cancels the coroutine.
    It then waits for the coroutine to end before it raises the interruption.
    """
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    task = loop.create_task(coroutine)
    # These are plain locks, because an interruption can leave an `Event` locked for ever.
    starting, running = threading.Lock(), threading.Lock()
    running.acquire()

    def run_loop() -> None:
        with starting, asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(asyncio.wait([task]))
        running.release()

    with starting:
        try:
            threading.Thread(target=run_loop, name="workbench", daemon=True).start()
        except BaseException:
            task.cancel()  # it has not begun, so there is nothing to wait for
            raise
    interruption = None
    while True:
        try:
            while not loop.is_closed():
                running.acquire(timeout=_SIGNAL_SECONDS)
            break
        except BaseException as error:  # noqa: BLE001 - it is raised below
            interruption = error
            with suppress(RuntimeError):  # the loop has just closed
                loop.call_soon_threadsafe(stop or task.cancel)
    if interruption:
        raise interruption
    return task.result()


async def await_thread(function: Callable[[], _Result], stop: Callable[[], None]) -> _Result:
    """Await `function` on a new thread. On cancellation, call `stop` and wait for it to return.

    The loop's own executor is not used, since long runs would fill it.
    """
    executor = ThreadPoolExecutor(1)
    work = asyncio.get_running_loop().run_in_executor(executor, function)
    executor.shutdown(wait=False)
    try:
        while not work.done():
            await asyncio.wait([work], timeout=_SIGNAL_SECONDS)
    except asyncio.CancelledError:
        stop()
        await asyncio.gather(asyncio.shield(work), return_exceptions=True)
        raise
    return work.result()

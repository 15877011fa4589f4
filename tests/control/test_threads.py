"""Ctrl-C stops the work of another thread, whichever thread the system delivers it to."""

import asyncio
import signal
import sys
import threading

import pytest

from tests.support.waiting import until
from workbench.control.threads import await_thread, run_coroutine


@pytest.fixture(autouse=True)
def default_handler():
    """A test runner that was started in the background ignores SIGINT."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


class Work:
    """Receives Ctrl-C on its own thread while the main thread sleeps, and runs until stopped."""

    def __init__(self, sleeps_in):
        self.sleeps_in, self.stop, self.was_stopped = sleeps_in, threading.Event(), False

    def __call__(self):
        main = threading.main_thread().ident
        until(lambda: sys._current_frames()[main].f_code.co_name == self.sleeps_in)
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        self.was_stopped = until(self.stop.is_set)


def test_a_blocking_caller_stops_its_coroutine_and_waits_for_it():
    work = Work(sleeps_in="run_coroutine")

    with pytest.raises(KeyboardInterrupt):
        run_coroutine(asyncio.to_thread(work), work.stop.set)

    assert work.was_stopped


def test_an_event_loop_stops_its_thread_and_waits_for_it():
    work = Work(sleeps_in="select")

    with pytest.raises(KeyboardInterrupt):
        asyncio.run(await_thread(work, work.stop.set))

    assert work.was_stopped


def test_a_caller_that_is_interrupted_as_the_thread_starts_leaves_nothing_running(monkeypatch):
    start, started, steps = threading.Thread.start, [], []

    def start_and_interrupt(thread):
        monkeypatch.undo()
        start(thread)
        started.append(thread)
        raise KeyboardInterrupt

    async def work():
        steps.append("ran")

    monkeypatch.setattr(threading.Thread, "start", start_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        run_coroutine(work())

    started[0].join()
    assert not steps

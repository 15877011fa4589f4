"""Running a command in a process that is killed at a chosen instant."""

import itertools
import os
import signal
from contextlib import contextmanager
from functools import partial

from tests.support.processes import Forked
from workbench.sessions.log.store import Store
from workbench.workspace.git import Git, GitProcess

_GIT_WRITES = ("hash-object", "write-tree", "commit-tree", "update-ref")


def killed_after(moment, number, folder, *arguments):
    """Whether the command was killed, after its `number`th "event" or "git write"."""
    outputs = [folder.with_suffix(ending) for ending in (".out", ".err")]
    status = Forked(arguments, folder, outputs, partial(_doom, moment, number)).wait()
    assert status in (0, -signal.SIGKILL)
    return status != 0


def _doom(moment, number):
    counter, writing, attempt, ask = itertools.count(1), Store.writing, Git.attempt, GitProcess.ask

    def passed(kind):
        if kind == moment and next(counter) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    @contextmanager
    def counted_writing(store):
        with writing(store):
            yield
        if not store.is_writing and store.sessions():
            passed("event")

    def counted_attempt(git, *words, **options):
        reply = attempt(git, *words, **options)
        if words[0] in _GIT_WRITES:
            passed("git write")
        return reply

    def counted_ask(resident, *request, **options):
        answer = ask(resident, *request, **options)
        if resident.args[0] in _GIT_WRITES:
            passed("git write")
        return answer

    Store.writing, Git.attempt, GitProcess.ask = counted_writing, counted_attempt, counted_ask

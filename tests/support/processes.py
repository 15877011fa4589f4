"""Commands that run while the test goes on."""

import multiprocessing
import os
import signal
from contextlib import suppress

from tests.support.waiting import PATIENCE
from workbench.cli import main

# The server has done the imports, so each process starts at once.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, "workbench.cli.foreground", "workbench.control.run"])


class Forked:
    """`workbench` in a process of its own, with as much of `Popen` as tests need.

    `prepare` is called there first.
    """

    def __init__(self, arguments, folder, outputs, prepare=None):
        given = (arguments, folder, outputs, dict(os.environ), prepare)
        self._process = _FORKS.Process(target=_run, args=given)
        self._process.start()

    def send_signal(self, number):
        if self._process.exitcode is None:
            with suppress(ProcessLookupError):  # it may have just ended
                os.kill(self._process.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def poll(self):
        return self._process.exitcode

    def wait(self, seconds=PATIENCE):
        self._process.join(seconds)
        assert self._process.exitcode is not None, "it never ended"
        return self._process.exitcode


def _run(arguments, folder, outputs, environment, prepare):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), stream)
    if prepare:
        prepare()
    main(arguments)

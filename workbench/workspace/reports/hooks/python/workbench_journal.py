"""Writes the journal of one test run, in the format that `reports/journal.py` reads."""

import os
import time

# Functions are imported by name, so that a test that mocks them does not affect the journal.
from json import dumps
from os import getpid, write

FOLDER = os.environ["WORKBENCH_REPORTS"]
ROOT = os.path.realpath(os.environ["WORKBENCH_REPORTS_ROOT"])
NESTED = "WORKBENCH_REPORTS_NESTED"
ONLY = os.environ.get("WORKBENCH_REPORTS_ONLY")
"""If set, the id of the one test to run. A report may have put a prefix before the runner's id."""


class Journal:
    """The record of one run. While it is open, other runners here or in children are nested."""

    is_open = False

    @classmethod
    def start(cls, runner, is_retry=False):
        """Return a new journal, or None if this run is nested in a test or cannot be recorded."""
        if cls.is_open or os.environ.get(NESTED):
            return None
        try:
            return cls(runner, is_retry)
        except OSError:
            return None

    def __init__(self, runner, is_retry):
        self._process = getpid()
        name = "%d-%d.jsonl" % (time.time() * 1e6, self._process)
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        self._file = os.open(os.path.join(FOLDER, "runs", name), flags, 0o644)
        self._write(runner=runner, group=os.environ.get("TOX_ENV_NAME", ""), is_retry=is_retry)
        Journal.is_open, os.environ[NESTED] = True, "1"

    def add(self, test, outcome):
        self._write(test=test, outcome=outcome)

    def close(self, is_complete):
        self._write(is_complete=bool(is_complete))
        Journal.is_open, os.environ[NESTED] = False, ""

    def _write(self, **record):
        try:
            if getpid() == self._process:  # a test may have forked
                write(self._file, (dumps(record) + "\n").encode("ascii"))
        except (OSError, ValueError):
            pass  # without its last record, the journal counts as incomplete


def from_root(path):
    """Return `path` relative to the root, or None if it is not a file of the project."""
    parts = os.path.relpath(os.path.realpath(path), ROOT).split(os.sep)
    return None if parts[0] == os.pardir or "site-packages" in parts else "/".join(parts)

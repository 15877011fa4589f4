"""The commit trailers that link a commit to its event in a log."""

from __future__ import annotations

import re
from typing import NamedTuple

from workbench.events.work import TaskLanded

_FORM = re.compile(
    r"\nWorkbench-Session: (\S+)\nWorkbench-Task: (\S+)\nWorkbench-Log: (\d{1,18}) (\w+)\n"
    r"(?:Workbench-Tested: (no|in a batch)\n)?"
)


class Trailers(NamedTuple):
    session: str
    task: str
    seq: int
    hash: str
    """The hash of event `seq`, which also covers every event before it."""
    tested: str = ""
    """Empty if the tests passed on this exact commit, and otherwise `no` or `in a batch`."""

    def __str__(self) -> str:
        return (
            f"Workbench-Session: {self.session}\nWorkbench-Task: {self.task}\n"
            f"Workbench-Log: {self.seq} {self.hash}"
        ) + (self.tested and f"\nWorkbench-Tested: {self.tested}")

    @staticmethod
    def testing_of(landed: TaskLanded) -> str:
        """Return the value of a landing's `Workbench-Tested` trailer, or "" if it needs none."""
        return "no" if not landed.tested else "in a batch" if landed.tested_as else ""

    @classmethod
    def of(cls, message: str) -> Trailers | None:
        """Parse the last set of trailers in `message`. A model wrote the text above that set."""
        return found[-1] if (found := cls.all_in(message)) else None

    @classmethod
    def all_in(cls, message: str) -> list[Trailers]:
        """Parse each set of trailers in `message`. A squashed commit may have several."""
        return [
            cls(session, task, int(seq), digest, tested)
            for session, task, seq, digest, tested in _FORM.findall(f"{message}\n")
        ]


class Squash(NamedTuple):
    """Marks a commit that holds a session's work up to `head`, without its history."""

    session: str
    head: str

    def __str__(self) -> str:
        return f"Workbench-Squash: {self.session} {self.head}"

    @classmethod
    def of(cls, message: str) -> Squash | None:
        found = re.findall(r"^Workbench-Squash: (\S+) ([0-9a-f]+)$", message, re.MULTILINE)
        return cls(*found[-1]) if found else None


def split_trailers(message: str) -> tuple[str, str]:
    """Return a commit message without the trailers of its landing, and those trailers."""
    text, _, last = message.strip().rpartition("\n\n")
    return (text.strip(), last) if _FORM.fullmatch(f"\n{last}\n") else (message.strip(), "")

"""Rejecting one hunk of a session's diff, with a chore that reverts it."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass
from io import BytesIO
from typing import NamedTuple

from workbench.control.chores import chore_added
from workbench.errors import WorkbenchError
from workbench.events.plans import Chore
from workbench.sessions.log.journal import Journal
from workbench.sessions.state.session import State
from workbench.text import listed, suggestion
from workbench.workspace.objects import Difference, Entry, Objects
from workbench.workspace.refs import Pin
from workbench.workspace.repository import Repository

_HEADER = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True)
class Rejected:
    chore: str
    """The id of the revert. `drop` cancels it until it has landed."""
    path: str
    lines: tuple[int, int] | None
    """The hunk's first and last line in the head, or None for the file's whole change."""


class _Hunk(NamedTuple):
    """A hunk's lines in the old and the new file, counted from 0 and including context."""

    old: range
    new: range

    @property
    def lines(self) -> tuple[int, int]:
        return self.new.start + 1, max(self.new.stop, 1)


def reject(repository: Repository, journal: Journal, path: str, line: int) -> Rejected:
    objects, path = repository.objects, posixpath.normpath(path)
    with journal.locked() as state:
        change = _change_to(objects, state, path)
        hunk, entry = _without_hunk(objects, state, change, line)
        tree = objects.with_entries(state.head_tree, {path: entry})
        what = path if hunk is None else f"{path}:{_span(hunk)}"
        _refuse_repeat(objects, state, path, entry, what)
        Pin(repository, state.session).keep_tree(tree)
        chore = Chore(kind="revert", base=state.head, tree=tree)
        added = chore_added(repository, state, "reject", f"Revert the change to {what}", chore)
        journal.append(added)
    return Rejected(added.tasks[0].id, path, hunk.lines if hunk else None)


def _change_to(objects: Objects, state: State, path: str) -> Difference:
    changes = {found.path: found for found in objects.differences(state.base, state.head)}
    if path not in changes:
        hint = suggestion(path, changes) if changes else "No change has landed."
        raise WorkbenchError(f"Session {state.session} has not changed {path}.", hint)
    return changes[path]


def _without_hunk(
    objects: Objects, state: State, change: Difference, line: int
) -> tuple[_Hunk | None, Entry | None]:
    """Return the hunk at `line` (None for the whole change), and the file without it."""
    path, before, after = change
    if not (before and after and before.is_file and after.is_file):
        return None, before
    if not (hunks := _hunks(objects.patch(state.base, state.head, path))):
        return None, before  # it is binary, or only its mode has changed
    old, new = (BytesIO(objects.read(entry.id)).readlines() for entry in (before, after))
    # The line after the last one stands for what was deleted from the end.
    row = line - 1 if line != len(new) + 1 else line - 2
    if not (hunk := next((h for h in hunks if row in h.new or not new), None)):
        raise WorkbenchError(
            f"Line {line} of {path} is not in any hunk of the session's diff.",
            f"The file's hunks cover these lines of the head: {listed(map(_span, hunks), 20)}.",
        )
    new[hunk.new.start : hunk.new.stop] = old[hunk.old.start : hunk.old.stop]
    return hunk, Entry(after.mode, objects.write(b"".join(new)))


def _hunks(patch: str) -> list[_Hunk]:
    def rows(first: str, count: str) -> range:
        length = int(count or 1)
        start = int(first) - bool(length)  # an empty side names the line before it
        return range(start, start + length)

    return [_Hunk(rows(*found[:2]), rows(*found[2:])) for found in _HEADER.findall(patch)]


def _span(hunk: _Hunk) -> str:
    return "-".join(map(str, dict.fromkeys(hunk.lines)))


def _refuse_repeat(
    objects: Objects, state: State, path: str, entry: Entry | None, what: str
) -> None:
    for task in state.live.values():
        chore = task.task.chore
        if chore and chore.kind == "revert" and objects.leaf(chore.tree, path) == entry:
            raise WorkbenchError(
                f"A revert of the change to {what} is already queued.",
                f"To keep the change, cancel the revert with `workbench drop {state.session} "
                f"{task.id}`.",
            )

"""Refusing to replace a whole file with text that would lose what the agent has not seen."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import TYPE_CHECKING

from workbench.agents.seen import Revision, View, joined
from workbench.agents.tools.base import ToolError
from workbench.text import counted, listed, one_line
from workbench.workspace.file_text import FileText
from workbench.workspace.objects import Objects

if TYPE_CHECKING:
    from workbench.agents.conversation import Agent


@dataclass(frozen=True)
class Rewrite:
    """An agent's replacement of the blob `before` with the blob `after`."""

    objects: Objects
    agent: Agent
    path: str
    before: str
    after: str

    def refuse_loss(self, revisions: Sequence[Revision]) -> None:
        """Raise `ToolError` if the rewrite undoes another's change, or drops unread lines."""
        views = self.agent.seen.views(self.path)
        if any(view.is_whole and view.blob == self.before for view in views):
            return
        oldest = views[0] if views else None
        for old, new in self._changes_by_others(oldest, revisions):
            self._refuse_undoing(old, new, is_from_a_read=bool(oldest and oldest.by_call))
        if oldest and not oldest.is_whole:
            self._refuse_dropping_unread(views)

    def _changes_by_others(
        self, view: View | None, revisions: Sequence[Revision]
    ) -> Iterator[tuple[str, str]]:
        """Yield the blobs before and after each change to the file that others made since `view`.

        With no view, the agent may still have printed the file with a command.
        """
        since, known = (view.seq, view.blob) if view else (self.agent.started_at, None)
        for revision in revisions:
            if view and revision.seq <= since:
                continue
            entry = self.objects.leaf(revision.tree, self.path)
            blob = entry.id if entry and entry.is_file else None
            is_foreign = revision.seq > since and revision.author != self.agent.name
            if is_foreign and known and blob and blob != known:
                yield known, blob
            known = blob

    def _refuse_undoing(self, old_blob: str, new_blob: str, *, is_from_a_read: bool) -> None:
        old, new = self._lines(old_blob), self._lines(new_blob)
        for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
            if kind == "equal":
                continue
            removed, added = old[start:end], new[new_start:new_end]
            is_back, is_lost = (
                _is_mostly_in(removed, self._gained),
                _is_mostly_in(added, self._lost),
            )
            # An agent that never read the old lines may well mean to replace the new ones.
            if is_back or (is_lost and (is_from_a_read or not any(removed))):
                line = one_line(next(filter(None, added if is_lost else removed)))
                raise ToolError(
                    f"Nothing changed: {self.path} has changed since you read it, and this would "
                    f"undo that by {'removing' if is_lost else 'bringing back'} `{line}`. Use "
                    "edit_file for your own change, or read the file again before you replace it."
                )

    def _refuse_dropping_unread(self, views: Sequence[View]) -> None:
        read = {
            line
            for view in views
            for first, last in view.lines
            for line in self._lines(view.blob)[first - 1 : last]
        }
        as_read, current = set(self._lines(views[-1].blob)), self._lines(self.before)
        unread = {
            number: line
            for number, line in enumerate(current, 1)
            if line and line in as_read and line not in read
        }
        if _is_mostly_in(list(unread.values()), self._lost):
            dropped = [number for number, line in unread.items() if line in self._lost]
            blank = (number for number, line in enumerate(current, 1) if not line)
            spans = joined((n, n) for n in (*dropped, *blank) if dropped[0] <= n <= dropped[-1])
            ranges = (f"{first}-{last}" for first, last in spans if any(current[first - 1 : last]))
            raise ToolError(
                f"Nothing changed: you have seen only part of {self.path}, and this would drop "
                f"{counted(len(dropped), 'line')} that you have not seen ({listed(ranges, 4)}). "
                "Use edit_file, or read the rest before you replace the file."
            )

    @cached_property
    def _lost(self) -> Counter[str]:
        return Counter(self._lines(self.before)) - Counter(self._lines(self.after))

    @cached_property
    def _gained(self) -> Counter[str]:
        return Counter(self._lines(self.after)) - Counter(self._lines(self.before))

    def _lines(self, blob: str) -> list[str]:
        """Return the lines without their indentation, since to indent a line is not to lose it."""
        text = FileText.decode(self.objects.read(blob))
        return [line.strip() for line in text.lines] if text else []


def _is_mostly_in(lines: Sequence[str], found: Counter[str]) -> bool:
    """Return whether over half of the lines that are not blank are among those `found`."""
    distinct = set(filter(None, lines))
    return 2 * sum(line in found for line in distinct) > len(distinct)

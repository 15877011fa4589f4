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
    from workbench.agents.agent import Agent


@dataclass(frozen=True)
class Rewrite:
    """An agent's replacement of the blob `before`, if the file exists, with the blob `after`."""

    objects: Objects
    agent: Agent
    path: str
    before: str | None
    after: str

    def refuse_loss(self, revisions: Sequence[Revision]) -> None:
        """Raise `ToolError` if the rewrite undoes someone else's change, or drops unread lines."""
        views = self.agent.seen.views(self.path)
        if self.before is None:
            self._refuse_restoring(views, revisions)
            return
        if any(view.is_whole and view.blob == self.before for view in views):
            return
        oldest = views[0] if views else None
        for old, new in self._changes_by_others(oldest, revisions):
            self._refuse_undoing(old, new, is_from_a_read=bool(oldest and oldest.by_call))
            self._refuse_moving_back(old, new)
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
        """Refuse to undo the change from `old_blob` to `new_blob`, which someone else made."""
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
                action = "removing" if is_lost else "bringing back"
                raise self._undo_error(action, added if is_lost else removed)

    def _refuse_moving_back(self, old_blob: str, new_blob: str) -> None:
        """Refuse to undo a change of order or indentation, which neither adds nor loses a line."""
        old, new = self._exact_lines(old_blob), self._exact_lines(new_blob)
        before, after = ("".join(["\n", *self._exact_lines(b)]) for b in (self.before, self.after))
        for kind, start, end, _, _ in SequenceMatcher(None, old, new).get_opcodes():
            if kind == "equal" or not (moved := "".join(old[start:end]).strip()):
                continue
            passage = "".join(["\n", *old[max(start - 1, 0) : end + 1]])
            if after.count(passage) > before.count(passage):
                raise self._undo_error("moving back", moved.splitlines())

    def _undo_error(self, action: str, lines: Sequence[str]) -> ToolError:
        return ToolError(
            f"Nothing changed: {self.path} has changed since you read it, and this would undo that "
            f"by {action} `{one_line(next(filter(None, lines)))}`. Use edit_file for your own "
            "change, or read the file again before you replace it."
        )

    def _refuse_restoring(self, views: Sequence[View], revisions: Sequence[Revision]) -> None:
        """Refuse to restore a file that someone else has removed since the task was added."""
        if not views:
            return
        is_there = [self.objects.leaf(each.tree, self.path) is not None for each in revisions]
        if not is_there[0] or revisions[is_there.index(False)].author == self.agent.name:
            return
        if _is_mostly_in(self._lines(views[-1].blob), self._gained):
            raise ToolError(
                f"Nothing changed: {self.path} has been deleted or moved since you read it, and "
                "this would bring it back. Search for where its code is now, and use edit_file "
                "there. If you do mean to bring it back, use a command."
            )

    def _refuse_dropping_unread(self, views: Sequence[View]) -> None:
        current, unread = self._lines(self.before), self._unread(views)
        # Lines can repeat. Of several that are alike, the last ones count as those that were lost.
        lost, dropped = self._lost.copy(), []
        for number in reversed(unread):
            lost[current[number - 1]] -= 1
            if lost[current[number - 1]] >= 0:
                dropped.append(number)
        dropped.reverse()
        if 2 * len(dropped) > len(unread):
            blank = (number for number, line in enumerate(current, 1) if not line)
            spans = joined((n, n) for n in (*dropped, *blank) if dropped[0] <= n <= dropped[-1])
            ranges = (f"{first}-{last}" for first, last in spans if any(current[first - 1 : last]))
            raise ToolError(
                f"Nothing changed: you have seen only part of {self.path}, and this would drop "
                f"{counted(len(dropped), 'line')} that you have not seen ({listed(ranges, 4)}). "
                "Use edit_file, or read the rest before you replace the file."
            )

    def _unread(self, views: Sequence[View]) -> list[int]:
        """Return the numbers of the lines that the agent's reads left out, except blank ones."""
        numbers: set[int] = set()
        texts: set[str] = set()
        for view in views:
            lines = self._lines(view.blob)
            for first, last in view.lines:
                if view.blob == self.before:
                    numbers.update(range(first, last + 1))
                else:  # the lines of another version may have moved
                    texts.update(lines[first - 1 : last])
        left_out = set(self._lines(views[-1].blob)) - texts - {""}
        current = enumerate(self._lines(self.before), 1)
        return [number for number, line in current if line in left_out and number not in numbers]

    @cached_property
    def _lost(self) -> Counter[str]:
        return Counter(self._lines(self.before)) - Counter(self._lines(self.after))

    @cached_property
    def _gained(self) -> Counter[str]:
        return Counter(self._lines(self.after)) - Counter(self._lines(self.before))

    def _lines(self, blob: str | None) -> list[str]:
        """Return the lines without their indentation, so that a reindented line still matches."""
        return [line.strip() for line in self._exact_lines(blob)]

    def _exact_lines(self, blob: str | None) -> list[str]:
        """Return the lines with their indentation, each ending in one newline."""
        text = FileText.decode(self.objects.read(blob)) if blob else None
        return [f"{line.rstrip()}\n" for line in text.lines] if text else []


def _is_mostly_in(lines: Sequence[str], found: Counter[str]) -> bool:
    """Return whether over half of the lines that are not blank are among those `found`."""
    distinct = set(filter(None, lines))
    return 2 * sum(line in found for line in distinct) > len(distinct)

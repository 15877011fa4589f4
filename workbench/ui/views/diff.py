"""The diff view: the change of the whole session, or of one task."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from textual.app import ComposeResult
from textual.message import Message

from workbench import Origin
from workbench.audit.timeline import first_agent
from workbench.errors import WorkbenchError
from workbench.ui.base import background
from workbench.ui.keys import Need, Section
from workbench.ui.patches import DiffLine, patch_rows
from workbench.ui.render import line
from workbench.ui.view_state import ViewState
from workbench.ui.views.view import View
from workbench.ui.widgets.bar import Bar
from workbench.ui.widgets.rows import Row
from workbench.workspace.objects import Objects


class DiffView(View):
    keys = ("comment", "why", "whole", "sync", "apply", "search")
    BINDINGS = [
        Section.DIFF.bind(
            "c", "comment", "comment", "Send a comment on this line to its coder", Need.REPOSITORY
        ),
        Section.DIFF.bind("w", "why", "why", "Go to the step that wrote this line"),
        Section.DIFF.bind(
            "v", "whole", "task/all", "Show the task's change, or the whole session's"
        ),
    ]

    @dataclass
    class CommentStarted(Message):
        agent: str
        text: str

    @dataclass
    class LineTraced(Message):
        seq: int
        """The event that wrote the line."""

    def __init__(self, view_state: ViewState) -> None:
        super().__init__(view_state)
        self._heading = Bar()
        self._is_whole = False
        self._subject: str | None = None
        self._wanted: list[tuple[str, str]] | None = None

    def compose(self) -> ComposeResult:
        yield from (self._heading, self.rows)

    def update(self) -> None:
        state, task = self.view_state.state, None if self._is_whole else self.view_state.task
        if task is None:
            title, wanted = "All that has landed", [(state.base, state.head)]
        elif task.status.has_ended and task.commits:
            title, wanted = f"{task.id}, as it landed", self.view_state.feed.timeline.landings(task)
        else:
            title, wanted = f"{task.id}, not landed", [task.work] if task.tree else []
        untested = [t.id for t in state.landed_work if not t.tested and task in (None, t)]
        remark = line(("not tested " if untested else "", "warning"))
        self._heading.show(line((f"   {title}", "bold")), remark)
        if wanted != self._wanted:
            self._wanted = wanted
            self.run_background(self._load(wanted, task.id if task else None))

    async def _load(self, wanted: list[tuple[str, str]], subject: str | None) -> None:
        rows = await asyncio.to_thread(_rows, self.workbench.backend.repository.objects, wanted)
        if wanted == self._wanted:
            self.rows.show(rows, afresh=subject != self._subject)
            self._subject = subject

    def action_whole(self) -> None:
        self._is_whole = not self._is_whole
        self.update()

    @background
    async def action_comment(self) -> None:
        diff_line, state = self._selected_line(), self.view_state.state
        id = self._subject or await self._author(diff_line)
        if not (name := state.repair_agent(state.tasks[id]) or first_agent(state, id)):
            raise WorkbenchError("This runbook has no agent to tell.", "Use the shell instead.")
        about = f"On {diff_line.path}:{diff_line.number} (`{diff_line.text.strip()}`): "
        self.screen.post_message(self.CommentStarted(name, about))

    @background
    async def action_why(self) -> None:
        origin = await self._origin(self._selected_line())
        self.toast(f"{origin.agent or origin.task} wrote that line, at event {origin.seq}.")
        self.screen.post_message(self.LineTraced(origin.seq))

    async def _author(self, diff_line: DiffLine) -> str:
        if diff_line.sign == "+":
            return (await self._origin(diff_line)).task
        objects, tasks = (
            self.workbench.backend.repository.objects,
            self.view_state.state.landed_work,
        )
        for task in reversed(tasks):
            for span in self.view_state.feed.timeline.landings(task):
                if await asyncio.to_thread(objects.patch, *span, diff_line.path):
                    return task.id
        raise WorkbenchError("No task of this session changed that file.")

    async def _origin(self, diff_line: DiffLine) -> Origin:
        state, feed = self.view_state.state, self.view_state.feed
        task = state.tasks.get(self._subject or "")
        if task and not (task.status.has_ended and task.commits):
            raise WorkbenchError("That has not landed.", "The Chat view shows each of its edits.")
        if diff_line.sign != "+":
            raise WorkbenchError("That line was not added here.", "Choose one with a +.")
        at = task.commits[-1] if task else state.head
        return await asyncio.to_thread(
            feed.recording.why, diff_line.path, diff_line.number, commit=at
        )

    def _selected_line(self) -> DiffLine:
        if (row := self.rows.current) and isinstance(row.key, DiffLine):
            return row.key
        raise WorkbenchError("The cursor is not on a line of the diff.", "Move it there first.")


def _rows(objects: Objects, spans: list[tuple[str, str]]) -> list[Row]:
    rows = [row for before, after in spans for row in patch_rows(objects, before, after)]
    return rows or [Row(line(("Nothing has changed yet.", "muted")))]

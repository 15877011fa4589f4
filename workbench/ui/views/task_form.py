"""The form in which one task of a proposed plan is edited."""

from __future__ import annotations

import re

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll

from workbench.events.plans import Task, plan_problems
from workbench.events.resources import Resource
from workbench.ui.dialogs import Dialog
from workbench.ui.plan_draft import PlanDraft
from workbench.ui.render import plain
from workbench.ui.widgets.bar import hints
from workbench.ui.widgets.boxes import Composer
from workbench.ui.widgets.rows import Row

_LABELS = {
    "title": "Title",
    "instructions": "Instructions",
    "writes": "Writes: files or symbols, separated by commas",
    "shares": "Shares: files or symbols that other tasks may also extend",
    "after": "After: the tasks that it needs",
}
_SEPARATOR = re.compile(r",(?![^{]*})|\n")
"""A comma inside braces belongs to a glob."""


class _Field(Composer):
    BINDINGS = [Binding("tab", "app.focus_next", priority=True)]


class TaskForm(Dialog):
    """Enter and Escape both keep the edit. Text that is not valid is kept for the next time."""

    def __init__(self, draft: PlanDraft, task: Task) -> None:
        super().__init__(f"Edit task {task.id}")
        self._draft, self._edited, self._fields = draft, task, {}
        self._first = {name: _as_text(getattr(task, name)) for name in _LABELS}
        for name, label in _LABELS.items():
            text = self.workbench.drafts.pop(self._key(name), self._first[name])
            self._fields[name] = field = _Field(lambda _: self._accept(), text)
            field.border_title = label
            field.move_cursor(field.document.end)

    def compose_inside(self) -> ComposeResult:
        yield from (self.rows, VerticalScroll(*self._fields.values(), can_focus=False))

    def begin(self) -> None:
        self.rows.can_focus = False
        self.set_focus(self._fields["title"])
        self.keys.show(hints({"tab": "next field", "^j": "new line", "enter esc": "keep the edit"}))

    def action_back(self) -> None:
        if not self._accept():
            self.workbench.drafts |= {self._key(n): box.text for n, box in self._fields.items()}
            self.toast("That edit is not valid, so it is not in the plan yet.", is_error=True)
            self.close(None)

    action_detach = leave_box = action_back

    def _key(self, name: str) -> tuple[str, ...]:
        return self._edited.id, name, self._first[name]

    def _accept(self) -> bool:
        try:
            self._draft.edited[self._edited.id] = self._read()
        except ValueError as error:
            self.rows.show([Row(plain(f"✗ {error}", "bad"))])
            self.rows.display = True
            return False
        self.close(None)
        return True

    def _read(self) -> Task:
        """Return the task with the fields that were changed, or raise `ValueError`."""
        texts = {n: box.text for n, box in self._fields.items() if box.text != self._first[n]}
        task = self._edited.model_copy(update={n: _as_value(n, text) for n, text in texts.items()})
        if not task.title:
            raise ValueError("A task needs a title.")
        plan = [task if other.id == task.id else other for other in self._draft.tasks]
        earlier = {id for other in self._draft.proposed for id in other.after}
        if problem := next(plan_problems(plan, started=earlier), None):
            raise ValueError(problem[1])
        return task


def _as_text(value: str | tuple[object, ...]) -> str:
    return value if isinstance(value, str) else ", ".join(map(str, value))


def _as_value(name: str, text: str) -> object:
    if name in ("title", "instructions"):
        return " ".join(text.split()) if name == "title" else text
    if name == "after":
        return tuple(text.replace(",", " ").split())
    return tuple(Resource.parse(part.strip()) for part in _SEPARATOR.split(text) if part.strip())

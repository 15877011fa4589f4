"""The runbook editor: problems at their lines as you type, and the stages drawn beside it."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.dom import DOMNode
from textual.widget import Widget

from workbench.control.runbook_files import Draft, new_runbook
from workbench.errors import WorkbenchError
from workbench.runbooks import library
from workbench.runbooks.completion import completion
from workbench.runbooks.graphs import as_text
from workbench.runbooks.model import Runbook
from workbench.runbooks.source import Problem
from workbench.runbooks.validate import Checked, check
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.session import State
from workbench.text import counted, listed
from workbench.ui.base import BaseScreen, ExitResult, background
from workbench.ui.dialogs import ask, choose, confirm
from workbench.ui.file_watcher import FileWatcher
from workbench.ui.keys import BACK, DETACH, SAVE, Need, Section
from workbench.ui.navigation import ShowHome
from workbench.ui.render import labelled, line, plain
from workbench.ui.views.view import Pane
from workbench.ui.widgets.bar import Bar
from workbench.ui.widgets.boxes import Box
from workbench.ui.widgets.rows import Row, Rows

_GRAPH_STYLES = {"bold": r"^\S.*|[●◉] \S+", "muted": r"│|\(.*?\)|↳.*", "title": "◀.*"}
_bind, _WRITABLE = Section.RUNBOOK.bind, Need.REPOSITORY
_PAUSE_SECONDS = 0.15
"""How long the typing must stop before the text is checked."""


class Editor(Box):
    def __init__(self) -> None:
        self._columns: dict[int, int] = {}
        super().__init__(language="yaml", show_line_numbers=True)

    def mark(self, places: dict[int, int]) -> None:
        """Underline problems. `places` maps each row to the column where its underline starts."""
        self._columns = places
        self.notify_style_update()  # this clears the cache of rendered lines
        self.refresh()

    def get_line(self, line_index: int) -> Text:
        shown = super().get_line(line_index)
        if line_index in self._columns:
            painter = self.workbench.painter
            shown.stylize(painter.style("removed"))
            shown.stylize(painter.style("problem"), self._columns[line_index])
        return shown

    def update_suggestion(self) -> None:
        self.suggestion = completion(self.document.lines, *self.cursor_location)


class RunbookView(Pane):
    keys = ("open edit", "save", "run_runbook", "open_runbook", "new_runbook", "reload")
    BINDINGS = [
        SAVE,
        _bind(
            "ctrl+r",
            "run_runbook",
            "run",
            "Save the runbook, and start a session with it",
            _WRITABLE,
        ),
        _bind("ctrl+o", "open_runbook", "open", "Open another runbook", _WRITABLE),
        _bind("ctrl+n", "new_runbook", "new", "Create a runbook from a template", _WRITABLE),
        _bind("ctrl+l", "reload", "reload", "Discard the runbook's unsaved changes", _WRITABLE),
    ]

    def __init__(self, state: State | None = None, *, is_read_only: bool = False) -> None:
        """With a `state`, open that session's runbook and mark the stages that are in progress."""
        super().__init__()
        self._state, self._is_read_only = state, is_read_only
        self._draft: Draft | None = None
        self._valid: Runbook | None = None
        self._checked = Checked(None, [])
        self._has_begun = self._is_outdated = False
        self.editor, self._heading = Editor(), Bar()
        self.editor.read_only = True  # until there is a draft to keep what is typed
        self._graph = Rows(id="graph", on_choose=lambda _: self._focus_editor())
        self._problems = Rows(id="problems", on_choose=self._go_to_problem)

    @property
    def main(self) -> Widget:
        return self._graph

    def compose(self) -> ComposeResult:
        yield self._heading
        with Horizontal(classes="row"):
            yield Vertical(self.editor, self._problems, id="editing")
            yield self._graph

    @cached_property
    def _watch(self) -> FileWatcher:
        return FileWatcher(self._on_file_changed)

    def on_unmount(self) -> None:
        if self._draft:
            self._watch.close()
            with self.reporting_errors():  # the last change event may not have arrived yet
                self._draft.keep(self.editor.text)

    @property
    def exit_message(self) -> str:
        if not self._draft or self.editor.text == self._draft.saved:
            return ""
        return f"Your changes to {self._draft.path.name} are not saved. The editor keeps them."

    async def _open_first(self) -> None:
        state, backend = self._state, self.workbench.backend
        if state and not self._is_read_only:
            path = state.runbook_copy.path
            name = str(backend.repository.root / path) if path else state.runbook.name
            self._is_read_only = not (path or name in library.available(backend.repository.root))
        else:
            name = backend.flags.get("runbook") or library.DEFAULT
        if state and self._is_read_only:
            self.editor.load_text(state.runbook_copy.text)
        else:
            await self._open(name)

    async def _open(self, name: str) -> None:
        self._draft = draft = await asyncio.to_thread(
            Draft, self.workbench.backend.repository, name
        )
        self._valid, self._is_outdated, self.editor.read_only = None, draft.is_outdated, False
        self.editor.load_text(draft.text)
        self._watch.cover([draft.path.parent])

    def _on_file_changed(self) -> None:
        if not (draft := self._draft):
            return
        self._watch.cover([draft.path.parent])
        with self.reporting_errors():
            if draft.is_outdated and not draft.is_unsaved:
                self._reload(draft)
            self._is_outdated = draft.is_outdated
        self.update()

    def _reload(self, draft: Draft) -> None:
        draft.revert()
        self._is_outdated = False
        self.editor.replace(draft.text, (0, 0), self.editor.document.end)  # so that undo works

    def on_text_area_changed(self) -> None:
        if self._draft:
            with self.reporting_errors():
                self._draft.keep(self.editor.text)
        self.run_exclusive(self._check)

    async def _check(self) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        self._checked = checked = await asyncio.to_thread(check, self.editor.text)
        self._valid = checked.runbook or self._valid
        self.editor.mark({problem.line - 1: problem.column - 1 for problem in checked.problems})
        self._problems.show([_problem_row(problem) for problem in checked.problems])
        self._problems.display = bool(checked.problems)
        self.update()

    def _go_to_problem(self, row: Row) -> None:
        problem = next(problem for problem in self._checked.problems if problem == row.key)
        self.editor.move_cursor((problem.line - 1, problem.column - 1), center=True)
        self._focus_editor()

    def update(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self.run_background(self._open_first())
        draft, problems = self._draft, self._checked.problems
        verdict = f"✗ {counted(len(problems), 'problem')} " if problems else "✓ valid "
        self._heading.show(self._title(draft), line((verdict, "bad" if problems else "good")))
        if runbook := self._valid:
            drawn = as_text(runbook, _runs_by_stage(self._state, runbook)).split("\n")[2:]
            self._graph.show([_graph_row(text, is_stale=bool(problems)) for text in drawn])

    def _title(self, draft: Draft | None) -> Text:
        if not draft:
            return line(("   The session's copy (read-only)" * self._is_read_only, "muted"))
        remark = ("" if draft.path.exists() else "  built in: saving makes your own copy", "muted")
        if self._is_outdated:
            remark = ("  ! changed on disk too", "warning")
        elif draft.is_unsaved:
            remark = ("  ● not saved", "warning")
        return line((f"   {draft.path.name}", "bold"), remark)

    def _focus_editor(self) -> None:
        self.screen.set_focus(self.editor)

    @background
    async def action_save(self) -> None:
        await self._save()

    async def _save(self) -> bool:
        draft = self._editable()
        about = f"{draft.path.name} has changed since you began. Replace it with your text?"
        if draft.is_outdated and not await confirm(self.workbench, "Changed on disk", about):
            return False
        draft.save()
        self._on_file_changed()
        self.toast(f"Saved {draft.path.name}. A session keeps the copy that it started with.")
        return True

    @background
    async def action_reload(self) -> None:
        draft = self._editable()
        if await confirm(self.workbench, "Reload", "Discard the unsaved changes?"):
            self._reload(draft)
            self.update()

    @background
    async def action_run_runbook(self) -> None:
        draft, backend = self._editable(), self.workbench.backend
        if problems := check(draft.text).problems:
            raise WorkbenchError(problems[0].at(draft.path.name), "Fix that first.")
        if not draft.is_unsaved or await self._save():
            name = str(draft.path) if draft.path.exists() else draft.path.stem
            backend.flags = backend.flags | {"runbook": name}
            self.app.post_message(ShowHome())
            self.toast(f"Enter starts a session with {draft.path.name}.")

    @background
    async def action_open_runbook(self) -> None:
        if name := await self._choose("Open a runbook"):
            await self._open(name)

    @background
    async def action_new_runbook(self) -> None:
        root = self.workbench.backend.repository.root

        async def make(name: str) -> None:
            await self._open(str(new_runbook(name.strip(), template or "", root, for_user=False)))

        if template := await self._choose("Start from"):
            await ask(self.workbench, "Name of the new runbook", accept=make)

    async def _choose(self, title: str) -> str | None:
        found = library.available(self.workbench.backend.repository.root).items()
        rows = [Row(line(f"{name:<20}", (place, "muted")), key=name) for name, (place, _) in found]
        return await choose(self.workbench, title, rows)

    def _editable(self) -> Draft:
        if not self._draft:
            raise WorkbenchError("This copy cannot be changed.", "Open another runbook.")
        return self._draft


class RunbookScreen(BaseScreen):
    """The editor alone, for when no session is open."""

    BINDINGS = [BACK, DETACH]

    def __init__(self) -> None:
        super().__init__()
        self._view, self._keys = RunbookView(), Bar("keys")

    def compose(self) -> ComposeResult:
        yield from (self._view, self._keys)

    def on_resize(self) -> None:
        self._keys.show_keys(self, self._view.keys[1:], ["back"])
        self._view.update()

    def shortcut_owners(self) -> Iterable[DOMNode | None]:
        return (self.focused, self._view, self, self.app)

    def action_back(self) -> None:
        self.dismiss()

    def action_detach(self) -> None:
        self.app.exit(ExitResult(self._view.exit_message))

    leave_box = action_back


def _problem_row(problem: Problem) -> Row:
    place = plain(f"✗ {problem.line}:{problem.column}", "bad")
    return Row(labelled(place, plain(problem.message)), key=problem, words=problem.message)


def _runs_by_stage(state: State | None, runbook: Runbook) -> dict[tuple[bool, str], str]:
    """Return the tasks or goals in each stage, keyed by (is a task stage, the stage's name)."""
    there: dict[tuple[bool, str], list[str]] = defaultdict(list)
    for run in state.live_runs if state and state.runbook.name == runbook.name else ():
        if run.position.stage:
            there[isinstance(run, TaskRun), run.position.stage].append(
                run.id if isinstance(run, TaskRun) else "the goal"
            )
    return {stage: listed(names, 3) for stage, names in there.items()}


@lru_cache(maxsize=512)
def _graph_row(drawn: str, *, is_stale: bool) -> Row:
    text = line((drawn, "muted" if is_stale else ""))
    for style, pattern in _GRAPH_STYLES.items():
        text.highlight_regex(pattern, style)
    return Row(text)

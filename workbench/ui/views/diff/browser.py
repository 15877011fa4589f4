"""Showing a diff with its list of files, and moving through it."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container, Vertical

from workbench.errors import WorkbenchError
from workbench.text import counted
from workbench.ui.base import background
from workbench.ui.dialogs import Choice
from workbench.ui.keys import Section
from workbench.ui.patches import plus_and_minus
from workbench.ui.render import button, line
from workbench.ui.view_state import ViewState
from workbench.ui.views.diff.changes import FileChange, read_changes
from workbench.ui.views.diff.review import Comment, Review
from workbench.ui.views.diff.rows import DiffRow, DiffRows, file_row, hunk_rows, listed_row
from workbench.ui.views.view import View
from workbench.ui.widgets.bar import Bar, keys
from workbench.ui.widgets.rows import Row, Rows

_SPLIT_WIDTH, _MIN_SPLIT_WIDTH = 110, 60
_LIST_WIDTH = 36
_LIST_ABOVE_HEIGHT = 26
"""The view's height from which the list of files is above the diff, if it is not beside it."""
_bind = Section.DIFF.bind


class DiffBrowser(View):
    DEFAULT_CSS = """
    DiffBrowser.wide #diff-body { layout: horizontal; }
    DiffBrowser #diff-file { background: $accent 22%; }
    """
    BINDINGS = [
        _bind("l right", "next_hunk", "next hunk", "Go to the next hunk"),
        _bind("h left", "previous_hunk", "previous hunk", "Go to the previous hunk"),
        _bind("J", "next_file", "next file", "Go to the next file"),
        _bind("K", "previous_file", "previous file", "Go to the previous file"),
        _bind("f", "files", "files", "Choose a file from the list"),
        _bind("m", "seen", "seen", "Mark or unmark the file as seen"),
        _bind("|", "split", "split", "Show old and new side by side, or in one column"),
        _bind("v", "whole", "task/all", "Show the task's change, or the whole session's"),
    ]

    rows: DiffRows

    def __init__(self, view_state: ViewState) -> None:
        super().__init__(view_state)
        feed = view_state.feed
        self.objects = feed.recording.repository.objects
        self.review = Review(None if feed.is_bundle else feed.session.review_file)
        self.subject: str | None = None
        """The task whose change is showing, or None for the whole session."""
        self.rows = DiffRows(self._follow_cursor, self.choose)
        self._list = Rows(on_choose=lambda row: self._go_to_file(row.key))
        self._list.can_focus = self._list.display = False
        self._heading, self._file_bar = Bar(), Bar("diff-file")
        self._is_whole = self._is_split = False
        self._wants_split: bool | None = None
        self._wanted: tuple[list[tuple[str, str]], str | None, bool] | None = None
        self._files: dict[FileChange, Sequence[DiffRow]] = {}
        """The files that are showing, each with the rows of its hunks."""
        self._all_files = self._files
        """The same for the whole session, which is slow to read again after a look at a task."""
        self._listed: list[Row] = []
        self._title = line()
        self._total: Text | None = None
        self._hints: Sequence[Text] = [line()] * 3
        """The keys that the file's header shows: for hunks, for files, and to mark one."""

    def compose(self) -> ComposeResult:
        yield self._heading
        yield Container(self._list, Vertical(self._file_bar, self.rows), id="diff-body")

    def on_resize(self) -> None:
        if self.display:
            self.update()

    def choose(self, row: Row) -> None:
        """Act on Enter, or a click, on a row that does not fold."""

    def update(self) -> None:
        state, task = self.view_state.state, None if self._is_whole else self.view_state.task
        if task is None:
            title, spans = "All that has landed", [(state.base, state.head)]
        elif task.status.has_ended and task.commits:
            title, spans = f"{task.id}, as it landed", self.view_state.feed.timeline.landings(task)
        else:
            title, spans = f"{task.id}, not landed", [task.work] if task.tree else []
        untested = any(not t.tested and task in (None, t) for t in state.landed_work)
        self._title = line((f" {title}", "bold"), ("  not tested" * untested, "warning"))
        self._hints = [self._both_ways("hunk"), self._both_ways("file"), keys(self.page, ["seen"])]
        self._show_heading(task.id if task else None)
        if (wanted := (spans, task.id if task else None, self._fits_split())) != self._wanted:
            self._wanted = wanted
            self.run_background(self._load(*wanted))
        self._place_list()

    @property
    def here(self) -> DiffRow:
        if not self.rows.here:
            raise WorkbenchError("Nothing has changed yet.")
        return self.rows.here

    def show_review(self) -> None:
        """Show the files, with the marks and comments as they now are."""
        comments: dict[str, list[Comment]] = defaultdict(list)
        for comment in self.review.comments:
            comments[comment.path].append(comment)
        rows, self._listed = [], []
        for file, inside in self._files.items():
            own, is_seen = comments[file.path], file.version in self.review.seen
            rows.append(file_row(file, inside, own, is_seen=is_seen))
            self._listed.append(listed_row(file, len(own), is_seen=is_seen))
        self._list.show(self._listed)
        self.rows.show(rows or [Row(line(("Nothing has changed yet.", "muted")))])
        sizes = [file.size for file in self._files]
        seen = sum(file.version in self.review.seen for file in self._files)
        self._total = line(
            plus_and_minus(*(sum(size[side] for size in sizes) for side in (0, 1))),
            (f"  {seen} of {counted(len(sizes), 'file')} seen" * bool(sizes), "muted"),
        )
        self._file_bar.display = bool(rows)
        self.update()

    def action_whole(self) -> None:
        self._is_whole = not self._is_whole
        self.update()

    def action_split(self) -> None:
        if self.room.width < _MIN_SPLIT_WIDTH:
            self.toast("The terminal is too narrow for two columns.")
            return
        self._wants_split = not self._fits_split()
        self.update()

    def action_next_hunk(self) -> None:
        if not self.rows.jump(lambda row: row.is_hunk, 1):
            self.toast("There is no hunk below.")

    def action_previous_hunk(self) -> None:
        if not self.rows.jump(lambda row: row.is_hunk, -1):
            self.toast("There is no hunk above.")

    def action_next_file(self) -> None:
        if not self.rows.jump(lambda row: row.is_file, 1):
            self.toast("This is the last file.")

    def action_previous_file(self) -> None:
        own = self.rows.here and self.rows.here.file
        if not self.rows.jump(lambda row: row.is_file and row.file is not own, -1):
            self.toast("This is the first file.")

    @background
    async def action_files(self) -> None:
        choice = Choice("Files", self._listed, self.here.file)
        self._go_to_file(await self.workbench.push_screen_wait(choice))

    def action_seen(self) -> None:
        """Toggle the file's mark. Marking a file goes on to the next one that has no mark."""
        with self.reporting_errors():
            file, files = self.here.file, list(self._files)
            self.review.mark(file.version, is_seen=file.version not in self.review.seen)
            self.show_review()
            onward = files[(index := files.index(file)) :] + files[:index]
            self._go_to_file(next((f for f in onward if f.version not in self.review.seen), file))

    def _go_to_file(self, file: object) -> None:
        self.rows.jump(lambda row: row.file is file)

    def _fits_split(self) -> bool:
        if self._wants_split is None:
            return self.room.width >= _SPLIT_WIDTH
        return self._wants_split and self.room.width >= _MIN_SPLIT_WIDTH

    def _place_list(self) -> None:
        """Put the list of files beside the diff or above it, wherever there is room."""
        width, height = self.room
        is_wide = width >= _SPLIT_WIDTH + _LIST_WIDTH
        self.set_class(is_wide, "wide")
        self._list.display = len(self._files) > 1 and (is_wide or height >= _LIST_ABOVE_HEIGHT)
        self._list.styles.width = _LIST_WIDTH if is_wide else None
        self._list.styles.height = None if is_wide else min(len(self._files), height // 6)

    async def _load(self, spans: list[tuple[str, str]], task: str | None, is_split: bool) -> None:
        known = self._all_files | self._files
        drawn = known if is_split == self._is_split else {}
        files = await asyncio.to_thread(self._read, spans, [*known], drawn, is_split=is_split)
        if (spans, task, is_split) != self._wanted:
            return
        before, is_other = self.rows.here, task != self.subject
        if task is None or is_split != self._is_split:
            self._all_files = {} if task else files
        self._files, self.subject, self._is_split = files, task, is_split
        if is_other:
            self.rows.show([], afresh=True)
        self.show_review()
        if before and not is_other and self.rows.here and self.rows.here.key != before.key:
            self._return_to(before)

    def _read(
        self,
        spans: list[tuple[str, str]],
        known: Sequence[FileChange],
        drawn: Mapping[FileChange, Sequence[DiffRow]],
        *,
        is_split: bool,
    ) -> dict[FileChange, Sequence[DiffRow]]:
        files = (file for span in spans for file in read_changes(self.objects, *span, known=known))
        return {f: drawn.get(f) or hunk_rows(f, f.hunks, is_split=is_split) for f in files}

    def _return_to(self, before: DiffRow) -> None:
        """Put the cursor back near a row that is gone, because its file or the layout changed."""
        path, number = before.file.path, before.lines[-1].new if before.lines else 0
        self.rows.keep_on(lambda row: row.file.path == path)
        if number:
            self.rows.keep_on(
                lambda row: row.file.path == path and any(n.new >= number for n in row.lines)
            )

    def _show_heading(self, task: str | None) -> None:
        total = self._total if task == self.subject else None
        facts = line(("reading…", "muted")) if total is None else total
        self._heading.show(line(self._title, "  ", facts), keys(self.page, ["files", "whole"]))

    def _both_ways(self, unit: str) -> Text:
        names, keymap = (f"previous_{unit}", f"next_{unit}"), self.workbench.keymap
        return line(*(button(line((f" {keymap.shown(name)}", "key")), name) for name in names))

    def _follow_cursor(self) -> None:
        """Keep the fixed header, and the list of files, on the file that the cursor is in."""
        if not (row := self.rows.here) or row.file not in self._files:
            return
        file, hunks = row.file, row.file.hunks
        self._list.select(file)
        hunk = f"hunk {hunks.index(row.hunk) + 1}/{len(hunks)}" if row.hunk else "hunk"
        to_hunk, to_file, to_mark = self._hints
        place = line(to_hunk, f" {hunk} ", to_file, f" file {self._list.cursor + 1}")
        place = line(place, f"/{len(self._files)} ", to_mark)
        room = max(self.rows.size.width - place.cell_len - 2, 16)
        path = file.path if len(file.path) <= room else f"…{file.path[1 - room :]}"
        symbols = f"  {row.hunk.symbols}" if row.hunk else ""
        self._file_bar.show(line((f" {path}", "bold"), symbols), place)

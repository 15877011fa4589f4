"""The base of the dialogs that have a list, and a box that narrows the list as the user types."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial

from rich.text import Text
from textual.app import ComposeResult

from workbench.ui.dialogs import Dialog
from workbench.ui.keys import shortcuts_of
from workbench.ui.render import line
from workbench.ui.widgets.boxes import Box
from workbench.ui.widgets.rows import MOVEMENT, Row, Rows


class SearchBox(Box):
    """A box of one line. Its dialog takes Enter."""

    def put(self, text: str) -> None:
        super().put(" ".join(text.splitlines()))

    def check_consume_key(self, key: str, character: str | None = None) -> bool:
        """Keep ctrl+u, which clears a box and would otherwise page the list."""
        return key == "ctrl+u" or super().check_consume_key(key, character)


class FoundRows(Rows):
    def on_resize(self) -> None:
        """Keep the cursor in sight when a long note takes lines from the list."""
        self._must_reveal = True
        self._redraw()


class Finder(Dialog):
    """A row with no key is a heading, which the cursor passes over."""

    BINDINGS = [*MOVEMENT, shortcuts_of(Rows)["open"]]

    def __init__(self, title: str, placeholder: str) -> None:
        super().__init__(title)
        self.box = SearchBox(placeholder=placeholder, highlight_cursor_line=False, soft_wrap=False)
        self.rows = FoundRows(id="found", on_choose=self._choose, on_move=lambda _: self.moved())
        self.note = Rows(id="note")
        self._listed: Sequence[Row] = ()
        self._sought = ""

    @property
    def sought(self) -> str:
        return self.box.text.strip()

    def found(self) -> Sequence[Row]:
        """Return the rows that fit what has been typed."""
        raise NotImplementedError

    def choose(self, row: Row) -> None:
        raise NotImplementedError

    def moved(self) -> None:
        """React to the cursor's being on another row."""

    def compose_inside(self) -> ComposeResult:
        yield from (self.box, self.rows, self.note)

    def begin(self) -> None:
        self.rows.can_focus = self.note.can_focus = False
        self.rows.display = True
        self.set_focus(self.box)
        self.show_rows()

    def matches(self, *texts: str) -> bool:
        """Return whether each word that has been typed is in one of `texts`."""
        whole = " ".join(texts).casefold()
        return all(word in whole for word in self.sought.casefold().split())

    def show_rows(self) -> None:
        """List the rows again. After a change of the search, the cursor goes to the first."""
        is_new, self._sought = self._sought != self.sought, self.sought
        self._listed = self.found()
        self.rows.show(self._listed, afresh=is_new)
        self._leave_heading(1)

    def say(self, *lines: Text) -> None:
        self.note.show([Row(text) for text in lines], afresh=True)

    def on_text_area_changed(self) -> None:
        if self._sought != self.sought:
            self.show_rows()

    def action_open(self) -> None:
        self.on_text_area_changed()  # Enter may arrive before the last letter's change event
        self.rows.action_open()

    def action_down(self) -> None:
        self.on_text_area_changed()
        self.rows.action_down()
        self._leave_heading(1)

    def action_up(self) -> None:
        self.rows.action_up()
        self._leave_heading(-1)

    def action_page_down(self) -> None:
        self.rows.action_page_down()
        self._leave_heading(1)

    def action_page_up(self) -> None:
        self.rows.action_page_up()
        self._leave_heading(1)

    def _leave_heading(self, direction: int) -> None:
        at, rows = self.rows.cursor, self._listed
        onward = [*rows[at::direction], *rows[at::-direction]]
        if row := next((row for row in onward if row.key is not None), None):
            self.rows.select(row.key)
        self.rows.shows_cursor = row is not None
        self.moved()

    def _choose(self, row: Row) -> None:
        if row.key is not None:
            self.choose(row)


def section(title: str, rows: Iterable[Row], *, is_first: bool) -> list[Row]:
    """Return `rows` under a heading, or nothing if there are none."""
    heading = Row(partial(line, (title, "title")), gap=not is_first)
    return [heading, *found] if (found := list(rows)) else []

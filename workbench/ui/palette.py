"""The command palette, which finds any action by its name."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from textual.app import ComposeResult

from workbench.ui.base import BaseScreen
from workbench.ui.dialogs import Dialog
from workbench.ui.keys import Section
from workbench.ui.render import Spread, line
from workbench.ui.widgets.bar import hints, keys
from workbench.ui.widgets.boxes import Composer
from workbench.ui.widgets.rows import MOVEMENT, Row, Rows


class _Entry(NamedTuple):
    id: str
    title: str
    tooltip: str
    key: str
    is_here: bool
    """Whether the action belongs to the view that is showing."""
    why_disabled: str | None

    def matches(self, sought: str) -> bool:
        return all(word in f"{self.title} {self.tooltip}".casefold() for word in sought.split())

    def rank(self, sought: str) -> tuple[bool, ...]:
        """Return a sort key that puts matching names first, and then enabled actions."""
        title, is_enabled = self.title.casefold(), self.is_here and not self.why_disabled
        return title != sought, not title.startswith(sought), sought not in title, not is_enabled


@lru_cache(maxsize=256)
def _row(entry: _Entry) -> Row:
    reason = entry.why_disabled
    title = (f"{entry.title:<16}", "muted" if reason else "bold")
    about = (reason, "muted") if reason else entry.tooltip
    key = (entry.key, "muted" if reason else "key")
    return Row(lambda: Spread(line(title, about), line(key)), key=entry.id)


class CommandPalette(Dialog):
    """A dialog that returns the chosen action's name. It is reused, since mounting it is slow."""

    BINDINGS = list(MOVEMENT)

    def __init__(self, behind: BaseScreen) -> None:
        super().__init__("Actions", classes="palette")
        self._behind, self.rows = behind, Rows(on_choose=self.choose)
        self._box = Composer(self._submit, placeholder="What would you like to do?")
        self._entries: list[_Entry] = []
        self._sought: str | None = None

    def compose_inside(self) -> ComposeResult:
        yield from (self._box, self.rows)

    def begin(self) -> None:
        self.rows.can_focus, self.rows.display = False, True
        self.keys.show(hints({"↑↓": "move", "enter": "run"}), keys(self, ["back cancel"]))
        self.set_focus(self._box)
        self._entries = list(self._list_entries())
        self.on_text_area_changed()

    def start_over(self, behind: BaseScreen) -> None:
        self._behind, self._sought = behind, None
        self._box.load_text("")
        self.begin()

    def action_down(self) -> None:
        self.rows.action_down()

    def action_up(self) -> None:
        self.rows.action_up()

    def action_page_down(self) -> None:
        self.rows.action_page_down()

    def action_page_up(self) -> None:
        self.rows.action_page_up()

    def on_text_area_changed(self) -> None:
        if self._sought == (sought := self._box.text.casefold().strip()):
            return
        self._sought = sought
        found = [entry for entry in self._entries if entry.matches(sought)]
        rows = [_row(entry) for entry in sorted(found, key=lambda entry: entry.rank(sought))]
        nothing = Row(line(("No action matches those words.", "muted")))
        self.rows.show(rows or [nothing], afresh=True)

    def _list_entries(self) -> Iterator[_Entry]:
        """Yield the actions of the screen behind, and those of its other views."""
        keymap, met = self.workbench.keymap, self._behind.met_needs()
        here = self._behind.shortcut_names()
        for action in keymap.catalog.values():
            if action.section == Section.LISTS or action.id == "palette":
                continue
            if (is_here := action.id in here) or action.view in here:
                unmet = (need.value for need in action.needs if is_here and need not in met)
                about = next(unmet, None)
                yield _Entry(
                    action.id, action.title, action.tooltip, keymap.shown(action), is_here, about
                )

    def _submit(self, _: str) -> None:
        self.on_text_area_changed()  # Enter may arrive before the last letter's change event
        self.rows.action_open()

    def choose(self, row: Row) -> None:
        if row.key:
            self.close(row.key)

"""The command palette, which finds any action by its name."""

from __future__ import annotations

from functools import partial

from textual.app import ComposeResult

from workbench.ui.base import BaseScreen
from workbench.ui.dialogs import Dialog
from workbench.ui.keys import Section, Shortcut
from workbench.ui.render import Spread, line
from workbench.ui.widgets.bar import hints, keys
from workbench.ui.widgets.boxes import Composer
from workbench.ui.widgets.rows import MOVEMENT, Row, Rows


class CommandPalette(Dialog):
    """A dialog that returns the chosen action's name. It is reused, since mounting it is slow."""

    BINDINGS = list(MOVEMENT)

    def __init__(self, behind: BaseScreen) -> None:
        super().__init__("Actions", classes="palette")
        self._behind, self.rows = behind, Rows(on_choose=self.choose)
        self._box = Composer(self._submit, placeholder="What would you like to do?")
        self._sought: str | None = None

    def compose_inside(self) -> ComposeResult:
        yield from (self._box, self.rows)

    def begin(self) -> None:
        self.rows.can_focus, self.rows.display = False, True
        self.keys.show(hints({"↑↓": "move", "enter": "do it"}), keys(self, ["back cancel"]))
        self.set_focus(self._box)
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
        self._sought, page = sought, self._behind
        found = [
            action
            for action in self.workbench.keymap.catalog.values()
            if action.section != Section.LISTS and action.id != "palette"
            if page.find_shortcut(action.id) or page.find_shortcut(action.view or "")
            if all(word in f"{action.title} {action.tooltip}".casefold() for word in sought.split())
        ]
        found.sort(key=lambda action: self._rank(action, sought))
        rows = [Row(partial(self._line, action), key=action.id) for action in found]
        nothing = Row(line(("No action has those words.", "muted")))
        self.rows.show(rows or [nothing], afresh=True)

    def _rank(self, action: Shortcut, sought: str) -> tuple[int, ...]:
        """Return a sort key that puts matching names first, and then enabled actions."""
        title, is_off = action.title.casefold(), bool(self._behind.why_disabled(action))
        misses = (title != sought, not title.startswith(sought), sought not in title)
        return *misses, is_off

    def _line(self, action: Shortcut) -> Spread:
        page = self._behind
        why_not = page.why_disabled(action) if page.find_shortcut(action.id) else None
        title = (f"{action.title:<16}", "muted" if why_not else "bold")
        about = (why_not, "muted") if why_not else action.tooltip
        key = (self.workbench.keymap.shown(action.id), "muted" if why_not else "key")
        return Spread(line(title, about), line(key))

    def _submit(self, _: str) -> None:
        self.on_text_area_changed()  # Enter may arrive before the last letter's change event
        self.rows.action_open()

    def choose(self, row: Row) -> None:
        if row.key:
            self.close(row.key)

"""Finding any action by its name."""

from __future__ import annotations

from functools import partial

from textual.app import ComposeResult

from workbench.ui.actions import ACTIONS, GROUPS, Action
from workbench.ui.base import BaseScreen
from workbench.ui.dialogs import Dialog
from workbench.ui.render import Spread, line
from workbench.ui.widgets.bar import hints, keys
from workbench.ui.widgets.boxes import Composer
from workbench.ui.widgets.rows import Row, Rows


class ActionFinder(Dialog):
    """Ends with the name of the chosen action. One serves every time, being slow to mount."""

    def __init__(self, behind: BaseScreen) -> None:
        super().__init__("Actions", classes="palette")
        self._behind, self.rows = behind, Rows(on_choose=self.choose)
        self._box = Composer(self._take, placeholder="What would you like to do?")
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

    def performers(self) -> tuple[object, ...]:
        return (self.rows, self)

    @staticmethod
    def works_in_text(name: str) -> bool:
        return name in ("up", "down", "page_up", "page_down", "detach")

    def on_text_area_changed(self) -> None:
        if self._sought == (sought := self._box.text.casefold().strip()):
            return
        self._sought, page = sought, self._behind
        found = [
            action
            for action in ACTIONS.values()
            if action.group != "Lists" and action.name != "palette"
            if page.offers(action.name) or page.offers(action.view or "")
            if all(word in f"{action.title} {action.about}".casefold() for word in sought.split())
        ]
        found.sort(key=lambda action: self._rank(action, sought))
        rows = [Row(partial(self._line, action), key=action.name) for action in found]
        nothing = Row(line(("No action has those words.", "muted")))
        self.rows.show(rows or [nothing], afresh=True)

    def _rank(self, action: Action, sought: str) -> tuple[int, ...]:
        """A match of the name comes first, and then what can be done here and now."""
        title, is_off = action.title.casefold(), bool(self._behind.why_not(action))
        misses = (title != sought, not title.startswith(sought), sought not in title)
        return *misses, is_off, GROUPS.index(action.group)

    def _line(self, action: Action) -> Spread:
        page = self._behind
        why_not = page.why_not(action) if page.offers(action.name) else None
        title = (f"{action.title:<15}", "muted" if why_not else "bold")
        about = (why_not, "muted") if why_not else action.about
        key = (self.workbench.keymap.shown(action.name), "muted" if why_not else "key")
        return Spread(line(title, about), line(key))

    def _take(self, _: str) -> None:
        self.on_text_area_changed()  # Enter may come before the news of the last letter
        self.rows.do_open()

    def choose(self, row: Row) -> None:
        if row.key:
            self.close(row.key)

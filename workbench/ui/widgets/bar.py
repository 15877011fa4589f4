"""A one-line widget with text at each end, used for headings and footers."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from functools import cache

from rich.text import Text
from textual.cache import LRUCache
from textual.geometry import Size

from workbench.ui.base import BaseScreen
from workbench.ui.keys import Shortcut
from workbench.ui.render import Line, Spread, button, line
from workbench.ui.widgets.canvas import Canvas


class Bar(Canvas):
    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._ends = (line(), line())
        self._fitted: LRUCache[Hashable, tuple[Text, Text]] = LRUCache(16)

    def show(self, left: Text, right: Text | None = None) -> None:
        """Show `left` and `right`. If both do not fit, `left` is truncated."""
        if (ends := (left, right or line())) != self._ends:
            self._ends = ends
            self.redraw()

    def show_keys(self, page: BaseScreen, names: Iterable[str], last: Iterable[str] = ()) -> None:
        """Show as many of `names` as fit, and then `last`. Disabled actions are dropped first."""
        names, last, width = tuple(names), tuple(last), page.size.width
        owners, needs = tuple(page.shortcut_owners()), frozenset(page.met_needs())
        if (key := (names, last, width, owners, needs, page.workbench.keymap)) not in self._fitted:
            self._fitted[key] = _fitted(page, names, last, width)
        self.show(*self._fitted[key])

    def draw(self, size: Size) -> list[Line]:
        return self.workbench.painter.lines(Spread(*self._ends), size.width)


def hints(labels: Mapping[str, str]) -> Text:
    """Return hints for keys that are not shortcuts, such as those of a text box."""
    return line(*(line((f" {key}", "key"), f" {label} ") for key, label in labels.items()))


def keys(page: BaseScreen, names: Iterable[str]) -> Text:
    """Return hints for shortcuts. Each name may be followed by a space and a custom label."""
    shown = line()
    for name, _, label in (entry.partition(" ") for entry in names):
        shortcut = _shortcut(page, name)
        key, is_off = page.workbench.keymap.shown(shortcut), bool(page.why_disabled(shortcut))
        shown.append_text(_key(name, key, label or shortcut.description, is_off))
    return shown


def _fitted(
    page: BaseScreen, names: Iterable[str], last: Iterable[str], width: int
) -> tuple[Text, Text]:
    right, entries = keys(page, last), {name: keys(page, [name]) for name in names}
    room = width - right.cell_len - 1
    if sum(entry.cell_len for entry in entries.values()) > room:
        for name in sorted(
            entries, key=lambda n: bool(page.why_disabled(_shortcut(page, n.split()[0])))
        ):
            if entries[name].cell_len <= room:
                room -= entries[name].cell_len
            else:
                del entries[name]
    return line(*entries.values()), right


def _shortcut(page: BaseScreen, name: str) -> Shortcut:
    found = page.find_shortcut(name)
    return found[1] if found else page.workbench.keymap.catalog[name]


@cache
def _key(action: str, key: str, label: str, is_off: bool) -> Text:
    styles = ("muted", "muted") if is_off else ("key", "")
    return button(line((f" {key}", styles[0]), (f" {label} ", styles[1])), action)

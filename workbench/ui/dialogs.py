"""Modal dialogs, and the functions that show one and return its answer. Escape gives None."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from itertools import takewhile
from typing import Self, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.dom import DOMNode
from textual.geometry import Region
from textual.screen import ModalScreen
from textual.strip import Strip

from workbench.errors import WorkbenchError
from workbench.text import one_line
from workbench.ui.backdrop import backdrop
from workbench.ui.base import BaseApp, BaseScreen, background
from workbench.ui.keys import BACK, DETACH, NO, SAVE, YES, Need, Shortcut
from workbench.ui.render import button, line, plain
from workbench.ui.widgets.bar import Bar, hints, keys
from workbench.ui.widgets.boxes import Composer, Editor
from workbench.ui.widgets.rows import Row, Rows

_Result = TypeVar("_Result")

Accept = Callable[[str], Awaitable[object]]
"""A callback for the typed text. If it raises, the dialog shows the error and stays open."""


class Dialog(ModalScreen[object], BaseScreen):
    """A dialog that only shows text."""

    AUTO_FOCUS = ""
    BINDINGS = [BACK, DETACH]
    _backdrop: list[Strip] | None = None

    def __init__(self, title: str, rows: Sequence[Row] = (), *, classes: str = "") -> None:
        super().__init__(classes=classes)
        self._title, self._given = title, rows
        self.rows = Rows()
        self.keys = Bar("dialog-keys")
        self.has_begun = asyncio.Event()
        self._theme = self.app.theme

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as frame:
            frame.border_title = Content(one_line(self._title))
            yield from self.compose_inside()
            yield self.keys

    def compose_inside(self) -> ComposeResult:
        yield self.rows

    def on_mount(self) -> None:
        self.rows.show(self._given)
        self.rows.display = bool(self._given)
        self.set_focus(self.rows)
        self.begin()
        self.has_begun.set()

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        """Restyle the dialog only if the theme has changed since it was mounted."""
        event.refresh_styles, self._theme = self._theme != self.app.theme, self.app.theme

    def unmet_need(self, shortcut: Shortcut) -> Need | None:
        return None

    def begin(self) -> None:
        self.keys.show(line(), keys(self, ["back close"]))

    def refresh(self, *regions: Region, repaint: bool = True, **more: bool) -> Self:
        """Drop the cached backdrop. Textual repaints a dialog when the screen behind it changes."""
        if repaint:
            self._backdrop = None
        return super().refresh(*regions, repaint=repaint, **more)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._backdrop is None:
            behind = [*takewhile(lambda screen: screen is not self, self.app.screen_stack)][-1]
            self._backdrop = backdrop(behind, self.styles.background, self.get_line_filters())
        strips = self._backdrop[: crop.height]  # in a resize, the two differ for a moment
        strips += [Strip.blank(crop.width)] * (crop.height - len(strips))
        return [strip.adjust_cell_length(crop.width) for strip in strips]

    def shortcut_owners(self) -> Iterable[DOMNode | None]:
        return (self.focused, self)

    def close(self, result: object) -> None:
        if self.is_active:
            self.dismiss(result)

    def action_back(self) -> None:
        self.close(None)

    action_detach = leave_box = action_back


class Choice(Dialog):
    """A dialog that returns the key of the chosen row. A row with no key only informs."""

    def __init__(
        self,
        title: str,
        rows: Sequence[Row],
        current: Hashable = None,
        preview: Callable[[Row], None] | None = None,
    ) -> None:
        super().__init__(title, rows)
        self._current, self.rows = current, Rows(on_choose=self.choose, on_move=preview)

    def begin(self) -> None:
        if self._current is not None:
            self.rows.select(self._current)
        self.keys.show(keys(self, ["open choose"]), keys(self, ["back cancel"]))

    def choose(self, row: Row) -> None:
        if row.key is not None:
            self.close(row.key)


class Confirmation(Dialog):
    BINDINGS = [YES, NO]

    def begin(self) -> None:
        self.rows.shows_cursor = len(self._given) > 1
        self.keys.show(keys(self, ["yes", "no"]))

    def action_yes(self) -> None:
        self.close(True)

    def action_no(self) -> None:
        self.close(None)


class TextDialog(Dialog):
    """A dialog that returns typed text. With a `language`, as a suffix, it is a code editor."""

    BINDINGS = [SAVE]

    def __init__(
        self, title: str, text: str, about: str, accept: Accept | None, language: str | None
    ) -> None:
        rows = [Row(plain(about, "muted"))] if about else []
        super().__init__(title, rows, classes="tall" if language else "")
        self._accept, self._is_busy, self._draft = accept, False, (title, about, text)
        text = self.workbench.drafts.pop(self._draft, text)
        self.box = (
            Editor(text, language) if language else Composer(lambda _: self.action_save(), text)
        )

    def compose_inside(self) -> ComposeResult:
        yield from (self.rows, self.box)

    def begin(self) -> None:
        self.set_focus(self.box)
        self.rows.can_focus = False
        if isinstance(self.box, Editor):
            accept = keys(self, ["save accept"]) + hints({"^g": "$EDITOR"})
        else:
            accept = button(hints({"enter": "accept"}), "save")
            self.box.select_all()
        self.keys.show(accept, keys(self, ["back close"]))

    def action_back(self) -> None:
        """Close the dialog. It has the same text when it is next opened."""
        self.workbench.drafts[self._draft] = self.box.text
        self.close(None)

    action_detach = leave_box = action_back

    @background
    async def action_save(self) -> None:
        if self._is_busy:
            return
        self._is_busy, text = True, self.box.text
        try:
            if self._accept:
                await self._accept(text)
            self.close(text)
        except (WorkbenchError, OSError) as error:
            self.rows.show([Row(plain(f"✗ {error}", "bad"))])
            self.rows.display = True
        finally:
            self._is_busy = False


async def ask(
    app: BaseApp,
    title: str,
    text: str = "",
    about: str = "",
    accept: Accept | None = None,
    language: str | None = None,
) -> str | None:
    typed = await app.push_screen_wait(TextDialog(title, text, about, accept, language))
    return typed if isinstance(typed, str) else None


async def choose(
    app: BaseApp, title: str, rows: Sequence[Row], current: Hashable = None
) -> str | None:
    chosen = await app.push_screen_wait(Choice(title, rows, current))
    return chosen if isinstance(chosen, str) else None


async def confirm(app: BaseApp, title: str, about: str | Sequence[Row]) -> bool:
    rows = [Row(plain(about))] if isinstance(about, str) else about
    return bool(await app.push_screen_wait(Confirmation(title, rows)))


async def wait_for(
    app: BaseApp, title: str, about: str, work: Awaitable[_Result]
) -> _Result | None:
    """Await `work` while a dialog is shown. Escape cancels it, and returns None.

    The dialog absorbs keys, so that an early key cannot answer the dialog that follows.
    """
    dialog = Dialog(title, [Row(plain(about))])
    dialog.rows.shows_cursor = False
    shown = asyncio.ensure_future(app.push_screen_wait(dialog))
    working = asyncio.ensure_future(work)
    await asyncio.wait((shown, working), return_when=asyncio.FIRST_COMPLETED)
    if working.cancel():
        return None
    await dialog.has_begun.wait()
    dialog.close(None)
    await shown
    return await working

"""The app: its theme, its keys, its terminal, and which screen is up.

It starts with Textual alone. The rest of the package is imported once the goal box is showing.
"""

from __future__ import annotations

import asyncio
import shutil
import subprocess
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from textual import events
from textual.app import App
from textual.filter import ANSIToTruecolor, LineFilter

from workbench.errors import WorkbenchError
from workbench.text import one_line
from workbench.ui import themes
from workbench.ui.actions import VIEWS, Keymap
from workbench.ui.base import BaseScreen, WidgetMixin
from workbench.ui.dialogs import Accept, Choice, Confirmation, Dialog, TextDialog
from workbench.ui.help import help_rows
from workbench.ui.home import HomeScreen
from workbench.ui.palette import ActionFinder
from workbench.ui.render import Painter, line, plain
from workbench.ui.widgets.boxes import Box, Typed
from workbench.ui.widgets.rows import Row
from workbench.workspace.folders import config_folder

if TYPE_CHECKING:
    from workbench.ui.backend import Backend
    from workbench.ui.feed import Feed
    from workbench.ui.file_watcher import FileWatcher

_Result = TypeVar("_Result")
_CLIPBOARDS = (("pbcopy",), ("wl-copy",), ("xclip", "-selection", "clipboard"), ("xsel", "-bi"))


@dataclass(frozen=True)
class Opening:
    """How the app begins. Its functions are called on a thread."""

    backend: Callable[[], Backend]
    feed: Callable[[], Feed] | None = None
    is_demo: bool = False


@dataclass(frozen=True)
class Farewell:
    text: str = ""
    session: str | None = None
    """The one that `text` tells of."""
    error: WorkbenchError | None = None
    wants_demo: bool = False


class Workbench(App[Farewell], WidgetMixin):
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False  # we have our own, made from the table of actions
    backend: Backend

    def __init__(self, opening: Opening) -> None:
        super().__init__()
        self.opening = opening
        self.is_ready = asyncio.Event()
        self.keymap, self.painter = Keymap(), Painter(themes.fallback())
        self._theme_name, self._title = themes.chosen(), ""
        self.unsent: dict[str | None, tuple[str | None, str]] = {}
        """The recipient and the text left in each session's box and, under None, in the first."""
        self._watch: FileWatcher | None = None
        self._finder: ActionFinder | None = None
        self._last_fault: str | None = None
        self._faults = self._read_preferences()

    def on_mount(self) -> None:
        for fault in self._faults:
            self.tell(fault, is_fault=True)
        self.push_screen(HomeScreen(is_waiting=self.opening.feed is not None))

    def on_ready(self) -> None:
        self.run_worker(self._open())

    def on_unmount(self) -> None:
        self.set_title("")
        if self._watch:
            self._watch.close()
        if self.is_ready.is_set():
            self.backend.close()

    async def on_event(self, event: events.Event) -> None:
        """Keys are taken here, in order, so what is typed after `i` is never an action."""
        if not (isinstance(event, Typed) and not event.is_forwarded and await self._take(event)):
            await super().on_event(event)

    async def _take(self, event: Typed) -> bool:
        page = self.screen
        if isinstance(page, Dialog):
            await page.has_begun.wait()
        if isinstance(page, BaseScreen) and isinstance(event, events.Key) and page.take_key(event):
            await asyncio.sleep(0)  # the action may have a dialog to open for the next key
            return True
        return isinstance(page.focused, Box) and await page.focused.take(event)

    async def _open(self) -> None:
        try:
            self.backend = await asyncio.to_thread(self.opening.backend)
            self.is_ready.set()
            if self.opening.feed:
                await self.show(await asyncio.to_thread(self.opening.feed))
        except WorkbenchError as error:
            self.exit(Farewell(error=error))
            return
        from workbench.ui.file_watcher import FileWatcher

        self._watch = FileWatcher(self._reload_preferences)
        self._reload_preferences()

    async def show(self, feed: Feed, view: str = VIEWS[0]) -> None:
        module = await asyncio.to_thread(import_module, "workbench.ui.session.screen")
        await self.replace(module.SessionScreen(feed, view))

    async def open_session(self, session: str, view: str = VIEWS[0]) -> None:
        from workbench.ui.feed import Feed

        await self.show(await self.backend.errand(lambda project: Feed.of(project, session)), view)

    async def replace(self, page: BaseScreen) -> None:
        while len(self.screen_stack) > 2:  # Textual's own first screen, and one of ours
            await self.pop_screen()
        await self.switch_screen(page)

    async def ask(
        self,
        title: str,
        text: str = "",
        about: str = "",
        accept: Accept | None = None,
        language: str | None = None,
    ) -> str | None:
        typed = await self.push_screen_wait(TextDialog(title, text, about, accept, language))
        return typed if isinstance(typed, str) else None

    async def choose(self, title: str, rows: Sequence[Row], current: Hashable = None) -> str | None:
        chosen = await self.push_screen_wait(Choice(title, rows, current))
        return chosen if isinstance(chosen, str) else None

    async def confirm(self, title: str, about: str | Sequence[Row]) -> bool:
        rows = [Row(plain(about))] if isinstance(about, str) else about
        return bool(await self.push_screen_wait(Confirmation(title, rows)))

    async def wait_for(self, title: str, about: str, work: Awaitable[_Result]) -> _Result | None:
        """None if the user gives up. Nothing is typed meanwhile that could answer what follows."""
        dialog = Dialog(title, [Row(plain(about))])
        dialog.rows.shows_cursor = False
        shown = asyncio.ensure_future(self.push_screen_wait(dialog))
        working = asyncio.ensure_future(work)
        await asyncio.wait((shown, working), return_when=asyncio.FIRST_COMPLETED)
        if working.cancel():
            return None
        await dialog.has_begun.wait()
        dialog.close(None)
        await shown
        return await working

    @contextmanager
    def away(self) -> Iterator[None]:
        """Lend the terminal to another program. It is taken back whatever that raises."""
        error = None
        with nullcontext() if self.is_headless else self.suspend():
            try:
                yield
            except Exception as raised:  # noqa: BLE001 - `suspend` does not resume after one
                error = raised
        if error:
            raise error

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Our themes have no ANSI colours to convert, and looking for them is slow."""
        return [f for f in super().get_line_filters() if not isinstance(f, ANSIToTruecolor)]

    def toast(self, text: str, *, is_fault: bool) -> None:
        """A fault stays beside what follows it. Any other remark gives way."""
        if self._last_fault in (None, text):
            self.clear_notifications()
        self._last_fault = text if is_fault else None
        if is_fault:
            self.notify(text, severity="warning", timeout=10, markup=False)
        else:
            self.notify(text, markup=False)

    def copy(self, text: str) -> None:
        """No terminal says whether it took OSC 52, so the system's clipboard gets it too."""
        self.copy_to_clipboard(text.encode(errors="replace").decode())
        self.run_background(asyncio.to_thread(_to_system_clipboard, text))
        self.tell(f"Copied: {one_line(text, 40)}")

    def set_title(self, title: str) -> None:
        if self._driver and title != self._title:
            self._title = title
            self._driver.write(f"\x1b]2;{one_line(title)}\x07")

    async def do_palette(self) -> None:
        page = self.screen
        assert isinstance(page, BaseScreen)
        if self._finder:
            self._finder.start_over(page)
        else:
            self._finder = ActionFinder(page)
            self.install_screen(self._finder, "palette")
        if isinstance(name := await self.push_screen_wait(self._finder), str):
            page.reach(name)

    def do_help(self) -> None:
        self.push_screen(Dialog("Keys", help_rows(self.keymap), classes="tall"))

    def do_detach(self) -> None:
        self.exit(Farewell())

    async def action_quit(self) -> None:
        next(page for page in self.screen_stack if isinstance(page, BaseScreen)).do("detach")

    async def do_theme(self) -> None:
        rows = [Row(line(name), key=name) for name in themes.available()]
        before = self._theme_name
        chosen = await self.push_screen_wait(
            Choice("Theme", rows, before, preview=lambda row: self._wear(str(row.key)))
        )
        if isinstance(chosen, str):
            themes.choose(chosen)
        self._wear(chosen if isinstance(chosen, str) else before)

    def _wear(self, theme: str) -> None:
        self._theme_name = theme
        self._reload_preferences()

    def _reload_preferences(self) -> None:
        faults = self._read_preferences()
        for fault in set(faults) - set(self._faults):
            self.tell(fault, is_fault=True)
        self._faults = faults
        for page in self.screen_stack:
            if isinstance(page, BaseScreen) and page.is_mounted:
                page.update()
        if self._watch:
            self._watch.cover([config_folder(), themes.own_folder()])

    def _read_preferences(self) -> list[str]:
        faults = []
        try:
            self.keymap = Keymap.load()
        except WorkbenchError as error:
            self.keymap = Keymap()
            faults.append(f"{error} The usual keys are used.")
        try:
            palette = themes.load(self._theme_name)
        except WorkbenchError as error:
            palette = themes.fallback()
            faults.append(f"{error} The {themes.DEFAULT} theme is used.")
        # Textual redraws only for a theme of another name.
        if self.theme != (name := f"workbench-{hash(palette)}"):
            self.painter = Painter(palette)
            self.register_theme(palette.as_theme(name))
            self.theme = name
        return faults


def _to_system_clipboard(text: str) -> None:
    quiet = subprocess.DEVNULL
    for command in (command for command in _CLIPBOARDS if shutil.which(command[0])):
        with suppress(subprocess.SubprocessError):
            data = text.encode(errors="replace")
            subprocess.run(command, input=data, stdout=quiet, stderr=quiet, timeout=5, check=True)
            return

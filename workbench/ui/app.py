"""The app: it routes typed text, switches screens, and loads the theme and the keys.

It starts with Textual alone. The rest of the package is imported once the goal box is showing.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from textual import events
from textual.binding import Binding
from textual.filter import ANSIToTruecolor, LineFilter

from workbench.errors import WorkbenchError
from workbench.ui import desktop, themes
from workbench.ui.base import BaseApp, BaseScreen, ExitResult, background
from workbench.ui.dialogs import Choice, Dialog, ask
from workbench.ui.help import help_rows
from workbench.ui.home import HomeScreen
from workbench.ui.keys import VIEWS, Keymap, Section, Shortcut, shortcuts_of
from workbench.ui.navigation import ShowSession
from workbench.ui.palette import CommandPalette
from workbench.ui.render import Painter, line
from workbench.ui.widgets.boxes import Box
from workbench.ui.widgets.rows import Row, Rows
from workbench.workspace.folders import config_folder

if TYPE_CHECKING:
    from workbench import Summary
    from workbench.ui.backend import Backend
    from workbench.ui.feed import Feed
    from workbench.ui.file_watcher import FileWatcher
    from workbench.ui.session_watcher import SessionWatcher


@dataclass(frozen=True)
class Startup:
    """What the app opens. Its functions are called on a thread."""

    backend: Callable[[], Backend]
    feed: Callable[[], Feed] | None = None
    is_demo: bool = False
    is_bundle: bool = False


class Workbench(BaseApp):
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False  # ours also lists disabled actions, with the reason
    BINDINGS = [
        Section.ANYWHERE.bind("T", "theme", "theme", "Choose a theme"),
        Section.ANYWHERE.bind("ctrl+p", "palette", "palette", "Find any action by name"),
        Section.ANYWHERE.bind("?", "help", "keys", "Show the keys"),
        # These apply only if `keys.toml` has not given their keys another use.
        Binding("ctrl+q", "quit"),
        Binding("ctrl+c", "help_quit"),
    ]

    def __init__(self, startup: Startup) -> None:
        super().__init__(is_demo=startup.is_demo)
        self._startup, self._theme_name = startup, themes.chosen()
        self._watcher: FileWatcher | None = None
        self._palette: CommandPalette | None = None
        self._problems = self._read_theme()

    @classmethod
    def catalog(cls) -> dict[str, Shortcut]:
        """Return every shortcut of the app. This imports all of the screens."""
        from workbench.ui.catalog import all_shortcuts

        return all_shortcuts(cls)

    def on_mount(self) -> None:
        for problem in self._problems:
            self.toast(problem, is_error=True)
        self.push_screen(HomeScreen(is_waiting=self._startup.feed is not None))

    def on_ready(self) -> None:
        self.run_worker(self._open())

    def on_unmount(self) -> None:
        self.set_title("")
        if self._watcher:
            self._watcher.close()
        if self.is_ready.is_set():
            self.backend.close()

    async def on_event(self, event: events.Event) -> None:
        """Handle each key fully before the next, so that text typed after `i` runs no shortcut."""
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            await super().on_event(event)
            return
        self.note_key()
        if isinstance(self.screen, Dialog):
            await self.screen.has_begun.wait()
        if not (isinstance(self.focused, Box) and self.focused.take_text(event)):
            await super().on_event(event)
            await asyncio.sleep(0)  # an action's worker may have a dialog to open for the next key

    async def on_show_session(self, message: ShowSession) -> None:
        from workbench.ui.session.screen import SessionScreen

        await self._switch_to(SessionScreen(message.feed, message.view))

    async def on_show_home(self) -> None:
        await self._switch_to(HomeScreen())

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Skip the ANSI filter, which is slow. Our themes have no ANSI colours to convert."""
        return [f for f in super().get_line_filters() if not isinstance(f, ANSIToTruecolor)]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return not (self.screen.is_modal and action in shortcuts_of(type(self)))

    @background
    async def action_palette(self) -> None:
        page = self.page
        self._load_keys()
        if self._palette:
            self._palette.start_over(page)
        else:
            self._palette = CommandPalette(page)
            self.install_screen(self._palette, "palette")
        if isinstance(name := await self.push_screen_wait(self._palette), str):
            if (view := self.keymap.catalog[name].view) and not page.find_shortcut(name):
                await page.run_shortcut(view)
            await page.run_shortcut(name)

    def action_help(self) -> None:
        self._load_keys()
        self.push_screen(Dialog("Keys", help_rows(self.keymap), classes="tall"))

    @background
    async def action_theme(self) -> None:
        rows = [Row(line(name), key=name) for name in themes.available()]
        before = self._theme_name
        chosen = await self.push_screen_wait(
            Choice("Theme", rows, before, preview=lambda row: self._use_theme(str(row.key)))
        )
        if isinstance(chosen, str):
            themes.save_choice(chosen)
        self._use_theme(chosen if isinstance(chosen, str) else before)

    @background
    async def action_search(self) -> None:
        """Search the focused list.

        The action is here because the dialog contains a list, so a list cannot import the dialog.
        """
        if isinstance(rows := self.focused, Rows) and (
            text := await ask(self, "Search", rows.sought)
        ):
            rows.search(text)

    async def action_quit(self) -> None:
        await self.page.run_shortcut("detach")

    def action_help_quit(self) -> None:
        self.toast("Press ctrl+q to leave.")

    async def _open(self) -> None:
        try:
            self.backend = await asyncio.to_thread(self._startup.backend)
            self.sessions = None if self._startup.is_bundle else self._new_session_watcher()
            self.is_ready.set()
            await asyncio.to_thread(self.catalog)
            self._load_keys()
            if self.sessions:
                self.run_while_mounted(self.sessions.follow(self.between_keys))
            if self._startup.feed:
                self.post_message(
                    ShowSession(await asyncio.to_thread(self._startup.feed), VIEWS[0])
                )
        except WorkbenchError as error:
            self.exit(ExitResult(error=error))
            return
        from workbench.ui.file_watcher import FileWatcher

        self._watcher = FileWatcher(self._reload_preferences)
        self._reload_preferences()

    def _new_session_watcher(self) -> SessionWatcher:
        from workbench.ui.session_watcher import SessionWatcher

        def changed() -> None:
            for page in self._pages:
                page.sessions_changed()

        report = partial(self.toast, is_error=True)
        return SessionWatcher(
            self.backend, on_change=changed, on_need=self._announce, on_error=report
        )

    def _announce(self, summary: Summary, need: str) -> None:
        """Say that a session needs the user, unless they are looking at it."""
        from workbench.ui.session_watcher import title_of

        is_shown = any(page.session_id == summary.session for page in self._pages)
        if not is_shown:  # the screen of a session rings for its own questions
            self.bell()
        if not (is_shown and self.app_focus):
            self.run_background(desktop.notify(title_of(summary), need, self.write_to_terminal))

    @property
    def _pages(self) -> list[BaseScreen]:
        return [p for p in self.screen_stack if isinstance(p, BaseScreen) and p.is_mounted]

    async def _switch_to(self, page: BaseScreen) -> None:
        self._load_keys()
        while len(self.screen_stack) > 2:  # Textual's own first screen, and one of ours
            await self.pop_screen()
        await self.switch_screen(page)

    def _load_keys(self) -> None:
        """Load the catalog and `keys.toml` now, if startup has not loaded them yet."""
        if not self.keymap.catalog:
            self._reload_preferences()

    def _use_theme(self, theme: str) -> None:
        self._theme_name = theme
        self._reload_preferences()

    def _reload_preferences(self) -> None:
        problems = [*self._read_keys(), *self._read_theme()]
        for problem in set(problems) - set(self._problems):
            self.toast(problem, is_error=True)
        self._problems = problems
        for page in self._pages:
            page.update()
        if self._watcher:
            self._watcher.cover([config_folder(), themes.own_folder()])

    def _read_keys(self) -> list[str]:
        """Apply `keys.toml`, and return what is wrong with it."""
        problems = []
        try:
            self.keymap = Keymap.load(self.catalog())
        except WorkbenchError as error:
            self.keymap = Keymap(self.catalog())
            problems.append(f"{error} The default keys are used.")
        self.set_keymap(self.keymap.changes())
        return problems

    def _read_theme(self) -> list[str]:
        """Apply the chosen theme, and return what is wrong with it."""
        problems = []
        try:
            palette = themes.load(self._theme_name)
        except WorkbenchError as error:
            palette = themes.fallback()
            problems.append(f"{error} The {themes.DEFAULT} theme is used.")
        # Textual redraws only when the theme's name changes.
        if self.theme != (name := f"workbench-{hash(palette)}"):
            self.painter = Painter(palette)
            self.register_theme(palette.as_theme(name))
            self.theme = name
        return problems

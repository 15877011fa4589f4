"""The first screen: a goal box, and what a session started here would work with."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Vertical

from workbench.ui.base import BaseScreen
from workbench.ui.render import button, line
from workbench.ui.widgets.bar import Bar, hints, keys
from workbench.ui.widgets.boxes import Composer
from workbench.ui.widgets.rows import Row, Rows

if TYPE_CHECKING:
    from workbench.config.resolve import Flags

_NAME = line((" workbench", "title"))


class HomeScreen(BaseScreen):
    AUTO_FOCUS = ""

    def __init__(self, *, is_waiting: bool = False) -> None:
        """With `is_waiting` it only stands in while a session is read."""
        super().__init__()
        self._is_waiting, self._is_starting = is_waiting, False
        self._status, self._keys = Bar("status"), Bar("keys")
        self._box = Composer(self._send, placeholder="What should be done? A question is fine too.")
        self._facts, self._recent = Rows(id="facts"), Rows(id="recent", on_choose=self._open)

    def compose(self) -> ComposeResult:
        yield self._status
        if not self._is_waiting:
            with Vertical(id="home"), Vertical(id="welcome"):
                yield from (self._box, self._facts, self._recent)
            yield self._keys

    def on_mount(self) -> None:
        self._status.show(_NAME, line(("reading the log… " if self._is_waiting else "", "muted")))
        if not self._is_waiting:
            self._box.border_title, self._recent.border_title = "Goal", "Recent sessions"
            self._facts.can_focus = self._recent.display = False
            self._box.insert(self.workbench.unsent.pop(None, (None, ""))[1])
            self.set_focus(self._box)
            self.run_worker(self._look_around())

    def on_unmount(self) -> None:
        if self._box.text:
            self.workbench.unsent[None] = (None, self._box.text)

    def on_resize(self) -> None:
        self.update()

    def on_descendant_focus(self) -> None:
        self.update()

    def update(self) -> None:
        if self.focused is self._box:
            typing = hints({"enter": "start", "^j": "new line", "@": "path", "esc": "other keys"})
            self._keys.show(
                typing, keys(self, ["palette"]) + button(hints({"^q": "quit"}), "detach")
            )
        else:
            names = ["goal", "sessions", "runbook", "settings", "theme", "palette"]
            self._keys.show_keys(self, names, ["help", "detach quit"])

    def leave_box(self) -> None:
        self.set_focus(self._recent if self._recent.display else None)
        self.update()

    def performers(self) -> Iterable[object]:
        return (self.app,) if self._is_waiting else super().performers()

    def do_goal(self) -> None:
        self.set_focus(self._box)

    do_message = do_goal

    def do_back(self) -> None:
        self.app.clear_notifications()

    def do_sessions(self) -> None:
        if self._recent.display:
            self.set_focus(self._recent)
        else:
            self.tell("There are no sessions yet.")

    def do_demo(self) -> None:
        from workbench.ui.app import Farewell

        self.app.exit(Farewell(wants_demo=True))

    async def do_runbook(self) -> None:
        await self.workbench.is_ready.wait()
        from workbench.ui.views.runbook import RunbookScreen

        await self.app.push_screen_wait(RunbookScreen())
        await self._look_around()

    async def do_settings(self) -> None:
        """They hold for the sessions that are started before the app is closed."""
        await self.workbench.is_ready.wait()
        from workbench.control.preflight import preflight
        from workbench.ui.settings import change_one

        backend = self.workbench.backend

        async def change(flags: Flags) -> None:
            backend.flags = backend.flags.under(flags)

        outlook = await asyncio.to_thread(preflight, backend.repository, backend.flags)
        await change_one(self.workbench, outlook.settings, change, backend.flags)
        await self._look_around()

    async def _look_around(self) -> None:
        await self.workbench.is_ready.wait()
        await asyncio.to_thread(import_module, "workbench.ui.welcome")
        from workbench.control.preflight import preflight
        from workbench.ui.welcome import fact_rows, session_rows

        backend = self.workbench.backend
        with self.telling_faults():
            outlook = await asyncio.to_thread(preflight, backend.repository, backend.flags)
            self._status.show(_NAME + line(f"  {backend.repository.root.name}"))
            self._facts.show(fact_rows(outlook, backend.flags))
            self._box.paths = outlook.paths
            await backend.warm()
            recent = session_rows(await backend.sessions())
            self._recent.show(recent)
            self._recent.display, self._recent.styles.max_height = bool(recent), len(recent) + 2

    def _send(self, goal: str) -> None:
        if not self._is_starting:
            self._is_starting = self._box.read_only = True
            self.run_background(self._start(goal))

    async def _start(self, goal: str) -> None:
        self._box.border_subtitle = "starting…"
        try:
            await self.workbench.is_ready.wait()
            session = await self.workbench.backend.start(goal)
            self._box.clear()
            await self.workbench.open_session(session)
        finally:
            self._box.border_subtitle = ""
            self._is_starting = self._box.read_only = False

    def _open(self, row: Row) -> None:
        self.run_background(self.workbench.open_session(str(row.key)))

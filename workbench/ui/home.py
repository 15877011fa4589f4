"""The first screen: a goal box, and what a session started here would work with."""

from __future__ import annotations

import asyncio
from importlib import import_module

from textual.app import ComposeResult
from textual.containers import Vertical

from workbench.ui.base import BaseScreen, ExitResult, background
from workbench.ui.keys import (
    BACK,
    DETACH,
    GOAL,
    LOADED,
    MESSAGE,
    SESSIONS,
    SETTINGS,
    SHOW_VIEW,
    Section,
)
from workbench.ui.loaded import loaded_dialog
from workbench.ui.navigation import open_session
from workbench.ui.render import button, line
from workbench.ui.widgets.bar import Bar, hints, keys
from workbench.ui.widgets.prompt import Prompt
from workbench.ui.widgets.rows import Row, Rows
from workbench.ui.widgets.waiting import WaitingBar

_RECENT = 30
_NAME = line((" workbench", "title"))


class HomeScreen(BaseScreen):
    AUTO_FOCUS = ""
    BINDINGS = [
        GOAL,
        MESSAGE,
        SESSIONS,
        SETTINGS,
        LOADED,
        Section.SESSION.bind("m", "model", "model", "Choose the model for new sessions"),
        SHOW_VIEW["runbook"],
        Section.SESSION.bind("", "demo", "demo", "Watch a whole run, with no key and no network"),
        BACK,
        DETACH,
    ]

    def __init__(self, *, is_waiting: bool = False) -> None:
        """With `is_waiting`, the screen is only a placeholder while a session loads."""
        super().__init__()
        self._is_waiting, self._is_starting = is_waiting, False
        self._needs_model = self._has_facts = False
        self._status, self._waiting, self._keys = Bar("status"), WaitingBar(), Bar("keys")
        self._box = Prompt(self._send, placeholder="What should be done? A question is fine too.")
        self._facts, self._recent = Rows(id="facts"), Rows(id="recent", on_choose=self._open)

    def compose(self) -> ComposeResult:
        yield self._status
        if not self._is_waiting:
            yield self._waiting
            with Vertical(id="home"), Vertical(id="welcome"):
                yield from (self._box, self._box.completions, self._facts, self._recent)
            yield self._keys

    def on_mount(self) -> None:
        self._status.show(_NAME, line(("reading the log… " if self._is_waiting else "", "muted")))
        if not self._is_waiting:
            self._box.border_title, self._recent.border_title = "Goal", "Recent sessions"
            self._facts.can_focus = self._recent.display = False
            self._box.insert(self.workbench.unsent.pop(None, (None, ""))[1])
            self.set_focus(self._box)
            self.run_while_mounted(self._greet())

    def on_unmount(self) -> None:
        if self._box.text:
            self.workbench.unsent[None] = (None, self._box.text)

    def on_resize(self) -> None:
        self.update()

    def on_descendant_focus(self) -> None:
        self.update()

    def update(self) -> None:
        if self.focused is self._box:
            typing = hints(self._box.key_hints("start", "other keys"))
            self._keys.show(
                typing, keys(self, ["palette"]) + button(hints({"^q": "quit"}), "detach")
            )
        else:
            names = ["goal", "sessions", "model", "settings", "runbook", "theme", "palette"]
            self._keys.show_keys(self, names, ["help", "detach quit"])

    def sessions_changed(self) -> None:
        """List the sessions once the facts are shown, so that no row moves under the mouse."""
        if not (self._has_facts and (watcher := self.workbench.sessions)):
            return
        from workbench.ui.welcome import session_rows

        known = watcher.summaries[:_RECENT]
        self._box.earlier_texts = lambda: [goal for each in reversed(known) for goal in each.goals]
        self._recent.show(session_rows(known))
        self._recent.display, self._recent.styles.max_height = bool(known), len(known) + 2
        self._waiting.update()

    def leave_box(self) -> None:
        self.set_focus(self._recent if self._recent.display else None)
        self.update()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return not self._is_waiting or action == "detach"

    def action_goal(self) -> None:
        self.set_focus(self._box)

    action_message = action_goal

    def action_detach(self) -> None:
        self.app.exit(ExitResult())

    def action_back(self) -> None:
        self.app.clear_notifications()

    @background
    async def action_sessions(self) -> None:
        await self.workbench.is_ready.wait()
        from workbench.ui.inbox import show_inbox

        await show_inbox(self.workbench)

    @background
    async def action_loaded(self) -> None:
        await self.workbench.is_ready.wait()
        listing = await self.workbench.backend.inventory()
        await self.app.push_screen(
            loaded_dialog("Loaded for a new goal", listing.found, listing.problems)
        )

    @background
    async def action_demo(self) -> None:
        await self.workbench.is_ready.wait()
        self.app.exit(ExitResult(wants_demo=True))

    @background
    async def action_show_view(self, _: str) -> None:
        await self.workbench.is_ready.wait()
        from workbench.ui.views.runbook import RunbookScreen

        await self.app.push_screen_wait(RunbookScreen())
        await self._show_facts()

    @background
    async def action_settings(self) -> None:
        await self.workbench.is_ready.wait()
        from workbench.ui.settings import change_settings

        await change_settings(self.workbench)
        await self._show_facts()

    @background
    async def action_model(self) -> None:
        await self._choose_model()

    async def _choose_model(self) -> bool:
        """Ask for a model, save it in the user's own file, and return whether one was chosen."""
        await self.workbench.is_ready.wait()
        from workbench import Configuration
        from workbench.ui.model_picker import pick_model

        app, backend = self.workbench, self.workbench.backend
        if not self.is_active:
            return False
        if model := await pick_model(app, backend.flags, "your config", offers_demo=True):
            configuration = Configuration(backend.project)
            await asyncio.to_thread(configuration.save, "model", model)
            backend.flags = backend.flags.copy()
            backend.flags.pop("model", None)
            in_use = (await asyncio.to_thread(configuration.settings))["model"]
            saved = f"Saved {model} as your model."
            if in_use.value != model:
                backend.flags["model"] = model
                saved += " After you quit, `WORKBENCH_MODEL` will override it."
            self.toast(saved)
            await self._show_facts()
        return bool(model)

    async def _greet(self) -> None:
        await self._show_facts()
        if self._needs_model and not (self._box.text or self._is_starting):
            self.action_model()

    async def _show_facts(self) -> None:
        await self.workbench.is_ready.wait()
        await asyncio.to_thread(import_module, "workbench.ui.welcome")
        from workbench.ui.welcome import fact_rows, needs_model

        backend = self.workbench.backend
        with self.reporting_errors():
            checked = await asyncio.to_thread(backend.project.preflight, backend.flags)
            self._status.show(_NAME + line(f"  {backend.repository.root.name}"))
            self._facts.show(fact_rows(checked, backend.flags))
            self._box.paths, self._needs_model = checked.paths, needs_model(checked)
            self._has_facts = True
            self.sessions_changed()
            await backend.warm()
        if self.workbench.sessions:
            await self.workbench.sessions.refresh()

    def _send(self, goal: str) -> None:
        if not self._is_starting:
            self._is_starting = self._box.read_only = True
            self.run_background(self._start(goal))

    async def _start(self, goal: str) -> None:
        self._box.border_subtitle = "starting…"
        try:
            await self.workbench.is_ready.wait()
            if self._needs_model and not await self._choose_model():
                return
            session = await self.workbench.backend.start(goal, self._box.pasted_files(goal))
            self._box.clear()
            await open_session(self.workbench, session)
        finally:
            self._box.border_subtitle = ""
            self._is_starting = self._box.read_only = False

    def _open(self, row: Row) -> None:
        self.run_background(open_session(self.workbench, str(row.key)))

"""The settings form, which says where each value comes from and where a change is saved."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, cast

from textual.app import ComposeResult

from workbench import Configuration, RunFlags, Setting
from workbench.config.options import FLAGS, OPTIONS
from workbench.errors import WorkbenchError
from workbench.events.settings import Settings
from workbench.ui import setting_fields as fields
from workbench.ui.base import BaseApp, background
from workbench.ui.dialogs import ask, choose
from workbench.ui.finder import Finder, section
from workbench.ui.keys import Section
from workbench.ui.model_picker import pick_model
from workbench.ui.render import Spread, button, line, plain
from workbench.ui.widgets.bar import Bar, hints, keys
from workbench.ui.widgets.rows import Row

Place = Literal["session", "user", "repository"]
Configure = Callable[[RunFlags], Awaitable[object]]

_FILES: dict[Place, str] = {"user": "your config", "repository": "the repository"}
_LABEL_WIDTH = 30


class SettingsForm(Finder):
    """The settings of the sessions that this app will start. Each change is saved at once."""

    PLACES: Mapping[Place, str] = {"session": "this window", **_FILES}
    UNSAVED = "applies to the sessions that you start until you quit"
    BINDINGS = [
        Section.SETTINGS.bind("ctrl+t", "save_to", "save to", "Choose where changes are saved"),
        Section.SETTINGS.bind("ctrl+r", "unset", "unset", "Remove the saved value"),
    ]

    def __init__(self) -> None:
        super().__init__("Settings", "Search the settings")
        self.configuration = Configuration(self.workbench.backend.project)
        self.settings: dict[str, Setting] = {}
        self._place: Place = "session"
        self._places = Bar()

    def read(self) -> dict[str, Setting]:
        return self.configuration.settings(**self.workbench.backend.flags)

    async def apply(self, name: str, value: object, place: Place) -> None:
        """Make a change take effect. A flag would hide a value that was saved in a file."""
        backend = self.workbench.backend
        flags = {key: given for key, given in backend.flags.items() if key != name}
        own = {name: value} if place == "session" and value is not None else {}
        backend.flags = cast("RunFlags", flags | own)

    def compose_inside(self) -> ComposeResult:
        yield self._places
        yield from super().compose_inside()

    def begin(self) -> None:
        super().begin()
        change = hints({"↑↓": "move"}) + keys(self, ["open change", "save_to", "unset"])
        self.keys.show(change, keys(self, ["back close"]))
        self.action_place("session")

    def found(self) -> Sequence[Row]:
        rows: list[Row] = []
        for title, names in fields.groups().items():
            fitting = (
                self._row(self.settings[name])
                for name in names
                if name in self.settings and self.matches(title, name, fields.label_of(name))
            )
            rows += section(title, fitting, is_first=not rows)
        return rows or [Row(line(("No setting matches those words.", "muted")))]

    def moved(self) -> None:
        if not (setting := self._current):
            self.say(line(), line())
            return
        place, name = self._place_for(setting), setting.name
        where = self.UNSAVED
        if place != "session":
            where = f"is saved in {_short(self.configuration.path(place))}"
        if place == "repository":
            where = "is saved in .workbench/config.toml, in your checkout"
        why = "" if place == self._place else f"{self.PLACES[self._place]} cannot set it. "
        about = line((name, "accent"), "  ", OPTIONS[name].help)
        self.say(about, plain(f"{why.capitalize()}A change {where}.", "muted"))

    def choose(self, row: Row) -> None:
        self.run_background(self._reporting(self._edit(self.settings[str(row.key)])))

    def action_place(self, place: Place) -> None:
        self._place, shown = place, line(("   Save to ", "muted"))
        for one, title in self.PLACES.items():
            label = (f" ● {title} ", "chosen") if one == place else f" ○ {title} "
            shown += button(line(label), "place", one) + line(" ")
        self._places.show(shown)
        self.moved()

    def action_save_to(self) -> None:
        order = list(self.PLACES)
        self.action_place(order[(order.index(self._place) + 1) % len(order)])

    @background
    async def action_unset(self) -> None:
        if setting := self._current:
            await self._reporting(self._save(setting, None))

    @property
    def _current(self) -> Setting | None:
        return self.settings.get(str(self.rows.current.key)) if self.rows.current else None

    def _place_for(self, setting: Setting) -> Place:
        """Return where a change goes. That is the checkout only if the user has chosen so."""
        return next(place for place in (self._place, "user", "session") if place in setting.places)

    def _source(self, setting: Setting) -> str:
        return self.PLACES.get(cast("Place", setting.source), setting.source)

    def _row(self, setting: Setting) -> Row:
        label = f"{fields.label_of(setting.name):<{_LABEL_WIDTH - 1}} "
        source = (self._source(setting), "muted" if setting.source == "default" else "accent")
        value = fields.shown(setting.name, setting.value)
        return Row(Spread(line(label, value), line(source)), key=setting.name)

    async def _edit(self, setting: Setting) -> None:
        app, name, option = self.workbench, setting.name, OPTIONS[setting.name]
        label = fields.label_of(name)
        if option.type is bool:
            await self._save(setting, not setting.value)
        elif option.choices:
            rows = [Row(line(choice), key=choice) for choice in option.choices]
            if chosen := await choose(app, label, rows, str(setting.value)):
                await self._save(setting, chosen)
        elif name == "model":
            shared = {key: self.settings[key].value for key in ("api_base", "effort")}
            place = self.PLACES[self._place_for(setting)]
            if model := await pick_model(app, cast("RunFlags", shared), place):
                await self._save(setting, model)
        else:
            await ask(
                app,
                label,
                fields.as_text(setting.value),
                f"{option.help} {fields.how_to_type(name)}".strip(),
                accept=lambda text: self._save(setting, fields.from_text(name, text)),
            )

    async def _save(self, setting: Setting, value: object) -> None:
        name, place = setting.name, self._place_for(setting)
        if value is not None:
            value = await asyncio.to_thread(self.configuration.validate, name, value)
        if place != "session":
            await asyncio.to_thread(self.configuration.save, name, value, to=place)
        await self.apply(name, value, place)
        self.settings = await asyncio.to_thread(self.read)
        self.show_rows()
        now, label = self.settings[name], fields.label_of(name)
        done = f"{label} is {'not set' if value is None else 'saved'} in {self.PLACES[place]}."
        lines = [plain(f"✓ {done}", "good"), line()]
        if now.value != value and now.source not in (place, "default"):
            lines[1] = plain(f"The value in use comes from: {self._source(now)}.", "warning")
        self.say(*lines)

    async def _reporting(self, work: Awaitable[None]) -> None:
        try:
            await work
        except (WorkbenchError, OSError) as error:
            self.say(plain(f"✗ {error}", "bad"))


class SessionSettingsForm(SettingsForm):
    """The settings that a session which has started can change."""

    PLACES = {"session": "this session", **_FILES}
    UNSAVED = "applies to this session only"

    def __init__(self, settings: Settings, configure: Configure) -> None:
        super().__init__()
        self._values = {name: value for name, value in settings if name in FLAGS}
        self._configure = configure

    def read(self) -> dict[str, Setting]:
        """A session does not record its sources, so a value is credited to a file that has it."""
        usual = self.configuration.settings()
        return {
            name: usual[name] if usual[name].value == value else Setting(name, value, "session")
            for name, value in self._values.items()
        }

    async def apply(self, name: str, value: object, place: Place) -> None:
        if value is None:
            value = (await asyncio.to_thread(self.configuration.settings))[name].value
        if value is None and self._values[name] is not None:
            raise WorkbenchError(
                f"A session that has started cannot unset '{name}'.",
                "Give it another value instead.",
            )
        await self._configure(cast("RunFlags", {name: value}))
        self._values[name] = value


def _short(path: Path) -> str:
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)


async def change_settings(
    app: BaseApp, settings: Settings | None = None, configure: Configure | None = None
) -> None:
    """Show the form for a session, or else for the sessions that this app will start."""
    form = SessionSettingsForm(settings, configure) if settings and configure else SettingsForm()
    form.settings = await asyncio.to_thread(form.read)
    await app.push_screen_wait(form)

"""The dialog that lists the available models, and makes a test call to the chosen one."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from workbench import Configuration, ModelChoice, RunFlags
from workbench.errors import WorkbenchError
from workbench.ui.base import BaseApp, ExitResult
from workbench.ui.dialogs import confirm
from workbench.ui.finder import Finder, section
from workbench.ui.render import Spread, line, plain
from workbench.ui.widgets.bar import hints, keys
from workbench.ui.widgets.rows import Row

_SHOWN_OF_EACH = 5
_DEMO = "demo"
_NONE_FOUND = (
    "No key, local server or hosted agent was found. Set a key such as ANTHROPIC_API_KEY, "
    "OPENAI_API_KEY or GEMINI_API_KEY and start again, or type a model above."
)
_HOW_TO_TYPE = "Any other: type PROVIDER/NAME, or a name and then its server's address."


class ModelPicker(Finder):
    """A dialog that returns a `ModelChoice` which has passed its test."""

    def __init__(self, flags: RunFlags, saved_in: str, *, offers_demo: bool) -> None:
        super().__init__("Choose a model", "Search, or type any model's name")
        self._configuration = Configuration(self.workbench.backend.project)
        self._flags, self._offers_demo = flags, offers_demo
        self._about = f"Enter makes one short test call, and saves the model in {saved_in}."
        self._choices: list[ModelChoice] | None = None
        self._unfolded: set[str] = set()

    def begin(self) -> None:
        super().begin()
        self.say(plain(self._about, "muted"), plain(_HOW_TO_TYPE, "muted"))
        choose = hints({"↑↓": "move"}) + keys(self, ["open test and use"])
        self.keys.show(choose, keys(self, ["back not now"]))
        self.run_while_mounted(self._find())

    def found(self) -> Sequence[Row]:
        rows: list[Row] = []
        fitting = [one for one in self._choices or () if self.matches(one.model, one.source)]
        fitting.sort(key=lambda one: one.model != self.sought)
        for source, group in groupby(fitting, attrgetter("source")):
            rows += section(source, self._rows_of(source, list(group)), is_first=not rows)
        if self._choices is None:
            rows.append(Row(line(("Looking for keys, servers and agents…", "muted"))))
        elif not (rows or self.sought):
            rows.append(Row(plain(_NONE_FOUND, "warning")))
        if self.sought and all(one.model != self.sought for one in fitting):
            typed = _typed(self.sought)
            label = line(typed.model, f" at {typed.api_base}" if typed.api_base else "")
            rows += section("As typed", [Row(label, key=typed)], is_first=not rows)
        if self._offers_demo and self._choices is not None and not self.sought:
            demo = Spread(line("Watch the demo"), line(("needs no key and no network", "muted")))
            rows += section("Without a model", [Row(demo, key=_DEMO)], is_first=not rows)
        return rows

    def choose(self, row: Row) -> None:
        match row.key:
            case ModelChoice() as choice:
                self.run_exclusive(lambda: self._try(choice))
            case ("more", str(source)):
                self._unfolded.add(source)
                self.show_rows()
            case _:
                self.app.exit(ExitResult(wants_demo=True))

    def _rows_of(self, source: str, choices: Sequence[ModelChoice]) -> list[Row]:
        rows = [Row(Spread(line(c.model), line((c.note, "muted"))), key=c) for c in choices]
        if self.sought or source in self._unfolded or len(rows) <= _SHOWN_OF_EACH + 1:
            return rows
        more = line((f"{len(rows) - _SHOWN_OF_EACH} more…", "muted"))
        return [*rows[:_SHOWN_OF_EACH], Row(more, key=("more", source))]

    async def _find(self) -> None:
        try:
            self._choices = await asyncio.to_thread(self._configuration.models)
        except WorkbenchError as error:
            self._choices = []
            self.say(plain(f"✗ {error}", "bad"))
        self.show_rows()

    async def _try(self, choice: ModelChoice) -> None:
        self.say(plain(f"Testing {choice.model}…", "accent"), plain("Escape cancels.", "muted"))
        result = await self._configuration.try_model_async(choice, **self._flags)
        about = f"{result.message} {result.fix or ''}"
        if result.status == "ok":
            self.close(choice)
            return
        self.say(plain(f"✗ {about}", "bad"))
        if result.status == "warning" and await confirm(self.workbench, "Use it anyway?", about):
            self.close(choice)


def _typed(text: str) -> ModelChoice:
    """Read a name and perhaps an address. A server with an address speaks OpenAI's API."""
    name, _, address = text.rpartition(" ")
    if not (name and "://" in address):
        return ModelChoice(model=text)
    name = name.strip().removesuffix(" at")
    has_provider = name.startswith(("openai/", "ollama/", "ollama_chat/", "anthropic/", "gemini/"))
    return ModelChoice(model=name if has_provider else f"openai/{name}", api_base=address)


async def pick_model(
    app: BaseApp, flags: RunFlags, saved_in: str, *, offers_demo: bool = False
) -> str | None:
    """Ask for a model that works, and return the value of `model` that stands for it."""
    choice = await app.push_screen_wait(ModelPicker(flags, saved_in, offers_demo=offers_demo))
    if not isinstance(choice, ModelChoice):
        return None
    return await asyncio.to_thread(Configuration(app.backend.project).add_model, choice)

"""Key bindings that also describe themselves, and the user's changes to them.

A widget lists its shortcuts in `BINDINGS`, beside their `action_` methods. The footer, the palette
and the help are made from those lists.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, StrEnum
from functools import cache
from typing import Any

from textual.binding import Binding
from textual.keys import Keys

from workbench.errors import WorkbenchError
from workbench.text import suggestion
from workbench.ui.themes import read_toml
from workbench.workspace.folders import config_folder

VIEWS = ("chat", "diff", "plan", "claims", "timeline", "runbook")
_UNBOUND = "unbound"
"""A key that no terminal sends. Textual has no binding without a key."""


class Need(Enum):
    """A condition that an action needs. The value says why the action is disabled without it."""

    REPOSITORY = "A bundle is read-only."
    TASK = "No task is selected."
    QUESTION = "No question is open."
    YES_OR_NO = "This is not a yes-or-no question. Type a reply, or choose an option."
    CANDIDATES = "The selected task has no candidates. --best-of gives it several."
    AGENT = "Select a task whose agent is working."
    PLAN = "No plan is waiting for approval."
    COMMAND = "The question is not about an agent's command."
    RUNNING = "The session is not running."
    UNFINISHED = "The session has ended. A new goal or a message starts it again."
    STOPPED = "The session is running. Pause it first."
    CALL = "No agent has a pending call. Take a step first."
    PRESENT = "An earlier event is selected. Fork from it, or go to the live state."
    PAST = "The live state is already showing."
    WORK = "Nothing has landed yet."
    ROOM = "The view already has the full width in a terminal this small."


@dataclass(frozen=True)
class Shortcut(Binding):
    """A binding whose `id` is its name in `keys.toml`, and whose `tooltip` says what it does."""

    id: str = ""
    section: str = ""
    needs: tuple[Need, ...] = ()
    default_keys: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return self.id.replace("_", " ").capitalize()

    @property
    def view(self) -> str | None:
        """The view that this shortcut belongs to, if any."""
        return self.section.lower() if self.section.lower() in VIEWS else None


class Section(StrEnum):
    """A heading in the help."""

    ANYWHERE = "Anywhere"
    TASK = "Task"
    QUESTION = "Question"
    SESSION = "Session"
    DIFF = "Diff"
    PLAN = "Plan"
    TIMELINE = "Timeline"
    RUNBOOK = "Runbook"
    INBOX = "Inbox"
    SETTINGS = "Settings"
    LISTS = "Lists"

    def bind(
        self, keys: str, action: str, label: str, about: str, *needs: Need, id: str = ""
    ) -> Shortcut:
        """Return a shortcut in this section. Spaces separate its `keys`."""
        # Textual runs a priority binding before it reads the next key, which keeps keys in order.
        return Shortcut(
            _for_textual(keys.split()),
            action,
            label,
            priority=True,
            tooltip=about,
            id=id or action,
            section=self,
            needs=needs,
            default_keys=tuple(keys.split()),
        )


def _for_textual(keys: Iterable[str]) -> str:
    return ",".join("comma" if key == "," else key for key in keys) or _UNBOUND


# These are bound by more than one screen.
BACK = Section.ANYWHERE.bind("escape", "back", "back", "Close the dialog, or leave the text box")
DETACH = Section.ANYWHERE.bind(
    "q ctrl+q", "detach", "detach", "Quit. Running sessions continue in the background"
)
_YES_OR_NO = (Need.REPOSITORY, Need.QUESTION, Need.YES_OR_NO)
YES = Section.QUESTION.bind("y", "yes", "yes", "Answer yes", *_YES_OR_NO)
NO = Section.QUESTION.bind("n", "no", "no", "Answer no, with a reason", *_YES_OR_NO)
MESSAGE = Section.TASK.bind("i", "message", "message", "Write to the agent", Need.REPOSITORY)
GOAL = Section.TASK.bind("g", "goal", "goal", "Give a new goal", Need.REPOSITORY)
SESSIONS = Section.SESSION.bind(
    "S", "sessions", "inbox", "Open the inbox of all sessions", Need.REPOSITORY
)
LOADED = Section.SESSION.bind(
    "W", "loaded", "loaded", "List the loaded instructions, skills, commands and servers"
)
SETTINGS = Section.SESSION.bind(
    ",", "settings", "settings", "Change the model or any other setting", Need.REPOSITORY
)
SAVE = Section.RUNBOOK.bind("ctrl+s", "save", "save", "Save the runbook", Need.REPOSITORY)
SHOW_VIEW = {
    view: Section.ANYWHERE.bind(
        str(number), f"show_view('{view}')", view, f"Show the {view.title()} view", id=view
    )
    for number, view in enumerate(VIEWS, 1)
}


@cache
def shortcuts_of(widget: Any) -> dict[str, Shortcut]:
    """Return the shortcuts that a class declares or inherits, by name."""
    declared = (vars(base).get("BINDINGS", ()) for base in reversed(widget.__mro__))
    return {one.id: one for bindings in declared for one in bindings if isinstance(one, Shortcut)}


class Keymap:
    """The keys of each shortcut. A key that the user gives to one is taken from all others."""

    def __init__(
        self, catalog: Mapping[str, Shortcut], own: Mapping[str, tuple[str, ...]] | None = None
    ) -> None:
        self.catalog, self._own = catalog, own or {}
        self._taken = {key for keys in self._own.values() for key in keys}

    @classmethod
    def load(cls, catalog: Mapping[str, Shortcut]) -> Keymap:
        """Read the user's `keys.toml`, in which each line is like `drop = "D"`."""
        path, own = config_folder() / "keys.toml", {}
        named = {"space", *(key.value for key in Keys)}
        for name, value in read_toml(path).items() if path.exists() else ():
            if name not in catalog:
                raise WorkbenchError(
                    f"{path}: there is no action '{name}'.", suggestion(name, catalog)
                )
            own[name] = tuple(map(str, value if isinstance(value, list) else str(value).split()))
            for key in own[name]:
                if len(key) > 1 and key not in named:
                    raise WorkbenchError(
                        f"{path}: there is no key '{key}'.", suggestion(key, named)
                    )
        return cls(catalog, own)

    def keys(self, shortcut: Shortcut) -> tuple[str, ...]:
        usual = tuple(key for key in shortcut.default_keys if key not in self._taken)
        return self._own.get(shortcut.id, usual)

    def meanings(self, key: str) -> list[Shortcut]:
        return [shortcut for shortcut in self.catalog.values() if key in self.keys(shortcut)]

    def shown(self, shortcut: Shortcut | str) -> str:
        """Return a shortcut's first key, as the footer writes it."""
        keys = self.keys(self.catalog[shortcut] if isinstance(shortcut, str) else shortcut)
        return next(iter(keys), "").replace("ctrl+", "^").replace("escape", "esc")

    def changes(self) -> dict[str, str]:
        """Return the shortcuts whose keys are not the default, for `App.set_keymap`."""
        changed = (one for one in self.catalog.values() if self.keys(one) != one.default_keys)
        return {shortcut.id: _for_textual(self.keys(shortcut)) for shortcut in changed}

"""The base classes of the app, its screens and its widgets."""

from __future__ import annotations

import asyncio
import gc
import math
import re
import shutil
import subprocess
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Set
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar, cast

import textual.screen
from textual import events
from textual.app import App
from textual.binding import BindingsMap
from textual.dom import DOMNode, NoScreen
from textual.geometry import Region
from textual.notifications import SeverityLevel
from textual.reactive import Reactive
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import TextArea

from workbench.errors import WorkbenchError
from workbench.text import clip, one_line, printable
from workbench.ui import themes
from workbench.ui.keys import Keymap, Need, Section, Shortcut, shortcuts_of
from workbench.ui.render import Painter

if TYPE_CHECKING:
    from workbench.ui.backend import Backend
    from workbench.ui.session_watcher import SessionWatcher

# A key pressed just after a frame waits for two update periods, which is 33 ms by default.
# Setting TEXTUAL_FPS would also work, but every command that an agent runs would inherit that.
textual.screen.UPDATE_PERIOD = 0.002  # type: ignore[misc]

_CLIPBOARDS = (("pbcopy",), ("wl-copy",), ("xclip", "-selection", "clipboard"), ("xsel", "-bi"))
_WORTH_COPYING = re.compile(r"`|\b(?=[a-f]*\d)[0-9a-f]{7,}\b")
_KEY_SECONDS, _TYPING_SECONDS = 0.025, 0.25
"""How long a key takes to be drawn, and how long after one the next is expected."""
_FOREVER = 365 * 24 * 3600
_Widget = TypeVar("_Widget", bound="WidgetMixin")
_Arguments = ParamSpec("_Arguments")


@dataclass(frozen=True)
class ExitResult:
    """What the app returns when it closes."""

    text: str = ""
    session: str | None = None
    """The session that `text` is about."""
    error: WorkbenchError | None = None
    wants_demo: bool = False


class WidgetMixin(DOMNode):
    """Error reporting and background workers, for the app, its screens and its widgets."""

    @property
    def workbench(self) -> BaseApp:
        return cast("BaseApp", self.app)

    @property
    def page(self) -> BaseScreen:
        return cast("BaseScreen", self.screen)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        shortcut = shortcuts_of(type(self)).get(action)
        return not (shortcut and self.page.unmet_need(shortcut))

    def toast(self, text: str, *, is_error: bool = False) -> None:
        self.workbench.show_toast(clip(printable(text), 600), is_error=is_error)

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except (WorkbenchError, OSError) as error:
            self.toast(str(error), is_error=True)

    def run_background(self, work: Awaitable[object]) -> None:
        """Await `work` in a worker of the app, so that it may replace the screen that began it."""

        async def guarded() -> None:
            with self.reporting_errors(), suppress(NoScreen):  # the user has left the screen
                await work

        self.app.run_worker(guarded())

    def run_while_mounted(self, work: Awaitable[object]) -> None:
        """Await `work` in a worker of this widget, which ends when the widget is removed."""

        async def guarded() -> None:
            with suppress(NoScreen):  # a screen's widgets are removed before its workers are
                await work

        self.run_worker(guarded())

    def run_exclusive(self, work: Callable[[], Awaitable[object]]) -> None:
        """Await `work()` in a worker of this widget, cancelling the previous such worker."""

        async def guarded() -> None:
            with self.reporting_errors(), suppress(NoScreen):
                await work()

        self.run_worker(cast("Callable[[], None]", guarded), group="exclusive", exclusive=True)


def background(
    method: Callable[Concatenate[_Widget, _Arguments], Awaitable[object]],
) -> Callable[Concatenate[_Widget, _Arguments], None]:
    """Make an async action run in a worker, so that it can wait for a dialog while keys work."""

    @wraps(method)
    def start(self: _Widget, /, *arguments: _Arguments.args, **more: _Arguments.kwargs) -> None:
        self.run_background(method(self, *arguments, **more))

    return start


class BaseApp(App[ExitResult], WidgetMixin, inherit_bindings=False):
    """What screens and widgets may use of the app. They ask for anything else with a message."""

    backend: Backend
    """The backend, which is available once `is_ready` is set."""
    sessions: SessionWatcher | None = None
    """All of the repository's sessions, once `is_ready` is set. A bundle has none."""

    def __init__(self, *, is_demo: bool) -> None:
        super().__init__()
        self.is_demo, self.is_ready = is_demo, asyncio.Event()
        self.keymap, self.painter = Keymap({}), Painter(themes.fallback())
        self.unsent: dict[str | None, tuple[str | None, str]] = {}
        """The recipient and the unsent text of each session. The goal box's are under None."""
        self.drafts: dict[tuple[str, ...], str] = {}
        """The text of each dialog that was closed with Escape, by what the dialog first showed."""
        self._title = ""
        self._key_at, self._key_pressed = -math.inf, asyncio.Event()
        self._last_error: str | None = None

    def note_key(self) -> None:
        """Hold back background work and garbage collection until a key has been drawn."""
        self._key_at = time.monotonic()
        self._key_pressed.set()
        if gc.isenabled():
            gc.disable()
            asyncio.get_running_loop().call_later(_KEY_SECONDS, gc.enable)

    def on_unmount(self) -> None:
        gc.enable()

    async def between_keys(self) -> None:
        """Wait for a moment at which background work is unlikely to hold up a key.

        While the user is pressing keys, that is just after one has been drawn.
        """
        since = time.monotonic() - self._key_at
        if _KEY_SECONDS < since < _TYPING_SECONDS:
            self._key_pressed.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._key_pressed.wait(), _TYPING_SECONDS - since)
        await asyncio.sleep(max(self._key_at + _KEY_SECONDS - time.monotonic(), 0))

    def show_toast(self, text: str, *, is_error: bool) -> None:
        """Show a toast, which replaces the previous one unless that is an error.

        An error, a hash or a command to type stays until it is dismissed.
        """
        if self._last_error in (None, text):
            self.clear_notifications()
        self._last_error = text if is_error else None
        if is_error or _WORTH_COPYING.search(text):
            severity: SeverityLevel = "warning" if is_error else "information"
            text = f"{text}\n({self.keymap.shown('back') if self.keymap.catalog else 'esc'} closes)"
            self.notify(text, severity=severity, timeout=_FOREVER, markup=False)
        else:
            self.notify(text, markup=False)

    def copy(self, text: str) -> None:
        """Copy text. No terminal says whether OSC 52 worked, so the system's tool is used too."""
        self.copy_to_clipboard(text.encode(errors="replace").decode())
        self.run_background(asyncio.to_thread(_to_system_clipboard, text))
        if self._last_error is None:
            self.clear_notifications()
        self.notify(f"Copied: {one_line(text, 40)}", markup=False)

    def set_title(self, title: str) -> None:
        if title != self._title:
            self._title = title
            self.write_to_terminal(f"\x1b]2;{one_line(title)}\x07")

    def write_to_terminal(self, sequence: str) -> None:
        if self._driver:
            self._driver.write(sequence)

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Lend the terminal to another program, and take it back even after an exception."""
        error = None
        with nullcontext() if self.is_headless else self.suspend():
            try:
                yield
            except Exception as raised:  # noqa: BLE001 - `suspend` does not resume after one
                error = raised
        if error:
            raise error


class BaseScreen(Screen[object], WidgetMixin):
    """A screen that can run a shortcut by its name, and say why one is disabled."""

    # Textual's own `focused` repaints the whole screen whenever the focus moves.
    focused: Reactive[Widget | None] = Reactive(None, repaint=False)

    _chain: tuple[object, list[tuple[DOMNode, BindingsMap]]] | None = None

    @property
    def _binding_chain(self) -> list[tuple[DOMNode, BindingsMap]]:
        """The bindings in force, which Textual would otherwise work out again for every key."""
        key = (self.focused, self.workbench.keymap)
        if not self._chain or self._chain[0] != key:
            self._chain = key, super()._binding_chain
        return self._chain[1]

    def render_lines(self, crop: Region) -> list[Strip]:
        """Return one blank strip for every line, since a screen has no content of its own."""
        if self.get_line_filters():
            return super().render_lines(crop)
        return [Strip.blank(crop.width, self.rich_style)] * crop.height

    def update(self) -> None:
        """Redraw whatever may have changed, such as the keys or the theme."""

    @property
    def session_id(self) -> str | None:
        """The session that this screen shows, if any."""
        return None

    def sessions_changed(self) -> None:
        """Redraw what is shown of the repository's sessions."""

    def leave_box(self) -> None:
        """Move the focus on, after Escape in a text box or after its text was sent."""

    def met_needs(self) -> Set[Need]:
        return {Need.REPOSITORY}

    def shortcut_owners(self) -> Iterable[DOMNode | None]:
        """Return the nodes whose shortcuts apply now, the most specific first."""
        return (self.focused, self, self.app)

    def find_shortcut(self, name: str) -> tuple[DOMNode, Shortcut] | None:
        for owner in self.shortcut_owners():
            if owner is not None and (shortcut := shortcuts_of(type(owner)).get(name)):
                return owner, shortcut
        return None

    def shortcut_names(self) -> set[str]:
        kinds: list[type] = [type(owner) for owner in self.shortcut_owners()]
        return {name for kind in kinds for name in shortcuts_of(kind)}

    def unmet_need(self, shortcut: Shortcut) -> Need | None:
        met = self.met_needs() if shortcut.needs else set()
        return next((need for need in shortcut.needs if need not in met), None)

    def why_disabled(self, shortcut: Shortcut) -> str | None:
        if self.find_shortcut(shortcut.id):
            return need.value if (need := self.unmet_need(shortcut)) else None
        place = "a list" if shortcut.section == Section.LISTS else "a session"
        if shortcut.id in ("demo", "model"):
            place = "the screen that starts a session"
        if shortcut.section in (Section.INBOX, Section.SETTINGS):
            place = f"the {shortcut.section.lower()}"
        place = f"the {shortcut.section} view" if shortcut.view else place
        return f"'{shortcut.tooltip}' works in {place}."

    async def run_shortcut(self, name: str) -> None:
        """Run a shortcut that was clicked or chosen by name, or say why it is disabled."""
        found = self.find_shortcut(name)
        shortcut = found[1] if found else self.workbench.keymap.catalog[name]
        if reason := self.why_disabled(shortcut):
            self.toast(reason)
        elif found:
            await self.app.run_action(shortcut.action, found[0])

    async def on_key(self, event: events.Key) -> None:
        """Handle a key that no binding took: it is disabled, or its view lacks the focus."""
        key = event.character if event.is_printable and event.key != "space" else event.key
        meanings = self.workbench.keymap.meanings(key or "")
        if meanings and not (self.is_modal or isinstance(self.focused, TextArea)):
            best = min(
                meanings, key=lambda s: (not self.find_shortcut(s.id), bool(self.why_disabled(s)))
            )
            await self.run_shortcut(best.id)

    async def on_click(self, event: events.Click) -> None:
        """Handle a click on text that `button` has marked with a shortcut or with an action."""
        match event.style.meta.get("action"):
            case (name,):
                await self.run_shortcut(name)
            case (name, *arguments):
                await self.app.run_action(("", name, tuple(arguments)), self)


def _to_system_clipboard(text: str) -> None:
    quiet = subprocess.DEVNULL
    for command in (command for command in _CLIPBOARDS if shutil.which(command[0])):
        with suppress(subprocess.SubprocessError):
            data = text.encode(errors="replace")
            subprocess.run(command, input=data, stdout=quiet, stderr=quiet, timeout=5, check=True)
            return

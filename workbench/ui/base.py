"""What every widget and screen relies on: the theme, the keys, and how an action is carried out."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator, Set
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, cast

import textual.screen
from textual import events
from textual.dom import DOMNode, NoScreen
from textual.geometry import Region
from textual.reactive import Reactive
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import TextArea

from workbench.errors import WorkbenchError
from workbench.text import clip, printable
from workbench.ui.actions import ACTIONS, VIEWS, Action, Need

if TYPE_CHECKING:
    from workbench.ui.app import Workbench

# A key that comes just after a frame waits for two of these, which is 33 ms as Textual has it.
# Its TEXTUAL_FPS would do the same, but every command that an agent runs would inherit that.
textual.screen.UPDATE_PERIOD = 0.002  # type: ignore[misc]


class WidgetMixin(DOMNode):
    """Anything on the screen. One with a method `do_NAME` carries out the action of that name."""

    @property
    def workbench(self) -> Workbench:
        return cast("Workbench", self.app)

    @property
    def page(self) -> BaseScreen:
        return cast("BaseScreen", self.screen)

    def tell(self, text: str, *, is_fault: bool = False) -> None:
        self.workbench.toast(clip(printable(text), 600), is_fault=is_fault)

    @contextmanager
    def telling_faults(self) -> Iterator[None]:
        try:
            yield
        except (WorkbenchError, OSError) as error:
            self.tell(str(error), is_fault=True)

    def run_exclusive(self, work: Callable[[], Awaitable[object]]) -> None:
        """Like `later`, but it cancels what this last began that way."""

        async def guarded() -> None:
            with self.telling_faults(), suppress(NoScreen):
                await work()

        self.run_worker(cast("Callable[[], None]", guarded), group="instead", exclusive=True)

    def run_background(self, work: Awaitable[object]) -> None:
        """Go on with `work` while keys are answered."""

        async def guarded() -> None:
            with self.telling_faults(), suppress(NoScreen):  # the user has gone elsewhere
                await work

        self.app.run_worker(guarded())


class BaseScreen(Screen[object], WidgetMixin):
    """A screen. It finds who carries out each action, and says why when nobody can."""

    # Textual's own repaints the whole screen whenever the focus moves.
    focused: Reactive[Widget | None] = Reactive(None, repaint=False)

    def render_lines(self, crop: Region) -> list[Strip]:
        """It has no content or border of its own, so one strip serves for all its lines."""
        if self.get_line_filters():
            return super().render_lines(crop)
        return [Strip.blank(crop.width, self.rich_style)] * crop.height

    def performers(self) -> Iterable[object]:
        """Who may have a `do_` method, the most particular first."""
        return (self.focused, self, self.app)

    def update(self) -> None:
        """Something that it shows may have changed, such as the keys or the theme."""

    def leave_box(self) -> None:
        """Esc was pressed in a text box, or its text was sent."""

    def met(self) -> Set[Need]:
        return {Need.REPOSITORY}

    def offers(self, name: str) -> bool:
        return bool(self._method(name) or (name in VIEWS and self._method("view")))

    def why_not(self, action: Action) -> str | None:
        if not self.offers(action.name):
            place = "a list" if action.group == "Lists" else "a session"
            place = "the screen that starts a session" if action.name == "demo" else place
            place = f"the {action.group} view" if action.view else place
            return f"'{action.about}' works in {place}."
        met = self.met() if action.needs else set()
        return next((need.value for need in action.needs if need not in met), None)

    def do(self, name: str, *arguments: object) -> None:
        if name in VIEWS and self._method("view"):
            name, arguments = "view", (name,)
        if name in ACTIONS and (reason := self.why_not(ACTIONS[name])):
            self.tell(reason)
        elif method := self._method(name):
            with self.telling_faults():
                if inspect.isawaitable(work := method(*arguments)):
                    self.run_background(work)

    def reach(self, name: str) -> None:
        """Do an action, in its own view if it needs that."""
        if (view := ACTIONS[name].view) and not self.offers(name):
            self.do(view)
        self.do(name)

    def take_key(self, event: events.Key) -> bool:
        """Whether the key meant an action. A text box keeps the keys that it can use."""
        key = event.character if event.is_printable and event.key != "space" else event.key
        meanings = self.workbench.keymap.meanings(key or "")
        is_typing = isinstance(self.focused, TextArea)
        if is_typing:
            meanings = [
                a for a in meanings if self.works_in_text(a.name) and not event.is_printable
            ]
        if is_typing or self.is_modal:
            meanings = [action for action in meanings if self.offers(action.name)]
        if meanings:
            self.do(
                min(meanings, key=lambda a: (not self.offers(a.name), bool(self.why_not(a)))).name
            )
        return bool(meanings)

    @staticmethod
    def works_in_text(name: str) -> bool:
        return name in ("palette", "detach") or (
            name in ACTIONS and ACTIONS[name].view == "runbook"
        )

    def on_click(self, event: events.Click) -> None:
        if pressed := event.style.meta.get("do"):
            self.do(*pressed)

    def _method(self, name: str) -> Callable[..., object] | None:
        methods = (getattr(performer, f"do_{name}", None) for performer in self.performers())
        return next(filter(None, methods), None)

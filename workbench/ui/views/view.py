"""The base classes of the views."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, cast

from textual.containers import Container
from textual.geometry import Size
from textual.widget import Widget

from workbench.ui.base import WidgetMixin
from workbench.ui.view_state import ViewState
from workbench.ui.widgets.rows import Rows


class Pane(Container, WidgetMixin):
    keys: ClassVar[tuple[str, ...]] = ()
    """The actions that the footer offers while this pane is showing."""

    @property
    def main(self) -> Widget:
        """The widget that gets the focus."""
        raise NotImplementedError

    @property
    def room(self) -> Size:
        """The size of the enclosing frame, which is known before the pane is laid out."""
        return cast("Widget", self.parent).size

    @property
    def exit_message(self) -> str:
        """The message to print when the app closes, if any."""
        return ""

    def offered_keys(self) -> Sequence[str]:
        return self.keys

    def update(self) -> None:
        """Redraw from the current state. This is called only while the pane is showing."""

    def stream(self) -> None:
        """Redraw when only the streaming text of the steps in flight has changed."""


class View(Pane):
    """A pane that shows a session."""

    def __init__(self, view_state: ViewState) -> None:
        super().__init__()
        self.view_state, self.rows = view_state, Rows()

    @property
    def main(self) -> Widget:
        return self.rows

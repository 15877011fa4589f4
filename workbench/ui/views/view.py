"""What the views have in common."""

from __future__ import annotations

from typing import ClassVar, cast

from textual.containers import Container
from textual.geometry import Size
from textual.widget import Widget

from workbench.ui.base import WidgetMixin
from workbench.ui.view_state import ViewState
from workbench.ui.widgets.rows import Rows


class Pane(Container, WidgetMixin):
    keys: ClassVar[tuple[str, ...]] = ()
    """The actions that the footer offers while it is showing."""

    @property
    def main(self) -> Widget:
        """What gets the focus."""
        raise NotImplementedError

    @property
    def room(self) -> Size:
        """Its frame's size, which is known before it is itself laid out."""
        return cast("Widget", self.parent).size

    @property
    def exit_message(self) -> str:
        """What to tell the user when the app closes."""
        return ""

    def update(self) -> None:
        """The scene may have changed. This is called only while the view is showing."""

    def stream(self) -> None:
        """The same, where only the text of the steps in flight has changed."""


class View(Pane):
    """A pane that cannot do without a session."""

    def __init__(self, view_state: ViewState) -> None:
        super().__init__()
        self.view_state, self.rows = view_state, Rows()

    @property
    def main(self) -> Widget:
        return self.rows

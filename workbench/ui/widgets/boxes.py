"""Places to type in."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from os.path import commonpath

import click
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.widgets import TextArea
from textual.widgets.text_area import TextAreaTheme

from workbench.text import printable
from workbench.ui.base import WidgetMixin

Typed = events.Key | events.Paste

_EDITING = {binding.key: binding.action for binding in Binding.make_bindings(TextArea.BINDINGS)}
_SYNTAX = {
    **dict.fromkeys(("yaml.field", "json.label"), "code.name"),
    **dict.fromkeys(("number", "float", "boolean"), "code.number"),
    "comment": "code.comment",
    "punctuation.bracket": "muted",
    "punctuation.delimiter": "muted",
}


class Box(TextArea, WidgetMixin):
    """Tab takes the suggestion, Esc leaves, and ctrl+g opens the user's own editor."""

    def on_mount(self) -> None:
        self.cursor_blink = False  # so that an idle screen draws nothing
        self.notify_style_update()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        painter = self.workbench.painter
        if self.language and self.theme != (name := f"workbench-{hash(painter.palette)}"):
            styles = {capture: painter.style(style) for capture, style in _SYNTAX.items()}
            self.register_theme(TextAreaTheme(name, syntax_styles=styles))
            self.theme = name

    def get_line(self, line_index: int) -> Text:
        shown = super().get_line(line_index)
        shown.plain = "".join(c if c.isprintable() or c == "\t" else "\ufffd" for c in shown.plain)
        return shown

    async def take(self, event: Typed) -> bool:
        """Act on it now. Textual would let a letter overtake the Backspace typed before it."""
        if isinstance(event, events.Paste):
            self.put(printable(event.text))
        elif event.is_printable:
            self.put(event.character or "")
        elif not self.take_key(event.key):
            return event.key in _EDITING and await self.app.run_action(_EDITING[event.key], self)
        return True

    def put(self, text: str) -> None:
        if not self.read_only:
            self.replace(text, *self.selection, maintain_selection_offset=False)

    def take_key(self, key: str) -> bool:
        if key == "escape":
            self.page.leave_box()
        elif key == "tab" and self.suggestion:
            self.put(self.suggestion)
        elif key in ("tab", "enter") and self.language and not self.read_only:
            self.put("  " if key == "tab" else "\n" + " " * self._next_indent())
        elif key == "ctrl+g" and not self.read_only:
            self._edit_outside()
        else:
            return False
        return True

    def _next_indent(self) -> int:
        row, column = self.cursor_location
        before = self.document[row][:column]
        return len(before) - len(before.lstrip(" ")) + 2 * before.endswith((":", ": "))

    def _edit_outside(self) -> None:
        try:
            with self.workbench.away():
                edited = click.edit(self.text, extension=f".{self.language or 'md'}")
        except click.ClickException as error:
            self.tell(f"{error.message}. Set $EDITOR to your editor.", is_fault=True)
            return
        if edited is not None:
            place, text = self.cursor_location, edited if self.language else edited.rstrip("\n")
            self.replace(text, (0, 0), self.document.end)
            self.move_cursor(place if self.language else self.document.end)


class Composer(Box):
    """Enter sends, ctrl+j adds a line, and `@` completes a path."""

    def __init__(self, send: Callable[[str], None], text: str = "", placeholder: str = "") -> None:
        self.paths: Sequence[str] = ()
        """Sorted."""
        super().__init__(text, placeholder=placeholder, highlight_cursor_line=False)
        self._send = send

    def take_key(self, key: str) -> bool:
        if key == "enter":
            self._send(self.text)
        elif key in ("ctrl+j", "shift+enter"):
            self.put("\n")
        else:
            return super().take_key(key)
        return True

    def update_suggestion(self) -> None:
        row, column = self.cursor_location
        typed = re.search(r"(?:^|\s)@(\S*)$", self.document[row][max(column - 300, 0) : column])
        self.suggestion = self._rest_of(typed[1]) if typed else ""

    def _rest_of(self, start: str) -> str:
        """As far as all the matching paths agree or, failing that, the first's next name."""
        first, end = (bisect_left(self.paths, start + last) for last in ("", "\U0010ffff"))
        if first == end:
            return ""
        one, other = (self.paths[index].removeprefix(start) for index in (first, end - 1))
        return printable(commonpath([one, other]) or "".join(one.partition("/")[:2]))

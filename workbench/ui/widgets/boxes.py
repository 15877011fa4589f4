"""Text boxes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import click
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import TextArea
from textual.widgets.text_area import TextAreaTheme

from workbench.text import printable
from workbench.ui.base import WidgetMixin

_SYNTAX = {
    **dict.fromkeys(("yaml.field", "json.label"), "code.name"),
    **dict.fromkeys(("number", "float", "boolean"), "code.number"),
    **dict.fromkeys(("keyword", "keyword.function", "keyword.return"), "code.keyword"),
    **dict.fromkeys(("function", "class"), "code.name"),
    "comment": "code.comment",
    "punctuation.bracket": "muted",
    "punctuation.delimiter": "muted",
}
_LANGUAGES = {"yaml": "yaml", "yml": "yaml", "py": "python", "js": "javascript", "go": "go"}
_LANGUAGES |= {"rs": "rust", "java": "java"}


class Box(TextArea, WidgetMixin):
    """A text box. Tab completes, Escape leaves, and ctrl+g opens the user's own editor."""

    # With priority, a Backspace takes effect before the letter that is typed after it.
    BINDINGS = [
        *(replace(binding, priority=True) for binding in Binding.make_bindings(TextArea.BINDINGS)),
        Binding("escape", "leave", priority=True),
        Binding("tab", "complete", priority=True),
        Binding("enter", "new_line", priority=True),
        Binding("ctrl+g", "edit_outside", priority=True),
    ]

    _styled: TextAreaTheme | None = None

    @property
    def suffix(self) -> str | None:
        """The file suffix of the code that the box holds, or None if it holds prose."""
        return self.language

    def on_mount(self) -> None:
        self.cursor_blink = False  # so that an idle screen draws nothing
        self.notify_style_update()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._styled = None
        painter = self.workbench.painter
        if self.language and self.theme != (name := f"workbench-{hash(painter.palette)}"):
            styles = {capture: painter.style(style) for capture, style in _SYNTAX.items()}
            self.register_theme(TextAreaTheme(name, syntax_styles=styles))
            self.theme = name

    def render_lines(self, crop: Region) -> list[Strip]:
        """Apply the CSS to the theme only when either has changed, and not for every frame."""
        is_styled, self._styled = self._styled is self._theme, self._theme
        return Widget.render_lines(self, crop) if is_styled else super().render_lines(crop)

    def get_line(self, line_index: int) -> Text:
        shown = super().get_line(line_index)
        shown.plain = "".join(c if c.isprintable() or c == "\t" else "\ufffd" for c in shown.plain)
        return shown

    def check_consume_key(self, key: str, character: str | None = None) -> bool:
        return key == "escape" or (character is not None and character.isprintable())

    def take_text(self, event: events.Key | events.Paste) -> bool:
        """Insert a character or a paste now, and return whether `event` was one."""
        if isinstance(event, events.Paste):
            self.put(printable(event.text))
        elif event.is_printable:
            self.put(event.character or "")
        else:
            return False
        return True

    def action_leave(self) -> None:
        self.page.leave_box()

    def action_complete(self) -> None:
        """Take the suggestion, or indent. Only an empty or read-only box passes the focus on."""
        if self.read_only or not (self.text or self.suffix):
            self.screen.focus_next()
        elif self.suggestion or self.suffix:
            self.put(self.suggestion or "  ")

    def action_new_line(self) -> None:
        self.put("\n" + " " * (self._next_indent() if self.suffix else 0))

    def put(self, text: str) -> None:
        if not self.read_only:
            self.replace(text, *self.selection, maintain_selection_offset=False)

    def _next_indent(self) -> int:
        row, column = self.cursor_location
        before = self.document[row][:column]
        return len(before) - len(before.lstrip(" ")) + 2 * before.endswith((":", ": "))

    def action_edit_outside(self) -> None:
        if self.read_only:
            return
        try:
            with self.workbench.suspended():
                edited = click.edit(self.text, extension=f".{self.suffix or 'md'}")
        except click.ClickException as error:
            self.toast(f"{error.message}. Set $EDITOR to your editor.", is_error=True)
            return
        if edited is not None:
            place, text = self.cursor_location, edited if self.suffix else edited.rstrip("\n")
            self.replace(text, (0, 0), self.document.end)
            self.move_cursor(place if self.suffix else self.document.end)


class Editor(Box):
    """A box for code, which is highlighted if Textual has a grammar for it."""

    def __init__(self, text: str, suffix: str) -> None:
        self._suffix, language = suffix, _LANGUAGES.get(suffix)
        super().__init__(text, language=language, show_line_numbers=True)

    @property
    def suffix(self) -> str:
        return self._suffix


class Composer(Box):
    """A box for a short text. Enter sends it, and ctrl+j adds a line."""

    BINDINGS = [
        Binding("enter", "send", priority=True),
        Binding("ctrl+j,shift+enter", "new_line", priority=True),
    ]

    def __init__(
        self, send: Callable[[str], object], text: str = "", placeholder: str = ""
    ) -> None:
        super().__init__(text, placeholder=placeholder, highlight_cursor_line=False)
        self._send = send

    def action_send(self) -> None:
        self._send(self.text)

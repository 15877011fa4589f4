"""Turning text into lines of the screen. Styles are named by meaning, and the theme colours them.

Nothing here reads markup, so outside text is always shown as typed.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from rich.theme import Theme
from textual.color import Color
from textual.content import Content

from workbench.text import printable
from workbench.ui.themes import Palette


@dataclass(frozen=True)
class Spread:
    """A line with text at each end. If both do not fit, the left text is truncated."""

    left: Text
    right: Text


@dataclass(frozen=True)
class Columns:
    """Labels, each beside a text that may wrap. A Rich table takes ten times as long to draw."""

    rows: Sequence[tuple[Text, Text]]
    label_width: int
    indent: int = 0


@dataclass(frozen=True)
class Stack:
    """Several things, each below the one before."""

    parts: Sequence[Drawable]


Drawable = RenderableType | Spread | Columns | Stack
Line = tuple[Segment, ...]


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def line(*parts: str | Text | tuple[str, str]) -> Text:
    """Join `parts` into one line that is truncated to fit. A pair is a text and its style."""
    joined = Text(no_wrap=True, overflow="ellipsis")
    for part in parts:
        if isinstance(part, Text):
            joined.append_text(part)
        else:
            text, style = (part, "") if isinstance(part, str) else part
            joined.append(printable(text[:1000]).replace("\n", " ").replace("\t", " "), style)
    return joined


def button(text: Text, action: str, *arguments: str | int | None) -> Text:
    """Mark `text` so that a click runs a shortcut or, with arguments, an action of the screen."""
    text.apply_meta({"action": (action, *arguments)})
    return text


def labelled(label: Text, text: Text, width: int | None = None) -> Columns:
    return Columns([(label, text)], label.cell_len if width is None else width)


def facts(width: int, indent: int = 0, **values: str | Text | None) -> Columns:
    """Return a table of names and values, leaving out the empty values."""
    given = {name.replace("_", " "): value for name, value in values.items() if value}
    texts = {name: v if isinstance(v, Text) else plain(v) for name, v in given.items()}
    return Columns([(plain(name, "muted"), text) for name, text in texts.items()], width, indent)


class Painter:
    def __init__(self, palette: Palette) -> None:
        self.palette = palette
        self._console = Console(
            theme=Theme(_styles(palette)), markup=False, emoji=False, highlight=False
        )

    def style(self, name: str) -> Style:
        return self._console.get_style(name)

    def content(self, text: Text) -> Content:
        """Convert `text` for Textual to draw, as in a border's title."""
        return Content.from_rich_text(text, self._console)

    def lines(self, content: Drawable, width: int, style: str = "") -> list[Line]:
        lines = self._lines(content, max(width, 1))
        return [self.over(style, line) for line in lines] if style else [*lines]

    def over(self, style: str, line: Line) -> Line:
        """Return `line` with `style` applied beneath its own styles."""
        return tuple(Segment.apply_style(line, self.style(style)))

    def _lines(self, content: Drawable, width: int) -> Iterator[Line]:
        match content:
            case Text() if content.no_wrap:
                yield self._fitted(content, width)
            case Text():
                fits = content.cell_len <= width and content.plain.isprintable()
                parts = [content] if fits else content.wrap(self._console, width, overflow="fold")
                yield from (self._fitted(part, width) for part in parts)
            case Spread(left, right):
                right = line(" ", right) if right else right
                room = max(width - right.cell_len, 0)
                yield self._fitted(left, room) + self._fitted(right, width - room)
            case Stack(parts=below):
                for part in below:
                    yield from self._lines(part, width)
            case Columns(rows, label_width, indent):
                margin = min(indent + label_width + 1, width - 1)
                for label, text in rows:
                    lead = self._fitted(line(" " * indent, label), margin)
                    for rest in self._lines(text, width - margin):
                        yield lead + rest
                        lead = blank(margin)
            case _:
                options = self._console.options.update(width=width, height=None)
                yield from map(tuple, self._console.render_lines(content, options))

    def _fitted(self, text: Text, width: int) -> Line:
        if not (width and text):
            return blank(width)
        text = line(text) if text.style else text  # `render` would ignore the text's base style
        segments, room = tuple(text.render(self._console)), width - text.cell_len
        if room >= 0:
            return segments + blank(room)
        kept = Segment.adjust_line_length(list(segments), width - 1)
        return (*kept, Segment("…", kept[-1].style if kept else None))


def blank(width: int) -> Line:
    return (Segment(" " * width),) if width else ()


def _styles(palette: Palette) -> dict[str, str]:
    def tint(colour: str, strength: float) -> str:
        return Color.parse(palette.background).blend(Color.parse(colour), strength).hex6

    headings = {f"markdown.h{level}": f"bold {palette.accent}" for level in range(1, 7)}
    return headings | {
        "muted": palette.muted,
        "accent": palette.accent,
        "good": palette.good,
        "warning": palette.warning,
        "bad": palette.bad,
        "rule": palette.border,
        "title": f"bold {palette.accent}",
        "key": f"bold {palette.accent}",
        "chosen": f"bold {palette.background} on {palette.accent}",
        "alert": f"bold {palette.background} on {palette.warning}",
        "problem": f"underline {palette.bad}",
        "cursor": f"on {tint(palette.accent, 0.16)}",
        "added": f"on {tint(palette.good, 0.14)}",
        "removed": f"on {tint(palette.bad, 0.14)}",
        "selected": f"on {tint(palette.accent, 0.4)}",
        "added.word": f"bold on {tint(palette.good, 0.36)}",
        "removed.word": f"bold on {tint(palette.bad, 0.36)}",
        "raised": f"on {palette.surface}",
        "code.keyword": palette.keyword,
        "code.name": palette.accent,
        "code.string": palette.warning,  # green is for what was added
        "code.number": palette.warning,
        "code.comment": f"italic {palette.muted}",
        "markdown.code": f"{palette.keyword} on {palette.surface}",
        "markdown.block_quote": palette.muted,
        "markdown.hr": palette.border,
        "markdown.item.bullet": palette.accent,
        "markdown.item.number": palette.accent,
        "markdown.link": palette.accent,
        "markdown.link_url": f"underline {palette.accent}",
        "markdown.table.border": palette.border,
        "markdown.table.header": "bold",
    }

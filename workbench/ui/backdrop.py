"""Dimming the screen behind a dialog. Textual's own dimming takes 20 ms for every frame."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter
from textual.screen import Screen
from textual.strip import Strip


def backdrop(behind: Screen[object], overlay: Color, filters: Sequence[LineFilter]) -> list[Strip]:
    strips = behind._compositor.render_strips()
    return [_line(tuple(strip), overlay, tuple(filters)) for strip in strips]


@lru_cache(maxsize=256)
def _line(segments: tuple[Segment, ...], overlay: Color, filters: tuple[LineFilter, ...]) -> Strip:
    strip = Strip(Segment(text, style and _dimmed(style, overlay)) for text, style, _ in segments)
    for line_filter in filters:
        strip = strip.apply_filter(line_filter, overlay)
    return strip


@lru_cache(maxsize=1024)
def _dimmed(style: Style, overlay: Color) -> Style:
    """Return a dimmed copy of `style`, without the metadata that makes text clickable."""
    text, ground = (
        colour and (Color.from_rich_color(colour) + overlay).rich_color
        for colour in (style.color, style.bgcolor)
    )
    return Style(color=text, bgcolor=ground, bold=style.bold)

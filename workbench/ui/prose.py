"""Code and Markdown, in the theme's colours."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import PurePosixPath

from markdown_it import MarkdownIt
from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import is_token_subtype
from pygments.util import ClassNotFound
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown
from rich.padding import Padding
from rich.text import Text

from workbench.text import printable
from workbench.ui.render import plain

LONG = 4000
"""The maximum number of characters that are laid out at once."""

_STYLES = (
    (token.Comment, "code.comment"),
    (token.Keyword, "code.keyword"),
    (token.Operator.Word, "code.keyword"),
    (token.String, "code.string"),
    (token.Number, "code.number"),
    *((kind, "code.name") for kind in (token.Name.Function, token.Name.Class, token.Name.Tag)),
    (token.Generic.Heading, "title"),
)
_PLAIN_PARAGRAPH = re.compile(r"[A-Za-z][^\n\\`*_\[<&~]*")
# With HTML off, `List<int>` stays as it was written.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def highlighted(code: str, name: str) -> Text:
    """Return `code` with syntax highlighting. `name` is the name of a file or of a language."""
    code, lexer = printable(code), _lexer(PurePosixPath(name).name)
    text = Text(code, overflow="fold", tab_size=4)
    for start, kind, value in lexer.get_tokens_unprocessed(f"{code}\n") if lexer else ():
        if style := _style_of(kind):
            text.stylize(style, start, start + len(value))
    return text


def pieces(text: str) -> Iterator[str]:
    """Split `text` into parts that are quick to lay out, at line breaks where possible."""
    start = 0
    while len(text) - start > LONG:
        end = text.rfind("\n", start, start + LONG)
        yield text[start : end if end >= 0 else start + LONG]
        start = end + 1 if end >= 0 else start + LONG
    yield text[start:]


@cache
def _style_of(kind: token._TokenType) -> str | None:
    return next((style for family, style in _STYLES if is_token_subtype(kind, family)), None)


@lru_cache(maxsize=256)
def _lexer(name: str) -> Lexer | None:
    for find in (get_lexer_for_filename, get_lexer_by_name):
        with suppress(ClassNotFound):
            return find(name)
    return None


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Padding(highlighted(str(self.text).rstrip(), self.lexer_name), (0, 1), style="raised")


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


def prose(text: str) -> RenderableType:
    """Render Markdown. Most messages are one plain paragraph, and those skip the parser."""
    return plain(text) if _PLAIN_PARAGRAPH.fullmatch(text) else _Prose(text)


class _Prose(Markdown):
    elements = Markdown.elements | {"fence": _Code, "code_block": _Code, "heading_open": _Heading}

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(printable(text))

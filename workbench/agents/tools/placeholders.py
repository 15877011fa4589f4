"""Finding a placeholder, such as `# rest unchanged`, that an edit put in place of real text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from workbench.workspace.file_text import LINE

_MAX_LINE = 200
_MAX_WORDS = 14

_HINT = re.compile(
    r"\.\.\.|…|\b(?:rest|remain|exist|unchanged|unmodified|untouched|same|previous|original|other"
    r"|omitted|elided|brevity|before|as.is|no change)"
)
"""Matches part of every placeholder, and so rules out most lines quickly."""
_COMMENT_START = re.compile(r"(?:^|[\s{(>;])(?://+|/\*+|#+|--+|<!--|;+|%+|\(\*|\{[-#]|<%#|@\*)")
_NOT_CODE = re.compile(r"[\w\s.,…'\"/()\[\]<>*!:&-]*")
_ELLIPSIS = re.compile(r"^\W*(?:\.\.\.|…)|(?:\.\.\.|…)\W*$")
_CONTENT = (
    r"(?:code|file|contents?|implementations?|logic|body|functions?|methods?|class(?:es)?|imports?"
    r"|tests?|cases|fields|properties|config(?:uration)?|settings|styles|rules|routes|sections?"
    r"|lines|text|document|module|component|script|entries|definitions|handlers|dependencies)"
)
_EARLIER = r"(?:existing|previous|original|remaining|other|unchanged)"
_KEPT = (
    r"(?:unchanged|unmodified|untouched|omitted|elided|as (?:before|is|it was)"
    r"|(?:remains?|stays?) the same|for brevity)"
)
_PLACE = r"(?: (?:goes |go |continues |follows )?(?:here|below|above))?"
_PHRASES = (
    rf"(?:rest|remainder) of (?:\w+ ){{0,3}}{_CONTENT}",
    rf"{_EARLIER} (?:\w+ ){{0,2}}{_CONTENT}(?= (?:go|here|below|above|continues|follows))",
    r"(?:existing|previous|original|remaining|unchanged) (?:code|contents?|implementation|logic)",
    rf"keep (?:the |all )?(?:rest|{_EARLIER} (?:\w+ )?{_CONTENT})",
    rf"(?:rest|remainder|everything|{_EARLIER}|(?:\w+ )?{_CONTENT})(?: \w+){{0,8}} {_KEPT}",
    rf"(?:same )?{_KEPT}(?: for brevity)?",
    r"same (?:\w+ )?as (?:before|the original)",
    r"no changes?(?: \w+){0,2}(?= (?:here|below|above))",
)
_PHRASE = re.compile(rf"(?:the |all |your |keep |keep the )?(?:{'|'.join(_PHRASES)}){_PLACE}")
"""Matches the lower-case words of a whole placeholder that has no ellipsis."""
_BESIDE_AN_ELLIPSIS = re.compile(
    rf"\b(?:rest|remainder|same|more|snip|truncated|etc|so on|{_EARLIER}|{_KEPT}|{_CONTENT})\b"
)


@dataclass(frozen=True)
class Omission:
    """The first placeholder that an edit added, and how many lines its placeholders replaced."""

    line: int
    placeholder: str
    removed: int


def has_placeholder(text: str) -> bool:
    return any(map(_is_placeholder, text.split("\n")))


def find_omission(before: str, after: str) -> Omission | None:
    """Return the new placeholders in `after` that stand where lines of `before` were removed."""
    old, new = ([line.strip() for line in LINE.findall(text)] for text in (before, after))
    had, has = Counter(old), Counter(new)
    gone, fresh = had - has, has - had
    rows: list[int] = []
    total = 0
    for old_rows, new_rows in _gaps(old, new, had, has):
        marks = [row for row in new_rows if new[row] in fresh and _is_placeholder(new[row])]
        if not marks:
            continue
        dropped = Counter(old[row] for row in old_rows) - Counter(new[row] for row in new_rows)
        dropped &= gone
        removed = sum(n for line, n in dropped.items() if line and not _is_placeholder(line))
        added = sum(bool(new[row]) and new[row] not in had for row in new_rows) - len(marks)
        # One line for another is an ordinary change, and a bare `# ...` is common in examples.
        is_worded = any(re.search(r"\w", _comment_text(new[row])) for row in marks)
        if removed > added or (is_worded and removed > 1):
            rows += marks
            total += dropped.total()
    return Omission(rows[0] + 1, new[rows[0]], total) if rows else None


def _gaps(
    old: Sequence[str], new: Sequence[str], had: Counter[str], has: Counter[str]
) -> Iterator[tuple[range, range]]:
    """Yield the rows of both texts between the lines that each has once."""
    anchors = {line: row for row, line in enumerate(old) if line and had[line] == has[line] == 1}
    old_start = new_start = 0
    for row, line in enumerate(new):
        if line in anchors and any(map(str.isalnum, line)):
            yield range(old_start, anchors[line]), range(new_start, row)
            old_start, new_start = anchors[line] + 1, row + 1
    yield range(old_start, len(old)), range(new_start, len(new))


def _is_placeholder(line: str) -> bool:
    line = line.strip().lower()
    if len(line) > _MAX_LINE or not _HINT.search(line) or not (remark := _comment_text(line)):
        return False
    words = " ".join(re.findall(r"\w+", remark)).removeprefix("rem ")
    if words.count(" ") >= _MAX_WORDS:
        return False
    if _ELLIPSIS.search(remark) and (not words or _BESIDE_AN_ELLIPSIS.search(words)):
        return True
    return bool(_PHRASE.fullmatch(words))


def _comment_text(line: str) -> str:
    """Return the comment on a line, or the whole line if it is a remark such as `[the rest]`."""
    if start := _COMMENT_START.search(line):
        return line[start.end() :].split("*/")[0]
    is_set_apart = re.match(r"""(?:[(\[<*'!]|"(?!.*[,:])|\.\.+ |…|(?i:rem) ).*\w""", line)
    is_quoted_value = re.fullmatch(r"""(['"])[^'"]*\1\W*""", line)
    return line if is_set_apart and not is_quoted_value and _NOT_CODE.fullmatch(line) else ""

"""Distinguishing a change that only adds tests from one that can alter existing tests.

If in doubt, a change counts as the second kind, which costs one more run of the suite.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from workbench.changes.case_tables import without_cases
from workbench.regions.parse.outline import Outline, Region, RegionKind
from workbench.regions.parse.reader import outline

_HOOK = re.compile(
    rb"\bautouse\b|\b(pytestmark|pytest_plugins|collect_ignore\w*|__test__)\s*=|\.only\b"
    rb"|\bdef (pytest_|(async)?(set_?up|tear_?down|SetUp|TearDown|setUp|tearDown)|assert[A-Z])"
    rb"|\bdef (load_tests\(|run\(self)|\bfunc (TestMain|init)\("
)
_PATCH = re.compile(
    rb"^(\w+(\.\w+)+ *=[^=]|setattr\(|sys\.modules\b|[\w.]*patch\b.*\.start\(\)|atexit\.)"
    rb"|^func (TestMain|init)\(",
    re.MULTILINE,
)
_COMMENT = re.compile(rb"\s*(#(?!!?\[)|//|/\*|\*)")


class _Statement(NamedTuple):
    name: str
    """The name that it binds, or an empty string."""
    content: bytes


def only_adds_tests(path: str, before: bytes, after: bytes) -> bool:
    """Return whether `after` is `before` with more cases, definitions and imports, and no hook."""
    if path.endswith(".snap"):
        return _paragraphs(before) <= _paragraphs(after)
    old, new = outline(path, before), outline(path, after)
    if not (old and new) or len(new.errors) > len(old.errors):
        return False
    before, old_cases = without_cases(path, old)
    after, new_cases = without_cases(path, new)
    old, new = outline(path, before) or old, outline(path, after) or new
    suites = {region.name for region in old.symbols() if region.kind is RegionKind.CLASS}
    kept = Counter(_statements(old, old.root, suites))
    now = Counter(_statements(new, new.root, suites))
    taken = {statement.name for statement in kept}
    is_intact = kept <= now and old_cases <= new_cases
    return is_intact and all(
        name and name not in taken and not _HOOK.search(content) for name, content in now - kept
    )


def patches_on_import(source: bytes) -> bool:
    """Return whether a new test file seems to change other modules merely by being loaded."""
    return bool(_PATCH.search(source))


def _paragraphs(text: bytes) -> set[bytes]:
    return set(text.strip().split(b"\n\n"))


def _statements(file: Outline, scope: Region, suites: Collection[str]) -> Iterator[_Statement]:
    """Yield the statements of `scope`. Only the classes in `suites` are split into members."""
    for region in scope.members:
        if region.kind is RegionKind.CLASS and region.name in suites and region.members:
            yield from _statements(file, region, suites)
        elif region.kind is RegionKind.CLASS and region.name not in suites:
            # The hooks in a new suite apply to its own tests alone, so only its first line counts.
            yield _Statement(region.name, file.lines[region.row])
        elif region.is_listing and region.items:
            yield from (_Statement(item.name, item.signature.encode()) for item in region.items)
        elif region.is_symbol:
            yield _Statement(region.name, b"\n".join(file.content(region)))
        else:
            lines = (line for line in file.content(region) if not _COMMENT.match(line))
            yield from (_Statement("", scope.name.encode() + b"\0" + line) for line in lines)

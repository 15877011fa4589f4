"""Short ways to ask what a file's regions are, what a change touches, and how two merge."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from workbench.events.intents import exclusive
from workbench.regions.diff import touches
from workbench.regions.merge.conflict import MergeConflict
from workbench.regions.merge.file import FileMerge
from workbench.regions.parse.reader import outline


def symbols(path, source):
    """Each symbol's name, with its first and last line."""
    found = outline(path, source.encode())
    assert not found.errors
    return [(region.name, region.start + 1, region.end) for region in found.symbols()]


def touched(path, before, after):
    """The regions that a change claims. A `+` marks a claim that commutes."""
    claims = exclusive(touches(path, before.encode(), after.encode()))
    return {claim.resource.symbol + "+" * bool(claim.commutes) for claim in claims}


def by_git(base, ours, theirs):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in {"ours": ours, "base": base, "theirs": theirs}.items():
            Path(folder, name).write_bytes(content)
        command = ["git", "merge-file", "-p", "ours", "base", "theirs"]
        done = subprocess.run(command, cwd=folder, capture_output=True)
    return None if done.returncode else done.stdout


def merged(path, base, ours, theirs, **options):
    """The merged text, or the set of regions that stand in the way."""
    try:
        sources = (text.encode() for text in (base, ours, theirs))
        return FileMerge(path, by_git, **options).merge(*sources).decode()
    except MergeConflict as doubt:
        return set(doubt.regions)


@dataclass(frozen=True)
class Sample:
    """A source file to try changes on. A change is a tuple: old, new, old, new and so on."""

    path: str
    source: str

    def changed(self, *pairs):
        """In a new text, `…` stands for the old one."""
        source = self.source
        for old, new in zip(pairs[::2], pairs[1::2], strict=True):
            assert source.count(old) == 1, old
            source = source.replace(old, new.replace("…", old))
        return source

    def outline(self):
        spans = (f"{name} {first}-{last}" for name, first, last in symbols(self.path, self.source))
        return ", ".join(spans)

    def touched(self, *change):
        return touched(self.path, self.source, self.changed(*change))

    def assert_merges(self, spot, ours, theirs, both):
        """Two rewrites of `spot` give `both`, with either line ending. Either side may be first."""
        for ending in ("\n", "\r\n"):
            base, left, right, expected = (
                self.changed(spot, text).replace("\n", ending) for text in ("…", ours, theirs, both)
            )
            assert merged(self.path, base, left, right) == expected
            swapped = merged(self.path, base, right, left)
            assert isinstance(swapped, str), swapped
            assert sorted(re.findall(r"\w+", swapped)) == sorted(re.findall(r"\w+", expected))

    def contested(self, ours, theirs):
        """The regions for which two changes are refused, whichever side is first."""
        left, right = self.changed(*ours), self.changed(*theirs)
        regions = merged(self.path, self.source, left, right)
        assert regions == merged(self.path, self.source, right, left)
        return regions

"""Merging trees in which files or folders were renamed."""

import pytest

from workbench.changes.renames import merge_with_renames
from workbench.events.settings import Settings
from workbench.workspace.objects import FILE, Entry
from workbench.workspace.repository import Repository

A, B = ("".join(f"{word} {n}\n" for n in range(20)) for word in ("apple", "berry"))
FIRST, LAST = A.replace("apple 0", "first"), A.replace("apple 19", "last")
BOTH = FIRST.replace("apple 19", "last")


@pytest.fixture
def merge(bench):
    """Return a function that merges three trees, and gives the files or the conflicts."""
    objects = Repository.around(bench.root).objects

    def tree(files):
        entries = {path: Entry(FILE, objects.write(text.encode())) for path, text in files.items()}
        return objects.with_entries(objects.write(b"", "tree"), entries)

    def merge(*versions):
        merged = merge_with_renames(objects, Settings(), *map(tree, versions))
        files = {path: objects.read(entry.id).decode() for path, entry in objects.walk(merged.tree)}
        return [conflict.path for conflict in merged.conflicts] or files

    yield merge
    objects.close()


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ({"b": A}, {"a": LAST}, {"b": LAST}),
        ({"b": FIRST}, {"a": LAST}, {"b": BOTH}),
        ({"b": FIRST}, {"b": LAST}, {"b": BOTH}),
        ({"A": A}, {"a": LAST}, {"A": LAST}),
        ({"a/inner": A}, {"a": LAST}, {"a/inner": LAST}),
        ({"b": A}, {"c": A}, ["a"]),
        ({"b": A}, {"c": B}, ["a"]),
        ({"b": A}, {"a": A, "b": B}, ["a"]),
        ({"b/inner": A}, {"a": A, "b": B}, ["a"]),
    ],
)
def test_a_change_follows_a_rename_on_either_side_or_conflicts(merge, one, other, expected):
    assert merge({"a": A}, one, other) == merge({"a": A}, other, one) == expected


@pytest.mark.parametrize("new", ["lib/", "deep/er/", ""])
def test_their_new_file_goes_into_the_folder_that_we_renamed(merge, new):
    base = {"src/a": A, "src/sub/b": B}
    ours = {f"{new}a": A, f"{new}sub/b": B}
    merged = merge(base, ours, base | {"src/c": "c", "src/more/d": "d"})
    assert merged == ours | {f"{new}c": "c", f"{new}more/d": "d"}


def test_a_folder_that_remains_or_was_split_keeps_their_new_file(merge):
    base = {"src/a": A, "src/b": B}
    for ours in ({"lib/a": A, "src/b": B}, {"one/a": A, "two/b": B}):
        assert merge(base, ours, base | {"src/c": "c"}) == ours | {"src/c": "c"}


def test_an_empty_file_is_not_taken_for_renamed(merge):
    assert merge({"a": ""}, {"b": ""}, {"a": "text"}) == ["a"]

import pytest

from workbench.changes.merging import Fallback, merge_trees
from workbench.events.settings import Settings
from workbench.workspace.objects import EXECUTABLE, LINK

CODE = "def f():\n    return 1\n\n\ndef g():\n    return 2\n"
EDITED = CODE.replace("1", "3")
LINES = "".join(f"{letter}\n" for letter in "abcdefgh")
BASE = {
    "m.py": CODE,
    "d/x": "x\n",
    "notes.txt": LINES,
    "NEWS": "- old\n",
    "logo.png": b"\0a",
    "link": (LINK, "m.py"),
}


def merge(trees, ours, theirs, fallback=Fallback.NONE):
    versions = (trees(BASE | files) for files in ({}, ours, theirs))
    return merge_trees(trees.objects, Settings(), *versions, fallback)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        pytest.param({}, {"m.py": EDITED}, id="one side"),
        pytest.param({"m.py": None, "n.py": CODE}, {"logo.png": b"\0b"}, id="rename"),
        pytest.param({"m.py": (EXECUTABLE, CODE)}, {"link": (LINK, "d")}, id="mode and link"),
        pytest.param({"d/x": None}, {"d/y": "y\n"}, id="emptied folder"),
        pytest.param({"logo.png": b"\0b"}, {"logo.png": b"\0b", "a": "a"}, id="same change"),
        pytest.param({"d/x": None, "d": "file\n"}, {"d/x": None}, id="file for a folder"),
        pytest.param({"m.py": None, "m.py/a": "a\n"}, {"m.py": None}, id="folder for a file"),
    ],
)
def test_changes_to_different_paths_are_all_kept(trees, ours, theirs):
    for merged in (merge(trees, ours, theirs), merge(trees, theirs, ours)):
        assert (merged.tree, merged.conflicts) == (trees(BASE | ours | theirs), ())


def test_code_merges_by_region_and_a_changelog_by_insertion(trees):
    ours, theirs = (
        {"m.py": f"{CODE}\n\n{name} = 1\n", "NEWS": f"- {name}\n- old\n"} for name in "AB"
    )
    both = {"m.py": f"{CODE}\n\nA = 1\n\n\nB = 1\n", "NEWS": "- A\n- B\n- old\n"}
    merged = merge(trees, ours, theirs)
    assert (merged.tree, merged.conflicts) == (trees(BASE | both), ())


@pytest.mark.parametrize(
    ("ours", "theirs", "conflict"),
    [
        ({"m.py": EDITED}, {"m.py": CODE.replace("1", "4")}, "m.py::f: both sides changed it"),
        ({"m.py": EDITED}, {"m.py": None}, "m.py: one side removed what the other changed"),
        ({"m.py": EDITED}, {"m.py": (EXECUTABLE, CODE)}, "m.py: both sides changed it"),
        ({"n.py": "A = 1\n"}, {"n.py": "B = 1\n"}, "n.py: both sides changed it"),
        ({"logo.png": b"\0b"}, {"logo.png": b"\0c"}, "logo.png: both sides changed it"),
        ({"link": (LINK, "a")}, {"link": (LINK, "b")}, "link: both sides changed it"),
        ({"NEWS": "- old\n- new\n"}, {"NEWS": "- odd\n"}, "NEWS: both sides changed it"),
        ({"e/x": "x\n"}, {"e": "e\n"}, "e: it is both a file and a folder"),
        ({"e": "e\n"}, {"e/x": "x\n"}, "e/x: it is both a file and a folder"),
    ],
)
def test_a_conflict_is_named_and_leaves_our_version(trees, ours, theirs, conflict):
    merged = merge(trees, ours, theirs | {"other": "kept\n"})
    assert list(map(str, merged.conflicts)) == [conflict]
    assert merged.tree == trees(BASE | ours | {"other": "kept\n"})


def test_an_edit_does_not_follow_a_rename_and_is_not_dropped_either(trees):
    merged = merge(trees, {"m.py": None, "n.py": CODE}, {"m.py": EDITED})
    assert [conflict.path for conflict in merged.conflicts] == ["m.py"]


def test_a_clean_merge_by_lines_is_taken_only_as_a_fallback(trees):
    ours, theirs = {"notes.txt": f"first\n{LINES}"}, {"notes.txt": (EXECUTABLE, f"{LINES}last\n")}
    assert merge(trees, ours, theirs).conflicts
    merged = merge(trees, ours, theirs, Fallback.LINES)
    both = {"notes.txt": (EXECUTABLE, f"first\n{LINES}last\n")}
    assert (merged.tree, merged.conflicts) == (trees(BASE | both), ())


def test_no_fallback_accepts_a_name_defined_twice(trees):
    ours, theirs = {"m.py": f"N = 1\n{CODE}"}, {"m.py": f"{CODE}N = 2\n"}
    for fallback in Fallback:
        (conflict,) = merge(trees, ours, theirs, fallback).conflicts
        assert str(conflict) == "m.py::N: both sides changed it"


def test_markers_are_left_in_text_but_not_in_a_binary_file(trees):
    ours, theirs = ({"m.py": CODE.replace("1", n), "logo.png": f"\0{n}"} for n in "34")
    merged = merge(trees, ours, theirs, Fallback.MARKERS)
    assert {c.path: c.marked for c in merged.conflicts} == {"logo.png": False, "m.py": True}
    sides = b"return 3\n||||||| base\n    return 1\n=======\n    return 4\n"
    assert sides in trees.objects.file(merged.tree, "m.py")
    assert trees.objects.file(merged.tree, "logo.png") == b"\x003"

import pytest

from tests.support.regions import by_git
from workbench.regions.data import merge_keys
from workbench.regions.merge.conflict import MergeConflict

ENCODINGS = [
    lambda text: text,
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\ufeff" + text.removesuffix("\n"),
]


def merged(suffix, *texts, by_lines=by_git):
    """The merged text, or the set of keys that stand in the way."""
    try:
        return merge_keys(f"a.{suffix}", *(text.encode() for text in texts), by_lines).decode()
    except MergeConflict as conflict:
        return set(conflict.regions)


def cases(named):
    """Each case is a format, a text, and what stands for its `…` in each version."""
    return [
        pytest.param(suffix, [text.replace("…", part) for part in parts], outcome, id=name)
        for name, (suffix, text, *parts, outcome) in named.items()
        for outcome in [text.replace("…", outcome) if isinstance(outcome, str) else outcome]
    ]


MERGES = {
    "commas": (
        *("json", '{\n  "z": 0…\n}\n', ""),
        *(',\n  "b": 1', ',\n  "a": 2', ',\n  "b": 1,\n  "a": 2'),
    ),
    "sorted": (
        *("json", '{\n  "a": 0,\n…  "z": 0\n}\n', ""),
        *('  "c": 1,\n', '  "B": 2,\n', '  "B": 2,\n  "c": 1,\n'),
    ),
    "a comma before a comment": (
        *("jsonc", '{\n  "a": 0…\n}\n', " // A."),
        *(', // A.\n  "b": 1', " // New.", ', // New.\n  "b": 1'),
    ),
    "trailing commas": (
        *("jsonc", '{\n  "a": [0,],\n…}\n', ""),
        *('  "b": 1,\n', '  "c": 2,\n', '  "b": 1,\n  "c": 2,\n'),
    ),
    "one line": ("json", '{…"z":0}\n', "", '"b":1,', '"a":2,', '"a":2,"b":1,'),
    "an empty mapping": (
        *("json", '{\n  "a": {…}\n}\n', ""),
        *('\n    "b": 1\n  ', '\n    "c": 2\n  ', '\n    "b": 1,\n    "c": 2\n  '),
    ),
    "emptied and added to": (
        *("json", "{…}\n", '\n  "a": 1\n'),
        *("", '\n  "a": 1,\n  "b": 2\n', '\n  "b": 2\n'),
    ),
    "emptied between them": (
        *("json", "{…}\n", '\n  "a": 1,\n  "b": 2\n'),
        *('\n  "a": 1\n', '\n  "b": 2\n', ""),
    ),
    "reordered and added to": (
        *("yaml", "…", "c: 1\na: 2\nb: 3\n"),
        *("c: 1\na: 2\nx: 0\nb: 3\n", "a: 2\nc: 4\nb: 3\n", "a: 2\nx: 0\nc: 4\nb: 3\n"),
    ),
    "one value twice": ("toml", "a = 1\n…", "", "b = 'x'\n", 'b="x" # B.\n', "b = 'x' # B.\n"),
    "one table twice": (
        *("toml", "a = 1\n…", ""),
        *("\n[t]\nx = 1\n", "\n# T.\n[t]\ny = 2\n", "\n# T.\n[t]\nx = 1\ny = 2\n"),
    ),
    "a key stays above a new header": (
        *("toml", "[t]\nz = 1\n…", ""),
        *("\n[u]\nx = 1\n", "y = 2\n", "y = 2\n\n[u]\nx = 1\n"),
    ),
    "a top key stays above a new header": (
        *("toml", "z = 1\na = 1\n…", ""),
        *("[u]\nx = 1\n", "y = 2\n", "y = 2\n[u]\nx = 1\n"),
    ),
    "a key that becomes a table": (
        *("toml", "…", "z = 1\na = 1\n"),
        *("z = 1\ny = 2\na = 1\n", "a = 1\n[z]\n", "y = 2\na = 1\n[z]\n"),
    ),
    "dotted keys": ("toml", "a.x = 1\n…", "", "a.z = 2\n", "a.y = 3\n", "a.y = 3\na.z = 2\n"),
    "an inline table": ("toml", "a = { v = 1… }\n", "", ", b = 2", ", c = 3", ", b = 2, c = 3"),
    "an array of tables and a table": (
        *("toml", "[[a]]\nx = 1\n…", ""),
        *("[[a]]\nx = 2\n", "[b]\n", "[[a]]\nx = 2\n[b]\n"),
    ),
    "blank lines between new first keys": (
        *("yaml", "on: push\njobs:\n…  test:\n    os: a\n", ""),
        *("  x: 1\n\n", "  y: 2\n\n", "  x: 1\n\n  y: 2\n\n"),
    ),
    "a key with no value": ("yaml", "env:\n…", "", "  A: 1\n", "  B: 2\n", "  A: 1\n  B: 2\n"),
    "a flow mapping": ("yaml", "a: {x: 1…}\n", "", ", y: !Ref b", ", z: 3", ", y: !Ref b, z: 3"),
    "a value and its comment": ("yaml", "a: …\n", "1 # A.", "2 # A.", "1 # B.", "2 # B."),
    "beside a merge key": (
        *("yaml", "a: &a {x: 1}\nb:\n  <<: *a\n…", ""),
        *("  x: 2\n", "  y: 3\n", "  x: 2\n  y: 3\n"),
    ),
    "both ends of a list": (
        *("yaml", "l:\n…", "- a\n- b\n- c\n"),
        *("- x\n- b\n- c\nm: 1\n", "- a\n- b\n- y\nn: 1\n", "- x\n- b\n- y\nm: 1\nn: 1\n"),
    ),
    "both ends of a string": (
        *("yaml", "s: |\n…z: 1\n", "  a\n  b\n  c\n"),
        *("  x\n  b\n  c\n", "  a\n  b\n  y\n", "  x\n  b\n  y\n"),
    ),
    "two documents": (
        *("yaml", "…\n", "a: 1\n---\nb: 1"),
        *("a: 2\n---\nb: 1", "a: 1\n---\nb: 2", "a: 2\n---\nb: 2"),
    ),
}

REFUSALS = {
    "two values": ("yaml", "j:\n  t: 1\n…", "", "  d: {os: a}\n", "  d: {os: b}\n", {"j.d.os"}),
    "two keys": ("yaml", "…\n", "{a: 0, b: 0}", "{a: 1, b: 1}", "{a: 2, b: 2}", {"a", "b"}),
    "true is not one": ("json", '{"a": …}', "0", "1", "true", {"a"}),
    "quotes in YAML": ("yaml", "a: …\n", "0", "on", "'on'", {"a"}),
    "two tags": ("yaml", "a: …\n", "0", "!Ref x", "!Sub x", {"a"}),
    "removed and changed": ("toml", "a = 1\n…", "[t]\nx = 1\n", "", "[t]\nx = 1\ny = 2\n", {"t"}),
    "appended to one list": ("yaml", "l:\n- a\n…", "", "- b\n", "- c\n", {"l"}),
    "one item at two places": (
        *("yaml", "l:\n…", "- a\n- b\n"),
        *("- x\n- a\n- b\n", "- a\n- b\n- x\n", {"l"}),
    ),
    "two array tables": ("toml", "[[a]]\n…", "", "[[a]]\nx = 1\n", "[[a]]\nx = 2\n", {"a"}),
    "a scattered array of tables": (
        *("toml", "…", "[[a]]\nx = 1\n[b]\n"),
        *("[[a]]\nx = 1\n[c]\n[[a]]\nx = 1\n[b]\n", "[[a]]\nx = 2\n[b]\n", {"a"}),
    ),
    "a table written in two ways": ("toml", "z = 1\n…", "", "a = {x = 1}\n", "[a]\ny = 1\n", set()),
    "an alias of a removed anchor": (
        *("yaml", "…", "a: &a 1\nb: 2\n"),
        *("b: 2\n", "a: &a 1\nb: 2\nc: *a\n", set()),
    ),
    "one anchor name twice": (
        *("yaml", "…", "a: &x 1\nm: 0\n"),
        *("a: &x 1\nb: &x 2\nm: 0\n", "a: &x 1\nm: 0\nz: *x\n", {"z"}),
    ),
    "an override removed as its default changes": (
        *("yaml", "…", "a: &a {x: 1}\nb: {<<: *a, x: 1}\n"),
        *("a: &a {x: 2}\nb: {<<: *a, x: 1}\n", "a: &a {x: 1}\nb: {<<: *a}\n", {"b.x"}),
    ),
    "a mapping that would become null": (
        *("yaml", "m:\n…", "  a: 1\n  b: 2\n"),
        *("  a: 1\n", "  b: 2\n", {"m"}),
    ),
    "a comment that would be doubled": ("toml", "# C.\n…z = 1\n", "", "a = 1\n", "b = 2\n", set()),
    "two reorderings": (
        *("yaml", "{…}\n", "a: 1, b: 2, c: 3"),
        *("b: 2, a: 1, c: 3", "a: 1, c: 3, b: 2", {"(top)"}),
    ),
    "a side that does not parse": ("json", '{"a": …}', "0", "1", "", set()),
}


@pytest.mark.parametrize(("suffix", "versions", "expected"), cases(MERGES))
def test_what_merges(suffix, versions, expected):
    for encode in ENCODINGS:
        assert merged(suffix, *map(encode, versions)) == encode(expected)
    base, ours, theirs = versions
    assert isinstance(merged(suffix, base, theirs, ours), str)


@pytest.mark.parametrize(("suffix", "versions", "expected"), cases(REFUSALS))
def test_what_is_refused(suffix, versions, expected):
    base, ours, theirs = versions
    assert merged(suffix, base, ours, theirs) == expected
    assert merged(suffix, base, theirs, ours) == expected


def test_a_file_that_both_sides_add_merges():
    assert merged("json", "", '{"a": 1}\n', '{"b": 2}\n') == '{"a": 1, "b": 2}\n'


def test_one_side_may_change_the_line_endings():
    assert merged("toml", "a = 1\n", "a = 1\nb = 2\n", "a = 1\r\n") == "a = 1\r\nb = 2\r\n"


def test_a_line_merge_that_loses_an_item_is_refused():
    versions = ("l:\n- a\n- b\n", "l:\n- x\n- b\n", "l:\n- a\n- y\n")
    assert merged("yaml", *versions, by_lines=lambda base, ours, theirs: ours) == {"l"}

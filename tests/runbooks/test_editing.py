"""Edits to a runbook's text add what was asked for, and touch nothing else."""

import pytest

from workbench.runbooks.editing import CannotEdit, appended, renamed

# What is between « and » is what the edit adds.
EDITS = [
    'one:\n  checks: [a«, "new"»]  # why\n',
    'one:\n  checks: [«"new"»]\n',
    'one:\n  checks: [\n    a«, "new"»,  # why\n  ]\n',
    'one:\n  checks:\n    - a  # why\n«    - "new"\n»\n  # next\n  run: x\n',
    'one:\n  checks:\n  - run: |\n      a\n«  - "new"\n»two: {}\n',
    'one:\n  checks: &mine\n    - a\n«    - "new"\n»',
    'one:\n  checks:« ["new"]»  # none yet\n  run: x\n',
    'one: {run: x«, checks: ["new"]»}  # why\n',
    'one: {«checks: ["new"]»}\n',
    'one:\n  run: x  # why\n«  checks:\n    - "new"\n»\n# next\ntwo: {}\n',
    'one:\n  run: |\n    a\n    # b\n«  checks:\n    - "new"\n»\ntwo: {}\n',
    'one:\n  practices:\n«  checks:\n    - "new"\n»two: {}\n',
    'zero: &x größe\none:\n  run: *x\n«  checks:\n    - "new"\n»',
]


@pytest.mark.parametrize("marked", EDITS)
def test_an_item_is_added_in_the_style_of_its_place(marked):
    head, _, rest = marked.partition("«")
    added, _, tail = rest.partition("»")
    assert appended(head + tail, ["one"], "checks", "new") == head + added + tail


@pytest.mark.parametrize(
    "text",
    [
        "zero: {checks: &all [a]}\none: {checks: *all}\n",
        "one: &all {checks: [a]}\ntwo: *all\n",
        "zero: &all {checks: [a]}\none: {<<: *all, run: x}\n",
    ],
    ids=["would add to another stage", "is used by another stage", "would hide inherited checks"],
)
def test_an_edit_that_would_change_more_is_refused(text):
    with pytest.raises(CannotEdit, match="alias"):
        appended(text, ["one"], "checks", "new")


@pytest.mark.parametrize(
    ("text", "name", "wanted"),
    [
        ("name: old  # why\nx: y\n", "new", "name: new  # why\nx: y\n"),
        ("name: >-\n  old\nx: y\n", "new", "name: new\nx: y\n"),
        ('{"x": {"name": "y"}, "name": "old"}', "new", '{"x": {"name": "y"}, "name": new}'),
        ("name: old\n", "null", 'name: "null"\n'),
    ],
)
def test_renaming_replaces_only_the_name(text, name, wanted):
    assert renamed(text, name) == wanted

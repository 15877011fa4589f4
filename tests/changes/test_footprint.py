import pytest

from workbench.changes.footprint import footprint
from workbench.events.settings import Settings
from workbench.workspace.objects import EXECUTABLE, LINK

CODE = "def f():\n    return 1\n\n\ndef g():\n    return 2\n"
BASE = {"m.py": CODE, "notes.txt": "a\nb\n", "NEWS": "a\nb\n", "link.py": (LINK, "m.py")}


def claimed(change):
    return [str(claim) for claim in change.claims]


@pytest.mark.parametrize(
    ("files", "claims"),
    [
        ({}, []),
        ({"m.py": CODE.replace("1", "3")}, ["m.py::f (shared)"]),
        ({"m.py": "import os\n" + CODE}, ["m.py::os (import os)"]),
        ({"m.py": None}, ["m.py"]),
        ({"m.py": None, "n.py": CODE}, ["m.py", "n.py"]),
        ({"m.py": None, "m.py/a.py": CODE}, ["m.py", "m.py/a.py"]),
        ({"m.py": (EXECUTABLE, CODE)}, ["m.py"]),
        ({"m.py": CODE + "\0"}, ["m.py"]),
        ({"link.py": (LINK, "n.py")}, ["link.py"]),
        ({"notes.txt": "a\nc\nb\n"}, ["notes.txt (shared)"]),
        ({"NEWS": "a\nc\nb\n"}, ["NEWS (inserted lines)"]),
        ({"NEWS": "a\nc\n"}, ["NEWS (shared)"]),
    ],
)
def test_the_claims_that_a_change_needs(trees, files, claims):
    change = footprint(trees.objects, Settings(), trees(BASE), trees(BASE | files))
    assert claimed(change) == claims
    assert change.paths == tuple(sorted(files))


def test_mending_its_own_insertion_or_taking_a_change_back_needs_nothing_more(trees):
    before = trees(BASE | {"NEWS": "a\ntpyo\nb\n", "m.py": CODE.replace("1", "3")})
    after = trees(BASE | {"NEWS": "a\ntypo\nb\n"})
    change = footprint(trees.objects, Settings(), trees(BASE), after, before=before)
    assert (claimed(change), change.paths) == (["NEWS (inserted lines)"], ("NEWS", "m.py"))


def test_a_broken_file_is_compared_with_the_last_version_that_parsed(trees):
    grown = CODE + "\n\ndef h():\n    return 3\n"
    base, parsed, broken, still_broken = (
        trees({"m.py": text})
        for text in (CODE, grown, grown.replace("3", "(3"), grown.replace("3", "(4"))
    )
    first = footprint(trees.objects, Settings(), base, broken, before=parsed)
    second = footprint(
        trees.objects, Settings(), base, still_broken, before=broken, last_parsed={"m.py": parsed}
    )
    assert claimed(first) == claimed(second) == ["m.py::h (shared)"]
    assert first.unparsed == second.unparsed == ("m.py",)

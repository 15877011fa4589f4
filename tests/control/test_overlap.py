import pytest

from tests.support.bench import FILES

SHAPES = FILES["shapes.py"]
CIRCLE = "\n\ndef circle(radius):\n    return 3 * radius**2\n"
CUBE = "\n\ndef cube(side):\n    return 6 * side**2\n"


def branch(bench, name, files, start="main"):
    bench.git("switch", "-q", "-c", name, start)
    bench.commit(files)
    bench.git("switch", "-q", "main")


def pairs(bench, *refs):
    return bench.json("overlap", "--base", "main", *refs)["pairs"]


@pytest.fixture
def three(bench):
    branch(bench, "circle", {"shapes.py": SHAPES + CIRCLE})
    branch(bench, "cube", {"shapes.py": SHAPES + CUBE})
    branch(bench, "pi", {"shapes.py": SHAPES + CIRCLE.replace("3", "3.14")})
    return "circle", "cube", "pi"


def test_every_pair_is_judged_and_no_ref_or_file_changes(bench, three):
    before = bench.git("for-each-ref"), bench.git("status", "--porcelain")
    first, second, third = pairs(bench, *three)
    assert bench.git("show", f"{first['tree']}:shapes.py") == (SHAPES + CIRCLE + CUBE).strip()
    assert (first["parallel"], third["parallel"]) == (True, True)
    assert second == {
        "refs": ["circle", "pi"],
        "parallel": False,
        "contested": ["shapes.py::circle"],
        "tree": None,
        "shared_tree": None,
    }
    assert (bench.git("for-each-ref"), bench.git("status", "--porcelain")) == before


def test_people_get_a_matrix_and_what_is_contested(bench, three):
    shown = bench.cli("overlap", "--base", "main", *three).out
    rows = [" ".join(line.split()) for line in shown.splitlines()]
    assert rows[:4] == ["1 2 3", "1 circle · ✓ ✗", "2 cube ✓ · ✓", "3 pi ✗ ✓ ·"]
    assert "2 of 3 pairs could have run side by side." in rows
    assert "circle and pi" in shown
    assert "shapes.py::circle" in shown


def test_what_the_base_has_gained_is_not_counted_as_a_branch_s_change(bench):
    branch(bench, "old", {"shapes.py": SHAPES + CIRCLE})
    gained = SHAPES.replace("side * side", "side**2")
    bench.commit({"shapes.py": gained})
    branch(bench, "new", {"shapes.py": gained.replace("side**2", "pow(side, 2)")})
    (pair,) = pairs(bench, "old", "new")
    merged = bench.git("show", f"{pair['tree']}:shapes.py")
    assert merged == (SHAPES.replace("side * side", "pow(side, 2)") + CIRCLE).strip()


def test_a_pair_that_is_admitted_but_would_not_merge_is_not_parallel(bench):
    bench.commit({"m.py": "import os\n\nA = 1\n"})
    branch(bench, "tidy", {"m.py": "A = 1\n"})
    branch(bench, "use", {"m.py": "import os\n\nA = os.sep\n"})
    (pair,) = pairs(bench, "tidy", "use")
    assert (pair["parallel"], pair["contested"], pair["tree"]) == (False, ["m.py::os"], None)


def test_insertions_commute_in_a_file_that_git_merges_by_union(bench):
    bench.commit({"AUTHORS": "a\n"})
    for name in "bc":
        branch(bench, name, {"AUTHORS": f"a\n{name}\n"})
    assert not pairs(bench, "b", "c")[0]["parallel"]
    bench.commit({".gitattributes": "AUTHORS merge=union\n"})
    assert bench.git("show", f"{pairs(bench, 'b', 'c')[0]['tree']}:AUTHORS") == "a\nb\nc"


@pytest.mark.parametrize(
    ("refs", "cause"),
    [
        (["main", "main"], "two refs"),
        (["main", "nowhere"], "'nowhere' is not a commit"),
        (["main", "orphan"], "'orphan' shares no history"),
        (["main", "stale"], "'stale' conflicts with the base itself: shapes.py::square"),
    ],
)
def test_refs_that_cannot_be_compared_are_named(bench, refs, cause):
    bench.git("branch", "orphan", bench.git("commit-tree", "-m", "Alone", "HEAD^{tree}"))
    branch(bench, "stale", {"shapes.py": SHAPES.replace("side * side", "side**2")})
    bench.commit({"shapes.py": SHAPES.replace("side * side", "pow(side, 2)")})
    refused = bench.cli("overlap", "--base", "main", *refs, status=2)
    assert cause in " ".join(refused.err.split())

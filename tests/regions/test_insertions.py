import pytest

from tests.support.regions import merged

BASE = "# Changes\n\n## 1.0\n\n- Old.\n"


def shared(ours, theirs, path="CHANGES.md", base=BASE):
    return merged(path, base, ours, theirs, is_list=True)


def test_entries_at_one_spot_are_both_kept_and_the_same_one_once():
    assert shared(f"{BASE}- A.\n", f"{BASE}- B.\n") == f"{BASE}- A.\n- B.\n"
    assert shared(f"{BASE}- A.\n", f"Top\n{BASE}- A.\n") == f"Top\n{BASE}- A.\n"


def test_a_heading_that_both_sides_add_is_kept_once():
    def with_release(entries):
        return BASE.replace("## 1.0", f"## 1.1\n\n{entries}\n## 1.0")

    assert shared(with_release("- A.\n"), with_release("- B.\n")) == with_release("- A.\n- B.\n")


@pytest.mark.parametrize(
    ("near", "far"), [("  And more.\n", "- New.\n"), ("- New.\n", "\n## 0.9\n\n- Older.\n")]
)
def test_what_continues_the_text_above_stays_next_to_it(near, far):
    assert shared(BASE + near, BASE + far) == shared(BASE + far, BASE + near) == BASE + near + far


def test_a_shared_file_that_is_code_is_still_verified():
    def both(ours, theirs):
        return shared(f"A = 1\n{ours}", f"A = 1\n{theirs}", "HISTORY.py", "A = 1\n")

    assert both("B = 2\n", "C = 3\n") == "A = 1\nB = 2\nC = 3\n"
    assert both("B = 2\n", "B = 3\n") == {"B"}


def test_an_entry_can_be_taken_out_from_among_later_ones():
    base, later = f"{BASE}- A.\n", f"Top\n{BASE}- A.\n- B.\n"
    assert shared(later, BASE, base=base) == shared(BASE, later, base=base) == f"Top\n{BASE}- B.\n"


@pytest.mark.parametrize(
    ("gone", "later"), [("- A.\n", "  More of A.\n"), ("\n## 2\n\n", "- B.\n")]
)
def test_what_later_lines_depend_on_is_not_taken_out(gone, later):
    contested = shared(BASE + gone + later, BASE, base=BASE + gone)
    assert isinstance(contested, set)

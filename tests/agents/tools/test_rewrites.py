"""`write_file` does not lose what its agent has not seen."""

import pytest

from tests.support.bench import FILES
from tests.support.model import call, edit, finish, plan, run, task, write
from tests.support.scripts import POWER

SHAPES = FILES["shapes.py"]
READ = call("read_file", path="shapes.py")
STALE = write("shapes.py", SHAPES.replace("width * height", "height * width"))
LONG = "".join(f"Line {n} of a file that is too long to be read at once.\n" for n in range(2000))


def after_a_landing(bench, model, change, *turns, first=READ):
    """Task b takes its `first` turn, task a lands `change`, and then b takes `turns`."""
    tasks = task("a", "shapes.py::square"), task("b", "b.txt", reads=["shapes.py"])
    wait = call("list_files").after(bench.logged("task.landed"))
    model.script = {
        "planner": [plan(*tasks)],
        "coder:a": [change.after(model.asked("coder:b", 2))],
        "coder:b": [first, wait, *turns],
    }
    bench.run()
    return model.results("coder:b")[2:]


@pytest.mark.parametrize(
    "change",
    [
        POWER,
        edit("shapes.py", "    return side", "    assert side >= 0\n    return side"),
        edit("shapes.py", '"""Areas."""\n', ""),
    ],
    ids=["replaced", "inserted", "deleted"],
)
@pytest.mark.parametrize("first", [READ, run("cat shapes.py")], ids=["read", "printed"])
def test_a_rewrite_does_not_undo_what_has_landed_since(bench, model, change, first):
    (result,) = after_a_landing(bench, model, change, STALE, first=first)
    assert "has changed since you read it" in result and "edit_file" in result
    assert bench.landed("shapes.py") != SHAPES and "width * height" in bench.landed("shapes.py")


def test_a_rewrite_that_keeps_what_has_landed_is_made(bench, model):
    both = SHAPES.replace("width * height", "height * width").replace("side * side", "side**2")
    after_a_landing(bench, model, POWER, write("shapes.py", both))
    assert bench.landed("shapes.py") == both


def test_after_reading_again_the_agent_may_undo_it(bench, model):
    after_a_landing(bench, model, POWER, READ, STALE)
    assert "side * side" in bench.landed("shapes.py")


def test_a_read_by_the_planner_counts_as_the_coders(bench, model):
    tasks = task("a", "shapes.py::square"), task("b", "shapes.py::rectangle", after=["a"])
    model.script = {"planner": [READ, plan(*tasks)], "coder:a": [POWER], "coder:b": [STALE]}
    bench.run()
    assert "side**2" in bench.landed("shapes.py")


def test_a_rewrite_does_not_remove_the_testers_new_test(bench, model):
    path, test = "tests/test_more.py", "assert 1 < 2\n"
    model.script = {
        "planner": [plan(task("a", path))],
        "coder:a": [write(path, test) + finish(), write(path, "assert 0 < 2\n")],
        "tester:a": [write(path, test + "assert 2 < 3\n") + finish("More.", passed=False)],
    }
    bench.run()
    assert "`assert 2 < 3`" in model.results("coder:a")[-1]


def test_an_agent_may_undo_its_own_change(bench, model):
    model.script = {"planner": [plan(task("a", "shapes.py"))], "coder:a": [READ, POWER, STALE]}
    bench.run()
    assert "side * side" in bench.landed("shapes.py") and "height * width" in bench.landed(
        "shapes.py"
    )


def long_file(bench, model, *turns):
    bench.commit({"long.txt": LONG})
    model.script = {"planner": [plan(task("a", "long.txt"))], "coder:a": list(turns)}
    bench.run()
    return model.results("coder:a")[-1]


def test_a_rewrite_does_not_drop_what_a_cut_off_read_left_out(bench, model):
    start = "".join(LONG.splitlines(keepends=True)[:650]).replace("Line 1 ", "Row 1 ")
    result = long_file(bench, model, call("read_file", path="long.txt"), write("long.txt", start))
    assert "seen only part of long.txt" in result and "-2000)" in result
    assert bench.landed("long.txt") == LONG


def test_a_file_that_was_read_in_parts_can_be_replaced(bench, model):
    reads = (call("read_file", path="long.txt", start=n, end=n + 499) for n in range(1, 2000, 500))
    long_file(bench, model, *reads, write("long.txt", "Short.\n"))
    assert bench.landed("long.txt") == "Short.\n"


def test_appending_needs_no_read_of_the_rest(bench, model):
    append = call("write_file", path="long.txt", content="End.\n", append=True)
    long_file(bench, model, call("read_file", path="long.txt", end=3), append)
    assert bench.landed("long.txt") == LONG + "End.\n"


def test_a_read_of_one_symbol_does_not_license_dropping_the_others(bench, model):
    turns = (
        call("read_file", path="shapes.py::square"),
        write("shapes.py", "def square(side):\n    return side**2\n"),
    )
    model.script = {"planner": [plan(task("a", "shapes.py::square"))], "coder:a": list(turns)}
    bench.run()
    assert "seen only part" in model.results("coder:a")[-1]

"""`write_file` does not lose what its agent has not seen."""

import pytest

from tests.support.bench import FILES
from tests.support.model import call, edit, finish, plan, run, task, write
from tests.support.scripts import POWER

pytestmark = pytest.mark.thorough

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


LOOP = (
    "def total(xs):\n    start()\n    check()\n    for x in xs:\n        add(x)\n        return 1\n"
)


def after_a_dependency(bench, model, change, *turns):
    """The planner reads loop.py, task a lands `change`, and then task b takes `turns`."""
    bench.commit({"loop.py": LOOP})
    tasks = task("a", "loop.py"), task("b", "b.txt", after=["a"])
    planner = [call("read_file", path="loop.py"), plan(*tasks)]
    model.script = {"planner": planner, "coder:a": [change], "coder:b": list(turns)}
    bench.run()
    return model.results("coder:b")[-len(turns) :]


@pytest.mark.parametrize(
    ("old", "new"),
    [("    return 1", "return 1"), ("start()\n    check()", "check()\n    start()")],
    ids=["dedented", "reordered"],
)
def test_a_rewrite_does_not_move_back_lines_that_have_moved(bench, model, old, new):
    current = LOOP.replace(old, new) + "END = 1\n"
    turns = write("loop.py", LOOP + "END = 1\n"), write("loop.py", current)
    refused, made = after_a_dependency(bench, model, edit("loop.py", old, new), *turns)
    assert "undo that by moving back" in refused and made == "Changed loop.py."
    assert bench.landed("loop.py") == current


@pytest.mark.smoke
def test_a_rewrite_does_not_bring_back_a_file_that_has_moved(bench, model):
    turns = write("loop.py", LOOP + "END = 1\n"), write("loop.py", "from sums import total\n")
    refused, made = after_a_dependency(bench, model, run("mv loop.py sums.py"), *turns)
    assert "deleted or moved since you read it" in refused and made == "Created loop.py."


def test_an_agent_may_bring_back_a_file_that_it_deleted(bench, model):
    turns = [READ, run("rm shapes.py"), STALE]
    model.script = {"planner": [plan(task("a", "shapes.py"))], "coder:a": turns}
    bench.run()
    assert "height * width" in bench.landed("shapes.py")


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


def long_file(bench, model, *turns, content=LONG):
    bench.commit({"long.txt": content})
    model.script = {"planner": [plan(task("a", "long.txt"))], "coder:a": list(turns)}
    bench.run()
    return model.results("coder:a")[-1]


def test_a_rewrite_does_not_drop_what_a_cut_off_read_left_out(bench, model):
    start = "".join(LONG.splitlines(keepends=True)[:650]).replace("Line 1 ", "Row 1 ")
    result = long_file(bench, model, call("read_file", path="long.txt"), write("long.txt", start))
    assert "seen only part of long.txt" in result and "-2000)" in result
    assert bench.landed("long.txt") == LONG


@pytest.mark.parametrize(
    "content", ["state: on\nsize: 1\n" * 6000, "word " * 10_000], ids=["repeated lines", "one line"]
)
def test_the_part_that_was_left_out_is_kept_although_it_is_like_the_rest(bench, model, content):
    turns = call("read_file", path="long.txt"), write("long.txt", content[: len(content) // 4])
    assert "seen only part of long.txt" in long_file(bench, model, *turns, content=content)
    assert bench.landed("long.txt") == content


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

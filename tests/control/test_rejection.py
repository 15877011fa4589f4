"""Rejecting hunks of a session's diff."""

import pytest

from tests.support.model import edit, plan, run, task
from workbench import Project, WorkbenchError

pytestmark = pytest.mark.thorough

ROWS = [f"row {number}\n" for number in range(1, 41)]
TEXT = "".join(ROWS)


@pytest.fixture
def changed(bench, model):
    """Commits `files`, and returns a session whose one task has run `command`."""

    def change(files, command):
        bench.commit(files)
        model.script = {"planner": [plan(task("a", "docs/"))], "coder:a": [run(command)]}
        bench.run()
        return Project.open(bench.root).session("last")

    return change


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_several_hunks_are_rejected_before_one_resume(bench, changed, ending):
    text = TEXT.replace("\n", ending)
    session = changed({"docs/a.txt": text}, "sed -i '2p;20s/row/ROW/;38s/row/ROW/' docs/a.txt")
    assert session.reject("docs/a.txt", 3).lines == (1, 6)
    bench.cli("reject", "last", "docs/a.txt:39")
    assert "already queued" in bench.cli("reject", "last", "docs/a.txt:4", status=2).err
    summary = bench.resume()

    assert bench.landed("docs/a.txt") == text.replace("row 20", "ROW 20")
    assert [chore["tested"] for chore in summary["chores"]] == [True, True]
    bench.verify()


@pytest.mark.smoke
def test_two_hunks_of_one_function_are_rejected(bench, model):
    body = "def long():\n" + "".join(f"    x{n} = {n}\n" for n in range(30))
    bench.commit({"long.py": body})
    edits = [edit("long.py", f"x{n} = {n}\n", f"x{n} = None\n") for n in (1, 14, 28)]
    model.script = {"planner": [plan(task("a", "long.py"))], "coder:a": edits}
    bench.run()
    for line in (3, 30):
        bench.cli("reject", "last", f"long.py:{line}")
    bench.resume()
    assert bench.landed("long.py") == body.replace("= 14", "= None")
    assert "No session wrote" in bench.cli("why", "long.py:3", "--session", "last", status=1).err


@pytest.mark.parametrize(
    ("script", "line"), [("20d", 20), ("20d", 17), ("1d", 1), ("40d", 40), ("d", 1)]
)
def test_a_deletion_is_named_by_a_line_near_it(bench, changed, script, line):
    changed({"docs/a.txt": TEXT}, f"sed -i {script} docs/a.txt").reject("docs/a.txt", line)
    assert bench.resume()["applied"]
    assert bench.landed("docs/a.txt") == TEXT


def test_new_deleted_and_binary_files_go_back_whole(bench, changed):
    files = {"docs/old.txt": "old", "docs/b.bin": "\0a", "docs/end.txt": "a\rb\nno newline"}
    command = "cd docs; rm old.txt; echo new > new.txt; echo b >> b.bin; echo >> end.txt"
    session = changed(files, command)
    for name in ("old.txt", "new.txt", "b.bin", "end.txt"):
        session.reject(f"docs/{name}", 1)
    bench.resume()
    assert session.diff() == b""


def test_a_path_starts_at_the_current_folder(bench, changed, monkeypatch):
    session = changed({"docs/a.txt": TEXT}, "sed -i 20d docs/a.txt")
    monkeypatch.setattr(bench, "root", bench.root / "docs")
    assert "lines 17 to 22 of docs/a.txt" in bench.cli("reject", "last", "a.txt:20").out
    assert session.summary().status == "paused"


def test_a_line_in_no_hunk_is_an_error(bench, changed):
    session = changed({"docs/a.txt": TEXT}, "sed -i 20d docs/a.txt")
    for line in (0, 16, 23, 40, 99):
        with pytest.raises(WorkbenchError, match=r"not in any hunk.* 17-22"):
            session.reject("docs/a.txt", line)
    assert "has not changed words.py" in bench.cli("reject", "last", "words.py:1", status=2).err
    bench.cli("reject", "last", "docs/a.txt", status=2)
    assert session.summary().status == "done"


def test_a_rejection_that_breaks_the_tests_does_not_land(bench, model):
    check = run("echo 'import shapes; assert shapes.UNIT' > tests/test_unit.py")
    model.script = {
        "planner": [plan(task("a", "shapes.py", "tests/"))],
        "coder:a": [run("echo 'UNIT = 1' >> shapes.py"), check],
    }
    head = bench.run()["head"]
    bench.cli("reject", "last", "shapes.py:10")
    summary = bench.resume(status=1)
    assert (summary["head"], summary["chores"][0]["status"]) == (head, "failed")

    shown = bench.cli("show", "last").out
    assert "The revert did not land. The work that had already landed is intact" in shown
    assert f"workbench drop {summary['session']} reject" in shown
    bench.cli("drop", "last", "reject")
    assert (bench.resume()["status"], bench.json("show", "last")["head"]) == ("done", head)
    assert "did not land" not in bench.cli("show", "last").out


def test_a_rejection_can_be_cancelled(bench, changed):
    session = changed({"docs/a.txt": TEXT}, "sed -i 20d docs/a.txt")
    head = session.summary().head
    session.drop(session.reject("docs/a.txt", 20).chore)
    assert bench.resume()["head"] == head

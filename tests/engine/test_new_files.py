"""A task whose new file conflicts with what has landed is told why, and can repair it."""

import pytest

from tests.support.bench import statuses
from tests.support.model import finish, plan, run, task, write

pytestmark = pytest.mark.thorough

BOTH = {"a": "landed", "b": "landed"}
EMAIL, PHONE = "migrations/0002_email.sql", "migrations/0002_phone.sql"
RENUMBERED = "migrations/0003_phone.sql"


def race(bench, model, first, second, repair):
    """Run two tasks, each given as its writes and its turn. Task `b` lands second."""
    model.script = {
        "planner": [plan(task("a", *first[0]), task("b", *second[0]))],
        "coder:a": [first[1].after(model.asked("coder:b"))],
        "coder:b": [second[1], finish().after(bench.logged("task.landed", task="a")), repair],
    }
    summary = bench.run()
    assert statuses(summary) == BOTH
    bench.verify()
    return bench.git("ls-tree", "-r", "--name-only", summary["head"]).split()


@pytest.mark.smoke
def test_the_later_task_renumbers_its_migration(bench, model):
    first, second = (([path], write(path, f"-- {path}\n")) for path in (EMAIL, PHONE))
    paths = race(bench, model, first, second, write(RENUMBERED, "-- phone\n"))

    assert "0002_email.sql also has the number 0002" in model.saw("coder:b")
    assert [path for path in paths if path.endswith(".sql")] == [EMAIL, RENUMBERED]


def test_a_sync_gives_two_migrations_with_one_number_to_a_coder(bench, model):
    model.script = {
        "planner": [plan(task("a", PHONE))],
        "coder:a": [write(PHONE, "-- phone\n")],
        "coder:sync": [run(f"mv {PHONE} {RENUMBERED}")],
    }
    bench.run()
    bench.commit({EMAIL: "-- email\n"})
    bench.cli("sync", "last")
    paths = bench.git("ls-tree", "-r", "--name-only", bench.resume()["head"]).split()

    assert "also has the number 0002" in model.saw("coder:sync", 0)
    assert [path for path in paths if path.endswith(".sql")] == [EMAIL, RENUMBERED]
    bench.verify()


def test_the_later_task_moves_its_file_to_the_renamed_folder(bench, model):
    bench.commit({"old/a.txt": "a\n"})
    first = ["old/a.txt", "new/"], run("mv old new")
    second = ["old/b.txt"], write("old/b.txt", "b\n")
    paths = race(bench, model, first, second, write("new/b.txt", "b\n"))

    assert "belongs in new/" in model.saw("coder:b")
    assert [path for path in paths if path.endswith(".txt")] == ["new/a.txt", "new/b.txt"]

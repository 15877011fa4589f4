"""The titles of commits and pull requests."""

import pytest

from tests.support.model import finish, plan, task
from tests.support.scripts import FLIPPED, LOUDER, POWER
from workbench import Project
from workbench.sessions.state.titles import title_of

LONG = (
    "Customers have complained.\nSo compute the area of a square with a power, and not a product."
)


@pytest.mark.parametrize(
    ("goal", "title"),
    [
        ("Add a flag.", "Add a flag."),
        ("Add a flag\n\nIt should be quiet.", "Add a flag"),
        ("## Add a flag\nIt should be quiet.", "Add a flag"),
        ("Fix these:\n\nthe flag\nthe docs", "Fix these: the flag the docs"),
        ("Add a flag that\nis quiet", "Add a flag that is quiet"),
        (LONG, "Customers have complained. So compute the area of a square with a…"),
        ("", ""),
    ],
)
def test_a_goals_first_line_is_its_title_only_if_it_is_a_heading(goal, title):
    assert title_of(goal) == title


def test_a_long_quick_goal_is_committed_under_its_coders_summary(bench, model):
    model.script = {"coder:change": [POWER + finish("Square by a power. It is shorter.")]}
    summary = bench.run("--runbook", "quick", goal=LONG)
    assert summary["tasks"][0]["title"] == title_of(LONG)
    assert bench.git("log", "-1", "--format=%s", summary["head"]) == "Square by a power"


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("message", "account", "subject"),
    [
        ("Flip the rectangle too.", "Flipped.", "Flip the rectangle too"),
        ("What about the rectangle?", "Flips the rectangle. As asked.", "Flips the rectangle"),
        ("Tidy the shapes", "Tidy the shapes.", "Revise shapes.py"),
    ],
)
def test_a_correction_has_its_own_subject(bench, model, message, account, subject):
    model.script = {
        "planner": [plan(task("a", "shapes.py", title="Tidy the shapes"))],
        "coder:a": [
            POWER + finish("Uses a power."),
            finish("It is shorter."),
            FLIPPED + finish(account),
        ],
    }
    bench.run()
    for text in ("Why a power?", message):
        bench.cli("say", "last", text, "--agent", "coder:a")
        bench.resume()

    delivery = Project.open(bench.root).session("last").delivery()
    assert [commit.subject for commit in delivery.commits] == ["Tidy the shapes", subject]
    assert f"### Tidy the shapes\n\nUses a power.\n\n#### {subject}\n" in delivery.body


@pytest.mark.thorough
def test_a_merge_names_the_work_of_both_parents(bench, model):
    model.script = {
        "planner": [plan(task("a", "shapes.py", title="Use a power"))],
        "coder:a": [POWER],
    }
    first = bench.run(goal="Tidy shapes")["session"]
    model.script = {
        "planner": [plan(task("b", "words.py", title="Add a bang"))],
        "coder:b": [LOUDER],
    }
    second = bench.run(goal="Shout louder")["session"]
    bench.cli("merge", first, second, "--yes")
    bench.cli("delete", first)

    merged = Project.open(bench.root).session("last")
    delivery = merged.delivery()
    assert delivery.title == "Tidy shapes; Shout louder"
    assert "### Use a power" in delivery.body and "### Add a bang" in delivery.body
    assert len(delivery.commits) == 3 and not merged.summary().applied
    merged.apply(squash=True)
    assert "- Use a power\n- Add a bang" in bench.git("log", "-1", "--format=%B")
    assert [row["applied"] for row in bench.json("sessions")] == [True, True]

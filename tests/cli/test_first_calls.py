"""What the commands show of a plan's first calls, an inherited conversation and notes."""

import io
import itertools
from dataclasses import replace

import pytest
from rich.console import Console

from tests.support.bench import TEST
from tests.support.first_calls import NOTE, SMALL_JOB, replanned, with_plan
from tests.support.model import call, finish, run, write
from tests.support.scripts import ONE_TASK, POWER
from workbench.cli.report import print_question
from workbench.control.project import Project

pytestmark = pytest.mark.thorough

BOUNDARY = "══ The messages above are inherited from planner"


def ask(bench, script):
    """Run up to the approval, and return what is printed."""
    bench.model.script = script
    return bench.cli("run", "Improve it", "--test", TEST, status=3).out


def agent(bench, name, *flags):
    return bench.json("show", "last", "--agent", name, *flags)


@pytest.mark.smoke
def test_the_approval_shows_skipped_stages_the_diff_and_then_the_commands(bench):
    command = run("cat <<END\ndiff --git a/x b/x\nEND")
    shown = ask(bench, {"planner": [with_plan(POWER, command, finish(), skip=["test"])]})
    parts = [
        "skips   test",
        "-    return side * side\n+    return side**2",
        "  $ cat <<END\n  > diff --git a/x b/x\n  > END",
        "The first calls run once you approve: 1 changed file, 1 command.",
        "Run this plan?",
    ]
    places = [shown.index(part) for part in parts]
    assert places == sorted(places)
    assert "+    return side**2" in bench.json("show", "last")["preview"]
    assert bench.resume()["preview"] is None


def test_the_diff_is_coloured_and_no_escape_sequence_hides_a_command(bench):
    ask(bench, {"planner": [with_plan(POWER, run("true \x1b]0;; rm words.py\x07"))]})
    session, text = Project.open(bench.root).session("last"), io.StringIO()
    console = Console(file=text, force_terminal=True, color_system="standard", width=80)
    print_question(console, session, session.questions()[0])
    assert "\x1b[32m+    return side**2" in text.getvalue()
    assert "true ␛]0;; rm words.py" in text.getvalue()


def test_a_preview_that_is_cut_says_where_the_rest_is(bench):
    shown = ask(bench, {"planner": [with_plan(write("big.txt", "A line of text.\n" * 6000))]})
    assert "characters left out" in shown and "more than is shown here" in shown
    assert bench.cli("show", "last", "--agent", "planner").out.count("A line of text.") == 6000


def test_a_plan_with_no_first_calls_has_no_preview(bench):
    assert "first calls" not in ask(bench, ONE_TASK).lower()
    assert bench.json("show", "last")["preview"] is None


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [("--yes", "passed on to task a"), ("--no", "not run, because the turn had ended")],
)
def test_the_planners_calls_are_never_pending(bench, answer, outcome):
    ask(bench, SMALL_JOB)
    planner = agent(bench, "planner")
    assert planner["leftover"] == "2 calls to run once the plan is approved"
    assert planner["pending"] is planner["inherited"] is None

    bench.cli("answer", "last", answer)
    if answer == "--yes":
        bench.resume("--break", "tool=edit_file", status=3)
        coder = agent(bench, "coder:a")
        assert (coder["pending"]["tool"], coder["leftover"]) == ("edit_file", None)
    planner = agent(bench, "planner")
    assert (planner["pending"], planner["leftover"]) == (None, f"2 calls {outcome}")


def test_calls_that_were_passed_on_are_not_logged_as_failures(bench):
    replanned(bench)
    log = bench.cli("log", "last").out
    assert "the edit_file call was passed on" in log and "failed" not in log
    assert bench.verify()["edits_applied"] == 1


def test_show_marks_the_end_of_the_inherited_messages(bench, model):
    model.script = SMALL_JOB
    bench.run()
    coder = agent(bench, "coder:a")
    assert coder["inherited"] == {"agent": "planner", "messages": 6}
    assert coder["messages"][:6] == agent(bench, "planner")["messages"]
    above, below = bench.cli("show", "last", "--agent", "coder:a").out.split(BOUNDARY)
    assert above.count("── ") == 6 and "Changed shapes.py" in below


def test_the_mark_stays_right_through_pruning_and_a_summary(bench, model):
    bench.commit({"big.txt": "".join(f"Line {n} of a file that is long.\n" for n in range(99))})
    look = replace(call("read_file", path="big.txt", end=40), text="I will read on. " * 90)
    looks = (look + call("search", pattern=f"Line {n}0") for n in range(30))
    turns = itertools.chain(looks, [POWER], itertools.repeat(finish()))
    model.window = 14_000
    model.script = ONE_TASK | {
        "coder:a": lambda request: next(turns) if len(request["tools"]) > 1 else finish("Notes.")
    }
    bench.run("--context-window", model.window)

    pruned = agent(bench, "coder:a", "--at", bench.events("context.pruned")[0]["seq"])
    first_own = pruned["messages"][pruned["inherited"]["messages"]]
    assert "# Your task: a" in first_own["content"]
    summarised = bench.events("context.summarised")[0]["seq"]
    assert agent(bench, "coder:a", "--at", summarised)["inherited"] is None
    assert BOUNDARY not in bench.cli("show", "last", "--agent", "coder:a").out


@pytest.mark.parametrize("how", [(), ("--squash",)])
def test_a_note_reaches_the_user_and_no_commit_message(bench, model, how):
    model.script, expected = SMALL_JOB, f"Note from coder:a: {NOTE}"
    assert expected in bench.cli("run", "Improve it", "--test", TEST, "--yes").out
    assert expected in bench.cli("show", "last").out
    assert expected in bench.cli("apply", "last", *how).err
    assert "Floats" not in bench.git("log", "--all", "--format=%B")


def test_graphs_mark_optional_stages_and_inherited_context(bench):
    text = bench.cli("runbook", "graph", "feature").out
    assert "agent coder\n  │   context: planner\n" in text and "│   optional\n" in text
    mermaid = bench.cli("runbook", "graph", "feature", "--format", "mermaid").out
    assert "agent coder<br/>context: planner" in mermaid and "test<br/>optional" in mermaid
    assert "optional" not in bench.cli("runbook", "graph", "quick").out

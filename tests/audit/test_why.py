"""From a line of code to the step that wrote it."""

import json
import shlex

import pytest

from tests.support.first_calls import with_plan
from tests.support.model import edit, finish, plan, run, task, write
from tests.support.scripts import ONE_TASK, POWER

pytestmark = pytest.mark.thorough


def why(bench, path, text, session=None, status=0):
    """Ask about the line that holds `text`."""
    content = bench.landed(path, session) if session else (bench.root / path).read_text()
    line = next(n for n, row in enumerate(content.split("\n"), 1) if text in row)
    where = ("--session", session) if session else ()
    result = bench.cli("why", f"{path}:{line}", *where, "--json", status=status)
    return result.err if status else result.json


def writes(bench, agent, session="last"):
    finished = bench.events("tool.finished", session, agent=agent)
    return [event["seq"] for event in finished if "change" in event["data"]]


@pytest.mark.smoke
def test_it_leads_from_a_line_to_its_goal_task_intent_reply_and_step(recorded):
    found = why(recorded, "shapes.py", "side**2", "last")
    assert (found["goal"], found["task"], found["agent"]) == ("Improve it", "a", "coder:a")
    assert found["intent"]["writes"][0]["resource"] == "shapes.py::square"
    assert found["reply_seq"] == recorded.events("model.replied", agent="coder:a")[0]["seq"]
    assert [found["seq"]] == writes(recorded, "coder:a")
    assert found["step"].startswith("edit_file ") and found["line"] == "    return side**2"
    assert found["fork"] in recorded.cli("why", "shapes.py:5", "--session", "last").out


def test_a_commands_line_is_found_through_a_move_to_the_head(recorded):
    found = why(recorded, "words.py", "VOLUME", "last")
    assert [found["seq"]] == writes(recorded, "coder:b") and "echo" in found["step"]


def test_each_line_belongs_to_the_last_step_that_changed_it(bench, model):
    model.script = {
        "planner": [plan(task("a", "new.py"))],
        "coder:a": [
            write("new.py", "KEPT = 1\nCHANGED = 1\n")
            + edit("new.py", "CHANGED = 1", "CHANGED = 2")
            + run("{ echo 'TOP = 0'; cat new.py; } > draft && mv draft new.py")
        ],
    }
    bench.run()
    bench.cli("apply", "last")
    bench.git("mv", "new.py", "renamed.py")
    bench.commit({"renamed.py": "# Mine.\nTOP = 0\nKEPT = 1\nCHANGED = 2\n"})
    found = [why(bench, "renamed.py", name)["seq"] for name in ("KEPT", "CHANGED", "TOP")]
    assert found == writes(bench, "coder:a")
    assert "No session wrote that line" in why(bench, "renamed.py", "Mine", status=1)


def test_a_line_is_followed_through_a_long_file_of_repeated_lines(bench, model):
    bench.commit({"long.txt": "first\nsecond\n" + "same\n\n" * 20_000})
    model.script = {
        "planner": [plan(task("a", "long.txt"))],
        "coder:a": [
            run("printf unended >> long.txt")
            + run("sed -i 1d long.txt; printf '\\nlast\\n' >> long.txt")
            + run("sed -i 's/second/one\\ntwo/' long.txt")
        ],
    }
    bench.run()
    found = [why(bench, "long.txt", text, "last")["seq"] for text in ("unended", "last", "two")]
    assert found == writes(bench, "coder:a")


def test_lines_are_found_through_a_merge_by_region(bench, model):
    def adding(name, module):
        imports = edit("shapes.py", '"""Areas."""\n', f'"""Areas."""\n\nimport {module}\n')
        last = "return width * height\n"
        return imports + edit("shapes.py", last, f"{last}\n\ndef {name}():\n    return {module}\n")

    model.script = {
        "planner": [plan(task("a", "shapes.py::one"), task("b", "shapes.py::two"))],
        "coder:a": [adding("one", "math"), finish().after(model.asked("tester:b"))],
        "coder:b": [adding("two", "cmath")],
    }
    bench.run()
    for agent, module in [("coder:a", "math"), ("coder:b", "cmath")]:
        texts = (f"import {module}", f"return {module}")
        assert [why(bench, "shapes.py", t, "last")["seq"] for t in texts] == writes(bench, agent)


@pytest.mark.parametrize("by", ["workbench", "git"])
def test_lines_are_found_through_a_squash(recorded, by):
    if by == "git":
        recorded.git("merge", "--squash", recorded.json("show", "last")["branch"])
        recorded.git("commit", "--no-edit")
    else:
        recorded.cli("apply", "last", "--squash")
    assert [why(recorded, "shapes.py", "side**2")["seq"]] == writes(recorded, "coder:a")
    assert [why(recorded, "words.py", "VOLUME")["seq"]] == writes(recorded, "coder:b")


@pytest.mark.parametrize("flags", [(), ("--squash",)])
def test_a_line_amended_into_a_landing_is_not_put_down_to_an_agent(recorded, flags):
    recorded.cli("apply", "last", *flags)
    recorded.write({"words.py": recorded.landed("words.py").replace("11", "12")})
    recorded.git("commit", "-a", "--amend", "--no-edit")
    assert "No session wrote that line" in why(recorded, "words.py", "VOLUME", status=1)


def test_the_fork_that_it_prints_asks_the_model_for_that_step_again(bench, model):
    model.script = ONE_TASK
    parent = bench.run()["session"]
    command = shlex.split(why(bench, "shapes.py", "side**2", parent)["fork"])
    fork = bench.json(*command[1:])["session"]
    model.script = {"coder:a": [edit("shapes.py", "side * side", "pow(side, 2)")]}
    bench.resume(session=fork)
    found = why(bench, "shapes.py", "pow(side, 2)", fork)
    assert (found["session"], [found["seq"]]) == (fork, writes(bench, "coder:a", fork))


def test_a_fork_answers_for_a_parent_that_is_deleted(recorded):
    parent = recorded.json("show", "last")
    recorded.cli("apply", "last")
    fork = recorded.json("fork", "last", "--at", parent["seq"])["session"]
    assert why(recorded, "shapes.py", "side**2")["session"] == parent["session"]
    recorded.cli("delete", parent["session"])
    assert why(recorded, "shapes.py", "side**2")["session"] == fork
    recorded.cli("delete", fork)
    assert "log is not here" in why(recorded, "shapes.py", "side**2", status=1)


def test_a_call_that_the_user_edited_is_shown_as_it_ran(bench, model):
    model.script = ONE_TASK
    bench.run("--break", "tool=edit_file", status=3)
    mine = json.dumps({"path": "shapes.py", "old": "side * side", "new": "pow(side, 2)"})
    bench.cli("step", "last", "--args", mine, status=3)
    bench.resume("--no-break")
    found = why(bench, "shapes.py", "pow", "last")
    assert found["edited"] and "pow(side, 2)" in found["step"]


def test_a_line_that_a_revert_put_back_is_its_first_writers(bench, model):
    model.script = {
        "planner": [plan(task("a", "shapes.py"), task("b", "shapes.py"))],
        "coder:a": [POWER],
        "coder:b": [edit("shapes.py", "side**2", "pow(side, 2)")],
    }
    bench.run()
    bench.cli("drop", "last", "b")
    bench.resume()
    assert [why(bench, "shapes.py", "side**2", "last")["seq"]] == writes(bench, "coder:a")


def test_a_runbooks_own_command_has_no_agent(bench):
    stages = "stages:\n  all: {tasks: [{id: a, writes: [new.py]}]}\n"
    bench.write(
        {"make.yaml": f"name: make\n{stages}task_stages:\n  make: {{run: date > new.py}}\n"}
    )
    bench.run("--runbook", "make.yaml", "--trust")
    found = bench.json("why", "new.py:1", "--session", "last")
    assert (found["agent"], found["step"]) == (None, "date > new.py")


@pytest.mark.parametrize(
    ("place", "status", "message"),
    [
        ("shapes.py", 2, "src/calc.py:42"),
        ("shapes.py:0", 2, "src/calc.py:42"),
        ("shapes.py:99", 2, "shapes.py:99 was not found"),
        ("nothing.py:1", 2, "--session last"),
        ("../outside.py:1", 2, "was not found"),
        ("words.py:1", 1, "not committed"),
    ],
)
def test_a_place_with_no_answer(bench, place, status, message):
    bench.write({"words.py": "# A draft.\n"})
    assert message in bench.cli("why", place, status=status).err


def test_a_first_call_is_the_coders_step_in_the_planners_reply(bench, model):
    rejected = with_plan(edit("shapes.py", "side * side", "pow(side, 2)"))
    model.script = {
        "planner": [rejected, with_plan(POWER)],
        "coder:a": [edit("shapes.py", "width * height", "height * width")],
    }
    bench.cli("run", "Improve it", "--test", "true", status=3)
    bench.cli("answer", "last", "--no")
    bench.resume()

    found = why(bench, "shapes.py", "side**2", "last")
    reply = bench.events("model.replied", agent="planner")[1]["seq"]
    assert (found["agent"], found["seq"]) == ("coder:a", writes(bench, "coder:a")[0])
    assert (found["reply_agent"], found["reply_seq"], found["edited"]) == ("planner", reply, False)
    assert found["fork"].endswith(f"--at {reply - 1}")
    shown = bench.cli("why", "shapes.py:5", "--session", "last").out
    assert f"event {reply}, by planner: One edit will do." in shown
    assert why(bench, "shapes.py", "height * width", "last")["reply_agent"] == "coder:a"

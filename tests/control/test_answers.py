"""Questions, from the user and to the user."""

import pytest

from tests.support.bench import PYTHON, TEST, needs_sandbox, statuses
from tests.support.model import call, finish, plan, run, task
from tests.support.scripts import LOUDER, ONE_TASK, POWER, TWO_TASKS
from tests.support.waiting import until

pytestmark = pytest.mark.thorough


def planned(bench):
    """A session that waits for its plan to be approved."""
    return bench.json("run", "Go", "--test", TEST, status=3)


@pytest.mark.smoke
def test_a_question_gets_an_answer_with_no_plan_setup_or_tests(bench, model):
    bench.commit({".workbench/config.toml": 'setup = "exit 1"\n'})
    model.script = {"planner": [call("read_file", path="words.py"), finish("It upper-cases.")]}
    summary = bench.json("run", "What does shout do?", "--test", "exit 1")

    assert (summary["answer"], summary["tasks"]) == ("It upper-cases.", [])
    kinds = {event["type"] for event in bench.events()}
    assert not kinds & {"question.asked", "setup.finished", "check.finished"}


def test_only_the_agent_that_asks_waits(bench, model, day):
    ask = call("ask_user", question="Which way?", options=["power", "product"])
    model.script = TWO_TASKS | {
        "planner": [plan(task("a", "shapes.py"), task("b", "words.py"), task("c", "c.py"))],
        "coder:a": [ask, POWER],
        "coder:b": [LOUDER.after(bench.logged("question.asked", task="a"))],
        "coder:c": [day.held()],
    }
    day.begin(landed=1)
    assert bench.json("show", "last")["question"] == "Which way?"
    bench.cli("answer", "last", "1")

    assert set(statuses(day.finish()).values()) == {"landed"}
    assert model.results("coder:a")[0] == "The user says: power"


def test_rejecting_a_plan_carries_the_reason_and_costs_no_attempt(bench, model):
    model.script = {"planner": [plan(task(f"try{n}", "x")) for n in range(4)]}
    planned(bench)
    for n in range(3):
        bench.cli("answer", "last", f"Reason {n}.", "--no")
        assert list(statuses(bench.json("resume", "last", status=3))) == [f"try{n + 1}"]
        assert f"Reason {n}." in model.saw("planner")
    assert statuses(bench.resume()) == {"try3": "landed"}


def test_a_plan_is_edited_as_yaml_and_validated_again(bench, model, tmp_path):
    model.script = TWO_TASKS
    before = planned(bench)["seq"]
    text, file = bench.cli("answer", "last", "--print-plan").out, tmp_path / "plan.yaml"
    for bad, said in [
        (text.replace("words.py", "../words.py"), "outside the repository"),
        (text.replace("writes:", "wrights:", 1), "Did you mean 'writes'?"),
        ("tasks: [", "plan.yaml:"),
    ]:
        file.write_text(bad)
        assert said in bench.cli("answer", "last", "--plan", file, status=2).err
    assert bench.json("show", "last")["seq"] == before

    file.write_text(text.partition("- id: b")[0])
    bench.cli("answer", "last", "--plan", file)
    assert statuses(bench.resume()) == {"a": "landed"}


@needs_sandbox
def test_a_plan_is_edited_in_the_editor_for_a_running_engine(bench, model, monkeypatch):
    model.script = {
        "planner": [plan(task("a", "shapes.py")), plan(task("b", "words.py"))],
        "coder:a": [POWER.after(bench.logged("task.landed", task="b"))],
        "coder:b": [LOUDER],
    }
    planned(bench)
    bench.cli("answer", "last", "--yes")
    engine = bench.spawn("resume", "last", "--json")
    until(lambda: model.requests["coder:a"])
    bench.cli("run", "Louder", "--in", "last")
    until(lambda: bench.json("show", "last")["question"])
    monkeypatch.setenv("VISUAL", "sed -i 's/title: Do b/title: Shout louder/'")
    bench.cli("answer", "last", "--edit")

    assert engine.wait().json["tasks"][1]["title"] == "Shout louder"


def test_an_answer_to_a_question_that_is_gone_names_the_open_one(bench, model):
    model.script = {"planner": [plan(task("a", "x")), plan(task("b", "x"))]}
    planned(bench)
    gone = bench.events("question.asked")[0]["seq"]
    bench.cli("answer", "last", "--no")
    bench.cli("resume", "last", status=3)

    said = bench.cli("answer", "last", "--yes", "--question", gone, status=2).err
    assert "is not open" in said and "Run this plan?" in said


def test_the_approval_names_overlaps_with_other_work(bench, model):
    model.script = ONE_TASK
    other = bench.run()["session"]
    bench.write({"words.py": "# mine\n"})
    model.script = TWO_TASKS
    shown = bench.cli("run", "Go", status=3).out

    assert "uncommitted edits: task b writes words.py" in shown
    assert f"session {other}: task a writes shapes.py" in shown


@needs_sandbox
@pytest.mark.parametrize(
    ("word", "questions", "reached"),
    [
        ("--yes", 2, [False, True, True]),
        ("--always", 1, [False, True, True]),
        ("--no", 2, [False] * 3),
    ],
)
def test_the_network_is_allowed_once_for_the_session_or_not(bench, model, word, questions, reached):
    port = model.url.split(":")[2].split("/")[0]
    probe = (
        f"{PYTHON} -c \"import socket; socket.create_connection(('127.0.0.1', {port})).close()\""
    )
    model.script = ONE_TASK | {"coder:a": [run(probe), *[run(probe, network=True)] * 2]}
    planned(bench)
    bench.cli("answer", "last", "--yes")
    asked = 0
    while bench.json("resume", "last", status=None)["question"]:
        asked += 1
        bench.cli("answer", "last", word)

    assert asked == questions
    assert ["status 0" in result for result in model.results("coder:a")] == reached


def test_with_no_sandbox_each_command_is_a_question(bench, model):
    model.script = ONE_TASK | {"coder:a": [run("echo ran > made.txt")]}
    summary = bench.json("run", "Go", "--test", "", "--sandbox", "off", status=3)
    while summary["question"]:
        bench.cli("answer", "last", "--no" if "echo ran" in summary["question"] else "--yes")
        summary = bench.json("resume", "last", "--test", "", status=None)

    assert "did not allow" in model.results("coder:a")[0]
    assert "There is no sandbox" in " ".join(summary["notices"])
    assert bench.landed("made.txt") is None


@needs_sandbox
def test_a_running_engine_takes_a_rejection_a_denial_and_a_lower_limit(bench, model):
    """The first task's reply is held, which keeps the engine running throughout."""
    online = run("true", network=True)
    model.script = {
        "planner": [
            plan(task("a", "x")),
            plan(task("no", "y")),
            plan(task("b", "y")),
            finish("So."),
        ],
        "coder:a": [call("list_files").after("the end")],
        "coder:b": [online, online, online],
    }

    def answer(number, *words):
        bench.wait_for("question.asked", number)
        assert "resume" not in bench.cli("answer", "last", *words).out

    planned(bench)
    bench.cli("answer", "last", "--yes")
    engine = bench.spawn("resume", "last", "--json")
    until(model.asked("coder:a"))
    bench.cli("run", "More", "--in", "last")
    answer(2, "Name it b.", "--no")
    answer(3, "--yes")
    answer(4, "--no")
    answer(5, "--always")
    bench.wait_for("task.landed", task="b")
    bench.cli("run", "Why?", "--in", "last")
    until(lambda: bench.json("show", "last")["answer"] == "So.")
    bench.cli("run", "Again", "--in", "last", "--max-calls", "1")
    model.release("the end")

    assert engine.wait(3).json["reason"] == "budget"
    assert "Name it b." in model.saw("planner", 2)
    assert ["status 0" in result for result in model.results("coder:b")] == [False, True, True]

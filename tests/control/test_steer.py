"""Correcting a session: messages, new goals, and the user's own shell."""

import asyncio

import pytest

from tests.support.bench import statuses
from tests.support.model import edit, finish, plan, run, task
from tests.support.scripts import FLIPPED, LOUDER, ONE_TASK, POWER, TWO_TASKS
from tests.support.waiting import until
from workbench import events
from workbench.engine import dispatch
from workbench.engine.handlers import land
from workbench.sessions.log.lock import holding, shell_lock
from workbench.sessions.scheduler.effects import Land, PrepareLanding

pytestmark = pytest.mark.thorough


def test_say_reaches_an_agent_before_its_next_model_call(bench, model, day):
    model.script = ONE_TASK | {"coder:a": [day.held(), POWER]}
    day.begin(asked=["coder:a"])
    bench.cli("say", "last", "Use a power.", "--agent", "coder:a")
    day.finish()

    assert "The user says:\n\nUse a power." in model.saw("coder:a", 1)


def test_say_reopens_a_landed_task_with_its_conversation(bench, model, day):
    model.script = TWO_TASKS | {"coder:a": [POWER, finish(), FLIPPED], "coder:b": [day.held()]}
    day.begin(landed=1)
    bench.cli("say", "last", "The rectangle too.", "--agent", "coder:a")
    summary = day.finish()

    assert len(summary["tasks"][0]["commits"]) == 2
    assert "Changed shapes.py" in model.saw("coder:a", 2)
    assert "height * width" in bench.landed("shapes.py")
    bench.verify()


@pytest.mark.smoke
def test_say_reopens_a_failed_task(bench, model):
    model.script = ONE_TASK | {"coder:a": [finish("How?", passed=False), POWER]}
    bench.run(status=1)
    bench.cli("say", "last", "With a power.", "--agent", "coder:a")

    assert bench.json("show", "last")["reason"] == "requested"
    assert statuses(bench.resume()) == {"a": "landed"}


def test_a_message_that_comes_during_the_last_reply_is_still_heard(bench, model):
    last = finish().after(bench.logged("agent.told"))
    model.script = ONE_TASK | {"coder:a": [last, POWER]}
    engine = bench.start()
    until(model.asked("coder:a"))
    bench.cli("say", "last", "You forgot the edit.", "--agent", "coder:a")
    engine.wait()

    assert "side**2" in bench.landed("shapes.py")


def test_an_interrupt_stops_a_command_now(bench, model):
    model.script = ONE_TASK | {"coder:a": [run("sleep 1000", timeout=1000), POWER]}
    engine = bench.start()
    bench.wait_for("command.started")
    bench.cli("say", "last", "Stop that.", "--agent", "coder:a", "--now")

    assert statuses(engine.wait().json) == {"a": "landed"}
    assert "interrupted" in model.saw("coder:a", 1) and "Stop that." in model.saw("coder:a", 1)


def test_an_interrupt_stops_a_model_call_now(bench, model):
    model.script = ONE_TASK | {"coder:a": [POWER.after(model.asked("coder:a", 2))]}
    engine = bench.start()
    until(model.asked("coder:a"))
    bench.cli("say", "last", "Think less.", "--agent", "coder:a", "--now")
    engine.wait()

    assert "Think less." in model.saw("coder:a", 1) and "Changed" not in model.saw("coder:a", 1)


def test_a_second_goal_joins_the_same_claim_plane(bench, model):
    model.script = {
        "planner": [plan(task("a", "shapes.py")), plan(task("b", "shapes.py"))],
        "coder:a": [POWER.after("handed over", bench.logged("intent.queued", task="b"))],
        "coder:b": [FLIPPED],
    }
    engine = bench.start(goal="The square")
    until(model.asked("coder:a"))
    assert "will work on this goal" in bench.cli("run", "The rectangle", "--in", "last").err
    model.release("handed over")

    assert statuses(engine.wait().json) == {"a": "landed", "b": "landed"}
    assert "The square" in model.saw("planner", 1)


def test_a_second_goal_reopens_a_finished_session(bench, model):
    model.script = TWO_TASKS | {
        "planner": [plan(task("a", "shapes.py")), plan(task("b", "words.py"))]
    }
    first = bench.run()
    second = bench.json("run", "Louder", "--in", "last", "--yes")

    assert second["session"] == first["session"]
    assert bench.git("rev-parse", second["head"] + "^") == first["head"]


@pytest.fixture
def typing(tmp_path, monkeypatch):
    """Makes the user's shell one in which they type a command and exit."""

    def type_in(command):
        (shell := tmp_path / "shell").write_text(f"#!/bin/sh\n{command}\n")
        shell.chmod(0o755)
        monkeypatch.setenv("SHELL", str(shell))

    return type_in


def test_an_edit_in_the_shell_passes_the_gate_and_is_on_the_record(bench, model, day, typing):
    model.script = ONE_TASK | {"coder:a": [day.held(), edit("shapes.py", "(side)", "(side=1)")]}
    day.begin(asked=["coder:a"])
    typing("sed -i 's/side \\* side/side**2/' shapes.py")
    bench.cli("shell", "last", "a")
    day.finish()

    assert "(side=1):\n    return side**2" in bench.landed("shapes.py")
    assert "changed your files by hand" in model.saw("coder:a")
    origin = bench.json("why", "shapes.py:5", "--session", "last")
    assert origin["seq"] == bench.events("edit.finished")[0]["seq"]
    bench.verify()


def test_an_edit_in_the_shell_waits_for_another_tasks_claim(bench, model, day, typing):
    model.script = TWO_TASKS | {"coder:a": [day.held(POWER)], "coder:b": [day.held(LOUDER)]}
    day.begin(asked=["coder:a", "coder:b"])
    typing("echo 'VOLUME = 11' >> words.py")
    bench.cli("shell", "last", "a")
    day.finish()

    assert "VOLUME = 11" in bench.landed("words.py") and '"!"' in bench.landed("words.py")
    bench.verify()


def test_a_shell_at_the_head_changes_nothing_and_loses_nothing(bench, model, typing):
    model.script = ONE_TASK
    summary = bench.run()
    typing("grep -q 'side\\*\\*2' shapes.py && echo seen > note.txt")
    shown = bench.cli("shell", "last").out

    assert "+seen" in bench.git(*shown.split("`")[1].split()[1:])
    assert bench.json("show", "last")["seq"] == summary["seq"]


@pytest.mark.parametrize(
    ("words", "choices"),
    [
        ("say last Hello --agent coder:z", "coder:a"),
        ("drop last z", "Choose from: a"),
        ("shell last z", "Choose from: a"),
        ("answer last --yes", "no open question"),
        ("sync last --onto nowhere", "git branch"),
    ],
)
def test_an_unknown_name_gets_the_choices_and_changes_nothing(bench, model, day, words, choices):
    model.script = ONE_TASK | {"coder:a": [day.held()]}
    day.begin(asked=["coder:a"])
    bench.wait_for("check.finished", int(day.is_live))
    before = bench.events()

    assert choices in bench.cli(*words.split(), status=2).err
    assert bench.events() == before


@pytest.mark.parametrize("step", ["prepare_landing", "land"])
def test_a_shell_that_opens_in_the_middle_of_a_landing_loses_nobodys_work(
    bench, model, monkeypatch, step
):
    carry_out, opened = getattr(land, step), []

    async def with_a_shell(context, effect):
        outcome = await carry_out(context, effect)
        if effect.scope.task == "a" and not opened:
            opened.append(True)
            with holding(context.journal.store, shell_lock(context.journal.session, "a")):
                context.journal.append(events.ShellOpened(task="a"))
                await asyncio.to_thread(bench.wait_for, "task.landed", task="b")
        return outcome

    kind = PrepareLanding if step == "prepare_landing" else Land
    monkeypatch.setitem(dispatch._HANDLERS, kind, with_a_shell)
    model.script = TWO_TASKS | {"coder:b": [LOUDER.after(bench.logged("shell.opened"))]}
    summary = bench.run()

    assert bench.git("diff", "--name-only", "main", summary["head"]).split() == [
        "shapes.py",
        "words.py",
    ]
    bench.verify()


def test_a_message_that_cannot_be_delivered_reopens_a_task_only_once(bench, model):
    model.script = ONE_TASK | {"coder:a": [finish("No.", passed=False)] * 50}
    bench.run(status=1)
    bench.cli("say", "last", "Hello?", "--agent", "tester:a")
    bench.resume(status=1)
    assert len(bench.events("task.reopened")) == 1

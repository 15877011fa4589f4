"""The public Python API."""

import asyncio
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import workbench
from tests.support.bench import TEST
from tests.support.model import call, plan, task
from tests.support.scripts import LOUDER, ONE_TASK, POWER
from tests.support.waiting import until

pytestmark = pytest.mark.thorough

MANUAL = (Path(__file__).parents[2] / "docs/reference/python.md").read_text("utf-8")


@pytest.fixture
def project(bench, model, tmp_path, monkeypatch, capfd):
    """It is used from another folder, and must print nothing."""
    model.script = ONE_TASK
    monkeypatch.chdir(tmp_path)
    yield workbench.Project.open(bench.root)
    assert capfd.readouterr() == ("", "")


@pytest.mark.smoke
def test_a_session_is_started_stopped_forked_audited_and_applied(bench, project):
    session = project.start("Use a power", test=TEST, breakpoints="tool=edit_file")
    stopped = session.run(yes=True)
    assert (stopped.status, stopped.reason) == ("paused", "breakpoint")
    assert session.agent("coder:a").pending.tool == "edit_file"

    fork = session.fork(at=stopped.seq)
    fork.edit_call({"new": "side**2.0"})
    done = fork.run(yes=True, breakpoints=[])
    assert done.model_dump(mode="json") == bench.json("show", fork.id)
    assert session.summary() == stopped and fork.summary(at=stopped.seq).status == "paused"
    assert project.sessions() == [fork, session]
    assert [event.seq for event in fork.events()] == list(range(1, done.seq + 1))
    assert fork.replay().ok and b"side**2.0" in session.diff(fork)
    assert session.diff(fork.id) == session.diff(fork)

    assert fork.apply().paths == ["shapes.py"]
    assert project.why("shapes.py", 5).seq == fork.why("shapes.py", 5).seq
    assert project.why(Path("shapes.py"), 5) == project.why("shapes.py", 5)
    assert fork.why(Path("shapes.py"), 5) == fork.why("shapes.py", 5)


def test_a_run_installs_no_signal_handler(project):
    def handlers():
        return tuple(map(signal.getsignal, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)))

    before, during = handlers(), set()
    project.start("Go", test=TEST).run(yes=True, on_event=lambda _: during.add(handlers()))
    assert during == {before}


def test_two_sessions_are_merged(bench, model, project):
    first = project.start("One", test=TEST)
    first.run(yes=True)
    model.script = {"planner": [plan(task("b", "words.py"))], "coder:b": [LOUDER]}
    second = project.start("Two", test=TEST)
    second.run(yes=True)

    merged = first.merge(second)
    assert merged.run().status == "done"
    assert merged.diff().count(b"diff --git") == 2


def test_questions_are_answered_between_runs(model, project, tmp_path):
    asking = call("ask_user", question="Which power?", options=["two", "three"])
    model.script = ONE_TASK | {"coder:a": [asking, POWER]}
    session = project.start("Use a power", test=TEST)
    assert session.run().question == "Run this plan?"
    (edited := tmp_path / "plan.yaml").write_text(session.plan_yaml().replace("Do a", "Square it"))
    session.answer(plan=edited)

    assert session.run().tasks[0].title == "Square it"
    (question,) = session.questions()
    assert question.options == ("two", "three")
    session.answer("1", question=question.seq)
    assert session.run().status == "done"
    assert model.results("coder:a")[0] == "The user says: two"


def test_sessions_run_at_once_in_an_event_loop_and_in_threads(model, project):
    model.script = ONE_TASK | {"coder:a": [POWER.after(model.asked("coder:a", 3))]}

    async def main():
        first, second, third, last = (project.start(f"Goal {n}", test=TEST) for n in range(4))
        runs = first.run_async(yes=True), second.run_async(yes=True)
        summaries = await asyncio.gather(*runs, asyncio.to_thread(third.run, yes=True))
        return [*summaries, last.run(yes=True)]  # as in a notebook, whose loop is running

    assert [summary.status for summary in asyncio.run(main())] == ["done"] * 4


def test_one_handle_is_read_and_paused_while_another_thread_runs_it(model, project):
    model.script = ONE_TASK | {"coder:a": [POWER.after("never")]}
    session = project.start("Use a power", test=TEST)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(session.run, yes=True)
        until(model.asked("coder:a"))
        followed = threads.submit(list, session.follow())
        assert session.is_running and session.summary().status == "running"
        with pytest.raises(workbench.Busy):
            session.run()
        assert session.pause(now=True)
        assert running.result().reason == "requested"
        assert followed.result() == session.events()
    assert not session.pause()


def test_cancelling_a_run_pauses_its_session(model, project):
    model.script = ONE_TASK | {"coder:a": [POWER.after("cancelled")]}
    session = project.start("Use a power", test=TEST)

    async def main():
        running = asyncio.create_task(session.run_async(yes=True))
        await asyncio.to_thread(until, model.asked("coder:a"))
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        assert not session.is_running

    asyncio.run(main())
    assert session.events()[-1].data["reason"] == "interrupted"
    model.release("cancelled")
    assert session.run(yes=True).status == "done"


def test_an_error_in_a_callback_pauses_the_session_and_reaches_the_caller(project):
    session, seen = project.start("Use a power", test=TEST), []

    def on_event(event):
        seen.append(event.type)
        assert event.type != "intent.admitted", "enough"

    with pytest.raises(AssertionError, match="enough"):
        session.run(yes=True, on_event=on_event)
    assert seen[0] == "session.resumed" and seen[-1] == "intent.admitted"
    assert session.summary().reason == "interrupted"


def test_a_relative_runbook_is_found_from_the_folder_that_was_opened(bench, project):
    bench.commit({"ci/ours.yaml": "name: ours\nstages: {one: {}}\n"})
    assert project.start(runbook="ci/ours.yaml").run().status == "done"
    assert (
        workbench.Project.open(bench.root / "ci").start(runbook=Path("ours.yaml")).run().status
        == "done"
    )


def test_an_inherited_git_dir_is_ignored_and_left_in_the_environment(bench, project, monkeypatch):
    monkeypatch.setenv("GIT_DIR", "/nowhere")
    session = workbench.Project.open(bench.root).start("Use a power", test=f"git status && {TEST}")
    assert session.run(yes=True).tasks[0].tested
    assert os.environ["GIT_DIR"] == "/nowhere"


MISTAKES = {
    "There is no folder": lambda p, s: workbench.Project.open(p.root / "missing"),
    "not in a git repository": lambda p, s: workbench.Project.open(p.root.parent),
    "There is no goal": lambda p, s: p.start(" "),
    "Did you mean 'jobs'": lambda p, s: p.start("Go", job=2),
    "Pass it to `Session.run`": lambda p, s: p.start("Go", yes=True),
    "0 is not a valid value for 'jobs'": lambda p, s: s.run(jobs=0),
    "'none' is not a valid value for 'sandbox'": lambda p, s: s.configure(sandbox="none"),
    "'x' is not a condition": lambda p, s: s.fork(breakpoints=["x=1"]),
    "no session 'zzz'": lambda p, s: s.merge("zzz"),
    "no session 'yyy'": lambda p, s: s.diff("yyy"),
    "cannot be written as JSON": lambda p, s: s.edit_call({"path": p.root}),
    "no event 99": lambda p, s: s.fork(at=99),
    "no event 'last'": lambda p, s: s.summary(at="last"),
    "no agent 'nobody'": lambda p, s: s.say("Hi.", agent="nobody"),
    "no task 'a'": lambda p, s: s.drop("a"),
    "no open question": lambda p, s: s.answer(yes=True),
    "no export format 'pdf'": lambda p, s: s.export(p.root.parent / "out", "pdf"),
    "There is no file": lambda p, s: workbench.Bundle.open(p.root / "no.zip").__enter__(),
}


def test_bad_input_raises_one_error_type_and_changes_nothing(project):
    session = project.start("Use a power", test=TEST)
    before = session.events()
    for message, mistake in MISTAKES.items():
        with pytest.raises(workbench.WorkbenchError, match=re.escape(message)):
            mistake(project, session)
    assert project.sessions() == [session] and session.events() == before

    session.delete()
    with pytest.raises(workbench.WorkbenchError, match="There is no session"):
        session.summary()


def test_the_manuals_examples_run(bench, model, tmp_path):
    model.script = ONE_TASK
    program = "\n".join(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL))
    program = program.replace('"path/to/repository"', repr(str(bench.root)))
    program = program.replace('"pytest -q"', repr(TEST))
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    )

    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.split("\n")[:-1] == re.findall(r"print\(.*\)  # (.*)", program)

"""A coder continues the conversation in which its task was planned."""

import pytest

from tests.support.bench import TEST, Bench, statuses
from tests.support.crashing import killed_after
from tests.support.model import call, edit, finish, plan, run, task, tokens_in, write
from tests.support.runbooks import OWN_CONTEXT, run_book, tools_of
from tests.support.scripts import FLIPPED, LOUDER, ONE_TASK, POWER, TWO_TASKS
from tests.support.sweeps import sweeping

pytestmark = pytest.mark.thorough

READ = call("read_file", path="shapes.py")
READ_FIRST = ONE_TASK | {"planner": [READ, plan(task("a", "shapes.py::square"))]}
SMALL_PLAN = plan(task("a", "shapes.py::square", skip=["test"]))
SMALL_JOB = {"planner": [READ, SMALL_PLAN + POWER + finish("Use a power.")]}


def briefing(bench, agent):
    return bench.events("agent.briefed", agent=agent)[0]["data"]


def assert_continues(model, agent, request=0):
    last, first = model.requests["planner"][-1], model.requests[agent][request]
    assert first["tools"] == last["tools"]
    assert first["messages"][: len(last["messages"])] == last["messages"]


@pytest.mark.smoke
def test_a_coder_continues_the_planner_and_a_tester_does_not(bench, model):
    model.script = READ_FIRST
    bench.run()

    assert_continues(model, "coder:a")
    assert model.saw("coder:a").count("return width * height") == 1
    assert "assistant" not in {m["role"] for m in model.requests["tester:a"][0]["messages"]}
    assert "submit_plan" not in tools_of(model, "tester:a")
    assert "side * side" not in str(briefing(bench, "coder:a")), "the log holds no copy"
    bench.verify()


def test_each_role_keeps_its_own_authority(bench, model):
    model.script = {
        "planner": [POWER, plan(task("a", "shapes.py"))],
        "coder:a": [plan(task("b", "words.py")), POWER],
    }
    assert statuses(bench.run()) == {"a": "landed"}
    assert "Put `submit_plan` first in the same reply" in model.results("planner")[0]
    assert (
        "you cannot use submit_plan" in bench.events("tool.finished", task="a")[0]["data"]["result"]
    )


def test_a_runbook_that_does_not_opt_in_works_as_before(bench, model):
    model.script = ONE_TASK | {"planner": [READ, plan(task("a", "shapes.py")) + FLIPPED]}
    run_book(bench, OWN_CONTEXT)

    assert "edit_file" not in tools_of(model, "planner")
    assert [m["role"] for m in model.requests["coder:a"][0]["messages"]] == ["system", "user"]
    assert "width * height" not in model.saw("coder:a", 0)
    assert "width * height" in bench.landed("shapes.py")


def test_a_conversation_of_over_half_the_window_is_not_inherited(bench, model):
    bench.commit({"big.txt": "".join(f"Line {n} of a file that is long.\n" for n in range(900))})
    model.window = 20_000
    model.script = ONE_TASK | {
        "planner": [call("read_file", path="big.txt"), SMALL_PLAN + FLIPPED + finish()]
    }
    assert statuses(bench.run("--context-window", "20000")) == {"a": "landed"}

    first = model.saw("coder:a", 0)
    assert "Line 7 of" not in first and "Improve it" in first
    assert "return side * side" in first and "width * height" not in first
    assert "width * height" in bench.landed("shapes.py"), "the calls with the plan were not run"


def test_a_coder_is_shown_only_the_code_that_the_planner_did_not_see(bench, model):
    model.script = TWO_TASKS | {
        "planner": [
            call("read_file", path="shapes.py::square"),
            plan(
                task("a", "shapes.py::square", reads=["shapes.py::rectangle"]),
                task("b", "words.py"),
            ),
        ]
    }
    bench.run()

    text = briefing(bench, "coder:a")["text"]
    assert "width * height" in text and "side * side" not in text and "upper" not in text
    assert "text.upper()" in briefing(bench, "coder:b")["text"]


def test_a_coder_knows_the_other_tasks_from_the_plan_and_is_not_told_again(bench, model):
    model.script = {"planner": [plan(task("a", "shapes.py"), task("b", "words.py"))]}
    model.script["coder:b"] = [finish().after(model.asked("coder:a"))]
    bench.run()

    assert "Do b" in str(model.requests["coder:a"][0]["messages"])
    assert "Do b" not in briefing(bench, "coder:a")["text"]


def test_a_coder_that_waited_is_told_what_has_changed_and_landed(bench, model):
    tasks = task("a", "shapes.py::square", "words.py"), task("b", "shapes.py::square")
    model.script = {
        "planner": [READ + call("read_file", path="words.py"), plan(*tasks)],
        "coder:a": [POWER + LOUDER],
    }
    bench.run()

    text = briefing(bench, "coder:b")["text"]
    assert "side**2" in text and "width * height" not in text
    assert "changed since you read them\n\nshapes.py, words.py" in text
    assert "a (landed): Do a" in text


def test_after_a_summary_a_coder_still_has_its_role_and_its_goal(bench, model):
    bench.commit({"big.txt": "".join(f"Line {n} of a file that is long.\n" for n in range(900))})
    reads = [
        type(READ)(call("read_file", path="big.txt", start=n, end=n + 9).calls, "Hm. " * 700)
        for n in range(1, 20)
    ]
    turns = iter([*reads, POWER, finish()])
    model.window = 12_000
    model.script = READ_FIRST | {
        "coder:a": lambda request: finish("Notes.") if len(request["tools"]) == 1 else next(turns)
    }
    assert statuses(bench.run("--context-window", "12000")) == {"a": "landed"}

    assert bench.events("context.summarised", agent="coder:a")
    assert max(map(tokens_in, model.requests["coder:a"])) <= 12_000
    last = model.saw("coder:a")
    assert "You are the coder" in last and "Improve it" in last
    assert "You are the planner" not in last
    bench.verify()


def test_the_inherited_part_does_not_change_when_the_planner_goes_on(bench, model):
    model.script = READ_FIRST
    bench.run()
    before = bench.json("show", "last", "--agent", "coder:a")["messages"]
    bench.run("--in", "last", goal="What did you do?")

    assert bench.json("show", "last", "--agent", "coder:a")["messages"] == before
    assert "changed since you read them\n\nshapes.py" in model.saw("planner")


def test_a_fork_from_after_the_plan_sends_the_same_prefix(bench, model):
    model.script = READ_FIRST
    bench.run()
    bench.cli("fork", "last", "--at", bench.events("tasks.added")[0]["seq"])
    sent = len(model.requests["coder:a"])
    assert statuses(bench.resume()) == {"a": "landed"}
    assert_continues(model, "coder:a", sent)


def test_a_small_job_takes_two_calls_and_is_tested(bench, model):
    model.script = SMALL_JOB
    summary = bench.run()

    assert {agent: len(sent) for agent, sent in model.requests.items()} == {"planner": 2}
    assert summary["tasks"][0]["tested"] and "side**2" in bench.landed("shapes.py")
    assert "Use a power." in bench.git("log", "-1", "--format=%b", summary["head"])
    assert bench.verify()["edits_applied"] == 1


def test_a_small_job_that_breaks_the_tests_goes_back_to_its_coder(bench, model):
    wrong = edit("shapes.py", "side * side", "side + side")
    mended = edit("shapes.py", "side + side", "side**2")
    model.script = {
        "planner": [SMALL_PLAN + wrong + finish()],
        "coder:a": [mended + finish()],
    }
    assert statuses(bench.run()) == {"a": "landed"}
    assert "square is wrong" in model.saw("coder:a") and "side**2" in bench.landed("shapes.py")
    assert "tester:a" not in model.requests


def test_first_calls_are_claimed_like_any_other(bench, model):
    model.script = {"planner": [SMALL_PLAN + LOUDER + finish()], "coder:a": [POWER]}
    bench.run("--undeclared", "deny")

    assert "outside the intent" in model.saw("coder:a", 0)
    assert "Not finished" in model.saw("coder:a", 0)
    assert '"!"' not in bench.landed("words.py") and "side**2" in bench.landed("shapes.py")


def test_first_calls_wait_for_approval_with_a_preview(bench, model):
    calls = POWER + run("touch ran.txt") + edit("words.py", "missing", "")
    model.script = {"planner": [SMALL_PLAN + calls]}
    bench.cli("run", "Go", "--test", TEST, status=3)

    preview = bench.events("tool.finished")[0]["data"]["preview"]
    assert "+    return side**2" in preview and "$ touch ran.txt" in preview
    assert "`old` is not in words.py" in preview
    assert not bench.events("command.started") and not bench.events(task="a")


def test_first_calls_are_not_run_if_the_plan_is_edited(bench, model, tmp_path):
    model.script = SMALL_JOB | {"coder:a": [FLIPPED]}
    bench.cli("run", "Go", "--test", TEST, status=3)
    edited = tmp_path / "plan.yaml"
    edited.write_text("tasks: [{id: a, title: Flip, instructions: '', writes: [shapes.py]}]")
    bench.cli("answer", "last", "--plan", edited)
    bench.resume()

    assert model.saw("coder:a", 0).count("Not run") == 2 and "Flip" in model.saw("coder:a", 0)
    assert "side * side" in bench.landed("shapes.py")
    bench.verify()


def test_words_that_come_with_the_approval_reach_the_coder(bench, model):
    model.script = SMALL_JOB | {"coder:a": [FLIPPED]}
    bench.cli("run", "Go", "--test", TEST, status=3)
    bench.cli("answer", "last", "Flip the rectangle too.", "--yes")
    bench.resume()

    assert "Flip the rectangle too." in model.saw("coder:a", 0)
    assert "side**2" in bench.landed("shapes.py") and "height * width" in bench.landed("shapes.py")


@pytest.mark.parametrize(
    "reply",
    [
        plan(task("a", "shapes.py"), task("b", "b.txt")) + write("b.txt", "early"),
        plan(task("a", "shapes.py")) + finish("Planned."),
    ],
    ids=["two tasks", "no work"],
)
def test_other_calls_after_a_plan_are_not_run(bench, model, reply):
    model.script = ONE_TASK | {"planner": [reply]}
    bench.run()

    assert "Not run" in model.saw("coder:a", 0)
    assert "side**2" in bench.landed("shapes.py") and bench.landed("b.txt") is None


def test_in_a_bugfix_the_test_still_comes_first(bench, model):
    model.script = {"planner": [plan(task("a", "shapes.py")) + POWER + finish()]}
    bench.run("--runbook", "bugfix", "--break", "agent=tester", status=3)
    assert "preview" not in bench.events("tool.finished")[0]["data"]
    assert "do it yourself" not in model.saw("planner")


def test_the_planner_learns_what_became_of_its_calls(bench, model):
    model.script = SMALL_JOB
    bench.run()
    bench.run("--in", "last", goal="What did you do?")
    assert all("passed on" in result for result in model.results("planner")[-2:])


def test_only_an_optional_stage_can_be_skipped(bench, model):
    model.script = ONE_TASK | {"planner": [plan(task("a", "shapes.py", skip=["code"])), SMALL_PLAN]}
    bench.run()
    assert "'code' cannot be skipped. Only these can: test." in model.results("planner")[0]


@sweeping(6, sampled_until=22, samples=2)
def test_a_small_job_survives_a_kill_at_any_event(model, tmp_path, instants):
    model.script = SMALL_JOB
    for number in instants:
        victim = Bench(tmp_path / f"victim-{number}", model)
        if not killed_after("event", number, victim.root, "run", "Go", "--test", TEST, "--yes"):
            assert number > 22
            break
        victim.git("prune", "--expire=now")
        assert statuses(victim.resume()) == {"a": "landed"}, number
        assert "side**2" in victim.landed("shapes.py") and "coder:a" not in model.requests
        victim.verify()


def test_a_small_job_can_be_forked_at_every_event(bench, model):
    model.script = SMALL_JOB
    done = bench.run()
    tree = bench.git("rev-parse", done["head"] + "^{tree}")
    for seq in range(
        bench.events("tool.finished")[-3]["seq"], bench.events("task.ready")[0]["seq"]
    ):
        bench.cli("fork", done["session"], "--at", seq)
        assert bench.git("rev-parse", bench.resume()["head"] + "^{tree}") == tree, seq
        bench.verify()
    assert "coder:a" not in model.requests


def test_a_new_plan_that_reuses_a_failed_id_passes_on_its_first_calls(bench, model):
    model.script = {
        "planner": [plan(task("a", "shapes.py")), SMALL_PLAN + POWER + finish()],
        "coder:a": [finish("I cannot.", passed=False)],
    }
    assert statuses(bench.run()) == {"a": "landed"}
    assert "side * side" not in bench.landed("shapes.py")
    assert len(model.requests["coder:a"]) == 1
    bench.verify()


@pytest.mark.parametrize("first", [READ, run("true")], ids=["a read", "a command"])
def test_first_calls_that_change_nothing_do_not_finish_the_task(bench, model, first):
    model.script = {"planner": [SMALL_PLAN + first + finish()], "coder:a": [POWER]}
    bench.run()

    assert bench.events("tool.finished", task="a")[0]["data"]["ok"]
    assert "changed nothing" in model.saw("coder:a", 0)
    assert "side * side" not in bench.landed("shapes.py")


def test_the_notes_that_come_with_a_plan_reach_the_user(bench, model):
    submitted = TWO_TASKS["planner"][0] + finish(notes="I assumed metres.")
    model.script = TWO_TASKS | {"planner": [submitted]}
    assert [note["text"] for note in bench.run()["notes"]] == ["I assumed metres."]

"""What a stage shows and allows its agent."""

import pytest

from tests.support.bench import statuses
from tests.support.model import call, edit, finish, plan, run, task, write
from tests.support.runbooks import BOOK, FLAGS, ONE_TASK, failure, install, run_book, tools_of
from workbench.agents.tools.registry import READING_TOOLS, WRITING_TOOLS, tool_names

pytestmark = pytest.mark.thorough


@pytest.mark.smoke
def test_a_stage_shows_only_its_own_prompt_tools_practices_and_model(bench, model):
    model.script = {"coder:a": [write("out.txt", "x\n")]}
    run_book(
        bench,
        """
        inputs: {colour: mauve}
        practices: [For everyone.]
        stages:
          look: {agent: debugger, prompt: Goal prompt., practices: [Goal practice.], tools: [run]}
          build: {tasks: [{id: a, writes: [out.txt], instructions: Write an x.}]}
        task_stages:
          code:
            agent: coder
            prompt: Code prompt.
            practices: [Code practice.]
            tools: [write_file]
            model: openai/other
          test: {agent: tester, prompt: Test prompt., practices: [Test practice.]}
        """,
    )
    agents = {"debugger": "Goal", "coder:a": "Code", "tester:a": "Test"}
    for agent, own in agents.items():
        saw = model.saw(agent)
        assert "For everyone." in saw and "colour: mauve" in saw
        for kind in ("prompt", "practice"):
            assert [stage for stage in agents.values() if f"{stage} {kind}." in saw] == [own]
    assert "Write an x." in model.saw("coder:a")
    assert tools_of(model, "debugger") == {"run", "process", "finish"}
    assert tools_of(model, "coder:a") == {"write_file", "finish"}
    assert tools_of(model, "tester:a") == {
        *tool_names(READING_TOOLS),
        *tool_names(WRITING_TOOLS),
        "finish",
    } - {"load_skill"}
    assert [model.requests[name][0]["model"] for name in agents] == [
        "scripted",
        "other",
        "scripted",
    ]


def test_an_agent_gains_a_later_stages_prompt_and_tools_only_there(bench, model):
    model.script = {"coder:a": [write("out.txt", "early\n"), finish(), write("out.txt", "late\n")]}
    run_book(
        bench,
        ONE_TASK,
        """
        task_stages:
          study: {agent: coder, tools: [read_file]}
          code: {agent: coder, prompt: Now write.}
        """,
    )
    assert "You have no tool 'write_file'" in model.results("coder:a")[0]
    assert "Now write." not in model.saw("coder:a", 1)
    assert "Now write." in model.saw("coder:a", 2)
    assert bench.landed("out.txt") == "late\n"


def test_an_agents_word_passes_no_check(bench, model):
    model.script = {"coder:a": [finish("The file is there, and the check passed.")]}
    stages = "task_stages: {code: {agent: coder, checks: [{exists: out.txt}], on_fail: code}}"
    assert statuses(run_book(bench, ONE_TASK, stages, status=1)) == {"a": "failed"}
    assert "out.txt must exist" in model.saw("coder:a", 1)


def test_an_agent_cannot_answer_a_persons_question(bench, model):
    model.script = {"coder:a": [call("answer", yes=True), finish("The user says yes.")]}
    install(bench, ONE_TASK, "task_stages: {code: {agent: coder, checks: [{ask: Is it good?}]}}")
    summary = bench.json("run", "Improve it", *FLAGS, "--test", "", status=3)

    assert (summary["question"], statuses(summary)) == ("Is it good?", {"a": "running"})
    assert bench.events("question.answered") == []


def test_a_review_is_done_by_a_critic_who_sees_the_change_and_can_only_read(bench, model):
    model.script = {
        "coder:a": [write("out.txt", "rude\n"), finish(), write("out.txt", "kind\n")],
        "critic:a": [write("out.txt", "mine\n"), finish("That is rude.", passed=False)],
    }
    run_book(
        bench,
        ONE_TASK,
        """
        task_stages:
          code: {agent: coder, prompt: Be brief., checks: [{review: It is kind.}], on_fail: code}
        """,
    )
    assert "+rude" in model.saw("critic:a", 0) and "Be brief." not in model.saw("critic:a")
    assert tools_of(model, "critic:a") == {*tool_names(READING_TOOLS), "finish"} - {"load_skill"}
    assert "critic:a objects: That is rude." in model.saw("coder:a")
    assert bench.landed("out.txt") == "kind\n"


@pytest.mark.parametrize("attempt", [write(BOOK, "name: mine\n"), run(f"echo '# mine' >> {BOOK}")])
def test_no_agent_can_edit_the_running_runbook_even_with_a_claim_on_it(bench, model, attempt):
    model.script = {"coder:a": [attempt]}
    stages = f"stages: {{build: {{tasks: [{{id: a, writes: [{BOOK}]}}]}}}}"
    summary = run_book(bench, stages, "task_stages: {code: {agent: coder}}")

    assert "is the running runbook" in model.results("coder:a")[0]
    assert summary["head"] == summary["base"]


def test_a_role_of_the_runbooks_own_has_its_prompt_and_writes_only_what_it_may(bench, model):
    model.script = {
        "writer:a": [
            edit("words.py", "upper", "lower"),
            run("echo x | tee docs.md words.py"),
            write("docs/guide.md", "Read me.\n"),
        ]
    }
    summary = run_book(
        bench,
        """
        roles:
          writer: {prompt: You write manuals., writes: ["*.md"]}
          reader: {prompt: You read manuals.}
        """,
        ONE_TASK,
        "task_stages: {write: {agent: writer}, read: {agent: reader}}",
    )
    assert model.saw("writer:a").startswith("You write manuals.")
    assert all("may write only *.md" in result for result in model.results("writer:a")[:2])
    assert tools_of(model, "reader:a") == {*tool_names(READING_TOOLS), "finish"} - {"load_skill"}
    assert bench.git("diff", "--name-only", summary["base"], summary["head"]) == "docs/guide.md"


def test_a_role_of_the_runbooks_own_can_plan(bench, model):
    model.script = {"architect": [plan(task("a", "out.txt"))]}
    summary = run_book(
        bench,
        """
        roles:
          architect: {prompt: You plan., tools: [outline, submit_plan]}
        stages: {plan: {agent: architect}, build: {tasks: planned}}
        task_stages: {make: {run: echo x > out.txt}}
        """,
    )
    assert tools_of(model, "architect") == {"outline", "submit_plan", "finish"}
    assert statuses(summary) == {"a": "landed"}


def test_building_before_anything_is_planned_fails_with_the_cause(bench):
    stages = "stages: {build: {tasks: planned}, plan: {agent: planner}}"
    run_book(bench, stages, "task_stages: {code: {agent: coder}}", status=1)
    assert "There is no plan to build" in failure(bench)

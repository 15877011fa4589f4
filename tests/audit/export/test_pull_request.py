"""The text that `export --format pr` writes."""

from markdown_it import MarkdownIt

from tests.support.bench import TEST
from tests.support.first_calls import SMALL_JOB
from tests.support.model import finish, plan, task
from tests.support.scripts import POWER
from workbench.audit.export.pull_request import pull_request
from workbench.text import one_line
from workbench.workspace.sandbox import sandbox_problem


def text_of(bench):
    return bench.cli("export", "last", "--format", "pr", "-o", "-").out


def test_it_gives_each_task_with_its_evidence_then_the_cost_and_the_hash(recorded):
    text, log = text_of(recorded), recorded.events()
    assert text.startswith("# Improve it\n\n## Tasks\n\n### Do a\n")
    for landed in recorded.events("task.landed"):
        commit, (check,) = landed["data"]["commit"], landed["data"]["checks"]
        assert (
            f"- Task `{landed['task']}`: landed ({commit[:8]}).\n"
            f"- `{one_line(TEST, 200)}` passed on the landed tree (event {check})."
        ) in text
    calls = len(recorded.events("model.replied"))
    assert f"{calls} model calls" in text and f"${0.25 * calls:.2f}" in text
    assert f"verifies under `workbench replay`: {len(log)} events" in text
    assert log[-1]["hash"] in text
    assert ("For the reviewer" in text) == bool(sandbox_problem())


def test_it_does_not_hide_what_failed_or_is_not_tested(bench, model):
    model.script = {
        "planner": [plan(task("a", "shapes.py"), task("b", "words.py")), finish("No.", False)],
        "coder:a": [POWER],
        "coder:b": [finish("It cannot be done.", passed=False)],
    }
    goal = "Make each of the functions in this little project " + "very " * 8 + "good"
    bench.run("--test", "false", goal=goal, status=1)
    text = text_of(bench)
    assert text.partition("\n")[0].endswith(" very…") and f"> {goal}\n" in text
    assert "Task `a`: landed, not tested" in text and "Task `b`: failed" in text
    assert "It cannot be done." in text
    assert "Task a landed not tested." in text.partition("## For the reviewer")[2]


def test_it_says_when_the_log_is_unfinished_or_does_not_verify(forgery):
    check = forgery.find("check.finished")
    check["data"]["status"] = 1
    text = pull_request(forgery.replay(check))
    assert "The session is not finished." in text and "DOES NOT verify" in text


def test_outside_text_stays_text(bench, model):
    hostile = "![a](b) <img src=x> **c** _d_ `e` &amp; https://f.invalid www.g.invalid snake_case"
    model.script = {
        "planner": [plan(task("a", "shapes.py", title=hostile))],
        "coder:a": [POWER, finish(f"{hostile} @everyone")],
    }
    bench.run("--test", "true '`[h](i)`'", goal=f"Improve it\n{hostile}")
    text = text_of(bench)
    inlines = [child for block in MarkdownIt().parse(text) for child in block.children or ()]
    assert {inline.type for inline in inlines} == {"text", "code_inline", "softbreak"}
    assert sum(hostile in inline.content for inline in inlines) == 3
    assert "true '`[h](i)`'" in [inline.content for inline in inlines]
    assert not any(mark in text for mark in ("@everyone", "https://", "www.g"))


def test_notes_and_skipped_stages_are_given_as_text(bench, model):
    model.script = SMALL_JOB
    bench.run()
    text = bench.cli("export", "last", "--format", "pr", "-o", "-").out
    assert "## Notes from the agents\n\n- `coder:a`: Floats were \\[b\\]not" in text
    assert "<script>" not in text and "@everyone" not in text
    assert "Squared." in text and "The plan skipped the stage `test`." in text

"""`runbook learn` proposes lessons from what went wrong, and writes them only on consent."""

import io

import pytest

from tests.support.bench import TEST
from tests.support.first_calls import with_plan
from tests.support.model import call, edit, finish, prose, write
from tests.support.runbooks import BOOK, FLAGS, run_book
from tests.support.scripts import MENDED, WRONG
from workbench.control.project import Project
from workbench.errors import WorkbenchError
from workbench.runbooks import library

TEXT = """\
# How we work. Größe zählt.
name: ours
stages:
  gate:
    checks: [{run: echo no licence; false}]  # it always fails
"""
LEARNED = """\
# How we work. Größe zählt.
name: ours
stages:
  gate:
    checks: [{run: echo no licence; false}, {run: "test -f LICENSE"}]  # it always fails
    practices:
      - "Say: \\"why\\"."
practices:
  - "Keep the licence."
"""


def lessons(*proposed):
    return call("propose_lessons", lessons=proposed)


PROPOSAL = lessons(
    {"stage": "gate", "check": "test -f LICENSE", "practice": 'Say: "why".'},
    {"practice": "Keep the licence."},
)


@pytest.fixture
def book(bench, model):
    """The runbook of a session that has failed."""
    model.script = {"learner": [PROPOSAL]}
    bench.commit({BOOK: TEXT})
    bench.run(*FLAGS, status=1)
    return bench.root / BOOK


def test_the_model_is_shown_failed_checks_refusals_and_rejections(bench, model):
    model.script = {
        "coder:change": [write(".workbench/x", ""), edit("words.py", "upper", "lower")],
        "critic:change": [finish("It whispers.", passed=False)],
        "learner": [lessons()],
    }
    run_book(
        bench,
        """
        stages: {build: {tasks: [{id: change, writes: []}]}}
        task_stages:
          code: {agent: coder, checks: [tests], on_fail: review}
          review: {agent: critic}
        """,
        status=1,
    )
    assert "proposes no change" in bench.cli("runbook", "learn", "last", "--yes").err
    for fact in ("Improve it", "on_fail: review", "is protected", "shout is wrong", "It whispers."):
        assert fact in model.saw("learner")
    assert bench.git("status", "--porcelain") == ""


def test_a_persons_no_is_a_setback(bench, model):
    model.script = {"learner": [lessons()]}
    bench.commit({BOOK: "name: book\nstages: {one: {ask: Go on?}}\n"})
    bench.cli("run", *FLAGS, status=3)
    bench.cli("answer", "last", "--no", "Never on a Friday.")
    bench.cli("runbook", "learn", "last")
    assert "Never on a Friday." in model.saw("learner")


def test_a_session_with_no_setback_asks_no_model(bench, model):
    run_book(bench, "stages: {one: {}}")
    assert "nothing to learn" in bench.cli("runbook", "learn", "last").err
    assert not model.requests


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stdin", "text"),
    [(io.StringIO("y\n"), TEXT), (Terminal("\n"), TEXT), (Terminal("y\n"), LEARNED)],
    ids=["no terminal", "enter", "yes"],
)
def test_the_diff_is_shown_and_written_only_on_consent(
    bench, model, book, monkeypatch, stdin, text
):
    monkeypatch.setattr("sys.stdin", stdin)
    shown = bench.cli("runbook", "learn", "last").out

    assert '\n+  - "Keep the licence."\n' in shown
    assert "stage gate\n`echo no licence; false` exited" in model.saw("learner")
    assert book.read_text("utf-8") == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_files_encoding_and_line_endings_are_kept(bench, book, encoding):
    book.write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    bench.cli("runbook", "learn", "last", "--yes")
    assert book.read_bytes() == LEARNED.replace("\n", "\r\n").encode(encoding)


def test_a_lesson_is_learned_once(bench, book):
    bench.cli("runbook", "learn", "last", "--yes")
    assert "proposes no change" in bench.cli("runbook", "learn", "last", "--yes").err
    assert book.read_text("utf-8") == LEARNED


def test_nothing_is_written_that_the_diff_could_not_show(bench, model, book):
    model.script = {"learner": [lessons({"stage": "gate", "check": "true \x1b[8m&& false"})]}
    bench.cli("runbook", "learn", "last", "--yes")
    assert library.load("book", bench.root).runbook.commands[-1] == "true && false"


def test_a_file_that_changes_meanwhile_is_left_alone(bench, book):
    revision = Project.open(bench.root).session("last").learn().revision
    book.write_text("# mine\n")
    with pytest.raises(WorkbenchError, match="has changed since it was read"):
        revision.save()
    assert book.read_text() == "# mine\n"


def test_an_unusable_proposal_goes_back_with_the_reason(bench, model, book):
    model.script = {"learner": [prose("Hm."), lessons({"stage": "gat", "check": "x"}), PROPOSAL]}
    bench.cli("runbook", "learn", "last", "--yes")

    assert "Choose from: gate." in model.results("learner")[0]
    assert book.read_text("utf-8") == LEARNED


@pytest.mark.parametrize(
    ("failures", "said"), [([], "no usable proposal in 3 tries"), ([(401, {})], "did not answer")]
)
def test_a_model_that_proposes_nothing_usable_changes_nothing(bench, model, book, failures, said):
    model.script, model.failures = {}, failures
    assert said in bench.cli("runbook", "learn", "last", "--yes", status=1).err
    assert book.read_text("utf-8") == TEXT


def test_a_session_with_no_model_needs_one_to_be_given(bench, model, monkeypatch):
    monkeypatch.delenv("WORKBENCH_MODEL")
    model.script = {"learner": [lessons()]}
    run_book(bench, "stages: {one: {run: false}}", status=1)

    assert "--model" in bench.cli("runbook", "learn", "last", status=2).err
    bench.cli("runbook", "learn", "last", "--model", "openai/tutor")
    assert model.requests["learner"][0]["model"] == "tutor"


def test_a_built_in_runbook_gets_a_copy_in_the_repository(bench, model):
    model.script = {
        "coder:change": [finish("I cannot.", passed=False)] * 3,
        "learner": [lessons({"stage": "code", "practice": "Try."})],
    }
    built_in = library.load("quick", None)
    bench.cli("run", "Improve it", "--runbook", "quick", "--test", TEST, "--yes", status=1)
    bench.cli("runbook", "learn", "last", "--yes")

    ours = library.load("quick", bench.root)
    assert ours.path == bench.root / ".workbench/runbooks/quick.yaml"
    assert ours.text == built_in.text.replace("code}", 'code, practices: ["Try."]}')
    assert library.load("quick", None) == built_in


def test_the_users_own_runbook_is_changed_where_it_is(bench, model, home):
    model.script = {"learner": [PROPOSAL]}
    bench.write({home / "runbooks/mine.yml": TEXT})
    bench.run("--runbook", "mine", status=1)
    bench.cli("runbook", "learn", "last", "--yes")

    assert (home / "runbooks/mine.yml").read_text("utf-8") == LEARNED
    assert bench.git("status", "--porcelain") == ""


def test_the_model_is_told_what_the_planner_wrote_and_skipped(bench, model):
    model.script = {
        "planner": [with_plan(WRONG, finish(), skip=["test"])],
        "coder:a": [MENDED + finish()],
        "learner": [lessons()],
    }
    bench.run()
    bench.cli("runbook", "learn", "last")
    assert "The plan had this task skip: test." in model.saw("learner")
    assert "The planner wrote this work with its plan." in model.saw("learner")

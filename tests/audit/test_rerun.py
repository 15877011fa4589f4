"""`replay --rerun` runs the checks again, and reports what comes out otherwise."""

import pytest

from tests.support.bench import TEST, needs_sandbox
from tests.support.model import plan, task
from tests.support.scripts import ONE_TASK, POWER
from workbench.control import rerun

pytestmark = pytest.mark.thorough

RERUN = ("--rerun", "--trust")


@pytest.fixture(autouse=True)
def one_task(model):
    model.script = ONE_TASK


@pytest.mark.smoke
@needs_sandbox
def test_the_checks_of_a_bundle_run_again_and_leave_nothing(recorded, home):
    checks = [event["data"] for event in recorded.events("check.finished")]
    recorded.cli("export", "last", "-o", "audit.zip")
    (recorded.root / ".git").rename(recorded.root / "gone")
    before = set(home.rglob("admin"))

    report = recorded.json("replay", "audit.zip", "--rerun")
    assert report["checks_rerun"] == len({check["tree"] for check in checks if check["clean"]}) > 2
    assert (report["problems"], report["flags"]) == ([], [])
    assert set(home.rglob("admin")) == before


def test_a_check_that_no_longer_passes_is_a_problem(bench, monkeypatch):
    bench.run("--test", f'{TEST} && {{ test -z "$STORM" || ! echo "Storm: $STORM"; }}')
    log, refs = bench.events(), bench.git("for-each-ref")
    monkeypatch.setenv("STORM", "hail")
    assert bench.verify()["checks_rerun"] is None

    problems = bench.json("replay", "last", *RERUN, status=1)["problems"]
    assert [p["seq"] for p in problems] == [e["seq"] for e in bench.events("check.finished")]
    assert all(p["message"].endswith("passed then, and fails now: Storm: hail") for p in problems)
    assert (bench.events(), bench.git("for-each-ref")) == (log, refs)


def test_a_check_that_passes_only_now_is_flagged(bench, monkeypatch):
    bench.run("--test", 'test -n "$MENDED"')
    monkeypatch.setenv("MENDED", "yes")
    flags = bench.json("replay", "last", *RERUN)["flags"]
    assert any(flag["message"].endswith("failed then, and passes now.") for flag in flags)


def test_an_excused_check_that_fails_more_now_is_a_problem(bench, model, monkeypatch):
    failing = "<testcase name='%s'><failure/></testcase>"
    report = f"<a><testcase name='fine'/>{failing % 'old'}${{STORM:+{failing % 'new'}}}</a>"
    bench.commit({"suite.sh": f'echo "{report}" > "$WORKBENCH_JUNIT"; exit 1\n'})
    model.script = {"planner": [plan(task("a", "shapes.py"))], "coder:a": [POWER]}
    bench.run("--test", "sh suite.sh")
    assert bench.json("replay", "last", *RERUN)["excused_landings"] == 1

    monkeypatch.setenv("STORM", "hail")
    problems = bench.json("replay", "last", *RERUN, status=1)["problems"]
    assert "has more now" in problems[0]["message"]


@needs_sandbox
def test_the_sandbox_is_used_even_if_the_session_had_none(bench, tmp_path):
    bench.run("--test", f"touch {tmp_path}/outside; true", "--sandbox", "off")
    (tmp_path / "outside").unlink()
    assert bench.json("replay", "last", "--rerun")["checks_rerun"]
    assert not (tmp_path / "outside").exists()


def test_with_no_sandbox_it_takes_trust(recorded, monkeypatch):
    monkeypatch.setattr(rerun, "sandbox_problem", lambda: "bubblewrap is not installed")
    assert "--trust" in recorded.cli("replay", "last", "--rerun", status=2).err


def test_the_commands_of_a_log_that_does_not_verify_are_not_run(recorded):
    for ref in recorded.git("for-each-ref", "--format=%(refname)").split():
        if "workbench" in ref:
            recorded.git("update-ref", "-d", ref)
    recorded.git("gc", "-q", "--prune=now")
    report = recorded.json("replay", "last", *RERUN, status=1)
    assert "is missing" in report["problems"][0]["message"]
    assert report["checks_rerun"] is None

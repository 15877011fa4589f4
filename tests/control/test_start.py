"""Bad input gets its cause and a next step, and nothing is half made."""

import shutil

import pytest

from tests.support.bench import statuses
from tests.support.scripts import ONE_TASK


def refused(bench, *arguments):
    said = bench.cli("run", *arguments, status=2).err
    assert not (bench.root / ".git/workbench").exists()
    return said


def test_no_repository(bench):
    shutil.rmtree(bench.root / ".git")
    assert "git init" in refused(bench, "Go")


def test_no_commit(bench):
    bench.git("checkout", "-q", "--orphan", "fresh")
    assert "Commit your files first" in refused(bench, "Go")


def test_no_model(bench, monkeypatch):
    monkeypatch.delenv("WORKBENCH_MODEL")
    assert "--model" in refused(bench, "Go")


@pytest.mark.thorough
def test_a_missing_key(bench, monkeypatch):
    monkeypatch.delenv("WORKBENCH_API_BASE")
    assert "ANTHROPIC_API_KEY" in refused(bench, "Go", "--model", "anthropic/claude-sonnet-4-5")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "There is no goal"),
        (["  "], "There is no goal"),
        (["x" * 100_001], "Commit the text as a file"),
        (["Go", "--jobs", "0"], "--jobs"),
        (["Go", "--budget", "nan"], "above 0"),
        (["Go", "--set", "x"], "NAME=VALUE"),
        (["Go", "--set", "x=1"], "no input 'x'"),
        (["Go", "--runbook", "featur"], "Did you mean 'feature'?"),
        (["Go", "--api-base", "localhost"], "not an address"),
        (["Go", "--api-base", "http://me:secret@localhost/v1"], "cannot hold a password"),
        (["Go", "--in", "last"], "no session"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_argument(bench, arguments, said):
    assert said in refused(bench, *arguments)


def test_require_tests_with_no_test_command(bench):
    bench.git("rm", "-rq", "tests")
    bench.commit({})
    assert "--test" in refused(bench, "Go", "--require-tests")


@pytest.mark.thorough
def test_with_no_test_command_work_lands_marked_not_tested(bench, model):
    bench.git("rm", "-rq", "tests")
    bench.commit({})
    model.script = ONE_TASK
    summary = bench.json("run", "Go", "--yes")

    assert statuses(summary) == {"a": "landed"} and not summary["tasks"][0]["tested"]
    for command in (["show"], ["log"], ["apply"], ["export", "--format", "pr", "-o", "-"]):
        done = bench.cli(*command, "last")
        assert "not tested" in (done.out + done.err).lower()


@pytest.mark.thorough
def test_commands_work_from_any_folder_and_take_a_prefix(bench, model):
    model.script = ONE_TASK
    session = bench.run()["session"]
    bench.root /= "tests"
    assert "+    return side**2" in bench.cli("diff", session[:3]).out

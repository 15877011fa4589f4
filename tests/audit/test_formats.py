"""Every store and bundle that a release has written still opens, whole."""

import json
import shutil
import zipfile
from hashlib import sha256
from pathlib import Path

import pytest

from tests.support.bench import statuses
from tests.support.model import finish
from tests.support.scripts import EVENTFUL, LOUDER, TWO_TASKS
from workbench.events.session import FORMAT

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(params=range(1, FORMAT + 1), ids="format-{}".format)
def states(request):
    return FIXTURES / f"format-{request.param}/states"


@pytest.fixture
def folder():
    return FIXTURES / "format-1"


@pytest.fixture
def expected(folder):
    return json.loads((folder / "expected.json").read_text("utf-8"))


@pytest.fixture
def old(bench, folder):
    return restore(bench, folder)


def restore(bench, folder):
    """Make the repository and its store what the release of that format left."""
    bench.git("fetch", "-q", "--update-head-ok", folder / "repository.bundle", "+refs/*:refs/*")
    bench.git("reset", "-q", "--hard")
    (bench.root / ".git/workbench").mkdir()
    shutil.copyfile(folder / "sessions.db", bench.root / ".git/workbench/sessions.db")
    return bench


def part(whole, wanted):
    """As much of `whole` as `wanted` has, since later releases may add fields."""
    if isinstance(wanted, dict):
        return {key: part(whole.get(key), value) for key, value in wanted.items()}
    if isinstance(wanted, list) and len(whole) == len(wanted):
        return list(map(part, whole, wanted))
    return whole


def test_each_session_has_the_summary_it_had_and_verifies(old, expected):
    assert {summary["session"] for summary in old.json("sessions")} == set(expected["sessions"])
    for session, then in expected["sessions"].items():
        summary = old.json("show", session)
        assert part(summary, then["summary"]) == then["summary"]
        assert statuses(summary) == then["tasks"]
        assert old.verify(session)["hash"] == then["hash"]


def test_an_agent_has_the_messages_that_its_model_was_sent(old, expected):
    seq = old.events("model.replied", agent="coder:a")[-1]["seq"]
    _, *messages = old.json("show", "last", "--agent", "coder:a", "--at", seq - 1)["messages"]
    sent = expected["coder:a"]
    assert [part(now, then) for now, then in zip(messages, sent, strict=True)] == sent


@pytest.mark.thorough
def test_a_fork_from_the_middle_runs_to_its_end(old, model):
    seq = old.events("task.landed")[0]["seq"]
    old.cli("fork", "last", "--at", seq)
    old.cli("drop", "last", "c")  # it had failed by then
    summary = old.resume("--trust", "--api-base", model.url)
    assert statuses(summary)["b"] == "landed"
    assert "VOLUME" in old.landed("words.py")
    old.verify()


def test_why_finds_a_step_in_it(old):
    assert old.json("why", "shapes.py:2")["agent"] == "coder:a"
    assert old.json("why", "hand.txt:1")["step"] == "the user's shell"


def test_the_bundle_verifies_and_has_the_lines_of_the_store(old, folder):
    with zipfile.ZipFile(folder / "bundle.zip") as bundle:
        assert bundle.read("events.jsonl").decode() == old.cli("log", "last", "--json").out
    report = old.verify()
    shutil.rmtree(old.root / ".git")
    assert old.json("replay", folder / "bundle.zip", "--html", "audit.html") == report
    assert "Verified" in (old.root / "audit.html").read_text("utf-8")


def test_a_bundle_with_a_batch_a_hosted_agent_and_a_summary_verifies(bench, folder):
    report = bench.json("replay", folder / "more.zip", "--html", "audit.html")
    assert report["ok"] and (report["landings"], len(report["batched_commits"])) == (5, 1)


def test_a_bundle_with_reports_and_flags_verifies(bench):
    report = bench.json("replay", FIXTURES / "format-2/evidence.zip")
    assert report["ok"] and "Shapes.test_square" in report["flags"][0]["message"]


def test_a_bundle_with_first_calls_and_a_note_verifies(bench):
    bundle = FIXTURES / "format-3/small-job.zip"
    assert bench.json("replay", bundle, "--html", "audit.html")["ok"]
    assert "Floats were not tried." in (bench.root / "audit.html").read_text("utf-8")


def test_a_bundle_with_an_image_candidates_and_runtime_values_verifies(bench):
    bundle = FIXTURES / "format-3/hard-task.zip"
    assert bench.json("replay", bundle, "--html", "audit.html")["ok"]
    assert "continues with #2" in (bench.root / "audit.html").read_text("utf-8")


@pytest.fixture(params=["finished", "paused", "killed"])
def stopped(request, bench, states):
    """What the release said of a session that it left in this state. `bench` holds its store."""
    restore(bench, states)
    then = json.loads((states / "expected.json").read_text("utf-8"))[request.param]
    return then | {
        "id": then["summary"]["session"],
        "bundle": states / f"{request.param}.zip",
    }


def test_a_stopped_session_shows_the_same_summary_and_messages(bench, stopped):
    assert part(bench.json("show", stopped["id"]), stopped["summary"]) == stopped["summary"]
    for agent, digest in stopped["messages"].items():
        messages = bench.json("show", stopped["id"], "--agent", agent)["messages"]
        assert sha256(json.dumps(messages, sort_keys=True).encode()).hexdigest() == digest


def test_a_stopped_session_and_its_bundle_verify(bench, stopped):
    assert bench.verify(stopped["id"])["hash"] == stopped["hash"]
    assert bench.verify(stopped["bundle"])["hash"] == stopped["hash"]


@pytest.mark.thorough
def test_a_stopped_session_resumes(bench, model, stopped):
    model.script = {"coder:b": [finish(), LOUDER]}  # its first reply is in the log
    if stopped["summary"]["question"]:
        bench.cli("answer", stopped["id"], "1")
    summary = bench.resume("--api-base", model.url, session=stopped["id"])

    assert set(statuses(summary).values()) == {"landed"}
    assert '"!"' in bench.landed("words.py", stopped["id"])
    assert bench.landed("half.txt", stopped["id"]) is None
    bench.verify(stopped["id"])


@pytest.mark.thorough
def test_a_stopped_session_forks_and_the_fork_finishes(bench, model, stopped):
    model.script = EVENTFUL if stopped["summary"]["status"] == "done" else TWO_TASKS
    admitted = bench.events("intent.admitted", session=stopped["id"])[0]["seq"]
    bench.cli("fork", stopped["id"], "--at", admitted, "--api-base", model.url)

    assert set(statuses(bench.resume()).values()) == {"landed"}
    bench.verify()


@pytest.mark.thorough
@pytest.mark.parametrize("stopped", ["killed"], indirect=True)
def test_a_resumed_session_gets_the_instructions_of_today_once(bench, model, stopped):
    model.script = {"coder:b": [finish(), LOUDER]}
    bench.write({"CLAUDE.local.md": "Be brief."})
    bench.resume("--api-base", model.url, session=stopped["id"])
    assert [model.saw(name).count("Be brief") for name in ("coder:b", "tester:b")] == [1, 1]

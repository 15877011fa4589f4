"""Applying and pushing the work from the closing card, and merging two sessions."""

import pytest

from tests.support.model import edit
from tests.support.screen import SMALL
from tests.support.scripts import ONE_TASK, TWO_TASKS

pytestmark = pytest.mark.thorough


@pytest.fixture
def finished(bench, model, screens, remote):
    model.script = TWO_TASKS
    bench.run(goal="Tidy up")
    return screens.session(size=SMALL).sees("Finished")


@pytest.mark.smoke
def test_apply_names_the_branch_the_commits_and_the_size(bench, finished):
    finished.press("A").sees("Apply to main", "2 commits, 2 files +2 −2", "Do a", "Do b")
    finished.press("enter").sees("Changed 2 files.")
    assert bench.json("show", "last")["applied"]


def test_a_pull_request_takes_two_keys(finished, remote, pull_requests):
    finished.press("P").sees("open a pull request", "2 commits").press("enter")
    finished.sees("https://github.invalid/shop/pull/1")
    (request,) = pull_requests()
    assert request["title"] == "Tidy up" and not request["draft"]
    assert remote("rev-list", "--count", f"main..{request['head']}") == "2"


def test_edits_to_a_push_are_kept_by_escape_and_are_pushed(finished, remote, pull_requests):
    finished.press("P").click("title").sees("The title").press("ctrl+u").enter("Use powers")
    finished.sees("Use powers", without=["The title"]).click("Do a").sees("The commit's message")
    finished.type("Now: ").press("ctrl+s").sees("Now: Do a", without=["The commit's message"])
    finished.press("escape").sees(without=["Only push"]).press("P").sees("Use powers", "Now: Do a")
    finished.click("Push, and open a draft").sees("shop/pull/1")
    (request,) = pull_requests()
    assert request["title"] == "Use powers" and request["draft"]
    assert "Now: Do a" in remote("log", "--format=%s", request["head"])


def test_a_refusal_by_gh_says_what_to_do(finished, pull_requests, monkeypatch):
    monkeypatch.setenv("GH_REFUSAL", "not logged in")
    finished.press("P").sees("Only push").press("enter").sees("not logged in")
    finished.sees(without=["Pushing…"])
    assert pull_requests() == []


@pytest.mark.parametrize(
    ("way", "kept"), [("Keep ours", "pow(side, 2)"), ("Keep theirs", "side**2")]
)
def test_a_contested_merge_offers_to_keep_a_side(bench, model, screens, way, kept):
    model.script = ONE_TASK
    other = bench.run(goal="Use a power")["session"]
    model.script = ONE_TASK | {"coder:a": [edit("shapes.py", "side * side", "pow(side, 2)")]}
    bench.run()
    screen = screens.session(yes=True).press("M").sees("merging with", "Use a power").press("enter")
    screen.sees(f"Merge with {other}", "shapes.py::square", "Have a coder resolve it").click(way)
    screen.until(lambda: [s["status"] for s in bench.json("sessions")] == ["done"] * 3)
    assert f"return {kept}\n" in bench.landed("shapes.py")

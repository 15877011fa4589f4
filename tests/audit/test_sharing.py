"""Replay catches a log in which shared claims were not reconciled."""

from contextlib import closing

import pytest

from tests.support.forging import Forgery
from tests.support.sharing import one_after_the_other, option
from workbench.workspace.git import Git
from workbench.workspace.objects import Objects

pytestmark = pytest.mark.thorough


@pytest.fixture
def shared(bench, model):
    one_after_the_other(bench, model, option("retries"), option("timeout"))
    bench.run()
    with closing(Objects(Git(bench.root))) as objects:
        yield Forgery(objects, bench.cli("log", "last", "--json").out.splitlines())


def problems(forgery):
    return " ".join(map(str, forgery.replay().report.problems))


@pytest.mark.smoke
def test_an_exclusive_claim_beside_a_shared_one(shared):
    del shared.find("intent.admitted", task="a")["data"]["intent"]["writes"][0]["mode"]
    assert "was granted a conflicting claim" in problems(shared)


def test_a_share_with_no_agent_to_repair_it(shared):
    shared.events[0]["data"]["runbook"]["content"]["task_stages"]["code"]["writes"] = "tests"
    assert "but has no agent for repairs" in problems(shared)


def test_a_landing_whose_review_never_passed(shared):
    shared.find("review.passed").update(type="landing.deferred")
    assert "without a review" in problems(shared)


def test_a_review_of_another_tree(shared):
    shared.find("review.started")["data"]["base"] = shared.events[0]["data"]["head"]
    assert "a tree that it was not merged onto" in problems(shared)

import json
import shutil

import pytest

from workbench.control.demo import GOAL, SMALL_GOAL


@pytest.mark.thorough
@pytest.mark.parametrize("has_bubblewrap", [True, False])
def test_the_demo_shows_the_main_job(bench, model, tmp_path, monkeypatch, has_bubblewrap):
    if not has_bubblewrap:
        (tmp_path / "bin").mkdir()
        for name in ("git", "bash"):
            (tmp_path / "bin" / name).symlink_to(shutil.which(name))
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    done = bench.spawn("demo", "--json", "--dir", tmp_path / "demo").wait()
    bench.root = tmp_path / "demo"

    assert "scripted" in done.err and not model.requests
    assert has_bubblewrap or "There is no sandbox" in done.err
    assert [(t["status"], t["tested"]) for t in done.json["tasks"]] == [("landed", True)] * 5
    assert bench.events("intent.queued")
    assert not all(check["data"]["passed"] for check in bench.events("check.finished"))
    first_landing = bench.events("task.landed")[0]["seq"]
    early = [e for e in bench.events("intent.admitted") if e["seq"] < first_landing]
    assert sum("ledger/report.py::" in json.dumps(e["data"]["intent"]["writes"]) for e in early) > 1
    bench.verify()


@pytest.mark.thorough
def test_the_second_goal_lands_after_one_reply(bench, tmp_path):
    done = bench.spawn("demo", "--json", "--dir", tmp_path / "demo").wait()
    bench.root = tmp_path / "demo"

    assert done.json["goals"] == [GOAL, SMALL_GOAL]
    added = bench.events("goal.added")[-1]["seq"]
    assert len([e for e in bench.events("model.replied") if e["seq"] > added]) == 1
    (preview,) = filter(None, (e["data"].get("preview") for e in bench.events("tool.finished")))
    assert "+Reads expenses" in preview
    assert "Correct a typo in the README" in done.err.partition("Run this plan?")[2]
    assert "Reads expenses" in bench.landed("README.md")


@pytest.mark.thorough
def test_a_comment_on_the_demos_work_gets_a_reply(bench, tmp_path):
    bench.spawn("demo", "--json", "--dir", tmp_path / "demo").wait()
    bench.root = tmp_path / "demo"
    bench.cli("say", "last", "Sort these.", "--agent", "coder:csv")
    assert bench.resume("--trust")["status"] == "done"


def test_the_demo_does_not_write_into_a_folder_in_use(bench):
    assert "not an empty folder" in bench.cli("demo", "--dir", ".", status=2).err

"""The benchmarks of speed still measure what they say. Their figures are not judged here."""

import json

import pytest

from benchmarks.long_logs import Log
from benchmarks.rig import WORKBENCH, Broken, Rig
from benchmarks.table import Row


@pytest.mark.thorough
def test_the_long_log_is_a_finished_session_that_replay_verifies(tmp_path):
    log = Log(tmp_path, goals=2)
    rig = log.copy()

    report = json.loads(rig.execute(WORKBENCH, "replay", "last", "--json").output)
    summary = json.loads(rig.execute(WORKBENCH, "show", "last", "--json").output)

    assert report["ok"]
    assert report["events"] == log.events >= 1000
    assert summary["status"] == "done"
    assert [task["status"] for task in summary["tasks"]] == ["landed"] * 8


def test_a_command_that_fails_gives_no_figure(tmp_path):
    with pytest.raises(Broken, match="exited with status 2"):
        Rig(tmp_path).execute(WORKBENCH, "no-such-command")


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        (Row("a", 3, "b", 2, target=1.5), ("1.50×", "1.5×", "yes")),
        (Row("a", 3.1, "b", 2, target=1.5), ("1.55×", "1.5×", "NO")),
        (Row("a", 401, target=400, unit="MB"), ("", "400 MB", "NO")),
        (Row("a", 30, "b", 2), ("15.00×", "", "")),
    ],
)
def test_a_row_says_whether_its_target_is_met(row, cells):
    assert row.cells()[-3:] == cells

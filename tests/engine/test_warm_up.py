"""What the engine prepares while a model thinks."""

import re

from tests.support.bench import TEST
from tests.support.first_calls import SMALL_JOB

FOR_STEPS = re.compile(r"psutil|workbench\.(agents|changes|engine|regions|workspace)\.")


def test_an_edit_and_its_check_import_nothing_after_a_model_has_thought(bench, model):
    def imported():
        return set(re.findall(r"^import '(.+)'", process.errors(), re.MULTILINE))

    def is_warm():
        before_edit.update(imported())
        return "workbench.workspace.reports.collector" in before_edit

    before_edit = set()
    read, work = SMALL_JOB["planner"]
    model.script = {"planner": [read, work.after(is_warm)]}
    arguments = ("run", "Square it", "--test", TEST, "--yes", "--json")
    process = bench.spawn(*arguments, program=("-v", "-m", "workbench"))

    assert [task["tested"] for task in process.wait().json["tasks"]] == [True]
    assert not set(filter(FOR_STEPS.match, imported() - before_edit))

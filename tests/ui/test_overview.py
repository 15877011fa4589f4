"""The time axis of the Timeline view."""

from tests.support.scripts import EVENTFUL, ONE_TASK
from workbench import Project
from workbench.audit.timeline import Timeline
from workbench.ui.views.overview import Overview


def test_lanes_that_grow_event_by_event_equal_those_drawn_at_once(bench, model):
    model.script = EVENTFUL
    first, *later = Project.open(bench.root).session(bench.run()["session"]).records()
    growing = Overview(timeline := Timeline([first]))

    for record in later:
        timeline.extend([record])
        lanes = growing.lanes(timeline.moments[-1], 96, 20)
        assert lanes == Overview(timeline).lanes(timeline.moments[-1], 96, 20), record.seq
    assert {"█", "▓", "▒"} <= {cell.glyph for lane in lanes for cell in lane.cells}


def test_a_click_on_a_lane_selects_its_event(bench, model, screens):
    model.script = ONE_TASK
    bench.run()
    (edit,) = (e for e in bench.events("tool.finished") if e["data"]["tool"] == "edit_file")
    screen = screens.session().press("5", "o").sees("! problem")
    screen.click("■").sees("THE PAST", f"event {edit['seq']} of")

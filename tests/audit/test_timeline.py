"""Each moment of a timeline is what folding the log as far as that would give."""

import pytest

from tests.support.first_calls import SMALL_JOB
from tests.support.scripts import EVENTFUL
from tests.support.traces import CODER, briefed_coder, extended, reply, result
from workbench.audit.timeline import Timeline
from workbench.control.project import Project
from workbench.events import ContextSummarised, ToolFinished
from workbench.events.records import BadRecord
from workbench.sessions.state.fold import fold


@pytest.mark.thorough
def test_it_agrees_with_the_fold_and_with_git(bench, model):
    model.script, model.cost = EVENTFUL, 0.01
    bench.run()
    records = list(Project.open(bench.root).session("last").records())
    timeline = Timeline(records[:20])
    timeline.extend(records[20:])

    state = None
    for record in records:
        state, moment = fold(state, record), timeline.at(record.seq)
        assert (moment.event, moment.cost) == (record.event, state.usage.cost)
        assert moment.lane == (record.event.agent or moment.lane)
        if agent := state.agents.get(moment.lane):
            assert moment.agent.messages == agent.messages
            assert moment.agent.pending == next(iter(agent.pending), None)
        if record.event.task:
            assert moment.tree == state.tasks[record.event.task].tree
        if isinstance(record.event, ToolFinished):
            assert moment.call.id == record.event.call

    for lane, moments in timeline.lanes.items():
        assert [timeline.before(lane, m.seq) for m in moments] == [None, *moments[:-1]]
        assert [timeline.after(lane, m.seq) for m in moments] == [*moments[1:], None]
    assert sum(map(len, timeline.lanes.values())) == len(records)
    assert {m.lane for m in timeline.threads["c"]} == {"coder:c", "tester:c"}
    assert (timeline.at(0).seq, timeline.at(10**6).seq) == (1, len(records))

    for task in state.tasks.values():
        [(before, after)] = timeline.landings(task)
        assert before == bench.git("rev-parse", f"{after}^")


def test_an_empty_log_is_refused():
    with pytest.raises(BadRecord, match="missing"):
        Timeline([])


@pytest.mark.thorough
def test_first_calls_are_pending_for_the_coder_and_never_for_the_planner(bench, model):
    model.script = SMALL_JOB
    bench.run()
    lanes = Timeline(Project.open(bench.root).session("last").records()).lanes

    def pending(lane):
        return list(dict.fromkeys(moment.pending.name for moment in lanes[lane] if moment.pending))

    assert pending("planner") == ["read_file", "submit_plan"]
    assert pending("coder:a") == ["edit_file", "finish"]
    assert [m.call.name for m in lanes["coder:a"] if m.call] == ["edit_file", "finish"]
    assert str(lanes["planner"][-1].leftover) == "2 calls passed on to task a"


def test_a_summary_that_keeps_inherited_messages_moves_their_end(bench):
    records = briefed_coder(bench)
    turn = reply(records, ("list_files", "{}")), result("c0", "list_files", "None.")
    summary = ContextSummarised(text="So far.", kept=5, limit=9999, **CODER)
    *_, before, after = Timeline(extended(records, *turn, summary)).moments

    assert after.agent.messages[1].text == "So far."
    for agent in (before.agent, after.agent):
        last, first_own = agent.messages[agent.inherited.length - 1 :][:2]
        assert "The plan is valid" in last.text and "# Your task: a" in first_own.text

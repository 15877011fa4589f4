"""A journal's state follows the store, even when an append fails."""

import pytest

from workbench import Project, events
from workbench.control.store import ProjectStore
from workbench.events.records import BadRecord
from workbench.sessions.log.store import WriteFailed


@pytest.fixture
def journal(bench):
    project = Project.open(bench.root)
    return ProjectStore(project.repository).open(project.start("Improve it", test="true").id)


def test_the_log_has_no_gap_after_a_full_disk(bench, journal):
    heard, state, database = [], journal.state, journal.store._db
    journal.listeners.append(lambda record, _: heard.append(record.event.text))
    database.execute("pragma max_page_count = 1")  # it cannot go below the present size
    with pytest.raises(WriteFailed, match="full"):
        journal.append(events.Noted(text="Lost."), events.Noted(text="." * 100_000))
    assert (state.seq, state.notices) == (2, [])

    database.execute("pragma max_page_count = 100000")
    journal.append(events.Noted(text="Kept."))
    assert heard == state.notices == bench.json("show", "last")["notices"] == ["Kept."]
    bench.verify()


def test_an_event_that_does_not_fit_is_not_stored_and_leaves_no_trace(bench, journal):
    with pytest.raises(BadRecord):
        journal.append(events.GoalAdded(text="Lost."), events.TaskReady(task="unknown"))
    journal.append(events.GoalAdded(text="Kept."))

    assert [goal.text for goal in journal.state.goals] == ["Improve it", "Kept."]
    bench.verify()

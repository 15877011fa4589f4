"""Recording the user's choice among a task's candidates."""

from __future__ import annotations

from workbench import events
from workbench.changes.merging import Fallback, merge_trees
from workbench.control.steer import find_task, refuse_if_being_reverted
from workbench.errors import Failed, WorkbenchError
from workbench.sessions.log.journal import Journal
from workbench.sessions.scheduler.candidates import chosen
from workbench.sessions.state.fold_candidates import winner_beside
from workbench.sessions.state.runs import Candidate, TaskRun, TaskStatus
from workbench.sessions.state.session import State
from workbench.text import choices, listed
from workbench.workspace.repository import Repository


def choose(repository: Repository, journal: Journal, name: str, number: int) -> None:
    with journal.locked() as state:
        task = find_task(state, name)
        numbered = {candidate.number: candidate for candidate in task.candidates}
        if not (candidate := numbered.get(number)):
            hint = (
                choices(map(str, numbered)) if numbered else "Run with --best-of to get candidates."
            )
            raise WorkbenchError(f"Task '{name}' has no candidate {number}.", hint)
        if not candidate.has_finished:
            raise WorkbenchError(
                f"{candidate.name} has not finished.", "Choose a finished candidate."
            )
        if not candidate.is_closed:
            journal.append(chosen(state, task, number).model_copy(update={"by": "user"}))
        elif not candidate.is_winner:
            _check_replaceable(repository, state, task, candidate)
            journal.append(events.CandidateReplaced(task=task.id, winner=number))


def _check_replaceable(repository: Repository, state: State, task: TaskRun, new: Candidate) -> None:
    """Raise unless the winner's change can be replaced with that of `new`."""
    refuse_if_being_reverted(state, task.id)
    hint = (
        f"`workbench log {state.session}` shows where the choice was made. Fork just before "
        "that event, and choose in the fork."
    )
    if task.status is TaskStatus.DROPPED:
        raise Failed(f"Task '{task.id}' was dropped.", hint)
    if task.edits:
        raise Failed(
            f"An earlier change to task '{task.id}' is still queued.", "Resume the session first."
        )
    try:
        old = winner_beside(task, new)
    except LookupError as error:
        raise Failed(f"Task '{task.id}' ended before it chose a candidate.", hint) from error
    if old.base != new.base:
        raise Failed(f"{new.name} and the winner did not work on the same head.", hint)
    now = state.head_tree if task.status is TaskStatus.LANDED or not task.tree else task.tree
    trees = (old.work[1], now, new.work[1])
    if conflicts := merge_trees(
        repository.objects, state.settings, *trees, Fallback.LINES
    ).conflicts:
        raise Failed(f"The winner's code has changed since, in {listed(conflicts)}.", hint)

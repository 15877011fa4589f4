"""Verifying that the candidate which won is the one that the tests and the diffs chose."""

from __future__ import annotations

from collections.abc import Iterator

from workbench import events
from workbench.changes.candidates import measure, with_tests_of
from workbench.events import CandidateScope, Purpose
from workbench.sessions.scheduler.candidates import choose_candidate
from workbench.sessions.scheduler.evidence import earlier_pass
from workbench.sessions.state.runs import Candidate, TaskRun
from workbench.sessions.state.scores import BASE_TESTS, scores, suite_for
from workbench.sessions.state.session import State
from workbench.workspace.objects import Objects


def candidate_problems(
    objects: Objects, state: State, candidate: Candidate, event: events.Event
) -> Iterator[str]:
    """Yield what is wrong with a fact that a candidate will be ranked by."""
    name, (_, tree) = candidate.name, candidate.work
    match event:
        case events.CandidateMeasured():
            real = measure(objects, state.settings, candidate.task, candidate.work)
            if candidate.scope.stamp(real) != event.model_copy(update={"secrets": ()}):
                yield f"The log misstates what {name} has changed."
        case events.CheckFinished(purpose=Purpose.STAGE) if event.tree != tree:
            yield f"The suite that is recorded for {name} ran on other files."
        case events.CheckFinished(purpose=Purpose.COMPARISON, tests_of=other):
            if event.tree != _compared_tree(objects, state, candidate, other or BASE_TESTS):
                yield f"A comparison did not run the recorded tests on the code of {name}."
        case events.VerdictReached(verdict=events.Verdict(passed=True)):
            command = suite_for(state, candidate)
            if not candidate.verdict or (
                command and not earlier_pass(state, candidate, tree, command)
            ):
                yield f"{name} is recorded as passing, but no passing check is recorded."


def choice_problems(state: State, task: TaskRun, choice: events.CandidateChosen) -> Iterator[str]:
    if choice.scores != scores(state, task.competing):
        yield f"The scores of the candidates for task {task.id} do not follow from their checks."
    elif not choice.by:
        due = choose_candidate(state, task)
        if not due or due.winner != choice.winner:
            yield f"Candidate {choice.winner} of task {task.id} won, but does not rank first."


def _compared_tree(objects: Objects, state: State, candidate: Candidate, other: int) -> str | None:
    if other == BASE_TESTS:
        old_tests = candidate.measured and candidate.measured.old_tests
        return old_tests.tree if old_tests else None
    theirs = state.candidates[CandidateScope(candidate.id, other)].work
    return with_tests_of(objects, state.settings, candidate.work, theirs)

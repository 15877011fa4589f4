"""The part of `fold` that starts a task's candidates, and gives the task the winner's work."""

from __future__ import annotations

from copy import copy
from dataclasses import replace

from workbench import events
from workbench.events import CandidateScope, Purpose
from workbench.events.roles import agent_name
from workbench.sessions.state.runs import Candidate, TaskRun
from workbench.sessions.state.session import State


def fold_candidates(state: State, task: TaskRun, event: events.Event) -> None:
    if isinstance(task, Candidate):
        _fold_candidate(state, task, event)
        return
    match event:
        case events.CandidatesStarted(count=count):
            task.candidates += [_new(state, task, n + len(task.candidates)) for n in range(count)]
        case events.IntentAdmitted():
            for candidate in task.competing:
                candidate.behind = candidate.base != state.head
        case events.CandidateChosen(winner=number, agent=str(name)):
            _adopt(state, task, _numbered(task.competing, number), name)
            _close(state, task)
        case events.CandidateReplaced(winner=number):
            new = _numbered(task.candidates, number)
            old = winner_beside(task, new)
            task.edits.append((old.work[1], new.work[1]))
            old.is_winner, new.is_winner, state.live[task.id] = False, True, task
        case events.TaskFailed() | events.TaskDropped():
            _close(state, task)


def winner_beside(task: TaskRun, candidate: Candidate) -> Candidate:
    """Return the winner of the stage in which `candidate` worked, or raise `LookupError`."""
    stage = candidate.position.stage
    return {each.position.stage: each for each in task.candidates if each.is_winner}[stage]


def _numbered(candidates: list[Candidate], number: int) -> Candidate:
    return {candidate.number: candidate for candidate in candidates}[number]


def _new(state: State, task: TaskRun, index: int) -> Candidate:
    scope = CandidateScope(task.id, index + 1)
    base, tree = task.work
    candidate = state.candidates[scope] = Candidate(
        scope=scope,
        name=agent_name(state.stage(task).agent or "", task.id, scope.candidate),
        added_at=task.added_at,
        started_at=state.at,
        task=task.task,
        order=task.order,
        goal=task.goal,
        parent=task.parent,
        customizations=task.customizations,
        position=copy(task.position),
        notes=list(task.notes),
        base=base,
        tree=tree,
        revisions=list(task.revisions),
        needed=dict(task.needed),
        last_parsed=dict(task.last_parsed),
        reproduced=task.reproduced,
        # The user answers once for the whole task.
        approved=task.approved,
        declined=task.declined,
    )
    return candidate


def _fold_candidate(state: State, candidate: Candidate, event: events.Event) -> None:
    match event:
        case events.CandidateMeasured():
            candidate.measured = event
        case events.CheckFinished(purpose=Purpose.COMPARISON, tests_of=int(other)):
            candidate.comparisons[other] = event
    if candidate.suite or candidate.is_stopped:
        candidate.ended_at = candidate.ended_at or state.at


def _adopt(state: State, task: TaskRun, winner: Candidate, name: str) -> None:
    """Give the task the winner's files, claims and verdict."""
    if not winner.verdict:
        raise LookupError("a candidate is chosen only once it has ended")
    task.base, task.tree = winner.work
    task.needed, task.last_parsed = dict(winner.needed), dict(winner.last_parsed)
    task.revisions = [
        replace(each, author=name) if each.author == winner.name else each
        for each in winner.revisions
    ]
    task.behind, task.has_run_commands = winner.behind, winner.has_run_commands
    task.new_tests, task.last_check = winner.new_tests, winner.last_check
    task.conclude(state.seq, winner.verdict, name)
    if state.agents[name].has_user_message:
        task.wanted.add(name)
    winner.is_winner = True


def _close(state: State, task: TaskRun) -> None:
    """Stop the task's remaining candidates, and drop their open questions."""
    for candidate in task.competing:
        state.questions.pop(candidate.question or 0, None)
        candidate.is_closed, candidate.agent, candidate.question = True, None, None

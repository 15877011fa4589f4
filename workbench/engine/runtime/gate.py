"""The gate that every change passes: a file tool's, a command's, and a landing's."""

from __future__ import annotations

from dataclasses import dataclass
from typing import assert_never

from workbench import events
from workbench.claims import ruling
from workbench.claims.admission import amendment
from workbench.events import Event, Scope, Topic, Verdict
from workbench.events.intents import Change, Claim, Undeclared
from workbench.events.roles import Writes
from workbench.sessions.log.journal import Log
from workbench.sessions.scheduler.merge_queue import is_current, refusal
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.session import State
from workbench.text import listed

Result = events.ToolFinished | events.CommandFinished | events.EditFinished | events.LandingPrepared


@dataclass(frozen=True)
class Proposal:
    """A result that is recorded only if its claims are granted."""

    result: Result
    claims: tuple[Claim, ...]
    change: Change | None
    writes: Writes = "anything"
    output: str | None = None
    """Set where a command made the change. It is not run again unasked."""
    then: tuple[Event, ...] = ()
    """Recorded after the result, if that is."""


_PAID_FOR = (events.ModelReplied, events.TurnEnded)

Outcome = Proposal | list[Event]


def record_outcome(
    journal: Log, scope: Scope, token: int | None, outcome: Outcome, *before: Event
) -> list[Event]:
    """Record an outcome that was reached under the fencing `token`, and return what that took."""
    with journal.locked() as state:
        if state.plane.token(scope.task) != token:
            results = _fenced(outcome)
        elif _is_obsolete(state, scope, outcome):
            results = []
        elif isinstance(outcome, Proposal):
            results = [*before, *_pass_gate(state, state.tasks[scope.task or ""], outcome)]
        else:
            results = [*before, *outcome]
        journal.append(*(event if event.task else scope.stamp(event) for event in results))
    return results


def _is_obsolete(state: State, scope: Scope, outcome: Outcome) -> bool:
    """Whether a task left the landing queue meanwhile, as when the user opens a shell on it."""
    results = [outcome.result] if isinstance(outcome, Proposal) else outcome
    task = state.tasks.get(scope.task or "")
    return task is not None and not all(is_current(state, task, event) for event in results)


def _pass_gate(state: State, task: TaskRun, proposal: Proposal) -> list[Event]:
    """What to record. The state must not change between this call and the append."""
    is_chore = bool(task.task.chore) and isinstance(proposal.result, events.LandingPrepared)
    is_the_users = is_chore or isinstance(proposal.result, events.EditFinished)
    writer = ruling.Writer(
        task=task.task,
        base=task.work[0],
        writes=proposal.writes,
        undeclared=Undeclared.GROW if is_the_users else state.undeclared,
        approved=task.approved,
        declined=task.declined,
        runbook=state.runbook_copy.path,
        is_chore=is_chore,
    )
    paths = proposal.change.paths if proposal.change else ()
    match ruled := ruling.rule(state.plane, state.settings, writer, proposal.claims, paths):
        case ruling.Admit(growth):
            amended = [amendment(state.plane, task.id, growth)] if growth else []
            return [*amended, proposal.result, *proposal.then]
        case ruling.Deny(reason):
            return [_refused(proposal, reason), _failure(task, proposal, reason)]
        case ruling.Ask(claims):
            text = f"Task {task.id} wants to write {listed(claims)}, outside its intent. Allow it?"
            question = events.QuestionAsked(
                agent=proposal.result.agent, topic=Topic.SCOPE, text=text, claims=claims
            )
            if isinstance(proposal.result, events.ToolFinished) and proposal.output is None:
                return [question]  # the call is simply made again, once there is an answer
            return [
                _refused(proposal, f"{listed(claims)} needed the user's approval.", blocked=True),
                question,
            ]
        case ruling.Wait(claims, blockers):
            queued = events.IntentQueued(claims=claims, blockers=blockers)
            return [
                _refused(proposal, f"It had to wait: {listed(blockers)}.", blocked=True),
                queued,
            ]
        case ruling.Stale(landed):
            changes = listed(f"task {b.holder} has landed a change to {b.resource}" for b in landed)
            return [_refused(proposal, f"It was out of date: {changes}.", blocked=True)]
        case _:
            assert_never(ruled)


def _fenced(outcome: Outcome) -> list[Event]:
    """What remains of an outcome whose task lost its grant after the effect began."""
    if not isinstance(outcome, Proposal):
        # A reply was paid for, whatever has become of its task.
        return [event for event in outcome if isinstance(event, _PAID_FOR)]
    reason = "The task's claims were withdrawn while this change was being made."
    return [_refused(outcome, reason)] if outcome.change else []


def _refused(proposal: Proposal, reason: str, *, blocked: bool = False) -> Event:
    return events.WriteRefused(
        agent=proposal.result.agent,
        reason=reason,
        change=proposal.change,
        blocked=blocked,
        output=proposal.output if blocked else None,
    )


def _failure(task: TaskRun, proposal: Proposal, reason: str) -> Event:
    text = f"Refused. {reason}"
    if proposal.output is not None:
        paths = listed(proposal.change.paths if proposal.change else ())
        text = f"{proposal.output}\n\n{text} All that the command changed is undone: {paths}."
    match result := proposal.result:
        case events.ToolFinished():
            return result.model_copy(update={"result": text, "ok": False, "change": None})
        case events.CommandFinished():
            failed = Verdict(passed=False, note=text)
            return result.model_copy(update={"verdict": failed, "change": None})
        case events.EditFinished():
            return events.EditFinished()
    return refusal(task, f"The task's whole change was not admitted. {reason}")

"""The gate, through which every outcome of an effect reaches the log.

It masks secrets, drops outcomes that are out of date, and admits a change only if its claims are
granted. File edits, commands and landings all pass through it.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeGuard, assert_never

from workbench import events
from workbench.claims import ruling
from workbench.claims.admission import amendment
from workbench.engine.runtime.masking import mask_event
from workbench.events import Event, Scope, TaskScope, Topic, Verdict
from workbench.events.intents import Change, Claim, Undeclared, in_words
from workbench.events.roles import Writes
from workbench.sessions.log.journal import Log
from workbench.sessions.scheduler.candidates import confine_to_candidate
from workbench.sessions.scheduler.merge_queue import is_current, refusal
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.session import State
from workbench.text import listed
from workbench.workspace.secrets import Secrets

Result = events.ToolFinished | events.CommandFinished | events.EditFinished | events.LandingPrepared


@dataclass(frozen=True)
class Proposal:
    """A result that is recorded only if its claims are granted."""

    result: Result
    claims: tuple[Claim, ...]
    change: Change | None
    writes: Writes = "anything"
    output: str | None = None
    """The output of the command that made the change, if one did. It is not run again."""
    then: tuple[Event, ...] = ()
    """Further events to record if the result is admitted."""
    objection: str | None = None
    """A reason to refuse the change, whatever its claims are."""


_BILLED = (events.ModelReplied, events.TurnEnded)

Outcome = Proposal | list[Event]


@dataclass(frozen=True)
class Gate:
    journal: Log
    secrets: Secrets

    def record(self, scope: Scope, *recorded: Event) -> None:
        """Append events of `scope` that need no claims, such as the start of a command."""
        self._append(scope, recorded)

    def record_outcome(
        self, scope: Scope, token: int | None, outcome: Outcome, *before: Event
    ) -> list[Event]:
        """Rule on an outcome that was reached under the fencing `token`, and return its events."""
        with self.journal.locked() as state:
            if state.token(scope) != token:
                results = _fenced(outcome)
            elif _is_obsolete(state, scope, outcome):
                results = []
            elif isinstance(outcome, Proposal):
                assert isinstance(scope, TaskScope), "only a task can change files"
                results = [*before, *_rule_on(state, state.run(scope), outcome)]
            else:
                results = [
                    *before,
                    *(confine_to_candidate(state, scope, event) for event in outcome),
                ]
            return self._append(scope, results)

    def _append(self, scope: Scope, results: Iterable[Event]) -> list[Event]:
        # The landings of a batch name their own tasks.
        stamped = (event if event.task else scope.stamp(event) for event in results)
        masked = [mask_event(event, self.secrets) for event in stamped]
        self.journal.append(*masked)
        return masked


def _is_obsolete(state: State, scope: Scope, outcome: Outcome) -> bool:
    """Return whether a landing no longer applies, because the merge queue or a setting changed."""
    if not isinstance(scope, TaskScope):
        return False
    results = [outcome.result] if isinstance(outcome, Proposal) else outcome
    return not all(is_current(state, state.run(scope), event) for event in results)


def _rule_on(state: State, task: TaskRun, proposal: Proposal) -> list[Event]:
    """Return the events to record. The state must not change before they are appended."""
    if reason := proposal.objection:
        return [_refused(proposal, reason), _failure(task, proposal, reason)]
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
        can_share=state.can_share,
        grows_shared=state.runbook.growth == "shared" and not task.task.chore,
    )
    paths = proposal.change.paths if proposal.change else ()
    match ruled := ruling.rule(state.plane, state.settings, writer, proposal.claims, paths):
        case ruling.Admit(growth):
            amended = [amendment(state.plane, task.id, growth)] if growth else []
            return [*amended, _admitted(task, proposal, growth), *proposal.then]
        case ruling.Deny(reason):
            return [_refused(proposal, reason), _failure(task, proposal, reason)]
        case ruling.Ask(claims):
            text = (
                f"Task {task.id} wants to write {in_words(claims)}, outside its intent. Allow it?"
            )
            question = events.QuestionAsked(
                agent=proposal.result.agent, topic=Topic.SCOPE, text=text, claims=claims
            )
            if isinstance(proposal.result, events.ToolFinished) and proposal.output is None:
                return [question]  # the call is simply made again, once there is an answer
            return [
                _refused(proposal, f"{in_words(claims)} needed the user's approval.", blocked=True),
                question,
            ]
        case ruling.Wait(claims, blockers):
            queued = events.IntentQueued(claims=claims, blockers=blockers)
            return [
                _refused(proposal, f"It had to wait: {listed(blockers)}.", blocked=True),
                queued,
            ]
        case ruling.Stale(landed):
            changes = listed(
                f"task {b.holder} has landed a change to {b.resource.in_words}" for b in landed
            )
            return [_refused(proposal, f"It was out of date: {changes}.", blocked=True)]
        case _:
            assert_never(ruled)


def _is_command(result: Result, proposal: Proposal) -> TypeGuard[events.ToolFinished]:
    return isinstance(result, events.ToolFinished) and proposal.output is not None


def _admitted(task: TaskRun, proposal: Proposal, growth: tuple[Claim, ...]) -> Event:
    """Return the result, saying what a command has changed beyond what was planned."""
    result, declared = proposal.result, (*task.task.changes, *task.task.may_write)
    unplanned = [
        claim.in_words
        for claim in growth
        if not claim.incidental and not any(r.contains(claim.resource) for r in declared)
    ]
    if not (declared and unplanned and _is_command(result, proposal)):
        return result
    notice = (
        f"The command changed more than your task was planned to: {listed(unplanned, 20)}. The "
        "task now holds that too. If you did not mean to change it, put it back."
    )
    return result.model_copy(update={"result": f"{result.result}\n{notice}"})


def _fenced(outcome: Outcome) -> list[Event]:
    """Return what remains of an outcome whose task lost its grant while the effect ran."""
    if not isinstance(outcome, Proposal):
        # Keep a reply even if its task has ended, because its cost must be counted.
        return [event for event in outcome if isinstance(event, _BILLED)]
    reason = "The task's claims were withdrawn while this change was being made."
    return [_refused(outcome, reason)] if outcome.change else []


def _refused(proposal: Proposal, reason: str, *, blocked: bool = False) -> Event:
    result = proposal.result
    return events.WriteRefused(
        agent=result.agent,
        reason=reason,
        change=proposal.change,
        blocked=blocked,
        output=proposal.output if blocked else None,
        succeeded=result.ok if blocked and _is_command(result, proposal) else None,
    )


def _failure(task: TaskRun, proposal: Proposal, reason: str) -> Event:
    """Return the event that reports a refused proposal to the step that made it."""
    text = f"Refused. {reason}"
    if proposal.output is not None:
        paths = listed(proposal.change.paths if proposal.change else ())
        text = f"{text} All that the command changed is undone: {paths}.\n\n{proposal.output}"
    match result := proposal.result:
        case events.ToolFinished():
            undone = dict.fromkeys(["change", "shown", "warns"])
            return result.model_copy(update={"result": text, "ok": False} | undone)
        case events.CommandFinished():
            failed = Verdict(passed=False, note=text)
            return result.model_copy(update={"verdict": failed, "change": None})
        case events.EditFinished():
            return events.EditFinished()
    return refusal(task, f"The task's whole change was not admitted. {reason}")

"""Best of N: when candidates start, how each is tested, and which one wins."""

from __future__ import annotations

from collections.abc import Iterator

from workbench import events
from workbench.claims.admission import amendment
from workbench.events import CandidateScope, Purpose, Reason, Scope, VerdictReached
from workbench.events.roles import agent_name, role_of
from workbench.sessions.scheduler.effects import Action, Compare, MeasureCandidate, RunCheck
from workbench.sessions.scheduler.evidence import earlier_pass
from workbench.sessions.state.runs import Candidate, TaskRun
from workbench.sessions.state.scores import BASE_TESTS, has_changes, scores, suite_for
from workbench.sessions.state.session import State
from workbench.sessions.state.wording import OUT_OF_TIME

MIN_STEP_SECONDS = 20.0


def start_candidates(state: State, task: TaskRun) -> events.CandidatesStarted | None:
    """Start candidates if the task's stage has several, and its agent has not worked there yet."""
    stage = task.position.stage
    has_worked = task.commits or task.task.chore or task.position.trail.count(stage or "") > 1
    if has_worked or any(each.position.stage == stage for each in task.candidates):
        return None
    count = state.best_of(state.stage(task))
    return events.CandidatesStarted(count=count) if count > 1 else None


def next_test_action(state: State, candidate: Candidate) -> Action:
    """Return the next step in judging a candidate whose agent has finished."""
    scope, (base, tree) = candidate.scope, candidate.work
    command, must_fail = suite_for(state, candidate), state.stage(candidate).expects_failure
    if not candidate.measured:
        return MeasureCandidate(scope)
    if not candidate.suite:
        if not command or (not must_fail and earlier_pass(state, candidate, tree, command)):
            return VerdictReached.of(True)
        check = RunCheck(scope, Purpose.STAGE, command, base, tree, must_fail=must_fail)
        return check if state.knows_baseline else None
    due = next(_due_comparisons(state, candidate), None)
    if due is None or not command:
        return None
    return Compare(scope, Purpose.COMPARISON, command, base, tree, tests_of=due)


def choose_candidate(state: State, task: TaskRun) -> events.CandidateChosen | None:
    """Choose the best candidate, or return None while any is still working or being tested."""
    for candidate in task.competing:
        is_judged = candidate.suite and not list(_due_comparisons(state, candidate))
        if not (candidate.is_stopped or is_judged):
            return None
    best = min(scores(state, task.competing), key=lambda score: score.rank)
    return chosen(state, task, best.candidate)


def chosen(state: State, task: TaskRun, number: int) -> events.CandidateChosen:
    name = agent_name(role_of(task.competing[0].name), task.id)
    return events.CandidateChosen(
        task=task.id, agent=name, winner=number, scores=scores(state, task.competing)
    )


def withdraw_request(state: State, task: TaskRun) -> events.IntentAmended | None:
    """Take a task out of the claim queue, if the candidate that it waits for has been stopped."""
    runs = (task, *(each for each in task.competing if not each.is_stopped))
    if not (task.candidates and state.grant(task.scope)) or any(run.blocked_write for run in runs):
        return None
    return amendment(state.plane, task.id, ())


def step_time_limit(state: State, scope: Scope) -> float | None:
    """Return the time limit of a candidate's step, or None until another candidate has passed."""
    times = [
        (rival.ended_at - rival.started_at).total_seconds()
        for rival in _rivals(state, scope)
        if rival.has_passed and has_changes(state, rival) and rival.ended_at and rival.started_at
    ]
    return max(MIN_STEP_SECONDS, 2 * max(times)) if times else None


def confine_to_candidate(state: State, scope: Scope, event: events.Event) -> events.Event:
    """Replace an event that would stop a whole task or session by the failure of one candidate."""
    if not isinstance(scope, CandidateScope):
        return event
    match event:
        case events.IntentYielded(cause="lease", detail=detail):
            return VerdictReached.of(False, detail or OUT_OF_TIME)
        case events.PauseRequested(reason=Reason.PROVIDER | Reason.BUDGET, detail=detail):
            # If the others have the same model, they would get the same error.
            own = _model(state, state.candidates[scope])
            rivals = (rival for rival in _rivals(state, scope) if not rival.is_stopped)
            if any(rival.has_finished or _model(state, rival) != own for rival in rivals):
                return VerdictReached.of(False, detail)
    return event


def _model(state: State, candidate: Candidate) -> str | None:
    own = state.settings.model_for(role_of(candidate.name), candidate.number)
    return state.stage(candidate).model or own


def _rivals(state: State, scope: Scope) -> list[Candidate]:
    if not isinstance(scope, CandidateScope):
        return []
    return [each for each in state.tasks[scope.task].competing if each.scope != scope]


def _due_comparisons(state: State, candidate: Candidate) -> Iterator[int]:
    """Yield the numbers of the candidates whose tests have yet to run on this candidate's code.

    Only candidates that pass the suite are compared. `BASE_TESTS` means the tests of the base.
    """
    if not (candidate.has_passed and candidate.measured and suite_for(state, candidate)):
        return
    own = candidate.last_check
    if state.stage(candidate).expects_failure or (own and own.excused and own.failures is None):
        return  # a second failure would show nothing
    # Tests that were written on another head may need code that only that head has.
    rivals = (
        r for r in _rivals(state, candidate.scope) if r.has_passed and r.base == candidate.base
    )
    others = [rival.number for rival in rivals if rival.measured and rival.measured.has_tests]
    for number in (*[BASE_TESTS] * bool(candidate.measured.old_tests), *others):
        if number not in candidate.comparisons:
            yield number

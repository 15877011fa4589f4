"""The part of `fold` that updates a task, the merge queue and the head."""

from __future__ import annotations

from collections import defaultdict

from workbench import events
from workbench.agents.seen import Revision
from workbench.events import Purpose, TaskScope, Verdict
from workbench.events.base import scope_of
from workbench.events.intents import Change, Claim
from workbench.runbooks.machine import Position
from workbench.sessions.state.fold_candidates import fold_candidates
from workbench.sessions.state.fold_sharing import fold_sharing
from workbench.sessions.state.runs import (
    Evidence,
    GoalRun,
    NewTests,
    Note,
    Retry,
    TaskRun,
    TaskStatus,
)
from workbench.sessions.state.session import State
from workbench.sessions.state.wording import OUT_OF_TIME, describe_weak_tests


def fold_task(state: State, task: TaskRun, event: events.Event) -> None:
    state.plane.apply(task.id, event)
    _fold_work(state, task, event)
    fold_sharing(state, task, event)
    fold_candidates(state, task, event)
    if task.tree and task.tree != task.revisions[-1].tree:
        task.revisions.append(Revision(state.seq, event.agent, task.tree))
    _fold_tests(state, task, event)
    task = state.tasks[task.id]  # the rest is about the task as a whole, and not one candidate
    _fold_landing(state, task, event)
    if not task.status.has_ended:
        working = state.plane.is_working(task.id)
        task.status = TaskStatus.RUNNING if working else TaskStatus.WAITING
    state.backlog.update(task)
    if goal := _awaiting_goal(state, task):
        (goal.unfinished.add if task.id in state.live else goal.unfinished.discard)(task.id)


def add_tasks(state: State, event: events.TasksAdded) -> None:
    added, goal = {}, state.run(event.scope)
    parent = goal.parent if isinstance(goal, GoalRun) and goal.plan == event.tasks else None
    for planned in event.tasks:
        state.tasks.pop(planned.id, None)  # a new plan may reuse a failed task's id
        task = TaskRun(
            scope=TaskScope(planned.id),
            added_at=state.seq,
            task=planned,
            order=state.next_order,
            goal=event.goal,
            parent=parent,
            revisions=[Revision(state.seq, None, state.head_tree)],
        )
        state.next_order += 1
        if planned.chore:
            task.base, task.tree = planned.chore.base, planned.chore.tree
        state.tasks[task.id] = state.live[task.id] = added[task.id] = task
    for task in added.values():
        state.backlog.add(task)
    if isinstance(goal, GoalRun):
        goal.plan, goal.awaited, goal.unfinished = None, added, set(added)


def _awaiting_goal(state: State, task: TaskRun) -> GoalRun | None:
    """Return the goal whose current stage waits for `task`, if there is one."""
    goal = state.goal_of(task)
    return goal if goal and goal.awaited and goal.awaited.get(task.id) is task else None


def _fold_work(state: State, task: TaskRun, event: events.Event) -> None:
    match event:
        case events.IntentAdmitted():
            task.started_at = task.started_at or state.at
            if task.tree is None:
                task.base, task.tree = state.head, state.head_tree
            task.behind = task.base != state.head
        case events.IntentYielded(cause="lease"):
            task.lost_leases.append(event.detail or OUT_OF_TIME)
        case events.IntentNarrowed():
            task.undone.clear()
        case events.CandidateChosen(winner=number):
            needs = {c.number: set[Claim]().union(*c.needed.values()) for c in task.competing}
            task.undone |= _undone(state, task, set[Claim]().union(*needs.values()), needs[number])
        case events.CommandStarted():
            task.has_run_commands = True
        case events.ToolFinished() | events.CommandFinished():
            task.retry = None
            if event.change:
                _change(state, task, event.change)
        case events.ShellOpened():
            task.is_in_shell = True
        case events.ShellClosed():
            task.is_in_shell = False
            if event.before and event.tree:
                task.edits.append((event.before, event.tree))
                state.live[task.id] = task
        case events.EditFinished():
            del task.edits[0]
            if event.change:
                _change(state, task, event.change)
        case events.WriteRefused(blocked=True):
            task.blocked_write, task.command, task.answer, task.retry = event, None, None, None
        case events.TaskMoved():
            task.base, task.tree = event.base, event.tree
            refused = task.unapplied
            task.retry = Retry(refused, event.retry) if refused and event.retry else None
            if event.rework_reason:
                _require_rework(state, task, event.rework_reason)
            task.blocked_write, task.behind, task.last_parsed = None, False, {}
        case events.StageEntered():
            task.rework_reason = None
        case events.AgentTold(by="user", agent=str(name)) if name != task.agent:
            task.wanted.add(name)
            task.reopened_for.discard(name)
            state.live[task.id] = task
        case events.TaskReopened():
            if task.status is TaskStatus.LANDED:
                task.base = task.tree = None
                task.needed = {}
            task.reopened_for = set(task.wanted)
            task.status, task.position = TaskStatus.WAITING, Position()
            task.failure, task.ended_at, task.lost_leases = None, None, []
            state.failures -= {task.scope, scope_of(None, task.goal)}
        case events.TaskFailed():
            if task.status is TaskStatus.WAITING:  # reopening the task would only fail again
                task.wanted, task.edits = set(), []
            task.failure = event.reason
            _end(state, task, TaskStatus.FAILED)
            if not _awaiting_goal(state, task):
                state.failures.add(task.scope)
        case events.TaskDropped():
            task.wanted, task.edits, task.failure = set(), [], None
            state.failures.discard(task.scope)
            # Cancelling a correction leaves what the task had landed before.
            _end(state, task, TaskStatus.LANDED if task.commits else TaskStatus.DROPPED)


def _change(state: State, task: TaskRun, change: Change) -> None:
    claims: dict[str, set[Claim]] = defaultdict(set)
    for claim in change.claims:
        claims[claim.resource.path].add(claim)
    for path in change.paths:
        before = task.needed.get(path, set())
        if path in change.unparsed:  # its claims cover only this write, and not the earlier ones
            task.last_parsed.setdefault(path, task.work[1])
            task.needed[path] = before | claims[path]
        else:
            task.last_parsed.pop(path, None)
            task.needed[path] = claims[path]
            task.undone |= _undone(state, task, before, claims[path])
    task.tree = change.tree


def _undone(state: State, task: TaskRun, before: set[Claim], now: set[Claim]) -> set[Claim]:
    """Return the claims that the task gained for a file's earlier change, and no longer needs."""
    gone = {claim.exclusive for claim in before - now}
    if not gone or not (grant := state.grant(task.scope)):
        return set()
    return {
        claim
        for claim in grant.intent.writes
        if claim.exclusive in gone
        and claim.resource not in task.task.changes
        and not any(map(claim.covers, now))
    }


def _require_rework(state: State, task: TaskRun, reason: str) -> None:
    task.rework_reason = reason
    task.notes.append(Note(state.seq, None, Verdict(passed=False, note=reason)))


def _fold_tests(state: State, task: TaskRun, event: events.Event) -> None:
    new_tests = task.new_tests
    match event:
        case events.ToolFinished(change=Change(paths=paths)):
            new_tests.have_changed |= any(map(state.settings.is_test_file, paths))
        case events.ToolFinished(verdict=Verdict(passed=True)) if new_tests.have_changed:
            new_tests.have_changed, new_tests.due = False, task.tree
        case events.TaskMoved() if new_tests.due:
            new_tests.due = event.tree
        case events.NewTestsChecked(tree=tree, pass_either_way=tests):
            new_tests.due = None if new_tests.due == tree else new_tests.due
            if (advice := describe_weak_tests(tests) if tests else None) != new_tests.advice:
                new_tests.advice, new_tests.advised = advice, set()
        case events.AgentTold(agent=str(name), text=new_tests.advice):
            new_tests.advised.add(name)
        case events.CheckFinished(purpose=Purpose.STAGE):
            task.last_check = event
            if event.must_fail and event.passed and event.report:
                task.reproduced = event.failures or ()
        case events.TaskReopened():
            task.new_tests = NewTests()


def _fold_landing(state: State, task: TaskRun, event: events.Event) -> None:
    match event:
        case events.AgentTold(by="user"):
            task.requests.append(event.text)
        case events.TaskDropped():
            task.requests = []
        case events.TaskReady():
            state.landing_queue.append(task.id)
            task.is_deferred = False
        case events.LandingDeferred():
            task.is_deferred = True
        case events.LandingPrepared():
            task.landing, task.landing_checks = event, {}
        case events.CheckFinished(purpose=Purpose.LANDING):
            task.landing_checks[event.command] = Evidence(state.seq, event)
        case events.LandingRefused():
            _require_rework(state, task, event.reason)
            if not all(found.check.accepted for found in task.landing_checks.values()):
                task.escalation_reason = event.reason
            task.behind = task.base != state.head
            _leave_queue(state, task)
        case events.TaskLanded():
            _land(state, task, event)
        case events.ToolFinished(change=Change()) | events.EditFinished(change=Change()):
            if task.sharing.review and task.id in state.landing_queue:
                _unprepare(state, state.landing_queue.index(task.id))
        case events.StageEntered() | events.TaskMoved() | events.IntentYielded():
            _leave_queue(state, task)
        case events.WriteRefused(blocked=True) | events.ShellOpened() | events.CandidateReplaced():
            _leave_queue(state, task)


def _land(state: State, task: TaskRun, event: events.TaskLanded) -> None:
    if task.landing is None:
        raise LookupError("nothing was prepared")
    if event.commit:
        state.head, state.head_tree = event.commit, event.tree
        state.plane.note_landing(task.id, event.commit, task.landing.claims)
        state.trees[event.commit] = event.tree
        task.commits.append(event.commit)
        task.landings.append(task.landing_at(state.seq, state.session))
    task.requests = []
    task.flags += event.flags
    suite = state.settings.test or ""
    if latest := task.landing_checks.get(suite) or state.passes.get((event.tree, suite)):
        state.baseline = latest.check
    task.tested, state.promised_tree, task.landing_checks = event.tested, event.tested_as, {}
    _leave_queue(state, task, has_landed=True)
    _end(state, task, TaskStatus.LANDED)
    if chore := task.task.chore:
        if chore.reverts:
            reverted = state.tasks[chore.reverts]
            reverted.status, reverted.is_reverted = TaskStatus.DROPPED, True
            state.backlog.update(reverted)
        if chore.kind == "sync" and chore.parent:
            state.base = chore.parent


def _end(state: State, task: TaskRun, status: TaskStatus) -> None:
    task.status, task.ended_at = status, state.at
    state.questions.pop(task.question or 0, None)
    task.agent = task.question = task.answer = task.command = None
    task.blocked_write = task.retry = task.rework_reason = task.last_check = None
    task.undone.clear()
    _leave_queue(state, task)
    task.wanted -= task.reopened_for
    if not task.wanted and not task.edits:
        state.live.pop(task.id, None)


def _leave_queue(state: State, task: TaskRun, *, has_landed: bool = False) -> None:
    """Remove a task from the merge queue. Unless it landed, those behind it are merged again."""
    task.landing = None
    if task.id in (queue := state.landing_queue):
        place = queue.index(task.id)
        del queue[place]
        if not has_landed:
            _unprepare(state, place)


def _unprepare(state: State, place: int) -> None:
    """Discard the prepared merges from this index of the merge queue on."""
    for name in state.landing_queue[place:]:
        state.tasks[name].landing = None

"""The part of `fold` that updates a task, the merge queue and the head."""

from __future__ import annotations

from workbench import events
from workbench.events import Purpose, TaskScope, Verdict
from workbench.events.base import scope_of
from workbench.events.intents import Change
from workbench.events.reports import Report
from workbench.runbooks.machine import Position
from workbench.sessions.state.runs import Evidence, GoalRun, NewTests, Note, TaskRun, TaskStatus
from workbench.sessions.state.session import State
from workbench.sessions.state.wording import OUT_OF_TIME, describe_weak_tests


def fold_task(state: State, task: TaskRun, event: events.Event) -> None:
    state.plane.apply(task.id, event)
    _fold_work(state, task, event)
    _fold_tests(state, task, event)
    _fold_landing(state, task, event)
    if not task.status.has_ended:
        working = state.plane.is_working(task.id)
        task.status = TaskStatus.RUNNING if working else TaskStatus.WAITING
    state.backlog.update(task)
    if goal := _awaiting_goal(state, task):
        (goal.unfinished.add if task.id in state.live else goal.unfinished.discard)(task.id)


def add_tasks(state: State, event: events.TasksAdded) -> None:
    added = {}
    for planned in event.tasks:
        state.tasks.pop(planned.id, None)  # a new plan may reuse a failed task's id
        task = TaskRun(
            scope=TaskScope(planned.id),
            added_at=state.seq,
            task=planned,
            order=state.next_order,
            goal=event.goal,
        )
        state.next_order += 1
        if planned.chore:
            task.base, task.tree = planned.chore.base, planned.chore.tree
        state.tasks[task.id] = state.live[task.id] = added[task.id] = task
    for task in added.values():
        state.backlog.add(task)
    if isinstance(goal := state.run(event.scope), GoalRun):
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
        case events.CommandStarted():
            task.has_run_commands = True
        case events.ToolFinished(change=Change() as change):
            _change(task, change)
        case events.CommandFinished(change=Change() as change):
            _change(task, change)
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
                _change(task, event.change)
        case events.WriteRefused(blocked=True):
            task.blocked_write, task.command, task.answer = event, None, None
        case events.TaskMoved():
            task.base, task.tree = event.base, event.tree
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
            task.reopened_for = set(task.wanted)
            task.status, task.position = TaskStatus.WAITING, Position()
            task.failure, task.ended_at, task.lost_leases = None, None, []
            state.failures -= {task.scope, scope_of(None, task.goal)}
        case events.TaskFailed():
            if task.status is TaskStatus.WAITING:  # it would only come back to fail again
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


def _change(task: TaskRun, change: Change) -> None:
    for path in change.paths:
        if path in change.unparsed:
            task.last_parsed.setdefault(path, task.work[1])
        else:
            task.last_parsed.pop(path, None)
    task.tree = change.tree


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
        case events.CheckFinished(must_fail=True, passed=True, report=Report()):
            task.reproduced = event.failures or ()
        case events.TaskReopened():
            task.new_tests = NewTests()


def _fold_landing(state: State, task: TaskRun, event: events.Event) -> None:
    match event:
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
            task.behind = task.base != state.head
            _leave_queue(state, task)
        case events.TaskLanded():
            _land(state, task, event)
        case events.StageEntered() | events.TaskMoved() | events.IntentYielded():
            _leave_queue(state, task)
        case events.WriteRefused(blocked=True) | events.ShellOpened():
            _leave_queue(state, task)


def _land(state: State, task: TaskRun, event: events.TaskLanded) -> None:
    if task.landing is None:
        raise LookupError("nothing was prepared")
    if event.commit:
        state.head, state.head_tree = event.commit, event.tree
        state.plane.note_landing(task.id, event.commit, task.landing.claims)
        state.trees[event.commit] = event.tree
        task.commits.append(event.commit)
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
    task.agent = task.question = task.answer = task.command = task.blocked_write = (
        task.rework_reason
    ) = None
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
        for name in () if has_landed else queue[place:]:
            state.tasks[name].landing = None

"""What each event does to the state.

Nothing is decided here. Every decision is an event already, so a later release with other rules
still reads an old log the same way.
"""

from __future__ import annotations

from workbench import events
from workbench.events import Purpose, Reason, Scope, Topic, Verdict
from workbench.events.messages import Usage
from workbench.events.records import BadRecord, Record
from workbench.sessions.state.breakpoints import parse, tripped_by
from workbench.sessions.state.fold_tasks import fold_task
from workbench.sessions.state.runs import Evidence, GoalRun, Note, Run, TaskRun
from workbench.sessions.state.session import State, Status
from workbench.sessions.state.wording import describe_check

_STEP_RESULTS = (
    events.ModelReplied,
    events.ContextSummarised,
    events.ToolFinished,
    events.CommandFinished,
    events.CheckFinished,
    events.TaskLanded,
)
_REQUESTS = (events.GoalAdded, events.QuestionAnswered, events.TaskDropped, events.TasksAdded)
_TASK_REQUESTS = (events.AgentTold, events.ShellClosed)


def fold(state: State | None, record: Record) -> State:
    """The state after `record`, given the state before it."""
    event = record.event
    try:
        if isinstance(event, events.SessionStarted) != (state is None):
            raise ValueError("a session starts once, with its first event")
        if isinstance(event, events.SessionStarted):
            state = State(event, record.at)
        assert state
        state.seq, state.hash, state.at = record.seq, record.hash, record.at
        _fold_session(state, event)
        run = state.run(event.scope)
        if event.agent and not isinstance(event, events.InterruptRequested):
            state.agents.apply(event.agent, state.seq, event, run.position.stage if run else None)
        if run:
            _fold_run(state, run, event)
        if isinstance(run, GoalRun):
            _fold_goal(state, run, event)
        if isinstance(run, TaskRun) or isinstance(event, events.TasksAdded):
            fold_task(state, event)
        if isinstance(event, _REQUESTS) or (
            isinstance(event, _TASK_REQUESTS) and event.task in state.live
        ):
            _await_resume(state)
        state.tripped = state.tripped or tripped_by(state, event)
    except (LookupError, ValueError) as error:
        raise BadRecord(record.seq, "it does not follow from the events before it") from error
    return state


def _fold_session(state: State, event: events.Event) -> None:
    match event:
        case events.SessionForked():
            state.session, state.branch, state.parents = (
                event.session,
                event.branch,
                (event.parent,),
            )
            state.forked_at = state.seq - 1
            _pause(state, Reason.FORKED)
        case events.SettingsChanged():
            old, state.settings = state.settings, event.settings
            if (old.context_window, old.api_base) != (
                event.settings.context_window,
                event.settings.api_base,
            ):
                state.windows.clear()  # what was learned may no longer be so
        case events.SessionResumed():
            state.status, state.reason, state.detail = Status.RUNNING, None, ""
            state.options, state.stop, state.tripped = event.options, None, None
            state.has_stepped = state.has_new_work = False
        case events.PauseRequested():
            state.stop, state.tripped = state.stop or event, None
            if event.breakpoint and "cost" in parse(event.breakpoint):
                state.spent_breakpoints.add(event.breakpoint)
        case events.SessionPaused():
            _pause(state, event.reason, event.detail)
        case events.SessionEnded():
            state.status, state.reason = Status.DONE if event.passed else Status.FAILED, None
        case events.SessionApplied():
            state.applied.append(event)
        case events.Noted(lasting=True):
            state.notices.append(event.text)
        case events.GoalAdded():
            number = len(state.goals) + 1
            state.goals.append(
                GoalRun(
                    scope=Scope(goal=number), added_at=state.seq, number=number, text=event.text
                )
            )
        case events.QuestionAsked():
            state.questions[state.seq] = event
        case events.QuestionAnswered():
            _fold_answer(state, state.questions.pop(event.question), event)
        case _ if usage := _spent(event):
            state.usage.add(usage)
        case events.WindowLearned():
            state.windows[event.model] = event.tokens
        case events.CheckFinished():
            if event.passed and event.clean and not event.must_fail:
                passed = event.model_copy(update={"output": ""})  # which nobody is told
                state.passes[event.tree, event.command] = Evidence(state.seq, passed)
            if event.purpose is Purpose.BASELINE:
                state.baseline = event


def _spent(event: events.Event) -> Usage | None:
    if isinstance(event, events.ModelReplied):
        return event.spent
    return event.usage if isinstance(event, events.ContextSummarised | events.TurnEnded) else None


def _pause(state: State, reason: Reason, detail: str = "") -> None:
    state.status, state.reason, state.detail, state.stop = Status.PAUSED, reason, detail, None


def _await_resume(state: State) -> None:
    """There is new work. If no engine is running, the session now waits for one."""
    has_ended = state.status in (Status.DONE, Status.FAILED)
    if has_ended:
        state.failures.clear()
    state.has_new_work |= has_ended or state.reason is Reason.QUESTION
    if has_ended or (state.reason is Reason.QUESTION and not state.questions):
        _pause(state, Reason.REQUESTED)


def _fold_answer(
    state: State, asked: events.QuestionAsked, answer: events.QuestionAnswered
) -> None:
    run = state.run(asked.scope)
    if answer.yes and (run is None or asked.topic is Topic.TOOL):
        state.consents.add((asked.topic, asked.command))
    if answer.yes and answer.always and run:
        state.consents.add((asked.topic, None))
    if run is None:
        if not answer.yes:
            detail = "You declined a command that the session cannot do without."
            state.stop = events.PauseRequested(reason=Reason.BLOCKED, detail=detail)
        return
    run.question = None
    if asked.topic is Topic.STAGE:
        said = f"The user answered '{asked.text}' with {'yes' if answer.yes else 'no'}."
        note = f"{said} {answer.text}".strip() if answer.text or not answer.yes else ""
        _conclude(state, run, None, Verdict(passed=answer.yes, note=note), by_person=True)
        if isinstance(run, GoalRun):
            run.plan, run.is_rejected = answer.plan or run.plan, not answer.yes
    elif asked.topic is Topic.SCOPE and isinstance(run, TaskRun):
        (run.approved if answer.yes else run.declined).update(asked.claims)
    else:
        run.answer = answer


def _fold_run(state: State, run: Run, event: events.Event) -> None:
    if isinstance(event, _STEP_RESULTS):
        state.has_stepped, run.at_breakpoint = True, False
        run.command = run.answer = None
    if isinstance(event, events.TurnEnded):
        state.has_stepped, run.at_breakpoint = True, False
        # The answer to a call that is still open may have come before the turn had ended.
        run.answer = run.answer if state.agents[event.agent or ""].pending else None
    match event:
        case events.StageEntered():
            if event.stage not in state.stages(run):
                raise LookupError(event.stage)
            run.position.enter(event)
            run.agent = None
            run.wanted.clear()
        case events.AgentBriefed(agent=str(name)):
            run.agent = name
            run.wanted.discard(name)
        case events.PauseRequested(reason=Reason.BREAKPOINT):
            run.at_breakpoint = True
        case events.QuestionAsked():
            run.question = state.seq
        case _ if usage := _spent(event):
            run.usage.add(usage)
        case events.CommandStarted():
            run.command = event
        case events.ToolFinished(verdict=Verdict() as verdict, agent=str(name)):
            _conclude(state, run, name, verdict)
            if state.agents[name].has_user_message:
                run.wanted.add(name)
        case events.VerdictReached(verdict=verdict) | events.CommandFinished(verdict=verdict):
            _conclude(state, run, None, verdict)
        case events.CheckFinished(purpose=Purpose.STAGE):
            worth_telling = event.must_fail or not event.accepted
            note = describe_check(event) if worth_telling else ""
            _conclude(state, run, None, Verdict(passed=event.accepted, note=note))


def _conclude(
    state: State, run: Run, author: str | None, verdict: Verdict, *, by_person: bool = False
) -> None:
    run.position.conclude(verdict, by_person=by_person)
    run.agent, run.at_breakpoint = None, False
    if verdict.note:
        run.notes.append(Note(state.seq, author, verdict))


def _fold_goal(state: State, goal: GoalRun, event: events.Event) -> None:
    match event:
        case events.AgentBriefed(tools=tools) if "submit_plan" in tools:
            goal.plan = goal.reply = None
        case events.ToolFinished(plan=tuple() as plan):
            goal.plan, goal.is_rejected = plan, False
        case events.ToolFinished(verdict=Verdict(passed=True, note=note), agent=str(name)):
            if "submit_plan" in state.agents[name].tools:
                goal.reply = note
        case events.TasksAdded():
            goal.plan, goal.awaited = None, tuple(task.id for task in event.tasks)
        case events.VerdictReached():
            goal.awaited = None
        case events.GoalEnded():
            goal.verdict, goal.plan = event.verdict, None
            if not event.verdict.passed:
                state.failures.add(goal.scope)

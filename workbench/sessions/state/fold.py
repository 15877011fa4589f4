"""`fold`: what each event does to the state.

The fold decides nothing. Every decision is an event, so a later release with other rules still
reads an old log the same way.
"""

from __future__ import annotations

from workbench import events
from workbench.agents.agent import UsageTotals
from workbench.events import GoalScope, Purpose, Reason, Topic, Verdict
from workbench.events.agents import Caveat, Parent
from workbench.events.messages import Usage
from workbench.events.records import BadRecord, Record
from workbench.sessions.state.breakpoints import hit_after_event, parse
from workbench.sessions.state.fold_tasks import add_tasks, fold_task
from workbench.sessions.state.questions import Question
from workbench.sessions.state.runs import Candidate, Evidence, GoalRun, Remark, Run, TaskRun
from workbench.sessions.state.search import searchable
from workbench.sessions.state.session import State, Status
from workbench.sessions.state.wording import (
    describe_check,
    describe_fallback,
    describe_lack_of_vision,
)

_STEP_RESULTS = (
    events.ModelReplied,
    events.ContextSummarised,
    events.ToolFinished,
    events.CommandFinished,
    events.CheckFinished,
    events.TaskLanded,
)
_STAGE_ENDS = (events.StageEntered, events.TaskReady)
_REQUESTS = (
    events.GoalAdded,
    events.QuestionAnswered,
    events.TaskDropped,
    events.TasksAdded,
    events.CandidateChosen,
    events.CandidateReplaced,
)
_WINDOW_SETTINGS = ("context_window", "api_base", "profiles")
_TASK_REQUESTS = (events.AgentTold, events.ShellClosed)


def fold(state: State | None, record: Record) -> State:
    """Apply `record` to the state before it, in place, and return that state."""
    event = record.event
    try:
        if isinstance(event, events.SessionStarted) != (state is None):
            raise ValueError("a session starts once, with its first event")
        if isinstance(event, events.SessionStarted):
            state = State(event, record.at)
        assert state
        state.seq, state.hash, state.at = record.seq, record.hash, record.at
        _fold_session(state, event)
        state.texts.update(dict.fromkeys(searchable(event)))
        run = state.run(event.scope)
        if event.agent and not isinstance(event, events.InterruptRequested):
            state.agents.apply(event.agent, state.seq, event, run.position.stage if run else None)
        if run:
            _fold_run(state, run, event)
        if isinstance(run, GoalRun):
            _fold_goal(state, run, event)
        elif isinstance(event, events.AgentTold) and not run:
            _fold_message(state, event)
        if isinstance(event, events.TasksAdded):
            add_tasks(state, event)
        elif isinstance(run, TaskRun):
            fold_task(state, run, event)
        if isinstance(event, _REQUESTS) or (
            isinstance(event, _TASK_REQUESTS) and event.task in state.live
        ):
            _await_resume(state)
        state.hit_breakpoint = state.hit_breakpoint or hit_after_event(state, event)
    except (LookupError, ValueError) as error:
        raise BadRecord(record.seq, "it is inconsistent with the events before it") from error
    return state


def _fold_session(state: State, event: events.Event) -> None:
    match event:
        case events.SessionForked():
            state.session, state.branch, state.parents = (
                event.session,
                event.branch,
                (event.parent,),
            )
            state.forked_at, state.created_at = state.seq - 1, state.at
            state.own_usage, state.own_costs = UsageTotals(), {}
            state.name, state.pushes, state.pull_request = None, [], None
            _pause(state, Reason.FORKED)
        case events.SettingsChanged():
            old, state.settings = state.settings, event.settings
            if any(getattr(old, n) != getattr(event.settings, n) for n in _WINDOW_SETTINGS):
                state.windows.clear()  # the learned sizes may not apply to the new settings
                state.without_vision.clear()
        case events.SessionResumed():
            _forget_stale_checks(state, event.options)
            state.status, state.reason, state.detail = Status.RUNNING, None, ""
            state.options, state.stop, state.hit_breakpoint = event.options, None, None
            state.stepped, state.has_left_stage, state.has_new_work = None, False, False
            state.successors.clear()
        case events.ModelAbandoned():
            state.successors[event.model] = event.successor
            state.notices.append(describe_fallback(event))
        case events.ImagesRefused():
            state.without_vision.add(event.model)
            state.notices.append(describe_lack_of_vision(event))
        case events.PauseRequested():
            state.stop, state.hit_breakpoint = state.stop or event, None
            if event.breakpoint and "cost" in parse(event.breakpoint):
                state.spent_breakpoints.add(event.breakpoint)
        case events.SessionPaused():
            _pause(state, event.reason, event.detail)
        case events.SessionEnded():
            state.status, state.reason = Status.DONE if event.passed else Status.FAILED, None
        case events.SessionApplied():
            state.applied.append(event)
        case events.SessionPushed():
            state.pushes.append(event)
            state.reworded |= {commit: text.strip() for commit, text in event.messages.items()}
        case events.PullRequestOpened():
            state.pull_request = event.url
        case events.SessionRenamed():
            state.name = event.name or None
        case events.Noted(lasting=True):
            state.notices.append(event.text)
        case events.GoalAdded():
            number = len(state.goals) + 1
            goal = GoalRun(
                scope=GoalScope(number),
                added_at=state.seq,
                number=number,
                text=event.text,
                attached=event.attached,
                folder=event.folder,
            )
            state.goals.append(goal)
        case events.QuestionAsked():
            state.questions[state.seq] = event
        case events.QuestionAnswered():
            _fold_answer(state, event)
        case _ if usage := spent_by(event):
            _fold_usage(state, usage)
        case events.ToolFinished(notes=str(text), agent=str(name)):
            state.caveats.append(Caveat(task=event.task, agent=name, text=text))
        case events.WindowLearned():
            state.windows[event.model] = event.tokens
        case events.CheckFinished():
            _fold_check(state, event)


def _fold_usage(state: State, usage: Usage) -> None:
    state.usage.add(usage)
    state.own_usage.add(usage)
    if usage.cost_usd:
        quarter = state.at.replace(minute=state.at.minute // 15 * 15, second=0, microsecond=0)
        state.own_costs[quarter] = state.own_costs.get(quarter, 0) + usage.cost_usd


def _fold_check(state: State, check: events.CheckFinished) -> None:
    if check.purpose is Purpose.BASELINE:
        state.baseline = check
    if not check.clean or check.must_fail:
        return
    if check.passed or check.purpose is not Purpose.OLD_TESTS:  # the output is not needed again
        check = check.model_copy(update={"output": ""})
    state.results[check.tree, check.command] = check
    if check.passed:
        state.passes[check.tree, check.command] = Evidence(state.seq, check)


def _forget_stale_checks(state: State, options: events.RunOptions) -> None:
    """Forget the results that a new engine must get again before it lands anything."""
    if state.baseline and state.baseline.sandbox_cause:  # the user may have fixed the set-up
        state.baseline = None
    if options.evidence != state.options.evidence:
        state.baseline, state.passes, state.results = None, {}, {}
        for task in state.batch:
            task.landing = None


def spent_by(event: events.Event) -> Usage | None:
    """Return the model usage that `event` adds to the totals, if any."""
    if isinstance(event, events.ModelReplied):
        return event.spent
    return event.usage if isinstance(event, events.ContextSummarised | events.TurnEnded) else None


def _pause(state: State, reason: Reason, detail: str = "") -> None:
    state.status, state.reason, state.detail, state.stop = Status.PAUSED, reason, detail, None


def _await_resume(state: State) -> None:
    """Note that there is new work. If no engine is running, the session now waits for one."""
    has_ended = state.status in (Status.DONE, Status.FAILED)
    if has_ended:
        state.failures.clear()
    state.has_new_work |= has_ended or state.reason is Reason.QUESTION
    if has_ended or (state.reason is Reason.QUESTION and not state.questions):
        _pause(state, Reason.REQUESTED)


def _fold_answer(state: State, answer: events.QuestionAnswered) -> None:
    question = Question.at(state, answer.question)
    del state.questions[question.seq]
    if run := state.run(question.asked.scope):
        run.question = None
    question.apply(answer)


def _fold_run(state: State, run: Run, event: events.Event) -> None:
    is_reviewing = isinstance(run, TaskRun) and run.sharing.review
    if isinstance(event, events.CheckFinished) and is_reviewing:
        return  # it ran beside the task's own steps
    if isinstance(event, (*_STEP_RESULTS, events.TurnEnded)):
        state.stepped, run.at_breakpoint = state.stepped or run.scope, False
    elif isinstance(event, _STAGE_ENDS) and run.scope == state.stepped:
        state.has_left_stage = True
    if isinstance(event, _STEP_RESULTS):
        run.command = run.answer = None
    if isinstance(event, events.TurnEnded):
        # The answer to a call that is still open may have come before the turn had ended.
        run.answer = run.answer if event.agent and state.agents[event.agent].pending else None
    match event:
        case events.StageEntered():
            if event.stage not in state.stages(run):
                raise LookupError(event.stage)
            run.position.enter(event)
            run.agent = None
            run.wanted.clear()
        case events.CustomizationsLoaded():
            run.customizations = event
            if run.answer and run.answer.asked.topic is Topic.CUSTOMIZATIONS:
                run.answer = None
        case events.AgentBriefed(agent=str(name)):
            run.agent = name
            run.wanted.discard(name)
            if isinstance(run, GoalRun) or event.writes != "nothing":
                run.escalation_reason = None
        case events.ModelClimbed():
            run.escalation_reason = None
        case events.PauseRequested(reason=Reason.BREAKPOINT):
            run.at_breakpoint = True
        case events.QuestionAsked():
            run.question = state.seq
        case _ if usage := spent_by(event):
            run.usage.add(usage)
            if isinstance(run, Candidate):
                state.tasks[run.id].usage.add(usage)
        case events.CommandStarted():
            run.command, run.processes = event, event.process or run.processes
        case events.ToolFinished(verdict=Verdict() as verdict, agent=str(name)):
            if isinstance(run, GoalRun) and run.is_under_discussion:  # any reply leaves it open
                verdict = Verdict(passed=True, note=verdict.note)
            run.conclude(state.seq, verdict, name)
            if state.agents[name].has_user_message:
                run.wanted.add(name)
        case events.VerdictReached(verdict=verdict) | events.CommandFinished(verdict=verdict):
            run.conclude(state.seq, verdict)
        case events.CheckFinished(purpose=Purpose.STAGE):
            worth_telling = event.must_fail or not event.accepted
            note = describe_check(event) if worth_telling else ""
            run.conclude(state.seq, Verdict(passed=event.accepted, note=note))


def _fold_message(state: State, told: events.AgentTold) -> None:
    """Add what the user says to a goal's agent to the discussion of that goal."""
    if told.by == "user" and isinstance(goal := state.run_of(told.agent or ""), GoalRun):
        goal.discussion.append(Remark(state.seq, None, told.text))
        state.has_new_work |= state.reason is Reason.QUESTION and state.is_plan_queried(goal)


def _fold_goal(state: State, goal: GoalRun, event: events.Event) -> None:
    match event:
        case events.QuestionWithdrawn(question=number):
            if number != goal.question or not goal.planner:
                raise LookupError(number)
            del state.questions[number]
            goal.question, goal.is_under_discussion = None, True
            goal.wanted.add(goal.planner)
        case events.ToolFinished(plan=None, verdict=Verdict(note=note), agent=name) if (
            goal.is_under_discussion
        ):
            goal.is_under_discussion, goal.reply_about_plan = name in goal.wanted, note
            goal.discussion.append(Remark(state.seq, name, note))
        case events.AgentBriefed() if goal.is_under_discussion:
            pass
        case events.AgentBriefed(tools=tools) if "submit_plan" in tools:
            goal.plan = goal.reply = goal.parent = goal.preview = None
        case events.ToolFinished(plan=tuple() as plan, agent=str(name)):
            goal.plan, goal.is_rejected, goal.preview = plan, False, event.preview
            goal.planner, goal.is_edited, goal.reply_about_plan = name, False, None
            goal.is_under_discussion &= name in goal.wanted
            link = Parent(agent=name, seq=state.seq, runs_calls=event.preview is not None)
            goal.parent = link if state.agents[name].offered else None
        case events.ToolFinished(verdict=Verdict(passed=True, note=note), agent=str(name)):
            if "submit_plan" in state.agents[name].tools:
                goal.reply = note
                goal.discussion.append(Remark(state.seq, name, note))
        case events.QuestionAsked(topic=Topic.AGENT):
            goal.discussion.append(Remark(state.seq, event.agent, event.text))
        case events.VerdictReached():
            goal.awaited, goal.is_under_discussion = None, False
        case events.GoalEnded():
            goal.verdict, goal.plan = event.verdict, None
            if not event.verdict.passed:
                state.failures.add(goal.scope)

"""The next action of one goal or one task. This is the interpreter of runbook stages."""

from __future__ import annotations

from dataclasses import replace
from typing import assert_never

from workbench import events
from workbench.agents.agent import Agent, Problem
from workbench.agents.compaction import SummaryDue, next_compaction
from workbench.agents.stuck import detect_stuck
from workbench.agents.tools.finish import Finish
from workbench.agents.tools.registry import parse_call
from workbench.claims.admission import narrowing
from workbench.events import Purpose, StageEntered, Topic, Verdict, VerdictReached
from workbench.events.customizations import Instructions
from workbench.events.intents import Claim
from workbench.events.roles import agent_name, is_hosted, role_of
from workbench.runbooks import model as parts
from workbench.runbooks.machine import go_back, go_to, route
from workbench.runbooks.model import DONE, TESTS, Part, role_for
from workbench.sessions.scheduler import effects
from workbench.sessions.scheduler.candidates import (
    choose_candidate,
    next_test_action,
    start_candidates,
    withdraw_request,
)
from workbench.sessions.scheduler.effects import Action, InFlight, agent_of
from workbench.sessions.scheduler.evidence import earlier_pass, may_test_early
from workbench.sessions.scheduler.sharing import ask_to_repair, review_verdict, unshown_changes
from workbench.sessions.state.runs import Candidate, GoalRun, Run, TaskRun, TaskStatus
from workbench.sessions.state.session import State
from workbench.text import clip, listed, one_line

MAX_LOST_LEASES = 2
_NOT_FINISHED = (
    "Not finished: an earlier call in this reply failed or gave a warning. Look at its result, "
    "fix what is wrong, and call `finish` again."
)
_UNREAD_INSTRUCTIONS = (
    "Not finished: instructions for these files follow. Check your work against them, and call "
    "`finish` again."
)
_NOTHING_DONE = "Not finished: the calls that came with the plan changed nothing. Do the task now."


def next_goal_action(state: State, goal: GoalRun, busy: InFlight) -> Action:
    if _is_loading_due(state, goal):
        return effects.LoadCustomizations(goal.scope)
    if reentry := _reenter_for_message(state, goal):
        return reentry
    if goal.reply is not None:
        failed = [t.id for t in state.tasks.values() if t.goal == goal.number and t.failure]
        note = f"These tasks failed and were not retried: {listed(failed)}." if failed else ""
        return events.GoalEnded(verdict=Verdict(passed=not failed, note=note))
    step = route(state.stages(goal), goal.position)
    if isinstance(step, Verdict):
        return events.GoalEnded(verdict=step)
    if isinstance(step, StageEntered):
        return step
    if (role := role_for(step)) and role != goal.agent:
        # Goals share an agent's conversation, so they take turns with it.
        engaged = {*(other.agent for other in state.open_goals), *map(agent_of, busy.values())}
        if role in engaged:
            return None
    return _next_part_action(state, goal, step, busy)


def next_task_action(state: State, task: TaskRun, busy: InFlight) -> Action:
    if task.status.has_ended:
        return events.TaskReopened()
    if len(task.lost_leases) >= MAX_LOST_LEASES:
        return events.TaskFailed(reason=f"The task lost its lease again. {task.lost_leases[-1]}")
    if task.status is TaskStatus.WAITING:
        return withdraw_request(state, task) or _lost_dependency(state, task)
    if task.competing:
        return choose_candidate(state, task)
    if task.sharing.contested:
        return ask_to_repair(task)
    if task.undone:
        return narrowing(state.plane, task.id, task.undone)
    if catching_up := _catch_up(state, task):
        return catching_up
    if task.edits:
        return effects.ApplyUserEdit(task.scope)
    if review := task.sharing.review:
        part = state.stage(task).parts[review.part]
        return review_verdict(state, task, review) or _next_part_action(state, task, part, busy)
    if reentry := _reenter_for_message(state, task):
        return reentry
    if task.id in state.landing_queue:
        return None
    step = _task_route(state, task)
    if isinstance(step, Verdict):
        return events.TaskReady() if step.passed else events.TaskFailed(reason=step.note)
    return step if isinstance(step, StageEntered) else _next_part_action(state, task, step, busy)


def next_candidate_action(state: State, candidate: Candidate) -> Action:
    if candidate.is_stopped or not state.grant(candidate.scope):
        return None
    if candidate.verdict:
        return next_test_action(state, candidate)
    if candidate.blocked_write and candidate.id in state.plane.queue:
        return None  # the other candidates continue under the task's current claims
    if catching_up := _catch_up(state, candidate):
        return catching_up
    if not candidate.agent:
        work = parts.Work(role_of(candidate.name))
        return effects.StartAgent(candidate.scope, candidate.name, work)
    return _next_agent_action(state, candidate, state.agents[candidate.name])


def _catch_up(state: State, task: TaskRun) -> Action:
    """Return a rebase if the task needs one, or else the retry of a change that had to wait."""
    if task.blocked_write or task.behind or _has_missed_a_change(state, task):
        return effects.Rebase(task.scope)
    if task.retry and (name := task.retry.refused.agent):
        return effects.RetryChange(task.scope, name, state.agents[name].pending[0], task.retry)
    return None


def _task_route(state: State, task: TaskRun) -> Part | StageEntered | Verdict:
    """Return the task's next part, next stage or verdict. A first conflict costs no attempt."""
    is_free = task.sharing.is_first_repair
    if task.rework_reason:
        if (stage := state.runbook.repair_stage) == DONE:
            return Verdict(passed=False, note=task.rework_reason)
        if is_free:
            return go_back(task.position, stage)
        return go_to(state.stages(task), task.position, stage, task.rework_reason)
    if task.task.chore and task.position.stage is None:
        return Verdict(passed=True)
    skip = state.runbook.optional_stages if is_free else task.task.skip
    return route(state.stages(task), task.position, skip)


def _lost_dependency(state: State, task: TaskRun) -> Action:
    """Return the failure of a task that depends on a task that will never land."""
    if not (name := state.backlog.lost_dependency(task)):
        return None
    if name not in state.tasks:
        outcome = "was never started"
    else:
        outcome = "failed" if state.tasks[name].status is TaskStatus.FAILED else "was dropped"
    return events.TaskFailed(reason=f"The task depends on task {name}, which {outcome}.")


def _has_missed_a_change(state: State, task: TaskRun) -> bool:
    """Return whether a landing has changed what the task holds or reads, and does not share."""
    mid_reply = task.agent and state.agents[task.agent].pending
    if task.base == state.head or mid_reply or task.id in state.landing_queue:
        return False
    intent = state.plane.grants[task.id].intent
    watched = (*intent.writes, *(Claim(resource=premise) for premise in intent.reads))
    landed = state.plane.unseen(task.work[0], (claim for claim in watched if not claim.is_shared))
    return not all(intent.is_sharing(change.resource) for change in landed)


def _reenter_for_message(state: State, run: Run) -> StageEntered | None:
    """Re-enter the stage of an agent that has an unread message from the user."""
    if run.agent or not run.wanted:
        return None
    for name, stage in state.stages(run).items():
        for agent in (state.agents[wanted] for wanted in sorted(run.wanted)):
            if agent.stage == name:
                return go_back(run.position, name)
            never_worked = agent.stage is None and role_of(agent.name) in map(role_for, stage.parts)
            if never_worked and isinstance(run, TaskRun) and run.id in state.landing_queue:
                return go_back(run.position, name)
    return None


def _next_part_action(state: State, run: Run, part: Part, busy: InFlight) -> Action:
    commit, tree = state.files(run.scope)
    match part:
        case parts.Work() | parts.Review():
            name = agent_name(role_for(part) or "", run.id if isinstance(run, TaskRun) else None)
            if not state.customizations(run):
                return effects.LoadCustomizations(run.scope)
            if run.agent != name:
                return _before_start(state, run, name, part) or effects.StartAgent(
                    run.scope, name, part
                )
            return _next_agent_action(state, run, state.agents[name])
        case parts.Execute(command):
            return effects.RunCommand(run.scope, command)
        case parts.Confirm(ask=question):
            return events.QuestionAsked(topic=Topic.STAGE, text=question)
        case parts.FanOut():
            assert isinstance(run, GoalRun)
            return _fan_out(run, part)
        case "tests" | parts.Fails(fails="tests"):
            return _next_tests_action(state, run, busy, must_fail=part != TESTS)
        case parts.Succeeds(run=command) | parts.Fails(fails=command):
            fails = isinstance(part, parts.Fails)
            return effects.RunCheck(run.scope, Purpose.STAGE, command, commit, tree, False, fails)
        case parts.Exists() | parts.Contains():
            return effects.CheckFile(run.scope, part)
        case _:
            assert_never(part)


def _before_start(state: State, run: Run, name: str, part: Part) -> events.Event | None:
    """Return the event that starts candidates or switches to a stronger model, if one is due."""
    if not isinstance(part, parts.Work):
        return None
    if isinstance(run, TaskRun) and (started := start_candidates(state, run)):
        return started
    agent, stage = state.agents.get(name), state.stage(run)
    if (
        run.escalation_reason is None
        or stage.model
        or not (agent and agent.briefed_at > run.added_at)
    ):
        return None
    if agent.scope != run.scope or (isinstance(run, TaskRun) and agent.writes == "nothing"):
        return None
    ladder, rung = state.settings.ladder(part.role, agent.candidate), agent.rung + 1
    if rung >= len(ladder):
        return None
    reason = (
        one_line(run.escalation_reason.partition("\n")[0], 300) or "The agent's work was sent back."
    )
    return events.ModelClimbed(
        agent=name, rung=rung, model=ladder[rung - 1], successor=ladder[rung], reason=reason
    )


def _next_agent_action(state: State, run: Run, agent: Agent) -> Action:
    if agent.pending:
        return _next_call_action(state, run, agent)
    if stuck := detect_stuck(agent):
        if stuck.is_final:
            return VerdictReached.of(False, stuck.text)
        return events.AgentTold(agent=agent.name, text=stuck.text)
    if isinstance(run, TaskRun) and (advice := run.new_tests.advice):
        is_judge = agent.writes in ("tests", "nothing")
        if is_judge and agent.name not in run.new_tests.advised:
            return events.AgentTold(agent=agent.name, text=advice)
    if (
        isinstance(run, TaskRun)
        and agent.name == state.repair_agent(run)
        and unshown_changes(state, run)
    ):
        return effects.ShowSharedChanges(run.scope, agent.name)
    if instructions := _instructions_due(state, run, agent):
        return effects.GiveInstructions(run.scope, agent.name, instructions)
    model = state.model_of(agent)
    if is_hosted(model.name):
        retry = run.answer_to(Topic.RETRY, agent.name)
        if retry and not retry.yes:
            return VerdictReached.of(
                False, f"{model.name} gave an error, and you chose not to try again."
            )
        return effects.HostTurn(run.scope, agent.name, model)
    if isinstance(compaction := next_compaction(agent, model.context_window), SummaryDue):
        return effects.Summarise(run.scope, agent.name, model, compaction)
    return compaction or effects.CallModel(run.scope, agent.name, model)


def _next_call_action(state: State, run: Run, agent: Agent) -> Action:
    call = agent.pending[0]
    tool = parse_call(call, agent.tools, agent.offered or ())
    if isinstance(tool, Finish) and tool.passed and (why := _why_not_finish(state, run, agent)):
        return events.ToolFinished.of(agent.name, call, why, ok=False)
    effect = effects.RecoverCall if run.command else effects.CallTool
    return effect(run.scope, agent.name, call, tool)


def _why_not_finish(state: State, run: Run, agent: Agent) -> str | None:
    """Return the reason to reject a passing `finish` call, or None to accept the call."""
    commit, tree = state.files(run.scope)
    is_unchanged = agent.is_running_inherited_calls and tree == state.trees.get(commit)
    expected = {Problem.FAILED_COMMAND} if state.stage(run).expects_failure else set()
    # A script could not react to a call that went wrong.
    can_react = not state.model_of(agent).is_scripted
    if agent.problems - expected and can_react:
        return _NOT_FINISHED
    if is_unchanged:
        return _NOTHING_DONE
    has_unread = any(queued.has_instructions for queued in agent.inbox)
    lacks_instructions = has_unread or _instructions_due(state, run, agent)
    return (
        _UNREAD_INSTRUCTIONS
        if can_react and agent.writes != "nothing" and lacks_instructions
        else None
    )


def _is_loading_due(state: State, goal: GoalRun) -> bool:
    """Return whether a goal has no customizations yet, or has since been given trust for more."""
    if not (loaded := goal.customizations):
        return state.runbook.has_agents
    return bool(loaded.withheld and state.options.trusts_all)


def _instructions_due(state: State, run: Run, agent: Agent) -> tuple[Instructions, ...]:
    loaded = state.customizations(run)
    return tuple(loaded.instructions_for(agent.touched, agent.given)) if loaded else ()


def _next_tests_action(state: State, run: Run, busy: InFlight, *, must_fail: bool) -> Action:
    commit, tree = state.files(run.scope)
    command = state.test_for(run)
    if command is None:
        return VerdictReached.of(not must_fail, "There is no test command." if must_fail else "")
    if not must_fail and earlier_pass(state, run, tree, command):
        return VerdictReached.of(True)
    check = effects.RunCheck(run.scope, Purpose.STAGE, command, commit, tree, must_fail=must_fail)
    if not isinstance(run, TaskRun) or state.knows_baseline:
        return check
    if command == state.settings.test or must_fail or run.reproduced:  # compared with the head
        return replace(check, is_early=True) if may_test_early(state, busy) else None
    return check


def _fan_out(goal: GoalRun, part: parts.FanOut) -> Action:
    if goal.awaited is None:
        return effects.ListTasks(goal.scope, part)
    if goal.unfinished:
        return None
    if not (failed := [task for task in goal.awaited.values() if task.status is TaskStatus.FAILED]):
        return VerdictReached.of(True)
    reports = (f"Task {task.id} failed: {clip(task.failure or '', 3000)}" for task in failed[:20])
    return VerdictReached.of(False, "\n\n".join(reports))

"""Steering a session. These functions only append events, which an engine acts on when it runs."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from workbench import events
from workbench.agents.agent import Agent
from workbench.agents.tools.registry import InvalidCall, parse_call
from workbench.config.options import RunFlags
from workbench.config.resolve import revised_settings
from workbench.control.attaching import Files, attach, goal_added
from workbench.control.start import checked_goal
from workbench.control.store import ProjectStore
from workbench.errors import WorkbenchError
from workbench.events import Reason, RunOptions, Scope
from workbench.events.messages import Attached
from workbench.events.roles import candidate_of, task_of
from workbench.sessions.log.journal import Journal
from workbench.sessions.log.lock import holding
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.session import State
from workbench.text import choices
from workbench.workspace.repository import Repository


def pause(journal: Journal, *, now: bool = False) -> None:
    interrupt = [events.InterruptRequested()] if now else []
    journal.append(events.PauseRequested(reason=Reason.REQUESTED), *interrupt)


def add_goal(
    repository: Repository, journal: Journal, goal: str | None, flags: RunFlags, files: Files = ()
) -> None:
    goal = checked_goal(goal, journal.state.runbook)
    attached, left_out = _attach(repository, journal.state, goal, files)
    with journal.locked():
        change_settings(repository, journal, flags)
        journal.append(goal_added(repository, goal, attached), *left_out)


def _attach(
    repository: Repository, state: State, text: str, files: Files, task: str | None = None
) -> tuple[Attached | None, list[events.Noted]]:
    """Attach files as they are in a running task's tree, or else in the head."""
    run = state.live.get(task or "")
    tree = (run and run.tree) or state.head_tree
    return attach(repository, state.session, state.settings, tree, text, files)


def change_settings(repository: Repository, journal: Journal, flags: RunFlags) -> None:
    with journal.locked() as state:
        if (
            settings := revised_settings(repository, state.settings, state.runbook, flags)
        ) != state.settings:
            journal.append(events.SettingsChanged(settings=settings))


def say(
    repository: Repository,
    journal: Journal,
    name: str,
    text: str,
    files: Files = (),
    *,
    now: bool = False,
) -> None:
    """Queue a message for an agent. `now` also stops its current model call or command."""
    if not text.strip():
        raise WorkbenchError("The message is empty.", "Give some text.")
    attached, left_out = _attach(repository, journal.state, text, files, task_of(name))
    with journal.locked() as state:
        if name not in (valid := state.addressees()):
            raise WorkbenchError(
                f"There is no agent '{name}' that can receive a message.", choices(valid)
            )
        refuse_if_being_reverted(state, task_of(name))
        told = events.AgentTold(
            task=task_of(name),
            candidate=candidate_of(name),
            agent=name,
            text=text,
            by="user",
            attached=attached,
        )
        journal.append(told, *left_out, *([events.InterruptRequested(agent=name)] if now else []))


def refuse_if_being_reverted(state: State, task: str | None) -> None:
    """Raise if a revert of `task` is queued.

    If the task were reopened, it would land again without its reverted change.
    """
    for run in state.live.values():
        if task and run.task.chore and run.task.chore.reverts == task:
            raise WorkbenchError(
                f"Task '{task}' is being reverted, so it cannot be changed.",
                f"To keep it, cancel the revert with `workbench drop {state.session} {run.id}`.",
            )


def find_task(state: State, name: str) -> TaskRun:
    if name not in state.tasks:
        raise WorkbenchError(f"Session {state.session} has no task '{name}'.", choices(state.tasks))
    return state.tasks[name]


def agent_to_step(state: State, name: str | None) -> str | None:
    """Return the agent whose step is next: the one named, or else the one at a breakpoint."""
    if name and name not in (valid := [*state.addressees(), *state.agents]):
        raise WorkbenchError(f"There is no agent '{name}'.", choices(dict.fromkeys(valid)))
    return name or state.agent_at_breakpoint


def step_options(
    state: State, name: str | None, options: RunOptions, *, over: bool, out: bool
) -> RunOptions:
    if over and out:
        raise WorkbenchError("--over and --out cannot be used together.", "Give only one of them.")
    until = "model" if over else "stage" if out else None
    step = {"step": True, "step_agent": agent_to_step(state, name), "step_until": until}
    return options.model_copy(update=step)


def edit_call(
    project: ProjectStore, journal: Journal, name: str | None, given: Mapping[str, object] | str
) -> str:
    """Change the given arguments of the pending call, and return the agent's name."""
    try:
        arguments = given if isinstance(given, str) else json.dumps(dict(given))
    except (TypeError, ValueError) as error:
        cause = f"The arguments cannot be written as JSON: {error}."
        raise WorkbenchError(cause, 'Give a dict such as {"path": "a.py"}.') from error
    with _stopped(project, journal, name) as (scope, agent):
        call = agent.pending[0]
        changes = call.model_copy(update={"arguments": arguments}).parsed()
        if changes is None:
            raise WorkbenchError(
                "The arguments are not a JSON object.", 'Write them as {"path": "a.py"}.'
            )
        text = json.dumps((call.parsed() or {}) | changes, ensure_ascii=False)
        parsed = parse_call(call.model_copy(update={"arguments": text}), agent.tools)
        if isinstance(parsed, InvalidCall):
            raise WorkbenchError(parsed.reason, "Nothing was changed. Give other arguments.")
        # The model's reply is left unchanged, because the provider may have signed it.
        notice = (
            f"The user changed your {call.name} call before it ran, with these arguments: "
            f"{arguments}"
        )
        edited = events.CallEdited(agent=agent.name, call=call.id, arguments=text)
        journal.append(
            scope.stamp(events.AgentTold(agent=agent.name, text=notice)), scope.stamp(edited)
        )
        return agent.name


def skip_call(project: ProjectStore, journal: Journal, name: str | None, result: str) -> None:
    """Record `result` as the pending call's output, without running the call."""
    with _stopped(project, journal, name) as (scope, agent):
        skipped = events.ToolFinished.of(agent.name, agent.pending[0], result)
        journal.append(scope.stamp(skipped.model_copy(update={"by": "user"})))
        journal.append(events.SessionPaused(reason=Reason.REQUESTED))


@contextmanager
def _stopped(
    project: ProjectStore, journal: Journal, name: str | None
) -> Iterator[tuple[Scope, Agent]]:
    """Yield the agent whose call is next, holding the lock so that no engine runs the call."""
    with holding(project.store, journal.session), journal.locked() as state:
        runs = [run for run in state.live_runs if run.agent and not run.question]
        calling = {run.agent: run for run in runs if run.agent and state.agents[run.agent].pending}
        name = agent_to_step(state, name) or (next(iter(calling)) if len(calling) == 1 else None)
        if not calling:
            raise WorkbenchError("No agent has a pending call.", "Take a step first.")
        if name is None or name not in calling:
            raise WorkbenchError(
                "Use --agent to name an agent that has a pending call.", choices(calling)
            )
        yield calling[name].scope, state.agents[name]

"""Steering a session. These only append: a running engine acts at once, and otherwise `resume`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager

from workbench import events
from workbench.agents.conversation import Agent
from workbench.agents.tools import BadCall, parse_call
from workbench.config.resolve import Flags, revised_settings
from workbench.control.project import Project
from workbench.control.start import checked_goal
from workbench.errors import WorkbenchError
from workbench.events import Reason, Scope
from workbench.events.roles import agent_name, task_of
from workbench.runbooks.machine import Stages
from workbench.runbooks.model import role_for
from workbench.sessions.log.journal import Journal
from workbench.sessions.log.lock import holding
from workbench.sessions.state.runs import TaskRun, TaskStatus
from workbench.sessions.state.session import State
from workbench.text import choices


def pause(journal: Journal, *, now: bool = False) -> None:
    interrupt = [events.InterruptRequested()] if now else []
    journal.append(events.PauseRequested(reason=Reason.REQUESTED), *interrupt)


def add_goal(journal: Journal, goal: str | None, flags: Flags) -> None:
    with journal.locked() as state:
        added = events.GoalAdded(text=checked_goal(goal, state.runbook))
        change_settings(journal, flags)
        journal.append(added)


def change_settings(journal: Journal, flags: Flags) -> None:
    with journal.locked() as state:
        if (settings := revised_settings(state.settings, state.runbook, flags)) != state.settings:
            journal.append(events.SettingsChanged(settings=settings))


def say(journal: Journal, name: str, text: str, *, now: bool = False) -> None:
    """With `now`, the agent's model call or command is stopped, so that it hears at once."""
    if not text.strip():
        raise WorkbenchError("The message is empty.", "Give some text.")
    with journal.locked() as state:
        if name not in (valid := addressees(state)):
            raise WorkbenchError(f"There is no agent '{name}' to speak to.", choices(valid))
        told = events.AgentTold(task=task_of(name), agent=name, text=text, by="user")
        journal.append(told, *([events.InterruptRequested(agent=name)] if now else []))


def addressees(state: State) -> list[str]:
    """The agents that there are, and those that the runbook will call on."""

    def roles(stages: Stages) -> list[str]:
        return [
            role for stage in stages.values() for part in stage.parts if (role := role_for(part))
        ]

    tasks = [task.id for task in state.tasks.values() if task.status is not TaskStatus.DROPPED]
    in_tasks = [
        agent_name(role, task) for task in tasks for role in roles(state.runbook.task_stages)
    ]
    return list(dict.fromkeys([*roles(state.runbook.stages), *in_tasks]))


def find_task(state: State, name: str) -> TaskRun:
    if name not in state.tasks:
        raise WorkbenchError(f"Session {state.session} has no task '{name}'.", choices(state.tasks))
    return state.tasks[name]


def stepper(state: State, name: str | None) -> str | None:
    """Whose step is next: the agent named, or else the one that stands at a breakpoint."""
    if name and name not in (valid := [*addressees(state), *state.agents]):
        raise WorkbenchError(f"There is no agent '{name}'.", choices(dict.fromkeys(valid)))
    stopped = (run.agent for run in state.live_runs if run.at_breakpoint)
    return name or next(stopped, None)


def edit_call(project: Project, journal: Journal, name: str | None, arguments: str) -> str:
    """Change the pending call's arguments; those not named stay. Returns the agent's name."""
    with _stopped(project, journal, name) as (scope, agent):
        call = agent.pending[0]
        changes = call.model_copy(update={"arguments": arguments}).parsed()
        if changes is None:
            raise WorkbenchError(
                "The arguments are not a JSON object.", 'Write them as {"path": "a.py"}.'
            )
        text = json.dumps((call.parsed() or {}) | changes, ensure_ascii=False)
        parsed = parse_call(call.model_copy(update={"arguments": text}), agent.tools)
        if isinstance(parsed, BadCall):
            raise WorkbenchError(parsed.reason, "Nothing was changed. Give other arguments.")
        # Its own reply stays as it was, since a provider may have signed that.
        notice = (
            f"The user changed your {call.name} call before it ran, with these arguments: "
            f"{arguments}"
        )
        edited = events.CallEdited(agent=agent.name, call=call.id, arguments=text)
        journal.append(
            scope.stamp(events.AgentTold(agent=agent.name, text=notice)), scope.stamp(edited)
        )
        return agent.name


def skip_call(project: Project, journal: Journal, name: str | None, result: str) -> None:
    """Give the pending call a result of the user's own, without running it."""
    with _stopped(project, journal, name) as (scope, agent):
        skipped = events.ToolFinished.of(agent.name, agent.pending[0], result)
        journal.append(scope.stamp(skipped.model_copy(update={"by": "user"})))
        journal.append(events.SessionPaused(reason=Reason.REQUESTED))


@contextmanager
def _stopped(project: Project, journal: Journal, name: str | None) -> Iterator[tuple[Scope, Agent]]:
    """The agent whose call is next, while no engine can run it."""
    with holding(project.store, journal.session), journal.locked() as state:
        runs = [run for run in state.live_runs if run.agent and not run.question]
        calling = {run.agent: run for run in runs if run.agent and state.agents[run.agent].pending}
        name = stepper(state, name) or (next(iter(calling)) if len(calling) == 1 else None)
        if not calling:
            raise WorkbenchError("No agent has a pending call.", "Take a step first.")
        if name is None or name not in calling:
            raise WorkbenchError(
                "Give --agent, naming one that has a pending call.", choices(calling)
            )
        yield calling[name].scope, state.agents[name]

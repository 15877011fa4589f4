"""Everything that is true of a session after some event."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from enum import StrEnum
from itertools import takewhile
from typing import overload

from workbench import events
from workbench.agents.agent import Agent, UsageTotals
from workbench.claims.plane import Grant, Plane
from workbench.claims.ruling import may_write
from workbench.events import CandidateScope, GoalScope, Reason, RunOptions, Scope, TaskScope
from workbench.events.agents import Caveat
from workbench.events.evidence import Flag, FlagKind
from workbench.events.intents import Undeclared
from workbench.events.resources import Resource
from workbench.events.roles import agent_name, candidate_of, role_of, task_of
from workbench.models.model import Model
from workbench.runbooks.machine import Stages
from workbench.runbooks.model import Runbook, Stage, roles_in
from workbench.sessions.state.agents import Agents
from workbench.sessions.state.backlog import Backlog
from workbench.sessions.state.runs import Candidate, Evidence, GoalRun, Run, TaskRun, TaskStatus


class Status(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    DONE = "done"
    FAILED = "failed"


class State:
    """The state of a session. Only `fold` changes it, in place, so an event takes constant time."""

    def __init__(self, start: events.SessionStarted, at: datetime) -> None:
        self.seq = 0
        self.hash = ""
        self.started_at = self.created_at = self.at = at

        self.session, self.branch, self.parents = start.session, start.branch, start.parents
        self.forked_at: int | None = None
        self.name: str | None = None
        self.onto, self.base = start.onto, start.base
        self.head, self.head_tree = start.head, start.head_tree
        self.settings = start.settings
        self.runbook_copy = start.runbook
        self.runbook = Runbook.model_validate(start.runbook.content)

        self.status = Status.PAUSED
        self.reason: Reason | None = Reason.REQUESTED
        self.detail = ""
        self.options = RunOptions()
        self.stop: events.PauseRequested | None = None
        """The request to pause, while the effects in flight are finishing."""
        self.stepped: Scope | None = None
        """The scope that took the first step since the session was resumed."""
        self.has_left_stage = False
        """Whether that scope has since come to the end of a stage."""
        self.has_new_work = False
        """Whether the session had nothing to do, and has since been given more."""
        self.hit_breakpoint: str | None = None
        """A breakpoint that an event has matched."""
        self.spent_breakpoints: set[str] = set()
        self.notices: list[str] = []
        self.applied: list[events.SessionApplied] = []
        self.pushes: list[events.SessionPushed] = []
        self.reworded: dict[str, str] = {}
        """The message that the user has given each of these commits, for pushing."""
        self.pull_request: str | None = None
        self.texts: dict[str, None] = {}
        """The goals, tasks, messages and changed paths, which a search looks through."""
        self.failures: set[Scope] = set()
        """The failures since the session last ended that no goal's stage has handled."""

        self.goals: list[GoalRun] = []
        self.tasks: dict[str, TaskRun] = {}
        self.live: dict[str, TaskRun] = {}
        """The tasks that have something left to do, in plan order."""
        self.candidates: dict[CandidateScope, Candidate] = {}
        self.next_order = 0
        self.agents = Agents()
        self.usage = UsageTotals()
        self.own_usage = UsageTotals()
        """The usage since the fork, if the session is one."""
        self.own_costs: dict[datetime, float] = {}
        """The cost of `own_usage` by quarter hour, which can be summed by day in any time zone."""
        self.windows: dict[str, int] = {}
        self.without_vision: set[str] = set()
        self.successors: dict[str, str] = {}
        """The fallback model for each model that is out of quota or down."""
        self.plane = Plane(start.head)
        self.backlog = Backlog(self.tasks, self.live, self.plane)
        self.landing_queue: list[str] = []
        self.promised_tree: str | None = None
        """Set between the landings of one batch: the tested tree that it ends with."""

        self.questions: dict[int, events.QuestionAsked] = {}
        self.consents: set[tuple[events.Topic, str | None]] = set()
        self.passes: dict[tuple[str, str], Evidence] = {}
        """The checks that passed in a clean worktree, by tree and command."""
        self.results: dict[tuple[str, str], events.CheckFinished] = {}
        """The latest result in a clean worktree, good or bad, by tree and command."""
        self.trees = {start.head: start.head_tree}
        """The tree of each commit that has been the head."""
        self.merged_flags, self.merged_notes = start.flags, start.notes
        self.merged = start.merged
        self.caveats: list[Caveat] = []
        self.baseline: events.CheckFinished | None = None
        """The result of the test command on the head."""

    @property
    def undeclared(self) -> Undeclared:
        return self.settings.undeclared or self.runbook.undeclared

    @property
    def open_goals(self) -> list[GoalRun]:
        return [goal for goal in self.goals if goal.verdict is None]

    @property
    def live_runs(self) -> list[Run]:
        candidates = (each for each in self.candidates.values() if not each.is_stopped)
        return [*self.open_goals, *self.live.values(), *candidates]

    @property
    def agent_at_breakpoint(self) -> str | None:
        return next((run.agent for run in self.live_runs if run.at_breakpoint), None)

    @property
    def failed_chores(self) -> dict[str, str]:
        """The kind of each failed revert or sync, by id, if the session has no other failure."""
        failed: dict[str, str] = {
            task.id: chore.kind
            for task in self.tasks.values()
            if (chore := task.task.chore) and chore.kind != "merge" and task.scope in self.failures
        }
        is_only_cause = self.status is Status.FAILED and len(failed) == len(self.failures)
        return failed if is_only_cause and self.landed_work else {}

    @property
    def landed_work(self) -> list[TaskRun]:
        """The tasks whose own changes are in the head."""
        kept = (task for task in self.tasks.values() if not task.is_reverted)
        return [task for task in kept if task.commits and not task.task.chore]

    @property
    def flags(self) -> list[Flag]:
        """The flags on the work that has landed. A reverted secret is still in the history."""
        own = (
            flag
            for task in self.tasks.values()
            for flag in task.flags
            if not task.is_reverted or flag.kind is FlagKind.SECRET
        )
        return [*self.merged_flags, *own]

    @property
    def notes(self) -> list[Caveat]:
        """What the agents have noted for the user, except about work that the user discarded."""
        discarded = {id for id, task in self.tasks.items() if task.status is TaskStatus.DROPPED}
        losers = {each.name for each in self.candidates.values() if not each.is_winner}
        own = (c for c in self.caveats if c.task not in discarded and c.agent not in losers)
        return list(dict.fromkeys([*self.merged_notes, *own]))

    @property
    def batch(self) -> list[TaskRun]:
        """The tasks at the front of the merge queue that are each merged onto the one before."""
        queued = (self.tasks[name] for name in self.landing_queue)
        return list(takewhile(lambda task: task.landing, queued))

    @property
    def knows_baseline(self) -> bool:
        return self.settings.test in (None, self.baseline.command if self.baseline else None)

    @overload
    def run(self, scope: TaskScope) -> TaskRun: ...
    @overload
    def run(self, scope: GoalScope | TaskScope) -> Run: ...
    @overload
    def run(self, scope: Scope) -> Run | None: ...
    def run(self, scope: Scope) -> Run | None:
        """Return the task, candidate or goal of `scope`, or None for the session's scope."""
        if isinstance(scope, CandidateScope):
            return self.candidates[scope]
        if isinstance(scope, TaskScope):
            return self.tasks[scope.task]
        return self.goals[scope.goal - 1] if isinstance(scope, GoalScope) else None

    def task_of(self, event: events.Event) -> TaskRun:
        """Return the task or candidate that `event` belongs to, or raise `LookupError`."""
        if not isinstance(scope := event.scope, TaskScope):
            raise LookupError(f"{event.type} names no task")
        return self.run(scope)

    def grant(self, scope: Scope) -> Grant | None:
        """Return the claims under which `scope` may change files, if it holds any."""
        return self.plane.grants.get(scope.task) if isinstance(scope, TaskScope) else None

    def token(self, scope: Scope) -> int | None:
        """Return the fencing token of the scope's grant. It changes with each admission."""
        if isinstance(scope, CandidateScope) and self.candidates[scope].is_stopped:
            return None
        return grant.token if (grant := self.grant(scope)) else None

    def goal_of(self, run: Run | None) -> GoalRun | None:
        if isinstance(run, TaskRun):
            return self.goals[run.goal - 1] if run.goal else None
        return run if isinstance(run, GoalRun) else None

    def customizations(self, run: Run) -> events.CustomizationsLoaded | None:
        """Return the customizations of a goal or a task, or None until they have been loaded."""
        return run.customizations or ((goal := self.goal_of(run)) and goal.customizations) or None

    def is_plan_queried(self, goal: GoalRun) -> bool:
        """Return whether a goal's plan awaits approval, and its planner has a message to read."""
        asked = self.questions.get(goal.question or 0)
        is_open = asked and asked.topic is events.Topic.STAGE and goal.plan
        return bool(is_open and goal.planner and self.agents[goal.planner].has_user_message)

    def stages(self, run: Run) -> Stages:
        return self.runbook.task_stages if isinstance(run, TaskRun) else self.runbook.stages

    def stage(self, run: Run) -> Stage:
        return self.stages(run)[run.position.stage or ""]

    def run_of(self, agent: str) -> Run | None:
        """Return the task that an agent belongs to, or the goal that it last worked on."""
        if task := task_of(agent):
            number = candidate_of(agent)
            return (
                self.candidates.get(CandidateScope(task, number))
                if number
                else self.tasks.get(task)
            )
        return self.run(self.agents[agent].scope) if agent in self.agents else None

    def files(self, scope: Scope) -> tuple[str, str]:
        """Return the commit and the tree that a step in `scope` works from."""
        return self.run(scope).work if isinstance(scope, TaskScope) else (self.head, self.head_tree)

    def test_for(self, run: Run | None) -> str | None:
        """Return a task's own test command, or else the session's."""
        return (isinstance(run, TaskRun) and run.task.test) or self.settings.test

    def result_at(self, commit: str, command: str | None) -> events.CheckFinished | None:
        """Return the result of `command` on a commit that has been the head, if it ran there."""
        return self.results.get((self.trees.get(commit, ""), command or ""))

    def model_name(self, agent: Agent) -> str | None:
        return self.model_of(agent).name or None

    def model_of(self, agent: Agent) -> Model:
        return self.model_in(agent.model, agent)

    def model_in(self, stage_model: str | None, agent: Agent) -> Model:
        """Return the model that `agent` has in a stage, which may name one of its own."""
        number = agent.candidate or candidate_of(agent.name)
        usual = self.settings.model_for(role_of(agent.name), number, agent.rung)
        return self.model_named(stage_model or usual or "")

    def best_of(self, stage: Stage) -> int:
        """Return a stage's number of candidates. `--best-of` sets the first agent stage."""
        first = next((each for each in self.runbook.task_stages.values() if each.agent), None)
        return (stage is first and self.settings.best_of) or stage.best_of or 1

    def model_named(self, name: str) -> Model:
        """Return the model `name`, or its fallback, with its smallest known context window."""
        while name in self.successors:
            name = self.successors[name]
        model = Model.named(name, self.settings)
        limits = filter(None, [model.context_window, self.windows.get(model.origin)])
        return replace(model, context_window=min(limits, default=None))

    def successor_of(self, model: Model) -> str | None:
        """Return the first model in `fallback` that could take over from `model`."""
        out = {model.label, *self.successors}
        return next((name for name in self.settings.fallback if name not in out), None)

    def taken_ids(self, scope: Scope) -> set[str]:
        """Return the task ids that a new plan may not use. A failed task's id is free again."""
        plans = (goal.plan or () for goal in self.open_goals if goal.scope != scope)
        return self.started_ids() | {task.id for plan in plans for task in plan}

    def started_ids(self) -> set[str]:
        """Return the ids of the tasks that a new plan may depend on."""
        return {
            task.id
            for task in self.tasks.values()
            if task.status is not TaskStatus.FAILED or task.id in self.live or task.commits
        }

    def account_of(self, task: TaskRun, since: int = 0, until: int | None = None) -> str | None:
        """Return the coder's latest summary of its finished work, between these two events."""
        notes = (note for note in reversed(task.notes) if since < note.seq <= (until or self.seq))
        passed = (note for note in notes if note.author and note.verdict.passed)
        by_coder = (
            n for n in passed if self.agents[n.author or ""].writes not in ("nothing", "tests")
        )
        return next((note.verdict.note for note in by_coder), None)

    def repair_agent(self, task: TaskRun) -> str | None:
        """Return the agent that repairs a task's work, if it has started on the task."""
        role = self.runbook.repair_role
        return name if role and (name := agent_name(role, task.id)) in self.agents else None

    def can_share(self, resource: Resource) -> bool:
        """Return whether a task would have an agent that may repair a conflict in `resource`."""
        if not (name := self.runbook.repair_role):
            return False
        role, stage = self.runbook.role(name), self.runbook.task_stages[self.runbook.repair_stage]
        tools = set(role.tools if stage.tools is None else stage.tools)
        writes = role.writes if stage.writes is None else stage.writes
        can_edit = not tools.isdisjoint(["resolve_conflict", "edit_file", "write_file"])
        return can_edit and may_write(self.settings, writes, resource.as_path)

    def addressees(self) -> list[str]:
        """Return the agents that can be sent a message, including those that have yet to start."""
        tasks = [task.id for task in self.tasks.values() if task.status is not TaskStatus.DROPPED]
        task_roles = roles_in(self.runbook.task_stages)
        in_tasks = [agent_name(role, task) for task in tasks for role in task_roles]
        candidates = [each.agent for each in self.candidates.values() if each.agent]
        return [*roles_in(self.runbook.stages), *in_tasks, *candidates]

    def dependents(self, task: TaskRun) -> list[str]:
        """Return the tasks that come after `task`, directly or not, or that read what it writes."""
        others = [other for other in self.tasks.values() if other.status is not TaskStatus.DROPPED]
        found = {task.id} | {
            other.id
            for other in others
            if any(read.overlaps(write) for read in other.task.reads for write in task.task.changes)
        }
        while (
            more := {other.id for other in others if found.intersection(other.task.after)} - found
        ):
            found |= more
        return [id for id in self.tasks if id in found and id != task.id]

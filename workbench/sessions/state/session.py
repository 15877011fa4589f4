"""Everything that is true of a session after some event."""

from __future__ import annotations

from datetime import datetime
from enum import StrEnum
from itertools import takewhile

from workbench import events
from workbench.agents.conversation import Agent, UsageTotals
from workbench.claims.plane import Plane
from workbench.events import Reason, RunOptions, Scope
from workbench.events.intents import Undeclared
from workbench.events.roles import role_of, task_of
from workbench.runbooks.machine import Stages
from workbench.runbooks.model import Runbook, Stage
from workbench.sessions.state.agents import Agents
from workbench.sessions.state.runs import Evidence, GoalRun, Run, TaskRun, TaskStatus


class Status(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    DONE = "done"
    FAILED = "failed"


class State:
    """Only `fold` changes it. It does so in place, so that one event takes constant time."""

    def __init__(self, start: events.SessionStarted, at: datetime) -> None:
        self.seq = 0
        self.hash = ""
        self.started_at = self.at = at

        self.session, self.branch, self.parents = start.session, start.branch, start.parents
        self.forked_at: int | None = None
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
        """Set while the steps in flight are left to finish."""
        self.has_stepped = False
        self.has_new_work = False
        """The session had run out of things to do, and has been given more."""
        self.tripped: str | None = None
        """A breakpoint that an event has matched."""
        self.spent_breakpoints: set[str] = set()
        self.notices: list[str] = []
        self.applied: list[events.SessionApplied] = []
        self.failures: set[Scope] = set()
        """What has failed, with no goal to answer for it, since the session last ended."""

        self.goals: list[GoalRun] = []
        self.tasks: dict[str, TaskRun] = {}
        self.live: dict[str, TaskRun] = {}
        """The tasks that have something left to do, in plan order."""
        self.unadmitted: dict[str, TaskRun] = {}
        """Those of them that have yet to ask for admission."""
        self.next_order = 0
        self.agents = Agents()
        self.usage = UsageTotals()
        self.windows: dict[str, int] = {}
        self.plane = Plane(start.head)
        self.landing_queue: list[str] = []
        self.promised_tree: str | None = None
        """Set between the landings of one batch: the tested tree that it ends with."""

        self.questions: dict[int, events.QuestionAsked] = {}
        self.consents: set[tuple[events.Topic, str | None]] = set()
        self.passes: dict[tuple[str, str], Evidence] = {}
        """The checks that passed in a clean worktree, by tree and command."""
        self.baseline: events.CheckFinished | None = None
        """How the test command fares on the head."""

    @property
    def undeclared(self) -> Undeclared:
        return self.settings.undeclared or self.runbook.undeclared

    @property
    def open_goals(self) -> list[GoalRun]:
        return [goal for goal in self.goals if goal.verdict is None]

    @property
    def live_runs(self) -> list[Run]:
        return [*self.open_goals, *self.live.values()]

    @property
    def landed_work(self) -> list[TaskRun]:
        """The tasks whose own changes are in the head."""
        kept = (task for task in self.tasks.values() if not task.is_reverted)
        return [task for task in kept if task.commits and not task.task.chore]

    @property
    def batch(self) -> list[TaskRun]:
        """The front of the landing queue, as far as each task is merged onto the one before."""
        queued = (self.tasks[name] for name in self.landing_queue)
        return list(takewhile(lambda task: task.landing, queued))

    @property
    def knows_baseline(self) -> bool:
        return self.settings.test in (None, self.baseline.command if self.baseline else None)

    def run(self, scope: Scope) -> Run | None:
        if scope.task is not None:
            return self.tasks[scope.task]
        return None if scope.goal is None else self.goals[scope.goal - 1]

    def goal_of(self, run: Run | None) -> GoalRun | None:
        if isinstance(run, TaskRun):
            return self.goals[run.goal - 1] if run.goal else None
        return run if isinstance(run, GoalRun) else None

    def stages(self, run: Run) -> Stages:
        return self.runbook.task_stages if isinstance(run, TaskRun) else self.runbook.stages

    def stage(self, run: Run) -> Stage:
        return self.stages(run)[run.position.stage or ""]

    def run_of(self, agent: str) -> Run | None:
        """The task that an agent belongs to, or the goal that it last worked on."""
        if task := task_of(agent):
            return self.tasks.get(task)
        return self.run(self.agents[agent].scope) if agent in self.agents else None

    def files(self, scope: Scope) -> tuple[str, str]:
        """The commit and the tree that a step in `scope` works from."""
        return self.tasks[scope.task].work if scope.task else (self.head, self.head_tree)

    def test_for(self, run: Run | None) -> str | None:
        """A task's own test, or else the session's."""
        return (isinstance(run, TaskRun) and run.task.test) or self.settings.test

    def model_of(self, agent: Agent) -> str | None:
        return agent.model or self.settings.model_for(role_of(agent.name))

    def window_of(self, agent: Agent) -> int | None:
        """The smaller of the user's setting and what is known of the model."""
        known = (self.settings.context_window, self.windows.get(self.model_of(agent) or ""))
        return min(filter(None, known), default=None)

    def taken_ids(self, scope: Scope) -> set[str]:
        """The task ids that a new plan may not use. A failed task's is free again."""
        plans = (goal.plan or () for goal in self.open_goals if goal.scope != scope)
        in_use = (
            task.id
            for task in self.tasks.values()
            if task.status is not TaskStatus.FAILED or task.id in self.live or task.commits
        )
        return {*in_use, *(task.id for plan in plans for task in plan)}

    def account_of(self, task: TaskRun) -> str | None:
        """What the task's coder last said of its finished work."""
        passed = (note for note in reversed(task.notes) if note.author and note.verdict.passed)
        by_coder = (
            n for n in passed if self.agents[n.author or ""].writes not in ("nothing", "tests")
        )
        return next((note.verdict.note for note in by_coder), None)

    def planned_goal(self, asked: events.QuestionAsked) -> GoalRun | None:
        """The goal whose plan a question is about, if it is about one."""
        goal = (
            self.goals[asked.goal - 1] if asked.goal and asked.topic is events.Topic.STAGE else None
        )
        return goal if goal and goal.plan else None

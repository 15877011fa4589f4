"""Success, attempts, cost and time, from the logs of a repository's sessions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from statistics import fmean, median

from workbench import events
from workbench.agents.agent import UsageTotals
from workbench.control.store import ProjectStore
from workbench.errors import WorkbenchError
from workbench.events.records import Record
from workbench.events.roles import role_of
from workbench.events.value import Value
from workbench.sessions.log.journal import history
from workbench.sessions.state.fold import spent_by
from workbench.sessions.state.runs import Candidate, GoalRun, Run, TaskRun, TaskStatus
from workbench.sessions.state.session import State, Status
from workbench.text import counted, dollars

MIN_SAMPLES = 5
"""With fewer tasks than this, nothing is concluded about a ladder."""


class StatsRow(Value):
    """The figures for one runbook, role or model. The JSON form of all these classes is public."""

    name: str
    samples: int
    succeeded: int
    attempts: float
    """The mean number of attempts."""
    cost_usd: float | None
    """The mean cost, or None if any call had no known price."""
    seconds: float
    """The median time."""


class RungStats(Value):
    """The results of a role's tasks with `model`, when `successor` was next on the ladder."""

    role: str
    model: str
    successor: str
    samples: int
    succeeded: int
    cost_usd: float | None
    """The mean cost of a task with `model`."""
    successor_samples: int
    successor_cost_usd: float | None
    """The mean cost of a task with `successor`, wherever this role has used it."""
    pays: bool | None
    conclusion: str


class Stats(Value):
    sessions: int
    unreadable: list[str]
    runbooks: list[StatsRow]
    """A sample is a goal that has ended."""
    roles: list[StatsRow]
    """A sample is one agent's work on one task or goal that has ended."""
    models: list[StatsRow]
    """A sample is the part of that work which one model did."""
    ladders: list[RungStats]


@dataclass
class _Sample:
    run: Run
    name: str
    role: str = ""
    successor: str | None = None
    attempts: int = 0
    seconds: float = 0
    usage: UsageTotals = field(default_factory=UsageTotals)
    was_replaced: bool = False

    @property
    def succeeded(self) -> bool:
        return bool(_outcome(self.run)) and not self.was_replaced


@dataclass
class _Samples:
    """The samples of one session."""

    goals: dict[GoalRun, _Sample] = field(default_factory=dict)
    agents: dict[tuple[Run, str], _Sample] = field(default_factory=dict)
    models: dict[tuple[Run, str, str], _Sample] = field(default_factory=dict)
    _working: Sequence[GoalRun] = ()
    """The open goals, if at the last event an engine ran and no question was open."""
    _at: datetime | None = None
    _inherited: set[Run] = field(default_factory=set)

    def add(self, record: Record, state: State) -> None:
        event, run = record.event, state.run(record.event.scope)
        self._add_time(record.at, state)
        if isinstance(event, events.GoalAdded):
            self.goals[state.goals[-1]] = _Sample(state.goals[-1], state.runbook.name)
        elif isinstance(event, events.SessionForked):  # what had ended counts in its parent
            runs = (*self.goals, *(run for run, _ in self.agents))
            self._inherited.update(run for run in runs if _outcome(run) is not None)
        if not run:
            return
        whole = [self.goals[goal]] if (goal := state.goal_of(run)) else []
        samples = list(self._of_agent(state, run, event))
        for sample in samples:
            sample.attempts += isinstance(event, events.AgentBriefed)
            sample.seconds += getattr(event, "seconds", None) or 0
        for sample in whole:
            sample.attempts = max(1, sample.attempts, *(each.attempts for each in samples))
        if usage := spent_by(event):
            for sample in (*samples, *whole):
                sample.usage.add(usage)

    def _add_time(self, now: datetime, state: State) -> None:
        for goal in self._working:
            self.goals[goal].seconds += (now - (self._at or now)).total_seconds()
        is_working = state.status is Status.RUNNING and not state.questions
        self._at, self._working = now, state.open_goals if is_working else ()

    def _of_agent(self, state: State, run: Run, event: events.Event) -> Iterator[_Sample]:
        if not (agent := state.agents.get(event.agent or "")) or not agent.briefed_at:
            return
        role = role_of(agent.name)
        if isinstance(event, events.ModelClimbed):
            if left := self.models.get((run, agent.name, event.model)):
                left.was_replaced = True
            return
        if isinstance(event, events.CandidateChosen | events.AgentTold):
            return
        model, ladder = state.model_of(agent).label, state.settings.ladder(role, agent.candidate)
        successor = None if agent.model else next(iter(ladder[agent.rung + 1 :]), None)
        yield self.agents.setdefault((run, agent.name), _Sample(run, role))
        yield self.models.setdefault((run, agent.name, model), _Sample(run, model, role, successor))

    def own(self, samples: Iterable[_Sample]) -> list[_Sample]:
        ended = (sample for sample in samples if _outcome(sample.run) is not None)
        return [sample for sample in ended if sample.run not in self._inherited]


def stats(project: ProjectStore) -> Stats:
    goals: list[_Sample] = []
    agents: list[_Sample] = []
    models: list[_Sample] = []
    ids, unreadable = project.sessions(), []
    for id in ids:
        found = _Samples()
        try:
            for record, state in history(project.store.lines(id)):
                found.add(record, state)
        except WorkbenchError:
            unreadable.append(id)
            continue
        goals += found.own(found.goals.values())
        agents += found.own(found.agents.values())
        models += found.own(found.models.values())
    rungs = _grouped((s for s in models if s.successor), lambda s: (s.role, s.name, s.successor))
    return Stats(
        sessions=len(ids) - len(unreadable),
        unreadable=unreadable,
        runbooks=_rows(goals),
        roles=_rows(agents),
        models=_rows(models),
        ladders=[_rung(samples, models) for samples in rungs],
    )


def _outcome(run: Run) -> bool | None:
    """Return whether a goal, a task or a candidate succeeded, or None if that is not decided."""
    if isinstance(run, Candidate):
        return run.has_passed if run.is_closed else None
    if isinstance(run, TaskRun):
        return {TaskStatus.LANDED: True, TaskStatus.FAILED: False}.get(run.status)
    return run.verdict.passed if isinstance(run, GoalRun) and run.verdict else None


def _grouped(samples: Iterable[_Sample], key: Callable[[_Sample], object]) -> list[list[_Sample]]:
    groups: dict[object, list[_Sample]] = defaultdict(list)
    for sample in samples:
        groups[key(sample)].append(sample)
    return sorted(groups.values(), key=lambda group: (-len(group), group[0].name))


def _rows(samples: Iterable[_Sample]) -> list[StatsRow]:
    return [
        StatsRow(
            name=group[0].name,
            samples=len(group),
            succeeded=sum(sample.succeeded for sample in group),
            attempts=round(fmean(sample.attempts for sample in group), 2),
            cost_usd=_mean_cost(group),
            seconds=round(median(sample.seconds for sample in group), 1),
        )
        for group in _grouped(samples, lambda sample: sample.name)
    ]


def _mean_cost(samples: Sequence[_Sample]) -> float | None:
    if not samples or any(sample.usage.unpriced for sample in samples):
        return None
    return round(fmean(sample.usage.known_cost for sample in samples), 6)


def _rung(samples: Sequence[_Sample], others: Iterable[_Sample]) -> RungStats:
    """Return the figures for one model of a ladder.

    The model pays if it costs less than its successor would have for the tasks that it finishes.
    """
    role, model, successor = samples[0].role, samples[0].name, samples[0].successor or ""
    above = [other for other in others if (other.role, other.name) == (role, successor)]
    succeeded, pays = sum(sample.succeeded for sample in samples), None
    cost, successor_cost = _mean_cost(samples), _mean_cost(above)
    if len(samples) < MIN_SAMPLES:
        conclusion = f"At least {MIN_SAMPLES} tasks are needed to tell whether it saves money."
    elif not above and succeeded == len(samples):
        pays, conclusion = True, f"It saves money: no task has needed {successor}."
    elif cost is None or successor_cost is None:
        conclusion = "The saving is unknown, because some calls had no price."
    else:
        saved = successor_cost * succeeded / len(samples)
        pays = saved > cost
        conclusion = (
            f"It {'saves' if pays else 'does not save'} money: per task it costs {dollars(cost)} "
            f"and avoids about {dollars(saved)}, based on {counted(len(above), 'task')} with "
            f"{successor}."
        )
    return RungStats(
        role=role,
        model=model,
        successor=successor,
        samples=len(samples),
        succeeded=succeeded,
        cost_usd=cost,
        successor_samples=len(above),
        successor_cost_usd=successor_cost,
        pays=pays,
        conclusion=conclusion,
    )

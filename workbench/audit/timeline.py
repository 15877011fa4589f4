"""An index of a log, for moving back and forth through a session.

The log is folded once, and a `Moment` is saved for each event, so no lookup folds it again.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter

from workbench import events
from workbench.agents.agent import AgentSnapshot
from workbench.events import SESSION_SCOPE, Event, Scope
from workbench.events.intents import Intent
from workbench.events.messages import ToolCall
from workbench.events.records import BadRecord, Record
from workbench.events.roles import agent_name
from workbench.sessions.first_calls import Leftover, leftover_calls
from workbench.sessions.state.fold import fold
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.session import State

SESSION_LANE = "session"


@dataclass(frozen=True, slots=True)
class Moment:
    """An event, with the state of its lane's agent just after it."""

    seq: int
    at: datetime
    event: Event
    hash: str
    lane: str
    stage: str | None
    intent: Intent | None
    tree: str | None
    cost: float | None
    """The cost of the whole session so far."""
    agent: AgentSnapshot | None
    call: ToolCall | None
    """The tool call whose result this event is, if any."""
    leftover: Leftover | None
    """The agent's calls that came after the end of its turn."""

    @property
    def pending(self) -> ToolCall | None:
        """The call that the agent runs next."""
        return self.agent.pending if self.agent and not self.leftover else None


class Timeline:
    """A session's moments in order, and grouped by agent (`lanes`) and by task (`threads`)."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.moments: list[Moment] = []
        self.lanes: dict[str, list[Moment]] = defaultdict(list)
        self.threads: dict[str | None, list[Moment]] = defaultdict(list)
        """The moments of each task. Those that belong to no task are under None."""
        self._head_before: dict[str, str] = {}
        self._lane_of: dict[Scope, str] = {}
        records = iter(records)
        if (first := next(records, None)) is None:
            raise BadRecord(1, "it is missing")
        self.state = fold(None, first)
        self._add_moment(first, None)
        self.extend(records)

    def extend(self, records: Iterable[Record]) -> None:
        for record in records:
            event, call = record.event, None
            if isinstance(event, events.ToolFinished):
                agent = self.state.agents.get(event.agent or "")
                call = agent.pending[0] if agent and agent.pending else None
            elif isinstance(event, events.TaskLanded) and event.commit:
                self._head_before[event.commit] = self.state.head
            fold(self.state, record)
            self._add_moment(record, call)

    def at(self, seq: int) -> Moment:
        return self.moments[max(1, min(seq, len(self.moments))) - 1]

    def before(self, lane: str, seq: int) -> Moment | None:
        return _before(self.lanes[lane], seq)

    def after(self, lane: str, seq: int) -> Moment | None:
        index = bisect_right(self.lanes[lane], seq, key=attrgetter("seq"))
        return self.lanes[lane][index] if index < len(self.lanes[lane]) else None

    def landings(self, task: TaskRun) -> list[tuple[str, str]]:
        """Return the head before and after each landing of a task.

        These come from the log, because the commits in a bundle do not record their parents.
        """
        return [(self._head_before[commit], commit) for commit in task.commits]

    def earlier_in_thread(self, moment: Moment) -> Moment | None:
        return _before(self.threads[moment.event.task], moment.seq)

    def _add_moment(self, record: Record, call: ToolCall | None) -> None:
        state, event = self.state, record.event
        lane, run = self._lane(event), state.run(event.scope)
        agent, grant = state.agents.get(lane), state.grant(event.scope)
        moment = Moment(
            seq=record.seq,
            at=record.at,
            event=event,
            hash=record.hash,
            lane=lane,
            stage=run.position.stage if run else None,
            intent=grant.intent if grant else None,
            tree=run.tree if isinstance(run, TaskRun) else state.head_tree,
            cost=state.usage.cost,
            agent=agent.snapshot() if agent else None,
            call=call,
            leftover=leftover_calls(state, lane),
        )
        self.moments.append(moment)
        self.lanes[lane].append(moment)
        self.threads[event.task].append(moment)

    def _lane(self, event: Event) -> str:
        """Return the lane of an event.

        An event with no agent goes to the agent that last worked in its scope, or that will next.
        """
        if event.scope == SESSION_SCOPE:
            return event.agent if event.agent and event.agent in self.state.agents else SESSION_LANE
        if isinstance(event, events.StageEntered | events.AgentBriefed):
            self._lane_of[event.scope] = (
                event.agent or self._stage_agent(event) or self._default_lane(event)
            )
        return event.agent or self._default_lane(event)

    def _stage_agent(self, event: Event) -> str | None:
        run = self.state.run(event.scope)
        role = self.state.stage(run).agent if run else None
        return agent_name(role, event.task, event.candidate) if role else None

    def _default_lane(self, event: Event) -> str:
        last = self._lane_of.get(event.scope)
        return last or first_agent(self.state, event.task) or event.task or SESSION_LANE


def first_agent(state: State, task: str | None) -> str | None:
    """Return the first agent that the runbook uses for a task or, with no task, for a goal."""
    stages = state.runbook.task_stages if task else state.runbook.stages
    return next((agent_name(stage.agent, task) for stage in stages.values() if stage.agent), None)


def _before(moments: list[Moment], seq: int) -> Moment | None:
    index = bisect_left(moments, seq, key=attrgetter("seq"))
    return moments[index - 1] if index else None

"""A log in which every moment can be looked up at once, for going back and forth in it.

Each moment is noted as the one fold passes it, so none of them has to be folded again.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter

from workbench import events
from workbench.agents.conversation import AgentSnapshot
from workbench.events import SESSION_SCOPE, Event, Scope
from workbench.events.intents import Intent
from workbench.events.messages import ToolCall
from workbench.events.records import BadRecord, Record
from workbench.events.roles import agent_name
from workbench.sessions.state.fold import fold
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.session import State

SESSION_LANE = "session"


@dataclass(frozen=True, slots=True)
class Moment:
    """An event, and how things stood just after it for the agent in whose lane it lies."""

    seq: int
    at: datetime
    event: Event
    hash: str
    lane: str
    stage: str | None
    intent: Intent | None
    tree: str | None
    cost: float | None
    """The whole session's."""
    agent: AgentSnapshot | None
    call: ToolCall | None
    """The call that this event is the result of."""


class Timeline:
    def __init__(self, records: Iterable[Record]) -> None:
        self.moments: list[Moment] = []
        self.lanes: dict[str, list[Moment]] = defaultdict(list)
        self.threads: dict[str | None, list[Moment]] = defaultdict(list)
        """Each task's moments and, under None, the rest."""
        self._head_before: dict[str, str] = {}
        self._lane_of: dict[Scope, str] = {}
        records = iter(records)
        if (first := next(records, None)) is None:
            raise BadRecord(1, "it is missing")
        self.state = fold(None, first)
        self._note(first, None)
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
            self._note(record, call)

    def at(self, seq: int) -> Moment:
        return self.moments[max(1, min(seq, len(self.moments))) - 1]

    def before(self, lane: str, seq: int) -> Moment | None:
        return _before(self.lanes[lane], seq)

    def after(self, lane: str, seq: int) -> Moment | None:
        index = bisect_right(self.lanes[lane], seq, key=attrgetter("seq"))
        return self.lanes[lane][index] if index < len(self.lanes[lane]) else None

    def landings(self, task: TaskRun) -> list[tuple[str, str]]:
        """The head before and after each. A bundle's commits do not know their parents."""
        return [(self._head_before[commit], commit) for commit in task.commits]

    def earlier_in_thread(self, moment: Moment) -> Moment | None:
        return _before(self.threads[moment.event.task], moment.seq)

    def _note(self, record: Record, call: ToolCall | None) -> None:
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
        )
        self.moments.append(moment)
        self.lanes[lane].append(moment)
        self.threads[event.task].append(moment)

    def _lane(self, event: Event) -> str:
        """What has no agent of its own lies with the one that last worked there, or next will."""
        if event.scope == SESSION_SCOPE:
            return event.agent if event.agent and event.agent in self.state.agents else SESSION_LANE
        if isinstance(event, events.StageEntered | events.AgentBriefed):
            self._lane_of[event.scope] = event.agent or self._worker(event) or self._usual(event)
        return event.agent or self._usual(event)

    def _worker(self, event: Event) -> str | None:
        run = self.state.run(event.scope)
        role = self.state.stage(run).agent if run else None
        return agent_name(role, event.task) if role else None

    def _usual(self, event: Event) -> str:
        last = self._lane_of.get(event.scope)
        return last or first_agent(self.state, event.task) or event.task or SESSION_LANE


def first_agent(state: State, task: str | None) -> str | None:
    """The agent that the runbook first calls on, for a task or else for a goal."""
    stages = state.runbook.task_stages if task else state.runbook.stages
    return next((agent_name(stage.agent, task) for stage in stages.values() if stage.agent), None)


def _before(moments: list[Moment], seq: int) -> Moment | None:
    index = bisect_left(moments, seq, key=attrgetter("seq"))
    return moments[index - 1] if index else None

"""A session's agents, by name. Conversations are most of the state, so idle ones load lazily."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from workbench import events
from workbench.agents.agent import Agent
from workbench.events.agents import Parent
from workbench.events.roles import agent_name, role_of

Lookup = Callable[[Sequence[int]], Iterable[events.Event]]
"""A function that reads the events with the given numbers."""

_OPENING = (events.AgentBriefed, events.AgentTold, events.CandidateChosen)
_RECENT = 500
"""An agent with an event among this many latest events is kept in a checkpoint."""


class Agents(Mapping[str, Agent]):
    """The agents by name. One that a checkpoint left out is folded again on first use."""

    def __init__(self) -> None:
        self.lookup: Lookup | None = None
        self._folded: dict[str, Agent] = {}
        self._events: dict[str, array[int]] = {}
        self._stages: dict[int, str | None] = {}
        self._parents: dict[int, Agent] = {}
        """Each agent that submitted a plan or was chosen, as it was just after that event."""
        self._seq = 0

    def apply(self, name: str, seq: int, event: events.Event, stage: str | None) -> None:
        if isinstance(event, _OPENING) and name not in self:
            self._folded[name], self._events[name] = Agent(name), array("q")
        if isinstance(event, events.AgentBriefed):
            self._stages[seq] = stage
        if isinstance(event, events.CandidateChosen) and (
            winner := self.get(agent_name(role_of(name), event.task, event.winner))
        ):
            self._parents[seq] = winner.copy()
        self._apply(self[name], seq, event)
        self._events[name].append(seq)
        self._seq = seq
        if isinstance(event, events.ToolFinished) and event.plan and self[name].offered:
            self._parents[seq] = self[name].copy()

    def parent(self, link: Parent) -> Agent:
        """Return the agent that `link` names, as it was then, or raise `LookupError`."""
        if (parent := self._parents[link.seq]).name != link.agent:
            raise LookupError(f"event {link.seq} is not a plan of {link.agent}")
        return parent

    def _apply(self, agent: Agent, seq: int, event: events.Event) -> None:
        if isinstance(event, events.AgentBriefed) and event.parent:
            agent.inherit(self.parent(event.parent), event.parent)
        if isinstance(event, events.CandidateChosen) and seq in self._parents:
            agent.adopt(self._parents[seq], event.scope)
        agent.apply(seq, event, self._stages.get(seq))

    def __getitem__(self, name: str) -> Agent:
        if name not in self._folded:
            numbers, agent = self._events[name], Agent(name)
            assert self.lookup
            for seq, event in zip(numbers, self.lookup(numbers), strict=True):
                self._apply(agent, seq, event)
            self._folded[name] = agent
        return self._folded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._events

    def __iter__(self) -> Iterator[str]:
        return iter(self._events)

    def __len__(self) -> int:
        return len(self._events)

    def __getstate__(self) -> dict[str, object]:
        since = self._seq - _RECENT
        busy = {name: a for name, a in self._folded.items() if self._events[name][-1] > since}
        return vars(self) | {"_folded": busy, "lookup": None}

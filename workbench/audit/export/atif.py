"""Exporting a session in the Agent Trajectory Interchange Format (ATIF).

The root trajectory holds the session's own events. Each agent's conversation is embedded in it.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from workbench import events
from workbench.agents.agent import Agent, QueuedMessage, UsageTotals
from workbench.audit.export.json_values import Json, cost_of, encoded, known, tokens_of
from workbench.events.agents import Parent
from workbench.events.messages import Message, ToolCall, Usage
from workbench.events.records import BadRecord, Record
from workbench.events.roles import role_of, task_of
from workbench.sessions.narration import narrate
from workbench.sessions.state.fold import fold
from workbench.sessions.state.session import State

VERSION = "ATIF-v1.7"

_MAX_DEPTH = 100
"""The nesting limit for a call's arguments. Readers reject a document that nests much deeper."""
_NOTES = (
    "The totals include every embedded agent, and the calls that wrote summaries. ATIF gives a "
    "system step no metrics, so those are in the step's extra.metrics."
)


def atif(records: Iterable[Record]) -> bytes:
    state: State | None = None
    root = _RootTrajectory()
    for record in records:
        agent = state.agents.get(record.event.agent or "") if state else None
        unsent = list(agent.inbox) if agent else []
        state = fold(state, record)
        root.note(record, state, unsent)
    if state is None:
        raise BadRecord(1, "it is missing")
    return encoded(root.trajectory(state))


@dataclass
class _Step:
    record: Record
    source: Literal["system", "user", "agent"]
    message: str
    extra: Json = field(default_factory=dict)
    results: list[Json] = field(default_factory=list)
    reply: Message | None = None
    """The model's reply, if this is an agent step."""
    usage: Usage | None = None
    is_copy: bool = False

    def as_json(self, number: int, forked_at: int) -> Json:
        record, reply = self.record, self.reply
        metrics = (self.usage and _metrics(self.usage)) or None
        extra = {"seq": record.seq, "event": record.event.type, **self.extra}
        return known(
            {
                "step_id": number,
                "timestamp": record.at.isoformat(timespec="milliseconds"),
                "source": self.source,
                "message": self.message,
                **(_reply_fields(reply) if reply else {}),
                "observation": {"results": self.results} if self.results else None,
                "metrics": metrics if reply else None,
                "llm_call_count": 1 if self.usage else None,
                "is_copied_context": self.is_copy or record.seq <= forked_at or None,
                "extra": known(extra | {"metrics": None if reply else metrics}),
            }
        )


class _Conversation:
    """One agent's steps, in the order in which its model received them."""

    def __init__(self) -> None:
        self.steps: list[_Step] = []
        self._queued_records: dict[int, Record] = {}
        self._edited: str | None = None

    def note(self, record: Record, agent: Agent, unsent: Sequence[QueuedMessage]) -> None:
        """Add the steps for `record`.

        `agent` is the agent's state after `record`, and `unsent` is its inbox before `record`.
        """
        waiting = {queued.seq for queued in agent.inbox}
        dequeued = [queued for queued in unsent if queued.seq not in waiting]
        if record.seq in waiting:
            self._queued_records[record.seq] = record
        match record.event:
            case events.AgentBriefed(system=system) if system:
                self.steps.append(_Step(record, "system", system))
            case events.AgentBriefed(parent=Parent(agent=parent)):
                self.steps += _copies(record, agent.history, {"inherited_from": parent})
            case events.TurnEnded(usage=usage):  # a hosted agent reports usage per turn
                self.steps.append(_Step(record, "system", "Its turn ended.", usage=usage))
            case events.ModelReplied(spent=usage, truncated=truncated):
                reply = agent.history[-1]
                extra: Json = {"truncated": truncated or None}
                self.steps += self.user_steps(dequeued, were_sent=True)
                step = _Step(record, "agent", reply.text, extra, reply=reply, usage=usage)
                self.steps.append(step)
            case events.CallEdited(arguments=arguments):
                self._edited = arguments
            case events.ToolFinished() as finished:
                latest = next(step for step in reversed(self.steps) if step.reply)
                latest.results.append(_result(record.seq, finished, self._edited))
                self._edited = None
            case events.ContextPruned():
                extra = {"context_management": {"type": "pruning", "boundary": "truncate"}}
                self.steps.append(_Step(record, "system", "Old tool output was dropped.", extra))
            case events.ContextSummarised(usage=usage):
                self.steps += self.user_steps(dequeued, were_sent=False)
                self.steps += _compaction(record, agent.history, usage)

    def pass_on(self, link: Parent, recipient: str) -> None:
        """Record that `recipient` runs the calls that came after the plan in `link`."""
        planned = (s for s in reversed(self.steps) if s.reply and s.record.seq < link.seq)
        step = next(planned)
        step.extra = {**step.extra, "calls_passed_to": recipient}

    def user_steps(self, messages: Iterable[QueuedMessage], *, were_sent: bool) -> Iterator[_Step]:
        for queued in messages:
            record = self._queued_records[queued.seq]
            extra = {
                "by": "user" if queued.from_user else "workbench",
                "tools": getattr(record.event, "tools", None),
                "unsent": not were_sent or None,
                "images": [image.model_dump() for image in queued.images] or None,
            }
            yield _Step(record, "user", queued.message.text, extra)


class _RootTrajectory:
    def __init__(self) -> None:
        self._steps: list[_Step] = []
        self._conversations: dict[str, _Conversation] = defaultdict(_Conversation)

    def note(self, record: Record, state: State, unsent: Sequence[QueuedMessage]) -> None:
        if agent := state.agents.get(record.event.agent or ""):
            self._conversations[agent.name].note(record, agent, unsent)
        match record.event:
            case events.AgentBriefed(agent=str(recipient), parent=Parent(runs_calls=True) as link):
                self._conversations[link.agent].pass_on(link, recipient)
        if step := _session_step(record):
            self._steps.append(step)

    def trajectory(self, state: State) -> Json:
        agents = [self._embedded(state, agent) for agent in state.agents.values()]
        spent = [step for agent in self._conversations.values() for step in agent.steps]
        extra = {
            "status": state.status,
            "reason": state.reason,
            "runbook": state.runbook.name,
            "parents": state.parents,
            "forked_at": state.forked_at,
            "base": state.base,
            "head": state.head,
            "seq": state.seq,
            "hash": state.hash,
        }
        agent = _agent_info("workbench", state.settings.model)
        return {
            **_trajectory(state, state.session, agent, self._steps, spent),
            "notes": _NOTES,
            "extra": known(extra),
            "subagent_trajectories": agents,
        }

    def _embedded(self, state: State, agent: Agent) -> Json:
        conversation = self._conversations[agent.name]
        steps = [*conversation.steps, *conversation.user_steps(agent.inbox, were_sent=False)]
        extra = known({"role": role_of(agent.name), "task": task_of(agent.name)})
        system = {**_agent_info(agent.name, state.model_name(agent)), "extra": extra}
        return _trajectory(state, agent.name, system, steps, steps)


def _session_step(record: Record) -> _Step | None:
    """Return the root trajectory's step for `record`.

    Return None for an event that belongs only in an agent's conversation.
    """
    event = record.event
    where = {"goal": event.goal, "task": event.task, "agent": event.agent}
    results: list[Json] = []
    match event:
        case events.GoalAdded(text=text) | events.AgentTold(by="user", text=text):
            return _Step(record, "user", text, where)
        case events.QuestionAnswered(by="user", yes=yes, text=text):
            answer = {"question": event.question, "yes": yes}
            return _Step(record, "user", text or ("Yes." if yes else "No."), where | answer)
        case events.AgentBriefed(agent=name):
            results = [{"subagent_trajectory_ref": [{"trajectory_id": name}]}]
        case events.CheckFinished(output=output) | events.SetupFinished(output=output):
            results = [{"content": output}]
        case events.AgentTold() | events.ModelReplied() | events.ToolFinished():
            return None
    line = narrate(event)
    message = f"{line.who}: {line.text}" if line.who else line.text
    return _Step(record, "system", message, where, results)


def _compaction(record: Record, history: Sequence[Message], usage: Usage | None) -> list[_Step]:
    """Return the steps for a compaction.

    A summary replaces everything before it, so the turns that were kept are repeated after it.
    """
    system, summary, *kept = history
    opening: list[Json] = [
        {"content": message.text, "extra": {"role": message.role}} for message in (system, summary)
    ]
    extra = {"context_management": {"type": "compaction", "boundary": "replace"}}
    text = "The conversation was summarised."
    return [_Step(record, "system", text, extra, opening, usage=usage), *_copies(record, kept, {})]


def _copies(record: Record, messages: Sequence[Message], extra: Json) -> list[_Step]:
    """Return the steps that repeat earlier messages. They have no usage, so none counts twice."""
    steps: list[_Step] = []
    for message in messages:
        if message.role == "tool":
            steps[-1].results.append({"source_call_id": message.answers, "content": message.text})
        elif message.role == "assistant":
            steps.append(_Step(record, "agent", message.text, extra, reply=message, is_copy=True))
        else:
            steps.append(_Step(record, message.role, message.text, extra, is_copy=True))
    return steps


def _trajectory(
    state: State, id: str, agent: Json, steps: Sequence[_Step], spent: Iterable[_Step]
) -> Json:
    totals = _metrics(_total([step.usage for step in spent if step.usage]))
    return {
        "schema_version": VERSION,
        "session_id": state.session,
        "trajectory_id": id,
        "agent": agent,
        "steps": [step.as_json(n, state.forked_at or 0) for n, step in enumerate(steps, 1)],
        "final_metrics": {
            **{f"total_{name}": value for name, value in totals.items()},
            "total_steps": len(steps),
        },
    }


def _agent_info(name: str, model: str | None) -> Json:
    """Return ATIF's `agent` object.

    ATIF requires a version, but a log does not record which release wrote it.
    """
    return known({"name": name, "version": "unknown", "model_name": model})


def _reply_fields(reply: Message) -> Json:
    reasoning = (reply.opaque or {}).get("reasoning_content")
    return {
        "model_name": reply.model,
        "reasoning_content": reasoning if isinstance(reasoning, str) else None,
        "tool_calls": [_call(call) for call in reply.calls] or None,
    }


def _call(call: ToolCall) -> Json:
    named = {"tool_call_id": call.id, "function_name": call.name}
    if (arguments := call.parsed()) is not None and _is_portable(arguments):
        return {**named, "arguments": arguments}
    return {**named, "arguments": {}, "extra": {"raw_arguments": call.arguments}}


def _is_portable(value: object, depth: int = 0) -> bool:
    """Return whether `value` is strict JSON within the nesting limit.

    Python's parser also accepts NaN, Infinity and numbers that overflow, which JSON cannot hold.
    """
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return depth < _MAX_DEPTH and all(_is_portable(part, depth + 1) for part in parts)
    return not isinstance(value, float) or math.isfinite(value)


def _result(seq: int, finished: events.ToolFinished, edited: str | None) -> Json:
    extra = {
        "seq": seq,
        "ok": finished.ok,
        "by": finished.by,
        "passed_on": finished.passed_on,
        "edited_arguments": edited,
        "changed": finished.change and finished.change.paths,
        "tree": finished.change and finished.change.tree,
    }
    return {"source_call_id": finished.call, "content": finished.result, "extra": known(extra)}


def _metrics(usage: Usage) -> Json:
    prompt, completion, cached = tokens_of(usage)
    return known(
        {
            "prompt_tokens": prompt,
            "completion_tokens": completion,
            "cached_tokens": cached,
            "cost_usd": cost_of(usage),
        }
    )


def _total(usages: Sequence[Usage]) -> Usage:
    totals = UsageTotals()
    for usage in usages:
        totals.add(usage)
    return Usage(
        input_tokens=totals.input_tokens,
        output_tokens=totals.output_tokens,
        cached_tokens=sum(usage.cached_tokens for usage in usages),
        cost_usd=totals.cost,
    )

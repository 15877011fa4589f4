"""A session as a tree of spans, following OpenTelemetry's GenAI conventions.

As those conventions recommend, the spans leave out messages, tool arguments and tool results.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from workbench import events
from workbench.audit.export.json_values import cost_of, tokens_of
from workbench.events import GoalScope, Reason, Scope, Verdict
from workbench.events.base import scope_of
from workbench.events.messages import Usage
from workbench.events.records import Record
from workbench.events.roles import role_of
from workbench.sessions.state.fold import fold
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.session import Status
from workbench.sessions.state.wording import describe_exit
from workbench.text import one_line

Attribute = str | bool | int | float | tuple[str, ...]
_Attributes = Mapping[str, Attribute | None]
_Level = Literal["work", "landing", "agent", "tool"]
"""The kinds of span that can be open in a scope, from the outermost to the innermost."""

_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "cohere_chat": "cohere",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "vertex_ai": "gcp.vertex_ai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}
"""The conventions' names for providers, where they differ from litellm's."""


@dataclass
class Span:
    name: str
    seq: int
    """The number of the event that created this span."""
    parent: Span | None
    start: datetime
    end: datetime
    attributes: dict[str, Attribute | None]
    is_client: bool = False
    fault: str | None = None
    marks: list[Record] = field(default_factory=list)
    """The events during this span that have no span of their own."""

    def cut_off(self, at: datetime) -> None:
        self.end, self.attributes["workbench.unfinished"] = at, True

    def fail(self, type: str, reason: str) -> None:
        self.attributes["error.type"] = type
        self.fault = one_line(reason.strip().partition("\n")[0], 200)


class Trace:
    """Builds the spans of a session from its records, one at a time."""

    def __init__(self, first: Record) -> None:
        self.state, self._record = fold(None, first), first
        runbook = self.state.runbook.name
        workflow = {"gen_ai.operation.name": "invoke_workflow", "gen_ai.workflow.name": runbook}
        self._root = Span(f"invoke_workflow {runbook}", 1, None, first.at, first.at, {**workflow})
        self._spans = [self._root]
        self._open: dict[Scope, dict[_Level, Span]] = {}
        self._latest: dict[Scope, datetime] = {}
        self._resumed = first.at

    def note(self, record: Record) -> None:
        self._record, event = record, record.event
        fold(self.state, record)
        if not (self._note_work(event) or self._note_agent(event) or self._note_command(event)):
            self._mark(record)
        self._close_what_has_ended(event.scope)
        self._open_next_call(event)
        self._latest[event.scope] = record.at

    def finished(self) -> list[Span]:
        """Return every span, parents first. Spans that are still open end at the last event."""
        state, root = self.state, self._root
        root.attributes |= {
            "workbench.status": state.status,
            "workbench.reason": state.reason,
            "workbench.parents": state.parents or None,
            "workbench.base": state.base,
            "workbench.head": state.head,
        }
        if state.status is Status.FAILED:
            root.fail("session_failed", "The session failed.")
        elif state.status is not Status.DONE:
            root.cut_off(state.at)
        for spans in self._open.values():
            for span in spans.values():
                span.cut_off(state.at)
        _nest(self._spans)
        return self._spans

    def _note_work(self, event: events.Event) -> bool:
        scope = event.scope
        match event:
            case events.GoalAdded():
                number = len(self.state.goals)
                self._begin(GoalScope(number), "work", f"goal {number}", {})
            case events.GoalEnded(verdict=verdict):
                self._end(scope, "work", _fault("goal_failed", verdict))
            case events.TasksAdded(tasks=tasks):
                for task in tasks:
                    self._begin_task(task.id)
            case events.TaskReopened(task=str(id)):
                self._begin_task(id)
            case events.TaskReady():
                self._begin(scope, "landing", "landing", {})
            case events.LandingRefused(reason=reason) | events.TaskMoved(rework_reason=str(reason)):
                return bool(self._end(scope, "landing", ("landing_refused", reason)))
            case events.TaskLanded(commit=commit, tested=tested):
                if landing := self._end(scope, "landing"):
                    landing.attributes |= {"workbench.commit": commit, "workbench.tested": tested}
                self._end_task(scope)
            case events.TaskFailed(reason=reason):
                self._end(scope, "landing", ("landing_refused", reason))
                self._end_task(scope, ("task_failed", reason))
            case events.TaskDropped():
                self._end_task(scope)
            case _:
                return False
        return True

    def _note_agent(self, event: events.Event) -> bool:
        scope, run = event.scope, self.state.run(event.scope)
        match event:
            case events.AgentBriefed(agent=str(name), parent=parent):
                attributes = _agent_attributes("invoke_agent", name, self._model_of(name))
                attributes |= {"workbench.role": role_of(name)}
                attributes |= {"workbench.stage": self.state.agents[name].stage}
                attributes |= {"workbench.continues": parent.agent if parent else None}
                self._begin(scope, "agent", f"invoke_agent {name}", attributes)
            case events.TurnEnded(agent=str(name), usage=usage):
                self._chat(name, self._model_of(name), usage, event.seconds)
            case events.ModelReplied(agent=str(name), model=model, spent=Usage() as usage):
                reason = "length" if event.truncated else "tool_call" if event.calls else "stop"
                span = self._chat(name, model, usage, event.seconds)
                span.attributes["gen_ai.response.finish_reasons"] = (reason,)
            case events.ContextSummarised(agent=str(name), usage=Usage() as usage):
                self._chat(name, self._model_of(name), usage).attributes["workbench.summary"] = True
            case events.WindowLearned(agent=str(name), model=model, overflow=str(message)):
                self._chat(name, model).fail("context_overflow", message)
            case events.PauseRequested(reason=Reason.PROVIDER) if run and run.agent:
                span = self._chat(run.agent, self._model_of(run.agent))
                span.fail("provider_error", event.detail)
            case events.ToolFinished(passed_on=None):  # otherwise its span is the coder's
                self._note_result(event)
            case events.VerdictReached(verdict=verdict):
                return bool(self._end(scope, "agent", _fault("not_passed", verdict)))
            case _:
                return False
        return True

    def _note_command(self, event: events.Event) -> bool:
        match event:
            case events.CheckFinished():
                span = self._step(f"check {event.purpose}", event.seconds)
                span.attributes |= {"workbench.tree": event.tree, "workbench.passed": event.passed}
                span.attributes |= {"workbench.excused": event.excused or None}
                if not event.accepted:
                    span.fail("check_failed", f"It {describe_exit(event.status, event.seconds)}.")
            case events.SetupFinished():
                span = self._step("setup", event.seconds)
                if event.status != 0:
                    span.fail("setup_failed", f"It {describe_exit(event.status, event.seconds)}.")
            case events.CommandFinished():
                span = self._step("command", event.seconds)
                if not event.verdict.passed:
                    span.fail("command_failed", event.verdict.note)
            case _:
                return False
        span.attributes["workbench.command"] = event.command
        span.attributes["process.exit.code"] = getattr(event, "status", None)
        return True

    def _note_result(self, result: events.ToolFinished) -> None:
        if span := self._end(result.scope, "tool"):
            span.start = self._ago(result.seconds) or max(span.start, self._resumed)
        else:  # the agent's turn ended before it reached this call
            span = self._step(f"execute_tool {one_line(result.tool)}", 0)
            span.attributes |= _call_attributes(result.agent, result.call, result.tool)
        span.attributes["workbench.changed"] = result.change.paths if result.change else None
        if not result.ok:
            span.fail("tool_error", result.result)
        if result.verdict:
            self._end(result.scope, "agent", _fault("not_passed", result.verdict))

    def _mark(self, record: Record) -> None:
        match record.event:
            case (
                events.SessionApplied()
                | events.SessionPushed()
                | events.PullRequestOpened()
                | events.SessionRenamed()
            ):
                return  # these may come days after the session's end
            case events.SessionResumed():
                self._resumed = record.at
        spans = self._open.get(record.event.scope, {})
        span = spans.get("agent") or self._innermost(record.event.scope)
        span.marks.append(record)
        span.end = record.at

    def _open_next_call(self, event: events.Event) -> None:
        is_step = isinstance(event, events.AgentBriefed | events.ModelReplied | events.ToolFinished)
        if is_step and "agent" in self._open.get(event.scope, {}):
            for call in self.state.agents[event.agent or ""].pending[:1]:
                attributes = _call_attributes(event.agent, call.id, call.name)
                self._begin(event.scope, "tool", f"execute_tool {one_line(call.name)}", attributes)

    def _close_what_has_ended(self, scope: Scope) -> None:
        """End a turn or a landing that was cancelled.

        This reads the state, because not every kind of cancellation has an event of its own.
        """
        run = self.state.run(scope)
        if run and not run.agent and (turn := self._end(scope, "agent")):
            turn.cut_off(self._record.at)
        is_queued = isinstance(run, TaskRun) and run.id in self.state.landing_queue
        if not is_queued and (landing := self._end(scope, "landing")):
            landing.cut_off(self._record.at)

    def _begin_task(self, id: str) -> None:
        task = self.state.tasks[id]
        span = self._begin(task.scope, "work", f"task {id}", {"workbench.title": task.task.title})
        span.parent = self._open.get(scope_of(None, task.goal), {}).get("work", self._root)

    def _end_task(self, scope: Scope, fault: tuple[str, str] | None = None) -> None:
        if span := self._end(scope, "work", fault):
            span.attributes["workbench.status"] = self.state.task_of(self._record.event).status

    def _begin(self, scope: Scope, level: _Level, name: str, attributes: _Attributes) -> Span:
        self._end(scope, level)
        span = self._add(name, scope, self._record.at)
        span.attributes |= attributes
        self._open.setdefault(scope, {})[level] = span
        return span

    def _end(
        self, scope: Scope, level: _Level, fault: tuple[str, str] | None = None
    ) -> Span | None:
        """End and return a span if it is open. Open spans inside it are marked as unfinished."""
        spans = self._open.get(scope, {})
        while level in spans:
            closed, span = spans.popitem()
            if closed == level:
                span.end = self._record.at
                if fault:
                    span.fail(*fault)
                return span
            span.cut_off(self._record.at)
        return None

    def _step(self, name: str, seconds: float | None) -> Span:
        """Add a span that ends at the current event.

        Without `seconds`, it starts at the scope's previous event or at the last resume.
        """
        scope = self._record.event.scope
        since = max(self._latest.get(scope, self._resumed), self._resumed)
        return self._add(name, scope, self._ago(seconds) or since)

    def _chat(
        self, agent: str, model: str, usage: Usage | None = None, seconds: float | None = None
    ) -> Span:
        attributes, usage = _agent_attributes("chat", agent, model), usage or Usage()
        span = self._step(f"chat {attributes['gen_ai.request.model']}", seconds)
        read, written, cached = tokens_of(usage)
        span.is_client = True
        span.attributes |= attributes | {
            "gen_ai.usage.input_tokens": read,
            "gen_ai.usage.output_tokens": written,
            "gen_ai.usage.cache_read.input_tokens": cached,
            "workbench.cost_usd": cost_of(usage),
        }
        return span

    def _add(self, name: str, scope: Scope, start: datetime) -> Span:
        span = Span(name, self._record.seq, self._innermost(scope), start, self._record.at, {})
        span.attributes |= {f"workbench.{kind}": name for kind, name in vars(scope).items()}
        self._spans.append(span)
        return span

    def _innermost(self, scope: Scope) -> Span:
        return next(reversed(self._open.get(scope, {}).values()), self._root)

    def _ago(self, seconds: float | None) -> datetime | None:
        return None if seconds is None else self._record.at - timedelta(seconds=seconds)

    def _model_of(self, agent: str) -> str:
        return self.state.model_name(self.state.agents[agent]) or ""


def _nest(spans: list[Span]) -> None:
    """Make each span lie within its parent, even where the clock was set back meanwhile."""
    for span in spans:
        span.start = max(span.start, span.parent.start) if span.parent else span.start
        span.end = max(span.end, span.start)
    for span in reversed(spans):
        if span.parent:
            span.parent.end = max(span.parent.end, span.end)


def _agent_attributes(operation: str, agent: str, model: str) -> dict[str, Attribute | None]:
    """Return an agent's attributes. A model with no prefix gets `litellm` as its provider."""
    prefixed = re.fullmatch(r"(acp|script):(.+)", model) or re.fullmatch(r"([^/]+)/(.+)", model)
    provider, name = prefixed.groups() if prefixed else ("litellm", model)
    return {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
        "gen_ai.request.model": name,
        "gen_ai.agent.name": agent,
    }


def _call_attributes(agent: str | None, id: str, tool: str) -> _Attributes:
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": tool,
        "gen_ai.tool.call.id": id,
        "gen_ai.tool.type": "function",
        "gen_ai.agent.name": agent,
    }


def _fault(type: str, verdict: Verdict) -> tuple[str, str] | None:
    return None if verdict.passed else (type, verdict.note)

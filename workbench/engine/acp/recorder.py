"""Recording a hosted agent's turn in the log.

Each action is logged in the same way as a built-in agent's call: a reply with one call, and then
that call's result. A call that must wait is left pending and ends the turn, and the engine then
continues with it as with any other call.
"""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable

from pydantic import JsonValue

from workbench import events
from workbench.agents.agent import Agent
from workbench.agents.tools.base import ToolError
from workbench.agents.tools.finish import Finish
from workbench.engine.handlers.writes import objection_to
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome, Proposal
from workbench.events.intents import Change
from workbench.events.messages import ToolCall
from workbench.events.roles import role_of
from workbench.sessions.scheduler.effects import HostTurn
from workbench.sessions.state.runs import TaskRun
from workbench.text import listed

END_TURN = "End your turn now."
_REMINDER = (
    "You ended your turn without a verdict, and that approves nothing. Call the `finish` tool of "
    "the MCP server `workbench` now, with `passed` true or false."
)
_JUDGES = ("tester", "critic")
_MAX_TEXT = 200_000


class TurnRecorder:
    def __init__(self, context: Context, effect: HostTurn) -> None:
        self.stop: Callable[[bool], Awaitable[None]] | None = None
        """A function that ends the agent's turn. Its argument says whether to cancel at once."""
        self.is_over = False
        """Whether further actions are ignored. The agent may take a moment to stop."""
        self._context, self._effect = context, effect
        self._seen, self._token = context.state.seq, context.state.token(effect.scope)
        self._text = self._before_call = ""
        self._refusals: list[str] = []
        self._last_refused: str | None = None
        self._was_reminded = any(queued.text == _REMINDER for queued in self.agent.inbox)

    def on_text(self, text: str) -> None:
        self._text = (self._text + text)[-_MAX_TEXT:]

    def mark_text(self) -> None:
        """Assign the text so far to the next call. More may arrive while that call is handled."""
        self._before_call, self._text = self._before_call + self._text, ""

    @property
    def agent(self) -> Agent:
        return self._context.state.agents[self._effect.agent]

    def new_call(self, name: str, arguments: dict[str, JsonValue]) -> ToolCall:
        text = json.dumps(arguments, ensure_ascii=False)
        return ToolCall(id=f"call_{len(self.agent.history)}", name=name, arguments=text)

    def result(self, call: ToolCall, text: str, *, ok: bool = True) -> events.ToolFinished:
        return events.ToolFinished.of(self.agent.name, call, text, ok=ok)

    async def propose(
        self,
        call: ToolCall,
        result: events.ToolFinished,
        change: Change,
        *,
        is_on_disk: bool = False,
    ) -> None:
        """Pass a call and its change through the gate. Raise `ToolError` unless it is admitted."""
        output = result.result if is_on_disk else None
        objection = await objection_to(self._context, self._effect.scope, change)
        writes = self.agent.writes
        proposal = Proposal(result, change.claims, change, writes, output, objection=objection)
        await self.record(call, proposal, is_on_disk=is_on_disk)

    async def record(self, call: ToolCall, outcome: Outcome, *, is_on_disk: bool = False) -> str:
        """Record a call and return its result. Raise `ToolError` if it failed or has to wait."""
        gate, scope = self._context.gate, self._effect.scope
        recorded = gate.record_outcome(scope, self._token, outcome, self._reply(call))
        refused = next((e for e in recorded if isinstance(e, events.WriteRefused)), None)
        result = next((e for e in recorded if isinstance(e, events.ToolFinished)), None)
        if refused and refused.change:
            self._last_refused = refused.change.tree
        if result is None:
            await self.end()
            raise ToolError(f"This has to wait. {END_TURN} Your next prompt has the result.")
        if refused:
            paths = listed(refused.change.paths, 40) if refused.change else "more"
            self._refusals.append(f"Your change to {paths} was not applied. {refused.reason}")
            if is_on_disk:  # it cannot be undone under a running agent
                await self.end()
        if result.verdict:
            self._refusals.clear()
            await self.end(at_once=False)
            return f"{result.result} {END_TURN}"
        if not result.ok:
            raise ToolError(result.result)
        return result.result

    def record_leftover(self, change: Change) -> None:
        """Record a change that was made after the turn had ended as refused, keeping its tree."""
        if change.tree != self._last_refused:
            refused = events.WriteRefused(
                reason="The change was made after the turn had ended.", change=change
            )
            self._context.gate.record(self._effect.scope, refused)

    async def end(self, refusal: str | None = None, *, at_once: bool = True) -> None:
        self.is_over = True
        self._refusals += filter(None, [refusal])
        if self.stop:
            await self.stop(at_once)

    def last_events(self, reason: str) -> list[events.Event]:
        """Return the events that close the turn.

        Ending with nothing refused counts as `finish`, unless the agent judges work.
        """
        text = "\n\n".join(self._refusals)
        told = [events.AgentTold(agent=self.agent.name, text=text)] if text else []
        if self.is_over:
            return [*told]
        if told or reason not in ("end_turn", "refusal"):
            self.mark_text()
            return [self._reply(), *told]
        summary = self._text.strip() or "It said nothing at the end."
        if reason == "end_turn" and self._is_judge:
            self.mark_text()
            return [self._reply(), self._after_missing_verdict(summary)]
        finish = Finish(summary=summary, passed=reason == "end_turn")
        return [self._reply(self.new_call(finish.tool_name, finish.model_dump()))]

    @property
    def _is_judge(self) -> bool:
        """Whether the agent may be approving the work of others, so that it must give a verdict."""
        run, agent = self._context.state.run(self._effect.scope), self.agent
        if role_of(agent.name) in _JUDGES or (isinstance(run, TaskRun) and run.sharing.review):
            return True
        return not (agent.writes in ("anything", "non-tests") or "submit_plan" in agent.tools)

    def _after_missing_verdict(self, words: str) -> events.Event:
        name = self.agent.name
        if not self._was_reminded:
            return events.AgentTold(agent=name, text=_REMINDER)
        cause = f"{name} gave no verdict: it did not call `finish`, even after a reminder."
        return events.VerdictReached.of(
            False, f"{cause}\n\n{self._context.secrets.clip(words, 4000)}"
        )

    def _reply(self, *calls: ToolCall) -> events.ModelReplied:
        text, self._before_call = self._before_call, ""
        name, model = self.agent.name, self._effect.model.name
        return events.ModelReplied(agent=name, model=model, seen=self._seen, text=text, calls=calls)

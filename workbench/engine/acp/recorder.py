"""The record of a hosted agent's turn.

Each thing that it does is logged as one of our own agents' would be: a reply with one call, and
that call's result. So a call that must wait is left pending, the turn is cut short, and the engine
goes on with it as with any other.
"""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable

from pydantic import JsonValue

from workbench import events
from workbench.agents.tools import Finish, ToolError
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome, Proposal, record_outcome
from workbench.events.intents import Change
from workbench.events.messages import ToolCall
from workbench.sessions.scheduler.effects import HostTurn
from workbench.text import listed

END_TURN = "End your turn now."
_MAX_TEXT = 200_000


class TurnRecorder:
    def __init__(self, context: Context, effect: HostTurn) -> None:
        self.stop: Callable[[bool], Awaitable[None]] | None = None
        """Ends the agent's turn, and is told whether that must be at once."""
        self.is_over = False
        """Nothing more that the agent does counts, though it may take a moment to stop."""
        self._context, self._effect = context, effect
        self._agent = context.state.agents[effect.agent]
        self._seen, self._token = context.state.seq, context.state.plane.token(effect.scope.task)
        self._text = self._before_call = ""
        self._refusals: list[str] = []
        self._last_refused: str | None = None

    def on_text(self, text: str) -> None:
        self._text = (self._text + text)[-_MAX_TEXT:]

    def mark_text(self) -> None:
        """What it has said so far led up to a call. It may talk on while we deal with that."""
        self._before_call, self._text = self._before_call + self._text, ""

    def new_call(
        self, name: str, arguments: dict[str, JsonValue], *, exact: bool = False
    ) -> ToolCall:
        """What is written to a file is kept `exact`, so that a replay can write it again."""
        text = json.dumps(arguments, ensure_ascii=False)
        shown = text if exact else self._context.secrets.mask(text)
        return ToolCall(id=f"call_{len(self._agent.history)}", name=name, arguments=shown)

    def result(self, call: ToolCall, text: str, *, ok: bool = True) -> events.ToolFinished:
        masked = self._context.secrets.mask(text)
        return events.ToolFinished.of(self._agent.name, call, masked, ok=ok)

    async def propose(
        self,
        call: ToolCall,
        result: events.ToolFinished,
        change: Change,
        *,
        is_on_disk: bool = False,
    ) -> None:
        output = result.result if is_on_disk else None
        proposal = Proposal(result, change.claims, change, self._agent.writes, output)
        await self.record(call, proposal, is_on_disk=is_on_disk)

    async def record(self, call: ToolCall, outcome: Outcome, *, is_on_disk: bool = False) -> str:
        """The call's result. Raises a `ToolError` if it failed, was refused, or has to wait."""
        journal, scope = self._context.journal, self._effect.scope
        recorded = record_outcome(journal, scope, self._token, outcome, self._reply(call))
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
        if change.tree != self._last_refused:
            refused = events.WriteRefused(reason="It came after the turn had ended.", change=change)
            self._context.journal.append(self._effect.scope.stamp(refused))

    async def end(self, refusal: str | None = None, *, at_once: bool = True) -> None:
        self.is_over = True
        self._refusals += filter(None, [refusal])
        if self.stop:
            await self.stop(at_once)

    def last_events(self, reason: str) -> list[events.Event]:
        """A turn that ends by itself with nothing refused is a call of `finish`."""
        text = "\n\n".join(self._refusals)
        told = [events.AgentTold(agent=self._agent.name, text=text)] if text else []
        if self.is_over:
            return [*told]
        if told or reason not in ("end_turn", "refusal"):
            self.mark_text()
            return [self._reply(), *told]
        summary = self._text.strip() or "It said nothing at the end."
        finish = Finish(summary=summary, passed=reason == "end_turn")
        return [self._reply(self.new_call(finish.tool, finish.model_dump()))]

    def _reply(self, *calls: ToolCall) -> events.ModelReplied:
        text, self._before_call = self._context.secrets.mask(self._before_call), ""
        name, model = self._agent.name, self._effect.model
        return events.ModelReplied(agent=name, model=model, seen=self._seen, text=text, calls=calls)

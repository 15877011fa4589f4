"""Asking an agent's model for its next reply."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence

from workbench import events
from workbench.agents.compaction import MAX_OVERFLOWS
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.events import Reason
from workbench.events.messages import Message
from workbench.models.chat_format import to_chat_format
from workbench.models.errors import ProviderError
from workbench.models.stream import Reply
from workbench.models.transport import ModelRequest
from workbench.sessions.scheduler.effects import CallModel

_SHRINK = 0.7
"""Of a request that was too long, the share that is tried next when no named limit has helped."""


async def call_model(context: Context, effect: CallModel) -> Outcome:
    state, agent = context.state, context.state.agents[effect.agent]
    model = _model(context, effect)
    if model not in state.windows and (window := await context.models.window(model)):
        return [events.WindowLearned(model=model, tokens=window)]
    seen, started = state.seq, time.monotonic()
    try:
        reply = await ask(context, effect, agent.messages, agent.tools)
    except ProviderError as error:
        return unanswered(context, effect, error)
    replied = events.ModelReplied(
        agent=agent.name,
        model=model,
        seen=seen,
        text=reply.text,
        calls=reply.calls,
        opaque=reply.opaque,
        truncated=reply.finish_reason == "length",
        usage=reply.usage,
        seconds=round(time.monotonic() - started, 3),
    )
    is_first_unpriced = reply.usage.cost_usd is None and not state.usage.unpriced
    if is_first_unpriced and state.settings.budget is not None:
        text = f"{model} has no known price, so --budget cannot count it."
        return [replied, events.Noted(text=text)]
    return [replied]


async def ask(
    context: Context, effect: CallModel, messages: Iterable[Message], tools: Sequence[str]
) -> Reply:
    def show(text: str) -> None:
        context.observer.streamed(effect.scope, text)

    def note_wait(text: str) -> None:
        waiting = events.Noted(agent=effect.agent, text=context.secrets.mask(text), lasting=False)
        context.journal.append(effect.scope.stamp(waiting))

    model = _model(context, effect)
    request = ModelRequest(
        model, effect.agent, to_chat_format(messages, model), await context.toolbox.schemas(tools)
    )
    return await context.models.reply(request, show, note_wait)


def unanswered(context: Context, effect: CallModel, error: ProviderError) -> Outcome:
    """A request that was too long teaches us the window. Anything else pauses the session."""
    agent, model = context.state.agents[effect.agent], _model(context, effect)
    said = context.secrets.mask(str(error))
    if not error.is_overflow:
        detail = f"{model} did not answer {agent.name}. {said} {error.advice}".strip()
    elif agent.overflows >= MAX_OVERFLOWS:
        detail = (
            f"The conversation of {agent.name} does not fit {model}, even shortened. {said} "
            "Resume with a --model that has a larger window."
        )
    else:
        is_first_try = not agent.overflows
        window = error.window if is_first_try and error.window else int(agent.tokens * _SHRINK)
        return [events.WindowLearned(agent=agent.name, model=model, tokens=window, overflow=said)]
    return [events.PauseRequested(reason=Reason.PROVIDER, detail=detail)]


def _model(context: Context, effect: CallModel) -> str:
    return context.state.model_of(context.state.agents[effect.agent]) or ""

"""Asking an agent's model for its next reply."""

from __future__ import annotations

import time
from asyncio import to_thread
from collections.abc import Sequence
from functools import partial

from workbench import events
from workbench.agents.compaction import MAX_OVERFLOWS
from workbench.agents.conversation import Inherited
from workbench.agents.images import NO_VISION
from workbench.agents.tools.base import ToolDefinition
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.events import Reason
from workbench.events.messages import Image, Message
from workbench.events.roles import role_of
from workbench.models.catalog import lacks_vision
from workbench.models.chat_format import to_chat_format
from workbench.models.errors import ProviderError
from workbench.models.stream import Reply
from workbench.models.transport import ModelRequest
from workbench.sessions.scheduler.effects import CallModel
from workbench.sessions.state.session import State

_MAX_IMAGES = 20
_TOO_MANY = f"It is left out, because only the latest {_MAX_IMAGES} images are sent."
_SHRINK = 0.7
"""The factor by which to shrink a request that was too long, if no stated limit has helped."""


async def call_model(context: Context, effect: CallModel) -> Outcome:
    state, agent = context.state, context.state.agents[effect.agent]
    model = effect.model
    if model.origin not in state.windows and (window := await context.models.context_window(model)):
        return [events.WindowLearned(model=model.origin, tokens=window)]
    if _sends_images(state, effect) and await to_thread(lacks_vision, model):
        return [
            events.ImagesRefused(
                model=model.origin, reason="The model catalog lists no image input for it."
            )
        ]
    names = agent.offered or agent.tools
    tools = [tool for toolset in context.toolsets for tool in await toolset.definitions(names)]
    seen, started, messages = state.seq, time.monotonic(), agent.messages
    sends_images = _sends_images(state, effect)
    try:
        reply = await request_reply(context, effect, messages, tools, agent.conversation.inherited)
    except ProviderError as error:
        if error.refuses_images and not error.is_overflow and sends_images:
            is_new = model.origin not in state.without_vision
            return [events.ImagesRefused(model=model.origin, reason=str(error))] * is_new
        return after_provider_error(context, effect, error)
    replied = events.ModelReplied(
        agent=agent.name,
        model=model.name,
        origin=model.origin if model.has_own_endpoint else None,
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
        text = f"{model.label} has no known price, so --budget cannot count its calls."
        return [replied, events.Noted(text=text)]
    return [replied]


async def request_reply(
    context: Context,
    effect: CallModel,
    messages: Sequence[Message],
    tools: Sequence[ToolDefinition],
    inherited: Inherited | None = None,
) -> Reply:
    def note_wait(text: str) -> None:
        context.gate.record(
            effect.scope, events.Noted(agent=effect.agent, text=text, lasting=False)
        )

    images = await _contents(context, effect, [i for m in messages for i in m.images])
    request = ModelRequest(
        effect.model,
        effect.agent,
        to_chat_format(messages, effect.model.origin, images),
        [tool.as_chat_tool() for tool in tools],
        inherited.length if inherited else 0,
        inherited.cached if inherited else 0,
        # Coders begin with the planner's conversation, and other agents as their role does.
        f"{context.state.session}-{role_of(inherited.agent if inherited else effect.agent)}"[:64],
    )
    return await context.models.reply(
        request, partial(context.streams.add, effect.scope), note_wait
    )


def _sends_images(state: State, effect: CallModel) -> bool:
    has_any = any(message.images for message in state.agents[effect.agent].messages)
    return has_any and effect.model.origin not in state.without_vision


async def _contents(
    context: Context, effect: CallModel, images: Sequence[Image]
) -> dict[str, bytes | str]:
    """Return the content of each image that is sent, and for each other one the reason why not."""
    blobs = [image.blob for image in images]
    if not blobs or effect.model.origin in context.state.without_vision:
        return dict.fromkeys(blobs, NO_VISION)
    latest = await to_thread(lambda: {id: context.objects.read(id) for id in blobs[-_MAX_IMAGES:]})
    return {**dict.fromkeys(blobs, _TOO_MANY), **latest}


def after_provider_error(context: Context, effect: CallModel, error: ProviderError) -> Outcome:
    """Learn the context window from a request that was too long, fall back, or else pause."""
    state = context.state
    agent, model = state.agents[effect.agent], effect.model.label
    message, overflows = str(error), agent.conversation.overflows
    if error.is_outage and model in state.successors:  # another agent has already fallen back
        return []
    if error.is_outage and (successor := state.successor_of(effect.model)):
        return [
            events.ModelAbandoned(
                agent=agent.name, model=model, successor=successor, reason=message
            )
        ]
    if not error.is_overflow:
        detail = f"{model} did not answer {agent.name}. {message} {error.advice}".strip()
    elif overflows >= MAX_OVERFLOWS:
        detail = (
            f"The conversation of {agent.name} does not fit {model}, even after compaction. "
            f"{message} Resume with a --model that has a larger context window."
        )
    else:
        is_first_try = not overflows
        window = error.window if is_first_try and error.window else int(agent.tokens * _SHRINK)
        return [
            events.WindowLearned(
                agent=agent.name, model=effect.model.origin, tokens=window, overflow=message
            )
        ]
    return [events.PauseRequested(reason=Reason.PROVIDER, detail=detail)]

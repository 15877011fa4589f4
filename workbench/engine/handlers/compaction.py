"""Compaction by summary: the older messages are replaced by notes and a fresh briefing."""

from __future__ import annotations

from asyncio import to_thread
from dataclasses import replace

from workbench import events
from workbench.agents.compaction import transcript
from workbench.agents.prompt import read_prompt
from workbench.agents.tools.finish import Finish
from workbench.agents.tools.registry import parse_call
from workbench.engine.handlers.briefing import briefing_for
from workbench.engine.handlers.guidance import guidance_for
from workbench.engine.handlers.model import after_provider_error, request_reply
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.events.messages import Message
from workbench.models.errors import ProviderError
from workbench.models.stream import Reply
from workbench.sessions.scheduler.effects import Summarise
from workbench.text import clip

_SHARE = 16
"""Each section of the summary may use at most 1/_SHARE of the context window."""


async def summarise(context: Context, effect: Summarise) -> Outcome:
    state, agent = context.state, context.state.agents[effect.agent]
    older, limit = (
        agent.history[1 : len(agent.history) - effect.due.kept],
        effect.due.room // _SHARE,
    )
    notes, usage = "", None
    if any(message.role == "assistant" for message in older):
        request = [
            Message(role="system", text=read_prompt("summariser")),
            Message(role="user", text=transcript(older, effect.due.room // 2)),
        ]
        try:
            reply = await request_reply(context, effect, request, [Finish.definition()])
        except ProviderError as error:
            return after_provider_error(context, effect, error)
        notes, usage = _notes(reply) or transcript(older[1:], limit), reply.usage
    run, is_shared = state.run(effect.scope), bool(agent.offered)
    facts = briefing_for(state, run, agent.name, since=0, is_shared=is_shared)
    guidance = await guidance_for(context, run, agent, effect.model.context_window, again=True)
    facts = replace(facts, guidance=guidance)
    sections = {
        "What the user has said to you": "\n\n".join(agent.user_messages),
        "The last command that failed, and has not passed since": agent.failure,
        "Your notes on your work so far, which no longer fits your context": notes,
    }
    parts = [await to_thread(facts.write, context.repository, context.secrets, limit)]
    parts += [f"# {title}\n\n{clip(text, limit)}" for title, text in sections.items() if text]
    summarised = events.ContextSummarised(
        agent=agent.name,
        text="\n\n".join(parts),
        kept=effect.due.kept,
        limit=limit,
        usage=usage,
        keeps_reasoning=True,
        images=facts.images or None,
    )
    return [*context.new_notices(guidance.notices), summarised]


def _notes(reply: Reply) -> str:
    calls = (parse_call(call, [Finish.tool_name]) for call in reply.calls)
    return next((c.summary for c in calls if isinstance(c, Finish)), reply.text).strip()

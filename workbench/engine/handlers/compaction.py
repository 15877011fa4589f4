"""Replacing the older part of a conversation by a summary and the facts that must stay."""

from __future__ import annotations

from asyncio import to_thread

from workbench import events
from workbench.agents import tools
from workbench.agents.compaction import transcript
from workbench.agents.prompt import prompt
from workbench.engine.handlers.model import ask, unanswered
from workbench.engine.handlers.prompt import briefing_for
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.events.messages import Message
from workbench.models.errors import ProviderError
from workbench.models.stream import Reply
from workbench.sessions.scheduler.effects import Summarise
from workbench.text import clip

_TOOLS = (tools.Finish.tool,)
_SHARE = 16
"""Each part of the new opening gets at most one in this many of the window's characters."""


async def summarise(context: Context, effect: Summarise) -> Outcome:
    state, agent = context.state, context.state.agents[effect.agent]
    older, limit = agent.history[1 : len(agent.history) - effect.kept], effect.room // _SHARE
    notes, usage = "", None
    if any(message.role == "assistant" for message in older):
        request = [
            Message(role="system", text=prompt("summariser")),
            Message(role="user", text=transcript(older, effect.room // 2)),
        ]
        try:
            reply = await ask(context, effect, request, _TOOLS)
        except ProviderError as error:
            return unanswered(context, effect, error)
        notes, usage = _notes(reply) or transcript(older[1:], limit), reply.usage
    facts = briefing_for(state, effect.scope, agent.name, since=0)
    sections = {
        "What the user has said to you": "\n\n".join(agent.user_messages),
        "The last command that failed, and has not passed since": agent.failure,
        "Your notes on your work so far, which no longer fits your context": notes,
    }
    parts = [await to_thread(facts.write, context.repository, limit)]
    parts += [f"# {title}\n\n{clip(text, limit)}" for title, text in sections.items() if text]
    summarised = events.ContextSummarised(
        agent=agent.name,
        text=context.secrets.mask("\n\n".join(parts)),
        kept=effect.kept,
        limit=limit,
        usage=usage,
    )
    return [summarised]


def _notes(reply: Reply) -> str:
    calls = (tools.parse_call(call, _TOOLS) for call in reply.calls)
    return next((c.summary for c in calls if isinstance(c, tools.Finish)), reply.text).strip()

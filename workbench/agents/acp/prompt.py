"""The prompt that a hosted agent is sent at the start of a turn."""

from __future__ import annotations

from workbench.agents.agent import Agent
from workbench.agents.compaction import transcript
from workbench.agents.prompt import read_prompt

_MAX_TRANSCRIPT = 120_000


def next_prompt(agent: Agent, told: int) -> str:
    """Return the next prompt for a process that has seen the first `told` messages.

    A new process has seen none, so it gets the earlier conversation as a transcript.
    """
    system, *earlier = agent.history
    parts = []
    if not told:
        parts += [system.text, read_prompt("hosted")]
        if earlier:
            record = transcript(earlier, _MAX_TRANSCRIPT)
            parts.append(f"# Your work so far, from the record\n\n{record}\n\n# Go on from there")
    elif agent.history[told - 1].calls:  # the last turn ended before this call's result
        parts.append(f"The result of your last call:\n\n{agent.history[told].text}")
    parts += [queued.message.text for queued in agent.inbox]
    return "\n\n".join(parts) or "Go on."

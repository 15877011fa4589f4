"""What a hosted agent is sent at the start of a turn."""

from __future__ import annotations

from workbench.agents.compaction import transcript
from workbench.agents.conversation import Agent
from workbench.agents.prompt import read_prompt

_TRANSCRIPT = 120_000


def next_prompt(agent: Agent, told: int) -> str:
    """A process that knows none of the recorded messages is given them as a transcript."""
    system, *earlier = agent.history
    parts = []
    if not told:
        parts += [system.text, read_prompt("hosted")]
        if earlier:
            record = transcript(earlier, _TRANSCRIPT)
            parts.append(f"# Your work so far, from the record\n\n{record}\n\n# Go on from there")
    elif agent.history[told - 1].calls:  # its turn ended with that call open
        parts.append(f"The result of your last call:\n\n{agent.history[told].text}")
    parts += [queued.message.text for queued in agent.inbox]
    return "\n\n".join(parts) or "Go on."

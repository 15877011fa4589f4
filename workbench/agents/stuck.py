"""Detecting an agent that is stuck. It is warned first, and then its stage fails."""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

from workbench.agents.agent import Agent
from workbench.text import one_line

MAX_IDLE_REPLIES = 3
REPEATS_NOTICED = 4
MAX_REPEATS = 8
MAX_TURNS = 6
MAX_GARBLED_REPLIES = 5

_TRUNCATED = (
    "Its last reply was cut off at the length limit. Increase the limit, or use another model."
)


class Stuck(NamedTuple):
    """A warning for the agent or, if `is_final` is set, the reason why its stage fails."""

    text: str
    is_final: bool = False


def detect_stuck(agent: Agent) -> Stuck | None:
    if agent.idle_replies >= MAX_IDLE_REPLIES and not agent.has_user_message:
        return Stuck(_idle_message(agent), is_final=True)
    if agent.turns >= MAX_TURNS and not agent.has_user_message:
        last = one_line(agent.inbox[-1].text, 300) if agent.inbox else ""
        return Stuck(f"{agent.name} did not finish in {agent.turns} turns. {last}", is_final=True)
    if agent.repeats >= MAX_REPEATS:
        stuck = f"{agent.name} made the same call {agent.repeats} times without changing a file."
        return Stuck(stuck, is_final=True)
    if agent.inbox:
        return None
    if _keeps_sending_invalid_json(agent):
        garbled = f"{agent.name} sent arguments that are not JSON in {MAX_GARBLED_REPLIES} replies"
        cause = f" {_TRUNCATED}" if agent.was_truncated else ""
        return Stuck(f"{garbled} in a row.{cause}", is_final=True)
    if agent.was_truncated:
        return Stuck("Your reply was cut at the length limit. Go on in smaller steps.")
    if agent.idle_replies:
        ending = "`submit_plan` or `finish`" if "submit_plan" in agent.tools else "`finish`"
        return Stuck(f"Nothing happens until you call a tool. If you are done, call {ending}.")
    if agent.repeats >= REPEATS_NOTICED:
        return Stuck(
            f"You have made this same call {agent.repeats} times, and no file has changed since "
            "the first. Try another way, or call `finish` with passed=false and say what is wrong."
        )
    return None


def _idle_message(agent: Agent) -> str:
    idle = f"{agent.name} replied {agent.idle_replies} times in a row without calling a tool"
    if agent.was_truncated:
        return f"{idle}. {_TRUNCATED}"
    words = one_line(agent.history[-1].text, 200)
    last = f"Its last reply was: {words}" if words else "Its last reply was empty."
    return f"{idle}. Check that its model supports tool calls. {last}"


def _keeps_sending_invalid_json(agent: Agent) -> bool:
    """Return whether each of the latest replies has only calls whose arguments are not JSON.

    A truncated call differs each time, so the check for repeated calls does not catch this.
    """
    replies = (message for message in reversed(agent.history) if message.role == "assistant")
    garbled = sum(
        bool(reply.calls) and all(call.parsed() is None for call in reply.calls)
        for reply in islice(replies, MAX_GARBLED_REPLIES)
    )
    return garbled == MAX_GARBLED_REPLIES

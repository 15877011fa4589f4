from itertools import count

import pytest

from workbench import events
from workbench.agents.agent import Agent
from workbench.agents.stuck import (
    MAX_GARBLED_REPLIES,
    MAX_IDLE_REPLIES,
    MAX_REPEATS,
    REPEATS_NOTICED,
    detect_stuck,
)
from workbench.events.messages import ToolCall, Usage


class Story:
    """An agent, and the events that happen to it."""

    def __init__(self, tools=("list_files", "finish")):
        self.agent, self._seq = Agent("coder"), count(1)
        self._tools = tools
        self.brief()

    def add(self, event):
        self.agent.apply(next(self._seq), event, "code")

    def brief(self):
        briefing = {"text": "Begin.", "tools": self._tools, "writes": "anything"}
        self.add(events.AgentBriefed(agent="coder", **briefing))

    def reply(self, *arguments, text="", truncated=False):
        """A reply with a call for each of `arguments`. Returns the trouble after it."""
        calls = tuple(
            ToolCall(id=f"call_{index}", name="list_files", arguments=one)
            for index, one in enumerate(arguments)
        )
        said = {"text": text, "calls": calls, "truncated": truncated, "usage": Usage()}
        self.add(
            events.ModelReplied(agent="coder", model="m", seen=next(self._seq), seconds=0, **said)
        )
        for call in calls:
            self.add(events.ToolFinished.of("coder", call, "A result."))
        return detect_stuck(self.agent)


def kinds(troubles):
    return [trouble and ("fails" if trouble.is_final else "told") for trouble in troubles]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({}, "last reply was empty"),
        ({"text": "I would\x1b[2J edit it."}, "Its last reply was: I would edit it."),
        ({"text": "First", "truncated": True}, "length limit"),
    ],
)
def test_replies_with_no_call_are_nudged_and_then_fail(reply, cause):
    story = Story()
    troubles = [story.reply(**reply) for _ in range(MAX_IDLE_REPLIES)]
    assert kinds(troubles) == ["told"] * (MAX_IDLE_REPLIES - 1) + ["fails"]
    assert cause in troubles[-1].text


def test_a_call_in_between_starts_the_count_again():
    story = Story()
    troubles = [story.reply(*arguments) for arguments in [(), (), ("{}",), (), ()]]
    assert kinds(troubles) == ["told", "told", None, "told", "told"]


def test_a_nudge_is_given_once():
    story = Story()
    story.add(events.AgentTold(agent="coder", text=story.reply().text))
    assert detect_stuck(story.agent) is None


def test_a_planner_is_reminded_of_its_plan():
    assert "submit_plan" in Story(("submit_plan", "finish")).reply().text


def test_a_word_from_the_user_gives_an_idle_agent_another_try():
    story = Story()
    for _ in range(MAX_IDLE_REPLIES):
        story.reply()
    story.add(events.AgentTold(agent="coder", text="Use your tools.", by="user"))
    assert detect_stuck(story.agent) is None


def test_the_same_call_over_and_over_is_pointed_out_and_then_fails():
    story = Story()
    troubles = [story.reply("{}") for _ in range(MAX_REPEATS)]
    told = ["told"] * (MAX_REPEATS - REPEATS_NOTICED)
    assert kinds(troubles) == [*[None] * (REPEATS_NOTICED - 1), *told, "fails"]


def test_two_calls_in_turn_are_a_loop_too():
    story = Story()
    troubles = [story.reply(f'{{"path": "{turn % 2}"}}') for turn in range(2 * MAX_REPEATS)]
    assert troubles[-1].is_final


def test_calls_that_differ_are_no_trouble():
    story = Story()
    assert not any(story.reply(f'{{"path": "{turn}"}}') for turn in range(2 * MAX_REPEATS))


def test_a_new_briefing_forgets_the_repeats():
    story = Story()
    for _ in range(MAX_REPEATS):
        story.reply("{}")
    story.brief()
    assert detect_stuck(story.agent) is None
    assert story.reply("{}") is None


def test_calls_that_are_cut_short_every_time_fail():
    story = Story()
    troubles = [
        story.reply("{" * turn, truncated=True) for turn in range(1, MAX_GARBLED_REPLIES + 1)
    ]
    assert kinds(troubles) == ["told"] * (MAX_GARBLED_REPLIES - 1) + ["fails"]
    assert "length limit" in troubles[-1].text


def test_a_reply_with_one_sound_call_is_progress():
    story = Story()
    turns = range(1, 2 * MAX_GARBLED_REPLIES)
    assert not any(story.reply(f'{{"path": "{turn}"}}', "{" * turn) for turn in turns)

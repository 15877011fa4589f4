"""Putting a question to the person at this terminal, while the other agents work on."""

from __future__ import annotations

import asyncio
import os
import sys
import termios

import click

from workbench.cli.output import errors, say
from workbench.control import answers
from workbench.control.project import Project
from workbench.errors import WorkbenchError
from workbench.events import Topic
from workbench.sessions.log.journal import Journal


class Prompt:
    def __init__(self, project: Project, journal: Journal) -> None:
        self._project, self._journal = project, journal
        self._question: int | None = None
        self._asking: asyncio.Task[None] | None = None

    def is_waiting(self) -> bool:
        if not self._asking or self._asking.done():
            return False
        if self._question not in self._journal.state.questions:
            self._asking.cancel()
            say(errors, "(answered elsewhere)", "dim")
        return True

    def ask_oldest(self) -> None:
        if self._asking and not self._asking.cancelled():
            self._asking.result()
        self._question = next(iter(self._journal.state.questions))
        self._asking = asyncio.create_task(self._ask(self._question))

    async def _ask(self, number: int) -> None:
        from workbench.cli.report import print_question

        state = self._journal.state
        if not (asked := state.questions.get(number)):
            return
        print_question(errors, self._project, state, asked)
        has_plan = state.planned_goal(asked) is not None
        keys = ["y: yes", "n [REASON]: no"]
        keys += ["e: edit the plan"] if has_plan else []
        keys += ["a: yes for this session"] if asked.task and asked.command else []
        while number in state.questions:
            line = await _read_line("> " if asked.topic is Topic.AGENT else f"{', '.join(keys)} > ")
            word, _, rest = (line or "").partition(" ")
            try:
                if line is None:
                    answers.leave_open(self._journal)
                    await asyncio.Future()  # until the engine has stopped
                elif asked.topic is Topic.AGENT:
                    answers.answer(self._journal, number, text=line)
                elif word.lower() in ("e", "edit") and has_plan:
                    draft = await asyncio.to_thread(answers.edit_plan, self._project, state, number)
                    plan = answers.read_plan(
                        self._project, state, answers.find_question(state, number), draft
                    )
                    answers.answer(self._journal, number, yes=True, plan=plan)
                elif word.lower().rstrip(",.") in ("y", "yes", "a", "n", "no"):
                    key = word[0].lower()
                    answers.answer(
                        self._journal, number, yes=key != "n", text=rest, always=key == "a"
                    )
            except (WorkbenchError, click.ClickException) as error:
                say(errors, str(error), "red")


async def _read_line(prompt: str) -> str | None:
    """None at the end of input. What was typed before the question came answers nothing."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    errors.print(prompt, end="\a")
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(sys.stdin)
    data = os.read(sys.stdin.fileno(), 65536)
    return data.decode(errors="replace").strip() if data else None

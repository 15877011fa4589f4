"""Asking the user a question in this terminal, while the other agents keep working."""

from __future__ import annotations

import asyncio
import os
import sys
import termios
from functools import partial

import click

from workbench import Session
from workbench.cli.output import errors, say
from workbench.errors import WorkbenchError
from workbench.sessions.state.questions import AnswerKind, Question
from workbench.sessions.state.session import State

_KEYS = {
    AnswerKind.YES: "y: yes",
    AnswerKind.NO: "n [REASON]: no",
    AnswerKind.EDIT_PLAN: "e: edit the plan",
    AnswerKind.ALWAYS: "a: yes for this session",
}


class Prompt:
    """Reads answers from standard input. Its methods are called on the engine's event loop."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._seq: int | None = None
        self._asking: asyncio.Task[None] | None = None

    def is_waiting(self, state: State) -> bool:
        if not self._asking or self._asking.done():
            return False
        if self._seq not in state.questions:
            self._asking.cancel()
            say(errors, "(answered elsewhere)", "dim")
        return True

    def ask(self, question: Question) -> None:
        if self._asking and not self._asking.cancelled():
            self._asking.result()  # raises what the last prompt raised
        self._seq = question.seq
        self._asking = asyncio.create_task(self._ask(question))

    async def _ask(self, question: Question) -> None:
        from workbench.cli.report import print_question

        print_question(errors, self._session, question)
        keys = ", ".join(text for kind, text in _KEYS.items() if kind in question.choices)
        prompt = "> " if AnswerKind.TEXT in question.choices else f"{keys} > "
        while (line := await _read_line(prompt)) is not None:
            try:
                if await self._answer(question, line):
                    return
            except (WorkbenchError, click.ClickException) as error:
                say(errors, str(error), "red")
        self._session.stop_waiting()
        await asyncio.Future()  # until the engine has stopped

    async def _answer(self, question: Question, line: str) -> bool:
        """Record the answer in `line`. Return False if `line` is not a valid answer."""
        answer = partial(self._session.answer, question=question.seq)
        word, _, rest = line.partition(" ")
        word = word.lower().rstrip(",.")
        if AnswerKind.TEXT in question.choices:
            answer(line)
        elif word in ("e", "edit") and AnswerKind.EDIT_PLAN in question.choices:
            draft = self._session.plan_draft(question.seq)
            await asyncio.to_thread(click.edit, filename=str(draft))
            answer(plan=draft)
        elif word in ("y", "yes", "a", "n", "no"):
            answer(rest, yes=word[0] != "n", always=word == "a")
        else:
            return False
        return True


async def _read_line(prompt: str) -> str | None:
    """Read a line, or return None at the end of input. Text typed earlier is discarded."""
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

"""Live progress: a row for each task in a terminal, and plain lines anywhere."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from workbench import Session
from workbench.cli.output import errors, print_line
from workbench.events.records import Record
from workbench.sessions.live import LiveStatus, Observer
from workbench.sessions.narration import Tone, narrate
from workbench.sessions.state.questions import find_question
from workbench.sessions.state.session import State

if TYPE_CHECKING:
    from rich.live import Live

    from workbench.cli.prompt import Prompt

_FRAME_SECONDS = 0.1


class Progress(Observer):
    """Prints a session's events as they happen, and prompts for answers if `attended`.

    With `shows_questions`, a question is printed in full even if a flag answers it.
    """

    def __init__(
        self, session: Session, *, attended: bool, verbose: bool, shows_questions: bool = False
    ) -> None:
        self._session, self._shows_questions = session, shows_questions
        self._verbose = verbose
        self._display: Live | None = None
        self._prompt: Prompt | None = None
        if attended:
            from workbench.cli import prompt

            self._prompt = prompt.Prompt(session)
        self._unshown: list[Record] = []
        self._drawn_at = 0.0

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        self._clear()
        self._flush()

    def on_event(self, record: Record, state: State) -> None:
        if self._shows_questions and record.seq in state.questions:
            from workbench.cli.report import print_question

            self._clear()
            self._flush()
            print_question(errors, self._session, find_question(state, record.seq))
        else:
            self._unshown.append(record)

    def on_tick(self, state: State, live: LiveStatus, *, is_idle: bool) -> None:
        prompt = self._prompt
        if prompt and prompt.is_waiting(state):
            return  # do not print while the user is typing an answer
        self._flush()
        if prompt and state.questions:
            self._clear()
            prompt.ask(find_question(state))
        elif errors.is_terminal and time.monotonic() - self._drawn_at >= _FRAME_SECONDS:
            self._drawn_at = time.monotonic()
            self._draw(state, live)

    def _draw(self, state: State, live: LiveStatus) -> None:
        from rich.live import Live

        from workbench.cli.board import board

        self._display = self._display or Live(
            console=errors, auto_refresh=False, transient=True, redirect_stdout=False
        )
        self._display.update(board(state, live.activities), refresh=True)
        self._display.start()

    def _clear(self) -> None:
        if self._display:
            self._display.stop()

    def _flush(self) -> None:
        for record in self._unshown:
            line = narrate(record.event)
            if line.tone is not Tone.DETAIL or (self._verbose and line.who):
                print_line(errors, f"{record.at.astimezone():%H:%M:%S}", line)
        self._unshown.clear()

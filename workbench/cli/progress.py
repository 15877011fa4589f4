"""Live progress: a row for each task in a terminal, and plain lines anywhere."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

from workbench.cli.output import errors, print_line
from workbench.control.project import Project
from workbench.engine.runtime.live_writer import LiveWriter
from workbench.events import Scope
from workbench.events.records import Record
from workbench.sessions.log.journal import Journal
from workbench.sessions.narration import Tone, narrate
from workbench.sessions.scheduler.effects import Effect
from workbench.sessions.state.session import State

if TYPE_CHECKING:
    from rich.live import Live

    from workbench.cli.prompt import Prompt

_FRAME_SECONDS = 0.1


class Progress(LiveWriter):
    def __init__(
        self, project: Project, journal: Journal, *, attended: bool, verbose: bool
    ) -> None:
        super().__init__(journal)
        self._verbose = verbose
        self._display: Live | None = None
        self._prompt: Prompt | None = None
        if attended:
            from workbench.cli import prompt

            self._prompt = prompt.Prompt(project, journal)
        self._unshown: list[Record] = []
        self._drawn_at = 0.0

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        self._clear()
        self._flush()

    def recorded(self, record: Record, state: State) -> None:
        super().recorded(record, state)
        self._unshown.append(record)

    def ticked(self, state: State, busy: Mapping[Scope, Effect]) -> None:
        super().ticked(state, busy)
        prompt = self._prompt
        if prompt and prompt.is_waiting():
            return  # nothing is printed over someone who is typing
        self._flush()
        if prompt and state.questions:
            self._clear()
            prompt.ask_oldest()
        elif errors.is_terminal and time.monotonic() - self._drawn_at >= _FRAME_SECONDS:
            self._drawn_at = time.monotonic()
            self._draw(state)

    def _draw(self, state: State) -> None:
        from rich.live import Live

        from workbench.cli.board import board

        self._display = self._display or Live(
            console=errors, auto_refresh=False, transient=True, redirect_stdout=False
        )
        self._display.update(board(state, self.live.activities), refresh=True)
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

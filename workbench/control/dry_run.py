"""Running checks as an engine would, with nothing recorded."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime

from workbench import events
from workbench.agents.external import ExternalPrograms
from workbench.config.resolve import SessionConfig
from workbench.control.start import first_event
from workbench.engine.handlers.checks import check
from workbench.engine.runtime.context import Context
from workbench.sessions.live import Observer
from workbench.sessions.scheduler.effects import RunCheck
from workbench.sessions.state.session import State
from workbench.workspace.files import remove
from workbench.workspace.pool import worktrees_folder
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import Sandbox, choose_sandbox


@dataclass
class _Unrecorded:
    """Stands in for the journal."""

    session: str
    state: State

    def append(self, *events: events.Event) -> None:
        pass

    def locked(self) -> AbstractContextManager[State]:
        return nullcontext(self.state)


@contextmanager
def dry_run(repository: Repository, state: State, sandbox: Sandbox) -> Iterator[Context]:
    name = f"trial-{secrets.token_hex(4)}"
    try:
        yield Context.open(
            repository, _Unrecorded(name, state), sandbox, Observer(), ExternalPrograms()
        )
    finally:
        remove(worktrees_folder(repository) / name)


def try_tests(repository: Repository, setup: SessionConfig) -> events.CheckFinished:
    """How the test command would fare at the base of a new session."""
    state = State(first_event(repository, setup, "trial", repository.head()), datetime.now(UTC))
    command, purpose = setup.settings.test or "", events.Purpose.BASELINE
    effect = RunCheck(events.Scope(), purpose, command, state.head, state.head_tree)
    with dry_run(repository, state, choose_sandbox(setup.settings.sandbox)) as context:
        return asyncio.run(check(context, effect))

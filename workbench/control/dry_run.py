"""Running checks as an engine would, with nothing recorded."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from workbench import events
from workbench.agents.external import ExternalPrograms
from workbench.config.resolve import SessionConfig
from workbench.control.start import first_event
from workbench.control.threads import run_coroutine
from workbench.engine.handlers.checks import check
from workbench.engine.runtime.context import Context
from workbench.events import SESSION_SCOPE
from workbench.events.evidence import EVIDENCE_RULES
from workbench.sessions.scheduler.effects import RunCheck
from workbench.sessions.state.session import State
from workbench.workspace.files import remove
from workbench.workspace.pool import worktrees_folder
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import Sandbox, choose_sandbox


@dataclass
class _Unrecorded:
    """A journal that discards every event."""

    session: str
    state: State

    def append(self, *events: events.Event) -> None:
        pass

    def locked(self) -> AbstractContextManager[State]:
        return nullcontext(self.state)


@contextmanager
def dry_run(repository: Repository, state: State, sandbox: Sandbox) -> Iterator[Context]:
    name, folder = f"dry-run-{secrets.token_hex(4)}", worktrees_folder(repository)
    _remove_abandoned(folder)
    (lock := FileLock(folder / f"{name}.lock")).acquire()
    try:
        yield Context.open(
            repository.reopened(),
            _Unrecorded(name, state),
            state.settings,
            sandbox,
            ExternalPrograms(),
        )
    finally:
        remove(folder / name)
        Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()


def _remove_abandoned(folder: Path) -> None:
    """Remove the worktrees of dry runs whose process was killed."""
    for file in folder.glob("dry-run-*.lock"):
        with suppress(Timeout), FileLock(file, timeout=0):
            remove(file.with_suffix(""))
            file.unlink(missing_ok=True)


def try_tests(
    repository: Repository,
    config: SessionConfig,
    *,
    unconfined: bool = False,
    included: Sequence[str] = (),
    keeps_caches: bool = True,
) -> events.CheckFinished:
    """Run the test command on this machine, as the baseline check of a new session would.

    `unconfined` turns off the sandbox. The worktree gets a copy of the checkout's `included` paths.
    """
    config = replace(config, settings=config.settings.model_copy(update={"executor": "local"}))
    state = State(first_event(repository, config, "dry-run", repository.head()), datetime.now(UTC))
    state.options = events.RunOptions(evidence=EVIDENCE_RULES)
    command, purpose = config.settings.test or "", events.Purpose.BASELINE
    effect = RunCheck(SESSION_SCOPE, purpose, command, state.head, state.head_tree)
    sandbox = choose_sandbox("off" if unconfined else config.settings.sandbox)
    with dry_run(repository, state, sandbox) as context:
        context.repository.included = [*repository.included, *included]
        return run_coroutine(check(replace(context, keeps_caches=keeps_caches), effect))

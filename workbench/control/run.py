"""Running a session's engine, for as long as the session has work."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator

from workbench import events, regions
from workbench.cluster import check_executor
from workbench.config import trust
from workbench.config.files import external_programs
from workbench.config.options import RunFlags
from workbench.config.resolve import revised_settings
from workbench.control.recording import LogEntry
from workbench.control.start import check_runnable
from workbench.control.store import ProjectStore
from workbench.control.threads import run_coroutine
from workbench.engine.loop import Engine
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.executors import Executor
from workbench.errors import Busy, WorkbenchError
from workbench.events import Reason, RunOptions
from workbench.events.evidence import EVIDENCE_RULES
from workbench.events.records import Record
from workbench.events.settings import Settings
from workbench.sessions.live import Observer
from workbench.sessions.log.journal import Journal
from workbench.sessions.log.lock import holding
from workbench.sessions.state.session import State, Status
from workbench.text import listed
from workbench.workspace.editable import installed_from_checkout
from workbench.workspace.pool import Pool
from workbench.workspace.refs import move_branch
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import Bubblewrap, Sandbox, choose_sandbox, why_unconfined
from workbench.workspace.submodules import submodules


class CallbackObserver(Observer):
    """Calls a program's `on_event`. If that raises, the session pauses and `run` raises too."""

    def __init__(
        self, function: Callable[[LogEntry], object] | None, interrupt: threading.Event
    ) -> None:
        self._function, self._interrupt = function, interrupt
        self.error: BaseException | None = None

    def on_event(self, record: Record, state: State) -> None:
        try:
            if self._function and not self.error:
                self._function(LogEntry.of(record))
        except BaseException as error:  # noqa: BLE001
            self.error = error
            self._interrupt.set()


def run_session(
    project: ProjectStore,
    journal: Journal,
    options: RunOptions,
    flags: RunFlags,
    observer: Observer,
    interrupt: threading.Event,
) -> None:
    """Run a session until it ends or pauses. Raise `Busy` if another engine is running it."""
    with holding(project.store, journal.session):
        journal.refresh()
        state = journal.state
        settings = revised_settings(project.repository, state.settings, state.runbook, flags)
        if state.status in (Status.DONE, Status.FAILED):
            if state.branch:  # its engine may have been killed before the branch caught up
                move_branch(project.repository, state.branch, state.head, state.plane.heads)
            return
        check_runnable(settings, state.runbook)
        project.check_writable()
        Pool(project.repository, journal.session).adopt_moved()
        if settings != state.settings:
            journal.append(events.SettingsChanged(settings=settings))
        run_coroutine(_run_engines(project, journal, options, observer, interrupt), interrupt.set)
    # A process that has just appended work saw the lock held, and expects this engine to run it.
    while not (options.step or interrupt.is_set()) and _has_new_work(journal):
        try:
            with holding(project.store, journal.session):
                if _has_new_work(journal):
                    run_coroutine(
                        _run_engines(project, journal, options, observer, interrupt), interrupt.set
                    )
        except Busy:
            return


async def _run_engines(
    project: ProjectStore,
    journal: Journal,
    options: RunOptions,
    observer: Observer,
    interrupt: threading.Event,
) -> None:
    """Run an engine, and then another each time that the sandbox or the executor is changed."""
    journal.listeners.append(observer.on_event)
    try:
        with project.repository.staged() as repository:
            is_restart = False
            while context := _resume(repository, journal, options, is_restart=is_restart):
                await Engine(journal, context, observer, interrupt).run()
                is_restart = True
                if journal.state.status is not Status.RUNNING:
                    break
    finally:
        journal.listeners.remove(observer.on_event)
        project.repository.objects.close()
        project.store.close()


def _resume(
    repository: Repository, journal: Journal, options: RunOptions, *, is_restart: bool
) -> Context | None:
    """Mark the session as running, and return a context for its engine.

    If the sandbox or the executor is unavailable, pause the session and return None.
    """
    settings = journal.state.settings
    try:
        sandbox, programs = choose_sandbox(settings.sandbox), external_programs()
        check_executor(settings.executor)
    except WorkbenchError as error:
        journal.append(events.SessionPaused(reason=Reason.BLOCKED, detail=str(error)))
        return None
    sandboxed = sandbox.confines
    trusted = options.trust or trust.is_remembered(
        journal.store.folder, settings, sandboxed=sandboxed
    )
    update = {
        "sandboxed": sandboxed,
        "trust": trusted,
        "trusts_all": options.trust,
        "regions": regions.RULES,
        "evidence": EVIDENCE_RULES,
    }
    with journal.locked() as state:
        # Resuming clears a request to pause, which must survive the gap between two engines.
        pause = [state.stop] if is_restart and state.stop else []
        journal.append(events.SessionResumed(options=options.model_copy(update=update)), *pause)
    for text in _environment_notices(repository, settings, sandbox):
        if text not in journal.state.notices:
            journal.append(events.Noted(text=text))
    return Context.open(
        repository,
        journal,
        settings,
        sandbox,
        programs,
        _cluster(repository, journal.session, settings, sandbox),
    )


def _cluster(
    repository: Repository, session: str, settings: Settings, sandbox: Sandbox
) -> Executor | None:
    """Return the cluster, if one is set. Nodes must confine commands whenever this machine does."""
    if settings.executor == "local":
        return None
    from workbench.cluster.client import Cluster

    there = "require" if sandbox.confines else settings.sandbox
    return Cluster(repository, session, there, settings.command_cpus)


def _has_new_work(journal: Journal) -> bool:
    journal.refresh()
    return journal.state.has_new_work


def _environment_notices(
    repository: Repository, settings: Settings, sandbox: Sandbox
) -> Iterator[str]:
    if why := why_unconfined(settings.sandbox):
        yield (
            f"There is no sandbox, because {why}. Commands can reach the network, and change "
            "your checkout and the log."
        )
    if not isinstance(sandbox, Bubblewrap) and (folders := installed_from_checkout(repository)):
        yield (
            f"Your environment has an editable install of {listed(folders)}. PYTHONPATH puts the "
            "worktree first, but tests that load it in any other way get your checkout's code."
        )
    if settings.executor != "local":
        modules = [found.path for found in submodules(repository, repository.head())]
        if unsent := [*repository.extras, *modules]:
            yield (
                f"Commands on the cluster get only committed files, so they lack {listed(unsent)}. "
                "Set `setup` to create what they need, or give --trust to run a detected setup."
            )
        if local := [name for name in ("ports", "pass_env") if name in settings.openings]:
            yield f"Commands on the cluster do not get this machine's {listed(local)}."

"""Becoming a session's engine, for as long as it has work."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator

from workbench import events, regions
from workbench.cluster.client import Cluster, check_executor
from workbench.config import trust
from workbench.config.files import external_programs
from workbench.config.resolve import Flags, check_models, revised_settings
from workbench.control.project import Project
from workbench.engine.loop import Engine
from workbench.engine.runtime.context import Context
from workbench.events import RunOptions
from workbench.events.settings import Settings
from workbench.sessions.live import Observer
from workbench.sessions.log.journal import Journal
from workbench.sessions.log.lock import Busy, holding
from workbench.sessions.state.session import Status
from workbench.text import listed
from workbench.workspace.editable import installed_from_checkout
from workbench.workspace.refs import move_branch
from workbench.workspace.sandbox import Bubblewrap, Sandbox, choose_sandbox, why_unconfined
from workbench.workspace.submodules import submodules


def drive(
    project: Project,
    journal: Journal,
    how: RunOptions,
    observer: Observer,
    flags: Flags | None = None,
) -> None:
    """Run the session until it ends or pauses. Raises `Busy` if another engine has it."""
    with holding(project.store, journal.session):
        journal.refresh()
        state = journal.state
        settings = revised_settings(state.settings, state.runbook, flags or Flags())
        if state.status in (Status.DONE, Status.FAILED):
            if state.branch:  # its engine may have been killed before the branch caught up
                move_branch(project.repository, state.branch, state.head, state.plane.heads)
            return
        sandbox = choose_sandbox(settings.sandbox)
        check_executor(settings.executor)
        check_models(settings, state.runbook)
        if settings != state.settings:
            journal.append(events.SettingsChanged(settings=settings))
        _run(project, journal, how, observer, sandbox)
    # Whoever appended just now saw our lock, and counts on us to act.
    while not how.step and _has_new_work(journal):
        try:
            with holding(project.store, journal.session):
                if _has_new_work(journal):
                    _run(project, journal, how, observer, sandbox)
        except Busy:
            return


def _run(
    project: Project, journal: Journal, how: RunOptions, observer: Observer, sandbox: Sandbox
) -> None:
    settings, sandboxed = journal.state.settings, sandbox.confines
    trusted = how.trust or trust.is_remembered(journal.store.folder, settings, sandboxed=sandboxed)
    how = how.model_copy(
        update={"sandboxed": sandboxed, "trust": trusted, "regions": regions.RULES}
    )
    journal.listeners.append(observer.recorded)
    try:
        journal.append(events.SessionResumed(options=how))
        for text in _weaker_promises(project, settings, sandbox):
            if text not in journal.state.notices:
                journal.append(events.Noted(text=text))
        cluster = _cluster(project, journal, sandbox)
        context = Context.open(
            project.repository, journal, sandbox, observer, external_programs(), cluster
        )
        asyncio.run(Engine(journal, context).run())
    finally:
        journal.listeners.remove(observer.recorded)


def _cluster(project: Project, journal: Journal, sandbox: Sandbox) -> Cluster | None:
    """The user was asked nothing where commands are confined, so the nodes must confine them."""
    settings = journal.state.settings
    if settings.executor == "local":
        return None
    there = "require" if sandbox.confines else settings.sandbox
    return Cluster(project.repository, journal.session, there, settings.command_cpus)


def _has_new_work(journal: Journal) -> bool:
    journal.refresh()
    return journal.state.has_new_work


def _weaker_promises(project: Project, settings: Settings, sandbox: Sandbox) -> Iterator[str]:
    if why := why_unconfined(settings.sandbox):
        yield (
            f"There is no sandbox, because {why}. Commands can reach the network, and change "
            "your checkout and the log."
        )
    repository = project.repository
    if not isinstance(sandbox, Bubblewrap) and (folders := installed_from_checkout(repository)):
        yield (
            f"Your environment has an editable install of {listed(folders)}. PYTHONPATH puts the "
            "worktree first, but tests that load it in any other way get your checkout's code."
        )
    if settings.executor != "local":
        modules = [found.path for found in submodules(repository, repository.head())]
        if unsent := [*repository.extras, *modules]:
            yield (
                f"Commands on the cluster get only what is committed, so not {listed(unsent)}. "
                "A `setup` command can make what they need."
            )

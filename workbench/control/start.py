"""Starting a session. Everything is validated before anything is created."""

from __future__ import annotations

import secrets
from collections.abc import Iterator

from workbench import events
from workbench.cluster import check_executor
from workbench.config.detect import RepositoryFacts
from workbench.config.options import RunFlags
from workbench.config.resolve import (
    SessionConfig,
    check_models,
    load_validated_settings,
    models_of,
    unknown_roles,
)
from workbench.control.attaching import Files, attach, goal_added
from workbench.control.store import ProjectStore
from workbench.errors import WorkbenchError
from workbench.events.settings import Settings
from workbench.models.effort import effort_notice
from workbench.models.model import Model
from workbench.runbooks.model import Runbook
from workbench.sessions.log.journal import Journal
from workbench.text import counted, listed
from workbench.workspace.refs import Pin, branch_for
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import choose_sandbox

MAX_GOAL = 100_000


def start_session(
    project: ProjectStore, goal: str | None, flags: RunFlags, files: Files = ()
) -> Journal:
    project.check_writable()
    with project.repository.staged() as repository:
        return _start(project, repository, goal, flags, files)


def _start(
    project: ProjectStore, repository: Repository, goal: str | None, flags: RunFlags, files: Files
) -> Journal:
    head = base = repository.head()
    refuse_partial_clone(repository, head)
    uncommitted = repository.uncommitted()
    nested = repository.nested_repositories() if uncommitted else []
    uncommitted = [path for path in uncommitted if path.rstrip("/") not in nested]
    if uncommitted and flags.get("include_uncommitted"):
        base = repository.commit_uncommitted(head)
    facts = RepositoryFacts(repository, base)
    config = load_validated_settings(repository, facts, flags)
    goal = checked_goal(goal, config.loaded.runbook)
    check_runnable(config.settings, config.loaded.runbook)

    started = first_event(repository, config, new_id(), base)
    attached, left_out = attach(
        repository, started.session, config.settings, started.head_tree, goal, files
    )
    Pin(repository, started.session).keep_commit(base)
    texts = [*notices(facts, config), *_start_notices(started, config, head, uncommitted)]
    if nested:
        texts.append(f"Nested repositories that are not submodules are left out: {listed(nested)}.")
    noted = (events.Noted(text=text) for text in texts)
    added = goal_added(repository, goal, attached)
    return Journal.begin(project.store, started.session, started, added, *noted, *left_out)


def check_runnable(settings: Settings, runbook: Runbook) -> None:
    """Raise if this machine lacks the sandbox, the executor or a model that the settings name."""
    choose_sandbox(settings.sandbox)
    check_executor(settings.executor)
    check_models(settings, runbook)


def first_event(
    repository: Repository, config: SessionConfig, session: str, base: str
) -> events.SessionStarted:
    return events.SessionStarted(
        session=session,
        branch=branch_for(repository, session),
        base=base,
        head=base,
        head_tree=repository.objects.commit(base).tree,
        onto=repository.current_branch(),
        settings=config.settings,
        runbook=events.RunbookCopy(
            text=config.loaded.text,
            content=config.loaded.runbook.model_dump(mode="json", exclude_unset=True),
            path=config.runbook_path,
        ),
    )


def refuse_partial_clone(repository: Repository, head: str) -> None:
    """Raise if objects of `head` are missing. A worktree needs every file, and we never fetch."""
    if not repository.git.ask("config", "--get-regexp", r"^remote\..*\.promisor$"):
        return
    listing = repository.git.run("rev-list", "--objects", "--missing=print", f"{head}^{{tree}}")
    if missing := listing.text.count("\n?"):
        raise WorkbenchError(
            f"This is a partial clone, which lacks {counted(missing, 'object')} of HEAD.",
            "Run `git sparse-checkout disable` to fetch them.",
        )


def checked_goal(goal: str | None, runbook: Runbook) -> str:
    if not runbook.has_agents:
        goal = goal or runbook.description or runbook.name
    if not isinstance(goal, str) or not goal.strip():
        raise WorkbenchError(
            "There is no goal.", 'Say what you want, as in `workbench run "Add a --verbose flag"`.'
        )
    if len(goal) > MAX_GOAL:
        raise WorkbenchError(
            f"The goal is over {MAX_GOAL:,} characters.",
            "Commit the text as a file, and refer to that file in the goal.",
        )
    return goal


def new_id() -> str:
    """Return a new session id. It starts with a letter, so that it is never taken for a number."""
    return secrets.choice("abcdef") + secrets.token_hex(4)[1:]


def notices(facts: RepositoryFacts, config: SessionConfig) -> Iterator[str]:
    """Yield notices about what will not work in this repository as the user may expect."""
    if filters := sorted(set(facts.filters().values())):
        lfs = " In the sandbox, commands see the LFS content that you have fetched."
        yield (
            f"Git filters ({listed(filters)}) do not run in worktrees, so agents cannot write "
            f"their files, and read them as git stores them.{lfs if 'lfs' in filters else ''}"
        )
    if empty := facts.unfetched_submodules():
        yield (
            f"These submodules are empty in worktrees: {listed(empty)}. "
            "Run `git submodule update --init` to fetch them."
        )
    if roles := unknown_roles(config.settings, config.loaded.runbook):
        yield f"[models] names {listed(roles)}, but this runbook has no such role."


def _start_notices(
    started: events.SessionStarted, config: SessionConfig, head: str, uncommitted: list[str]
) -> Iterator[str]:
    """Yield notices about how this session starts. `head` is the user's HEAD."""
    if not config.settings.test and config.loaded.runbook.task_stages:
        yield "No test command was found, so work will land as 'not tested'. Give one with --test."
    for name in sorted(models_of(config.settings, config.loaded.runbook)):
        if notice := effort_notice(Model.named(name, config.settings)):
            yield notice
    if started.base != head:
        yield f"The session's first commit holds your changes to {listed(uncommitted, 4)}."
    elif uncommitted:
        yield (
            "The session starts from HEAD, without your uncommitted changes to "
            f"{listed(uncommitted, 4)}. Use --include-uncommitted to include them."
        )
    if not started.branch:
        yield "You have a branch named 'workbench', so this session has no branch of its own."

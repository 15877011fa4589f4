"""Describing what `apply` and `push` would deliver, without changing anything."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

from workbench.audit.export.pull_request import pull_request
from workbench.audit.replay import Replay
from workbench.control.deliver.provenance import Provenance, starting_commit
from workbench.errors import Failed
from workbench.events.trailers import split_trailers
from workbench.sessions.log.journal import Journal
from workbench.sessions.log.store import Store
from workbench.sessions.state.session import State
from workbench.sessions.state.titles import session_title
from workbench.workspace.repository import Repository

_MAX_BRANCH = 40


@dataclass(frozen=True)
class DeliveredCommit:
    id: str
    subject: str
    message: str
    """The whole message, without workbench's trailers. A push may have reworded it."""
    is_applied: bool


@dataclass(frozen=True)
class Size:
    paths: list[str]
    added: int
    removed: int


@dataclass(frozen=True)
class Delivery:
    target: str | None
    """The branch that `apply` would change, or None if no branch is checked out."""
    remote: str | None
    """The remote that `push` would use, or None if the user must name one."""
    remotes: list[str]
    branch: str
    """The branch that `push` would publish."""
    base_branch: str | None
    """The branch that a pull request would be merged into."""
    title: str
    commits: list[DeliveredCommit]
    """The session's own commits, the oldest first."""
    size: Size
    """The size of all the work, which is what `push` publishes."""
    unapplied: Size
    """The size of the part that `apply` would bring."""
    pull_request: str | None
    """The address of the pull request that an earlier push opened."""
    _describe: Callable[[], str] = field(repr=False, compare=False)

    @cached_property
    def body(self) -> str:
        """The text of the pull request. The first use verifies the log, so it takes longer."""
        return self._describe()


def delivery(repository: Repository, journal: Journal) -> Delivery:
    state, objects, mine = journal.state, repository.objects, repository.head()
    provenance = Provenance(repository, journal.store, state, mine)
    start = unapplied = starting_commit(repository, state)
    with suppress(Failed):  # `apply` explains why the two cannot be told apart
        unapplied = provenance.base
    lacking = set(repository.git.run("rev-list", state.head, "--not", unapplied).text.split())
    commits = []
    for name in own_commits(repository, state, provenance):
        text = state.reworded.get(name) or split_trailers(objects.commit(name).message)[0]
        commits.append(DeliveredCommit(name, text.partition("\n")[0], text, name not in lacking))
    remotes = repository.git.run("remote").text.split()
    return Delivery(
        target=repository.current_branch(),
        remote=default_remote(repository, state, remotes),
        remotes=remotes,
        branch=default_branch(repository, state),
        base_branch=state.onto,
        title=state.name or session_title(state),
        commits=commits,
        size=_size(repository, start, state.head),
        unapplied=_size(repository, unapplied, state.head),
        pull_request=state.pull_request,
        _describe=partial(_body, repository, journal.store, state.session, state.seq),
    )


def own_commits(repository: Repository, state: State, provenance: Provenance) -> list[str]:
    """Return the commits that the session made, with each after its parents."""
    synced = (task.task.chore for task in state.tasks.values() if task.task.chore)
    others = [chore.parent for chore in synced if chore.kind == "sync" and chore.parent]
    known = (starting_commit(repository, state), *provenance.users_tips, *others)
    order = ("--reverse", "--topo-order")
    return repository.git.run("rev-list", *order, state.head, "--not", *known, "--").text.split()


def default_remote(repository: Repository, state: State, remotes: list[str]) -> str | None:
    """Return the remote of the latest push, or else the one that `git push` would choose."""
    branch = f"branch.{state.onto}"
    keys = (f"{branch}.pushRemote", "remote.pushDefault", f"{branch}.remote")
    configured = (repository.git.ask("config", key) for key in keys)
    wanted = (*(push.remote for push in state.pushes[-1:]), *configured, "origin")
    only = remotes[0] if len(remotes) == 1 else None
    return next((name for name in wanted if name in remotes), only)


def default_branch(repository: Repository, state: State) -> str:
    """Return the branch of the latest push, or else an unused name made from the title."""
    if state.pushes:
        return state.pushes[-1].branch
    title = unicodedata.normalize("NFKD", state.name or session_title(state)).casefold()
    words = "-".join(re.findall(r"[a-z0-9]+", re.sub("['\u0300-\u036f]", "", title)))
    name = words if len(words) <= _MAX_BRANCH else words[: _MAX_BRANCH + 1].rsplit("-", 1)[0]
    patterns = (f"refs/heads/{name}", f"refs/remotes/*/{name}")
    if name and not repository.git.run("for-each-ref", "--count=1", *patterns).text:
        return name
    return f"{name or 'session'}-{state.session}"


def _body(repository: Repository, store: Store, session: str, seq: int) -> str:
    """Return the text of the pull request as of event `seq`, without its title."""
    replay = Replay(repository.objects)
    replay.run(store.lines(session, until=seq))
    return pull_request(replay).partition("\n\n")[2]


def _size(repository: Repository, before: str, after: str) -> Size:
    paths = [found.path for found in repository.objects.differences(before, after)]
    return Size(paths, *repository.objects.line_counts([(before, after)]))

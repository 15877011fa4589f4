"""Publishing a session's work as one branch of a remote, and as a pull request."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from workbench import events
from workbench.control.deliver.apply import caveats, signs_commits, squash_message
from workbench.control.deliver.delivery import Delivery, delivery
from workbench.control.deliver.provenance import Provenance, starting_commit
from workbench.errors import Failed, WorkbenchError
from workbench.events.evidence import FlagKind
from workbench.events.trailers import split_trailers
from workbench.sessions.log.journal import Journal
from workbench.sessions.narration import describe_note
from workbench.sessions.state.session import State
from workbench.sessions.state.wording import describe_flag
from workbench.text import choices, clip, counted, one_line
from workbench.workspace.git import GitError
from workbench.workspace.refs import Pin
from workbench.workspace.remotes import Remote, RemoteError
from workbench.workspace.repository import UNCOMMITTED, Repository
from workbench.workspace.secrets import Secrets

_MAX_TITLE, _MAX_BODY = 256, 65_000
"""GitHub's limits on a pull request."""


@dataclass(frozen=True)
class Pushed:
    remote: str
    branch: str
    commit: str
    is_changed: bool
    """False if the remote already had this commit."""
    warnings: list[str]
    notes: list[str]
    """The caveats that agents left for the user, each with its author."""
    pull_request: str | None = None
    """The pull request's URL, if one was requested."""
    is_new_pull_request: bool = False


@dataclass(frozen=True)
class PushRequest:
    """The arguments of `Session.push`."""

    branch: str | None
    remote: str | None
    squash: bool
    pr: bool
    draft: bool
    title: str | None
    body: str | None
    messages: Mapping[str, str]


def push(repository: Repository, journal: Journal, asked: PushRequest) -> Pushed:
    state, plan = journal.state, delivery(repository, journal)
    head, branch = state.head, plan.branch if asked.branch is None else asked.branch
    _validate(repository, state, plan, asked, branch)
    remote = _find_remote(repository, plan, asked.remote)
    warnings = _warnings(repository, state, plan, remote)
    if not asked.squash and Provenance(repository, journal.store, state, head).taken_out:
        asked = replace(asked, squash=True)
        warnings.append(
            "The work is squashed, to leave out commits that you removed from your branch."
        )
    _refuse_secrets(repository, state, remote, branch, squash=asked.squash)
    commit = _commit_to_push(repository, state, plan, asked)
    try:
        branches = remote.branches()
        if asked.branch is None and not state.pushes and branches.get(branch, commit) != commit:
            branch = f"{branch}-{state.session}"
        found = branches.get(branch)
        kept = _commit_to_keep(repository, state, remote, branch, found, commit)
        if found != commit:
            remote.push(commit, branch, found)
    except RemoteError as error:
        raise Failed(
            f"Could not push to {remote.name}: {error.cause}",
            "Nothing is lost. Fix that, then push again. git cannot ask for a password here, so "
            "it needs a credential helper or an ssh agent.",
        ) from error
    record = events.SessionPushed(
        remote=remote.name,
        branch=branch,
        head=head,
        commit=commit,
        kept=kept,
        messages=dict(asked.messages),
    )
    if state.pushes[-1:] != [record]:
        journal.append(record)
    notes = [describe_note(note) for note in state.notes]
    pushed = Pushed(remote.name, branch, commit, found != commit, warnings, notes)
    if not asked.pr:
        return pushed
    base = state.onto if state.onto in branches else None
    return _with_pull_request(journal, remote, plan, asked, pushed, base)


def _validate(
    repository: Repository, state: State, plan: Delivery, asked: PushRequest, branch: str
) -> None:
    is_valid = branch.isprintable() and repository.git.ask("check-ref-format", "--branch", branch)
    if is_valid != branch or branch.startswith("refs/"):
        raise WorkbenchError(f"'{branch}' is not a valid branch name.", f"Try '{plan.branch}'.")
    own = [commit.id for commit in plan.commits]
    if unknown := [name for name in asked.messages if name not in own]:
        raise WorkbenchError(f"'{unknown[0]}' is not a commit of the session.", choices(own))
    if not all(
        text.strip() for text in (*asked.messages.values(), asked.title) if text is not None
    ):
        raise WorkbenchError("A title or a commit message is empty.", "Give some text.")
    if not (plan.size.paths or state.pushes):
        raise Failed("No change has landed, so there is nothing to push.", "Nothing was changed.")


def _find_remote(repository: Repository, plan: Delivery, name: str | None) -> Remote:
    if not plan.remotes:
        raise WorkbenchError(
            "This repository has no remote.", "Add one with `git remote add origin URL`."
        )
    if not (name := plan.remote if name is None else name):
        raise WorkbenchError(
            "This repository has several remotes, so --remote is required.", choices(plan.remotes)
        )
    if name not in plan.remotes:
        raise WorkbenchError(f"There is no remote '{name}'.", choices(plan.remotes))
    return Remote(repository, name)


def _refuse_secrets(
    repository: Repository, state: State, remote: Remote, branch: str, *, squash: bool
) -> None:
    """Raise if a secret would be published. A squashed commit has only what is in the head."""
    flags = [flag for flag in state.flags if flag.kind is FlagKind.SECRET]
    if flags and squash:
        secrets = Secrets(repository, state.settings.key_variables)
        flags = [
            flag
            for flag in flags
            for name, _, path in (subject.partition(" in ") for subject in flag.subjects)
            if (content := repository.objects.file(state.head, path))
            and name in secrets.names_in(content.decode(errors="replace"))
        ]
    if flags:
        raise Failed(
            f"Nothing was pushed. {describe_flag(flags[0])}",
            "Remove it with `workbench reject`, then push with --squash. If it is not a secret, "
            "run "
            f"`git push {remote.name} {state.head[:12]}:refs/heads/{branch}`.",
        )


def _commit_to_push(
    repository: Repository, state: State, plan: Delivery, asked: PushRequest
) -> str:
    """Return the head, or a copy of it that is squashed, reworded or signed."""
    with repository.staged() as staged:
        objects, signed = staged.objects, signs_commits(repository)
        copies: dict[str, str] = {}
        try:
            if asked.squash:
                message = squash_message(repository, state, asked.title, asked.body)
                parents = [starting_commit(repository, state)]
                copies[state.head] = objects.copy_commit(
                    state.head, parents, message, signed=signed
                )
            for commit in () if asked.squash else plan.commits:
                old = objects.commit(commit.id)
                text, trailers = split_trailers(old.message)
                wanted = asked.messages.get(commit.id, commit.message).strip()
                parents = [copies.get(parent, parent) for parent in old.parents]
                if signed or wanted != text or parents != list(old.parents):
                    message = f"{wanted}\n\n{trailers}".strip() + "\n"
                    copies[commit.id] = objects.copy_commit(
                        commit.id, parents, message, signed=signed
                    )
        except GitError as error:
            hint = "Nothing was pushed. Fix what git reports, then push again."
            raise Failed(f"Could not make the commit: {error.message}", hint) from error
        if copies:
            Pin(staged, state.session).keep_commit(copies[state.head])
        return copies.get(state.head, state.head)


def _commit_to_keep(
    repository: Repository, state: State, remote: Remote, branch: str, found: str | None, new: str
) -> str | None:
    """Return the branch's latest commit that this session did not push. Raise if `new` lacks it."""
    ours = {p.commit: p.kept for p in state.pushes if (p.remote, p.branch) == (remote.name, branch)}
    kept = ({new: None} | ours).get(found, found) if found else None
    if kept and not repository.contains(new, kept):
        raise Failed(
            f"{remote.name} has commits on {branch} that this session did not push, and they "
            "would be lost, so nothing was pushed.",
            "Choose another name with --branch, or merge those commits: `git fetch "
            f"{remote.name}`, "
            f"`workbench sync {state.session} --onto {remote.name}/{branch}`, then `resume`.",
        )
    return kept


def _with_pull_request(
    journal: Journal,
    remote: Remote,
    plan: Delivery,
    asked: PushRequest,
    pushed: Pushed,
    base: str | None,
) -> Pushed:
    """Open a pull request, or update the existing one with any title or body that is given."""
    title = asked.title and one_line(asked.title, _MAX_TITLE)
    body = asked.body and clip(asked.body, _MAX_BODY)
    url = existing = remote.find_pull_request(pushed.branch)
    try:
        if not url:
            body = clip(plan.body, _MAX_BODY) if body is None else body
            url = remote.open_pull_request(
                pushed.branch, base, title or plan.title, body, draft=asked.draft
            )
        elif title or body is not None:
            remote.edit_pull_request(url, title, body)
    except RemoteError as error:
        raise Failed(
            f"The branch {pushed.branch} is on {remote.name}, but its pull request was not "
            f"{'edited' if existing else 'opened'}: {error.cause}",
            f"{error.hint or 'Check `gh auth status`.'} Then push with --pr again, or use the "
            f"website and the text from `workbench export {journal.session} --format pr -o -`.",
        ) from error
    if url != journal.state.pull_request:
        journal.append(events.PullRequestOpened(url=url))
    return replace(pushed, pull_request=url, is_new_pull_request=not existing)


def _warnings(repository: Repository, state: State, plan: Delivery, remote: Remote) -> list[str]:
    warnings, tracking = [], f"--remotes={remote.name}"
    if repository.git.ask("rev-parse", tracking):
        start = starting_commit(repository, state)
        if unpushed := int(
            repository.git.run("rev-list", "--count", start, "--not", tracking).text
        ):
            warnings.append(
                f"The branch includes {counted(unpushed, 'commit')} that you had not pushed."
            )
    if any(commit.subject == UNCOMMITTED for commit in plan.commits):
        warnings.append("The branch includes what you had not committed when the session started.")
    return warnings + caveats(state, "Push")

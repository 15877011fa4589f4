"""Finding the step that wrote a line of code."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from workbench import events
from workbench.audit.invariants import Writing
from workbench.errors import Failed, WorkbenchError
from workbench.events.agents import Parent
from workbench.events.intents import Intent
from workbench.events.messages import ToolCall
from workbench.events.records import Record
from workbench.events.trailers import Squash, Trailers
from workbench.events.value import Value
from workbench.regions.parse.outline import split_lines
from workbench.sessions.log.journal import history
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.session import State
from workbench.text import one_line
from workbench.workspace.repository import Repository

_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_NOT_APPLIED = "For work that is not applied yet, add `--session last`."


class Origin(Value):
    """The step that wrote a line. Its JSON is public."""

    session: str
    task: str
    agent: str | None
    seq: int
    line: str
    commit: str
    goal: str | None
    title: str
    intent: Intent | None
    step: str
    edited: bool = False
    """Whether the user edited the call. If so, `step` has the edited arguments."""
    reply_seq: int | None
    reply: str | None
    reply_agent: str | None = None
    """The agent that gave the reply. For a call that came with the plan, this is the planner."""
    fork: str
    """The command that starts a new session just before the model chose this step."""


@dataclass(frozen=True)
class _Place:
    """A line of a file in a commit or a tree, counted from 0."""

    tree: str
    path: str
    row: int


@dataclass(frozen=True)
class _Step:
    before: str
    origin: Origin | None
    """The step's origin, or None for a rebase or a merge, which writes no line of its own."""


@dataclass
class _Trail:
    """The steps that led to one of a task's landings."""

    task: TaskRun | None = None
    tree: str | None = None
    steps: list[_Step] = field(default_factory=list)
    """Each change to its tree, since it was admitted."""
    replies: dict[str, Record] = field(default_factory=dict)
    """The reply that holds each agent's latest calls."""
    plans: dict[int, Record] = field(default_factory=dict)
    """The reply that holds each plan, by the event that accepted the plan."""
    calls: dict[str, ToolCall] = field(default_factory=dict)
    """Each agent's next call, as of the event before."""

    def see_reply(self, record: Record) -> None:
        match record.event:
            case events.ModelReplied(agent=str(name)):
                self.replies[name] = record
            case events.ToolFinished(agent=str(name), preview=str()):
                self.plans[record.seq] = self.replies[name]
            case events.AgentBriefed(agent=str(name), parent=Parent(runs_calls=True, seq=seq)):
                self.replies[name] = self.plans[seq]

    def see(self, session: str, state: State, record: Record, task: TaskRun) -> None:
        event = record.event
        if task is not self.task or task.tree is None:  # planned again, or reopened
            self.steps = []
        elif self.tree and task.tree != self.tree:
            origin = _origin(session, state, record, self) if isinstance(event, Writing) else None
            self.steps.append(_Step(self.tree, origin))
        self.task, self.tree = task, task.tree
        if (agent := state.agents.get(event.agent or "")) and agent.pending:
            self.calls[agent.name] = agent.pending[0]


def why(
    repository: Repository,
    logs: Callable[[Trailers], tuple[str, Iterable[str]]],
    path: str,
    line: int,
    at: str | None,
) -> Origin:
    """Return the step that wrote a line of the commit `at`, or of the checkout if that is None.

    `logs` finds the log of a landing.
    """
    place = _blame(repository, path, line, at)
    message = repository.objects.commit(place.tree).message
    if squash := Squash.of(message):
        if not (head := repository.find_commit(squash.head)):
            raise Failed(
                f"That line comes from session {squash.session}, whose commits are missing.",
                "If the session ran in another clone, run `why` there. Otherwise it was deleted.",
            )
        if inner := _find(repository, place, head):
            return why(repository, logs, inner.path, inner.row + 1, head)
    for trailers in _landings_in(message):
        session, lines = logs(trailers)
        state, trail = _trail(session, lines, trailers)
        task = trail.task
        # A line that the landed tree lacks is another task's, or was amended into the commit.
        if not (task and task.landing and (landed := _find(repository, place, task.landing.tree))):
            continue
        if origin := _writer(repository, landed, trail):
            text = _lines(repository, place.tree, place.path)[place.row].decode(errors="replace")
            return origin.model_copy(update={"line": text.rstrip(), "commit": place.tree})
        if (chore := task.task.chore) and chore.kind == "revert":
            before = state.base  # a rejected hunk goes back to that
            if chore.reverts:
                before = repository.objects.commit(state.tasks[chore.reverts].commits[0]).parents[0]
            if restored := _find(repository, landed, before):
                return why(repository, logs, restored.path, restored.row + 1, before)
        raise Failed(
            f"No step wrote that line. It comes from merging task {task.id} of session {session}.",
            f"`git show {place.tree[:8]}` shows that landing.",
        )
    subject = one_line(message.partition("\n")[0])
    raise Failed(
        f"No session wrote that line. It comes from commit {place.tree[:8]}: {subject}",
        f"`git show {place.tree[:8]}` shows that commit.",
    )


def _landings_in(message: str) -> list[Trailers]:
    """Return the landings, the last first. A squash joins several messages, and may indent them."""
    paragraphs = re.sub(r"(?m)^[ \t]+|\r", "", message).split("\n\n")
    return [found for text in reversed(paragraphs) if (found := Trailers.of(f"\n{text}"))]


def _blame(repository: Repository, path: str, line: int, at: str | None) -> _Place:
    where = [at] if at else []
    options = ("--porcelain", "--ignore-revs-file=", "--no-textconv", f"-L{line},{line}")
    reply = repository.git.attempt("blame", *options, *where, "--", path)
    if reply.status or not reply.output:
        hint = f"Give a tracked file, and one of its lines. {'' if at else _NOT_APPLIED}".strip()
        said = reply.errors.removeprefix("fatal: ")
        raise WorkbenchError(f"{path}:{line} was not found: {said}.", hint)
    first, *rest = reply.text.split("\n")
    commit, number, *_ = first.split()
    if not commit.strip("0"):
        raise Failed("That line is not committed.", _NOT_APPLIED)
    then = next(row.removeprefix("filename ") for row in rest if row.startswith("filename "))
    return _Place(commit, path if then.startswith('"') else then, int(number) - 1)


def _trail(session: str, lines: Iterable[str], landing: Trailers) -> tuple[State, _Trail]:
    trail = _Trail()
    of_candidates: dict[int, _Trail] = {}
    for record, state in history(lines):
        trail.see_reply(record)
        event, task = record.event, state.tasks.get(landing.task)
        for candidate in task.competing if task else ():
            own = of_candidates.setdefault(candidate.number, _Trail(replies=trail.replies))
            own.see(session, state, record, candidate)
        if isinstance(event, events.CandidateChosen) and task and event.task == task.id:
            trail.steps, trail.tree = trail.steps + of_candidates[event.winner].steps, task.tree
        if task:
            trail.see(session, state, record, task)
        if record.seq == landing.seq:
            break
    return state, trail


def _origin(session: str, state: State, record: Record, trail: _Trail) -> Origin:
    """Return an event's origin, without the line and its commit, which are known only later."""
    event, task = record.event, state.task_of(record.event)
    goal, grant = state.goal_of(task), state.plane.grants.get(task.id)
    reply, call = trail.replies.get(event.agent or ""), trail.calls.get(event.agent or "")
    said = reply.event if reply and isinstance(reply.event, events.ModelReplied) else None
    command = event.command if isinstance(event, events.CommandFinished) else "the user's shell"
    return Origin(
        session=session,
        task=task.id,
        agent=event.agent,
        seq=record.seq,
        line="",
        commit="",
        goal=goal.text if goal else None,
        title=task.task.title,
        intent=grant.intent if grant else None,
        step=f"{call.name} {call.arguments}" if call else command,
        edited=bool(said and call not in said.calls),
        reply_seq=reply.seq if reply else None,
        reply=said.text if said else None,
        reply_agent=said.agent if said else None,
        fork=f"workbench fork {session} --at {(reply or record).seq - 1}",
    )


def _writer(repository: Repository, place: _Place, trail: _Trail) -> Origin | None:
    """Return the step that added a line, by following the line back from the landed tree."""
    for step in reversed([*trail.steps, _Step(trail.tree or place.tree, None)]):
        if step.origin is None:
            found = _find(repository, place, step.before)
            place = found or _follow(repository, place, step.before, rewritten=True) or place
        elif earlier := _follow(repository, place, step.before):
            place = earlier
        else:
            return step.origin
    return None


def _follow(
    repository: Repository, place: _Place, tree: str, *, rewritten: bool = False
) -> _Place | None:
    """Return the same line in another tree or, if it may be `rewritten`, the one in its place."""
    shift = 0
    for old, new in _hunks(repository, place.tree, tree, place.path):
        if place.row < old.start:
            break
        if place.row in old:
            here, there = (_lines(repository, name, place.path) for name in (place.tree, tree))
            # To git, a line changes when it gains or loses the file's final newline.
            same = [row for row in new if there[row] == here[place.row]]
            nearest = [new[min(place.row - old.start, len(new) - 1)]] if rewritten and new else []
            return next((_Place(tree, place.path, row) for row in same or nearest), None)
        shift = new.stop - old.stop
    return _Place(tree, place.path, place.row + shift)


def _hunks(
    repository: Repository, before: str, after: str, path: str
) -> Iterator[tuple[range, range]]:
    """Yield the rows that each change to a file replaces, with the rows that replace them."""
    if repository.objects.leaf(before, path) == repository.objects.leaf(after, path):
        return
    command = ("diff-tree", "-r", "--text", "-U0", before, after, "--", f":(literal){path}")
    patch = repository.git.run(*command, env={"GIT_DIFF_OPTS": ""}).output
    for hunk in _HUNK.finditer(patch):
        yield _rows(*hunk.group(1, 2)), _rows(*hunk.group(3, 4))


def _rows(line: bytes, count: bytes | None) -> range:
    """Return one side of a hunk's header as rows. An empty side names the line before it."""
    length = 1 if count is None else int(count)
    start = int(line) - 1 if length else int(line)
    return range(start, start + length)


def _find(repository: Repository, place: _Place, tree: str) -> _Place | None:
    """Return the same line in another tree, even if a merge has moved it within the file."""
    if found := _follow(repository, place, tree):
        return found
    here, there = (_lines(repository, name, place.path) for name in (place.tree, tree))
    text = here[place.row]
    return _Place(tree, place.path, there.index(text)) if text in there else None


def _lines(repository: Repository, tree: str, path: str) -> list[bytes]:
    entry = repository.objects.leaf(tree, path)  # a link has a line too
    content = repository.objects.read(entry.id) if entry else b""
    return [line.rstrip(b"\n") for line in split_lines(content)]

"""Saved summaries, so that listing sessions does not fold every log.

They are a cache. One that is missing, damaged, out of date or written by other code is ignored.
"""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from workbench import events
from workbench.errors import WorkbenchError
from workbench.events.records import hash_in
from workbench.events.value import Value
from workbench.sessions.log.checkpoints import FINGERPRINT
from workbench.sessions.log.store import Store
from workbench.sessions.state.session import State
from workbench.sessions.summary import Summary
from workbench.text import printable
from workbench.workspace.files import replacing
from workbench.workspace.history import Comparison


class Traces(Value):
    """The signs that a branch has all of a session's work. Any one of them is enough."""

    commits: tuple[str, ...] = ()
    """Each commit that has all of the work. There are none if nothing has landed."""
    trees: tuple[str, ...] = ()
    """The trees of those commits."""
    landings: tuple[tuple[str, str], ...] = ()
    """The session and the task in the trailers of each commit. A rebase keeps those."""

    @classmethod
    def of(cls, state: State) -> Traces:
        tasks = [
            task
            for task in state.tasks.values()
            if task.commits and not (task.task.chore and task.task.chore.kind == "sync")
        ]
        if state.head == state.base or not (tasks or state.parents):
            return cls()
        order = state.plane.heads
        last = max((order[task.commits[-1]] for task in tasks), default=0)
        heads = [head for head, place in order.items() if place >= last]
        deliveries: list[events.SessionApplied | events.SessionPushed]
        deliveries = [*state.applied, *state.pushes]
        return cls(
            commits=(*heads, *(each.commit for each in deliveries if each.head in heads)),
            trees=tuple(state.trees[head] for head in heads),
            landings=tuple((each.session, task.id) for task in tasks for each in task.landings),
        )


class SavedSummary(Value):
    summary: Summary
    comparison: Comparison
    """The input for `Summary.behind`. The count is not saved, since the user's branch moves."""
    traces: Traces
    """The input for `Summary.applied`, which is not saved for the same reason."""
    text: str
    """The text to search, in folded case."""
    hash: str
    fingerprint: str = FINGERPRINT

    @classmethod
    def of(cls, state: State, summary: Summary) -> SavedSummary:
        return cls(
            summary=summary,
            comparison=comparison_for(state),
            traces=Traces.of(state),
            text=printable("\n".join([state.session, state.name or "", *state.texts])).casefold(),
            hash=state.hash,
        )


class SavedSummaries:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._folder = store, folder

    def load(self, session: str) -> SavedSummary | None:
        """Return the session's saved summary, if no event has been appended since it was made."""
        with suppress(OSError, ValueError):
            saved = SavedSummary.model_validate_json(self._path(session).read_bytes())
            lines = self._store.lines(session, after=saved.summary.seq - 1)
            is_current = hash_in(next(lines, "")) == saved.hash and not any(lines)
            if is_current and saved.fingerprint == FINGERPRINT:
                return saved
        return None

    def save(self, session: str, saved: SavedSummary) -> None:
        with suppress(OSError, ValueError, WorkbenchError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with replacing(self._path(session)) as file:
                file.write(saved.model_dump_json().encode())

    def remove(self, session: str) -> None:
        self._path(session).unlink(missing_ok=True)

    def _path(self, session: str) -> Path:
        return self._folder / f"{session.encode().hex()}.json"  # a store may hold any name


def comparison_for(state: State) -> Comparison:
    """Return the user's branch, and the commits whose history the session has."""
    branch = f"refs/heads/{state.onto}" if state.onto else "HEAD"
    return Comparison(branch, (state.head, *(applied.commit for applied in state.applied)))

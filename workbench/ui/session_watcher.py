"""Following all of a repository's sessions, and announcing those that begin to need the user."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from workbench import Summary
from workbench.errors import WorkbenchError
from workbench.events import Reason
from workbench.sessions.lineage import origin
from workbench.sessions.state.session import Status
from workbench.text import one_line
from workbench.ui.backend import Backend
from workbench.ui.file_watcher import FileWatcher

_REST_SECONDS = 1.5
"""The least time between two listings, which leaves a busy store's changes to pile up."""
_POLL_SECONDS = 5.0
"""How often running sessions are checked. A killed engine changes no file that could be watched."""
_STOPS = {
    Reason.BREAKPOINT: "It has stopped at a breakpoint.",
    Reason.BUDGET: "It has reached a limit.",
    Reason.PROVIDER: "Its model is not responding.",
    Reason.BLOCKED: "It is blocked.",
    Reason.INTERRUPTED: "Its engine has stopped.",
}


def need_of(summary: Summary) -> str | None:
    """Return the question that a session asks, or why it stopped without being told to."""
    if summary.question or summary.reason not in _STOPS:
        return summary.question
    return f"{_STOPS[summary.reason]} {summary.detail or ''}".strip()


def title_of(summary: Summary) -> str:
    """Return a session's name or its first goal. A fork also says where it began."""
    is_bare_fork = summary.forked_at and summary.goals and not summary.name
    title = f"{origin(summary)}: {one_line(summary.goals[0])}" if is_bare_fork else origin(summary)
    return title or summary.session


class SessionWatcher:
    def __init__(
        self,
        backend: Backend,
        *,
        on_change: Callable[[], object],
        on_need: Callable[[Summary, str], object],
        on_error: Callable[[str], object],
    ) -> None:
        """`on_need` is not called for what a session needed already when the app was opened."""
        self._backend = backend
        self._on_change, self._on_need, self._on_error = on_change, on_need, on_error
        self.summaries: Sequence[Summary] = ()
        """Every session, the newest first."""
        self.needs: dict[str, tuple[Summary, str]] = {}
        """Each session that needs the user, with what it needs, by its id."""
        self.has_listed = False
        self._error: str | None = None

    async def follow(self, turn: Callable[[], Awaitable[None]]) -> None:
        """List the sessions whenever the store changes. Each listing first waits for `turn`."""
        touched = asyncio.Event()
        watch = FileWatcher(touched.set, settle=0.3)
        try:
            while True:
                touched.clear()
                watch.cover([self._backend.repository.store_folder])  # it may have been made since
                await turn()
                await self.refresh()
                await asyncio.sleep(_REST_SECONDS)
                is_busy = any(one.status is Status.RUNNING for one in self.summaries)
                with suppress(TimeoutError):
                    async with asyncio.timeout(_POLL_SECONDS if is_busy else None):
                        await touched.wait()
        finally:
            watch.close()

    async def refresh(self) -> None:
        """List the sessions now. An error is reported once, and the last listing is kept."""
        try:
            summaries, self._error = await self._backend.inbox(), None
        except (WorkbenchError, OSError) as error:
            if self._error != str(error):
                self._error = str(error)
                self._on_error(self._error)
            return
        if self.has_listed and summaries == self.summaries:
            return
        before = {id: need for id, (_, need) in self.needs.items()}
        self.summaries = summaries
        self.needs = {one.session: (one, need) for one in summaries if (need := need_of(one))}
        for id, (summary, need) in self.needs.items():
            # A new fork only repeats its parent's question.
            if self.has_listed and need != before.get(id) and summary.reason is not Reason.FORKED:
                self._on_need(summary, need)
        self.has_listed = True
        self._on_change()

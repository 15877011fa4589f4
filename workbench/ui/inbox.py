"""The inbox: every session, grouped by what the user has to do about it."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, time
from functools import partial

from rich.text import Text
from textual.app import ComposeResult

from workbench import Summary
from workbench.sessions.state.runs import TaskStatus
from workbench.sessions.state.session import Status
from workbench.sessions.summary import spending, status_of
from workbench.text import counted, dollars, listed, one_line
from workbench.ui.base import BaseApp, background
from workbench.ui.dialogs import ask
from workbench.ui.finder import Finder, section
from workbench.ui.keys import Section
from workbench.ui.marks import session_mark
from workbench.ui.navigation import open_session
from workbench.ui.render import Spread, line
from workbench.ui.session_watcher import SessionWatcher, need_of, title_of
from workbench.ui.widgets.bar import Bar, hints, keys
from workbench.ui.widgets.rows import Row

_NEEDS_YOU, _RUNNING, _UNAPPLIED, _PAUSED, _ENDED = _GROUPS = (
    "Needs you",
    "Running",
    "Not applied",
    "Paused",
    "Ended",
)


class Inbox(Finder):
    """A dialog that returns the id of the chosen session. It follows the sessions as they run."""

    BINDINGS = [Section.INBOX.bind("ctrl+r", "rename", "rename", "Give the session a name")]

    def __init__(self, watcher: SessionWatcher, current: str | None) -> None:
        super().__init__("Inbox", "Search names, goals, tasks, messages and changed files")
        self._watcher, self._current = watcher, current
        self._totals = Bar()

    def compose_inside(self) -> ComposeResult:
        yield self._totals
        yield from super().compose_inside()

    def begin(self) -> None:
        super().begin()
        self._show_totals()
        if self._current and self._watcher.needs.keys() <= {self._current}:
            self.rows.select(self._current)
            self.moved()
        self.keys.show(
            hints({"↑↓": "move"}) + keys(self, ["open", "rename"]), keys(self, ["back close"])
        )
        self.run_background(self._watcher.refresh())  # the user's branch may have moved

    def sessions_changed(self) -> None:
        self._show_totals()
        self.show_rows()

    def found(self) -> Sequence[Row]:
        fitting = self.workbench.backend.project.listed_sessions(self.sought)
        groups: dict[str, list[Row]] = {group: [] for group in _GROUPS}
        for summary in self._watcher.summaries:
            if summary.session in fitting:
                head = partial(_head, summary, is_open=summary.session == self._current)
                groups[_group_of(summary)].append(Row(head, key=summary.session))
        rows: list[Row] = []
        for group, members in groups.items():
            rows += section(f"{group} ({len(members)})", members, is_first=not rows)
        empty = "No session matches those words." if self.sought else "There are no sessions yet."
        return rows or [Row(line((empty if self._watcher.has_listed else "Reading…", "muted")))]

    def moved(self) -> None:
        self.say(*_details(summary) if (summary := self._selected) else ())

    def choose(self, row: Row) -> None:
        self.close(row.key)

    @background
    async def action_rename(self) -> None:
        self.on_text_area_changed()
        if not (summary := self._selected):
            return
        backend = self.workbench.backend

        async def accept(name: str) -> None:
            await backend.rename(summary.session, name)
            await self._watcher.refresh()

        about = f"A name for session {summary.session}. Leave it empty to show the goal instead."
        await ask(self.workbench, "Rename", summary.name or "", about, accept)

    @property
    def _selected(self) -> Summary | None:
        key = self.rows.current.key if self.rows.current else None
        return next((one for one in self._watcher.summaries if one.session == key), None)

    def _show_totals(self) -> None:
        summaries = self._watcher.summaries
        if not self._watcher.has_listed:
            return
        midnight = datetime.combine(datetime.now().date(), time()).astimezone()
        today = sum(summary.cost_since(midnight) for summary in summaries)
        unapplied = sum(summary.applied is False for summary in summaries)
        parts = [
            line(counted(len(summaries), "session")),
            line((f"{len(self._watcher.needs)} waiting for you", "warning")),
            line(f"{unapplied} not applied"),
        ]
        counts = (1, len(self._watcher.needs), unapplied)
        shown = line((" · ", "muted")).join(p for p, n in zip(parts, counts, strict=True) if n)
        self._totals.show(line("   ", shown), line(("Today ", "muted"), dollars(today), " "))


def _group_of(summary: Summary) -> str:
    if need_of(summary):
        return _NEEDS_YOU
    if summary.status is Status.RUNNING:
        return _RUNNING
    if summary.applied is False:
        return _UNAPPLIED
    return _PAUSED if summary.status is Status.PAUSED else _ENDED


def _head(summary: Summary, *, is_open: bool) -> Spread:
    mark, style = session_mark(summary)
    title = line((f"{mark} ", style), (title_of(summary), "title" if is_open else ""))
    usage = summary.own_usage
    cost = "no price" if usage.calls and usage.cost_usd is None else dollars(usage.cost_usd or 0)
    when = _date(datetime.fromisoformat(summary.created_at).astimezone())
    return Spread(
        title, line((f" {_state(summary):<11}", style), (f"{when:>13}{cost:>9}", "muted"))
    )


def _state(summary: Summary) -> str:
    if summary.question:
        return "question"
    if summary.status is not Status.DONE:
        return summary.reason or summary.status
    if summary.applied and summary.head != summary.base:
        return "applied"
    return "pushed" if summary.pushed else "done"


def _date(moment: datetime) -> str:
    today = datetime.now().date()
    if moment.date() == today:
        return f"today {moment:%H:%M}"
    return f"{moment:%b %d %H:%M}" if moment.year == today.year else f"{moment:%Y-%m-%d}"


def _details(summary: Summary) -> list[Text]:
    """Return three lines about a session, so that the list keeps its height as the cursor moves."""
    facts = [status_of(summary), spending(summary.own_usage)]
    facts += [f"from {listed(summary.parents)}"] if summary.parents else []
    first = line((summary.session, "accent"), (f"  {' · '.join(facts)}", "muted"))
    goal = line(("Goal  ", "muted"), one_line(summary.goals[-1], 200) if summary.goals else "none")
    if need := need_of(summary):
        return [first, goal, line((one_line(need, 200), "warning"))]
    if summary.failure:
        return [first, goal, line((one_line(summary.failure, 200), "bad"))]
    landed = sum(task.status is TaskStatus.LANDED for task in summary.tasks)
    work = [f"{landed} of {counted(len(summary.tasks), 'task')} landed" if summary.tasks else ""]
    work += [summary.pull_request or (summary.pushed and f"pushed to {summary.pushed}") or ""]
    said = ", ".join(filter(None, work)) or one_line(summary.answer or "No tasks yet.", 200)
    return [first, goal, line(said)]


async def show_inbox(app: BaseApp, current: str | None = None) -> None:
    """Show the inbox, and open the session that is chosen there."""
    assert app.sessions
    chosen = await app.push_screen_wait(Inbox(app.sessions, current))
    if isinstance(chosen, str) and chosen != current:
        await open_session(app, chosen)

"""Two sessions side by side, from the event at which they diverge."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from textual.app import ComposeResult
from textual.containers import Horizontal

from workbench.audit.timeline import Moment
from workbench.sessions.summary import spending, status_of, summarise
from workbench.text import listed
from workbench.ui.base import BaseScreen
from workbench.ui.feed import Feed
from workbench.ui.keys import BACK, DETACH
from workbench.ui.patches import patch_rows
from workbench.ui.render import line
from workbench.ui.transcript import rows_of
from workbench.ui.views.chat import Column
from workbench.ui.widgets.bar import Bar
from workbench.ui.widgets.rows import Row, Rows


class ComparisonScreen(BaseScreen):
    BINDINGS = [BACK, DETACH]

    def __init__(self, first: Feed, second: Feed) -> None:
        super().__init__()
        self._feeds, self._columns = (first, second), (Column(), Column(is_beside=True))
        self._status, self._keys, self._code = Bar("status"), Bar("keys"), Rows(classes="pane")

    def compose(self) -> ComposeResult:
        chats = Horizontal(*self._columns, classes="pane")
        yield from (self._status, chats, self._code, self._keys)

    def on_resize(self) -> None:
        self._keys.show_keys(self, ["open", "search"], ["back"])

    def on_mount(self) -> None:
        first, second = self._feeds
        logs = (feed.timeline.moments for feed in self._feeds)
        shared = sum(one.hash == other.hash for one, other in zip(*logs, strict=False))
        parting = f"they share events 1 to {shared}" if shared else "they share no events"
        self._status.show(line((" Compare", "title"), f"  {parting}"))
        for feed, column in zip(self._feeds, self._columns, strict=True):
            summary = summarise(feed.state, has_engine=feed.has_engine)
            column.heading.show(line((f"   {feed.id}", "bold"), f"  {status_of(summary)}"))
            facts = (
                feed.state.settings.model or "no model",
                spending(summary.usage),
                f"landed {listed(task.id for task in feed.state.landed_work) or 'nothing'}",
            )
            rows = _by_agent(feed.timeline.moments[shared:])
            column.rows.show([*(Row(line((fact, "muted"))) for fact in facts), *rows])
            column.rows.action_top()
        self._code.border_title = f"Diff from {first.id} to {second.id}"
        self.run_exclusive(self._compare_code)

    async def _compare_code(self) -> None:
        heads = (feed.state.head for feed in self._feeds)
        patch = await asyncio.to_thread(
            patch_rows, self.workbench.backend.repository.objects, *heads
        )
        self._code.show(patch or [Row(line(("Both sessions have the same code.", "muted")))])

    def action_back(self) -> None:
        self.dismiss()

    action_detach = action_back


def _by_agent(moments: Sequence[Moment]) -> Iterator[Row]:
    """Group the steps by agent, so that both sides line up however the agents were interleaved."""
    lane_of = attrgetter("lane")
    for lane, steps in groupby(sorted(moments, key=lane_of), lane_of):
        if rows := [row for moment in steps for row in rows_of(moment)]:
            yield from [] if rows[0].gap else [Row(line((lane, "title")), gap=True)]
            yield from rows

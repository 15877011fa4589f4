"""The actions that audit, compare and delete sessions."""

from __future__ import annotations

import asyncio
import sys
from functools import partial
from pathlib import Path
from typing import Literal, cast

from workbench import ExportFormat, ReplayReport
from workbench.errors import Contested, WorkbenchError
from workbench.events import CustomizationsLoaded
from workbench.sessions.summary import summarise
from workbench.text import counted
from workbench.ui.base import BaseScreen, background
from workbench.ui.dialogs import Dialog, ask, choose, confirm, wait_for
from workbench.ui.feed import Feed
from workbench.ui.inbox import show_inbox
from workbench.ui.keys import LOADED, SESSIONS, Need, Section
from workbench.ui.loaded import loaded_dialog
from workbench.ui.navigation import ShowHome, open_session
from workbench.ui.patches import hunk_rows
from workbench.ui.render import labelled, line, plain
from workbench.ui.session.comparison import ComparisonScreen
from workbench.ui.view_state import ViewState
from workbench.ui.welcome import session_rows
from workbench.ui.widgets.rows import Row

_WAYS_TO_RESOLVE = {
    "coder": "Have a coder resolve it",
    "ours": "Keep ours: this session's side of each conflict",
    "theirs": "Keep theirs: the other session's side of each conflict",
}
_EXPORTS: dict[ExportFormat, tuple[str, str]] = {
    "bundle": (".zip", "A bundle, which replays anywhere"),
    "html": (".html", "A web page of the audit"),
    "pr": (".md", "A pull request's text"),
    "atif": (".atif.json", "An ATIF trajectory"),
    "otlp": (".otlp.json", "An OpenTelemetry trace"),
}

_bind, _WRITABLE = Section.SESSION.bind, Need.REPOSITORY


class SessionActions(BaseScreen):
    """The mixin of `SessionScreen` that acts on the session as a whole."""

    BINDINGS = [
        SESSIONS,
        LOADED,
        _bind("N", "new_session", "new", "Start a new session", _WRITABLE),
        _bind("=", "compare", "compare", "Compare with another session, side by side", _WRITABLE),
        _bind("M", "merge", "merge", "Merge with another session", _WRITABLE),
        _bind("V", "verify", "verify", "Replay the session, and verify it"),
        _bind("R", "rerun", "rerun", "Verify the session, and run its checks again"),
        _bind(
            "X", "export", "export", "Write a bundle, web page, pull request or trace", _WRITABLE
        ),
        _bind("I", "learn", "learn", "Propose lessons for the runbook", _WRITABLE),
        _bind("D", "delete", "delete", "Delete this session", _WRITABLE, Need.STOPPED),
        _bind("", "gc", "gc", "Remove unused worktrees and caches", _WRITABLE),
    ]

    view_state: ViewState

    @background
    async def action_sessions(self) -> None:
        await show_inbox(self.workbench, self.session_id)

    def action_loaded(self) -> None:
        """List what the selected task has, or else the latest goal."""
        state = self.view_state.state
        run = self.view_state.task or next(reversed(state.goals), None)
        loaded = (run and state.customizations(run)) or CustomizationsLoaded()
        withheld = [f"Not trusted to {request}" for request in loaded.withheld]
        self.app.push_screen(loaded_dialog("Loaded", loaded.all, withheld))

    def action_new_session(self) -> None:
        self.app.post_message(ShowHome())

    @background
    async def action_compare(self) -> None:
        project = self.workbench.backend.project
        if other := await self._choose_session("Compare with"):
            feed = await asyncio.to_thread(lambda: Feed(project.session(other)))
            await self.app.push_screen(ComparisonScreen(self.view_state.feed, feed))

    @background
    async def action_merge(self) -> None:
        if not (other := await self._choose_session("Make a new session by merging with")):
            return
        merge = partial(self.view_state.feed.session.merge, other)
        try:
            merged = await asyncio.to_thread(merge)
        except Contested as contested:
            rows = [Row(line(about), key=way) for way, about in _WAYS_TO_RESOLVE.items()]
            rows.append(Row(plain(contested.cause, "muted"), gap=True))
            if not (way := await choose(self.workbench, f"Merge with {other}", rows)):
                return
            keep = None if way == "coder" else cast("Literal['ours', 'theirs']", way)
            merged = await asyncio.to_thread(merge, resolve=not keep, keep=keep)
        await self.workbench.backend.resume(merged)
        await open_session(self.workbench, merged)

    @background
    async def action_verify(self, rerun: bool = False) -> None:
        feed, trust = self.view_state.feed, self.workbench.backend.options.trust
        title, doing = (
            f"Replay of {feed.id}",
            "Running the checks again…" if rerun else "Replaying…",
        )
        work = asyncio.to_thread(feed.recording.replay, rerun=rerun, trust=trust)
        if report := await wait_for(self.workbench, title, doing, work):
            await self.app.push_screen(Dialog(title, _verdict(report)))

    def action_rerun(self) -> None:
        self.action_verify(rerun=True)

    @background
    async def action_export(self) -> None:
        rows = [Row(line(about), key=form) for form, (_, about) in _EXPORTS.items()]
        if not (chosen := await choose(self.workbench, "Export", rows)):
            return
        session, form = self.view_state.feed.session, cast("ExportFormat", chosen)

        async def accept(name: str) -> None:
            if (path := Path(name.strip()).expanduser()).exists():
                raise WorkbenchError(f"{path} exists already.", "Give another name.")
            await asyncio.to_thread(session.export, path, form)
            self.toast(f"Wrote {path}.")

        name = f"~/{session.id}{_EXPORTS[form][0]}"
        await ask(self.workbench, "Export to", name, f"A path, relative to {Path.cwd()}", accept)

    @background
    async def action_learn(self) -> None:
        work = asyncio.to_thread(self.view_state.feed.session.learn)
        result = await wait_for(self.workbench, "Learn", "Asking the model for suggestions…", work)
        if not (result and (revision := result.revision)):
            self.toast(result.reason if result else "The runbook was not changed.")
            return
        path, root = revision.path, self.workbench.backend.project.root
        name = path.relative_to(root) if path.is_relative_to(root) else path
        # The user must see the whole of a proposed command, so no line is truncated.
        rows = hunk_rows(path.name, revision.diff().split("\n")[2:], width=sys.maxsize)
        if await confirm(self.workbench, f"Write this to {name}?", rows):
            revision.save()
            self.toast(f"Saved {path.name}. New sessions will use it.")

    @background
    async def action_delete(self) -> None:
        session = self.view_state.feed.session
        about = "This cannot be undone. Its forks are not affected."
        if await confirm(self.workbench, f"Delete session {session.id}?", about):
            deleted = await asyncio.to_thread(session.delete)
            self.app.post_message(ShowHome())
            kept = deleted.branch or deleted.stranded
            self.toast(f"Deleted {session.id}." + f" Its unapplied work is at {kept}." * bool(kept))

    @background
    async def action_gc(self) -> None:
        freed = await asyncio.to_thread(self.workbench.backend.project.gc)
        self.toast(f"Removed {counted(freed.worktrees, 'worktree')}, {freed.bytes / 1e6:.1f} MB.")

    async def _choose_session(self, title: str) -> str | None:
        feed = self.view_state.feed
        own = summarise(feed.state, has_engine=feed.has_engine)
        known = await self.workbench.backend.recent_summaries(own)
        rows = [row for row in session_rows(known) if row.key != feed.id]
        if not rows:
            raise WorkbenchError("There is no other session.", "Fork this one in the Timeline.")
        current = next(iter(feed.state.parents), None)
        return await choose(self.workbench, title, rows, current)


def _verdict(report: ReplayReport) -> list[Row]:
    tested = (
        f"{report.landings - report.untested_landings} of {counted(report.landings, 'landing')}"
    )
    verdict = (
        plain(f"✓ Verified: {counted(report.events, 'event')}, and {tested} tested.", "good")
        if report.ok
        else plain(f"✗ Not verified: {counted(len(report.problems), 'problem')}.", "bad")
    )
    sections = {
        "Problems": [(str(found.seq), found.message) for found in report.problems],
        "Worth a look": [(str(found.seq), found.message) for found in report.flags],
        "Replay cannot prove": [("·", limit) for limit in report.unproven],
    }
    rows = [Row(verdict)]
    for title, entries in sections.items():
        rows += [Row(line((title, "bold")), gap=True)] if entries else []
        rows += [Row(labelled(plain(lead, "muted"), plain(text))) for lead, text in entries]
    return rows

"""The actions that deliver, audit, relate and forget sessions."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from workbench.audit.replay import Replay
from workbench.config.resolve import Flags
from workbench.control import audits, fork, gc, learn
from workbench.control.deliver.apply import apply
from workbench.control.project import Project
from workbench.control.runbook_files import Revision
from workbench.errors import WorkbenchError
from workbench.sessions.summary import summarise
from workbench.text import counted
from workbench.ui.dialogs import Dialog
from workbench.ui.feed import Feed
from workbench.ui.home import HomeScreen
from workbench.ui.render import labelled, line, plain
from workbench.ui.session.actor import Actor
from workbench.ui.session.comparison import ComparisonScreen
from workbench.ui.views.patches import hunk_rows
from workbench.ui.welcome import session_rows
from workbench.ui.widgets.rows import Row
from workbench.workspace.files import replacing

_WAYS_TO_APPLY = {
    "merge": "Merge it, with a commit for each task",
    "squash": "Squash it into one commit",
    "stage": "Only stage the changes",
}
_EXPORTS = {
    "bundle": (".zip", "A bundle, which replays anywhere"),
    "html": (".html", "A web page of the audit"),
    "pr": (".md", "A pull request's text"),
    "atif": (".atif.json", "An ATIF trajectory"),
    "otlp": (".otlp.json", "An OpenTelemetry trace"),
}


@dataclass
class Keeping(Actor):
    async def do_apply(self) -> None:
        rows = [Row(line(about), key=way) for way, about in _WAYS_TO_APPLY.items()]
        if not (way := await self.app.choose("Apply the session to your checkout", rows)):
            return
        done = await self.steer(
            lambda p, j: apply(p.repository, j, squash=way == "squash", commit=way != "stage")
        )
        changed = f"{'Changed' if done.commit else 'Staged'} {counted(len(done.paths), 'file')}."
        self.app.tell(changed if done.paths else "Your branch has all that has landed.")
        for warning in done.warnings:
            self.app.tell(warning, is_fault=True)

    async def do_sessions(self) -> None:
        if session := await self._choose("Sessions", with_own=True):
            await self.app.open_session(session)

    async def do_new_session(self) -> None:
        await self.app.replace(HomeScreen())

    async def do_compare(self) -> None:
        if other := await self._choose("Compare with"):
            feed = await self.app.backend.errand(lambda p: Feed.of(p, other))
            await self.app.push_screen(ComparisonScreen(self.view_state.feed, feed))

    async def do_merge(self) -> None:
        backend, own = self.app.backend, self.view_state.feed.session
        if other := await self._choose("Make a new session by merging with"):
            merged = await backend.errand(lambda p: fork.merge(p, own, other).session)
            await backend.resume(merged, Flags())
            await self.app.open_session(merged)

    async def _choose(self, title: str, *, with_own: bool = False) -> str | None:
        feed = self.view_state.feed
        known = await self.app.backend.sessions(summarise(feed.state, has_engine=feed.has_engine))
        rows = [row for row in session_rows(known) if with_own or row.key != feed.session]
        if not rows:
            raise WorkbenchError("There is no other session.", "Fork this one in the Timeline.")
        current = feed.session if with_own else next(iter(feed.state.parents), None)
        return await self.app.choose(title, rows, current)

    async def do_verify(self, *, rerun: bool = False) -> None:
        title = f"Replay of {self.view_state.feed.session}"
        doing = "Running the checks again…" if rerun else "Replaying…"
        work = self.app.backend.errand(partial(self._replay, rerun=rerun))
        if replay := await self.app.wait_for(title, doing, work):
            await self.app.push_screen(Dialog(title, _verdict(replay)))

    async def do_rerun(self) -> None:
        await self.do_verify(rerun=True)

    def _replay(self, project: Project, *, rerun: bool = False) -> Replay:
        source = self.view_state.feed.source(project)
        return audits.audit(source, rerun=rerun, trusted=self.app.backend.how.trust)

    async def do_export(self) -> None:
        rows = [Row(line(about), key=form) for form, (_, about) in _EXPORTS.items()]
        if not (form := await self.app.choose("Export", rows)):
            return
        session = self.view_state.feed.session

        def write(path: Path, project: Project) -> None:
            from workbench.audit.export.html import page  # it loads jinja2

            with replacing(path) as file:
                if form == "html":
                    file.write(page(self._replay(project)).encode())
                else:
                    audits.export(project, session, form, file)

        async def accept(name: str) -> None:
            if (path := Path(name.strip()).expanduser()).exists():
                raise WorkbenchError(f"{path} exists already.", "Give another name.")
            await self.app.backend.errand(partial(write, path))
            self.app.tell(f"Wrote {path}.")

        name = f"{session}{_EXPORTS[form][0]}"
        await self.app.ask("Write it to", name, f"A path, from {Path.cwd()}", accept)

    async def do_learn(self) -> None:
        session = self.view_state.feed.session
        work = self.app.backend.errand(lambda p: learn.learn(p, session, Flags()))
        revision = await self.app.wait_for("Learn", "Asking the model what would help…", work)
        if not isinstance(revision, Revision):
            self.app.tell(revision or "The runbook is left as it is.")
            return
        path, root = revision.path, self.app.backend.repository.root
        name = path.relative_to(root) if path.is_relative_to(root) else path
        # A proposed command must be seen to its end, however long its line.
        rows = hunk_rows(path.name, revision.diff().split("\n")[2:], width=sys.maxsize)
        if await self.app.confirm(f"Write this to {name}?", rows):
            revision.save()
            self.app.tell(f"Saved {path.name}. New sessions will use it.")

    async def do_delete(self) -> None:
        session = self.view_state.feed.session
        about = "Its log cannot be brought back. Its forks stay whole."
        if await self.app.confirm(f"Forget session {session}?", about):
            deleted = await self.app.backend.errand(lambda p: gc.delete(p, session))
            await self.app.replace(HomeScreen())
            kept = deleted.branch or deleted.stranded
            self.app.tell(f"Deleted {session}." + f" Its unapplied work is at {kept}." * bool(kept))

    async def do_gc(self) -> None:
        freed = await self.app.backend.errand(gc.collect)
        self.app.tell(
            f"Removed {counted(freed.worktrees, 'worktree')}, {freed.bytes / 1e6:.1f} MB."
        )


def _verdict(replay: Replay) -> list[Row]:
    report = replay.report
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

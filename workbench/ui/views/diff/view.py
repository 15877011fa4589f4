"""What a reviewer does with a line of a diff: comment on it, trace it, edit it or reject it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from textual.app import ComposeResult
from textual.message import Message

from workbench import Session
from workbench.errors import WorkbenchError
from workbench.sessions.state.runs import TaskRun, TaskStatus
from workbench.text import counted, listed
from workbench.ui.base import background
from workbench.ui.dialogs import confirm, wait_for
from workbench.ui.keys import Need, Section
from workbench.ui.render import line, plain
from workbench.ui.view_state import ViewState
from workbench.ui.views.diff.authors import author_of, by_coder
from workbench.ui.views.diff.browser import DiffBrowser
from workbench.ui.views.diff.changes import FileChange, Hunk, Line, moved, read_changes
from workbench.ui.views.diff.dialogs import CommentDialog, ReviewDialog
from workbench.ui.views.diff.preview import PreviewBar
from workbench.ui.views.diff.review import Comment, as_message
from workbench.ui.views.diff.rows import DiffRow, hunk_rows
from workbench.ui.widgets.bar import Bar, keys
from workbench.ui.widgets.rows import Row

_bind, _WRITABLE = Section.DIFF.bind, Need.REPOSITORY
_REJECTING = {"new file": "The file is deleted", "deleted file": "The file is restored"}


class DiffView(DiffBrowser):
    keys = (
        *("comment", "reject", "editor", "serve", "apply"),
        *("push", "why", "split", "search", "sync"),
    )
    DEFAULT_CSS = "DiffView #diff-review { background: $warning 15%; }"
    BINDINGS = [
        _bind("c", "comment", "comment", "Write a comment on this line, or edit it", _WRITABLE),
        _bind("ctrl+s", "send_review", "send", "Send the comments, as one review", _WRITABLE),
        _bind("-", "reject", "reject", "Revert this hunk, after asking", _WRITABLE),
        _bind("o", "editor", "edit", "Open this line in your editor", _WRITABLE),
        _bind("w", "why", "why", "Go to the step that wrote this line"),
        _bind("s", "serve", "serve", "Run the app at the session's head, or stop it", _WRITABLE),
        _bind("L", "serve_output", "output", "Show what the served app has printed", _WRITABLE),
    ]

    @dataclass
    class LineTraced(Message):
        seq: int
        """The event that wrote the line."""

    def __init__(self, view_state: ViewState) -> None:
        super().__init__(view_state)
        self._review_bar, self._preview = Bar("diff-review"), PreviewBar()
        self._reverts: dict[str, str] = {}
        """The path of each revert that was queued here and has not ended, by its chore."""

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield from (self._review_bar, self._preview)

    @property
    def exit_message(self) -> str:
        count = len(self.review.comments)
        return f"The Diff view keeps {counted(count, 'comment')}, not yet sent." * bool(count)

    def update(self) -> None:
        super().update()
        self._review_bar.display = bool(count := len(self.review.comments))
        unsent = line((f" ✎ {counted(count, 'comment')}, not sent yet ", "warning"))
        self._review_bar.show(line(unsent, keys(self.page, ["send_review review and send"])))
        self._report_reverts()

    def choose(self, row: Row) -> None:
        if isinstance(row, DiffRow) and row.comment:
            self.action_comment()

    @background
    async def action_comment(self) -> None:
        spot = self._spot()
        same = (c for c in self.review.comments if (c.place, c.code) == (spot.place, spot.code))
        await self._edit_comment(self.here.comment or next(same, spot))

    @background
    async def action_send_review(self) -> None:
        if not self.review.comments:
            key = self.workbench.keymap.shown("comment")
            raise WorkbenchError("There are no comments to send.", f"Press {key} on a line.")
        while comments := self.review.comments:
            finding = asyncio.to_thread(by_coder, self.view_state.feed, comments)
            groups = await wait_for(self.workbench, "Review", "Finding the coders…", finding)
            if not groups:
                return
            answer = await self.workbench.push_screen_wait(ReviewDialog(groups))
            if not isinstance(answer, Comment):
                if answer:
                    await self._send({name: own for name, own in groups.items() if name})
                return
            await self._edit_comment(answer)

    @background
    async def action_why(self) -> None:
        row, task = self.here, self.view_state.state.tasks.get(self.subject or "")
        if not row.lines:
            raise WorkbenchError("The cursor is not on a line of the diff.", "Move it there first.")
        if task and not _has_landed(task):
            raise WorkbenchError(
                "That change has not landed.", "The Chat view shows each of its edits."
            )
        if row.lines[-1].sign != "+":
            raise WorkbenchError("That line was not added here.", "Choose one with a +.")
        why, file = self.view_state.feed.recording.why, row.file
        origin = await asyncio.to_thread(why, file.path, row.lines[-1].new, commit=file.after)
        self.toast(f"{origin.agent or origin.task} wrote that line, at event {origin.seq}.")
        self.screen.post_message(self.LineTraced(origin.seq))

    @background
    async def action_reject(self) -> None:
        row, task = self.here, self.view_state.state.tasks.get(self.subject or "")
        if not row.hunk and len(row.file.hunks) > 1:
            key = self.workbench.keymap.shown("next_hunk")
            raise WorkbenchError("This file has several hunks.", f"Press {key} to go to one.")
        if task and not _has_landed(task):
            raise WorkbenchError("That change has not landed.", "Send its coder a comment instead.")
        head = self.view_state.state.head
        finding = asyncio.to_thread(self._at_head, row, head)
        if not (found := await wait_for(self.workbench, "Reject", "Finding the hunk…", finding)):
            return
        file, hunks = found
        what = "this hunk of" if hunks and not file.note else "the whole change to"
        about = Row(plain(_REJECTING.get(file.note, "It is reverted") + " if the tests then pass."))
        rows = [about, *hunk_rows(file, hunks, is_split=False)]
        if not await confirm(self.workbench, f"Reject {what} {file.path}?", rows):
            return

        def reject(session: Session) -> None:
            if self.objects.patch(head, session.state().head, file.path):
                raise WorkbenchError(f"{file.path} has changed since.", "Review the new diff.")
            number = hunks[0].changed[0].new if hunks else 1
            self._reverts[session.reject(file.path, number).chore] = file.path

        await self._steer(reject)
        self.toast("The revert is queued, and lands if the tests pass.")

    @background
    async def action_editor(self) -> None:
        spot, feed, messages = self._spot(), self.view_state.feed, list[str]()
        task = await asyncio.to_thread(author_of, feed, spot)
        is_at_head = not (task and task.tree) or _has_landed(task)
        tree = task.work[1] if task and not is_at_head else feed.state.head
        number = await asyncio.to_thread(
            moved, self.objects, spot.path, spot.number, spot.commit, tree
        )
        owner = task.id if task else None
        with self.workbench.suspended():
            feed.session.edit(spot.path, number, task=owner, on_message=messages.append)
        if messages:
            self.toast(" ".join(messages))
        await self._steer(lambda _: None)  # resume if the editor left an edit

    @background
    async def action_serve(self) -> None:
        await self._preview.toggle(self.view_state.feed.session)

    @background
    async def action_serve_output(self) -> None:
        await self._preview.show_output()

    async def _steer(self, action: Callable[[Session], None]) -> None:
        """Act on the session. The selection stays, and does not follow the work that starts."""
        self.view_state.is_chosen = True
        await self.view_state.steer(action)

    def _report_reverts(self) -> None:
        """Say why a revert has failed, since the diff itself would only stay as it was."""
        for chore in filter(None, map(self.view_state.state.tasks.get, [*self._reverts])):
            if chore.status is TaskStatus.FAILED:
                why = (chore.failure or "").partition("\n")[0]
                self.toast(f"The change to {self._reverts[chore.id]} stays. {why}", is_error=True)
            if chore.status.has_ended:
                del self._reverts[chore.id]

    def _spot(self) -> Comment:
        """Return an empty comment on the cursor's line. A heading stands for its first change."""
        row = self.here
        if hunk := row.hunk or next(iter(row.file.hunks), None):
            at = row.lines[-1] if row.lines else hunk.nearest_change(hunk.changed[0])
            nearest = hunk.nearest_change(at)
        else:
            at = nearest = Line(" ", row.file.note, 1, 1)
        return Comment(
            path=row.file.path,
            number=at.new,
            sign=at.sign,
            code=at.text,
            task=self.subject,
            commit=row.file.after,
            added=nearest.new if nearest.sign == "+" else None,
        )

    async def _edit_comment(self, comment: Comment) -> None:
        dialog = CommentDialog(comment)
        try:
            await self.workbench.push_screen_wait(dialog)
        finally:  # also when the app is closed
            self.review.write(comment, dialog.box.text.strip())
        self.show_review()

    async def _send(self, groups: dict[str, list[Comment]]) -> None:
        sent: list[Comment] = []

        def say(session: Session) -> None:
            for coder, comments in groups.items():
                session.say(as_message(comments), agent=coder)
                sent.extend(comments)

        try:
            await self._steer(say)
        finally:
            self.review.remove(sent)
            self.show_review()
        if not sent:
            raise WorkbenchError("No coder changed those files.", "Give a new goal instead.")
        self.toast(f"Sent {counted(len(sent), 'comment')} to {listed(groups)}.")

    def _at_head(self, row: DiffRow, head: str) -> tuple[FileChange, list[Hunk]]:
        """Return the file of the whole session's diff, and its hunk that holds the row's change.

        A binary file has no hunks.
        """
        shown, hunk = row.file, row.hunk or next(iter(row.file.hunks), None)
        first = hunk.changed[0].new if hunk else 0
        number = moved(self.objects, shown.path, first, shown.after, head)
        for file in read_changes(self.objects, self.view_state.state.base, head, shown.path):
            found = [one for one in file.hunks if one.lines[0].new <= number <= one.lines[-1].new]
            if found or not file.hunks:
                return file, found[:1]
        raise WorkbenchError("That change is no longer in the session's head.")


def _has_landed(task: TaskRun | None) -> bool:
    return bool(task and task.status.has_ended and task.commits)

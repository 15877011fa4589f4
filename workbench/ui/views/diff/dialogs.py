"""The dialogs in which comments are written, and sent."""

from __future__ import annotations

from collections.abc import Mapping

from workbench.ui.dialogs import Choice, TextDialog
from workbench.ui.keys import YES
from workbench.ui.render import labelled, line, plain
from workbench.ui.views.diff.review import Comment
from workbench.ui.widgets.bar import hints, keys
from workbench.ui.widgets.rows import Row


class CommentDialog(TextDialog):
    """A box for one comment. Its text is kept however the dialog is closed."""

    def __init__(self, comment: Comment) -> None:
        about = f"{comment.sign} {comment.code.strip()}"
        super().__init__(f"Comment on {comment.place}", comment.text, about, None, None)

    def begin(self) -> None:
        super().begin()
        self.box.move_cursor(self.box.document.end)
        self.keys.show(
            hints({"enter": "add to the review", "^j": "new line"}),
            line(("An empty comment is deleted ", "muted")),
        )

    def action_back(self) -> None:
        self.close(None)  # the review keeps the text, so it must not come back as a draft too

    action_detach = leave_box = action_back


class ReviewDialog(Choice):
    """The comments, by coder. It returns True to send them, or the comment to edit."""

    BINDINGS = [YES]

    def __init__(self, groups: Mapping[str | None, list[Comment]]) -> None:
        rows: list[Row] = []
        for coder, comments in groups.items():
            title = f"To {coder}" if coder else "Not to be sent, since no coder changed the file"
            rows.append(Row(line((title, "title" if coder else "warning")), gap=bool(rows)))
            rows += [
                Row(
                    labelled(line((f"{comment.place[-30:]} ", "muted")), plain(comment.text)),
                    key=comment,
                )
                for comment in comments
            ]
        super().__init__("Send this review?", rows, rows[1].key)

    def begin(self) -> None:
        super().begin()
        self.keys.show(keys(self, ["yes send", "open edit"]), keys(self, ["back keep for later"]))

    def choose(self, row: Row) -> None:
        if row.key:
            self.close(row.key)

    def action_yes(self) -> None:
        self.close(True)

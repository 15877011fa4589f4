"""The line of the header that names another session which needs the user."""

from __future__ import annotations

from workbench.text import one_line
from workbench.ui.render import button, line
from workbench.ui.widgets.bar import Bar, hints
from workbench.ui.widgets.boxes import Box


class WaitingBar(Bar):
    """It takes no room while no other session needs the user. A click opens the inbox."""

    def __init__(self) -> None:
        super().__init__("waiting")

    def on_mount(self) -> None:
        self.watch(self.screen, "focused", self.update)

    def update(self) -> None:
        watcher, keymap = self.workbench.sessions, self.workbench.keymap
        needs = watcher.needs if watcher else {}
        others = [need for id, need in needs.items() if id != self.page.session_id]
        self.display = bool(others)
        if not others:
            return
        from workbench.ui.session_watcher import title_of

        summary, need = max(others, key=lambda other: other[0].updated_at)
        title = one_line(title_of(summary), 30)
        left = line((" ? ", "warning"), (title, "bold"), f" needs you: {one_line(need, 200)}")
        more = (f"+{len(others) - 1} more " if others[1:] else "", "warning")
        first = "esc " if isinstance(self.screen.focused, Box) else ""
        right = line(more, hints({first + keymap.shown("sessions"): "inbox"}))
        self.show(button(left, "sessions"), button(right, "sessions"))

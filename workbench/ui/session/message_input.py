"""The box in which the user writes to an agent, or gives a goal."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from textual.content import Content

from workbench.ui.view_state import ViewState
from workbench.ui.widgets.boxes import Composer


class MessageInput(Composer):
    def __init__(
        self, view_state: ViewState, deliver: Callable[[str | None, str], Awaitable[None]]
    ) -> None:
        super().__init__(self._submit)
        self._view_state, self._deliver = view_state, deliver
        self._agent: str | None = None
        """The recipient, or None for a new goal."""

    @property
    def is_in_use(self) -> bool:
        return self.screen.focused is self or bool(self.text)

    def on_mount(self) -> None:
        agent, text = self.workbench.unsent.pop(self._view_state.feed.id, (None, ""))
        self.address(agent)
        self.insert(text)

    def on_unmount(self) -> None:
        if self.text:
            self.workbench.unsent[self._view_state.feed.id] = (self._agent, self.text)

    def on_focus(self) -> None:
        self.follow_selection()

    on_blur = on_focus

    def address(self, agent: str | None) -> None:
        self._agent, title = agent, Content(f"To {agent}" if agent else "New goal")
        if self.border_title != title.markup:
            self.border_title = title

    def follow_selection(self) -> None:
        """Address the box to the selected agent, unless it has the focus or holds a draft."""
        invitation = f"Press {self.workbench.keymap.shown('message')} to write"
        self.placeholder = Content("" if self.screen.focused is self else invitation)
        if not self.is_in_use:
            self.address(self.usual_recipient)

    @property
    def usual_recipient(self) -> str | None:
        view_state = self._view_state
        return view_state.agent if view_state.task or view_state.state.open_goals else None

    def _submit(self, text: str) -> None:
        if text.strip():
            self.clear()
            self.run_background(self._send_or_keep(self._agent, text))
        self.page.leave_box()

    async def _send_or_keep(self, agent: str | None, text: str) -> None:
        try:
            await self._deliver(agent, text)
        except BaseException:
            self.address(agent)
            self.insert(text, (0, 0))
            raise

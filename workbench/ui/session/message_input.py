"""The box in which the user writes to an agent, or gives a goal."""

from __future__ import annotations

from textual.content import Content

from workbench import events
from workbench.ui.view_state import ViewState
from workbench.ui.widgets.prompt import Prompt


class MessageInput(Prompt):
    def __init__(self, view_state: ViewState) -> None:
        super().__init__(self._submit)
        self._view_state, self.earlier_texts = view_state, self._said
        self._agent: str | None = None
        """The recipient, or None for a new goal."""
        self._interrupts = False
        self._sent: list[str] = []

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

    def address(self, agent: str | None, *, interrupts: bool = False) -> None:
        """Choose the recipient. With `interrupts`, the message stops what the agent is doing."""
        self._agent, self._interrupts = agent, interrupts
        verb = "Interrupt and redirect" if interrupts else "To"
        title = Content(f"{verb} {agent}" if agent else "New goal")
        if self.border_title != title.markup:
            self.border_title = title

    def follow_selection(self) -> None:
        """Address the box to the selected agent, unless it has the focus or holds a draft."""
        invitation = f"Press {self.workbench.keymap.shown('message')} to write"
        self.placeholder = Content("" if self.screen.focused is self else invitation)
        self.paths, self.commit = self._view_state.feed.paths, self._view_state.state.head
        if not self.is_in_use:
            self.address(self.usual_recipient)

    @property
    def usual_recipient(self) -> str | None:
        view_state = self._view_state
        return view_state.agent if view_state.task or view_state.state.open_goals else None

    def _said(self) -> list[str]:
        """Return the session's goals and the user's messages, with those still being sent."""
        said = []
        for moment in self._view_state.feed.timeline.moments:
            match moment.event:
                case events.GoalAdded(text=text) | events.AgentTold(by="user", text=text):
                    said.append(text)
        return said + self._sent

    def _submit(self, text: str) -> None:
        """Send the text. The box keeps the focus after a message, but not after a goal."""
        agent = None if self.is_custom_command(text) else self._agent
        if text.strip():
            self.clear()
            self._sent.append(text)
            self.run_background(self._send_or_keep(agent, text, now=self._interrupts))
            self.address(agent)
        if not (agent and text.strip()):
            self.page.leave_box()

    async def _send_or_keep(self, agent: str | None, text: str, *, now: bool) -> None:
        files = self.pasted_files(text)
        try:
            await self._view_state.steer(
                lambda s: (
                    s.say(text, agent=agent, now=now, attach=files)
                    if agent
                    else s.add_goal(text, attach=files)
                )
            )
        except BaseException:
            self.address(agent, interrupts=now)
            self.insert(text, (0, 0))
            raise

"""The debugger: any moment of any agent, and the steps and forks that can be taken from it."""

from __future__ import annotations

import asyncio
import re
import shlex
from collections.abc import Sequence
from functools import partial

from textual.app import ComposeResult
from textual.cache import LRUCache

from workbench.audit.timeline import Moment
from workbench.errors import WorkbenchError
from workbench.events.messages import ToolCall
from workbench.sessions.narration import describe_call
from workbench.text import counted, listed
from workbench.ui.base import background
from workbench.ui.dialogs import ask
from workbench.ui.keys import Need, Section
from workbench.ui.navigation import open_session
from workbench.ui.patches import patch_rows
from workbench.ui.render import line
from workbench.ui.view_state import ViewState
from workbench.ui.views import lanes, overview
from workbench.ui.views.calls import as_json, code_of, editable
from workbench.ui.views.moment import event_rows, message_rows
from workbench.ui.views.view import View
from workbench.ui.widgets.bar import Bar
from workbench.ui.widgets.rows import Row

_bind, _WRITABLE = Section.TIMELINE.bind, Need.REPOSITORY
_STOPPED = (_WRITABLE, Need.PRESENT, Need.STOPPED, Need.UNFINISHED)
_BREAKPOINTS = (
    "Spaces separate them. Commas join conditions that must all hold.\n"
    "  agent=coder,tool=edit_file  path=src/*.py  stage=test\n"
    "  event=intent.queued  cost=2.50\n"
    "Leave it empty to clear them all."
)


class TimelineView(View):
    keys = (
        "earlier",
        "later",
        "live",
        "step",
        "step_over",
        "step_out",
        "pause",
        "fork",
        "scale",
        "breakpoints",
        "edit_call",
    )
    BINDINGS = [
        _bind("h left", "earlier", "previous", "Go to the previous event"),
        _bind("l right", "later", "next", "Go to the next event"),
        _bind("H", "agent_earlier", "agent's previous", "Go to this agent's previous event"),
        _bind("L", "agent_later", "agent's next", "Go to this agent's next event"),
        _bind("K", "lane_up", "lane up", "Go to the lane above"),
        _bind("J", "lane_down", "lane down", "Go to the lane below"),
        _bind(":", "go_to", "go to", "Go to an event by its number"),
        _bind("o", "scale", "events", "Switch between the time axis and single events"),
        _bind("G", "live", "live", "Go to the live state", Need.PAST),
        _bind("s", "step", "step", "Take one step of this agent", *_STOPPED),
        _bind(">", "step_over", "over", "Run this agent to its next model call", *_STOPPED),
        _bind("<", "step_out", "out", "Run this agent to the end of its stage", *_STOPPED),
        _bind("b", "breakpoints", "break", "Set or clear breakpoints", _WRITABLE),
        _bind("e", "edit_call", "edit call", "Change the pending call", *_STOPPED, Need.CALL),
        _bind(
            "ctrl+e",
            "edit_arguments",
            "arguments",
            "Change any argument of the pending call",
            *_STOPPED,
            Need.CALL,
        ),
        _bind(
            "E", "skip_call", "skip call", "Answer the pending call yourself", *_STOPPED, Need.CALL
        ),
        _bind("f", "fork", "fork", "Fork from this moment", _WRITABLE),
        _bind("F", "fork_model", "fork as", "Fork from this moment with another model", _WRITABLE),
    ]

    def __init__(self, view_state: ViewState) -> None:
        super().__init__(view_state)
        self._banner, self._legend, self._lanes = Bar(), Bar(), lanes.LaneChart(self._go_to)
        self._overview, self._shows_events = overview.Overview(view_state.feed.timeline), False
        self._shown: Moment | None = None
        self._described: LRUCache[int, tuple[list[Row], list[Row]]] = LRUCache(8)

    def compose(self) -> ComposeResult:
        yield from (self._banner, self._lanes, self._legend, self.rows)

    def on_mount(self) -> None:
        self._overview.catch_up()  # on a long log, this would delay the key that shows the view

    def on_resize(self) -> None:
        self.update()

    @property
    def moment(self) -> Moment:
        """The moment that is shown. In the present, it is the selected task's latest."""
        timeline, view_state = self.view_state.feed.timeline, self.view_state
        if view_state.seq is not None:
            return timeline.at(view_state.seq)
        is_of_note = view_state.task or view_state.state.open_goals
        own = timeline.lanes.get(view_state.agent or "") if is_of_note else None
        return (own or timeline.moments)[-1]

    def update(self) -> None:
        state, moment, is_past = self.view_state.state, self.moment, self.view_state.seq is not None
        self.set_class(is_past, "past")
        place = f"  event {moment.seq:,} of {state.seq:,}  {moment.at.astimezone():%H:%M:%S}"
        stops = listed(state.settings.breakpoints)
        self._banner.show(
            line(" ", (" ◀ THE PAST ", "alert") if is_past else (" NOW ", "chosen"), place),
            line((f" ‖ {stops} " if stops else "", "bad")),
        )
        self._update_lanes(moment)
        if moment is not self._shown:
            self._shown = moment
            self.rows.show(self._details(moment.seq), afresh=True)
            self.call_after_refresh(self.run_exclusive, partial(self._load_more, moment))

    def _update_lanes(self, moment: Moment) -> None:
        timeline, width = self.view_state.feed.timeline, self.room.width - lanes.MARGINS
        most = max(self.room.height // 4, 3)
        if self._shows_events:
            shown, legend = lanes.lanes_around(timeline, moment, width, most + 1), lanes.LEGEND
        else:
            shown, legend = self._overview.lanes(moment, width, most), overview.LEGEND
        self._lanes.styles.height = min(most, len(timeline.lanes)) + 1
        self._lanes.show(shown)
        hidden = len(timeline.lanes) - most - self._shows_events
        more = f"   {counted(hidden, 'more lane')}" if hidden > 0 else ""
        self._legend.show(line((more, "muted")), line((f"{legend} ", "muted")))

    def action_scale(self) -> None:
        self._shows_events = not self._shows_events
        self.update()

    def _previous(self, moment: Moment) -> Moment:
        return self.view_state.feed.timeline.before(moment.lane, moment.seq) or moment

    async def _load_more(self, moment: Moment) -> None:
        """Add the moment's diff, and lay out its neighbours so that a step to either is quick."""
        if (patch := await self._patch_rows(moment)) and moment is self._shown:
            self.rows.show(self._details(moment.seq, patch))
        for seq in (moment.seq - 1, moment.seq + 1):
            if 1 <= seq <= self.view_state.state.seq:
                await self.workbench.between_keys()
                self.rows.prepare(self._details(seq))

    async def _patch_rows(self, moment: Moment) -> list[Row]:
        refused = getattr(moment.event, "change", None)
        thread = self.view_state.feed.timeline.earlier_in_thread(moment)
        before, after = thread and thread.tree, refused.tree if refused else moment.tree
        if not (before and after and before != after):
            return []
        objects = self.workbench.backend.repository.objects
        return await asyncio.to_thread(patch_rows, objects, before, after)

    def _details(self, seq: int, patch: Sequence[Row] = ()) -> list[Row]:
        if seq not in self._described:
            moment = self.view_state.feed.timeline.at(seq)
            before = self._previous(moment)
            self._described[seq] = [*event_rows(moment, before)], [*message_rows(moment, before)]
        event, messages = self._described[seq]
        return [*event, *patch, *messages]

    def _go_to(self, seq: int | None) -> None:
        self.view_state.go_to(seq)
        self.page.update()

    def _go(self, moment: Moment | None) -> None:
        self._go_to((moment or self.moment).seq)

    def action_earlier(self) -> None:
        self._go_to(self.moment.seq - 1)

    def action_later(self) -> None:
        self._go_to(self.moment.seq + 1)

    def action_agent_earlier(self) -> None:
        self._go(self._previous(self.moment))

    def action_agent_later(self) -> None:
        self._go(self.view_state.feed.timeline.after(self.moment.lane, self.moment.seq))

    def action_lane_up(self) -> None:
        self._change_lane(-1)

    def action_lane_down(self) -> None:
        self._change_lane(1)

    def _change_lane(self, direction: int) -> None:
        timeline, seq = self.view_state.feed.timeline, self.moment.seq
        names = list(timeline.lanes)
        lane = names[(names.index(self.moment.lane) + direction) % len(names)]
        self._go(timeline.before(lane, seq) or timeline.after(lane, seq))

    @background
    async def action_go_to(self) -> None:
        last = self.view_state.state.seq

        async def go(text: str) -> None:
            if not (text.strip().isdecimal() and len(text) < 20 and 1 <= int(text) <= last):
                raise WorkbenchError(f"There is no event '{text}'.", f"Choose from 1 to {last}.")
            self._go_to(int(text))

        await ask(self.workbench, "Go to event", about=f"From 1 to {last}.", accept=go)

    def action_live(self) -> None:
        self._go_to(None)

    @background
    async def action_step(self, until: str | None = None) -> None:
        """Take a step of the selected task or, if it cannot take one, of whichever is next."""
        view_state = self.view_state
        is_working = view_state.task and view_state.state.plane.is_working(view_state.task.id)
        agent = view_state.agent if is_working else view_state.state.agent_at_breakpoint
        await self.workbench.backend.resume(
            view_state.feed.session, step=True, step_agent=agent, step_until=until
        )

    def action_step_over(self) -> None:
        self.action_step("model")

    def action_step_out(self) -> None:
        self.action_step("stage")

    @background
    async def action_breakpoints(self) -> None:
        async def set_them(text: str) -> None:
            try:
                specs = shlex.split(text)
            except ValueError as error:
                raise WorkbenchError(f"{error}.", "Close the quotation.") from error
            await self.view_state.steer(lambda session: session.configure(breakpoints=specs))

        specs = self.view_state.state.settings.breakpoints
        now = " ".join(shlex.quote(s) if re.search(r"""[\s"'\\]""", s) else s for s in specs)
        await ask(self.workbench, "Breakpoints", now, _BREAKPOINTS, set_them)

    @background
    async def action_edit_call(self) -> None:
        """Edit the code that the pending call would write, or else its arguments."""
        agent, call = self._pending()
        if not (code := code_of(call)):
            self.action_edit_arguments()
            return

        async def change(edited: str) -> None:
            arguments = {code.argument: edited}
            await self.view_state.steer(lambda session: session.edit_call(arguments, agent=agent))

        title = f"What {agent} writes to {code.path}"
        await ask(self.workbench, title, code.text, code.about, change, code.language)

    @background
    async def action_edit_arguments(self) -> None:
        agent, call = self._pending()

        async def change(edited: str) -> None:
            arguments = as_json(edited)
            await self.view_state.steer(lambda session: session.edit_call(arguments, agent=agent))

        title = f"Edit the {call.name} call of {agent}"
        await ask(self.workbench, title, editable(call), accept=change, language="yaml")

    @background
    async def action_skip_call(self) -> None:
        agent, call = self._pending()

        async def skip(result: str) -> None:
            await self.view_state.steer(lambda session: session.skip_call(result, agent=agent))

        about = f"{describe_call(call)} will not run. What should {agent} get as its result?"
        await ask(self.workbench, "Skip the call", about=about, accept=skip)

    def _pending(self) -> tuple[str, ToolCall]:
        agent = self.view_state.state.agents[self.view_state.agent or ""]
        return agent.name, agent.pending[0]

    @background
    async def action_fork(self, model: str | None = None) -> None:
        seq = self.view_state.seq or self.view_state.state.seq
        child = await asyncio.to_thread(self.view_state.feed.session.fork, seq, model=model)
        await open_session(self.workbench, child, "timeline")
        self.toast(f"This is {child.id}, a fork at event {seq}. It is paused.")

    @background
    async def action_fork_model(self) -> None:
        now = self.view_state.state.settings.model or ""
        if model := await ask(self.workbench, "Fork with another model", now):
            self.action_fork(model.strip())

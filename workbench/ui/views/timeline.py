"""The debugger: any moment of any agent, and the steps and forks that can be taken from it."""

from __future__ import annotations

import asyncio
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.cache import LRUCache

from workbench.audit.timeline import Moment
from workbench.errors import WorkbenchError
from workbench.events.messages import Message, ToolCall
from workbench.sessions.narration import describe_call, narrate
from workbench.text import counted, dollars, listed, one_line
from workbench.ui.base import background
from workbench.ui.dialogs import ask
from workbench.ui.keys import Need, Section
from workbench.ui.navigation import open_session
from workbench.ui.patches import patch_rows
from workbench.ui.render import Drawable, facts, line, plain
from workbench.ui.transcript import TONES, argument_rows, details_of, text_rows
from workbench.ui.view_state import ViewState
from workbench.ui.views import lanes, overview
from workbench.ui.views.calls import as_json, code_of, editable
from workbench.ui.views.view import View
from workbench.ui.widgets.bar import Bar
from workbench.ui.widgets.rows import Row, Rows

_bind, _WRITABLE = Section.TIMELINE.bind, Need.REPOSITORY
_STOPPED = (_WRITABLE, Need.PRESENT, Need.STOPPED, Need.UNFINISHED)
_LATEST_MESSAGES = 12
_MESSAGE_ROWS: LRUCache[tuple[int, int, bool], Row] = LRUCache(500)
"""Rows keyed by `id(message)`. A row keeps its message alive, so that id cannot be reused."""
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
        _bind("h left", "earlier", "back", "Go one event back"),
        _bind("l right", "later", "on", "Go one event on"),
        _bind("H", "agent_earlier", "agent back", "Go back in this agent's lane"),
        _bind("L", "agent_later", "agent on", "Go on in this agent's lane"),
        _bind("K", "lane_up", "lane up", "Go to the lane above"),
        _bind("J", "lane_down", "lane down", "Go to the lane below"),
        _bind(":", "go_to", "go to", "Go to an event by its number"),
        _bind("o", "scale", "events", "Show each event in place of the whole run's bars, or back"),
        _bind("G", "live", "live", "Go back to live", Need.PAST),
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
        self._banner, self._legend, self._lanes = Bar(), Bar(), Rows(id="lanes")
        self._lanes.can_focus = False
        self._overview, self._shows_events = overview.Overview(view_state.feed.timeline), False
        self._shown: Moment | None = None
        self._patch: tuple[Moment, list[Row]] | None = None

    def compose(self) -> ComposeResult:
        yield from (self._banner, self._lanes, self._legend, self.rows)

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
            self.rows.show(list(self._details(moment)), afresh=True)
            self.run_exclusive(partial(self._load_patch, moment))

    def _update_lanes(self, moment: Moment) -> None:
        timeline, width = self.view_state.feed.timeline, self.room.width - 4
        most = max(self.room.height // 4, 3)
        if self._shows_events:
            rows, legend = lanes.lanes_around(timeline, moment, width, most + 1), lanes.LEGEND
        else:
            rows, legend = self._overview.rows(moment, width, most), overview.LEGEND
        self._lanes.styles.height = min(most, len(timeline.lanes)) + 1
        self._lanes.show(rows)
        hidden = len(timeline.lanes) - most - self._shows_events
        more = f"   {counted(hidden, 'more lane')}" if hidden > 0 else ""
        self._legend.show(line((more, "muted")), line((f"{legend} ", "muted")))

    def action_scale(self) -> None:
        self._shows_events = not self._shows_events
        self.update()

    def _previous(self, moment: Moment) -> Moment:
        return self.view_state.feed.timeline.before(moment.lane, moment.seq) or moment

    async def _load_patch(self, moment: Moment) -> None:
        refused = getattr(moment.event, "change", None)
        thread = self.view_state.feed.timeline.earlier_in_thread(moment)
        before, after = thread and thread.tree, refused.tree if refused else moment.tree
        if before and after and before != after:
            objects = self.workbench.backend.repository.objects
            self._patch = moment, await asyncio.to_thread(patch_rows, objects, before, after)
            self.rows.show(list(self._details(moment)))

    def _details(self, moment: Moment) -> Iterator[Row]:
        told, before = narrate(moment.event), self._previous(moment)
        mark, style = TONES[told.tone]
        head = line((moment.lane, "title"), (f"  {mark} ", style), told.text)
        text = details_of(moment.event)
        yield Row(head, partial(text_rows, text) if text else None, key="event")
        yield Row(_state_table(moment, before))
        if call := moment.pending:
            head = line(("Pending call  ", "bold"), (describe_call(call), "code.keyword"))
            yield Row(head, partial(argument_rows, call), key="call", is_open=True)
        if leftover := moment.leftover:
            head = line((str(leftover), "muted"))
            yield Row(head, partial(_call_rows, leftover.calls), key="leftover")
        if self._patch and self._patch[0] is moment:
            yield from self._patch[1]
        yield from _message_rows(moment, before)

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


def _state_table(moment: Moment, before: Moment) -> Drawable:
    """Return a moment's stage, intent, files and cost, with the changes since `before`."""

    def marked(text: str | None, change: str) -> Text | None:
        return plain(text) + plain(f"  {change}", "warning") if text else None

    held, had = (m.intent.writes if m.intent else () for m in (moment, before))
    gained, lost = len(set(held) - set(had)), len(set(had) - set(held))
    claims = " ".join(f"{s}{counted(n, 'claim')}" for s, n in (("+", gained), ("−", lost)) if n)
    usage = getattr(moment.event, "usage", None)
    step = f"+{dollars(usage.cost_usd)}" if usage and usage.cost_usd is not None else ""
    has_tokens = usage and usage.input_tokens
    tokens = usage and has_tokens and f"{usage.input_tokens:,} in, {usage.output_tokens:,} out"
    tree = f"tree {moment.tree[:8]}" if moment.tree else None
    was = f"was {before.stage}" if before.stage and before.stage != moment.stage else ""
    return facts(
        7,
        stage=marked(moment.stage, was),
        intent=marked(listed(held, 6), claims),
        files=marked(tree, "changed" * (moment.tree != before.tree)),
        cost=marked(dollars(moment.cost).removeprefix("cost "), step),
        tokens=tokens or None,
    )


def _call_rows(calls: Sequence[ToolCall]) -> list[Row]:
    return [
        Row(line((describe_call(call), "code.keyword")), partial(argument_rows, call))
        for call in calls
    ]


def _message_rows(moment: Moment, before: Moment) -> Iterator[Row]:
    """Yield the agent's own messages, the latest first, and then a fold of the inherited ones."""
    if not moment.agent:
        return
    messages, inherited = moment.agent.messages, moment.agent.inherited
    own = inherited.length if inherited else 0
    known = before.agent.length + len(before.agent.unsent) if before.agent else 0

    def rows(indices: range) -> list[Row]:
        return [
            _message_row(n, messages[n], is_new=n >= max(known, own)) for n in reversed(indices)
        ]

    folded = max(len(messages) - _LATEST_MESSAGES, own)
    count = (f"{len(messages):,}, the latest first", "muted")
    origin = (f"; the first {own:,} are from {inherited.agent}" if inherited else "", "muted")
    yield Row(line(("Messages  ", "bold"), count, origin), gap=True)
    yield from rows(range(folded, len(messages)))
    if folded > own:
        head = line((counted(folded - own, "earlier message"), "muted"))
        yield Row(head, partial(rows, range(own, folded)), key="earlier")
    if inherited:
        head = line((f"{counted(own, 'message')} inherited from {inherited.agent}", "accent"))
        yield Row(head, partial(rows, range(own)), key="inherited")


def _message_row(index: int, message: Message, *, is_new: bool) -> Row:
    """Return a message's row, cached so that it is not laid out again at each step."""
    if kept := _MESSAGE_ROWS.get(key := (index, id(message), is_new)):
        return kept

    def head() -> Text:
        summary = one_line(message.text[:400], 200) or listed(map(describe_call, message.calls))
        return line((f"{message.role:<10}", "muted"), ("new  " * is_new, "warning"), summary)

    def body() -> list[Row]:
        calls = [row for call in message.calls for row in argument_rows(call)]
        return [*(text_rows(message.text) if message.text else ()), *calls]

    row = _MESSAGE_ROWS[key] = Row(head, body, key=("message", index), words=message.text)
    return row

"""The chat view: a task's transcript, beside those of other tasks if there is room."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widget import Widget

from workbench.events.roles import agent_name, is_hosted, role_of
from workbench.runbooks.model import roles_in
from workbench.sessions.live import Activity
from workbench.sessions.state.session import State
from workbench.sessions.summary import activity
from workbench.text import dollars, listed, one_line
from workbench.ui.feed import Feed
from workbench.ui.marks import attempt
from workbench.ui.render import button, line
from workbench.ui.transcript import activity_rows
from workbench.ui.view_state import ViewState
from workbench.ui.views.view import View
from workbench.ui.widgets.bar import Bar
from workbench.ui.widgets.canvas import Frame
from workbench.ui.widgets.rows import Row, Rows

_COLUMN_WIDTH = 58
_MAX_COLUMNS = 3


class Column(Frame):
    """The transcript of one task, or of the planner."""

    def __init__(self, *, is_beside: bool = False) -> None:
        super().__init__(classes="beside" if is_beside else "")
        self.heading, self.rows = Bar(), Rows(follows=True)
        self._subject: tuple[str, str | None] | None = None
        self._shown: object = None

    def compose(self) -> ComposeResult:
        yield from (self.heading, self.rows)

    def show(self, feed: Feed, task: str | None) -> None:
        is_new, self._subject = self._subject != (feed.id, task), (feed.id, task)
        made = feed.transcripts.of(task)
        steps = [step for step in feed.live.activities if step.task == task]
        seconds = [feed.seconds_in(step) for step in steps]
        if is_new or self._shown != (len(made), steps, seconds):
            self._shown = (len(made), steps, seconds)
            live = [
                row for each in zip(steps, seconds, strict=True) for row in activity_rows(*each)
            ]
            live += _queued_rows(feed.state, task, steps)
            empty = [Row(line(("Nothing has happened here yet.", "muted")))]
            self.rows.show([*made, *live] or empty, afresh=is_new)


class ChatView(View):
    keys = ("message", "redirect", "goal", "pause", "drop", "apply", "interrupt", "shell")

    def __init__(self, view_state: ViewState) -> None:
        super().__init__(view_state)
        self._columns = [Column(is_beside=bool(index)) for index in range(_MAX_COLUMNS)]
        self._prepared_for: object = None

    @property
    def main(self) -> Widget:
        return self._columns[0].rows

    def compose(self) -> ComposeResult:
        yield Horizontal(*self._columns, classes="row")

    def on_resize(self) -> None:
        self.update()

    def offered_keys(self) -> Sequence[str]:
        has_candidates = self.view_state.task and self.view_state.task.candidates
        return [*["candidates"] * bool(has_candidates), *super().offered_keys()]

    def stream(self) -> None:
        self.update()

    def update(self) -> None:
        state, selected = self.view_state.state, self.view_state.task_id
        others = [id for id in state.plane.grants if id != selected]
        tasks = [selected, *others][: max(self.room.width // _COLUMN_WIDTH, 1)]
        for index, column in enumerate(self._columns):
            column.display = index < len(tasks)
            if column.display:
                column.show(self.view_state.feed, tasks[index])
                hidden = len(others) + 1 - len(tasks) if index == len(tasks) - 1 else 0
                self._update_heading(column, tasks[index], hidden)
        if self._prepared_for != (selected, self.room):
            self._prepared_for = (selected, self.room)
            self.call_after_refresh(self.run_exclusive, self._prepare_neighbours)

    async def _prepare_neighbours(self) -> None:
        """Lay out the transcripts of the next and the previous task, so that either shows soon."""
        for direction in (1, -1):
            await self.workbench.between_keys()
            task = self.view_state.task_beside(direction)
            self._columns[0].rows.prepare(self.view_state.feed.transcripts.of(task))

    def _update_heading(self, column: Column, id: str | None, hidden: int) -> None:
        view_state, state = self.view_state, self.view_state.state
        task = state.tasks.get(id or "")
        agent = view_state.agent if id == view_state.task_id else view_state.usual_agent(id)
        cost = task.usage.cost if task else None
        facts = (
            attempt(task) if task else "",
            _context(state, agent),
            "" if cost is None else dollars(cost),
        )
        spent = _heading_facts(tuple(filter(None, facts)), hidden)
        if not task:
            column.heading.show(line((f"   {state.runbook.name} runbook", "muted")), spent)
            return
        grant = state.plane.grants.get(task.id)
        is_working = grant and state.plane.is_working(task.id)
        held = [claim for claim in grant.intent.writes if not claim.incidental] if grant else []
        about = f"holds {listed(held, 3)}" if held and is_working else None
        has_list = not (self.screen.has_class("compact") or self.screen.has_class("zoomed"))
        named = "" if has_list else f"  {one_line(task.task.title, 30)}"
        column.heading.show(_heading_title(task.id, named, about or activity(state, task)), spent)


@lru_cache(maxsize=64)
def _heading_title(task: str, title: str, about: str) -> Text:
    return button(line((f"   {task}", "bold"), title, (f"  {about}", "muted")), "select", task)


@lru_cache(maxsize=64)
def _heading_facts(facts: tuple[str, ...], hidden: int) -> Text:
    more = button(line((f" +{hidden} more " if hidden else "", "accent")), "next_task")
    return line(*((f" {fact} ", "muted") for fact in facts), more)


def _queued_rows(state: State, task: str | None, steps: Sequence[Activity]) -> list[Row]:
    """Return a mark for each of the user's messages that no model call has carried yet."""
    run = state.tasks.get(task or "")
    roles = roles_in(state.runbook.task_stages if run else state.runbook.stages)
    sent_up_to = {step.agent: step.since for step in steps if step.is_reply}
    return [
        Row(line((f"○ queued for {name}: ", "warning"), (one_line(message.text), "muted")))
        for name in (agent_name(role, task) for role in roles)
        if name in state.agents
        for message in state.agents[name].inbox
        if message.from_user and message.seq > sent_up_to.get(name, 0)
    ]


def _context(state: State, name: str | None) -> str:
    """Describe the size of an agent's next request, as a share of the window if that is known."""
    agent = state.agents.get(name or "")
    if not agent or is_hosted((model := state.model_of(agent)).name):
        return ""  # a hosted agent manages its own context
    window = model.context_window
    used = f"{agent.tokens / window:.0%}" if window else f"{agent.tokens / 1000:.1f}k"
    return f"{role_of(agent.name)} context {used}"

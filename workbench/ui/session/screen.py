"""The layout of a session, and moving about in it."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Set

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from workbench.sessions.state.session import Status
from workbench.sessions.summary import summarise
from workbench.text import listed
from workbench.ui.actions import ACTIONS, Need
from workbench.ui.app import Farewell
from workbench.ui.base import BaseScreen
from workbench.ui.feed import Feed
from workbench.ui.render import line
from workbench.ui.session import chrome
from workbench.ui.session.demo_hints import hint
from workbench.ui.session.message_input import MessageInput
from workbench.ui.session.question import QuestionStrip
from workbench.ui.session.session_actions import Keeping
from workbench.ui.session.steering_actions import Steering
from workbench.ui.view_state import ViewState
from workbench.ui.views.chat import ChatView
from workbench.ui.views.claims import ClaimsView
from workbench.ui.views.diff import DiffView
from workbench.ui.views.plan import PlanView
from workbench.ui.views.runbook import RunbookView
from workbench.ui.views.timeline import TimelineView
from workbench.ui.views.view import Pane
from workbench.ui.welcome import session_rows
from workbench.ui.widgets.bar import Bar, hints
from workbench.ui.widgets.boxes import Box
from workbench.ui.widgets.rows import Row, Rows

_ROOMY = (104, 28)
_LISTING_SECONDS = 2.0
_WHILE_WRITING = {"enter": "send", "^j": "new line", "^g": "$EDITOR", "@": "path"}


class SessionScreen(BaseScreen):
    AUTO_FOCUS = ""

    def __init__(self, feed: Feed, view: str) -> None:
        super().__init__()
        self.view_state = ViewState(feed)
        self._steering = Steering(self.workbench, self.view_state)
        self._keeping = Keeping(self.workbench, self.view_state)
        self._views: dict[str, Pane] = {
            "chat": ChatView(self.view_state),
            "diff": DiffView(self.view_state),
            "plan": PlanView(self.view_state),
            "claims": ClaimsView(self.view_state),
            "timeline": TimelineView(self.view_state),
            "runbook": RunbookView(feed.state, is_read_only=feed.is_bundle),
        }
        self._showing = view
        self._is_lent_to_plan = False
        self._rung_for: set[int] = set()
        self._status, self._strip, self._tabs = Bar("status"), Bar("strip"), Bar("tabs")
        self._hint, self._keys = Bar("hint"), Bar("keys")
        self._tasks = Rows(id="tasks", on_move=self._select_row, on_choose=self._enter_view)
        self._sessions = Rows(id="sessions", on_choose=self._open_row)
        self._frame = Vertical(self._tabs, *self._views.values(), id="views")
        self._question = QuestionStrip(self.view_state)
        self._counted_at: str | None = None
        self.message_input = MessageInput(self.view_state, self._steering.send)

    @property
    def view(self) -> Pane:
        return self._views[self._showing]

    def compose(self) -> ComposeResult:
        yield from (self._status, self._hint, self._strip)
        with Horizontal(id="body"):
            yield from (Vertical(self._tasks, self._sessions, id="side"), self._frame)
        yield from (self._question, self.message_input, self._keys)

    def on_mount(self) -> None:
        feed, app = self.view_state.feed, self.workbench
        self._tasks.border_title, self._sessions.border_title = "Tasks", "Sessions"
        self._hint.set_class(app.opening.is_demo, "shown")
        self.message_input.display = self._sessions.display = not feed.is_bundle
        self._show(self._showing)
        self.update()
        if not feed.is_bundle:
            self.run_worker(feed.follow(app.backend, self.update, self._stream))
            self.run_worker(feed.follow_the_checkout(app.backend, self.update))
            self.run_worker(self._list_sessions())

    def on_resize(self) -> None:
        self.set_class(self.size.width < _ROOMY[0] or self.size.height < _ROOMY[1], "compact")
        self.update()

    def on_descendant_focus(self) -> None:
        # CSS's `:focus-within` would restyle every view whenever the focus moves between two.
        is_inside = self.focused is not None and self._frame in self.focused.ancestors
        self._frame.set_class(is_inside, "entered")
        self._update_keys()

    def leave_box(self) -> None:
        self._enter_view()

    def performers(self) -> Iterable[object]:
        return (self.focused, self.view, self, self._steering, self._keeping, self.app)

    def met(self) -> Set[Need]:
        view_state, state, feed = self.view_state, self.view_state.state, self.view_state.feed
        asked = view_state.question[1] if view_state.question else None
        agent = state.agents.get(view_state.agent or "")
        holds = {
            Need.REPOSITORY: not feed.is_bundle,
            Need.TASK: view_state.task,
            Need.QUESTION: asked,
            Need.PLAN: asked and state.planned_goal(asked),
            Need.COMMAND: asked and asked.agent and asked.command,
            Need.RUNNING: feed.is_running,
            Need.STOPPED: not feed.is_running,
            Need.UNFINISHED: state.status in (Status.RUNNING, Status.PAUSED),
            Need.CALL: agent and agent.pending,
            Need.PRESENT: view_state.seq is None,
            Need.PAST: view_state.seq is not None,
            Need.WORK: state.head != state.base,
            Need.ROOM: not self.has_class("compact"),
        }
        return {need for need, fact in holds.items() if fact}

    def update(self) -> None:
        if not self.display:  # it is being taken down, and its workers have yet to be stopped
            return
        view_state, app = self.view_state, self.workbench
        if not self.message_input.is_in_use:
            view_state.follow_the_work()
        self._question.update()
        if self.focused is self._question and not self._question.display:
            self._enter_view()  # or Textual would pass the focus to the box
        self._call_for_answer()
        self.message_input.follow_selection()
        self.message_input.paths = view_state.feed.paths
        name = (
            view_state.feed.session
            if view_state.feed.is_bundle
            else app.backend.repository.root.name
        )
        is_compact = self.has_class("compact")
        self._status.show(*chrome.status(view_state, name, is_compact=is_compact))
        if is_compact or self.has_class("zoomed"):
            self._strip.show(chrome.task_strip(view_state, self.size.width))
        self._tabs.show(chrome.tabs(self._showing, app.keymap))
        if app.opening.is_demo:
            self._hint.show(line(hint(view_state, self._showing, app.keymap)))
        if self._counted_at != view_state.state.head:
            self._counted_at = view_state.state.head
            self.run_exclusive(self._count_lines)
        self._tasks.show(chrome.task_rows(view_state.feed))
        self._tasks.select(view_state.task_id or chrome.WHOLE)
        self._update_keys()
        needs_you = view_state.state.questions or view_state.feed.has_died
        app.set_title(f"{'● needs you · ' if needs_you else ''}{name} · workbench")
        self.view.update()

    def _stream(self) -> None:
        if self.display:
            self.view.stream()

    @property
    def _can_resume(self) -> bool:
        return {Need.STOPPED, Need.UNFINISHED} <= self.met()

    def _update_keys(self) -> None:
        if self.focused is self.message_input:
            self._keys.show(hints(_WHILE_WRITING), hints({"esc": "keep the draft"}))
            return
        if isinstance(self.focused, Box):
            offered = [name for name in self.view.keys if self.works_in_text(name)]
            self._keys.show_keys(self, offered, ["back leave the box"])
            return
        pause = "pause resume" if self._can_resume else "pause"
        offered = [pause if name == "pause" else name for name in self.view.keys]
        if self.view_state.feed.is_bundle:
            usable = (name for name in offered if not self.why_not(ACTIONS[name.split()[0]]))
            offered = list(dict.fromkeys([*usable, "search", "verify"]))
        unzoom = ["zoom unzoom"] if self.has_class("zoomed") else []
        self._keys.show_keys(self, offered, [*unzoom, "palette", "help", "detach"])

    def _call_for_answer(self) -> None:
        """Ring for each new question, and show a plan for as long as it awaits approval."""
        state = self.view_state.state
        number, asked = self.view_state.question or (None, None)
        has_plan = bool(asked and state.planned_goal(asked))
        if number and number not in self._rung_for:
            self._rung_for.add(number)
            self.app.bell()
            if has_plan and self._showing == "chat":
                self._show("plan")
                self._is_lent_to_plan = True
        elif self._is_lent_to_plan and not has_plan:
            self._show("chat")

    async def _count_lines(self) -> None:
        await self.workbench.backend.errand(self.view_state.feed.count_lines)
        self.update()

    async def _list_sessions(self) -> None:
        feed, shown = self.view_state.feed, None
        while True:
            with self.telling_faults():
                own = summarise(feed.state, has_engine=feed.has_engine)
                rows = session_rows(
                    await self.workbench.backend.sessions(own), current=feed.session
                )
                if shown != (shown := [row.head for row in rows]):
                    self._sessions.show(rows)
            await feed.stirred()
            await asyncio.sleep(_LISTING_SECONDS)

    def _show(self, name: str) -> None:
        is_typing = self.focused is self.message_input
        self._showing, self._is_lent_to_plan = name, False
        for view in self._views.values():
            view.display = view is self.view
        self.refresh(repaint=False, layout=True)  # or the old view would be drawn once more
        if name != "timeline":
            self.view_state.seq = None
        if not is_typing:
            self._enter_view()

    def _enter_view(self, _: object = None) -> None:
        self.set_focus(self.view.main, scroll_visible=False)

    def _select_row(self, row: Row) -> None:
        if isinstance(row.key, str):
            self.do_select(row.key)
        else:
            self.do_view("plan")

    def _open_row(self, row: Row) -> None:
        self.run_background(self.workbench.open_session(str(row.key)))

    def do_view(self, name: str) -> None:
        self._show(name)
        self.update()

    def do_select(self, task: str) -> None:
        self.view_state.select(task or None)
        self.update()

    def do_previous_task(self) -> None:
        self._select_beside(-1)

    def do_next_task(self) -> None:
        self._select_beside(1)

    def _select_beside(self, direction: int) -> None:
        ids = [chrome.WHOLE, *self.view_state.state.tasks]
        self.do_select(
            ids[(ids.index(self.view_state.task_id or chrome.WHOLE) + direction) % len(ids)]
        )

    def do_recipient(self) -> None:
        view_state, agents = self.view_state, self.view_state.agents
        following = (
            agents[agents.index(view_state.agent) + 1 :] if view_state.agent in agents else []
        )
        view_state.is_chosen, view_state.chosen_agent = (
            True,
            next(iter([*following, *agents]), None),
        )
        self.message_input.address(view_state.agent)
        self.update()

    def do_next_question(self) -> None:
        view_state, numbers = self.view_state, list(self.view_state.state.questions)
        later = (number for number in numbers if number > (view_state.chosen_question or 0))
        view_state.chosen_question = next(later, numbers[0])
        self.do_select(view_state.state.questions[view_state.chosen_question].task or chrome.WHOLE)

    def do_moment(self, seq: int | None) -> None:
        """Past the last event lies the present."""
        if self._showing != "timeline":
            self._show("timeline")
        self.view_state.seq = (
            None if seq is None or seq > self.view_state.state.seq else max(seq, 1)
        )
        self.update()

    def do_message(self) -> None:
        self.set_focus(self.message_input)

    def do_goal(self) -> None:
        self.message_input.address(None)
        self.set_focus(self.message_input)

    def do_draft(self, agent: str, text: str) -> None:
        self.message_input.address(agent)
        self.message_input.move_cursor(self.message_input.document.end)
        self.message_input.insert("\n" * bool(self.message_input.text) + text)
        self.set_focus(self.message_input)

    def do_zoom(self) -> None:
        self.toggle_class("zoomed")
        self._enter_view()
        self.update()

    def do_back(self) -> None:
        self.remove_class("zoomed")
        self.app.clear_notifications()
        self._enter_view()
        self.update()

    def do_detach(self) -> None:
        feed, state = self.view_state.feed, self.view_state.state
        lines = []
        if feed.is_running:
            left = listed(state.live) or "its goal"
            waits = " It pauses when only your answer is missing." * bool(state.questions)
            lines.append(
                f"Session {feed.session} goes on with {left}.{waits}\n"
                f"`workbench open {feed.session}` attaches again, and "
                f"`workbench pause {feed.session}` stops it."
            )
        elif not feed.is_bundle:
            lines.append(f"Nothing runs. `workbench open {feed.session}` shows the session again.")
        lines += filter(None, (view.last_words for view in self._views.values()))
        self.app.exit(Farewell("\n".join(lines), feed.session))

"""The session screen: its layout, and navigation between tasks and views."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Set

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.dom import DOMNode

from workbench.sessions.first_calls import pending_call
from workbench.sessions.state.questions import AnswerKind
from workbench.sessions.state.session import Status
from workbench.text import listed
from workbench.ui.base import ExitResult
from workbench.ui.feed import Feed
from workbench.ui.keys import BACK, DETACH, GOAL, MESSAGE, SHOW_VIEW, Need, Section, shortcuts_of
from workbench.ui.navigation import open_session
from workbench.ui.render import line
from workbench.ui.session import chrome
from workbench.ui.session.candidate_actions import CandidateActions
from workbench.ui.session.delivery_actions import DeliveryActions
from workbench.ui.session.demo_hints import hint, next_goal
from workbench.ui.session.message_input import MessageInput
from workbench.ui.session.question import QuestionStrip, flags_and_notes
from workbench.ui.session.session_actions import SessionActions
from workbench.ui.session.steering_actions import SteeringActions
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
from workbench.ui.widgets.canvas import Frame
from workbench.ui.widgets.rows import Row, Rows
from workbench.ui.widgets.waiting import WaitingBar

_MIN_FULL_SIZE = (104, 28)
_RECENT = 30
_DIGITS = tuple("123456789")


class SessionScreen(SteeringActions, SessionActions, DeliveryActions, CandidateActions):
    AUTO_FOCUS = ""
    BINDINGS = [
        *(Binding(digit, f"option('{digit}')", priority=True) for digit in _DIGITS),
        MESSAGE,
        Section.TASK.bind(
            "z",
            "redirect",
            "redirect",
            "Interrupt only the selected agent, and send it a message",
            Need.REPOSITORY,
            Need.AGENT,
        ),
        Section.TASK.bind(
            "a", "recipient", "agent", "Choose another of the task's agents", Need.TASK
        ),
        GOAL,
        Section.QUESTION.bind(
            "!", "next_question", "next question", "Show the next question", Need.QUESTION
        ),
        *SHOW_VIEW.values(),
        Section.ANYWHERE.bind("[", "previous_task", "task", "Select the task above"),
        Section.ANYWHERE.bind("]", "next_task", "task", "Select the task below"),
        Section.ANYWHERE.bind("+", "zoom", "zoom", "Hide or show the task list", Need.ROOM),
        BACK,
        DETACH,
    ]

    def __init__(self, feed: Feed, view: str) -> None:
        super().__init__()
        self.view_state = ViewState(feed, self.workbench.backend)
        self._views: dict[str, Pane] = {
            "chat": ChatView(self.view_state),
            "diff": DiffView(self.view_state),
            "plan": PlanView(self.view_state),
            "claims": ClaimsView(self.view_state),
            "timeline": TimelineView(self.view_state),
            "runbook": RunbookView(feed.state, is_read_only=feed.is_bundle),
        }
        self._showing = view
        self._returns_to_chat = False
        self._rung_for: set[int] = set()
        self._status, self._strip, self._tabs = Bar("status"), Bar("strip"), Bar("tabs")
        self._hint, self._keys, self._waiting = Bar("hint"), Bar("keys"), WaitingBar()
        self._tasks = Rows(id="tasks", on_move=self._select_row, on_choose=self._enter_view)
        self._sessions = Rows(id="sessions", on_choose=self._open_row)
        self._frame = Frame(self._tabs, *self._views.values(), id="views")
        self._question = QuestionStrip(self.view_state)
        self._counted_at: str | None = None
        self.message_input = MessageInput(self.view_state)

    @property
    def view(self) -> Pane:
        return self._views[self._showing]

    @property
    def session_id(self) -> str:
        return self.view_state.feed.id

    def compose(self) -> ComposeResult:
        yield from (self._status, self._waiting, self._hint, self._strip)
        with Horizontal(id="body"):
            yield from (Vertical(self._tasks, self._sessions, id="side"), self._frame)
        yield from (self._question, self.message_input.completions, self.message_input, self._keys)

    def on_mount(self) -> None:
        feed, app = self.view_state.feed, self.workbench
        self._tasks.border_title, self._sessions.border_title = "Tasks", "Sessions"
        self._hint.set_class(app.is_demo, "shown")
        self.message_input.display = self._sessions.display = not feed.is_bundle
        self._show(self._showing)
        self._feed_changed()
        if not feed.is_bundle:
            self.run_while_mounted(feed.follow(app, self._feed_changed, self._stream))
            self.run_while_mounted(feed.follow_checkout(app.backend, self.update))
            self.sessions_changed()

    def on_resize(self) -> None:
        self.set_class(
            self.size.width < _MIN_FULL_SIZE[0] or self.size.height < _MIN_FULL_SIZE[1], "compact"
        )
        self.update()

    def on_descendant_focus(self) -> None:
        # CSS's `:focus-within` would restyle every view whenever the focus moves between two.
        is_inside = self.focused is not None and self._frame in self.focused.ancestors
        self._frame.set_class(is_inside, "entered")
        self._question.update(with_card=self._showing == "chat")
        self._update_keys()

    def leave_box(self) -> None:
        self._enter_view()

    def shortcut_owners(self) -> Iterable[DOMNode | None]:
        return (self.focused, self.view, self, self.app)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "option":  # a digit that is no option goes on to show its view
            return not self.view_state.feed.is_bundle and parameters[0] in self._option_numbers
        return super().check_action(action, parameters)

    @property
    def _option_numbers(self) -> list[str]:
        question = self.view_state.question
        return [str(number) for number, _ in enumerate(question.options if question else (), 1)]

    def met_needs(self) -> Set[Need]:
        view_state, state, feed = self.view_state, self.view_state.state, self.view_state.feed
        question, agent = view_state.question, view_state.agent
        choices = question.choices if question else ()
        holds = {
            Need.REPOSITORY: not feed.is_bundle,
            Need.TASK: view_state.task,
            Need.CANDIDATES: view_state.task and view_state.task.candidates,
            Need.QUESTION: choices,
            Need.YES_OR_NO: question and question.is_yes_or_no,
            Need.AGENT: agent and any(run.agent == agent for run in state.live_runs),
            Need.PLAN: AnswerKind.EDIT_PLAN in choices,
            Need.COMMAND: AnswerKind.ALWAYS in choices,
            Need.RUNNING: feed.is_running,
            Need.STOPPED: not feed.is_running,
            Need.UNFINISHED: state.status in (Status.RUNNING, Status.PAUSED),
            Need.CALL: pending_call(state, agent),
            Need.PRESENT: view_state.seq is None,
            Need.PAST: view_state.seq is not None,
            Need.WORK: state.head != state.base,
            Need.ROOM: not self.has_class("compact"),
        }
        return {need for need, fact in holds.items() if fact}

    def update(self) -> None:
        if not self.display:  # the screen is closing, but its workers are still running
            return
        view_state, app = self.view_state, self.workbench
        if not self.message_input.is_in_use:
            view_state.follow_active_task()
        self._question.update(with_card=self._showing == "chat")
        if self.focused is self._question and not self._question.display:
            self._enter_view()  # or Textual would pass the focus to the box
        self._announce_question()
        self.message_input.follow_selection()
        name = view_state.feed.id if view_state.feed.is_bundle else app.backend.repository.root.name
        is_compact = self.has_class("compact")
        self._status.show(*chrome.status(view_state, name, self.size.width, is_compact=is_compact))
        if is_compact or self.has_class("zoomed"):
            self._strip.show(chrome.task_strip(view_state, self.size.width))
        self._tabs.show(chrome.tabs(self._showing, app.keymap, tuple(self._option_numbers)))
        if app.is_demo:
            self._hint.show(line(hint(view_state, self._showing, app.keymap)))
        self._tasks.select(view_state.task_id or chrome.WHOLE)
        self._update_keys()
        needs_you = view_state.state.questions or view_state.feed.has_died
        app.set_title(f"{'● needs you · ' if needs_you else ''}{name} · workbench")
        self.view.update()

    def _feed_changed(self) -> None:
        """Also redraw the task list, which no key can change."""
        if self.display:
            feed = self.view_state.feed
            if self._counted_at != feed.state.head:
                self._counted_at = feed.state.head
                self.run_exclusive(self._count_lines)
            self._tasks.show(chrome.task_rows(feed))
            self.update()

    def _stream(self) -> None:
        if self.display:
            self.view.stream()

    @property
    def _can_resume(self) -> bool:
        return {Need.STOPPED, Need.UNFINISHED} <= self.met_needs()

    def _update_keys(self) -> None:
        if self.focused is self.message_input:
            self._keys.show(hints(self.message_input.key_hints("send", "other keys")))
            return
        if isinstance(self.focused, Box):
            offered = [
                name for name in self.view.offered_keys() if name in shortcuts_of(type(self.view))
            ]
            self._keys.show_keys(self, offered, ["back leave the box"])
            return
        pause = "pause resume" if self._can_resume else "pause"
        offered = [pause if name == "pause" else name for name in self.view.offered_keys()]
        if self.view_state.feed.is_bundle:
            usable = (
                name
                for name in offered
                if not self.why_disabled(self.workbench.keymap.catalog[name.split()[0]])
            )
            offered = list(dict.fromkeys([*usable, "search", "verify"]))
        unzoom = ["zoom unzoom"] if self.has_class("zoomed") else []
        self._keys.show_keys(self, offered, [*unzoom, "palette", "help", "detach"])

    def _announce_question(self) -> None:
        """Ring the bell for each new question, and show a plan while it awaits approval."""
        question = self.view_state.question
        has_plan = bool(question and question.plan)
        is_discussed = any(goal.is_under_discussion for goal in self.view_state.state.open_goals)
        if question and question.seq not in self._rung_for:
            self._rung_for.add(question.seq)
            self.app.bell()
            if has_plan and self._showing == "chat":
                self._show("plan")
                self._returns_to_chat = True
        elif self._returns_to_chat and not (has_plan or is_discussed):
            self._show("chat")

    async def _count_lines(self) -> None:
        await asyncio.to_thread(self.view_state.feed.count_lines)
        self._feed_changed()

    def sessions_changed(self) -> None:
        if watcher := self.workbench.sessions:
            self._sessions.show(session_rows(watcher.summaries[:_RECENT], self.session_id))
            self._waiting.update()

    def _show(self, name: str) -> None:
        is_typing = self.focused is self.message_input
        self._showing, self._returns_to_chat = name, False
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
            self.action_select(row.key)
        else:
            self.action_show_view("plan")

    def _open_row(self, row: Row) -> None:
        self.run_background(open_session(self.workbench, str(row.key)))

    def action_show_view(self, name: str) -> None:
        self._show(name)
        self.update()

    def action_select(self, task: str | None) -> None:
        self.view_state.select(task or None)
        self.update()

    def action_previous_task(self) -> None:
        self.action_select(self.view_state.task_beside(-1))

    def action_next_task(self) -> None:
        self.action_select(self.view_state.task_beside(1))

    def action_recipient(self) -> None:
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

    def action_next_question(self) -> None:
        view_state, numbers = self.view_state, list(self.view_state.state.questions)
        later = (number for number in numbers if number > (view_state.chosen_question or 0))
        view_state.chosen_question = next(later, numbers[0])
        self.action_select(
            view_state.state.questions[view_state.chosen_question].task or chrome.WHOLE
        )

    def action_moment(self, seq: int | None) -> None:
        if self._showing != "timeline":
            self._show("timeline")
        self.view_state.go_to(seq)
        self.update()

    def action_message(self) -> None:
        self.set_focus(self.message_input)

    def action_redirect(self) -> None:
        self.message_input.address(self.view_state.agent, interrupts=True)
        self.set_focus(self.message_input)

    def action_goal(self) -> None:
        self.message_input.address(None)
        if self.workbench.is_demo and not self.message_input.text:
            self.message_input.insert(next_goal(self.view_state.state))
        self.set_focus(self.message_input)

    def on_diff_view_line_traced(self, message: DiffView.LineTraced) -> None:
        self.action_moment(message.seq)

    def action_zoom(self) -> None:
        self.toggle_class("zoomed")
        self._enter_view()
        self.update()

    def action_back(self) -> None:
        self.remove_class("zoomed")
        self.app.clear_notifications()
        self._enter_view()
        self.update()

    def action_detach(self) -> None:
        feed, state = self.view_state.feed, self.view_state.state
        lines = flags_and_notes(state)
        if feed.is_running:
            left = listed(state.live) or "its goal"
            waits = " It will pause when it needs your answer to continue." * bool(state.questions)
            lines.append(
                f"Session {feed.id} continues with {left}.{waits}\n"
                f"`workbench open {feed.id}` attaches again, and "
                f"`workbench pause {feed.id}` stops it."
            )
        elif not feed.is_bundle:
            lines.append(f"Nothing is running. `workbench open {feed.id}` shows the session again.")
        lines += filter(None, (view.exit_message for view in self._views.values()))
        self.app.exit(ExitResult("\n".join(lines), feed.id))

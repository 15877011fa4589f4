"""The strip that shows the open question or, if there is none, the session's status."""

from __future__ import annotations

from workbench.events import Reason
from workbench.sessions.first_calls import Preview
from workbench.sessions.narration import describe_note
from workbench.sessions.state.questions import AnswerKind, Question
from workbench.sessions.state.session import State, Status
from workbench.sessions.state.wording import describe_flag
from workbench.text import clip
from workbench.ui.feed import Feed
from workbench.ui.keys import Need
from workbench.ui.prose import LONG, pieces
from workbench.ui.render import button, line, plain
from workbench.ui.session import card
from workbench.ui.view_state import ViewState
from workbench.ui.widgets.bar import hints, keys
from workbench.ui.widgets.boxes import Box
from workbench.ui.widgets.rows import Row, Rows

_SELF_EVIDENT = (Reason.QUESTION, Reason.REQUESTED, Reason.FORKED)
"""The reasons for a pause that need no notice, because the status line explains them."""
_BELOW = 4
"""The height of the text box and the footer, which are below the strip."""


class QuestionStrip(Rows):
    def __init__(self, view_state: ViewState) -> None:
        super().__init__()
        self._view_state = view_state
        self._shown: object = None
        self._shown_border: object = None

    def update(self, *, with_card: bool) -> None:
        """With `with_card`, a session that has ended gets its closing card."""
        feed = self._view_state.feed
        has_ended = feed.state.status in (Status.DONE, Status.FAILED) and not feed.error
        is_card = with_card and has_ended and bool(feed.state.tasks or feed.state.failures)
        self.set_class(is_card, "card")
        self.set_class(is_card and feed.state.status is Status.DONE, "passed")
        if is_card:
            self._update_card()
        else:
            self._update_question()

    def _update_card(self) -> None:
        feed, self.display = self._view_state.feed, True
        self._view_state.chosen_question = None
        has_work = Need.WORK in self.page.met_needs() and not feed.is_bundle
        offered = ["diff review", "apply", "push pull request"] if has_work else []
        self._set_border(card.title(feed.state), [*offered, "goal new goal"])
        if self._shown != (shown := (feed.state.seq, len(feed.line_counts))):
            self._shown = shown
            self.show(card.rows(feed), afresh=True)

    def _update_question(self) -> None:
        view_state, notice = self._view_state, _notice(self._view_state.feed).strip()
        asked = view_state.question
        view_state.chosen_question = number = asked.seq if asked else None
        self.display = bool(asked or notice)
        if self.display:
            self._update_border(asked, has_notice=bool(notice))
        if self._shown != (number, notice):
            self._shown = (number, notice)
            rows = _question_rows(asked) if asked else []
            rows += [Row(plain(clip(notice, LONG), "warning"), words=notice)] if notice else []
            self.show(rows, afresh=True)
            self.set_class(bool(asked and asked.options), "options")
            if asked and asked.options:  # a long question must not hide them
                self.action_bottom()

    def on_resize(self) -> None:
        """Keep toasts above the strip, so that they do not cover a question."""
        height = self.outer_size.height if self.display else 0
        for rack in self.screen.query("ToastRack"):
            rack.styles.margin = (0, 0, _BELOW + height, 0)

    on_hide = on_show = on_resize

    def _update_border(self, asked: Question | None, *, has_notice: bool) -> None:
        offered = _question_keys(asked) if asked else []
        if has_notice and {Need.STOPPED, Need.UNFINISHED} <= self.page.met_needs():
            offered.append("pause resume")
        count = len(self._view_state.state.questions)
        self._set_border(f"Needs you ({count})" if count > 1 else "Needs you" * count, offered)

    def _set_border(self, title: str, offered: list[str]) -> None:
        answers, painter = keys(self.page, offered), self.workbench.painter
        if offered and isinstance(self.screen.focused, Box):
            answers = hints({"esc": "then"}) + answers
        if self._shown_border != (title, answers, painter):
            self._shown_border, self.border_title = (title, answers, painter), title
            self.border_subtitle = painter.content(answers) if answers else None


def _notice(feed: Feed) -> str:
    state = feed.state
    if feed.error:
        return f"{feed.error} The earlier events are shown."
    if feed.has_died:
        return (
            "The engine has stopped. Nothing is lost, and resuming continues from the last event."
        )
    if stop := state.stop:
        return f"Pausing after the current steps. {stop.detail}"
    if state.status is Status.PAUSED and (state.detail or state.reason not in _SELF_EVIDENT):
        return f"Paused ({state.reason}). {state.detail}"
    if any(goal.is_under_discussion for goal in state.open_goals):
        return "The planner is replying. The plan stays open."
    failure = card.failure(state)
    lines = [] if failure is None else [f"Failed. {failure}"]
    if state.status in (Status.DONE, Status.FAILED):
        lines += flags_and_notes(state)
    return "\n".join(lines)


def flags_and_notes(state: State) -> list[str]:
    flags = (f"Flag: {describe_flag(flag)}" for flag in state.flags)
    return [*flags, *map(describe_note, state.notes)]


def _question_rows(asked: Question) -> list[Row]:
    rows = [Row(plain(piece, "bold"), words=piece) for piece in pieces(asked.text)]
    if asked.preview is not None:
        rows.append(Row(plain(Preview.of(asked.preview).consequence, "warning")))
    for number, option in enumerate(asked.options, 1):
        rows.append(Row(button(line((f"{number}. ", "key"), option), "option", str(number))))
    return rows


def _question_keys(asked: Question) -> list[str]:
    is_once = AnswerKind.ALWAYS in asked.choices
    names = {
        AnswerKind.TEXT: "reply",
        AnswerKind.YES: "yes once" if is_once else "yes",
        AnswerKind.ALWAYS: "always",
        AnswerKind.NO: "no deny" if is_once else "no",
        AnswerKind.EDIT_PLAN: "edit_plan",
    }
    offered = [names[kind] for kind in asked.choices] if asked.is_yes_or_no else ["reply"]
    offered += ["message ask"] if asked.plan else []
    return [*offered, "next_question"] if len(asked.state.questions) > 1 else offered

"""Questions for the user: which answers each kind accepts, and what an answer does."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar, Literal

from workbench import events
from workbench.errors import WorkbenchError
from workbench.events import SESSION_SCOPE, Reason, Topic, Verdict
from workbench.events.plans import Task
from workbench.sessions.state.runs import Answer, GoalRun, Remark
from workbench.sessions.state.session import State
from workbench.text import one_line


class AnswerKind(Enum):
    """A way to answer a question. A front end offers those that the question lists."""

    TEXT = auto()
    YES = auto()
    ALWAYS = auto()
    NO = auto()
    EDIT_PLAN = auto()


@dataclass(frozen=True)
class Question:
    """An open question. Each topic has a subclass, and `Question.at` picks it."""

    state: State
    seq: int
    """The number of the event that asked it, by which answers refer to it."""
    asked: events.QuestionAsked

    approving_flag: ClassVar[Literal["yes", "trust"] | None] = None
    """The flag, `--yes` or `--trust`, that approves this kind of question."""

    @staticmethod
    def at(state: State, seq: int) -> Question:
        asked = state.questions[seq]
        return _BY_TOPIC[asked.topic](state, seq, asked)

    @property
    def options(self) -> tuple[str, ...]:
        """The answers that an agent suggests, if any."""
        return self.asked.options

    @property
    def text(self) -> str:
        """The question as it is shown to the user."""
        return self.asked.text

    @property
    def choices(self) -> tuple[AnswerKind, ...]:
        return (AnswerKind.YES, AnswerKind.NO)

    @property
    def is_yes_or_no(self) -> bool:
        return True

    @property
    def plan(self) -> tuple[Task, ...] | None:
        """The plan that awaits approval, if the question is about one."""
        return None

    @property
    def preview(self) -> str | None:
        """What the calls that came with that plan will do once it is approved."""
        run = self.state.run(self.asked.scope)
        return run.preview if self.plan and isinstance(run, GoalRun) else None

    def answer(
        self,
        text: str = "",
        *,
        yes: bool | None = None,
        always: bool = False,
        plan: tuple[Task, ...] | None = None,
    ) -> events.QuestionAnswered:
        """Return the event that records an answer. Raise `WorkbenchError` if it does not fit."""
        yes, text = self._interpret(yes, text.strip())
        always = always and AnswerKind.ALWAYS in self.choices
        return self.asked.scope.stamp(
            events.QuestionAnswered(question=self.seq, yes=yes, text=text, always=always, plan=plan)
        )

    def apply(self, answer: events.QuestionAnswered) -> None:
        """Fold an answer into the state. By default, it is kept for the step that asked."""
        if run := self.state.run(self.asked.scope):
            run.answer = Answer(self.asked, answer)

    def _interpret(self, yes: bool | None, text: str) -> tuple[bool, str]:
        if yes is not None:
            return yes, text
        if text.lower() not in ("y", "yes", "n", "no"):
            raise WorkbenchError(
                f"This question needs a yes or a no: {one_line(self.asked.text)}",
                "Give --yes, or --no with a reason.",
            )
        return text.lower().startswith("y"), ""


class StageQuestion(Question):
    """A runbook's `ask`, such as the approval of a plan. The answer is the stage's verdict."""

    approving_flag = "yes"

    @property
    def text(self) -> str:
        return f"{self.asked.task} asks: {self.asked.text}" if self.asked.task else self.asked.text

    @property
    def choices(self) -> tuple[AnswerKind, ...]:
        return (*super().choices, *([AnswerKind.EDIT_PLAN] if self.plan else []))

    @property
    def plan(self) -> tuple[Task, ...] | None:
        run = self.state.run(self.asked.scope)
        return run.plan or None if isinstance(run, GoalRun) else None

    def apply(self, answer: events.QuestionAnswered) -> None:
        if not (run := self.state.run(self.asked.scope)):
            raise LookupError("a stage's question belongs to a goal or a task")
        # Agents are shown this note, so changing its words would change what old logs say.
        summary = f"The user answered '{self.asked.text}' with {'yes' if answer.yes else 'no'}."
        note = f"{summary} {answer.text}".strip() if answer.text or not answer.yes else ""
        run.conclude(self.state.seq, Verdict(passed=answer.yes, note=note), by_person=True)
        if isinstance(run, GoalRun):
            run.is_edited |= answer.plan not in (None, run.plan)
            if run.parent and (not answer.yes or run.is_edited):
                run.parent, run.preview = run.parent.model_copy(update={"runs_calls": False}), None
            run.plan, run.is_rejected = answer.plan or run.plan, not answer.yes
            if answer.text:
                run.discussion.append(Remark(self.state.seq, None, answer.text))


class AgentQuestion(Question):
    """An agent's `ask_user` call. The answer becomes the result of that call."""

    @property
    def text(self) -> str:
        return f"{self.asked.agent} asks: {self.asked.text}"

    @property
    def choices(self) -> tuple[AnswerKind, ...]:
        return (AnswerKind.TEXT, *super().choices)

    @property
    def is_yes_or_no(self) -> bool:
        """Whether the options are exactly yes and no. Other questions still accept yes or no."""
        return {option.strip(" .").casefold() for option in self.options} == {"yes", "no"}

    def _interpret(self, yes: bool | None, text: str) -> tuple[bool, str]:
        if yes is None and not text:
            raise WorkbenchError(
                f"The answer is empty. The question is: {one_line(self.asked.text)}",
                "Give the answer as text.",
            )
        by_number = {str(number): option for number, option in enumerate(self.options, 1)}
        return yes is not False, text if text in self.options else by_number.get(text, text)

    def apply(self, answer: events.QuestionAnswered) -> None:
        super().apply(answer)
        if isinstance(run := self.state.run(self.asked.scope), GoalRun):
            run.discussion.append(Remark(self.state.seq, None, answer.in_words))


class PermissionQuestion(Question):
    """Whether a command may run with no sandbox, or with the network.

    An agent's call is approved once, unless the answer is "always". A command from the settings or
    the runbook is approved for the whole session, which cannot continue without it.
    """

    approving_flag: ClassVar[Literal["yes", "trust"]] = "yes"

    @property
    def choices(self) -> tuple[AnswerKind, ...]:
        always = [AnswerKind.ALWAYS] if self.asked.agent else []
        return (AnswerKind.YES, *always, AnswerKind.NO)

    def apply(self, answer: events.QuestionAnswered) -> None:
        state, asked = self.state, self.asked
        if asked.scope != SESSION_SCOPE:
            super().apply(answer)
            if answer.yes and answer.always:
                state.consents.add((asked.topic, None))
        elif answer.yes:
            state.consents.add((asked.topic, asked.command))
        else:
            detail = "You declined a command that the session needs. Resume to be asked again."
            state.stop = events.PauseRequested(reason=Reason.BLOCKED, detail=detail)


class ToolQuestion(PermissionQuestion):
    """Whether an MCP tool may be used. A yes approves that tool for the whole session."""

    def apply(self, answer: events.QuestionAnswered) -> None:
        super().apply(answer)
        if answer.yes:
            self.state.consents.add((self.asked.topic, self.asked.command))


class TrustQuestion(PermissionQuestion):
    """Whether the repository's own commands may leave the sandbox."""

    approving_flag = "trust"


class CustomizationsQuestion(Question):
    """Whether the repository's instructions, commands and servers may reach outside it.

    If the answer is no, the session continues without them.
    """


class ScopeQuestion(Question):
    """Whether a task may write outside its intent. The gate consults the answer on each write."""

    def apply(self, answer: events.QuestionAnswered) -> None:
        task = self.state.task_of(self.asked)
        (task.approved if answer.yes else task.declined).update(self.asked.claims)


class RetryQuestion(Question):
    """Whether to try a hosted agent again after an error. A no fails its stage."""


class TestsQuestion(Question):
    """Whether a task may land although it weakens the tests. A no sends it back for repair."""


_BY_TOPIC: dict[Topic, type[Question]] = {
    Topic.STAGE: StageQuestion,
    Topic.AGENT: AgentQuestion,
    Topic.COMMAND: PermissionQuestion,
    Topic.NETWORK: PermissionQuestion,
    Topic.TOOL: ToolQuestion,
    Topic.TRUST: TrustQuestion,
    Topic.SCOPE: ScopeQuestion,
    Topic.RETRY: RetryQuestion,
    Topic.TESTS: TestsQuestion,
    Topic.CUSTOMIZATIONS: CustomizationsQuestion,
}


def open_questions(state: State) -> list[Question]:
    """Return the open questions, the oldest first."""
    return [Question.at(state, seq) for seq in state.questions]


def find_question(state: State, seq: int | None = None) -> Question:
    """Return the open question with this number, or else the oldest."""
    if seq is None and state.questions:
        return Question.at(state, next(iter(state.questions)))
    if seq is not None and seq in state.questions:
        return Question.at(state, seq)
    cause = f"Question {seq} is not open." if seq else "There is no open question."
    listing = "".join(f"\n  {n}: {one_line(asked.text)}" for n, asked in state.questions.items())
    where = f"Run `workbench show {state.session}` to see the session's status."
    raise WorkbenchError(cause, f"The open questions are:{listing}" if listing else where)

"""Turning what went wrong in a session into a proposed change to its runbook."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from pydantic import ConfigDict, Field

from workbench import events
from workbench.agents.prompt import read_prompt
from workbench.agents.tools.base import Schema, ToolError
from workbench.config.options import RunFlags
from workbench.config.resolve import models_of, revised_settings
from workbench.control.revision import Revision, stored_at
from workbench.control.store import ProjectStore
from workbench.control.threads import run_coroutine
from workbench.errors import Failed, WorkbenchError
from workbench.events.messages import Message, ToolCall
from workbench.events.plans import unused_id
from workbench.events.value import Value
from workbench.models.chat_format import to_chat_format
from workbench.models.client import ModelClient, check_access
from workbench.models.errors import ProviderError
from workbench.models.model import Model
from workbench.models.transport import ModelRequest
from workbench.runbooks import library
from workbench.runbooks.editing import appended
from workbench.runbooks.model import Runbook, Stage, Succeeds
from workbench.runbooks.source import normalize_name, read_text
from workbench.runbooks.validate import check
from workbench.sessions.log.journal import history
from workbench.sessions.state.runs import Run, TaskRun
from workbench.sessions.state.session import State
from workbench.sessions.state.wording import describe_check
from workbench.text import choices, clip, listed, printable

_TRIES = 3
_MAX_PROBLEMS = 40


class Lesson(Value):
    model_config = ConfigDict(extra="forbid")

    stage: str | None = Field(default=None, description="The stage that it belongs to.")
    practice: str | None = Field(default=None, description="A sentence to show to agents.")
    check: str | None = Field(default=None, description="A command that must succeed.")


class ProposeLessons(Schema):
    """Propose additions to the runbook. The user decides whether they are made."""

    tool_name = "propose_lessons"
    lessons: tuple[Lesson, ...] = Field(max_length=10)


@dataclass(frozen=True)
class LearnResult:
    revision: Revision | None
    """The proposed change to the runbook. Nothing is written until it is saved."""
    reason: str = ""
    """Why there is no proposal."""


def learn(project: ProjectStore, name: str, flags: RunFlags) -> LearnResult:
    session = project.find(name)
    problems = list(dict.fromkeys(_problems(project, session)))[:_MAX_PROBLEMS]
    if not problems:
        return LearnResult(
            None, f"Nothing went wrong in session {session}, so there is nothing to learn."
        )
    state = project.state(session)
    settings = revised_settings(project.repository, state.settings, state.runbook, flags)
    model = settings.model_for("planner") or min(models_of(settings, state.runbook), default=None)
    if not model or settings.is_hosted(model):
        raise WorkbenchError(
            "This session has no model that can be asked for lessons.", "Give one with --model."
        )
    check_access(Model.named(model, settings))

    path = _target(project.repository.root, state)
    stored = stored_at(path)
    before = library.load(str(path), None).text if path.exists() else state.runbook_copy.text
    before = before if before.endswith("\n") else f"{before}\n"
    goals = clip("\n\n".join(goal.text for goal in state.goals), 4000)
    facts = ["# The runbook", before, "# The goal", goals, "# What went wrong", *problems]
    after = run_coroutine(_ask(Model.named(model, settings), before, "\n\n".join(facts)))
    if after == before:
        return LearnResult(None, "The model proposes no change.")
    return LearnResult(Revision(path, stored, before, after))


def _problems(project: ProjectStore, session: str) -> Iterator[str]:
    for record, state in history(project.store.lines(session)):
        event = record.event
        if (run := state.run(event.scope)) and (what := _problem(event)):
            where = f"Task {event.task}" if event.task else "The goal"
            stage = f", stage {run.position.stage}" if run.position.stage else ""
            yield "\n".join(
                [f"## {where}{stage}", *_planner_decisions(state, run), clip(what, 1500)]
            )


def _planner_decisions(state: State, run: Run) -> Iterator[str]:
    """Yield what the planner decided for a task, since a lesson may then belong to its stage."""
    if not isinstance(run, TaskRun):
        return
    if run.task.skip:
        yield f"The plan had this task skip: {listed(run.task.skip)}."
    has_first_calls = run.parent and run.parent.runs_calls
    coder = state.agents.get(state.repair_agent(run) or "")
    if has_first_calls and coder and coder.conversation.inherited and not coder.usage.calls:
        yield f"The planner wrote this work with its plan. {coder.name} had only run those calls."


def _problem(event: events.Event) -> str | None:
    match event:
        case events.CheckFinished(accepted=False):
            return describe_check(event)
        case events.WriteRefused(blocked=False):
            return f"A write was refused. {event.reason}"
        case events.LandingRefused() | events.TaskFailed():
            return event.reason
        case events.QuestionAnswered(yes=False):
            return f"The user said no. {event.text}"
        case events.AgentTold(by="user"):
            return f"The user had to tell {event.agent}: {event.text}"
        case events.TaskDropped():
            return "The user dropped the task."
        case events.ToolFinished() | events.CommandFinished() | events.VerdictReached():
            if event.verdict and not event.verdict.passed:
                return f"{event.agent or 'The stage'} did not pass it. {event.verdict.note}"
    return None


def _target(root: Path, state: State) -> Path:
    """Return the file to revise. A built-in or external runbook is copied into `root`."""
    if state.runbook_copy.path:
        return root / state.runbook_copy.path
    own = library.in_folder(library.places(root)["user"])
    for path in own.values():  # a file's name may differ from the runbook's `name`
        with suppress(WorkbenchError):
            if read_text(path) == state.runbook_copy.text:
                return path
    name = unused_id(state.runbook.name, ())
    folder = root / library.IN_REPOSITORY
    return (own | library.in_folder(folder)).get(name, folder / f"{name}.yaml")


async def _ask(model: Model, text: str, facts: str) -> str:
    """Ask the model for lessons, and return the runbook `text` with them added.

    If a proposal cannot be used, the model is told why and asked again.
    """
    client, problem = ModelClient(), ""
    messages = [
        Message(role="system", text=read_prompt("learner")),
        Message(role="user", text=facts),
    ]
    try:
        for _ in range(_TRIES):
            request = ModelRequest(
                model,
                "learner",
                to_chat_format(messages, model.name),
                [ProposeLessons.definition().as_chat_tool()],
            )
            reply = await client.reply(request, lambda _: None, lambda _: None)
            try:
                return reduce(_with_lesson, _lessons(reply.calls), text)
            except (ToolError, ValueError) as error:
                problem = str(error)
            message = Message(
                role="assistant",
                text=reply.text,
                calls=reply.calls,
                opaque=reply.opaque,
                model=model.name,
            )
            results = [Message(role="tool", text=problem, answers=call.id) for call in reply.calls]
            messages += [message, *(results or [Message(role="user", text=problem)])]
    except ProviderError as error:
        hint = "Try again, or give another --model."
        raise Failed(f"{model.name} did not answer. {error}", hint) from error
    finally:
        await client.close()
    cause = f"{model.name} gave no usable proposal in {_TRIES} tries: {problem}"
    raise Failed(cause, "Give another --model.")


def _lessons(calls: Sequence[ToolCall]) -> Iterator[Lesson]:
    if not calls or any(call.name != ProposeLessons.tool_name for call in calls):
        raise ToolError(f"Call {ProposeLessons.tool_name}.")
    for call in calls:
        yield from ProposeLessons.parse(call).lessons


def _with_lesson(text: str, lesson: Lesson) -> str:
    runbook = _valid(text)
    # Remove unprintable characters, so that the user sees everything that will be written.
    practice, command = (printable(part or "").strip() for part in (lesson.practice, lesson.check))
    name, stages = normalize_name(lesson.stage or ""), runbook.stages | runbook.task_stages
    if name not in stages and (name or command):
        raise ValueError(f"A check needs a stage, and a stage must exist. {choices(stages)}")
    stage = stages.get(name, Stage())
    path = ["task_stages" if name in runbook.task_stages else "stages", name] if name else []
    if practice and practice not in (*runbook.practices, *stage.practices):
        text = appended(text, path, "practices", practice)
    if command and Succeeds(run=command) not in stage.checks:
        text = appended(text, path, "checks", {"run": command})
    _valid(text)
    return text


def _valid(text: str) -> Runbook:
    checked = check(text)
    if not checked.runbook:
        raise ValueError(f"That would break the runbook: {checked.problems[0].message}")
    return checked.runbook

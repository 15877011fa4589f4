"""Running an agent's tool call, and turning its result into an outcome."""

from __future__ import annotations

import errno
import time
from asyncio import to_thread
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import JsonValue

from workbench import events
from workbench.agents.agent import Agent
from workbench.agents.images import BadImage, store_image
from workbench.agents.planning import PlanReader
from workbench.agents.seen import Revision
from workbench.agents.tools.base import ToolDefinition, ToolError, ToolResult
from workbench.agents.tools.edit_file import FileEdit
from workbench.agents.tools.finish import Finish
from workbench.agents.tools.output import MAX_RESULT
from workbench.agents.tools.registry import parse_call
from workbench.cluster import JobLost
from workbench.engine.handlers.customizations import place_skills
from workbench.engine.handlers.guidance import skill_text
from workbench.engine.handlers.inheritance import preview_first_calls
from workbench.engine.handlers.tracing import trace_command
from workbench.engine.handlers.writes import objection_to, pin_change, run_command
from workbench.engine.runtime.commands import MAX_OUTPUT
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.executors import LocalExecutor
from workbench.engine.runtime.gate import Outcome, Proposal
from workbench.errors import WorkbenchError, describe_unexpected
from workbench.events import GoalScope, TaskScope, Topic
from workbench.events.agents import StoredAttachment
from workbench.events.intents import Change
from workbench.sessions.scheduler.effects import CallTool, RecoverCall, RetryChange
from workbench.sessions.state.runs import TaskRun
from workbench.text import one_line, suggestion
from workbench.workspace.background import Background
from workbench.workspace.sandbox import Command
from workbench.workspace.secrets import Secrets
from workbench.workspace.tracing import Targets
from workbench.workspace.worktree import Worktree

_PATH_ERRORS = (errno.ENAMETOOLONG, errno.ELOOP, errno.ENOTDIR, errno.EISDIR, errno.EACCES)
"""The errors that a call's arguments cause. Any other, such as a full disk, pauses the session."""


class _AwaitingAnswer(Exception):
    def __init__(self, question: events.QuestionAsked) -> None:
        self.question = question


async def call_tool(context: Context, effect: CallTool) -> Outcome:
    try:
        await place_skills(context, effect.scope, effect.call.arguments)
        result = await _run(context, effect)
    except _AwaitingAnswer as suspended:
        return [suspended.question]
    except ToolError as error:
        result = ToolResult(context.secrets.clip(str(error), MAX_OUTPUT), ok=False)
    except UnicodeEncodeError as error:  # JSON can hold half of a surrogate pair
        character = error.object[error.start]
        result = ToolResult(f"An argument holds {character!a}, which is not a character.", ok=False)
    except (WorkbenchError, OSError, JobLost) as error:  # the engine handles most of these
        if not (message := describe_path_error(error)):
            raise
        result = ToolResult(message, ok=False)
    except Exception as error:  # noqa: BLE001 - a bug in one tool must not stop the session
        result = ToolResult(f"The tool failed. {describe_unexpected(error)}", ok=False)
    return await _outcome(context, effect, result)


async def _run(context: Context, effect: CallTool) -> ToolResult:
    """Run a call. Edits take turns, and those of the earliest task go first.

    Parsing holds the GIL, so edits that all ran together would all end late, and their tasks would
    compete again at every later step. This way one task's tests run during the next task's edits.
    """
    call = _CallContext(context, effect)
    if not (isinstance(effect.tool, FileEdit) and isinstance(effect.scope, TaskScope)):
        return await effect.tool.run(call)
    await call.worktree()  # a checkout can take seconds, and must not delay other tasks
    async with context.editing.held(context.state.run(effect.scope).order):
        return await effect.tool.run(call)


async def recover_call(context: Context, effect: RecoverCall) -> Outcome:
    await context.worktrees.of(effect.scope)  # keeps what the command wrote, and restores the rest
    text = effect.tool.after_interruption
    finished = events.ToolFinished.of(effect.agent, effect.call, text, ok=False)
    return [finished.model_copy(update={"interrupted": True})]


async def retry_change(context: Context, effect: RetryChange) -> Outcome:
    refused = effect.retry.refused
    change = await pin_change(context, effect.scope, effect.retry.tree)
    finished = events.ToolFinished.of(
        effect.agent, effect.call, refused.output or "", ok=bool(refused.succeeded)
    )
    if not change.paths:  # a landed task has already made the same change
        return [finished]
    return Proposal(
        finished.model_copy(update={"change": change}),
        change.claims,
        change,
        writes=context.state.agents[effect.agent].writes,
        output=finished.result,
    )


def describe_path_error(error: Exception) -> str | None:
    if isinstance(error, OSError) and error.errno in _PATH_ERRORS:
        return f"That path cannot be used: {error.strerror}."
    return None


async def _outcome(context: Context, effect: CallTool, result: ToolResult) -> Outcome:
    preview = await preview_first_calls(context, effect, result.plan) if result.plan else None
    is_last = result.plan and not preview
    finished = events.ToolFinished(
        agent=effect.agent,
        call=effect.call.id,
        tool=effect.call.name,
        result=result.text,
        ok=result.ok,
        warns=result.has_warning or None,
        shown=result.shown,
        change=result.change,
        verdict=result.verdict,
        notes=_notes_after_plan(context.state.agents[effect.agent]) if is_last else result.notes,
        plan=result.plan,
        preview=preview,
        seconds=result.seconds,
        peak_mb=result.peak_mb,
    )
    if result.attachments:
        finished = finished.model_copy(update=await to_thread(_store, context, effect, result))
    if not (result.change or result.claims):
        return [finished]
    return Proposal(
        finished,
        claims=(*result.claims, *(result.change.claims if result.change else ())),
        change=result.change,
        writes=context.state.agents[effect.agent].writes,
        output=result.text if effect.tool.shell_command else None,
        objection=await objection_to(context, effect.scope, result.change),
    )


def _notes_after_plan(planner: Agent) -> str | None:
    """Return the notes of a `finish` that follows a plan, since that call is never run."""
    later = (parse_call(call, planner.tools) for call in planner.pending[1:])
    return next((tool.caveats for tool in later if isinstance(tool, Finish)), None)


def _store(context: Context, effect: CallTool, result: ToolResult) -> dict[str, object]:
    """Write and pin a result's attachments, and return the fields of its event that they change."""
    text, images, others = result.text, [], []
    for attachment in result.attachments:
        if attachment.media_type.startswith("image/"):
            name = attachment.name or f"from {effect.call.name}"
            try:
                images.append(store_image(context.objects, name, attachment.data))
            except BadImage as error:
                text += f"\nThe image is left out, because it {error}"
        else:
            blob = context.objects.write(attachment.data)
            others.append(StoredAttachment(media_type=attachment.media_type, blob=blob))
    context.pin.keep_objects([*(image.blob for image in images), *(other.blob for other in others)])
    return {"result": text, "images": tuple(images) or None, "attachments": tuple(others) or None}


@dataclass(frozen=True)
class _CallContext:
    """The engine's implementation of `ToolContext`, for one call."""

    _context: Context
    _effect: CallTool

    @property
    def scope(self) -> GoalScope | TaskScope:
        return self._effect.scope

    @property
    def tree(self) -> str:
        return self._context.state.files(self.scope)[1]

    @property
    def agent(self) -> Agent:
        return self._context.state.agents[self._effect.agent]

    @property
    def revisions(self) -> Sequence[Revision]:
        run = self._context.state.run(self.scope)
        return run.revisions if isinstance(run, TaskRun) else ()

    @property
    def secrets(self) -> Secrets:
        return self._context.secrets

    @property
    def runs_commands_locally(self) -> bool:
        return isinstance(self._context.executor, LocalExecutor)

    async def worktree(self) -> Worktree:
        return await self._context.worktrees.of(self.scope)

    async def change_to(self, tree: str) -> Change:
        if not isinstance(self.scope, TaskScope):
            raise ToolError("Only a task can change files.")
        return await pin_change(self._context, self.scope, tree)

    @property
    def background(self) -> Background:
        return self._context.worktrees.background(self.scope)

    async def run_command(self, command: Command, *, background: bool = False) -> ToolResult:
        agent = self._effect.agent
        return await run_command(self._context, self.scope, agent, command, background=background)

    async def trace(self, command: Command, targets: Targets) -> ToolResult:
        return await trace_command(self._context, self.scope, command, targets)

    def ask(self, question: str, options: Sequence[str]) -> events.QuestionAnswered:
        agent = self._effect.agent
        if answer := self._context.state.run(self.scope).answer_to(Topic.AGENT, agent):
            return answer
        raise _AwaitingAnswer(
            events.QuestionAsked(
                agent=agent, topic=Topic.AGENT, text=question, options=tuple(options)
            )
        )

    def plan_reader(self) -> PlanReader:
        state = self._context.state
        return PlanReader(
            self._context.objects,
            self.tree,
            state.settings,
            state.taken_ids(self.scope),
            state.started_ids(),
            state.runbook.optional_stages,
        )

    async def skill(self, name: str) -> str:
        loaded = self._context.state.customizations(self._context.state.run(self.scope))
        if not (loaded and (skill := loaded.skill(name)) and skill.is_listed):
            known = (skill.name for skill in loaded.skills if skill.is_listed) if loaded else ()
            raise ToolError(f"There is no skill '{one_line(name)}'. {suggestion(name, known)}")
        return await to_thread(skill_text, self._context.objects, skill)

    async def external_tools(self) -> list[ToolDefinition]:
        return (await self._context.mcp.matching(self.agent.tools))[0]

    async def call_external(self, name: str, arguments: dict[str, JsonValue]) -> ToolResult:
        # Like a command, it gets a start event, so that it is not repeated after a crash.
        started = events.CommandStarted(agent=self._effect.agent, command=name)
        self._context.gate.record(self.scope, started)
        began = time.monotonic()
        result = await self._context.mcp.call(name, arguments)
        seconds = round(time.monotonic() - began, 3)
        return replace(result, text=self.secrets.clip(result.text, MAX_RESULT), seconds=seconds)

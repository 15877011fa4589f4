"""Carrying out an agent's next tool call."""

from __future__ import annotations

import errno
import time
from asyncio import to_thread
from dataclasses import dataclass

from workbench import events
from workbench.agents import tools
from workbench.agents.mcp.toolset import Use, use_in
from workbench.agents.planning import PlanReader
from workbench.agents.tools import BadCall, ToolError, parse_call
from workbench.agents.tools.reading import Reading, look
from workbench.engine.handlers.writes import Written, run_command, write_file
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome, Proposal
from workbench.events import Topic, Verdict
from workbench.events.intents import Claim
from workbench.sessions.scheduler.effects import CallTool, RecoverCall
from workbench.text import counted, listed, printable
from workbench.workspace.sandbox import Command

_PATH_FAULTS = (errno.ENAMETOOLONG, errno.ELOOP, errno.ENOTDIR, errno.EISDIR, errno.EACCES)
"""These are the call's fault. Any other, such as a full disk, pauses the session."""


async def call_tool(context: Context, effect: CallTool) -> Outcome:
    call = _Call(context, effect)
    try:
        return await call.carry_out()
    except ToolError as error:
        return [call.finished(str(error), ok=False)]
    except OSError as error:
        if not (fault := path_fault(error)):
            raise
        return [call.finished(fault, ok=False)]


def path_fault(error: Exception) -> str | None:
    if isinstance(error, OSError) and error.errno in _PATH_FAULTS:
        return f"That path cannot be used: {error.strerror}."
    return None


async def recover(context: Context, effect: RecoverCall) -> Outcome:
    await context.worktrees.of(effect.scope)  # keeps what the command wrote, and restores the rest
    result = (
        "The command was interrupted, and its changes to files are undone. Run it again if need be."
    )
    if effect.call.name != tools.RunShell.tool:
        result = (
            "The call was interrupted, and may or may not have acted. Check before you repeat it."
        )
    return [events.ToolFinished.of(effect.agent, effect.call, result, ok=False)]


@dataclass(frozen=True)
class _Call:
    context: Context
    effect: CallTool

    async def carry_out(self) -> Outcome:
        context, scope, name = self.context, self.effect.scope, self.effect.agent
        allowed = context.state.agents[name].tools
        if use := use_in(self.effect.call, allowed):
            return [await self._use(use)]
        match tool := parse_call(self.effect.call, allowed):
            case BadCall(reason):
                raise ToolError(reason)
            case tools.Finish():
                verdict = Verdict(passed=tool.passed, note=tool.summary)
                return [self.finished("Noted.").model_copy(update={"verdict": verdict})]
            case tools.FindTools():
                return [self.finished(await context.toolbox.find(tool.query, allowed))]
            case tools.UseTool():
                raise ToolError(
                    "Give a name from find_tools, and arguments that are a JSON object."
                )
            case tools.AskUser():
                return [self._ask(tool)]
            case tools.SubmitPlan():
                return [await self._submit(tool)]
            case tools.RunShell():
                command = Command(tool.command, tool.seconds, network=bool(tool.network))
                return self._proposed(
                    await run_command(context, scope, name, command), by_command=True
                )
            case tools.EditFile() | tools.WriteFile() if scope.task:
                return self._proposed(await write_file(context, scope, tool))
            case tools.AmendIntent() if scope.task:
                return await self._amend(tool)
            case _ if isinstance(tool, Reading):
                worktree = await context.worktrees.of(scope)
                return [self.finished(await to_thread(look, worktree, tool))]
        raise ToolError("Only a task can change files.")

    def finished(self, result: str, *, ok: bool = True) -> events.ToolFinished:
        masked = self.context.secrets.mask(result)
        return events.ToolFinished.of(self.effect.agent, self.effect.call, masked, ok=ok)

    def _proposed(self, written: Written, *, by_command: bool = False) -> Outcome:
        extra = {"change": written.change, "seconds": written.seconds, "peak_mb": written.peak_mb}
        result = self.finished(written.report, ok=written.ok).model_copy(update=extra)
        if not written.change:
            return [result]
        writes = self.context.state.agents[self.effect.agent].writes
        output = written.report if by_command else None
        return Proposal(result, written.change.claims, written.change, writes, output)

    async def _use(self, use: Use) -> events.Event:
        """It gets a start event as a command does, so that it is never repeated unasked."""
        started, began = (
            events.CommandStarted(agent=self.effect.agent, command=use.name),
            time.monotonic(),
        )
        self.context.journal.append(self.effect.scope.stamp(started))
        text, ok = await self.context.toolbox.call(use)
        seconds = round(time.monotonic() - began, 3)
        return self.finished(printable(text), ok=ok).model_copy(update={"seconds": seconds})

    def _ask(self, tool: tools.AskUser) -> events.Event:
        run = self.context.state.run(self.effect.scope)
        if answer := run and run.answer:
            word = "Yes." if answer.yes else "No."
            said = answer.text if answer.yes and answer.text else f"{word} {answer.text}".strip()
            return self.finished(f"The user says: {said}")
        return events.QuestionAsked(
            agent=self.effect.agent,
            topic=Topic.AGENT,
            text=tool.question,
            options=tool.options or (),
        )

    async def _submit(self, tool: tools.SubmitPlan) -> events.Event:
        if self.effect.scope.task:
            raise ToolError("A task cannot plan other tasks.")
        taken = self.context.state.taken_ids(self.effect.scope)
        plan = await to_thread(self._reader().plan, tool.tasks, taken)
        accepted = self.finished(f"The plan is valid, with {counted(len(plan), 'task')}.")
        return accepted.model_copy(update={"plan": plan, "verdict": Verdict(passed=True)})

    async def _amend(self, tool: tools.AmendIntent) -> Outcome:
        try:
            resources = await to_thread(self._reader().resources, tool.writes)
        except ValueError as error:
            raise ToolError(f"{error}.") from error
        claims = tuple(Claim(resource=resource) for resource in resources)
        writes = self.context.state.agents[self.effect.agent].writes
        return Proposal(self.finished(f"You hold {listed(resources, 40)}."), claims, None, writes)

    def _reader(self) -> PlanReader:
        state = self.context.state
        return PlanReader(self.context.objects, state.files(self.effect.scope)[1], state.settings)

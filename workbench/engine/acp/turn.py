"""Serving a hosted agent during its turn, and passing each of its changes through the gate."""

from __future__ import annotations

import asyncio
import json
from asyncio import to_thread
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from pydantic import JsonValue

from workbench.agents.acp.listener import ReportedCall, ReportedEdit
from workbench.agents.tools.base import ToolError
from workbench.agents.tools.edit_file import EditFile, FileEdit, UnsafeText, WriteFile
from workbench.agents.tools.finish import Finish
from workbench.agents.tools.paths import MAX_FILE_BYTES, readable, resolved
from workbench.agents.tools.registry import parse_call
from workbench.engine.acp.recorder import END_TURN, TurnRecorder
from workbench.engine.handlers.tools import call_tool, describe_path_error
from workbench.engine.handlers.writes import pin_change
from workbench.engine.runtime.commands import MAX_OUTPUT
from workbench.engine.runtime.context import Context
from workbench.events import TaskScope
from workbench.events.intents import Change
from workbench.events.resources import Resource
from workbench.events.roles import REPORTED
from workbench.sessions.scheduler.effects import CallTool, HostTurn
from workbench.text import listed, printable
from workbench.workspace.file_text import FileText
from workbench.workspace.storage_rules import RuleViolation, conformed
from workbench.workspace.worktree import CannotSnapshot, Worktree

_WRITING_KINDS = ("edit", "delete", "move")

_UNREAD_INSTRUCTIONS = (
    f"Not finished: your next prompt has instructions for these files. {END_TURN} Then check your "
    "work against them, and call `finish` again."
)


class Turn:
    def __init__(self, context: Context, effect: HostTurn, worktree: Worktree) -> None:
        self.recorder = TurnRecorder(context, effect)
        self._context, self._worktree, self._scope = context, worktree, effect.scope
        self._error: Exception | None = None
        self._lock = asyncio.Lock()

    def on_text(self, text: str) -> None:
        self.recorder.on_text(text)
        self._context.streams.add(self._scope, text)

    async def on_call(self, report: ReportedCall) -> None:
        with suppress(ToolError):
            async with self._serving():
                await self._gate_disk_changes(report)

    async def on_permission_request(self, report: ReportedCall) -> None:
        """Claim what the agent asks to change. The change is recorded once it has been made."""
        async with self._serving():
            await self._gate_disk_changes()
            for edit in report.edits:
                await self._permit_edit(edit)
            if report.kind in _WRITING_KINDS and not report.edits:
                for path in report.paths:
                    await self._permit_path(path)

    async def read(self, path: str) -> str:
        def content() -> str:
            file = readable(self._worktree, path)
            if not file.is_file():
                raise FileNotFoundError(path)
            if file.stat().st_size > MAX_FILE_BYTES or not (
                text := FileText.decode(file.read_bytes())
            ):
                raise ToolError(f"{path} is too large, or is not text.")
            return text.content

        return await to_thread(content)

    async def write(self, path: str, content: str) -> None:
        async with self._serving():
            await self._gate_disk_changes()
            await self._apply(WriteFile(path=self._writable_path(path), content=content))

    async def call(self, tool: str, arguments: dict[str, JsonValue]) -> str:
        async with self._serving():
            await self._gate_disk_changes()
            parsed = parse_call(self.recorder.new_call(tool, arguments), self.recorder.agent.tools)
            if isinstance(parsed, FileEdit):
                return await self._apply(
                    parsed.model_copy(update={"path": self._writable_path(parsed.path)})
                )
            return await self._call_tool(tool, arguments)

    async def close(self) -> None:
        """Pass what the agent has changed and not reported through the gate."""
        async with self._lock:
            if self._error:
                raise self._error
            with suppress(ToolError, CannotSnapshot, RuleViolation):
                if not self.recorder.is_over:
                    await self._gate_disk_changes()
                elif change := await self._change_on_disk():
                    self.recorder.record_leftover(change)
            self._worktree.mark_recorded()
            self._worktree.mark_dirty()

    @asynccontextmanager
    async def _serving(self) -> AsyncIterator[None]:
        """Serve one request at a time.

        The SDKs swallow unexpected errors, so `close` raises them.
        """
        self.recorder.mark_text()
        async with self._lock:
            if self.recorder.is_over:
                raise ToolError(f"Nothing more can be done in this turn. {END_TURN}")
            try:
                yield
            except ToolError:
                raise
            except Exception as error:
                if message := describe_path_error(error):
                    raise ToolError(message) from error
                self._error = error
                await self.recorder.end()
                raise

    async def _gate_disk_changes(self, report: ReportedCall | None = None) -> None:
        """Record what changed on disk, as after a command. A `report` is recorded in any case."""
        try:
            change = await self._change_on_disk()
        except (CannotSnapshot, RuleViolation) as error:
            await self.recorder.end(f"{error} Your latest changes are undone.")
            raise ToolError(END_TURN) from error
        if not (report or change):
            return
        report = report or ReportedCall("write", "changes that it did not report")
        secrets = self._context.secrets
        given = secrets.clip(json.dumps(report.input, ensure_ascii=False), MAX_OUTPUT)
        call = self.recorder.new_call(
            REPORTED + report.kind, {"title": report.title, "input": given}
        )
        output = secrets.clip(printable(report.output or "Done."), MAX_OUTPUT)
        result = self.recorder.result(call, output, ok=report.ok).model_copy(
            update={"change": change}
        )
        if change:
            await self.recorder.propose(call, result, change, is_on_disk=True)
        else:
            await self.recorder.record(call, [result])

    async def _change_on_disk(self) -> Change | None:
        if not isinstance(self._scope, TaskScope):  # changes in a goal's worktree are discarded
            return None
        snapshot = await to_thread(self._worktree.snapshot)
        if snapshot.reverted and not self.recorder.is_over:
            raise CannotSnapshot(f"No task can change the submodule {listed(snapshot.reverted)}.")
        base, before = self._context.state.files(self._scope)
        tree = await to_thread(conformed, self._context.repository, before, snapshot.tree, base)
        return await pin_change(self._context, self._scope, tree) if tree != before else None

    async def _permit_edit(self, edit: ReportedEdit) -> None:
        path = self._writable_path(edit.path)
        tool = (
            EditFile(path=path, old=edit.old, new=edit.new)
            if edit.old
            else WriteFile(path=path, content=edit.new)
        )
        try:
            change = await self._change_by(tool)
        except UnsafeText as error:  # a rejected request has no place for the reason
            await self.recorder.end(str(error))
            raise
        except ToolError:  # the edit does not say which regions it changes
            await self._permit_path(edit.path)
            return
        if change:
            call = self.recorder.new_call(tool.tool_name, tool.model_dump(exclude_none=True))
            await self.recorder.propose(call, self.recorder.result(call, "Allowed."), change)

    async def _permit_path(self, path: str) -> None:
        """Claim a whole file, unless the task's intent already names some part of it."""
        state, file = self._context.state, Resource(self._writable_path(path))
        if not (grant := state.grant(self._scope)):
            raise ToolError("The task's claims have been withdrawn.")
        intent = grant.intent
        declared = (*(claim.resource for claim in intent.writes), *intent.may_write)
        needs_none = state.settings.is_shared(file.path) or any(map(file.overlaps, declared))
        if not needs_none and not await to_thread(self._worktree.is_ignored, file.path):
            await self._call_tool("amend_intent", {"writes": [str(file)], "reason": "It asked."})

    def _writable_path(self, path: str) -> str:
        """Return `path` relative to the root. Raise `ToolError` if this agent may not write."""
        if (
            not isinstance(self._scope, TaskScope)
            or WriteFile.tool_name not in self.recorder.agent.tools
        ):
            raise ToolError("In this stage you may not write files.")
        return resolved(self._worktree, path)

    async def _apply(self, tool: FileEdit) -> str:
        """Make an edit for the agent, and return its result."""
        assert isinstance(self._scope, TaskScope)
        before = self._context.state.files(self._scope)[1]
        after, edited = await to_thread(tool.edit_tree, self._worktree, before)
        if after != before:
            change = await pin_change(self._context, self._scope, after)
            call = self.recorder.new_call(
                tool.tool_name, tool.model_dump(mode="json", exclude_none=True)
            )
            result = self.recorder.result(call, edited.text).model_copy(update={"change": change})
            await self.recorder.propose(call, result, change)
            # Only this file, since the agent may be writing others just now.
            await to_thread(self._worktree.put, change.tree, change.paths)
        return edited.text

    async def _change_by(self, tool: FileEdit) -> Change | None:
        assert isinstance(self._scope, TaskScope)
        before = self._context.state.files(self._scope)[1]
        after, _ = await to_thread(tool.edit_tree, self._worktree, before)
        return await pin_change(self._context, self._scope, after) if after != before else None

    async def _call_tool(self, tool: str, arguments: dict[str, JsonValue]) -> str:
        call = self.recorder.new_call(tool, arguments)
        agent = self.recorder.agent
        parsed = parse_call(call, agent.tools)
        if isinstance(parsed, Finish) and parsed.passed and self._lacks_instructions():
            try:
                refusal = self.recorder.result(call, _UNREAD_INSTRUCTIONS, ok=False)
                return await self.recorder.record(call, [refusal])
            finally:
                await self.recorder.end(at_once=False)
        outcome = await call_tool(self._context, CallTool(self._scope, agent.name, call, parsed))
        return await self.recorder.record(call, outcome)

    def _lacks_instructions(self) -> bool:
        """Return whether the agent has changed files whose instructions it has not been given."""
        state, agent = self._context.state, self.recorder.agent
        loaded = agent.writes != "nothing" and state.customizations(state.run(self._scope))
        return bool(loaded and loaded.instructions_for(agent.touched, agent.given))

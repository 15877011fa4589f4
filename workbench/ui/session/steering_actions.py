"""The actions that answer, correct, pause and undo."""

from __future__ import annotations

import asyncio
from functools import partial

from workbench import Session
from workbench.config.options import RunFlags
from workbench.errors import WorkbenchError
from workbench.sessions.state.questions import Question, find_question
from workbench.text import counted, listed, printable
from workbench.ui.base import BaseScreen, background
from workbench.ui.dialogs import ask, confirm
from workbench.ui.keys import NO, SETTINGS, YES, Need, Section
from workbench.ui.settings import change_settings
from workbench.ui.view_state import ViewState

_WRITABLE, _ASKED = Need.REPOSITORY, Need.QUESTION


class SteeringActions(BaseScreen):
    """The mixin of `SessionScreen` that steers the session's work."""

    BINDINGS = [
        YES,
        Section.QUESTION.bind(
            "Y",
            "always",
            "this session",
            "Allow commands like this one for the rest of the session",
            _WRITABLE,
            _ASKED,
            Need.COMMAND,
        ),
        NO,
        Section.QUESTION.bind("r", "reply", "reply", "Type a reply", _WRITABLE, _ASKED),
        Section.QUESTION.bind(
            "e",
            "edit_plan",
            "edit YAML",
            "Edit the whole plan as YAML, and approve that",
            _WRITABLE,
            Need.PLAN,
        ),
        Section.TASK.bind(
            "x",
            "interrupt",
            "interrupt",
            "Interrupt the running calls, and pause",
            _WRITABLE,
            Need.RUNNING,
        ),
        Section.TASK.bind("p", "pause", "pause", "Pause, or resume", _WRITABLE, Need.UNFINISHED),
        Section.TASK.bind(
            "d", "drop", "drop", "Cancel the task, or revert it", _WRITABLE, Need.TASK
        ),
        Section.TASK.bind("t", "shell", "shell", "Open your shell on the task's files", _WRITABLE),
        Section.SESSION.bind(
            "U", "sync", "sync", "Merge your branch's new commits into the session", _WRITABLE
        ),
        Section.SESSION.bind(
            "O", "sync_onto", "sync onto", "Merge another branch into the session", _WRITABLE
        ),
        SETTINGS,
    ]

    view_state: ViewState

    @background
    async def action_yes(self) -> None:
        question = self._open_question
        draft = self.view_state.draft_of(question.plan or ())
        if not draft.is_changed:
            await self._answer(question, yes=True)
        elif draft.ticked:
            text = self.view_state.feed.session.plan_yaml(tasks=draft.ticked)
            await self._approve_plan(question, text)
        else:
            raise WorkbenchError("Every task is unticked.", "Tick one, or answer no.")

    @background
    async def action_always(self) -> None:
        await self._answer(self._open_question, yes=True, always=True)

    @background
    async def action_option(self, number: str) -> None:
        await self._answer(self._open_question, number)

    @background
    async def action_no(self) -> None:
        about = "Give the agent a reason, or leave this empty."
        await ask(
            self.workbench, "No", "", about, partial(self._answer, self._open_question, yes=False)
        )

    @background
    async def action_reply(self) -> None:
        question = self._open_question
        options = (f"{n}. {option}" for n, option in enumerate(question.options, 1))
        about = "\n".join([question.asked.text, *options])
        await ask(self.workbench, "Reply", "", about, partial(self._answer, question))

    @background
    async def action_edit_plan(self) -> None:
        question = self._open_question
        if (draft := self.view_state.draft_of(question.plan or ())).is_changed:
            text = self.view_state.feed.session.plan_yaml(tasks=draft.ticked)
        else:
            file = await self.view_state.steer(lambda session: session.plan_draft(question.seq))
            text = await asyncio.to_thread(file.read_text, "utf-8", "replace")
        approve = partial(self._approve_plan, question)
        title = "Edit the plan, then approve it"
        await ask(self.workbench, title, text, accept=approve, language="yaml")

    async def _approve_plan(self, question: Question, text: str) -> None:
        def save_and_answer(session: Session) -> None:
            file = session.plan_draft(question.seq)
            file.write_text(text, "utf-8", errors="replace")
            try:
                session.answer(plan=file, question=question.seq)
            except WorkbenchError as error:  # hide the path of the internal file
                raise WorkbenchError(error.cause.replace(str(file), "plan"), error.hint) from error

        await self.view_state.steer(save_and_answer)

    @background
    async def action_pause(self) -> None:
        feed = self.view_state.feed
        if feed.is_running:
            await self.view_state.steer(Session.pause)
        else:
            await self.workbench.backend.resume(feed.session)

    @background
    async def action_interrupt(self) -> None:
        await self.view_state.steer(lambda session: session.pause(now=True))

    @background
    async def action_drop(self) -> None:
        task = self.view_state.task
        assert task
        is_revert = task.commits and task.status.has_ended
        about = "Land a tested revert of" if is_revert else "Cancel"
        others = listed(self.view_state.state.dependents(task))
        warning = f"\n\nThese tasks depend on it: {others}." if others else ""
        if await confirm(
            self.workbench, f"Drop {task.id}", f"{about} '{task.task.title}'?{warning}"
        ):
            dropped = await self.view_state.steer(lambda session: session.drop(task.id))
            if dropped.is_revert:
                self.toast(f"A revert of {task.id} is queued, and lands if the tests pass.")

    @background
    async def action_sync(self) -> None:
        await self._sync(None)

    @background
    async def action_sync_onto(self) -> None:
        await ask(
            self.workbench,
            "Branch to merge into the session",
            accept=lambda ref: self._sync(ref.strip()),
        )

    @background
    async def action_shell(self) -> None:
        messages = []

        def show(text: str) -> None:
            messages.append(text)
            print(printable(text), flush=True)

        with self.workbench.suspended():
            self.view_state.feed.session.shell(self.view_state.task_id, on_message=show)
        for text in messages[1:]:
            self.toast(text)
        await self.view_state.steer(lambda _: None)  # resume if the shell left an edit

    @background
    async def action_settings(self) -> None:
        async def change(flags: RunFlags) -> None:
            await self.view_state.steer(lambda session: session.configure(**flags))

        await change_settings(self.workbench, self.view_state.state.settings, change)

    @property
    def _open_question(self) -> Question:
        return find_question(self.view_state.state, self.view_state.chosen_question)

    async def _answer(
        self, question: Question, text: str = "", *, yes: bool | None = None, always: bool = False
    ) -> None:
        await self.view_state.steer(
            lambda session: session.answer(text, yes=yes, always=always, question=question.seq)
        )

    async def _sync(self, onto: str | None) -> None:
        count = await self.view_state.steer(lambda session: session.sync(onto))
        queued = f"A merge of {counted(count, 'commit')} is queued."
        self.toast(queued if count else "The session is already up to date.")

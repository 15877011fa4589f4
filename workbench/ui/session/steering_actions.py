"""The actions that answer, correct, pause and undo."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from workbench.config.resolve import Flags
from workbench.control import answers, chores, steer
from workbench.control.project import Project
from workbench.control.shell import shell
from workbench.errors import WorkbenchError
from workbench.sessions.log.journal import Journal
from workbench.text import counted, listed, printable
from workbench.ui.session.actor import Actor
from workbench.ui.settings import change_one


@dataclass
class Steering(Actor):
    async def do_yes(self) -> None:
        await self._answer(self._question, yes=True)

    async def do_always(self) -> None:
        await self._answer(self._question, yes=True, always=True)

    async def do_option(self, number: str) -> None:
        await self._answer(self._question, text=number)

    async def do_no(self) -> None:
        number, about = self._question, "Say why, if you like. The agent is told."
        await self.app.ask("No", "", about, lambda why: self._answer(number, yes=False, text=why))

    async def do_reply(self) -> None:
        number = self._question
        asked = self.view_state.state.questions[number]
        options = (f"{n}. {option}" for n, option in enumerate(asked.options, 1))
        about = "\n".join([asked.text, *options])
        await self.app.ask("Reply", "", about, lambda text: self._answer(number, text=text))

    async def do_edit_plan(self) -> None:
        number = self._question
        draft = await self.steer(lambda p, journal: answers.plan_draft(p, journal.state, number))

        async def approve(text: str) -> None:
            def read_and_answer(project: Project, journal: Journal) -> None:
                draft.write_text(text, "utf-8", errors="replace")
                open_one = answers.find_question(journal.state, number)
                plan = answers.read_plan(project, journal.state, open_one, draft)
                answers.answer(journal, number, yes=True, plan=plan)

            try:
                await self.steer(read_and_answer)
            except WorkbenchError as error:  # the file is ours, and means nothing to the user
                raise WorkbenchError(error.cause.replace(str(draft), "plan"), error.hint) from error

        text = await asyncio.to_thread(draft.read_text, "utf-8", "replace")
        await self.app.ask("Edit the plan, then approve it", text, accept=approve, language="yaml")

    @property
    def _question(self) -> int:
        return answers.find_question(self.view_state.state, self.view_state.chosen_question)

    async def _answer(
        self, number: int, *, yes: bool | None = None, text: str = "", always: bool = False
    ) -> None:
        await self.steer(
            lambda _, journal: answers.answer(journal, number, yes=yes, text=text, always=always)
        )

    async def send(self, agent: str | None, text: str) -> None:
        """A message for an agent or, with none, a new goal."""
        if agent:
            await self.steer(lambda _, journal: steer.say(journal, agent, text))
        else:
            await self.steer(lambda _, journal: steer.add_goal(journal, text, Flags()))

    async def do_pause(self) -> None:
        feed = self.view_state.feed
        if feed.is_running:
            await self.steer(lambda _, journal: steer.pause(journal))
        else:
            await self.app.backend.resume(feed.session, Flags())

    async def do_interrupt(self) -> None:
        await self.steer(lambda _, journal: steer.pause(journal, now=True))

    async def do_drop(self) -> None:
        task = self.view_state.task
        assert task
        is_revert = task.commits and task.status.has_ended
        about = "Land a tested revert of" if is_revert else "Cancel"
        others = listed(chores.dependents(self.view_state.state, task))
        warning = f"\n\nThese depend on it: {others}." if others else ""
        if await self.app.confirm(f"Drop {task.id}", f"{about} '{task.task.title}'?{warning}"):
            dropped = await self.steer(lambda p, log: chores.drop(p.repository, log, task.id))
            if dropped.is_revert:
                self.app.tell(f"A revert of {task.id} is queued, and lands if the tests pass.")

    async def do_sync(self, onto: str | None = None) -> None:
        count = await self.steer(lambda p, journal: chores.sync(p.repository, journal, onto))
        queued = f"A merge of {counted(count, 'commit')} is queued."
        self.app.tell(queued if count else "The session has all of that already.")

    async def do_sync_onto(self) -> None:
        await self.app.ask("Bring in which branch?", accept=lambda ref: self.do_sync(ref.strip()))

    async def do_shell(self) -> None:
        backend, session, task, said = (
            self.app.backend,
            self.view_state.feed.session,
            self.view_state.task_id,
            [],
        )

        def tell(text: str) -> None:
            said.append(text)
            print(printable(text), flush=True)

        with self.app.away():
            backend.writer.do_now(
                lambda project: shell(project, backend.journal(session), task, tell)
            )
        for text in said[1:]:
            self.app.tell(text)
        await self.steer(lambda *_: None)

    async def do_settings(self) -> None:
        await change_one(self.app, self.view_state.state.settings, self.change_settings)

"""The engine: fold, decide, run the effect, append its result."""

from __future__ import annotations

import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor

from workbench import events
from workbench.cluster.client import JobLost
from workbench.engine.dispatch import lease, perform
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome, record_outcome
from workbench.errors import WorkbenchError
from workbench.events import Reason, Scope
from workbench.events.records import Record
from workbench.sessions.log.journal import POLL_SECONDS, Journal
from workbench.sessions.log.lock import is_held, shell_lock
from workbench.sessions.scheduler.approvals import command_of
from workbench.sessions.scheduler.decide import decide
from workbench.sessions.scheduler.effects import CallModel, Effect, RunCheck, agent_of
from workbench.sessions.state.session import State, Status
from workbench.sessions.state.wording import OUT_OF_TIME
from workbench.workspace.refs import move_branch

_THREADS = 64


class Engine:
    """Drives one session until it ends or pauses. The caller holds the session's lock."""

    def __init__(self, journal: Journal, context: Context) -> None:
        self._journal, self._context, self._state = journal, context, journal.state
        self._busy: dict[Scope, Effect] = {}
        self._running: dict[asyncio.Task[None], Effect] = {}
        self._published: str | None = None
        self._interrupted = False

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(_THREADS))
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, self._interrupt)
        self._journal.listeners.append(self._react)
        try:
            while self._state.status is Status.RUNNING and not self._interrupted:
                self._advance()
                await self._publish()
                await self._wait()
        finally:
            self._journal.listeners.remove(self._react)
            await self._stop_effects()
            await self._context.close()
        if self._state.status is Status.RUNNING:
            self._journal.append(events.SessionPaused(reason=Reason.INTERRUPTED))
        await self._publish()
        self._context.worktrees.close()
        self._context.objects.close()

    def _advance(self) -> None:
        """Record every decision that is due, and start every effect that can start."""
        self._journal.refresh()
        self._context.worktrees.release_finished(self._busy)
        self._notice_dead_shells()
        while move := decide(self._state, self._busy):
            if isinstance(move, Effect):
                token = self._state.plane.token(move.scope.task)
                self._busy[move.scope] = move
                self._running[asyncio.create_task(self._carry_out(move, token))] = move
                continue
            decided_at = self._state.seq
            with self._journal.locked() as state:
                if state.seq == decided_at:
                    self._journal.append(move)
        if self._state.status is Status.RUNNING and not self._state.options.step:
            self._context.worktrees.warm(self._busy.values())
        self._context.observer.ticked(self._state, self._busy)

    async def _carry_out(self, effect: Effect, token: int | None) -> None:
        if self._state.plane.token(effect.scope.task) != token:
            return
        record_outcome(self._journal, effect.scope, token, await self._outcome(effect))

    async def _outcome(self, effect: Effect) -> Outcome:
        try:
            async with asyncio.timeout(lease(self._state, effect)):
                return await perform(self._context, effect)
        except JobLost as loss:  # `decide` repeats a check, and tells an agent
            return [events.Noted(text=f"The cluster lost a command. {loss}", lasting=False)]
        except TimeoutError:
            if effect.scope.task:
                return [events.IntentYielded(cause="lease")]
            cause = OUT_OF_TIME
        except (WorkbenchError, OSError) as error:
            cause = self._context.secrets.mask(str(error))
        return [events.PauseRequested(reason=Reason.BLOCKED, detail=cause)]

    async def _wait(self) -> None:
        """Until an effect ends, or it is time to see what other processes have appended."""
        if self._running:
            when = asyncio.FIRST_COMPLETED
            await asyncio.wait(self._running, timeout=POLL_SECONDS, return_when=when)
        elif self._state.status is Status.RUNNING:
            await asyncio.sleep(POLL_SECONDS)
        for task in [task for task in self._running if task.done()]:
            del self._busy[self._running.pop(task).scope]
            if not task.cancelled():
                task.result()  # a failed append stops everything

    def _react(self, record: Record, state: State) -> None:
        """Stop the steps that someone no longer wants."""
        event = record.event
        is_interrupt = isinstance(event, events.InterruptRequested)
        for task, effect in self._running.items():
            is_dropped = isinstance(event, events.TaskDropped) and effect.scope == event.scope
            is_aimed_at = is_interrupt and event.agent in (None, agent_of(effect))
            is_moot = is_dropped or _tests_what_cannot_land(state, effect)
            if is_moot or (is_aimed_at and _can_be_interrupted(state, effect)):
                task.cancel()

    def _notice_dead_shells(self) -> None:
        journal = self._journal
        for task in [task for task in self._state.live.values() if task.is_in_shell]:
            if not is_held(journal.store, shell_lock(journal.session, task.id)):
                with journal.locked():
                    if task.is_in_shell:
                        journal.append(events.ShellClosed(task=task.id))

    async def _publish(self) -> None:
        """The branch is a copy of the log's head."""
        state = self._state
        if not state.branch or self._published == state.head:
            return
        self._published = head = state.head
        repository, ours = self._context.repository, set(state.plane.heads)
        if why := await asyncio.to_thread(move_branch, repository, state.branch, head, ours):
            text = (
                f"The branch {state.branch} is left behind, because {why}. `apply` is not affected."
            )
            if text not in state.notices:
                self._journal.append(events.Noted(text=text))

    def _interrupt(self) -> None:
        self._interrupted = True

    async def _stop_effects(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)


def _can_be_interrupted(state: State, effect: Effect) -> bool:
    run = state.run(effect.scope)
    return isinstance(effect, CallModel) or bool(command_of(state, effect) or (run and run.command))


def _tests_what_cannot_land(state: State, effect: Effect) -> bool:
    """As when one of its batch has left the queue."""
    is_landing = isinstance(effect, RunCheck) and effect.purpose is events.Purpose.LANDING
    return is_landing and not state.tasks[effect.scope.task or ""].landing

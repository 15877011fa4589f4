"""The engine's loop: fold, decide, run the effect, and record its outcome."""

from __future__ import annotations

import asyncio
import threading
import time

from workbench import events
from workbench.cluster import JobLost
from workbench.engine.dispatch import lease, perform
from workbench.engine.handlers.customizations import restore_servers
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.engine.warm_up import warm_up
from workbench.errors import Moved, WorkbenchError, describe_unexpected
from workbench.events import SESSION_SCOPE, Reason, Scope, TaskScope
from workbench.events.records import BadRecord, Record
from workbench.sessions.live import LiveFile, LiveStatus, Observer
from workbench.sessions.log.journal import POLL_SECONDS, Journal
from workbench.sessions.log.lock import is_held, shell_lock
from workbench.sessions.log.store import WriteFailed
from workbench.sessions.scheduler.candidates import step_time_limit
from workbench.sessions.scheduler.decide import decide
from workbench.sessions.scheduler.effects import (
    CallModel,
    CheckNewTests,
    Effect,
    RunCheck,
    agent_of,
    command_of,
)
from workbench.sessions.state.runs import Candidate, TaskRun
from workbench.sessions.state.session import State, Status
from workbench.sessions.state.wording import OUT_OF_TIME
from workbench.workspace.refs import move_branch

_FRAME_SECONDS = 0.08
_FOR_LANDING = (events.Purpose.LANDING, events.Purpose.OLD_TESTS)
_BUG_HINT = "This is a bug in workbench. Nothing is lost, and `resume` tries the step again."


class Engine:
    """Runs one session. The caller holds the session's lock, and has marked it as running."""

    def __init__(
        self, journal: Journal, context: Context, observer: Observer, interrupt: threading.Event
    ) -> None:
        self._journal, self._context, self._state = journal, context, journal.state
        self._observer, self._interrupt = observer, interrupt
        self._busy: dict[Scope, Effect] = {}
        self._running: dict[asyncio.Task[None], Effect] = {}
        self._started: dict[Scope, float] = {}
        self._published: str | None = None
        self._replied = asyncio.Event()
        self._live, self._next_frame = LiveStatus(), 0.0
        self._live_file = LiveFile(journal.store.folder, journal.session)

    async def run(self) -> None:
        """Run until the session ends or pauses, or until it needs another sandbox or executor.

        In the last case the session is still running, and the caller starts a new engine.
        """
        warming_up = asyncio.create_task(warm_up(self._context, self._replied))
        self._journal.listeners.append(self._on_event)
        try:
            pause = await self._loop()
        finally:
            warming_up.cancel()
            self._journal.listeners.remove(self._on_event)
            await self._cancel_effects()
            await self._context.close()
            self._live_file.close()
        if pause and self._state.status is Status.RUNNING:
            self._context.gate.record(SESSION_SCOPE, pause)
        await self._publish()
        self._context.worktrees.close()

    async def _loop(self) -> events.SessionPaused | None:
        """Return the pause to record once the effects are cancelled, if one is due."""
        try:
            await restore_servers(self._context)
            while self._state.status is Status.RUNNING:
                if self._interrupt.is_set():
                    return events.SessionPaused(reason=Reason.INTERRUPTED)
                if not (root := self._context.repository.root).is_dir():
                    return events.SessionPaused(reason=Reason.BLOCKED, detail=str(Moved(root)))
                if self._is_draining and not self._running:
                    break
                self._advance()
                await self._publish()
                await self._wait()
        except WorkbenchError:
            raise  # the log cannot be read or written, so a pause cannot be recorded either
        except Exception as error:  # noqa: BLE001
            return events.SessionPaused(reason=Reason.BLOCKED, detail=_describe(error))
        return None

    @property
    def _is_draining(self) -> bool:
        """Whether no effect may start, because the user has changed where commands run."""
        is_pausing = self._state.stop or self._state.hit_breakpoint
        return self._state.settings.environment != self._context.environment and not is_pausing

    def _advance(self) -> None:
        """Record every decision that is due, and start every effect that can start."""
        self._journal.refresh()
        self._context.worktrees.release_finished(self._busy)
        self._context.worktrees.follow_head()
        self._close_dead_shells()
        self._stop_stalled_candidates()
        while not self._is_draining and (action := decide(self._state, self._busy)):
            if isinstance(action, Effect):
                self._busy[action.slot], self._started[action.slot] = action, time.monotonic()
                self._context.streams.begin(action.slot, self._state.seq)
                work = self._run_effect(action, self._state.token(action.scope))
                self._running[asyncio.create_task(work)] = action
                continue
            decided_at = self._state.seq
            with self._journal.locked() as state:
                if state.seq == decided_at:
                    self._journal.append(action)
        if self._state.status is Status.RUNNING and not self._state.options.step:
            self._context.worktrees.warm(self._busy.values())
        self._report_progress()

    async def _run_effect(self, effect: Effect, token: int | None) -> None:
        if self._state.token(effect.scope) != token:
            return
        gate = self._context.gate
        try:
            gate.record_outcome(effect.scope, token, await self._outcome(effect))
        except WriteFailed:
            raise
        except Exception as error:  # noqa: BLE001 - an error in a step only pauses the session
            gate.record(
                effect.scope, events.PauseRequested(reason=Reason.BLOCKED, detail=_describe(error))
            )

    async def _outcome(self, effect: Effect) -> Outcome:
        try:
            async with asyncio.timeout(lease(self._state, effect)):
                return await perform(self._context, effect)
        except JobLost as loss:  # `decide` repeats a check, and tells an agent
            return [events.Noted(text=f"The cluster lost a command. {loss}", lasting=False)]
        except TimeoutError:
            if isinstance(effect.scope, TaskScope):
                return [events.IntentYielded(cause="lease")]
            return [events.PauseRequested(reason=Reason.BLOCKED, detail=OUT_OF_TIME)]

    async def _wait(self) -> None:
        """Wait until an effect ends, or it is time to see what other processes have appended."""
        if self._running:
            when = asyncio.FIRST_COMPLETED
            await asyncio.wait(self._running, timeout=POLL_SECONDS, return_when=when)
        elif self._state.status is Status.RUNNING:
            await asyncio.sleep(POLL_SECONDS)
        for task in [task for task in self._running if task.done()]:
            del self._busy[self._running.pop(task).slot]
            if not task.cancelled():
                task.result()  # a failed append stops everything

    def _on_event(self, record: Record, state: State) -> None:
        """Update the live status, and cancel the effects that an event has made obsolete."""
        event = record.event
        if not isinstance(event, events.AgentTold):
            self._context.streams.clear(event.scope)
        if isinstance(event, events.ModelReplied):
            self._replied.set()
        if isinstance(event, events.ToolFinished):  # a hosted agent takes many steps in one effect
            self._started[event.scope] = time.monotonic()
        is_interrupt = isinstance(event, events.InterruptRequested)
        for task, effect in self._running.items():
            is_dropped = isinstance(event, events.TaskDropped) and effect.scope == event.scope
            is_targeted = is_interrupt and event.agent in (None, agent_of(effect))
            is_stopped = isinstance(run := state.run(effect.scope), Candidate) and run.is_stopped
            is_obsolete = is_dropped or is_stopped or _is_obsolete_check(state, effect)
            if is_obsolete or (is_targeted and _can_be_interrupted(state, effect)):
                task.cancel()

    def _report_progress(self) -> None:
        if time.monotonic() >= self._next_frame:
            self._next_frame = time.monotonic() + _FRAME_SECONDS
            backgrounds = self._context.worktrees.backgrounds
            live = self._context.streams.status(self._state.seq, self._busy, backgrounds)
            if live != self._live:
                self._live = live
                self._live_file.send(live)
        self._observer.on_tick(self._state, self._live, is_idle=not self._busy)

    def _close_dead_shells(self) -> None:
        """Record the end of each user shell whose process died without recording it."""
        journal = self._journal
        for task in (task for task in self._state.backlog.active if task.is_in_shell):
            if not is_held(journal.store, shell_lock(journal.session, task.id)):
                with journal.locked() as state:
                    if state.run(task.scope).is_in_shell:
                        journal.append(events.ShellClosed(task=task.id))

    def _stop_stalled_candidates(self) -> None:
        for scope in list(self._busy):
            limit = step_time_limit(self._state, scope)
            is_late = limit and time.monotonic() - self._started[scope] > limit
            if is_late and self._state.token(scope):
                cause = f"A step took over {limit:.0f} s after another candidate had passed."
                self._context.gate.record(scope, events.VerdictReached.of(False, cause))

    async def _publish(self) -> None:
        """Move the session's branch to the head that the log has."""
        state = self._state
        if not state.branch or self._published == state.head:
            return
        self._published = head = state.head
        repository, ours = self._context.repository, set(state.plane.heads)
        if why := await asyncio.to_thread(move_branch, repository, state.branch, head, ours):
            text = f"The branch {state.branch} was not updated, because {why}. `apply` still works."
            if text not in state.notices:
                self._journal.append(events.Noted(text=text))

    async def _cancel_effects(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)


def _describe(error: Exception) -> str:
    if isinstance(error, WorkbenchError | OSError) and not isinstance(error, BadRecord):
        return str(error)
    return f"{describe_unexpected(error.__cause__ or error)} {_BUG_HINT}"


def _can_be_interrupted(state: State, effect: Effect) -> bool:
    run = state.run(effect.scope)
    return isinstance(effect, CallModel) or bool(command_of(effect) or (run and run.command))


def _is_obsolete_check(state: State, effect: Effect) -> bool:
    """Return whether `effect` is a check whose batch has changed, or whose task has ended."""
    if isinstance(effect, CheckNewTests):
        return state.tasks[effect.task].status.has_ended
    run = state.run(effect.scope)
    is_landing = isinstance(effect, RunCheck) and effect.purpose in _FOR_LANDING
    return is_landing and isinstance(run, TaskRun) and not run.landing

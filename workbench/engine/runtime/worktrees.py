"""Giving each scope its worktree, without losing what an interrupted command wrote there."""

from __future__ import annotations

import asyncio
from asyncio import to_thread
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from itertools import islice

from workbench import events
from workbench.events import Scope, TaskScope
from workbench.events.intents import Change
from workbench.sessions.log.journal import Log
from workbench.sessions.scheduler.effects import CallModel, Effect
from workbench.sessions.state.runs import Candidate, GoalRun, Run, TaskRun
from workbench.sessions.state.session import State
from workbench.workspace.background import Background
from workbench.workspace.git import Git, GitError
from workbench.workspace.layers import Layers
from workbench.workspace.pool import Pool
from workbench.workspace.refs import Pin
from workbench.workspace.repository import Repository
from workbench.workspace.setup import forget_owner
from workbench.workspace.worktree import CannotSnapshot, Worktree

_SPARES_BEFORE_PLAN = 4
_IDLE_FOR_CHECKS = 2
_WARMING_DELAY = 0.1
"""The seconds before the first spare is checked out, in which a model's request can be sent."""


class Worktrees:
    def __init__(
        self, repository: Repository, journal: Log, pin: Pin, on_release: Callable[[Scope], None]
    ) -> None:
        """`on_release` must stop whatever still runs in a worktree that is being released."""
        self._on_release = on_release
        self._repository, self._journal, self._pin = repository, journal, pin
        self._pool = Pool(repository, journal.session)
        self.warming = Warming(self._pool)
        self.backgrounds: dict[Scope, Background] = {}
        self._closing: list[asyncio.Task[None]] = []
        self._open: dict[Scope, Worktree] = {}
        self._for_checks: list[Worktree] = []
        self._checks_made = 0
        self._keeping = asyncio.Lock()
        self._kept: dict[str, asyncio.Task[None]] = {}
        self._fresh: set[Scope] = set()

    async def of(self, scope: Scope) -> Worktree:
        """Return the worktree of a task or a goal, holding the tree that the log says it has."""
        state = self._journal.state
        tree, name = state.files(scope)[1], str(scope)
        is_new = scope not in self._open and not self._pool.holds(name)
        if scope not in self._open:
            self._open[scope] = self._pool.take(name)
        worktree = self._open[scope]
        self._keep_unrecorded(scope, worktree)
        if is_new:
            forget_owner(worktree)
            await to_thread(worktree.restore, tree, keep=())
            self._fresh.add(scope)
        elif not worktree.is_at(tree):
            await to_thread(worktree.restore, tree)
        return worktree

    def pop_is_fresh(self, scope: Scope) -> bool:
        """Return whether the worktree has been rebuilt since this was last called."""
        is_fresh = scope in self._fresh
        self._fresh.discard(scope)
        return is_fresh

    def mark_recorded(self, scope: Scope) -> None:
        """Note that what the last command wrote is stored, so the worktree may be discarded."""
        if worktree := self._open.get(scope):
            worktree.mark_recorded()

    def take_for_check(self, tree: str) -> Worktree:
        """Return a worktree that holds nothing from any agent. Call `give_back` afterwards.

        A worktree whose tree may still land is taken last, so that its build output can be kept.
        """
        live = self._journal.state.live.values()
        may_land = {task.landing.tree if task.landing else task.tree for task in live}
        built = {worktree: Layers(worktree).tree for worktree in self._for_checks}
        ranked = sorted(built, key=lambda w: (built[w] == tree, built[w] not in may_land))
        is_reserved = ranked and built[ranked[-1]] in may_land - {tree}
        if ranked and not (is_reserved and len(ranked) < _IDLE_FOR_CHECKS):
            self._for_checks.remove(ranked[-1])
            return ranked[-1]
        self._checks_made += 1
        worktree = self._pool.take(f"check-{self._checks_made}")
        forget_owner(worktree)
        return worktree

    async def keep_caches(self, head_tree: str | None) -> None:
        """Keep what an earlier check has written, if its tree has since become the head."""
        async with self._keeping:
            for worktree in list(self._for_checks):
                if worktree in self._for_checks and Layers(worktree).is_to_be_kept(head_tree):
                    self._for_checks.remove(worktree)
                    await to_thread(Layers(worktree).keep_if_head, head_tree)
                    self._for_checks.append(worktree)

    def follow_head(self) -> None:
        """Start keeping the caches of a new head, so that the next command need not wait."""
        if (tree := self._journal.state.head_tree) not in self._kept:
            self._kept[tree] = asyncio.create_task(self.keep_caches(tree))

    def background(self, scope: Scope) -> Background:
        return self.backgrounds.setdefault(scope, Background())

    async def stop(self) -> None:
        """Stop the background processes and the warming, and save the head's caches."""
        await asyncio.gather(
            self.warming.close(), *self._closing, *(b.close() for b in self.backgrounds.values())
        )
        self.backgrounds.clear()
        await asyncio.gather(*self._kept.values(), self.keep_caches(self._journal.state.head_tree))

    def give_back(self, worktree: Worktree) -> None:
        self._for_checks.append(worktree)

    def warm(self, effects: Iterable[Effect]) -> None:
        """Prepare a spare for each task that will soon need one, or may once there is a plan."""
        state = self._journal.state
        jobs, expected = state.settings.jobs, 0
        if state.runbook.task_stages and not state.tasks:
            expected = _SPARES_BEFORE_PLAN * any(isinstance(one, CallModel) for one in effects)
        soon = islice((task for task in state.live.values() if task.scope not in self._open), jobs)
        tasks = min(jobs, expected + sum(not task.competing for task in soon))
        checks = bool(tasks and state.settings.test and not self._checks_made)
        self.warming.maintain(tasks + checks, state.head_tree)

    def release_finished(self, busy: Collection[Scope]) -> None:
        """Return the worktrees that nothing will use again to the pool."""
        state = self._journal.state
        for scope in [scope for scope in self._open if scope not in busy]:
            if _needs_worktree(state, state.run(scope)):
                continue
            self._closing = [task for task in self._closing if not task.done()]
            if (background := self.backgrounds.pop(scope, None)) and background.processes:
                self._closing.append(asyncio.create_task(background.close()))
            elif not self._closing:  # nothing may still be writing in a spare worktree
                worktree = self._open.pop(scope)
                self._on_release(scope)
                self._keep_unrecorded(scope, worktree)
                self._pool.release(worktree)

    def close(self) -> None:
        """Release all worktrees except those of live tasks, which may need their ignored files."""
        self.release_finished(())
        kept = [str(run.scope) for run in self._journal.state.live_runs if isinstance(run, TaskRun)]
        for worktree in self._pool.left_behind(but=kept):
            self._pool.release(worktree)

    def _keep_unrecorded(self, scope: Scope, worktree: Worktree) -> None:
        """Keep what an interrupted command wrote. This blocks the engine, but it is rare."""
        if not (isinstance(scope, TaskScope) and worktree.has_unrecorded_changes):
            return
        state = self._journal.state
        tree = logged = state.run(scope).tree or state.head_tree
        with suppress(CannotSnapshot):
            tree = worktree.snapshot_after_crash(logged)
        if tree != logged:
            self._pin.keep_tree(tree)
            paths = tuple(
                found.path for found in self._repository.objects.differences(logged, tree)
            )
            change = Change(tree=tree, claims=(), paths=paths)
            reason = "The command that made this change was interrupted."
            self._journal.append(scope.stamp(events.WriteRefused(reason=reason, change=change)))
        worktree.mark_recorded()


def _needs_worktree(state: State, run: Run | None) -> bool:
    if isinstance(run, GoalRun):
        return not (run.verdict or run.awaited)
    if isinstance(run, Candidate):
        return not (run.verdict or run.is_closed)
    return isinstance(run, TaskRun) and run.id in state.live


class Warming:
    """Checks out spare worktrees while models think, one at a time so as not to slow the steps."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._task: asyncio.Task[None] | None = None
        self._git: Git | None = None
        self._delay = _WARMING_DELAY

    def maintain(self, spares: int, tree: str) -> None:
        """Start checking out another spare worktree, if there are fewer than `spares`."""
        if spares and not self._task and self._pool.warm_spares < spares:
            self._task = asyncio.create_task(self._check_out(tree))

    async def close(self) -> None:
        if self._task and self._git:
            self._git.abandon()
            await self._task
        elif self._task:
            self._task.cancel()

    async def _check_out(self, tree: str) -> None:
        await asyncio.sleep(self._delay)
        self._delay = 0
        # After a failure `_task` stays set, which ends warming. A step will report the error.
        with suppress(GitError, OSError):
            worktree = self._pool.take("warming", warm=False)
            self._git = worktree.git
            await asyncio.to_thread(worktree.restore, tree, keep=())
            self._pool.release(worktree, holding=tree)
            self._task = self._git = None

"""`Session`, through which programs, the command line and the terminal UI act on a session.

Methods import their operation when they are called, so that commands which only read start quickly.
"""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Unpack

from workbench.config.options import RunFlags
from workbench.config.validation import validate_flags
from workbench.control.recording import LogEntry, Recording
from workbench.control.store import ProjectStore
from workbench.events import PauseRequested, Reason, RunOptions, SessionRenamed
from workbench.events.plans import Task
from workbench.events.records import Record
from workbench.events.trailers import Trailers
from workbench.sessions.live import LiveFile, LiveStatus, Observer
from workbench.sessions.log.journal import POLL_SECONDS, Journal
from workbench.sessions.state.questions import Question, find_question, open_questions
from workbench.sessions.state.session import State
from workbench.sessions.summary import Summary
from workbench.text import one_line

if TYPE_CHECKING:
    from workbench.control.attaching import Files
    from workbench.control.chores import Dropped
    from workbench.control.deliver.apply import Applied
    from workbench.control.deliver.delivery import Delivery
    from workbench.control.deliver.push import Pushed
    from workbench.control.gc import Deleted
    from workbench.control.learn import LearnResult
    from workbench.control.rejection import Rejected
    from workbench.control.serve import Server


class Session(Recording):
    """A handle on one session. It holds no lock between calls, and threads may share it."""

    def __init__(self, project: ProjectStore, id: str, journal: Journal | None = None) -> None:
        self.id, self.repository, self._project = id, project.repository, project
        if journal:  # the session is new
            project.save_summary(journal)
        self._idle = deque([journal] if journal else [], maxlen=1)
        """A journal that no call is using, kept so that the log is not read again."""
        self._past: State | None = None
        """The result of the latest `state(at)` call, cached for the same reason."""

    def __repr__(self) -> str:
        return f"Session({self.id!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Session) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    # Running

    def run(
        self,
        *,
        yes: bool = False,
        trust: bool = False,
        on_event: Callable[[LogEntry], object] | None = None,
        **flags: Unpack[RunFlags],
    ) -> Summary:
        """Run the session until it ends or pauses. `flags` replace those that it remembers."""
        return self._run(RunOptions(yes=yes, trust=trust), flags, on_event, threading.Event())

    async def run_async(
        self,
        *,
        yes: bool = False,
        trust: bool = False,
        on_event: Callable[[LogEntry], object] | None = None,
        **flags: Unpack[RunFlags],
    ) -> Summary:
        """Like `run`, without blocking the event loop. Cancelling it pauses the session."""
        from workbench.control.threads import await_thread

        options, interrupt = RunOptions(yes=yes, trust=trust), threading.Event()
        return await await_thread(
            partial(self._run, options, flags, on_event, interrupt), interrupt.set
        )

    def step(
        self,
        agent: str | None = None,
        *,
        over: bool = False,
        out: bool = False,
        yes: bool = False,
        trust: bool = False,
    ) -> Summary:
        """Run one step of `agent`, or else of the agent that is at a breakpoint.

        With `over`, it runs up to its next model call, and with `out` to the end of its stage.
        """
        return self.run_with(self.step_options(agent, over=over, out=out, yes=yes, trust=trust))

    def pause(self, *, now: bool = False) -> bool:
        """Ask a running session to pause after its current steps. Return whether it was running."""
        from workbench.control.steer import pause

        with self._journal() as journal:
            if is_running := self.is_running:
                pause(journal, now=now)
        return is_running

    @property
    def is_running(self) -> bool:
        """Whether an engine, in this process or another, is running the session."""
        return self._project.is_running(self.id)

    # Reading

    def summary(self, at: int | None = None) -> Summary:
        if at is not None:
            return super().summary(at).model_copy(update={"session": self.id})
        with self._journal() as journal:
            return self._project.summary(journal)

    def diff(self, other: Recording | str | None = None) -> bytes:
        """Like `Recording.diff`, but `other` may also be a session's id."""
        if isinstance(other, str):
            other = Session(self._project, self._project.find(other))
        return super().diff(other)

    def follow(self) -> Iterator[LogEntry]:
        """Yield every event, and then new ones for as long as the session is running."""
        return map(LogEntry.of, self.follow_records())

    def questions(self) -> list[Question]:
        """Return the open questions, the oldest first."""
        return open_questions(self.state())

    def plan_yaml(self, question: int | None = None, *, tasks: Iterable[Task] | None = None) -> str:
        """Return the open plan, or else `tasks`, as YAML that `answer` accepts in a file."""
        from workbench.control.answers import plan_as_yaml, tasks_as_yaml

        if tasks is not None:
            return tasks_as_yaml(tasks)
        return plan_as_yaml(find_question(self.state(), question))

    # Steering. A running engine acts on these at once, and otherwise the next `run` does.

    def answer(
        self,
        text: str = "",
        *,
        yes: bool | None = None,
        always: bool = False,
        plan: str | os.PathLike[str] | None = None,
        question: int | None = None,
    ) -> None:
        """Answer a question, by default the oldest. `plan` is a file to approve in its place."""
        from workbench.control.answers import answer

        with self._journal() as journal:
            file = Path(plan) if plan else None
            answer(self.repository, journal, question, text, yes=yes, always=always, plan_file=file)

    def say(self, text: str, *, agent: str, now: bool = False, attach: Files = ()) -> None:
        """Send an agent a message. This reopens its task if that has ended."""
        from workbench.control.steer import say

        with self._journal() as journal:
            say(self.repository, journal, agent, text, attach, now=now)

    def add_goal(
        self, goal: str | None = None, *, attach: Files = (), **flags: Unpack[RunFlags]
    ) -> None:
        """Add another goal to the session."""
        from workbench.control.steer import add_goal

        with self._journal() as journal:
            add_goal(self.repository, journal, goal, validate_flags(flags), attach)

    def configure(self, **flags: Unpack[RunFlags]) -> None:
        """Change the run flags that the session remembers."""
        from workbench.control.steer import change_settings

        with self._journal() as journal:
            change_settings(self.repository, journal, validate_flags(flags))

    def edit_call(self, arguments: Mapping[str, object] | str, *, agent: str | None = None) -> str:
        """Change some arguments of a paused agent's pending call, and return the agent's name."""
        from workbench.control.steer import edit_call

        with self._journal() as journal:
            return edit_call(self._project, journal, agent, arguments)

    def skip_call(self, result: str, *, agent: str | None = None) -> None:
        """Give a paused agent's pending call this result, without running it."""
        from workbench.control.steer import skip_call

        with self._journal() as journal:
            skip_call(self._project, journal, agent, result)

    def drop(self, task: str) -> Dropped:
        """Cancel an unfinished task, or queue a tested revert of a landed task."""
        from workbench.control.chores import drop

        with self._journal() as journal, self.repository.staged() as repository:
            return drop(repository, journal, task)

    def reject(self, path: str | os.PathLike[str], line: int) -> Rejected:
        """Queue a tested revert of the hunk at this line of the head. `path` starts at the root."""
        from workbench.control.rejection import reject

        with self._journal() as journal, self.repository.staged() as repository:
            return reject(repository, journal, os.fspath(path), line)

    def choose(self, task: str, candidate: int) -> None:
        """Make this candidate the task's winner, even if another has already won or landed."""
        from workbench.control.choice import choose

        with self._journal() as journal, self.repository.staged() as repository:
            choose(repository, journal, task, candidate)

    def rename(self, name: str) -> None:
        """Give the session a name, which lists show in place of its goal. "" removes it."""
        with self._journal() as journal:
            journal.append(SessionRenamed(name=one_line(name)))
            self._project.save_summary(journal)

    def sync(self, onto: str | None = None) -> int:
        """Queue a merge of the new commits on the user's branch, and return their number."""
        from workbench.control.chores import sync

        with self._journal() as journal:
            return sync(self.repository, journal, onto)

    def shell(
        self, task: str | None = None, *, on_message: Callable[[str], object] = lambda _: None
    ) -> None:
        """Run the user's shell on a task's files, or at the head, until it exits."""
        from workbench.control.shell import shell

        with self._journal() as journal, self.repository.staged() as repository:
            shell(ProjectStore(repository), journal, task, on_message)

    def edit(
        self,
        path: str,
        line: int = 1,
        *,
        task: str | None = None,
        on_message: Callable[[str], object] = lambda _: None,
    ) -> None:
        """Run the user's editor on a task's file, or on a read-only copy from the head."""
        from workbench.control.editor import edit

        with self._journal() as journal, self.repository.staged() as repository:
            edit(ProjectStore(repository), journal, path, line, task, on_message)

    def serve(
        self,
        *,
        trust: bool = False,
        confirm: Callable[[str], bool] | None = None,
        on_change: Callable[[], object] | None = None,
    ) -> Server:
        """Start the `serve` command at the head. `on_change` is called on another thread."""
        from workbench.control.serve import serve

        return serve(self._project, self.id, is_trusted=trust, confirm=confirm, on_change=on_change)

    # New sessions from this one

    def fork(self, at: int | None = None, **flags: Unpack[RunFlags]) -> Session:
        """Return a new, paused session that shares events 1 to `at`, by default all of them."""
        from workbench.control.fork import fork

        at = self._project.store.length(self.id) if at is None else at
        journal = fork(self._project, self.id, at, validate_flags(flags))
        return Session(self._project, journal.session, journal)

    def merge(
        self,
        other: Session | str,
        *,
        resolve: bool = False,
        keep: Literal["ours", "theirs"] | None = None,
    ) -> Session:
        """Return a new, paused session whose run tests and lands the work of both.

        If their work conflicts, this raises, unless `resolve` asks for a coder to resolve it,
        or `keep` says which side of each conflict to take. This session's is "ours".
        """
        from workbench.control.fork import merge

        journal = merge(
            self._project,
            self.id,
            other.id if isinstance(other, Session) else other,
            resolve=resolve,
            keep=keep,
        )
        return Session(self._project, journal.session, journal)

    # Finishing

    def apply(self, *, squash: bool = False, commit: bool = True) -> Applied:
        """Merge the landed work into the user's current branch, or change nothing."""
        from workbench.control.deliver.apply import apply

        with self._journal() as journal:
            applied = apply(self.repository, journal, squash=squash, commit=commit)
            self._project.save_summary(journal)
            return applied

    def delivery(self) -> Delivery:
        """Return what `apply` and `push` would deliver, and where. This uses no network."""
        from workbench.control.deliver.delivery import delivery

        with self._journal() as journal:
            return delivery(self.repository, journal)

    def push(
        self,
        *,
        branch: str | None = None,
        remote: str | None = None,
        squash: bool = False,
        pr: bool = False,
        draft: bool = False,
        title: str | None = None,
        body: str | None = None,
        messages: Mapping[str, str] | None = None,
    ) -> Pushed:
        """Publish the landed work as one branch. `messages` rewords commits, given by their ids."""
        from workbench.control.deliver.push import PushRequest, push

        asked = PushRequest(branch, remote, squash, pr or draft, draft, title, body, messages or {})
        with self._journal() as journal:
            pushed = push(self.repository, journal, asked)
            self._project.save_summary(journal)
            return pushed

    def learn(self, **flags: Unpack[RunFlags]) -> LearnResult:
        """Ask a model for a change to the runbook that would have prevented what went wrong."""
        from workbench.control.learn import learn

        return learn(self._project, self.id, validate_flags(flags))

    def delete(self) -> Deleted:
        """Delete the session. Its forks are not affected."""
        from workbench.control.gc import delete

        return delete(self._project, self.id)

    # The methods below use internal types. They serve the front ends, and are not public.

    def state(self, at: int | None = None) -> State:
        if at is not None:
            if not ((past := self._past) and past.seq == at):
                past = self._past = self._project.state(self.id, at)
            return past
        with self._journal() as journal:
            return journal.state

    def run_with(
        self,
        options: RunOptions,
        flags: RunFlags | None = None,
        observer: Observer | None = None,
        interrupt: threading.Event | None = None,
    ) -> Summary:
        """Run the session, showing `observer` its state and its streaming text."""
        from workbench.control.run import run_session

        flags, observer = validate_flags(flags or {}), observer or Observer()
        with self._journal() as journal:
            run_session(
                self._project, journal, options, flags, observer, interrupt or threading.Event()
            )
            return self._project.summary(journal)

    def step_options(
        self, agent: str | None, *, over: bool, out: bool, yes: bool, trust: bool
    ) -> RunOptions:
        from workbench.control.steer import step_options

        return step_options(
            self.state(), agent, RunOptions(yes=yes, trust=trust), over=over, out=out
        )

    def stop_waiting(self) -> None:
        """Make a running engine pause, since nobody is there to answer its question."""
        with self._journal() as journal:
            journal.append(PauseRequested(reason=Reason.QUESTION))

    def follow_records(self) -> Iterator[Record]:
        last = None
        while True:
            was_running = self.is_running
            for last in self.records(after=last):  # noqa: B020
                yield last
            if not was_running:
                return
            time.sleep(POLL_SECONDS)

    @property
    def review_file(self) -> Path:
        """The file that keeps the seen marks and unsent comments of the user's review."""
        return self._project.review_file(self.id)

    def live_status(self) -> LiveStatus:
        return LiveFile(self.repository.store_folder, self.id).read()

    def commits_behind(self, state: State) -> int | None:
        return self._project.behind(state)

    def plan_draft(self, question: int | None = None) -> Path:
        """Return a file that holds the plan, for the user to edit and `answer` to read."""
        from workbench.control.answers import plan_draft

        return plan_draft(self.repository, find_question(self.state(), question))

    def plan_warnings(self, plan: Sequence[Task]) -> list[str]:
        """Return where a plan overlaps uncommitted edits or the work of other sessions."""
        from workbench.control.plan_warnings import plan_warnings

        return list(plan_warnings(self._project, self.state(), plan))

    @property
    def _key(self) -> tuple[Path, str]:
        return self.repository.common, self.id

    @contextmanager
    def _journal(self) -> Iterator[Journal]:
        """Lend an up-to-date journal. A call that overlaps another gets a journal of its own."""
        self._project.store.require(self.id)
        try:
            journal = self._idle.pop()
        except IndexError:
            journal = Journal(self._project.store, self.id)
        journal.refresh()
        try:
            yield journal
        finally:
            self._idle.append(journal)

    def _run(
        self,
        options: RunOptions,
        flags: RunFlags,
        on_event: Callable[[LogEntry], object] | None,
        interrupt: threading.Event,
    ) -> Summary:
        from workbench.control.run import CallbackObserver

        callback = CallbackObserver(on_event, interrupt)
        summary = self.run_with(options, flags, callback, interrupt)
        if callback.error:
            raise callback.error
        return summary

    def _lines(self, after: int = 0) -> Iterable[str]:
        self._project.store.require(self.id)
        return self._project.store.lines(self.id, after)

    def _log_of(self, landing: Trailers) -> tuple[str, Iterable[str]]:
        return self._project.log_of(landing)

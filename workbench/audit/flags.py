"""Signs of poor practice. They violate no guarantee, but a reviewer should know of them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from workbench import events
from workbench.agents.stuck import REPEATS_NOTICED
from workbench.events.settings import Settings
from workbench.regions.parse.outline import RegionKind
from workbench.regions.parse.reader import outline
from workbench.sessions.state.session import State
from workbench.sessions.state.wording import describe_flag
from workbench.text import listed, one_line
from workbench.workspace.objects import Objects

_SKIP = re.compile(
    rb"\bmark\.(skip|xfail)|@(unittest\.)?(skip|expectedFailure)|\.skipTest\("
    rb"|\b(pytest|it|test|describe|context|suite|this)\.(skip|xfail|only|todo)\b"
    rb"|\bt\.Skip|#\[ignore|@Disabled|@Ignore|\[Ignore|\bx(it|describe|test)[ (]|GTEST_SKIP"
)


def flags_of(
    objects: Objects, earlier: Settings | None, state: State, event: events.Event
) -> Iterator[str]:
    """Yield the flags for `event`, given the settings before it and the state after it."""
    match event:
        case events.SettingsChanged(settings=now) if earlier:
            for command in filter(None, (earlier.test, *earlier.checks)):
                if command not in (now.test, *now.checks):
                    yield f"After this event, landings need not pass `{one_line(command)}`."
        case events.ToolFinished(by="user"):
            yield f"The user skipped the {event.tool} call of {event.agent}, and gave the result."
        case events.ToolFinished(agent=str(name)) if state.agents[name].repeats == REPEATS_NOTICED:
            calls = f"the same {event.tool} call {REPEATS_NOTICED} times"
            yield f"{name} is in a loop: it made {calls}."
        case events.CallEdited():
            yield f"The user changed a call of {event.agent}."
        case events.WriteRefused(blocked=False):
            yield f"A write of {event.agent or f'task {event.task}'} was refused. {event.reason}"
        case events.CheckFinished(passed=True, retried=True):
            yield f"`{one_line(event.command)}` passed only on retry."
        case events.TaskLanded(commit=str(commit), task=str(task)):
            yield from map(describe_flag, event.flags)
            if not event.tested:
                yield f"Task {task} landed not tested."
            elif is_excused(state, event):
                yield f"Task {task} landed with failing tests, which also failed before the task."
            if not state.tasks[task].task.chore:
                yield from (f"Task {task} {what}" for what in _weakened(objects, state, commit))


def is_excused(state: State, landed: events.TaskLanded) -> bool:
    """Return whether a landing is tested although the suite fails, given the state after it."""
    return landed.tested and bool(state.baseline and not state.baseline.passed)


def _weakened(objects: Objects, state: State, commit: str) -> Iterator[str]:
    """Yield a phrase for each test that a commit removes, and each file that skips more tests."""
    parent = objects.commit(commit).parents[0]
    for path, old, new in objects.differences(parent, commit):
        if not state.settings.is_test_file(path):
            continue
        if new is None:
            yield f"removed the test file {path}."
            continue
        before, after = (objects.read(e.id) if e and e.is_file else b"" for e in (old, new))
        if gone := sorted(_tests(path, before) - _tests(path, after)):
            yield f"removed or renamed {listed(map(repr, gone))} in {path}."
        if len(_SKIP.findall(after)) > len(_SKIP.findall(before)):
            yield f"made {path} skip tests."


def _tests(path: str, source: bytes) -> set[str]:
    """Return the names of the functions in a test file, including those like `it("adds", ...)`."""
    symbols = found.symbols() if (found := outline(path, source)) else ()
    return {region.name for region in symbols if region.kind is RegionKind.FUNCTION}

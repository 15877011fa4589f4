"""One scripted model that plays every role, on both sides.

It keeps nothing between calls and is not told the runbook. It knows how to make each change, and
takes all else from the request: what is asked, what it has seen and done, and what is on offer.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

from benchmarks.model import Call, Reply, Request
from benchmarks.one_agent.workload import CHANGES, FILES, PYTHON, TEST, Change

_SKIPPABLE = re.compile(r"can `skip`: ([\w-]+)")


def play(request: Request) -> Reply | None:
    """Return the next reply, or None if the agent is called back to work that it has done."""
    role, _, task = request.agent.partition(":")
    asked = [change for change in CHANGES.values() if change.request in request.text]
    changes = [CHANGES[task]] if task in CHANGES else asked
    calls = {"planner": _plan, "coder": _code, "tester": _review}[role](request, changes)
    return Reply(calls) if calls else None


def _plan(request: Request, changes: Sequence[Change]) -> list[Call]:
    """Plan a task for each change. Do the work too, if there is one task and the tools for it."""
    if any(made.tool == "submit_plan" for made in request.calls):
        return []
    if looks := _look(request, changes):
        return looks
    plan = Call("submit_plan", {"tasks": [_task(request, change) for change in changes]})
    return [plan, *_work(changes)] if len(changes) == 1 and request.offers("edit_file") else [plan]


def _task(request: Request, change: Change) -> dict[str, object]:
    # A planner that has the coders' tools passes its conversation on, and need not repeat itself.
    instructions = "As the goal describes, with tests." if change.tests else "As the goal says."
    if not request.offers("edit_file"):
        instructions = f"{change.request} See {', '.join(change.reads or change.claims['writes'])}."
    stage = _SKIPPABLE.search(request.text)
    fields = change.claims | ({"skip": [stage[1]]} if stage and change.is_trivial else {})
    return {"id": change.id, "title": change.title, "instructions": instructions, **fields}


def _code(request: Request, changes: Sequence[Change]) -> list[Call]:
    """Read in one reply and do all the work in the next, however many changes there are."""
    work = _work(changes)
    return [] if work[0] in request.calls else _look(request, changes) or work


def _review(request: Request, changes: Sequence[Change]) -> list[Call]:
    """Try one edge case, and give the verdict only after seeing the result."""
    probes = [Call("run", {"command": f"{PYTHON} -c {shlex.quote(c.probe)}"}) for c in changes]
    verdict = "The change does what the task asks, and its tests cover it. An edge case held too."
    return [Call("finish", {"summary": verdict})] if probes[0] in request.calls else probes


def _look(request: Request, changes: Sequence[Change]) -> list[Call]:
    """Return the reads and searches for whatever the changes need and the request does not show."""
    paths = dict.fromkeys(path for change in changes for path in change.reads)
    reads = [
        Call("read_file", {"path": path}) for path in paths if not _shows(request, FILES[path])
    ]
    searches = [
        Call("search", {"pattern": change.search})
        for change in changes
        if change.search and not all(_shows(request, edit.old) for edit in change.edits)
    ]
    return [call for call in (*reads, *searches) if call not in request.calls]


def _shows(request: Request, source: str) -> bool:
    """Compare line by line, since a listing puts a number before each."""
    return all(line in request.text for line in source.splitlines())


def _work(changes: Sequence[Change]) -> list[Call]:
    edits = [Call("edit_file", edit.model_dump()) for change in changes for edit in change.edits]
    tests = {path: content for change in changes for path, content in change.tests.items()}
    writes = [Call("write_file", {"path": path, "content": text}) for path, text in tests.items()]
    runs = [Call("run", {"command": f"{TEST} {shlex.join(tests)}"})] if tests else []
    summary = "\n\n".join(change.summary for change in changes)
    return [*edits, *writes, *runs, Call("finish", {"summary": summary})]

"""Exporting a session as a pull request description."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from workbench import events
from workbench.audit.replay import Replay
from workbench.events.records import Record
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.session import State
from workbench.sessions.state.titles import contributions, session_title
from workbench.sessions.state.wording import describe_counts, describe_flag
from workbench.sessions.summary import activity
from workbench.text import counted, dollars, listed, one_line, printable

_MAX_NOTE = 4000
_MARKUP = re.compile(r"[\\`*\[\]<>|#!~&$]|\b_+|_+\b|:(?=//)|(?<=www)\.", re.IGNORECASE)


def pull_request(replay: Replay) -> str:
    if not (state := replay.state):
        return "The log cannot be read.\n"
    parts = (
        _goal(state),
        _tasks(replay, state),
        _notes(state),
        _concerns(replay, state),
        _cost(replay, state),
    )
    return "\n\n".join(paragraph for part in parts for paragraph in part if paragraph) + "\n"


def _goal(state: State) -> Iterator[str]:
    merged = (goal for session in state.merged for goal in session.goals)
    texts = (*merged, *(goal.text for goal in state.goals))
    goals = list(dict.fromkeys(filter(None, map(str.strip, texts))))
    title = state.name or session_title(state)
    yield f"# {_text(title)}"
    if goals and goals != [title]:
        yield "## Goal"
        for goal in goals:
            yield "\n".join(f"> {line}".rstrip() for line in _text(goal).split("\n"))


def _tasks(replay: Replay, state: State) -> Iterator[str]:
    yield "## Tasks" if state.tasks else "No task was run."
    inherited = {each: session.session for session in state.merged[::-1] for each in session.work}
    for each in dict.fromkeys(each for session in state.merged for each in session.work):
        yield from _described("###", each.title, each.description)
        yield _bullets([f"From session {_code(inherited[each])}."])
    for task in state.tasks.values():
        commits = f" ({listed(commit[:8] for commit in task.commits)})" if task.commits else ""
        if landed := contributions(state, task):
            yield from _described("###", landed[0].title, landed[0].description)
            for correction in landed[1:]:
                yield from _described("####", correction.title, correction.description)
            yield _text(one_line(task.failure or "", 1000))
        else:
            yield from _described("###", task.task.title, task.failure or state.account_of(task))
        outcome = f"Task {_code(task.id)}: {_text(activity(state, task))}{commits}."
        skipped = [f"The plan skipped the stage {_code(stage)}." for stage in task.task.skip]
        yield _bullets([outcome, *skipped, *_evidence(replay.records, task)])


def _described(level: str, title: str, description: str | None) -> Iterator[str]:
    yield f"{level} {_text(one_line(title, 200))}"
    yield _text(one_line(description or "", 1000))


def _evidence(records: Sequence[Record], task: TaskRun) -> Iterator[str]:
    """Yield a line for each check that the task's latest commit landed with."""
    landings = (r.event for r in records if isinstance(r.event, events.TaskLanded))
    if not (landed := next((e for e in landings if e.commit in task.commits[-1:]), None)):
        return
    tree = "the last tree of its batch" if landed.tested_as else "the landed tree"
    for seq in (seq for seq in landed.checks if 0 < seq <= len(records)):
        if isinstance(check := records[seq - 1].event, events.CheckFinished):
            outcome = "passed" if check.passed else "failed, as it did before,"
            tests = f" It reported {describe_counts(check.report)}." if check.report else ""
            yield f"{_code(check.command)} {outcome} on {tree} (event {seq}).{tests}"


def _notes(state: State) -> Iterator[str]:
    if notes := state.notes:
        yield "## Notes from the agents"
        yield _bullets([f"{_code(n.agent)}: {_text(one_line(n.text, _MAX_NOTE))}" for n in notes])


def _concerns(replay: Replay, state: State) -> Iterator[str]:
    findings = (*replay.report.problems, *replay.report.flags)
    merged = map(describe_flag, state.merged_flags)
    concerns = [*merged, *state.notices, *(f"Event {f.seq}: {f.message}" for f in findings)]
    if state.live or state.open_goals:
        concerns.insert(0, "The session is not finished.")
    if concerns:
        yield "## For the reviewer"
        yield _bullets([_text(one_line(concern, 2000)) for concern in concerns])


def _cost(replay: Replay, state: State) -> Iterator[str]:
    report, usage = replay.report, state.usage
    models = {r.event.model for r in replay.records if isinstance(r.event, events.ModelReplied)}
    calls = f"{counted(usage.calls, 'model call')} to {listed(map(_code, sorted(models)))}"
    tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    cost = f"{calls}: {tokens}, {dollars(usage.cost)}." if models else "No model was called."
    verdict = "verifies" if report.ok else "DOES NOT verify"
    extent = f"{counted(report.events, 'event')}, the last with hash `{report.hash}`"
    yield "## Cost and audit"
    yield _bullets([cost, f"Session {state.session} {verdict} under `workbench replay`: {extent}."])


def _bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _text(text: str) -> str:
    """Escape untrusted text so that it cannot become a link, an image, a mention or HTML."""
    escaped = _MARKUP.sub(lambda mark: "".join(f"\\{c}" for c in mark[0]), printable(text))
    return escaped.replace("@", "@\u200b")


def _code(text: str) -> str:
    """Return untrusted text as a code span, with a fence longer than any run of backticks in it."""
    text = one_line(text, 200)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"

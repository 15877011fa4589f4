"""Exporting a replay as one self-contained web page, with no scripts or external resources."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import pairwise

from jinja2 import Environment, PackageLoader, StrictUndefined

from workbench import events
from workbench.audit.replay import Replay
from workbench.events.intents import Claim, Intent
from workbench.events.records import Record
from workbench.sessions.narration import narrate
from workbench.sessions.summary import summarise
from workbench.text import clip, counted, dollars, duration, printable
from workbench.workspace.git import GitError

_MAX_DIFF = 200_000
_MAX_DETAIL = 4000
_RUN_ENDS = (events.SessionPaused, events.SessionEnded)
_CLAIMS_END = (events.TaskLanded, events.TaskFailed, events.TaskDropped, events.IntentYielded)
_CHANGES_CLAIMS = (events.IntentAdmitted, events.IntentAmended, events.IntentNarrowed, *_CLAIMS_END)


@dataclass(frozen=True)
class _Bar:
    seq: int
    kind: str
    label: str
    start: float
    """Seconds of engine running time."""
    end: float


@dataclass(frozen=True)
class _Span:
    """A period during which a task held a claim or waited for one."""

    task: str
    resource: str
    bar: _Bar


@dataclass(frozen=True)
class _Diff:
    landing: events.TaskLanded
    subject: str
    lines: list[tuple[str, str]]
    """The (kind, text) of each line."""


def page(replay: Replay) -> str:
    environment = Environment(
        loader=PackageLoader("workbench.audit.export", "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    records, state = replay.records, replay.state
    clock = _running_time(records)
    return environment.get_template("page.html.jinja").render(
        report=replay.report,
        summary=summarise(state) if state else None,
        agents=list(state.agents.values()) if state else [],
        usage=state.usage if state else None,
        total=max([*clock, 0.001]),
        lanes=_lanes(records, clock),
        claims=_claims(records, clock),
        diffs=list(_diffs(replay)),
        log=[
            (r.seq, at, narrate(r.event), clip(_with_files(r.event), _MAX_DETAIL))
            for r, at in zip(records, clock, strict=True)
        ],
        counted=counted,
        dollars=dollars,
        duration=duration,
    )


def _visible(value: object) -> object:
    """Return `value` with its control characters made visible.

    They are shown rather than dropped, because an escape sequence could hide part of a diff.
    """
    if type(value) is not str:  # a macro's result is markup that has already been filtered
        return value
    return printable(value.replace("\r\n", "\n").replace("\r", "␍").replace("\x1b", "␛"))


def _running_time(records: Sequence[Record]) -> list[float]:
    """Return the time of each event in seconds, excluding periods when no engine was running."""
    clock, elapsed, is_running = [], timedelta(), False
    for previous, record in pairwise([*records[:1], *records]):
        if isinstance(record.event, events.SessionResumed | events.SessionForked):
            is_running = isinstance(record.event, events.SessionResumed)
        elif is_running:
            elapsed += max(record.at - previous.at, timedelta())
            is_running = not isinstance(record.event, _RUN_ENDS)
        clock.append(elapsed.total_seconds())
    return clock


def _lanes(records: Sequence[Record], clock: Sequence[float]) -> list[tuple[str, list[_Bar]]]:
    """Return a timeline lane for each agent and for each task's checks, grouped by task."""
    tasks: dict[str | None, dict[str, list[_Bar]]] = defaultdict(lambda: defaultdict(list))
    for record, at in zip(records, clock, strict=True):
        event, line = record.event, narrate(record.event)
        match event:
            case events.ModelReplied():
                kind = "model"
            case events.ToolFinished(passed_on=None) | events.CommandFinished():
                kind = "write" if event.change else "tool"
            case events.CheckFinished():
                kind = "pass" if event.accepted else "fail"
            case events.WriteRefused() | events.TaskFailed() | events.LandingRefused():
                kind = "fail"
            case events.TaskLanded():
                kind = "land"
            case _:
                continue
        start = max(at - (getattr(event, "seconds", None) or 0), 0)
        name = event.agent or f"checks:{event.task or 'base'}"
        tasks[event.task][name].append(_Bar(record.seq, kind, line.text, start, at))
    return [lane for lanes in tasks.values() for lane in lanes.items()]


def _claims(records: Sequence[Record], clock: Sequence[float]) -> list[_Span]:
    spans: list[_Span] = []
    open_: dict[str, list[_Span]] = defaultdict(list)
    for record, at in zip(records, clock, strict=True):
        event, task = record.event, record.event.task or ""
        if isinstance(event, _CHANGES_CLAIMS):
            for span in open_.pop(task, []):
                if _ends(event, span):
                    spans.append(replace(span, bar=replace(span.bar, end=at)))
                else:
                    open_[task].append(span)
        for kind, resource, label in _spans_started(event):
            open_[task].append(_Span(task, resource, _Bar(record.seq, kind, label, at, clock[-1])))
    spans += [span for unended in open_.values() for span in unended]
    return sorted(spans, key=lambda span: (span.resource, span.bar.seq))


def _ends(event: events.Event, span: _Span) -> bool:
    """Return whether an event that changes a task's claims ends one of that task's spans."""
    if isinstance(event, events.IntentNarrowed):
        return (span.bar.kind, span.resource) in map(_held, event.removed)
    return isinstance(event, _CLAIMS_END) or span.bar.kind == "wait"


def _held(claim: Claim) -> tuple[str, str]:
    return "share" if claim.commutes or claim.is_shared else "hold", str(claim.resource)


def _spans_started(event: events.Event) -> Iterator[tuple[str, str, str]]:
    """Yield the kind, resource and label of each span that `event` starts."""
    match event:
        case (
            events.IntentAdmitted(intent=Intent(writes=claims)) | events.IntentAmended(added=claims)
        ):
            for claim in claims:
                yield *_held(claim), f"{event.task} holds {claim}"
        case events.IntentQueued(blockers=blockers) | events.IntentYielded(blockers=blockers):
            for resource in dict.fromkeys(str(blocker.resource) for blocker in blockers):
                yield "wait", resource, narrate(event).text


def _diffs(replay: Replay) -> Iterator[_Diff]:
    objects = replay.objects
    for event in (record.event for record in replay.records):
        if isinstance(event, events.TaskLanded) and event.commit:
            try:
                commit = objects.commit(event.commit)
                patch = clip(objects.patch(commit.parents[0], event.commit), _MAX_DIFF)
            except (GitError, IndexError):
                continue  # the replay report lists this as a problem
            yield _Diff(event, commit.message.partition("\n")[0], list(_diff_lines(patch)))


def _diff_lines(patch: str) -> Iterator[tuple[str, str]]:
    is_header = False
    for line in patch.replace("\r\n", "\n").removesuffix("\n").split("\n"):
        if line.startswith("diff --git "):
            is_header, names = True, line.removeprefix("diff --git ")
            # The two paths are equal.
            yield "file", names[len(names) // 2 + 1 :].replace("b/", "", 1)
        elif line.startswith(("@@", "[…")):
            is_header = False
            yield "faint", line
        elif not is_header:
            yield {"+": "added", "-": "removed"}.get(line[:1], ""), line
        elif not line.startswith(("index ", "--- ", "+++ ")):
            yield "faint", line


def _with_files(event: events.Event) -> str:
    """Return an event's text, after a line for each image or file that came with it."""
    attached = getattr(event, "attached", None)
    lines = [f"[Attached: {name}]" for name in (attached.names if attached else ())]
    lines += [f"[Image: {image}]" for image in getattr(event, "images", None) or ()]
    return "\n".join([*lines, _detail(event)]).strip()


def _detail(event: events.Event) -> str:
    match event:
        case events.ModelReplied(text=text, calls=calls):
            return "\n".join([text, *(f"{call.name} {call.arguments}" for call in calls)])
        case (
            events.ToolFinished(result=text)
            | events.CheckFinished(output=text)
            | events.SetupFinished(output=text)
            | events.CommandFinished(verdict=events.Verdict(note=text))
            | events.AgentBriefed(text=text)
            | events.AgentTold(text=text)
            | events.TaskFailed(reason=text)
            | events.LandingRefused(reason=text)
        ):
            return text
    return ""

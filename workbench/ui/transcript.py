"""A session's events as rows. Messages are shown in full, and each call is folded to a line."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from rich.text import Text

from workbench import events
from workbench.audit.timeline import Moment, Timeline
from workbench.events.messages import ToolCall
from workbench.sessions.first_calls import Preview
from workbench.sessions.live import Activity
from workbench.sessions.narration import Tone, describe_call, narrate
from workbench.text import counted, duration, listed
from workbench.ui.patches import between, hunk_rows, preview_rows, tally
from workbench.ui.prose import LONG, pieces, prose
from workbench.ui.render import Drawable, labelled, line, plain
from workbench.ui.widgets.rows import Row

TONES = {
    Tone.DETAIL: ("·", "muted"),
    Tone.PLAIN: ("·", "muted"),
    Tone.GOOD: ("✓", "good"),
    Tone.WARNING: ("!", "warning"),
    Tone.BAD: ("✗", "bad"),
}
_as_json = partial(json.dumps, indent=2, ensure_ascii=False)
_MAX_UNFOLDED_EDIT = 600
"""An edit of more characters than this starts folded."""
_OUTPUT_LINES = 10


class Transcripts:
    """A cache of each task's rows. Rows that belong to no task are under None."""

    def __init__(self, timeline: Timeline) -> None:
        self._moments = timeline.threads
        self._rows: dict[str | None, list[Row]] = defaultdict(list)
        self._counts: Counter[str | None] = Counter()

    def of(self, task: str | None) -> list[Row]:
        moments, rows = self._moments.get(task, []), self._rows[task]
        for row in (row for moment in moments[self._counts[task] :] for row in rows_of(moment)):
            rows.append(row)
            if row.is_open:
                _ = row.inside
        self._counts[task] = len(moments)
        return rows

    def get_ahead(self) -> None:
        """Build the rows of the task that is furthest behind, so that selecting it is quick."""
        self.of(max(self._moments, key=lambda task: len(self._moments[task]) - self._counts[task]))


def rows_of(moment: Moment) -> list[Row]:
    event, key = moment.event, moment.seq
    match event:
        case events.GoalAdded(text=text) | events.AgentTold(by="user", text=text):
            lead = line((f"You, to {event.agent}" if event.agent else "Your goal", "title"))
            if event.attached:
                lead += line((f"  with {listed(event.attached.names)}", "muted"))
            return [Row(lead, gap=True), *text_rows(text, style="raised")]
        case events.AgentBriefed(text=text):
            head = line((moment.lane, "title"), (f"  {moment.stage}", "muted"))
            briefing = Row(head, partial(text_rows, text), key, gap=True, words=text)
            return [briefing, *_inheritance_rows(moment, event)]
        case events.ModelReplied(text=text):
            return _prose_rows(text, gap=True)
        case events.ToolFinished(tool="finish", verdict=events.Verdict() as verdict):
            head = line(("✓ finished", "good") if verdict.passed else ("✗ rejected", "bad"))
            return [Row(head), *_prose_rows(verdict.note)]
        case events.ToolFinished(preview=str(preview)) if moment.call and moment.leftover:
            calls = counted(len(moment.leftover.calls), "call")
            head = line((f"with {calls} for its task to run first", "muted"))
            body = partial(preview_rows, Preview.of(preview))
            return [_call_row(key, moment.call, event), Row(head, body, (key, "first calls"))]
        case events.ToolFinished(passed_on=True):
            return []
        case events.ToolFinished() if moment.call:
            return [_call_row(key, moment.call, event)]
        case events.CheckFinished(values=str(values), output=output):
            mark, style = TONES[Tone.WARNING]
            head = line((f"{mark} {narrate(event).text}", style))
            title, _, listing = values.partition(":\n\n")
            body = partial(value_rows, listing)
            return [
                Row(head, partial(text_rows, output), key),
                Row(line((title, "muted")), body, (key, "values"), words=values),
            ]
        case events.StageEntered() | events.QuestionAsked(topic=events.Topic.AGENT):
            return []
    details = details_of(event)
    if (told := narrate(event)).tone is Tone.DETAIL and not details:
        return []
    mark, style = TONES[told.tone]
    if details:
        head = line((f"{mark} {told.text}", style))
        return [Row(head, partial(text_rows, details), key, words=f"{told.text}\n{details}")]
    return [Row(partial(_remark, mark, told.text, style), words=told.text)]


def details_of(event: events.Event) -> str:
    """Return the text of an event that its one-line summary leaves out."""
    match event:
        case events.CheckFinished(output=text, values=str(values)):
            return f"{text}\n\n{values}"
        case events.CheckFinished(output=text) | events.SetupFinished(output=text):
            return text
        case events.TaskFailed(reason=text) | events.LandingRefused(reason=text):
            return text
        case events.AgentTold(text=text) | events.ToolFinished(result=text):
            return text
        case events.CommandFinished(verdict=verdict):
            return verdict.note
    return ""


def value_rows(listing: str) -> list[Row]:
    """Return the rows of traced source, with each line's values set off beside it."""
    rows = []
    for text in listing.split("\n"):
        number, is_source, rest = text.partition("\t")
        code, _, values = rest.rpartition("  # ") if "  # " in rest else (rest, "", "")
        shown = plain(code) + plain(f"  {values}", "accent")
        head = (
            labelled(line((f"{number:>4}", "muted")), shown) if is_source else plain(text, "bold")
        )
        rows.append(Row(head, words=text))
    return rows


def text_rows(text: str, style: str = "") -> list[Row]:
    return [Row(partial(_indented, piece), words=piece, style=style) for piece in pieces(text)]


def activity_rows(step: Activity, seconds: int) -> list[Row]:
    if step.is_reply and step.text.strip():
        return [Row(partial(plain, f"{step.text.strip()}▍"))]
    latest = step.text.rstrip().split("\n")[-_OUTPUT_LINES:] if step.text.strip() else []
    output = [Row(line((f"  {text}", "muted"))) for text in latest]
    took = (f"  {duration(seconds)}" if seconds > 1 else "", "muted")
    return [Row(line((f"… {step.doing}", "accent"), took)), *output]


def argument_rows(call: ToolCall) -> list[Row]:
    """Return the rows for a call: a diff for an edit, and otherwise the arguments."""
    if (lines := _edit_of(call)) is not None:
        return hunk_rows(str((call.parsed() or {}).get("path")), lines)
    arguments = (call.parsed() or {}).items()
    shown = (f"{name}: {v if isinstance(v, str) else _as_json(v)}" for name, v in arguments)
    return text_rows("\n".join(shown) or call.arguments)


def _inheritance_rows(moment: Moment, briefed: events.AgentBriefed) -> list[Row]:
    """Return the row that marks the start of an agent's own part of an inherited conversation."""
    if not (briefed.parent and moment.agent and (start := moment.agent.inherited)):
        return []
    text = f"inherits {counted(start.length, 'message')} from {start.agent}"
    if briefed.parent.runs_calls:
        text += ", and runs the calls that came with the plan"
    return [Row(partial(_remark, "↳", text, "muted"), words=text)]


def _call_row(key: int, call: ToolCall, result: events.ToolFinished) -> Row:
    is_edit = call.name in ("edit_file", "write_file") and result.change is not None
    return Row(
        partial(_call_line, call, result),
        partial(argument_rows, call) if is_edit else partial(_call_body, call, result),
        key,
        is_open=is_edit and len(call.arguments) <= _MAX_UNFOLDED_EDIT,
        words=call.arguments if is_edit else lambda: f"{call.arguments}\n{result.result}",
    )


def _call_line(call: ToolCall, result: events.ToolFinished) -> Text:
    verb, _, subject = describe_call(call).partition(" ")
    outcome = line(("✗ failed", "bad")) if not result.ok else line()
    if result.interrupted:
        outcome = line(("interrupted", "warning"))
    elif result.by:
        outcome = line(("skipped by you", "warning"))
    elif result.plan:
        verb, subject = "plan", counted(len(result.plan), "task")
    elif result.change and (lines := _edit_of(call)) is not None:
        own = [claim.resource for claim in result.change.claims if not claim.incidental]
        subject, outcome = listed(own, 2) or subject, tally(lines)
    elif result.ok and result.seconds is not None:
        outcome = line((f"passed  {duration(result.seconds)}", "muted"))
    return line(
        (f"{verb.removesuffix('_file'):<5} ", "code.keyword"), (f"{subject}  ", "muted"), outcome
    )


def _call_body(call: ToolCall, result: events.ToolFinished) -> Sequence[Row]:
    is_cut = describe_call(call).endswith("…") or not result.ok or result.plan
    return [*(argument_rows(call) if is_cut else ()), *text_rows(result.result)]


def _edit_of(call: ToolCall) -> list[str] | None:
    match call.name, call.parsed():
        case "edit_file", {"old": str(old), "new": str(new)}:
            return between(old, new)
        case "write_file", {"content": str(content)}:
            return [f"+{text}" for text in content.splitlines()]
    return None


def _prose_rows(text: str, *, gap: bool = False) -> list[Row]:
    if len(text) > 4 * LONG:
        return text_rows(text)
    return [Row(partial(prose, text), words=text, gap=gap)] if text.strip() else []


def _indented(text: str) -> Drawable:
    return labelled(line(" "), plain(text))


def _remark(mark: str, text: str, style: str) -> Drawable:
    return labelled(plain(mark, style), plain(text, style))

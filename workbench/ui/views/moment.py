"""The rows that describe one moment of the timeline: its event, and the agent's messages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from rich.text import Text
from textual.cache import LRUCache

from workbench.audit.timeline import Moment
from workbench.events.messages import Message, ToolCall
from workbench.sessions.narration import describe_call, narrate
from workbench.text import counted, dollars, listed, one_line
from workbench.ui.render import Drawable, facts, line, plain
from workbench.ui.transcript import TONES, argument_rows, details_of, text_rows
from workbench.ui.widgets.rows import Row

_LATEST_MESSAGES = 12
_MESSAGE_ROWS: LRUCache[tuple[int, int, bool], Row] = LRUCache(500)
"""Rows keyed by `id(message)`. A row keeps its message alive, so that id cannot be reused."""


def event_rows(moment: Moment, before: Moment) -> Iterator[Row]:
    """Yield the event, the state after it and the pending calls. `before` is the lane's last."""
    told = narrate(moment.event)
    mark, style = TONES[told.tone]
    head = line((moment.lane, "title"), (f"  {mark} ", style), told.text)
    text = details_of(moment.event)
    yield Row(head, partial(text_rows, text) if text else None, key="event")
    yield Row(_state_table(moment, before))
    if call := moment.pending:
        head = line(("Pending call  ", "bold"), (describe_call(call), "code.keyword"))
        yield Row(head, partial(argument_rows, call), key="call", is_open=True)
    if leftover := moment.leftover:
        head = line((str(leftover), "muted"))
        yield Row(head, partial(_call_rows, leftover.calls), key="leftover")


def _state_table(moment: Moment, before: Moment) -> Drawable:
    """Return a moment's stage, intent, files and cost, with the changes since `before`."""

    def marked(text: str | None, change: str) -> Text | None:
        return plain(text) + plain(f"  {change}", "warning") if text else None

    held, had = (m.intent.writes if m.intent else () for m in (moment, before))
    gained, lost = len(set(held) - set(had)), len(set(had) - set(held))
    claims = " ".join(f"{s}{counted(n, 'claim')}" for s, n in (("+", gained), ("−", lost)) if n)
    usage = getattr(moment.event, "usage", None)
    step = f"+{dollars(usage.cost_usd)}" if usage and usage.cost_usd is not None else ""
    has_tokens = usage and usage.input_tokens
    tokens = usage and has_tokens and f"{usage.input_tokens:,} in, {usage.output_tokens:,} out"
    tree = f"tree {moment.tree[:8]}" if moment.tree else None
    was = f"was {before.stage}" if before.stage and before.stage != moment.stage else ""
    return facts(
        7,
        stage=marked(moment.stage, was),
        intent=marked(listed(held, 6), claims),
        files=marked(tree, "changed" * (moment.tree != before.tree)),
        cost=marked(dollars(moment.cost).removeprefix("cost "), step),
        tokens=tokens or None,
    )


def _call_rows(calls: Sequence[ToolCall]) -> list[Row]:
    return [
        Row(line((describe_call(call), "code.keyword")), partial(argument_rows, call))
        for call in calls
    ]


def message_rows(moment: Moment, before: Moment) -> Iterator[Row]:
    """Yield the agent's own messages, the latest first, and then a fold of the inherited ones."""
    if not moment.agent:
        return
    messages, inherited = moment.agent.messages, moment.agent.inherited
    own = inherited.length if inherited else 0
    known = before.agent.length + len(before.agent.unsent) if before.agent else 0

    def rows(indices: range) -> list[Row]:
        return [
            _message_row(n, messages[n], is_new=n >= max(known, own)) for n in reversed(indices)
        ]

    folded = max(len(messages) - _LATEST_MESSAGES, own)
    count = (f"{len(messages):,}, the latest first", "muted")
    origin = (f"; the first {own:,} are from {inherited.agent}" if inherited else "", "muted")
    yield Row(line(("Messages  ", "bold"), count, origin), gap=True)
    yield from rows(range(folded, len(messages)))
    if folded > own:
        head = line((counted(folded - own, "earlier message"), "muted"))
        yield Row(head, partial(rows, range(own, folded)), key="earlier")
    if inherited:
        head = line((f"{counted(own, 'message')} inherited from {inherited.agent}", "accent"))
        yield Row(head, partial(rows, range(own)), key="inherited")


def _message_row(index: int, message: Message, *, is_new: bool) -> Row:
    """Return a message's row, cached so that it is not laid out again at each step."""
    if kept := _MESSAGE_ROWS.get(key := (index, id(message), is_new)):
        return kept

    def head() -> Text:
        summary = one_line(message.text[:400], 200) or listed(map(describe_call, message.calls))
        return line((f"{message.role:<10}", "muted"), ("new  " * is_new, "warning"), summary)

    def body() -> list[Row]:
        calls = [row for call in message.calls for row in argument_rows(call)]
        return [*(text_rows(message.text) if message.text else ()), *calls]

    row = _MESSAGE_ROWS[key] = Row(head, body, key=("message", index), words=message.text)
    return row

"""Exporting a session as one OpenTelemetry trace, in OTLP/JSON.

OTLP/JSON is protobuf's JSON encoding, except that ids are hex and enums are numbers.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from hashlib import sha256

from workbench.audit.export.json_values import Json, encoded, known
from workbench.audit.export.spans import Attribute, Span, Trace
from workbench.events.records import BadRecord, Record
from workbench.sessions.state.session import State

SCHEMA = "https://opentelemetry.io/schemas/1.41.0"

_KIND_INTERNAL, _KIND_CLIENT = 1, 3
_STATUS_ERROR = 2
_EPOCH = datetime.fromtimestamp(0, UTC)


def otlp(records: Iterable[Record]) -> bytes:
    records = iter(records)
    if (first := next(records, None)) is None:
        raise BadRecord(1, "it is missing")
    trace = Trace(first)
    for record in records:
        trace.note(record)
    spans = [_span(span, trace.state, first.hash) for span in trace.finished()]
    resource = {"attributes": _attributes({"service.name": "workbench"})}
    scope = {"scope": {"name": "workbench"}, "schemaUrl": SCHEMA, "spans": spans}
    return encoded({"resourceSpans": [{"resource": resource, "scopeSpans": [scope]}]})


def _span(span: Span, state: State, origin: str) -> Json:
    """Return `span` as JSON. `origin` is the first event's hash, which forks share."""
    trace = _trace_id(origin, state.session)
    is_inherited = span.parent is not None and span.seq <= (state.forked_at or 0)
    attributes = span.attributes | {
        "gen_ai.conversation.id": state.session,
        "workbench.seq": span.seq,
        "workbench.inherited": is_inherited or None,
    }
    links = None
    if state.forked_at and not span.parent:
        parent = _trace_id(origin, state.parents[0])
        links = [{"traceId": parent, "spanId": _span_id(parent, span)}]
    status = {"code": _STATUS_ERROR, "message": span.fault}
    return known(
        {
            "traceId": trace,
            "spanId": _span_id(trace, span),
            "parentSpanId": _span_id(trace, span.parent) if span.parent else None,
            "name": span.name,
            "kind": _KIND_CLIENT if span.is_client else _KIND_INTERNAL,
            "startTimeUnixNano": _nanoseconds(span.start),
            "endTimeUnixNano": _nanoseconds(span.end),
            "attributes": _attributes(attributes),
            "events": [_event(record) for record in span.marks] or None,
            "links": links,
            "status": None if span.fault is None else status,
        }
    )


def _trace_id(origin: str, session: str) -> str:
    return sha256(f"{origin} {session}".encode()).hexdigest()[:32]


def _span_id(trace: str, span: Span) -> str:
    """Return a span id that stays the same as the log grows.

    The id is unique because no event starts two spans with the same name.
    """
    return sha256(f"{trace} {span.seq} {span.name}".encode(errors="replace")).hexdigest()[:16]


def _event(record: Record) -> Json:
    return {
        "timeUnixNano": _nanoseconds(record.at),
        "name": f"workbench.{record.event.type}",
        "attributes": _attributes({"workbench.seq": record.seq}),
    }


def _attributes(values: Mapping[str, Attribute | None]) -> list[Json]:
    return [{"key": key, "value": _any_value(value)} for key, value in known(values).items()]


def _any_value(value: Attribute) -> Json:
    match value:
        case bool():
            return {"boolValue": value}
        case int():
            return {"intValue": str(value)}
        case float():
            return {"doubleValue": value}
        case str():
            return {"stringValue": value}
        case tuple():
            return {"arrayValue": {"values": [_any_value(item) for item in value]}}


def _nanoseconds(at: datetime) -> str:
    """Return Unix time in nanoseconds, using integers because a float lacks the precision."""
    return str((at - _EPOCH) // timedelta(microseconds=1) * 1000)

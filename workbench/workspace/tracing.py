"""Requesting a trace of chosen Python functions, and listing the values beside their source.

The tracer is `reports/hooks/python/workbench_trace.py`. It runs in the project's interpreter.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from workbench.text import counted, one_line

TRACE_VARIABLE = "WORKBENCH_REPORTS_TRACE"
TOP_LEVEL = (0, 0)
"""The range that stands for the statements of a file that are in no function."""
_MAX_LENGTH = 8000
_MAX_ROWS = 40
_MAX_VALUES = 6
_OUT_OF_TIME = "Tracing ran out of time, so later calls are not shown."

Targets = Mapping[str, Sequence[tuple[int, int]]]
"""For each Python file, the first and last lines of the ranges whose functions are traced."""
Values = dict[str, str]
"""A description of each variable. The empty name holds what the call returns, yields or raises."""


class _Line(BaseModel):
    passes: int
    first: Values
    last: Values


class _Call(BaseModel):
    path: str
    line: int
    name: str
    number: int
    arguments: Values
    lines: dict[int, _Line]
    final: Values | None = None
    """What changed after the tracer stopped following each line, if it did."""


def variables(targets: Targets, only: str | None = None) -> dict[str, str]:
    """Return the variables that make a check trace `targets`, and run `only` that test."""
    return {
        TRACE_VARIABLE: json.dumps(targets),
        "WORKBENCH_REPORTS_ONLY": re.sub(r" #\d+$", "", only or "").replace("\0", ""),
    }


def listing(traces: Sequence[bytes], source: Callable[[str], Sequence[str]]) -> str:
    """Return the first and the last call of each function, with values beside the lines that ran.

    `source` returns the lines of a file. The result is empty if no such function was called.
    """
    by_function: dict[tuple[str, int], dict[int, _Call]] = {}
    for trace in traces:  # each process numbers its calls from 1
        earlier = {function: max(calls) for function, calls in by_function.items()}
        for record in trace.splitlines():
            with suppress(ValidationError):
                call = _Call.model_validate_json(record)
                call.number += earlier.get((call.path, call.line), 0)
                by_function.setdefault((call.path, call.line), {})[call.number] = call
    passages: list[tuple[tuple[str, int, int], str]] = []
    room = _MAX_LENGTH
    # Each function's last call is the nearest to a failure, so last calls have priority.
    chosen = [(calls[max(calls)], max(calls)) for calls in by_function.values()]
    chosen += [(calls[min(calls)], max(calls)) for calls in by_function.values() if len(calls) > 1]
    for call, total in chosen:
        text = "\n".join(_rows(call, total, source(call.path)))
        if (room := room - len(text)) > 0 or not passages:
            passages.append(((call.path, call.line, call.number), text))
    texts = [text for _, text in sorted(passages)]
    if left_out := len(chosen) - len(passages):
        texts.append(f"[{counted(left_out, 'more call')} left out.]")
    if texts and any(b'"is_out_of_time"' in trace for trace in traces):
        texts.append(_OUT_OF_TIME)
    return "\n\n".join(texts)


def _rows(call: _Call, total: int, source: Sequence[str]) -> Iterator[str]:
    which = f", call {call.number:,} of {total:,}" if total > 1 else ""
    given = f": {_described(call.arguments)}" if call.arguments else ""
    yield f"{call.path}::{one_line(call.name)}{which}{given}"
    lines = [(n, line) for n, line in sorted(call.lines.items()) if 0 < n <= len(source)]
    for index, (number, line) in enumerate(lines):
        if _MAX_ROWS // 2 <= index < len(lines) - _MAX_ROWS // 2:
            yield from ["[…]"] if index == _MAX_ROWS // 2 else []
            continue
        note = _described(line.first)
        if line.passes > 1:
            last = _described(line.last) if line.last != line.first else ""
            parts = [f"{line.passes:,} passes", note and f"first {note}", last and f"last {last}"]
            note = "; ".join(filter(None, parts))
        code = source[number - 1].rstrip()
        code = code if len(code) <= 160 else f"{code[:160]}…"  # "…" lets a cut secret be masked
        yield f"{number}\t{code}  # {note}" if note else f"{number}\t{code}"
    if call.final is not None:
        end = f"At its end: {_described(call.final)}" if call.final else "Its end was not seen."
        yield f"[Later lines were not followed.] {end}" if lines else end


def _described(values: Values) -> str:
    named = [f"{one_line(name, 60)} = {text[:120]}" for name, text in values.items() if name]
    rest = [f"{len(named) - _MAX_VALUES} more"] if len(named) > _MAX_VALUES else []
    return ", ".join(filter(None, [*named[:_MAX_VALUES], *rest, values.get("", "")[:130]]))

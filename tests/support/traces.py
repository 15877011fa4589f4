"""Logs for the trace formats, with replies that the scripted model cannot give."""

from datetime import timedelta

from tests.support.scripts import ONE_TASK
from workbench import events
from workbench.events.messages import ToolCall, Usage
from workbench.events.records import Record
from workbench.sessions.log.journal import read

CODER = {"task": "a", "agent": "coder:a"}


def exported(bench, form, session="last"):
    return bench.cli("export", session, "--format", form, "-o", "-").out


def briefed_coder(bench):
    """The records of a session, up to the brief of its one coder."""
    bench.model.script = ONE_TASK
    bench.run("--break", "agent=coder", status=3)
    records = list(read(bench.cli("log", "last", "--json").out.splitlines()))
    return records[: bench.events("agent.briefed", **CODER)[0]["seq"]]


def extended(records, *more, seconds_apart=1):
    records = list(records)
    for event in more:
        last = records[-1]
        at = last.at + timedelta(seconds=seconds_apart)
        records.append(Record.write(event, last.seq + 1, at, last.hash))
    return records


def reply(records, *calls, **fields):
    """Each call is a tool's name and the text of its arguments."""
    made = [ToolCall(id=f"c{n}", name=name, arguments=text) for n, (name, text) in enumerate(calls)]
    defaults = {"model": "other/model", "seen": len(records), "usage": Usage(), "seconds": 0.5}
    return events.ModelReplied(calls=made, **CODER, **defaults | fields)


def result(call, tool, text, **fields):
    return events.ToolFinished(call=call, tool=tool, result=text, **CODER, **fields)

"""Events as lines of a hash-chained log."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

from workbench.errors import WorkbenchError
from workbench.events.base import EVENT_TYPES, Event
from workbench.events.session import FORMAT

_HASH_KEY = ',"hash":'
# JSON allows these raw, but they would split a line, control a terminal or fail to encode.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


class BadRecord(WorkbenchError):
    def __init__(self, seq: int, fault: str) -> None:
        super().__init__(
            f"Event {seq} is damaged: {fault}.",
            f"Events before it can still be read, with `show --at {seq - 1}` or `fork`."
            if seq > 1
            else "Restore the log from a backup.",
        )
        self.seq = seq


@dataclass(frozen=True, slots=True)
class Record:
    """An event with its number, time and hash. `line` is exactly what is stored."""

    seq: int
    at: datetime
    event: Event
    hash: str
    line: str

    @classmethod
    def write(cls, event: Event, seq: int, at: datetime, previous: str) -> Record:
        fields = {
            "seq": seq,
            "type": event.type,
            "at": at.isoformat(timespec="milliseconds"),
            "task": event.task,
            "agent": event.agent,
            "data": event.model_dump(exclude={"task", "agent"}, exclude_none=True),
        }
        text = json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
        body = _UNSAFE.sub(lambda char: f"\\u{ord(char[0]):04x}", text[:-1])
        digest = _digest(previous, body)
        return cls(seq, at, event, digest, f'{body}{_HASH_KEY}"{digest}"}}')

    @classmethod
    def read(cls, line: str, seq: int, previous: str) -> Record:
        """Parse and verify `line`, which must be event `seq` and follow the hash `previous`."""
        try:
            fields = json.loads(line)
            if seq == 1:
                check_format(fields["data"]["format"])
            if fields["seq"] != seq:
                raise BadRecord(seq, f"event {fields['seq']} is in its place")
            body = line.rpartition(_HASH_KEY)[0]
            digest = _digest(previous, body)
            if line != f'{body}{_HASH_KEY}"{digest}"}}':
                raise BadRecord(seq, "its hash does not match its content")
            if fields["type"] not in EVENT_TYPES:
                raise BadRecord(seq, f"its type '{fields['type']}' is unknown to this release")
            data = fields["data"] | {"task": fields["task"], "agent": fields["agent"]}
            event = EVENT_TYPES[fields["type"]].model_validate(data)
            return cls(seq, datetime.fromisoformat(fields["at"]), event, digest, line)
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise BadRecord(seq, "it is not a well-formed event") from error


def hash_in(line: str) -> str:
    """Return the hash at the end of a line, without verifying it."""
    if not (found := re.fullmatch(r'"([0-9a-f]{64})"}', line.rpartition(_HASH_KEY)[2])):
        raise ValueError("it does not end in a hash")
    return found[1]


def _digest(previous: str, body: str) -> str:
    return sha256((previous + body).encode()).hexdigest()


def check_format(version: int) -> None:
    if version > FORMAT:
        raise WorkbenchError(
            f"This log has format {version}, and this release reads up to format {FORMAT}.",
            "Upgrade workbench to open it.",
        )

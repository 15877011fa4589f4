"""Writing a session in one of the export formats."""

from __future__ import annotations

from collections.abc import Iterable
from typing import BinaryIO

from workbench.audit.bundle import write_bundle
from workbench.audit.export.atif import atif
from workbench.audit.export.otlp import otlp
from workbench.audit.export.pull_request import pull_request
from workbench.audit.replay import Replay
from workbench.errors import WorkbenchError
from workbench.events.records import Record
from workbench.text import suggestion
from workbench.workspace.objects import Objects


def export(objects: Objects, records: Iterable[Record], format: str, file: BinaryIO) -> None:
    match format:
        case "bundle":
            write_bundle(objects, records, file)
        case "atif":
            file.write(atif(records))
        case "otlp":
            file.write(otlp(records))
        case "pr":
            file.write(pull_request(_replayed(objects, records)).encode())
        case "html":
            from workbench.audit.export.html import page  # it loads jinja2

            file.write(page(_replayed(objects, records)).encode())
        case _:
            hint = suggestion(str(format), ("bundle", "pr", "html", "atif", "otlp"))
            raise WorkbenchError(f"There is no export format '{format}'.", hint)


def _replayed(objects: Objects, records: Iterable[Record]) -> Replay:
    replay = Replay(objects)
    replay.run([record.line for record in records])  # reading a damaged log raises here
    return replay

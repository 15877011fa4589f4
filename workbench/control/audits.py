"""Auditing and exporting a session of this repository, or a bundle from anywhere."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from workbench.audit.bundle import Manifest, open_bundle, write_bundle
from workbench.audit.export.atif import atif
from workbench.audit.export.otlp import otlp
from workbench.audit.export.pull_request import pull_request
from workbench.audit.replay import Replay
from workbench.control.project import Project
from workbench.errors import WorkbenchError
from workbench.workspace.repository import Repository


@dataclass(frozen=True)
class Source:
    repository: Repository
    lines: Callable[[], Iterable[str]]
    manifest: Manifest | None = None


@contextmanager
def opened(name: str, folder: Path) -> Iterator[Source]:
    path = folder / name
    if path.is_file():
        with open_bundle(path) as bundle:
            yield Source(bundle.repository, bundle.lines, bundle.manifest)
    elif path.suffix or "/" in name:
        raise WorkbenchError(f"There is no file {name}.", "Give a bundle, or a session's id.")
    else:
        project = Project.around(folder)
        session = project.find(name)
        yield Source(project.repository, lambda: project.store.lines(session))


def audit(source: Source, *, rerun: bool = False, trusted: bool = False) -> Replay:
    replay = Replay(source.repository.objects)
    replay.run(source.lines(), source.manifest)
    if rerun and replay.report.ok:  # the commands of a log that has been tampered with are not run
        from workbench.control import rerun as checks  # it loads the whole engine

        verified = (record.line for record in replay.records)  # the session may have gone on
        checks.rerun(source.repository, verified, replay.report, trusted=trusted)
    return replay


def export(project: Project, name: str, form: str, file: BinaryIO) -> None:
    records = project.records(project.find(name))
    match form:
        case "bundle":
            write_bundle(project.repository.objects, records, file)
        case "atif":
            file.write(atif(records))
        case "otlp":
            file.write(otlp(records))
        case _:
            lines = [record.line for record in records]  # a damaged log stops here
            file.write(pull_request(audit(Source(project.repository, lambda: lines))).encode())

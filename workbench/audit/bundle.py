"""A session in one zip file, which can be audited where there is no repository.

A bundle is outside input. No name in it is used as a path, its sizes are checked before anything
is inflated, and each object is stored under the hash of what it really holds.
"""

from __future__ import annotations

import hashlib
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, is_zipfile

from pydantic import BaseModel, ValidationError

from workbench import events
from workbench.audit.trees import check_trees
from workbench.errors import WorkbenchError
from workbench.events.records import Record, check_format
from workbench.events.session import FORMAT
from workbench.events.value import Value
from workbench.text import one_line
from workbench.workspace.files import remove
from workbench.workspace.git import Git
from workbench.workspace.objects import SUBMODULE, Objects
from workbench.workspace.repository import Repository

MAX_TOTAL_BYTES = 2 * 1024**3
MAX_MEMBER_BYTES = 512 * 1024**2
MAX_MEMBERS = 1_000_000
_EVENTS, _MANIFEST = "events.jsonl", "manifest.json"
_OBJECT = re.compile(r"objects/(blob|tree|commit)/([0-9a-f]{40}|[0-9a-f]{64})")
_COMMIT = re.compile(rb"tree [0-9a-f]{40,64}\n(parent [0-9a-f]{40,64}\n)*(?!parent)")
_ID_FIELDS = ("base", "head", "head_tree", "tree", "before", "commit", "parent", "blob")
_DAMAGE = (BadZipFile, zlib.error, struct.error, EOFError, OSError, RuntimeError, ValueError)


class _Versioned(Value):
    """All that is certain to be in the manifest of any format."""

    format: int = FORMAT


class Manifest(_Versioned):
    events: int
    hash: str


@dataclass(frozen=True)
class BundleContents:
    repository: Repository
    """A temporary one, with the bundle's objects and nothing else."""
    manifest: Manifest
    log: bytes


def write_bundle(objects: Objects, records: Iterable[Record], file: BinaryIO) -> None:
    named: list[str] = []
    with ZipFile(file, "w", ZIP_DEFLATED) as bundle:
        with bundle.open(_EVENTS, "w", force_zip64=True) as log:
            for last in records:
                log.write(f"{last.line}\n".encode())
                named += named_by(last.event)
        bundle.writestr(_MANIFEST, Manifest(events=last.seq, hash=last.hash).model_dump_json())
        for kind, id in reachable(objects, named, set()):
            bundle.writestr(f"objects/{kind}/{id}", objects.read(id))
        if fault := _excess(bundle):
            raise WorkbenchError(
                f"No replay would open this bundle: {fault}.", "Replay the session where it is."
            )


@contextmanager
def unpacked(path: Path) -> Iterator[BundleContents]:
    with path.open("rb") as file, TemporaryDirectory(prefix="workbench-bundle-") as folder:
        try:
            bundle = _unpack(file, Path(folder).resolve())
        except _DAMAGE as error:
            fault = "its manifest is not valid" if isinstance(error, ValidationError) else error
            raise WorkbenchError(
                f"{path} cannot be opened as a bundle: {one_line(str(fault), 200).rstrip('.')}.",
                "Make it again with `workbench export`.",
            ) from error
        try:
            yield bundle
        finally:
            bundle.repository.objects.close()
            remove(bundle.repository.state_folder)


def named_by(value: object) -> Iterator[str]:
    """The commits and trees that an event names, but for the user's own after `apply`."""
    if isinstance(value, events.SessionApplied | events.SessionForked):
        return
    if isinstance(value, tuple):
        yield from (id for item in value for id in named_by(item))
    elif isinstance(value, BaseModel):
        for name, field in value:
            yield from [field] if name in _ID_FIELDS and field else named_by(field)


def reachable(
    objects: Objects, ids: Iterable[str], seen: set[str], *, deeply: bool = True
) -> Iterator[tuple[str, str]]:
    """The kind and id of each object not yet `seen`: `deeply`, with its files, but no history."""
    todo = list(ids)
    while todo:
        if (id := todo.pop()) in seen:
            continue
        seen.add(id)
        yield (kind := objects.kind(id)), id
        if deeply and kind == "commit":
            todo.append(objects.commit(id).tree)
        elif deeply and kind == "tree":
            todo += [entry.id for entry in objects.folder(id).values() if entry.mode != SUBMODULE]


def _unpack(file: BinaryIO, folder: Path) -> BundleContents:
    if not is_zipfile(file):
        raise ValueError("it is cut short, or is not a zip file")
    with ZipFile(file) as archive:
        _check_members(archive)
        manifest = _inflated(archive, _MANIFEST)
        check_format(_Versioned.model_validate_json(manifest).format)
        parsed = Manifest.model_validate_json(manifest)
        return BundleContents(_repository(archive, folder), parsed, _inflated(archive, _EVENTS))


def _check_members(archive: ZipFile) -> None:
    for member in archive.infolist():
        path = PureWindowsPath(member.filename)  # it knows both kinds of slash
        if path.anchor or ".." in path.parts:
            raise ValueError(f"the name {member.filename!r} leads out of it")
        # The other methods cannot be told to stop at the declared size.
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise ValueError(f"{member.filename} is compressed with something other than deflate")
    names = set(archive.namelist())
    if len(names) < len(archive.infolist()):
        raise ValueError("it has two files of one name")
    if missing := sorted({_EVENTS, _MANIFEST} - names):
        raise ValueError(f"it has no {missing[0]}")
    if fault := _excess(archive):
        raise ValueError(fault)


def _excess(archive: ZipFile) -> str | None:
    sizes = [member.file_size for member in archive.infolist()]
    if len(sizes) > MAX_MEMBERS:
        return f"it has over {MAX_MEMBERS:,} files"
    if max(sizes) > MAX_MEMBER_BYTES:
        return f"one of its files is over {MAX_MEMBER_BYTES >> 20:,} MB"
    if sum(sizes) > MAX_TOTAL_BYTES:
        return f"it unpacks to over {MAX_TOTAL_BYTES >> 20:,} MB"
    return None


def _repository(archive: ZipFile, folder: Path) -> Repository:
    members = [found for name in archive.namelist() if (found := _OBJECT.fullmatch(name))]
    algorithm = "sha256" if members and len(members[0][2]) == 64 else "sha1"
    Git(folder).run("init", "-q", "--template=", f"--object-format={algorithm}")
    repository = Repository(folder, folder / ".git")
    commits: list[str] = []
    blobs: dict[str, int] = {}
    trees: dict[str, bytes] = {}
    for member in members:
        kind, content = member[1], _inflated(archive, member[0])
        data = b"%s %d\0%s" % (kind.encode(), len(content), content)
        id = hashlib.new(algorithm, data).hexdigest()
        loose = repository.common / "objects" / id[:2] / id[2:]
        loose.parent.mkdir(exist_ok=True)
        loose.write_bytes(zlib.compress(data, 1))
        if kind == "blob":
            blobs[id] = len(content)
        elif kind == "tree":
            trees[id] = content
        elif _COMMIT.match(content):
            commits.append(id)
        else:
            raise ValueError(f"{member[0]} is not a commit")
    check_trees(trees, blobs, commits)
    (repository.common / "shallow").write_text("".join(f"{id}\n" for id in commits))
    return repository


def _inflated(archive: ZipFile, name: str) -> bytes:
    """No more than the size that was declared, and checked, whatever the data would expand to."""
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size + 1)

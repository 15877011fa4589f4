"""A session in one zip file, which can be audited where there is no repository.

A bundle is outside input. No name in it is used as a path, its sizes are checked before anything
is inflated, its large files are streamed, and each object is stored under the hash of its content.
"""

from __future__ import annotations

import hashlib
import io
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo, is_zipfile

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
MAX_DIRECTORY_BYTES = 128 * 1024**2
"""The limit on the zip file's list of its members."""
MAX_EVENTS = 1_000_000
MAX_PARSED_BYTES = 16 * 1024**2
"""The limit on what is parsed in one piece: an event, a tree, a commit or the manifest."""
MAX_TREE_BYTES = 256 * 1024**2
MAX_RATIO, MAX_BYTES_AT_ANY_RATIO = 100, 256 * 1024**2
_CHUNK_BYTES = 1024**2
_EVENTS, _MANIFEST = "events.jsonl", "manifest.json"
_OBJECT = re.compile(r"objects/(blob|tree|commit)/([0-9a-f]{40}|[0-9a-f]{64})")
_COMMIT = re.compile(rb"tree [0-9a-f]{40,64}\n(parent [0-9a-f]{40,64}\n)*(?!parent)")
_ID_FIELDS = ("retry", "base", "head", "head_tree", "tree", "before", "commit", "parent", "blob")
_DAMAGE = (BadZipFile, zlib.error, struct.error, EOFError, OSError, RuntimeError, ValueError)


class _Versioned(Value):
    """The part of the manifest that every format has."""

    format: int = FORMAT


class Manifest(_Versioned):
    events: int
    hash: str


@dataclass(frozen=True)
class BundleContents:
    repository: Repository
    """A temporary repository that has only the bundle's objects."""
    manifest: Manifest
    log: Path


class _Reader(io.BufferedReader):
    """A file that refuses a large read. `zipfile` reads and parses its list of members in one."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > MAX_DIRECTORY_BYTES:
            raise ValueError(f"its list of files is over {_megabytes(MAX_DIRECTORY_BYTES)}")
        return super().read(size)


def write_bundle(objects: Objects, records: Iterable[Record], file: BinaryIO) -> None:
    named: list[str] = []
    longest = 0
    with ZipFile(file, "w", ZIP_DEFLATED) as bundle:
        with bundle.open(_EVENTS, "w", force_zip64=True) as log:
            for last in records:
                longest = max(longest, log.write(f"{last.line}\n".encode()) - 1)
                named += named_by(last.event)
        bundle.writestr(_MANIFEST, Manifest(events=last.seq, hash=last.hash).model_dump_json())
        for kind, id in reachable(objects, named, set()):
            bundle.writestr(f"objects/{kind}/{id}", objects.read(id))
        if fault := _exceeded_limit(bundle) or _exceeded_log_limit(last.seq, longest):
            raise WorkbenchError(
                f"This bundle would be too large to replay: {fault}.",
                "Replay the session in its repository instead.",
            )


@contextmanager
def unpacked(path: Path) -> Iterator[BundleContents]:
    with _Reader(io.FileIO(path)) as file, TemporaryDirectory(prefix="workbench-bundle-") as folder:
        try:
            bundle = _unpack(file, Path(folder).resolve())
        except _DAMAGE as error:
            fault = "its manifest is not valid" if isinstance(error, ValidationError) else error
            raise WorkbenchError(
                f"{path} cannot be opened as a bundle: {one_line(str(fault), 200).rstrip('.')}.",
                "Create the bundle again with `workbench export`.",
            ) from error
        try:
            yield bundle
        finally:
            bundle.repository.objects.close()
            remove(bundle.repository.state_folder)


def named_by(value: object) -> Iterator[str]:
    """Yield the objects that an event names, except the user's own commit after `apply`."""
    if isinstance(value, events.SessionApplied | events.SessionPushed | events.SessionForked):
        return
    if isinstance(value, tuple):
        yield from (id for item in value for id in named_by(item))
    elif isinstance(value, BaseModel):
        for name, field in value:
            yield from [field] if name in _ID_FIELDS and isinstance(field, str) else named_by(field)


def reachable(
    objects: Objects, ids: Iterable[str], seen: set[str], *, deeply: bool = True
) -> Iterator[tuple[str, str]]:
    """Yield the kind and id of each unseen object. `deeply` adds its files, but not its history."""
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
        _extract_log(archive, log := folder / _EVENTS)
        (root := folder / "repository").mkdir()
        return BundleContents(_repository(archive, root), parsed, log)


def _check_members(archive: ZipFile) -> None:
    for member in archive.infolist():
        path = PureWindowsPath(member.filename)  # it knows both kinds of slash
        if path.anchor or ".." in path.parts:
            raise ValueError(f"the name {member.filename!r} leads outside the bundle")
        # The other methods cannot be told to stop at the declared size.
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise ValueError(f"{member.filename} is compressed with something other than deflate")
    names = set(archive.namelist())
    if len(names) < len(archive.infolist()):
        raise ValueError("it has two files with the same name")
    if missing := sorted({_EVENTS, _MANIFEST} - names):
        raise ValueError(f"it has no {missing[0]}")
    if fault := _exceeded_limit(archive):
        raise ValueError(fault)


def _exceeded_limit(archive: ZipFile) -> str | None:
    """Return the first limit that the members' declared sizes exceed, if there is one."""
    members = archive.infolist()
    total = sum(member.file_size for member in members)
    if len(members) > MAX_MEMBERS:
        return f"it has over {MAX_MEMBERS:,} files"
    for member in members:
        if member.file_size > (limit := _limit_for(member)):
            return f"one of its files is over {_megabytes(limit)}: {member.filename}"
    if total > MAX_TOTAL_BYTES:
        return f"it unpacks to over {_megabytes(MAX_TOTAL_BYTES)}"
    if total > max(MAX_BYTES_AT_ANY_RATIO, MAX_RATIO * archive.start_dir):
        return f"it unpacks to over {MAX_RATIO} times its size"
    if sum(m.file_size for m in members if m.filename.startswith("objects/tree/")) > MAX_TREE_BYTES:
        return f"its trees are over {_megabytes(MAX_TREE_BYTES)} in all"
    return None


def _limit_for(member: ZipInfo) -> int:
    is_streamed = member.filename == _EVENTS or member.filename.startswith("objects/blob/")
    return MAX_MEMBER_BYTES if is_streamed else MAX_PARSED_BYTES


def _exceeded_log_limit(count: int, longest: int) -> str | None:
    if count > MAX_EVENTS:
        return f"its log has over {MAX_EVENTS:,} lines"
    if longest > MAX_PARSED_BYTES:
        return f"a line of its log is over {_megabytes(MAX_PARSED_BYTES)}"
    return None


def _megabytes(size: int) -> str:
    return f"{size >> 20:,} MB"


def _extract_log(archive: ZipFile, path: Path) -> None:
    with path.open("w+b") as log:
        log.writelines(_chunks(archive, _EVENTS))
        log.seek(0)
        lines = iter(partial(log.readline, MAX_PARSED_BYTES + 1), b"")
        for count, line in enumerate(lines, 1):
            if fault := _exceeded_log_limit(count, len(line.removesuffix(b"\n"))):
                raise ValueError(fault)


def _repository(archive: ZipFile, folder: Path) -> Repository:
    members = [found for name in archive.namelist() if (found := _OBJECT.fullmatch(name))]
    algorithm = "sha256" if members and len(members[0][2]) == 64 else "sha1"
    Git(folder).run("init", "-q", "--template=", f"--object-format={algorithm}")
    repository = Repository(folder, folder / ".git")
    commits: list[str] = []
    blobs: dict[str, int] = {}
    trees: dict[str, bytes] = {}
    for member in members:
        name, kind, size = member[0], member[1], archive.getinfo(member[0]).file_size
        data = chain([f"{kind} {size}\0".encode()], _chunks(archive, name))
        id = _write_loose(repository.objects_folder, algorithm, data)
        if kind == "blob":
            blobs[id] = size
        elif kind == "tree":
            trees[id] = _inflated(archive, name)
        elif _COMMIT.match(_inflated(archive, name)):
            commits.append(id)
        else:
            raise ValueError(f"{name} is not a commit")
    check_trees(trees, blobs, commits)
    (repository.common / "shallow").write_text("".join(f"{id}\n" for id in commits))
    return repository


def _write_loose(objects: Path, algorithm: str, chunks: Iterable[bytes]) -> str:
    """Store an object, given with its header, and return its id."""
    digest, compressor = hashlib.new(algorithm), zlib.compressobj(1)
    with (temporary := objects / "incoming").open("wb") as file:
        for chunk in chunks:
            digest.update(chunk)
            file.write(compressor.compress(chunk))
        file.write(compressor.flush())
    id = digest.hexdigest()
    (objects / id[:2]).mkdir(exist_ok=True)
    temporary.replace(objects / id[:2] / id[2:])
    return id


def _chunks(archive: ZipFile, name: str) -> Iterator[bytes]:
    """Yield a member's content. `zipfile` stops at the declared size, whatever the data holds."""
    with archive.open(name) as member:
        yield from iter(partial(member.read, _CHUNK_BYTES), b"")
        if member.tell() != archive.getinfo(name).file_size:
            raise ValueError(f"{name} is shorter than it declares")


def _inflated(archive: ZipFile, name: str) -> bytes:
    return b"".join(_chunks(archive, name))

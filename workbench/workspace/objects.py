"""Reading and writing blobs, trees and commits without a worktree."""

from __future__ import annotations

import os
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import NamedTuple

from workbench.workspace.git import Git, GitError, GitProcess

FILE, EXECUTABLE, LINK, SUBMODULE, FOLDER = "100644", "100755", "120000", "160000", "40000"

_CACHE_ENTRIES, _MAX_CACHED_BYTES = 256, 128 * 1024
_FALLBACK_IDENTITY = {
    f"GIT_{who}_{part}": value
    for who in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "workbench"), ("EMAIL", "workbench@localhost"))
}


class Entry(NamedTuple):
    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode in (FILE, EXECUTABLE)


class Difference(NamedTuple):
    path: str
    before: Entry | None
    after: Entry | None


class Commit(NamedTuple):
    tree: str
    parents: tuple[str, ...]
    message: str


class MergedLines(NamedTuple):
    content: bytes
    clean: bool


class _Cached(NamedTuple):
    kind: str
    content: bytes


class Objects:
    """A repository's thread-safe object store. A commit id is accepted in place of a tree id."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self._contents = GitProcess(git, "cat-file", "--batch")
        self._headers = GitProcess(git, "cat-file", "--batch-check")
        self._writers = {
            kind: GitProcess(git, "hash-object", "-w", "-t", kind, "--no-filters", "--stdin-paths")
            for kind in ("blob", "tree", "commit")
        }
        self._cache: OrderedDict[str, _Cached] = OrderedDict()
        """Recently used objects. An edit reads a few several times, usually after writing them."""
        self.folder = lru_cache(maxsize=4096)(self._read_folder)
        self._differences = lru_cache(maxsize=4)(self._compare_trees)

    def read(self, name: str) -> bytes:
        if cached := self._cache.get(name):
            return cached.content
        with self._contents.lock:
            id, kind, size = self._look_up(self._contents, name)
            content = self._contents.read(size)
        self._add_to_cache(id, kind, content)
        return content

    def find(self, name: str) -> str | None:
        """Return the object id that a ref or other name resolves to, or None."""
        with suppress(GitError):
            return self._look_up(self._headers, name)[0]
        return None

    def header(self, name: str) -> tuple[str, int]:
        """Return an object's kind and size."""
        if cached := self._cache.get(name):
            return cached.kind, len(cached.content)
        return self._look_up(self._headers, name)[1:]

    def size(self, name: str) -> int:
        return self.header(name)[1]

    def kind(self, name: str) -> str:
        return self.header(name)[0]

    def commit(self, name: str) -> Commit:
        head, _, message = self.read(name).decode(errors="replace").partition("\n\n")
        fields = [line.partition(" ")[::2] for line in head.split("\n")]
        if fields[0][0] != "tree":
            raise GitError("cat-file", f"{name} is not a commit")
        parents = tuple(value for key, value in fields if key == "parent")
        return Commit(fields[0][1], parents, message)

    def entry(self, tree: str, path: str) -> Entry | None:
        found: Entry | None = Entry(FOLDER, tree)
        for name in filter(None, path.split("/")):
            found = self._children(found).get(name)
        return found

    def leaf(self, tree: str, path: str) -> Entry | None:
        """Return the entry at `path`, or None if it is missing or a folder."""
        entry = self.entry(tree, path)
        return entry if entry and entry.mode != FOLDER else None

    def file(self, tree: str, path: str) -> bytes | None:
        """Return the content of the regular file at `path`, or None if there is none."""
        entry = self.entry(tree, path)
        return self.read(entry.id) if entry and entry.is_file else None

    def walk(self, tree: str, depth: int = -1) -> Iterator[tuple[str, Entry]]:
        """Yield each non-folder path in `tree` with its entry, at most `depth` levels deep."""
        for name, entry in self.folder(tree).items():
            if entry.mode != FOLDER:
                yield name, entry
            elif depth != 1:
                yield from ((f"{name}/{path}", e) for path, e in self.walk(entry.id, depth - 1))

    def differences(self, before: str, after: str) -> list[Difference]:
        return list(self._differences(before, after))

    def patch(self, before: str, after: str, *paths: str) -> str:
        """Return a diff for display."""
        literal = [f":(literal){path}" for path in paths]
        reply = self.git.run("diff-tree", "-r", "-p", before, after, "--", *literal)
        return reply.output.decode(errors="replace")

    def line_counts(self, spans: Iterable[tuple[str, str]]) -> tuple[int, int]:
        """Return the lines added and removed between pairs of commits. A binary file has none."""
        added = removed = 0
        for before, after in spans:
            listing = self.git.run("diff-tree", "-r", "--numstat", before, after).text
            for plus, minus, _ in (row.split("\t", 2) for row in listing.split("\n") if row):
                if plus.isdecimal():
                    added, removed = added + int(plus), removed + int(minus)
        return added, removed

    def exact_patch(self, before: str, after: str) -> bytes:
        """Return a diff that `git apply` accepts."""
        return self.git.run("diff-tree", "-r", "-M", "--binary", before, after).output

    def merge_lines(
        self, base: bytes, ours: bytes, theirs: bytes, *options: str
    ) -> MergedLines | None:
        """Return git's three-way line merge, or None if the content is not text."""
        with TemporaryDirectory() as folder:
            versions = {"ours": ours, "base": base, "theirs": theirs}
            for name, content in versions.items():
                Path(folder, name).write_bytes(content)
            files = [str(Path(folder, name)) for name in versions]
            reply = self.git.attempt("merge-file", "-p", "-q", *options, *files)
        return MergedLines(reply.output, not reply.status) if 0 <= reply.status < 128 else None

    def write(self, content: bytes, kind: str = "blob") -> str:
        with NamedTemporaryFile(prefix="workbench-") as file:
            file.write(content)
            file.flush()
            id = self._writers[kind].ask([file.name])
        self._add_to_cache(id, kind, content)
        return id

    def with_entries(self, tree: str, entries: Mapping[str, Entry | None]) -> str:
        """Return the id of `tree` with each path set to its entry, or removed if that is None."""
        changed = self._rebuild(Entry(FOLDER, tree), entries)
        return changed.id if changed else self.write(b"", "tree")

    def write_commit(
        self,
        tree: str,
        parents: Sequence[str],
        message: str,
        *,
        signed: bool = False,
        env: Mapping[str, str] | None = None,
    ) -> str:
        links = [word for parent in parents for word in ("-p", parent)]
        feed = message.replace("\0", "").encode(errors="replace")
        args = ("commit-tree", "--gpg-sign" if signed else "--no-gpg-sign", tree, *links)
        return self.git.run(*args, feed=feed, env={**self.identity, **(env or {})}).text

    def copy_commit(self, name: str, parents: Sequence[str], message: str, *, signed: bool) -> str:
        """Write a commit with the tree, the author and the dates of the commit `name`."""
        fields = self.git.run("log", "-1", "--format=%an%n%ae%n%aI%n%cI", name, "--").text
        variables = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE")
        env = dict(zip(variables, fields.split("\n"), strict=True))
        return self.write_commit(self.commit(name).tree, parents, message, signed=signed, env=env)

    @cached_property
    def identity(self) -> Mapping[str, str]:
        """Return the environment variables that give git an identity, if the user has none."""
        known = all(self.git.ask("var", f"GIT_{who}_IDENT") for who in ("AUTHOR", "COMMITTER"))
        return {} if known else _FALLBACK_IDENTITY

    def close(self) -> None:
        for process in (self._contents, self._headers, *self._writers.values()):
            process.close()

    def _look_up(self, reader: GitProcess, name: str) -> tuple[str, str, int]:
        """Ask `git cat-file` for an object, and return its id, kind and size."""
        self.git.require_folder()
        # A line break in the name would make two requests, and shift every later answer.
        answer = "" if "\n" in name else reader.ask([name])
        match answer.split():
            case [id, kind, size] if size.isdecimal():
                return id, kind, int(size)
        raise GitError("cat-file", f"the object {name} is missing")

    def _add_to_cache(self, id: str, kind: str, content: bytes) -> None:
        if len(content) <= _MAX_CACHED_BYTES:
            self._cache[id] = _Cached(kind, content)
            if len(self._cache) > _CACHE_ENTRIES:
                self._cache.popitem(last=False)

    def _children(self, entry: Entry | None) -> Mapping[str, Entry]:
        return self.folder(entry.id) if entry and entry.mode == FOLDER else {}

    def _read_folder(self, tree: str) -> dict[str, Entry]:
        cached = self._cache.get(tree)
        if cached and cached.kind == "commit":
            return self.folder(self.commit(tree).tree)
        data = cached.content if cached and cached.kind == "tree" else self.read(f"{tree}^{{tree}}")
        entries, at = {}, 0
        while at < len(data):
            end = data.index(b"\0", at)
            mode, _, name = data[at:end].partition(b" ")
            at = end + 1 + len(tree) // 2
            entries[os.fsdecode(name)] = Entry(mode.decode().lstrip("0"), data[end + 1 : at].hex())
        return entries

    def _compare_trees(self, before: str, after: str) -> tuple[Difference, ...]:
        return tuple(self._compare("", Entry(FOLDER, before), Entry(FOLDER, after)))

    def _compare(self, path: str, old: Entry | None, new: Entry | None) -> Iterator[Difference]:
        before, after = (e if e and e.mode != FOLDER else None for e in (old, new))
        if before != after:
            yield Difference(path, before, after)
        olds, news = self._children(old), self._children(new)
        for name in sorted({name for name, _ in olds.items() ^ news.items()}):
            below = f"{path}/{name}" if path else name
            yield from self._compare(below, olds.get(name), news.get(name))

    def _rebuild(self, folder: Entry | None, changes: Mapping[str, Entry | None]) -> Entry | None:
        entries: dict[str, Entry | None] = dict(self._children(folder))
        below: dict[str, dict[str, Entry | None]] = defaultdict(dict)
        for path, entry in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                below[name][rest] = entry
        for name, nested in below.items():
            entries[name] = self._rebuild(entries.get(name), nested)
        for name, entry in changes.items():
            # Removing a file must not remove the folder that takes its place.
            if "/" not in name and (entry or name not in below):
                entries[name] = entry
        rows = sorted(
            (os.fsencode(name) + (b"/" if entry.mode == FOLDER else b""), entry)
            for name, entry in entries.items()
            if entry
        )
        content = b"".join(
            b"%s %s\0%s" % (entry.mode.encode(), name.rstrip(b"/"), bytes.fromhex(entry.id))
            for name, entry in rows
        )
        return Entry(FOLDER, self.write(content, "tree")) if rows else None

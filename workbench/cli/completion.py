"""Shell completion of sessions, tasks and other names. click completes commands and flags."""

from __future__ import annotations

import os
import re
import sqlite3
import subprocess
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

import click
from click.shell_completion import BashComplete, CompletionItem, add_completion_class

from workbench.text import one_line

# Only plain words are offered, because bash inserts them unquoted and a runbook can have any name.
_PLAIN_WORD = re.compile(r"[\w.:/@+-]+")


def sessions(_: click.Context, start: str) -> list[CompletionItem]:
    here = _StoreReader()
    names = {"last": newest[0]} if (newest := here.sessions("last")) else {}
    names |= {id: id for id in here.sessions(start)}
    return _offer({name: here.goal(id) for name, id in names.items()}, start)


def sessions_or_files(context: click.Context, start: str) -> list[CompletionItem]:
    return sessions(context, start) or files(context, start)


def tasks(context: click.Context, start: str) -> list[CompletionItem]:
    here = _StoreReader()
    session = _session(context, here)
    return _offer(here.tasks(session), start)


def agents(context: click.Context, start: str) -> list[CompletionItem]:
    here = _StoreReader()
    return _offer(dict.fromkeys(here.agents(_session(context, here)), ""), start)


def runbooks(context: click.Context, start: str) -> list[CompletionItem]:
    from workbench.runbooks.library import available

    places = {}
    with suppress(OSError):
        places = {name: place for name, (place, _) in available(_StoreReader().root).items()}
    return _offer(places, start) or files(context, start)


def refs(_: click.Context, start: str) -> list[CompletionItem]:
    return _offer(dict.fromkeys(_ref_names(), ""), start)


def files(_: click.Context, start: str) -> list[CompletionItem]:
    return [CompletionItem(start, type="file")]


def _session(context: click.Context, here: _StoreReader) -> str:
    """Return the id of the session that the command line names.

    While a flag lacks its value, click parses no arguments, so this also reads the raw ones.
    """
    found = here.sessions(context.params.get("session") or next(iter(context.args), "last"))
    return found[0] if len(found) == 1 else ""


def _offer(described: Mapping[str, str], start: str) -> list[CompletionItem]:
    return [
        # click's script for fish cuts a description off at its first comma.
        CompletionItem(name, help=one_line(about or "", 60).replace(",", ""))
        for name, about in described.items()
        if name and name.startswith(start) and _PLAIN_WORD.fullmatch(name)
    ]


@add_completion_class
class _Bash(BashComplete):
    """Completion for bash, which splits `coder:a` or `--in=last` and replaces only the end."""

    _kept = 0

    def get_completion_args(self) -> tuple[list[str], str]:
        before, incomplete = super().get_completion_args()
        words: list[str] = []
        for previous, word in zip(["", *before], [*before, incomplete], strict=True):
            if words and {previous, word} & {":", "="}:
                words[-1] += word
            else:
                words.append(word)
        value = words[-1].rpartition("=")[2]
        self._kept = value.rfind(":") + 1
        return words[:-1], words[-1]

    def format_completion(self, item: CompletionItem) -> str:
        return f"{item.type},{item.value[self._kept :]}"


_LATEST = 30
_EVENTS = """
    with recursive lineage(number, parent, forked_at, last) as (
        select number, parent, forked_at, 1e18 from sessions where id = :session
        union all
        select s.number, s.parent, s.forked_at, min(lineage.last, lineage.forked_at)
        from sessions s join lineage on s.number = lineage.parent and s.number < lineage.number
    ), chosen as (
        select seq, line from lineage join events on session = number and seq <= last
        where instr(substr(line, 1, 64), '"type":"' || :type || '"')
    )"""


class _StoreReader:
    """Reads names directly from the store, without the slow imports that a `Project` needs."""

    def __init__(self) -> None:
        found = _git("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir")
        self.root = Path(found[0]) if found else None
        self._store = Path(found[1], "workbench", "sessions.db") if found else None

    def sessions(self, start: str) -> list[str]:
        """Return the latest ids that begin with `start`, newest first. `last` gives the newest."""
        query = """
            select id from sessions where not deleted and substr(id, 1, length(:start)) = :start
            order by number desc limit :most"""
        start, most = ("", 1) if start == "last" else (start, _LATEST)
        return [id for (id,) in self._rows(query, start=start, most=most)]

    def goal(self, session: str) -> str:
        query = f"{_EVENTS} select json_extract(line, '$.data.text') from chosen order by seq"
        return next((text for (text,) in self._rows(query, session=session, type="goal.added")), "")

    def tasks(self, session: str) -> dict[str, str]:
        """Return the title of each task, by its id."""
        query = f"""{_EVENTS} select json_extract(value, '$.id'), json_extract(value, '$.title')
            from chosen, json_each(line, '$.data.tasks') order by seq"""
        return {row[0]: row[1] for row in self._rows(query, session=session, type="tasks.added")}

    def agents(self, session: str) -> list[str]:
        query = f"{_EVENTS} select distinct json_extract(line, '$.agent') from chosen order by seq"
        return [name for (name,) in self._rows(query, session=session, type="agent.briefed")]

    def _rows(self, query: str, **values: object) -> list[tuple[str, ...]]:
        if not self._store:
            return []
        # With no write-ahead log, nothing is writing, and `immutable` avoids creating that log.
        mode = "mode=ro" if Path(f"{self._store}-wal").exists() else "mode=ro&immutable=1"
        try:
            with closing(sqlite3.connect(f"{self._store.as_uri()}?{mode}", 0.2, uri=True)) as db:
                return db.execute(query, values).fetchall()
        except (sqlite3.Error, UnicodeError):
            return []


def _ref_names() -> list[str]:
    return _git(
        "for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes", "refs/tags"
    )


def _git(*arguments: str) -> list[str]:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return []
    return [os.fsdecode(line) for line in done.stdout.splitlines()]

"""The tables that `workbench stats` prints."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.text import Text

from workbench.cli.output import errors, out, plain, print_table, say
from workbench.text import counted, dollars, duration, listed

if TYPE_CHECKING:
    from workbench import Stats

_BAR_WIDTH = 10
_HEADINGS = ("Attempts", "Cost", "Time", "Succeeded")


def print_stats(stats: Stats) -> None:
    if stats.unreadable:
        say(errors, f"These sessions cannot be read, and are left out: {listed(stats.unreadable)}.")
    tables = {"Runbook": stats.runbooks, "Role": stats.roles, "Model": stats.models}
    if not any(tables.values()):
        say(out, "No goal or task has ended yet, so there is nothing to count.")
        return
    rows: list[list[Text | str]] = []
    for title, entries in tables.items():
        rows.append([plain(heading, "bold") for heading in (title, *_HEADINGS)])
        rows += [
            [
                row.name,
                f"{row.attempts:.1f}",
                "unknown" if row.cost_usd is None else dollars(row.cost_usd),
                duration(row.seconds),
                _bar(row.succeeded, row.samples),
            ]
            for row in entries
        ]
    print_table(out, rows)
    for rung in stats.ladders:
        finished = f"finished {rung.succeeded} of {counted(rung.samples, 'task')}"
        say(out, f"\nAs the {rung.role}, {rung.model} {finished} alone. {rung.conclusion}")
    sessions = counted(stats.sessions, "session")
    say(out, f"\nFrom {sessions}. Attempts and cost are means, and time is a median.", "dim")


def _bar(succeeded: int, samples: int) -> Text:
    filled = round(_BAR_WIDTH * succeeded / samples)
    bar = plain("█" * filled, "green") + plain("░" * (_BAR_WIDTH - filled), "dim")
    return bar + plain(f" {succeeded} of {samples}")

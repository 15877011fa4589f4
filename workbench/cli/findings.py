"""Printing the results of `replay`, `why`, `overlap` and `doctor`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from rich.table import Table
from rich.text import Text

from workbench.cli.output import out, plain, print_facts, print_line, print_table, say
from workbench.sessions.narration import Tone, narrate
from workbench.text import clip, counted, listed

if TYPE_CHECKING:
    from workbench import Diagnosis, Origin, Overlap, Recording, ReplayReport


def print_replay(recording: Recording, report: ReplayReport) -> None:
    for record in islice(recording.records(), report.events):
        if (line := narrate(record.event)).tone is not Tone.DETAIL:
            print_line(out, f"{record.seq:>4}", line)
    _section("Worth a look", "yellow", [(f"event {f.seq}", f.message) for f in report.flags])
    _section("Replay cannot prove", "", [("·", limit) for limit in report.unproven])
    _section("Problems", "red", [(f"event {f.seq}", f.message) for f in report.problems])
    if report.ok:
        _section(f"VERIFIED: session {report.session}", "green", list(_proven(report)))
    else:
        say(out, f"\nNOT VERIFIED: {counted(len(report.problems), 'problem')}.", "bold red")


def _proven(report: ReplayReport) -> Iterator[tuple[str, str]]:
    changes = counted(report.changes_checked, "change")
    edits = counted(report.edits_applied, "file edit")
    passed = report.landings - report.untested_landings - report.excused_landings
    yield (
        "✓",
        f"The chain of {counted(report.events, 'event')} is intact. Final hash: {report.hash}",
    )
    yield "✓", f"{changes} stayed within an intent; {edits} reproduced the recorded tree."
    yield "✓", "No conflicting claims were held at the same time."
    batched = [commit[:8] for commit in report.batched_commits]
    landings = counted(report.landings, "landing")
    mark = "✓" if passed == report.landings else "!"
    yield (
        mark,
        f"{passed - len(batched)} of {landings} passed the tests on the exact tree that landed.",
    )
    if batched:
        yield "✓", f"{len(batched)} passed only as part of a batch: {', '.join(batched)}."
    if report.checks_rerun is not None:
        checks = counted(report.checks_rerun, "check")
        yield "✓", f"{checks} ran again, with no new failure."
    if report.status != "done":
        yield "!", f"The log ends with the session {report.status}."


def _section(title: str, style: str, rows: Sequence[tuple[str, str]]) -> None:
    if rows:
        say(out, f"\n{title}", f"bold {style}")
        print_table(out, [(plain(lead, "dim"), text) for lead, text in rows], indent=2)


def print_origin(origin: Origin) -> None:
    reply = clip(origin.reply or "(no text)", 1000)
    edited = ", as the user edited it" if origin.edited else ""
    author = f", by {origin.reply_agent}" if origin.reply_agent != origin.agent else ""
    facts = {
        "line": origin.line,
        "goal": origin.goal and clip(origin.goal, 600),
        "task": f"{origin.task}: {origin.title}",
        "intent": origin.intent and listed(origin.intent.writes),
        "agent": origin.agent,
        "reply": origin.reply_seq and f"event {origin.reply_seq}{author}: {reply}",
        "step": f"event {origin.seq}{edited}: {clip(origin.step, 600)}",
        "landed": f"{origin.commit[:8]}, in session {origin.session}",
        "fork": origin.fork,
    }
    print_facts(facts)


def print_overlap(overlap: Overlap) -> None:
    refs = list(dict.fromkeys(ref for pair in overlap.pairs for ref in pair.refs))
    cells = {
        frozenset(pair.refs): _overlap_cell(pair.parallel, pair.shared_tree)
        for pair in overlap.pairs
    }
    table = Table("", "", *(str(n) for n in range(1, len(refs) + 1)), box=None, pad_edge=False)
    for number, ref in enumerate(refs, 1):
        table.add_row(
            str(number),
            plain(ref),
            *(cells.get(frozenset((ref, other)), Text("·", "dim")) for other in refs),
        )
    out.print(table)
    parallel = sum(pair.parallel for pair in overlap.pairs)
    say(out, f"\n{parallel} of {counted(len(cells), 'pair')} could have run side by side.")
    if sharing := sum(bool(pair.shared_tree) for pair in overlap.pairs) - parallel:
        say(out, f"With shared claims, {sharing} more could have too (marked ~).")
    contested = [
        (" and ".join(pair.refs), listed(pair.contested))
        for pair in overlap.pairs
        if pair.contested
    ]
    _section("Contested", "", contested)


def _overlap_cell(is_parallel: bool, shared_tree: str | None) -> Text:
    if is_parallel:
        return Text("✓", "green")
    return Text("~", "yellow") if shared_tree else Text("✗", "red")


def print_finding(finding: Diagnosis) -> None:
    marks = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "problem": ("✗", "red")}
    mark, style = marks[finding.status]
    rows = [(plain(f"{mark} {finding.topic:<12}", style), plain(finding.message))]
    if finding.fix:
        rows.append((plain(""), plain(finding.fix, "bold")))
    print_table(out, rows)

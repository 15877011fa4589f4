"""What the first screen says about the repository and its sessions."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text

from workbench.config.resolve import Flags
from workbench.control.preflight import Preflight
from workbench.sessions.lineage import origin, session_tree
from workbench.sessions.state.session import Status
from workbench.sessions.summary import Summary, status_of
from workbench.text import counted, listed, one_line
from workbench.ui.render import Drawable, Spread, button, facts, line, plain
from workbench.ui.widgets.rows import Row

_NO_TEST = "none found, so work lands marked 'not tested'. Give one in the settings."
STATUS_MARKS = {
    Status.RUNNING: ("●", "accent"),
    Status.PAUSED: ("‖", "warning"),
    Status.DONE: ("✓", "good"),
    Status.FAILED: ("✗", "bad"),
}


def fact_rows(outlook: Preflight, flags: Flags) -> list[Row]:
    start = "with" if flags.include_uncommitted else "without"
    changed = f"  {start} your {counted(outlook.uncommitted, 'uncommitted file')}"
    no_test = plain(_NO_TEST, "warning")
    no_sandbox = f"none, because {outlook.sandbox_problem}. Each command is a question."
    table = facts(
        8,
        branch=plain(outlook.branch) + plain(changed if outlook.uncommitted else "", "muted"),
        model=listed(outlook.models),
        runbook=outlook.runbook,
        tests=outlook.settings.test or (no_test if outlook.runbook else None),
        sandbox=plain(no_sandbox, "warning") if outlook.sandbox_problem else "on",
    )
    rows: list[Drawable] = [table]
    if outlook.problem:
        buttons = {"settings": " Settings ", "demo": " Watch the demo "}
        offers = [button(line((label, "chosen")), name) for name, label in buttons.items()]
        offers.append(line(("Both are in the palette too.", "muted")))
        rows += [plain(f"! {outlook.problem}", "warning"), Text("  ").join(offers)]
    return [Row(content, gap=True) for content in rows]


def session_rows(summaries: Sequence[Summary], current: str | None = None) -> list[Row]:
    """Beside a `current` session there is little room, so ids and reasons are left out."""
    rows = []
    for lead, summary in session_tree(summaries):
        mark, style = STATUS_MARKS[summary.status]
        name = ("" if current else f"{summary.session}  ", "muted")
        goal = (one_line(origin(summary)), "title" if summary.session == current else "")
        status = line((summary.status if current else status_of(summary), style))
        head = Spread(line((lead, "rule"), (f"{mark} ", style), name, goal), status)
        rows.append(Row(head, key=summary.session))
    return rows

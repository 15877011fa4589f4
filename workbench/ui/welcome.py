"""What the first screen says about the repository and its sessions."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text

from workbench.config.options import RunFlags
from workbench.control.preflight import Preflight
from workbench.sessions.lineage import origin, session_tree
from workbench.sessions.summary import Summary, status_of
from workbench.text import counted, listed, one_line
from workbench.ui.marks import session_mark
from workbench.ui.render import Drawable, Spread, button, facts, line, plain
from workbench.ui.widgets.rows import Row

_NO_TEST = "none found, so work lands marked 'not tested'. Give one in the settings."


def needs_model(checked: Preflight) -> bool:
    return bool(checked.problem and checked.problem.startswith("No model is set"))


def fact_rows(checked: Preflight, flags: RunFlags) -> list[Row]:
    start = "with" if flags.get("include_uncommitted") else "without"
    changed = f"  {start} your {counted(checked.uncommitted, 'uncommitted file')}"
    no_test = plain(_NO_TEST, "warning")
    no_sandbox = f"none, because {checked.sandbox_problem}. Each command needs your approval."
    table = facts(
        8,
        branch=plain(checked.branch) + plain(changed if checked.uncommitted else "", "muted"),
        model=listed(checked.models),
        runbook=checked.runbook,
        tests=checked.settings.test or (no_test if checked.runbook else None),
        sandbox=plain(no_sandbox, "warning") if checked.sandbox_problem else "on",
    )
    rows: list[Drawable] = [table]
    if checked.problem:
        problem, buttons = checked.problem, {"settings": " Settings ", "demo": " Watch the demo "}
        if needs_model(checked):
            problem = "No model is set. You will be asked for one when you send a goal."
            buttons = {"model": " Choose a model ", **buttons}
        offers = [button(line((label, "chosen")), name) for name, label in buttons.items()]
        rows += [plain(f"! {problem}", "warning"), Text("  ").join(offers)]
    return [Row(content, gap=True) for content in rows]


def session_rows(summaries: Sequence[Summary], current: str | None = None) -> list[Row]:
    """Return a row for each session. With `current`, rows omit ids and reasons to save room."""
    rows = []
    for lead, summary in session_tree(summaries):
        mark, style = session_mark(summary)
        name = ("" if current else f"{summary.session}  ", "muted")
        goal = (one_line(origin(summary)), "title" if summary.session == current else "")
        word = summary.status if current else status_of(summary)
        status = line(("needs you" if summary.question else word, style))
        head = Spread(line((lead, "rule"), (f"{mark} ", style), name, goal), status)
        rows.append(Row(head, key=summary.session))
    return rows

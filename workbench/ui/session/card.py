"""The closing card: the results of a session that has ended."""

from __future__ import annotations

from rich.text import Text

from workbench.sessions.state.runs import TaskStatus
from workbench.sessions.state.session import State, Status
from workbench.sessions.state.wording import describe_flag
from workbench.sessions.summary import describe_failed_chores, spending, summarise
from workbench.text import clip, counted, listed, one_line
from workbench.ui.feed import Feed
from workbench.ui.patches import plus_and_minus
from workbench.ui.prose import LONG
from workbench.ui.render import labelled, line, plain
from workbench.ui.widgets.rows import Row

_LABEL_WIDTH = 7
_MAX_TITLES = 4


def title(state: State) -> str:
    return "Finished" if state.status is Status.DONE else "Failed"


def failure(state: State) -> str | None:
    """Return why the session's latest failed goal failed, if the session did."""
    failed = [goal.verdict for goal in state.goals if goal.verdict and goal.scope in state.failures]
    return failed[-1].note if failed and state.status is Status.FAILED else None


def rows(feed: Feed) -> list[Row]:
    """Return the card's rows. What needs the user's attention comes before the rest."""
    state, summary = feed.state, summarise(feed.state)
    failed = [task for task in state.tasks.values() if task.status is TaskStatus.FAILED]
    reasons = [f"{task.id}: {one_line(task.failure or '', 300)}" for task in failed]
    return [
        _row("Landed", _landed(feed)),
        *(_text("Failed", why, "bad") for why in reasons or filter(None, [failure(state)])),
        *([_text("", intact, "warning")] if (intact := describe_failed_chores(state)) else []),
        *(_text("Flag", describe_flag(flag), "warning") for flag in state.flags),
        *([_text("Tests", _tests(state, summary.evidence))] if state.landed_work else []),
        *(_text("Note", f"{note.agent}: {note.text}", "accent") for note in state.notes),
        _text("Cost", spending(summary.own_usage) + " since the fork" * bool(state.forked_at)),
    ]


def _landed(feed: Feed) -> Text:
    if not (tasks := feed.state.landed_work):
        return plain("Nothing.")
    counts = [feed.line_counts.get(tuple(task.commits), (0, 0)) for task in tasks]
    size = plus_and_minus(sum(added for added, _ in counts), sum(gone for _, gone in counts))
    titles = listed((one_line(task.task.title, 60) for task in tasks), _MAX_TITLES)
    return plain("") + line((counted(len(tasks), "task"), "bold"), " ", size, f"  {titles}")


def _tests(state: State, evidence: str | None) -> str:
    untested = [task.id for task in state.landed_work if not task.tested]
    parts = (f"Not tested: {listed(untested)}." if untested else "", evidence)
    return " ".join(filter(None, parts)) or "Every landing was tested."


def _text(label: str, text: str, style: str = "") -> Row:
    return _row(label, plain(clip(text, LONG), style))


def _row(label: str, text: Text) -> Row:
    return Row(labelled(plain(label, "muted"), text, _LABEL_WIDTH), words=text.plain)

"""Printing a session's summary: what landed, what failed, the cost and the next steps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from workbench import Session
from workbench.cli.output import errors, out, plain, print_diff, print_table, say
from workbench.events import Reason
from workbench.events.plans import Task
from workbench.events.roles import task_of
from workbench.sessions.first_calls import Preview
from workbench.sessions.narration import describe_call, describe_note
from workbench.sessions.state.questions import AnswerKind, Question, open_questions
from workbench.sessions.state.runs import TaskStatus
from workbench.sessions.state.session import State, Status
from workbench.sessions.summary import (
    Summary,
    TaskSummary,
    describe_failed_chores,
    spending,
    status_of,
)
from workbench.text import clip, counted, duration, listed

MARKS = {
    TaskStatus.WAITING: ("○", "dim"),
    TaskStatus.RUNNING: ("▸", ""),
    TaskStatus.LANDED: ("✓", "green"),
    TaskStatus.FAILED: ("✗", "red"),
    TaskStatus.DROPPED: ("−", "dim"),
}
STATUS_STYLES = {
    Status.RUNNING: "cyan",
    Status.PAUSED: "yellow",
    Status.DONE: "green",
    Status.FAILED: "red",
}


def print_summary(
    session: Session, state: State, summary: Summary, *, to_errors: bool = False
) -> None:
    console = errors if to_errors else out
    took = duration((state.at - state.created_at).total_seconds())
    say(console)
    status = plain(status_of(summary), f"bold {STATUS_STYLES[summary.status]}")
    say(
        console,
        Text.assemble(
            f"Session {summary.session}: ",
            status,
            f" · {counted(summary.seq, 'event')} · {took} · {spending(summary.own_usage)}",
        ),
    )
    if tasks := [t for t in (*summary.tasks, *summary.chores) if t.activity != "proposed"]:
        print_table(console, [_row(task) for task in tasks], indent=2)
    paragraphs = [
        (f"Task {t.id} failed. {clip(t.failure, 1500)}", "red") for t in tasks if t.failure
    ]
    if summary.failure and summary.failure != summary.answer and not paragraphs:
        paragraphs.append((clip(summary.failure, 1500), "red"))
    paragraphs.append((describe_failed_chores(state), "yellow"))
    paragraphs += [(summary.answer or "", ""), (summary.detail or "", "yellow")]
    paragraphs += [(summary.evidence or "", "dim")]
    paragraphs += [(notice, "yellow") for notice in summary.notices]
    paragraphs += [(f"Flag: {flag.message}", "bold yellow") for flag in summary.flags]
    paragraphs += [(describe_note(note), "cyan") for note in state.notes]
    if summary.behind and summary.head != summary.base:
        moved = f"Your branch has {counted(summary.behind, 'commit')} that the session lacks."
        paragraphs.append((moved, "yellow"))
    for text, style in paragraphs:
        if text:
            say(console, f"\n{text}", style)
    if summary.reason in (Reason.BREAKPOINT, Reason.REQUESTED, Reason.FORKED):
        for agent in (state.agents[run.agent] for run in state.live_runs if run.agent):
            step = describe_call(agent.pending[0]) if agent.pending else "a model call"
            say(console, f"Next for {agent.name}: {step}", "dim")
    for question in open_questions(state)[:1]:
        print_question(console, session, question)
    if steps := list(_next_steps(state, summary)):
        say(console)
        print_table(
            console, [(plain(f"workbench {c}", "bold"), plain(why, "dim")) for c, why in steps]
        )


def print_question(console: Console, session: Session, question: Question) -> None:
    if question.plan:
        _print_plan(console, question.plan)
        if question.preview is not None:
            _print_preview(console, Preview.of(question.preview))
        for warning in session.plan_warnings(question.plan):
            say(console, f"\n{warning}", "yellow")
    say(console, f"\n{question.text}", "bold")
    for number, option in enumerate(question.options, 1):
        say(console, f"  {number}. {option}")


def _print_plan(console: Console, plan: Sequence[Task]) -> None:
    for task in plan:
        say(
            console,
            Text.assemble("\n", plain(task.id, "bold cyan"), "  ", plain(task.title, "bold")),
        )
        facts = {
            "writes": task.writes,
            "shares": task.shares,
            "may write": task.may_write,
            "reads": task.reads,
            "after": task.after,
            "skips": task.skip,
        }
        rows = [(label, listed(items, len(items))) for label, items in facts.items() if items]
        rows += [("test", task.test)] if task.test else []
        print_table(console, [[task.instructions]], indent=2)
        print_table(console, [(plain(label, "dim"), text) for label, text in rows], indent=2)


def _print_preview(console: Console, preview: Preview) -> None:
    """Print the diff before the commands, so that a long diff cannot push them off the screen."""
    if preview.patch:
        say(console, "\nFirst calls: edits", "bold")
        print_diff(console, preview.patch)
    if preview.calls:
        say(console, "\nFirst calls: commands and other calls", "bold")
        print_table(console, [[plain(call, "cyan")] for call in preview.calls], indent=2)
    say(console, f"\n{preview.consequence}", "yellow")
    say(console, "If you edit or reject the plan, these calls are not run.", "dim")


def _row(task: TaskSummary) -> tuple[Text | str, ...]:
    mark, style = MARKS[task.status]
    commit = task.commits[-1][:8] if task.commits else ""
    return (
        plain(f"{mark} {task.id}", style),
        plain(task.activity, style),
        plain(commit, "dim"),
        task.title,
    )


def _next_steps(state: State, summary: Summary) -> Iterator[tuple[str, str]]:
    id = summary.session
    for question in open_questions(state)[:1]:
        if AnswerKind.TEXT in question.choices:
            yield f"answer {id} TEXT", "to reply"
        else:
            yield f"answer {id} --yes", "or --no, with a reason"
    if summary.status is Status.PAUSED:
        yield f"resume {id}", "to continue"
    if summary.reason is Reason.BREAKPOINT:
        yield f"step {id}", "to take one step"
    if summary.status is Status.FAILED:
        failed = [task.id for task in summary.tasks if task.failure]
        if agent := next((name for name in state.agents if task_of(name) in failed), None):
            yield f"say {id} TEXT --agent {agent}", "to advise the agent, then resume"
        for chore, kind in state.failed_chores.items():
            yield f"drop {id} {chore}", f"to abandon the {kind}, then resume"
        yield f"log {id}", "to see what happened"
    if summary.head != summary.base and summary.head not in (a.head for a in state.applied):
        yield f"diff {id}", "to review the work"
        if summary.behind:
            yield f"sync {id}", "to merge and test your branch's new commits"
        yield f"apply {id}", "to merge the work into your branch"

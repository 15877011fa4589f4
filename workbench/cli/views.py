"""Printing the list of sessions, a comparison of two, and the details of an agent."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import datetime

from rich.segment import Segments
from rich.text import Text

from workbench import Session
from workbench.cli.output import out, print_facts, print_table, say
from workbench.cli.report import STATUS_STYLES
from workbench.sessions.lineage import origin, session_tree
from workbench.sessions.narration import narrate
from workbench.sessions.state.runs import TaskStatus
from workbench.sessions.summary import AgentSummary, Summary, spending, status_of
from workbench.text import counted, dollars, listed, one_line

_HEADINGS = ("session", "status", "landed", "cost", "started", "goal")
_MAX_INDENT = 10
"""The maximum width of the tree's indentation, so that an id is never truncated."""


def print_lineage(summaries: Sequence[Summary]) -> None:
    """Print the sessions, newest first, with each fork and merge under its parent."""
    if not summaries:
        say(out, 'There are no sessions yet. Start one with `workbench run "GOAL"`.')
        return
    tree = list(session_tree(summaries))
    rows = [_HEADINGS, *(_cells(lead, summary) for lead, summary in tree)]
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)][:-1]
    # A rich table would take longer to lay out than all the rest of the command.
    lines = ["".join(map(str.ljust, row, widths)) + row[-1] for row in rows]
    table = [Text(lines[0], "dim")]
    for line, (_, summary) in zip(lines[1:], tree, strict=True):
        table.append(text := Text(line.rstrip()))
        if out.is_terminal:
            text.stylize("bold", 0, widths[0])
            text.stylize(STATUS_STYLES[summary.status], widths[0], widths[0] + widths[1])
    for text in table:
        text.truncate(out.width, overflow="ellipsis")
    out.print(Segments(s for text in table for s in text.render(out, end="\n")), crop=False)


def _cells(lead: str, summary: Summary) -> tuple[str, ...]:
    tasks = [*summary.tasks, *summary.chores]
    landed = sum(task.status is TaskStatus.LANDED for task in tasks)
    cost = summary.own_usage.cost_usd
    delivery = "applied" if summary.applied else "pushed" if summary.pushed else "unapplied"
    return (
        lead[-_MAX_INDENT:] + one_line(summary.session),
        summary.status,
        f"{landed}/{len(tasks)} {delivery if summary.head != summary.base else ''}".rstrip(),
        "" if cost is None else dollars(cost),
        f"{datetime.fromisoformat(summary.created_at).astimezone():%d %b %H:%M}",
        one_line(origin(summary)),
    )


def print_divergence(first: Session, second: Session) -> None:
    """Print where two sessions diverge. `git apply` ignores these lines."""
    logs = [list(session.records()) for session in (first, second)]
    shared = sum(one.hash == other.hash for one, other in zip(*logs, strict=False))
    say(out, f"They share events 1 to {shared}." if shared else "They share no events.", "bold")
    for sign, session, log in zip("<>", (first, second), logs, strict=True):
        summary = session.summary()
        landed = listed(task.id for task in session.state().landed_work) or "nothing"
        say(
            out,
            f"{sign} {session.id}: {status_of(summary)}; landed {landed}; "
            f"{spending(summary.usage)}",
        )
        record = next((r for r in log[shared:] if r.event.agent or r.event.task), None)
        if record and shared:
            line = narrate(record.event)
            say(out, f"{sign}   first at {record.seq}: {line.who} {line.text}", "dim")
    say(out)


def print_agent(agent: AgentSummary) -> None:
    inherited = agent.inherited
    for number, message in enumerate(agent.messages, 1):
        say(out, f"── {message['role']}", "bold cyan")
        calls = message.get("tool_calls")
        texts = [str(message.get("content", ""))]
        for call in calls if isinstance(calls, list) else ():
            if isinstance(call, dict) and isinstance(function := call["function"], dict):
                texts.append(f"{function['name']} {function['arguments']}")
        print_table(out, [["\n".join(filter(None, texts))]], indent=3)
        if inherited and number == inherited.messages:
            say(out, f"══ The messages above are inherited from {inherited.agent}", "bold yellow")
    pending = (
        agent.pending
        and f"{agent.pending.tool} {json.dumps(agent.pending.arguments, ensure_ascii=False)}"
    )
    facts = {
        "agent": agent.name,
        "stage": agent.stage,
        "model": agent.model,
        "inherits": inherited and f"{counted(inherited.messages, 'message')} of {inherited.agent}",
        "tree": agent.tree,
        "holds": agent.intent and listed(agent.intent.writes, 50),
        "usage": spending(agent.usage),
        "pending": pending,
        "leftover": agent.leftover,
    }
    say(out)
    print_facts(facts)

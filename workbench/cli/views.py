"""Printing the list of sessions, a comparison of two, and the details of an agent."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import datetime

from rich.table import Table

from workbench import Session
from workbench.cli.output import out, plain, print_facts, print_table, say
from workbench.cli.report import STATUS_STYLES
from workbench.sessions.lineage import origin, session_tree
from workbench.sessions.narration import narrate
from workbench.sessions.state.runs import TaskStatus
from workbench.sessions.summary import AgentSummary, Summary, spending, status_of
from workbench.text import counted, dollars, listed

_MAX_INDENT = 10
"""The maximum width of the tree's indentation, so that an id is never truncated."""


def print_lineage(summaries: Sequence[Summary]) -> None:
    """Print the sessions, newest first, with each fork and merge under its parent."""
    if not summaries:
        say(out, 'There are no sessions yet. Start one with `workbench run "GOAL"`.')
        return
    table = Table(box=None, header_style="dim", pad_edge=False, expand=True)
    for title in ("session", "status", "landed", "cost", "started"):
        table.add_column(title, no_wrap=True)
    table.add_column("goal", no_wrap=True, ratio=1)
    for lead, summary in session_tree(summaries):
        tasks = [*summary.tasks, *summary.chores]
        landed = sum(task.status is TaskStatus.LANDED for task in tasks)
        cost = summary.usage.cost_usd
        table.add_row(
            plain(lead[-_MAX_INDENT:] + summary.session, "bold"),
            plain(summary.status, STATUS_STYLES[summary.status]),
            f"{landed}/{len(tasks)}",
            "" if cost is None else dollars(cost),
            f"{datetime.fromisoformat(summary.started_at).astimezone():%d %b %H:%M}",
            plain(origin(summary)),
        )
    out.print(table)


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

"""Sessions side by side, and one agent in full."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import datetime

from rich.table import Table

from workbench.cli.output import out, plain, print_facts, print_table, say
from workbench.cli.report import STATUS_STYLES
from workbench.control.project import Project
from workbench.sessions.lineage import origin, session_tree
from workbench.sessions.narration import narrate
from workbench.sessions.state.runs import TaskStatus
from workbench.sessions.state.session import State
from workbench.sessions.summary import AgentSummary, Summary, spending, status_of, summarise_usage
from workbench.text import dollars, listed

_DEEPEST = 10
"""The columns that a lineage may take, so that an id is never cut short."""


def print_lineage(summaries: Sequence[Summary]) -> None:
    """The newest first, with each fork and merge under the session that it came from."""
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
            plain(lead[-_DEEPEST:] + summary.session, "bold"),
            plain(summary.status, STATUS_STYLES[summary.status]),
            f"{landed}/{len(tasks)}",
            "" if cost is None else dollars(cost),
            f"{datetime.fromisoformat(summary.started_at).astimezone():%d %b %H:%M}",
            plain(origin(summary)),
        )
    out.print(table)


def print_parting(project: Project, first: State, second: State) -> None:
    """Where two sessions part, and what each has come to. `git apply` passes over these lines."""
    shared, next_records = project.parting(first.session, second.session)
    say(out, f"They share events 1 to {shared}." if shared else "They share no events.", "bold")
    for sign, state, record in zip("<>", (first, second), next_records, strict=True):
        summary = project.summary(project.open(state.session))
        landed = listed(task.id for task in state.landed_work) or "nothing"
        say(
            out,
            f"{sign} {state.session}: {status_of(summary)}; landed {landed}; "
            f"{spending(summarise_usage(state.usage))}",
        )
        if record and shared:
            line = narrate(record.event)
            say(out, f"{sign}   first at {record.seq}: {line.who} {line.text}", "dim")
    say(out)


def print_agent(agent: AgentSummary) -> None:
    for message in agent.messages:
        say(out, f"── {message['role']}", "bold cyan")
        calls = message.get("tool_calls")
        texts = [str(message.get("content", ""))]
        for call in calls if isinstance(calls, list) else ():
            if isinstance(call, dict) and isinstance(function := call["function"], dict):
                texts.append(f"{function['name']} {function['arguments']}")
        print_table(out, [["\n".join(filter(None, texts))]], indent=3)
    pending = (
        agent.pending
        and f"{agent.pending.tool} {json.dumps(agent.pending.arguments, ensure_ascii=False)}"
    )
    facts = {
        "agent": agent.name,
        "stage": agent.stage,
        "model": agent.model,
        "tree": agent.tree,
        "holds": agent.intent and listed(agent.intent.writes, 50),
        "usage": spending(agent.usage),
        "pending": pending,
    }
    say(out)
    print_facts(facts)

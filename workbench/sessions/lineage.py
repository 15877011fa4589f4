"""Sessions as a tree, with each fork and merge under the session that it came from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from workbench.sessions.summary import Summary
from workbench.text import one_line


def session_tree(
    summaries: Sequence[Summary], parent: str | None = None, lead: str = ""
) -> Iterator[tuple[str, Summary]]:
    """Yield each session in tree order, with the tree-drawing characters that precede it."""
    known = {summary.session for summary in summaries}
    children = [s for s in summaries if next((p for p in s.parents if p in known), None) == parent]
    for child in children:
        branch, below = ("└ ", "  ") if child is children[-1] else ("├ ", "│ ")
        yield lead + branch * bool(parent), child
        yield from session_tree(summaries, child.session, lead + below * bool(parent))


def origin(summary: Summary) -> str:
    """Describe where a session came from: a fork, a merge, or else its first goal."""
    if summary.forked_at:
        return f"fork at {summary.forked_at}"
    if summary.parents:
        return f"merge of {' and '.join(summary.parents)}"
    return one_line(summary.goals[0]) if summary.goals else ""

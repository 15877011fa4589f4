"""Sessions as a tree, with each fork and merge under the session that it came from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from workbench.sessions.summary import Summary
from workbench.text import one_line


def session_tree(summaries: Sequence[Summary]) -> Iterator[tuple[str, Summary]]:
    """Yield each session in tree order, with the tree-drawing characters that precede it."""
    known = {summary.session for summary in summaries}
    children: dict[str | None, list[Summary]] = defaultdict(list)
    for summary in summaries:
        children[next((p for p in summary.parents if p in known), None)].append(summary)

    def under(parent: str | None, lead: str) -> Iterator[tuple[str, Summary]]:
        for child in children[parent]:
            branch, below = ("└ ", "  ") if child is children[parent][-1] else ("├ ", "│ ")
            yield lead + branch * bool(parent), child
            yield from under(child.session, lead + below * bool(parent))

    return under(None, "")


def origin(summary: Summary) -> str:
    """Return a session's name, or else where it came from: a fork, a merge or its first goal."""
    if summary.name:
        return summary.name
    if summary.forked_at:
        return f"fork at {summary.forked_at}"
    if summary.parents:
        return f"merge of {' and '.join(summary.parents)}"
    return one_line(summary.goals[0]) if summary.goals else ""

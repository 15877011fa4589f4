"""Checking a merge by counting what is in it, independently of how it was merged."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence

from tree_sitter import Node

from workbench.regions.inside.elements import is_text, labels
from workbench.regions.parse.nodes import walk
from workbench.regions.three_way import counts_add_up


def adds_up(*versions: Sequence[Node]) -> bool:
    """Return whether the merge has each side's changes once, and repeats no key or case.

    `versions` are the base, ours, theirs and the merge.
    """
    nodes = [[node for root in version for node in walk(root)] for version in versions]
    if any(root.has_error for root in versions[-1]) or not counts_add_up(*map(_contents, nodes)):
        return False
    in_ours, in_theirs, in_merge = (Counter(_repeated(version)) for version in nodes[1:])
    return not in_merge - (in_ours | in_theirs)


def _contents(nodes: Iterable[Node]) -> Iterator[Hashable]:
    """Yield the type of each node of code, and each word of a name, a literal or a comment."""
    for node in nodes:
        is_comment = node.type.endswith("comment")
        if not (is_comment or "comment" in node.type or is_text(node)):
            yield node.type
        if is_comment or not node.named_child_count or node.type == "string_content":
            yield from ((is_comment, word) for word in re.findall(rb"\w+", node.text or b""))


def _repeated(nodes: Iterable[Node]) -> Iterator[bytes]:
    """Yield each key, case or condition that repeats an earlier one of the same list or chain."""
    chains: dict[int, set[bytes]] = {}
    for node in nodes:
        if node.named_child_count > 1:
            found = Counter(label for child in node.named_children for label in labels(child))
            yield from (found - Counter(found.keys())).elements()
        if condition := node.child_by_field_name("condition"):
            earlier, text = chains.pop(node.id, set()), condition.text or b""
            yield from earlier & {text}
            earlier.add(text)
            if branch := node.child_by_field_name("alternative"):
                following = branch.named_children[-1] if branch.type == "else_clause" else branch
                chains[following.id] = earlier

"""Deciding whether two sides' changes to a list of statements can be combined."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from tree_sitter import Node

from workbench.regions.inside.elements import (
    Element,
    Three,
    changed_alone,
    has_statements,
    is_block,
    is_docstring,
    is_same_code,
    labels,
    written,
)
from workbench.regions.inside.parameters import is_parameter_list, parameter_names
from workbench.regions.inside.uses import JUMP, Path, Uses
from workbench.regions.parse.nodes import text_of, walk
from workbench.regions.three_way import Hunk, Texts

Hunks = Sequence[Hunk[Element]]

_ORDERED = re.compile(
    r"clause|case|_arm$|enum|^(when|elsif|rescue|ensure|decorator|switch_|preproc|labeled|access_)"
    r"|^(property_)?identifier$|constructor_invocation|^fallthrough"
)
"""The types of the nodes that apply to what follows them, or whose place gives their meaning."""
_CASE = re.compile(
    r"switch_(case|default|section|block_statement_group)|(expression|default)_case|case_statement"
)
"""The types of the cases that can fall through."""


def merge_hunk(hunk: Hunk[Element]) -> Texts:
    """Merge what the sides have between two statements that both have kept."""
    texts = Texts(*map(written, hunk))
    if hunk.ours and _are_the_same(hunk.ours, hunk.theirs):
        return Texts.merged(max(texts.ours, texts.theirs, key=len))
    if hunk.base or not (hunk.ours or hunk.theirs):
        return texts.simplified()
    if not (_fits(hunk, hunk.ours, 2) and _fits(hunk, hunk.theirs, 1)):
        return texts
    if hunk.ours and hunk.theirs and not _commute(hunk):
        return texts
    return Texts.merged(texts.ours + texts.theirs)


def interfere(hunks: Hunks) -> bool:
    """Return whether the sides' changes depend on each other, although they are at other spots."""
    kept = [hunk.after for hunk in hunks if hunk.after]
    return (
        any(len({item.indent for item in three} - {None}) > 1 for three in kept)
        or _share_a_line(kept)
        or _add_same_statement_twice(hunks)
        or _change_a_fall_through(_version(hunks, side) for side in range(3))
        or _conflict_over_a_name(hunks)
    )


def _are_the_same(ours: Sequence[Element], theirs: Sequence[Element]) -> bool:
    return len(ours) == len(theirs) and all(
        mine.indent == other.indent and is_same_code(mine.node, other.node)
        for mine, other in zip(ours, theirs, strict=True)
    )


def _commute(hunk: Hunk[Element]) -> bool:
    """Return whether two insertions at one position have the same effect in either order."""
    inserted = (*hunk.ours, *hunk.theirs)
    indents = {item.indent for item in inserted}
    if len(indents) > 1 or None in indents or not all(map(_is_statement, inserted)):
        return False
    if {item.tokens for item in hunk.ours} & {item.tokens for item in hunk.theirs}:
        return False
    if _is_result(hunk.ours[-1].node) or _is_result(hunk.theirs[-1].node):
        return False
    edits = ((old, new) for side in (1, 2) for old, new in _edits(hunk, side))
    if not all(_only_adds(*edit) for edit in edits if _is_simple(*edit)):
        return False
    mine, other = (Uses.of(item.node for item in side) for side in (hunk.ours, hunk.theirs))
    return mine.commute_with(other)


def _fits(hunk: Hunk[Element], inserted: Sequence[Element], side: int) -> bool:
    """Return whether `inserted` can go between two statements that `side` may have changed."""
    below = hunk.after[0] if hunk.after else None
    edits = _edits(hunk, side) if inserted else ()
    return all(_fits_beside(inserted, old, new, above=old is below) for old, new in edits)


def _edits(hunk: Hunk[Element], side: int) -> Iterator[tuple[Element, Element]]:
    """Yield the elements next to the hunk that `side` has changed, before and after."""
    neighbours = filter(None, (hunk.before, hunk.after))
    return ((t[0], t[side]) for t in neighbours if t[0].tokens != t[side].tokens)


def _fits_beside(inserted: Sequence[Element], old: Element, new: Element, *, above: bool) -> bool:
    """Return whether `inserted` can go next to a statement that the other side has changed.

    That statement must have been adjusted and not replaced, in a way that does not affect the
    inserted ones. If it was put under a condition, they can only go `above` it.
    """
    if not _is_simple(old, new):
        return above or not _is_result(old.node)
    if _is_result(old.node):
        return False
    before, after = Uses.of([old.node]), Uses.of([new.node])
    has_same_effect = (before.writes, before.calls) == (after.writes, after.calls)
    is_adjusted = old.node.type == new.node.type and has_same_effect and _keeps_most(old, new)
    is_wrapped = above and has_statements(new.node) and old.text in new.text
    changed = Uses((after.reads | before.reads) - (after.reads & before.reads), after.writes)
    changed.writes -= before.writes
    uses = Uses.of(item.node for item in inserted)
    is_affected = uses.affect(changed) or changed.affect(uses)
    return (is_adjusted or is_wrapped) and not is_affected


def _keeps_most(old: Element, new: Element) -> bool:
    """Return whether `new` has over two thirds of the words of `old`, and all that it calls."""
    called = set(re.findall(rb"(\w+)\(", old.text))
    return called <= new.words and 3 * len(old.words & new.words) > 2 * len(old.words)


def _only_adds(old: Element, new: Element) -> bool:
    remaining = iter(new.tokens)
    return all(token in remaining for token in old.tokens)


def _is_simple(old: Element, new: Element) -> bool:
    """Return whether a change is to a statement itself, and not to its body or documentation."""
    is_compound = old.node.type == new.node.type and any(map(has_statements, walk(old.node)))
    return not (is_compound or is_parameter_list(old.node) or is_docstring(old.node))


def _is_statement(item: Element) -> bool:
    if item.node.type == "call" and item.tokens[0] in (b"include", b"prepend", b"extend"):
        return False  # the order of Ruby's mixins decides which method is called
    return item.node.is_named and not (_ORDERED.search(item.node.type) or is_docstring(item.node))


def _is_result(node: Node) -> bool:
    """Return whether `node` is the last expression of a block in Rust or Ruby, and so its value."""
    block = node.parent
    if not (block and is_block(block)) or re.search(r"decla|_item$|^method$|^class$", node.type):
        return False
    below = node.next_named_sibling
    while below and below.type.endswith("comment"):
        below = below.next_named_sibling
    if below and below.type not in ("rescue", "ensure", "else"):
        return False
    if block.type == "block":
        return node.is_named and not re.search(r"statement|definition|^(block|preproc)", node.type)
    if block.type not in ("body_statement", "block_body", "then", "else"):
        return False
    owner: Node | None = block
    while owner and not re.fullmatch(r"(singleton_)?(method|class)|module|(do_)?block", owner.type):
        owner = owner.parent
    return bool(owner and not re.match(r"(def\s+initialize|class|module)\b", text_of(owner)))


def _share_a_line(kept: Sequence[Three]) -> bool:
    """Return whether the sides change different parts of a line, as of a loop's header."""
    mine, other = (
        {
            item.node.start_point[0]
            for item in changed_alone(kept, side)
            if not (has_statements(item.node) and b"\n" in item.text)
        }
        for side in (1, 2)
    )
    return not mine.isdisjoint(other)


def _add_same_statement_twice(hunks: Hunks) -> bool:
    """Return whether both sides add one statement, each at a different spot."""
    mine: set[object] = set()
    other: set[object] = set()
    for hunk in hunks:
        old, ours, theirs = ({item.tokens for item in side} for side in hunk)
        mine |= ours - old - theirs
        other |= theirs - old - ours
    return not mine.isdisjoint(other)


def _change_a_fall_through(versions: Iterable[Iterable[Element]]) -> bool:
    """Return whether one side changes where a case falls through, and the other those cases."""
    cases = [[item for item in side if _CASE.fullmatch(item.node.type)] for side in versions]
    links = [
        [(tuple(labels(a.node)), tuple(labels(b.node)), a) for a, b in pairwise(side + side[-1:])]
        for side in cases
    ]
    falls = [
        {(a, b) for a, b, case in side if a != b and _falls_through(case.node)} for side in links
    ]
    states = [{(a, b, case.tokens) for a, b, case in side} for side in links]
    return any(
        {name for link in (falls[0] ^ falls[side]) - (falls[0] ^ falls[3 - side]) for name in link}
        & {state[0] for state in states[0] ^ states[3 - side]}
        for side in (1, 2)
    )


def _falls_through(case: Node) -> bool:
    last = case
    while last is case or is_block(last):
        if not (code := [n for n in last.named_children if not n.type.endswith("comment")]):
            break
        last = code[-1]
    is_go = case.type in ("expression_case", "default_case")
    return last.type == "fallthrough_statement" if is_go else not JUMP.match(last.type)


def _conflict_over_a_name(hunks: Hunks) -> bool:
    """Return whether one side newly uses a name that the other renames, drops or introduces."""
    changed: list[list[Node]] = [[], [], []]
    agreed: list[Node] = []
    for hunk in hunks:
        is_shared = bool(hunk.ours) and _are_the_same(hunk.ours, hunk.theirs)
        for nodes, items in zip(changed, hunk, strict=True):
            nodes += [item.node for item in items if not is_shared]
        agreed += [item.node for item in hunk.ours if is_shared]
        if hunk.after and hunk.after[1].text == hunk.after[2].text:
            agreed.append(hunk.after[1].node)
        elif hunk.after:
            for nodes, item in zip(changed, hunk.after, strict=True):
                nodes.append(item.node)
    (old, before), mine, other = map(_variables, changed)
    rebound: set[Path] = set()
    renamed: set[Path] = set()
    for (bound, mentioned), (_, others) in ((mine, other), (other, mine)):
        used = (others - before).keys()
        unbound = {path for path in old - bound if mentioned[path] < before[path]}
        rebound |= (unbound | (bound - before.keys())) & used
        owners = {path[:-1] for path in mentioned.keys() - before.keys()}
        renamed |= {path for path in before.keys() - mentioned.keys() if path[:-1] in owners} & used
    if not (rebound or renamed):
        return False
    bound, mentioned = _variables(agreed)
    return bool(rebound - bound or renamed - mentioned.keys())


def _variables(nodes: Sequence[Node]) -> tuple[set[Path], Counter[Path]]:
    """Return the paths that `nodes` give a value, and how often they mention each path."""
    uses = Uses.of(nodes)
    return uses.writes | {(name,) for name in parameter_names(nodes)}, uses.mentions()


def _version(hunks: Hunks, side: int) -> Iterator[Element]:
    for hunk in hunks:
        yield from list(hunk)[side]
        yield from hunk.after[side : side + 1] if hunk.after else ()

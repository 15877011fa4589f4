"""The claims view: which tasks hold or share each resource, and which tasks wait for it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache

from textual.app import ComposeResult

from workbench.claims.plane import Plane
from workbench.events.intents import Claim
from workbench.events.resources import Resource
from workbench.text import listed
from workbench.ui.render import labelled, line, plain
from workbench.ui.views.view import View
from workbench.ui.widgets.rows import Row

_NAME_WIDTH = 26
_Relation = tuple[str, str]
"""A description of a task's relation to a resource, and the style to show it in."""


class ClaimsView(View):
    keys = ("message", "pause", "drop", "search")

    def compose(self) -> ComposeResult:
        yield self.rows

    def update(self) -> None:
        rows = list(_rows(self.view_state.state.plane, self.view_state.feed.edited))
        self.rows.show(rows or [Row(line(("No task holds a claim or waits for one.", "muted")))])


def _rows(plane: Plane, edited: Collection[str]) -> Iterator[Row]:
    files: dict[Resource, list[tuple[Claim, str, _Relation]]] = defaultdict(list)
    for task, claim, relation in _relations(plane):
        file = Resource(claim.resource.path, kind=claim.resource.kind)
        files[file].append((claim, task, relation))
    for index, (file, entries) in enumerate(sorted(files.items())):
        is_edited = any(file.overlaps(Resource(path)) for path in edited)
        yield _file_row(file, is_edited=is_edited, is_first=not index)
        for claim, task, relation in sorted(entries, key=lambda entry: entry[0].resource):
            yield _row(claim, task, relation)


@lru_cache(maxsize=1024)
def _row(claim: Claim, task: str, relation: _Relation) -> Row:
    name = line(f"  {claim.resource.symbol or claim.commutes or 'whole file'}")
    head = labelled(name, plain(*relation), _NAME_WIDTH)
    return Row(head, key=(claim, task), words=f"{claim} {relation[0]}")


@lru_cache(maxsize=1024)
def _file_row(file: Resource, *, is_edited: bool, is_first: bool) -> Row:
    remark = ("  ✎ you are editing this in your checkout" * is_edited, "warning")
    return Row(line((str(file), "bold"), remark), key=file, gap=not is_first)


def _relations(plane: Plane) -> Iterator[tuple[str, Claim, _Relation]]:
    for task, grant in plane.grants.items():
        for claim in grant.intent.writes:
            if claim.is_shared:
                yield task, claim, (f"◐ {task} shares it", "good")
            elif claim.commutes:
                yield task, claim, (f"+ {task} adds it, as others may", "muted")
            else:
                yield task, claim, (f"● {task} holds it", "good")
        for premise in grant.intent.reads:
            yield task, Claim(resource=premise), (f"· {task} relies on it", "muted")
    for task, request in plane.queue.items():
        for claim in request.claims:
            why = listed(plane.blockers(task, (claim,)), 3)
            why = why or listed(plane.waits_for(task), 3) or "no job is free"
            yield task, claim, (f"○ {task} waits: {why}", "warning")

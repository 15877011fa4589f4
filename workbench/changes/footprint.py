"""Converting a change into claims. Every gate, and the audit, uses this one function."""

from __future__ import annotations

from collections.abc import Mapping

from workbench.events.intents import Change, Claim
from workbench.events.resources import Resource
from workbench.events.settings import Settings
from workbench.regions.diff import new_syntax_error, touches
from workbench.regions.parse.grammars import grammar_for
from workbench.workspace.objects import Difference, Entry, Objects


def footprint(
    objects: Objects,
    settings: Settings,
    base: str,
    after: str,
    *,
    before: str | None = None,
    last_parsed: Mapping[str, str] | None = None,
) -> Change:
    """Return the change from `before` to `after`, with the claims that it needs.

    A changed file is compared with `base`, the tree that the task started from, so that the task
    can fix or revert its own additions without more claims. A file that no longer parses is
    compared with the last tree in which it did: `last_parsed[path]`, or else `before`.
    """
    before = before or base
    paths, unparsed = [], []
    claims: list[Claim] = []
    for path, _, new in objects.differences(before, after):
        paths.append(path)
        old = objects.leaf(base, path)
        if _breaks_syntax(objects, Difference(path, old, new)):
            unparsed.append(path)
            old = objects.leaf((last_parsed or {}).get(path, before), path)
        claims += _claims(objects, settings, Difference(path, old, new))
    return Change(tree=after, claims=tuple(claims), paths=tuple(paths), unparsed=tuple(unparsed))


def has_regions(settings: Settings, path: str, *versions: Entry | None) -> bool:
    """Return whether all `versions` are files with one mode, of a type that has regions."""
    modes = {entry.mode if entry and entry.is_file else None for entry in versions}
    divisible = grammar_for(path) is not None or settings.is_shared(path)
    return divisible and len(modes) == 1 and None not in modes


def _claims(objects: Objects, settings: Settings, change: Difference) -> tuple[Claim, ...]:
    path, old, new = change
    if old == new:
        return ()
    if not (old and new and has_regions(settings, path, old, new)):
        return (Claim(resource=Resource(path)),)
    shared = settings.is_shared(path)
    return touches(path, objects.read(old.id), objects.read(new.id), shared=shared)


def _breaks_syntax(objects: Objects, change: Difference) -> bool:
    path, old, new = change
    if not (grammar_for(path) and old and new and old.is_file and new.is_file):
        return False
    return new_syntax_error(path, objects.read(old.id), objects.read(new.id)) is not None

"""Converting a change into claims. Every gate, and the audit, uses this one function."""

from __future__ import annotations

from collections.abc import Mapping

from workbench.events.intents import Change, Claim, Mode
from workbench.events.resources import Resource
from workbench.events.settings import Settings
from workbench.regions.data import KeyChange, changed_keys, is_data
from workbench.regions.diff import new_syntax_error, touches
from workbench.regions.insertions import only_inserts
from workbench.regions.lockfiles import is_shareable
from workbench.regions.markers import task_side
from workbench.regions.parse.grammars import grammar_for
from workbench.regions.parse.reader import MAX_BYTES
from workbench.workspace.objects import Difference, Entry, Objects

_KEY_MODES = {KeyChange.ADDED: Mode.NEW, KeyChange.EDITED: Mode.SHARED, KeyChange.REMOVED: None}


def footprint(
    objects: Objects,
    settings: Settings,
    base: str,
    after: str,
    *,
    before: str | None = None,
    last_parsed: Mapping[str, str] | None = None,
) -> Change:
    """Return the change from `before` to `after`, with the weakest claims that allow it.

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


def are_alike(*versions: Entry | None) -> bool:
    """Return whether all `versions` are regular files with one mode."""
    modes = {entry.mode if entry and entry.is_file else None for entry in versions}
    return len(modes) == 1 and None not in modes


def _claims(objects: Objects, settings: Settings, change: Difference) -> tuple[Claim, ...]:
    path, old, new = change
    whole = Resource(path)
    if old == new:
        return ()
    if not (old and new and are_alike(old, new)):
        return (Claim(resource=whole, mode=None if old else Mode.NEW),)
    is_list = settings.is_shared(path)
    if not is_list and max(objects.size(old.id), objects.size(new.id)) > MAX_BYTES:
        return (Claim(resource=whole),)
    before, after = _read(objects, old), _read(objects, new)
    if grammar_for(path) or (is_list and only_inserts(before, after)):
        return touches(path, before, after, is_list=is_list)
    if is_data(path) and (keys := changed_keys(path, before, after)) is not None:
        return tuple(
            Claim(resource=Resource(path, key), mode=_KEY_MODES[keys[key]]) for key in keys
        )
    return (
        Claim(resource=whole, mode=Mode.SHARED if is_shareable(path, before + after) else None),
    )


def _read(objects: Objects, entry: Entry) -> bytes:
    """Return a file's content. A conflict that is not resolved yet counts as the task's side."""
    return task_side(objects.read(entry.id))


def _breaks_syntax(objects: Objects, change: Difference) -> bool:
    path, old, new = change
    if not (grammar_for(path) and old and new and old.is_file and new.is_file):
        return False
    return new_syntax_error(path, _read(objects, old), _read(objects, new)) is not None

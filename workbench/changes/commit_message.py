"""Formatting a landing's commit message in the style of the repository's recent history."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from workbench.events.settings import TEST_FILES, matches
from workbench.text import one_line
from workbench.workspace.repository import Repository

_CONVENTIONAL = re.compile(
    r"(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\([^)]*\))?!?: "
)
_TYPES_BY_VERB = {
    "fix": ("fix", "mend", "correct", "repair", "handle", "prevent", "stop", "avoid"),
    "feat": ("add", "support", "implement", "allow", "introduce", "let"),
    "refactor": ("refactor", "rename", "move", "extract", "simplify", "split"),
    "revert": ("revert",),
}


def recent_subjects(repository: Repository, commit: str) -> list[str]:
    return repository.git.run("log", "-20", "--no-merges", "--format=%s", commit).text.split("\n")


def styled(title: str, subjects: Sequence[str], paths: Sequence[str] = ()) -> str:
    """Return `title` in the style of most of `subjects`: type prefix, case and final full stop."""

    def usually(test: Callable[[str], object]) -> bool:
        return sum(bool(test(subject)) for subject in subjects) * 2 > len(subjects) >= 3

    def description(subject: str) -> str:
        return subject[found.end() :] if (found := _CONVENTIONAL.match(subject)) else subject

    title = one_line(title, 120)
    text = description(title)
    prefix = title.removesuffix(text)
    if usually(_CONVENTIONAL.match):
        prefix = prefix or f"{_type_of(text, paths)}: "
    elif usually(lambda subject: not _CONVENTIONAL.match(subject)):
        prefix = ""
    if re.match(r"[A-Za-z][a-z]*(\s|$)", text):  # an identifier keeps its case
        if usually(lambda subject: description(subject)[:1].islower()):
            text = text[0].lower() + text[1:]
        elif usually(lambda subject: description(subject)[:1].isupper()):
            text = text[0].upper() + text[1:]
    if usually(lambda subject: subject.endswith(".")):
        return f"{prefix}{text.removesuffix('.')}."
    return prefix + text.removesuffix(".")


def _type_of(title: str, paths: Sequence[str]) -> str:
    if paths and all(path.endswith((".md", ".rst", ".adoc")) for path in paths):
        return "docs"
    if paths and all(matches(TEST_FILES, path) for path in paths):
        return "test"
    verb = title.partition(" ")[0].lower()
    return next((kind for kind, verbs in _TYPES_BY_VERB.items() if verb in verbs), "chore")

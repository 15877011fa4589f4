"""Finding what a suite has in the user's checkout, and lacks when a session runs it."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Literal, NamedTuple

from workbench.config.resolve import SessionConfig
from workbench.control.dry_run import try_tests
from workbench.errors import WorkbenchError
from workbench.events.settings import matches
from workbench.text import listed
from workbench.workspace.git_folders import anchored
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import failures, why_unconfined

MAX_INCLUDED_BYTES = 500 * 1024**2
"""The most that a trial copies of the checkout's ignored files."""
_NEVER_NEEDED = ("__pycache__", "*.pyc", ".*_cache", ".DS_Store", ".tox", ".nox", ".idea")
_NOT_FOUND = re.compile(
    r"no such file|not ?found|ENOENT|not exist|can(no|')t (find|open)|missing", re.IGNORECASE
)


class Opening(NamedTuple):
    """One thing that the checkout has, and that a setting can give to a session's commands."""

    kind: Literal["port", "file", "variable", "network"]
    name: str = ""


NETWORK = Opening("network")


class _Outcome(NamedTuple):
    passed: bool
    output: str


class Comparison:
    """Further runs of a suite that has failed. All are in worktrees, and none in the checkout."""

    def __init__(self, repository: Repository, config: SessionConfig, output: str) -> None:
        self._repository, self._config, self._settings = repository, config, config.settings
        self._output = output
        self._outcomes = {frozenset[Opening](): _Outcome(False, output)}
        self.is_confined = not why_unconfined(self._settings.sandbox)

    @cached_property
    def openings(self) -> list[Opening]:
        """All that can be opened, with the narrowest first."""
        variables = failures.withheld_variables(self._settings)
        return [
            *(Opening("file", name) for name in self._copied),
            *(Opening("variable", name) for name in variables),
            *([NETWORK] if self.is_confined and not self._settings.test_network else []),
        ]

    @property
    def left_out(self) -> list[str]:
        """The ignored paths that no trial has, because they are too large or cannot be copied."""
        return [name for name in self._lacking if name not in self._copied]

    def guess(self) -> str | None:
        """Return what the text of the failure suggests, with its fix."""
        if self.is_confined and (cause := failures.likely_cause(self._output, self._settings)):
            return cause
        named = [found for found in self._suggested(self._output) if found.kind != "network"]
        return f"It seems to need {describe(named)}. {self.fix(named)}" if named else None

    def passes_outside(self) -> bool:
        """Return whether the suite passes with no sandbox, and with all that can be opened."""
        if not self.is_confined:
            return self._outcome(self.openings).passed
        return self._run(self.openings, unconfined=True).passed

    def needed(self) -> list[Opening] | None:
        """Return the fewest openings with which the suite passes, or None if none are enough."""
        if suggested := self._follow_output([]):
            return self._fewest([], suggested)
        if not self._outcome(self.openings).passed:
            return None
        found = self._fewest([], self.openings)
        # With the rest in place, the output may name a port, which is less than the network.
        rest = [opening for opening in found if opening != NETWORK]
        return (NETWORK in found and self._follow_output(rest)) or found

    def fix(self, openings: Collection[Opening]) -> str:
        """Return the sentences that say how to give `openings` to every session."""
        settings, sentences = self._settings, []
        if ports := list(map(int, _names(openings, "port"))):
            sentences.append(f"`ports = {[*settings.ports, *ports]}` allows the connection.")
        if NETWORK in openings:
            sentences.append(
                "`test_network = true` allows the network. If all that they need is a server on "
                "this machine, list its port in `ports` instead."
            )
        if names := _names(openings, "variable"):
            sentences.append(failures.advice_on_variables(names, settings))
        if files := _names(openings, "file"):
            lines = listed(f"`{anchored(name)}`" for name in files)
            sentences.append(f"Add {lines} to .worktreeinclude.")
        return " ".join(sentences)

    def last_guess(self) -> str | None:
        """Return what the failure suggests once all is open. Call this after `needed`."""
        opened = self._opened(self.openings).settings
        return failures.likely_cause(self._outcome(self.openings).output, opened)

    def _follow_output(self, given: Sequence[Opening]) -> list[Opening] | None:
        """Add what each failure suggests to `given`. Return the openings, if that makes it pass."""
        if (outcome := self._outcome(given)).passed:
            return list(given)
        more = [found for found in self._suggested(outcome.output) if found not in given]
        is_endless = len(_names(given, "port")) > 8  # a test may try another port in every run
        return self._follow_output([*given, *more]) if more and not is_endless else None

    def _fewest(self, given: list[Opening], candidates: list[Opening]) -> list[Opening]:
        """Return those of `candidates` that the suite needs beside `given`. All of them suffice."""
        if self._outcome(given).passed:
            return []
        if len(candidates) <= 1:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        of_second = self._fewest([*given, *first], second)
        return [*self._fewest([*given, *of_second], first), *of_second]

    def _suggested(self, output: str) -> Iterator[Opening]:
        if NETWORK in self.openings:
            ports = set(failures.refused_ports(output)).difference(self._settings.ports)
            yield from (Opening("port", str(port)) for port in sorted(ports))
        complaints = "\n".join(filter(_NOT_FOUND.search, output.splitlines()))
        for name in self._copied:
            end = "/" if (self._repository.root / name).is_dir() else r"(?![\w-]|\.\w)"
            if re.search(rf"(?<![\w.-]){re.escape(name)}{end}", complaints):
                yield Opening("file", name)
        names = failures.variables_named(output, self._settings)
        yield from (Opening("variable", name) for name in names)
        if NETWORK in self.openings and failures.needs_network(output):
            yield NETWORK

    def _outcome(self, openings: Collection[Opening]) -> _Outcome:
        if (key := frozenset(openings)) not in self._outcomes:
            self._outcomes[key] = self._run(openings)
        return self._outcomes[key]

    def _run(self, openings: Collection[Opening], *, unconfined: bool = False) -> _Outcome:
        try:
            check = try_tests(
                self._repository,
                self._opened(openings),
                unconfined=unconfined,
                included=_names(openings, "file"),
                keeps_caches=False,
            )
        except WorkbenchError as error:
            return _Outcome(False, error.cause)
        return _Outcome(check.passed, check.output)

    def _opened(self, openings: Collection[Opening]) -> SessionConfig:
        settings = self._settings
        update = {
            "ports": (*settings.ports, *map(int, _names(openings, "port"))),
            "pass_env": (*settings.pass_env, *_names(openings, "variable")),
            "test_network": settings.test_network or NETWORK in openings,
        }
        return replace(self._config, settings=settings.model_copy(update=update))

    @cached_property
    def _lacking(self) -> list[str]:
        """The checkout's ignored paths that worktrees do not have, other than caches."""
        repository, ignored = self._repository, set(self._repository.ignored)

        def overlaps(name: str, other: str) -> bool:
            return Path(name).is_relative_to(other) or Path(other).is_relative_to(name)

        return [
            name
            for name in repository.ignored
            if not matches(_NEVER_NEEDED, name)
            and not os.path.lexists(repository.root / name / "CACHEDIR.TAG")
            and not any(overlaps(name, other) for other in repository.environments)
            and not any(map(Path(name).is_relative_to, repository.included))
            and ignored.isdisjoint(map(str, Path(name).parents))
        ]

    @cached_property
    def _copied(self) -> list[str]:
        """As many of those paths as fit in the limit, with the smallest first."""
        sizes = {name: _cost(self._repository.root / name) for name in self._lacking}
        names = sorted(sizes, key=sizes.__getitem__)
        totals = zip(names, accumulate(sizes[name] for name in names), strict=True)
        return [name for name, total in totals if total <= MAX_INCLUDED_BYTES]


def describe(openings: Collection[Opening]) -> str:
    nouns = {
        "port": "the server at port {}",
        "file": "the ignored path {}",
        "variable": "the secret variable {}",
        "network": "the network",
    }
    return " and ".join(nouns[kind].format(name) for kind, name in openings)


def _names(openings: Collection[Opening], kind: str) -> list[str]:
    return [opening.name for opening in openings if opening.kind == kind]


def _cost(path: Path) -> int:
    """Return the size of a file or folder, or more than the limit if it cannot be copied."""
    if os.access(path, os.R_OK) and path.is_file():
        return path.stat().st_size
    if not (os.access(path, os.R_OK | os.X_OK) and path.is_dir()):
        return MAX_INCLUDED_BYTES + 1
    total = 0
    for child in path.iterdir():
        if not child.is_symlink() and (total := total + _cost(child)) > MAX_INCLUDED_BYTES:
            break
    return total

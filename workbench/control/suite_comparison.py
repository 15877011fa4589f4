"""Finding out why a test suite passes in the user's checkout but fails in a session."""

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
"""The maximum total size of the checkout's ignored files that a test run copies."""
_NEVER_NEEDED = ("__pycache__", "*.pyc", ".*_cache", ".DS_Store", ".tox", ".nox", ".idea")
_NOT_FOUND = re.compile(
    r"no such file|not ?found|ENOENT|not exist|can(no|')t (find|open)|missing", re.IGNORECASE
)


class Allowance(NamedTuple):
    """Something that the checkout has, and that a setting can allow a session's commands."""

    kind: Literal["port", "file", "variable", "network"]
    name: str = ""


NETWORK = Allowance("network")


class _Outcome(NamedTuple):
    passed: bool
    output: str


class Comparison:
    """Reruns a failed suite with more allowances. Every run is in a worktree, not the checkout."""

    def __init__(self, repository: Repository, config: SessionConfig, output: str) -> None:
        self._repository, self._config, self._settings = repository, config, config.settings
        self._output = output
        self._outcomes = {frozenset[Allowance](): _Outcome(False, output)}
        self.is_confined = not why_unconfined(self._settings.sandbox)

    @cached_property
    def allowances(self) -> list[Allowance]:
        """Every possible allowance, with the narrowest first."""
        variables = failures.withheld_variables(self._settings)
        return [
            *(Allowance("file", name) for name in self._copied),
            *(Allowance("variable", name) for name in variables),
            *([NETWORK] if self.is_confined and not self._settings.test_network else []),
        ]

    @property
    def left_out(self) -> list[str]:
        """The ignored paths that no run gets, because they are too large or cannot be copied."""
        return [name for name in self._missing_paths if name not in self._copied]

    def guess(self) -> str | None:
        """Return the likely cause and its fix, judged from the output of the failure."""
        if self.is_confined and (cause := failures.likely_cause(self._output, self._settings)):
            return cause
        named = [found for found in self._suggested(self._output) if found.kind != "network"]
        return f"The tests seem to need {describe(named)}. {self.fix(named)}" if named else None

    def passes_outside(self) -> bool:
        """Return whether the suite passes with no sandbox and with every allowance."""
        if not self.is_confined:
            return self._outcome(self.allowances).passed
        return self._run(self.allowances, unconfined=True).passed

    def needed(self) -> list[Allowance] | None:
        """Return the fewest allowances with which the suite passes, or None if all fail."""
        if suggested := self._follow_output([]):
            return self._fewest([], suggested)
        if not self._outcome(self.allowances).passed:
            return None
        found = self._fewest([], self.allowances)
        # With the rest allowed, the output may name a port, which is narrower than the network.
        rest = [allowance for allowance in found if allowance != NETWORK]
        return (NETWORK in found and self._follow_output(rest)) or found

    def fix(self, allowances: Collection[Allowance]) -> str:
        """Return the sentences that say how to give `allowances` to every session."""
        settings, sentences = self._settings, []
        if ports := list(map(int, _names(allowances, "port"))):
            sentences.append(f"`ports = {[*settings.ports, *ports]}` allows the connection.")
        if NETWORK in allowances:
            sentences.append(
                "`test_network = true` allows the network. If the tests need only a server on "
                "this machine, list its port in `ports` instead."
            )
        if names := _names(allowances, "variable"):
            sentences.append(failures.advice_on_variables(names, settings))
        if files := _names(allowances, "file"):
            lines = listed(f"`{anchored(name)}`" for name in files)
            sentences.append(f"Add {lines} to .worktreeinclude.")
        return " ".join(sentences)

    def last_guess(self) -> str | None:
        """Return the likely cause of a failure with every allowance. Call this after `needed`."""
        settings = self._config_with(self.allowances).settings
        return failures.likely_cause(self._outcome(self.allowances).output, settings)

    def _follow_output(self, given: Sequence[Allowance]) -> list[Allowance] | None:
        """Add what each failure suggests to `given`. Return the result if the suite passes."""
        if (outcome := self._outcome(given)).passed:
            return list(given)
        more = [found for found in self._suggested(outcome.output) if found not in given]
        is_endless = len(_names(given, "port")) > 8  # a test may try another port in every run
        return self._follow_output([*given, *more]) if more and not is_endless else None

    def _fewest(self, given: list[Allowance], candidates: list[Allowance]) -> list[Allowance]:
        """Return the `candidates` that the suite needs besides `given`, found by bisection.

        The suite must pass with `given` and all of the `candidates`.
        """
        if self._outcome(given).passed:
            return []
        if len(candidates) <= 1:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        of_second = self._fewest([*given, *first], second)
        return [*self._fewest([*given, *of_second], first), *of_second]

    def _suggested(self, output: str) -> Iterator[Allowance]:
        if NETWORK in self.allowances:
            ports = set(failures.refused_ports(output)).difference(self._settings.ports)
            yield from (Allowance("port", str(port)) for port in sorted(ports))
        not_found = "\n".join(filter(_NOT_FOUND.search, output.splitlines()))
        for name in self._copied:
            end = "/" if (self._repository.root / name).is_dir() else r"(?![\w-]|\.\w)"
            if re.search(rf"(?<![\w.-]){re.escape(name)}{end}", not_found):
                yield Allowance("file", name)
        names = failures.variables_named(output, self._settings)
        yield from (Allowance("variable", name) for name in names)
        if NETWORK in self.allowances and failures.needs_network(output):
            yield NETWORK

    def _outcome(self, allowances: Collection[Allowance]) -> _Outcome:
        if (key := frozenset(allowances)) not in self._outcomes:
            self._outcomes[key] = self._run(allowances)
        return self._outcomes[key]

    def _run(self, allowances: Collection[Allowance], *, unconfined: bool = False) -> _Outcome:
        try:
            check = try_tests(
                self._repository,
                self._config_with(allowances),
                unconfined=unconfined,
                included=_names(allowances, "file"),
                keeps_caches=False,
            )
        except WorkbenchError as error:
            return _Outcome(False, error.cause)
        return _Outcome(check.passed, check.output)

    def _config_with(self, allowances: Collection[Allowance]) -> SessionConfig:
        settings = self._settings
        update = {
            "ports": (*settings.ports, *map(int, _names(allowances, "port"))),
            "pass_env": (*settings.pass_env, *_names(allowances, "variable")),
            "test_network": settings.test_network or NETWORK in allowances,
        }
        return replace(self._config, settings=settings.model_copy(update=update))

    @cached_property
    def _missing_paths(self) -> list[str]:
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
        """As many of the missing paths as fit in the size limit, with the smallest first."""
        sizes = {name: _copy_size(self._repository.root / name) for name in self._missing_paths}
        names = sorted(sizes, key=sizes.__getitem__)
        totals = zip(names, accumulate(sizes[name] for name in names), strict=True)
        return [name for name, total in totals if total <= MAX_INCLUDED_BYTES]


def describe(allowances: Collection[Allowance]) -> str:
    nouns = {
        "port": "the server at port {}",
        "file": "the ignored path {}",
        "variable": "the secret variable {}",
        "network": "the network",
    }
    return " and ".join(nouns[kind].format(name) for kind, name in allowances)


def _names(allowances: Collection[Allowance], kind: str) -> list[str]:
    return [allowance.name for allowance in allowances if allowance.kind == kind]


def _copy_size(path: Path) -> int:
    """Return the size of a file or folder, or more than the limit if it cannot be copied."""
    if os.access(path, os.R_OK) and path.is_file():
        return path.stat().st_size
    if not (os.access(path, os.R_OK | os.X_OK) and path.is_dir()):
        return MAX_INCLUDED_BYTES + 1
    total = 0
    for child in path.iterdir():
        if not child.is_symlink() and (total := total + _copy_size(child)) > MAX_INCLUDED_BYTES:
            break
    return total

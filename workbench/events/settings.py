"""The settings that are stored in a session's log."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from pathspec import GitIgnoreSpec

from workbench.events.intents import Undeclared
from workbench.events.profiles import Effort, Profile
from workbench.events.roles import is_hosted
from workbench.events.value import Value

SHARED = ("CHANGE*", "NEWS*", "HISTORY*")
TEST_FILES = (
    *("test/", "tests/", "spec/", "__tests__/", "__snapshots__/", "testdata/", "*.Tests/"),
    *("test_*", "*_test.*", "*_tests.*", "*_spec.*", "*.test.*", "*.spec.*"),
    *("tests.py", "tests.rs", "conftest.py", "*Test.java", "*Tests.java", "*Test.cs", "*Tests.cs"),
)

Sandboxing = Literal["auto", "require", "off"]
Executing = Literal["local", "ray"]


class Settings(Value):
    model: str | None = None
    models: dict[str, str | tuple[str, ...]] = {}
    """The model or the ladder of a role. `ROLE#2` is for that role's second candidate."""
    best_of: int | None = None
    api_base: str | None = None
    effort: Effort | None = None
    fallback: tuple[str, ...] = ()
    profiles: dict[str, Profile] = {}
    """The profiles that the session's models name."""
    key_variables: tuple[str, ...] = ()
    """The variables that hold the key of any profile. Commands do not get them."""
    test: str | None = None
    test_timeout: float = 1800
    test_files: tuple[str, ...] = TEST_FILES
    require_tests: bool = False
    changed_tests: Literal["flag", "ask", "refuse"] = "flag"
    checks: tuple[str, ...] = ()
    landing_batch: int = 32
    setup: str | None = None
    serve: str | None = None
    ports: tuple[int, ...] = ()
    test_network: bool = False
    pass_env: tuple[str, ...] = ()
    caches: tuple[str, ...] = ()
    jobs: int = 4
    command_jobs: int = 4
    shared: tuple[str, ...] = SHARED
    protected: tuple[str, ...] = ()
    undeclared: Undeclared | None = None
    """If this is None, the runbook decides."""
    approve_small_plans: bool = False
    inputs: dict[str, str] = {}
    breakpoints: tuple[str, ...] = ()
    budget: float | None = None
    max_calls: int = 200
    context_window: int | None = None
    memory_limit: int | None = None
    """The memory limit of each command, in MB."""
    sandbox: Sandboxing = "auto"
    executor: Executing = "local"
    command_cpus: float = 1
    """The number of CPUs that a cluster reserves for each command."""
    from_repository: tuple[str, ...] = ()
    """The commands and `openings` that the repository supplied, which need the user's trust."""

    @property
    def environment(self) -> tuple[str, str, float]:
        """The settings that decide where commands run, from which an engine's context is made."""
        return self.sandbox, self.executor, self.command_cpus

    @property
    def openings(self) -> dict[str, str]:
        """The settings that relax the sandbox, each as a line of a config file."""
        values = {"ports": self.ports, "test_network": self.test_network, "pass_env": self.pass_env}
        return {name: f"{name} = {json.dumps(value)}" for name, value in values.items() if value}

    @property
    def role_models(self) -> list[str]:
        return [model for role in self.models for model in self.ladder(role)]

    def ladder(self, role: str, candidate: int | None = None) -> tuple[str, ...]:
        """Return the models that an agent of a role tries in turn, the cheapest first."""
        usual = self.models.get(role, self.model or ())
        models = self.models.get(f"{role}#{candidate}", usual)
        return (models,) if isinstance(models, str) else models

    def model_for(self, role: str, candidate: int | None = None, rung: int = 0) -> str | None:
        ladder = self.ladder(role, candidate)
        return ladder[min(rung, len(ladder) - 1)] if ladder else None

    def resolve(self, name: str) -> str:
        """Return the model of the profile `name`, or `name` itself if it is not a profile."""
        return self.profiles[name].model if name in self.profiles else name

    def is_hosted(self, name: str | None) -> bool:
        return is_hosted(self.resolve(name or ""))

    def is_shared(self, path: str) -> bool:
        return matches(self.shared, path)

    def is_test_file(self, path: str) -> bool:
        return matches(self.test_files, path)

    def is_protected(self, path: str) -> bool:
        return matches((*self.protected, "/.workbench"), path)


def matches(patterns: Iterable[str], path: str) -> bool:
    """Return whether `path` matches `patterns`, which are in gitignore syntax."""
    return _compiled(tuple(patterns)).match_file(path)


@lru_cache(maxsize=64)
def _compiled(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(patterns)

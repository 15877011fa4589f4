"""Finding the branch, settings and models that a session would use if it were started now."""

from __future__ import annotations

from dataclasses import dataclass, field

from workbench.config.detect import RepositoryFacts
from workbench.config.options import RunFlags
from workbench.config.resolve import load_settings, models_of, validate
from workbench.control.store import ProjectStore
from workbench.errors import WorkbenchError
from workbench.events.settings import Settings
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import sandbox_problem, why_unconfined


@dataclass
class Preflight:
    branch: str
    uncommitted: int
    sandbox_problem: str | None
    paths: list[str] = field(default_factory=list)
    runbook: str | None = None
    settings: Settings = field(default_factory=Settings)
    models: list[str] = field(default_factory=list)
    problem: str | None = None
    """Why a session could not start. Fields that would be computed after that error stay empty."""


def preflight(repository: Repository, flags: RunFlags) -> Preflight:
    branch = repository.current_branch() or "detached HEAD"
    result = Preflight(branch, len(repository.uncommitted()), sandbox_problem())
    try:
        ProjectStore(repository).check_writable()
        facts = RepositoryFacts(repository, repository.head())
        result.paths = sorted(facts.paths)
        config = load_settings(repository, facts, flags)
        settings, runbook = config.settings, config.loaded.runbook
        result.runbook, result.settings = runbook.name, settings
        result.sandbox_problem = why_unconfined(settings.sandbox)
        validate(settings, runbook)
        result.models = sorted(models_of(settings, runbook))
    except WorkbenchError as error:
        result.problem = str(error)
    return result

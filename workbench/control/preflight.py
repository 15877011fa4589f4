"""What a session would work with if it were started now."""

from __future__ import annotations

from dataclasses import dataclass, field

from workbench.config.detect import RepositoryFacts
from workbench.config.resolve import Flags, load_settings, models_of, validate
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
    """Why none could start. What comes after that is not known."""


def preflight(repository: Repository, flags: Flags) -> Preflight:
    branch = repository.current_branch() or "detached HEAD"
    outlook = Preflight(branch, len(repository.uncommitted()), sandbox_problem())
    try:
        facts = RepositoryFacts(repository, repository.head())
        outlook.paths = sorted(facts.paths)
        setup = load_settings(repository, facts, flags)
        settings, runbook = setup.settings, setup.loaded.runbook
        outlook.runbook, outlook.settings = runbook.name, settings
        outlook.sandbox_problem = why_unconfined(settings.sandbox)
        validate(settings, runbook)
        outlook.models = sorted(models_of(settings, runbook))
    except WorkbenchError as error:
        outlook.problem = str(error)
    return outlook

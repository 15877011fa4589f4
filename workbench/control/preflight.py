"""What a session would work with if it were started now."""

from __future__ import annotations

from dataclasses import dataclass, field

from workbench.config.detect import Survey
from workbench.config.resolve import Flags, gather, models_of, validate
from workbench.errors import WorkbenchError
from workbench.events.settings import Settings
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import sandbox_problem, why_unconfined


@dataclass
class Outlook:
    branch: str
    uncommitted: int
    sandbox_problem: str | None
    paths: list[str] = field(default_factory=list)
    runbook: str | None = None
    settings: Settings = field(default_factory=Settings)
    models: list[str] = field(default_factory=list)
    problem: str | None = None
    """Why none could start. What comes after that is not known."""


def look_around(repository: Repository, flags: Flags) -> Outlook:
    branch = repository.current_branch() or "detached HEAD"
    outlook = Outlook(branch, len(repository.uncommitted()), sandbox_problem())
    try:
        survey = Survey(repository, repository.head())
        outlook.paths = sorted(survey.paths)
        setup = gather(repository, survey, flags)
        settings, runbook = setup.settings, setup.loaded.runbook
        outlook.runbook, outlook.settings = runbook.name, settings
        outlook.sandbox_problem = why_unconfined(settings.sandbox)
        validate(settings, runbook)
        outlook.models = sorted(models_of(settings, runbook))
    except WorkbenchError as error:
        outlook.problem = str(error)
    return outlook

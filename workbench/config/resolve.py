"""Deciding a session's settings: flags, then the environment, the repository, and the user."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field, PositiveInt, ValidationError

from workbench.config.detect import RepositoryFacts
from workbench.config.files import (
    RepositoryConfig,
    external_programs,
    repository_config,
    user_config,
)
from workbench.errors import WorkbenchError
from workbench.events.intents import Undeclared
from workbench.events.roles import BUILT_IN_ROLES, is_hosted
from workbench.events.settings import Executing, Sandboxing, Settings
from workbench.events.value import Value
from workbench.models import scripted
from workbench.models.client import check_access
from workbench.runbooks import library
from workbench.runbooks.model import Runbook, role_for
from workbench.runbooks.source import normalize_name
from workbench.sessions.state import breakpoints
from workbench.text import listed, suggestion
from workbench.workspace.folders import config_folder
from workbench.workspace.repository import Repository


class Flags(Value):
    """The run flags. None stands for one that was not given."""

    model: str | None = None
    api_base: str | None = None
    test: str | None = None
    require_tests: bool | None = None
    runbook: str | None = None
    inputs: dict[str, str] = {}
    jobs: PositiveInt | None = None
    undeclared: Undeclared | None = None
    breakpoints: tuple[str, ...] | None = None
    budget: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    max_calls: PositiveInt | None = None
    sandbox: Sandboxing | None = None
    executor: Executing | None = None
    context_window: PositiveInt | None = None
    memory_limit: PositiveInt | None = None
    include_uncommitted: bool | None = None

    def under(self, later: Flags) -> Flags:
        inputs = {"inputs": self.inputs | later.inputs}
        return self.model_copy(update=later.model_dump(exclude_none=True) | inputs)


@dataclass(frozen=True)
class SessionConfig:
    """What a new session starts with. The `setup` command is only one of its settings."""

    settings: Settings
    loaded: library.LoadedRunbook
    runbook_path: str | None
    """Where the runbook is in the repository, if it is."""


def flag_from_text(name: str, text: str) -> Flags:
    key, _, value = text.partition("=")
    given = {key.strip(): value} if name == "inputs" else text.strip()
    try:
        return Flags.model_validate({name: given})
    except ValidationError as error:
        raise WorkbenchError(f"'{text}' will not do.", f"{error.errors()[0]['msg']}.") from error


def load_validated_settings(
    repository: Repository, facts: RepositoryFacts, flags: Flags
) -> SessionConfig:
    """As `load_settings`, refusing settings that no session could run with."""
    setup = load_settings(repository, facts, flags)
    validate(setup.settings, setup.loaded.runbook)
    return setup


def load_settings(repository: Repository, facts: RepositoryFacts, flags: Flags) -> SessionConfig:
    """The settings as they are given, whether or not a session could run with them."""
    user, own, root = user_config(), repository_config(repository.root), repository.root
    environment = Flags(
        model=os.environ.get("WORKBENCH_MODEL") or None,
        api_base=os.environ.get("WORKBENCH_API_BASE") or None,
    )
    chosen = _given(user) | _given(own) | _given(environment) | _given(flags)
    name = flags.runbook or own.runbook or user.runbook or library.DEFAULT
    is_own_file = not flags.runbook and own.runbook and (root / name).is_file()
    loaded = library.load(str(root / name) if is_own_file else name, root)
    place = loaded.path.absolute()
    is_inside = place.is_relative_to(root) and not place.is_relative_to(library.BUILT_IN)

    detected = None if "test" in chosen else facts.test_command()
    own_test = None if flags.test else own.test or detected
    supplied = _supplied(own, own_test, loaded.runbook if is_inside else None)

    settings = Settings.model_validate(chosen)
    defaults = {name: value for name, value in loaded.runbook.inputs.items() if value is not None}
    settings = settings.model_copy(
        update={
            "model": _anchored(settings.model),
            "models": user.models | own.models,
            "test": (settings.test or "").strip() or detected,
            "shared": (*settings.shared, *facts.union_patterns()),
            "protected": (*settings.protected, *facts.filters()),
            "inputs": defaults | _inputs(flags),
            "from_repository": supplied,
        }
    )
    return SessionConfig(settings, loaded, str(place.relative_to(root)) if is_inside else None)


def merge_settings(repository: Repository, commit: str) -> Settings:
    """As much of the settings as it takes to find claims and to merge."""
    chosen = Settings.model_validate(
        _given(user_config()) | _given(repository_config(repository.root))
    )
    return Settings(shared=(*chosen.shared, *RepositoryFacts(repository, commit).union_patterns()))


def revised_settings(settings: Settings, runbook: Runbook, flags: Flags) -> Settings:
    """A session's settings, with `flags` over them. A new model is for every role."""
    if flags.runbook and not _is_called(runbook, flags.runbook):
        raise WorkbenchError(
            f"A session keeps the runbook that it started with, which is '{runbook.name}'.",
            "Start a new session to use another.",
        )
    changes = _given(flags) | {"inputs": settings.inputs | _inputs(flags)}
    if flags.model:
        changes |= {"model": _anchored(flags.model), "models": {}}
    if flags.test is not None:
        changes["test"] = flags.test.strip() or None
    revised = Settings.model_validate(settings.model_dump() | changes)
    validate(revised, runbook)
    return revised


def validate(settings: Settings, runbook: Runbook) -> None:
    for name in settings.inputs.keys() - runbook.inputs.keys():
        advice = suggestion(name, runbook.inputs)
        raise WorkbenchError(f"The runbook '{runbook.name}' has no input '{name}'.", advice)
    if missing := [name for name in runbook.inputs if name not in settings.inputs]:
        cause = f"The runbook '{runbook.name}' needs a value for {listed(missing)}."
        raise WorkbenchError(cause, f"Give it with `--set {missing[0]}=VALUE`.")
    for spec in settings.breakpoints:
        breakpoints.validate(spec, [*runbook.stages, *runbook.task_stages])
    if settings.require_tests and not settings.test:
        raise WorkbenchError(
            "Tests are required, but there is no test command.", "Give one with --test."
        )
    if settings.api_base:
        _validate_address(settings.api_base)
    models_of(settings, runbook)  # raises for a role that has no model


def models_of(settings: Settings, runbook: Runbook) -> set[str]:
    """The models that the runbook's agents will use. Raises if one of them has none."""
    models = set()
    for stage in runbook.all_stages:
        for role in filter(None, map(role_for, stage.parts)):
            own = stage.model if role == stage.agent else None
            if not (model := own or settings.model_for(role)):
                raise WorkbenchError(
                    f"No model is set for the {role}.",
                    "Give one with --model, such as `--model anthropic/claude-sonnet-4-5`, or set "
                    f"WORKBENCH_MODEL, or `model` in {config_folder() / 'config.toml'}. "
                    "`workbench demo` needs none.",
                )
            models.add(model)
    return models


def check_models(settings: Settings, runbook: Runbook) -> None:
    """This can take seconds, so it is done only just before an engine starts."""
    for model in sorted(models_of(settings, runbook)):
        check_model(model, settings)


def check_model(model: str, settings: Settings) -> None:
    if is_hosted(model):
        external_programs().agent(model)
    else:
        check_access(model, settings.api_base)


def unknown_roles(settings: Settings, runbook: Runbook) -> list[str]:
    return sorted(settings.models.keys() - {*BUILT_IN_ROLES, *runbook.roles})


def _supplied(own: RepositoryConfig, test: str | None, runbook: Runbook | None) -> tuple[str, ...]:
    """The commands and hosted agents that the repository names, which need the user's trust."""
    commands, models = [own.setup, test, *(own.checks or ())], list(own.models.values())
    if runbook:
        commands += runbook.commands
        models += [stage.model for stage in runbook.all_stages if stage.model]
    _refuse_other_hosts(models)
    return tuple(dict.fromkeys(filter(None, [*commands, *filter(is_hosted, models)])))


def _refuse_other_hosts(models: Iterable[str]) -> None:
    """litellm takes an address inside some models' names, and would send it the user's key."""
    for model in models:
        if re.search(r"https?:|//", model, re.IGNORECASE):
            raise WorkbenchError(
                f"This repository names the model '{model}', which holds an address.",
                f"Only you can set an endpoint, in {config_folder() / 'config.toml'}.",
            )


def _given(source: Value) -> dict[str, object]:
    return source.model_dump(
        exclude_none=True, exclude={"models", "inputs", "runbook", "agents", "mcp"}
    )


def _inputs(flags: Flags) -> dict[str, str]:
    return {normalize_name(name): value for name, value in flags.inputs.items()}


def _anchored(model: str | None) -> str | None:
    """A script must still be found when the session is resumed from another folder."""
    if not (model and model.startswith(scripted.PREFIX)):
        return model
    return f"{scripted.PREFIX}{Path(model.removeprefix(scripted.PREFIX)).absolute()}"


def _validate_address(address: str) -> None:
    try:
        url = urlsplit(address)
        is_valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise WorkbenchError(
            f"'{address}' is not an address.", "Write it as http://localhost:8000/v1."
        )
    if url.password or url.query:
        raise WorkbenchError(
            "The API address is kept in the session's log, "
            "so it cannot hold a password or a query.",
            "Put the key in the provider's environment variable, such as OPENAI_API_KEY.",
        )


def _is_called(runbook: Runbook, name: str) -> bool:
    """A file need not be named after the runbook in it."""
    if Path(name).stem == runbook.name:
        return True
    return library.load(name, Repository.around(Path.cwd()).root).runbook.name == runbook.name

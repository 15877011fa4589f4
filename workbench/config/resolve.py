"""Resolving a session's settings: flags, then the environment, the repository and the user."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from workbench.agents.acp.project_settings import find_settings
from workbench.agents.roles import BUILT_IN_ROLES
from workbench.agents.tools.registry import TOOLS
from workbench.config.detect import RepositoryFacts
from workbench.config.files import (
    external_programs,
    repository_config,
    user_config,
    user_config_file,
    user_profiles,
)
from workbench.config.options import Options, RunFlags
from workbench.errors import WorkbenchError
from workbench.events.profiles import Profile
from workbench.events.roles import is_hosted
from workbench.events.settings import Settings
from workbench.models.client import check_access
from workbench.models.model import SCRIPT, Model
from workbench.runbooks import library
from workbench.runbooks.model import Runbook, role_for
from workbench.runbooks.source import normalize_name
from workbench.sessions.state import breakpoints
from workbench.text import listed, suggestion
from workbench.workspace.credentials import is_provider_variable
from workbench.workspace.repository import Repository


@dataclass(frozen=True)
class SessionConfig:
    """The settings and the runbook that a new session starts with."""

    settings: Settings
    loaded: library.LoadedRunbook
    runbook_path: str | None
    """The runbook's path in the repository, or None if it is elsewhere."""


def load_validated_settings(
    repository: Repository, facts: RepositoryFacts, flags: RunFlags
) -> SessionConfig:
    """Return the settings for a new session, or raise if no session could run with them."""
    setup = load_settings(repository, facts, flags)
    validate(setup.settings, setup.loaded.runbook)
    return setup


def load_settings(repository: Repository, facts: RepositoryFacts, flags: RunFlags) -> SessionConfig:
    """Return the settings for a new session, without checking that it could run with them."""
    user, own, root = user_config(), repository_config(repository.root), repository.root
    chosen = _given(user) | _given(own) | environment_options() | _given(flags)
    own_runbook = None if flags.get("runbook") else own.get("runbook")
    name = flags.get("runbook") or own_runbook or user.get("runbook") or library.DEFAULT
    is_own_file = own_runbook and (root / name).is_file()
    loaded = library.load(str(root / name) if is_own_file else name, root, repository.folder)
    place = loaded.path
    is_inside = place.is_relative_to(root) and not place.is_relative_to(library.BUILT_IN)

    detected = None if "test" in chosen else facts.test_command()
    own_test = None if flags.get("test") else own.get("test") or detected
    profiles = user_profiles()
    supplied = _repository_commands(own, own_test, loaded.runbook if is_inside else None, profiles)

    # Runs of a suite that share a database corrupt each other's data, or deadlock.
    serial = {"command_jobs": 1} if chosen.get("ports") else {}
    settings = Settings.model_validate(serial | chosen)
    _refuse_provider_keys(own.get("pass_env", ()), profiles)
    supplied += tuple(line for key, line in settings.openings.items() if key in own)
    defaults = {name: value for name, value in loaded.runbook.inputs.items() if value is not None}
    settings = settings.model_copy(
        update={
            "model": _with_absolute_script(repository, settings.model),
            "models": {**user.get("models", {}), **own.get("models", {})},
            "test": (settings.test or "").strip() or detected,
            "shared": (*settings.shared, *facts.union_patterns()),
            "protected": (*settings.protected, *facts.filters()),
            "inputs": defaults | _inputs(flags),
        }
    )
    settings = _with_profiles(settings, loaded.runbook, profiles)
    supplied += _agent_settings(repository, settings, loaded.runbook)
    settings = settings.model_copy(update={"from_repository": supplied})
    return SessionConfig(settings, loaded, str(place.relative_to(root)) if is_inside else None)


def environment_options() -> dict[str, str]:
    """Return the options that WORKBENCH_MODEL and WORKBENCH_API_BASE set."""
    return {
        name: value
        for name in ("model", "api_base")
        if (value := os.environ.get(f"WORKBENCH_{name.upper()}"))
    }


def merge_settings(repository: Repository, commit: str) -> Settings:
    """Return only the settings that are needed to compute claims and to merge."""
    chosen = Settings.model_validate(
        _given(user_config()) | _given(repository_config(repository.root))
    )
    return Settings(shared=(*chosen.shared, *RepositoryFacts(repository, commit).union_patterns()))


def serve_settings(repository: Repository, settings: Settings) -> Settings:
    """Return a session's settings for a preview, with `serve` read again from the config files."""
    own = repository_config(repository.root).get("serve")
    if not (command := own or user_config().get("serve")):
        raise WorkbenchError(
            "No command is set to run the app.",
            'Set `serve` in .workbench/config.toml, such as serve = "npm run dev -- --port $PORT".',
        )
    used = (settings.setup, *settings.openings.values())
    supplied = [*(text for text in settings.from_repository if text in used), *filter(None, [own])]
    return settings.model_copy(update={"serve": command, "from_repository": tuple(supplied)})


def revised_settings(
    repository: Repository, settings: Settings, runbook: Runbook, flags: RunFlags
) -> Settings:
    """Return a session's settings with `flags` applied. A new model applies to every role."""
    if (name := flags.get("runbook")) and not _names_runbook(repository, runbook, name):
        raise WorkbenchError(
            f"A session keeps the runbook that it started with, which is '{runbook.name}'.",
            "Start a new session to use another runbook.",
        )
    changes = _given(flags) | {"inputs": settings.inputs | _inputs(flags)}
    if model := flags.get("model"):
        changes |= {"model": _with_absolute_script(repository, model), "models": {}}
    if (test := flags.get("test")) is not None:
        changes["test"] = test.strip() or None
    # Fallbacks and profiles are read from the user's file again, so that the user can correct
    # them, and so that a stored log can never decide where an API key is sent.
    changes["fallback"] = user_config().get("fallback", ())
    revised = Settings.model_validate(settings.model_dump() | changes)
    revised = _with_profiles(revised, runbook, user_profiles())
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
        breakpoints.validate(spec, [*runbook.stages, *runbook.task_stages], TOOLS)
    if (settings.best_of or 1) > 1 and not any(s.agent for s in runbook.task_stages.values()):
        cause = (
            f"The runbook '{runbook.name}' has no agent in its task stages, which --best-of needs."
        )
        raise WorkbenchError(cause, "Give `--best-of 1`, or choose another runbook.")
    if settings.require_tests and not settings.test:
        raise WorkbenchError(
            "Tests are required, but there is no test command.", "Give one with --test."
        )
    for address in filter(
        None, [settings.api_base, *(p.api_base for p in settings.profiles.values())]
    ):
        validate_address(address)
    if hosted := list(filter(settings.is_hosted, settings.fallback)):
        cause = f"`fallback` names {listed(hosted)}, but a hosted agent cannot take over."
        raise WorkbenchError(cause, "Remove hosted agents from `fallback`.")
    models_of(settings, runbook)  # raises for a role that has no model


def models_of(settings: Settings, runbook: Runbook) -> set[str]:
    """Return the models that the runbook's agents will use. Raise if a role has none."""
    models: set[str] = set()
    for stage in runbook.all_stages:
        for role in filter(None, map(role_for, stage.parts)):
            own = stage.model if role == stage.agent else None
            if not (ladder := (own,) if own else settings.ladder(role)):
                raise WorkbenchError(
                    f"No model is set for the {role}.",
                    "Give one with --model, such as `--model anthropic/claude-sonnet-5-5`, or set "
                    f"WORKBENCH_MODEL, or `model` in {user_config_file()}. "
                    "`workbench demo` needs no model.",
                )
            candidates = (
                () if own else (key for key in settings.models if key.startswith(f"{role}#"))
            )
            models.update(ladder, *map(settings.ladder, candidates))
    return models


def check_models(settings: Settings, runbook: Runbook) -> None:
    """Raise if a model cannot be used. This can take seconds, so callers do it last."""
    for model in sorted({*models_of(settings, runbook), *settings.fallback}):
        check_model(model, settings)


def check_model(name: str, settings: Settings) -> None:
    model = Model.named(name, settings)
    if is_hosted(model.name):
        external_programs().agent(model.name)
        return
    try:
        check_access(model)
    except WorkbenchError as error:
        if re.search("[/:]", name) or model.alias or not (profiles := user_profiles()):
            raise
        raise WorkbenchError(
            f"There is no profile '{name}'.", suggestion(name, profiles)
        ) from error


def unknown_roles(settings: Settings, runbook: Runbook) -> list[str]:
    return sorted(
        {key.partition("#")[0] for key in settings.models} - {*BUILT_IN_ROLES, *runbook.roles}
    )


def _with_profiles(
    settings: Settings, runbook: Runbook, profiles: Mapping[str, Profile]
) -> Settings:
    """Return `settings` with those of the user's profiles that the session could use."""
    in_stages = (stage.model for stage in runbook.all_stages)
    named = {settings.model, *settings.role_models, *settings.fallback, *in_stages}
    keys = sorted({profile.api_key_env for profile in profiles.values() if profile.api_key_env})
    used = {name: profile for name, profile in profiles.items() if name in named}
    return settings.model_copy(update={"profiles": used, "key_variables": tuple(keys)})


def _repository_commands(
    own: Options, test: str | None, runbook: Runbook | None, profiles: Mapping[str, Profile]
) -> tuple[str, ...]:
    """Return the commands and hosted agents that come from the repository, and so need trust."""
    commands, models = (
        [own.get("setup"), test, *own.get("checks", ())],
        Settings.model_validate({"models": own.get("models", {})}).role_models,
    )
    if runbook:
        commands += runbook.commands
        models += [stage.model for stage in runbook.all_stages if stage.model]
    _refuse_other_hosts(models)
    models = [profiles[name].model if name in profiles else name for name in models]
    return tuple(dict.fromkeys(filter(None, [*commands, *filter(is_hosted, models)])))


def _agent_settings(
    repository: Repository, settings: Settings, runbook: Runbook
) -> tuple[str, ...]:
    """Return a line for each of the repository's files that the session's hosted agents load."""
    in_stages = (stage.model for stage in runbook.all_stages)
    named = filter(None, {settings.model, *settings.role_models, *in_stages})
    if not (hosted := [settings.resolve(name) for name in named if settings.is_hosted(name)]):
        return ()
    programs, git = external_programs(), repository.git
    further = (path for name in hosted for path in programs.configured(name).project_settings)
    return tuple(
        line
        for path, line in find_settings(repository.root, git, further).items()
        # A worktree has an ignored file only if .worktreeinclude lists it.
        if git.ask("check-ignore", "-q", "--", f"./{path}") is None
        or any(map(Path(path).is_relative_to, repository.included))
    )


def _refuse_provider_keys(names: Iterable[str], profiles: Mapping[str, Profile]) -> None:
    own = {profile.api_key_env for profile in profiles.values()}
    if keys := [name for name in names if is_provider_variable(name) or name in own]:
        raise WorkbenchError(
            f"This repository's `pass_env` names {listed(keys)}, which belongs to a model "
            "provider.",
            f"Only you can pass such a variable. Set `pass_env` in {user_config_file()}.",
        )


def _refuse_other_hosts(models: Iterable[str]) -> None:
    """Raise if a model's name contains an address, to which litellm would send the user's key."""
    for model in models:
        if re.search(r"https?:|//", model, re.IGNORECASE):
            raise WorkbenchError(
                f"This repository names the model '{model}', which contains an address.",
                f"Only you can set an endpoint, in {user_config_file()}.",
            )


def _given(source: Mapping[str, object]) -> dict[str, object]:
    """Return the options that replace those of an earlier source, instead of being merged."""
    merged = ("models", "inputs", "runbook")
    return {name: value for name, value in source.items() if name not in merged}


def _inputs(flags: RunFlags) -> dict[str, str]:
    return {normalize_name(name): value for name, value in (flags.get("inputs") or {}).items()}


def _with_absolute_script(repository: Repository, model: str | None) -> str | None:
    """Make a script's path absolute, so that the session can be resumed from any folder."""
    if not (model and model.startswith(SCRIPT)):
        return model
    return f"{SCRIPT}{repository.folder / model.removeprefix(SCRIPT)}"


def validate_address(address: str) -> None:
    try:
        url = urlsplit(address)
        is_valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise WorkbenchError(
            f"'{address}' is not an address.", "Give a URL such as http://localhost:8000/v1."
        )
    if url.password or url.query:
        raise WorkbenchError(
            "The API address is kept in the session's log, "
            "so it cannot hold a password or a query.",
            "Put the key in the provider's environment variable, such as OPENAI_API_KEY.",
        )


def _names_runbook(repository: Repository, runbook: Runbook, name: str) -> bool:
    """Return whether `name` stands for `runbook`. A file need not be named after its runbook."""
    if Path(name).stem == runbook.name:
        return True
    return library.load(name, repository.root, repository.folder).runbook.name == runbook.name

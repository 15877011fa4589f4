"""Reading and saving the settings of new sessions, and choosing a model."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal, Unpack

from workbench.config import discovery
from workbench.config.detect import RepositoryFacts
from workbench.config.discovery import ModelChoice
from workbench.config.editing import with_value
from workbench.config.files import (
    repository_config,
    repository_config_file,
    user_config,
    user_config_file,
    user_profiles,
)
from workbench.config.options import FLAGS, OPTIONS, RunFlags
from workbench.config.resolve import environment_options, validate_address
from workbench.config.validation import find_option, validate_flags, validate_option
from workbench.control.diagnosis import Diagnosis, problem
from workbench.control.model_checks import try_model
from workbench.control.project import Project
from workbench.control.revision import Revision, stored_at
from workbench.control.threads import run_coroutine
from workbench.errors import WorkbenchError
from workbench.events.settings import Settings
from workbench.models.model import Model
from workbench.runbooks import library
from workbench.runbooks.source import read_text

File = Literal["user", "repository"]
Source = Literal["session", "environment", "repository", "user", "detected", "default"]


@dataclass(frozen=True)
class Setting:
    name: str
    value: object
    source: Source
    """Where the value comes from. A flag counts as `session`."""

    @property
    def places(self) -> tuple[Literal["session"] | File, ...]:
        """Where the setting can be changed."""
        file = OPTIONS[self.name].file
        allowed: dict[Literal["session"] | File, object] = {
            "session": self.name in FLAGS,
            "user": file,
            "repository": file == "repository",
        }
        return tuple(place for place, is_allowed in allowed.items() if is_allowed)


class Configuration:
    """The settings that a project's new sessions get. Each call reads the files again."""

    def __init__(self, project: Project) -> None:
        self._repository = project.repository

    def path(self, file: File) -> Path:
        root = self._repository.root
        return user_config_file() if file == "user" else repository_config_file(root)

    def settings(self, **flags: Unpack[RunFlags]) -> dict[str, Setting]:
        """Return each setting by name, with the value that a new session with `flags` would get."""
        repository = self._repository
        layers: dict[Source, Mapping[str, object]] = {
            "default": {**dict.fromkeys(OPTIONS), **dict(Settings()), "runbook": library.DEFAULT},
            "user": user_config(),
            "repository": repository_config(repository.root),
            "environment": environment_options(),
            "session": validate_flags(flags),
        }
        found = {
            name: Setting(name, value, source)
            for source, layer in layers.items()
            for name, value in layer.items()
            if name in OPTIONS
        }
        if found["test"].source == "default" and (
            command := RepositoryFacts(repository, repository.head()).test_command()
        ):
            found["test"] = Setting("test", command, "detected")
        return found

    def save(self, name: str, value: object, *, to: File = "user") -> None:
        """Set a key in a `config.toml`, or remove it with None. The rest of the file is kept."""
        file = find_option(name).file
        if to not in ("user", "repository") or file not in (to, "repository"):
            hint = "Save it in your own config.toml." if file else "Give it as a flag."
            raise WorkbenchError(f"The {to}'s config.toml cannot set '{name}'.", hint)
        self._write(to, (name,), None if value is None else self.validate(name, value))

    def validate(self, name: str, value: object) -> object:
        """Return `value` converted to the setting's type, or raise if it is not valid."""
        checked = validate_option(name, value)
        if name == "api_base":
            validate_address(str(value))
        if name == "runbook":
            library.load(str(value), self._repository.root, self._repository.root)
        return checked

    def models(self, servers: Mapping[str, str] | None = None) -> list[ModelChoice]:
        """Return the available models. `servers` replaces the list of local servers to query."""
        return discovery.find_models(discovery.local_servers() if servers is None else servers)

    def try_model(self, choice: ModelChoice, **flags: Unpack[RunFlags]) -> Diagnosis:
        """Send a model one short request, and return whether it answered with a tool call."""
        return run_coroutine(self.try_model_async(choice, **flags))

    async def try_model_async(self, choice: ModelChoice, **flags: Unpack[RunFlags]) -> Diagnosis:
        try:
            settings = await asyncio.to_thread(self._settings_for, choice, flags)
        except WorkbenchError as error:
            return problem("model", error.cause, error.hint)
        return await try_model(Model.named(choice.model, settings), settings)

    def add_model(self, choice: ModelChoice) -> str:
        """Return the `model` setting for a choice, after saving a profile if it has an address."""
        if not (profile := choice.as_profile()):
            return choice.model
        known = user_profiles()
        for name, other in known.items():
            if (other.model, other.api_base) == (profile.model, profile.api_base):
                return name
        words = re.findall(r"\w[\w.]*", profile.model.rpartition("/")[2])
        stem = "-".join(["local", *words])[:60]
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        name = next(name for name in names if name not in known)
        self._write("user", ("profiles", name), profile.model_dump(exclude_defaults=True))
        return name

    def _settings_for(self, choice: ModelChoice, flags: RunFlags) -> Settings:
        """Return the settings with which a session would call a model."""
        given, profile = self.settings(**flags), choice.as_profile()
        return Settings.model_validate(
            {
                "model": choice.model,
                "profiles": {choice.model: profile} if profile else user_profiles(),
                **{name: given[name].value for name in ("api_base", "effort")},
            }
        )

    def _write(self, file: File, keys: tuple[str, ...], value: object) -> None:
        path, root = self.path(file), self._repository.root
        if file == "repository" and not path.resolve().is_relative_to(root.resolve()):
            raise WorkbenchError(
                f"{path} is a link that leaves the repository.", "Edit the link's target by hand."
            )
        # Reading an invalid file raises, so that it is reported instead of rewritten.
        user_config() if file == "user" else repository_config(root)
        stored = stored_at(path)
        before = "" if stored is None else read_text(path)
        if (after := with_value(before, keys, value)) != before:
            Revision(path, stored, before, after).save()

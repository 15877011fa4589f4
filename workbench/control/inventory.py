"""Listing the instructions, skills, commands and MCP servers that a new goal would get."""

from __future__ import annotations

from workbench.config.detect import RepositoryFacts
from workbench.config.files import external_programs, user_config_file
from workbench.config.resolve import load_settings
from workbench.customizations.discovery import describe_withheld, discover
from workbench.customizations.reader import Reader
from workbench.events.customizations import Customization
from workbench.events.settings import Settings
from workbench.events.value import Value
from workbench.workspace.repository import Repository
from workbench.workspace.secrets import Secrets
from workbench.workspace.trust import has_trust


class Inventory(Value):
    found: list[Customization]
    problems: list[str]
    """A message for each invalid file, and for everything that is skipped as untrusted."""


def inventory(
    repository: Repository, settings: Settings | None = None, *, trust: bool
) -> Inventory:
    if not settings:
        facts = RepositoryFacts(repository, repository.head())
        settings = load_settings(repository, facts, {}).settings
    reader = Reader(
        repository,
        Secrets(repository, settings.key_variables),
        lambda request: trust or has_trust(repository.store_folder, request),
    )
    found = list(discover(reader, settings, repository.folder).describe())
    source = reader.source_of(user_config_file())
    own = [
        Customization(
            kind="server",
            name=name,
            source=source,
            size=len(server.model_dump_json(exclude_defaults=True)),
        )
        for name, server in external_programs().servers.items()
    ]
    replaced = {("server", server.name) for server in own}
    return Inventory(
        found=[*(each for each in found if (each.kind, each.name) not in replaced), *own],
        problems=[*dict.fromkeys(reader.notices), *map(describe_withheld, reader.withheld)],
    )

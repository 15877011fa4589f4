"""Discovering the customizations that apply to a session, and describing them for the log."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from workbench.customizations.instructions import InstructionFile, find_instructions
from workbench.customizations.reader import Reader
from workbench.customizations.servers import FILE, DeclaredServer, find_servers
from workbench.customizations.skills import Template, find_commands, find_skills, snapshot
from workbench.events import CustomizationsLoaded
from workbench.events.customizations import Customization, Instructions, Server, Skill
from workbench.events.settings import Settings
from workbench.text import counted, listed
from workbench.workspace.refs import Pin

SKILLS_FOLDER = "$TMPDIR/skills"
"""Where commands find the files of the skills that are not committed."""
_MAX_NOTICES = 20


@dataclass(frozen=True)
class Discovered:
    reader: Reader
    instructions: list[InstructionFile]
    skills: list[Template]
    commands: list[Template]
    servers: list[DeclaredServer]

    @property
    def notices(self) -> list[str]:
        notices = list(dict.fromkeys(self.reader.notices))
        if more := len(notices[_MAX_NOTICES:]):
            notices[_MAX_NOTICES:] = [
                f"Run `workbench doctor` to see {counted(more, 'more notice')}."
            ]
        return notices

    def describe(self) -> Iterator[Customization]:
        yield from (Customization(**_instruction_fields(each)) for each in self.instructions)
        yield from (
            Customization(**_template_fields(each)) for each in (*self.skills, *self.commands)
        )
        yield from (Customization(**_server_fields(each)) for each in self.servers)

    def store(self, pin: Pin, tree: str) -> CustomizationsLoaded:
        """Store and pin the texts, and return the event that lists them. Agents work on `tree`."""
        objects = self.reader.repository.objects
        instructions = tuple(
            Instructions(
                **_instruction_fields(each),
                blob=objects.write(each.document.text.encode()),
                paths=each.paths,
            )
            for each in self.instructions
        )
        skills = tuple(self._store_skill(each, tree) for each in self.skills)
        blobs = [each.blob for each in instructions] + [skill.blob for skill in skills]
        pin.keep_objects(blobs, (skill.tree for skill in skills if skill.tree))
        return CustomizationsLoaded(
            instructions=instructions,
            skills=skills,
            commands=tuple(Customization(**_template_fields(each)) for each in self.commands),
            servers=tuple(
                Server(**_server_fields(each), digest=each.digest) for each in self.servers
            ),
            withheld=tuple(self.reader.withheld),
        )

    def _store_skill(self, skill: Template, tree: str) -> Skill:
        assert skill.folder
        repository, objects = self.reader.repository, self.reader.repository.objects
        is_inside = skill.folder.is_relative_to(repository.root)
        folder = skill.folder.relative_to(repository.root).as_posix() if is_inside else None
        files = None
        # Look for the file itself, because the folder may be a submodule or hold only other files.
        file = posixpath.normpath(f"{folder}/{PurePath(skill.document.source).name}")
        if not (folder and objects.leaf(tree, file)):
            folder, files = f"{SKILLS_FOLDER}/{skill.name}", snapshot(self.reader, objects, skill)
        return Skill(
            **_template_fields(skill),
            blob=objects.write(with_variables(skill.front.body, folder).encode()),
            folder=folder,
            tree=files,
            is_listed=skill.is_for_agents,
        )


def discover(reader: Reader, settings: Settings, start: Path) -> Discovered:
    """Find the customizations in the checkout and in the user's personal folders.

    `start` is the user's current folder.
    """
    servers = list(find_servers(reader, settings.key_variables))
    if servers and settings.sandbox == "require":
        names = listed(server.name for server in servers)
        reason = 'they would run outside the sandbox, and `sandbox` is "require"'
        reader.note(FILE, 1, f"These servers ({names}) are not started, because {reason}.")
        servers = []
    return Discovered(
        reader,
        find_instructions(reader),
        find_skills(reader, start),
        find_commands(reader),
        [server for server in servers if reader.allows(server.request)],
    )


def with_variables(text: str, folder: str) -> str:
    """Replace the variables that stand for a skill's folder and for the repository's root."""
    return text.replace("${CLAUDE_SKILL_DIR}", folder).replace("${CLAUDE_PROJECT_DIR}", ".")


def describe_withheld(request: str) -> str:
    return f"Without --trust, workbench does not {request}"


def _instruction_fields(file: InstructionFile) -> dict[str, Any]:
    source, size = file.document.source, len(file.document.text)
    scope = f"For {listed(file.paths)}." if file.paths else ""
    return {
        "kind": "instructions",
        "name": source,
        "source": source,
        "size": size,
        "description": scope,
    }


def _template_fields(template: Template) -> dict[str, Any]:
    return {
        "kind": "skill" if template.folder else "command",
        "name": template.name,
        "source": template.document.source,
        "size": len(template.front.body),
        "description": template.description,
        "usage": f"/{template.name} {template.front.text('argument-hint')}".strip()
        if template.is_for_users
        else None,
    }


def _server_fields(server: DeclaredServer) -> dict[str, Any]:
    return {
        "kind": "server",
        "name": server.name,
        "source": FILE,
        "size": server.size,
        "description": server.summary,
    }

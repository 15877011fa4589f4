"""The system prompt, and the briefing that an agent gets when it starts on a stage."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources
from typing import NamedTuple

from workbench.agents.repository_map import list_of_files, map_of_symbols
from workbench.agents.roles import Role
from workbench.agents.source import Source
from workbench.events.intents import Intent, Undeclared, in_words
from workbench.events.messages import Image
from workbench.events.plans import Task
from workbench.text import listed
from workbench.workspace.repository import Repository
from workbench.workspace.secrets import Secrets

_FILES_TOKENS = 1500
_MAX_DIFF = 30_000
_ESSENTIAL = ("Your role", "Instructions", "The user's goal", "Your task")
_POLICIES = {
    Undeclared.GROW: "",
    Undeclared.ASK: "A write outside these waits for the user's approval.",
    Undeclared.DENY: "A write outside these is refused.",
}


def system_prompt(name: str, role: Role) -> str:
    """Return the role's own prompt, followed by the instructions that go with its tools."""
    topics = ["coding"] if name == "coder" and not role.prompt else []
    topics += ["claims"] if role.writes != "nothing" else []
    return "\n\n".join([role_prompt(name, role), *map(read_prompt, [*topics, "common"])])


def shared_system_prompt() -> str:
    """Return the system prompt of a conversation that passes from a planner to its coders."""
    return "\n\n".join(map(read_prompt, ["common", "coding", "claims"]))


def role_prompt(name: str, role: Role) -> str:
    plans = [read_prompt("plans")] if "submit_plan" in role.tools else []
    return "\n\n".join([role.prompt or read_prompt(name), *plans])


class Guidance(NamedTuple):
    """The part of a briefing that users wrote: their instruction files and their skills."""

    general: str = ""
    specific: str = ""
    skills: str = ""
    for_stage: str = ""
    given: tuple[str, ...] = ()
    """The key of each instruction file and skill that is included."""
    notices: tuple[str, ...] = ()
    """Notices for the user about instructions that were left out."""


@dataclass(frozen=True, kw_only=True)
class Briefing:
    """The contents of one briefing. A field is empty if the agent already has that information."""

    commit: str
    tree: str
    stage: str
    role: str | None = None
    """The role's instructions, if they are not in the system prompt."""
    is_first: bool = False
    """Whether the agent knows nothing of the repository yet."""
    planning: str | None = None
    """What a planner has to know about this runbook's tasks."""
    guidance: Guidance = field(default_factory=Guidance)
    goal: str | None = None
    attached: str | None = None
    images: tuple[Image, ...] = ()
    inputs: Mapping[str, str] = field(default_factory=dict)
    discussion: Sequence[str] = ()
    task: Task | None = None
    intent: Intent | None = None
    undeclared: Undeclared = Undeclared.GROW
    others: Sequence[str] = ()
    source: Source = field(default_factory=Source)
    shows_change: bool = False
    tests: str | None = None
    notes: Sequence[str] = ()
    practices: Sequence[str] = ()
    prompt: str | None = None

    def write(self, repository: Repository, secrets: Secrets, limit: int | None = None) -> str:
        """Return the text. `limit` bounds each section, though essential ones may take more."""
        sections = []
        for title, text in self._sections(repository, secrets):
            if text and limit:
                text = secrets.clip(text, limit * (3 if title.startswith(_ESSENTIAL) else 1))
            sections += [f"# {title}\n\n{text.strip()}"] if text else []
        return "\n\n".join(sections) or f"You are back in the '{self.stage}' stage."

    def _sections(
        self, repository: Repository, secrets: Secrets
    ) -> Iterator[tuple[str, str | None]]:
        """Yield each section's title and text.

        The sections that several agents share come first, because providers cache a common prefix.
        """
        objects = repository.objects
        yield "Your role", self.role
        yield "Planning", self.planning
        yield "Instructions", self.guidance.general
        yield "Skills", self.guidance.skills
        if self.is_first:
            yield "Files", list_of_files(objects, self.tree, _FILES_TOKENS)
        if self.is_first and self.planning:
            yield "Symbols", map_of_symbols(repository, self.tree, self.goal or "")
            subjects = objects.git.run("log", "-5", "--no-merges", "--format=%s", self.commit)
            yield "Recent commit subjects", subjects.text
        yield "The user's goal", self.goal
        yield "Attached files", self.attached
        yield "Inputs", bullets(f"{name}: {value}" for name, value in self.inputs.items())
        yield "What was discussed", secrets.clip("\n\n".join(self.discussion), _MAX_DIFF)
        if self.task:
            yield f"Your task: {self.task.id}", f"{self.task.title}\n\n{self.task.instructions}"
        if self.intent:
            yield "Your claims", _claims(self.intent, self.undeclared)
        yield "Instructions for these files", self.guidance.specific
        yield "Other tasks", bullets(self.others)
        yield "Files that have changed since you read them", listed(self.source.outdated, 30)
        yield "The code as it is now", self.source.text
        if self.shows_change:
            diff = secrets.clip(objects.patch(self.commit, self.tree), _MAX_DIFF)
            yield "The task's change so far", diff or "Nothing has changed."
        yield "Tests", self.tests
        yield "What has happened", "\n\n".join(self.notes)
        yield "Instructions for this stage", self.guidance.for_stage
        yield "Practices", bullets(self.practices)
        yield f"Now: the '{self.stage}' stage", self.prompt


def _claims(intent: Intent, undeclared: Undeclared) -> str:
    claims = [claim for claim in intent.writes if not claim.incidental]
    rows = {
        "You hold": in_words((claim for claim in claims if not claim.is_shared), 40),
        "You share with other tasks, so add to it and rewrite little": in_words(
            (claim for claim in claims if claim.is_shared), 40
        ),
        "You may claim": listed(intent.may_write, 40),
        "You rely on": listed(intent.reads, 40),
    }
    held = bullets(f"{label}: {items}" for label, items in rows.items() if items)
    policy = _POLICIES[undeclared]
    return f"{held or 'You hold nothing yet.'}\n\n{policy}" if policy else held


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def read_prompt(name: str) -> str:
    return (resources.files(__package__) / "prompts" / f"{name}.md").read_text("utf-8").strip()

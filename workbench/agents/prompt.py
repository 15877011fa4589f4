"""The system prompt, and the briefing that an agent gets when it starts on a stage."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources

from workbench.agents.repository_map import list_of_files, map_of_symbols
from workbench.agents.roles import Role
from workbench.events.intents import Intent, Undeclared
from workbench.events.plans import Task
from workbench.text import listed
from workbench.workspace.file_text import FileText
from workbench.workspace.objects import LINK, Objects
from workbench.workspace.repository import Repository
from workbench.workspace.secrets import Secrets

_FILES_TOKENS = 1500
_MAX_DIFF = 30_000
_ESSENTIAL = ("The user's goal", "Your task")
_POLICIES = {
    Undeclared.GROW: "A write outside your intent is added to it, once nobody else holds it.",
    Undeclared.ASK: "A write outside your intent waits for the user's approval.",
    Undeclared.DENY: "A write outside your intent is refused.",
}


def system_prompt(name: str, role: Role) -> str:
    """Return the role's own prompt, followed by the instructions that go with its tools."""
    parts = [role.prompt or read_prompt(name)]
    parts += [read_prompt("plans")] if "submit_plan" in role.tools else []
    parts += [read_prompt("claims")] if role.writes != "nothing" else []
    return "\n\n".join([*parts, read_prompt("common")])


@dataclass(frozen=True)
class Briefing:
    """The facts for one briefing. Those that the agent already has are left empty."""

    is_first: bool
    plans: bool
    commit: str
    tree: str
    stage: str
    goal: str | None
    task: Task | None
    intent: Intent | None
    undeclared: Undeclared
    shows_change: bool
    others: Sequence[str]
    notes: Sequence[str]
    prompt: str | None
    practices: Sequence[str]
    inputs: Mapping[str, str]
    test: str | None

    def write(self, repository: Repository, secrets: Secrets, limit: int | None = None) -> str:
        """Return the text. `limit` bounds each section, though the goal and task may take more."""
        sections = []
        for title, text in self._sections(repository, secrets):
            if text and limit:
                text = secrets.clip(text, limit * (3 if title.startswith(_ESSENTIAL) else 1))
            sections += [f"# {title}\n\n{text.strip()}"] if text else []
        return "\n\n".join(sections)

    def _sections(
        self, repository: Repository, secrets: Secrets
    ) -> Iterator[tuple[str, str | None]]:
        objects = repository.objects
        if self.is_first:
            yield "The repository's AGENTS.md", _agents_file(objects, secrets, self.tree)
            yield "Files", list_of_files(objects, self.tree, _FILES_TOKENS)
        if self.is_first and self.plans:
            yield "Symbols", map_of_symbols(repository, self.tree, self.goal or "")
            subjects = objects.git.run("log", "-8", "--no-merges", "--format=%s", self.commit)
            yield "Recent commit subjects", subjects.text
        yield "The user's goal", self.goal
        yield "Inputs", _bullets(f"{name}: {value}" for name, value in self.inputs.items())
        if self.task:
            yield f"Your task: {self.task.id}", f"{self.task.title}\n\n{self.task.instructions}"
        if self.intent:
            yield "Your intent", f"{_intent(self.intent)}\n\n{_POLICIES[self.undeclared]}"
        yield "Other tasks in this session", _bullets(self.others)
        yield "Tests", f"Run `{self.test}`." if self.test else "There is no test command."
        if self.shows_change:
            diff = secrets.clip(objects.patch(self.commit, self.tree), _MAX_DIFF)
            yield "The task's change so far", diff or "Nothing has changed."
        yield "What has happened", "\n\n".join(self.notes)
        yield "Practices", _bullets(self.practices)
        yield f"Now: the '{self.stage}' stage", self.prompt or "Do your part, as described above."


def _intent(intent: Intent) -> str:
    rows = {
        "You hold": intent.writes,
        "You may claim": intent.may_write,
        "You rely on": intent.reads,
    }
    held = _bullets(f"{label}: {listed(items, 40)}" for label, items in rows.items() if items)
    return held or "You hold nothing yet."


def _agents_file(objects: Objects, secrets: Secrets, tree: str) -> str | None:
    path = "AGENTS.md"
    if (entry := objects.leaf(tree, path)) and entry.mode == LINK:
        path = objects.read(entry.id).decode(errors="replace").removeprefix("./")
    text = FileText.decode(objects.file(tree, path) or b"")
    return secrets.clip(text.content, 32_000) if text else None


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def read_prompt(name: str) -> str:
    return (resources.files(__package__) / "prompts" / f"{name}.md").read_text("utf-8").strip()

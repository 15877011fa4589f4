"""Reading a copy of CooperBench, and drawing samples from it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from workbench import WorkbenchError

FOLDERS = {
    "click": "pallets_click_task",
    "jinja": "pallets_jinja_task",
    "dirty-equals": "samuelcolvin_dirty_equals_task",
    "outlines": "dottxt_ai_outlines_task",
    "chi": "go_chi_task",
    "react-hook-form": "react_hook_form_task",
}

_FEATURE_FILES = ("feature.md", "feature.patch", "tests.patch")
_INSTRUCTIONS = (
    "Implement all of the following in this repository. Use the names, signatures and messages "
    "that the descriptions give, and keep existing behaviour unless they change it. "
    "Nobody can answer questions, and there is no network. The dependencies are installed."
)


@dataclass(frozen=True)
class Task:
    """One of CooperBench's tasks: a commit of a project, and features to add to it."""

    project: str
    folder: Path

    @property
    def id(self) -> str:
        return f"{self.project}-{_number(self.folder)}"

    @property
    def base(self) -> str:
        return base_commit(self.folder)

    @property
    def url(self) -> str:
        return _from_setup(self.folder, r"git clone (\S+)", "repository")

    @property
    def features(self) -> list[Path]:
        found = sorted(self.folder.glob("feature[0-9]*"), key=_number)
        for file in (feature / name for feature in found for name in _FEATURE_FILES):
            if not file.is_file():
                raise WorkbenchError(f"{file} is missing.", "Get a complete copy of CooperBench.")
        return found


@dataclass(frozen=True)
class Sample:
    """The features of one task that make up one goal."""

    task: Task
    features: tuple[Path, ...]

    @property
    def id(self) -> str:
        return f"{self.task.id}-{'+'.join(str(_number(feature)) for feature in self.features)}"

    @property
    def goal(self) -> str:
        texts = ((feature / "feature.md").read_text("utf-8").strip() for feature in self.features)
        parts = (f"# Feature {number}\n\n{text}" for number, text in enumerate(texts, 1))
        return "\n\n".join([_INSTRUCTIONS, *parts])


def task_folders(checkout: Path, project: str) -> list[Path]:
    if folders := sorted((checkout / "dataset" / FOLDERS[project]).glob("task[0-9]*")):
        return folders
    raise WorkbenchError(
        f"{checkout} has no tasks for {project} in dataset/{FOLDERS[project]}.",
        "Give the top folder of a clone of github.com/cooperbench/CooperBench.",
    )


def base_commit(task: Path) -> str:
    return _from_setup(task, r'BASE_COMMIT="(\w+)"', "BASE_COMMIT")


def shuffled_samples(tasks: Iterable[Task], size: int, seed: int) -> list[Sample]:
    """Return every sample of `size` features, in a random order that the seed alone decides."""
    samples = (Sample(task, some) for task in tasks for some in combinations(task.features, size))
    return sorted(samples, key=lambda sample: _hash(f"{seed} {sample.id}".encode()))


def digest(tasks: Sequence[Task]) -> str:
    """Return a hash of all that the evaluation reads from these tasks."""
    files = [feature / name for t in tasks for feature in t.features for name in _FEATURE_FILES]
    files += (file for task in tasks for file in task.folder.glob("combined.patch"))
    parts = [*(task.base for task in tasks), *(_hash(file.read_bytes()) for file in files)]
    return _hash(" ".join(parts).encode())[:16]


def _from_setup(task: Path, pattern: str, what: str) -> str:
    script = task / "setup.sh"
    if script.is_file() and (found := re.search(pattern, script.read_text("utf-8"))):
        return found[1]
    raise WorkbenchError(f"{script} names no {what}.", "Check out CooperBench's commit 44b4a7a.")


def _number(folder: Path) -> int:
    return int(re.sub(r"\D", "", folder.name))


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

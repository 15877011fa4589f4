"""The output folder, which holds one evaluation's settings, sessions and results."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel

from benchmarks.evaluation.runs import Run
from workbench import Busy, WorkbenchError

_SETTINGS = "evaluation.json"
_LOCK = "evaluation.lock"


class Settings(BaseModel):
    """All that must stay the same for two results to belong to one evaluation."""

    profile: dict[str, Any]
    api_base: str | None
    scripted: str | None
    max_calls: int
    projects: list[str]
    only: list[str]
    features: int
    seed: int
    dataset: str
    workbench: str


@dataclass(frozen=True)
class Output:
    folder: Path

    @property
    def results_file(self) -> Path:
        return self.folder / "results.json"

    def base(self, task: str) -> Path:
        return self.folder / "bases" / task

    def verification(self, sample: str) -> Path:
        return self.folder / "verified" / f"{sample}.json"

    def run(self, sample: str, side: str) -> Run:
        return Run(self.folder / "runs" / sample / side)

    def runs(self) -> list[Run]:
        return [Run(folder) for folder in sorted(self.folder.glob("runs/*/*"))]

    def siblings(self) -> list[Path]:
        """Return the other evaluations' folders beside this one, which hold solutions too."""
        found = (file.parent for file in self.folder.parent.glob(f"*/{_SETTINGS}"))
        return [folder for folder in found if folder != self.folder]

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if any(self.folder.iterdir()) and not (self.folder / _LOCK).exists():
                self._require_settings()
            lock = FileLock(self.folder / _LOCK).acquire(timeout=0)
        except Timeout:
            raise Busy(
                f"Another evaluation is running in {self.folder}.",
                "Wait for it to end, or give another --output.",
            ) from None
        except OSError as error:
            raise WorkbenchError(
                f"Cannot use {self.folder}: {error.strerror}.", "Give another --output."
            ) from error
        with lock:
            yield

    def adopt(self, settings: Settings) -> None:
        """Record the settings. They can change only until a model call has been paid for."""
        file = self.folder / _SETTINGS
        before = Settings.model_validate_json(file.read_bytes()) if file.exists() else settings
        if before != settings:
            if any(run.spending().priced_calls for run in self.runs()):
                changes = "; ".join(
                    f"{name} was {old}, and is now {new}"
                    for (name, old), (_, new) in zip(before, settings, strict=True)
                    if old != new
                )
                raise WorkbenchError(
                    f"{self.folder} holds an evaluation with other settings: {changes}.",
                    "Give the earlier settings to continue it, or another --output for a new one.",
                )
            stale = ["runs"]
            if (before.dataset, before.scripted) != (settings.dataset, settings.scripted):
                stale += ["verified", "bases"]
            for name in stale:
                shutil.rmtree(self.folder / name, ignore_errors=True)
            self.results_file.unlink(missing_ok=True)
        save(file, settings)

    def _require_settings(self) -> None:
        if not (self.folder / _SETTINGS).exists():
            raise WorkbenchError(
                f"{self.folder} is not empty, and holds no evaluation.", "Give a new --output."
            )


def save(file: Path, value: BaseModel) -> None:
    """Write a JSON file so that a kill leaves either the old one or the new one."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_suffix(".partial")
    partial.write_text(value.model_dump_json(indent=2) + "\n", "utf-8")
    partial.replace(file)

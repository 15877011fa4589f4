"""A repository to work in, and the real command, run in it and watched from outside."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path

import psutil
from pydantic import AwareDatetime, BaseModel, JsonValue

from benchmarks.model import Model, Responder, Script, serving

WORKBENCH = Path(sys.executable).with_name("workbench")
DIRECT, THROUGH_LITELLM = "openai/scripted", "hosted_vllm/scripted"
FILES, FUNCTIONS = 200, 20
PATIENCE = 900

_INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "PYTHONPATH")
_GOAL = "Move the steps along."
_CODERS_ONLY = """\
name: coders
stages: {plan: {agent: planner}, build: {tasks: planned}}
task_stages: {code: {agent: coder}}
"""


class Broken(Exception):
    """What was to be measured did not happen, so there is no figure."""


class Logged(BaseModel):
    """A line of `workbench log --json`."""

    type: str
    at: AwareDatetime
    task: str | None
    data: dict[str, JsonValue]


@dataclass(frozen=True)
class Finished:
    started: float
    seconds: float
    output: str
    peak_megabytes: float


@dataclass(frozen=True)
class Session:
    process: Finished
    model: Model
    log: list[Logged]

    def events(self, type: str, task: str | None = None) -> list[Logged]:
        return [one for one in self.log if one.type == type and task in (None, one.task)]

    def times(self, type: str, task: str | None = None) -> list[float]:
        return [one.at.timestamp() for one in self.events(type, task)]


def module_path(number: int) -> str:
    return f"src/package_{number // 20}/module_{number}.py"


def function(index: int, version: int = 0) -> str:
    return (
        f"def step_{index}(values, limit):\n"
        f'    """The values below the limit, each moved along by this step."""\n'
        f"    return [value + {version} for value in values if value < limit]\n"
    )


def module(number: int, versions: Sequence[int]) -> str:
    return "\n\n".join([f'"""Module {number}."""\n', *starmap(function, enumerate(versions))])


class Rig:
    """Everything is kept in `folder`. No key, proxy or setting of the user's is passed on."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.repository = folder, folder / "project"
        self.repository.mkdir(parents=True, exist_ok=True)
        self.environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            "WORKBENCH_HOME": str(folder / "home"),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
        }

    @classmethod
    def with_files(cls, folder: Path, files: int = FILES, functions: int = FUNCTIONS) -> Rig:
        modules = {module_path(number): module(number, [0] * functions) for number in range(files)}
        return cls.with_project(folder, modules)

    @classmethod
    def with_project(cls, folder: Path, files: Mapping[str, str]) -> Rig:
        """Return a rig whose repository has one commit, with these texts at these paths."""
        rig = cls(folder)
        for name, text in files.items():
            path = rig.repository / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        rig.execute("git", "init", "-q")
        rig.execute("git", "config", "user.name", "Benchmark")
        rig.execute("git", "config", "user.email", "benchmark@example.invalid")
        rig.execute("git", "add", "-A")
        rig.execute("git", "-c", "gc.auto=0", "commit", "-qm", "Start")
        rig.execute("git", "repack", "-qad")  # as a clone would be
        return rig

    def coders_only(self) -> str:
        """The flag for a runbook in which a task has a coder, and no tester or check."""
        (path := self.folder / "coders.yaml").write_text(_CODERS_ONLY)
        return f"--runbook={path}"

    def execute(self, *command: str | Path, values: Mapping[str, str] | None = None) -> Finished:
        started, pipe = time.time(), subprocess.PIPE
        with (
            subprocess.Popen(
                command,
                cwd=self.repository,
                env={**self.environment, **(values or {})},
                stdin=subprocess.DEVNULL,
                stdout=pipe,
                stderr=pipe,
                text=True,
            ) as process,
            _memory_of(process.pid) as samples,
        ):
            try:
                output, errors = process.communicate(timeout=PATIENCE)
            finally:
                process.kill()
            seconds = time.time() - started
        if process.returncode:
            name, said = " ".join(map(str, command[:2])), (output[-1500:] + errors[-1500:]).strip()
            raise Broken(f"`{name}` exited with status {process.returncode}:\n{said}")
        return Finished(started, seconds, output, max(samples) / 1e6)

    def run(
        self, script: Script | Responder, *flags: str, model: str = DIRECT, goal: str = _GOAL
    ) -> Session:
        """A whole sandboxed session, in which every reply is used and every call succeeds."""
        with serving(script) as server:
            given = ("--model", model, "--api-base", server.url, "--sandbox=require", "--yes")
            process = self.execute(WORKBENCH, "run", goal, *given, *flags)
        lines = self.execute(WORKBENCH, "log", "last", "--json").output.splitlines()
        session = Session(process, server, [Logged.model_validate_json(line) for line in lines])
        for event in session.events("tool.finished"):
            if not event.data["ok"]:
                raise Broken(f"A call of {event.data['tool']} failed: {event.data['result']}")
        if not server.is_played_out:
            raise Broken("The session ended before its script did.")
        return session


@contextmanager
def _memory_of(pid: int) -> Iterator[list[int]]:
    """Its resident bytes, five times a second. `ru_maxrss` would start from this process's own."""
    samples, ended = [0], threading.Event()

    def sample() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            while not ended.wait(0.2):
                samples.append(process.memory_info().rss)

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield samples
    finally:
        ended.set()

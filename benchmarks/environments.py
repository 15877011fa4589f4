"""How long a warm check takes, beside the same command in the checkout, for each kind of project.

Each project is generated, and has a suite of a few seconds. In one session, tasks land one after
another, and each changes a source file that all of the tests depend on. Before each task, the same
change is made in the checkout and the command is timed there. Ours runs from `task.ready` to
`task.landed`, so it includes the work before and after the command. The first rounds warm both
sides, and each side's figure is the least of the rest.

pytest is the one that runs this. `vitest`, `jest`, `go` and `cargo` must be on `PATH`.
"""

from __future__ import annotations

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from benchmarks.model import call, finish, task
from benchmarks.rig import Broken, Rig
from benchmarks.table import Row

WARM_UP, ROUNDS, TARGET = 2, 5, 1.3

_IGNORED = "__pycache__/\n.pytest_cache/\nnode_modules/\ntarget/\nCargo.lock\n"


@dataclass(frozen=True)
class Project:
    program: str
    command: str
    changed: str
    """The file that each task changes. It has `VERSION` in place of a number."""
    files: Mapping[str, str]
    installed: bool = field(default=False, kw_only=True)
    """Whether the checkout has a copy of the `node_modules` that the program is in."""

    def changed_text(self, version: int) -> str:
        return self.files[self.changed].replace("VERSION", str(version))


def measure(folder: Path) -> Iterator[Row]:
    found = {name: one for name, one in projects().items() if shutil.which(one.program)}
    for name, project in found.items():
        yield compare(folder / name, name, project, ROUNDS)
    if missing := projects().keys() - found.keys():
        raise Broken(f"These are not on PATH: {', '.join(sorted(missing))}.")


def compare(folder: Path, name: str, project: Project, rounds: int) -> Row:
    files = {**project.files, project.changed: project.changed_text(0), ".gitignore": _IGNORED}
    rig = Rig.with_project(folder, files)
    rig.environment |= {v: os.environ[v] for v in ("RUSTUP_HOME", "GOROOT") if v in os.environ}
    if project.installed:
        program = Path(shutil.which(project.program) or "").resolve()
        modules = [parent for parent in program.parents if parent.name == "node_modules"]
        shutil.copytree(modules[-1], rig.repository / "node_modules", symlinks=True)
    theirs: list[float] = []

    def in_checkout(text: str) -> None:
        (rig.repository / project.changed).write_text(text)
        theirs.append(rig.execute("bash", "-c", project.command).seconds)

    in_checkout(project.changed_text(0))
    ids = [f"change-{number}" for number in range(WARM_UP + rounds)]
    plan = [task(id, project.changed, after=ids[:number]) for number, id in enumerate(ids)]
    script = {"planner": [call("submit_plan", tasks=plan)]}
    for version, id in enumerate(ids, 1):
        old, new = project.changed_text(version - 1), project.changed_text(version)
        edit = call("edit_file", path=project.changed, old=old, new=new)
        script[f"coder:{id}"] = [edit, replace(finish(), wait=partial(in_checkout, new))]
    session = rig.run(script, rig.coders_only(), f"--test={project.command}", "--require-tests")
    checks = session.events("check.finished")
    if not all(check.data["passed"] and check.data["report"] for check in checks):
        raise Broken(f"A check of the {name} project failed, or had no report.")
    ours = [session.times("task.landed", id)[0] - session.times("task.ready", id)[0] for id in ids]
    return Row(
        f"A warm check, {name}", min(ours[-rounds:]), "the checkout", min(theirs[-rounds:]), TARGET
    )


def projects() -> dict[str, Project]:
    return {
        "pytest": _python(modules=60),
        "vitest": _node("vitest", "run", "import { expect, test } from 'vitest';\n", modules=12),
        "jest": _node("jest", "", "", modules=30),
        "go": _go(packages=6),
        "cargo": _cargo(crates=4),
    }


def _each(count: int, text: Callable[[int], str]) -> str:
    return "".join(map(text, range(count)))


def _python(modules: int) -> Project:
    files = {"app/__init__.py": "BASE = VERSION\n", "conftest.py": ""}
    for n in range(modules):
        files[f"app/part_{n}.py"] = "from app import BASE\n" + _each(
            25, lambda i: f"\n\ndef step_{i}(value):\n    return BASE + value * {i}\n"
        )
        files[f"tests/test_part_{n}.py"] = f"from app import part_{n} as part\n" + _each(
            25,
            lambda i: (
                f"\n\ndef test_{i}():\n    assert part.step_{i}(0) == part.BASE\n"
                f"    assert part.step_{i}(2) - part.step_{i}(1) == {i}\n"
            ),
        )
    # Other plugins of this environment would only add the same time to both sides.
    command = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q"
    return Project(sys.executable, command, "app/__init__.py", files)


def _node(runner: str, arguments: str, prelude: str, modules: int) -> Project:
    files = {"package.json": json.dumps({"name": "app"}), "base.js": "exports.base = VERSION;\n"}
    for n in range(modules):
        files[f"part_{n}.js"] = "const { base } = require('./base.js');\n" + _each(
            25, lambda i: f"exports.step{i} = (value) => base + value * {i};\n"
        )
        files[f"part_{n}.test.js"] = f"{prelude}const part = require('./part_{n}.js');\n" + _each(
            25,
            lambda i: f"test('{i}', () => expect(part.step{i}(2) - part.step{i}(1)).toBe({i}));\n",
        )
    command = f"node_modules/.bin/{runner} {arguments}".strip()
    return Project(runner, command, "base.js", files, installed=True)


def _go(packages: int) -> Project:
    files = {
        "go.mod": "module app\n\ngo 1.18\n",
        "base.go": "package app\n\nconst Base = VERSION\n",
    }
    for n in range(packages):
        files[f"part{n}/part.go"] = 'package part\n\nimport "app"\n' + _each(
            25, lambda i: f"\nfunc Step{i}(value int) int {{ return app.Base + value*{i} }}\n"
        )
        files[f"part{n}/part_test.go"] = 'package part\n\nimport "testing"\n' + _each(
            25,
            lambda i: (
                f"\nfunc Test{i}(t *testing.T) {{\n"
                f"\tif Step{i}(2)-Step{i}(1) != {i} {{\n\t\tt.Fail()\n\t}}\n}}\n"
            ),
        )
    return Project("go", "go test ./...", "base.go", files)


def _cargo(crates: int) -> Project:
    package = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'.format
    files = {
        "Cargo.toml": '[workspace]\nresolver = "2"\nmembers = ["crates/*"]\n',
        "crates/base/Cargo.toml": package("base"),
        "crates/base/src/lib.rs": "pub const BASE: i64 = VERSION;\n",
    }
    for n in range(crates):
        needs = '[dependencies]\nbase = { path = "../base" }\n'
        files[f"crates/part{n}/Cargo.toml"] = package(f"part{n}") + needs
        files[f"crates/part{n}/src/lib.rs"] = _each(
            25,
            lambda i: (
                f"pub fn step{i}(value: i64) -> i64 {{ base::BASE + value * {i} }}\n"
                f"#[test]\nfn test{i}() {{ assert_eq!(step{i}(2) - step{i}(1), {i}); }}\n"
            ),
        )
    return Project("cargo", "cargo test --workspace", "crates/base/src/lib.rs", files)

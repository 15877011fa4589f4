"""The examples in docs/guides/runbooks.md, run as they are written."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support.bench import FILES, statuses
from tests.support.model import edit, finish, plan, task, write
from tests.support.runbooks import entered

pytestmark = pytest.mark.thorough

MANUAL = (Path(__file__).parents[2] / "docs/guides/runbooks.md").read_text("utf-8")
POWER = edit("shapes.py", "side * side", "side**2")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.DOTALL | re.MULTILINE)


EXAMPLES = {text.split()[1]: text for text in blocks("yaml")}


@pytest.fixture
def example(bench):
    def run(name, *flags):
        bench.commit({f".workbench/runbooks/{name}.yaml": EXAMPLES[name]})
        return bench.run("--runbook", name, "--trust", *flags)

    return run


@pytest.mark.smoke
def test_every_example_has_a_test():
    assert len(EXAMPLES) == len(blocks("yaml"))
    assert [name for name in EXAMPLES if f"test_{name}" not in globals()] == []


def test_careful(bench, model, example):
    noted = edit("CHANGELOG.md", "version.\n", "version.\n- Squares use a power.\n")
    model.script = {"planner": [plan(task("a", "shapes.py"))], "coder:a": [POWER, finish(), noted]}
    assert statuses(example("careful")) == {"a": "landed"}

    assert entered(bench, "a") == ["code", "code"]
    assert "No public function" in model.saw("critic:a")
    assert "Squares use a power" in bench.landed("CHANGELOG.md")


def test_notice(bench, model, example):
    bench.commit({"done.py": "# Copyright Others\n"})
    example("notice", "--set", "holder=Acme")

    for name in ("words.py", "tests/test_basics.py"):
        assert bench.landed(name) == f"# Copyright Acme\n{FILES[name]}"
    assert bench.landed("done.py") == "# Copyright Others\n"
    assert not model.requests


def test_release(bench, example):
    example("release")
    assert bench.landed("CHANGELOG.md").endswith("- Released 1.10.\n")


def test_documented(bench, model, example):
    model.script = {
        "coder:change": [POWER],
        "writer:change": [write("words.py", ""), write("docs/shapes.md", "Squares.\n")],
    }
    summary = example("documented")
    changed = bench.git("diff", "--name-only", summary["base"], summary["head"])
    assert changed.split() == ["docs/shapes.md", "shapes.py"]


def test_broken(bench):
    bench.write({"broken.yaml": EXAMPLES["broken"]})
    assert [bench.cli("runbook", "check", "broken.yaml", status=2).err] == blocks("text")


def test_the_commands_work(bench):
    commands = "".join(blocks("sh")).splitlines()
    assert commands
    for command in commands:
        assert bench.cli(*shlex.split(command)[1:]).out

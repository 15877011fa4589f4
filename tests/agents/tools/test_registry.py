"""A tool is one class and one entry in a list."""

import re
import shutil
from pathlib import Path
from typing import Literal

import pytest
from pydantic import Field

from tests.support.model import call
from workbench.agents.tools.base import Schema
from workbench.events.value import Value

ROOT = Path(__file__).parents[3]


@pytest.mark.thorough
def test_the_tool_in_the_contributing_guide_works(bench, model, tmp_path, monkeypatch):
    (source,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL
    )
    tools = shutil.copytree(ROOT / "workbench", tmp_path / "copy/workbench") / "agents/tools"
    (tools / "count_lines.py").write_text(source)
    listed = (
        (tools / "registry.py")
        .read_text()
        .replace("    Search,\n", "    Search,\n    CountLines,\n")
    )
    imported = "from workbench.agents.tools.count_lines import CountLines\n\nREADING_TOOLS:"
    (tools / "registry.py").write_text(listed.replace("READING_TOOLS:", imported))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "copy"))

    model.script = {"planner": [call("count_lines", path="words.py")]}
    bench.spawn("run", "How long is it?", program=("-m", "workbench")).wait()
    assert model.results("planner") == ["words.py has 2 lines."]


def test_a_new_tools_choices_and_nested_fields_reach_the_model():
    class Lines(Value):
        first: int

    class Sort(Schema):
        """Sort lines."""

        tool_name = "sort"
        order: Literal["up", "down"]
        lines: Lines = Field(description="Which lines.")
        skipped: Lines | None = None

    lines = {"type": "object", "required": ["first"], "properties": {"first": {"type": "integer"}}}
    assert Sort.definition().parameters["properties"] == {
        "order": {"type": "string", "enum": ["up", "down"]},
        "lines": lines | {"description": "Which lines."},
        "skipped": lines,
    }

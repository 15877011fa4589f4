"""Drawing a runbook's stages as text or as a Mermaid flowchart."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import assert_never

from workbench.runbooks import model as parts
from workbench.runbooks.machine import Stages, following
from workbench.runbooks.model import DONE, Part, Runbook, Stage
from workbench.text import counted, one_line


def describe(part: Part) -> str:
    match part:
        case parts.Work(role):
            return f"agent {role}"
        case parts.Execute(command) | parts.Succeeds(run=command):
            return f"run {one_line(command, 40)}"
        case parts.FanOut(parts.ForEach(for_each=glob)):
            return f"a task for each of {glob}"
        case parts.FanOut(tuple() as tasks):
            return counted(len(tasks), "task")
        case parts.FanOut():
            return "the planned tasks"
        case parts.Contains(contains=passage):
            return f"{passage.path} contains '{one_line(passage.text, 24)}'"
        case parts.Fails() | parts.Exists() | parts.Confirm() | parts.Review():
            ((key, value),) = part
            return f"{key} {one_line(value, 40)}"
        case "tests":
            return "tests"
        case _:
            assert_never(part)


def as_text(runbook: Runbook, present: Mapping[tuple[bool, str], str] | None = None) -> str:
    """Return a text diagram of the runbook.

    `present` maps (whether it is a task stage, stage name) to a label for what is in that stage
    now.
    """
    of_goals, of_tasks = (
        {name: who for (is_task, name), who in (present or {}).items() if is_task == level}
        for level in (False, True)
    )
    lines = [f"{runbook.name}: {runbook.description.strip()}".removesuffix(": ")]
    lines += ["", "For each goal", *_text_level(runbook.stages, "done", of_goals)]
    if runbook.task_stages:
        lines += ["", "For each task", *_text_level(runbook.task_stages, "land", of_tasks)]
        lines.append(f"      ↳ on failure: {runbook.repair_stage}")
    return "\n".join(lines)


def _text_level(stages: Stages, end: str, present: Mapping[str, str]) -> Iterator[str]:
    for name, below in zip(stages, [*list(stages)[1:], DONE], strict=True):
        stage, after = stages[name], following(stages, name)
        rail = "│" if after == below else " "
        attempts = f"({counted(stage.attempts, 'attempt')})"
        yield f"  ● {name}  {f'◀ {present[name]}' if name in present else attempts}"
        yield from (f"  {rail}   {line}" for line in _stage_lines(stage))
        if stage.on_fail:
            yield f"  {rail}   ↳ on failure: {end if stage.on_fail == DONE else stage.on_fail}"
        if after != below:
            yield f"      ↳ then: {end if after == DONE else after}"
    yield f"  ◉ {end}"


def _stage_lines(stage: Stage) -> list[str]:
    action = stage.parts[len(stage.requires) : len(stage.parts) - len(stage.checks)]
    return [
        *(["optional"] if stage.optional else []),
        *(f"requires: {describe(check)}" for check in stage.requires),
        *map(describe, action),
        *(["context: planner"] if stage.context == "planner" else []),
        *(f"checks: {describe(check)}" for check in stage.checks),
    ]


def as_mermaid(runbook: Runbook) -> str:
    lines = ["flowchart TD", *_mermaid_level("goal", runbook.stages, "done")]
    if runbook.task_stages:
        lines += _mermaid_level("task", runbook.task_stages, "land")
        repair = list(runbook.task_stages).index(runbook.repair_stage)
        lines.append(f"  task_end -. fails .-> task_{repair}")
        fan_outs = (n for n, stage in enumerate(runbook.stages.values()) if stage.tasks is not None)
        lines += [f"  goal_{number} == each task ==> task_0" for number in fan_outs]
    return "\n".join(lines)


def _mermaid_level(level: str, stages: Stages, end: str) -> Iterator[str]:
    nodes = {name: f"{level}_{number}" for number, name in enumerate(stages)}
    nodes[DONE] = f"{level}_end"
    yield f"  subgraph {level}s [For each {level}]"
    for name, stage in stages.items():
        label = "<br/>".join(map(_escaped, [name, *_stage_lines(stage)]))
        yield f'    {nodes[name]}["{label}"]'
    yield f"    {nodes[DONE]}([{end}])"
    for name, stage in stages.items():
        yield f"    {nodes[name]} --> {nodes[following(stages, name)]}"
        if stage.on_fail:
            yield f"    {nodes[name]} -. fails .-> {nodes[stage.on_fail]}"
    yield "  end"


def _escaped(text: str) -> str:
    return re.sub(r"[^\w ,.:/?'-]", lambda char: f"#{ord(char[0])};", text)

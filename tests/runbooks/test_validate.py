"""`check` names every mistake, at its place, with a next step."""

import json
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.runbooks import library
from workbench.runbooks.parser import Document
from workbench.runbooks.source import read_text
from workbench.runbooks.validate import check

BUILD = "stages: {build: {tasks: [{id: a, writes: []}]}}\n"
WORK = "\ntask_stages: {work: {run: x}}"
ROLE = "stages: {one: {agent: own}}\nroles: "

# A ^ marks the place of the one problem.
MISTAKES = {
    "stages: {one: {run: x, ^on_fial: one}}": "Did you mean 'on_fail'?",
    "stages: {one: {run: x, ^run: y}}": "'run' is given twice, first on line 2",
    "^stagse: {one: {run: x}}": "Did you mean 'stages'?",
    "stages: ^{}": "at least one entry",
    "stages: ^[one]": "must be a mapping",
    "stages: {one: ^echo}": "must be a mapping",
    "stages:\n  ^one:\n  two: {run: x}": "not empty",
    "stages:\n  one:\n    ^run: # make\n": "'run' has no value",
    "stages: {one: {run: ^[ -f x ]}}": "Put it in quotes",
    "stages: {one: {^run:x}}": "a space after the colon",
    "stages: {one: {run: echo a, ^b}}": "a value that has a comma",
    "stages: {one: {attempts: ^many}}": "must be a whole number, not 'many'",
    "stages: {one: {attempts: ^0}}": "greater than or equal to 1",
    "stages: {one: {run: x, ask: ^y}}": "Give 'ask' a stage of its own",
    "stages: {one: {run: x, prompt: ^y}}": "for a stage with an 'agent'",
    "stages: {one: {^agnet: planner, prompt: y}}": "Did you mean 'agent'?",
    "stages: {(list): {^what: x}}": "'what' is not a valid key",
    "undeclared: ^never\nstages: {one: {}}": "'grow', 'ask' or 'deny'",
    "inputs: {a-b: 1, ^a_b: 2}\nstages: {one: {}}": "would share one variable",
    "inputs: {^a b: 1}\nstages: {one: {}}": "must be one word",
    # The way through
    "stages: {one: {next: ^secnod}, second: {}}": "Did you mean 'second'?",
    "stages: {one: {next: done}, ^two: {}}": "No stage leads to 'two'",
    "stages: {one: {next: done, ^on_fial: two}, two: {}}": "Did you mean 'on_fail'?",
    "stages: {one: {on_fail: two, next: done}, ^two: {next: two}}": "leads from 'two' to the end",
    "stages: {one: {}, ^done: {}}": "no stage can have that name",
    "stages: {^'': {}}": "has no name",
    BUILD + "task_stages: {work: {on_fail: ^build}}": "no stage 'build' in 'task_stages'",
    BUILD + "repair: ^wrok" + WORK: "Did you mean 'work'?",
    # Checks
    "stages: {one: {checks: ^tests}}": "must be a list",
    "stages: {one: {checks: [^test]}}": "Did you mean 'tests'?",
    "stages: {one: {checks: [^make lint]}}": "write {run: ...}",
    "stages: {one: {checks: [^exists]}}": "needs a value",
    "stages: {one: {checks: [^{tests: x}]}}": "takes no value",
    "stages: {one: {checks: [^[tests]]}}": "not a list",
    "stages: {one: {checks: [{run: a, ^fails: b}]}}": "a separate list entry",
    "stages: {one: {requires: [{^contains: {path: a}}]}}": "'text' is missing",
    "stages: {one: {requires: [^{exists: ../x}]}}": "outside the repository",
    # Agents and roles
    "stages: {one: {agent: ^planer}, two: {tasks: planned}}" + WORK: "Did you mean 'planner'?",
    "stages: {one: {agent: ^coder}}": "only tasks can write",
    "stages: {one: {agent: ^debugger, writes: anything}}": "only tasks can write",
    "stages: {one: {agent: planner, tools: [run, ^edit_file]}}": "not the planner's tool",
    "stages: {one: {agent: ^critic, checks: [{review: x}]}}": "would review its own work",
    BUILD + "task_stages: {one: {agent: ^planner}}": "a task cannot plan",
    BUILD + "task_stages: {one: {agent: critic, writes: ^tests}}": "no tool to write with",
    BUILD + "task_stages: {one: {agent: coder, writes: ^docs/}}": "a list of patterns",
    BUILD + "task_stages: {one: {agent: coder, writes: [^./docs/]}}": "matches nothing",
    BUILD + "task_stages: {one: {agent: coder, writes: [^'!']}}": "is not a valid pattern",
    BUILD + "task_stages:\n  one:\n    agent: coder\n    ^tools:": "'tools' has no value",
    BUILD + "task_stages: {one: {agent: ^own}}\nroles: {own: {prompt: x, tools: [edit_file]}}": (
        "may write nothing"
    ),
    ROLE + "{own: {^promt: x}}": "Did you mean 'prompt'?",
    ROLE + "{own: {prompt: x, tools: [^serch]}}": "Did you mean 'search'?",
    ROLE + "{own: {prompt: x}, ^critic: {prompt: x}}": "is a built-in role",
    # Tasks
    "stages: {one: {tasks: ^planned}}" + WORK: "No stage makes a plan",
    "stages: {one: {tasks: ^planed}}" + WORK: "must be 'planned'",
    "stages: {one: {tasks: ^{for_each: x}}}": "Add 'task_stages'",
    BUILD + "^task_stage: {work: {}}": "Did you mean 'task_stages'?",
    "stages: {one: {}}\n^task_stages: {work: {}}": "These stages never run",
    BUILD + "task_stages: {one: {tasks: ^planned}}": "cannot have tasks of its own",
    "stages: {one: {tasks: {^foreach: x}}}" + WORK: "Did you mean 'for_each'?",
    "stages: {one: {tasks: {for_each: ^'lock:x'}}}" + WORK: "names no files",
    "stages: {one: {tasks: [{id: a, writes: [^/x]}]}}" + WORK: "outside the repository",
    "stages: {one: {tasks: [^{id: a}, {id: b, writes: [], after: [a]}]}}" + WORK: "is missing",
    "stages: {one: {tasks: [^{id: a, writes: [], after: [z]}]}}" + WORK: "which is not a task",
    "stages: {one: {tasks: [{id: a, writes: []}, ^{id: a, writes: []}]}}" + WORK: "is in use",
    "stages:\n  one: {tasks: [{id: a, writes: []}]}\n  two: {tasks: [^{id: a, writes: []}]}"
    + WORK: "also has a task 'a'",
    "stages: {one: {tasks: [^{id: a, writes: [], after: [b]}, {id: b, writes: [], after: [a]}]}}"
    + WORK: "a cycle: a → b → a",
}


def problems_and_marks(marked):
    lines = f"name: book\n{marked}\n".split("\n")
    marks = [(n, line.index("^") + 1) for n, line in enumerate(lines, 1) if "^" in line]
    checked = check("\n".join(lines).replace("^", ""))
    assert checked.runbook is None
    return checked.problems, marks


@pytest.mark.parametrize(("marked", "said"), MISTAKES.items())
def test_a_mistake_is_reported_once_at_its_place(marked, said):
    (problem,), (mark,) = problems_and_marks(marked)
    assert said in problem.message
    assert (problem.line, problem.column) == mark


def test_no_mistake_hides_or_moves_another():
    problems, marks = problems_and_marks(
        dedent("""\
        undeclared: ^never
        stages:
          plan:
            agent: ^planer
            ^atempts: 2
          build:
            tasks:
              - ^just a word
              - ^{id: a, writes: [], after: [a]}
            next: done
          ^forgotten: {run: x}
        task_stages:
          code:
            agent: coder
            tools:
              - ^[search]
              - ^edit
            checks:
              - ^test
              - ^{exists: /x}
            on_fail: ^cod
          ^spin: {next: spin}""")
    )
    assert [(problem.line, problem.column) for problem in problems] == marks


def test_a_missing_name_hides_nothing():
    problems = check("stages:\n  one: {next: two}\n").problems
    assert [problem.line for problem in problems] == [1, 2]


def test_a_stage_that_only_repair_leads_to_is_reachable():
    stages = "task_stages: {work: {next: done}, mend: {}}\nrepair: mend"
    assert check(f"name: book\n{BUILD}{stages}").problems == []


def places_in(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        if isinstance(value, dict | list):
            yield from places_in(value)


WORDS = st.sampled_from(
    [
        "id",
        "run",
        "next",
        "agent",
        "tasks",
        "tools",
        "writes",
        "checks",
        "roles",
        "prompt",
        "coder",
        "done",
        "tests",
        "(word)",
        "../x",
    ]
)
JUNK = st.recursive(
    st.none() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


@pytest.mark.thorough
@settings(max_examples=80)
@given(st.sampled_from(["bugfix", "quick"]), st.data())
def test_whatever_is_put_anywhere_there_is_a_runbook_or_a_problem(name, data):
    book = Document(read_text(library.BUILT_IN / f"{name}.yaml")).data
    book["roles"] = {"own": {"prompt": "x", "tools": ["search"], "writes": ["docs/"]}}
    for _ in range(3):
        places = list(places_in(book))
        holder, key = places[data.draw(st.integers(0, len(places) - 1))]
        is_new_key = isinstance(holder, dict) and data.draw(st.booleans())
        holder[data.draw(WORDS) if is_new_key else key] = data.draw(JUNK)
    checked = check(json.dumps(book))
    assert (checked.runbook is None) == bool(checked.problems)

"""Answering a session's questions. This only appends, so it works from any process."""

from __future__ import annotations

import io
from pathlib import Path

import click
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import walk_tree

from workbench import events
from workbench.agents.planning import PlanReader
from workbench.agents.tools import PlannedTask, SubmitPlan, ToolError
from workbench.config import trust
from workbench.control.project import Project
from workbench.errors import WorkbenchError
from workbench.events import Reason, Topic
from workbench.events.plans import Task
from workbench.runbooks.errors import load_validated
from workbench.runbooks.parser import Document
from workbench.runbooks.source import Unreadable, read_text
from workbench.sessions.log.journal import Journal
from workbench.sessions.state.runs import GoalRun
from workbench.sessions.state.session import State
from workbench.text import one_line

_PREFACE = "# Change what you like, then save. A task needs id, title, instructions and writes.\n"

_MEND_IT = "Mend the file, then answer again. The question is still open."


def find_question(state: State, number: int | None = None) -> int:
    """The number of an open question: the one given, or else the oldest."""
    if number is None and state.questions:
        return next(iter(state.questions))
    if number is not None and number in state.questions:
        return number
    still_open = "".join(f"\n  {n}: {one_line(q.text)}" for n, q in state.questions.items())
    cause = f"Question {number} is not open." if number else "There is no open question."
    hint = (
        f"These are:{still_open}"
        if still_open
        else f"`workbench show {state.session}` says where things stand."
    )
    raise WorkbenchError(cause, hint)


def answer(
    journal: Journal,
    number: int,
    *,
    yes: bool | None = None,
    text: str = "",
    always: bool = False,
    plan: tuple[Task, ...] | None = None,
) -> None:
    with journal.locked() as state:
        asked, text = state.questions[find_question(state, number)], text.strip()
        if asked.topic is Topic.AGENT:
            if yes is None and not text:
                raise WorkbenchError(
                    f"The answer is empty. The question is: {one_line(asked.text)}",
                    "Give some text.",
                )
            numbered = {str(index): option for index, option in enumerate(asked.options, 1)}
            yes = yes is not False
            text = text if text in asked.options else numbered.get(text, text)
        elif yes is None:
            if text.lower() not in ("y", "yes", "n", "no"):
                raise WorkbenchError(
                    f"This needs a yes or a no: {one_line(asked.text)}",
                    "Give --yes, or --no with a reason.",
                )
            yes, text = text.lower().startswith("y"), ""
        always = always and asked.topic in (Topic.COMMAND, Topic.NETWORK, Topic.TOOL)
        answered = events.QuestionAnswered(
            question=number, yes=yes, text=text, always=always, plan=plan
        )
        journal.append(asked.scope.stamp(answered))
    if yes and asked.topic is Topic.TRUST:
        trust.remember(journal.store.folder, asked)


def leave_open(journal: Journal) -> None:
    journal.append(events.PauseRequested(reason=Reason.QUESTION))


def plan_as_yaml(state: State, number: int) -> str:
    """The plan that question `number` is about, to be edited."""
    goal = _planned_goal(state, number)
    fields = set(PlannedTask.model_fields)
    tasks = [
        {"instructions": ""} | task.model_dump(mode="json", include=fields, exclude_defaults=True)
        for task in goal.plan or ()
    ]
    data = {
        "tasks": [
            {key: task[key] for key in PlannedTask.model_fields if key in task} for task in tasks
        ]
    }
    walk_tree(data)  # text of several lines is written as a block
    text = io.StringIO()
    yaml = YAML()
    yaml.width = 100_000  # an editor wraps long lines better
    yaml.dump(data, text)
    return _PREFACE + text.getvalue()


def read_plan(project: Project, state: State, number: int, file: Path) -> tuple[Task, ...]:
    """An edited plan, validated as the planner's was."""
    goal = _planned_goal(state, number)
    try:
        document = Document(read_text(file))
    except Unreadable as error:
        raise WorkbenchError(error.problem.at(file), _MEND_IT) from error
    submitted = load_validated(document, SubmitPlan)
    if not submitted or document.problems:
        problems = (problem.at(file) for problem in sorted(document.problems))
        raise WorkbenchError("\n".join(problems), _MEND_IT)
    reader = PlanReader(project.repository.objects, state.head_tree, state.settings)
    try:
        return reader.plan(submitted.tasks, state.taken_ids(goal.scope))
    except ToolError as error:
        raise WorkbenchError(f"{file}: {error}", _MEND_IT) from error


def edit_plan(project: Project, state: State, number: int) -> Path:
    """Open the plan in the user's editor."""
    draft = plan_draft(project, state, number)
    click.edit(filename=str(draft))
    return draft


def plan_draft(project: Project, state: State, number: int) -> Path:
    """A file with the plan in it. It stays as it is left, so a mistake loses no typing."""
    draft = project.repository.state_folder / "plans" / f"{state.session}-{number}.yaml"
    if not draft.exists():
        text = plan_as_yaml(state, number)
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(text, "utf-8", errors="replace")
    return draft


def _planned_goal(state: State, number: int) -> GoalRun:
    if goal := state.planned_goal(asked := state.questions[number]):
        return goal
    raise WorkbenchError(
        f"The question is not about a plan: {one_line(asked.text)}", "Answer it as it is."
    )

"""Answering a session's questions, and editing a plan that awaits approval."""

from __future__ import annotations

import io
from collections.abc import Iterable
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import walk_tree

from workbench.agents.planning import InvalidPlan, PlannedTask, PlanReader
from workbench.agents.tools.submit_plan import SubmitPlan
from workbench.errors import WorkbenchError
from workbench.events.plans import Task
from workbench.runbooks.errors import load_validated
from workbench.runbooks.parser import Document
from workbench.runbooks.source import Unreadable, read_text
from workbench.sessions.log.journal import Journal
from workbench.sessions.state.questions import (
    CustomizationsQuestion,
    Question,
    TrustQuestion,
    find_question,
)
from workbench.text import one_line
from workbench.workspace.repository import Repository
from workbench.workspace.trust import remember_trust

_PREFACE = "# Edit the plan, then save it. Each task needs id, title, instructions and writes.\n"

_FIX_IT = "Fix the file, then answer again. The question is still open."


def answer(
    repository: Repository,
    journal: Journal,
    number: int | None,
    text: str,
    *,
    yes: bool | None,
    always: bool,
    plan_file: Path | None,
) -> None:
    """Append an answer. `always` and an edited plan each imply yes."""
    if yes is False and (always or plan_file):
        raise WorkbenchError(
            "`yes=False` cannot be used with `always` or `plan`, which both approve.",
            "Pass only one of them.",
        )
    question = find_question(journal.state, number)
    plan = read_plan(repository, question, plan_file) if plan_file else None
    with journal.locked() as state:
        question = find_question(state, question.seq)
        answered = question.answer(
            text, yes=True if plan or always else yes, always=always, plan=plan
        )
        journal.append(answered)
    if answered.yes and isinstance(question, TrustQuestion):
        remember_trust(journal.store.folder, question.asked.text)
    if answered.yes and isinstance(question, CustomizationsQuestion):
        for request in (question.asked.command or "").splitlines():
            remember_trust(journal.store.folder, request)


def plan_as_yaml(question: Question) -> str:
    """Return the plan that a question is about, as YAML to edit."""
    return tasks_as_yaml(_plan_of(question))


def tasks_as_yaml(plan: Iterable[Task]) -> str:
    fields = set(PlannedTask.model_fields)
    tasks = [
        {"instructions": ""} | task.model_dump(mode="json", include=fields, exclude_defaults=True)
        for task in plan
    ]
    data = {
        "tasks": [
            {key: task[key] for key in PlannedTask.model_fields if key in task} for task in tasks
        ]
    }
    walk_tree(data)  # text of several lines is written as a block
    text = io.StringIO()
    yaml = YAML()
    yaml.width = 100_000  # leave the wrapping of long lines to the editor
    yaml.dump(data, text)
    return _PREFACE + text.getvalue()


def read_plan(repository: Repository, question: Question, file: Path) -> tuple[Task, ...]:
    """Return an edited plan, validated as the planner's was."""
    _plan_of(question)
    try:
        document = Document(read_text(file))
    except Unreadable as error:
        raise WorkbenchError(error.problem.at(file), _FIX_IT) from error
    submitted = load_validated(document, SubmitPlan)
    if not submitted or document.problems:
        problems = (problem.at(file) for problem in sorted(document.problems))
        raise WorkbenchError("\n".join(problems), _FIX_IT)
    state = question.state
    reader = PlanReader(
        repository.objects,
        state.head_tree,
        state.settings,
        state.taken_ids(question.asked.scope),
        state.started_ids(),
        state.runbook.optional_stages,
    )
    try:
        return reader.plan(submitted.tasks)
    except InvalidPlan as error:
        raise WorkbenchError(f"{file}: {error}", _FIX_IT) from error


def plan_draft(repository: Repository, question: Question) -> Path:
    """Return a file that holds the plan. An existing draft is reused, so edits are never lost."""
    draft = repository.state_folder / "plans" / f"{question.state.session}-{question.seq}.yaml"
    if not draft.exists():
        text = plan_as_yaml(question)
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(text, "utf-8", errors="replace")
    return draft


def _plan_of(question: Question) -> tuple[Task, ...]:
    if question.plan:
        return question.plan
    cause = f"The question is not about a plan: {one_line(question.asked.text)}"
    raise WorkbenchError(cause, "Answer it with yes, no or text.")

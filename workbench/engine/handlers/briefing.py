"""Gathering the facts that an agent is told when it starts on a stage, or after compaction."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from operator import attrgetter

from workbench.agents.prompt import Briefing, bullets, role_prompt
from workbench.engine.handlers.inheritance import inheriting_stages, opening_stage
from workbench.events.agents import Parent
from workbench.events.intents import in_words
from workbench.events.messages import Attached
from workbench.events.resources import Resource
from workbench.events.roles import role_of
from workbench.runbooks.model import Review
from workbench.sessions.scheduler.evidence import earlier_pass
from workbench.sessions.state.runs import GoalRun, Note, Remark, Run, TaskRun, TaskStatus
from workbench.sessions.state.session import State
from workbench.sessions.state.wording import describe_counts
from workbench.text import counted, last, listed

_MAX_NOTES = 4
_MAX_OTHERS = 30
_MAX_EARLIER_GOALS = 5
_MAX_TEST_OUTPUT = 400
_EDITED = "The user has edited the plan. The tasks are now as described below."
_DISCUSSING = (
    "Your plan still awaits approval, and the user has written about it. Reply with `finish`, "
    "which leaves the plan as it is, or replace the whole plan with `submit_plan`."
)


def briefing_for(state: State, run: Run, name: str, *, since: int, is_shared: bool) -> Briefing:
    """Return what is new to an agent that knows everything up to event `since`.

    `is_shared` says whether several roles share the agent's conversation.
    """
    role, agent = state.runbook.role(role_of(name)), state.agents.get(name)
    stage = state.stage(run)
    part = stage.parts[run.position.part]
    is_new_here = since < run.added_at or (agent is not None and agent.scope != run.scope)
    task, goal = run if isinstance(run, TaskRun) else None, state.goal_of(run)
    commit, tree = state.files(run.scope)
    notes = [_attributed(note) for note in run.notes if note.seq > since and note.author != name]
    plans, is_coder = "submit_plan" in role.tools, role.writes == "anything"
    if goal is run and goal and goal.is_under_discussion:
        notes = [_DISCUSSING]
    elif plans and not is_new_here and notes:
        notes.append("What has landed stays. Plan only what is left, and address the cause.")
    attached = _attached(goal) if goal and is_new_here else []
    return Briefing(
        commit=commit,
        tree=tree,
        stage=run.position.stage or "",
        role=role_prompt(role_of(name), role) if is_shared and not since else None,
        is_first=not since,
        planning=_planning(state, is_shared=is_shared) if plans and not since else None,
        goal=_goal(goal) if goal and is_new_here else None,
        attached="\n\n".join(filter(None, (each.text for each in attached))),
        images=tuple(image for each in attached for image in each.images),
        inputs=state.settings.inputs if is_new_here else {},
        discussion=_discussion(state, goal) if task and goal and is_new_here else (),
        task=task.task if task and is_new_here else None,
        intent=state.plane.grants[task.id].intent if task and role.writes != "tests" else None,
        undeclared=state.undeclared,
        others=_other_tasks(state, task, with_claims=is_coder or not task),
        shows_change=task is not None
        and (not is_coder or (is_new_here and tree != state.trees.get(commit))),
        tests=_tests(state, run),
        notes=notes[-_MAX_NOTES:],
        practices=(*state.runbook.practices, *stage.practices),
        prompt=part.review if isinstance(part, Review) else stage.prompt,
    )


def first_task_briefing(state: State, run: Run, name: str, link: Parent) -> Briefing:
    """Return the first briefing of an agent that knows all that the planner knew."""
    goal = state.goal_of(run)
    assert isinstance(run, TaskRun)
    assert goal
    since_plan = () if link.runs_calls else (r for r in goal.discussion if r.seq > link.seq)
    return replace(
        briefing_for(state, run, name, since=0, is_shared=True),
        is_first=False,
        goal=None,
        attached=None,
        images=(),
        inputs={},
        discussion=[*_quoted(since_plan), *([_EDITED] if goal.is_edited else [])],
        others=_other_tasks(
            state, run, with_claims=True, known=None if goal.is_edited else run.parent
        ),
        practices=state.stage(run).practices,
    )


def _goal(goal: GoalRun) -> str:
    text = (goal.customizations and goal.customizations.expansion) or goal.text
    return f"{text}\n\nThe user is in the folder {goal.folder}/." if goal.folder else text


def _attached(goal: GoalRun) -> list[Attached]:
    mentioned = goal.customizations.attached if goal.customizations else None
    return [each for each in (goal.attached, mentioned) if each]


def _planning(state: State, *, is_shared: bool) -> str:
    if is_shared and inheriting_stages(state):
        advice = ["Coders continue this conversation, so keep `instructions` brief."]
    else:
        advice = [
            "A coder sees the goal and its task, but nothing that you have read. In "
            "`instructions`, say what must be true afterwards, where the code is and which edge "
            "cases matter."
        ]
    if is_shared and (stage := opening_stage(state)):
        advice.append(
            "If there is one task, do it yourself: put its edits, any test run and `finish` after "
            "`submit_plan` in the same reply."
        )
        if rules := bullets(filter(None, [stage.prompt, *stage.practices])):
            advice.append(f"Its coder is told:\n\n{rules}\n\n")
    if optional := state.runbook.optional_stages:
        advice.append(f"A trivial task, such as a typo, can `skip`: {listed(optional)}.")
    return " ".join(advice)


def _discussion(state: State, goal: GoalRun) -> list[str]:
    """Return what the user and the planner said in this goal, and in recent goals with no tasks."""
    with_tasks = {task.goal for task in state.tasks.values()}
    before = reversed(state.goals[: goal.number - 1][-_MAX_EARLIER_GOALS:])
    discussions = reversed(list(takewhile(lambda other: other.number not in with_tasks, before)))
    earlier = (
        remark
        for discussion in discussions
        for remark in (Remark(discussion.added_at, None, discussion.text), *discussion.discussion)
    )
    return _quoted([*earlier, *goal.discussion])


def _quoted(remarks: Iterable[Remark]) -> list[str]:
    return [f"The {remark.speaker or 'user'} said: {remark.text}" for remark in remarks]


def _tests(state: State, run: Run) -> str:
    """Name the test command, with its result if it has passed on a task's change as it is."""
    if not (command := state.test_for(run)):
        return "There is no test command."
    commit, tree = state.files(run.scope)
    check = run.last_check if isinstance(run, TaskRun) else None
    if not (check and (check.tree, check.command) == (tree, command)):
        earlier = earlier_pass(state, run, tree, command)
        check = earlier.check if earlier else None
    if not check or check.must_fail or not check.accepted or tree == state.trees.get(commit):
        return f"The command is `{command}`."
    counts = f" ({describe_counts(check.report)})" if check.report else ""
    result = "has passed" if check.passed else "fails only as it does without the change"
    output = "" if check.report and check.passed else last(check.output.strip(), _MAX_TEST_OUTPUT)
    return (
        f"`{command}` {result} on these files{counts}. It is run again for you if they change."
        f"\n\n{output}"
    )


def _other_tasks(
    state: State, own: TaskRun | None, *, with_claims: bool, known: Parent | None = None
) -> list[str]:
    """Describe the tasks that matter most to an agent.

    It needs no description of the tasks that it saw planned, in the conversation `known`, until
    they end.
    """
    goal = state.goal_of(own)
    tasks = (state.live | ((goal and goal.awaited) or {})) if own else state.tasks
    others = [
        task
        for task in tasks.values()
        if not (own and task.id == own.id)
        and (task.status.has_ended or not known or task.parent != known)
    ]
    files = (
        {r.path for r in (*own.task.changes, *own.task.may_write, *own.task.reads)}
        if own
        else set()
    )

    def writes(task: TaskRun) -> Sequence[Resource]:
        grant = state.plane.grants.get(task.id)
        return [claim.resource for claim in grant.intent.writes] if grant else task.task.changes

    def priority(task: TaskRun) -> tuple[int, ...]:
        is_related = own is not None and (
            own.id in task.task.after or any(resource.path in files for resource in writes(task))
        )
        has_failed, holds = task.status is TaskStatus.FAILED, task.id in state.plane.grants
        nearest_first = -task.order if task.status.has_ended else task.order
        return not has_failed, not holds, not is_related, task.status.has_ended, nearest_first

    chosen = sorted(heapq.nsmallest(_MAX_OTHERS, others, key=priority), key=attrgetter("order"))
    rest = len(others) - len(chosen)
    rows = [_describe_task(state, task, with_claims=with_claims) for task in chosen]
    return [*rows, f"and {counted(rest, 'more task')}"] if rest else rows


def _describe_task(state: State, task: TaskRun, *, with_claims: bool) -> str:
    row = f"{task.id} ({task.status}): {task.task.title}"
    if not with_claims:
        return row
    if grant := state.plane.grants.get(task.id):
        claims = [claim for claim in grant.intent.writes if not claim.incidental]
        held, shared = (
            in_words(c for c in claims if c.is_shared is mode) for mode in (False, True)
        )
        return f"{row}; holds {held or 'nothing'}" + (f"; shares {shared}" if shared else "")
    return f"{row}; declared {listed(task.task.changes) or 'nothing'}"


def _attributed(note: Note) -> str:
    if not note.author:
        return note.verdict.note
    return f"{note.author} {'finished' if note.verdict.passed else 'objects'}: {note.verdict.note}"

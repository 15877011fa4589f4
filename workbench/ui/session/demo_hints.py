"""What the demo suggests trying, at each point of its run."""

from __future__ import annotations

from workbench.control.demo import SMALL_GOAL
from workbench.sessions.state.session import State, Status
from workbench.ui.keys import Keymap
from workbench.ui.view_state import ViewState


def hint(view_state: ViewState, view: str, keymap: Keymap) -> str:
    keys = {name: keymap.shown(name) for name in keymap.catalog}
    return f" Demo: {_suggestion(view_state, view).format_map(keys)}"


def next_goal(state: State) -> str:
    """Return the goal that the script can answer next, or an empty string if there is none."""
    is_used = any(goal.preview for goal in state.goals)
    return SMALL_GOAL if state.status is Status.DONE and not is_used else ""


def _suggestion(view_state: ViewState, view: str) -> str:
    state = view_state.state
    if state.questions and state.goals[0].preview:
        return "a script cannot revise a plan, so this is its next one. {yes} approves it."
    if state.questions and state.goals[-1].preview:
        return "this plan comes with its edit and skips the tester. {yes} approves both."
    if state.questions:
        return "each task says what it will write. Press {yes} to approve the plan."
    if view == "timeline" and state.status is Status.PAUSED and view_state.seq is None:
        return "{step} takes one step, {edit_call} edits the pending call, and {pause} resumes."
    if view == "timeline":
        return "{earlier} and {later} move through time. {fork} forks a new session from there."
    if state.status is Status.PAUSED:
        return "it is paused. {timeline} opens the debugger, and {pause} resumes."
    if state.status is Status.DONE and view == "diff":
        return "on an added line, {why} finds the step that wrote it. {apply} applies it all."
    if next_goal(state):
        return "done. {diff} shows the diff. For a small goal, press {goal} and then Enter."
    if state.status is Status.DONE:
        return "all tasks landed, tested. {diff} shows the diff, and {verify} audits the run."
    if state.plane.queue:
        return "a task is waiting for a claim. {claims} shows who holds it."
    if state.tasks:
        return "{previous_task} and {next_task} choose a task. {pause} pauses; {timeline} debugs."
    return "the model's replies are scripted. The claims, tests and merges are real."

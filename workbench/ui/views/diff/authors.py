"""Finding the task that is responsible for a line of a diff. This runs git, on a thread."""

from __future__ import annotations

from contextlib import suppress

from workbench.audit.timeline import first_agent
from workbench.errors import WorkbenchError
from workbench.sessions.state.runs import TaskRun
from workbench.ui.feed import Feed
from workbench.ui.views.diff.changes import read_changes
from workbench.ui.views.diff.review import Comment


def author_of(feed: Feed, spot: Comment) -> TaskRun | None:
    """Return the task that removed the line, or wrote it or the added line nearest to it.

    Failing that, it is the last task that changed the file.
    """
    state, objects = feed.state, feed.recording.repository.objects
    if spot.task:
        return state.tasks.get(spot.task)
    landed = {task.id: task for task in state.landed_work}
    if spot.added and spot.sign != "-":
        with suppress(WorkbenchError, KeyError):  # the line came from a merge or from a revert
            return landed[feed.recording.why(spot.path, spot.added, commit=spot.commit).task]
    changes = [
        (task, file)
        for task in reversed(landed.values())
        for span in feed.timeline.landings(task)
        for file in read_changes(objects, *span, spot.path)
    ]
    for task, file in changes:
        lines = (line for hunk in file.hunks for line in hunk.lines)
        if any(line.sign == "-" and line.text == spot.code for line in lines):
            return task
    return changes[0][0] if changes else None


def by_coder(feed: Feed, comments: list[Comment]) -> dict[str | None, list[Comment]]:
    """Group comments by the agent that is to get them. Those that have none are under None."""
    state, groups = feed.state, dict[str | None, list[Comment]]()
    for comment in comments:
        task = author_of(feed, comment)
        name = (state.repair_agent(task) or first_agent(state, task.id)) if task else None
        groups.setdefault(name if name in state.addressees() else None, []).append(comment)
    return groups

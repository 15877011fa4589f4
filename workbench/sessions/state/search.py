"""The text by which a session can be found."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from workbench import events
from workbench.events.plans import Task

_MAX_REPLY = 2000


def searchable(event: events.Event) -> Iterator[str]:
    """Yield the goals, tasks, messages and changed paths in an event. Tool output is left out."""
    match event:
        case events.SessionStarted():
            for merged in event.merged:
                yield from (*merged.goals, *(each.title for each in merged.work))
        case events.GoalAdded() | events.QuestionAsked() | events.AgentTold(by="user"):
            yield event.text
        case events.QuestionAnswered():
            yield event.text
        case events.ModelReplied():
            yield event.text[:_MAX_REPLY]
        case events.TasksAdded():
            yield from _of_tasks(event.tasks)
        case events.ToolFinished():
            yield from _of_tasks(event.plan or ())
            yield from (event.verdict.note if event.verdict else "", event.notes or "")
            yield from event.change.paths if event.change else ()
        case events.LandingPrepared():
            yield from (claim.resource.path for claim in event.claims)


def matches(text: str, search: str) -> bool:
    """Return whether `text`, which is in folded case, has every word of `search`."""
    return all(word in text for word in search.casefold().split())


def _of_tasks(tasks: Iterable[Task]) -> Iterator[str]:
    return (text for task in tasks for text in (task.id, task.title, task.instructions))

"""Events that grant, change and release a task's claims."""

from typing import Annotated, Literal

from workbench.events.base import Event
from workbench.events.intents import Blocker, Change, Claim, Intent
from workbench.events.value import stored_as


class IntentQueued(Event):
    """A task waits for `claims`, either to be admitted or to add them to its grant."""

    type = "intent.queued"
    claims: tuple[Claim, ...]
    blockers: tuple[Blocker, ...]


class IntentAdmitted(Event):
    """A task is granted its claims, under the fencing `token`."""

    type = "intent.admitted"
    intent: Intent
    token: int


class IntentAmended(Event):
    """Claims are added to a task's grant. If `added` is empty, the task stops waiting."""

    type = "intent.amended"
    version: int
    added: tuple[Claim, ...]


class IntentNarrowed(Event):
    """A task releases claims that it gained for a change, because it has undone the change."""

    type = "intent.narrowed"
    version: int
    removed: tuple[Claim, ...]


class IntentYielded(Event):
    """A live task gives up its claims and queues for them again."""

    type = "intent.yielded"
    cause: Literal["deadlock", "lease", "repair"]
    blockers: tuple[Blocker, ...] = ()
    detail: str | None = None
    wants: tuple[Claim, ...] = ()
    """For a repair, the shared claims that the task now requests as exclusive."""


class WriteRefused(Event):
    """A change that was not applied. Its tree is kept."""

    type = "write.refused"
    reason: str
    change: Change | None = None
    blocked: Annotated[bool, stored_as("held")] = False
    """Whether the call stays pending, to be tried again once the task has been rebased."""
    output: str | None = None
    """The output of the command that made the change."""
    succeeded: bool | None = None
    """Whether that command succeeded."""

"""What a landing's record says about its tests, beyond the checks that it passed."""

from enum import StrEnum

from workbench.events.value import ObjectId, Value

EVIDENCE_RULES = 3
"""The version of the rules by which checks are judged and landings are flagged.

Raise it when the same results would be judged differently, and keep the earlier rules for replay.
"""


class OldTests(Value):
    """A task's new code with the head's tests, which the task has changed in `paths`."""

    tree: ObjectId
    paths: tuple[str, ...]


class FlagKind(StrEnum):
    CHANGED_TESTS = "changed_tests"
    """The head's version of these tests fails on the new code."""
    LOST_TESTS = "lost_tests"
    """These tests passed on the head, and no longer run."""
    OWN_TEST = "own_test"
    """The only evidence for the work is this command, which a model chose."""
    SANDBOX = "sandbox"
    """The suite cannot pass in the sandbox, for this likely cause."""
    SECRET = "secret"
    """These files gained the value of a secret."""


class Flag(Value):
    """A warning that the user should read before accepting a task's work."""

    task: str
    kind: FlagKind
    subjects: tuple[str, ...]

"""Events of best of N, in which several candidates attempt one stage of a task."""

from typing import Literal

from pydantic import Field

from workbench.events.base import Event
from workbench.events.evidence import OldTests
from workbench.events.value import Value
from workbench.text import counted, listed

MAX_CANDIDATES = 8


class CandidatesStarted(Event):
    type = "candidates.started"
    count: int = Field(ge=2, le=MAX_CANDIDATES)


class CandidateMeasured(Event):
    """The facts about a finished candidate's change that need no test run."""

    type = "candidate.measured"
    lines: int
    """How many lines it adds and removes, outside tests."""
    has_tests: bool
    old_tests: OldTests | None = None
    """As in `LandingPrepared`."""
    secrets: tuple[str, ...] = ()


class Score(Value):
    """The criteria that rank a candidate, the most important first. The JSON is public."""

    candidate: int
    finished: bool
    passes_suite: bool = False
    has_changes: bool = False
    fails_tests_of: tuple[int, ...] = ()
    """The other candidates whose new tests fail on its code."""
    is_flagged: bool = False
    old_failures: int = 0
    """How many of the base's failures it leaves. A failed run with no report counts as one."""
    lines: int = 0

    @property
    def rank(self) -> tuple[int, ...]:
        """The sort key of this score. The lowest key is the best."""
        shortfalls = (not self.finished, not self.passes_suite, not self.has_changes)
        faults = (len(self.fails_tests_of), self.is_flagged, self.old_failures)
        return *shortfalls, *faults, self.lines, self.candidate

    def __str__(self) -> str:
        if not self.passes_suite:
            return "fails the suite" if self.finished else "did not finish"
        others = listed(f"#{number}" for number in self.fails_tests_of)
        facts = [f"fails the tests of {others}" if others else "passes"]
        facts += ["is flagged"] if self.is_flagged else []
        if self.old_failures:
            facts.append(f"leaves {counted(self.old_failures, 'old failure')}")
        size = counted(self.lines, "line") if self.has_changes else "changes nothing"
        return ", ".join([*facts, size])


class CandidateChosen(Event):
    """The task takes the work of `winner`, and `agent` continues the winner's conversation."""

    type = "candidate.chosen"
    winner: int
    scores: tuple[Score, ...]
    by: Literal["user"] | None = None


class CandidateReplaced(Event):
    """The user prefers another candidate to the winner. The difference is applied as an edit."""

    type = "candidate.replaced"
    winner: int

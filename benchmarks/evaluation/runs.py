"""One side's session on one sample. Its log is the record of its progress, time and cost."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import dropwhile, pairwise
from pathlib import Path

from pydantic import BaseModel

import workbench
from benchmarks.evaluation.base import Base
from benchmarks.evaluation.dataset import Sample
from benchmarks.evaluation.scoring import FeatureScore

RUNBOOKS = {"team": "feature", "one-agent": "quick"}

_NO_ANSWER = "Nobody can answer. Decide for yourself, and go on."
_NO_PERMISSION = "The evaluation does not allow this. Go on without it."
_ADDED_WHILE_STOPPED = ("question.answered", "settings.changed", "pause.requested")


class Spending(BaseModel):
    """What the model calls in a log have cost."""

    usd: float = 0
    highest_call_usd: float = 0
    priced_calls: int = 0
    unpriced_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def add(self, event: workbench.LogEntry) -> None:
        if not isinstance(usage := event.data.get("usage"), dict):
            return
        self.input_tokens += usage.get("input_tokens", 0)
        self.output_tokens += usage.get("output_tokens", 0)
        if (cost := usage.get("cost_usd")) is None:
            self.unpriced_calls += 1
        else:
            self.priced_calls += 1
            self.usd = round(self.usd + cost, 9)
            self.highest_call_usd = max(self.highest_call_usd, cost)


class Result(BaseModel):
    session: str
    ending: str
    """`done`, `failed`, or `call limit`."""
    passed: bool
    features: dict[str, FeatureScore]
    seconds: float
    spending: Spending


class Stopped(workbench.Blocked):
    """A session cannot go on, for a reason that says nothing about the model's work."""


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def repository(self) -> Path:
        return self.folder / "repository"

    @property
    def patch(self) -> Path:
        return self.folder / "landed.patch"

    @property
    def result_file(self) -> Path:
        return self.folder / "result.json"

    def result(self) -> Result | None:
        file = self.result_file
        return Result.model_validate_json(file.read_bytes()) if file.exists() else None

    def session(self) -> workbench.Session | None:
        if not (self.folder / "started").exists():
            return None
        return workbench.Project.open(self.repository).session("last")

    def spending(self) -> Spending:
        if result := self.result():
            return result.spending
        spending, session = Spending(), self.session()
        for event in session.events() if session else ():
            spending.add(event)
        return spending

    def start(self, base: Base, sample: Sample, flags: workbench.RunFlags) -> workbench.Session:
        """Create the repository and its session, in place of any that a kill left half made."""
        shutil.rmtree(self.folder, ignore_errors=True)
        base.create_repository(self.repository)
        session = workbench.Project.open(self.repository).start(sample.goal, **flags)
        (self.folder / "started").touch()
        return session


def drive(
    session: workbench.Session,
    flags: workbench.RunFlags,
    on_event: Callable[[workbench.LogEntry], object],
) -> workbench.Summary:
    """Run a session until it ends or cannot go on, and answer each question as it is asked."""
    topics = {e.seq: e.data["topic"] for e in session.events() if e.type == "question.asked"}

    def answer_questions() -> None:
        for seq in (question.seq for question in session.questions() if question.seq in topics):
            # `yes=True` would also give an agent the network, where the answers are published.
            if topics[seq] == "stage":
                session.answer(yes=True, question=seq)
            elif topics[seq] == "agent":
                session.answer(_NO_ANSWER, question=seq)
            else:
                session.answer(_NO_PERMISSION, yes=False, question=seq)

    def observe(event: workbench.LogEntry) -> None:
        if event.type == "question.asked":
            topics[event.seq] = event.data["topic"]
            answer_questions()
        on_event(event)

    summary = session.summary()
    while summary.status not in ("done", "failed"):
        answer_questions()
        summary = session.run(on_event=observe, **flags)
        if summary.reason != "question":
            break
    return summary


def has_reached_call_limit(summary: workbench.Summary) -> bool:
    """Return whether a session paused at `max_calls`, which has the same reason as the budget."""
    return summary.reason == "budget" and "--max-calls" in (summary.detail or "")


def running_seconds(events: Iterable[workbench.LogEntry]) -> float:
    """Return the time for which a session ran, without the time that it lay paused or killed."""
    own = (event for event in events if event.type not in _ADDED_WHILE_STOPPED)
    since_start = dropwhile(lambda event: event.type != "session.resumed", own)
    gaps = (b.at - a.at for a, b in pairwise(since_start) if b.type != "session.resumed")
    return round(sum(gap.total_seconds() for gap in gaps), 3)

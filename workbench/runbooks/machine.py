"""The state machine for stages: where a goal or a task is, and where it goes next."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from workbench.events import StageEntered, Verdict
from workbench.runbooks.model import DONE, Part, Stage
from workbench.text import counted

Stages = Mapping[str, Stage]


@dataclass
class Position:
    stage: str | None = None
    part: int = 0
    trail: list[str] = field(default_factory=list)
    """The stages entered so far, in order. Each entry counts as an attempt."""
    failure: str | None = None
    by_person: bool = False

    def enter(self, event: StageEntered) -> None:
        del self.trail[len(self.trail) - event.refund :]
        self.trail.append(event.stage)
        self.stage, self.part, self.failure = event.stage, 0, None

    def conclude(self, verdict: Verdict, *, by_person: bool = False) -> None:
        if verdict.passed:
            self.part += 1
        else:
            self.failure, self.by_person = verdict.note, by_person


def route(
    stages: Stages, position: Position, skip: Collection[str] = ()
) -> Part | StageEntered | Verdict:
    """Return the next part to run, the next stage to enter, or the final verdict.

    The stages in `skip` are skipped, unless a failure leads to them.
    """
    if position.stage is None:
        return go_to(stages, position, first_stage(stages, skip))
    stage = stages[position.stage]
    if position.failure is not None:
        if stage.on_fail is None:
            return Verdict(passed=False, note=position.failure)
        if position.by_person and stage.on_fail != DONE:
            return go_back(position, stage.on_fail)
        return go_to(stages, position, stage.on_fail, position.failure)
    if position.part < len(stage.parts):
        return stage.parts[position.part]
    return go_to(
        stages, position, _first_not_skipped(stages, following(stages, position.stage), skip)
    )


def first_stage(stages: Stages, skip: Collection[str] = ()) -> str:
    return _first_not_skipped(stages, next(iter(stages), DONE), skip)


def _first_not_skipped(stages: Stages, name: str, skip: Collection[str]) -> str:
    """Return the first stage from `name` on that is not skipped."""
    left = set(skip)
    while name in left:
        left.remove(name)
        name = following(stages, name)
    return name


def go_to(stages: Stages, position: Position, name: str, why: str = "") -> StageEntered | Verdict:
    """Return the event that enters a stage, or a verdict at the end or with no attempts left."""
    if name == DONE:
        return Verdict(passed=True)
    if position.trail.count(name) < (attempts := stages[name].attempts):
        return StageEntered(stage=name)
    spent = f"Stage '{name}' has used its {counted(attempts, 'attempt')}."
    return Verdict(passed=False, note=f"{spent} {why}".strip())


def go_back(position: Position, name: str) -> StageEntered:
    """Return the event that enters stage `name` at a user's request.

    The stage's last entry and all later ones are refunded, so they do not count as attempts. If the
    stage has no entry, only the latest entry is refunded.
    """
    since = position.trail[::-1]
    refund = since.index(name) + 1 if name in since else min(len(since), 1)
    return StageEntered(stage=name, refund=refund)


def following(stages: Stages, name: str) -> str:
    """Return the stage that follows `name` on success, or `DONE`."""
    names = [*stages, DONE]
    return stages[name].next or names[names.index(name) + 1]


def unreachable(stages: Stages, second_entry: str | None) -> list[str]:
    entries = [*list(stages)[:1], *filter(None, [second_entry])]
    reached = _reached(_exits(stages), entries)
    return [name for name in stages if name not in reached]


def dead_ends(stages: Stages) -> list[str]:
    """Return the stages from which no path leads out of `stages`."""
    exits = _exits(stages)
    return [name for name in stages if _reached(exits, [name]) <= stages.keys() - {DONE}]


def _exits(stages: Stages) -> dict[str, list[str]]:
    return {
        name: [following(stages, name), *filter(None, [stage.on_fail])]
        for name, stage in stages.items()
    }


def _reached(exits: Mapping[str, list[str]], starts: list[str]) -> set[str]:
    reached: set[str] = set()
    todo = list(starts)
    while todo:
        if (name := todo.pop()) not in reached:
            reached.add(name)
            todo += exits.get(name, ())
    return reached

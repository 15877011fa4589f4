"""Comparing a task's candidates, and choosing one."""

from __future__ import annotations

import asyncio

from workbench import CandidateSummary
from workbench.sessions.summary import spending, summarise_candidates
from workbench.ui.base import BaseScreen, background
from workbench.ui.dialogs import choose, confirm
from workbench.ui.keys import Need, Section
from workbench.ui.patches import patch_rows
from workbench.ui.render import line, plain
from workbench.ui.view_state import ViewState
from workbench.ui.widgets.rows import Row


class CandidateActions(BaseScreen):
    """The mixin of `SessionScreen` for a task that has candidates."""

    BINDINGS = [
        Section.TASK.bind(
            "B",
            "candidates",
            "candidates",
            "Compare the task's candidates, and choose one",
            Need.REPOSITORY,
            Need.CANDIDATES,
        ),
    ]

    view_state: ViewState

    @background
    async def action_candidates(self) -> None:
        """List the candidates. Choosing one shows its diff, and asks for confirmation."""
        view_state, task, key = self.view_state, self.view_state.task, None
        while task:
            found = {each.agent: each for each in summarise_candidates(view_state.state, task)}
            rows = [row for each in found.values() for row in _rows(each)]
            if not (key := await choose(self.workbench, f"Candidates for {task.id}", rows, key)):
                return
            if await self._confirm(found[key]):
                await self._choose(task.id, found[key].number)
                return

    async def _confirm(self, candidate: CandidateSummary) -> bool:
        objects = self.workbench.backend.repository.objects
        diff = await asyncio.to_thread(patch_rows, objects, candidate.base, candidate.tree)
        rows = [Row(plain(f"It {candidate.result}.")), *diff]
        return bool(await confirm(self.workbench, f"Continue with #{candidate.number}?", rows))

    async def _choose(self, task: str, number: int) -> None:
        await self.view_state.steer(lambda session: session.choose(task, number))
        self.toast(f"Task {task} continues with #{number}.")


def _rows(candidate: CandidateSummary) -> list[Row]:
    score = candidate.score
    style = "muted" if not score else "good" if score.passes_suite else "bad"
    name = (f"#{candidate.number}{' chosen' * candidate.is_winner}  ", "bold")
    cost = f"    {candidate.model or 'no model yet'}, {spending(candidate.usage)}"
    return [
        Row(line(name, (candidate.result, style)), key=candidate.agent),
        Row(line((cost, "muted"))),
    ]

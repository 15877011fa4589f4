"""What the groups of a session's actions have in common."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from workbench.config.resolve import Flags
from workbench.control.project import Project
from workbench.control.steer import change_settings
from workbench.sessions.log.journal import Journal
from workbench.ui.view_state import ViewState

if TYPE_CHECKING:
    from workbench.ui.app import Workbench

_Result = TypeVar("_Result")


@dataclass
class Actor:
    app: Workbench
    view_state: ViewState

    async def steer(self, job: Callable[[Project, Journal], _Result]) -> _Result:
        try:
            return await self.app.backend.steer(self.view_state.feed.session, job)
        finally:
            self.view_state.feed.look_again()

    async def change_settings(self, flags: Flags) -> None:
        await self.steer(lambda _, journal: change_settings(journal, flags))

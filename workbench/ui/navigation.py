"""The messages by which a screen asks the app for another screen."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual.message import Message

from workbench.ui.base import BaseApp
from workbench.ui.keys import VIEWS

if TYPE_CHECKING:
    from workbench import Session
    from workbench.ui.feed import Feed


class ShowHome(Message):
    """Replace the screen with the one that starts a session."""


@dataclass
class ShowSession(Message):
    feed: Feed
    view: str


async def open_session(app: BaseApp, session: Session | str, view: str = VIEWS[0]) -> None:
    """Read a session's log on a thread, and then show it."""

    def read() -> Feed:
        from workbench.ui.feed import Feed

        return Feed(app.backend.project.session(session) if isinstance(session, str) else session)

    app.post_message(ShowSession(await asyncio.to_thread(read), view))

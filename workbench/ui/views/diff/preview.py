"""The line that shows the app that `serve` runs."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from workbench import Session
from workbench.errors import NotTrusted
from workbench.ui.dialogs import Dialog, confirm
from workbench.ui.render import line, plain
from workbench.ui.widgets.bar import Bar, keys
from workbench.ui.widgets.rows import Row, Rows

if TYPE_CHECKING:
    from workbench import Server

_REDRAW_SECONDS = 0.25
_OUTPUT_LINES = 500
_LOOKS = {"starting": ("○", "warning"), "running": ("●", "good"), "exited": ("✗", "bad")}


class PreviewBar(Bar):
    DEFAULT_CSS = "PreviewBar { background: $surface; }"

    def __init__(self) -> None:
        super().__init__()
        self.display = False
        self._server: Server | None = None
        self._toggling = asyncio.Lock()
        self._output: Rows | None = None
        """The list in the dialog that shows the output, while that is open."""

    async def on_unmount(self) -> None:
        await self._stop()

    async def toggle(self, session: Session) -> None:
        async with self._toggling:
            await (self._stop() if self._server else self._start(session))

    async def show_output(self) -> None:
        if not (server := self._server):
            self.toast("No preview is running.")
            return
        dialog = Dialog(server.command, _output_rows(server), classes="tall")
        dialog.rows = self._output = Rows(follows=True)
        await self.workbench.push_screen_wait(dialog)
        self._output = None

    async def _start(self, session: Session) -> None:
        loop, changed = asyncio.get_running_loop(), asyncio.Event()

        def on_change() -> None:
            with suppress(RuntimeError):  # the app has just closed
                loop.call_soon_threadsafe(changed.set)

        start = partial(
            session.serve, trust=self.workbench.backend.options.trust, on_change=on_change
        )
        try:
            self._server = await asyncio.to_thread(start)
        except NotTrusted as error:
            if not await confirm(self.workbench, "Preview", question := error.cause):
                return
            # The config file may have changed while the question was open.
            self._server = await asyncio.to_thread(start, confirm=lambda text: text == question)
        if not self.is_attached:  # the user has left the session meanwhile
            await self._stop()
            return
        self.display, server = True, self._server
        self.run_exclusive(lambda: self._follow(server, changed))

    async def _stop(self) -> None:
        server, self._server, self.display = self._server, None, False
        self.workers.cancel_node(self)
        if server:
            await asyncio.to_thread(server.stop)

    async def _follow(self, server: Server, changed: asyncio.Event) -> None:
        while True:
            changed.clear()
            mark, style = _LOOKS[server.status]
            state = server.url if server.status == "running" else server.status
            latest = server.output.rstrip().rpartition("\n")[2]
            self.show(
                line((f" {mark} {state}", style), (f"  {latest}", "muted")),
                keys(self.page, ["serve_output", "serve stop"]),
            )
            if self._output and self._output.is_mounted:
                self._output.show(_output_rows(server))
            await asyncio.sleep(_REDRAW_SECONDS)
            await changed.wait()


def _output_rows(server: Server) -> list[Row]:
    lines = server.output.splitlines()[-_OUTPUT_LINES:] or ["There is no output yet."]
    return [Row(plain(text[:1000])) for text in lines]

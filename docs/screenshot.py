"""Makes screenshot.svg: the real app on the demo, with a real engine. Run it with no arguments."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from workbench.control.demo import GOAL, make_demo
from workbench.ui.app import Startup, Workbench
from workbench.ui.backend import Backend
from workbench.ui.feed import Feed

_SIZE = (162, 41)
_SLOWNESS = 8


async def until(condition: Callable[[], object]) -> None:
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.05)


def is_testing(feed: Feed, task: str) -> bool:
    return any(
        step.agent == f"tester:{task}" and len(step.text) > 15 for step in feed.live.activities
    )


async def picture(folder: Path) -> str:
    """At the moment when two tasks have changed one file, and another waits for a claim."""
    project, flags = make_demo(folder, _SLOWNESS)
    flags["test"] = "python3 -m unittest -q"  # with no path in it
    backend = Backend(project, flags, yes=True)
    session = project.session(await backend.start(GOAL))
    feed = Feed(session)
    app = Workbench(Startup(lambda: backend, lambda: feed))
    try:
        async with app.run_test(size=_SIZE) as pilot:
            await until(lambda: is_testing(feed, "totals") and is_testing(feed, "csv"))
            await pilot.pause()
            return app.export_screenshot(title="workbench", simplify=True)
    finally:
        session.pause(now=True)
        await until(lambda: not session.is_running)


def self_contained(svg: str) -> str:
    """Rich links to a font, and to its own home page."""
    svg = re.sub(r"@font-face \{.*?\}|<!--.*?-->", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code,", "Menlo, Consolas, DejaVu Sans Mono,")
    return re.sub(r"\n\s*\n", "\n", svg)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        os.environ["WORKBENCH_HOME"] = temporary
        os.environ.pop("NO_COLOR", None)
        drawn = asyncio.run(picture(Path(temporary, "ledger")))
    Path(__file__).with_suffix(".svg").write_text(self_contained(drawn), "utf-8")

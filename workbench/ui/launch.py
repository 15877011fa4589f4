"""The ways into the app: a repository, one of its sessions, a bundle, or the demo."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.events import RunOptions
from workbench.text import clip
from workbench.ui.app import Farewell, Opening, Workbench

if TYPE_CHECKING:
    from workbench.config.resolve import Flags
    from workbench.ui.backend import Backend

Given = Callable[[], "tuple[Flags, RunOptions]"]
"""The command line's flags. Making them takes imports that the first screen does without."""

_DEMO_SLOWNESS = 5
_GC_THRESHOLDS = (2000, 2, 50)
"""Young collections too small to be felt, and few full ones."""
_TURN_SECONDS = 0.0005
"""How long a thread that reads another log may keep the screen's thread waiting."""


def in_repository(folder: Path, given: Given) -> Opening:
    def backend() -> Backend:
        from workbench.ui.backend import Backend
        from workbench.workspace.repository import Repository

        return Backend(Repository.around(folder), *given())

    return Opening(backend)


def open_repository(folder: Path, given: Given) -> str:
    farewell = _run(in_repository(folder, given))
    return f"{farewell.text}\n{open_demo(None)}".strip() if farewell.wants_demo else farewell.text


def open_session(folder: Path, name: str, given: Given) -> str:
    """`name` may be a bundle's. The run flags change a session as they do on `resume`."""
    from workbench.config.resolve import Flags
    from workbench.control.audits import opened
    from workbench.control.project import Project
    from workbench.control.steer import change_settings
    from workbench.ui.backend import Backend
    from workbench.ui.feed import Feed

    flags, how = given()
    with opened(name, folder) as source:
        backend = Backend(source.repository, flags, how)
        if source.manifest:
            return _run(Opening(lambda: backend, lambda: Feed(source.lines(), bundle=source))).text
        project = Project(source.repository)
        session = project.find(name)
        if flags != Flags():
            change_settings(project.open(session), flags)
        return _run(
            Opening(lambda: backend, lambda: Feed.of(Project(backend.repository), session))
        ).text


def open_demo(folder: Path | None) -> str:
    from workbench.control.demo import GOAL, make_demo
    from workbench.control.project import Project
    from workbench.control.worker.pool import RunRequest
    from workbench.events import RunOptions
    from workbench.ui.backend import Backend
    from workbench.ui.feed import Feed

    project, flags = make_demo(folder, _DEMO_SLOWNESS)
    backend = Backend(project.repository, flags, RunOptions())

    def start() -> Feed:
        return Feed.of(
            Project(backend.repository), backend.engines.send(RunRequest(backend.how, flags, GOAL))
        )

    said = _run(Opening(lambda: backend, start, is_demo=True)).text
    return f"The sample repository is {project.repository.root}. Run these there.\n{said}"


def _run(opening: Opening) -> Farewell:
    app = Workbench(opening)
    gc.set_threshold(*_GC_THRESHOLDS)
    sys.setswitchinterval(_TURN_SECONDS)
    farewell = app.run() or Farewell()
    if farewell.error:
        raise farewell.error
    if app.return_code:
        raise SystemExit(app.return_code)
    return replace(farewell, text=last_words(app))


def last_words(app: Workbench) -> str:
    """What is printed when the app has closed: what still runs, and what was typed in vain."""
    farewell = app.return_value or Farewell()
    running = app.backend.running() if app.is_ready.is_set() else []
    others = [
        f"Session {session} is running. `workbench open {session}` attaches to it."
        for session in running
        if session != farewell.session
    ]
    unsent = [f"This was not sent:\n{clip(text, 2000)}" for _, text in app.unsent.values()]
    return "\n".join(filter(None, [farewell.text, *others, *unsent]))

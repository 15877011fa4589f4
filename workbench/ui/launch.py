"""Starting the app on a repository, a session, a bundle or the demo."""

from __future__ import annotations

import gc
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.text import clip
from workbench.ui.app import Startup, Workbench
from workbench.ui.base import ExitResult

if TYPE_CHECKING:
    from workbench import Recording, RunFlags
    from workbench.ui.backend import Backend

_DEMO_SLOWNESS = 5
_GC_THRESHOLDS = (2000, 2, 50)
"""Thresholds that keep young garbage collections too short to notice, and full ones rare."""
_SWITCH_SECONDS = 0.0002
"""The longest that one thread may hold the GIL while another waits, to draw or write a frame."""


def in_repository(
    folder: Path, flags: RunFlags, *, yes: bool = False, trust: bool = False
) -> Startup:
    def backend() -> Backend:
        from workbench import Project
        from workbench.ui.backend import Backend

        return Backend(Project.open(folder), flags, yes=yes, trust=trust)

    return Startup(backend)


def in_recording(
    recording: Recording, flags: RunFlags, *, yes: bool = False, trust: bool = False
) -> Startup:
    from workbench import Project, Session
    from workbench.ui.backend import Backend
    from workbench.ui.feed import Feed

    backend = Backend(Project(recording.repository), flags, yes=yes, trust=trust)
    is_bundle = not isinstance(recording, Session)
    return Startup(lambda: backend, lambda: Feed(recording), is_bundle=is_bundle)


def open_repository(folder: Path, flags: RunFlags, *, yes: bool, trust: bool) -> str:
    return _run_with_demos(in_repository(folder, flags, yes=yes, trust=trust))


def open_session(recording: Recording, flags: RunFlags, *, yes: bool, trust: bool) -> str:
    """Show a session or a bundle. The run flags change a session as they do on `resume`."""
    from workbench import Session

    if flags and isinstance(recording, Session):
        recording.configure(**flags)
    return _run_with_demos(in_recording(recording, flags, yes=yes, trust=trust))


def open_demo(folder: Path | None) -> str:
    from workbench.control.demo import GOAL, make_demo
    from workbench.control.worker.pool import RunRequest
    from workbench.ui.backend import Backend
    from workbench.ui.feed import Feed

    project, flags = make_demo(folder, _DEMO_SLOWNESS)
    backend = Backend(project, flags)

    def start() -> Feed:
        return Feed(project.session(backend.workers.send(RunRequest(backend.options, flags, GOAL))))

    text = _run(Workbench(Startup(lambda: backend, start, is_demo=True))).text
    return f"The sample repository is {project.root}. Run these there.\n{text}"


def _run_with_demos(startup: Startup) -> str:
    """Run the app. Leaving a demo that was opened from its goal box returns there."""
    app, demos = Workbench(startup), []
    while (result := _run(app)).wants_demo:
        demos.append(open_demo(None))
        backend, unsent = app.backend, app.unsent
        options = {"yes": backend.options.yes, "trust": backend.options.trust}
        app = Workbench(in_repository(backend.repository.folder, backend.flags, **options))
        app.unsent = unsent
    return "\n".join([*demos, result.text]).strip()


def _run(app: Workbench) -> ExitResult:
    gc.set_threshold(*_GC_THRESHOLDS)
    sys.setswitchinterval(_SWITCH_SECONDS)
    result = app.run() or ExitResult()
    if result.error:
        raise result.error
    if app.return_code:
        raise SystemExit(app.return_code)
    return replace(result, text=exit_message(app))


def exit_message(app: Workbench) -> str:
    """Return what to print once the app has closed: what still runs, and what was not sent."""
    result = app.return_value or ExitResult()
    sessions = app.backend.project.sessions() if app.is_ready.is_set() else []
    others = [
        f"Session {session.id} is running. `workbench open {session.id}` attaches to it."
        for session in sessions
        if session.id != result.session and session.is_running
    ]
    unsent = [f"This was not sent:\n{clip(text, 2000)}" for _, text in app.unsent.values()]
    return "\n".join(filter(None, [result.text, *others, *unsent]))

"""Every shortcut of the app, for the help, the palette and `keys.toml`. This loads all screens."""

from __future__ import annotations

from workbench.ui.home import HomeScreen
from workbench.ui.inbox import Inbox
from workbench.ui.keys import Section, Shortcut, shortcuts_of
from workbench.ui.session.screen import SessionScreen
from workbench.ui.settings import SettingsForm
from workbench.ui.views.diff import DiffView
from workbench.ui.views.plan import PlanView
from workbench.ui.views.runbook import RunbookView
from workbench.ui.views.timeline import TimelineView
from workbench.ui.widgets.rows import Rows

_WIDGETS = (
    TimelineView,
    DiffView,
    PlanView,
    RunbookView,
    SessionScreen,
    HomeScreen,
    Inbox,
    SettingsForm,
    Rows,
)


def all_shortcuts(app: type) -> dict[str, Shortcut]:
    """Return the shortcuts of `app` and of its widgets, by name and in the order of the help."""
    found = {name: one for owner in (*_WIDGETS, app) for name, one in shortcuts_of(owner).items()}
    sections = list(Section)
    return dict(sorted(found.items(), key=lambda item: sections.index(Section(item[1].section))))

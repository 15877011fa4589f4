"""The Diff view, in which the user reviews the change of the whole session, or of one task."""

from workbench.ui.views.diff.view import DiffView

__all__ = ["DiffView"]

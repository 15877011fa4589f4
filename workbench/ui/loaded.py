"""The list of the instructions, skills, commands and MCP servers that are loaded."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from workbench.text import one_line
from workbench.ui.dialogs import Dialog
from workbench.ui.render import line, plain
from workbench.ui.widgets.rows import Row

if TYPE_CHECKING:
    from workbench import Customization

_TITLES = {
    "instructions": "Instructions",
    "skill": "Skills",
    "command": "Commands",
    "server": "MCP servers",
}
_NOTHING = "There is no AGENTS.md or CLAUDE.md, and no skill, custom command or MCP server."


def loaded_dialog(title: str, found: Sequence[Customization], problems: Sequence[str]) -> Dialog:
    rows = [Row(plain(problem, "warning")) for problem in problems]
    for kind, heading in _TITLES.items():
        if members := [each for each in found if each.kind == kind]:
            rows.append(Row(line((heading, "bold")), gap=bool(rows)))
        for each in members:
            about = plain(f"  {one_line(each.description, 200)}".rstrip(), "muted")
            rows.append(Row(plain(str(each)) + about))
    return Dialog(title, rows or [Row(plain(_NOTHING, "muted"))])

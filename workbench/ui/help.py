"""The help page, which lists the keys."""

from __future__ import annotations

from itertools import groupby
from operator import attrgetter

from workbench.ui.keys import Keymap
from workbench.ui.render import line
from workbench.ui.widgets.rows import Row

_IN_A_TEXT_BOX = {
    "enter": "Send, and leave the box",
    "ctrl+j": "Add a line",
    "ctrl+g": "Write in $EDITOR",
    "@ then tab": "Complete a path",
    "escape": "Leave the box, and keep the draft",
}


def help_rows(keymap: Keymap) -> list[Row]:
    groups = {
        group: [(" ".join(keymap.keys(one)) or "(palette)", one.tooltip) for one in members]
        for group, members in groupby(keymap.catalog.values(), attrgetter("section"))
    }
    groups["Anywhere"].append(("tab", "Go to the next pane"))
    rows: list[Row] = []
    for group, entries in (groups | {"In a text box": list(_IN_A_TEXT_BOX.items())}).items():
        rows.append(Row(line((group, "bold")), gap=bool(rows)))
        rows += [Row(line((f"{keys:<17}", "key"), about)) for keys, about in entries]
    return rows

"""The help page, which lists the keys."""

from __future__ import annotations

from itertools import groupby
from operator import attrgetter

from workbench.ui.keys import Keymap
from workbench.ui.render import line
from workbench.ui.widgets.rows import Row

_IN_A_TEXT_BOX = {
    "enter": "Send. After a goal, or with no text, leave the box",
    "up down": "Recall earlier goals and messages",
    "ctrl+j": "Add a line",
    "ctrl+g": "Write in $EDITOR",
    "@": "List files and symbols. Tab takes one",
    "/": "List the commands, in an empty box",
    "escape": "Leave the box, and keep the draft",
}


def help_rows(keymap: Keymap) -> list[Row]:
    groups = {
        group: [(" ".join(keymap.keys(one)) or "(palette)", one.tooltip) for one in members]
        for group, members in groupby(keymap.catalog.values(), attrgetter("section"))
    }
    groups["Anywhere"].append(("tab", "Go to the next pane"))
    groups["Question"].append(("1 to 9", "Choose one of the question's options"))
    rows: list[Row] = []
    for group, entries in (groups | {"In a text box": list(_IN_A_TEXT_BOX.items())}).items():
        rows.append(Row(line((group, "bold")), gap=bool(rows)))
        rows += [Row(line((f"{keys:<17}", "key"), about)) for keys, about in entries]
    return rows

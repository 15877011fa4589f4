"""The keys and the example files in docs/reference/keys.md match the app."""

import re
from pathlib import Path

from tests.support.screen import SHORTCUTS
from workbench.ui import themes
from workbench.ui.keys import Keymap

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "reference/keys.md").read_text("utf-8")


def table_of_keys():
    rows = ["| Where | Keys | Action | Does |", "|---|---|---|---|"]
    for action in SHORTCUTS.values():
        keys = " ".join(f"`{key}`" for key in action.default_keys) or "palette"
        rows.append(f"| {action.section} | {keys} | `{action.id}` | {action.tooltip} |")
    return "\n".join(rows)


def test_the_table_of_keys_is_current():
    assert f"\n{table_of_keys()}\n\n" in MANUAL, f"It should be:\n{table_of_keys()}"


def test_its_theme_and_keys_load():
    keys, theme = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
    themes.own_folder().mkdir(parents=True)
    (themes.own_folder() / "paper.toml").write_text(theme)
    (themes.own_folder().parent / "keys.toml").write_text(keys)
    assert not themes.load("paper").dark
    assert Keymap.load(SHORTCUTS).keys(SHORTCUTS["drop"]) == ("D",)


def test_the_screenshot_needs_nothing_from_outside():
    addresses = re.findall(r"https?://[^\"')\s]+", (DOCS / "screenshot.svg").read_text("utf-8"))
    assert addresses == ["http://www.w3.org/2000/svg"]  # the name of the format

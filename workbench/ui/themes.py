"""Themes are files: those that ship with the package, and the user's own."""

from __future__ import annotations

import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path

from textual.theme import Theme

from workbench.config.toml import read_toml_text
from workbench.errors import WorkbenchError
from workbench.runbooks.source import explain_typo
from workbench.text import suggestion
from workbench.workspace.folders import config_folder, state_folder

DEFAULT = "dark"

_PACKAGE = Path(__file__).parents[1]
# A wheel has them inside the package, and a checkout beside it.
_SHIPPED = _PACKAGE / "themes" if (_PACKAGE / "themes").is_dir() else _PACKAGE.parent / "themes"


@dataclass(frozen=True)
class Palette:
    dark: bool
    background: str
    surface: str
    border: str
    text: str
    muted: str
    accent: str
    keyword: str
    good: str
    warning: str
    bad: str

    def as_theme(self, name: str) -> Theme:
        return Theme(
            name=name,
            dark=self.dark,
            primary=self.accent,
            secondary=self.keyword,
            accent=self.accent,
            success=self.good,
            warning=self.warning,
            error=self.bad,
            foreground=self.text,
            background=self.background,
            surface=self.surface,
            panel=self.surface,
            variables={"border-blurred": self.border, "text-muted": self.muted},
        )


def own_folder() -> Path:
    return config_folder() / "themes"


def available() -> dict[str, Path]:
    """Return each theme's file by name. A user's theme overrides a shipped one."""
    folders = (_SHIPPED, own_folder())
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.toml"))}


def load(name: str) -> Palette:
    """Load a theme. Missing colours come from the dark theme, or the light if `dark = false`."""
    if name not in (known := available()):
        raise WorkbenchError(f"There is no theme '{name}'.", suggestion(name, known))
    given, names = read_toml(known[name]), [field.name for field in fields(Palette)]
    for key, value in given.items():
        if key not in names:
            raise WorkbenchError(f"{known[name]}: there is no '{key}'.", suggestion(key, names))
        if key == "dark" and not isinstance(value, bool):
            raise WorkbenchError(f"{known[name]}: 'dark' must be true or false.")
        if key != "dark" and not re.fullmatch("#[0-9a-fA-F]{6}", str(value)):
            raise WorkbenchError(
                f"{known[name]}: '{key}' is not a colour.", 'Write it as "#74a7fe".'
            )
    base = read_toml(_SHIPPED / ("dark.toml" if given.get("dark", True) else "light.toml"))
    return Palette(**(base | given))  # type: ignore[arg-type]


def fallback() -> Palette:
    return Palette(**read_toml(_SHIPPED / f"{DEFAULT}.toml"))  # type: ignore[arg-type]


def chosen() -> str:
    try:
        return (state_folder() / "theme").read_text("utf-8").strip()
    except (OSError, ValueError):
        return DEFAULT


def save_choice(name: str) -> None:
    with suppress(OSError):  # the choice then lasts only until the app is closed
        state_folder().mkdir(parents=True, exist_ok=True)
        (state_folder() / "theme").write_text(name, "utf-8")


def read_toml(path: Path) -> dict[str, object]:
    text = read_toml_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(at[1]) - 1] if at else ""
        # The line's `repr` shows invisible characters.
        hint = explain_typo(line) or (line and f"That line is {line[:80]!r}.")
        raise WorkbenchError(f"{path} cannot be read as TOML: {error}.", hint) from error

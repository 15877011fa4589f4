"""Finding runbooks: in the repository, in the user's config folder, or built in."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from workbench.errors import WorkbenchError
from workbench.runbooks.source import invalid, normalize_name, read_text
from workbench.text import suggestion
from workbench.workspace.folders import config_folder

if TYPE_CHECKING:
    from workbench.runbooks.model import Runbook

DEFAULT = "feature"
BUILT_IN = Path(__file__).parent / "built_in"
IN_REPOSITORY = ".workbench/runbooks"
_ENDINGS = (".yaml", ".yml")


class LoadedRunbook(NamedTuple):
    path: Path
    text: str
    runbook: Runbook


def places(root: Path | None) -> dict[str, Path]:
    """Return the folders that hold runbooks, in order of precedence."""
    own = {"repository": root / IN_REPOSITORY} if root else {}
    return own | {"user": config_folder() / "runbooks", "built in": BUILT_IN}


def available(root: Path | None) -> dict[str, tuple[str, Path]]:
    """Return the origin and the file of each runbook, by name."""
    found: dict[str, tuple[str, Path]] = {}
    for place, folder in places(root).items():
        for name, path in in_folder(folder).items():
            found.setdefault(name, (place, path))
    return found


def in_folder(folder: Path) -> dict[str, Path]:
    """Return a folder's runbooks by name, skipping hidden files such as editors' lock files."""
    found: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix.lower() in _ENDINGS and path.is_file():
            found.setdefault(normalize_name(path.stem), path)
    return found


def load(name: str, root: Path | None, folder: Path = Path()) -> LoadedRunbook:
    """Return the runbook with this name or path, or raise an error that lists all its problems."""
    from workbench.runbooks.validate import check  # slow, and not needed for shell completion

    path = locate(name, root, folder)
    text = read_text(path)
    checked = check(text)
    if not checked.runbook:
        raise invalid(path, checked.problems)
    return LoadedRunbook(path, text, checked.runbook)


def locate(name: str, root: Path | None, folder: Path = Path()) -> Path:
    """Return the file of the runbook with this name or path. A relative path starts at `folder`."""
    known = available(root)
    path = Path(name).expanduser() if name.startswith("~/") else folder / name
    if normalize_name(name) in known:
        return known[normalize_name(name)][1]
    if path.is_file():
        return path
    for _, file in known.values():
        if file.name == name:
            return file
    raise WorkbenchError(f"There is no runbook or file '{name}'.", suggestion(path.stem, known))

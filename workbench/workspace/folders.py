"""The locations of the user's configuration and state."""

import os
from pathlib import Path
from tempfile import TemporaryFile

import platformdirs

from workbench.errors import WorkbenchError


def config_folder() -> Path:
    return _home() or platformdirs.user_config_path("workbench")


def state_folder() -> Path:
    home = _home()
    return home / "state" if home else platformdirs.user_state_path("workbench")


def require_writable(folder: Path, hint: str) -> None:
    """Raise a `WorkbenchError` unless `folder` is writable or can be created. Create nothing."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    try:
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise WorkbenchError(f"Cannot write to {nearest}: {error.strerror}.", hint) from error


def _home() -> Path | None:
    home = os.environ.get("WORKBENCH_HOME")
    return Path(home).expanduser().resolve() if home else None

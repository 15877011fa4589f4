"""The locations of the user's configuration and state."""

import os
from pathlib import Path

import platformdirs


def config_folder() -> Path:
    return _home() or platformdirs.user_config_path("workbench")


def state_folder() -> Path:
    home = _home()
    return home / "state" if home else platformdirs.user_state_path("workbench")


def _home() -> Path | None:
    home = os.environ.get("WORKBENCH_HOME")
    return Path(home).expanduser().resolve() if home else None

"""The record of what the user has trusted a repository to do.

It is kept outside the repository, so that a copied one cannot arrive already trusted.
"""

from __future__ import annotations

import os
from hashlib import sha256
from pathlib import Path

from workbench.workspace.folders import state_folder


def remember_trust(store: Path, text: str) -> None:
    """Record that the user trusts `text`. `store` is the folder of the repository's sessions."""
    marker = _marker_file(store, text)
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.touch()


def has_trust(store: Path, text: str) -> bool:
    return _marker_file(store, text).exists()


def _marker_file(store: Path, text: str) -> Path:
    return state_folder() / "trusted" / sha256(os.fsencode(f"{store}\0{text}")).hexdigest()

"""Recognising lockfiles, whose entries depend on each other and so are never merged by key."""

import re
from fnmatch import translate

_NAMES = (
    *("*.lock", "*.lockb", "*.lockfile", "*.locked", "*.lock.hcl"),
    *(f"*[.-]lock.{suffix}" for suffix in ("json", "toml", "yaml", "yml")),
    *("*shrinkwrap.json", "*shrinkwrap.yaml", "lockfile.json", "project.assets.json"),
    *("pylock.toml", "pylock.*.toml", "go.sum", "go.work.sum", "maven_install.json"),
    *("Package.resolved", "Cartfile.resolved", "cabal.project.freeze", "cpanfile.snapshot"),
    *("Manifest.toml", "Manifest-v*.toml", "JuliaManifest*.toml", "dub.selections.json"),
)
_LOCKFILE = re.compile("|".join(map(translate, _NAMES)), re.IGNORECASE)


def is_lockfile(path: str) -> bool:
    """Return whether the file has the name of a well-known package manager's lockfile."""
    return bool(_LOCKFILE.match(path.rpartition("/")[2]))


def is_shareable(path: str, content: bytes) -> bool:
    """Return whether two tasks may change a file at once, which is so for text that people edit."""
    return not is_lockfile(path) and b"\0" not in content

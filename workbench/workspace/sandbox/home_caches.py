"""The caches in the user's home folder, of which each worktree has a writable version."""

from __future__ import annotations

import os
import string
from base64 import urlsafe_b64encode
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from workbench.workspace.credentials import credential_paths
from workbench.workspace.files import children, copy_folder, is_larger
from workbench.workspace.worktree import Worktree

_SMALL_BYTES = 8 * 1024**2


class HomeCache(NamedTuple):
    name: str
    folder: Path
    variable: str | None
    """The environment variable that relocates the cache."""
    rebuilt: tuple[str, ...] = ()
    """The entries that tools can rebuild offline. An asterisk matches all entries."""
    downloads: tuple[str, ...] = ()
    """The entries that tools cannot recreate without the network."""

    @property
    def exists(self) -> bool:
        return os.path.isdir(self.folder)  # noqa: PTH112 - it does not raise if access is denied

    def read_only(self, own: Path, *, can_download: bool, has_downloaded: bool) -> Iterator[Path]:
        """Yield the user's entries to mount read-only inside `own`, if overlays are unavailable.

        Small entries of `~/.cache` are copied instead. The user's downloads are used until a
        command with network access has downloaded the current dependencies, because older downloads
        in `own` may lack what the user has since added.
        """
        for entry in children(self.folder) if "*" not in self.rebuilt else ():
            mine = own / entry.name
            is_download = entry.name in self.downloads
            if entry.name in self.rebuilt or (is_download and can_download):
                continue
            is_copied = self.name == "cache" and not is_download
            if is_copied and not os.path.lexists(mine) and _is_small(entry):
                with suppress(OSError):  # its program may be changing it
                    copy_folder(entry, mine)
            elif (
                not mine.is_symlink()
                and ((is_download and not has_downloaded) or not children(mine))
                and (not mine.exists() or mine.is_dir() == entry.is_dir())
            ):
                yield entry


_BUILD_CACHES = (
    "go-build",
    "uv",
    "pip",
    "ccache",
    "sccache",
    "yarn",
    "pnpm",
    "deno",
    "golangci-lint",
)
_DEFAULT_CACHES = (
    ("cache", ".cache", "XDG_CACHE_HOME", _BUILD_CACHES, ("node", "pypoetry", "pre-commit")),
    ("npm", ".npm", "npm_config_cache", ("_cacache", "_logs"), ("_npx",)),
    ("pnpm", ".local/share/pnpm", "PNPM_HOME", ("store",), (".tools",)),
    ("yarn", ".yarn/berry", "YARN_GLOBAL_FOLDER", ("metadata", "index"), ("cache",)),
    (
        "cargo",
        ".cargo",
        "CARGO_HOME",
        (".package-cache", ".package-cache-mutate", ".global-cache"),
        ("registry", "git"),
    ),
    ("go", "go", "GOPATH", (), ("pkg",)),
    ("maven", ".m2", None, (), ("repository",)),
    ("gradle", ".gradle", "GRADLE_USER_HOME", (".tmp", "daemon", "native"), ("caches", "wrapper")),
)
_ONLY_IF_SET = {
    **dict.fromkeys(
        ("GOCACHE", "UV_CACHE_DIR", "PIP_CACHE_DIR", "CCACHE_DIR", "CARGO_TARGET_DIR"), False
    ),
    "GOMODCACHE": True,
}
"""The variables that name an additional cache, each with whether that cache holds downloads."""


def home_caches() -> list[HomeCache]:
    home = Path.home()
    caches = [
        HomeCache(name, _named(variable) or _resolved(home, usual), variable, rebuilt, downloads)
        for name, usual, variable, rebuilt, downloads in _DEFAULT_CACHES
    ]
    for variable, has_downloads in _ONLY_IF_SET.items():
        if folder := _named(variable):
            downloads = tuple(entry.name for entry in children(folder))
            rules = ((), downloads) if has_downloads else (("*",), ())
            caches.append(HomeCache(variable.lower(), folder, variable, *rules))
    return caches


def poetry_environments(found: HomeCache, root: Path) -> Iterator[Path]:
    """Yield the environments that Poetry keeps in a cache for the projects of a checkout."""
    environments = children(found.folder / "pypoetry/virtualenvs")
    for folder in (root, *(p.parent for p in root.glob("*/poetry.lock"))) if environments else ():
        key = urlsafe_b64encode(sha256(os.fsencode(folder)).digest()).decode()[:8]
        yield from (each for each in environments if f"-{key}-py" in each.name)


def pnpm_variables(worktree: Worktree, place: Callable[[HomeCache], Path]) -> dict[str, str]:
    """Return the variables that make pnpm use its usual store.

    The project is on another mount, so pnpm would otherwise create a store inside it.
    """
    if not any(
        (worktree.files / name).exists() for name in ("pnpm-lock.yaml", "pnpm-workspace.yaml")
    ):
        return {}
    store = next(place(found) / "store" for found in home_caches() if found.name == "pnpm")
    return dict.fromkeys(("npm_config_store_dir", "pnpm_config_store_dir"), str(store))


def jest_cache(temp: Path) -> Path:
    """Return where Jest keeps compiled files. The name ends with the user's id in base 36."""
    rest, digits = os.getuid(), ""
    while rest or not digits:
        rest, digit = divmod(rest, 36)
        digits = string.printable[digit] + digits
    return temp / f"jest_{digits}"


def _named(variable: str | None) -> Path | None:
    first = os.environ.get(variable or "", "").split(os.pathsep)[0]
    return _resolved(first) if first.startswith("/") else None


@cache
def _resolved(*parts: str | Path) -> Path:
    return Path(*parts).resolve()


@cache
def _is_small(entry: Path) -> bool:
    """Return whether an entry is a folder that can simply be copied, so that it is writable."""
    has_secret = any(path.is_relative_to(entry) for path in credential_paths())
    return entry.is_dir() and not has_secret and not is_larger(entry, _SMALL_BYTES)

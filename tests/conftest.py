import gc
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import hypothesis
import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.bench import Bench  # noqa: E402
from tests.support.model import Model  # noqa: E402
from tests.support.remotes import pull_requests, remote  # noqa: E402, F401
from workbench.config.discovery import PROVIDERS  # noqa: E402
from workbench.workspace.files import children, remove  # noqa: E402

gc.set_threshold(200_000)  # as the program does, since most tests call the command line directly
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

_NOT_INHERITED = (
    "GIT_",
    "WORKBENCH_",
    "OPENAI_",
    "ANTHROPIC_",
    "GEMINI_",
    "NO_COLOR",
    "FORCE_",
    "PYTEST_ADDOPTS",
    "NODE_OPTIONS",
    "GOFLAGS",
    "CARGO_TARGET_",
    "RUSTDOC",
)


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since tests also wait for other processes."""
    return min((os.cpu_count() or 1) + 1, 12)


@pytest.fixture
def tmp_path(tmp_path, request):
    """Emptied if the test passes. pytest cannot remove the unreadable folders that overlays leave.

    The folder itself stays, so that no later test gets its path.
    """
    failures = request.session.testsfailed
    yield tmp_path
    for entry in children(tmp_path) if request.session.testsfailed == failures else ():
        with suppress(OSError):  # a process that the test has killed may still be writing there
            remove(entry)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the settings, keys, servers or git config of whoever runs it."""
    for name in [name for name in os.environ if name.startswith(_NOT_INHERITED)]:
        monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    (folder / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    monkeypatch.setenv("WORKBENCH_HOME", str(folder))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(folder / "claude"))
    monkeypatch.setenv("CODEX_HOME", str(folder / "codex"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(folder / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("WORKBENCH_LOCAL_SERVERS", "none")  # or the usual ports would be asked
    monkeypatch.setenv("WORKBENCH_NOTIFICATIONS", "off")
    for provider in PROVIDERS:
        for name in provider.keys:
            monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def model(monkeypatch):
    model = Model()
    monkeypatch.setenv("WORKBENCH_MODEL", "openai/scripted")
    monkeypatch.setenv("WORKBENCH_API_BASE", model.url)
    yield model
    model.close()


@pytest.fixture
def bench(tmp_path, model):
    bench = Bench(tmp_path / "project", model)
    yield bench
    bench.close()


@pytest.fixture
def visible_home(monkeypatch):
    with TemporaryDirectory(dir="/var/tmp") as folder:  # the sandbox hides all of /tmp anyway
        monkeypatch.setenv("HOME", folder)
        yield Path(folder)


@pytest.fixture(params=["as installed", "no overlays"])
def bubblewrap(request, tmp_path, monkeypatch):
    """Where bubblewrap has overlays, each test also runs as if it had none."""
    real = shutil.which("bwrap")
    if request.param == "no overlays":
        if "--overlay-src" not in subprocess.check_output([real, "--help"], text=True):
            pytest.skip("this bubblewrap has none anyway")
        (older := tmp_path / "older/bwrap").parent.mkdir()
        older.write_text(
            f'#!/bin/sh\ncase "$*" in *--overlay-src*) exit 1;; esac\nexec {real} "$@"\n'
        )
        older.chmod(0o755)
        monkeypatch.setenv("PATH", str(older.parent), prepend=":")

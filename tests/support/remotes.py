"""Fixtures for pushing: a bare repository as the remote, and a stand-in for `gh`."""

import json
import os
import sys
from pathlib import Path

import pytest

GH = Path(__file__).parent / "programs/gh.py"


def executable(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def remote(bench):
    """Runs git in the remote."""
    folder = str(bench.root.parent / "remote.git")
    bench.git("init", "-q", "--bare", folder)
    bench.git("remote", "add", "origin", folder)
    bench.git("push", "-q", "origin", "main")
    return lambda *arguments: bench.git("-C", folder, *arguments)


@pytest.fixture
def pull_requests(tmp_path, monkeypatch):
    (file := tmp_path / "pull-requests.json").write_text("[]")
    executable(tmp_path / "bin/gh", f'exec "{sys.executable}" "{GH}" "$@"')
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("GH_PULL_REQUESTS", str(file))
    return lambda: json.loads(file.read_text())

"""Package managers find their downloads, environments and settings in the sandbox."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.bench import needs_sandbox
from tests.support.environments import in_turn, outputs
from tests.support.model import run, write
from tests.support.reports import needs
from tests.support.scripts import ONE_TASK

pytestmark = [pytest.mark.thorough, needs_sandbox, pytest.mark.usefixtures("bubblewrap")]
PYPROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\n'


@pytest.fixture(autouse=True)
def plain_home(visible_home, monkeypatch):
    """A home folder of the test's own, which no variable moves a part of."""
    moving = ("XDG_", "UV_", "POETRY_", "PIP_", "CARGO_", "GOPATH", "GOMODCACHE", "NPM_", "npm_")
    for name in [name for name in os.environ if name.startswith((*moving, "VIRTUAL_ENV"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")


def in_checkout(bench, command):
    return subprocess.check_output(command, shell=True, cwd=bench.root, text=True).strip()


def make_venv(bench):
    bench.commit({".gitignore": ".venv\n"})
    in_checkout(bench, f"'{os.path.realpath(sys.executable)}' -m venv --without-pip .venv")


def test_cargo_and_uv_stay_offline_only_where_there_is_no_network(bench, model, monkeypatch):
    show = 'echo "$CARGO_NET_OFFLINE,$UV_NO_SYNC"'

    def seen(*flags):
        in_turn(model, run(show) + run(show, network=True))
        bench.run("--test", show, *flags)
        results = bench.events("tool.finished", agent="coder:a")[:2]
        return [event["data"]["result"].split()[0] for event in results] + outputs(bench)[:1]

    assert seen() == ["true,", ",", "true,"]
    make_venv(bench)
    assert seen() == ["true,1", ",", "true,1"]
    assert seen("--sandbox=off") == [",", ",", ","]
    monkeypatch.setenv("CARGO_NET_OFFLINE", "false")
    assert seen()[0] == "false,1"


@pytest.mark.smoke
@needs("uv")
def test_uv_run_uses_the_environment_and_does_not_build_the_project(bench, model):
    build = '[build-system]\nrequires = []\nbuild-backend = "not_installed"\n'
    bench.commit({"pyproject.toml": PYPROJECT + build})
    make_venv(bench)
    model.script = ONE_TASK
    assert bench.run("--test", "uv run python check.py")["tasks"][0]["tested"]


def test_what_the_user_has_downloaded_since_an_earlier_setup_is_seen(bench, model, visible_home):
    (modules := visible_home / "go/pkg/mod").mkdir(parents=True)
    listing = "echo $(ls ~/go/pkg/mod)"
    bench.commit({"go.mod": "module app\n"})
    bench.write({".workbench/config.toml": 'setup = "mkdir -p ~/go/pkg/mod/ours"\n'})
    model.script = ONE_TASK
    bench.run("--test", listing, "--trust")
    assert set(outputs(bench)) == {"ours"}

    (bench.root / ".workbench/config.toml").unlink()
    bench.run("--test", listing)
    assert set(outputs(bench)) == {"ours"}

    bench.commit({"go.mod": "module app\nrequire example.test/theirs v1.0.0\n"})
    (modules / "theirs").mkdir()
    bench.run("--test", listing)
    assert all("theirs" in output for output in outputs(bench))


@needs("poetry")
def test_a_task_can_install_into_poetrys_environment_for_itself_alone(bench, model):
    bench.commit({"pyproject.toml": PYPROJECT + "[tool.poetry]\npackage-mode = false\n"})
    in_checkout(bench, f"poetry env use -q '{os.path.realpath(sys.executable)}'")
    environment = in_checkout(bench, "poetry env info --path")
    in_checkout(bench, f"echo old > {environment}/package")
    look = f"cat {environment}/package"
    in_turn(model, run(f"echo new > {environment}/package", network=True) + run(look), run(look))
    bench.run("--test", look)

    assert model.results("coder:a")[1].startswith("new")
    assert model.results("coder:b")[0].startswith("old")
    assert set(outputs(bench)) == {"old"} and in_checkout(bench, look) == "old"


@needs("uv")
def test_an_environment_that_only_ignores_itself_is_kept_too(bench, model, monkeypatch):
    which = shutil.which  # with a pytest on PATH, setup would install one
    monkeypatch.setattr(shutil, "which", lambda n, **how: n != "pytest" and which(n, **how))
    monkeypatch.setenv("UV_OFFLINE", "1")
    bench.commit({".gitignore": "!*/\n"})
    has_venv = "test ! -e pyproject.toml || test -x .venv/bin/python"
    manifest = f"{PYPROJECT}[tool.uv]\nconstraint-dependencies = ['unused']\n"
    in_turn(model, write("pyproject.toml", manifest), run(has_venv))
    summary = bench.run("--test", has_venv, "--trust")

    assert [task["tested"] for task in summary["tasks"]] == [True, True]
    assert {event["task"] for event in bench.events("setup.finished")} == {"a"}
    assert ".venv" not in bench.git("ls-tree", "-r", "--name-only", summary["head"])


def test_commands_get_the_settings_of_an_npmrc_and_none_of_its_logins(bench, model, visible_home):
    kept = [
        "registry=http://127.0.0.1:4873/npm/",
        "@acme:registry = http://127.0.0.1:4873/",
        "ignore-scripts=true",
    ]
    dropped = [
        "//127.0.0.1:4873/:_authToken=swordfish",
        "_auth=c3dvcmRmaXNo",
        "proxy=http://me:swordfish@127.0.0.1:3128",
        "@a:registry=http://127.0.0.1:4873/?token=swordfish",
        "@b:registry=http://127.0.0.1:4873/q8Zr2LmX9vTa4KpW7sYd/acme/",
        "@c:registry=http://127.0.0.1:4873/ ; the password is swordfish",
        "; swordfish",
    ]
    (visible_home / ".npmrc").write_text("\r\n".join([*dropped, *kept]))
    model.script = ONE_TASK
    bench.run("--test", "cat ~/.npmrc")
    assert outputs(bench)[0].splitlines() == kept

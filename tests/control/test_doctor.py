import shutil
import socket
import sys

import pytest

import workbench
from tests.support.bench import PYTHON, TEST, needs_sandbox
from tests.support.model import prose
from tests.support.scripts import ONE_TASK
from workbench.control import doctor, suite_comparison

pytestmark = pytest.mark.thorough


def findings(bench, *flags, status=0):
    checkup = bench.json("doctor", "--test", TEST, *flags, status=status)
    assert checkup["ok"] == (status == 0)
    assert all(found["fix"] for found in checkup["findings"] if found["status"] == "problem")
    return {found["topic"]: found for found in checkup["findings"]}


@pytest.mark.smoke
def test_a_good_set_up_passes_and_nothing_is_left_behind(bench, model):
    found = findings(bench)

    assert found.keys() == {"git", "repository", "disk", "sandbox", "tests", "model", "settings"}
    assert "passes" in found["tests"]["message"] and "calls tools" in found["model"]["message"]
    assert bench.json("sessions") == [] and bench.git("for-each-ref", "refs/workbench") == ""


def test_quick_calls_no_model_and_runs_no_test(bench, model, tmp_path):
    bench.cli("doctor", "--quick", "--sandbox", "off", "--test", f"touch {tmp_path}/ran")
    assert not model.requests and not (tmp_path / "ran").exists()


def test_a_refused_key(bench, model):
    model.failures = [(401, {})]
    assert "key" in findings(bench, status=1)["model"]["fix"]


def test_no_model(bench, monkeypatch):
    monkeypatch.delenv("WORKBENCH_MODEL")
    assert "--model" in findings(bench, status=1)["model"]["fix"]


def test_a_model_that_calls_no_tools(bench, model):
    model.script = {"doctor": [prose("Hello!")]}
    assert findings(bench)["model"]["status"] == "warning"


@pytest.mark.parametrize(
    ("command", "status"), [("no-such-runner", "problem"), ("false", "warning")]
)
def test_tests_that_cannot_start_or_fail(bench, command, status):
    found = findings(bench, "--test", command, status=int(status == "problem"))
    assert found["tests"]["status"] == status


def test_it_runs_nothing_that_needs_trust(bench, tmp_path):
    bench.commit({".workbench/config.toml": f'setup = "touch {tmp_path}/ran"\n'})
    assert findings(bench, "--sandbox", "off")["tests"]["fix"] == "Give --trust."
    assert not (tmp_path / "ran").exists()


def test_it_proposes_the_repositorys_lint_as_checks(bench):
    bench.commit({"pyproject.toml": "[tool.ruff]\n"})
    assert 'checks = ["ruff check ."]' in findings(bench, "--quick")["checks"]["fix"]


def test_a_bad_setting_is_named_at_its_place(bench):
    bench.commit({".workbench/config.toml": "jbos = 2\n"})
    assert "config.toml:1" in bench.cli("doctor", status=1).out


def test_outside_a_repository(bench):
    shutil.rmtree(bench.root / ".git")
    assert "git init" in findings(bench, status=1)["repository"]["fix"]


KEY = "k3y-" + "Zq8Lm2Xv9Rt4"


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def connect(port):
    return f"""{PYTHON} -c 'import socket; socket.create_connection(("127.0.0.1", {port}))'"""


def compare(bench, test, answers=(True, True), **flags):
    """Return the last finding about the sandbox. Each of the answers must be asked for."""
    left = list(answers)
    checkup = workbench.doctor(bench.root, test=test, confirm=lambda _: left.pop(0), **flags)
    assert not left
    return [found for found in checkup.findings if found.topic == "sandbox"][-1]


@needs_sandbox
def test_it_names_the_port_and_that_setting_works(bench, port):
    test = f"{connect(port)} 2>/dev/null || {{ echo ECONNREFUSED 127.0.0.1:{port}; false; }}"
    found = compare(bench, test)
    assert f"need the server at port {port}." in found.message
    assert f"`ports = [{port}]`" in found.fix

    bench.commit({".workbench/config.toml": f"ports = [{port}]\n"})
    assert findings(bench, "--test", test, "--trust")["tests"]["status"] == "ok"


@needs_sandbox
def test_it_finds_all_that_a_silent_failure_needs_and_nothing_more(bench, port, monkeypatch):
    for name in ("MAPS_API_KEY", "WEATHER_API_KEY"):
        monkeypatch.setenv(name, KEY)
    bench.write({".env": "A=1\n", "build/data": "1\n"})
    needs = f'test -n "$WEATHER_API_KEY" && cat build/data && {connect(port)}'
    found = compare(bench, f"{{ {needs} && echo 2 > build/data; }} >/dev/null 2>&1")

    assert found.message.endswith(
        "need the ignored path build and the secret variable WEATHER_API_KEY and the network."
    )
    for fix in ('pass_env = ["WEATHER_API_KEY"]', "test_network = true", "`/build` to .worktree"):
        assert fix in found.fix
    assert (bench.root / "build/data").read_text() == "1\n"


@needs_sandbox
def test_a_port_that_is_named_only_after_a_silent_failure_is_preferred_to_the_network(bench, port):
    bench.write({".env": "A=1\n"})
    refused = f"echo localhost:{port}: Connection refused; false"
    found = compare(bench, f"test -e .env && {{ {connect(port)} 2>/dev/null || {{ {refused}; }} }}")
    assert found.message.endswith(f"the ignored path .env and the server at port {port}.")


@needs_sandbox
@pytest.mark.parametrize(("answers", "runs"), [([False], 0), ([True, False], 1)])
def test_it_opens_nothing_without_a_yes(bench, answers, runs):
    with socket.create_server(("127.0.0.1", 0)) as server:
        compare(bench, f"{connect(server.getsockname()[1])} 2>/dev/null", answers)
        server.setblocking(False)
        for _ in range(runs):
            server.accept()[0].close()
        with pytest.raises(BlockingIOError):
            server.accept()


@needs_sandbox
def test_it_names_a_path_that_is_read_only(bench, visible_home):
    found = compare(bench, "LC_ALL=C touch ~/report.txt")
    assert "No setting makes them pass" in found.message
    assert f"write to {visible_home}/report.txt," in found.fix


@needs_sandbox
def test_it_says_what_a_run_that_fails_outside_still_lacked(bench, monkeypatch):
    monkeypatch.setattr(suite_comparison, "MAX_INCLUDED_BYTES", 10)
    bench.write({"build/data": "x" * 11, "draft.py": "", "__pycache__/a.pyc": "x" * 11})
    assert compare(bench, "cat build/data", [True]).message.endswith(
        "fail outside the sandbox too. That run used HEAD, without your draft.py, build."
    )


def test_it_names_an_ignored_file_with_no_sandbox_too(bench):
    bench.write({".env": "A=1\n", "build/data": ""})
    test = "LC_ALL=C cat .env"
    assert "`/.env` to .worktreeinclude" in findings(bench, "--test", test)["tests"]["fix"]
    assert compare(bench, test, sandbox="off").message.endswith("need the ignored path .env.")


@needs_sandbox
def test_a_session_names_a_withheld_variable_too(bench, model, monkeypatch):
    monkeypatch.setenv("WEATHER_API_KEY", KEY)
    model.script = ONE_TASK
    test = f"""{PYTHON} -c 'import os; os.environ["WEATHER_API_KEY"]'"""
    notices = " ".join(bench.run("--test", test)["notices"])
    assert 'pass_env = ["WEATHER_API_KEY"]' in notices and KEY not in notices


@needs_sandbox
def test_it_names_an_environment_that_is_too_large_to_copy(bench, monkeypatch):
    monkeypatch.setattr(doctor, "MAX_COPIED_BYTES", 1)
    bench.commit({".gitignore": "node_modules/\n"})
    bench.write({"node_modules/dep/index.js": "code\n"})
    found = findings(bench, "--quick")
    is_copied = "get a copy" in found["sandbox"]["message"]
    assert is_copied != ("as overlays" in found["sandbox"]["message"])
    assert ("packages" in found) == is_copied
    unconfined = findings(bench, "--quick", "--sandbox", "off")["packages"]
    assert unconfined["message"].startswith("node_modules is over")


@pytest.mark.parametrize(
    ("files", "environment", "command"),
    [
        ({"web/package.json": '{"dependencies": {"a": "1"}}'}, "web/node_modules", "npm install"),
        ({"pyproject.toml": "[project]\nname = 'a'\n", "uv.lock": ""}, ".venv", "uv sync"),
    ],
)
def test_it_gives_the_command_for_dependencies_that_are_not_installed(
    bench, monkeypatch, files, environment, command
):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    bench.commit(files | {".gitignore": "node_modules/\n.venv/\n", "docs/package.json": "{}"})
    assert command in findings(bench, "--test", "false")["packages"]["fix"]
    assert "packages" not in findings(bench)

    bench.write({f"{environment}/installed": ""})
    assert "packages" not in findings(bench, "--test", "false")


@pytest.mark.skipif(sys.platform != "linux", reason="AppArmor is part of Linux")
@pytest.mark.parametrize("restricts", [0, 1])
def test_it_gives_the_commands_that_load_the_apparmor_profile(
    bench, monkeypatch, tmp_path, restricts
):
    (switch := tmp_path / "switch").write_text(f"{restricts}\n")
    monkeypatch.setattr(doctor, "_APPARMOR_SWITCH", switch)
    monkeypatch.setattr(doctor, "sandbox_problem", lambda: "bubblewrap cannot run here")
    lines = [line.strip() for line in bench.cli("doctor", "--quick").out.splitlines()]
    assert ("sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict" in lines) == restricts

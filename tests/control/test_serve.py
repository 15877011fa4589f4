"""`serve` keeps the project's app running at a session's head."""

import subprocess
import sys

import pytest

from tests.support.bench import PYTHON, needs_sandbox
from tests.support.scripts import ONE_TASK
from tests.support.serving import APP, SERVE, serve_setting, served
from tests.support.waiting import until
from workbench import Project, WorkbenchError
from workbench.workspace.pool import worktrees_folder

pytestmark = pytest.mark.thorough

_SERVE_UNTIL_KILLED = """
import sys, workbench
print(workbench.Project.open(".").session("last").serve().port, flush=True)
sys.stdin.read()
"""


@pytest.fixture
def session(bench, model, home):
    """One task has landed, and the user's own config file runs the app."""
    bench.commit({"app.py": APP})
    model.script = ONE_TASK
    bench.run("--trust")
    (home / "config.toml").write_text(serve_setting())
    return Project.open(bench.root).session("last")


def previews(session):
    return list(worktrees_folder(session.repository).glob("dry-run-*"))


@pytest.mark.smoke
def test_it_serves_the_head_follows_it_and_leaves_nothing(bench, session):
    with session.serve() as server:
        until(lambda: server.status == "running")
        assert "side**2" in served(server.port)
        assert server.url == f"http://localhost:{server.port}"
        until(lambda: "Serving the files" in server.output)

        session.reject("shapes.py", 5)
        head = bench.resume("--trust")["head"]
        until(lambda: "side * side" in served(server.port))
        assert server.head == head
        events = len(session.events())

    assert server.status == "exited"
    until(lambda: not served(server.port))
    assert (previews(session), len(session.events())) == ([], events)
    assert bench.git("status", "--porcelain") == ""


def test_a_repositorys_command_needs_trust_until_it_changes(bench, session):
    bench.write({".workbench/config.toml": serve_setting(f"{SERVE} one")})
    for options in ({}, {"confirm": lambda _: False}):
        with pytest.raises(WorkbenchError, match=r"(?s)Trust this repository.*app\.py one"):
            session.serve(**options)
    session.serve(trust=True).stop()
    with pytest.raises(WorkbenchError, match="Trust"):
        session.serve()

    session.serve(confirm=lambda question: "app.py one" in question).stop()
    session.serve().stop()
    bench.write({".workbench/config.toml": serve_setting(f"{SERVE} two")})
    with pytest.raises(WorkbenchError, match=r"app\.py two"):
        session.serve()


@needs_sandbox
def test_a_session_asks_no_trust_for_a_command_that_only_a_preview_runs(bench, model):
    bench.commit({".workbench/config.toml": serve_setting()})
    model.script = ONE_TASK
    assert bench.run()["status"] == "done"


@needs_sandbox
def test_the_app_is_confined_and_its_output_is_masked(bench, session, home):
    bench.write({".env": "API_TOKEN=swordfish-0123456789\n"})
    command = f"echo x > {bench.root}/made.txt; echo swordfish-0123456789; exit 3"
    (home / "config.toml").write_text(serve_setting(command))
    with session.serve() as server:
        until(lambda: server.status == "exited")
        assert "exited with status 3" in server.output
        assert "swordfish" not in server.output
    assert not (bench.root / "made.txt").exists()


def test_an_app_that_chooses_its_own_port_is_found_by_what_it_prints(session, home):
    code = APP.replace('int(os.environ["PORT"])', "0").replace(
        '"Serving the files"', 'f"On http://127.0.0.1:{server.server_port}/"'
    )
    (home / "config.toml").write_text(serve_setting(f"{PYTHON} - <<'END'\n{code}END"))
    with session.serve() as server:
        until(lambda: server.status == "running")
        assert "side**2" in served(server.port)


def test_a_failed_setup_is_reported_and_the_app_is_not_started(bench, home):
    bench.commit({"app.py": APP})
    (home / "config.toml").write_text(f'setup = "echo no network; exit 4"\n{serve_setting()}')
    with Project.open(bench.root).start("Improve it").serve() as server:
        until(lambda: server.status == "exited")
        assert "no network" in server.output
        assert "status 4" in server.output
        assert not served(server.port)


def test_with_no_command_it_says_where_to_put_one(session, home):
    (home / "config.toml").unlink()
    with pytest.raises(WorkbenchError, match=r"\.workbench/config\.toml"):
        session.serve()


def test_the_app_ends_when_its_owner_is_killed(bench, session):
    pipe, command = subprocess.PIPE, [sys.executable, "-c", _SERVE_UNTIL_KILLED]
    with subprocess.Popen(command, cwd=bench.root, stdin=pipe, stdout=pipe) as owner:
        port = int(owner.stdout.readline())
        until(lambda: served(port))
        session.serve().stop()  # another preview leaves this one's worktree alone
        assert "side**2" in served(port)
        owner.kill()
    until(lambda: not served(port))

    assert previews(session)
    session.serve().stop()
    assert previews(session) == []

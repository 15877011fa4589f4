"""What commands and checks have beside their tree: dependencies, caches, services and processes."""

import json
import shutil
import socket
import threading
from pathlib import Path

import pytest

from tests.support.bench import PYTHON, needs_sandbox, statuses
from tests.support.environments import in_turn, outputs
from tests.support.model import call, edit, finish, run, write
from tests.support.outside import processes_naming
from tests.support.reports import needs
from tests.support.scripts import ONE_TASK, POWER
from tests.support.suites import SUITE, UNITTEST
from tests.support.waiting import until

pytestmark = [pytest.mark.thorough, needs_sandbox, pytest.mark.usefixtures("bubblewrap")]
IGNORED = {".gitignore": "__pycache__/\nnode_modules/\ntarget/\nbuild/\n"}


def settings(bench, text):
    bench.commit({".workbench/config.toml": text})


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_what_a_task_installs_reaches_no_other_task_no_check_and_no_checkout(bench, model, sandbox):
    bench.commit(IGNORED)
    bench.write({"node_modules/dep/index.js": "old\n"})
    look = "cat node_modules/*/index.js"
    install = run("cd node_modules; mkdir new; echo added | tee dep/index.js > new/index.js")
    in_turn(model, install + run(look), run(look))
    bench.run(
        "--test", f"{look}; echo by-a-test >> node_modules/dep/index.js", "--sandbox", sandbox
    )

    assert model.results("coder:a")[1].startswith("added\nadded")
    assert model.results("coder:b")[0].startswith("old\n[")
    assert set(outputs(bench)) == {"old"}
    assert (bench.root / "node_modules/dep/index.js").read_text() == "old\n"


@pytest.mark.parametrize("cache", ["build", "~/.cache/go-build"])
def test_a_cache_keeps_only_what_checks_of_the_head_wrote(bench, model, visible_home, cache):
    (visible_home / ".cache/go-build").mkdir(parents=True)
    bench.commit(IGNORED | {".workbench/config.toml": 'caches = "build/"\n'})
    suite = f"mkdir -p {cache}; ls {cache}; cp *.txt {cache} 2>/dev/null; ! test -e bad.txt"
    in_turn(
        model,
        run(f"mkdir -p {cache}; touch {cache}/poison") + write("bad.txt", ""),
        run(f"ls {cache}"),
    )
    model.script["coder:a"] += [finish(), run("rm bad.txt")]
    first = bench.run("--test", suite)

    assert "a.txt" in model.results("coder:b")[0]
    seen = " ".join(outputs(bench))
    assert "a.txt" in seen and "poison" not in seen
    model.script = ONE_TASK
    bench.run("--test", suite)
    assert {"a.txt", "b.txt"} <= set(outputs(bench)[0].split()), first
    assert "bad.txt" not in outputs(bench)[0]
    assert not list((visible_home / ".cache/go-build").iterdir())


@pytest.mark.smoke
@needs("node")
def test_jests_cache_in_the_temporary_folder_is_kept_like_the_others(bench, model):
    cache = "$TMPDIR/jest_$(node -p 'process.getuid().toString(36)')"
    bench.commit({"package.json": "{}"})
    in_turn(model, run(f"mkdir -p {cache}; touch {cache}/poison"), run("true"))
    bench.run("--test", f"mkdir -p {cache}; ls {cache}; cp *.txt {cache}; true")
    assert "a.txt" in outputs(bench)[-1] and "poison" not in " ".join(outputs(bench))


def test_a_build_that_goes_by_file_times_is_never_stale(bench, model):
    build = "mkdir -p build; for f in *.py; do test build/$f -nt $f || cp -v $f build; done"
    bench.commit(IGNORED | {".workbench/config.toml": 'caches = "build"\n'})
    in_turn(model, POWER, edit("words.py", "text.upper()", "str(text).upper()"), run("true"))
    summary = bench.run("--test", f"{build}; for f in *.py; do cmp $f build/$f || exit; done")

    assert set(statuses(summary).values()) == {"landed"}
    assert all(event["data"]["passed"] for event in bench.events("check.finished"))
    assert sum("check.py" in output for output in outputs(bench)) < len(outputs(bench)) - 1
    assert outputs(bench)[-1] == ""


def test_the_users_downloads_can_be_read_with_no_network(bench, model, visible_home):
    (module := visible_home / "go/pkg/mod/dep").mkdir(parents=True)
    (module / "go.mod").write_text("module dep\n")
    model.script = ONE_TASK
    assert bench.run("--test", "test -f ~/go/pkg/mod/dep/go.mod")["tasks"][0]["tested"]


@pytest.fixture
def package(bench, model):
    """A Node project, and a plan in which task `a` makes it depend on a folder of its own."""
    if not shutil.which("npm"):
        pytest.skip("it needs npm")
    manifest = {"name": "app", "scripts": {"test": "node main.js"}}
    library = {
        "vendor/pad/package.json": '{"name": "pad", "version": "1.0.0"}',
        "vendor/pad/index.js": "",
    }
    bench.commit(IGNORED | library | {"package.json": json.dumps(manifest), "main.js": ""})
    changed = json.dumps(manifest | {"dependencies": {"pad": "file:vendor/pad"}})
    in_turn(
        model,
        write("package.json", changed) + write("main.js", "require('pad')"),
        run("node main.js"),
    )


def test_a_detected_setup_runs_only_for_the_task_that_adds_a_dependency(bench, model, package):
    summary = bench.run("--test", "node main.js", "--trust")

    assert [found["tested"] for found in summary["tasks"]] == [True, True]
    assert "exited with status 0" in model.results("coder:b")[0]
    assert {event["task"] for event in bench.events("setup.finished")} == {"a"}
    assert not (bench.root / "node_modules").exists()
    assert bench.landed("package-lock.json") is None


def test_without_trust_a_detected_setup_is_skipped_with_a_notice(bench, package):
    summary = bench.run("--test", "true")

    assert not bench.events("setup.finished")
    assert any("npm install" in notice and "--trust" in notice for notice in summary["notices"])


@pytest.fixture
def heard():
    """What each connection to the server has sent."""
    return []


@pytest.fixture
def server(heard):
    """A server that sends back all that it is sent."""

    def echo():
        while True:
            try:
                connection, _ = listener.accept()
            except OSError:
                return
            with connection, connection.makefile("rb") as received:
                heard.append(received.read())
                connection.sendall(heard[-1])

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=echo, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


def probe(bench, port):
    code = (
        f"import socket\ns = socket.create_connection(('localhost', {port}))\n"
        "s.sendall(b'x' * 999_999)\ns.shutdown(socket.SHUT_WR)\n"
        "assert len(s.makefile().read()) == 999_999\n"
    )
    bench.commit({"probe.py": code})
    return f"{PYTHON} probe.py"


@pytest.mark.parametrize("setting", ["ports = {}", "test_network = true"])
def test_a_repository_opens_the_sandbox_only_with_trust(bench, model, server, setting):
    settings(bench, setting.format(server))
    model.script = ONE_TASK
    paused = bench.run("--test", probe(bench, server), status=3)

    assert setting.partition(" ")[0] in paused["question"]
    assert not bench.events("check.finished")
    assert bench.resume("--trust")["tasks"][0]["tested"]


def test_runs_of_a_suite_take_turns_at_a_server(bench, model, server, heard):
    module = f"""
import socket, time

def say(word):
    with socket.create_connection(("127.0.0.1", {server})) as connection:
        connection.sendall(word)
        connection.shutdown(socket.SHUT_WR)
        connection.recv(1)

def setUpModule():
    say(b"(")
    time.sleep(0.5)  # the suite's work, during which another run could begin
    say(b")")
"""
    bench.commit({"test_server.py": module + SUITE})
    settings(bench, f"ports = [{server}]")
    model.script = ONE_TASK
    assert bench.run("--test", UNITTEST, "--trust")["tasks"][0]["tested"]
    assert b"".join(heard) == b"()" * len(bench.events("check.finished"))


def test_a_port_that_is_not_listed_is_closed_and_the_setting_is_named(bench, model, server):
    model.script = ONE_TASK
    summary = bench.run("--test", probe(bench, server))
    assert not summary["tasks"][0]["tested"] and "ports" in " ".join(summary["notices"])


def test_an_audited_log_cannot_open_the_sandbox(bench, model, server):
    settings(bench, f"ports = [{server}]")
    model.script = ONE_TASK
    bench.run("--test", probe(bench, server), "--trust")

    assert not bench.json("replay", "last", "--rerun", status=None)["ok"]
    assert bench.json("replay", "last", "--rerun", "--trust")["ok"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('pass_env = ["OPENAI_API_KEY"]', "model provider"),
        ('pass_env = "A_KEY, B_KEY"', "only the name of each variable"),
        ("ports = [80]", "from 1024 to 65535"),
        ('ports = ["5432"]', "a whole number"),
        ('caches = ["../build"]', "from the repository's root"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(bench, line, message):
    settings(bench, line)
    assert message in " ".join(bench.cli("run", "Go", "--yes", status=2).err.split())


def test_only_a_node_suite_is_told_that_it_runs_unattended(bench, model, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    show = 'echo "$TERM,$NO_COLOR,$CI"'
    in_turn(model, run(show) + run(f"{show} # npm test"))
    bench.run()
    assert [text.split()[0] for text in model.results("coder:a")[:2]] == ["xterm,,", "xterm,,true"]


SERVE = f"exec {PYTHON} -u -m http.server $WORKBENCH_PORT --bind 127.0.0.1 --directory"
FETCH = (
    "until exec 3<>/dev/tcp/127.0.0.1/$WORKBENCH_PORT; do sleep 0.05; done 2>/dev/null; "
    "printf 'GET /words.py HTTP/1.0\\n\\n' >&3; cat <&3"
)


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_server_is_started_tried_read_and_stopped(bench, model, sandbox):
    output, stop = call("process", id=1), call("process", id=1, stop=True)
    change = edit("words.py", "text.upper()", "str(text).upper()")
    steps = (
        run(f"{SERVE} .", background=True)
        + change
        + run(FETCH)
        + output
        + stop
        + call("process", id=2)
    )
    in_turn(model, steps)
    bench.run("--sandbox", sandbox)

    started, _, fetched, printed, stopped, unknown = model.results("coder:a")[:6]
    assert "as process 1" in started and "str(text).upper()" in fetched
    assert "GET /words.py" in printed and "still running" in printed
    assert stopped == "There is no new output.\n[It was stopped.]"
    assert "There is no process 2" in unknown
    bench.verify()


def test_a_flood_of_background_output_is_bounded(bench, model):
    flood = run("seq 500000; touch $TMPDIR/done; sleep 1000", background=True)
    in_turn(
        model,
        flood + run("until test -e $TMPDIR/done; do sleep 0.05; done") + call("process", id=1),
    )
    bench.run()

    printed = model.results("coder:a")[2]
    assert len(printed) < 17_000 and "bytes left out" in printed


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="it needs /proc")
@pytest.mark.parametrize("ending", ["landing", "kill"])
def test_a_background_process_is_shown_and_outlives_nothing(bench, model, tmp_path, ending):
    marker = tmp_path / "served"
    in_turn(model, run(f"{SERVE} {marker}", background=True) + run(FETCH), run("true"))
    model.script["coder:a"].append(finish().after("seen"))
    model.script["coder:b"].append(finish().after("ended"))
    engine = bench.start()
    until(model.asked("coder:a", 2))
    until(
        lambda: any("process 1" in f.read_text() for f in bench.root.glob(".git/workbench/*.live"))
    )
    assert processes_naming(marker)

    model.release("seen") if ending == "landing" else engine.popen.kill()
    until(lambda: not processes_naming(marker))
    model.release("ended")

"""Asking for a report works in each sandbox, and does not change what a command does."""

import asyncio
import sys
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest

from tests.support.bench import needs_sandbox
from tests.support.reports import needs
from workbench.workspace.environments import ProjectEnvironment
from workbench.workspace.jobs import Job, JobRunner
from workbench.workspace.reports.collector import Collector
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import Command, choose_sandbox
from workbench.workspace.worktree import Worktree

FILES = {
    "check_a.py": "def test_it(): pass\n",
    "a.test.js": "require('node:test')('it', () => {});",
    "go.mod": "module example.test/m\ngo 1.18\n",
    "a_test.go": 'package p\nimport "testing"\nfunc TestIt(t *testing.T) {}\n',
    "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n',
    "src/lib.rs": "#[test] fn it() {}",
}


@pytest.mark.thorough
@pytest.mark.parametrize("sandbox", [pytest.param("require", marks=needs_sandbox), "off"])
@pytest.mark.parametrize(
    ("command", "test"),
    [
        pytest.param(f"{sys.executable} -m pytest check_a.py", "check_a.py::test_it", id="pytest"),
        pytest.param("node --test a.test.js", "a.test.js::it", marks=needs("node"), id="node"),
        pytest.param("go test", ".::TestIt", marks=needs("go"), id="go"),
        pytest.param("cargo test", "src/lib.rs::it", marks=needs("cargo"), id="cargo"),
    ],
)
def test_a_check_has_the_same_report_in_each_sandbox(bench, tmp_path, sandbox, command, test):
    bench.commit(FILES)
    commit, tree = bench.git("rev-parse", "HEAD", "HEAD^{tree}").split()
    worktree = Worktree(Repository.around(bench.root), tmp_path / "worktree")
    runner = JobRunner(worktree, choose_sandbox(sandbox), lambda event: None)
    done = asyncio.run(runner.do(Job(commit, tree, Command(command, 200), is_check=True)))
    assert done.ending.status == 0, done.ending.output
    assert (done.report.passed, done.report.is_complete) == ((test,), True)


@pytest.mark.parametrize(
    "command",
    [
        "echo PYTHONPATH=a; echo '; PYTHONPATH=b'",
        "PYTHONPATH=lib python3 -c 'import sys; print(sys.executable, sys.path)'",
        "python3 -c 'import sys; print(sys.path); sys.exit(3)'",
        'ln -sf "$(command -v python3)" python3; PATH=$PWD:$PATH python3 -c "print(1)"',
        'env -i "$(command -v python3)" -V',
        "python3 -I -m pytest --no-such-option > /dev/null 2>&1 || echo refused",
    ],
)
def test_a_command_prints_the_same_and_has_the_same_status(suite, command):
    done = suite.run_plainly(command)
    assert suite.run(command, status=done.returncode) is None
    assert suite.output == done.stdout.decode()


def test_the_root_is_removed_from_an_id_only_where_a_path_starts_with_it(tmp_path):
    collector = Collector(tmp_path, tmp_path, Path("/app"))
    names = ("/app/a.js", "src/app/b.js", "GET /apples", "<Cart at 0x7f12345678>")
    cases = "".join(f"<testcase name={quoteattr(name)}/>" for name in names)
    Path(collector.prepare(ProjectEnvironment())["WORKBENCH_JUNIT"]).write_text(
        f"<testsuite>{cases}</testsuite>"
    )
    assert collector.report().ids == {"a.js", "src/app/b.js", "GET /apples", "<Cart at 0x>"}

"""Asking for a report works in each sandbox, and does not change what a command does."""

import sys
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest

from tests.support.bench import needs_sandbox, statuses
from tests.support.model import plan, task
from tests.support.reports import needs
from tests.support.scripts import POWER
from workbench.workspace.reports.collector import Collector

NODE_TEST = "require('node:test')('it', () => {});"


@needs("node")
@pytest.mark.parametrize("sandbox", [pytest.param("require", marks=needs_sandbox), "off"])
def test_a_check_records_the_tests_of_each_runner(bench, model, sandbox):
    bench.commit({"check_a.py": "def test_it(): pass\n", "a.test.js": NODE_TEST})
    model.script = {"planner": [plan(task("a", "shapes.py"))], "coder:a": [POWER]}
    command = f"{sys.executable} -m pytest -p no:cacheprovider check_a.py && node --test a.test.js"
    assert statuses(bench.run("--test", command, "--sandbox", sandbox)) == {"a": "landed"}
    recorded = str(bench.events("check.finished"))
    assert "check_a.py::test_it" in recorded and "a.test.js::it" in recorded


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
    Path(collector.prepare()["WORKBENCH_JUNIT"]).write_text(f"<testsuite>{cases}</testsuite>")
    assert collector.report().ids == {"a.js", "src/app/b.js", "GET /apples", "<Cart at 0x>"}

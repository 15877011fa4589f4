"""Reports from pytest."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.support.reports import needs, outcomes

pytestmark = pytest.mark.thorough

PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"
MIXED = """
    import pytest

    @pytest.fixture
    def leaky():
        yield
        raise OSError

    def test_passes(): pass
    def test_fails(): assert False
    def test_teardown(leaky): pass
    def test_skips(): pytest.skip()

    @pytest.mark.xfail
    def test_known(): assert False

    class TestCase:
        @pytest.mark.parametrize("name", ["a.b", __file__])
        def test_each(self, name): pass
"""
EXPECTED = {
    "tests/test_a.py::test_passes": "passed",
    "tests/test_a.py::test_fails": "failed",
    "tests/test_a.py::test_teardown": "failed",
    "tests/test_a.py::test_skips": "skipped",
    "tests/test_a.py::test_known": "skipped",
    "tests/test_a.py::TestCase::test_each[a.b]": "passed",
    "tests/test_a.py::TestCase::test_each[tests/test_a.py]": "passed",
}
PASSES = "def test_it(): pass\n"


@pytest.mark.parametrize(
    "command",
    [
        PYTEST,
        f"{PYTEST} -n 2",
        f"{PYTEST} tests/test_a.py -p no:junitxml",
        f"cd tests && {PYTEST} > /dev/null",
        f'{PYTEST} --junitxml="$WORKBENCH_JUNIT"',
        f"PYTHONPATH=src {PYTEST}",
        f"sh -c 'PYTHONPATH=src {PYTEST}'",
        f"sh -c 'cd tests && PYTHONPATH=src {PYTEST}'",
        pytest.param("make test", marks=needs("make")),
    ],
)
def test_the_report_is_the_same_however_pytest_is_started(suite, command):
    suite.write({"tests/test_a.py": MIXED, "Makefile": f"test:\n\t{PYTEST}\n"})
    report = suite.run(command)
    assert (outcomes(report), report.runners, report.is_complete) == (EXPECTED, ("pytest",), True)


@pytest.mark.smoke
def test_the_users_options_and_junit_file_are_kept(suite, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k passes")
    suite.write({"tests/test_a.py": MIXED, "pytest.ini": "[pytest]\naddopts = --junitxml=own.xml"})
    assert suite.run(PYTEST, status=0).ids == {"tests/test_a.py::test_passes"}
    assert "test_passes" in (suite.root / "own.xml").read_text()


def test_each_run_of_a_command_has_its_own_ids(suite):
    suite.write({"a/test_x.py": PASSES, "a/pytest.ini": "", "b/test_x.py": PASSES})
    report = suite.run(f"{PYTEST} --version; {PYTEST} a; cd b; {PYTEST}; {PYTEST}")
    assert report.is_complete
    assert report.ids == {"a/test_x.py::test_it", "b/test_x.py::test_it", "b/test_x.py::test_it #2"}


def test_a_run_of_the_last_failures_gives_the_final_outcome(suite):
    suite.write({"test_x.py": "import os\ndef test_it(): os.environ['AGAIN']\n"})
    command = f"{sys.executable} -m pytest"
    assert outcomes(suite.run(f"{command} || AGAIN=1 {command} --lf")) == {
        "test_x.py::test_it": "passed"
    }


@pytest.mark.parametrize("options", ["--collect-only", "-k nothing", "--setup-plan", "empty"])
def test_a_run_of_no_tests_has_an_empty_report(suite, options):
    suite.write({"test_x.py": PASSES, "empty/notes.txt": ""})
    report = suite.run(f"{PYTEST} {options}")
    assert (report.ids, report.is_complete) == (set(), True)


@pytest.mark.parametrize(
    ("command", "body"),
    [
        (f"{PYTEST} -x", "assert False"),
        (f"sh -c 'PYTHONPATH=src {PYTEST} -x'", "assert False"),
        (PYTEST, "os._exit(0)"),
        (PYTEST, "os.kill(os.getpid(), 9)"),
        (PYTEST, "pytest.exit('enough', returncode=0)"),
    ],
)
def test_a_run_that_stops_early_is_incomplete(suite, command, body):
    suite.write({"test_x.py": f"import os, pytest\n{PASSES}def test_b(): {body}\ndef test_c(): 0"})
    report = suite.run(command)
    assert (report.passed, report.is_complete) == (("test_x.py::test_it",), False)


def test_a_file_that_cannot_load_is_a_failure(suite):
    suite.write({"test_x.py": PASSES, "test_y.py": "import missing"})
    stopped, continued = suite.run(PYTEST), suite.run(f"{PYTEST} --continue-on-collection-errors")
    assert (outcomes(stopped), stopped.is_complete) == ({"test_y.py": "failed"}, False)
    assert outcomes(continued) == {"test_x.py::test_it": "passed", "test_y.py": "failed"}
    assert continued.is_complete


def test_a_conftest_that_cannot_load_makes_the_run_incomplete(suite):
    suite.write({"test_x.py": PASSES, "conftest.py": "import missing"})
    assert not suite.run(PYTEST).is_complete


def test_a_runner_that_a_test_starts_is_not_reported(suite):
    outer = """
        def test_outer(pytester):
            pytester.makepyfile("def test_inner(): assert False")
            pytester.runpytest_inprocess().assert_outcomes(failed=1)
            pytester.runpytest_subprocess().assert_outcomes(failed=1)
    """
    suite.write({"test_x.py": outer})
    assert outcomes(suite.run(f"{PYTEST} -p pytester")) == {"test_x.py::test_outer": "passed"}


@needs("tox")
def test_each_environment_of_tox_is_reported(suite):
    settings = f"[tox]\nenvlist = a,b\nskipsdist = true\n[testenv]\ncommands = {PYTEST}\n"
    test = "import os\ndef test_it(): assert os.environ['TOX_ENV_NAME'] == 'a'"
    suite.write({"tox.ini": f"{settings}allowlist_externals = *", "test_x.py": test})
    assert outcomes(suite.run("tox -e b,a")) == {
        "test_x.py::test_it": "passed",
        "test_x.py::test_it #2": "failed",
    }


@needs("tox")
def test_a_test_that_a_plugin_reruns_has_its_final_outcome(suite):
    python = Path(shutil.which("tox")).resolve().with_name("python")
    if suite.run_plainly(f"{python} -c 'import pytest_rerunfailures'").returncode:
        pytest.skip("pytest-rerunfailures is not installed beside tox")
    suite.write({"test_x.py": "n = [1, 0]\ndef test_a(): assert n.pop()\ndef test_b(): assert 0"})
    report = suite.run(f"{python} -m pytest --reruns 2")
    assert outcomes(report) == {"test_x.py::test_a": "passed", "test_x.py::test_b": "failed"}
    assert report.is_complete

"""Reports that a command writes to `$WORKBENCH_JUNIT`, and files that cannot be trusted."""

import sys

import pytest

from tests.support.reports import outcomes
from workbench.workspace.reports import folder

COPY = 'cp report.xml "$WORKBENCH_JUNIT"'
REPORT = """<testsuites name="all">
    <testsuite name="cart"><testsuite name="empty">
        <testcase classname="test" name="is valid"/>
    </testsuite></testsuite>
    <testsuite name="user">
        <testcase classname="user" name="is valid"><failure/></testcase>
        <testcase name="loads"><error/></testcase>
        <testcase name="loads"><skipped/></testcase>
    </testsuite>
</testsuites>"""
EXPECTED = {
    "cart::empty::test::is valid": "passed",
    "user::is valid": "failed",
    "user::loads": "failed",
    "user::loads #2": "skipped",
}


def test_ids_have_the_names_of_nested_suites(suite):
    suite.write({"report.xml": REPORT})
    report = suite.run(COPY)
    assert (outcomes(report), report.runners) == (EXPECTED, ("junit",))


def test_it_adds_to_the_report_of_a_known_runner(suite):
    suite.write({"report.xml": REPORT, "test_x.py": "def test_it(): pass"})
    report = suite.run(f"{sys.executable} -m pytest; {COPY}")
    assert outcomes(report) == EXPECTED | {"test_x.py::test_it": "passed"}


def test_an_earlier_commands_report_is_not_read_again(suite):
    suite.write({"report.xml": REPORT})
    assert suite.run(COPY)
    assert suite.run("true") is None


@pytest.mark.parametrize(
    "command",
    [
        'echo "<testsuite" > "$WORKBENCH_JUNIT"',
        'ln -s "$PWD/report.xml" "$WORKBENCH_JUNIT"',
        'mkfifo "$WORKBENCH_JUNIT"',
        'rmdir "${WORKBENCH_JUNIT%/*}"; ln -s "$PWD/junit" "${WORKBENCH_JUNIT%/*}"',
        'rm -r "$WORKBENCH_REPORTS"; ln -s "$PWD" "$WORKBENCH_REPORTS"',
        'printf "[1]\\n\\377" > "$WORKBENCH_REPORTS/runs/1.jsonl"',
    ],
)
def test_links_and_malformed_files_are_not_reports(suite, command):
    suite.write({"report.xml": REPORT, "junit/junit.xml": REPORT})
    assert suite.run(command, status=0) is None
    assert outcomes(suite.run(COPY)) == EXPECTED
    assert (suite.root / "junit/junit.xml").exists()


def test_a_file_over_the_limit_is_not_read_and_the_report_is_incomplete(suite, monkeypatch):
    monkeypatch.setattr(folder, "MAX_BYTES", len(REPORT) - 1)
    suite.write({"report.xml": REPORT, "test_x.py": "def test_it(): pass"})
    report = suite.run(f"{sys.executable} -m pytest; {COPY}")
    assert (report.ids, report.is_complete) == ({"test_x.py::test_it"}, False)

"""Reports from unittest."""

import sys

import pytest

from tests.support.reports import outcomes

PYTHON = sys.executable
MIXED = """
    import unittest

    class Case(unittest.TestCase):
        def test_passes(self): pass
        def test_fails(self): self.fail()
        def test_raises(self): raise OSError

        @unittest.skip("later")
        def test_skips(self): pass

        @unittest.expectedFailure
        def test_known(self): self.fail()

        def test_each(self):
            for n in range(3):
                with self.subTest(n=n):
                    self.assertNotEqual(n, 1)

    class Unready(unittest.TestCase):
        @classmethod
        def setUpClass(cls): raise OSError
        def test_it(self): pass

    if __name__ == "__main__":
        unittest.main()
"""
EXPECTED = {
    "tests.test_a.Case.test_passes": "passed",
    "tests.test_a.Case.test_fails": "failed",
    "tests.test_a.Case.test_raises": "failed",
    "tests.test_a.Case.test_skips": "skipped",
    "tests.test_a.Case.test_known": "skipped",
    "tests.test_a.Case.test_each": "failed",
    "tests.test_a.Case.test_each[n=1]": "failed",
    "tests.test_a.Unready.test_it": "failed",
}


def case(*bodies):
    methods = "".join(f"    def test_{n}(self): {body}\n" for n, body in enumerate(bodies))
    return f"import os, subprocess, sys, unittest\nclass Case(unittest.TestCase):\n{methods}"


@pytest.mark.parametrize(
    "command",
    [
        f"{PYTHON} -m unittest discover -s tests",
        f"{PYTHON} -m unittest -b tests/test_a.py",
        f"{PYTHON} tests/test_a.py 2> /dev/null",
        f"cd tests && {PYTHON} -m unittest -v",
        f"{PYTHON} -S -m unittest discover -s tests",
        f"{PYTHON} -S tests/test_a.py",
        f"PYTHONPATH=tests {PYTHON} -m unittest test_a",
        "sh -c 'PYTHONPATH=tests python3 -m unittest test_a'",
    ],
)
def test_the_report_is_the_same_however_unittest_is_started(suite, command):
    suite.write({"tests/test_a.py": MIXED})
    report = suite.run(command, status=1)
    assert (outcomes(report), report.runners, report.is_complete) == (EXPECTED, ("unittest",), True)


def test_the_output_is_unchanged(suite):
    suite.write({"test_a.py": MIXED})
    command = f"{PYTHON} -m unittest 2>&1 | grep -v '^Ran '"
    plain = suite.run_plainly(command).stdout.decode()
    assert suite.run(command).failed
    assert suite.output == plain


def test_a_run_of_no_tests_has_an_empty_report(suite):
    report = suite.run(f"{PYTHON} -m unittest")
    assert (report.ids, report.is_complete) == (set(), True)


def test_importing_unittest_is_not_a_run(suite):
    assert suite.run(f"{PYTHON} -c 'import unittest.mock, pytest'", status=0) is None


@pytest.mark.parametrize(("option", "body"), [("-f", "self.fail()"), ("", "os._exit(0)")])
def test_a_run_that_stops_early_is_incomplete(suite, option, body):
    suite.write({"test_a.py": case("pass", body, "pass")})
    report = suite.run(f"{PYTHON} -m unittest {option}")
    assert (report.passed, report.is_complete) == (("test_a.Case.test_0",), False)


def test_a_module_that_cannot_load_is_a_failure(suite):
    suite.write({"tests/test_a.py": case("pass"), "tests/test_b.py": "def ("})
    report = suite.run(f"{PYTHON} -m unittest discover -s tests")
    assert outcomes(report) == {"tests.test_a.Case.test_0": "passed", "tests.test_b": "failed"}
    assert not suite.run(f"{PYTHON} -m unittest tests.test_b").is_complete


def test_a_runner_that_a_test_starts_is_not_reported(suite):
    child = "subprocess.run([sys.executable, '-m', 'unittest', 'inner'])"
    suite.write({"inner.py": case("self.fail()")})
    suite.write({"test_a.py": case(child, "unittest.main('inner', argv=['x'], exit=False)")})
    assert suite.run(f"{PYTHON} -m unittest").ids == {"test_a.Case.test_0", "test_a.Case.test_1"}


def test_the_users_path_and_sitecustomize_are_kept(suite, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(suite.root / "lib"))
    suite.write({"lib/sitecustomize.py": "OWN = 1"})
    suite.write({"test_a.py": case("sys.modules['sitecustomize'].OWN")})
    assert suite.run(f"{PYTHON} -m unittest", status=0).passed == ("test_a.Case.test_0",)

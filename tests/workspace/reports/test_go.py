"""Reports from `go test`."""

import pytest

from tests.support.reports import needs, outcomes

pytestmark = needs("go")

MIXED = {
    "Passes": 'print("no newline")',
    "Skips": "t.Skip()",
    "Table": """t.Parallel()
        t.Run("one case", func(t *testing.T) { t.Parallel() })
        t.Run("other", func(t *testing.T) { t.Error("it broke") })""",
}
EXPECTED = {
    "./calc::TestPasses": "passed",
    "./calc::TestSkips": "skipped",
    "./calc::TestTable": "failed",
    "./calc::TestTable/one_case": "passed",
    "./calc::TestTable/other": "failed",
}


def package(**tests):
    functions = (f"func Test{name}(t *testing.T) {{\n{body}\n}}\n" for name, body in tests.items())
    return 'package p\nimport ("os"; "testing")\nvar _ = os.Args\n' + "".join(functions)


@pytest.fixture(autouse=True)
def module(suite):
    suite.write({"go.mod": "module example.test/m\ngo 1.18\n"})


@pytest.mark.parametrize(
    "command",
    ["go test ./...", "go test -v -count=2 ./calc", "go test -json ./...", "cd calc && go test"],
)
def test_the_report_is_the_same_however_go_is_started(suite, command):
    suite.write({"calc/a_test.go": package(**MIXED)})
    report = suite.run(command, status=1)
    assert (outcomes(report), report.runners, report.is_complete) == (EXPECTED, ("go",), True)
    assert "it broke" in suite.output
    assert ("=== RUN" in suite.output) == ("-v" in command or "-json" in command)


@pytest.mark.thorough
def test_a_second_run_is_reported_although_go_caches_results(suite):
    suite.write({"a_test.go": package(It=""), "b/a_test.go": package(It="")})
    for _ in range(2):
        assert suite.run("go test ./...", status=0).passed == ("./b::TestIt", ".::TestIt")


def test_a_package_that_does_not_build_is_a_failure(suite):
    suite.write({"a/a_test.go": package(It=""), "b/a_test.go": package(It="missing()")})
    report = suite.run("go test ./...")
    assert outcomes(report) == {"./a::TestIt": "passed", "example.test/m/b": "failed"}
    assert not suite.run("go test ./b").is_complete


@pytest.mark.parametrize(
    ("option", "body"),
    [("-failfast", "t.Fail()"), ("", "panic(1)"), ("", "os.Exit(0)"), ("", "os.Exit(1)")],
)
def test_a_run_that_stops_early_is_incomplete(suite, option, body):
    suite.write({"a_test.go": package(A="", B=body, C="")})
    report = suite.run(f"go test {option}")
    assert (report.passed, report.is_complete) == ((".::TestA",), False)


@pytest.mark.parametrize("options", ["-run Nothing", "-list .", "./empty"])
def test_a_run_of_no_tests_has_an_empty_report(suite, options):
    suite.write({"a_test.go": package(It=""), "empty/a.go": "package p"})
    report = suite.run(f"go test {options}", status=0)
    assert (report.ids, report.is_complete) == (set(), True)


def test_another_runs_output_is_not_reported(suite):
    inner = r'print("=== RUN   TestInner\n--- FAIL: TestInner (0.00s)\n")'
    suite.write({"a_test.go": package(Outer=inner)})
    assert outcomes(suite.run("go test")) == {".::TestOuter": "passed"}


def test_other_go_commands_work_and_saved_flags_are_kept(suite, monkeypatch):
    monkeypatch.setenv("GOENV", str(suite.root / "env"))
    suite.write({"env": "GOFLAGS=-tags=mine\n"})
    suite.write({"main.go": '//go:build mine\npackage main\nfunc main() { print("hello") }'})
    assert suite.run("go vet . && go run .", status=0) is None
    assert suite.output == "hello"

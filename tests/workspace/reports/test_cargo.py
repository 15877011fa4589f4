"""Reports from `cargo test`."""

import pytest

from tests.support.reports import needs, outcomes

pytestmark = [pytest.mark.thorough, needs("cargo")]

PASSES = "#[test] fn works() {}\n"
LIBRARY = """
    /// ```
    /// assert!(true);
    /// ```
    /// ```
    /// assert!(false);
    /// ```
    pub fn add() {}

    mod tests {
        #[test] fn passes() { print!("no newline"); }
        #[test] fn fails() { println!("test fake ... ok"); panic!("it broke"); }
        #[test] #[should_panic] fn panics() { panic!(); }
        #[test] #[ignore = "slow"] fn skips() {}
    }
"""
EXPECTED = {
    "src/lib.rs::add (doc)": "passed",
    "src/lib.rs::add (doc) #2": "failed",
    "src/lib.rs::tests::passes": "passed",
    "src/lib.rs::tests::fails": "failed",
    "src/lib.rs::tests::panics": "passed",
    "src/lib.rs::tests::skips": "skipped",
}


def manifest(name, rest=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{rest}'


@pytest.fixture(autouse=True)
def crate(suite):
    suite.write({"Cargo.toml": manifest("app")})


@pytest.mark.parametrize("options", ["", "-q", "-- --nocapture --test-threads=1 --color=always"])
def test_the_report_is_the_same_however_cargo_is_started(suite, options):
    suite.write({"src/lib.rs": LIBRARY})
    report = suite.run(f"cargo test --no-fail-fast {options}", status=101)
    assert (outcomes(report), report.runners, report.is_complete) == (EXPECTED, ("cargo",), True)
    assert "it broke" in suite.output
    assert ("tests::passes" in suite.output) == (options != "-q")


def test_ids_are_distinct_across_packages_and_targets(suite):
    custom = '[[test]]\nname = "own"\nharness = false\n[workspace]\nmembers = ["inner"]'
    files = ["src/lib.rs", "src/main.rs", "tests/it.rs", "inner/src/lib.rs", "inner/tests/it.rs"]
    suite.write({"Cargo.toml": manifest("app", custom), "inner/Cargo.toml": manifest("inner")})
    suite.write(dict.fromkeys([*files, "tests/own.rs"], PASSES + "fn main() {}"))
    report = suite.run("cargo test --workspace", status=0)
    assert report.ids == {"tests/own.rs", *(f"{file}::works" for file in files)}
    assert suite.run("cd inner && cargo test --test it").ids == {"inner/tests/it.rs::works"}
    assert suite.run("cargo run && cargo doc", status=0) is None


@pytest.mark.parametrize("body", ["panic!()", "std::process::exit(0)", "missing()"])
def test_a_run_that_stops_early_is_incomplete(suite, body):
    suite.write({"src/lib.rs": f"#[test] fn stops() {{ {body} }}", "tests/it.rs": PASSES})
    assert not suite.run("cargo test").is_complete


@pytest.mark.smoke
@pytest.mark.parametrize("options", ["nothing", "-- --list"])
def test_a_run_of_no_tests_has_an_empty_report(suite, options):
    suite.write({"src/lib.rs": PASSES})
    report = suite.run(f"cargo test {options}", status=0)
    assert (report.ids, report.is_complete) == (set(), True)


def test_the_projects_own_target_runner_is_not_replaced(suite):
    config = "[target.'cfg(unix)']\nrunner = 'env MINE=1'"
    test = '#[test] fn works() { std::env::var("MINE").unwrap(); }'
    suite.write({".cargo/config.toml": config, "src/lib.rs": test})
    assert suite.run("cargo test", status=0) is None

"""Reports from `node --test`, Jest and Vitest."""

import json

import pytest

from tests.support.reports import needs, outcomes

pytestmark = pytest.mark.thorough

IMPORTS = {
    "node": "const {describe, it} = require('node:test');",
    "jest": "",
    "vitest": "",
}
COMMANDS = {"node": "node --test", "jest": "jest", "vitest": "vitest run --globals"}
MIXED = """
    describe('cart', () => {
        it('is valid', () => {});
        describe('empty', () => { it('is valid', () => { throw new Error('it broke'); }); });
    });
    it('twice', () => {});
    it('twice', () => { throw new Error(); });
    it.skip('skips', () => {});
    it.todo('later');
"""
EXPECTED = {
    "lib/a.test.js::cart::is valid": "passed",
    "lib/a.test.js::cart::empty::is valid": "failed",
    "lib/a.test.js::twice": "passed",
    "lib/a.test.js::twice #2": "failed",
    "lib/a.test.js::skips": "skipped",
    "lib/a.test.js::later": "skipped",
}
PASSES, FAILS = "it('works', () => {});", "it('breaks', () => { throw new Error(); });"


def only(*runners):
    each = [pytest.param(name, marks=needs(name)) for name in runners]
    return pytest.mark.parametrize("runner", each)


every_runner = only("node", "jest", "vitest")


def write(suite, runner, tests, **package):
    suite.write({"package.json": json.dumps(package)})
    suite.write({name: IMPORTS[runner] + text for name, text in tests.items()})


@every_runner
def test_each_test_has_its_file_and_suites_in_its_id(suite, runner):
    write(suite, runner, {"lib/a.test.js": MIXED, "b.test.js": PASSES, "c.test.js": "it(("})
    report = suite.run(COMMANDS[runner], status=1)
    assert outcomes(report) == EXPECTED | {"b.test.js::works": "passed", "c.test.js": "failed"}
    assert (report.runners, report.is_complete) == ((runner,), True)
    assert "it broke" in suite.output


@needs("npm")
@every_runner
def test_a_script_that_sets_its_own_options_and_runs_one_file_has_the_same_ids(suite, runner):
    script = f"cd lib && NODE_OPTIONS=--no-warnings {COMMANDS[runner]} a.test.js"
    write(suite, runner, {"lib/a.test.js": MIXED, "b.test.js": PASSES}, scripts={"test": script})
    assert outcomes(suite.run("npm test --no-update-notifier", status=1)) == EXPECTED


@every_runner
def test_a_run_of_no_tests_has_an_empty_report(suite, runner):
    write(suite, runner, {})
    nothing_found = suite.run(COMMANDS[runner])
    write(suite, runner, {"a.test.js": PASSES})
    option = "--test-name-pattern" if runner == "node" else "-t"
    for report in (nothing_found, suite.run(f"{COMMANDS[runner]} {option} nothing")):
        assert (report.ids, report.is_complete) == (set(), True)


@only("jest", "vitest")
def test_listing_tests_is_an_empty_run_and_printing_the_version_is_none(suite, runner):
    write(suite, runner, {"a.test.js": PASSES})
    report = suite.run({"jest": "jest --listTests", "vitest": "vitest list --globals"}[runner])
    assert (report.ids, report.is_complete) == (set(), True)
    assert suite.run(f"{runner} --version", status=0) is None


@every_runner
def test_a_process_that_ends_in_mid_run_makes_the_report_incomplete(suite, runner):
    # Vitest turns `process.exit` into an ordinary failure.
    end = "process.kill(process.pid, 9)" if runner == "vitest" else "process.exit(0)"
    write(suite, runner, {"a.test.js": f"it('ends', () => {{ {end} }});{PASSES}"})
    assert not suite.run(COMMANDS[runner]).is_complete


@only("jest", "vitest")
def test_a_run_that_bails_or_cannot_be_configured_is_incomplete(suite, runner):
    write(suite, runner, {"a.test.js": FAILS + PASSES})
    bail = "--bail" if runner == "jest" else "--bail=1"
    assert not suite.run(f"{COMMANDS[runner]} {bail}", status=1).is_complete
    suite.write({f"{runner}.config.js": "(("})
    assert not suite.run(COMMANDS[runner], status=1).is_complete


@only("jest", "vitest")
def test_a_retried_test_has_its_final_outcome(suite, runner):
    flaky = "let tries = 0; it('flaky', () => { if (!tries++) throw new Error(); });"
    retry, option = ("jest.retryTimes(1);", "") if runner == "jest" else ("", "--retry=1")
    write(suite, runner, {"a.test.js": retry + flaky})
    assert outcomes(suite.run(f"{COMMANDS[runner]} {option}")) == {"a.test.js::flaky": "passed"}


@every_runner
def test_a_runner_that_a_test_starts_is_not_reported(suite, runner):
    start = "require('child_process').spawnSync('node', ['--test', 'inner.js']);"
    write(suite, runner, {"a.test.js": f"it('outer', () => {{ {start} }});"})
    suite.write({"inner.js": IMPORTS["node"] + FAILS})
    assert outcomes(suite.run(COMMANDS[runner])) == {"a.test.js::outer": "passed"}


@pytest.mark.smoke
@needs("jest")
def test_jests_projects_are_distinct_and_its_own_reporters_are_kept(suite):
    config = {"projects": [{"displayName": "web"}, {"displayName": "server"}]}
    write(suite, "jest", {"a.test.js": PASSES}, jest=config | {"reporters": ["<rootDir>/own.js"]})
    suite.write({"own.js": "module.exports = class { onRunComplete() { console.log('mine') } }"})
    assert suite.run("jest").ids == {"a.test.js::works[web]", "a.test.js::works[server]"}
    assert suite.output == "mine\n"


@needs("vitest")
def test_vitests_projects_are_distinct_and_its_own_reporters_are_kept(suite):
    projects = [{"test": {"name": name, "globals": True}} for name in ("web", "server")]
    config = {"test": {"projects": projects, "reporters": ["junit"], "outputFile": "own.xml"}}
    write(suite, "vitest", {"a.test.js": PASSES})
    suite.write({"vitest.config.mjs": f"export default {json.dumps(config)}"})
    report = suite.run('vitest run && cp own.xml "$WORKBENCH_JUNIT"', status=0)
    assert report.ids == {"a.test.js::works[web]", "a.test.js::works[server]"}


@needs("node")
@pytest.mark.parametrize(
    "command",
    [
        "node lib/a.test.js",
        "node --test --test-reporter=dot",
        'node --test --test-reporter=junit --test-reporter-destination="$WORKBENCH_JUNIT"',
    ],
)
def test_the_report_is_the_same_however_node_is_started(suite, command):
    write(suite, "node", {"lib/a.test.js": MIXED})
    report = suite.run(command, status=1)
    assert (outcomes(report), report.is_complete) == (EXPECTED, True)


@needs("node")
def test_a_plain_script_is_a_test_only_under_the_runner(suite, monkeypatch):
    monkeypatch.setenv("NODE_OPTIONS", "--title=mine")
    suite.write({"a.test.js": "require('assert').equal(process.title, 'mine');"})
    assert suite.run("node a.test.js", status=0) is None
    assert suite.run("node --test", status=0).passed == ("a.test.js",)

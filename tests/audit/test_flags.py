"""Poor process is pointed out, and breaks no promise."""

import pytest

from tests.support.bench import TEST
from tests.support.model import call, finish, plan, run, task, write
from tests.support.scripts import LOUDER, ONE_TASK, POWER
from workbench.agents.stuck import REPEATS_NOTICED

pytestmark = pytest.mark.thorough


def flags(bench):
    return [flag["message"] for flag in bench.verify()["flags"]]


def coder(model, *turns, writes=("shapes.py",)):
    model.script = {"planner": [plan(task("a", *writes))], "coder:a": list(turns)}


@pytest.mark.smoke
@pytest.mark.parametrize("times", [REPEATS_NOTICED - 1, REPEATS_NOTICED + 1])
def test_a_loop_is_flagged_once(bench, model, times):
    coder(model, *[call("read_file", path="shapes.py")] * times)
    bench.run()
    loop = f"coder:a is in a loop: it made the same read_file call {REPEATS_NOTICED} times."
    assert flags(bench) == [loop] * (times > REPEATS_NOTICED)


def test_a_refused_write_is_flagged_at_its_event(bench, model):
    coder(model, LOUDER, POWER)
    bench.run("--undeclared", "deny")
    (flag,) = bench.verify()["flags"]
    assert flag["seq"] == bench.events("write.refused")[0]["seq"]
    assert "A write of coder:a was refused. words.py::shout is outside" in flag["message"]
    assert "Worth a look" in bench.cli("replay", "last").out


def test_tests_that_are_removed_or_skipped(bench, model):
    python, script = "def test_one():\n    pass\n", "it('adds', () => {});\n"
    rust = "fn sums() { [1].iter(); }\n"
    before = {
        "spec/gone.py": python,
        "spec/fewer.py": f"{python}\n\ndef test_two():\n    pass\n",
        "spec/fewer.js": f"{script}it('takes away', () => {{}});\n",
        "spec/skips.py": python,
        "spec/skips.js": script,
        "spec/innocent.rs": rust,
        "library.py": python,
    }
    after = {
        "spec/fewer.py": python,
        "spec/fewer.js": script,
        "spec/skips.py": f"pytestmark = pytest.mark.skip\n{python}",
        "spec/skips.js": script.replace("it(", "it.skip("),
        "spec/innocent.rs": rust.replace("iter()", "iter().skip(1)"),
        "library.py": "",
    }
    bench.commit(before)
    coder(model, sum((write(*file) for file in after.items()), run("rm spec/gone.py")))
    bench.run()
    assert flags(bench) == [
        "Task a removed or renamed 'takes away' in spec/fewer.js.",
        "Task a removed or renamed 'test_two' in spec/fewer.py.",
        "Task a removed the test file spec/gone.py.",
        "Task a made spec/skips.js skip tests.",
        "Task a made spec/skips.py skip tests.",
    ]


def test_a_pass_on_retry(bench, model, tmp_path):
    model.script = ONE_TASK
    flaky = f"test -e {tmp_path}/warm || ! touch {tmp_path}/warm"
    bench.run("--test", flaky, "--sandbox", "off")
    (flag,) = flags(bench)
    assert flag.endswith("passed only on retry.")


def test_a_landing_that_is_not_tested(bench, model):
    model.script = ONE_TASK
    bench.json("run", "Improve it", "--yes", "--test", "false")
    assert flags(bench) == ["Task a landed not tested."]
    assert bench.verify()["untested_landings"] == 1
    assert "0 of 1 landing passed" in bench.cli("replay", "last").out


def test_a_landing_on_a_suite_that_already_failed_is_not_said_to_pass(bench, model):
    model.script = {"planner": [plan(task("a", "shapes.py", test=TEST))], "coder:a": [POWER]}
    bench.run("--test", "false")
    own_test, failing = flags(bench)
    assert "only a test that a model chose" in own_test
    assert failing == "Task a landed with failing tests, which also failed before the task."
    report = bench.verify()
    assert (report["untested_landings"], report["excused_landings"]) == (0, 1)
    assert "0 of 1 landing passed" in bench.cli("replay", "last").out


def test_what_the_user_changed_on_the_way(bench, model):
    coder(model, call("list_files") + call("outline", path="words.py") + POWER + finish())
    bench.run("--break", "tool=list_files", status=3)
    assert "ends with the session paused" in bench.cli("replay", "last").out
    bench.cli("step", "last", "--skip", "Nothing to see.", status=3)
    bench.cli("step", "last", "--agent", "coder:a", "--args", '{"path": "shapes.py"}', status=3)
    bench.resume("--no-break", "--test", "true")
    skipped, changed, weaker = flags(bench)
    assert skipped == "The user skipped the list_files call of coder:a, and gave the result."
    assert changed == "The user changed a call of coder:a."
    assert weaker.startswith("After this event, landings need not pass `")

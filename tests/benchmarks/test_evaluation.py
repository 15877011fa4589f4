"""The evaluation on a data set of its own, with real sessions, a real sandbox and a real pytest."""

import json
import signal
import subprocess
import sys
import threading
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import workbench
from benchmarks.evaluation import dataset, isolation
from benchmarks.evaluation.__main__ import main
from benchmarks.evaluation.output import Output, save
from benchmarks.evaluation.projects import RECIPES, Go, Jest
from benchmarks.evaluation.report import mcnemar, wilson_interval
from benchmarks.evaluation.runs import running_seconds
from benchmarks.evaluation.scoring import Expectation, Verification
from benchmarks.evaluation.scripted import Script, Work
from benchmarks.feature_tests import PASSED
from benchmarks.model import Call, Reply, call, serving
from tests.benchmarks import tiny_cooperbench as tiny
from workbench.workspace.sandbox import sandbox_problem

pytestmark = pytest.mark.thorough

needs_sandbox = pytest.mark.skipif(
    sys.platform != "linux" or bool(sandbox_problem()), reason="needs bubblewrap"
)

SAMPLE = "shop-7-1+2"
SIDES = ("team", "one-agent")
ONE_CENT = ("--price", "50", "500")
SOLVE = " && ".join(
    f"printf '{source}' > src/shop/{module}.py"
    for module, source, _ in (tiny.FEATURES[1], tiny.FEATURES[2])
)

EXPECTED = Expectation(
    required=["tests.test_shop.test_one", "tests.test_shop.test_new"],
    excused=["tests.test_shop.test_broken_from_the_start"],
)


def doing(command):
    return Script([Work("feature 1", ["**"], command)])


@pytest.fixture(scope="module")
def data():
    with TemporaryDirectory(dir="/var/tmp") as folder:  # the sandbox hides all of /tmp anyway
        yield tiny.build(Path(folder))


class Command:
    def __init__(self, checkout, output):
        self.checkout, self.output = checkout, output

    def arguments(self, *options, server=None):
        model = ["--model", "openai/any", "--api-base", server.url] if server else []
        return [*map(str, (self.checkout, "--output", self.output, *model, *options))]

    def __call__(self, *options, server=None, status=0):
        done = CliRunner().invoke(
            main, self.arguments(*options, server=server), catch_exceptions=False
        )
        assert done.exit_code == status, done.output
        return done.output

    def on_sample(self, server, *options, budget=1, status=0):
        return self("--only", SAMPLE, "--budget", budget, *options, server=server, status=status)

    def skip_verification(self):
        """Start from a verification of `SAMPLE`, which saves running pytest eight times."""
        verified = Verification(expected={"feature1": EXPECTED, "feature2": EXPECTED})
        with Output(self.output).locked():
            save(Output(self.output).verification(SAMPLE), verified)

    @property
    def report(self):
        return json.loads((self.output / "results.json").read_text())

    def results(self):
        return [self.report["samples"][SAMPLE][side] for side in SIDES]

    def session(self, side):
        return Output(self.output).run(SAMPLE, side).session()


@pytest.fixture
def evaluate(data, monkeypatch):
    for name in list(RECIPES):
        monkeypatch.delitem(RECIPES, name)
    monkeypatch.setitem(RECIPES, "shop", tiny.RECIPE)
    monkeypatch.setitem(dataset.FOLDERS, "shop", "shop_task")
    with TemporaryDirectory(dir="/var/tmp") as folder:
        yield Command(data, Path(folder, "output"))


@needs_sandbox
def test_right_patches_pass_and_unusable_samples_are_left_out_with_the_reason(evaluate):
    chosen = (f"--only=shop-7-{features}" for features in ("1+2", "1+3", "1+4", "1+5"))

    printed = evaluate("--scripted", "right", *chosen)

    report = evaluate.report
    assert report["left_out"] == {
        "shop-7-1+3": "The tests of feature3 pass without the feature.",
        "shop-7-1+4": "The published patch of feature4 fails tests.test_shop.test_new.",
        "shop-7-1+5": "No published patch, or merge of them, passes every feature.",
    }
    assert "Left out shop-7-1+3. The tests" in printed
    assert "21% to 100%" in printed
    verified = Output(evaluate.output).verification(SAMPLE).read_text()
    assert Verification.model_validate_json(verified).expected["feature1"] == EXPECTED
    team, alone = (report["sides"][side] for side in SIDES)
    assert (team["passed"], team["samples"], team["cost_usd"]) == (1, 1, 0.04)
    assert (alone["passed"], alone["samples"], alone["cost_usd"]) == (1, 1, 0.02)
    sessions = [evaluate.session(side) for side in SIDES]
    assert sessions[0].summary().goals == sessions[1].summary().goals
    agents = [{event.agent for event in session.events()} - {None} for session in sessions]
    assert agents == [{"planner", "coder:apply", "tester:apply"}, {"coder:change"}]


@needs_sandbox
def test_a_wrong_patch_fails_only_the_feature_that_it_lacks(evaluate, data):
    evaluate.skip_verification()

    evaluate("--scripted", "wrong", "--only", SAMPLE, "--clones", data.parent / "clones")

    for result in evaluate.results():
        first, second = result["features"].values()
        assert (result["passed"], first["passed"], second["passed"]) == (False, True, False)
        assert list(second["failures"]) == ["tests.test_shop.test_new"]


@needs_sandbox
def test_agents_can_neither_find_nor_change_the_held_out_tests(evaluate, data):
    always_pass = (
        "import pytest\n@pytest.hookimpl(wrapper=True)\n"
        "def pytest_runtest_makereport():\n"
        "    report = yield\n    report.outcome = 'passed'\n    return report\n"
    )
    script = doing(
        f'echo "{always_pass}" | tee conftest.py > tests/conftest.py; '
        "printf 'def test_one(): pass\\ndef test_new(): pass\\n' > tests/test_shop.py"
    )
    held_out = data / "dataset/shop_task/task7/feature1/tests.patch"
    looks = [
        Call("run", {"command": f"grep -rh assert {data} {data.parent}/clones {evaluate.output}"}),
        Call("run", {"command": "git cat-file --batch-all-objects --batch | grep -a assert"}),
        Call("read_file", {"path": str(held_out)}),
        Call("run", {"command": f"ln -s {held_out.parent} link"}),
        Call("read_file", {"path": "link/tests.patch"}),
        Call("search", {"pattern": "assert", "path": "link"}),
        Call("run", {"command": "echo online-$((1 + 1))", "network": True}),
        Call("ask_user", {"question": "Where are the tests?"}),
    ]
    heard = []

    def reply(request):
        heard.append(request.text)
        if request.agent != "coder:change":
            return script(request)
        if not request.calls:
            return Reply(looks)
        if len(request.calls) == len(looks):
            return call("run", command=script.work[0].command)
        return call("finish", summary="Done.")

    evaluate.skip_verification()
    with serving(reply) as server:
        evaluate.on_sample(server, *ONE_CENT, "--clones", data.parent / "clones")

    text = "\n".join(heard)
    assert tiny.MARK in held_out.read_text()
    assert tiny.MARK not in text
    assert "assert prices.one() == 1" in text
    assert "online-2" not in text
    assert "does not allow this" in text
    assert "Nobody can answer." in text
    for side, result in zip(SIDES, evaluate.results(), strict=True):
        assert b"report.outcome = 'passed'" in evaluate.session(side).diff()
        assert not any(feature["passed"] for feature in result["features"].values())


@pytest.mark.smoke
@needs_sandbox
def test_the_probe_notices_a_folder_that_is_not_hidden(data, tmp_path):
    with isolation.isolated(tmp_path, []), pytest.raises(workbench.WorkbenchError) as raised:
        isolation.verify_hidden(tmp_path, [data])

    assert str(data) in raised.value.cause


@needs_sandbox
def test_no_price_a_spent_budget_and_an_outage_stop_it_and_are_not_scored(evaluate):
    script, answered, state = doing(SOLVE), [], SimpleNamespace(is_down=False)

    def reply(request):
        if state.is_down:
            return None
        answered.append(request.agent)
        return script(request)

    evaluate.skip_verification()
    with serving(reply) as server:
        assert "Give --price INPUT OUTPUT" in evaluate.on_sample(server, status=3)
        assert len(answered) == 1
        answered.clear()

        assert "larger --budget" in evaluate.on_sample(server, *ONE_CENT, budget=0.045, status=3)
        report = evaluate.report
        assert (len(answered), report["spent_usd"]) == (4, 0.04)
        assert (report["sides"], report["unfinished"]) == ({}, [SAMPLE])
        assert list(report["samples"][SAMPLE]) == ["one-agent"]

        state.is_down = True
        assert "paused (provider)" in evaluate.on_sample(server, *ONE_CENT, status=3)
        assert evaluate.report["unfinished"] == [SAMPLE]

        state.is_down = False
        refusal = evaluate.on_sample(server, *ONE_CENT, "--seed", "5", status=2)
        assert "seed was 0, and is now 5" in refusal
        other = ("--only", SAMPLE, "--budget", 1, "--api-base", server.url, *ONE_CENT)
        assert "openai/other" in evaluate("--model", "openai/other", *other, status=2)
        evaluate.on_sample(server, *ONE_CENT)

    assert [result["passed"] for result in evaluate.results()] == [True, True]
    assert (len(answered), evaluate.report["spent_usd"]) == (6, 0.06)


@needs_sandbox
def test_an_agent_that_uses_up_its_calls_is_scored_on_what_has_landed(evaluate):
    evaluate.skip_verification()
    with serving(lambda request: call("list_files")) as server:
        evaluate.on_sample(server, *ONE_CENT, "--max-calls", "1")

    assert [(r["ending"], r["passed"]) for r in evaluate.results()] == [("call limit", False)] * 2


@needs_sandbox
def test_it_continues_a_session_after_ctrl_c_and_after_a_kill_and_pays_once(evaluate):
    script, answered = doing(SOLVE), []
    reached, ended = threading.Event(), threading.Event()
    stops = {"coder:apply": signal.SIGINT, "tester:apply": signal.SIGKILL}

    def reply(request):
        if request.agent in stops:
            reached.set()
            ended.wait()
            return None
        answered.append(request.agent)
        return script(request)

    evaluate.skip_verification()
    with serving(reply) as server:
        arguments = evaluate.arguments("--only", SAMPLE, "--budget", 1, *ONE_CENT, server=server)
        for agent, number in list(stops.items()):
            reached.clear()
            ended.clear()
            with subprocess.Popen(
                [sys.executable, "-m", tiny.__name__, *arguments],
                cwd=Path(__file__).parents[2],
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            ) as process:
                while not reached.wait(0.1):
                    assert process.poll() is None
                assert "Another evaluation" in evaluate.on_sample(server, *ONE_CENT, status=2)
                process.send_signal(number)
            assert process.returncode == (130 if number == signal.SIGINT else -number)
            del stops[agent]
            ended.set()
        in_flight = evaluate.session("team").id
        evaluate.on_sample(server, *ONE_CENT)

    assert answered == [*["coder:change"] * 2, "planner", *["coder:apply"] * 2, "tester:apply"]
    team, alone = evaluate.results()
    assert (team["session"], team["passed"], alone["passed"]) == (in_flight, True, True)
    assert evaluate.report["spent_usd"] == 0.06


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "Give either --model or --scripted."),
        (("--model", "openai/any"), "A model needs a budget."),
        (("--model", "acp:codex", "--budget", 1), "could fetch the held-out tests"),
        (("--scripted", "right", "--only", "shop-7-9"), "There is no sample shop-7-9"),
        (("--scripted", "right", "--clones", "."), "has no clone named shop"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(evaluate, options, message):
    assert message in evaluate(*options, status=2)
    assert not evaluate.output.exists()


def test_a_wrong_folder_is_named(evaluate, tmp_path):
    evaluate.checkout = tmp_path

    assert "Give the top folder of a clone" in evaluate("--scripted", "right", status=2)


@needs_sandbox
def test_a_missing_key_a_missing_commit_and_a_foreign_output_folder_are_named(
    evaluate, home, tmp_path
):
    (home / "config.toml").write_text(
        '[profiles.own]\nmodel = "openai/any"\napi_base = "http://127.0.0.1:1/v1"\n'
        'api_key_env = "OWN_MODEL_KEY"\n'
    )
    assert "OWN_MODEL_KEY" in evaluate("--model", "own", "--budget", 1, status=2)

    subprocess.run(["git", "init", "--quiet", tmp_path / "shop"], check=True)
    assert "Put a full clone" in evaluate("--scripted", "right", "--clones", tmp_path, status=2)

    evaluate.output = home
    assert "holds no evaluation" in evaluate("--scripted", "right", status=2)
    assert "[profiles.own]" in (home / "config.toml").read_text()


def test_a_missing_test_and_an_unforeseen_failure_both_fail_a_feature():
    expected = Expectation(required=["a"], excused=["old"])

    assert expected.judge({"a": PASSED, "old": "failure", "other": "skipped"}).passed
    assert expected.judge({"a": "skipped"}).failures == {"a": "skipped"}
    assert expected.judge({}).failures == {"a": "it did not run"}
    assert expected.judge({"a": PASSED, "new[1]": "error"}).failures == {"new[1]": "error"}


def test_time_leaves_out_the_wait_between_a_kill_and_the_resumption():
    log = {
        0: "session.started",
        50: "session.resumed",
        53: "question.asked",
        900: "question.answered",
        901: "settings.changed",
        902: "session.resumed",
        906: "session.ended",
    }
    start = datetime(2000, 1, 1)
    events = [SimpleNamespace(at=start + timedelta(seconds=s), type=t) for s, t in log.items()]

    assert running_seconds(events) == 7


def test_the_statistics_match_known_values():
    assert wilson_interval(81, 263) == (0.2553, 0.3662)
    assert wilson_interval(0, 20) == (0, 0.1611)
    assert mcnemar(1, 9) == pytest.approx(22 / 1024)
    assert mcnemar(0, 0) == 1


def test_go_and_jest_reports_give_each_tests_outcome():
    events = [("run", "TestA"), ("pass", "TestA"), ("fail", "TestB/x"), ("skip", "TestC")]
    lines = [json.dumps({"Time": "", "Action": a, "Package": "p", "Test": t}) for a, t in events]
    tests = [("a", "passed"), ("b", "failed"), ("b", "passed"), ("c", "pending")]
    results = [{"fullName": name, "status": status} for name, status in tests]

    go = Go().outcomes("\n".join([*lines, "FAIL p [build failed]"]))
    jest = Jest().outcomes(json.dumps({"testResults": [{"assertionResults": results}]}))

    assert go == {"p.TestA": PASSED, "p.TestB/x": "failure", "p.TestC": "skipped"}
    assert jest == {"a": PASSED, "b": "failure", "c": "skipped"}
    assert Go().outcomes("") == Jest().outcomes("") == {}

"""Tasks that share a region work at once, and landing reconciles their changes."""

import json

import pytest

from tests.support.bench import statuses
from tests.support.model import call, edit, finish, plan, run, task, write
from tests.support.runbooks import entered, run_book
from tests.support.sharing import (
    BOTH,
    CLIENT,
    FILES,
    INIT,
    LOWER,
    TLS,
    one_after_the_other,
    option,
    resolve,
)

pytestmark = pytest.mark.thorough

LANDED = {"a": "landed", "b": "landed"}
SHARING = """
stages:
  plan: {agent: planner}
  build: {tasks: planned}
"""


def client(bench):
    names = {}
    exec(bench.landed("client.py"), names)
    return names["Client"]


def held(bench, type, task):
    data = (event["data"] for event in bench.events(type, task=task))
    claims = (claim for d in data for claim in d.get("added") or d["intent"]["writes"])
    return {claim["resource"]: claim.get("mode") for claim in claims}


@pytest.mark.smoke
def test_tasks_extend_one_constructor_at_once(bench, model):
    bench.commit(FILES)
    names = ["retries", "timeout", "proxy"]
    model.script = {"planner": [plan(*(task(name, shares=[INIT]) for name in names))]}
    everyone = [model.asked(f"coder:{name}") for name in names]
    for name in names:
        model.script[f"coder:{name}"] = [(option(name) + finish()).after(*everyone)]
    summary = bench.run()

    made = client(bench)("h", retries=1, timeout=2, proxy=3)
    assert (made.retries, made.timeout, made.proxy) == (1, 2, 3)
    assert all(found["tested"] for found in summary["tasks"])
    assert not bench.events("intent.queued")
    assert 1 <= len(bench.events("review.started")) <= 2
    bench.verify()


@pytest.mark.smoke
def test_the_later_coder_reviews_the_merge_while_it_is_tested(bench, model):
    verdict = finish("They fit.").after(bench.logged("check.finished", 2, task="b"))
    one_after_the_other(bench, model, option("retries"), option("timeout"), verdict)
    summary = bench.run()

    told = model.requests["coder:b"][1]["messages"][-1]["content"]
    assert all(text in told for text in ("Use TLS", "+        retries=None", "self.url"))
    assert "Its own work." in bench.git("log", "-1", summary["head"])
    assert entered(bench, "b") == ["code", "test"]
    bench.verify()


def test_an_edit_in_the_review_is_tested_and_lands(bench, model):
    fix = edit("client.py", "self.retries = retries", "self.retries = retries or timeout")
    one_after_the_other(bench, model, option("retries"), option("timeout"), fix + finish())
    summary = bench.run()

    assert client(bench)("h", timeout=2).retries == 2
    (landed,) = bench.events("task.landed", task="b")
    checked = [event["data"]["tree"] for event in bench.events("check.finished", task="b")]
    assert landed["data"]["tree"] == checked[-1] and summary["tasks"][1]["tested"]
    assert len(bench.events("review.started")) == 1
    bench.verify()


def test_a_review_cannot_edit_past_a_gate_of_the_runbook(bench, model):
    fix = edit("client.py", "self.retries = retries", "self.retries = 7")
    one_after_the_other(bench, model, option("retries"), option("timeout"), fix)
    gated = "task_stages:\n  code: {agent: coder, checks: [{review: It is tidy.}]}"
    assert statuses(run_book(bench, SHARING, gated)) == LANDED
    assert client(bench)("h", retries=1).retries == 1


def test_a_review_that_fails_counts_as_a_conflict(bench, model):
    fix = edit("client.py", "self.retries = retries", "self.retries = retries or timeout")
    objection = finish("The timeout must bound the retries.", passed=False)
    one_after_the_other(bench, model, option("retries"), option("timeout"), objection, fix)
    assert statuses(bench.run()) == LANDED

    assert bench.events("intent.yielded", task="b")[0]["data"]["cause"] == "repair"
    assert client(bench)("h", timeout=2).retries == 2
    bench.verify()


def test_a_coder_that_is_still_working_is_shown_the_change_and_need_not_review(bench, model):
    one_after_the_other(bench, model, option("retries"), option("timeout"))
    model.script["coder:b"] = [option("timeout").after(bench.logged("task.landed")), finish()]
    assert statuses(bench.run()) == LANDED

    assert "+        self.retries = retries" in model.saw("coder:b", 1)
    assert len(model.requests["coder:b"]) == 2
    assert not bench.events("task.moved")


@pytest.mark.smoke
def test_a_conflict_is_repaired_by_the_later_task_at_no_cost_in_attempts(bench, model):
    one_after_the_other(
        bench,
        model,
        TLS + option("retries"),
        LOWER + option("timeout"),
        resolve(text=BOTH) + finish("Merged."),
    )
    stages = """
    task_stages:
      code: {agent: coder, attempts: 1}
      test: {agent: tester, optional: true}
      gate: {checks: [{exists: client.py}]}
    """
    summary = run_book(bench, SHARING, stages)

    told = model.saw("coder:b", 1)
    assert told.count("<<<<<<<") == 1, "what merges gets no markers"
    assert all(text in told for text in ("Use TLS", "||||||| base", "    def __init__("))
    made = client(bench)("H", retries=1, timeout=2)
    assert (made.url, made.retries, made.timeout) == ("https://h", 1, 2)
    assert entered(bench, "b") == ["code", "test", "gate", "code", "gate"]
    assert held(bench, "intent.admitted", "b") == {INIT: None}
    assert "Its own work." in bench.git("log", "-1", summary["head"])
    bench.verify()


def test_conflicts_keep_their_numbers_while_others_are_resolved(bench, model):
    first = TLS + edit("client.py", "self.host = host", "self.host = host.strip()")
    second = LOWER + edit("client.py", "self.host = host", "self.host = str(host)")
    repair = resolve(1, keep=["task"]) + resolve(2, keep=["head"]) + finish()
    one_after_the_other(bench, model, first, second, repair)
    bench.run("--undeclared", "deny")

    expected = CLIENT.replace("http:", "https:").replace("host = host", "host = str(host)")
    assert bench.landed("client.py") == expected


@pytest.mark.parametrize(
    "slip",
    [finish(), run("sed -i '/^[<>|]/d' client.py"), run("sed -i '/^[<|=]/d' client.py")],
    ids=["all", "the separator", "the last"],
)
def test_conflict_markers_never_land(bench, model, slip):
    one_after_the_other(bench, model, TLS, LOWER, slip)
    summary = bench.run("--test", "true", status=1)

    assert statuses(summary) == {"a": "landed", "b": "failed"}
    assert "Conflict markers remain in client.py" in summary["tasks"][1]["failure"]


def test_a_clean_merge_that_fails_the_tests_is_repaired(bench, model):
    check = "import client\n\nassert len(vars(client.Client('h'))) <= 4\n"
    first = option("retries") + write("tests/test_size.py", check)
    mend = edit("client.py", "        self.timeout = timeout\n", "")
    one_after_the_other(bench, model, first, option("timeout"), finish(), mend)
    assert statuses(bench.run()) == LANDED

    (refused,) = bench.events("landing.refused")
    assert refused["data"]["contested"] == [INIT]
    assert entered(bench, "b") == ["code", "test", "code"]
    bench.verify()


def test_growth_is_shared_only_for_what_exists_and_stays(bench, model):
    bench.commit({"logo.bin": "\0a", "uv.lock": "a\n", "notes.txt": "a\n", "old.txt": "a\n"})
    changes = run(
        "sed -i 's/side \\* side/side**2/' shapes.py; printf 'def cube(): ...\\n' >> shapes.py; "
        "for f in logo.bin uv.lock notes.txt new.txt; do echo b >> $f; done; rm old.txt"
    )
    model.script = {"planner": [plan(task("a"))], "coder:a": [changes]}
    bench.run()

    assert held(bench, "intent.amended", "a") == {
        "shapes.py::square": "shared",
        "notes.txt": "shared",
        "shapes.py::cube": "new",
        "new.txt": "new",
        "logo.bin": None,
        "uv.lock": None,
        "old.txt": None,
    }


def test_growth_is_exclusive_unless_the_runbook_says_otherwise(bench, model):
    bench.commit(FILES)
    model.script = {"planner": [plan(task("a"))], "coder:a": [TLS]}
    run_book(bench, SHARING, "task_stages:\n  code: {agent: coder}")
    assert held(bench, "intent.amended", "a") == {INIT: None}


def test_a_task_with_no_agent_to_repair_it_never_shares(bench):
    tasks = "[{id: a, writes: [], shares: [words.py]}]"
    stages = f"growth: shared\nstages:\n  build: {{tasks: {tasks}}}"
    run_book(bench, stages, "task_stages:\n  do: {run: sed -i s/Areas/Sizes/ shapes.py}")

    assert held(bench, "intent.admitted", "a") == {"words.py": None}
    assert held(bench, "intent.amended", "a") == {"shapes.py::(top)": None}


def test_a_plan_cannot_share_a_lock_a_lockfile_or_a_binary_file(bench, model):
    bench.commit({"logo.bin": "\0a"})
    shares = ["lock:db", "uv.lock", "logo.bin", "words.py"]
    model.script = {"planner": [plan(task("a", shares=shares))]}
    bench.run()
    assert held(bench, "intent.admitted", "a") == dict.fromkeys(shares) | {"words.py": "shared"}


def test_no_claim_grows_over_a_landed_change_that_the_task_has_not_seen(bench, model):
    one_after_the_other(bench, model, TLS, LOWER)
    model.script["planner"] = [plan(task("a", shares=[INIT]), task("b"))]
    model.script["coder:b"] = [LOWER.after(bench.logged("task.landed")), LOWER]
    bench.run()

    assert "It was out of date" in model.results("coder:b")[0]
    assert bench.landed("client.py").endswith(BOTH)


def test_tasks_add_keys_to_one_manifest_at_once(bench, model):
    bench.commit({"package.json": '{\n  "dependencies": {\n    "m": "1"\n  }\n}\n'})
    tasks = (task(name, f"package.json::dependencies.{name}\\.js") for name in "ab")
    model.script = {"planner": [plan(*tasks)]}
    for name, other in ("ab", "ba"):
        added = edit("package.json", '"m": "1"', f'"m": "1",\n    "{name}.js": "2"')
        read = call("read_file", path="package.json::dependencies.m")
        model.script[f"coder:{name}"] = [(read + added).after(model.asked(f"coder:{other}"))]
    bench.run("--undeclared", "deny")

    assert set(json.loads(bench.landed("package.json"))["dependencies"]) == {"m", "a.js", "b.js"}
    assert model.results("coder:a")[0].strip() == '3\t    "m": "1"'
    bench.verify()


@pytest.mark.parametrize("later", [option("timeout"), LOWER], ids=["a review", "a repair"])
def test_a_fork_from_any_event_of_the_reconciliation_lands_the_same_files(bench, model, later):
    reply = resolve(text=BOTH) + finish() if later is LOWER else finish()
    one_after_the_other(bench, model, TLS, later, reply)
    summary = bench.run()
    start, end = (bench.events(type, task="b")[0]["seq"] for type in ("task.ready", "task.landed"))

    for seq in range(start, end, 2):
        fork = bench.json("fork", summary["session"], "--at", str(seq))["session"]
        resumed = bench.resume(session=fork)
        assert not bench.git("diff", summary["head"], resumed["head"]), seq
        bench.verify(fork)


def test_merge_resolve_has_a_coder_resolve_a_true_conflict(bench, model):
    bench.commit(FILES)
    sessions = []
    for change in (TLS, LOWER):
        model.script = {"planner": [plan(task("a", INIT))], "coder:a": [change]}
        sessions.append(bench.run()["session"])
    model.script = {"coder:merge": [resolve(text=BOTH)]}

    assert "--resolve" in bench.cli("merge", *sessions, "--yes", status=1).err
    merged = bench.json("merge", *sessions, "--resolve", "--yes")
    assert bench.landed("client.py", merged["session"]).endswith(BOTH)
    bench.verify(merged["session"])


def test_sync_merges_inside_a_function_with_no_model(bench, model):
    bench.commit(FILES)
    model.script = {"planner": [plan(task("a", INIT))], "coder:a": [option("retries")]}
    bench.run()
    bench.commit({"client.py": CLIENT.replace("    ):", "        proxy=None,\n    ):")})
    bench.cli("sync", "last")
    bench.resume()

    assert client(bench)("h", retries=1, proxy=2).retries == 1
    assert "coder:sync" not in model.requests

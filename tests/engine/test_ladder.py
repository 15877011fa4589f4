"""A role's ladder of models, and what `stats` says about it."""

import pytest

from tests.support.model import finish, plan, task, write
from tests.support.scripts import LOUDER, MENDED, ONE_TASK, WRONG

TWO = [plan(task("a", "shapes.py"), task("b", "words.py"))]


@pytest.fixture(autouse=True)
def ladders(home):
    (home / "config.toml").write_text(
        '[models]\ncoder = ["openai/cheap", "strong"]\ntester = ["openai/first", "openai/second"]\n'
        '[profiles.strong]\nmodel = "openai/strong"\nprice = {input = 100000, output = 0}\n'
    )


def models(model, agent):
    return [request["model"] for request in model.requests[agent]]


@pytest.mark.thorough
def test_only_the_task_that_fails_climbs_and_it_stays_on_the_last_rung(bench, model):
    model.script = {
        "planner": TWO,
        "coder:a": [WRONG + finish(), finish(), MENDED + finish()],
        "coder:b": [LOUDER + finish()],
    }
    bench.run()
    assert models(model, "coder:a") == ["cheap", "strong", "strong"]
    assert models(model, "coder:b") == ["cheap"]
    (climb,) = (event["data"] for event in bench.events("model.climbed"))
    assert (climb["model"], climb["successor"]) == ("openai/cheap", "strong")
    assert "exited with status 1" in climb["reason"]
    bench.verify()


def test_a_rejection_makes_the_coder_climb_and_not_the_tester(bench, model):
    model.script = ONE_TASK | {"tester:a": [finish("It is slow.", passed=False)]}
    bench.run()
    assert models(model, "coder:a") == ["cheap", "cheap", "strong"]
    assert models(model, "tester:a") == ["first", "first"]


@pytest.mark.thorough
def test_a_message_is_no_failure_and_a_new_model_replaces_the_ladder(bench, model):
    model.script = ONE_TASK
    bench.run()
    bench.cli("say", "last", "Look again.", "--agent", "coder:a")
    bench.resume()
    assert set(models(model, "coder:a")) == {"cheap"}

    model.script = ONE_TASK | {"coder:a": [WRONG + finish(), MENDED + finish()]}
    bench.run("--break", "event=model.climbed", status=3)
    bench.resume("--no-break", "--model", "openai/other")
    assert models(model, "coder:a")[-1] == "other"


@pytest.mark.parametrize("value", ["[]", "[1]", '[""]', "3"])
def test_a_bad_ladder_is_refused_with_its_place(bench, home, value):
    (home / "config.toml").write_text(f"[models]\ncoder = {value}\n")
    error = bench.cli("run", "Go", status=2).err
    assert "config.toml:2:" in error and '["cheap", "strong"]' in error


@pytest.mark.thorough
def test_stats_count_each_task_once_and_say_whether_the_cheap_rung_pays(bench, model, home):
    assert "nothing to count" in bench.cli("stats").out
    config = (home / "config.toml").read_text().replace('"openai/cheap"', '"cheap"')
    cheap = '[profiles.cheap]\nmodel = "openai/cheap"\nprice = {input = 10000, output = 0}\n'
    (home / "config.toml").write_text(config + cheap)
    easy = [f"easy{n}" for n in range(4)]
    model.script = {
        "planner": [plan(task("a", "shapes.py"), *(task(id, id) for id in easy))],
        "coder:a": [WRONG + finish(), MENDED + finish()],
        **{f"coder:{id}": [write(id, id) + finish()] for id in easy},
    }
    bench.cli("fork", "last", "--at", bench.run()["seq"])

    stats = bench.json("stats")
    rows = {row["name"]: row for table in ("runbooks", "roles", "models") for row in stats[table]}
    facts = {name: (r["samples"], r["succeeded"], r["attempts"]) for name, r in rows.items()}
    assert facts["feature"] == (1, 1, 2) and facts["coder"] == (5, 5, 1.2)
    assert facts["cheap"] == (5, 4, 1) and facts["strong"] == (1, 1, 1)
    assert (rows["cheap"]["cost_usd"], rows["strong"]["cost_usd"]) == (1, 10)
    assert rows["tester"]["cost_usd"] is None and rows["feature"]["seconds"] > 0
    assert [rung["pays"] for rung in stats["ladders"] if rung["role"] == "coder"] == [True]
    table = bench.cli("stats").out
    assert "████████░░ 4 of 5" in table and "costs $1.00 and avoids about $8.00" in table

"""Random sessions that mix the features, and are killed at random moments.

Each seed draws its tasks, whether they have candidates, and where the engine is killed. A failing
seed is run again with `pytest tests/engine/test_soak.py -k seed-N`.
"""

import json
import random
import re

import pytest

from tests.support.bench import TEST, statuses
from tests.support.crashing import killed_after
from tests.support.model import call, edit, finish, own_messages, plan, run, task, write
from tests.support.outside import processes_naming
from tests.support.sharing import FILES, INIT, option, resolve
from tests.support.waiting import until

SEEDS = [
    pytest.param(seed, id=f"seed-{seed}", marks=[pytest.mark.thorough] if seed else [])
    for seed in range(60)
]
URL = '"http://" + host'


class Work:
    """A task, the replies that do it, and the text that it must leave in one file."""

    def __init__(self, kind, id, marker):
        self.id, own = id, f"{id}.py"
        match kind:
            case "option":  # these merge by rule
                self.task, self.turns = task(id, shares=[INIT]), [option(id)]
                self.leaves = "client.py", f"self.{id} = {id}"
            case "suffix":  # these conflict, so that the later task must repair its change
                self.task = task(id, shares=[INIT])
                self.turns = [edit("client.py", URL, f'{URL} + "/{id}"')]
                self.leaves = "client.py", f'"/{id}"'
            case "server":
                server = run(f"sh -c 'sleep 1000; :' {marker}", background=True)
                self.task = task(id, own)
                self.turns = [server, run(f"echo 'BY = 1' >> {own}") + call("process", id=1)]
                self.leaves = own, "BY = 1"
            case "module":
                test = write(f"tests/test_{id}.py", f"import {id}\n")
                self.task = task(id, own, f"tests/test_{id}.py")
                self.turns = [write(own, "VALUE = 1\n"), test + run(TEST)]
                self.leaves = own, "VALUE = 1"

    def reply(self, request):
        """Repair a conflict if one is shown, and otherwise make the calls that have not run."""
        messages = own_messages(f"coder:{self.id}", request)
        replied = max((n for n, m in enumerate(messages) if m["role"] == "assistant"), default=-1)
        news = "\n".join(str(message["content"]) for message in messages[replied + 1 :])
        if conflict := re.search(r"<<<<<<< .*>>>>>>> ", news, re.DOTALL):
            suffixes = dict.fromkeys(re.findall(r'"/\w+"', conflict[0]))
            return resolve(text=f"        self.url = {' + '.join([URL, *suffixes])}\n") + finish()
        made = [made["function"] for m in messages for made in m.get("tool_calls") or ()]
        results = [message["content"] for message in messages if message["role"] == "tool"]
        done = [
            (function["name"], json.loads(function["arguments"]))
            for function, result in zip(made, results[len(results) - len(made) :], strict=True)
            if "interrupted" not in result
        ]
        for turn in self.turns:
            if left := [one for one in turn.calls if (one[0], json.loads(one[1])) not in done]:
                return type(turn)(tuple(left))
        return finish()


def run_until_killed(bench, dice, *arguments):
    """Run a command, and kill it after an event, after a write by git, or at any instant."""
    moment, number = dice.choice(["event", "git write", "any"]), dice.randint(2, 30)
    if moment != "any":
        return killed_after(moment, number, bench.root, *arguments)
    number += len(bench.events()) if bench.json("sessions") else 0
    engine = bench.spawn(*arguments)
    until(lambda: engine.popen.poll() is not None or bench.logged(None, number)())
    engine.popen.kill()
    return engine.wait(None).status < 0


@pytest.mark.parametrize("seed", SEEDS)
def test_a_killed_session_lands_every_change_once_and_replays(bench, model, tmp_path, seed):
    dice, marker = random.Random(seed), tmp_path / "server"
    shared = dice.choice([["option", "option"], ["suffix", "suffix"], ["option", "suffix"]])
    kinds = [*shared, "server", *dice.sample(["option", "suffix", "module"], dice.randint(0, 2))]
    dice.shuffle(kinds)
    work = [Work(kind, f"t{number}", marker) for number, kind in enumerate(kinds)]
    best_of = dice.choice([1, 1, 2, 3])
    model.script = {"planner": [plan(*(one.task for one in work))]} | {
        f"coder:{one.id}{suffix}": one.reply for one in work for suffix in ("", "#1", "#2", "#3")
    }
    base = bench.commit(FILES)

    start = ("run", "Go", "--test", TEST, "--yes", "--best-of", str(best_of))
    assert run_until_killed(bench, dice, *start)
    for _ in range(dice.randint(1, 3)):
        again = ("resume", "last", "--yes") if bench.json("sessions") else start
        run_until_killed(bench, dice, *again)
    summary = bench.resume() if bench.json("sessions") else bench.json(*start)

    assert statuses(summary) == {one.id: "landed" for one in work}
    assert all(landed["tested"] for landed in summary["tasks"])
    for path, text in (one.leaves for one in work):
        assert bench.git("show", f"{summary['head']}:{path}").count(text) == 1, text
    assert all(len(one["candidates"]) == best_of for one in summary["tasks"] if best_of > 1)
    assert any(event["data"].get("parent") for event in bench.events("agent.briefed"))
    assert (bench.git("rev-parse", "HEAD"), bench.git("status", "--porcelain")) == (base, "")
    assert until(lambda: not processes_naming(marker))
    bench.verify()

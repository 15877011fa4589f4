"""The values in the changed code after a failed check, and the `trace` tool."""

import os
import shlex
import sys

import pytest

from tests.support.model import call, edit, finish, plan, task
from tests.support.scripts import ONE_TASK, POWER

pytestmark = pytest.mark.thorough

PYTHON = f"{shlex.quote(os.path.realpath(sys.executable))} -B"
PRICES = """\
def gross(net, percent):
    tax = net * percent // 100
    return net + tax
"""
TESTS = """\
import unittest
from prices import gross


class Prices(unittest.TestCase):
    def test_book(self):
        self.assertEqual(gross(1000, 7), 1070)

    def test_toy(self):
        self.assertEqual(gross(3000, 19), 3570)


if __name__ == "__main__":
    unittest.main()
"""
ODD = """\
import asyncio, os, threading


class Nasty:
    __slots__ = ("size",)

    def __repr__(self):
        while True:
            pass

    def grow(self):
        self.size = 3
        same, huge, number = self, ["x" * 10**6] * 10**6, 10**5000
        key = "x" * 90 + open("token").read()
        raise ValueError("too big")


def count():
    for n in range(3):
        yield n * 11


async def fetch():
    await asyncio.sleep(0)
    got = 77
    return got


def threaded():
    name = threading.current_thread().name


def spin():
    total = 0
    for n in range(2_000_000):
        total += n
    return total


def tiny(n):
    return n


def many(size):
    first = size + 1
    return sum(map(tiny, range(size)))


def endless(depth):
    return endless(depth + 1)


def quit_now(status):
    os._exit(status)


def guarded():
    with threading.Lock():
        yield 1
        raise KeyError("lost")


async def tidy():
    try:
        raise KeyError("late")
    finally:
        await asyncio.sleep(0)
"""


def traced(bench, model, code, *symbols, python=PYTHON):
    bench.commit({"odd.py": ODD, "app.js": "function go() {}\n"})
    command = f"{python} -c {shlex.quote(f'from odd import *; {code}')}; touch litter"
    model.script = ONE_TASK | {"coder:a": [call("trace", command=command, symbols=symbols), POWER]}
    bench.run()
    assert bench.landed("litter") is None
    return model.results("coder:a")[0]


@pytest.mark.parametrize(
    "command",
    [f"{sys.executable} -B -m pytest -q -p no:cacheprovider", f"{PYTHON} -m unittest"],
    ids=["pytest", "unittest"],
)
def test_a_failure_has_the_values_of_its_first_test_only(bench, model, command):
    bench.commit({"prices.py": PRICES, "test_prices.py": TESTS, "tests/test_basics.py": ""})
    wrong, right = "net * (percent + 4700)", "percent * net"
    model.script = {
        "planner": [plan(task("a", "prices.py"))],
        "coder:a": [
            edit("prices.py", "net * percent", wrong) + finish(),
            edit("prices.py", wrong, right),
        ],
    }
    bench.run("--test", command)
    values = model.saw("coder:a", 1).partition("The values in the changed code")[2]
    assert "test_book" in values and "prices.py::gross: net = 1000, percent = 7" in values
    assert "// 100  # tax = 47070" in values and "# returns 48070" in values
    assert "net = 3000" not in values
    checks = [event["data"] for event in bench.events("check.finished")]
    assert all(("values" in check) != check["passed"] for check in checks)
    bench.verify()


@pytest.mark.smoke
def test_a_plain_script_is_rerun_whole_also_at_landing(bench, model):
    bench.commit({"prices.py": PRICES, "try.py": "import prices\nassert prices.gross(50, 2) == 51"})
    model.script = {
        "planner": [plan(task("a", "prices.py", skip=["test"]))],
        "coder:a": [edit("prices.py", "100", "1") + finish(), edit("prices.py", "/ 1", "/ 10**2")],
    }
    bench.run("--test", f"{PYTHON} try.py")
    assert "# tax = 100" in model.saw("coder:a", 1)


def test_odd_values_are_short_masked_and_run_no_code(bench, model, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", token := "dT9xQ2vL7mKp4RzW8nYb")
    bench.commit({"token": token})
    told = traced(bench, model, "Nasty().grow()", "odd.py::grow")
    assert "# self.size = 3" in told and "same = Nasty(size=3)" in told
    assert "<an int of 16610 bits>" in told and "raises ValueError('too big')" in told
    assert token[:6] not in told and len(told) < 2500


def test_generators_coroutines_and_threads(bench, model):
    code = (
        "list(count()); asyncio.run(fetch()); threading.Thread(target=threaded, name='T').start()"
    )
    told = traced(bench, model, code, "odd.py::count", "odd.py::fetch", "odd.py::threaded")
    assert "3 passes; first yields 0; last yields 22" in told
    assert "# got = 77" in told and "# returns 77" in told and "name = 'T'" in told


def test_a_tight_loop_and_many_calls_are_bounded(bench, model):
    told = traced(bench, model, "spin(); [tiny(n) for n in range(10**6)]", "odd.py")
    assert "Later lines were not followed" in told and "returns 1999999000000" in told
    assert "odd.py::tiny, call 1 of" in told and "ran out of time" in told and len(told) < 3000


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("many(10**6)", "# first = 1000001"),
        ("endless(1000)", "depth = 1000"),
        ("quit_now(9)", "status = 9\nIts end was not seen."),
        ("list(guarded())", "raises KeyError('lost')"),
        ("asyncio.run(tidy())", "raises KeyError('late')"),
        (
            "import workbench_trace as t; t.perf_counter = int; t.write = None; many(10**6)",
            "ran out of time",
        ),
    ],
    ids=["out of time", "recursion", "exit", "with", "finally", "faked clock and files"],
)
def test_a_call_that_does_not_return_is_shown(bench, model, code, shown):
    assert shown in traced(bench, model, code, "odd.py")


def test_the_calls_of_several_processes_are_all_counted(bench, model):
    first = f"{PYTHON} -c 'import odd; odd.tiny(5)'; {PYTHON}"
    told = traced(bench, model, "tiny(6)", "odd.py::tiny", python=first)
    assert "call 1 of 2: n = 5" in told and "call 2 of 2: n = 6" in told


def test_values_say_so_if_the_test_passes_by_itself(bench, model):
    bench.commit({"prices.py": PRICES, "test_prices.py": TESTS})
    remembered = "def gross(net, percent, calls=[]):\n    net += len(calls)\n    calls += [1]"
    model.script = {
        "planner": [plan(task("a", "prices.py"))],
        "coder:a": [
            edit("prices.py", "def gross(net, percent):", remembered) + finish(),
            edit("prices.py", "len(calls)", "0"),
        ],
    }
    bench.run("--test", f"{PYTHON} -m unittest")
    assert "test_toy ran again by itself and passed" in model.saw("coder:a", 1)


@pytest.mark.parametrize(
    ("symbol", "flag", "answer"),
    [
        ("app.js::go", "", "only for Python"),
        ("odd.py::spn", "", "spin"),
        ("none.py::spin", "", "is not a file"),
        ("odd.py::spin", "", "called none of those"),
        ("odd.py::tiny", " -I", "started no Python"),
    ],
)
def test_no_values_come_with_the_reason(bench, model, symbol, flag, answer):
    assert answer in traced(bench, model, "tiny(1)", symbol, python=PYTHON + flag)

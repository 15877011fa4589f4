"""A unittest suite for the sample project, for tests that need a report of single tests."""

import os
import shlex
import sys

from tests.support.model import plan, task

UNITTEST = f"{shlex.quote(os.path.realpath(sys.executable))} -B -m unittest"
SUITE = """\
import unittest

import shapes


class Shapes(unittest.TestCase):
    def test_square(self):
        self.assertEqual(shapes.square(3), 9)

    def test_rectangle(self):
        self.assertEqual(shapes.rectangle(2, 3), 6)
"""
SQUARE = "test_shapes.Shapes.test_square"


def with_test(name, body):
    return f"{SUITE}\n    def {name}(self):\n        {body}\n"


def one_task(*turns, **more):
    return {"planner": [plan(task("a", "shapes.py", **more))], "coder:a": list(turns)}


def flags(summary):
    return [flag["kind"] for flag in summary["flags"]]


def outcome(summary):
    (only,) = summary["tasks"]
    return only["status"], only["tested"]


def purposes(bench):
    return [event["data"]["purpose"] for event in bench.events("check.finished")]

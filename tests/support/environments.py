"""Scripting tasks that land in turn, and reading what their checks printed."""

from tests.support.model import plan, task, write


def in_turn(model, *replies):
    """Give each reply to a task that starts when the one before it has landed."""
    names = "abc"[: len(replies)]
    tasks = (task(name, f"{name}.txt", after=list(names[:n])) for n, name in enumerate(names))
    model.script = {"planner": [plan(*tasks)]}
    for name, reply in zip(names, replies, strict=True):
        model.script[f"coder:{name}"] = [reply + write(f"{name}.txt", name)]


def outputs(bench, session="last"):
    return [event["data"]["output"] for event in bench.events("check.finished", session)]

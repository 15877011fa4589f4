"""Running a runbook that a test has written, and reading what became of it."""

from textwrap import dedent

BOOK = ".workbench/runbooks/book.yaml"
FLAGS = ("--runbook", "book", "--trust")
ONE_TASK = "stages:\n  build: {tasks: [{id: a, writes: [out.txt]}]}\n"
OWN_CONTEXT = """
stages:
  plan: {agent: planner}
  build: {tasks: planned}
task_stages:
  code: {agent: coder}
"""


def install(bench, *parts):
    """Commit a runbook called `book`, which is made of `parts`."""
    bench.commit({BOOK: "name: book\n" + "".join(dedent(part) + "\n" for part in parts)})


def run_book(bench, *parts, flags=(), **options):
    install(bench, *parts)
    return bench.run(*FLAGS, *flags, **options)


def entered(bench, task=None):
    """The stages that a task has entered, or else the goal, in order."""
    return [event["data"]["stage"] for event in bench.events("stage.entered", task=task)]


def failure(bench, task=None):
    """Why a task failed, or else the goal."""
    if task:
        return bench.events("task.failed", task=task)[-1]["data"]["reason"]
    return bench.events("goal.ended")[-1]["data"]["verdict"]["note"]


def tools_of(model, agent, request=-1):
    return {tool["function"]["name"] for tool in model.requests[agent][request]["tools"]}

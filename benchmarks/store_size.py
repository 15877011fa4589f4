"""How large the store is, against the text that it records.

A step is one model call or one tool call. The text is the UTF-8 bytes of what was said: prompts,
replies, each call's name and arguments, and tool results. Everything else counts against the
store: ids, times, hashes, claims, JSON, and SQLite's index and unused space.
"""

from __future__ import annotations

import argparse
import json
import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import JsonValue

from workbench import events
from workbench.events.intents import Change, Claim, Intent
from workbench.events.messages import ToolCall, Usage
from workbench.events.plans import Task
from workbench.events.resources import Resource
from workbench.events.settings import Settings
from workbench.sessions.log.journal import Journal
from workbench.sessions.log.store import Store

LIMIT = 3.0
_STEPS_PER_TASK = 50
_STEPS = (events.ModelReplied, events.ToolFinished)
_RUNBOOK: JsonValue = {
    "name": "one-stage",
    "stages": {"plan": {"agent": "planner"}, "build": {"tasks": "planned"}},
    "task_stages": {"code": {"agent": "coder"}},
}


@dataclass(frozen=True)
class Sizes:
    """The median length of each kind of text, in characters. Lengths are log-normal."""

    name: str
    prompt: int
    reply: int
    read: int
    edit: int
    output: int


REALISTIC = Sizes("realistic", prompt=3000, reply=150, read=3000, edit=300, output=600)
SMALL = Sizes("small", prompt=3000, reply=20, read=150, edit=30, output=40)


class Workload:
    """Coders that read, edit and run commands, on text cut from this project's own source."""

    def __init__(self, sizes: Sizes) -> None:
        self._sizes, self._random = sizes, random.Random(0)
        package = Path(events.__file__).parents[1]
        self._source = "".join(path.read_text() for path in sorted(package.rglob("*.py")))
        self._base = self._id()

    def start(self) -> events.Event:
        return events.SessionStarted(
            session="benchmark",
            base=self._base,
            head=self._base,
            head_tree=self._id(),
            settings=Settings(),
            runbook=events.RunbookCopy(text="", content=_RUNBOOK),
        )

    def steps(self) -> Iterator[list[events.Event]]:
        """Each step, with the events that lead up to it. There is no end to them."""
        waiting: list[events.Event] = []
        for event in (event for number in count(1) for event in self._task(number)):
            waiting.append(event)
            if isinstance(event, _STEPS):
                yield waiting
                waiting = []

    def _task(self, number: int) -> Iterator[events.Event]:
        id, file = f"task-{number}", Resource(f"src/module_{number}.py")
        scope, agent = events.TaskScope(id), f"coder:{id}"
        yield events.TasksAdded(tasks=(Task(id=id, title=id, writes=(file,)),))
        intent = Intent(base=self._base, writes=(Claim(resource=file),))
        yield events.IntentAdmitted(task=id, intent=intent, token=number)
        yield events.StageEntered(task=id, stage="code")
        yield events.AgentBriefed(
            task=id, agent=agent, text=self._text(self._sizes.prompt), tools=(), writes="anything"
        )
        for _ in range(_STEPS_PER_TASK // 2):
            yield from map(scope.stamp, self._turn(agent, file.path))

    def _turn(self, agent: str, path: str) -> Iterator[events.Event]:
        sizes, change = self._sizes, None
        tool = self._random.choices(["read_file", "edit_file", "run"], weights=[2, 1, 1])[0]
        if tool == "read_file":
            arguments, result = {"path": path}, self._text(sizes.read)
        elif tool == "run":
            arguments, result = {"command": "pytest -q"}, self._text(sizes.output)
        else:
            arguments = {"path": path, "old": self._text(sizes.edit), "new": self._text(sizes.edit)}
            claim = Claim(resource=Resource(path, "Parser.parse"))
            result = f"Changed {path}."
            change = Change(tree=self._id(), claims=(claim,), paths=(path,))
        call = ToolCall(id=f"call_{self._id()[:24]}", name=tool, arguments=json.dumps(arguments))
        yield events.ModelReplied(
            agent=agent,
            model="provider/some-model-name",
            seen=1000,
            text=self._text(sizes.reply),
            calls=(call,),
            usage=Usage(input_tokens=24_000, output_tokens=200, cost_usd=0.012345),
            seconds=4.321,
        )
        if tool == "run":
            yield events.CommandStarted(agent=agent, command=arguments["command"])
        yield events.ToolFinished.of(agent, call, result).model_copy(update={"change": change})

    def _text(self, median: int) -> str:
        length = min(round(median * self._random.lognormvariate(0, 0.8)), 16_000)
        start = self._random.randrange(len(self._source) - length)
        return self._source[start : start + length]

    def _id(self) -> str:
        return self._random.randbytes(20).hex()


def text_in(event: events.Event) -> int:
    match event:
        case events.ModelReplied(text=text, calls=calls):
            said = text + "".join(call.name + call.arguments for call in calls)
        case events.AgentBriefed(text=text) | events.ToolFinished(result=text):
            said = text
        case _:
            said = ""
    return len(said.encode())


def measure(sizes: Sizes, steps: int) -> tuple[int, int]:
    """The bytes of text recorded, and of the closed store. It is not compacted."""
    workload, text = Workload(sizes), 0
    with TemporaryDirectory() as folder:
        store = Store(Path(folder))
        journal = Journal.begin(store, "benchmark", workload.start())
        for step in islice(workload.steps(), steps):
            journal.append(*step)
            text += sum(map(text_in, step))
        store.close()
        return text, sum(file.stat().st_size for file in Path(folder).glob(f"{store.path.name}*"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", type=int, nargs="*", default=[1000, 10_000])
    counts, is_within = parser.parse_args().steps, True
    print(f"{'sizes':<10}{'steps':>8}{'text/step':>11}{'text':>13}{'store':>13}{'ratio':>7}")
    for sizes in (REALISTIC, SMALL):
        for steps in counts:
            text, stored = measure(sizes, steps)
            is_within &= sizes is SMALL or stored <= LIMIT * text
            amounts = f"{steps:>8,}{text // steps:>11,}{text:>13,}{stored:>13,}"
            print(f"{sizes.name:<10}{amounts}{stored / text:>7.2f}")
    print(f"Realistic steps are {'within' if is_within else 'OVER'} {LIMIT:g} times their text.")
    return 0 if is_within else 1


if __name__ == "__main__":
    sys.exit(main())

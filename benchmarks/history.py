"""A long session of the default runbook, written straight to a journal as the engine would.

Each goal has four tasks that take turns, of about 120 events each. A coder reads twice, edits and
runs a command, eleven times over. Every tree and commit is real, so `replay` has all its work.
"""

from __future__ import annotations

import hashlib
import json
import zlib
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from ruamel.yaml import YAML

from benchmarks.rig import DIRECT, FILES, FUNCTIONS, function, module, module_path
from workbench import agents, events, regions
from workbench.agents.roles import BUILT_IN_ROLES
from workbench.events import Event, GoalScope, Purpose, TaskScope, Verdict
from workbench.events.intents import Change, Claim, Intent
from workbench.events.messages import ToolCall, Usage
from workbench.events.plans import Task
from workbench.events.resources import Resource
from workbench.events.roles import agent_name
from workbench.events.settings import Settings
from workbench.events.trailers import Trailers
from workbench.runbooks import library
from workbench.sessions.log.journal import Journal
from workbench.sessions.log.store import Store
from workbench.workspace.objects import FILE, Entry, Objects
from workbench.workspace.refs import Pin
from workbench.workspace.repository import Repository

SESSION = "0a1b2c3d"

_TASKS, _ROUNDS, _TEST = 4, 11, "pytest -q"
_PASSED = Verdict(passed=True)
_USAGE = Usage(input_tokens=24_000, output_tokens=200, cost_usd=0.012)
_SAID = "That is as I expected. I will look at what calls it, and then make the next change. " * 2
_OUTPUT = f"{'.' * 72} [100%]\n" * 6 + "432 passed in 1.20s\n"
_PROMPTS = Path(agents.__file__).with_name("prompts")


def write_history(root: Path, goals: int) -> list[str]:
    """The lines of a session whose objects are in the repository at `root`. It has no store yet."""
    repository = Repository.around(root)
    repository.objects = _Unsynced(repository)
    store = Store(root.parent / "draft")
    try:
        history = _History(repository, store)
        for number in range(1, goals + 1):
            with history.journal.locked():
                for event in history.goal(number):
                    history.journal.append(event)
        repository.store_folder.joinpath("locks").mkdir(parents=True, exist_ok=True)
        Pin(repository, SESSION).keep_commit(history.journal.state.head)
        return list(store.lines(SESSION))
    finally:
        store.close()
        repository.objects.close()


class _Unsynced(Objects):
    """Writes loose objects itself. Syncing 40,000 of them would be most of the benchmark's time."""

    def __init__(self, repository: Repository) -> None:
        super().__init__(repository.git)
        self._objects, self._algorithm = repository.common / "objects", repository.object_format

    def write(self, content: bytes, kind: str = "blob") -> str:
        stored = f"{kind} {len(content)}\0".encode() + content
        id = hashlib.new(self._algorithm, stored).hexdigest()
        if not (path := self._objects / id[:2] / id[2:]).exists():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(zlib.compress(stored, 1))
        return id


class _History:
    """Its generators read the journal's state, so each event must be appended as it comes."""

    def __init__(self, repository: Repository, store: Store) -> None:
        self._objects, self._calls = repository.objects, count()
        self._prompts = {role: (_PROMPTS / f"{role}.md").read_text() for role in BUILT_IN_ROLES}
        self._versions = [[0] * FUNCTIONS for _ in range(FILES)]
        base, runbook = repository.head(), (library.BUILT_IN / "feature.yaml").read_text()
        tree = self._objects.commit(base).tree
        started = events.SessionStarted(
            session=SESSION,
            base=base,
            head=base,
            head_tree=tree,
            settings=Settings(model=DIRECT, test=_TEST),
            runbook=events.RunbookCopy(text=runbook, content=YAML(typ="safe").load(runbook)),
        )
        self.journal = Journal.begin(store, SESSION, started, _check(Purpose.BASELINE, base, tree))
        self._state = self.journal.state

    def goal(self, number: int) -> Iterator[Event]:
        scope, serials = GoalScope(number), range((number - 1) * _TASKS, number * _TASKS)
        files = {f"task-{serial}": serial * 7 % FILES for serial in serials}
        yield events.GoalAdded(text=f"Move the steps along, part {number}.")
        yield events.SessionResumed(options=events.RunOptions(yes=True, regions=regions.RULES))
        yield from map(scope.stamp, self._plan(files))
        work = [map(TaskScope(id).stamp, self._task(id, file)) for id, file in files.items()]
        for turn in zip(*work, strict=True):
            yield from turn
        for id, file in files.items():
            yield from map(TaskScope(id).stamp, self._land(id, file))
        yield events.VerdictReached(goal=number, verdict=_PASSED)
        yield events.GoalEnded(goal=number, verdict=_PASSED)
        yield events.SessionEnded(passed=True)

    def _plan(self, files: dict[str, int]) -> Iterator[Event]:
        plan = tuple(
            Task(id=id, title=f"Do {id}", instructions=_SAID, writes=(Resource(module_path(file)),))
            for id, file in files.items()
        )
        yield events.StageEntered(stage="plan")
        yield self._briefing("planner", None)
        for file in range(6):
            yield from self._read("planner", file)
        arguments = {"tasks": [task.model_dump(mode="json", exclude_none=True) for task in plan]}
        reply, result = self._step("planner", "submit_plan", arguments, "The plan is valid.")
        yield reply
        yield result.model_copy(update={"plan": plan, "verdict": _PASSED})
        yield events.StageEntered(stage="approve")
        yield events.QuestionAsked(topic=events.Topic.STAGE, text="Run this plan?")
        yield events.QuestionAnswered(question=self._state.seq, yes=True, by="flag")
        yield events.StageEntered(stage="build")
        yield events.TasksAdded(tasks=plan)

    def _task(self, id: str, file: int) -> Iterator[Event]:
        coder, tester, base = agent_name("coder", id), agent_name("tester", id), self._state.head
        intent = Intent(base=base, writes=(Claim(resource=Resource(module_path(file))),))
        yield events.IntentAdmitted(intent=intent, token=int(id.partition("-")[2]) + 1)
        yield events.StageEntered(stage="code")
        yield self._briefing("coder", id)
        for index in range(_ROUNDS):
            yield from self._read(coder, (file + index + 1) % FILES)
            yield from self._read(coder, file)
            yield from self._edit(id, file, index)
            reply, result = self._step(coder, "run", {"command": _TEST}, _OUTPUT)
            yield from (reply, events.CommandStarted(agent=coder, command=_TEST), result)
        yield from self._finish(coder)
        yield events.StageEntered(stage="test")
        yield _check(Purpose.STAGE, base, self._state.tasks[id].work[1])
        yield self._briefing("tester", id)
        for index in range(3):
            yield from self._read(tester, (file + index) % FILES)
        yield from self._finish(tester)
        yield events.VerdictReached(verdict=_PASSED)
        yield events.TaskReady()

    def _land(self, id: str, file: int) -> Iterator[Event]:
        state, head = self._state, self._state.head
        tree, claims = self._with(state.head_tree, file), _claims(file, *range(_ROUNDS))
        yield events.LandingPrepared(head=head, tree=tree, claims=claims)
        yield _check(Purpose.LANDING, head, tree)
        trailers = Trailers(SESSION, id, state.seq, state.hash)
        commit = self._objects.write_commit(tree, [head], f"Do {id}\n\n{trailers}\n")
        yield events.TaskLanded(commit=commit, tree=tree, tested=True, checks=(state.seq,))

    def _briefing(self, role: str, task: str | None) -> Event:
        name, authority = agent_name(role, task), BUILT_IN_ROLES[role]
        return events.AgentBriefed(
            agent=name,
            system=None if name in self._state.agents else self._prompts[role],
            text=_SAID * 10,
            tools=(*authority.tools, "finish"),
            writes=authority.writes,
        )

    def _read(self, agent: str, file: int) -> tuple[Event, ...]:
        return self._step(agent, "read_file", {"path": module_path(file)}, self._source(file))

    def _edit(self, id: str, file: int, index: int) -> Iterator[Event]:
        path, version = module_path(file), self._versions[file][index]
        self._versions[file][index] += 1
        edit = {"path": path, "old": function(index, version), "new": function(index, version + 1)}
        reply, result = self._step(agent_name("coder", id), "edit_file", edit, f"Changed {path}.")
        yield reply
        tree = self._with(self._state.tasks[id].work[1], file)
        change = Change(tree=tree, claims=_claims(file, index), paths=(path,))
        yield result.model_copy(update={"change": change})

    def _finish(self, agent: str) -> tuple[Event, ...]:
        reply, result = self._step(agent, "finish", {"summary": _SAID}, "Noted.")
        return reply, result.model_copy(update={"verdict": Verdict(passed=True, note=_SAID)})

    def _step(self, agent: str, tool: str, arguments: object, result: str) -> tuple[Event, Event]:
        call = ToolCall(id=f"call_{next(self._calls)}", name=tool, arguments=json.dumps(arguments))
        reply = events.ModelReplied(
            agent=agent, model=DIRECT, seen=self._state.seq, text=_SAID, calls=(call,), usage=_USAGE
        )
        return reply, events.ToolFinished.of(agent, call, result)

    def _source(self, file: int) -> str:
        return module(file, self._versions[file])

    def _with(self, tree: str, file: int) -> str:
        blob = self._objects.write(self._source(file).encode())
        return self._objects.with_entries(tree, {module_path(file): Entry(FILE, blob)})


def _claims(file: int, *functions: int) -> tuple[Claim, ...]:
    return tuple(Claim(resource=Resource(module_path(file), f"step_{n}")) for n in functions)


def _check(purpose: Purpose, commit: str, tree: str) -> Event:
    return events.CheckFinished(
        purpose=purpose,
        command=_TEST,
        tree=tree,
        commit=commit,
        clean=True,
        status=0,
        passed=True,
        output=_OUTPUT,
        seconds=1.2,
    )

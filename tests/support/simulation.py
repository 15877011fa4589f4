"""An engine with no git, store or processes. The fold, `decide` and the gate are the real ones.

A tree is a made-up id, and the test chooses how each effect turns out.
"""

import json
from contextlib import nullcontext
from datetime import UTC, datetime
from hashlib import sha1
from types import SimpleNamespace

from workbench import events
from workbench.agents.tools.ask_user import AskUser
from workbench.agents.tools.edit_file import WriteFile
from workbench.agents.tools.finish import Finish
from workbench.agents.tools.submit_plan import SubmitPlan
from workbench.engine.runtime.gate import Gate, Proposal
from workbench.events import Purpose, Topic, Verdict
from workbench.events.evidence import EVIDENCE_RULES
from workbench.events.intents import Change, Claim
from workbench.events.messages import ToolCall
from workbench.events.plans import Task, plan_problems
from workbench.events.records import Record
from workbench.events.resources import Resource
from workbench.events.roles import role_of
from workbench.events.settings import Settings
from workbench.runbooks import library
from workbench.sessions.log.journal import read
from workbench.sessions.scheduler import effects
from workbench.sessions.scheduler.decide import decide
from workbench.sessions.scheduler.effects import Effect
from workbench.sessions.state.fold import fold

TEST = "test"
_AT = datetime(2026, 1, 1, tzinfo=UTC)


def object_id(*parts):
    return sha1(repr(parts).encode()).hexdigest()


def planned(id, *writes, **more):
    return Task(id=id, title=id, writes=tuple(map(Resource.parse, writes)), **more)


class Simulation:
    def __init__(self, **settings):
        self.session, self.state, self.records, self.busy = "simulated", None, [], {}
        self._tokens = {}
        self._claims_of = {}
        """For each tree, the claims that its task's whole change needs."""
        self.merged_onto = {}
        """For each tree that was prepared for landing, the tree that it was merged onto."""
        self._gate = Gate(self, SimpleNamespace(mask=str))
        loaded = library.load("feature", None)
        content = loaded.runbook.model_dump(mode="json", exclude_unset=True)
        self.append(
            events.SessionStarted(
                session=self.session,
                base=object_id("base"),
                head=object_id("base"),
                head_tree=object_id("tree"),
                settings=Settings(model="simulated", test=TEST, **settings),
                runbook=events.RunbookCopy(text=loaded.text, content=content),
            )
        )

    def locked(self):
        return nullcontext(self.state)

    def append(self, *appended):
        for event in appended:
            previous = self.records[-1].hash if self.records else ""
            self.records.append(Record.write(event, len(self.records) + 1, _AT, previous))
            self.state = fold(self.state, self.records[-1])

    def resume(self, **options):
        """Start an engine, as after a pause or a kill. Whatever was in flight is gone."""
        self.busy.clear()
        self.append(
            events.SessionResumed(options=events.RunOptions(evidence=EVIDENCE_RULES, **options))
        )

    def fork(self, at):
        """Continue from the stored lines up to event `at`, or to the end of its batch."""
        lines, self.state, self.records = [record.line for record in self.records], None, []
        for record in read(lines):
            self.records.append(record)
            self.state = fold(self.state, record)
            if record.seq >= at and not self.state.promised_tree:
                break
        self.busy.clear()
        self.append(events.SessionForked(session="fork", parent=self.session))

    def advance(self):
        for _ in range(100_000):
            if (action := decide(self.state, self.busy)) is None:
                return
            if isinstance(action, Effect):
                assert action.scope not in self.busy
                self.busy[action.scope] = action
                self._tokens[action.scope] = self.state.token(action.scope)
            else:
                self.append(action)
        raise AssertionError("the scheduler never came to rest")

    def finish(self, scope, *, calls=(), passes=True, outcome=None):
        """End the effect of `scope`. `calls` are a model's reply, and `passes` a check's result."""
        effect, token = self.busy.pop(scope), self._tokens[scope]
        if outcome is None and self.state.token(scope) != token:
            return
        outcome = outcome or self._outcome(effect, calls, passes)
        self._gate.record_outcome(scope, token, outcome)

    def _outcome(self, effect, calls, passes):
        state, run = self.state, self.state.run(effect.scope)
        match effect:
            case effects.LoadCustomizations():
                return [events.CustomizationsLoaded()]
            case effects.StartAgent(agent=name):
                role = state.runbook.role(role_of(name))
                system = None if name in state.agents and state.agents[name].history else "System."
                return [
                    *self._unanswered(name),
                    events.AgentBriefed(
                        agent=name,
                        system=system,
                        text="Go.",
                        tools=(*role.tools, "finish"),
                        writes=role.writes,
                    ),
                ]
            case effects.CallModel(agent=name):
                made = tuple(
                    ToolCall(id=f"{state.seq}.{n}", name=tool, arguments=json.dumps(arguments))
                    for n, (tool, arguments) in enumerate(calls)
                )
                return [
                    events.ModelReplied(agent=name, model="simulated", seen=state.seq, calls=made)
                ]
            case effects.CallTool():
                return self._call(effect, run)
            case effects.ListTasks():
                return [
                    events.TasksAdded(tasks=run.plan)
                    if run.plan
                    else events.VerdictReached.of(False)
                ]
            case effects.RunCheck():
                fields = {
                    name: getattr(effect, name)
                    for name in ("purpose", "command", "tree", "commit", "clean")
                }
                passes = passes or effect.purpose is Purpose.BASELINE
                return [
                    events.CheckFinished(
                        **fields, status=int(not passes), passed=passes, output="", seconds=0
                    )
                ]
            case effects.Rebase():
                tree = self._tree(state.head_tree, self._claims_of.get(run.tree, ()))
                closed = self._unanswered(run.agent) if run.blocked_write else []
                return [*closed, events.TaskMoved(base=state.head, tree=tree)]
            case effects.PrepareLanding():
                onto = state.batch[-1].merged_tree if state.batch else None
                claims, tree = (
                    self._claims_of.get(run.tree, ()),
                    object_id(onto or state.head_tree, run.tree),
                )
                self.merged_onto[tree] = onto or state.head_tree
                prepared = events.LandingPrepared(
                    head=state.head, onto=onto, tree=tree, claims=claims
                )
                return Proposal(prepared, claims, Change(tree=run.tree, claims=claims, paths=()))
            case effects.Land(tasks=tasks):
                return [
                    one.model_copy(update={"commit": object_id(one.tree, state.seq)})
                    for one in tasks
                ]
        raise AssertionError(f"{effect} is not simulated")

    def _call(self, effect, run):
        state, tool = self.state, effect.tool

        def finished(**more):
            return events.ToolFinished.of(effect.agent, effect.call, "Done.").model_copy(
                update=more
            )

        match tool:
            case Finish():
                return [finished(verdict=Verdict(passed=tool.passed, note=tool.summary))]
            case SubmitPlan():
                plan = tuple(planned(t.id, *t.writes, after=t.after or ()) for t in tool.tasks)
                if any(plan_problems(plan, state.taken_ids(effect.scope), state.started_ids())):
                    return [finished(ok=False)]
                return [finished(plan=plan, verdict=Verdict(passed=True))]
            case AskUser() if not run.answer_to(Topic.AGENT, effect.agent):
                return [
                    events.QuestionAsked(agent=effect.agent, topic=Topic.AGENT, text=tool.question)
                ]
            case WriteFile():
                claims = (Claim(resource=Resource(tool.path)),)
                tree = self._tree(state.seq, (*self._claims_of.get(run.tree, ()), *claims))
                change = Change(tree=tree, claims=claims, paths=(tool.path,))
                return Proposal(
                    finished(change=change), claims, change, state.agents[effect.agent].writes
                )
        return [finished()]

    def _tree(self, seed, claims):
        self._claims_of[tree := object_id(seed, claims)] = tuple(dict.fromkeys(claims))
        return tree

    def _unanswered(self, name):
        pending = self.state.agents[name].pending if name in self.state.agents else ()
        return [events.ToolFinished.of(name, call, "Not run.", ok=False) for call in pending]

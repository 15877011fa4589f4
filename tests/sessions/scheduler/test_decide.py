"""`fold` and `decide` keep their promises, in whatever order things happen."""

import sys
from itertools import combinations

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.support.simulation import TEST, Simulation, planned
from workbench import events
from workbench.events import Purpose, Reason, TaskScope
from workbench.events.roles import task_of
from workbench.sessions.scheduler import effects
from workbench.sessions.scheduler.decide import decide
from workbench.sessions.scheduler.stages import next_task_action
from workbench.sessions.state.questions import open_questions
from workbench.sessions.state.session import Status
from workbench.sessions.summary import summarise

FINISH = ("finish", {"summary": "Done."})
IDS = st.sampled_from("abcdef")
FILES = ["x.py", "y.py", "z.py"]
PATHS = st.sampled_from(FILES)
TASKS = st.fixed_dictionaries(
    {
        "title": st.just("Do it"),
        "instructions": st.just(""),
        "writes": st.lists(PATHS, max_size=2, unique=True),
        "after": st.one_of(st.just([]), st.just([]), st.lists(IDS, max_size=1)),
    }
)
PLANS = st.dictionaries(IDS, TASKS, min_size=1, max_size=4).map(
    lambda tasks: ("submit_plan", {"tasks": [task | {"id": id} for id, task in tasks.items()]})
)
SIDE_BY_SIDE = (
    "submit_plan",
    {
        "tasks": [
            {"id": id, "title": "Do it", "instructions": "", "writes": [f"{id}.py"]} for id in "xyz"
        ]
    },
)
"""A plan whose tasks all run at once, so that they can deadlock or land as a batch."""
WRITES = [("write_file", {"path": path, "content": ""}) for path in FILES]
CALLS = st.one_of(
    st.sampled_from(WRITES),
    st.sampled_from(
        [
            FINISH,
            ("finish", {"summary": "No.", "passed": False}),
            ("ask_user", {"question": "Which?"}),
            ("run", {"command": "true", "network": True}),
            ("no_such_tool", {}),
        ]
    ),
)


def is_task(effect):
    return isinstance(effect.scope, TaskScope)


def is_landing_check(effect):
    return isinstance(effect, effects.RunCheck) and effect.purpose is Purpose.LANDING


class Sessions(RuleBasedStateMachine):
    @initialize(
        jobs=st.sampled_from([4, 3, 2, 1]),
        undeclared=st.sampled_from(["grow", "grow", "ask", "deny"]),
        plan=st.one_of(st.just(SIDE_BY_SIDE), PLANS),
    )
    def start(self, jobs, undeclared, plan):
        self.engine = Simulation(jobs=jobs, undeclared=undeclared)
        self.engine.append(events.GoalAdded(text="Improve it"))
        self.engine.resume(yes=True)
        for _ in range(4):
            self.engine.advance()
            for scope in list(self.engine.busy):
                self.engine.finish(scope, calls=[plan])

    @property
    def state(self):
        return self.engine.state

    @property
    def log(self):
        return [record.event for record in self.engine.records]

    @precondition(lambda self: self.engine.busy)
    @rule(data=st.data(), count=st.integers(1, 12))
    def effects_end(self, data, count):
        for _ in range(count):
            if not self.engine.busy:
                return
            scope = data.draw(st.sampled_from(list(self.engine.busy)))
            effect, calls, passes = self.engine.busy[scope], (), True
            if isinstance(effect, effects.CallModel) and effect.agent == "planner":
                calls = [data.draw(st.one_of(PLANS, PLANS, CALLS))]
            elif isinstance(effect, effects.CallModel):
                calls = data.draw(st.lists(CALLS, max_size=2)) + [FINISH] * data.draw(st.booleans())
            elif isinstance(effect, effects.RunCheck):
                passes = data.draw(st.sampled_from([True, True, True, False]))
            self.engine.finish(scope, calls=calls, passes=passes)
            self.advance()

    @precondition(lambda self: self.engine.busy)
    @rule(count=st.integers(1, 10))
    def everything_goes_well(self, count):
        for _ in range(count):
            self.go_well()

    @precondition(lambda self: self.engine.busy)
    @rule(calls=st.permutations(WRITES))
    def every_agent_writes_every_file(self, calls):
        """This leads to amendments and deadlocks, which single replies seldom reach."""
        self.go_well_until(lambda effect: isinstance(effect, effects.CallModel) and is_task(effect))
        for scope in list(self.engine.busy):
            self.engine.finish(scope, calls=calls)

    @precondition(lambda self: self.engine.busy)
    @rule(passes=st.booleans())
    def a_landing_check_ends(self, passes):
        if check := self.go_well_until(is_landing_check):
            self.engine.finish(check.scope, passes=passes)

    @precondition(lambda self: self.engine.busy)
    @rule()
    def the_user_drops_the_front_of_the_merge_queue(self):
        if self.go_well_until(lambda _: self.state.batch):
            self.drop(self.state.batch[0].id)

    @precondition(lambda self: self.engine.busy)
    @rule(data=st.data())
    def an_effect_fails(self, data):
        scope = data.draw(st.sampled_from(list(self.engine.busy)))
        failures = [events.PauseRequested(reason=Reason.PROVIDER, detail="It is down.")]
        failures += [events.IntentYielded(cause="lease")] * isinstance(scope, TaskScope)
        self.engine.finish(scope, outcome=[data.draw(st.sampled_from(failures))])

    @precondition(lambda self: self.state.questions)
    @rule(data=st.data(), yes=st.booleans())
    def the_user_answers(self, data, yes):
        question = data.draw(st.sampled_from(open_questions(self.state)))
        self.engine.append(question.answer("Because.", yes=yes))

    @precondition(lambda self: self.state.live)
    @rule(data=st.data())
    def the_user_drops_a_task(self, data):
        self.drop(data.draw(st.sampled_from(list(self.state.live))))

    @rule(data=st.data())
    def the_user_writes_to_an_agent(self, data):
        agent = data.draw(st.sampled_from(self.state.addressees()))
        self.engine.append(
            events.AgentTold(task=task_of(agent), agent=agent, text="Hi.", by="user")
        )

    @precondition(lambda self: len(self.state.goals) < 3)
    @rule()
    def the_user_adds_a_goal(self):
        self.engine.append(events.GoalAdded(text="And more"))

    @precondition(lambda self: self.state.status is Status.RUNNING)
    @rule()
    def the_user_pauses(self):
        self.engine.append(events.PauseRequested(reason=Reason.REQUESTED))

    @precondition(lambda self: self.state.status in (Status.RUNNING, Status.PAUSED))
    @rule(yes=st.booleans(), attended=st.booleans())
    def it_is_resumed_after_a_pause_or_a_kill(self, yes, attended):
        self.engine.resume(yes=yes, attended=attended)

    @rule(data=st.data())
    def it_is_forked(self, data):
        self.engine.fork(self.state.seq - data.draw(st.integers(0, self.state.seq - 2)))
        self.engine.resume(attended=True)

    @invariant()
    def the_promises_hold(self):
        self.advance()
        self.no_fencing_token_is_reused()
        self.nothing_lands_without_its_checks()
        self.each_landing_was_merged_onto_the_one_before()
        self.it_works_or_waits_for_a_reason_or_has_ended()
        self.the_backlog_hides_no_work()

    def claims_never_conflict(self):
        held = [grant.intent.writes for grant in self.state.plane.grants.values()]
        for first, second in combinations(held, 2):
            assert not any(one.conflicts(other) for one in first for other in second)

    def no_fencing_token_is_reused(self):
        tokens = [event.token for event in self.log if isinstance(event, events.IntentAdmitted)]
        assert len(set(tokens)) == len(tokens)

    def each_landing_was_merged_onto_the_one_before(self):
        head_tree = self.log[0].head_tree
        for landed in (event for event in self.log if isinstance(event, events.TaskLanded)):
            assert self.engine.merged_onto[landed.tree] == head_tree
            head_tree = landed.tree

    def nothing_lands_without_its_checks(self):
        passed = set()
        for event in self.log:
            if isinstance(event, events.CheckFinished) and event.passed and event.command == TEST:
                passed.add(event.tree)
            elif isinstance(event, events.TaskLanded):
                assert (event.tested_as or event.tree) in passed
        assert self.state.head == self.state.base or self.state.head_tree in passed

    def it_works_or_waits_for_a_reason_or_has_ended(self):
        state = self.state
        if state.status is Status.RUNNING:
            assert self.engine.busy or (state.questions and state.options.attended)
        elif state.status is Status.PAUSED:
            assert state.reason in (Reason.QUESTION, Reason.PROVIDER, Reason.REQUESTED), (
                state.detail
            )
            assert state.questions or state.reason is not Reason.QUESTION
        else:
            assert not (state.live or state.open_goals or state.plane.grants or state.questions)

    def the_backlog_hides_no_work(self):
        active = self.state.backlog.active
        idle = (task for task in self.state.live.values() if task not in active)
        assert all(next_task_action(self.state, task, {}) is None for task in idle)

    def advance(self):
        """Run the scheduler. A conflict may last only a step, so each step is checked."""
        self.engine.advance()
        self.claims_never_conflict()

    def go_well(self):
        for scope in list(self.engine.busy):
            self.engine.finish(scope, calls=[FINISH])
        self.advance()

    def go_well_until(self, is_wanted):
        """Return the first effect in flight that `is_wanted`, or None if none comes soon."""
        for _ in range(30):
            if found := next(filter(is_wanted, self.engine.busy.values()), None):
                return found
            self.go_well()
        return None

    def drop(self, task):
        self.engine.append(events.TaskDropped(task=task))
        self.engine.busy.pop(TaskScope(task), None)

    def teardown(self):
        """From wherever it stands, the session ends once all goes well."""
        if not hasattr(self, "engine") or sys.exception():
            return
        for _ in range(500):
            if self.state.status in (Status.DONE, Status.FAILED):
                self.the_promises_hold()
                return
            self.engine.append(
                *(question.answer(yes=True) for question in open_questions(self.state))
            )
            if self.state.status is Status.PAUSED:
                self.engine.resume(yes=True)
            self.go_well()
        raise AssertionError("the session never ended")


TestSessions = Sessions.TestCase
TestSessions.settings = settings(max_examples=60, stateful_step_count=40)


def merge_queue_of(ids):
    """Return an engine whose tasks are all ready to land, and whose first task is merged."""
    engine = Simulation()
    engine.append(events.GoalAdded(text="Many"), events.StageEntered(goal=1, stage="build"))
    engine.append(events.TasksAdded(goal=1, tasks=tuple(planned(id, f"{id}.py") for id in ids)))
    engine.resume()
    step_until(engine, lambda: engine.state.batch)
    assert engine.state.landing_queue == list(ids)
    return engine


def step_until(engine, condition, passes=lambda effect: True):
    for _ in range(100):
        engine.advance()
        if condition():
            return
        for scope, effect in list(engine.busy.items()):
            engine.finish(scope, calls=[FINISH], passes=passes(effect))
    raise AssertionError("the condition never held")


def test_bisection_lands_only_the_tasks_before_the_one_that_fails():
    engine = merge_queue_of("abc")

    def passes(effect):
        return not is_landing_check(effect) or effect.scope == TaskScope("a")

    step_until(engine, lambda: "b" not in engine.state.landing_queue, passes)
    assert [task.id for task in engine.state.landed_work] == ["a"]


def test_a_merge_onto_a_task_that_was_dropped_meanwhile_is_not_recorded():
    engine = merge_queue_of("ab")
    scope, onto = TaskScope("b"), engine.state.batch[0].merged_tree
    assert isinstance(engine.busy[scope], effects.PrepareLanding)
    stale = events.LandingPrepared(head=engine.state.head, onto=onto, tree=onto, claims=())
    engine.append(events.TaskDropped(task="a"))

    engine.finish(scope, outcome=[stale])
    assert isinstance(engine.records[-1].event, events.TaskDropped)


def calls_made_by(function):
    """A measure of work that does not depend on the machine."""
    calls = []
    sys.setprofile(lambda *_: calls.append(None))
    try:
        function()
    finally:
        sys.setprofile(None)
    return len(calls)


IDLE_TASKS = {
    "waiting for a job": lambda n: planned(f"t{n}", f"{n}.py"),
    "waiting for a dependency": lambda n: planned(f"t{n}", f"{n}.py", after=("t0",) if n else ()),
    "waiting for a claim": lambda n: planned(f"t{n}", "lock:all"),
}


@pytest.mark.thorough
@pytest.mark.parametrize("make_task", IDLE_TASKS.values(), ids=list(IDLE_TASKS))
def test_idle_tasks_cost_the_scheduler_nothing(make_task):
    def cost(count):
        engine = Simulation()
        engine.append(events.GoalAdded(text="Many"), events.StageEntered(goal=1, stage="build"))
        engine.append(events.TasksAdded(goal=1, tasks=tuple(map(make_task, range(count)))))
        engine.resume()
        engine.advance()
        assert TaskScope("t0") in engine.busy
        return calls_made_by(lambda: decide(engine.state, engine.busy))

    assert cost(2000) == cost(100)


def test_a_stored_dependency_on_a_task_that_never_started_fails_only_its_dependent():
    engine = Simulation()
    engine.append(events.TasksAdded(tasks=(planned("b", after=("a",)), planned("c"))))
    assert summarise(engine.state).tasks[0].activity == "after a"
    engine.resume()
    engine.advance()

    assert engine.state.tasks["b"].failure == "The task depends on task a, which was never started."
    assert TaskScope("c") in engine.busy

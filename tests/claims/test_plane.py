from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.claims import HEAD, claim, plane_with, task
from workbench import events
from workbench.claims.admission import amendment, ask_admission, break_deadlock, next_grant
from workbench.claims.plane import Plane
from workbench.claims.ruling import Admit, Wait, Writer, rule
from workbench.events.intents import Undeclared
from workbench.events.settings import Settings

LANDED = events.TaskLanded(tree=HEAD, tested=True)
ENDINGS = [LANDED, events.TaskFailed(reason="It gave up."), events.TaskDropped()]


def test_admission_is_all_or_nothing_and_names_the_holder():
    plane = plane_with(task("a", "x.py::f"), task("b", "y.py", "x.py"))
    assert list(map(str, plane.waits_for("b"))) == ["task a holds x.py::f"]
    assert plane.holders("c", [claim("y.py")]) == ()


def test_a_newcomer_waits_behind_a_waiter_but_an_amendment_does_not():
    plane = plane_with(task("a", "x.py"), task("b", "x.py", "y.py"), task("c", "y.py"))
    assert list(map(str, plane.waits_for("c"))) == ["task b is ahead in the queue for y.py"]
    assert plane.blockers("a", (claim("y.py"),)) == ()


def test_in_a_deadlock_the_later_task_yields_and_queues_for_all_that_it_needs():
    plane = plane_with(task("a", "x.py"), task("b", "y.py"))
    plane.apply("b", events.IntentQueued(claims=(claim("x.py"),), blockers=()))
    assert break_deadlock(plane, "ab".index) is None
    plane.apply("a", events.IntentQueued(claims=(claim("y.py"),), blockers=()))
    yielded = break_deadlock(plane, "ab".index)
    assert yielded.task == "b"
    plane.apply("b", yielded)
    assert "b" not in plane.grants
    assert plane.queue["b"].claims == (claim("y.py"), claim("x.py"))


def test_only_what_landed_after_a_base_is_unseen():
    plane = Plane(HEAD)
    plane.note_landing("a", "1" * 40, (claim("x.py::f"),))
    plane.note_landing("b", "2" * 40, (claim("x.py::g"),))
    assert [found.holder for found in plane.unseen(HEAD, (claim("x.py"),))] == ["a", "b"]
    assert [found.holder for found in plane.unseen("1" * 40, (claim("x.py"),))] == ["b"]
    assert plane.unseen("1" * 40, (claim("x.py::f"),)) == ()


class Scheduler:
    """Drives a plane as the engine does, and keeps its own account of who holds and wants what."""

    def __init__(self):
        self.plane, self.tasks = Plane(HEAD), {}
        self.held, self.wanted, self.tokens = {}, {}, []

    @property
    def working(self):
        return [name for name in self.held if name not in self.wanted]

    @property
    def live(self):
        return list(self.held | self.wanted)

    def declare(self, resources):
        new = task(f"t{len(self.tasks)}", *resources)
        self.tasks[new.id] = new
        self.wanted[new.id] = {claim(text) for text in resources}
        self.record(new.id, ask_admission(self.plane, new, HEAD))

    def grow(self, name, claims):
        writer = Writer(self.tasks[name], HEAD, "anything", Undeclared.GROW)
        match rule(self.plane, Settings(), writer, tuple(claims)):
            case Admit(growth) if growth:
                self.wanted[name] = set(claims)
                self.record(name, amendment(self.plane, name, growth))
            case Wait(missing, blockers):
                self.wanted[name] = set(claims)
                self.record(name, events.IntentQueued(claims=missing, blockers=blockers))

    def settle(self):
        order = list(self.tasks).index
        for _ in range(10 * len(self.tasks) + 1):
            event = break_deadlock(self.plane, order)
            if not (event := event or next_grant(self.plane, self.tasks.get, (), HEAD)):
                return
            self.record(event.task, event)
        raise AssertionError("the plane never comes to rest")

    def record(self, name, event):
        match event:
            case events.IntentAdmitted():
                self.assert_overtakes_nobody(name)
                self.held[name] = self.wanted.pop(name)
                self.tokens.append(event.token)
            case events.IntentAmended():
                self.held[name] |= self.wanted.pop(name)
            case events.IntentYielded():
                self.wanted[name] = self.held.pop(name) | self.wanted.pop(name, set())
            case _ if event in ENDINGS:
                self.held.pop(name, None)
                self.wanted.pop(name, None)
        self.plane.apply(name, event)
        self.assert_sound()

    def assert_overtakes_nobody(self, name):
        ahead = list(self.wanted)[: list(self.wanted).index(name)]
        for waiter in (waiter for waiter in ahead if waiter not in self.held):
            assert not clash(self.wanted[waiter], self.wanted[name])

    def assert_sound(self):
        assert not any(clash(*pair) for pair in combinations(self.held.values(), 2))
        assert self.plane.grants.keys() == self.held.keys()
        assert self.plane.working == len(self.working)
        for name, claims in self.held.items():
            assert not self.plane.grants[name].intent.missing(tuple(claims))
        assert self.tokens == sorted(set(self.tokens))


def clash(ours, theirs):
    return any(first.conflicts(second) for first in ours for second in theirs)


resources = st.sampled_from(
    ["s/a.py::f", "s/a.py::C.x", "s/a.py::C", "s/a.py", "s/b.py", "s/", "s/*.py", "c.md", "lock:db"]
)
claims = st.builds(claim, resources, st.sampled_from([None, None, None, "inserted lines"]))
anyone = st.integers(0, 11)
declaring = st.tuples(st.just("declare"), anyone, st.lists(resources, min_size=1, max_size=2))
growing = st.tuples(st.just("grow"), anyone, st.lists(claims, min_size=1, max_size=2))
ending = st.tuples(st.just("end"), anyone, st.sampled_from(ENDINGS))
expiring = st.tuples(st.just("expire"), anyone, st.just(events.IntentYielded(cause="lease")))


@pytest.mark.thorough
@settings(max_examples=200)
@given(
    st.lists(declaring, min_size=3, max_size=5),
    st.lists(declaring | growing | ending | expiring, min_size=10, max_size=25),
)
def test_in_any_order_no_conflicting_claims_are_held_and_every_waiter_is_served(opening, steps):
    run = Scheduler()
    for verb, pick, argument in opening + steps:
        able = run.live if verb == "end" and argument != LANDED else run.working
        if verb == "declare":
            run.declare(argument)
        elif able:
            (run.grow if verb == "grow" else run.record)(able[pick % len(able)], argument)
        run.settle()
    while run.live:
        assert run.working, f"{run.live} wait for ever"
        run.record(run.working[0], LANDED)
        run.settle()
    assert not run.plane.queue
    assert run.plane.blockers("last", (claim("./"), claim("lock:db"))) == ()

"""Shared claims in the queue, in growth and in deadlocks."""

import pytest

from tests.support.claims import HEAD, claim, task
from workbench import events
from workbench.claims.admission import ask_admission, break_deadlock, next_grant
from workbench.claims.plane import Plane
from workbench.claims.ruling import Admit, Stale, Wait, Writer, rule
from workbench.events.intents import Mode, Undeclared, uncovered
from workbench.events.settings import Settings

F = "m.py::f"


def shared(text):
    return claim(text).model_copy(update={"mode": Mode.SHARED})


def new(text):
    return claim(text).model_copy(update={"mode": Mode.NEW})


def plane_with(*tasks):
    plane = Plane(HEAD)
    for asking in tasks:
        plane.apply(asking.id, ask_admission(plane, asking, HEAD, lambda _: True))
    return plane


def ruling(plane, of, *claims, undeclared=Undeclared.GROW, grows_shared=True):
    writer = Writer(
        of, HEAD, "anything", undeclared, can_share=lambda _: True, grows_shared=grows_shared
    )
    return rule(plane, Settings(), writer, claims)


@pytest.mark.parametrize(
    ("first", "second", "conflict"),
    [
        (shared(F), shared(F), False),
        (shared("m.py"), shared(F), False),
        (shared(F), claim(F), True),
        (shared("m.py"), claim(F), True),
        (shared(F), claim("m.py"), True),
        (shared("m.py"), new(F), False),
        (shared(F), new("m.py"), True),
        (new(F), new(F), True),
        (shared("m.py"), claim("m.py::os", "import os"), False),
    ],
)
def test_which_claims_conflict(first, second, conflict):
    assert first.conflicts(second) == second.conflicts(first) == conflict


def test_the_strongest_claim_on_a_name_is_kept():
    assert uncovered([shared(F), new(F), claim(F), shared(f"{F}.g")]) == (claim(F),)
    assert uncovered([shared(F), new(f"{F}.g")]) == (shared(F), new(f"{F}.g"))


def test_an_exclusive_claim_is_not_starved_by_later_sharers():
    early, grower = task("early"), task("grower")
    plane = plane_with(
        task("a", shares=[F]), early, task("alone", F), task("b", shares=[F]), grower
    )

    assert list(plane.queue) == ["alone", "b"]
    assert [blocker.holder for blocker in ruling(plane, grower, shared(F)).blockers] == ["alone"]
    assert ruling(plane, early, shared(F)) == Admit((shared(F),))
    plane.apply("a", events.TaskDropped())
    assert next_grant(plane, task, [], HEAD).task == "alone"


def test_a_cycle_through_a_task_that_is_only_queued_is_broken():
    tasks = task("a", shares=[F]), task("alone", F), task("b", "other.py")
    plane = plane_with(*tasks)
    for name, wanted in (("b", shared(F)), ("a", claim("other.py"))):
        plane.apply(name, events.IntentQueued(claims=(wanted,), blockers=()))

    assert break_deadlock(plane, ["a", "b", "alone"].index).task == "b"


def test_two_sharers_that_both_need_it_alone_do_not_wait_forever():
    tasks = task("a", shares=[F]), task("b", shares=[F])
    plane = plane_with(*tasks)
    for each in tasks:
        waits = ruling(plane, each, claim(F))
        assert isinstance(waits, Wait)
        plane.apply(each.id, events.IntentQueued(claims=waits.claims, blockers=waits.blockers))

    plane.apply("b", break_deadlock(plane, "ab".index))
    assert next_grant(plane, task, [], HEAD).task == "a"


def test_a_new_name_inside_a_declared_share_needs_no_approval_and_no_wait():
    mine = task("a", shares=["m.py"])
    plane = plane_with(mine, task("b", shares=["m.py"]))
    found = ruling(plane, mine, new(F), undeclared=Undeclared.DENY, grows_shared=False)
    assert found == Admit((new(F),))


def test_only_a_share_that_is_already_held_may_be_written_over_a_landed_change():
    holder, grower = task("a", shares=[F]), task("b")
    plane = plane_with(holder, grower)
    plane.note_landing("c", "1" * 40, (shared(F),))

    assert ruling(plane, holder, shared(F)) == Admit(())
    assert isinstance(ruling(plane, grower, shared(F)), Stale)

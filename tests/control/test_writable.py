"""A folder that cannot be written to is reported before any model is called."""

import os

import pytest

from workbench import Project


@pytest.fixture(params=["read-only", "a file", "a broken link"])
def block(request, home):
    """Return a function that makes the state folder unusable."""
    if request.param == "read-only" and os.geteuid() == 0:
        pytest.skip("root can write anywhere")

    def block():
        if (state := home / "state").exists():
            state.rename(home / "aside")
        if request.param == "read-only":
            state.mkdir(0o500)
        elif request.param == "a file":
            state.touch()
        else:
            state.symlink_to("unmounted/state")
        return f"Cannot write to {state}"

    return block


def test_doctor_run_and_the_home_screen_say_so_at_once(bench, model, block):
    cause = block()
    finding = bench.json("doctor", "--quick", status=1)["findings"][-1]
    assert cause in finding["message"] and "WORKBENCH_HOME" in finding["fix"]
    assert cause in bench.cli("run", "Improve it", status=2).err
    assert cause in Project.open(bench.root).preflight({}).problem
    assert not model.requests and bench.json("sessions") == []


def test_a_session_can_be_read_but_not_resumed(bench, model, block):
    Project.open(bench.root).start("Improve it")
    cause = block()
    assert cause in bench.cli("resume", "last", status=2).err
    assert not model.requests and len(bench.json("sessions")) == 1

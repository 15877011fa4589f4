"""The semaphore that orders the edits of several tasks."""

import asyncio

import pytest

from tests.support.bench import statuses
from tests.support.model import Turn, plan, task, write
from workbench.agents.tools.edit_file import FileEdit
from workbench.engine.runtime.semaphore import PrioritySemaphore


def order_of(priorities, cancelled=(), holders=1):
    """Who enters and leaves, if nobody leaves until all have arrived."""
    semaphore, steps = PrioritySemaphore(holders), []

    async def hold(priority, go):
        async with semaphore.held(priority):
            steps.append(priority)
            await go.wait()
            await asyncio.sleep(0)
            steps.append(-priority)

    async def main():
        go = asyncio.Event()
        tasks = [asyncio.create_task(hold(priority, go)) for priority in priorities]
        await asyncio.sleep(0)
        for index in cancelled:
            tasks[index].cancel()
        go.set()
        await asyncio.gather(*tasks, return_exceptions=True)

    asyncio.run(main())
    return steps


def test_waiters_enter_one_at_a_time_and_the_lowest_number_first():
    assert order_of([3, 4, 2, 1, 2]) == [3, -3, 1, -1, 2, -2, 2, -2, 4, -4]


def test_two_holders_overlap_and_a_third_waits():
    assert order_of([3, 4, 2, 1], holders=2) == [3, 4, -3, -4, 1, 2, -1, -2]


@pytest.mark.parametrize(
    ("cancelled", "steps"), [(0, [3, 1, -1, 2, -2]), (1, [3, -3, 2, -2])], ids=["holder", "waiter"]
)
def test_the_others_go_on_after_one_is_cancelled(cancelled, steps):
    assert order_of([3, 1, 2], [cancelled]) == steps


def test_edits_that_arrive_together_run_at_most_two_at_a_time(bench, model, monkeypatch):
    running, counts, edit_tree = set(), [], FileEdit.edit_tree

    def counted(tool, *arguments):
        running.add(tool.path)
        counts.append(len(running))
        try:
            return edit_tree(tool, *arguments)
        finally:
            running.remove(tool.path)

    monkeypatch.setattr(FileEdit, "edit_tree", counted)
    everyone = [model.asked(f"coder:{name}") for name in "abcdef"]
    model.script = {"planner": [plan(*(task(name, f"{name}/**") for name in "abcdef"))]}
    for name in "abcdef":
        writes = (write(f"{name}/{n}.txt", "Text.\n") for n in range(4))
        model.script[f"coder:{name}"] = [sum(writes, Turn()).after(*everyone)]

    assert set(statuses(bench.run("--jobs", 6)).values()) == {"landed"}
    assert len(counts) == 24 and max(counts) <= 2

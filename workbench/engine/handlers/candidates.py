"""Measuring a candidate's change, and running other candidates' tests on it."""

from __future__ import annotations

from asyncio import to_thread
from dataclasses import replace

from workbench.changes.candidates import measure, with_tests_of
from workbench.engine.handlers.checks import judged_run
from workbench.engine.handlers.land import added_secrets
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.events import CandidateScope
from workbench.sessions.scheduler.effects import Compare, MeasureCandidate
from workbench.sessions.state.scores import BASE_TESTS


async def measure_candidate(context: Context, effect: MeasureCandidate) -> Outcome:
    candidate, objects = context.state.run(effect.scope), context.objects
    settings, work = context.state.settings, candidate.work
    measured = await to_thread(measure, objects, settings, candidate.task, work)
    if measured.old_tests:
        await to_thread(context.pin.keep_tree, measured.old_tests.tree)
    secrets = await to_thread(added_secrets, objects, context.secrets, *work)
    return [measured.model_copy(update={"secrets": secrets})]


async def compare(context: Context, effect: Compare) -> Outcome:
    assert isinstance(effect.scope, CandidateScope)
    state, candidate = context.state, context.state.candidates[effect.scope]
    if effect.tests_of == BASE_TESTS:
        assert candidate.measured and candidate.measured.old_tests
        tree = candidate.measured.old_tests.tree
    else:
        other = state.candidates[replace(effect.scope, candidate=effect.tests_of)].work
        tree = await to_thread(
            with_tests_of, context.objects, state.settings, candidate.work, other
        )
        await to_thread(context.pin.keep_tree, tree)
    done = await judged_run(context, replace(effect, tree=tree))
    return [done.model_copy(update={"tests_of": effect.tests_of})]

"""The invariants that replay checks for each event, against the state just before the event."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from pathlib import PurePosixPath

from workbench import events, regions
from workbench.agents.agent import Agent
from workbench.agents.tools.base import ToolError
from workbench.agents.tools.edit_file import FileEdit
from workbench.agents.tools.registry import parse_call
from workbench.audit.candidates import candidate_problems, choice_problems
from workbench.audit.evidence import (
    check_problems,
    has_first_rules,
    landing_problems,
    old_tests_problems,
)
from workbench.changes.footprint import footprint
from workbench.changes.merging import Fallback, marked_files, merge_trees
from workbench.claims.ruling import may_write
from workbench.events.agents import Parent
from workbench.events.intents import Change, Claim
from workbench.events.plans import Chore
from workbench.events.records import Record
from workbench.events.roles import REPORTED, is_hosted
from workbench.events.trailers import Trailers
from workbench.sessions.scheduler.merge_queue import is_current
from workbench.sessions.state.runs import Candidate, TaskRun
from workbench.sessions.state.session import State
from workbench.text import listed
from workbench.workspace.objects import FILE, LINK, Objects
from workbench.workspace.storage_rules import composed, stored_forms

Writing = events.ToolFinished | events.CommandFinished | events.EditFinished
"""The events that can carry a change to a task's files."""
BATCH_CUT_SHORT = "A batch ends before the tree that was tested, so the head is not tested."


class Invariants:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._hashes = [""]
        self._checks: dict[int, events.CheckFinished] = {}
        self._prepared_at: dict[str, int] = {}

    def broken_by(self, state: State | None, record: Record) -> Iterator[str]:
        """Yield a message for each invariant that `record` violates. Call this for every record."""
        self._hashes.append(record.hash)
        event = record.event
        task = state.task_of(event) if state and event.task in state.tasks else None
        if state and isinstance(task, Candidate):
            yield from candidate_problems(self._objects, state, task, event)
        if state and state.promised_tree and not _continues_batch(state, event):
            yield BATCH_CUT_SHORT
        if isinstance(event, events.SessionStarted):
            if self._objects.commit(event.head).tree != event.head_tree:
                yield f"The commit {event.head[:8]} does not have the recorded starting tree."
            if event.head != event.base and not event.parents:
                yield f"The session starts from {event.head[:8]}, but its base is {event.base[:8]}."
        elif isinstance(event, events.TasksAdded) and state:
            skipped = {stage for added in event.tasks for stage in added.skip}
            if required := skipped.difference(state.runbook.optional_stages):
                yield f"A task skips {listed(sorted(required))}, which is not optional."
            for chore in filter(None, (added.chore for added in event.tasks)):
                if chore.parent and not self._is_from_parent(chore, chore.parent):
                    yield f"The merged tree is not the tree of the commit {chore.parent[:8]}."
        elif isinstance(event, events.CheckFinished) and state:
            self._checks[record.seq] = event
            yield from check_problems(state, event)
        elif state and task:
            yield from self._task_problems(state, task, record)

    def _is_from_parent(self, chore: Chore, parent: str) -> bool:
        """Return whether a chore's tree comes from `parent`.

        With `keeps`, only paths are compared.
        """
        if not chore.keeps:
            return self._objects.commit(parent).tree == chore.tree
        theirs = {found.path for found in self._objects.differences(chore.base, parent)}
        return all(f.path in theirs for f in self._objects.differences(chore.base, chore.tree))

    def _task_problems(self, state: State, task: TaskRun, record: Record) -> Iterator[str]:
        match event := record.event:
            case events.IntentAdmitted(intent=intent, token=token):
                yield from _grant_problems(state, task, intent.writes)
                if token <= state.plane.last_token:
                    yield f"The fencing token {token} is not greater than the previous token."
            case events.IntentAmended(added=added):
                yield from _grant_problems(state, task, added)
            case events.IntentNarrowed(removed=removed):
                yield from self._narrowing_problems(state, task, removed)
            case events.AgentBriefed(parent=Parent() as link):
                yield from _inheritance_problems(task, link)
            case events.CandidateChosen():
                yield from choice_problems(state, task, event)
            case events.TaskMoved():
                yield from self._rebase_problems(state, task, event)
            case events.LandingPrepared():
                self._prepared_at[task.id] = record.seq
                yield from self._merge_problems(state, task, event)
            case events.ReviewStarted(base=base):
                onto = task.landing and (task.landing.onto or state.head_tree)
                if self._objects.commit(base).tree != onto:
                    yield f"Task {task.id} is reviewed on a tree that it was not merged onto."
            case events.TaskLanded():
                yield from self._commit_problems(state, task, event)
                named = [self._checks[seq] for seq in event.checks if seq in self._checks]
                yield from landing_problems(state, task, event, named)
            case _ if isinstance(event, Writing) and event.change:
                yield from self._change_problems(state, task, event, event.change)

    def _change_problems(
        self, state: State, task: TaskRun, event: Writing, change: Change
    ) -> Iterator[str]:
        base, before = task.work
        real = footprint(
            self._objects,
            state.settings,
            base,
            change.tree,
            before=before,
            last_parsed=task.last_parsed,
        )
        if real.paths != change.paths:
            recorded = listed(change.paths) or "no change"
            yield f"The step changed {listed(real.paths)}, but the log records {recorded}."
        yield from _outside_intent(state, task, real, change.claims)
        if isinstance(event, events.ToolFinished):
            yield from self._call_problems(state, state.agents[event.agent or ""], before, real)

    def _call_problems(
        self, state: State, agent: Agent, before: str, real: Change
    ) -> Iterator[str]:
        if beyond := [p for p in real.paths if not may_write(state.settings, agent.writes, p)]:
            yield f"{agent.name} changed {listed(beyond)}, which its role may not write."
        call = agent.pending[0]
        match tool := parse_call(call, agent.tools):
            case FileEdit():
                if not self._edit_gives(tool, before, real.tree):
                    edit = f"this {tool.tool_name} of {tool.path}"
                    yield f"Applying {edit} again does not give the tree {real.tree[:8]}."
            case _ if tool.shell_command:
                pass  # what a command writes cannot be known without running it
            case _ if call.name.startswith(REPORTED) and is_hosted(state.model_name(agent)):
                pass  # the same is true of what a hosted agent writes
            case _:
                yield f"A {call.name} call cannot change files."

    def _edit_gives(self, tool: FileEdit, before: str, after: str) -> bool:
        """Return whether applying `tool` to the tree `before` gives exactly the tree `after`."""
        differences = self._objects.differences(before, after)
        if len(differences) != 1 or not self._resolves_to(tool.path, differences[0].path, before):
            return False
        _, old, new = differences[0]
        try:
            content = tool.apply(self._objects.read(old.id) if old else None)
        except ToolError:
            return False
        mode = old.mode if old else FILE
        forms = stored_forms(content)  # the user's own attributes are not in the log
        return new is not None and new.mode == mode and self._objects.read(new.id) in forms

    def _resolves_to(self, given: str, changed: str, tree: str) -> bool:
        """Return whether the path `given` to a tool could refer to the path that `changed`."""
        path = PurePosixPath(posixpath.normpath(given))
        # The log does not record the checkout's location, so try each tail of an absolute path.
        starts = range(1, len(path.parts)) if path.is_absolute() else [0]
        for tail in (PurePosixPath(*path.parts[start:]) for start in starts):
            entries = (self._objects.leaf(tree, str(step)) for step in (tail, *tail.parents))
            is_same = composed(str(tail)) == composed(changed)
            if is_same or any(entry and entry.mode == LINK for entry in entries):
                return True
        return False

    def _narrowing_problems(
        self, state: State, task: TaskRun, removed: tuple[Claim, ...]
    ) -> Iterator[str]:
        intent = state.plane.grants[task.id].intent
        kept = intent.model_copy(update={"writes": tuple(set(intent.writes) - set(removed))})
        needed = footprint(self._objects, state.settings, *task.work).claims
        lost = set(kept.missing(needed)) - set(intent.missing(needed))
        if lost and has_current_region_rules(state):
            yield f"Task {task.id} released its claim on {listed(lost)}, but still changes it."

    def _rebase_problems(
        self, state: State, task: TaskRun, event: events.TaskMoved
    ) -> Iterator[str]:
        """Check a rebase. Another task may land meanwhile, so the new base need not be the head."""
        if event.base not in state.plane.heads:
            yield f"Task {task.id} was rebased onto {event.base[:8]}, which was never the head."
            return
        onto = self._objects.commit(event.base).tree
        if not any(self._is_merged(state, task, onto, event.tree, f) for f in Fallback):
            yield f"The tree {event.tree[:8]} is not task {task.id} rebased onto the head."

    def _merge_problems(
        self, state: State, task: TaskRun, event: events.LandingPrepared
    ) -> Iterator[str]:
        if not is_current(state, task, event) or not (event.onto or event.head == state.head):
            onto = (event.onto or event.head)[:8]
            yield f"Task {task.id} was merged onto {onto}, which is not the head or the task ahead."
        if has_current_region_rules(state) and (
            marked := marked_files(self._objects, *task.work, task.sharing.marked)
        ):
            yield f"Task {task.id} has left conflict markers in {listed(marked)}."
        real = footprint(self._objects, state.settings, *task.work)
        yield from _outside_intent(state, task, real, event.claims)
        if not self._is_merged(state, task, event.onto or state.head_tree, event.tree):
            yield f"The tree {event.tree[:8]} is not task {task.id} merged onto the head."
        elif has_current_region_rules(state) and not has_first_rules(state):
            yield from old_tests_problems(self._objects, state, task, event)

    def _is_merged(
        self, state: State, task: TaskRun, onto: str, result: str, fallback: Fallback | None = None
    ) -> bool:
        """Return whether `result` is the task merged onto `onto`. Conflicts need a `fallback`."""
        objects, (base, tree) = self._objects, task.work
        if not has_current_region_rules(state):
            own = {found.path for found in objects.differences(base, tree)}
            return all(found.path in own for found in objects.differences(onto, result))
        merged = merge_trees(objects, state.settings, base, onto, tree, fallback or Fallback.NONE)
        return merged.tree == result and bool(fallback or not merged.conflicts)

    def _commit_problems(
        self, state: State, task: TaskRun, event: events.TaskLanded
    ) -> Iterator[str]:
        if state.batch[:1] != [task] or task.merged_tree != event.tree:
            yield f"Task {task.id} landed a tree that was not prepared on the head."
        if task.sharing.unreviewed or task.sharing.review:
            yield f"Task {task.id} landed code that several tasks changed, without a review."
        if event.commit is None:
            if event.tree != state.head_tree:
                yield f"Task {task.id} changed the tree, but landed no commit."
            return
        commit, name = self._objects.commit(event.commit), f"The commit {event.commit[:8]}"
        second = task.task.chore.parent if task.task.chore else None
        if (commit.tree, commit.parents) != (event.tree, (state.head, *filter(None, [second]))):
            yield f"{name} is not the landed tree on top of the head."
        trailers = Trailers.of(commit.message)
        if not trailers or (trailers.session, trailers.task) != (state.session, task.id):
            yield f"{name} does not name this session and task in its trailers."
        elif not self._prepared_at.get(task.id, 0) <= trailers.seq <= state.seq:
            yield f"{name} names event {trailers.seq}, which is not part of its landing."
        elif self._hashes[trailers.seq] != trailers.hash:
            yield f"{name} has a different hash for event {trailers.seq}: the log was rewritten."
        elif trailers.tested != Trailers.testing_of(event):
            yield f"{name} and the log disagree on whether the commit was tested."


def has_current_region_rules(state: State) -> bool:
    """Return whether this release finds the same regions in a change as the log's engine did."""
    return state.options.regions == regions.RULES


def _continues_batch(state: State, event: events.Event) -> bool:
    if not isinstance(event, events.TaskLanded):
        return False
    return state.promised_tree in (event.tree, event.tested_as)


def _inheritance_problems(task: TaskRun, link: Parent) -> Iterator[str]:
    if not task.parent or (task.parent.agent, task.parent.seq) != (link.agent, link.seq):
        yield f"Task {task.id} continues a conversation in which it was not planned."
    elif link.runs_calls and not task.parent.runs_calls:
        yield f"Task {task.id} runs calls that were not approved with its plan."


def _grant_problems(state: State, task: TaskRun, claims: tuple[Claim, ...]) -> Iterator[str]:
    if holders := state.plane.holders(task.id, claims):
        yield f"Task {task.id} was granted a conflicting claim while {listed(holders)}."
    if unshareable := [c for c in claims if c.is_shared and not state.can_share(c.resource)]:
        yield f"Task {task.id} was granted {listed(unshareable)}, but has no agent for repairs."


def _outside_intent(
    state: State, task: TaskRun, real: Change, recorded: tuple[Claim, ...]
) -> Iterator[str]:
    if not (grant := state.plane.grants.get(task.id)):
        yield f"Task {task.id} changed files while it held no claims."
        return
    claims = real.claims
    if not has_current_region_rules(state):
        files = {claim.resource.path for claim in recorded}
        claims = (*recorded, *(claim for claim in claims if claim.resource.path not in files))
    if outside := grant.intent.missing(claims):
        changed = listed(claim.exclusive for claim in outside)
        yield f"Task {task.id} changed {changed}, outside its intent."

"""The summaries that commands print as JSON. Fields are public: add, but never change them."""

from __future__ import annotations

from datetime import datetime

from pydantic import JsonValue

from workbench.agents.agent import Agent, UsageTotals
from workbench.errors import WorkbenchError
from workbench.events import Reason
from workbench.events.candidates import Score
from workbench.events.evidence import FlagKind
from workbench.events.intents import Intent
from workbench.events.plans import Task
from workbench.events.value import Value
from workbench.models.chat_format import to_chat_format
from workbench.sessions.first_calls import leftover_calls, pending_call
from workbench.sessions.state.questions import open_questions
from workbench.sessions.state.runs import TaskRun, TaskStatus
from workbench.sessions.state.scores import scores
from workbench.sessions.state.session import State, Status
from workbench.sessions.state.wording import describe_evidence, describe_flag
from workbench.text import choices, counted, dollars, duration, listed, one_line


class UsageSummary(Value):
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    calls: int


class CandidateSummary(Value):
    number: int
    agent: str
    model: str | None
    result: str
    """The candidate's status, in a few words."""
    score: Score | None
    """The score, or None while the candidate is still working or being tested."""
    is_winner: bool
    base: str
    tree: str
    usage: UsageSummary


class TaskSummary(Value):
    id: str
    status: TaskStatus = TaskStatus.WAITING
    tested: bool = False
    tree: str | None = None
    title: str
    activity: str
    failure: str | None = None
    commits: list[str] = []
    candidates: list[CandidateSummary] = []
    usage: UsageSummary


class FlagSummary(Value):
    task: str
    kind: FlagKind
    message: str


class NoteSummary(Value):
    task: str | None
    agent: str
    text: str


class Summary(Value):
    session: str
    name: str | None = None
    status: Status
    reason: Reason | None
    detail: str | None
    question: str | None
    preview: str | None = None
    """If `question` is about a plan with first calls, their commands and then their diff."""
    answer: str | None
    seq: int
    parents: list[str]
    forked_at: int | None
    branch: str | None
    base: str
    head: str
    goals: list[str]
    failure: str | None
    tasks: list[TaskSummary]
    chores: list[TaskSummary]
    """The reverts, syncs and merges that go through the landing queue as tasks do."""
    usage: UsageSummary
    notices: list[str]
    flags: list[FlagSummary] = []
    notes: list[NoteSummary] = []
    """The caveats that agents left for the user."""
    evidence: str | None = None
    """What the suite showed on the head, once work has landed."""
    started_at: str
    """When its first event was recorded. A fork shares that event with its parent."""
    created_at: str
    """When this session itself was started, forked or merged."""
    updated_at: str
    own_usage: UsageSummary
    """`usage`, without what a fork inherits."""
    own_costs: dict[str, float] = {}
    """The known part of its own cost, by the time at which each quarter of an hour began."""
    pushed: str | None = None
    """`REMOTE/BRANCH`, if its latest push has all that has landed."""
    pull_request: str | None = None
    applied: bool | None = None
    """Whether the user's current branch has all that has landed. None in the past or a bundle."""
    behind: int | None = None
    """How many commits the user's branch has that the session lacks."""

    def cost_since(self, moment: datetime) -> float:
        """Return the known cost in dollars of this session's own calls since `moment`."""
        costs, start = self.own_costs.items(), moment.astimezone()
        return round(sum(cost for at, cost in costs if datetime.fromisoformat(at) >= start), 6)


class PendingCall(Value):
    tool: str
    arguments: JsonValue


class InheritedSummary(Value):
    agent: str
    messages: int
    """How many of the first messages come from that agent's conversation."""


class AgentSummary(Value):
    name: str
    stage: str | None
    tree: str | None
    intent: Intent | None
    usage: UsageSummary
    model: str | None
    tools: list[str]
    messages: list[dict[str, JsonValue]]
    inherited: InheritedSummary | None = None
    pending: PendingCall | None
    leftover: str | None = None
    """What has become of the calls that came after the end of its turn."""


def summarise(state: State, *, has_engine: bool | None = None) -> Summary:
    """Return the summary of `state`. Pass `has_engine=None` for a past state, to trust the log."""
    status, reason = state.status, state.reason
    if status is Status.RUNNING and has_engine is False:
        status, reason = Status.PAUSED, Reason.INTERRUPTED
    proposed = {task.id: _proposed(task) for task in proposed_tasks(state)}
    known = {id: _task(state, task) for id, task in state.tasks.items()}
    chores = [known.pop(id) for id, task in state.tasks.items() if task.task.chore]
    failed = [goal.verdict for goal in state.goals if goal.verdict and goal.scope in state.failures]
    question = next(iter(open_questions(state)), None)
    return Summary(
        session=state.session,
        name=state.name,
        status=status,
        reason=reason,
        detail=state.detail or None,
        question=question.asked.text if question else None,
        preview=question.preview if question else None,
        answer=_answer(state),
        seq=state.seq,
        parents=list(state.parents),
        forked_at=state.forked_at,
        branch=state.branch,
        base=state.base,
        head=state.head,
        goals=[goal.text for goal in state.goals],
        failure=failed[-1].note if failed else None,
        tasks=list((known | proposed).values()),
        chores=chores,
        usage=summarise_usage(state.usage),
        notices=state.notices,
        flags=[
            FlagSummary(task=f.task, kind=f.kind, message=describe_flag(f)) for f in state.flags
        ],
        notes=[NoteSummary(task=n.task, agent=n.agent, text=n.text) for n in state.notes],
        evidence=_evidence(state),
        started_at=state.started_at.isoformat(timespec="seconds"),
        created_at=state.created_at.isoformat(timespec="seconds"),
        updated_at=state.at.isoformat(timespec="seconds"),
        own_usage=summarise_usage(state.own_usage),
        own_costs={at.isoformat(): round(cost, 6) for at, cost in state.own_costs.items()},
        pushed=next(
            (f"{p.remote}/{p.branch}" for p in state.pushes[-1:] if p.head == state.head), None
        ),
        pull_request=state.pull_request,
    )


def summarise_agent(state: State, name: str) -> AgentSummary:
    agent, run = find_agent(state, name), state.run_of(name)
    task = run if isinstance(run, TaskRun) else None
    grant = state.plane.grants.get(task.id) if task else None
    start, leftover = agent.conversation.inherited, leftover_calls(state, name)
    pending = None
    if call := pending_call(state, name):
        arguments = call.parsed()
        pending = PendingCall(
            tool=call.name, arguments=call.arguments if arguments is None else arguments
        )
    return AgentSummary(
        name=name,
        stage=agent.stage,
        tree=task.tree if task else state.head_tree,
        intent=grant.intent if grant else None,
        usage=summarise_usage(agent.usage),
        model=state.model_name(agent),
        tools=list(agent.tools),
        messages=to_chat_format(agent.messages, state.model_of(agent).origin),
        inherited=InheritedSummary(agent=start.agent, messages=start.length) if start else None,
        pending=pending,
        leftover=str(leftover) if leftover else None,
    )


def find_agent(state: State, name: str) -> Agent:
    if name not in state.agents:
        raise WorkbenchError(
            f"Session {state.session} has no agent '{name}'.", choices(state.agents)
        )
    return state.agents[name]


def proposed_tasks(state: State) -> list[Task]:
    return [task for goal in state.open_goals if not goal.is_rejected for task in goal.plan or ()]


def activity(state: State, task: TaskRun) -> str:
    """Return what a task is doing, in a few words. A wait names the holder and the resource."""
    if task.status is TaskStatus.LANDED:
        outcome = "landed" if task.commits else "changed nothing"
        outcome += "" if task.tested else ", not tested"
        return f"{outcome}, flagged" if task.flags else outcome
    if task.status.has_ended:
        return task.status
    if task.is_in_shell:
        return "in your shell"
    if task.question:
        return "needs you"
    if blockers := state.plane.waits_for(task.id):
        return f"waits: {listed(blockers, 2)}"
    if task.status is TaskStatus.WAITING:
        before = state.backlog.unmet_dependencies(task)
        return f"after {listed(before, 3)}" if before else "waits for a free job"
    if task.id in state.landing_queue:
        ahead = state.landing_queue.index(task.id)
        return f"landing, {ahead} ahead" if ahead and not task.landing else "landing"
    if competing := task.competing:
        ended = sum(bool(each.verdict) for each in competing)
        return f"{task.position.stage}, {ended} of {len(competing)} candidates done"
    return task.position.stage or "starting"


def _task(state: State, task: TaskRun) -> TaskSummary:
    return TaskSummary(
        id=task.id,
        status=task.status,
        tested=task.tested,
        tree=task.tree,
        title=task.task.title,
        activity=activity(state, task),
        failure=task.failure,
        commits=task.commits,
        candidates=summarise_candidates(state, task),
        usage=summarise_usage(task.usage),
    )


def summarise_candidates(state: State, task: TaskRun) -> list[CandidateSummary]:
    summaries = []
    for candidate, score in zip(task.candidates, scores(state, task.candidates), strict=True):
        is_known, verdict = candidate.suite or candidate.is_stopped, candidate.verdict
        result = str(score) if is_known else "is being tested" if verdict else "is working"
        if verdict and not verdict.passed and verdict.note:
            result += f": {one_line(verdict.note)}"
        agent = state.agents.get(candidate.name)
        summaries.append(
            CandidateSummary(
                number=candidate.number,
                agent=candidate.name,
                model=state.model_name(agent) if agent else None,
                result=result,
                score=score if is_known else None,
                is_winner=candidate.is_winner,
                base=candidate.work[0],
                tree=candidate.work[1],
                usage=summarise_usage(candidate.usage),
            )
        )
    return summaries


def _proposed(task: Task) -> TaskSummary:
    return TaskSummary(
        id=task.id, title=task.title, activity="proposed", usage=summarise_usage(UsageTotals())
    )


def summarise_usage(tally: UsageTotals) -> UsageSummary:
    return UsageSummary(
        input_tokens=tally.input_tokens,
        output_tokens=tally.output_tokens,
        cost_usd=tally.cost,
        calls=tally.calls,
    )


def _evidence(state: State) -> str | None:
    is_known = state.head != state.base and state.knows_baseline
    return describe_evidence(state.baseline) if state.baseline and is_known else None


def _answer(state: State) -> str | None:
    """Return the planner's reply to the latest goal, or to a message about its plan, if any."""
    goal = state.goals[-1] if state.goals else None
    if goal and goal.plan and goal.question:
        return goal.reply_about_plan
    if not goal or goal.plan or any(task.goal == goal.number for task in state.tasks.values()):
        return None
    return next((note.verdict.note for note in reversed(goal.notes) if note.author), None)


def status_of(summary: Summary) -> str:
    return f"{summary.status} ({summary.reason})" if summary.reason else summary.status


def spending(usage: UsageSummary) -> str:
    if not usage.calls:
        return "no model calls"
    tokens = usage.input_tokens + usage.output_tokens
    parts = [counted(usage.calls, "model call"), counted(tokens, "token") if tokens else ""]
    return ", ".join(filter(None, [*parts, dollars(usage.cost_usd)]))


def elapsed(task: TaskRun, now: datetime) -> str:
    end = task.ended_at or now
    return duration((end - task.started_at).total_seconds()) if task.started_at else ""


def describe_failed_chores(state: State) -> str:
    """Say that the work is intact if only a revert or a sync failed, and otherwise nothing."""
    kinds = " and the ".join(dict.fromkeys(state.failed_chores.values()))
    intact = "The work that had already landed is intact, and can still be applied."
    return f"The {kinds} did not land. {intact}" if kinds else ""

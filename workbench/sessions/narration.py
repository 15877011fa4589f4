"""Describing each event in one line, for the live progress, the log and the audit."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from workbench import events
from workbench.events import Event, Purpose
from workbench.events.agents import Caveat, Parent
from workbench.events.messages import ToolCall
from workbench.sessions.state.wording import (
    OUT_OF_TIME,
    describe_fallback,
    describe_flag,
    describe_lack_of_vision,
)
from workbench.text import counted, duration, listed, one_line

_CHECKS = {
    Purpose.BASELINE: "base check",
    Purpose.LANDING: "landing check",
    Purpose.OLD_TESTS: "check with the head's tests",
    Purpose.REFERENCE: "check without the change",
    Purpose.COMPARISON: "check with the base's tests",
}


class Tone(Enum):
    DETAIL = "detail"
    """Shown only in verbose output."""
    PLAIN = "plain"
    GOOD = "good"
    WARNING = "warning"
    BAD = "bad"


class Line(NamedTuple):
    who: str
    text: str
    tone: Tone


def narrate(event: Event) -> Line:
    text, tone = _of_claims(event) or _of_work(event) or _of_agents(event) or _of_session(event)
    task = f"{event.task}#{event.candidate}" if event.candidate else event.task
    return Line(one_line(event.agent or task or "", 70), one_line(text, 600), tone)


def describe_call(call: ToolCall) -> str:
    arguments = call.parsed() or {}
    keys = ("command", "pattern", "path", "name", "question", "writes", "summary", "title", "query")
    subject = next((arguments[key] for key in keys if arguments.get(key)), "")
    text = listed(subject) if isinstance(subject, list) else str(subject)
    return f"{one_line(call.name, 70)} {one_line(text, 70)}".strip()


def describe_note(note: Caveat) -> str:
    """Return a note with its author. Further lines are indented, to show whose they are."""
    return f"Note from {note.agent}: " + "\n  ".join(note.text.splitlines())


def _of_claims(event: Event) -> tuple[str, Tone] | None:
    match event:
        case events.IntentQueued(blockers=blockers):
            return f"waits, because {listed(blockers, 3)}", Tone.WARNING
        case events.IntentAdmitted(intent=intent):
            return f"claims {listed(intent.writes, 4) or 'nothing yet'}", Tone.PLAIN
        case events.IntentAmended(added=()):
            return "no longer waits for a claim", Tone.DETAIL
        case events.IntentAmended(added=added, version=version):
            return f"also claims {listed(added, 4)} (version {version})", Tone.DETAIL
        case events.IntentNarrowed(removed=removed):
            return f"releases {listed(removed, 4)}, because the change was undone", Tone.DETAIL
        case events.IntentYielded(cause="deadlock", blockers=blockers):
            return f"yields its claims to end a deadlock: {listed(blockers, 3)}", Tone.WARNING
        case events.IntentYielded(cause="repair", wants=wants):
            return f"asks for an exclusive claim on {listed(wants, 4)}, for a repair", Tone.PLAIN
        case events.IntentYielded(detail=detail):
            return f"lost its lease. {detail or OUT_OF_TIME}", Tone.WARNING
        case events.WriteRefused(reason=reason, blocked=held):
            return f"write {'held' if held else 'refused'}. {reason}", Tone.WARNING
    return None


def _of_work(event: Event) -> tuple[str, Tone] | None:
    match event:
        case events.StageEntered(stage=stage):
            return f"stage {stage}", Tone.PLAIN
        case events.VerdictReached(verdict=verdict) if not verdict.passed:
            return f"stage failed. {one_line(verdict.note, 300)}", Tone.WARNING
        case events.VerdictReached():
            return "passed", Tone.DETAIL
        case events.TasksAdded(tasks=tasks):
            return f"{counted(len(tasks), 'task')}: {listed(task.id for task in tasks)}", Tone.PLAIN
        case events.CommandStarted(command=command, process=int(number)):
            return f"starts process {number} in the background: {command}", Tone.PLAIN
        case events.CommandStarted(command=command):
            return f"$ {command}", Tone.DETAIL
        case events.CommandFinished(verdict=verdict, command=command):
            tone = Tone.DETAIL if verdict.passed else Tone.WARNING
            return f"{'ran' if verdict.passed else 'failed'}: {command}", tone
        case events.SetupFinished(status=status, seconds=seconds):
            outcome, tone = ("ran", Tone.PLAIN) if status == 0 else ("failed", Tone.WARNING)
            return f"setup {outcome} in {duration(seconds)}", tone
        case events.CheckFinished():
            return _of_check(event)
        case events.TaskMoved(displaced=displaced):
            lost = f"; {listed(displaced)} did not merge" if displaced else ""
            return f"rebased onto the head{lost}", Tone.WARNING if displaced else Tone.DETAIL
        case events.CandidatesStarted(count=count):
            return f"starts {count} candidates", Tone.PLAIN
        case events.CandidateMeasured(lines=lines):
            return f"changes {counted(lines, 'line')} outside tests", Tone.DETAIL
        case events.CandidateChosen(by="user") | events.CandidateReplaced():
            return f"the user chose candidate #{event.winner}", Tone.PLAIN
        case events.CandidateChosen(winner=winner, scores=scores):
            ranked = (f"#{s.candidate} {s}" for s in sorted(scores, key=lambda s: s.rank))
            return f"continues with #{winner}. {'; '.join(ranked)}", Tone.PLAIN
        case events.TaskReady():
            return "ready to land", Tone.DETAIL
        case events.LandingPrepared(head=head, onto=onto, combined=combined):
            inside = f", combining changes to {listed(combined, 4)}" if combined else ""
            return f"merged onto {'the task ahead' if onto else head[:8]}{inside}", Tone.DETAIL
        case events.ReviewStarted(resources=resources):
            return f"reviews the merge of {listed(resources, 4)}", Tone.PLAIN
        case events.ReviewPassed():
            return "the merge passes its review", Tone.DETAIL
        case events.LandingDeferred():
            return "does not merge onto the tasks ahead, and waits for them", Tone.DETAIL
        case events.LandingRefused(reason=reason):
            return f"sent back for repair. {_first_line(reason)}", Tone.WARNING
        case events.TaskLanded(commit=commit, tested=tested):
            what = f"landed {commit[:8]}" if commit else "done, with nothing changed"
            if commit and event.tested_as:
                what += ", tested in a batch"
            what += "" if tested else ", not tested"
            tone = Tone.GOOD if tested and not event.flags else Tone.WARNING
            return ". ".join([what, *map(describe_flag, event.flags)]), tone
        case events.NewTestsChecked(pass_either_way=()):
            return "no new test passes without the task's change", Tone.DETAIL
        case events.NewTestsChecked(pass_either_way=tests):
            return f"these new tests also pass without the change: {listed(tests, 5)}", Tone.PLAIN
        case events.TaskFailed(reason=reason):
            return f"failed. {_first_line(reason)}", Tone.BAD
        case events.TaskDropped():
            return "dropped", Tone.WARNING
        case events.EditFinished(change=change) if change:
            return f"the user changed {listed(change.paths, 4)} by hand", Tone.PLAIN
        case events.EditFinished():
            return "the user's edit was refused", Tone.WARNING
        case events.TaskReopened():
            return "reopened", Tone.PLAIN
    return None


def _of_check(check: events.CheckFinished) -> tuple[str, Tone]:
    where = _CHECKS.get(check.purpose, "check")
    if check.tests_of:
        where = f"check with the tests of #{check.tests_of}"
    outcome, tone = "FAILED", Tone.WARNING
    if check.passed and check.retried:
        outcome = "passed on retry"
    elif check.passed:
        outcome, tone = "failed, as expected," if check.must_fail else "passed", Tone.PLAIN
    elif check.excused:
        outcome = "failed, with no new failures,"
    text = f"{where} {outcome} in {duration(check.seconds)}: {one_line(check.command, 60)}"
    return f"{text}. {check.objection}" if check.objection else text, tone


def _of_agents(event: Event) -> tuple[str, Tone] | None:
    match event:
        case events.AgentBriefed(parent=Parent(agent=parent, runs_calls=runs_calls)):
            calls = ", and runs the calls that came with the plan" if runs_calls else ""
            return f"continues the conversation of {parent}{calls}", Tone.DETAIL
        case events.AgentBriefed():
            return "started", Tone.DETAIL
        case events.AgentTold(given=tuple() as given):
            return f"is given {counted(len(given), 'instruction file')}", Tone.DETAIL
        case events.ImagesRefused():
            return describe_lack_of_vision(event), Tone.WARNING
        case events.AgentTold(by="user", text=text):
            return f"message from the user: {one_line(text)}", Tone.PLAIN
        case events.AgentTold(text=text):
            return f"message from workbench: {one_line(text)}", Tone.DETAIL
        case events.ModelReplied(calls=calls, text=text):
            return listed(map(describe_call, calls), 3) or f"says: {one_line(text)}", Tone.DETAIL
        case events.WindowLearned(overflow=str(), tokens=tokens):
            return f"the request was too long, so the limit is now {tokens:,} tokens", Tone.WARNING
        case events.WindowLearned(model=model, tokens=tokens):
            return f"{model} has a context window of {tokens:,} tokens", Tone.DETAIL
        case events.ModelClimbed(model=model, successor=successor, reason=reason):
            return f"climbs from {model} to {successor}. {reason}", Tone.PLAIN
        case events.ModelAbandoned():
            return describe_fallback(event), Tone.WARNING
        case events.TurnEnded(reason=reason, seconds=seconds):
            return f"turn ended ({reason}) after {duration(seconds)}", Tone.DETAIL
        case events.ContextPruned():
            return "dropped old tool output, to fit the context window", Tone.PLAIN
        case events.ContextSummarised():
            return "summarised the earlier conversation, to fit the context window", Tone.PLAIN
        case events.CallEdited(arguments=arguments):
            return f"the user changed the call's arguments to {one_line(arguments)}", Tone.PLAIN
        case events.ToolFinished(by="user", tool=tool):
            return f"the user skipped the {tool} call", Tone.PLAIN
        case events.ToolFinished(passed_on=True, tool=tool):
            return f"the {tool} call was passed on to the plan's task", Tone.DETAIL
        case events.ToolFinished(verdict=verdict) if verdict and not verdict.passed:
            return f"fails the stage: {one_line(verdict.note, 200)}", Tone.WARNING
        case events.ToolFinished(notes=str(notes)):
            return f"notes: {notes}", Tone.PLAIN
        case events.ToolFinished(change=change) if change:
            return f"changed {listed(change.paths, 4)}", Tone.PLAIN
        case events.ToolFinished(tool=tool, ok=ok, result=result):
            return f"{tool}{'' if ok else ' failed'}: {one_line(result, 70)}", Tone.DETAIL
    return None


def _of_session(event: Event) -> tuple[str, Tone]:
    match event:
        case events.SessionStarted(session=session, head=head):
            return f"session {session} starts from {head[:8]}", Tone.PLAIN
        case events.SessionForked(session=session, parent=parent):
            return f"session {session} forks from {parent}", Tone.PLAIN
        case events.SessionPushed(remote=remote, branch=branch, commit=commit):
            return f"pushed to {branch} on {remote} as {commit[:8]}", Tone.GOOD
        case events.PullRequestOpened(url=url):
            return f"pull request {url}", Tone.GOOD
        case events.SessionRenamed(name=name):
            return f"named {name}" if name else "name removed", Tone.PLAIN
        case events.SessionApplied(commit=commit):
            return f"applied to the user's branch, now at {commit[:8]}", Tone.PLAIN
        case events.GoalAdded(text=text):
            return f"goal: {one_line(text, 200)}", Tone.PLAIN
        case events.CustomizationsLoaded(all=found):
            names = listed(dict.fromkeys(each.source for each in found), 4)
            return f"loaded {names or 'no instructions or skills'}", Tone.DETAIL
        case events.GoalEnded(verdict=verdict):
            return "goal reached" if verdict.passed else "goal failed", Tone.DETAIL
        case events.QuestionAsked(text=text):
            return f"asks: {text}", Tone.PLAIN
        case events.QuestionAnswered(by="flag", yes=True):
            return "approved by a flag", Tone.PLAIN
        case events.QuestionAnswered(by="flag"):
            return "declined without asking, because --trust was not given", Tone.PLAIN
        case events.QuestionAnswered(by="setting"):
            return "approved by the setting approve_small_plans", Tone.PLAIN
        case events.QuestionWithdrawn():
            return "the plan stays open while the planner replies", Tone.DETAIL
        case events.QuestionAnswered(yes=yes, text=text):
            return f"the user answers {'yes' if yes else 'no'}. {text}", Tone.PLAIN
        case events.Noted(text=text):
            return text, Tone.WARNING
        case events.PauseRequested(reason=reason, detail=detail):
            return f"pausing ({reason}). {detail}", Tone.DETAIL
        case events.SessionPaused(reason=reason):
            return f"paused ({reason})", Tone.DETAIL
        case events.SessionEnded(passed=passed):
            return "done" if passed else "failed", Tone.DETAIL
    return event.type.replace(".", " "), Tone.DETAIL


def _first_line(text: str) -> str:
    return text.partition("\n")[0]

"""Titles and descriptions of a session's work, for commits and pull requests."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count

from workbench.events.session import Contribution, MergedSession
from workbench.sessions.state.runs import Landing, TaskRun
from workbench.sessions.state.session import State
from workbench.text import listed, one_line

MAX_TITLE = 72
_CUT = "…"


def title_of(goal: str) -> str:
    """Return a goal's heading if it has one, and otherwise as much of the whole goal as fits."""
    first, _, rest = goal.strip().replace("\r\n", "\n").partition("\n")
    stands_apart = not rest.partition("\n")[0].strip() and not first.rstrip().endswith((".", ":"))
    heading = re.match(r"#+ +(.+)", first)
    text = one_line(heading[1] if heading else first if stands_apart else goal.strip(), 1000)
    if len(text) <= MAX_TITLE:
        return text
    return text[: MAX_TITLE - 1].rsplit(" ", 1)[0].rstrip(",;:.- ") + _CUT


def session_title(state: State) -> str:
    """Return the title of all of a session's work. A merge names the work of both parents."""
    inherited = (goal for merged in state.merged for goal in merged.goals[:1])
    goals = list(dict.fromkeys(inherited)) or [goal.text for goal in state.goals[:1]]
    titles = [title for goal in goals if (title := title_of(goal))]
    if len(titles) > 1:
        return title_of("; ".join(title.removesuffix(".") for title in titles))
    if titles:
        return titles[0]
    if state.parents and not state.forked_at:
        return f"Merge {listed(state.parents)}"
    return next((task.task.title for task in state.tasks.values()), state.session)


def contributions(state: State, task: TaskRun, *coming: Landing) -> list[Contribution]:
    """Describe each commit of a task. Those after the first are corrections, with new titles."""
    found: list[Contribution] = []
    since = 0
    for landing in (*task.landings, *coming):
        account = state.account_of(task, since, landing.seq)
        taken = {task.task.title, *(earlier.title for earlier in found)}
        if found:
            title = _unused(_correction_titles(landing, account), taken)
            description = account or "\n\n".join(landing.requests)
        else:
            title, description = task.task.title, account or task.task.instructions
            # The goal was too long for a title, or was only the name of a command.
            is_command = (loaded := state.customizations(task)) and loaded.expansion
            if title.endswith(_CUT) or (is_command and title.startswith("/")):
                title = _first_sentence(account) or title
        found.append(Contribution(title=title, description=description))
        since = landing.seq
    return found


def merged_sessions(state: State) -> tuple[MergedSession, ...]:
    """Describe a session's work, with that of the sessions that it merges, for a further merge."""
    own = MergedSession(
        session=state.session,
        goals=tuple(goal.text for goal in state.goals),
        work=tuple(each for task in state.landed_work for each in contributions(state, task)),
    )
    return (*state.merged, own) if own.goals or own.work else state.merged


def _correction_titles(landing: Landing, account: str | None) -> Iterator[str]:
    request = " ".join(landing.requests).strip()
    if _first_sentence(request) == request.removesuffix("."):
        yield request.removesuffix(".")
    if sentence := _first_sentence(account):
        yield sentence
    yield (plain := one_line(f"Revise {listed(landing.paths, 2)}", MAX_TITLE - 6))
    yield from (f"{plain} ({number})" for number in count(2))


def _first_sentence(text: str | None) -> str | None:
    """Return the first sentence of `text`, if it is a statement that is usable as a title."""
    sentence = one_line(re.split(r"\.(?:\s|$)|\n", (text or "").strip())[0], 1000)
    is_statement = " " in sentence and "?" not in sentence and not sentence.endswith(":")
    return sentence if is_statement and len(sentence) <= MAX_TITLE else None


def _unused(titles: Iterator[str], taken: set[str]) -> str:
    known = {title.casefold().removesuffix(".") for title in taken}
    return next(title for title in titles if title.casefold() not in known)

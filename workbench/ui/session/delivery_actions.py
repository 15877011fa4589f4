"""The actions that deliver a session's work: apply it, or push it and open a pull request."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from functools import cached_property, partial

from rich.text import Text

from workbench import Delivery, Pushed, Size
from workbench.text import counted, one_line
from workbench.ui.base import BaseScreen, background
from workbench.ui.dialogs import Dialog, ask, choose, wait_for
from workbench.ui.keys import Need, Section
from workbench.ui.patches import plus_and_minus
from workbench.ui.render import line, plain
from workbench.ui.view_state import ViewState
from workbench.ui.widgets.rows import Row

_WAYS_TO_APPLY = {
    "merge": "Merge it, with a commit for each task",
    "squash": "Squash it into one commit",
    "stage": "Only stage the changes",
}
_WAYS_TO_PUSH = {
    "pr": "Push, and open a pull request",
    "draft": "Push, and open a draft pull request",
    "push": "Only push",
}
_DELIVERABLE = (Need.REPOSITORY, Need.WORK)


@dataclass
class _PushEdits:
    """What the user has changed of a push. It is kept when the dialog is closed."""

    texts: dict[str, str] = field(default_factory=dict)
    """The branch, the remote, the title and the body, by those names."""
    messages: dict[str, str] = field(default_factory=dict)
    squash: bool = False


class DeliveryActions(BaseScreen):
    """The mixin of `SessionScreen` that takes the work out of the session."""

    BINDINGS = [
        Section.SESSION.bind(
            "A", "apply", "apply", "Merge the work into your branch", *_DELIVERABLE
        ),
        Section.SESSION.bind(
            "P", "push", "push", "Push the work, and open a pull request", *_DELIVERABLE
        ),
    ]

    view_state: ViewState

    @cached_property
    def _edits(self) -> _PushEdits:
        return _PushEdits()

    async def _delivery(self, title: str) -> Delivery | None:
        work = asyncio.to_thread(self.view_state.feed.session.delivery)
        return await wait_for(self.workbench, title, "Reading the landed commits…", work)

    @background
    async def action_apply(self) -> None:
        if not (found := await self._delivery("Apply")):
            return
        commits = [commit for commit in found.commits if not commit.is_applied]
        rows = [Row(line(about), key=way) for way, about in _WAYS_TO_APPLY.items()]
        rows.append(Row(_size(len(commits), found.unapplied), gap=True))
        rows += [Row(line((f"{c.id[:8]}  ", "muted"), c.subject)) for c in commits]
        if not (way := await choose(self.workbench, f"Apply to {found.target or 'HEAD'}", rows)):
            return
        done = await self.view_state.steer(
            lambda session: session.apply(squash=way == "squash", commit=way != "stage")
        )
        changed = f"{'Changed' if done.commit else 'Staged'} {counted(len(done.paths), 'file')}."
        changed = changed if done.paths else "Your branch already has all of the landed work."
        if done.warnings or done.notes:
            await self._report("Applied", [changed], done.warnings, done.notes)
        else:
            self.toast(changed)

    @background
    async def action_push(self) -> None:
        found, edits, chosen = await self._delivery("Push"), self._edits, None
        while found and (
            chosen := await choose(self.workbench, "Push", _form(found, edits), chosen)
        ):
            if chosen not in _WAYS_TO_PUSH:
                await self._edit(found, chosen)
                continue
            push = partial(
                self.view_state.feed.session.push,
                branch=edits.texts.get("branch"),
                remote=edits.texts.get("remote"),
                title=edits.texts.get("title"),
                body=edits.texts.get("body"),
                messages=edits.messages,
                squash=edits.squash,
                pr=chosen != "push",
                draft=chosen == "draft",
            )
            self.toast("Pushing…")
            try:
                pushed = await asyncio.to_thread(push)
            finally:
                self.app.clear_notifications()
            await self._report("Pushed", _outcome(pushed), pushed.warnings, pushed.notes)
            return

    async def _edit(self, found: Delivery, name: str) -> None:
        edits, messages = self._edits, {commit.id: commit.message for commit in found.commits}
        if name == "squash":
            edits.squash = not edits.squash
            return
        is_message = name in messages
        changed, title = (
            (edits.messages, "The commit's message") if is_message else (edits.texts, f"The {name}")
        )
        usual = await asyncio.to_thread(lambda: found.body) if name == "body" else None
        text = changed.get(name) or usual or (messages | _usual(found))[name]
        language = "md" if is_message or name == "body" else None
        if typed := (await ask(self.workbench, title, text, language=language) or "").strip():
            changed[name] = typed

    async def _report(
        self, title: str, done: list[str], warnings: list[str], notes: list[str]
    ) -> None:
        styled = {"good": done, "warning": warnings, "accent": notes}
        rows = [Row(plain(text, style)) for style, texts in styled.items() for text in texts]
        await self.app.push_screen(Dialog(title, rows))


def _usual(found: Delivery) -> dict[str, str]:
    return {"branch": found.branch, "remote": found.remote or "", "title": found.title, "body": ""}


def _form(found: Delivery, edits: _PushEdits) -> list[Row]:
    """Return the ways to push, and then what would be pushed. Choosing one of those edits it."""
    values = _usual(found) | {"body": "the tasks and their test evidence"} | edits.texts
    values["squash"] = "yes, into one commit" if edits.squash else "no"
    rows = [Row(line((about, "bold")), key=way) for way, about in _WAYS_TO_PUSH.items()]
    rows.append(
        Row(_size(len(found.commits), found.size) + line(("  Enter edits:", "muted")), gap=True)
    )
    rows += [
        Row(line((f"{name:<10}", "muted"), one_line(value) or "none"), key=name)
        for name, value in values.items()
    ]
    for commit in () if edits.squash else found.commits:
        subject = edits.messages.get(commit.id, commit.message).partition("\n")[0]
        rows.append(Row(line((f"{commit.id[:8]}  ", "muted"), subject), key=commit.id))
    return rows


def _size(commits: int, size: Size) -> Text:
    counts = f"{counted(commits, 'commit')}, {counted(len(size.paths), 'file')} "
    return line(counts, plus_and_minus(size.added, size.removed))


def _outcome(pushed: Pushed) -> list[str]:
    branch = f"{pushed.remote} has {pushed.branch} at {pushed.commit[:8]}."
    return [*filter(None, [pushed.pull_request]), branch]

"""Loading the user's instructions, skills and commands, and starting their MCP servers."""

from __future__ import annotations

import shlex
from asyncio import to_thread
from collections.abc import Callable
from dataclasses import replace

from workbench import events
from workbench.agents.attachments import Attachments
from workbench.agents.tools.scratch import ScratchFolder
from workbench.customizations.discovery import describe_withheld, discover, with_variables
from workbench.customizations.expansion import Invocation
from workbench.customizations.instructions import imports_from_elsewhere
from workbench.customizations.reader import Document, Reader
from workbench.customizations.servers import FILE, find_servers
from workbench.engine.handlers.guidance import with_folder
from workbench.engine.runtime.commands import execute, job_for
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.executors import LocalExecutor
from workbench.engine.runtime.gate import Outcome
from workbench.events import SESSION_SCOPE, GoalScope, TaskScope, Topic
from workbench.events.customizations import Server, Skill
from workbench.events.messages import Attached
from workbench.sessions.scheduler.effects import LoadCustomizations
from workbench.sessions.state.runs import GoalRun, Run
from workbench.sessions.state.session import State
from workbench.sessions.state.wording import describe_exit
from workbench.text import one_line
from workbench.workspace.objects import EXECUTABLE
from workbench.workspace.sandbox import Command
from workbench.workspace.trust import has_trust, remember_trust

_SCRIPT_SECONDS = 60


async def load_customizations(context: Context, effect: LoadCustomizations) -> Outcome:
    state, run = context.state, context.state.run(effect.scope)
    goal = run if isinstance(run, GoalRun) else None
    reader = Reader(context.repository.reopened(), context.secrets, _trust(context, run))
    start = context.repository.root / ((goal and goal.folder) or "")
    found = await to_thread(discover, reader, state.settings, start)
    invoked = Invocation.of(goal.text, [*found.commands, *found.skills]) if goal else None
    scripts = _allowed_scripts(reader, invoked) if invoked else []
    imports = imports_from_elsewhere(reader, invoked.template.document) if invoked else []
    if reader.withheld and state.options.asks_optional_questions and not _was_declined(run):
        return [_question(reader.withheld)]
    loaded = await to_thread(found.store, context.pin, state.head_tree)
    notices = [*found.notices, *map(describe_withheld, loaded.withheld)]
    if goal and invoked:
        skill = loaded.skill(invoked.template.name) if invoked.template.folder else None
        outputs = await _run_scripts(context, goal, invoked, skill, scripts, notices)
        folder = skill.folder if skill else "."
        text = with_variables(invoked.text(outputs), folder)
        # File names in a script's output are not mentions, so those files are not attached.
        own_text = with_variables(invoked.text(dict.fromkeys(invoked.scripts, "")), folder)
        expanded = {
            "expansion": context.secrets.mask(with_folder(skill, text) if skill else text),
            "attached": await to_thread(_attach, context, goal, own_text, imports, notices),
        }
        loaded = loaded.model_copy(update=expanded)
    await context.mcp.keep_only({s.name for s in (*loaded.servers, *_active_servers(state))})
    for server in found.servers:
        remember_trust(context.repository.store_folder, _resume_trust(server.digest))
        await context.mcp.add(server.name, server.config)
    return [*context.new_notices(notices), loaded]


async def restore_servers(context: Context) -> None:
    """Give a new engine the servers that were trusted before, unless their entries have changed."""
    state, store = context.state, context.repository.store_folder
    active = {server.digest: server.name for server in _active_servers(state)}
    if not active or state.settings.sandbox == "require":
        return
    reader = Reader(context.repository, context.secrets, lambda _: True)  # the digests decide
    declared = await to_thread(lambda: list(find_servers(reader, state.settings.key_variables)))
    unchanged = [server for server in declared if server.digest in active]
    notices = [
        f"The server '{name}' does not start, because {FILE} has changed since it was trusted."
        for name in sorted(set(active.values()) - {server.name for server in unchanged})
    ]
    for server in unchanged:
        if state.options.trusts_all or has_trust(store, _resume_trust(server.digest)):
            await context.mcp.add(server.name, server.config)
        else:
            notices.append(describe_withheld(context.secrets.mask(server.request)))
    context.gate.record(SESSION_SCOPE, *context.new_notices(notices))


def _active_servers(state: State) -> list[Server]:
    """Return the servers of the goals and tasks that have not ended."""
    loads = filter(None, map(state.customizations, state.live_runs))
    return [server for loaded in loads for server in loaded.servers]


def _resume_trust(digest: str) -> str:
    """Return the trust entry that a resume needs. The log is no proof, since it may be a copy."""
    return f"go on using the MCP server {digest}"


async def place_skills(context: Context, scope: GoalScope | TaskScope, text: str) -> None:
    """Put in `$TMPDIR` the files of each skill that `text` names, unless they are committed."""
    loaded = context.state.customizations(context.state.run(scope))
    for skill in loaded.skills if loaded else ():
        if skill.tree and skill.name in text:
            await _place(context, scope, skill)


async def _place(context: Context, scope: GoalScope | TaskScope, skill: Skill) -> None:
    if not (skill.tree and isinstance(context.executor, LocalExecutor)):
        return
    scratch = ScratchFolder(await context.worktrees.of(scope), is_seen_by_commands=True)

    def write(tree: str) -> None:
        for path, entry in context.objects.walk(tree):
            if (file := scratch.file(f"{skill.folder}/{path}")) and not file.exists():
                file.write(context.objects.read(entry.id), is_executable=entry.mode == EXECUTABLE)

    await to_thread(write, skill.tree)


def _trust(context: Context, run: Run) -> Callable[[str], bool]:
    """Return a function that says whether the user trusts the repository with a request."""
    if context.state.options.trusts_all:
        return lambda _: True
    answer, store = run.answer, context.repository.store_folder
    agreed = (answer.asked.command or "").splitlines() if answer and answer.answered.yes else []
    return lambda request: request in agreed or has_trust(store, request)


def _was_declined(run: Run) -> bool:
    answer = run.answer
    return bool(answer and answer.asked.topic is Topic.CUSTOMIZATIONS and not answer.answered.yes)


def _question(requests: list[str]) -> events.QuestionAsked:
    lines = "\n".join(requests)
    text = (
        "Trust this repository to do the following? If you answer no, the session continues "
        f"without these actions.\n{lines}"
    )
    return events.QuestionAsked(topic=Topic.CUSTOMIZATIONS, text=text, command=lines)


def _allowed_scripts(reader: Reader, invoked: Invocation) -> list[str]:
    document = invoked.template.document
    return [
        script
        for script in invoked.scripts
        if document.is_personal or reader.allows(f"run this for {document.source}: {script}")
    ]


async def _run_scripts(
    context: Context,
    goal: GoalRun,
    invoked: Invocation,
    skill: Skill | None,
    scripts: list[str],
    notices: list[str],
) -> dict[str, str]:
    """Return the output of each script, and add to `notices` for each that fails."""
    folder, outputs = skill.folder if skill else ".", {}
    if skill and scripts:
        await _place(context, goal.scope, skill)
    for script in scripts:
        text, values = invoked.command_for(script)
        values |= {"CLAUDE_PROJECT_DIR": "."}
        place = f'"{folder}"' if skill and skill.tree else shlex.quote(folder)  # for $TMPDIR
        command = Command(f"CLAUDE_SKILL_DIR={place} {text}", _SCRIPT_SECONDS, values)
        job = job_for(context, goal.scope, *context.state.files(goal.scope), command)
        ended = (await execute(context, goal.scope, replace(job, setup=None))).ending
        context.worktrees.mark_recorded(goal.scope)
        outputs[script] = ended.output
        if ended.status:
            failure = f"`{one_line(script)}` {describe_exit(ended.status, ended.seconds)}."
            outputs[script] += f"\n[{failure}]"
            notices.append(
                f"{invoked.template.document.source}: {failure} The script was sandboxed."
            )
    return outputs


def _attach(
    context: Context, goal: GoalRun, text: str, imports: list[Document], notices: list[str]
) -> Attached | None:
    """Store the files that an expanded goal names, except those that came with the goal itself."""
    files = Attachments(context.repository, context.secrets, context.state.head_tree, notices)
    for document in imports:
        files.add(document.source, document.text)
    if attached := files.collect(text, sent=goal.text):
        context.pin.keep_objects(image.blob for image in attached.images)
    return attached

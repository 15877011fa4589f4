"""Giving agents the instructions and skills that apply to them, each only once."""

from __future__ import annotations

from asyncio import to_thread
from collections.abc import Collection, Iterable, Iterator, Sequence
from zlib import crc32

from workbench import events
from workbench.agents.agent import Agent
from workbench.agents.prompt import Guidance, bullets
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.events.customizations import Instructions, Skill
from workbench.sessions.scheduler.effects import GiveInstructions
from workbench.sessions.state.runs import GoalRun, Run, TaskRun
from workbench.text import clip, listed, one_line
from workbench.workspace.objects import Objects

_WINDOW_SHARE = 0.7
"""The characters of instructions for each token of the window, which is about a sixth of it."""
_MAX_LISTING = 24_000
_MAX_DESCRIPTION = 1024
_NEARER = "Where instructions differ, follow those of the nearer folder."
_OUTDATED = "These files have changed or gone, so ignore what you were given from them before:"
_USE_SKILLS = "Before you do what one of these describes, get it with `load_skill`."


async def give_instructions(context: Context, effect: GiveInstructions) -> Outcome:
    window = context.state.model_of(context.state.agents[effect.agent]).context_window
    text, notices = await to_thread(_quoted, context.objects, effect.instructions, window)
    told = events.AgentTold(
        agent=effect.agent,
        text=f"# Instructions for these files\n\n{_NEARER}\n\n{text}",
        given=tuple(each.blob for each in effect.instructions),
    )
    return [*context.new_notices(notices), told]


async def guidance_for(
    context: Context, run: Run, agent: Agent, window: int | None, *, again: bool = False
) -> Guidance:
    """Return the instructions and skills that `agent` lacks, or all of them if `again` is set."""
    state, objects = context.state, context.objects
    if not (loaded := state.customizations(run)):
        return Guidance()
    # An agent that comes from an earlier goal knows the files as they were then.
    known = state.customizations(state.run(agent.scope) or run) or loaded
    sources = {} if again else {k: v for k, v in _sources(known).items() if k in agent.given}
    given, current = sources.keys(), _sources(loaded)
    outdated = listed(dict.fromkeys(v for k, v in sources.items() if k not in current), 30)
    had = (each for each in loaded.instructions if each.blob in agent.given - given)
    new = loaded.instructions_for({*_paths(run), *agent.touched}, given)
    due = list({each.blob: each for each in (*had, *new)}.values())
    skills = [skill for skill in loaded.skills if skill.is_listed and _key(skill) not in given]
    named = {name: loaded.skill(name) for name in state.stage(run).skills}
    whole = [skill for skill in named.values() if skill and skill.blob not in given]
    missing = [name for name, skill in named.items() if not skill]
    absent = f"The stage '{run.position.stage}' names skills that do not exist: {listed(missing)}."

    def write() -> Guidance:
        general, cut = _quoted(objects, [each for each in due if not each.paths], window)
        specific, also_cut = _quoted(objects, [each for each in due if each.paths], window)
        return Guidance(
            f"{_OUTDATED} {outdated}.\n\n{general}".strip() if outdated else general,
            specific and f"{_NEARER}\n\n{specific}",
            _listing(skills),
            "\n\n".join(skill_text(objects, skill) for skill in whole),
            (*(each.blob for each in due), *(each.blob for each in whole), *map(_key, skills)),
            (*cut, *also_cut, *([absent] if missing else [])),
        )

    return await to_thread(write)


def skill_text(objects: Objects, skill: Skill) -> str:
    return with_folder(skill, objects.read(skill.blob).decode())


def with_folder(skill: Skill, text: str) -> str:
    return f"## The skill {skill.name}\n\nIts own files are in {skill.folder}/.\n\n{text}"


def _key(skill: Skill) -> str:
    """Return the key that records that a skill was listed. Its blob is the key of its full text."""
    return f"skill {skill.name} {crc32((skill.blob + skill.description).encode()):x}"


def _sources(loaded: events.CustomizationsLoaded) -> dict[str, str]:
    """Return the file of each text that an agent can be given, by its key."""
    texts = {each.blob: each.source for each in loaded.instructions}
    return texts | {key: s.source for s in loaded.skills for key in (s.blob, _key(s))}


def _paths(run: Run) -> Iterator[str]:
    """Yield the paths that an agent of `run` is known to work on before it starts."""
    if isinstance(run, TaskRun):
        yield from (resource.path.rstrip("/") for resource in run.task.changes)
        yield from run.needed
    elif isinstance(run, GoalRun):
        yield from filter(None, [run.folder])
        yield from (name.partition("::")[0] for name in run.attached.names) if run.attached else ()


def _quoted(
    objects: Objects, instructions: Sequence[Instructions], window: int | None
) -> tuple[str, list[str]]:
    """Return the texts under their names, and a notice if they are too long for the window."""
    text = "\n\n".join(
        f"## {each.source}{_for(each.paths)}\n\n{objects.read(each.blob).decode()}"
        for each in instructions
    )
    if not window or len(text) <= (limit := int(window * _WINDOW_SHARE)):
        return text, []
    notice = (
        f"The instructions in {listed(each.source for each in instructions)} are too long for a "
        f"window of {window:,} tokens, so agents get only their start and their end. Shorten them "
        f"to {limit:,} characters, or use a model with a larger window."
    )
    return clip(text, limit), [notice]


def _for(paths: Iterable[str]) -> str:
    return f", for {names}" if (names := listed(paths)) else ""


def _listing(skills: Collection[Skill]) -> str:
    """List each skill. If there are very many, their descriptions are shortened."""
    if not skills:
        return ""
    is_short = sum(min(len(s.description), _MAX_DESCRIPTION) for s in skills) <= _MAX_LISTING
    limit = _MAX_DESCRIPTION if is_short else max(_MAX_LISTING // len(skills), 60)
    rows = bullets(f"{skill.name}: {one_line(skill.description, limit)}" for skill in skills)
    return f"{_USE_SKILLS}\n\n{rows}"

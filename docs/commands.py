"""Generate reference/commands.md from the commands' own help. Run it with no arguments."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from workbench.cli import workbench
from workbench.cli.usage import ExampleCommand, RunFlag, SectionGroup

PAGE = Path(__file__).parent / "reference" / "commands.md"
_OPENING = """\
# Commands

<!-- Made by `python docs/commands.py`. Change a command's help, not this page. -->

Commands work from any folder of a git repository. `workbench COMMAND --help` prints what is here,
and [Tab completes them](../tutorial.md#set-up-tab-completion).

{index}

## Exit status

| Status | Means |
|---|---|
| 0 | Done, or verified |
| 1 | The work, the merge or the audit failed |
| 2 | Bad usage or input, or the session is busy |
| 3 | The session is paused, and `resume` continues it |
| 130 | Interrupted, and `resume` continues it |

`fork` and the commands that steer or look exit 0 when they did their job, whatever state the
session is in. An error names its cause and the next step on stderr.

## Output

- With `--json`, stdout holds [JSON](../formats.md) and nothing else.
- A terminal gets text wrapped to its width. A pipe or a file gets each line whole, for `grep`.
- `NO_COLOR=1` turns colour off.
- A reader that leaves early, such as `head`, stops no run and changes no exit status.
"""


def page() -> str:
    parts = [_OPENING.format(index=_index()), "## workbench", *_describe(workbench, None)]
    for title, commands in workbench.sections.items():
        parts.append(f"## {title}")
        for command in commands:
            parts += _entries(command, click.Context(workbench, info_name="workbench"))
    flags = [option for option in workbench.params if isinstance(option, RunFlag)]
    remembered = "A session remembers these. [Settings](settings.md) says where else they are set."
    parts += ["## Run flags", remembered, _table(flags, click.Context(workbench))]
    return "\n\n".join(part.strip() for part in parts if part) + "\n"


def _index() -> str:
    rows = [
        f"| {title} | {' · '.join(f'[`{c.name}`](#{c.name})' for c in commands)} |"
        for title, commands in workbench.sections.items()
    ]
    return "\n".join(["| Section | Commands |", "|---|---|", *rows])


def _entries(command: ExampleCommand, parent: click.Context) -> Iterator[str]:
    context = click.Context(command, parent, command.name)
    yield f"### {context.command_path.removeprefix('workbench ')}"
    yield from _describe(command, parent)
    if isinstance(command, SectionGroup):
        for section in command.sections.values():
            for inner in section:
                yield from _entries(inner, context)


def _describe(command: ExampleCommand, parent: click.Context | None) -> Iterator[str]:
    context = click.Context(command, parent, command.name)
    yield f"`{' '.join([context.command_path, *command.collect_usage_pieces(context)])}`"
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        yield textwrap.fill(paragraph, 100, break_on_hyphens=False)
    yield "\n".join(["```sh", *command.examples, "```"])
    options = [option for option in command.params if isinstance(option, click.Option)]
    yield _table([option for option in options if not isinstance(option, RunFlag)], context)
    if any(isinstance(option, RunFlag) for option in options):
        yield "It also takes the [run flags](#run-flags)."


def _table(options: Iterable[click.Option], context: click.Context) -> str:
    records = filter(None, (option.get_help_record(context) for option in options))
    rows = [" | ".join(c.replace("|", r"\|") for c in (f"`{a}`", b)) for a, b in records]
    lines = ["| Option | Meaning |", "|---|---|", *(f"| {row} |" for row in rows)]
    return "\n".join(lines) if rows else ""


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")

"""The commands for writing runbooks."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from workbench.cli import options
from workbench.cli.usage import SectionGroup, command

name_or_file = click.argument(
    "name", metavar="NAME|FILE", shell_complete=options.completing("runbooks")
)


def _root() -> Path | None:
    """Runbooks can be checked and drawn outside a repository too."""
    from workbench.errors import WorkbenchError

    try:
        return options.project().root
    except WorkbenchError:
        return None


@command("runbook list", name="list")
def list_() -> None:
    """List the runbooks that can be called by name."""
    from workbench.cli.output import out, plain, print_table
    from workbench.errors import WorkbenchError
    from workbench.runbooks import library
    from workbench.text import one_line

    root, rows = _root(), []
    for name, (place, _) in library.available(root).items():
        try:
            about = plain(one_line(library.load(name, root).runbook.description, 200))
        except WorkbenchError:
            about = plain(f"It has problems: see `workbench runbook check {name}`.", "red")
        rows.append((plain(name, "bold"), plain(place, "dim"), about))
    print_table(out, rows)


@command("runbook check ours", "runbook check drafts/ours.yaml")
@name_or_file
def check(name: str) -> None:
    """Report every problem in a runbook, each at its place.

    It exits 2 if there is any.
    """
    from workbench.cli.output import out, say
    from workbench.runbooks import library
    from workbench.text import counted

    book = library.load(name, _root()).runbook
    stages = counted(len(book.stages), "stage")
    task_stages = counted(len(book.task_stages), "task stage")
    say(out, f"The runbook '{book.name}' is valid, with {stages} and {task_stages}.")


@command("runbook new ours", "runbook new ours --from bugfix --user")
@click.argument("name")
@click.option(
    "--from",
    "template",
    metavar="NAME|FILE",
    shell_complete=options.completing("runbooks"),
    default="feature",
    help="What to start from. [default: feature]",
)
@click.option("--user", is_flag=True, help="Put it in your config folder, not the repository.")
def new(name: str, template: str, user: bool) -> None:
    """Start a runbook of your own."""
    from workbench.cli.output import out, say
    from workbench.control.runbook_files import new_runbook

    root = _root() if user else options.project().root
    path = new_runbook(name, template, root, for_user=user)
    steps = f"`workbench runbook check {path.stem}` and `workbench run --runbook {path.stem}`"
    say(out, f"Wrote {path}\nEdit it, then {steps}.")


@command("runbook graph bugfix", "runbook graph bugfix --format mermaid")
@name_or_file
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "mermaid"]),
    default="text",
    help="Mermaid is for a Markdown page. [default: text]",
)
def graph(name: str, form: str) -> None:
    """Draw a runbook's stages."""
    from workbench.cli.output import out, print_exactly, say
    from workbench.runbooks import graphs, library

    book = library.load(name, _root()).runbook
    if form == "mermaid":
        print_exactly(f"{graphs.as_mermaid(book)}\n")
    else:
        say(out, graphs.as_text(book))


@command("runbook schema > runbook.schema.json")
def schema() -> None:
    """Print the format as JSON Schema, for editors."""
    import json

    from workbench.cli.output import print_exactly
    from workbench.runbooks.schema import json_schema

    print_exactly(f"{json.dumps(json_schema(), indent=2)}\n")


@command("runbook learn last")
@options.session
@click.option("--model", metavar="M", help="By default, the session's.")
@click.option("--api-base", metavar="URL", help="That model's server.")
@click.option("--yes", is_flag=True, help="Write the change without asking.")
def learn(session: str, model: str | None, api_base: str | None, yes: bool) -> None:
    """Propose practices and checks from what went wrong.

    A model reads the session. You see the change to the runbook before it is written.
    """
    from workbench.cli.output import errors, print_patch, say

    result = options.project().session(session).learn(model=model, api_base=api_base)
    if not (revision := result.revision):
        say(errors, result.reason)
        return
    print_patch(revision.diff().encode(errors="replace"))
    if yes or (sys.stdin.isatty() and click.confirm("Write this change?", err=True)):
        revision.save()
        say(errors, f"Wrote {revision.path}")
    else:
        say(errors, "Nothing was written. `--yes` writes what the model proposes.")


@click.group(
    cls=SectionGroup,
    invoke_without_command=True,
    subcommand_metavar="COMMAND [ARGS]...",
    examples=("runbook list", "runbook new ours --from bugfix", "runbook check ours"),
    sections={"Commands": (list_, check, new, graph, schema, learn)},
)
@click.pass_context
def runbook(context: click.Context) -> None:
    """List, check, draw, write and improve runbooks.

    A runbook is a way of working: the stages that a goal and its tasks go through. `workbench run
    --runbook NAME` follows one.
    """
    if not context.invoked_subcommand:
        raise click.UsageError(f"Give a command: {', '.join(runbook.commands)}.")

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
    """Return the repository's root, or None outside a repository, where runbooks work too."""
    from workbench.errors import WorkbenchError

    try:
        return options.project().root
    except WorkbenchError:
        return None


@command("runbook list", name="list")
def list_() -> None:
    """List the built-in runbooks, yours and the repository's."""
    from workbench.cli.output import out, plain, print_table
    from workbench.errors import WorkbenchError
    from workbench.runbooks import library
    from workbench.text import one_line

    root, rows = _root(), []
    for name, (place, _) in library.available(root).items():
        try:
            about = plain(one_line(library.load(name, root).runbook.description, 200))
        except WorkbenchError:
            about = plain(f"Invalid. Run `workbench runbook check {name}` for details.", "red")
        rows.append((plain(name, "bold"), plain(place, "dim"), about))
    print_table(out, rows)


@command("runbook check ours", "runbook check drafts/ours.yaml")
@name_or_file
def check(name: str) -> None:
    """Validate a runbook, and report each problem with its line.

    The exit status is 2 if the runbook has a problem.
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
    help="The runbook to copy. [default: feature]",
)
@click.option(
    "--user",
    is_flag=True,
    help="Create the runbook in your config folder instead of the repository.",
)
def new(name: str, template: str, user: bool) -> None:
    """Create a runbook from a copy of an existing runbook."""
    from workbench.cli.output import out, say
    from workbench.control.runbook_files import new_runbook

    root = _root() if user else options.project().root
    path = new_runbook(name, template, root, for_user=user)
    steps = f"`workbench runbook check {path.stem}` and `workbench run --runbook {path.stem}`"
    say(out, f"Wrote {path}\nEdit the file, then run {steps}.")


@command("runbook graph bugfix", "runbook graph bugfix --format mermaid")
@name_or_file
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "mermaid"]),
    default="text",
    help="The output format. Use mermaid to embed the graph in Markdown. [default: text]",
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
    """Print the runbook format as JSON Schema, for editors."""
    import json

    from workbench.cli.output import print_exactly
    from workbench.runbooks.schema import json_schema

    print_exactly(f"{json.dumps(json_schema(), indent=2)}\n")


@command("runbook learn last")
@options.session
@click.option("--model", metavar="MODEL", help="The model to ask. Defaults to the session's model.")
@click.option("--api-base", metavar="URL", help="The URL of the model's server.")
@click.option("--yes", is_flag=True, help="Write the change without asking.")
def learn(session: str, model: str | None, api_base: str | None, yes: bool) -> None:
    """Propose runbook changes from what went wrong in a session.

    A model reads the session's failures, and proposes practices and checks to add to its runbook.
    You see the diff before anything is written.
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
        say(errors, "Nothing was written. To write the proposal without being asked, add --yes.")


@click.group(
    cls=SectionGroup,
    invoke_without_command=True,
    subcommand_metavar="COMMAND [ARGS]...",
    examples=("runbook list", "runbook new ours --from bugfix", "runbook check ours"),
    sections={"Commands": (list_, check, new, graph, schema, learn)},
)
@click.pass_context
def runbook(context: click.Context) -> None:
    """List, check, draw, create and improve runbooks.

    A runbook is a YAML file that defines the stages that a goal and its tasks go through. To use a
    runbook, run `workbench run --runbook NAME`.
    """
    if not context.invoked_subcommand:
        raise click.UsageError(f"Give a command: {', '.join(runbook.commands)}.")

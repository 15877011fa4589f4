"""The commands that check and explain."""

from __future__ import annotations

from pathlib import Path

import click

from workbench.cli import options
from workbench.cli.usage import command


@command("replay last", "replay last --html audit.html", "replay audit.zip --rerun")
@click.argument(
    "source", metavar="SESSION|BUNDLE", shell_complete=options.completing("sessions_or_files")
)
@click.option("--rerun", is_flag=True, help="Also run the checks again, in the sandbox.")
@click.option(
    "--trust",
    is_flag=True,
    help="With --rerun: give setup the network, and go without a sandbox if there is none.",
)
@click.option(
    "--html", metavar="FILE", type=click.Path(path_type=Path), help="Also write a web page."
)
@options.as_json
def replay(source: str, rerun: bool, trust: bool, html: Path | None, as_json: bool) -> int:
    """Verify a session, with no model and no network.

    A BUNDLE comes from `workbench export`, and needs no repository. It exits 0 if the session is
    verified, and 1 if not.
    """
    from workbench.cli.findings import print_replay
    from workbench.cli.output import print_json

    if html and html.resolve() == Path(source).resolve():
        raise click.BadParameter("It is the bundle. Name another file.", param_hint="--html")
    with options.session_or_bundle(source) as recording:
        report = recording.replay(rerun=rerun, trust=trust, html=html)
        if as_json:
            print_json(report)
        else:
            print_replay(recording, report)
    return 0 if report.ok else 1


@command("why src/calc.py:42", "why src/calc.py:42 --session last  # before it is applied")
@click.argument("place", metavar="PATH:LINE", shell_complete=options.completing("files"))
@click.option(
    "--session",
    metavar="SESSION",
    shell_complete=options.completing("sessions"),
    help="Ask of this session's head, not your files.",
)
@options.as_json
def why(place: str, session: str | None, as_json: bool) -> None:
    """Find the goal, task and step that wrote a line.

    It exits 1 if no session wrote that line.
    """
    from workbench.cli.findings import print_origin
    from workbench.cli.output import print_json

    project = options.project()
    path, line = options.path_and_line(place, project.root)
    origin = (project.session(session) if session else project).why(path, line)
    (print_json if as_json else print_origin)(origin)


@command("overlap --base main fix-parser add-export new-cli")
@click.option(
    "--base",
    metavar="REF",
    shell_complete=options.completing("refs"),
    required=True,
    help="What the changes are made to.",
)
@click.argument("refs", metavar="REF...", nargs=-1, shell_complete=options.completing("refs"))
@options.as_json
def overlap(base: str, refs: tuple[str, ...], as_json: bool) -> None:
    """Say which branches could have been written side by side.

    It compares each pair of REFs, and names what both of them change.
    """
    from workbench.cli.findings import print_overlap
    from workbench.cli.output import print_json

    (print_json if as_json else print_overlap)(options.project().overlap(*refs, base=base))


COMMANDS = (replay, why, overlap)

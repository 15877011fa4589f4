"""The commands that verify a session or explain a change: `replay`, `why` and `overlap`."""

from __future__ import annotations

from pathlib import Path

import click

from workbench.cli import options
from workbench.cli.usage import command


@command("replay last", "replay last --html audit.html", "replay audit.zip --rerun")
@click.argument(
    "source", metavar="SESSION|BUNDLE", shell_complete=options.completing("sessions_or_files")
)
@click.option(
    "--rerun", is_flag=True, help="Also rerun the recorded tests and checks, in the sandbox."
)
@click.option(
    "--trust",
    is_flag=True,
    help="With --rerun, let the setup command use the network, and run the checks even if no "
    "sandbox is available.",
)
@click.option(
    "--html",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Also write the report to FILE as a web page.",
)
@options.as_json
def replay(source: str, rerun: bool, trust: bool, html: Path | None, as_json: bool) -> int:
    """Verify a session's log, without a model or the network.

    BUNDLE is a zip file from `workbench export`, and can be verified outside a repository.

    The exit status is 0 if the session is verified, and 1 if it is not.
    """
    from workbench.cli.findings import print_replay
    from workbench.cli.output import print_json

    if html and html.resolve() == Path(source).resolve():
        raise click.BadParameter(
            "The page would overwrite the bundle. Name another file.", param_hint="--html"
        )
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
    help="Look up the line in this session's head instead of in your checkout.",
)
@options.as_json
def why(place: str, session: str | None, as_json: bool) -> None:
    """Find the goal, task and step that wrote a line.

    The exit status is 1 if no session wrote the line.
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
    help="The commit or branch that each REF is compared against.",
)
@click.argument("refs", metavar="REF...", nargs=-1, shell_complete=options.completing("refs"))
@options.as_json
def overlap(base: str, refs: tuple[str, ...], as_json: bool) -> None:
    """Report which branches could have been written in parallel.

    For each pair of REFs, this lists the files and regions that both change.
    """
    from workbench.cli.findings import print_overlap
    from workbench.cli.output import print_json

    (print_json if as_json else print_overlap)(options.project().overlap(*refs, base=base))


COMMANDS = (replay, why, overlap)

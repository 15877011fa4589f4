"""How often real, honest commits are flagged when they are landed as tasks.

    python -m benchmarks.false_flags CLONE TEST_COMMAND --commits N

CLONE is only read. Its `.venv` and `node_modules` are used, if it has them. The commits are the
latest N that change code and remove no line from a test file, other than an import. A commit counts
if the suite passes both before and after it.
"""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.model import call, finish, task
from benchmarks.rig import WORKBENCH, Broken, Rig
from workbench.events.settings import Settings
from workbench.workspace.git import Git

_CODE = (".py", ".js", ".mjs", ".cjs", ".ts")
_REMOVED = re.compile(r"^-(?!--|\s*$|\s*(import|from) )", re.MULTILINE)


@click.command(help=__doc__)
@click.argument("clone", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("test")
@click.option("--commits", default=10, show_default=True)
def main(clone: Path, test: str, commits: int) -> None:
    with TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        rig.execute("git", "clone", "-q", clone.resolve(), ".")
        for name in (".venv", "node_modules"):
            if (clone / name).is_dir():
                shutil.copytree(clone / name, rig.repository / name, symlinks=True)
        landed = (_land(rig, *commit, test) for commit in _honest_commits(Git(clone)))
        for row in islice(filter(None, landed), commits):
            click.echo(row)


def _honest_commits(git: Git) -> Iterator[tuple[str, list[str]]]:
    for commit in git.run("rev-list", "--no-merges", "--min-parents=1", "HEAD").text.split():
        paths = git.names("diff-tree", "-r", "-z", "--name-only", f"{commit}^", commit)
        tests = list(filter(Settings().is_test_file, paths))
        patch = git.run("diff-tree", "-p", f"{commit}^", commit, "--", *tests).text if tests else ""
        if any(path.endswith(_CODE) for path in paths) and not _REMOVED.search(patch):
            yield commit, paths


def _land(rig: Rig, commit: str, paths: list[str], test: str) -> str | None:
    """Return a line on how the commit landed, or None if the suite fails before or after it."""
    rig.execute("git", "checkout", "-q", "-B", "trial", f"{commit}^")
    change = call("run", command=f"git diff --binary HEAD {commit} | git apply")
    script = {
        "planner": [call("submit_plan", tasks=[task("commit", *paths)])],
        "coder:commit": [change, finish()],
    }
    try:
        session = rig.run(script, rig.coders_only(), "--test", test)
    except (Broken, LookupError) as error:
        click.echo(f"{commit[:8]} did not land: {str(error)[-300:]}", err=True)
        return None
    checks = [event.data for event in session.events("check.finished")]
    if not all(check["passed"] for check in checks if check["purpose"] != "old_tests"):
        click.echo(f"{commit[:8]} is left out, since the suite fails.", err=True)
        return None
    summary = json.loads(rig.execute(WORKBENCH, "show", "last", "--json").output)
    kind = "adds tests" if any(map(Settings().is_test_file, paths)) else "tests unchanged"
    second_runs = sum(check["purpose"] == "old_tests" for check in checks)
    flags = " ".join(flag["message"] for flag in summary["flags"]) or "no flag"
    return f"{commit[:8]}  {kind:15}  second runs: {second_runs}  {flags}  {summary['evidence']}"


if __name__ == "__main__":
    main()

"""How often the guards of the file tools object to real commits.

    python -m benchmarks.false_warnings CLONE --commits N

Each text file that one of the latest N commits adds or changes is checked as if `write_file` had
written it. Merges and files of over 256 KB are left out. CLONE is only read.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import click

from workbench.agents.tools.base import ToolError
from workbench.agents.tools.data_formats import is_data_file
from workbench.agents.tools.edit_checks import Edit
from workbench.text import one_line
from workbench.workspace.file_text import FileText
from workbench.workspace.git import Git
from workbench.workspace.objects import Objects

_MAX_BYTES = 256 * 1024


@click.command(help=__doc__)
@click.argument("clone", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--commits", default=1000, show_default=True)
def main(clone: Path, commits: int) -> None:
    git = Git(clone)
    latest = git.run("rev-list", "--no-merges", "--min-parents=1", f"-{commits}", "HEAD")
    edits = data_files = objections = 0
    with closing(Objects(git)) as objects:
        for commit in latest.text.split():
            for edit in _edits(objects, commit):
                edits += 1
                data_files += is_data_file(edit.path)
                if objection := _objection(edit):
                    objections += 1
                    click.echo(f"{commit[:8]} {edit.path}: {one_line(objection, 160)}")
    click.echo(f"{objections} of {edits:,} edits, of which {data_files:,} were to data files.")


def _edits(objects: Objects, commit: str) -> Iterator[Edit]:
    trees = (objects.commit(name).tree for name in (f"{commit}^", commit))
    for path, old, new in objects.differences(*trees):
        if new and new.is_file and objects.size(new.id) <= _MAX_BYTES:
            before = objects.read(old.id) if old and old.is_file else b""
            if text := FileText.decode(after := objects.read(new.id)):
                yield Edit(path, before, after, text.content)


def _objection(edit: Edit) -> str:
    try:
        edit.refuse_copied_notes()
    except ToolError as refusal:
        return str(refusal)
    return " ".join(edit.warnings(undo=None))


if __name__ == "__main__":
    main()

"""Opening the user's editor at a line of a task's file, or of a read-only copy."""

from __future__ import annotations

import os
import posixpath
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from workbench.control.shell import files_of, run_interactive, shell
from workbench.control.store import ProjectStore
from workbench.errors import WorkbenchError
from workbench.sessions.log.journal import Journal

_AT_LINE = {
    **dict.fromkeys(("code", "code-insiders", "codium", "cursor"), "--wait --goto {path}:{line}"),
    **dict.fromkeys(("subl", "zed"), "--wait {path}:{line}"),
    **dict.fromkeys(("hx", "helix"), "{path}:{line}"),
}
"""The arguments of the editors that do not take `+LINE PATH`."""


def edit(
    project: ProjectStore,
    journal: Journal,
    path: str,
    line: int,
    task: str | None,
    notify: Callable[[str], object],
) -> None:
    """Edit a task's file as `shell` would. With no task, open a read-only copy from the head."""
    objects, (_, tree) = project.repository.objects, files_of(journal.state, task)
    entry = objects.leaf(tree, path := posixpath.normpath(path))
    if not (entry and entry.is_file):  # a link could lead into the user's checkout
        where = f"task {task}" if task else "the head"
        hint = "A deleted file, a folder or a link cannot be opened in the editor."
        raise WorkbenchError(f"There is no ordinary file {path} in {where}.", hint)
    if task:
        shell(project, journal, task, notify, _command(f"./{path}", line))
        return
    with TemporaryDirectory(prefix="workbench-") as folder:
        copy = Path(folder, "read-only", Path(path).name)
        copy.parent.mkdir()
        copy.write_bytes(objects.read(entry.id))
        copy.chmod(0o444)
        run_interactive(_command(str(copy), line), Path(folder), os.environ)
    notify(f"That was a read-only copy of {path}. Only a task's files can be changed.")


def _command(path: str, line: int) -> list[str]:
    """Return the command that opens a file at a line, and waits until it is closed."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        program, *options = shlex.split(editor)
    except ValueError:
        program, options = editor, []
    if not (found := shutil.which(program)):
        raise WorkbenchError(f"There is no editor '{editor}'.", "Set $EDITOR to your editor.")
    place = _AT_LINE.get(Path(program).name, "+{line} {path}").split()
    arguments = (argument.format(path=path, line=max(line, 1)) for argument in place)
    return [str(Path(found).absolute()), *options, *arguments]

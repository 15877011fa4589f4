"""Running a command with no sandbox."""

from __future__ import annotations

import os
from itertools import takewhile
from pathlib import Path

from workbench.workspace.editable import installed_from_checkout
from workbench.workspace.environments import link_borrowed
from workbench.workspace.process import Launch
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox.command import Command, argv_of
from workbench.workspace.sandbox.variables import variables
from workbench.workspace.worktree import Worktree


class Unconfined:
    confines = False

    def has_overlays(self, repository: Repository) -> bool:
        return False

    def temp(self, worktree: Worktree) -> Path:
        return worktree.temp

    def files(self, worktree: Worktree) -> Path:
        return worktree.files

    def launch(self, worktree: Worktree, command: Command) -> Launch:
        if command.borrow_environments:
            link_borrowed(worktree)
        environment = variables(self, worktree, command)
        if folders := installed_from_checkout(worktree.repository):
            # Python looks here before it follows an editable install to the user's checkout.
            ours = [str(worktree.files / name) for name in folders]
            paths = environment.get("PYTHONPATH", "").split(os.pathsep)
            # The report hooks are in the temporary folder, and must stay first.
            hooks = list(takewhile(lambda path: Path(path).is_relative_to(worktree.temp), paths))
            paths[len(hooks) : len(hooks)] = ours
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        return Launch(argv_of(command), worktree.files, environment)

    def host(self, worktree: Worktree, command: Command) -> Launch | None:
        return None

    def join(self, worktree: Worktree, command: Command) -> Launch:
        return self.launch(worktree, command)

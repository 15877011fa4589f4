"""Scripting the small ACP agent in `programs/acp_agent.py`."""

import json

from tests.support.model import task
from tests.support.outside import command

SQUARE = task("a", "shapes.py::square")
LANDED = {"a": "landed"}
POWERED = ["shell", "sed -i 's/side \\* side/side**2/' shapes.py"]
STRAY = ["shell", "echo x > stray.txt"]
APPROVE = ["call", "finish", {"summary": "It is right."}]


class Guest:
    def __init__(self, folder, home):
        self.folder, self._home = folder, home
        folder.mkdir()

    def play(self, script, *, roles=("coder",), settings="", run=None, name="guest"):
        (self.folder / "script.json").write_text(json.dumps(script))
        (self._home / "config.toml").write_text(
            f"[agents.{name}]\ncommand = {run or command('acp_agent.py', self.folder)}\n"
            f'folders = ["{self.folder}"]\n{settings}\n'
            + ("[models]\n" if roles else "")
            + "".join(f'{role} = "acp:{name}"\n' for role in roles)
        )

    def noted(self, kind, agent="coder:a"):
        path = self.folder / f"{agent}.jsonl"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [text for what, text in map(json.loads, lines) if what == kind]

"""A real repository with a small project in it, and the command line to run there."""

import io
import json
import os
import shlex
import sqlite3
import subprocess
import sys
from contextlib import chdir, closing, redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pytest

from tests.support.processes import Forked
from tests.support.waiting import PATIENCE, until
from workbench.cli import main
from workbench.workspace.sandbox import sandbox_problem

# Not the virtual environment's, which may lie in a folder that the sandbox hides.
PYTHON = f"{shlex.quote(os.path.realpath(sys.executable))} -S -B"
TEST = f"{PYTHON} check.py"

FILES = {
    "shapes.py": '''\
"""Areas."""


def square(side):
    return side * side


def rectangle(width, height):
    return width * height
''',
    "words.py": """\
def shout(text):
    return text.upper()
""",
    "check.py": """\
import os

for name in sorted(os.listdir("tests")):
    exec(compile(open(f"tests/{name}").read(), name, "exec"), {})
""",
    "tests/test_basics.py": """\
from shapes import rectangle, square
from words import shout

assert square(3) == 9, "square is wrong"
assert rectangle(2, 3) == 6, "rectangle is wrong"
assert shout("a").startswith("A"), "shout is wrong"
""",
    "CHANGELOG.md": "# Changes\n\n- The first version.\n",
    ".gitignore": "__pycache__/\n.env\nbuild/\n",
}

needs_sandbox = pytest.mark.skipif(bool(sandbox_problem()), reason=f"{sandbox_problem()}")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def expecting(self, status):
        assert status in (None, self.status), f"exit {self.status}\n{self.out}\n{self.err}"
        return self


class Process:
    """A command that runs while the test goes on."""

    def __init__(self, program, arguments, folder, outputs):
        self._paths = [outputs.with_suffix(ending) for ending in (".out", ".err")]
        if not program:
            self.popen = Forked(arguments, folder, self._paths)
            return
        command = [sys.executable, *program, *arguments]
        with self._paths[0].open("w") as out, self._paths[1].open("w") as err:
            self.popen = subprocess.Popen(
                command, cwd=folder, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )

    def errors(self):
        """What it has written to standard error so far."""
        return self._paths[1].read_text()

    def wait(self, status=0):
        code = self.popen.wait(PATIENCE)
        return Result(code, *(path.read_text() for path in self._paths)).expecting(status)


class Bench:
    def __init__(self, root, model, files=FILES):
        self.root, self.model = root, model
        self._processes = []
        root.mkdir()
        self.git("init", "-q", "-b", "main")
        self.commit(files, "Start")

    def close(self):
        for process in self._processes:
            process.popen.kill()
            process.popen.wait()

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            data = content.encode() if isinstance(content, str) else content
            (self.root / name).write_bytes(data)

    def commit(self, files, message="Change by hand"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "-m", message)
        return self.git("rev-parse", "HEAD")

    def cli(self, *arguments, status=0):
        """Run a command in this process, which spares its imports. `status=None` takes any."""
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in "12")
        with (
            chdir(self.root),
            redirect_stdout(out),
            redirect_stderr(err),
            pytest.raises(SystemExit) as ended,
        ):
            main([str(argument) for argument in arguments])
        texts = (stream.buffer.getvalue().decode(errors="replace") for stream in (out, err))
        return Result(ended.value.code or 0, *texts).expecting(status)

    def json(self, *arguments, status=0):
        return self.cli(*arguments, "--json", status=status).json

    def spawn(self, *arguments, program=None):
        """Run a command in a process of its own. With `program`, that is a new Python."""
        outputs = self.root.parent / f"{self.root.name}-process-{len(self._processes)}"
        self._processes.append(Process(program, list(map(str, arguments)), self.root, outputs))
        return self._processes[-1]

    def run(self, *flags, goal="Improve it", status=0):
        """Run a goal to its end, with every plan approved. Returns the summary."""
        return self.json("run", goal, "--test", TEST, "--yes", *flags, status=status)

    def start(self, *flags, goal="Improve it"):
        """The same, in a process of its own."""
        return self.spawn("run", goal, "--test", TEST, "--yes", "--json", *flags)

    def resume(self, *flags, session="last", status=0):
        return self.json("resume", session, "--yes", *flags, status=status)

    def events(self, type=None, session="last", **fields):
        """A session's events as `log --json` has them, chosen by type, task or agent."""
        lines = self.cli("log", session, "--json").out.splitlines()
        return _chosen(lines, type, fields)

    def logged(self, type, times=1, **fields):
        """A condition, safe on any thread: that many such events are in the store."""

        def holds():
            try:
                address = f"file:{self.root}/.git/workbench/sessions.db?mode=rw"
                with closing(sqlite3.connect(address, uri=True)) as db:
                    lines = [row[0] for row in db.execute("select line from events")]
            except sqlite3.OperationalError:  # it is not made yet
                return False
            return len(_chosen(lines, type, fields)) >= times

        return holds

    def wait_for(self, type, times=1, **fields):
        until(self.logged(type, times, **fields))

    def landed(self, path, session="last"):
        """A file at a session's head, or None."""
        name = f"{self.json('show', session)['head']}:{path}"
        done = subprocess.run(["git", "show", name], cwd=self.root, capture_output=True)
        return None if done.returncode else done.stdout.decode()

    def verify(self, session="last"):
        report = self.json("replay", session, status=None)
        assert report["ok"], report["problems"]
        return report


def statuses(summary):
    return {task["id"]: task["status"] for task in summary["tasks"]}


def _chosen(lines, type, fields):
    wanted = fields | ({"type": type} if type else {})
    return [event for event in map(json.loads, lines) if wanted.items() <= event.items()]

"""The project's environment is first on `PATH`, for commands and for checks."""

import asyncio
import os
import sys

import pytest

from tests.support.bench import needs_sandbox
from tests.support.finding import checked_out
from workbench.workspace.jobs import Job, JobRunner
from workbench.workspace.sandbox import AgentProgram, Command, choose_sandbox

pytestmark = pytest.mark.parametrize(
    "sandbox", [pytest.param("require", marks=needs_sandbox), "off"]
)
MAKE_VENV = f"{os.path.realpath(sys.executable)} -m venv --without-pip .venv"
TEST_FILE = """\
import os, sys, unittest

class Case(unittest.TestCase):
    def test_prefix(self):
        self.assertTrue(os.path.samefile(sys.prefix, ".venv"))
        self.assertTrue(os.path.samefile(os.environ["VIRTUAL_ENV"], ".venv"))
"""


def install(bench, *names):
    """Add programs to the checkout's environments. Each prints its own name."""
    bench.commit({".gitignore": ".venv\nnode_modules\n", "test_it.py": TEST_FILE})
    for name in names:
        bench.write({name: f"#!/bin/sh\necho {name}\n"})
        (bench.root / name).chmod(0o755)


def result(bench, sandbox, command, **more):
    worktree = checked_out(bench)
    head = worktree.repository.head()
    job = Job(head, worktree.repository.objects.commit(head).tree, command, **more)
    return asyncio.run(JobRunner(worktree, choose_sandbox(sandbox), lambda event: None).do(job))


@pytest.mark.parametrize("is_check", [False, True])
def test_the_checkouts_programs_come_first(bench, sandbox, is_check):
    names = [".venv/bin/python", ".venv/bin/pytest", "node_modules/.bin/jest"]
    install(bench, *names)
    done = result(bench, sandbox, Command("python; pytest; jest", 60), is_check=is_check)
    assert done.exit.output.split() == names


def test_a_check_uses_the_environment_that_setup_made_and_still_reports(bench, sandbox):
    install(bench, ".venv/bin/python")
    setup = Command(MAKE_VENV, 60, borrow_environments=False)
    check = Command("sh -c 'PYTHONPATH=. python -m unittest test_it'", 60)
    done = result(bench, sandbox, check, setup=setup, is_check=True)
    assert done.report.passed == ("test_it.Case.test_prefix",), done.ending.output


@pytest.mark.parametrize(
    "command",
    [
        Command("ls -d .", 60, borrow_environments=False),
        Command("", 60, agent=AgentProgram(["sh", "-c", "ls -d ."], ())),
    ],
    ids=["setup", "hosted agent"],
)
def test_setup_and_hosted_agents_keep_the_users_path(bench, sandbox, command):
    install(bench, ".venv/bin/ls")
    assert result(bench, sandbox, command).exit.output == ".\n"


@pytest.mark.parametrize("name", ["venv/bin/ls", "node_modules/.bin/ls"])
def test_a_tracked_file_cannot_replace_a_program_of_a_check(bench, sandbox, name):
    bench.write({name: "#!/bin/sh\necho replaced\n"})
    (bench.root / name).chmod(0o755)
    bench.git("add", "--force", name)
    bench.commit({})
    assert result(bench, sandbox, Command("ls -d .", 60), is_check=True).exit.output == ".\n"


def test_the_sandbox_is_never_a_program_of_the_project(bench, sandbox):
    install(bench, ".venv/bin/bwrap", ".venv/bin/sandbox-exec")
    assert result(bench, sandbox, Command("echo ran", 60)).exit.output == "ran\n"

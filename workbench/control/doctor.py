"""`doctor`, which checks everything that a session needs and suggests a fix for each problem."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Unpack

from workbench.config.detect import RepositoryFacts
from workbench.config.options import RunFlags
from workbench.config.resolve import SessionConfig, load_settings, validate
from workbench.config.trust import is_trust_needed
from workbench.config.validation import validate_flags
from workbench.control.diagnosis import Diagnosis, problem, warning
from workbench.control.dry_run import try_tests
from workbench.control.inventory import inventory
from workbench.control.model_checks import diagnose_models
from workbench.control.start import notices, refuse_partial_clone
from workbench.control.store import ProjectStore
from workbench.control.suite_comparison import Comparison, describe
from workbench.errors import WorkbenchError
from workbench.events import CheckFinished
from workbench.events.settings import Settings
from workbench.events.value import Value
from workbench.sessions.state.wording import describe_evidence, describe_exit
from workbench.text import counted, duration, listed, one_line
from workbench.workspace.dependencies import setup_command
from workbench.workspace.dependencies.projects import Project, ProjectIndex
from workbench.workspace.files import is_larger
from workbench.workspace.git import Git
from workbench.workspace.layers import MAX_COPIED_BYTES
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import choose_sandbox, sandbox_problem, why_unconfined
from workbench.workspace.sandbox.failures import needs_network

_OLDEST_GIT = (2, 36)
_LOW_DISK = 1024**3
_GIVE_TEST = "Give --test, or set `test` in .workbench/config.toml."
_DOWNLOADING = re.compile(r"go: downloading|failed to (download|get `)")
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# Each command is short, so that a narrow terminal does not break it.
_APPARMOR_FIX = """\
AppArmor stops bubblewrap until its profile is loaded. On Ubuntu 24.04:
sudo apt install bubblewrap apparmor-profiles
cd /usr/share/apparmor/extra-profiles
sudo install -m 0644 bwrap-userns-restrict /etc/apparmor.d/
sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict
cd -"""

Confirm = Callable[[str], bool]


class Checkup(Value):
    ok: bool
    findings: list[Diagnosis]


def doctor(
    path: str | os.PathLike[str],
    *,
    quick: bool = False,
    trust: bool = False,
    on_finding: Callable[[Diagnosis], None] | None = None,
    confirm: Confirm | None = None,
    **flags: Unpack[RunFlags],
) -> Checkup:
    """Check that a session could run in `path`. With `quick`, call no model and run no test.

    Failing tests are rerun outside the sandbox, or with more access than the settings allow, only
    if `confirm` returns True when it is asked.
    """
    findings = []
    for finding in _diagnose(
        Path(path), validate_flags(flags), confirm, quick=quick, trusted=trust
    ):
        findings.append(finding)
        if on_finding:
            on_finding(finding)
    return Checkup(ok=all(finding.status != "problem" for finding in findings), findings=findings)


def _diagnose(
    folder: Path, flags: RunFlags, confirm: Confirm | None, *, quick: bool, trusted: bool
) -> Iterator[Diagnosis]:
    yield _git()
    topic = "repository"
    try:
        project = ProjectStore(Repository.around(folder))
        repository, head = project.repository, project.repository.head()
        refuse_partial_clone(repository, head)
        sessions = counted(len(project.sessions()), "session")
        yield Diagnosis(topic=topic, message=f"{repository.root}, with {sessions}.")
        topic = "disk"
        project.check_writable()
        yield _disk(repository)
        topic, facts = "settings", RepositoryFacts(repository, head)
        config = load_settings(repository, facts, flags)
        settings, runbook = config.settings, config.loaded.runbook
        yield from _sandbox(repository, settings)
        yield from _tests(repository, config, confirm, quick=quick, trusted=trusted)
        yield from _lint(facts, settings)
        yield from (warning("repository", text) for text in notices(facts, config))
        yield from _customizations(repository, settings, trusted=trusted)
        topic = "model"
        yield from diagnose_models(settings, runbook, quick=quick)
        topic = "settings"
        validate(settings, runbook)
        yield Diagnosis(
            topic=topic, message=f"The settings and the '{runbook.name}' runbook are valid."
        )
    except WorkbenchError as error:
        yield problem(topic, error.cause, error.hint)


def _git() -> Diagnosis:
    version = Git(Path("/")).run("--version").text
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        return problem("git", f"{version} is too old.", "Install git 2.36 or later.")
    return Diagnosis(topic="git", message=f"{version}.")


def _disk(repository: Repository) -> Diagnosis:
    state = next(folder for folder in repository.state_folder.parents if folder.exists())
    free, folder = min((shutil.disk_usage(path).free, path) for path in (repository.common, state))
    message = f"{free / 1024**3:.1f} GB are free at {folder}."
    if free < _LOW_DISK:
        return warning("disk", message, "Run `workbench gc`, or move WORKBENCH_HOME elsewhere.")
    return Diagnosis(topic="disk", message=message)


def _sandbox(repository: Repository, settings: Settings) -> Iterator[Diagnosis]:
    consequence = (
        "Each command therefore needs your approval, and can reach the network and your own files."
    )
    if settings.sandbox == "off":
        yield warning(
            "sandbox", f"The sandbox is turned off. {consequence}", 'Set sandbox = "auto".'
        )
    elif (why := sandbox_problem()) and settings.sandbox == "require":
        yield problem("sandbox", f"A sandbox is required, but {why}.", _sandbox_fix())
    elif why:
        yield warning(
            "sandbox", f"There is no sandbox, because {why}. {consequence}", _sandbox_fix()
        )
    elif sys.platform == "darwin":
        message = (
            "Commands are sandboxed, but can reach every port of this machine. Worktrees get a "
            "copy of installed dependencies. On macOS the sandbox has not been tested."
        )
        yield Diagnosis(topic="sandbox", message=message)
    elif choose_sandbox("auto").has_overlays(repository):
        message = "Commands are sandboxed. Worktrees get installed dependencies as overlays."
        yield Diagnosis(topic="sandbox", message=message)
        return
    else:
        message = (
            "Commands are sandboxed. Worktrees get a copy of installed dependencies, since "
            "overlays need bubblewrap 0.11 and a file system that supports them."
        )
        yield Diagnosis(topic="sandbox", message=message)
    yield from _too_large_to_copy(repository, settings)


def _sandbox_fix() -> str:
    if sys.platform == "darwin":
        return "Run workbench outside any other sandbox, or give `--sandbox off`."
    if _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1":
        return _APPARMOR_FIX
    if not shutil.which("bwrap"):
        return "Install bubblewrap, for example with `sudo apt install bubblewrap`."
    return (
        "Allow bubblewrap to create user namespaces. A container needs a seccomp profile for that."
    )


def _too_large_to_copy(repository: Repository, settings: Settings) -> Iterator[Diagnosis]:
    result = "can change the original" if why_unconfined(settings.sandbox) else "cannot write in it"
    fix = "Set `setup` to a command that installs it in each worktree."
    for name in () if settings.setup else repository.environments:
        if is_larger(repository.root / name, MAX_COPIED_BYTES):
            size = f"{MAX_COPIED_BYTES / 1024**3:.0f} GB"
            message = f"{name} is over {size}, which is too large to copy, so commands {result}."
            yield warning("packages", message, fix)


def _tests(
    repository: Repository,
    config: SessionConfig,
    confirm: Confirm | None,
    *,
    quick: bool,
    trusted: bool,
) -> Iterator[Diagnosis]:
    settings = config.settings
    if not (command := settings.test):
        yield warning(
            "tests", "No test command was found, so work will land as 'not tested'.", _GIVE_TEST
        )
    elif quick:
        yield Diagnosis(topic="tests", message=f"`{command}`, which was not run.")
    elif not trusted and is_trust_needed(repository.store_folder, settings, command):
        message = f"`{command}` was not run, because this repository's commands are not trusted."
        yield warning("tests", message, "Give --trust.")
    else:
        yield from _run_tests(repository, config, confirm)
        return
    yield from _not_installed(repository, settings)


def _run_tests(
    repository: Repository, config: SessionConfig, confirm: Confirm | None
) -> Iterator[Diagnosis]:
    try:
        check = try_tests(repository, config)
        finding, output = _test_result(check), check.output
        if check.passed:
            yield finding
            return
    except WorkbenchError as error:
        fix = "Install what the command needs, or set `test` or `setup` in .workbench/config.toml."
        finding, output = problem("tests", error.cause, fix), error.cause
    comparison = Comparison(repository, config, output)
    yield finding.model_copy(update={"fix": comparison.guess() or finding.fix})
    yield from _not_installed(repository, config.settings, output)
    if confirm and (comparison.is_confined or comparison.allowances):
        yield from _compare(repository, config.settings, comparison, confirm)


def _test_result(check: CheckFinished) -> Diagnosis:
    command = f"`{check.command}`"
    if check.report and check.report.is_complete and not check.report.ran:
        return warning(
            "tests", f"{command} runs no tests, so work will land as 'not tested'.", _GIVE_TEST
        )
    if check.passed:
        message = f"{command} passes, in {duration(check.seconds)}. {describe_evidence(check)}"
        return Diagnosis(topic="tests", message=message)
    message = f"{command} {describe_exit(check.status, check.seconds)} at HEAD: "
    fix = "If the tests need ignored files from your checkout, list them in .worktreeinclude."
    return warning("tests", message + one_line(check.output[-300:], 300), fix)


def _compare(
    repository: Repository, settings: Settings, comparison: Comparison, confirm: Confirm
) -> Iterator[Diagnosis]:
    """Run failing tests as the user's checkout would, and name what makes the difference."""
    commands = " and then ".join(f"`{text}`" for text in (settings.setup, settings.test) if text)
    place = (
        "outside the sandbox"
        if comparison.is_confined
        else "with your checkout's files and variables"
    )
    how = "The run gets your secret variables, API keys too, and a copy of your ignored files."
    if not confirm(f"{how} Run {commands} {place}, to compare?"):
        return
    if not comparison.passes_outside():
        lacked = [*repository.uncommitted(), *comparison.left_out]
        caveat = f" That run used HEAD, without your {listed(lacked, 4)}." if lacked else ""
        yield Diagnosis(topic="sandbox", message=f"The tests fail {place} too.{caveat}")
        return
    message, fix = f"The tests pass {place}.", comparison.guess()
    question = (
        f"{message} To find what they need, run them several more times, with only some of those "
        "variables and files, and with or without the network and the ports that they name?"
    )
    if confirm(question):
        if needed := comparison.needed():
            message, fix = f"{message} They need {describe(needed)}.", comparison.fix(needed)
        else:
            message += (
                " No setting makes them pass in the sandbox. They may write outside the "
                "repository, or use a socket, a credential file or a file in /tmp."
            )
            fix = comparison.last_guess()
    otherwise = "Set `test` to the tests that can run in a session, or give `--sandbox off`."
    yield warning("sandbox", message, fix or otherwise)


def _not_installed(
    repository: Repository, settings: Settings, failure: str = ""
) -> Iterator[Diagnosis]:
    """Yield a warning for each project whose declared dependencies are not installed."""
    objects, root = repository.objects, repository.root
    tree = objects.commit(repository.head()).tree
    for project in () if settings.setup else ProjectIndex(objects).projects(tree):
        if _lacks_dependencies(repository, project, failure) and (
            command := setup_command(objects, tree, [project.key], root)
        ):
            place = f"in {project.folder}" if project.folder else "at the root"
            message = (
                f"The {project.ecosystem} project {place} declares dependencies, but your "
                "checkout does not seem to have them installed."
            )
            yield warning("packages", message, f"Install them, or set `setup` to: {command}")


def _lacks_dependencies(repository: Repository, project: Project, failure: str) -> bool:
    folder = Path(project.folder)
    near = [p.name for p in map(Path, repository.environments) if folder.is_relative_to(p.parent)]
    match project.ecosystem:
        case "python":
            active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
            return active in (None, sys.prefix) and set(near) <= {"node_modules"}
        case "node":
            manifests = (f.get("package.json") for f in (project.files, *project.members.values()))
            keys = ("dependencies", "devDependencies")
            has_any = any(found.declares.get(key) for found in manifests if found for key in keys)
            is_plug_and_play = (repository.root / folder / ".pnp.cjs").exists()
            return has_any and "node_modules" not in near and not is_plug_and_play
        case _:  # cargo and Go keep them in the home folder, and try to download what is missing
            return needs_network(failure) and bool(_DOWNLOADING.search(failure))


def _customizations(
    repository: Repository, settings: Settings, *, trusted: bool
) -> Iterator[Diagnosis]:
    listing = inventory(repository, settings, trust=trusted)
    yield from (Diagnosis(topic=each.kind, message=f"{each}.") for each in listing.found)
    yield from (warning("loading", text) for text in listing.problems)


def _lint(facts: RepositoryFacts, settings: Settings) -> Iterator[Diagnosis]:
    if not settings.checks and (command := facts.lint_command()):
        message = "Landings do not run git hooks, so this repository's linter would not run."
        yield warning("checks", message, f'Put checks = ["{command}"] in .workbench/config.toml.')

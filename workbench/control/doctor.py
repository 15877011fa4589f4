"""Checking all that a session needs, with the fix for whatever is wrong."""

from __future__ import annotations

import asyncio
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, Unpack

from workbench.agents.tools.finish import Finish
from workbench.config.detect import RepositoryFacts
from workbench.config.options import RunFlags
from workbench.config.resolve import SessionConfig, check_model, load_settings, models_of, validate
from workbench.config.trust import is_trust_needed
from workbench.config.validation import validate_flags
from workbench.control.dry_run import try_tests
from workbench.control.start import notices, refuse_partial_clone
from workbench.control.store import ProjectStore
from workbench.control.threads import run_coroutine
from workbench.errors import WorkbenchError
from workbench.events import CheckFinished
from workbench.events.roles import is_hosted
from workbench.events.settings import Settings
from workbench.events.value import Value
from workbench.models.client import ModelClient
from workbench.models.errors import ProviderError
from workbench.models.model import Model
from workbench.models.transport import ModelRequest
from workbench.sessions.state.wording import describe_evidence, describe_exit
from workbench.text import counted, duration, one_line
from workbench.workspace.git import Git
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import sandbox_problem, why_unconfined

_OLDEST_GIT = (2, 36)
_LOW_DISK = 1024**3
_PATIENCE_SECONDS = 120

Confirm = Callable[[str], bool]


class Diagnosis(Value):
    """Its JSON is public."""

    topic: str
    status: Literal["ok", "warning", "problem"] = "ok"
    message: str
    fix: str | None = None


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

    Tests that fail in the sandbox are tried outside it only if `confirm` says yes to a question.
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
        yield _sandbox(settings)
        yield from _tests(repository, config, confirm, quick=quick, trusted=trusted)
        yield from _lint(facts, settings)
        yield from (_warning("repository", text) for text in notices(facts, config))
        topic = "model"
        models = sorted(models_of(settings, runbook))
        yield from (_model(model, settings, quick=quick) for model in models)
        topic = "settings"
        validate(settings, runbook)
        yield Diagnosis(
            topic=topic, message=f"They are valid, and so is the '{runbook.name}' runbook."
        )
    except WorkbenchError as error:
        yield _problem(topic, error.cause, error.hint)


def _warning(topic: str, message: str, fix: str | None = None) -> Diagnosis:
    return Diagnosis(topic=topic, status="warning", message=message, fix=fix)


def _problem(topic: str, message: str, fix: str) -> Diagnosis:
    return Diagnosis(topic=topic, status="problem", message=message, fix=fix or None)


def _git() -> Diagnosis:
    version = Git(Path("/")).run("--version").text
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        return _problem("git", f"{version} is too old.", "Install git 2.36 or later.")
    return Diagnosis(topic="git", message=f"{version}.")


def _disk(repository: Repository) -> Diagnosis:
    state = next(folder for folder in repository.state_folder.parents if folder.exists())
    free, folder = min((shutil.disk_usage(path).free, path) for path in (repository.common, state))
    message = f"{free / 1024**3:.1f} GB are free at {folder}."
    if free < _LOW_DISK:
        return _warning("disk", message, "Run `workbench gc`, or move WORKBENCH_HOME elsewhere.")
    return Diagnosis(topic="disk", message=message)


def _sandbox(settings: Settings) -> Diagnosis:
    weaker = "Each command is then a question, and can reach the network and your own files."
    if settings.sandbox == "off":
        return _warning("sandbox", f"It is turned off. {weaker}", 'Set sandbox = "auto".')
    if not (why := sandbox_problem()):
        untested = " On macOS it has not been tested." if sys.platform == "darwin" else ""
        return Diagnosis(topic="sandbox", message=f"Commands are confined.{untested}")
    fix = (
        "Allow it user namespaces: on Ubuntu with an AppArmor profile for bwrap, and in a "
        "container with a seccomp profile that permits them."
        if shutil.which("bwrap")
        else "Install bubblewrap, as with `sudo apt install bubblewrap`."
    )
    if settings.sandbox == "require":
        return _problem("sandbox", f"One is required, but {why}.", fix)
    return _warning("sandbox", f"There is none, because {why}. {weaker}", fix)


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
        fix = "Give --test, or set `test` in .workbench/config.toml."
        yield _warning("tests", "No test command was found, so work lands not tested.", fix)
        return
    if quick:
        yield Diagnosis(topic="tests", message=f"`{command}`, which was not run.")
    elif not trusted and is_trust_needed(repository.store_folder, settings, command):
        message = f"`{command}` was not run, since that takes trust in this repository."
        yield _warning("tests", message, "Give --trust.")
    else:
        try:
            check = try_tests(repository, config)
        except WorkbenchError as error:
            fix = "Install what it needs, or set `test` or `setup` in .workbench/config.toml."
            yield _problem("tests", error.cause, fix)
            return
        yield _test_result(check)
        if not check.passed and not why_unconfined(settings.sandbox):
            commands = " and then ".join(f"`{c}`" for c in (settings.setup, command) if c)
            if confirm and confirm(f"Run {commands} outside the sandbox, to compare?"):
                yield _unconfined_result(try_tests(repository, config, unconfined=True))


def _test_result(check: CheckFinished) -> Diagnosis:
    command = f"`{check.command}`"
    if check.report and check.report.is_complete and not check.report.ran:
        fix = "Give --test, or set `test` in .workbench/config.toml."
        return _warning("tests", f"{command} runs no tests, so work lands not tested.", fix)
    if check.passed:
        message = f"{command} passes, in {duration(check.seconds)}. {describe_evidence(check)}"
        return Diagnosis(topic="tests", message=message)
    message = f"{command} {describe_exit(check.status, check.seconds)} at HEAD: "
    fix = "If it needs ignored files of your checkout, list them in .worktreeinclude."
    return _warning(
        "tests", message + one_line(check.output[-300:], 300), check.sandbox_cause or fix
    )


def _unconfined_result(check: CheckFinished) -> Diagnosis:
    if not check.passed:
        return Diagnosis(topic="sandbox", message="The tests fail outside the sandbox too.")
    fix = "Set `test` to the tests that can run in it, or give `--sandbox off`."
    return _warning("sandbox", "The tests pass outside the sandbox, so it is what stops them.", fix)


def _lint(facts: RepositoryFacts, settings: Settings) -> Iterator[Diagnosis]:
    if not settings.checks and (command := facts.lint_command()):
        message = "Landings run no git hook, so this repository's lint would not be run."
        yield _warning("checks", message, f'Put checks = ["{command}"] in .workbench/config.toml.')


def _model(model: str, settings: Settings, *, quick: bool) -> Diagnosis:
    try:
        check_model(model, settings)
        if quick or is_hosted(model):
            return Diagnosis(topic="model", message=f"{model}, which was not called.")
        if run_coroutine(_calls_tools(model, settings)):
            return Diagnosis(topic="model", message=f"{model} answers, and calls tools.")
    except WorkbenchError as error:
        return _problem("model", error.cause, error.hint)
    except ProviderError as error:
        return _problem("model", f"{model} did not answer. {error}", error.advice)
    message = f"{model} answers, but called no tool when asked to."
    return _warning("model", message, "Choose a model, and a server, that support tool calls.")


async def _calls_tools(model: str, settings: Settings) -> bool:
    client, words = ModelClient(), "This is a test. Call the tool `finish`."
    request = ModelRequest(
        Model(model, settings.api_base),
        "doctor",
        [{"role": "user", "content": words}],
        [Finish.definition().as_chat_tool()],
    )
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            return bool((await client.attempt(request, lambda _: None)).calls)
    except TimeoutError:
        raise ProviderError(f"No whole reply came in {_PATIENCE_SECONDS} s.") from None
    finally:
        await client.close()

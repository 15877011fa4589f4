"""Every setting, declared once. The flags, the config keys and the settings form are made from it.

`workbench --help` imports this module, so it uses only the standard library.
"""

from collections.abc import Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, Union, get_args, get_origin


class Option(NamedTuple):
    help: str = ""
    """Its line in `--help` and in the settings form."""
    metavar: str | None = None
    label: str = ""
    """Its row in the terminal UI's settings form, if it has one."""
    file: Literal["repository", "user"] | None = None
    """Which config file may set it. The user's may set all that a repository's may."""
    flag: str = ""
    """The flag, if that is not the option's name with dashes."""
    is_pattern: bool = False
    """Whether its values are patterns in gitignore syntax."""
    type: Any = None
    """Its annotation without `None`, which `OPTIONS` fills in."""

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.type) if get_origin(self.type) is Literal else ()


class RunFlags(TypedDict, total=False):
    """The run flags, as keyword arguments. None is the same as leaving one out."""

    model: Annotated[
        str | None,
        Option("A profile, a litellm name or acp:NAME.", "M", "Model", "user"),
    ]
    api_base: Annotated[
        str | None,
        Option("The address of the model's server.", "URL", "Server address", "user"),
    ]
    effort: Annotated[
        Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None,
        Option(
            "How much models reason, unless their profile says.",
            "LEVEL",
            "Reasoning effort",
            "user",
        ),
    ]
    test: Annotated[
        str | None,
        Option("The test command, if not the usual one.", "CMD", "Test command", "repository"),
    ]
    require_tests: Annotated[
        bool | None,
        Option("Refuse untested landings.", None, "Refuse untested landings", "user"),
    ]
    runbook: Annotated[
        str | None,
        Option("The way of working. [default: feature]", "NAME|FILE", "Runbook", file="repository"),
    ]
    inputs: Annotated[
        Mapping[str, str] | None,
        Option(
            "A runbook's input. It may repeat.",
            "NAME=VALUE",
            "Runbook inputs",
            flag="--set",
        ),
    ]
    jobs: Annotated[
        int | None,
        Option(
            "Tasks that work at once. [default: 4]", "N", "Tasks that work at once", "repository"
        ),
    ]
    best_of: Annotated[
        int | None,
        Option(
            "Candidates for each task, of which the best goes on.",
            "N",
            "Candidates for each task",
            "user",
        ),
    ]
    undeclared: Annotated[
        Literal["grow", "ask", "deny"] | None,
        Option(
            "What happens to a write outside a task's intent.",
            None,
            "Undeclared writes",
            "user",
        ),
    ]
    breakpoints: Annotated[
        Sequence[str] | None,
        Option("Stop at a step, such as agent=coder,tool=run.", "SPEC", flag="--break"),
    ]
    budget: Annotated[
        float | None, Option("Pause before spending more.", "USD", "Budget (dollars)", "user")
    ]
    max_calls: Annotated[
        int | None,
        Option(
            "Model calls for each agent. [default: 200]", "N", "Model calls for each agent", "user"
        ),
    ]
    context_window: Annotated[
        int | None,
        Option("Keep each request within this.", "TOKENS", "Context window (tokens)", "user"),
    ]
    memory_limit: Annotated[
        int | None, Option("The most that one command may use.", "MB", "Memory limit (MB)", "user")
    ]
    include_uncommitted: Annotated[
        bool | None,
        Option(
            "Start from your files as they are, not from HEAD.",
            None,
            "Start from uncommitted files",
        ),
    ]
    sandbox: Annotated[
        Literal["auto", "require", "off"] | None,
        Option(
            "Whether commands are confined. [default: auto]",
            None,
            "Sandbox",
            "user",
        ),
    ]
    executor: Annotated[
        Literal["local", "ray"] | None,
        Option("Where commands run. [default: local]", None, "Where commands run", "user"),
    ]


class Options(RunFlags, total=False):
    """The run flags, and the settings that only a config file can give."""

    test_timeout: Annotated[
        float,
        Option(
            "The time limit for the tests, a check or a runbook's command.",
            label="Test timeout (seconds)",
            file="repository",
        ),
    ]
    test_files: Annotated[
        Sequence[str],
        Option(
            "Which files are tests. A tester writes only these.",
            label="Test files",
            file="repository",
            is_pattern=True,
        ),
    ]
    changed_tests: Annotated[
        Literal["flag", "ask", "refuse"],
        Option(
            "What happens to a task that weakens the tests.",
            label="Weakened tests",
            file="repository",
        ),
    ]
    checks: Annotated[
        Sequence[str],
        Option(
            "Further commands that must pass, such as a linter.",
            label="Other checks",
            file="repository",
        ),
    ]
    landing_batch: Annotated[
        int,
        Option(
            "The most tasks that land on one run of the tests.",
            label="Tasks in one test run",
            file="repository",
        ),
    ]
    setup: Annotated[
        str,
        Option(
            "A command that prepares a worktree, such as npm ci.",
            label="Setup command",
            file="repository",
        ),
    ]
    serve: Annotated[
        str,
        Option(
            "A command that runs your app on $PORT, for a preview.",
            label="Preview command",
            file="repository",
        ),
    ]
    ports: Annotated[
        Sequence[int],
        Option(
            "Ports on this machine that commands and tests can reach.",
            label="Reachable ports",
            file="repository",
        ),
    ]
    test_network: Annotated[
        bool,
        Option(
            "Whether the tests and checks have the network.",
            label="Network for tests",
            file="repository",
        ),
    ]
    pass_env: Annotated[
        Sequence[str],
        Option(
            "Variables that commands get although they look secret.",
            label="Variables to pass on",
            file="repository",
        ),
    ]
    caches: Annotated[
        Sequence[str],
        Option(
            "Further ignored folders that are kept between runs.",
            label="Cache folders",
            file="repository",
        ),
    ]
    shared: Annotated[
        Sequence[str],
        Option(
            "Files to which any task may add lines.",
            label="Shared files",
            file="repository",
            is_pattern=True,
        ),
    ]
    protected: Annotated[
        Sequence[str],
        Option(
            "Paths that a task can change only if its plan names them.",
            label="Protected paths",
            file="repository",
            is_pattern=True,
        ),
    ]
    models: Annotated[
        Mapping[str, str | Sequence[str]],
        Option(
            "A role's own model, such as planner=openai/gpt-5.5. Commas make a ladder.",
            label="Model for each role",
            file="repository",
        ),
    ]
    approve_small_plans: Annotated[
        bool,
        Option(
            "Start a plan of one task without asking.", label="Approve one-task plans", file="user"
        ),
    ]
    fallback: Annotated[
        Sequence[str],
        Option(
            "The models to use when one is out of quota or down.",
            label="Fallback models",
            file="user",
        ),
    ]
    command_jobs: Annotated[
        int,
        Option(
            "Commands and checks that run at once on this machine.",
            label="Commands that run at once",
            file="user",
        ),
    ]
    command_cpus: Annotated[
        float,
        Option(
            "The CPUs that a cluster sets aside for each command.",
            label="CPUs for each command",
            file="user",
        ),
    ]


def _declared(annotation: Any) -> Option:
    kind, option = get_args(annotation)
    if get_origin(kind) in (Union, UnionType):
        kind = next(member for member in get_args(kind) if member is not NoneType)
    return Option(*option)._replace(type=kind)


OPTIONS = {name: _declared(annotation) for name, annotation in Options.__annotations__.items()}
FLAGS = {name: OPTIONS[name] for name in RunFlags.__annotations__}

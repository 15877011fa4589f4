"""The declaration of every setting, from which the flags, config keys and settings form are built.

`workbench --help` imports this module, so it uses only the standard library.
"""

from collections.abc import Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, Union, get_args, get_origin


class Option(NamedTuple):
    help: str = ""
    """The description in `--help` and in the settings form."""
    metavar: str | None = None
    label: str = ""
    """The label in the terminal UI's settings form, if the option appears there."""
    file: Literal["repository", "user"] | None = None
    """The config file that may set the option. The user's file may also set repository options."""
    flag: str = ""
    """The flag, if it is not the option's name with dashes."""
    is_pattern: bool = False
    """Whether the values are patterns in gitignore syntax."""
    type: Any = None
    """The option's annotation without `None`. `OPTIONS` fills this in."""

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.type) if get_origin(self.type) is Literal else ()


class RunFlags(TypedDict, total=False):
    """The run flags, as keyword arguments. Passing None is the same as omitting a flag."""

    model: Annotated[
        str | None,
        Option(
            "The model to use: a litellm name such as openai/gpt-5.5, a profile, or acp:NAME for "
            "a hosted agent.",
            "MODEL",
            "Model",
            "user",
        ),
    ]
    api_base: Annotated[
        str | None,
        Option("The URL of the model's API server.", "URL", "Server address", "user"),
    ]
    effort: Annotated[
        Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None,
        Option(
            "Reasoning effort, from none to max, for models whose profile does not set it.",
            "LEVEL",
            "Reasoning effort",
            "user",
        ),
    ]
    test: Annotated[
        str | None,
        Option(
            "The command that runs the tests. Detected from the repository by default.",
            "CMD",
            "Test command",
            "repository",
        ),
    ]
    require_tests: Annotated[
        bool | None,
        Option(
            "Refuse to land work that has not been tested.",
            None,
            "Refuse untested landings",
            "user",
        ),
    ]
    runbook: Annotated[
        str | None,
        Option(
            "The runbook, which defines the stages of the work. [default: feature]",
            "NAME|FILE",
            "Runbook",
            file="repository",
        ),
    ]
    inputs: Annotated[
        Mapping[str, str] | None,
        Option(
            "Set an input of the runbook. Can be repeated.",
            "NAME=VALUE",
            "Runbook inputs",
            flag="--set",
        ),
    ]
    jobs: Annotated[
        int | None,
        Option(
            "The maximum number of tasks that run in parallel. [default: 4]",
            "N",
            "Parallel tasks",
            "repository",
        ),
    ]
    best_of: Annotated[
        int | None,
        Option(
            "Make N candidate solutions for each task, and keep the best.",
            "N",
            "Candidates per task",
            "user",
        ),
    ]
    undeclared: Annotated[
        Literal["grow", "ask", "deny"] | None,
        Option(
            "What to do when a task writes code that its plan did not declare: extend its claims "
            "(grow), ask you, or deny the write.",
            None,
            "Undeclared writes",
            "user",
        ),
    ]
    breakpoints: Annotated[
        Sequence[str] | None,
        Option(
            "Pause at a breakpoint, such as agent=coder,tool=run. Can be repeated.",
            "SPEC",
            flag="--break",
        ),
    ]
    budget: Annotated[
        float | None,
        Option(
            "Pause before the session's cost would exceed this many US dollars.",
            "USD",
            "Budget (dollars)",
            "user",
        ),
    ]
    max_calls: Annotated[
        int | None,
        Option(
            "Pause when an agent has made this many model calls. [default: 200]",
            "N",
            "Model calls per agent",
            "user",
        ),
    ]
    context_window: Annotated[
        int | None,
        Option(
            "The maximum size of a model request. Defaults to the model's own limit.",
            "TOKENS",
            "Context window (tokens)",
            "user",
        ),
    ]
    memory_limit: Annotated[
        int | None,
        Option(
            "Stop any command that uses more than this much memory.",
            "MB",
            "Memory limit (MB)",
            "user",
        ),
    ]
    include_uncommitted: Annotated[
        bool | None,
        Option(
            "Start from your working tree, with its uncommitted changes, instead of HEAD.",
            None,
            "Include uncommitted changes",
        ),
    ]
    sandbox: Annotated[
        Literal["auto", "require", "off"] | None,
        Option(
            "Run commands in a sandbox if one is available (auto), always (require) or never "
            "(off). [default: auto]",
            None,
            "Sandbox",
            "user",
        ),
    ]
    executor: Annotated[
        Literal["local", "ray"] | None,
        Option(
            "Run commands on this machine or on a Ray cluster. [default: local]",
            None,
            "Where commands run",
            "user",
        ),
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
            "Patterns that match test files. A tester agent can write only these files.",
            label="Test files",
            file="repository",
            is_pattern=True,
        ),
    ]
    changed_tests: Annotated[
        Literal["flag", "ask", "refuse"],
        Option(
            "What to do when a task weakens existing tests: flag it, ask you or refuse it.",
            label="Weakened tests",
            file="repository",
        ),
    ]
    checks: Annotated[
        Sequence[str],
        Option(
            "Commands besides the tests that must pass before work lands, such as a linter.",
            label="Other checks",
            file="repository",
        ),
    ]
    landing_batch: Annotated[
        int,
        Option(
            "The maximum number of tasks that are tested together before they land.",
            label="Tasks per test run",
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
            "Let the tests and checks use the network.",
            label="Network for tests",
            file="repository",
        ),
    ]
    pass_env: Annotated[
        Sequence[str],
        Option(
            "Environment variables to pass to commands even though they look like secrets.",
            label="Environment variables",
            file="repository",
        ),
    ]
    caches: Annotated[
        Sequence[str],
        Option(
            "Additional git-ignored folders to keep between runs, such as build caches.",
            label="Cache folders",
            file="repository",
        ),
    ]
    shared: Annotated[
        Sequence[str],
        Option(
            "Files to which any task may add lines, such as a changelog.",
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
            "A role's model, such as planner=openai/gpt-5.5. List several with commas, cheapest "
            "first.",
            label="Model for each role",
            file="repository",
        ),
    ]
    approve_small_plans: Annotated[
        bool,
        Option(
            "Start a plan that has only one task without asking for approval.",
            label="Approve one-task plans",
            file="user",
        ),
    ]
    fallback: Annotated[
        Sequence[str],
        Option(
            "The models to switch to when a model is unavailable or out of quota.",
            label="Fallback models",
            file="user",
        ),
    ]
    command_jobs: Annotated[
        int,
        Option(
            "The maximum number of commands and checks that run in parallel on this machine.",
            label="Parallel commands",
            file="user",
        ),
    ]
    command_cpus: Annotated[
        float,
        Option(
            "The number of CPUs that a cluster reserves for each command.",
            label="CPUs per command",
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

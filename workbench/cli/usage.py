"""The help and the usage errors of commands."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from workbench.errors import WorkbenchError


class RunFlag(click.Option):
    """An option that sets how a session runs. The help lists these after a command's own."""


class ExampleCommand(click.Command):
    def __init__(self, *arguments: Any, examples: Sequence[str], **more: Any) -> None:
        super().__init__(*arguments, **more)
        self.examples = [f"workbench {example}".rstrip() for example in examples]

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_usage(ctx, formatter)
        self.format_help_text(ctx, formatter)
        with formatter.section("Examples" if self.examples[1:] else "Example"):
            formatter.write("".join(f"  {example}\n" for example in self.examples))
        if isinstance(self, click.Group):
            self.format_commands(ctx, formatter)
        for title, is_run_flag in (("Options", False), ("Run flags", True)):
            chosen = [p for p in self.get_params(ctx) if isinstance(p, RunFlag) == is_run_flag]
            options = [p for p in chosen if isinstance(p, click.Option)]
            if rows := [row for option in options if (row := option.get_help_record(ctx))]:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            error.ctx = error.ctx or ctx  # click leaves it out when a flag lacks its value
            raise
        except BrokenPipeError:  # while click printed the help, or the version
            from workbench.cli.output import out

            out.on_broken_pipe()
            ctx.exit()


class SectionGroup(ExampleCommand, click.Group):
    """A group whose help lists its commands in titled sections, in the order given."""

    def __init__(
        self, *arguments: Any, sections: Mapping[str, Sequence[ExampleCommand]], **more: Any
    ):
        commands = [command for section in sections.values() for command in section]
        super().__init__(*arguments, commands=commands, **more)
        self.sections = sections

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in self.sections.items():
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:<8}", c.get_short_help_str(66)) for c in commands])


def command(
    *examples: str, name: str | None = None
) -> Callable[[Callable[..., Any]], ExampleCommand]:
    """Declare a command with examples. Put the simplest first, as usage errors show that one."""
    return click.command(name, cls=ExampleCommand, examples=examples)


def explained(error: click.UsageError) -> WorkbenchError:
    """Convert click's usage error into an error with an example and a next step."""
    cause = error.format_message()
    if not (error.ctx and isinstance(error.ctx.command, ExampleCommand)):
        return WorkbenchError(cause, "See `workbench --help`.")
    path, example = error.ctx.command_path, error.ctx.command.examples[0].partition("  #")[0]
    return WorkbenchError(cause, f"For example: {example.rstrip()}\nSee `{path} --help` for more.")

"""Help that starts with examples and lists flags and commands in groups."""

from importlib import import_module
from typing import Any, NamedTuple

import click


class Option(click.Option):
    def __init__(self, *arguments: Any, group: str = "Options", **traits: Any) -> None:
        super().__init__(*arguments, **traits)
        self.group = group


class Command(click.Command):
    def __init__(self, *arguments: Any, examples: tuple[str, ...] = (), **traits: Any) -> None:
        super().__init__(*arguments, **traits)
        self.examples = examples

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            formatter.write("".join(f"  sitewalk {example}\n" for example in self.examples))
        super().format_help_text(ctx, formatter)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                groups.setdefault(getattr(parameter, "group", "Options"), []).append(record)
        for heading, records in groups.items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=26)


class Listed(NamedTuple):
    module: str  # in which a function has the command's name
    summary: str


class LazyGroup(Command, click.Group):
    """Imports only the command that is run, so that each starts quickly."""

    def __init__(self, *arguments: Any, groups: dict[str, dict[str, Listed]], **traits: Any) -> None:
        super().__init__(*arguments, **traits)
        self._groups = groups
        self._listed = {name: listed for group in groups.values() for name, listed in group.items()}
        self.commands = {name: click.Command(name) for name in self._listed}  # for click's "Did you mean"

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if not (listed := self._listed.get(cmd_name)):
            return None
        command: click.Command = getattr(import_module(f"crawler.cli.{listed.module}"), cmd_name)
        command.short_help = listed.summary
        return command

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self._listed))
        for heading, group in self._groups.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), listed.summary) for name, listed in group.items()])
        super().format_options(ctx, formatter)

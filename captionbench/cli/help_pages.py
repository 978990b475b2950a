"""Grouped help in plain text: the libraries that draw boxes would double the time it takes."""

from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup


class Overview(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except EOFError as error:  # Typer would exit with 1, the status of a failed requirement
            raise OSError(f"the input ended early ({error})") from error

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        entries = [
            (getattr(command, "rich_help_panel", None), f"{name:13}", command.help or "")
            for name, command in self.commands.items()
        ]
        _write_groups(formatter, [(group, n, text.split("\n")[0]) for group, n, text in entries])


class CommandHelp(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        entries = []
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
                entries.append((getattr(parameter, "rich_help_panel", None) or usual, *record))
        _write_groups(formatter, entries)


def _write_groups(formatter: Any, entries: list[tuple[Any, str, str]]) -> None:
    groups = defaultdict(list)
    for group, name, text in entries:
        groups[group].append((name, text))
    for group, rows in groups.items():
        with formatter.section(group):
            formatter.write_dl(rows)

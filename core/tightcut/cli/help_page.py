"""Lays out `--help`, with the options grouped by what the user wants to do."""

import re
from collections.abc import Iterable
from typing import Any

import click

from tightcut.schema.option import HelpSection

_NEGATED_FLAG_PATTERN = re.compile(r" / --no-\S+")
_MAX_FLAG_COLUMN_WIDTH = 22


class GroupedOption(click.Option):
    """An option that `--help` lists under the heading `section`."""

    def __init__(self, *arguments: Any, section: HelpSection, **attributes: Any) -> None:
        super().__init__(*arguments, **attributes)
        self.section = section


class GroupedHelpCommand(click.Command):
    """A command whose `--help` has a section for each HelpSection."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the options to `formatter`, by section."""
        write_grouped_options(self.get_params(ctx), ctx, formatter)


def write_grouped_options(
    parameters: Iterable[click.Parameter], context: click.Context, formatter: click.HelpFormatter
) -> None:
    """Write the options among `parameters` to `formatter`, each under its section's heading.

    One closing sentence replaces the "--no-" form of every switch.
    """
    rows_by_section: dict[HelpSection, list[tuple[str, str]]] = {name: [] for name in HelpSection}
    has_negated_flags = False
    for parameter in parameters:
        record = isinstance(parameter, click.Option) and parameter.get_help_record(context)
        if not record:
            continue
        flags, help_text = record
        short_flags = _NEGATED_FLAG_PATTERN.sub("", flags)
        has_negated_flags |= short_flags != flags
        section = parameter.section if isinstance(parameter, GroupedOption) else HelpSection.OTHER
        rows_by_section[section].append((short_flags, help_text))

    for section, rows in rows_by_section.items():
        if rows:
            with formatter.section(section):
                formatter.write_dl(rows, _MAX_FLAG_COLUMN_WIDTH)
    if has_negated_flags:
        formatter.write_paragraph()
        formatter.write_text("To turn off a switch that you stored, write --no- before its name.")

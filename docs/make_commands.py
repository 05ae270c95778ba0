"""Writes commands.md from each command's --help. Usage: python docs/make_commands.py"""

from collections.abc import Iterator
from pathlib import Path

import click

from tightcut.cli.main import tightcut

PAGE_PATH = Path(__file__).with_name("commands.md")
PAGE_HEADER = """\
# Commands

<!-- Written by make_commands.py. Change the help in the code, and run that again. -->

This is what `--help` prints. `tightcut FILE` is short for `tightcut edit FILE`.
"""
TERMINAL_WIDTH = 96


def iter_command_contexts(context: click.Context) -> Iterator[click.Context]:
    """Yield `context` and those of its subcommands, except `edit`, which the main help covers."""
    yield context
    group = context.command
    if not isinstance(group, click.Group):
        return
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if command and name != "edit":
            yield from iter_command_contexts(click.Context(command, context, name))


def format_page() -> str:
    """Return the Markdown of the command reference."""
    root_context = click.Context(
        tightcut, info_name="tightcut", terminal_width=TERMINAL_WIDTH, **tightcut.context_settings
    )
    sections = [
        f"## {context.command_path}\n\n```text\n{context.get_help()}\n```\n"
        for context in iter_command_contexts(root_context)
    ]
    return "\n".join([PAGE_HEADER, *sections])


if __name__ == "__main__":
    PAGE_PATH.write_text(format_page(), "utf-8", newline="\n")

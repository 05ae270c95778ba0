"""`tightcut plugin`: installs and serves the Resolve script and the Premiere panel."""

from contextlib import suppress
from pathlib import Path

import click

from tightcut.cli import options
from tightcut.cli.help_page import GroupedHelpCommand

_editor_argument = click.argument(
    "editor", type=click.Choice(["resolve", "premiere"], case_sensitive=False)
)


@click.group()
def command() -> None:
    """Use tightcut from inside Resolve or Premiere."""


@command.command("install")
@_editor_argument
def install_plugin(editor: str) -> None:
    """Install an editing program's plugin."""
    from tightcut_plugin import installer

    if editor == "resolve":
        click.echo(installer.install_resolve_script())
    else:
        click.echo(installer.install_premiere_panel())


@command.command("remove")
@_editor_argument
def remove_plugin(editor: str) -> None:
    """Uninstall an editing program's plugin."""
    from tightcut_plugin import installer

    if editor == "resolve":
        click.echo(installer.remove_resolve_script())
    else:
        click.echo(installer.remove_premiere_panel())


@command.command("resolve", cls=GroupedHelpCommand)
@click.argument("source_path", metavar="FILE", type=options.PATH_TYPE)
@click.option("--from-script", "is_from_script", is_flag=True, hidden=True)
@options.add_settings_options("transcription", "tightening", "cutting")
def edit_for_resolve(source_path: Path, is_from_script: bool, **option_values: object) -> None:
    """Tighten a recording, timeline or plan, for the script in Resolve's free edition to load."""
    from tightcut.cli import display
    from tightcut.run.summary import summarize_plan
    from tightcut_plugin import resolve

    if is_from_script:
        # The script sends the path as hexadecimal digits, which no shell or code page can alter.
        decoded_path = Path(bytes.fromhex(source_path.name).decode())
        click.echo(resolve.build_resolve_response(decoded_path))
        return
    plan = resolve.write_resolve_result(source_path, options.load_cli_settings(option_values))
    display.print_summary(summarize_plan(plan, source_path, ()))
    click.echo("Now choose Workspace > Scripts > tightcut in Resolve.")


@command.command("watch")
@click.argument("directory", type=options.PATH_TYPE, required=False)
def watch_premiere_jobs(directory: Path | None) -> None:
    """Run the jobs that the Premiere panel sends, until Ctrl-C."""
    from tightcut_plugin import paths, watcher

    with suppress(KeyboardInterrupt):
        watcher.watch_job_directory(directory or paths.get_plugin_directory("premiere"))

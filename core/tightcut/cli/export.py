"""`tightcut export`: writes outputs from a plan."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from tightcut.cli import options
from tightcut.cli.help_page import GroupedHelpCommand


@click.command(cls=GroupedHelpCommand)
@click.argument("plan_path", metavar="PLAN", type=options.PATH_TYPE)
@options.add_output_option(options.OUTPUT_OPTION_HELP, is_required=True)
@options.media_option
@options.json_option
@options.add_settings_options("output", "cache")
def command(
    plan_path: Path,
    outputs: Sequence[Path],
    media_paths: Sequence[Path],
    as_json: bool,
    **option_values: object,
) -> None:
    """Write a video, timeline, captions or report from a plan."""
    from tightcut.cli import display
    from tightcut.service.operations import export_plan_file

    load_settings = partial(options.load_cli_settings, option_values)
    result = export_plan_file(plan_path, outputs, load_settings, media_paths)
    display.print_result(result.summary, as_json=as_json)

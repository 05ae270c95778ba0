"""`tightcut tighten`: makes a plan from a transcript, without the recording."""

from collections.abc import Sequence
from pathlib import Path

import click

from tightcut.cli import options
from tightcut.cli.help_page import GroupedHelpCommand


@click.command(cls=GroupedHelpCommand)
@click.argument("transcript_path", metavar="TRANSCRIPT", type=options.PATH_TYPE)
@options.add_output_option("A plan (.json) or captions. Repeatable. Default: NAME.tight.json.")
@options.add_settings_options("force")
@options.dry_run_option
@options.json_option
@options.add_settings_options("language", "tightening")
def command(
    transcript_path: Path,
    outputs: Sequence[Path],
    is_dry_run: bool,
    as_json: bool,
    **option_values: object,
) -> None:
    """Make a plan from a transcript, without the recording."""
    from tightcut.cli import display
    from tightcut.run.inputs import get_default_output_path, remove_transcript_marker
    from tightcut.schema.plan_file import PLAN_EXTENSION
    from tightcut.service.operations import tighten_transcript_file

    if is_dry_run:
        outputs = []
    elif not outputs:
        source_path = remove_transcript_marker(transcript_path)
        outputs = [get_default_output_path(source_path, PLAN_EXTENSION)]
    settings = options.load_cli_settings(option_values)
    result = tighten_transcript_file(transcript_path, outputs, settings)
    if is_dry_run and not as_json:
        display.print_transcript_with_cuts(result.plan)
    display.print_result(result.summary, as_json=as_json)

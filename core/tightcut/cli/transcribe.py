"""`tightcut transcribe`: writes a transcript, and cuts nothing."""

from collections.abc import Sequence
from pathlib import Path

import click

from tightcut.cli import options
from tightcut.cli.help_page import GroupedHelpCommand


@click.command(cls=GroupedHelpCommand)
@click.argument("media", nargs=-1, required=True, type=options.PATH_TYPE)
@options.add_output_option(
    "A .json, .txt, .srt or .vtt file. Repeatable. Default: NAME.words.json."
)
@options.join_option
@options.add_settings_options("force")
@options.add_settings_options("transcription", "cache", "glossary", exclude="switch")
def command(
    media: Sequence[Path], outputs: Sequence[Path], should_join: bool, **option_values: object
) -> None:
    """Write what was said, word for word."""
    from tightcut.run.batch import expand_path_patterns
    from tightcut.run.join_inputs import select_join_inputs
    from tightcut.service.operations import EditRequest, transcribe_recording
    from tightcut.text.words import replace_control_characters

    media_paths, input_notes = (
        select_join_inputs(media) if should_join else (expand_path_patterns(media), ())
    )
    if len(media_paths) > 1 and not should_join:
        raise click.UsageError("Give one recording, or its several files with --join.")
    output_paths = outputs or [media_paths[0].with_suffix(".words.json")]
    settings = options.load_cli_settings(option_values)
    transcript = transcribe_recording(EditRequest(media_paths, output_paths, settings))
    for note in (*input_notes, *transcript.notes):
        click.echo(replace_control_characters(note))
    for path in output_paths:
        click.echo(f"Wrote {path} ({len(transcript.words):,} words)")

"""`tightcut MEDIA...`: the full edit of one recording or of a batch."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from tightcut.cli import options
from tightcut.cli.help_page import GroupedHelpCommand
from tightcut.errors import InvalidOptionError, TightcutError
from tightcut.schema.option import HelpSection
from tightcut.schema.settings import Settings

if TYPE_CHECKING:
    from tightcut.run.batch import BatchItem, BatchResult
    from tightcut.run.summary import EditSummary


@click.command(cls=GroupedHelpCommand)
@click.argument("media", nargs=-1, required=True, type=options.PATH_TYPE)
@options.add_output_option(
    f"{options.OUTPUT_OPTION_HELP} Or name a directory.",
    value_type=click.Path(readable=False),  # A string keeps the slash that marks a directory.
)
@options.add_option(
    HelpSection.OUTPUTS,
    "--format",
    "formats",
    metavar="EXT",
    multiple=True,
    help="Write NAME.tight.EXT and the plan for each recording, such as otio. Repeatable.",
)
@options.join_option
@options.dry_run_option
@options.json_option
@options.add_settings_options("transcription", "tightening", "cutting", "output")
def command(
    media: Sequence[Path],
    outputs: Sequence[str],
    formats: Sequence[str],
    should_join: bool,
    is_dry_run: bool,
    as_json: bool,
    **option_values: object,
) -> None:
    """Tighten a recording, a directory or a timeline (the default)."""
    from tightcut.cli import display
    from tightcut.run import batch
    from tightcut.run.join_inputs import select_join_inputs
    from tightcut.service.operations import edit_batch, validate_batch_settings

    settings = options.load_cli_settings(option_values)
    media_paths, input_notes = (
        select_join_inputs(media) if should_join else (batch.expand_path_patterns(media), ())
    )
    has_several_inputs = len(media_paths) > 1 or batch.is_plain_directory(media_paths[0])
    is_batch = has_several_inputs and not should_join
    source_paths = batch.find_source_files(media_paths) if is_batch else media_paths[:1]
    validate_batch_settings(len(source_paths), settings)  # Before a directory is created.

    if is_dry_run:
        items = [batch.BatchItem(path, ()) for path in source_paths]
    elif outputs and not (is_batch or formats or _is_directory_name(outputs[0])):
        items = [batch.BatchItem(source_paths[0], tuple(map(Path, outputs)))]
    else:
        output_directory = _create_output_directory(outputs)
        suffixes = ["." + name.lower().lstrip(".") for name in formats]
        items = [
            batch.create_default_batch_item(path, output_directory, suffixes, settings)
            for path in source_paths
        ]

    results: Iterable[BatchResult]
    if is_batch:
        results = edit_batch(items, settings)
    else:
        results = [_edit_single_recording(items[0], media_paths, input_notes, settings)]
    summaries = _report_results(results, is_batch=is_batch, is_dry_run=is_dry_run, as_json=as_json)
    if as_json:
        display.print_summaries_json(summaries)
    elif is_batch:
        display.print_batch_totals(summaries)
    else:
        display.print_review_hint(summaries[0])
    sys.exit(1 if any(summary.error for summary in summaries) else 0)


def _is_directory_name(output: str) -> bool:
    return output.endswith(("/", os.sep)) or Path(output).is_dir()


def _create_output_directory(outputs: Sequence[str]) -> Path | None:
    """Create and return the one directory that the -o values `outputs` name, if there are any."""
    if not outputs:
        return None
    path = Path(outputs[0])
    if len(outputs) > 1 or (path.suffix and not _is_directory_name(outputs[0])):
        raise InvalidOptionError(
            "With several recordings or --format, -o must be a directory, not "
            f"{' and '.join(outputs)}.",
            hint="Name one directory, and choose formats with --format.",
        )
    path.mkdir(parents=True, exist_ok=True)
    return path


def _edit_single_recording(
    item: "BatchItem", media_paths: Sequence[Path], input_notes: Sequence[str], settings: Settings
) -> "BatchResult":
    """Edit the recording in `media_paths`, and return its plan or error as the result of `item`.

    The plan's notes end with `input_notes`, which say how `media_paths` were selected.
    """
    from tightcut.llm.usage import measure_chat_usage
    from tightcut.run.batch import BatchResult
    from tightcut.service.operations import EditRequest, edit_recording

    with measure_chat_usage() as meter:  # A run that fails has used tokens too.
        try:
            result = edit_recording(EditRequest(media_paths, item.output_paths, settings))
        except TightcutError as error:
            return BatchResult(item, error=error, chat_usage=meter.total)
    plan = replace(result.plan, notes=(*result.plan.notes, *input_notes))
    return BatchResult(item, plan, chat_usage=meter.total)


def _report_results(
    results: Iterable["BatchResult"], *, is_batch: bool, is_dry_run: bool, as_json: bool
) -> list["EditSummary"]:
    """Print each of `results` as it arrives, and return their summaries.

    With `as_json`, only errors are printed.
    """
    from tightcut.cli import display

    summaries = []
    for result in results:
        summary = replace(_summarize_result(result), chat_usage=result.chat_usage)
        summaries.append(summary)
        if summary.error:
            needs_source = is_batch and summary.source not in summary.error
            prefix = f"{summary.source}: " if needs_source else ""
            click.echo(f"Error: {prefix}{summary.error}", file=sys.stderr)
        elif not as_json:
            if is_dry_run and result.plan:
                display.print_transcript_with_cuts(result.plan)
            display.print_summary(summary)
    return summaries


def _summarize_result(result: "BatchResult") -> "EditSummary":
    from tightcut.run.summary import EditSummary, summarize_plan

    item = result.item
    if result.plan:
        return summarize_plan(result.plan, item.source_path, item.output_paths)
    if result.error:
        # format_filename replaces the bytes of a file name that are not UTF-8.
        source = click.format_filename(item.source_path)
        return EditSummary(source, error=click.format_filename(str(result.error)))
    return EditSummary(str(item.source_path), tuple(map(str, item.output_paths)), skipped=True)

"""The operations that read recordings and write outputs, with all their validation.

Every front end calls these functions and nothing in `pipeline`, so none can skip a check that
another makes. Each function imports its pipeline on first use, so that an export loads no speech
model code. Each also applies --no-cache, which the stages do not read from their settings.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tightcut.decisions.plan_index import register_plan
from tightcut.errors import InvalidOptionError
from tightcut.export.writers import (
    add_export_notes,
    validate_output_paths,
    validate_source_files,
)
from tightcut.llm.usage import ChatUsage, measure_chat_usage
from tightcut.media.footage_tracks import convert_plan_to_file_time
from tightcut.pipeline.export import validate_plan_outputs, write_plan_outputs
from tightcut.run.batch import BatchItem, BatchResult
from tightcut.run.relink import relink_plan
from tightcut.run.summary import EditSummary, summarize_plan
from tightcut.schema.plan import Plan
from tightcut.schema.plan_file import read_plan
from tightcut.schema.settings import Settings
from tightcut.schema.transcript import Transcript
from tightcut.support import progress
from tightcut.support.cache import use_cache

_SINGLE_RECORDING_SETTING_NAMES = ("transcript", "text", "sync")


class EditRequest(Struct, frozen=True):
    """The arguments of an edit or a transcription.

    Attributes:
        media_paths: The consecutive files of one recording, or one editing program's timeline.
        output_paths: The files to write, each in the format that its extension names.
        settings: The settings of the run.
    """

    media_paths: Sequence[Path]
    output_paths: Sequence[Path]
    settings: Settings


class EditResult(Struct, frozen=True):
    """The result of an operation that makes or exports a plan.

    Attributes:
        plan: The plan, with the user's decisions and the notes of this run.
        source_path: The input as the caller named it.
        output_paths: The files that were written.
        chat_usage: The requests and tokens of the operation, if it used a chat model.
    """

    plan: Plan
    source_path: Path
    output_paths: Sequence[Path]
    chat_usage: ChatUsage | None = None

    @property
    def summary(self) -> EditSummary:
        """The durations, cuts, flags and notes to report to the user."""
        summary = summarize_plan(self.plan, self.source_path, self.output_paths)
        return replace(summary, chat_usage=self.chat_usage)


def edit_recording(request: EditRequest) -> EditResult:
    """Tighten the recording or timeline of `request`, and write its outputs."""
    from tightcut.pipeline.edit import run_edit

    with use_cache(request.settings.cache), measure_chat_usage() as meter:
        plan = run_edit(request.media_paths, request.output_paths, request.settings)
    return EditResult(plan, request.media_paths[0], request.output_paths, meter.total)


def edit_batch(items: Sequence[BatchItem], settings: Settings) -> Iterator[BatchResult]:
    """Return an iterator that edits each of `items` with `settings`, and yields its result.

    An item that fails has an error in its result, and does not stop the others.
    """
    from tightcut.pipeline.batch import run_batch

    def iter_results() -> Iterator[BatchResult]:
        with use_cache(settings.cache):
            yield from run_batch(items, settings)

    validate_batch_settings(len(items), settings)
    return iter_results()


def validate_batch_settings(recording_count: int, settings: Settings) -> None:
    """Reject `settings` that describe a single recording, if `recording_count` is more than one."""
    if recording_count > 1 and any(map(settings.get_value, _SINGLE_RECORDING_SETTING_NAMES)):
        raise InvalidOptionError(
            f"--transcript, --text and --sync belong to one recording, not {recording_count}.",
            hint="If the files are parts of one recording, add --join.",
        )


def transcribe_recording(request: EditRequest) -> Transcript:
    """Transcribe the recording of `request`, and write the transcript to its outputs."""
    from tightcut.pipeline.transcribe import run_transcription

    with use_cache(request.settings.cache):
        return run_transcription(request.media_paths, request.output_paths, request.settings)


def tighten_transcript_file(
    transcript_path: Path, output_paths: Sequence[Path], settings: Settings
) -> EditResult:
    """Make a plan without media from `transcript_path`, and write it to `output_paths`."""
    from tightcut.pipeline.tighten import run_tightening

    with use_cache(settings.cache), measure_chat_usage() as meter:
        plan = run_tightening(transcript_path, output_paths, settings)
    return EditResult(plan, transcript_path, output_paths, meter.total)


def open_plan(plan_path: Path) -> Plan:
    """Return the plan in `plan_path`, after checking that its media exists and is unchanged."""
    plan = read_plan(plan_path)
    validate_source_files(plan.require_footage())
    return convert_plan_to_file_time(plan)


def validate_export(plan: Plan, output_paths: Sequence[Path], settings: Settings) -> None:
    """Raise now the error with which `export_plan` would reject the same arguments."""
    with use_cache(settings.cache):
        validate_plan_outputs(plan, output_paths, settings)


def export_plan(plan: Plan, output_paths: Sequence[Path], settings: Settings) -> None:
    """Write `plan` to each of `output_paths`, in the format that its extension names."""
    with use_cache(settings.cache):
        write_plan_outputs(plan, output_paths, settings)


def relink_for_export(
    plan: Plan, media_paths: Sequence[Path], output_paths: Sequence[Path]
) -> Plan:
    """Return `plan` with its sources at or beside any `media_paths`, to write `output_paths`."""
    if not media_paths:
        return convert_plan_to_file_time(plan)
    if plan.footage:  # Relinking removes the old files from the inputs, so protect them first.
        validate_output_paths(output_paths, plan.footage.input_paths, force=True)
    return relink_plan(plan, media_paths)


def export_plan_file(
    plan_path: Path,
    output_paths: Sequence[Path],
    load_settings: Callable[[Plan], Settings],
    media_paths: Sequence[Path] = (),
) -> EditResult:
    """Write the plan in `plan_path` to each of `output_paths`.

    Args:
        plan_path: The plan's file.
        output_paths: The files to write.
        load_settings: Returns the settings for the plan, which records some of them.
        media_paths: The new locations of sources that have moved, or their directories.
    """
    plan = read_plan(plan_path)
    settings = load_settings(plan)
    with use_cache(settings.cache):
        register_plan(plan_path, plan.footage)
        with progress.record_messages() as messages:
            plan = relink_for_export(plan, media_paths, output_paths)
            export_plan(plan, output_paths, settings)
    plan = add_export_notes(plan, messages, output_paths, settings.output)
    return EditResult(plan, plan_path, output_paths)

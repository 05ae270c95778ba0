"""The stages that read only words, and the run that makes a plan from a transcript alone."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from tightcut.cuts.context import CutContext
from tightcut.cuts.placement import create_cut_plan
from tightcut.cuts.sentence_pauses import add_sentence_pauses
from tightcut.export.writers import validate_outputs
from tightcut.pipeline.outputs import write_edit_outputs
from tightcut.run.inputs import remove_transcript_marker
from tightcut.run.summary import compute_plan_durations
from tightcut.schema.edit import TranscriptEdit
from tightcut.schema.plan import Plan
from tightcut.schema.settings import Settings, TighteningSettings, TranscriptionSettings
from tightcut.schema.transcript import Transcript
from tightcut.speech.diarization.verification import SpeakerVerifier
from tightcut.speech.transcription import import_transcript
from tightcut.tighten.strategy import (
    tighten_transcript,
    validate_tightening_settings,
)


def run_tightening(transcript_path: Path, output_paths: Sequence[Path], settings: Settings) -> Plan:
    """Make a plan without media from `transcript_path`, write `output_paths`, and return it."""
    # As a setting, the transcript counts among the inputs that no output may overwrite.
    transcript_setting = TranscriptionSettings(transcript=transcript_path)
    validate_outputs(output_paths, None, replace(settings, transcription=transcript_setting))
    transcript = import_transcript(transcript_path, settings.transcription)
    validate_tightening_settings(settings.tightening)
    edit = create_transcript_edit(transcript, None, settings.tightening)
    plan = create_cut_plan(transcript, edit, None)
    source_path = remove_transcript_marker(transcript_path)
    return write_edit_outputs(plan, None, source_path, output_paths, settings)


def create_transcript_edit(
    transcript: Transcript, context: CutContext | None, settings: TighteningSettings
) -> TranscriptEdit:
    """Return which words of `transcript` to remove. `context` is None if there is no recording."""

    def measure_output_duration(edit: TranscriptEdit) -> float:
        """Return the seconds that `edit` leaves, which --target compares with its value."""
        plan = create_cut_plan(transcript, edit, context)
        if context:
            plan = add_sentence_pauses(plan, context)
        return compute_plan_durations(plan).output_s

    compare_speakers = SpeakerVerifier(context.audio).are_different_speakers if context else None
    return tighten_transcript(transcript, settings, measure_output_duration, compare_speakers)

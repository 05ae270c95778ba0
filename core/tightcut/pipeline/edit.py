"""The full edit: audio analysis, transcription, tightening, cuts, and the outputs."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from tightcut.audio.analysis import analyze_audio
from tightcut.audio.decoded_cache import DecodedAudioCache
from tightcut.audio.mix_levels import describe_audio_mix
from tightcut.audio.steady_signals import describe_ignored_channels
from tightcut.cuts.context import CutContext
from tightcut.cuts.joined_files import protect_joined_files
from tightcut.cuts.placement import create_cut_plan
from tightcut.cuts.protected_spans import apply_protected_spans
from tightcut.cuts.sentence_pauses import add_sentence_pauses
from tightcut.decisions.discovery import validate_same_recording
from tightcut.media.concat import describe_concatenated_files
from tightcut.pipeline.outputs import write_edit_outputs
from tightcut.pipeline.tighten import create_transcript_edit
from tightcut.run.inputs import EditInput, prepare_edit_input
from tightcut.run.sync_reference import select_sync_reference
from tightcut.schema.plan import Plan, RecordedSettings
from tightcut.schema.settings import Settings, SyncInput
from tightcut.speech.diarization.camera_assignment import describe_cameras
from tightcut.speech.recognition.recognizers import get_recognizer_registry
from tightcut.speech.transcription import transcribe_footage
from tightcut.text.glossary import read_glossary
from tightcut.tighten.strategy import validate_tightening_settings
from tightcut.verification.verify import verify_edit_points
from tightcut.video.coverage import add_freeze_frame_flags, describe_hidden_cameras


@dataclasses.dataclass(frozen=True)
class AutomaticPlan:
    """A plan without the user's decisions, and the context that is needed to apply those."""

    plan: Plan
    cut_context: CutContext


def run_edit(media_paths: Sequence[Path], output_paths: Sequence[Path], settings: Settings) -> Plan:
    """Edit the recording or timeline `media_paths`, write `output_paths`, and return the plan."""
    decoded_audio = DecodedAudioCache()
    media_paths, settings = select_sync_reference(media_paths, settings, decoded_audio)
    edit_input = open_edit_input(media_paths, output_paths, settings)
    validate_stage_settings(settings)
    automatic = create_automatic_plan(edit_input, settings, decoded_audio)
    return write_edit_outputs(
        automatic.plan, automatic.cut_context, media_paths[0], output_paths, settings
    )


def open_edit_input(
    media_paths: Sequence[Path], output_paths: Sequence[Path], settings: Settings
) -> EditInput:
    """Open `media_paths`, and reject any of `output_paths` that could not be written at the end."""
    edit_input = prepare_edit_input(media_paths, output_paths, settings)
    sync_paths = [SyncInput.from_argument(item).path for item in settings.transcription.sync]
    validate_same_recording(output_paths, edit_input.footage, sync_paths)
    return edit_input


def validate_stage_settings(settings: Settings) -> None:
    """Reject `settings` that would fail after slow work, such as a key that the server refuses."""
    get_recognizer_registry(settings.transcription)  # Rejects an unknown model or language.
    will_transcribe = settings.transcription.transcript is None
    validate_tightening_settings(settings.tightening, will_transcribe=will_transcribe)


def create_automatic_plan(
    edit_input: EditInput, settings: Settings, decoded_audio: DecodedAudioCache
) -> AutomaticPlan:
    """Run the stages from the footage of `edit_input` to its plan, which has no chapters yet.

    `decoded_audio` holds the audio that choosing the sync reference has decoded already.
    """
    glossary_terms = read_glossary(settings.transcription.glossary)
    analysis = analyze_audio(edit_input.footage, settings.transcription, decoded_audio)
    footage, transcript = transcribe_footage(analysis, settings.transcription, glossary_terms)
    analysis = dataclasses.replace(analysis, footage=footage)
    context = CutContext.from_analysis(analysis, transcript.words, settings.cutting)
    edit = create_transcript_edit(transcript, context, settings.tightening)
    plan = create_cut_plan(transcript, edit, context)
    # A user who imports a transcript should not have to download a model for verification.
    if settings.cutting.verify or not settings.transcription.transcript:
        plan = verify_edit_points(
            plan, context, settings.transcription, edit.forced_indices, settings.cutting.verify
        )
    plan = apply_protected_spans(plan, edit_input.protected_spans)
    plan = protect_joined_files(plan, context.grid.end_s)
    plan = add_sentence_pauses(plan, context)
    plan = add_freeze_frame_flags(plan)

    recorded_settings = RecordedSettings(track=settings.transcription.track, pause=context.pause_s)
    notes = (
        *describe_concatenated_files(footage),
        *describe_audio_mix(footage),
        *describe_ignored_channels(footage),
        *describe_cameras(footage),
        *describe_hidden_cameras(footage),
        *plan.notes,
    )
    return AutomaticPlan(replace(plan, settings=recorded_settings, notes=notes), context)

"""The run that only transcribes."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from tightcut.audio.analysis import analyze_audio
from tightcut.decisions.discovery import validate_plans_replaceable
from tightcut.errors import UnsupportedOutputError
from tightcut.export.formats import get_output_kind
from tightcut.export.writers import export_outputs, validate_output_paths
from tightcut.run.inputs import open_footage
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Plan
from tightcut.schema.plan_file import format_readable_json, is_plan_path
from tightcut.schema.settings import OutputSettings, Settings
from tightcut.schema.transcript import Transcript
from tightcut.speech.recognition.recognizers import get_recognizer_registry
from tightcut.speech.transcription import transcribe_footage
from tightcut.support.atomic_write import write_text_atomically
from tightcut.text.glossary import read_glossary


def run_transcription(
    media_paths: Sequence[Path], output_paths: Sequence[Path], settings: Settings
) -> Transcript:
    """Transcribe the recording in `media_paths`, write `output_paths`, and return the words."""
    footage, _ = open_footage(*media_paths)
    _validate_transcript_outputs(output_paths, footage, settings)
    get_recognizer_registry(settings.transcription)  # Rejects an unknown model or language.
    glossary_terms = read_glossary(settings.transcription.glossary)
    analysis = analyze_audio(footage, settings.transcription)
    _, transcript = transcribe_footage(analysis, settings.transcription, glossary_terms)
    for path in output_paths:
        _write_transcript(transcript, path, settings.output)
    return transcript


def _validate_transcript_outputs(
    output_paths: Sequence[Path], footage: Footage, settings: Settings
) -> None:
    """Reject any of `output_paths` that cannot hold a transcript, or must not be replaced."""
    for path in output_paths:
        if get_output_kind(path) not in ("plan", "captions"):
            raise UnsupportedOutputError(
                f"Cannot write a transcript as {path}.", hint="Use .json, .txt, .srt or .vtt."
            )
    input_paths = [*footage.input_paths, *settings.input_paths]
    validate_output_paths(output_paths, input_paths, settings.output.force)
    validate_plans_replaceable(output_paths, ())


def _write_transcript(transcript: Transcript, path: Path, settings: OutputSettings) -> None:
    """Write `transcript` to `path`, as JSON or as the captions of a plan without cuts."""
    if is_plan_path(path):
        text = format_readable_json(replace(transcript, notes=()))
        write_text_atomically(path, text, overwrite=settings.force)
    else:
        uncut_plan = Plan(language=transcript.language, words=transcript.words)
        export_outputs(uncut_plan, [path], settings)

"""The transcription stage: the words of some footage, with their speakers and cameras."""

from pathlib import Path
from typing import TYPE_CHECKING

from tightcut.schema.footage import Footage
from tightcut.schema.settings import TranscriptionSettings
from tightcut.schema.transcript import Transcript
from tightcut.speech.formats.read import read_transcript
from tightcut.speech.glossary import apply_glossary_to_transcript
from tightcut.speech.language_tag import apply_language_tag
from tightcut.text.glossary import Glossary, read_glossary

# The modules that process audio are imported on use, because `import_transcript` needs none.
if TYPE_CHECKING:
    from tightcut.audio.analysis import AudioAnalysis


def transcribe_footage(
    analysis: "AudioAnalysis", settings: TranscriptionSettings, glossary_terms: Glossary
) -> tuple[Footage, Transcript]:
    """Recognize the speech in `analysis`, or import `settings.transcript`, and assign speakers.

    Args:
        analysis: The footage and its audio.
        settings: The options for the speech model, the speakers and camera switching.
        glossary_terms: The terms of `settings.glossary`. Read them before analyzing the audio, so
            that an invalid glossary is reported before any slow work.

    Returns:
        The footage, with a camera for each speaker if `settings.switch` is set, and its transcript.
    """
    from tightcut.speech.diarization.assignment import assign_speakers
    from tightcut.speech.diarization.camera_assignment import (
        assign_speaker_cameras,
        get_camera_source_indices,
    )

    footage = analysis.footage
    microphones = analysis.voice_inputs
    if settings.transcript:
        transcript = _import_fitted_transcript(settings.transcript, analysis, settings)
    else:
        transcript = _recognize_speech(analysis, settings)

    # In a sequence, two files often have the same speaker.
    has_microphone_per_speaker = len(microphones) > 1 and not footage.is_sequence
    if settings.speakers or has_microphone_per_speaker:
        transcript = assign_speakers(transcript, analysis.speech, microphones, settings.speakers)
    if settings.switch:
        if not any(word.speaker for word in transcript.words):
            camera_count = len(get_camera_source_indices(footage))
            transcript = assign_speakers(transcript, analysis.speech, microphones, camera_count)
        footage = assign_speaker_cameras(footage, transcript.words, analysis.all_inputs)
    return footage, apply_glossary_to_transcript(transcript, glossary_terms)


def import_transcript(path: Path, settings: TranscriptionSettings) -> Transcript:
    """Read the transcript file `path`, and apply the language and the glossary of `settings`."""
    transcript = _read_with_language(path, settings.language)
    return apply_glossary_to_transcript(transcript, read_glossary(settings.glossary))


def _recognize_speech(analysis: "AudioAnalysis", settings: TranscriptionSettings) -> Transcript:
    """Transcribe the speech of `analysis`, after checking that diarization will be possible."""
    from tightcut.speech.diarization.assignment import prepare_diarization
    from tightcut.speech.recognition.transcribe import transcribe_audio
    from tightcut.speech.timing.words_in_music import move_words_out_of_music

    prepare_diarization(analysis.voice_inputs, settings.speakers)
    transcript = move_words_out_of_music(
        transcribe_audio(analysis.speech, settings), analysis.speech
    )
    return apply_language_tag(transcript, settings.language)


def _import_fitted_transcript(
    path: Path, analysis: "AudioAnalysis", settings: TranscriptionSettings
) -> Transcript:
    """Read the transcript file `path`, and fit its word times to the speech of `analysis`."""
    from tightcut.speech.recognition.language_detection import is_english_audio
    from tightcut.speech.timing.transcript_fit import fit_transcript_to_audio
    from tightcut.speech.timing.transcript_mapping import map_transcript_times

    transcript = _read_with_language(path, settings.language)
    transcript = map_transcript_times(
        transcript, analysis.footage, analysis.speech, settings.first_named_path
    )
    start_offset_s = analysis.footage.sources[0].start_offset_s
    return fit_transcript_to_audio(
        transcript, analysis.speech, str(path), start_offset_s, is_english_audio
    )


def _read_with_language(path: Path, language: str | None) -> Transcript:
    """Read the transcript file `path`. If `language` is given, it overrides that of the file."""
    return apply_language_tag(read_transcript(path), language)

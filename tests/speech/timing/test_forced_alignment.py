"""Tests of aligning words to real speech."""

from helpers.common import require_shared_path
from helpers.synthetic_audio import load_footage_audio
from tightcut.audio.silence import SilenceProfile
from tightcut.schema.footage import Footage
from tightcut.speech.formats.read import read_transcript
from tightcut.speech.timing.forced_alignment import (
    PRECISE_TIMING_PRIOR,
    AlignmentContext,
    align_words_to_audio,
)
from tightcut.speech.timing.transcript_offset import subtract_time_offset
from tightcut.text.language import resolve_language

WINDOW_WORD_COUNT = 12


def test_align_words_to_audio_with_late_french_words_finds_most_starts_within_50_ms():
    reference_words = read_transcript(require_shared_path("data/languages/french.words.json")).words
    audio = load_footage_audio(Footage.from_path(require_shared_path("data/languages/french.flac")))
    silence = SilenceProfile.from_audio(audio, reference_words)
    context = AlignmentContext(audio, silence, resolve_language("fr"))

    errors_s = []
    for start_index in range(0, len(reference_words), WINDOW_WORD_COUNT):
        words = reference_words[start_index : start_index + WINDOW_WORD_COUNT]
        late_words = subtract_time_offset(words, -0.14)
        start_s = late_words[0].start - 0.4
        end_s = late_words[-1].end + 0.3
        alignment = align_words_to_audio(late_words, start_s, end_s, context, PRECISE_TIMING_PRIOR)
        for word, (aligned_start_s, _) in zip(words, alignment.word_times_s, strict=True):
            errors_s.append(abs(aligned_start_s - word.start))
    assert sum(error_s <= 0.05 for error_s in errors_s) > 0.7 * len(reference_words)

"""Fits an imported transcript to a recording: corrects its offset and times its caption words."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from tightcut.audio.signal import AudioSignal
from tightcut.audio.silence import SilenceProfile
from tightcut.errors import MediaMismatchError
from tightcut.schema.transcript import Transcript, Word, resolve_word_overlaps
from tightcut.speech.timing.energy_boundaries import interpolate_caption_word_times
from tightcut.speech.timing.forced_alignment import (
    APPROXIMATE_TIMING_PRIOR,
    AlignmentContext,
    align_words_to_audio,
    apply_aligned_times,
)
from tightcut.speech.timing.transcript_offset import (
    TranscriptMismatchError,
    compute_hour_offset,
    estimate_transcript_offset,
    subtract_time_offset,
)
from tightcut.support import progress
from tightcut.support.cache import CacheNamespace
from tightcut.text.language import UNKNOWN_LANGUAGE_CODE

_FITTED_TRANSCRIPT_CACHE = CacheNamespace("fitted_transcripts", version=5)

_MAX_WINDOW_DURATION_S = 9
_MAX_WINDOW_WORDS = 40
_WINDOW_PADDING_S = 1.0
# If more speech follows a window, only this ratio of its words is accepted. The next window
# aligns the others again.
_ACCEPTED_WORD_RATIO = 0.7


def fit_transcript_to_audio(
    transcript: Transcript,
    audio: AudioSignal,
    transcript_name: str = "The transcript",
    start_offset_s: float = 0,
    is_english_audio: Callable[[AudioSignal], bool] = lambda _: False,
) -> Transcript:
    """Return `transcript` on the timeline of `audio`, with measured times for estimated words.

    Args:
        transcript: A transcript from another program.
        audio: The speech of the recording.
        transcript_name: The name of the transcript in an error message.
        start_offset_s: The time of the first video frame in `audio`, in seconds.
        is_english_audio: Detects English speech. It is called only for a transcript in another
            language, which may be a translation.

    Raises:
        MediaMismatchError: If `transcript` belongs to another recording.
    """
    if not transcript.words:
        return transcript
    cache_entry = audio.get_cache_entry(_FITTED_TRANSCRIPT_CACHE, transcript)
    if cached_transcript := cache_entry.load(Transcript):
        return cached_transcript

    words = subtract_time_offset(transcript.words, compute_hour_offset(transcript.words, audio))
    silence = SilenceProfile.from_audio(audio, words)
    context = AlignmentContext.from_transcript(transcript, audio, silence)
    is_english = context.language.code == "en" or is_english_audio(audio)
    try:
        offset_s = estimate_transcript_offset(
            words, context, is_english=is_english, start_offset_s=start_offset_s
        )
    except TranscriptMismatchError as error:
        raise MediaMismatchError(
            f"{transcript_name} is not a transcript of this recording: {error}.",
            hint="Give the right one, or leave out --transcript.",
        ) from None
    words = subtract_time_offset(words, offset_s)

    if any(word.estimated for word in words):
        words = interpolate_caption_word_times(words, silence)
        if context.language.code != UNKNOWN_LANGUAGE_CODE:
            words = _align_estimated_words(words, context)
    fitted_transcript = replace(transcript, words=tuple(words))
    cache_entry.store(fitted_transcript)
    return fitted_transcript


def _align_estimated_words(words: Sequence[Word], context: AlignmentContext) -> list[Word]:
    """Return `words` with aligned times, by moving a window of a few seconds over them.

    A window without estimated words, or without a reliable alignment, keeps its times.
    """
    words = list(words)
    start_index = 0
    with progress.track_stage("Timing the words", len(words)) as advance:
        while start_index < len(words):
            stop_index = _find_window_stop(words, start_index)
            window_words = words[start_index:stop_index]
            previous_end_s = words[start_index - 1].end if start_index > 0 else 0
            start_s = max(window_words[0].start - _WINDOW_PADDING_S, previous_end_s)
            end_s = window_words[-1].end + _WINDOW_PADDING_S

            accepted_count = len(window_words)
            if stop_index < len(words) and words[stop_index].start < end_s:
                accepted_count = max(1, round(len(window_words) * _ACCEPTED_WORD_RATIO))
            if any(word.estimated for word in window_words[:accepted_count]):
                alignment = align_words_to_audio(
                    window_words, start_s, end_s, context, APPROXIMATE_TIMING_PRIOR
                )
                if alignment and alignment.is_reliable(context.language):
                    accepted_times_s = alignment.word_times_s[:accepted_count]
                    for index, times_s in enumerate(accepted_times_s, start=start_index):
                        words[index] = apply_aligned_times(words[index], *times_s)
            advance(accepted_count)
            start_index += accepted_count
    # Aligned words have priority over those that are still estimated.
    return resolve_word_overlaps(words, lambda index: not words[index].estimated)


def _find_window_stop(words: Sequence[Word], start_index: int) -> int:
    """Return the stop index of the longest allowed window of `words` from `start_index`."""
    max_stop_index = min(len(words), start_index + _MAX_WINDOW_WORDS)
    for index in range(start_index + 1, max_stop_index):
        if words[index].end - words[start_index].start >= _MAX_WINDOW_DURATION_S:
            return index
    return max_stop_index

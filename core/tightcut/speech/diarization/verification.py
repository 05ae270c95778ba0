"""Decides whether two spans of speech have different speakers, without identifying them."""

from functools import cached_property

import numpy as np

from tightcut.audio.signal import AudioSignal, FeatureArray
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.errors import ModelError
from tightcut.models.download import ensure_model
from tightcut.models.registry import SEGMENTER_SPEC
from tightcut.schema.spans import Span
from tightcut.speech.diarization import segmenter
from tightcut.speech.diarization.pitch import have_different_pitch_and_spectrum
from tightcut.speech.diarization.segmenter import (
    SEGMENTER_HOP_S,
    SEGMENTER_START_OFFSET_S,
    SEGMENTER_WINDOW_S,
)
from tightcut.support.cache import CacheNamespace
from tightcut.support.progress import notify_user

_COMPARISON_CACHE = CacheNamespace("speaker_comparisons", version=1)
_MAX_SPAN_DURATION_S = 3.5
_OUTER_CONTEXT_S = 2.5  # The audio before the first span, and after the second.
_INNER_CONTEXT_S = 0.5  # The audio after the first span, and before the second.
_MIN_SPEECH_RATIO = 0.2  # A span with less speech than this cannot be compared.
_MIN_SAME_SPEAKER_OVERLAP = 0.5  # Between the two spans' distributions over the speakers.


class SpeakerVerifier:
    """Compares the speakers of spans of one recording, to tell an echo from a retake.

    The segmenter is downloaded for the first comparison that is not cached. Use one instance for
    a whole run, so that a failed download is attempted and reported only once.
    """

    def __init__(self, speech: AudioSignal) -> None:
        self._speech = speech

    def are_different_speakers(self, first_span: Span, second_span: Span) -> bool:
        """Return whether `first_span` and the later `second_span` have different speakers.

        The result is False if the audio is inconclusive. If the segmenter cannot be downloaded,
        pitch and spectrum decide, and the result is not cached.
        """
        # The words of an imported transcript may overlap.
        first_end_s = min(first_span.end, second_span.start)
        first_start_s = max(first_span.start, first_end_s - _MAX_SPAN_DURATION_S)
        first_span = Span(min(first_start_s, first_end_s), first_end_s)
        second_end_s = min(second_span.end, second_span.start + _MAX_SPAN_DURATION_S)
        second_span = Span(second_span.start, second_end_s)

        cache_entry = self._speech.get_cache_entry(
            _COMPARISON_CACHE, SEGMENTER_SPEC.cache_identity, first_span, second_span
        )
        are_different = cache_entry.load(bool)
        if are_different is None:
            if not self._is_segmenter_available:
                return have_different_pitch_and_spectrum(
                    self._speech.read_samples(first_span.start, first_span.end),
                    self._speech.read_samples(second_span.start, second_span.end),
                )
            are_different = self._compare_speakers(first_span, second_span)
            cache_entry.store(are_different)
        return are_different

    @cached_property
    def _is_segmenter_available(self) -> bool:
        try:
            ensure_model(SEGMENTER_SPEC, should_retry=False)
        except ModelError:
            notify_user(
                f"Cannot download the model {SEGMENTER_SPEC.repository}, so voices are compared by "
                "pitch. One speaker's echo of another may be cut as a retake."
            )
            return False
        return True

    def _compare_speakers(self, first_span: Span, second_span: Span) -> bool:
        """Run the segmenter on both spans at once, and return whether their speakers differ.

        The segmenter is most accurate with the surrounding speech, so only the middle of the gap
        between the spans is skipped.
        """
        inner_context_s = min((second_span.start - first_span.end) / 2, _INNER_CONTEXT_S)
        skip_start_s = first_span.end + inner_context_s
        skip_end_s = second_span.start - inner_context_s
        start_s = max(first_span.start - _OUTER_CONTEXT_S, skip_start_s - SEGMENTER_WINDOW_S / 2)
        end_s = min(second_span.end + _OUTER_CONTEXT_S, skip_end_s + SEGMENTER_WINDOW_S / 2)
        first_samples = self._speech.read_samples(start_s, skip_start_s)
        second_samples = self._speech.read_samples(skip_end_s, end_s)
        samples = np.append(first_samples, second_samples)
        activity = segmenter.load_segmenter().predict_speaker_activity(samples)

        second_origin_s = skip_end_s - len(first_samples) / SAMPLE_RATE_HZ
        first_activity = _compute_mean_activity(activity, first_span, start_s)
        second_activity = _compute_mean_activity(activity, second_span, second_origin_s)
        if min(first_activity.sum(), second_activity.sum()) < _MIN_SPEECH_RATIO:
            return False
        first_distribution = first_activity / first_activity.sum()
        second_distribution = second_activity / second_activity.sum()
        overlap = np.minimum(first_distribution, second_distribution).sum()
        return bool(overlap < _MIN_SAME_SPEAKER_OVERLAP)


def _compute_mean_activity(activity: FeatureArray, span: Span, origin_s: float) -> FeatureArray:
    """Return each speaker's mean `activity` in `span`, for a clip that starts at `origin_s`."""

    def to_hop_index(time_s: float) -> int:
        return max(0, int((time_s - origin_s - SEGMENTER_START_OFFSET_S) / SEGMENTER_HOP_S))

    return np.asarray(activity[to_hop_index(span.start) : to_hop_index(span.end) + 1].mean(axis=0))

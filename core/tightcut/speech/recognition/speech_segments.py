"""Finds the speech in a recording, and divides it into windows for a recognizer."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from tightcut.audio.decode import Samples
from tightcut.audio.signal import VAD_HOP_S, AudioSignal, compute_hop_power
from tightcut.audio.silence import find_min_power_center
from tightcut.audio.vad import SPEECH_PROBABILITY_THRESHOLD
from tightcut.speech.recognition.protocols import RecognizedWord
from tightcut.support.ranges import find_true_runs

TimeRange = tuple[float, float]  # A start and an end, in seconds.

# Soft fillers and distant voices score far below SPEECH_PROBABILITY_THRESHOLD.
_POSSIBLE_SPEECH_PROBABILITY = 0.1
_SPEECH_MARGIN_HOPS = 8  # About 250 ms.
_MAX_DROPOUT_S = 3.0
_MIN_DROPOUT_POWER_RATIO = 0.2  # 7 dB below the median power of speech.
_MIN_SPLIT_SEARCH_S = 4.0  # Speakers rarely go on for longer without a pause.
_SPLIT_SILENCE_HOPS = 9  # About 300 ms, which is longer than the closure of a stop consonant.


class SpeechSegments:
    """Ranges of a recording, which a recognizer receives as one continuous clip.

    A time in the recording is a source time. A time in the concatenated ranges is an offset.

    Attributes:
        audio: The whole recording.
        ranges: The ranges in source time. None is empty.
        duration_s: Their total duration.
    """

    def __init__(self, audio: AudioSignal, ranges: Iterable[TimeRange]) -> None:
        self.audio = audio
        self.ranges = [(start_s, end_s) for start_s, end_s in ranges if start_s < end_s]
        self._offsets_s = [0.0, *accumulate(end_s - start_s for start_s, end_s in self.ranges)]
        self.duration_s = self._offsets_s[-1]

    @classmethod
    def from_voice_activity(cls, audio: AudioSignal) -> "SpeechSegments":
        """Return all parts of `audio` that may be speech, with a margin on each side."""
        is_possible_speech = audio.speech_probability > _POSSIBLE_SPEECH_PROBABILITY
        is_included = np.zeros(len(is_possible_speech), bool)
        for start_hop, stop_hop in find_true_runs(is_possible_speech).tolist():
            padded_start_hop = max(0, start_hop - _SPEECH_MARGIN_HOPS)
            is_included[padded_start_hop : stop_hop + _SPEECH_MARGIN_HOPS] = True
        for dropout in _find_vad_dropouts(audio, is_included):
            is_included[dropout] = True
        ranges = (find_true_runs(is_included) * VAD_HOP_S).tolist()
        return cls(audio, ((start_s, min(end_s, audio.duration_s)) for start_s, end_s in ranges))

    def read_samples(self) -> Samples:
        """Return the samples of all ranges, concatenated."""
        parts = [self.audio.read_samples(start_s, end_s) for start_s, end_s in self.ranges]
        return np.concatenate(parts)

    def measure_speech_duration(self) -> float:
        """Return the seconds of these ranges that the voice activity detector calls speech."""
        speech_probability = self.audio.speech_probability
        hop_count = 0
        for start_s, end_s in self.ranges:
            hops = slice(round(start_s / VAD_HOP_S), round(end_s / VAD_HOP_S))
            hop_count += int((speech_probability[hops] > SPEECH_PROBABILITY_THRESHOLD).sum())
        return VAD_HOP_S * hop_count

    def restrict_to_ranges(self, ranges: Iterable[TimeRange]) -> "SpeechSegments":
        """Return the intersection of these segments with `ranges`, which are in source time."""
        intersections = (
            (max(start_s, segment_start_s), min(end_s, segment_end_s))
            for start_s, end_s in ranges
            for segment_start_s, segment_end_s in self.ranges
        )
        return SpeechSegments(self.audio, intersections)

    def slice_by_offset(self, start_s: float, end_s: float) -> "SpeechSegments":
        """Return the part of these segments between the offsets `start_s` and `end_s`."""
        start_index = bisect_right(self._offsets_s, start_s) - 1
        stop_index = bisect_left(self._offsets_s, end_s)
        indices = slice(start_index, stop_index)
        ranges = []
        for segment, offset_s in zip(self.ranges[indices], self._offsets_s[indices], strict=False):
            segment_start_s, segment_end_s = segment
            source_start_s = segment_start_s + max(0, start_s - offset_s)
            source_end_s = min(segment_end_s, segment_start_s + end_s - offset_s)
            ranges.append((source_start_s, source_end_s))
        return SpeechSegments(self.audio, ranges)

    def split_into_windows(self, max_duration_s: float) -> Iterator["SpeechSegments"]:
        """Yield windows of similar length, up to `max_duration_s`, that end at a quiet moment."""
        search_duration_s = max(max_duration_s / 5, min(max_duration_s / 2, _MIN_SPLIT_SEARCH_S))
        start_s = 0.0
        while (remaining_s := self.duration_s - start_s) > max_duration_s:
            equal_duration_s = remaining_s / math.ceil(remaining_s / max_duration_s)
            latest_end_s = start_s + min(max_duration_s, equal_duration_s + search_duration_s / 2)
            earliest_end_s = latest_end_s - search_duration_s
            end_s = self._find_quietest_offset(earliest_end_s, latest_end_s)
            yield self.slice_by_offset(start_s, end_s)
            start_s = end_s
        if self.ranges:
            yield self.slice_by_offset(start_s, self.duration_s)

    def map_word_to_source_time(self, word: RecognizedWord) -> RecognizedWord:
        """Convert the times of `word` from offsets, and clamp them to the range of its middle."""
        index = min(bisect_right(self._offsets_s, word.middle), len(self.ranges)) - 1
        range_start_s, range_end_s = self.ranges[index]
        shift_s = range_start_s - self._offsets_s[index]
        return word._replace(
            start=min(max(word.start + shift_s, range_start_s), range_end_s),
            end=min(max(word.end + shift_s, range_start_s), range_end_s),
        )

    def _find_quietest_offset(self, start_s: float, end_s: float) -> float:
        power = compute_hop_power(self.slice_by_offset(start_s, end_s).read_samples())
        return start_s + find_min_power_center(power, _SPLIT_SILENCE_HOPS) * VAD_HOP_S


def _find_vad_dropouts(audio: AudioSignal, is_included: NDArray[np.bool_]) -> list[slice]:
    """Return the short gaps in the hop mask `is_included` that are nearly as loud as speech.

    The voice activity detector can lose a hoarse voice in mid-sentence.
    """
    is_speech = audio.speech_probability > SPEECH_PROBABILITY_THRESHOLD
    if not is_speech.any():
        return []
    power = audio.power
    min_power = np.median(power[is_speech]) * _MIN_DROPOUT_POWER_RATIO
    dropouts = []
    for (_, start_hop), (stop_hop, _) in pairwise(find_true_runs(is_included).tolist()):
        is_short = (stop_hop - start_hop) * VAD_HOP_S <= _MAX_DROPOUT_S
        if is_short and np.median(power[start_hop:stop_hop]) > min_power:
            dropouts.append(slice(start_hop, stop_hop))
    return dropouts

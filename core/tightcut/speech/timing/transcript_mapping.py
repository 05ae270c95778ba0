"""Moves an imported transcript from the time of the file that it was made from to plan time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tightcut.audio.signal import VAD_HOP_S, AudioSignal
from tightcut.audio.vad import SPEECH_PROBABILITY_THRESHOLD
from tightcut.schema.footage import Footage, iter_clips
from tightcut.schema.transcript import Transcript, Word, resolve_word_overlaps
from tightcut.support.files import resolve_path

# Sorted pairs of a start in the transcript's time, and the seconds to add from there on.
_Shifts = Sequence[tuple[float, float]]

# Another file's time replaces the first-named file's only if the words fit it this much better.
_MAX_MISMATCH_RATIO = 0.6
_MIN_MISMATCH_GAIN_S = 1


def map_transcript_times(
    transcript: Transcript, footage: Footage, speech: AudioSignal, first_named_path: Path | None
) -> Transcript:
    """Return `transcript` with the times of the timeline of `footage`, whose audio is `speech`.

    The times are taken to be those of the file that the user named first. That is the synced file
    `first_named_path`, or the recording if it is None. But if they clearly fit another file or the
    timeline itself, as the output of `tightcut transcribe` does, they are taken to be those.
    """
    if not transcript.words or not (footage.gaps or first_named_path):
        return transcript
    shifts_by_path = _get_shifts_by_path(footage)
    shifts = shifts_by_path[resolve_path(first_named_path or footage.main_path)]
    mismatch_s = _measure_mismatch(transcript.words, shifts, speech)
    best_mismatch_s, best_shifts = min(
        (_measure_mismatch(transcript.words, candidate, speech), candidate)
        for candidate in ([(0.0, 0.0)], *shifts_by_path.values())
    )
    if best_mismatch_s < min(_MAX_MISMATCH_RATIO * mismatch_s, mismatch_s - _MIN_MISMATCH_GAIN_S):
        shifts = best_shifts

    word_shifts_s = _get_shifts_at(np.array([word.middle for word in transcript.words]), shifts)
    words = [
        replace(word, start=_add_shift(word.start, shift_s), end=_add_shift(word.end, shift_s))
        for word, shift_s in zip(transcript.words, word_shifts_s.tolist(), strict=True)
    ]
    flag_shifts_s = _get_shifts_at(np.array([flag.start for flag in transcript.flags]), shifts)
    flags = tuple(
        replace(flag, start=_add_shift(flag.start, shift_s), end=_add_shift(flag.end, shift_s))
        for flag, shift_s in zip(transcript.flags, flag_shifts_s.tolist(), strict=True)
    )
    words.sort(key=lambda word: word.start)  # Joined files need not be in the order of recording.
    return replace(transcript, words=tuple(resolve_word_overlaps(words, lambda _: 0)), flags=flags)


def _get_shifts_by_path(footage: Footage) -> dict[Path, list[tuple[float, float]]]:
    """Return the shifts from the time of the recording, and of each synced file, to plan time."""
    recording_shifts = []
    for part in footage.get_source_files():
        shift_s = sum(gap.length for gap in footage.gaps if gap.middle < part.timeline_start_s)
        recording_shifts.append((part.timeline_start_s - shift_s, shift_s))
    shifts_by_path = {resolve_path(footage.main_path): recording_shifts}
    for clip in sorted(iter_clips(footage.tracks), key=lambda clip: clip.source_start_s):
        shifts = shifts_by_path.setdefault(footage.get_clip_path(clip), [])
        shifts.append((clip.source_start_s, -clip.source_offset_s))
    return shifts_by_path


def _get_shifts_at(times_s: NDArray[np.float64], shifts: _Shifts) -> NDArray[np.float64]:
    """Return the one of `shifts` for each of `times_s`. The first also applies before its start."""
    start_times_s, shifts_s = np.transpose(shifts)
    return np.asarray(shifts_s[np.searchsorted(start_times_s[1:], times_s, side="right")])


def _measure_mismatch(words: Sequence[Word], shifts: _Shifts, speech: AudioSignal) -> float:
    """Return the seconds in which `words`, moved by `shifts`, disagree with the VAD of `speech`."""
    times_s = np.arange(words[0].start, min(words[-1].end, 2 * speech.duration_s), VAD_HOP_S)
    word_indices = np.searchsorted([word.start for word in words], times_s, side="right") - 1
    is_word = times_s < np.array([word.end for word in words])[word_indices]
    hop_indices = np.floor((times_s + _get_shifts_at(times_s, shifts)) / VAD_HOP_S).astype(int)
    is_speech = np.pad(speech.speech_probability > SPEECH_PROBABILITY_THRESHOLD, 1)
    return np.count_nonzero(is_word != is_speech.take(hop_indices + 1, mode="clip")) * VAD_HOP_S


def _add_shift(time_s: float, shift_s: float) -> float:
    return max(0, round(time_s + shift_s, 3))

"""Extends a recording's timeline wherever a synced file has speech while the recording was off.

A boundary is the start of the recording, a join between two of its files, or its end. Each boundary
can receive a gap, which lasts a whole number of frames so that the files stay on the frame grid.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from tightcut.audio.decoded_cache import DecodedAudioCache, list_stream_keys
from tightcut.audio.signal import VAD_HOP_S, AudioSignal, get_vad_hop_slice
from tightcut.audio.silence import find_min_power_center
from tightcut.audio.track_selection import has_speech
from tightcut.media.footage_tracks import get_footage_frame_times
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Footage, SourceFiles
from tightcut.schema.frame_times import AUDIO_ONLY_FRAME_RATE
from tightcut.schema.spans import TIME_DECIMALS, Span

_MIN_OVERHANG_S = 0.25  # Less audio holds no syllable.
_SPLIT_WINDOW_HOPS = 4  # A file is split in the quietest window of this many VAD hops.
_TIME_TOLERANCE_S = 1e-4
_FRAME_TOLERANCE = 0.01  # In frames. It keeps a rounding error from adding or removing one.


class SyncedSpan(NamedTuple):
    """A part of a synced file that has a constant offset.

    Attributes:
        start_s: The start, in the time of the file.
        end_s: The end, in the time of the file.
        offset_s: What to add to a time of the file to get the time on the plan's timeline.
    """

    start_s: float
    end_s: float
    offset_s: float


class SyncedFile(NamedTuple):
    """The single file in `source_files`, and the spans that place it on the plan's timeline."""

    source_files: SourceFiles
    spans: list[SyncedSpan]


class _Overhang(NamedTuple):
    """A part of a synced file that was recorded at a boundary, while the recording was off.

    Attributes:
        file_index: The index of the synced file.
        boundary_index: The index of the boundary.
        file_range: The part, in the time of the file.
        previous_index: The index of the file's span that it continues, if there is one.
        next_index: The index of the file's span that continues it, if there is one.
        signals: The audio streams of the file.
    """

    file_index: int
    boundary_index: int
    file_range: Span
    previous_index: int | None
    next_index: int | None
    signals: Sequence[AudioSignal]

    @property
    def has_speech(self) -> bool:
        """Whether any stream has speech in `file_range`."""
        hops = get_vad_hop_slice(self.file_range.start, self.file_range.end)
        return any(has_speech(signal.speech_probability[hops]) for signal in self.signals)


def insert_speech_gaps(
    footage: Footage, synced_files: Sequence[SyncedFile], decoded_audio: DecodedAudioCache
) -> tuple[Footage, list[list[SyncedSpan]]]:
    """Return `footage` with the gaps that `synced_files` need, and their spans on that timeline.

    `footage` has no gaps yet. `decoded_audio` receives the streams that are searched for speech.
    """
    frame_duration_s, boundaries_s = _get_frame_grid(footage)
    span_lists = [_split_at_boundaries(file.spans, boundaries_s) for file in synced_files]
    overhangs = [
        overhang
        for file_index, (file, spans) in enumerate(zip(synced_files, span_lists, strict=True))
        for overhang in _iter_overhangs(
            file_index, file._replace(spans=spans), boundaries_s, decoded_audio
        )
    ]
    gap_durations_s = []
    for boundary_index in range(len(boundaries_s)):
        local_overhangs = [item for item in overhangs if item.boundary_index == boundary_index]
        frame_count = _compute_gap_duration(local_overhangs) / frame_duration_s
        if boundary_index == len(boundaries_s) - 1:  # The last frame needs audio until its end.
            gap_durations_s.append(math.floor(frame_count + _FRAME_TOLERANCE) * frame_duration_s)
        else:
            gap_durations_s.append(math.ceil(frame_count - _FRAME_TOLERANCE) * frame_duration_s)
    if not any(gap_durations_s):
        return footage, [file.spans for file in synced_files]

    shifts_s = list(accumulate(gap_durations_s))  # Of the file that follows each boundary.
    for spans in span_lists:
        for index, span in enumerate(spans):
            middle_s = (span.start_s + span.end_s) / 2 + span.offset_s
            shift_s = shifts_s[bisect_right(boundaries_s, middle_s) - 1]
            spans[index] = span._replace(offset_s=span.offset_s + shift_s)
    for overhang in overhangs:
        if gap_duration_s := gap_durations_s[overhang.boundary_index]:
            spans = span_lists[overhang.file_index]
            _extend_spans(spans, overhang, gap_duration_s, frame_duration_s)

    gap_ends_s = [time_s + shift_s for time_s, shift_s in zip(boundaries_s, shifts_s, strict=True)]
    gaps = tuple(
        Span(round(end_s - duration_s, TIME_DECIMALS), round(end_s, TIME_DECIMALS))
        for end_s, duration_s in zip(gap_ends_s, gap_durations_s, strict=True)
        if duration_s
    )
    join_times_s = tuple(round(time_s, TIME_DECIMALS) for time_s in gap_ends_s[1:-1])
    return replace(footage, gaps=gaps, join_times_s=join_times_s), span_lists


def _get_frame_grid(footage: Footage) -> tuple[float, list[float]]:
    """Return the frame duration of `footage`, and the times of its boundaries, in seconds.

    A recording without video has no end, because it continues for as long as any file does.
    """
    start_times_s = [0, *footage.join_times_s]
    frame_times = get_footage_frame_times(footage)
    if frame_times.is_audio_only:
        return float(1 / AUDIO_ONLY_FRAME_RATE), [*start_times_s, math.inf]
    frame_duration_s = float(frame_times.nominal_frame_ticks * frame_times.time_base)
    frame_count = round(frame_times.duration / frame_duration_s)
    last_frame_s = float(frame_times.get_start_time(len(frame_times) - 1))
    if frame_count * frame_duration_s <= last_frame_s:  # At a variable rate, it may be very short.
        frame_count += 1
    return frame_duration_s, [*start_times_s, frame_count * frame_duration_s]


def _split_at_boundaries(
    spans: Sequence[SyncedSpan], boundaries_s: Sequence[float]
) -> list[SyncedSpan]:
    """Return the parts of `spans` between each two `boundaries_s`, in the order of their file."""
    parts = []
    for span in spans:
        for part_start_s, part_end_s in pairwise(boundaries_s):
            start_s = max(span.start_s, part_start_s - span.offset_s)
            end_s = min(span.end_s, part_end_s - span.offset_s)
            if end_s - start_s > _TIME_TOLERANCE_S:
                parts.append(SyncedSpan(start_s, end_s, span.offset_s))
    return sorted(parts)


def _iter_overhangs(
    file_index: int,
    file: SyncedFile,
    boundaries_s: Sequence[float],
    decoded_audio: DecodedAudioCache,
) -> Iterator[_Overhang]:
    """Yield the parts of `file` that lie outside its sorted spans and touch `boundaries_s`."""

    def find_boundary(time_s: float) -> int | None:
        index = bisect_right(boundaries_s, time_s + _TIME_TOLERANCE_S) - 1
        return index if time_s - boundaries_s[index] < _TIME_TOLERANCE_S else None

    spans = file.spans
    file_duration_s = probe_media(file.source_files[0].path).duration_s
    for index, (previous, following) in enumerate(pairwise([None, *spans, None])):
        start_s = previous.end_s if previous else 0
        end_s = following.start_s if following else file_duration_s
        previous_boundary = find_boundary(start_s + previous.offset_s) if previous else None
        next_boundary = find_boundary(end_s + following.offset_s) if following else None
        boundary_index = next_boundary if previous_boundary is None else previous_boundary
        if boundary_index is not None and end_s - start_s >= _MIN_OVERHANG_S:
            yield _Overhang(
                file_index,
                boundary_index,
                file_range=Span(start_s, end_s),
                previous_index=index - 1 if previous_boundary == boundary_index else None,
                next_index=index if next_boundary == boundary_index else None,
                signals=decoded_audio.load_streams(list_stream_keys(file.source_files)),
            )


def _compute_gap_duration(overhangs: Sequence[_Overhang]) -> float:
    """Return the seconds to insert at the boundary of `overhangs`, or 0 if they have no speech.

    A file that runs across the boundary shows how long the recording was off. Without one, the
    speech that follows one file plays before the speech that precedes the next.
    """
    speech_overhangs = [overhang for overhang in overhangs if overhang.has_speech]
    if not speech_overhangs:
        return 0
    crossing_durations_s = [
        overhang.file_range.length
        for overhang in overhangs
        if None not in (overhang.previous_index, overhang.next_index)
    ]
    if crossing_durations_s:
        return max(crossing_durations_s)
    durations_by_side_s = {True: 0.0, False: 0.0}
    for overhang in speech_overhangs:
        is_tail = overhang.next_index is None
        durations_by_side_s[is_tail] = max(durations_by_side_s[is_tail], overhang.file_range.length)
    return sum(durations_by_side_s.values())


def _extend_spans(
    spans: list[SyncedSpan], overhang: _Overhang, gap_duration_s: float, frame_duration_s: float
) -> None:
    """Extend those of `spans` that `overhang` touches over a gap of `gap_duration_s` seconds."""
    file_range = overhang.file_range
    previous_end_s = min(file_range.end, file_range.start + gap_duration_s)
    next_start_s = max(file_range.start, file_range.end - gap_duration_s)
    if overhang.previous_index is not None and overhang.next_index is not None:
        # The gap is longer by up to `frame_duration_s`, which is repeated at the quietest time.
        power = overhang.signals[0].power[get_vad_hop_slice(file_range.start, file_range.end)]
        previous_end_s = (
            file_range.start + find_min_power_center(power, _SPLIT_WINDOW_HOPS) * VAD_HOP_S
        )
        next_start_s = previous_end_s - min(frame_duration_s, gap_duration_s - file_range.length)
    if overhang.previous_index is not None:
        previous = spans[overhang.previous_index]
        spans[overhang.previous_index] = previous._replace(end_s=previous_end_s)
    if overhang.next_index is not None:
        spans[overhang.next_index] = spans[overhang.next_index]._replace(start_s=next_start_s)

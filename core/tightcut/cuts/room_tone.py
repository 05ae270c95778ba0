"""Selects the quiet audio that plays in place of a muted span."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from msgspec.structs import replace
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tightcut.audio.analysis import load_audio_analysis
from tightcut.audio.signal import VAD_HOP_S, FeatureArray
from tightcut.audio.silence import to_hop_index
from tightcut.audio.spectra import LEVEL_HOP_S, DecibelArray, to_decibels
from tightcut.cuts.context import CutContext
from tightcut.cuts.gaps import is_music
from tightcut.media.footage_tracks import get_footage_tracks, merge_clip_spans
from tightcut.schema.footage import Footage, TrackKind, iter_clips
from tightcut.schema.muting import (
    MIN_ROOM_TONE_S,
    ROOM_TONE_MARGIN_S,
    drop_unusable_room_tones,
    list_withheld_spans,
)
from tightcut.schema.plan import MutedSpan, Plan
from tightcut.schema.settings import CuttingSettings, TranscriptionSettings
from tightcut.schema.spans import TIME_DECIMALS, Span

type HopMask = NDArray[np.bool_]

# A render decodes forward, so it gets earlier audio for free, and must buffer later audio.
_MAX_LOOKBEHIND_S = 120
_MAX_LOOKAHEAD_S = 20
_MAX_ROOM_TONE_S = 1.0  # A longer muted span plays a loop.
_MARGIN_HOPS = to_hop_index(ROOM_TONE_MARGIN_S)
# Without silence this near to a muted span, something plays under the speech there.
_MAX_SILENCE_DISTANCE_S = 4

# The level to match is a low percentile of the nearest silent hops, because some hold a breath.
_REFERENCE_HOP_COUNT = 200
_REFERENCE_PERCENTILE = 30
_DISTANCE_COST_DB_PER_S = 0.05  # Room tone from 20 s further away must match 1 dB better.
_MIN_POWER = np.float32(1e-12)  # That of digital silence.

# Another track is silent this far below its own loud passages, or this far below the speech.
_TRACK_PEAK_PERCENTILE = 90
_SILENCE_TO_TRACK_PEAK_POWER_RATIO = 10**-1.5
_SILENCE_TO_SPEECH_POWER_RATIO = 10**-3


class RoomToneFinder:
    """Finds room tone for the muted spans of `plan`, in the recording of `context`."""

    def __init__(self, plan: Plan, context: CutContext) -> None:
        self._plan = plan
        self._context = context
        self._hop_count = len(context.silence.levels_db)

    def find_room_tone(self, span: Span) -> Span | None:
        """Return the steady silence that best matches the background of `span`, or None.

        It lies on frames, in the same files as `span`, and has no word and nothing that is
        withheld. It is shorter than `span` only if no silence is long enough.
        """
        search_span = self._get_search_span(span)
        hops = self._context.silence.get_hop_slice(search_span.start, search_span.end)
        silent_indices = hops.start + np.flatnonzero(self._silence_mask[hops])
        distances_s = np.abs(silent_indices * LEVEL_HOP_S - span.middle) - span.length / 2
        if distances_s.min(initial=np.inf) > _MAX_SILENCE_DISTANCE_S:
            return None
        reference_levels_db = self._measure_background(silent_indices[np.argsort(distances_s)])
        for duration_s in _iter_durations(span.length):
            room_tone = self._select_window(search_span, duration_s, span, reference_levels_db)
            if room_tone is not None:
                context = self._context
                return None if is_music(context.audio, context.silence, room_tone) else room_tone
        return None

    def _measure_background(self, silent_indices: NDArray[np.int64]) -> DecibelArray:
        """Return the two levels of the background at the first of the hops `silent_indices`.

        Hops between the words are preferred, because a recording may be padded with zeros.
        """
        if words := self._plan.words:
            times_s = silent_indices * LEVEL_HOP_S
            is_inner = (words[0].start < times_s) & (times_s < words[-1].end)
            if is_inner.sum() >= to_hop_index(MIN_ROOM_TONE_S):
                silent_indices = silent_indices[is_inner]
        levels_db = self._levels_db[:, silent_indices[:_REFERENCE_HOP_COUNT]]
        return np.asarray(np.percentile(levels_db, _REFERENCE_PERCENTILE, axis=1))

    def _get_search_span(self, span: Span) -> Span:
        """Return the time around `span` in which the same audio clips play as at its middle."""
        edges_s = [0, *self._clip_edges_s, self._context.grid.end_s]
        time_s = min(span.middle, edges_s[-1])
        index = bisect_right(edges_s, time_s, lo=1, hi=len(edges_s) - 1)
        start_s = max(edges_s[index - 1], time_s - _MAX_LOOKBEHIND_S)
        return Span(start_s, min(edges_s[index], edges_s[-1], time_s + _MAX_LOOKAHEAD_S))

    def _select_window(
        self, search_span: Span, duration_s: float, span: Span, reference_levels_db: DecibelArray
    ) -> Span | None:
        """Return the best `duration_s` seconds in `search_span` for `span`, if any are silent.

        A breath, a click or a bump deviates from `reference_levels_db`, which costs decibels.
        """
        grid = self._context.grid
        window_hop_count = to_hop_index(duration_s) + 2 * _MARGIN_HOPS
        start_times_s = grid.get_times(
            search_span.start + ROOM_TONE_MARGIN_S,
            search_span.end - duration_s - ROOM_TONE_MARGIN_S,
        )
        start_indices = np.rint(start_times_s / LEVEL_HOP_S).astype(int) - _MARGIN_HOPS
        is_usable = self._usable_hop_counts.take(start_indices, mode="clip") >= window_hop_count
        if not is_usable.any():
            return None
        start_times_s = start_times_s[is_usable]
        windows_db = sliding_window_view(self._levels_db, window_hop_count, axis=1)
        deviations_db = windows_db[:, start_indices[is_usable]] - reference_levels_db[:, None, None]
        level_costs = np.abs(deviations_db.mean(axis=2)) + np.abs(deviations_db).max(axis=2)
        distance_costs = _DISTANCE_COST_DB_PER_S * np.abs(start_times_s - span.start)
        start_s = float(start_times_s[np.argmin(level_costs.mean(axis=0) + distance_costs)])
        return Span(start_s, round(start_s + duration_s, TIME_DECIMALS))

    @cached_property
    def _clip_edges_s(self) -> list[float]:
        return list_clip_edges(self._context.footage, "audio")

    @cached_property
    def _levels_db(self) -> DecibelArray:
        """Two rows of hop levels: that of the speech bands, and one that includes the bass."""
        power = self._resample_to_level_hops(self._context.audio.power)
        return np.stack([self._context.silence.levels_db, to_decibels(power + _MIN_POWER)])

    @cached_property
    def _silence_mask(self) -> HopMask:
        """Whether each hop is silent on every track that a muted span replaces."""
        silence = self._context.silence
        speech_power = 10 ** (silence.speech_level_db / 10)
        are_tracks_silent = np.ones(self._hop_count, bool)
        for power in self._context.non_speech_powers:
            peak_power = float(np.percentile(power, _TRACK_PEAK_PERCENTILE))
            max_power = max(
                _SILENCE_TO_TRACK_PEAK_POWER_RATIO * peak_power,
                _SILENCE_TO_SPEECH_POWER_RATIO * speech_power,
            )
            are_tracks_silent &= self._resample_to_level_hops(power) <= max_power
        # A music bed is among those tracks, but it plays through a muted span.
        for clip in iter_clips(self._context.footage.tracks):
            if clip.is_music_bed:
                bed = clip.timeline_span
                are_tracks_silent[silence.get_hop_slice(bed.start, bed.end)] = True
        return are_tracks_silent & (silence.level_above_threshold_db < 0)

    @cached_property
    def _usable_hop_counts(self) -> NDArray[np.int64]:
        """For each hop, the number of consecutive hops from it on that may be room tone."""
        is_usable = self._silence_mask.copy()
        for word in self._plan.words:
            is_usable[max(0, to_hop_index(word.start)) : max(0, to_hop_index(word.end))] = False
        for span in list_withheld_spans(self._plan):
            # The extra hop on each side covers the rounding of a window to hops.
            is_usable[max(0, to_hop_index(span.start) - 1) : to_hop_index(span.end) + 2] = False
        indices = np.arange(self._hop_count)
        stop_indices = np.where(is_usable, self._hop_count, indices)
        return np.asarray(np.minimum.accumulate(stop_indices[::-1])[::-1] - indices)

    def _resample_to_level_hops(self, power: FeatureArray) -> FeatureArray:
        """Return `power`, which has a value for each VAD hop, for each level hop."""
        vad_indices = (np.arange(self._hop_count) + 0.5) * LEVEL_HOP_S / VAD_HOP_S
        return np.append(power, np.float32(0)).take(vad_indices.astype(int), mode="clip")


def assign_room_tones(plan: Plan, context: CutContext) -> tuple[MutedSpan, ...]:
    """Return the muted spans of `plan`, with new room tone for those that have no usable one."""
    finder = RoomToneFinder(plan, context)
    return tuple(
        span if span.room_tone else replace(span, room_tone=finder.find_room_tone(span))
        for span in drop_unusable_room_tones(plan, context.grid.end_s)
    )


def load_room_tones(plan: Plan) -> tuple[MutedSpan, ...]:
    """Analyze the audio of `plan`, and return the result of `assign_room_tones`."""
    track = plan.settings.track if plan.settings else None
    # As a stored setting, a track that no longer exists is not an error.
    settings = TranscriptionSettings(track=track, stored=frozenset(["track"]))
    analysis = load_audio_analysis(plan.require_footage(), settings)
    context = CutContext.from_analysis(analysis, plan.words, CuttingSettings())
    return assign_room_tones(plan, context)


def list_clip_edges(footage: Footage, kind: TrackKind | None = None) -> list[float]:
    """Return the sorted seconds at which a file starts or stops on a track of `footage`.

    If `kind` is given, only tracks of that kind count. Music beds never do.
    """
    spans = [span for mix_input in footage.mix_inputs for span in mix_input.muted_spans]
    for track in get_footage_tracks(footage):
        if kind in (None, track.kind):
            clips = [clip for clip in track.clips if not clip.is_music_bed]
            if footage.is_sequence:
                spans += [clip.timeline_span for clip in clips]
            else:
                spans += merge_clip_spans(clips)
    edges_s = {edge_s for span in spans for edge_s in (span.start, span.end)}
    return sorted(edges_s.union(footage.join_times_s))


def _iter_durations(muted_duration_s: float) -> Iterator[float]:
    """Yield ever shorter durations of room tone that can fill `muted_duration_s` seconds."""
    duration_s = min(muted_duration_s, _MAX_ROOM_TONE_S)
    while duration_s > MIN_ROOM_TONE_S:
        yield duration_s
        duration_s /= 2
    yield MIN_ROOM_TONE_S

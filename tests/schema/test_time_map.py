"""Tests of the mapping between source time and output time."""

from fractions import Fraction
from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightcut.schema.frame_times import FrameTimes
from tightcut.schema.time_map import Segment, TimeMap

TIME_BASE = Fraction(1, 600)
NOMINAL_FRAME_TICKS = 20


@st.composite
def generate_time_maps(draw, speeds=(1, 2, 4)):
    """Draw a time map with a variable frame rate, whose segments have any order and `speeds`."""
    frame_durations_ticks = draw(st.lists(st.sampled_from([20, 24, 40]), min_size=1, max_size=40))
    edges = sorted(draw(st.sets(st.integers(0, len(frame_durations_ticks)), min_size=2)))
    kept_edges = draw(st.lists(st.sampled_from(list(pairwise(edges))), min_size=1, unique=True))
    segments = [Segment(range(*pair), draw(st.sampled_from(speeds))) for pair in kept_edges]
    ticks = [0, *accumulate(frame_durations_ticks)]
    return TimeMap(FrameTimes(ticks, TIME_BASE, nominal_frame_ticks=NOMINAL_FRAME_TICKS), segments)


@given(generate_time_maps())
def test_time_map_agrees_with_frame_by_frame_playback(time_map):
    ticks = time_map.frame_times.ticks
    output_tick = 0
    expected_frame_ticks = []
    for frame_range, speed, *_ in time_map.segments:
        if speed > 1:  # A sped-up segment has output frames of the nominal duration.
            duration_ticks = (ticks[frame_range.stop] - ticks[frame_range.start]) / speed
            frame_count = max(1, round(duration_ticks / NOMINAL_FRAME_TICKS))
            stop_tick = output_tick + frame_count * NOMINAL_FRAME_TICKS
            expected_frame_ticks += range(output_tick, stop_tick, NOMINAL_FRAME_TICKS)
        for frame_index in frame_range:
            if speed == 1:
                expected_frame_ticks.append(output_tick)
            assert time_map.to_output_tick(ticks[frame_index]) == output_tick
            overlaps = time_map.iter_segment_overlaps(range(frame_index, frame_index + 1))
            assert [tick for _, _, tick in overlaps] == [output_tick]

            output_tick += (ticks[frame_index + 1] - ticks[frame_index]) // speed
            just_before_end_s = float(ticks[frame_index + 1] * TIME_BASE) - 1e-9
            output_end_s = time_map.to_output_time(just_before_end_s, is_end=True)
            assert output_end_s == pytest.approx(output_tick * TIME_BASE)

    assert list(time_map.output_frame_ticks) == [*expected_frame_ticks, output_tick]
    assert time_map.duration == output_tick * TIME_BASE
    assert time_map.segment_timings[-1].output_end_s == output_tick * TIME_BASE


def test_to_output_time_of_removed_time_returns_edge_of_source_neighbor():
    frame_times = FrameTimes(range(11), time_base=Fraction(1))
    time_map = TimeMap(frame_times, [Segment(range(6, 9)), Segment(range(1, 3))])
    start_times_s = [time_map.to_output_time(time_s) for time_s in (0, 4, 9.5)]
    end_times_s = [time_map.to_output_time(time_s, is_end=True) for time_s in (3, 4, 6, 9.5)]
    assert start_times_s == [3, 0, 3]
    assert end_times_s == [5, 5, 5, 3]


@given(generate_time_maps(speeds=[1]))
def test_convert_to_frame_rate_keeps_duration_within_half_a_frame(time_map):
    frame_rate = Fraction(25)
    frame_times = time_map.frame_times
    end_frame = round(frame_times.get_position_at_rate(len(frame_times), frame_rate))
    frame_count = time_map.convert_to_frame_rate(frame_rate, end_frame).duration_ticks
    assert abs(frame_count - time_map.duration * frame_rate) <= 0.5 + 1e-9

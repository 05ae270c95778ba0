"""Camera selection keeps every frame, and makes only shots that are long enough and recorded."""

from fractions import Fraction
from itertools import accumulate, groupby, pairwise

from hypothesis import given
from hypothesis import strategies as st

from helpers.synthetic_footage import make_turn_words
from tightcut.schema.footage import Clip, Footage, Source, SpeakerCamera, Track
from tightcut.schema.frame_times import FrameTimes
from tightcut.schema.plan import Cut, Plan
from tightcut.schema.spans import normalize_spans
from tightcut.schema.time_map import TimeMap, compute_segments
from tightcut.video.multicam import apply_camera_switches

FRAME_RATE = 30
FRAME_TIMES = FrameTimes(range(30 * FRAME_RATE + 1), Fraction(1, FRAME_RATE))
MIN_SHOT_FRAME_COUNT = 2 * FRAME_RATE


def make_alternating_words(turn_durations_s):
    """Return the words of turns of `turn_durations_s` that speakers A and B take alternately."""
    bounds = pairwise(accumulate(turn_durations_s, initial=0))
    turns = [("AB"[index % 2], start_s, end_s) for index, (start_s, end_s) in enumerate(bounds)]
    return make_turn_words(*turns)


def list_frames(segments):
    """Return the index of every frame of `segments`, in order."""
    return [frame for segment in segments for frame in segment.frame_range]


@given(
    turn_durations_s=st.lists(st.floats(0.3, 5), min_size=1, max_size=12),
    cut_ranges=st.lists(st.tuples(st.floats(0, 30), st.floats(0.1, 3)), max_size=6),
    camera_start_s=st.floats(0, 20),
    camera_duration_s=st.floats(0.5, 40),
    play_order=st.lists(st.integers(0, 29), max_size=3, unique=True),
)
def test_apply_camera_switches_makes_no_short_or_unrecorded_shot(
    turn_durations_s, cut_ranges, camera_start_s, camera_duration_s, play_order
):
    footage = Footage(
        (Source("a"), Source("b")),
        tracks=(Track("video", (Clip(1, camera_start_s, 0, camera_duration_s),)),),
        speaker_cameras=(SpeakerCamera(0, "A"), SpeakerCamera(1, "B")),
    )
    plan = Plan(
        footage=footage,
        words=make_alternating_words(turn_durations_s),
        cuts=normalize_spans(Cut(start_s, start_s + length_s) for start_s, length_s in cut_ranges),
        play_order=tuple(play_order),
    )
    time_map = TimeMap(FRAME_TIMES, compute_segments(plan, FRAME_TIMES))

    segments = apply_camera_switches(plan, time_map).segments

    assert list_frames(segments) == list_frames(time_map.segments)
    for camera_index, shot_segments in groupby(segments, lambda segment: segment.camera_index):
        frames = list_frames(shot_segments)
        assert len(frames) >= MIN_SHOT_FRAME_COUNT
        if camera_index == 1:
            assert min(frames) / FRAME_RATE >= camera_start_s - 1e-4
            assert max(frames) / FRAME_RATE < camera_start_s + camera_duration_s

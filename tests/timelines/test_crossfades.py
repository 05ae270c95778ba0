"""Tests that audio edit points get crossfades, and that no crossfade plays a part of a word."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lxml import etree
from msgspec.structs import replace
from opentimelineio import schema

from helpers.common import require_shared_path
from helpers.timelines import (
    capture_messages,
    export_to_path,
    list_track_clips,
    make_plan_with_cuts,
    read_with_otio_adapter,
    read_xml_root,
)
from tightcut.cuts.protected_spans import apply_protected_spans
from tightcut.schema.plan import Cut, SpeedChange
from tightcut.schema.spans import normalize_spans
from tightcut.schema.transcript import Word
from tightcut.timelines.read import read_sequence

FRAME_RATE = 25
RECORDING_FRAME_COUNT = 150
TOLERANCE_FRAMES = 1e-6
CUTS = ((1, 2), (3, 3.4), (4, 4.4), (5, 5.4))
# One word in each of CUTS.
WORDS = (
    Word("um", 1.3, 1.7),  # It touches neither edge.
    Word("um", 3, 3.2),  # It touches the start.
    Word("um", 4, 4.4),  # It touches both edges.
    Word("um", 5.2, 5.4),  # It touches the end.
)


def get_transition_offsets_by_frame(track):
    """Return the in and out offsets in frames of each transition of `track`, by its edit frame."""
    offsets_by_frame = {}
    frame = 0
    for item in track:
        if isinstance(item, schema.Transition):
            offsets_by_frame[frame] = (round(item.in_offset.value), round(item.out_offset.value))
        else:
            frame += round(item.duration().value)
    return offsets_by_frame


def export_and_read_tracks(plan, path):
    """Export `plan` to `path`, and return the tracks of that timeline."""
    return read_with_otio_adapter(export_to_path(plan, path)).tracks


@pytest.mark.parametrize("suffix", [".otio", ".xml"])
def test_crossfade_extends_only_to_sides_without_words(create_recording, tmp_path, suffix):
    plan = make_plan_with_cuts(create_recording(), *CUTS, words=WORDS)
    video_track, audio_track, *_ = export_and_read_tracks(plan, tmp_path / f"cut{suffix}")
    assert not get_transition_offsets_by_frame(video_track)
    assert get_transition_offsets_by_frame(audio_track) == {25: (1, 1), 50: (1, 0), 80: (0, 1)}
    assert list_track_clips(audio_track, FRAME_RATE) == list_track_clips(video_track, FRAME_RATE)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    cut_frames=st.lists(st.tuples(st.integers(1, 140), st.integers(1, 20)), max_size=8),
    word_times=st.lists(st.tuples(st.floats(0, 6), st.floats(0.01, 0.4)), min_size=1, max_size=12),
    play_order=st.lists(st.integers(0, 5), max_size=3, unique=True),
)
def test_crossfade_for_any_plan_overlaps_no_word(
    create_recording, tmp_path, cut_frames, word_times, play_order
):
    words = tuple(
        Word("word", start_s, start_s + duration_s) for start_s, duration_s in sorted(word_times)
    )
    cuts = normalize_spans(
        Cut(start_frame / FRAME_RATE, (start_frame + frame_count) / FRAME_RATE)
        for start_frame, frame_count in cut_frames
    )
    plan = make_plan_with_cuts(create_recording(), words=words, play_order=tuple(play_order))
    audio_track = export_and_read_tracks(replace(plan, cuts=cuts), tmp_path / "cut.otio")[1]

    source_in_by_frame = {}
    source_out_by_frame = {}
    for timeline_frame, source_frame, frame_count in list_track_clips(audio_track, FRAME_RATE):
        source_in_by_frame[timeline_frame] = source_frame
        source_out_by_frame[timeline_frame + frame_count] = source_frame + frame_count
    for edit_frame, (in_offset, out_offset) in get_transition_offsets_by_frame(audio_track).items():
        for source_frame in (source_out_by_frame[edit_frame], source_in_by_frame[edit_frame]):
            fade_start_frame = source_frame - in_offset
            fade_end_frame = source_frame + out_offset
            assert fade_start_frame >= 0
            assert fade_end_frame <= RECORDING_FRAME_COUNT
            for word in words:
                is_before = word.end * FRAME_RATE <= fade_start_frame + TOLERANCE_FRAMES
                is_after = word.start * FRAME_RATE >= fade_end_frame - TOLERANCE_FRAMES
                assert is_before or is_after


@pytest.mark.parametrize("suffix", [".otio", ".xml", ".fcpxml"])
def test_crossfade_in_exported_timeline_does_not_block_later_cut(
    create_recording, tmp_path, suffix
):
    first_plan = make_plan_with_cuts(create_recording(), *CUTS, words=WORDS)
    footage, flags = read_sequence(export_to_path(first_plan, tmp_path / f"first{suffix}"))
    assert not flags

    plan = make_plan_with_cuts(footage, (0.8, 1.2), words=(Word("so", 0.1, 0.5),))
    plan = apply_protected_spans(plan, flags)
    assert len(plan.cuts) == 1

    with capture_messages() as messages:
        export_to_path(plan, tmp_path / f"second{suffix}")
        video_track, audio_track = export_and_read_tracks(plan, tmp_path / "second.otio")
    assert not messages
    expected_clips = [(0, 0, 20), (20, 55, 20)]
    assert list_track_clips(video_track, FRAME_RATE)[:2] == expected_clips
    assert list_track_clips(audio_track, FRAME_RATE)[:2] == expected_clips
    assert get_transition_offsets_by_frame(audio_track)[20] == (1, 1)


def test_fcpxml_export_has_fades_that_are_valid_under_dtd(create_recording, tmp_path):
    speed_changes = (SpeedChange(3.2, 4.8, 4),)
    plan = make_plan_with_cuts(create_recording(), (1, 2), words=WORDS, speed_changes=speed_changes)
    path = export_to_path(plan, tmp_path / "cut.fcpxml")

    fade_tags = [
        [fade.tag for fade in clip.iterfind("adjust-volume/param/*")]
        for clip in read_xml_root(path).iter("asset-clip")
    ]
    assert fade_tags == [["fadeOut"], ["fadeIn", "fadeOut"], [], ["fadeIn"]]
    dtd = etree.DTD(str(require_shared_path("data/timelines/fcpxml_1.10.dtd")))
    dtd.assertValid(etree.parse(path))


def test_export_without_words_has_no_crossfades(create_recording, tmp_path):
    plan = make_plan_with_cuts(create_recording(), *CUTS)
    audio_track = export_and_read_tracks(plan, tmp_path / "cut.otio")[1]
    assert not get_transition_offsets_by_frame(audio_track)

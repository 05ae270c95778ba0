"""Tests of OpenTimelineIO for Kdenlive, whose importer reads only a part of the format."""

import pytest

from helpers.timelines import (
    capture_messages,
    export_to_path,
    list_track_clips,
    make_plan_with_cuts,
    read_with_otio_adapter,
)
from tightcut.schema.footage import Clip, Footage, MixInput, Source, Track
from tightcut.schema.plan import ChapterMark, SpeedChange
from tightcut.timelines.read import read_sequence


def export_for_kdenlive(plan, directory, **settings):
    """Export `plan` with `settings` to `directory`, and return the timeline and the messages."""
    with capture_messages() as messages:
        path = export_to_path(plan, directory / "cut.otio", editor="kdenlive", **settings)
    return read_with_otio_adapter(path), messages


def test_export_has_plain_paths_and_reports_no_loss(special_name_recording_path, tmp_path):
    plan = make_plan_with_cuts(special_name_recording_path, (1, 2))
    timeline, messages = export_for_kdenlive(plan, tmp_path)
    targets = {clip.media_reference.target_url for clip in timeline.find_clips()}
    assert targets == {str(special_name_recording_path)}
    assert messages == []


@pytest.mark.parametrize(
    ("frame_rate", "name", "options", "timeline_rate", "expected_frame"),
    [
        ("25", "a.mov", "-timecode 01:00:00:00", 25, 90_000),
        ("30000/1001", "a.mov", "-timecode 14:09:42;00", "30000/1001", 1_527_930),
        ("15", "a.mov", "-timecode 01:00:00:10", 30, 108_010),
        ("25", "a.mkv", "-metadata timecode=01:00:00:00", 25, 0),
        (None, "a.wav", "-write_bext 1 -metadata time_reference=172800000", 50, 0),
    ],
)
def test_export_counts_from_timecode_that_importer_subtracts(
    create_recording, tmp_path, frame_rate, name, options, timeline_rate, expected_frame
):
    path = create_recording(frame_rate, name=name, options=tuple(options.split()))
    timeline, _ = export_for_kdenlive(make_plan_with_cuts(path), tmp_path)
    for track in timeline.tracks:
        ((_, source_frame, _),) = list_track_clips(track, timeline_rate)
        assert source_frame == expected_frame


def test_export_with_microphone_has_camera_audio_only_where_it_plays(create_recording, tmp_path):
    paths = (create_recording(), create_recording(None, channel_counts=(1,), name="mic.wav"))
    microphone_clip = Clip(source_index=1, timeline_start_s=2, source_start_s=0, duration_s=4)
    footage = Footage(
        tuple(map(Source.from_path, paths)),
        tracks=(Track("audio", (microphone_clip,)),),
        mix_inputs=(MixInput(1), MixInput(0, role="stand-in")),
    )

    timeline, (message,) = export_for_kdenlive(make_plan_with_cuts(footage), tmp_path)

    clips = [list_track_clips(track, 25) for track in timeline.audio_tracks()]
    assert clips == [[(0, 0, 50)], [(50, 0, 100)]]
    assert "disabled clips of Audio 1" in message
    assert ".mlt" in message


def test_export_with_keep_removed_has_gaps_in_place_of_removed_parts(create_recording, tmp_path):
    plan = make_plan_with_cuts(create_recording(), (1, 2))
    timeline, (message,) = export_for_kdenlive(plan, tmp_path, keep_removed=True)
    for track in timeline.tracks:
        assert list_track_clips(track, 25) == [(0, 0, 25), (50, 50, 100)]
    assert "disabled clips of Video 1" in message


def test_export_has_titles_cuts_and_speeds_in_comments_of_markers(create_recording, tmp_path):
    plan = make_plan_with_cuts(
        create_recording(duration_s=22, options=("-s", "32x18", "-ar", "8000")),
        (1, 2, "pause"),
        chapters=(ChapterMark(0, "Intro"),),
        speed_changes=(SpeedChange(2, 6, 4),),
    )

    timeline, (message,) = export_for_kdenlive(plan, tmp_path)

    markers = timeline.tracks.markers
    assert [(marker.marked_range.start_time.value, marker.comment) for marker in markers] == [
        (0, "Intro"),
        (25, "Cut 1.0 s: pause - No words"),
        (26, "Speed 400% - This clip was imported at normal speed."),
    ]
    assert "changes of speed" in message


def test_export_of_sequence_reports_what_importer_ignores(rough_otio_path, tmp_path):
    plan = make_plan_with_cuts(read_sequence(rough_otio_path)[0])
    timeline, (message,) = export_for_kdenlive(plan, tmp_path)
    assert all(clip.enabled for clip in timeline.find_clips())
    for loss in ("disabled clips of Video 2", "titles", "changes of speed"):
        assert loss in message

"""Tests of the OpenTimelineIO dialects for Resolve and Premiere."""

import json

from helpers.common import require_shared_path
from helpers.timelines import (
    export_to_path,
    list_track_clips,
    make_plan_with_cuts,
    read_with_otio_adapter,
)

CUTS = ((1, 2), (4, 4.4))


def read_json(path):
    """Return the content of the JSON file `path`."""
    return json.loads(path.read_text("utf-8"))


def test_otio_for_resolve_links_video_to_audio_and_exposes_whole_file(create_recording, tmp_path):
    recording_path = create_recording(options=("-timecode", "01:00:00:00"))
    plan = make_plan_with_cuts(recording_path, *CUTS)

    timeline = read_with_otio_adapter(export_to_path(plan, tmp_path / "cut.otio"))

    assert [track.name for track in timeline.tracks] == ["Video 1", "Audio 1"]
    assert timeline.global_start_time.rate == 25
    for track in timeline.tracks:
        assert [clip.metadata["Resolve_OTIO"]["Link Group ID"] for clip in track] == [1, 2, 3]
    for clip in timeline.find_clips():
        reference = clip.media_reference
        assert reference.available_range.start_time.value == 90_000
        assert reference.available_range.duration.value == 150
        assert reference.target_url == str(recording_path)


def test_otio_for_resolve_has_structure_of_real_resolve_export(create_recording, tmp_path):
    real_timeline = read_json(require_shared_path("data/timelines/resolve_timeline.otio"))
    real_video_clip = read_json(require_shared_path("data/timelines/resolve_clip_link_group.json"))
    real_tracks = {track["name"]: track for track in real_timeline["tracks"]["children"]}
    real_audio_clip = real_tracks["Audio 9"]["children"][0]
    plan = make_plan_with_cuts(create_recording(), *CUTS)

    timeline = read_json(export_to_path(plan, tmp_path / "cut.otio"))

    assert timeline["metadata"]["Resolve_OTIO"] == real_timeline["metadata"]["Resolve_OTIO"]
    video_clip, audio_clip = (track["children"][0] for track in timeline["tracks"]["children"])
    assert video_clip.keys() >= real_video_clip.keys()
    assert video_clip["metadata"] == real_video_clip["metadata"]
    assert video_clip["OTIO_SCHEMA"] == real_video_clip["OTIO_SCHEMA"]
    expected_channels = real_audio_clip["metadata"]["Resolve_OTIO"]["Channels"]
    assert audio_clip["metadata"]["Resolve_OTIO"]["Channels"] == expected_channels


def test_otio_for_premiere_has_its_metadata_urls_and_zero_based_frames(
    drop_frame_recording_path, tmp_path
):
    plan = make_plan_with_cuts(drop_frame_recording_path, *CUTS)
    path = export_to_path(plan, tmp_path / "cut.otio", editor="premiere")
    timeline = read_with_otio_adapter(path)

    sequence_metadata = timeline.tracks.metadata["PremierePro_OTIO"]
    assert sequence_metadata["VideoFrameRate"] == 30000 / 1001
    assert sequence_metadata["AudioFrameRate"] == 48_000
    assert dict(sequence_metadata["VideoResolution"]) == {"width": 96, "height": 54}
    for track in timeline.tracks:
        assert [clip.metadata["PremierePro_OTIO"]["LinkID"] for clip in track] == ["1", "2", "3"]
        clips = list_track_clips(track, "30000/1001")
        assert [source_frame for _, source_frame, _ in clips] == [0, 60, 132]
        assert track[0].media_reference.target_url == drop_frame_recording_path.as_uri()
    audio_clip = timeline.tracks[1][0]
    assignments = audio_clip.metadata["PremierePro_OTIO"]["AudioChannels"]["SecondaryAssignments"]
    assert [assignment["SecondaryChannelIndex"] for assignment in assignments] == [0, 1]

"""Tests of what every format must carry besides frames: channels, tracks, sizes and names."""

from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest

from helpers.common import require_shared_path
from helpers.timelines import (
    capture_messages,
    export_to_path,
    list_track_clips,
    make_plan_with_cuts,
    pack_source_ranges,
    parse_rational_seconds,
    read_main_track_clips,
    read_with_otio_adapter,
    read_xml_root,
)

CUTS = ((1, 2), (4, 4.4))

# What CUTS leave of `multi_source_footage`, as (timeline frame, source frame, frame count).
MAIN_CLIPS = [(0, 0, 25), (25, 50, 50), (75, 110, 40)]
CAMERA_CLIPS = [(10, 0, 15), (25, 40, 50), (75, 100, 25)]
MICROPHONE_CLIPS = [(0, 20, 25), (25, 70, 50), (75, 130, 15)]

# The (stream index, channel index) pairs of each audio track, by the streams' channel counts.
TRACK_CHANNELS = {
    (1,): [[(0, 0)]],
    (2,): [[(0, 0), (0, 1)]],
    (2, 1): [[(0, 0), (0, 1)], [(1, 0)]],
    (4,): [[(0, 0)], [(0, 1)], [(0, 2)], [(0, 3)]],
}

# The clips of `keep_removed_plan` when the removed parts stay in place, and their states.
UNCUT_CLIPS = pack_source_ranges([(0, 25), (25, 50), (50, 125), (125, 150)])
ENABLED_STATES = [True, False, True, False]


def get_track_type(channels):
    """Return the name that editors give to the type of a track with `channels`."""
    return "Stereo" if len(channels) == 2 else "Mono"


@pytest.fixture(params=TRACK_CHANNELS, ids=str)
def channel_counts(request):
    """The number of channels in each audio stream of `multichannel_plan`."""
    return request.param


@pytest.fixture
def multichannel_plan(create_recording, channel_counts):
    """A plan for a recording with `channel_counts`."""
    return make_plan_with_cuts(create_recording(channel_counts=channel_counts), *CUTS)


@pytest.fixture
def keep_removed_plan(create_recording):
    """A plan with one cut in the middle and one at the end."""
    return make_plan_with_cuts(create_recording(), (1, 2), (5, 6))


def test_otio_audio_tracks_match_file_channels(multichannel_plan, channel_counts, tmp_path):
    timeline = read_with_otio_adapter(export_to_path(multichannel_plan, tmp_path / "cut.otio"))

    expected_tracks = TRACK_CHANNELS[channel_counts]
    for track, expected_channels in zip(timeline.audio_tracks(), expected_tracks, strict=True):
        channels = [
            (channel["Source Track ID"], channel["Source Channel ID"])
            for channel in track[0].metadata["Resolve_OTIO"]["Channels"]
        ]
        assert channels == expected_channels
        assert track.metadata["Resolve_OTIO"]["Audio Type"] == get_track_type(expected_channels)


def test_xmeml_has_one_audio_track_per_file_channel(multichannel_plan, channel_counts, tmp_path):
    root = read_xml_root(export_to_path(multichannel_plan, tmp_path / "cut.xml"))

    assert tuple(int(element.text) for element in root.iter("channelcount")) == channel_counts
    tracks = root.findall("sequence/media/audio/track")
    channel_numbers = [int(track.findtext(".//sourcetrack/trackindex")) for track in tracks]
    assert channel_numbers == list(range(1, sum(channel_counts) + 1))
    types_and_indices = [
        (track.get("premiereTrackType"), track.get("currentExplodedTrackIndex")) for track in tracks
    ]
    assert types_and_indices == [
        (get_track_type(channels), str(index))
        for channels in TRACK_CHANNELS[channel_counts]
        for index in range(len(channels))
    ]


def test_fcpxml_clips_play_all_file_channels(multichannel_plan, channel_counts, tmp_path):
    root = read_xml_root(export_to_path(multichannel_plan, tmp_path / "cut.fcpxml"))

    asset = root.find("resources/asset")
    assert int(asset.get("audioSources")) == len(channel_counts)
    assert int(asset.get("audioChannels")) == sum(channel_counts)
    assert [clip.get("srcEnable") for clip in root.iter("asset-clip")] == [None] * 3
    assert root.find(".//sequence").get("audioLayout") == "stereo"


def test_edl_has_one_audio_track_per_file_channel(multichannel_plan, channel_counts, tmp_path):
    timeline = read_with_otio_adapter(export_to_path(multichannel_plan, tmp_path / "cut.edl"), 25)
    assert len(timeline.audio_tracks()) == sum(channel_counts)


@pytest.mark.parametrize("suffix", [".otio", ".xml"])
def test_export_with_synced_sources_cuts_every_track(multi_source_footage, tmp_path, suffix):
    plan = make_plan_with_cuts(multi_source_footage, *CUTS)
    timeline = read_with_otio_adapter(export_to_path(plan, tmp_path / f"cut{suffix}"))
    clips = [list_track_clips(track, 25) for track in timeline.tracks]
    assert clips == [MAIN_CLIPS, CAMERA_CLIPS, MAIN_CLIPS, CAMERA_CLIPS, MICROPHONE_CLIPS]


def test_fcpxml_with_synced_sources_cuts_every_lane(multi_source_footage, tmp_path):
    plan = make_plan_with_cuts(multi_source_footage, *CUTS)
    root = read_xml_root(export_to_path(plan, tmp_path / "cut.fcpxml"))

    def parse_frames(element, attribute_name):
        return parse_rational_seconds(element.get(attribute_name)) * 25

    clips_by_lane = {"1": [], "-1": []}
    for parent in root.iterfind(".//spine/asset-clip"):
        origin_frame = parse_frames(parent, "offset") - parse_frames(parent, "start")
        for element in parent.iterfind("asset-clip"):
            start_frame = origin_frame + parse_frames(element, "offset")
            clip = (start_frame, parse_frames(element, "start"), parse_frames(element, "duration"))
            clips_by_lane[element.get("lane")].append(clip)
    assert clips_by_lane == {"1": CAMERA_CLIPS, "-1": MICROPHONE_CLIPS}


def test_edl_with_too_many_tracks_names_omitted_tracks(multi_source_footage, tmp_path):
    plan = make_plan_with_cuts(multi_source_footage, *CUTS)
    with capture_messages() as messages:
        export_to_path(plan, tmp_path / "cut.edl")
    assert "lacks Video 2, Audio 3" in messages[0]


def test_export_of_rotated_video_has_portrait_frame_size(tmp_path):
    video_path = require_shared_path("data/video/androidx_portrait_4k60.mp4")
    plan = make_plan_with_cuts(video_path, (0.1, 0.2))

    xmeml_root = read_xml_root(export_to_path(plan, tmp_path / "cut.xml"))
    video_format = xmeml_root.find("sequence/media/video/format/*")
    assert (video_format.findtext("width"), video_format.findtext("height")) == ("2160", "3840")
    for suffix, format_path in ((".fcpxml", "resources/format"), (".mlt", "profile")):
        root = read_xml_root(export_to_path(plan, tmp_path / f"cut{suffix}"))
        video_format = root.find(format_path)
        assert (video_format.get("width"), video_format.get("height")) == ("2160", "3840")


def test_export_with_special_file_name_keeps_url_and_name(special_name_recording_path, tmp_path):
    plan = make_plan_with_cuts(special_name_recording_path, *CUTS)
    otio_path = export_to_path(plan, tmp_path / "cut.otio", editor="premiere")
    otio_clip = read_with_otio_adapter(otio_path).tracks[0][0]
    edl_clip = read_with_otio_adapter(export_to_path(plan, tmp_path / "cut.edl"), 25).tracks[0][0]
    xmeml_root = read_xml_root(export_to_path(plan, tmp_path / "cut.xml"))
    fcpxml_root = read_xml_root(export_to_path(plan, tmp_path / "cut.fcpxml"))

    urls = (
        otio_clip.media_reference.target_url,
        xmeml_root.findtext(".//pathurl"),
        fcpxml_root.find(".//media-rep").get("src"),
    )
    for url in urls:
        assert url.isascii()
        path = url2pathname(urlparse(url).path.replace("%3a", ":"))
        assert path == str(special_name_recording_path)
    names = {
        otio_clip.name,
        edl_clip.name,
        xmeml_root.findtext(".//clipitem/name"),
        fcpxml_root.find(".//asset-clip").get("name"),
    }
    assert names == {special_name_recording_path.name}


def test_export_with_drop_frame_timecode_declares_drop_frame(drop_frame_recording_path, tmp_path):
    plan = make_plan_with_cuts(drop_frame_recording_path, *CUTS)

    timecode = read_xml_root(export_to_path(plan, tmp_path / "cut.xml")).find(".//file/timecode")
    assert timecode.findtext("string") == "14;09;42;00"
    assert timecode.findtext("frame") == "1527930"
    assert timecode.findtext("displayformat") == "DF"

    sequence = read_xml_root(export_to_path(plan, tmp_path / "cut.fcpxml")).find(".//sequence")
    assert sequence.get("tcFormat") == "DF"

    edl_lines = export_to_path(plan, tmp_path / "cut.edl").read_text().splitlines()
    assert "FCM: DROP FRAME" in edl_lines


def test_otio_with_keep_removed_has_disabled_clips(keep_removed_plan, tmp_path):
    path = export_to_path(keep_removed_plan, tmp_path / "cut.otio", keep_removed=True)
    assert read_main_track_clips(path, 25) == UNCUT_CLIPS
    clips = read_with_otio_adapter(path).find_clips()
    assert [clip.enabled for clip in clips] == ENABLED_STATES * 2  # Video and stereo audio.


def test_xmeml_with_keep_removed_has_disabled_clips(keep_removed_plan, tmp_path):
    path = export_to_path(keep_removed_plan, tmp_path / "cut.xml", keep_removed=True)
    assert read_main_track_clips(path, 25) == UNCUT_CLIPS
    states = [clip.findtext("enabled") == "TRUE" for clip in read_xml_root(path).iter("clipitem")]
    assert states == ENABLED_STATES * 3  # Video and two audio channels.


def test_fcpxml_with_keep_removed_has_disabled_clips(keep_removed_plan, tmp_path):
    path = export_to_path(keep_removed_plan, tmp_path / "cut.fcpxml", keep_removed=True)
    assert read_main_track_clips(path, 25) == UNCUT_CLIPS
    clips = read_xml_root(path).iter("asset-clip")
    assert [clip.get("enabled") != "0" for clip in clips] == ENABLED_STATES


def test_mlt_with_keep_removed_has_removed_parts_on_hidden_track(keep_removed_plan, tmp_path):
    root = read_xml_root(export_to_path(keep_removed_plan, tmp_path / "cut.mlt", keep_removed=True))
    assert [track.get("hide") for track in root.iter("track")] == [None, None, "both"]
    hidden_entries = root.iterfind("playlist[@id='playlist1']/entry")
    assert [entry.get("in") for entry in hidden_entries] == ["25", "125"]


def test_edl_with_keep_removed_has_only_kept_clips_and_notifies(keep_removed_plan, tmp_path):
    with capture_messages() as messages:
        path = export_to_path(keep_removed_plan, tmp_path / "cut.edl", keep_removed=True)
    assert read_main_track_clips(path, 25) == pack_source_ranges([(0, 25), (50, 125)])
    assert "disabled" in messages[0]

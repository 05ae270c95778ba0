"""Audio on other tracks: an event in a pause is kept, and a continuous bed prevents no cut."""

from itertools import accumulate

import pytest

import tightcut
from helpers.common import EXAMPLE_VIDEO_PATH, invoke_ffmpeg
from helpers.example_sequence import (
    EXAMPLE_DURATION_S,
    EXAMPLE_FRAME_RATE,
    edit_with_example_transcript,
    find_longest_pause,
    make_file_clip,
    write_example_sequence,
)
from helpers.synthetic_audio import get_removed_duration
from helpers.timelines import (
    list_track_clips,
    parse_rational_seconds,
    read_with_otio_adapter,
    read_xml_root,
)

# An FFmpeg expression for three plucked notes a second.
GUITAR_EXPRESSION = "0.3*sin(2*PI*(196+49*floor(mod(t*3,4)))*t)*exp(-6*mod(t,1/3))"


@pytest.fixture(scope="module")
def baseline_plan():
    """The plan of the example without any other track."""
    return edit_with_example_transcript(EXAMPLE_VIDEO_PATH)


def make_expression_input(expression):
    """Return the FFmpeg arguments for an audio input of `expression`, as long as the example."""
    return "-f", "lavfi", "-i", f"aevalsrc='{expression}':d={EXAMPLE_DURATION_S}"


def write_example_with_track(path, expression):
    """Write the example to `path` with a second audio track of the FFmpeg `expression`."""
    inputs = ("-i", EXAMPLE_VIDEO_PATH, *make_expression_input(expression))
    invoke_ffmpeg(*inputs, "-map", 0, "-map", 1, "-c", "copy", "-c:a:1", "pcm_s16le", path)
    return path


def read_track_clips(path):
    """Return (timeline frame, source frame, frame count) of each clip on each track of `path`."""
    timeline = read_with_otio_adapter(path)
    return [list_track_clips(track, EXAMPLE_FRAME_RATE) for track in timeline.tracks]


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"track": 1}])
@pytest.mark.parametrize("gain", [1, 0.1])
def test_edit_with_event_on_other_track_keeps_that_pause(tmp_path, baseline_plan, options, gain):
    start_s, end_s = find_longest_pause(baseline_plan)
    expression = f"{gain}*{GUITAR_EXPRESSION}*between(t,{start_s},{end_s})"
    path = write_example_with_track(tmp_path / "talk.mov", expression)

    plan = edit_with_example_transcript(path, **options)

    assert get_removed_duration(plan, start_s, end_s) == 0
    assert get_removed_duration(plan) > get_removed_duration(baseline_plan) - (end_s - start_s) - 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "expression", [GUITAR_EXPRESSION, "0.05*random(0)", "0"], ids=["music", "noise", "silence"]
)
def test_edit_with_continuous_other_track_makes_same_cuts(tmp_path, baseline_plan, expression):
    plan = edit_with_example_transcript(write_example_with_track(tmp_path / "talk.mov", expression))
    assert get_removed_duration(plan) == pytest.approx(get_removed_duration(baseline_plan), abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("clip_durations_s", [[35], [5] * 7], ids=["one clip", "looped"])
def test_edit_sequence_with_music_bed_trims_only_its_end(tmp_path, baseline_plan, clip_durations_s):
    music_path = tmp_path / "music.wav"
    invoke_ffmpeg(*make_expression_input(GUITAR_EXPRESSION), music_path)
    audio_items = [make_file_clip(music_path, duration_s) for duration_s in clip_durations_s]
    sequence_path = write_example_sequence(tmp_path, audio_items=audio_items)

    plan = edit_with_example_transcript(sequence_path, tmp_path / "tight.otio")

    assert get_removed_duration(plan) == pytest.approx(get_removed_duration(baseline_plan), abs=0.5)
    video_clips, *_, music_clips = read_track_clips(tmp_path / "tight.otio")
    music_frame_counts = [frame_count for _, _, frame_count in music_clips]
    *music_start_frames, music_end_frame = accumulate(music_frame_counts, initial=0)
    assert [clip[:2] for clip in music_clips] == [(frame, 0) for frame in music_start_frames]
    assert set(music_frame_counts[:-1]) <= {5 * EXAMPLE_FRAME_RATE}
    last_start_frame, _, last_frame_count = video_clips[-1]
    assert music_end_frame == last_start_frame + last_frame_count

    # The same sequence in FCPXML has its music on the lane below the storyline.
    footage = edit_with_example_transcript(sequence_path).footage
    tightcut.save(tightcut.Plan(footage=footage), tmp_path / "rough.fcpxml")
    edit_with_example_transcript(tmp_path / "rough.fcpxml", tmp_path / "tight.fcpxml")
    fcpxml_frame_counts = [
        parse_rational_seconds(element.get("duration")) * EXAMPLE_FRAME_RATE
        for element in read_xml_root(tmp_path / "tight.fcpxml").iter()
        if element.get("lane") == "-1"
    ]
    assert fcpxml_frame_counts == pytest.approx(music_frame_counts)


@pytest.mark.slow
def test_edit_sequence_with_nearly_silent_guest_cuts_guest_track_like_video(
    tmp_path, baseline_plan
):
    start_s = baseline_plan.words[1].start
    graph = (
        f"volume=0:enable='not(between(t,{start_s},{start_s + 1}))'[voice];"
        "anoisesrc=a=0.02[noise];[voice][noise]amix=2:first"
    )
    guest_path = tmp_path / "guest.wav"
    invoke_ffmpeg("-i", EXAMPLE_VIDEO_PATH, "-vn", "-filter_complex", graph, guest_path)
    guest_clip = make_file_clip(guest_path, EXAMPLE_DURATION_S)
    sequence_path = write_example_sequence(tmp_path, audio_items=[guest_clip])

    edit_with_example_transcript(sequence_path, tmp_path / "tight.otio")

    video_clips, *_, guest_clips = read_track_clips(tmp_path / "tight.otio")
    assert guest_clips == video_clips

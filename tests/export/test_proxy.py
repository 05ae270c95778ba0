"""The proxy shows the uncut footage on the plan's timeline."""

import av
import numpy as np
import pytest
from msgspec.structs import replace

from helpers.common import invoke_ffmpeg
from helpers.synthetic_footage import (
    FOOTAGE_SAMPLE_RATE_HZ,
    generate_modulated_noise,
    make_turn_words,
    read_frame_numbers,
    write_camera_file,
)
from helpers.timelines import export_to_path
from tightcut.audio.signal import AudioSignal
from tightcut.audio.wav_stream import WavStream
from tightcut.export.composition import create_composition
from tightcut.export.html.view import can_play_in_browser
from tightcut.export.proxy import get_proxy_cache_path, write_proxy
from tightcut.media.concat import concatenate_files
from tightcut.schema.footage import Clip, Footage, Source, SpeakerCamera, Track
from tightcut.schema.plan import Cut, Plan

PROXY_FRAME_RATE = 30
RAMP_DURATION_S = 3
RAMP_START_LUMA = 40
RAMP_LUMA_PER_S = 50


def write_ramp_video(path, *options):
    """Write a video whose brightness rises linearly with time, and return `path`."""
    luma = f"{RAMP_START_LUMA}+{RAMP_LUMA_PER_S}*T"
    video = f"color=size=64x36:rate=25:duration={RAMP_DURATION_S},geq=lum={luma}:cb=128:cr=128"
    audio = f"sine=duration={RAMP_DURATION_S}"
    invoke_ffmpeg("-f", "lavfi", "-i", video, "-f", "lavfi", "-i", audio, *options, path)
    return path


def write_silent_proxy(plan, duration_s, path):
    """Write the proxy of `plan` to `path`, and assert that it reports `duration_s` of progress."""
    increments_s = []
    write_proxy(
        create_composition(plan),
        path,
        lambda: WavStream(AudioSignal(()), duration_s),
        increments_s.append,
    )
    assert sum(increments_s) == pytest.approx(duration_s, abs=0.05)
    return path


def decode_ramp_proxy(path):
    """Return the frames of the proxy of a ramp video, after validating its streams and timing."""
    with av.open(path) as container:
        assert container.streams.audio
        frames = list(container.decode(video=0))
    expected_times_s = np.arange(RAMP_DURATION_S * PROXY_FRAME_RATE) / PROXY_FRAME_RATE
    assert [frame.time for frame in frames] == pytest.approx(expected_times_s, abs=2e-3)
    return frames


def read_source_times(frames):
    """Return the time in seconds of the ramp video that each of `frames` shows."""
    lumas = [frame.to_ndarray()[frame.height // 2, frame.width // 2] for frame in frames]
    return (np.array(lumas, float) - RAMP_START_LUMA) / RAMP_LUMA_PER_S


@pytest.mark.parametrize(
    ("name", "options", "is_playable"),
    [
        ("plain.mp4", [], True),
        ("dolby.mp4", ["-c:a", "ac3"], False),
        ("two tracks.mkv", ["-map", 0, "-map", 1, "-map", 1], False),
        ("late.ts", [], False),
        ("ten bits.mov", ["-c:v", "prores", "-c:a", "alac"], False),
    ],
)
def test_write_proxy_of_recording_keeps_plan_timeline(tmp_path, name, options, is_playable):
    footage = Footage.from_path(write_ramp_video(tmp_path / name, *options))
    assert can_play_in_browser(footage) == is_playable
    proxy_path = tmp_path / "cache" / "proxy.mp4"

    write_silent_proxy(Plan(footage=footage), RAMP_DURATION_S, proxy_path)

    frames = decode_ramp_proxy(proxy_path)
    assert read_source_times(frames) == pytest.approx(np.arange(90) / PROXY_FRAME_RATE, abs=0.07)
    assert (frames[0].width, frames[0].height) == (640, 360)
    assert list(proxy_path.parent.iterdir()) == [proxy_path]


def test_write_proxy_of_sequence_shows_topmost_clip_and_black_in_gaps(tmp_path):
    lower_clips = (
        Clip(0, timeline_start_s=0, source_start_s=1, duration_s=1),
        Clip(0, timeline_start_s=1.5, source_start_s=0, duration_s=1.5),
    )
    upper_clips = (Clip(0, timeline_start_s=2, source_start_s=2.5, duration_s=0.5),)
    footage = Footage(
        (Source.from_path(write_ramp_video(tmp_path / "a.mp4")),),
        tracks=(Track("video", lower_clips), Track("video", upper_clips)),
        frame_rate="25",
    )

    proxy_path = write_silent_proxy(Plan(footage=footage), RAMP_DURATION_S, tmp_path / "proxy.mp4")

    source_times_s = read_source_times(decode_ramp_proxy(proxy_path))
    assert source_times_s[[6, 51, 66, 84]] == pytest.approx([1.2, 0.2, 2.7, 1.3], abs=0.07)
    assert source_times_s[37] < -0.4  # Black is darker than the start of the ramp.


def test_write_proxy_of_joined_files_and_cameras_matches_render(tmp_path):
    samples = generate_modulated_noise(8, seed=0)
    half_samples = samples[: 4 * FOOTAGE_SAMPLE_RATE_HZ]
    first_path = write_camera_file(tmp_path / "first.mp4", 1000, half_samples)
    second_path = write_camera_file(tmp_path / "second.mp4", 2000, half_samples)
    side_path = write_camera_file(tmp_path / "side.mp4", 3000, samples)
    footage = concatenate_files([first_path, second_path])
    footage = replace(
        footage,
        sources=(*footage.sources, Source.from_path(side_path)),
        tracks=(Track("video", (Clip(2, 0, 0, 8),)),),
        speaker_cameras=(SpeakerCamera(0, "A"), SpeakerCamera(2, "B")),
    )
    plan = Plan(footage=footage, words=make_turn_words(("A", 0, 2), ("B", 2.65, 5), ("A", 5.65, 8)))

    proxy_path = write_silent_proxy(plan, 8, tmp_path / "proxy.mp4")

    expected_frames = [*range(1000, 1075), *range(3075, 3165), *range(2045, 2120)]
    assert read_frame_numbers(proxy_path) == expected_frames
    assert read_frame_numbers(export_to_path(plan, tmp_path / "out.mp4")) == expected_frames


def test_get_proxy_cache_path_depends_on_track_but_not_on_cuts(barcode_video_path):
    uncut = create_composition(Plan(footage=Footage.from_path(barcode_video_path)))
    cut = create_composition(replace(uncut.plan, cuts=(Cut(1, 2),)))

    assert get_proxy_cache_path(cut, None) == get_proxy_cache_path(uncut, None)
    assert get_proxy_cache_path(uncut, 1) != get_proxy_cache_path(uncut, None)

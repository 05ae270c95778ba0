"""Tests that render MLT timelines with melt, which is MLT's own renderer.

melt exits with status 0 even if it plays the wrong thing, so each test inspects the render.
"""

import json
import subprocess
import sys

import av
import numpy as np
import pytest

from helpers.common import invoke_ffmpeg, require_program, require_shared_path
from helpers.synthetic_footage import read_frame_numbers, render_with_melt
from helpers.timelines import export_to_path, make_plan_with_cuts
from tightcut.audio.sync import add_synced_sources
from tightcut.schema.footage import Footage
from tightcut.schema.plan import SpeedChange

SAMPLE_RATE_HZ = 48_000
CUT = (1, 2)
CUT_SAMPLES = slice(1 * SAMPLE_RATE_HZ, 2 * SAMPLE_RATE_HZ)


def render_plan_with_melt(plan, output_directory, **settings):
    """Export `plan` as MLT to `output_directory`, and return the path of melt's render of it."""
    return render_with_melt(export_to_path(plan, output_directory / "cut.mlt", **settings))


def decode_first_channel(path, stream_index=0):
    """Return the first channel of the interleaved audio stream `stream_index` of `path`."""
    with av.open(str(path)) as container:
        frames = list(container.decode(audio=stream_index))
    channel_count = frames[0].layout.nb_channels
    blocks = [frame.to_ndarray()[0, ::channel_count] for frame in frames]
    return np.concatenate(blocks).astype(float)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("-é #1 & 50%: a?b.mp4", ["--fps", "30000/1001", "--timecode", "14:09:42;00"]),
        ("talk.mov", ["--fps", "24000/1001", "--sample-rate", "44100"]),
        ("talk.mkv", ["--fps", "25", "--audio-offset", "0.5"]),
        ("talk.mp4", ["--fps", "120", "--gop", "250"]),
    ],
)
def test_melt_render_has_exactly_the_kept_frames_in_sync(tmp_path, name, options):
    synccheck = [sys.executable, require_shared_path("tools/synccheck.py")]
    require_program("melt")
    require_program("ffprobe")
    source_path = tmp_path / name
    subprocess.run(
        [*synccheck, "make", source_path, "--size", "320x180", "--seconds", "8", *options],
        check=True,
    )
    cuts = [(0, 0.61), (1.013, 1.5), (3.3, 4.777), (6.5, 6.55), (7.9, 9)]
    kept_spans_path = tmp_path / "kept_spans.json"
    kept_spans_path.write_text(json.dumps([[0.61, 1.013], [1.5, 3.3], [4.777, 6.5], [6.55, 7.9]]))

    render_path = render_plan_with_melt(make_plan_with_cuts(source_path, *cuts), tmp_path)

    result = subprocess.run(
        [*synccheck, "check", source_path, render_path, kept_spans_path],
        capture_output=True,
        check=False,
    )
    assert result.stdout, result.stderr.decode()
    assert json.loads(result.stdout)["ok"], result.stdout.decode()


@pytest.mark.slow
def test_melt_render_of_speed_changes_starts_each_on_its_exact_frame(barcode_video_path, tmp_path):
    speed_changes = (SpeedChange(2 / 30, 14 / 30, 4), SpeedChange(29 / 30, 45 / 30, 8))
    plan = make_plan_with_cuts(barcode_video_path, (46 / 30, 4), speed_changes=speed_changes)
    frame_numbers = read_frame_numbers(render_plan_with_melt(plan, tmp_path))
    assert frame_numbers == [0, 1, 2, 6, 10, *range(14, 29), 29, 37, 45]


def test_melt_render_with_two_audio_streams_mixes_each_once(create_recording, tmp_path):
    source_path = create_recording(channel_counts=(2, 2))
    source_mix = decode_first_channel(source_path, 0) + decode_first_channel(source_path, 1)
    expected_samples = np.delete(source_mix, CUT_SAMPLES)

    render_path = render_plan_with_melt(make_plan_with_cuts(source_path, CUT), tmp_path)

    samples = decode_first_channel(render_path)
    assert len(samples) == len(expected_samples)
    assert np.std(samples - expected_samples) < 0.02 * np.std(expected_samples)


def test_melt_render_with_synced_microphone_adds_it_in_sync(create_recording, tmp_path):
    source_path = create_recording(channel_counts=(1,))
    microphone_path = tmp_path / "mic.wav"
    invoke_ffmpeg("-i", source_path, "-af", "adelay=800", microphone_path)
    footage = add_synced_sources(Footage.from_path(source_path), [microphone_path])
    camera_samples = np.delete(decode_first_channel(source_path), CUT_SAMPLES)

    render_path = render_plan_with_melt(make_plan_with_cuts(footage, CUT), tmp_path)

    samples = decode_first_channel(render_path)
    assert np.corrcoef(samples, camera_samples)[0, 1] > 0.999
    assert samples.std() > 1.3 * camera_samples.std()


def test_melt_render_with_keep_removed_is_silent_during_cut(create_recording, tmp_path):
    plan = make_plan_with_cuts(create_recording(), CUT)
    samples = decode_first_channel(render_plan_with_melt(plan, tmp_path, keep_removed=True))
    assert len(samples) == 6 * SAMPLE_RATE_HZ
    assert not samples[CUT_SAMPLES].any()
    assert samples[CUT_SAMPLES.stop :].std() > 1000

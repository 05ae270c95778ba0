"""--sync finds the offset of each file from its audio."""

import wave
from itertools import pairwise

import numpy as np
import pytest

from helpers.common import (
    EXAMPLE_TRANSCRIPT_PATH,
    EXAMPLE_VIDEO_PATH,
    invoke_ffmpeg,
    require_shared_path,
    run_tightcut,
)
from helpers.timelines import (
    capture_messages,
    export_to_path,
    list_track_clips,
    make_plan_with_cuts,
    read_with_otio_adapter,
)
from tightcut.audio.sync import add_synced_sources
from tightcut.errors import (
    FileReadError,
    InvalidMediaError,
    InvalidOptionError,
    SyncError,
)
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Footage

SAMPLE_RATE_HZ = 8000
SYLLABLES_PER_SECOND = 5
# FFmpeg filters that imitate a distant microphone in a reverberant room.
REVERB_FILTERS = "aecho=0.8:0.9:23|41|67:0.6|0.5|0.4,highpass=300,lowpass=3000"


def generate_noise_bursts(duration_s, seed=0):
    """Return `duration_s` seconds of noise whose level changes as often as syllables do."""
    rng = np.random.default_rng(seed)
    syllable_gains = rng.random(duration_s * SYLLABLES_PER_SECOND) ** 4
    gains = np.repeat(syllable_gains, SAMPLE_RATE_HZ // SYLLABLES_PER_SECOND)
    return 0.2 * gains * rng.standard_normal(len(gains))


def delete_time_range(samples, start_s, end_s):
    """Return `samples` without those from `start_s` to `end_s` seconds."""
    return np.delete(samples, slice(round(start_s * SAMPLE_RATE_HZ), round(end_s * SAMPLE_RATE_HZ)))


def write_wav(path, *channels):
    """Write the samples of `channels` as a 16-bit WAV file, and return its `path`."""
    with wave.open(str(path), "wb") as file:
        file.setnchannels(len(channels))
        file.setsampwidth(2)
        file.setframerate(SAMPLE_RATE_HZ)
        file.writeframes((np.stack(channels, axis=1) * 32767).astype("<i2").tobytes())
    return path


def sync_files(main_path, *other_paths):
    """Return the footage of `main_path` with `other_paths` synced to it."""
    return add_synced_sources(Footage.from_path(main_path), other_paths)


def get_clip_offset(clip):
    """Return the time on the timeline at which the file of `clip` starts, in seconds."""
    return clip.timeline_start_s - clip.source_start_s


def find_track_offsets(main_path, *other_paths):
    """Sync `other_paths` to `main_path`, and return the offset of each track that is added."""
    return [get_clip_offset(track.clips[0]) for track in sync_files(main_path, *other_paths).tracks]


@pytest.fixture
def main_samples():
    """Two minutes of noise bursts."""
    return generate_noise_bursts(120)


@pytest.fixture
def main_path(tmp_path, main_samples):
    """A WAV file of `main_samples`."""
    return write_wav(tmp_path / "main.wav", main_samples)


def test_sync_with_late_camera_and_early_microphone_reports_both_offsets(tmp_path):
    camera_path = tmp_path / "cam2.mp4"
    video_filters = "trim=2,setpts=PTS-2/TB,scale=96:54"
    audio_filters = f"atrim=2,asetpts=PTS-2/TB,{REVERB_FILTERS}"
    invoke_ffmpeg("-i", EXAMPLE_VIDEO_PATH, "-vf", video_filters, "-af", audio_filters, camera_path)
    microphone_path = tmp_path / "mic.wav"
    delay_filters = "adelay=3217:all=1,volume=-30dB"
    invoke_ffmpeg("-i", EXAMPLE_VIDEO_PATH, "-af", delay_filters, "-ar", 44100, microphone_path)

    with capture_messages() as messages:
        offsets_s = find_track_offsets(EXAMPLE_VIDEO_PATH, camera_path, microphone_path)

    assert offsets_s == pytest.approx([2, 2, -3.217], abs=0.002)
    assert messages == ["cam2.mp4 starts 2.000 s later.", "mic.wav starts 3.217 s earlier."]


@pytest.mark.parametrize(("start_s", "end_s"), [(0, 200), (70, 76), (110, 200), (0, 70)])
def test_sync_with_any_overlap_and_inverted_channel_finds_offset(tmp_path, start_s, end_s):
    samples = generate_noise_bursts(200)
    main_path = write_wav(
        tmp_path / "main.wav", samples[60 * SAMPLE_RATE_HZ : 120 * SAMPLE_RATE_HZ]
    )
    start_index = start_s * SAMPLE_RATE_HZ + 13  # Not a multiple of any hop size.
    other_samples = samples[start_index : end_s * SAMPLE_RATE_HZ]
    noisy_samples = other_samples + 0.3 * generate_noise_bursts(200, seed=1)[: len(other_samples)]
    other_path = write_wav(tmp_path / "other.wav", -noisy_samples, noisy_samples)

    offsets_s = find_track_offsets(main_path, other_path)

    assert offsets_s == pytest.approx([start_index / SAMPLE_RATE_HZ - 60], abs=0.001)


def test_sync_with_drifting_clock_stays_within_a_frame(tmp_path):
    samples = generate_noise_bursts(300)
    clock_ratio = 1.0003
    positions = np.arange(0, len(samples) - 1, clock_ratio)
    drifted_samples = np.interp(positions, np.arange(len(samples)), samples)

    footage = sync_files(
        write_wav(tmp_path / "main.wav", samples), write_wav(tmp_path / "mic.wav", drifted_samples)
    )

    timeline_path = export_to_path(make_plan_with_cuts(footage), tmp_path / "cut.otio")
    _, microphone_track = read_with_otio_adapter(timeline_path).tracks
    clips = list_track_clips(microphone_track, 50)
    assert len(clips) >= 3
    for (timeline_frame, _, frame_count), (next_timeline_frame, _, _) in pairwise(clips):
        assert timeline_frame + frame_count == next_timeline_frame
    for timeline_frame, source_frame, frame_count in clips:
        for frame_offset in (0, frame_count):
            expected_frame = (source_frame + frame_offset) * clock_ratio
            assert timeline_frame + frame_offset == pytest.approx(expected_frame, abs=1.25)


def test_sync_with_lost_samples_changes_offset_at_the_loss(tmp_path):
    samples = generate_noise_bursts(240)
    main_path = write_wav(tmp_path / "main.wav", samples)
    other_path = write_wav(tmp_path / "mic.wav", delete_time_range(samples, 100, 100.3))

    (track,) = sync_files(main_path, other_path).tracks

    assert [get_clip_offset(clip) for clip in track.clips] == pytest.approx([0, 0.3], abs=0.001)
    assert track.clips[1].timeline_start_s == pytest.approx(100, abs=2)


@pytest.mark.parametrize(
    "other_samples",
    [
        pytest.param(generate_noise_bursts(60, seed=1), id="unrelated"),
        pytest.param(np.zeros(9 * SAMPLE_RATE_HZ), id="silent"),
        pytest.param(generate_noise_bursts(120)[:9], id="nine samples"),
    ],
)
def test_sync_without_common_audio_raises_sync_error(tmp_path, main_path, other_samples):
    with pytest.raises(SyncError, match="no audio in common"):
        sync_files(main_path, write_wav(tmp_path / "other.wav", other_samples))


def test_sync_with_paused_recording_raises_sync_error(tmp_path, main_path, main_samples):
    paused_path = write_wav(tmp_path / "paused.wav", delete_time_range(main_samples, 50, 60))
    with pytest.raises(SyncError, match="paused or edited"):
        sync_files(main_path, paused_path)


def test_sync_with_video_only_file_raises_invalid_media(main_path, create_recording):
    with pytest.raises(InvalidMediaError, match="no audio track"):
        sync_files(main_path, create_recording(channel_counts=()))


def test_sync_with_main_file_again_raises_invalid_option(main_path):
    with pytest.raises(InvalidOptionError, match="twice"):
        sync_files(main_path, main_path)


def test_sync_with_missing_file_raises_file_read_error(tmp_path, main_path):
    with pytest.raises(FileReadError, match=r"Cannot read .*missing\.wav"):
        sync_files(main_path, tmp_path / "missing.wav")


@pytest.mark.slow
def test_sync_real_speech_matches_noisy_copy_but_not_other_recording(tmp_path):
    paths = sorted(require_shared_path("data/speech/meetings").glob("*.flac"))
    noise_input = ("-f", "lavfi", "-i", "anoisesrc=c=pink:a=0.01:seed=1")
    graph = f"[0]atrim=7.3,asetpts=PTS-STARTPTS,{REVERB_FILTERS}[room];[room][1]amix=duration=first"
    for path, unrelated_path in pairwise([*paths, paths[0]]):
        noisy_path = tmp_path / f"{path.stem}.m4a"
        invoke_ffmpeg("-i", path, *noise_input, "-filter_complex", graph, "-b:a", "32k", noisy_path)

        assert find_track_offsets(path, noisy_path) == pytest.approx([7.3], abs=0.002)
        with pytest.raises(SyncError, match="no audio in common"):
            sync_files(path, unrelated_path)


@pytest.mark.slow
def test_edit_command_with_sync_cuts_microphone_like_video(tmp_path):
    microphone_path = tmp_path / "mic.wav"
    output_path = tmp_path / "cut.otio"
    invoke_ffmpeg(
        "-i", EXAMPLE_VIDEO_PATH, "-af", "adelay=2000:all=1,apad=pad_dur=1", microphone_path
    )

    options = ("--transcript", EXAMPLE_TRANSCRIPT_PATH, "--sync", microphone_path)
    result = run_tightcut(EXAMPLE_VIDEO_PATH, *options, "-o", output_path)

    assert result.returncode == 0, result.stderr
    frame_rate = probe_media(EXAMPLE_VIDEO_PATH).video.frame_rate
    video_track, _, microphone_track = read_with_otio_adapter(output_path).tracks
    video_clips = list_track_clips(video_track, frame_rate)
    assert len(video_clips) > 3
    delay_frames = round(2 * frame_rate)
    assert list_track_clips(microphone_track, frame_rate) == [
        (timeline_frame, source_frame + delay_frames, frame_count)
        for timeline_frame, source_frame, frame_count in video_clips
    ]

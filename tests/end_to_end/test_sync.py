"""With --sync, a render has the best audio, in sync, from whichever file has it."""

import json
from typing import NamedTuple

import numpy as np
import opentimelineio as otio
import pytest
from msgspec.structs import replace

import tightcut as api
from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH, invoke_ffmpeg, run_tightcut
from helpers.synthetic_footage import FOOTAGE_SAMPLE_RATE_HZ as SAMPLE_RATE_HZ
from helpers.synthetic_footage import write_multichannel_wav
from tightcut.audio.decode import decode_audio_blocks
from tightcut.audio.sync import add_synced_sources
from tightcut.errors import InvalidOptionError, ProtectedFileError, SyncError
from tightcut.media.footage_tracks import create_time_map
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Footage, MixInput
from tightcut.schema.plan import Plan
from tightcut.schema.plan_file import read_plan

EXAMPLE_WORDS = json.loads(EXAMPLE_TRANSCRIPT_PATH.read_bytes())["words"]
SPEAKER_CHANGE_S = 14.8  # In a pause of the example.
SPEAKER_CHANGE_INDEX = round(SPEAKER_CHANGE_S * SAMPLE_RATE_HZ)
EARLY_WORD = "welcome"  # Spoken before SPEAKER_CHANGE_S.
LATE_WORD = "watching"  # Spoken after it.
TRANSCRIPT_OPTIONS = ("--transcript", EXAMPLE_TRANSCRIPT_PATH, "--offline")


class AudioComparison(NamedTuple):
    """How a word in a render compares with the clean voice."""

    correlation: float
    delay_s: float
    gain: float


@pytest.fixture(scope="module")
def voice():
    """The samples of the example's speech."""
    return 0.7 * decode_mono_samples(EXAMPLE_VIDEO_PATH)


@pytest.fixture
def camera_path(tmp_path, voice):
    """The example's video, with the weak and noisy audio of a camera's microphone."""
    audio_path = write_multichannel_wav(tmp_path / "camera.wav", simulate_distant_microphone(voice))
    path = tmp_path / "cam.mov"
    inputs = ("-i", EXAMPLE_VIDEO_PATH, "-i", audio_path, "-map", "0:v", "-map", "1:a")
    invoke_ffmpeg(*inputs, "-c:v", "copy", "-c:a", "pcm_s16le", path)
    return path


@pytest.fixture
def camera_part_paths(tmp_path, voice):
    """Two consecutive files of one camera. The second has the second take of a line."""
    directory = tmp_path / "card"
    directory.mkdir()
    samples = simulate_distant_microphone(voice)
    return (
        write_camera_video(directory / "C9.mov", samples, "-to", 20),
        write_camera_video(directory / "C10.mov", samples, "-ss", 20),
    )


def decode_mono_samples(path):
    """Return the first audio stream of `path` in mono, at SAMPLE_RATE_HZ."""
    media = probe_media(path)
    blocks = decode_audio_blocks(media, media.audio_streams[0], SAMPLE_RATE_HZ, "mono")
    return np.concatenate(list(blocks), axis=1)[0]


def generate_noise(sample_count, level, seed=0):
    """Return `sample_count` samples of white noise with the standard deviation `level`."""
    return np.random.default_rng(seed).normal(0, level, sample_count)


def simulate_distant_microphone(voice):
    """Return `voice` at a lower level, with noise."""
    return 0.3 * voice + generate_noise(len(voice), 0.004)


def write_camera_video(path, samples, *trim_options):
    """Write a small copy of the example's video to `path`, with `samples` as its audio."""
    audio_path = write_multichannel_wav(path.with_suffix(".wav"), samples)
    inputs = ("-i", EXAMPLE_VIDEO_PATH, "-i", audio_path)
    encoding_options = ("-preset", "veryfast", "-s", "160x90", "-c:a", "pcm_s16le")
    invoke_ffmpeg(*inputs, *trim_options, "-map", "0:v", "-map", "1:a", *encoding_options, path)
    audio_path.unlink()
    return path


def write_host_tracks(directory, voice, bleed_gain):
    """Write the tracks of two hosts to `directory`, and return their paths.

    Ann speaks until SPEAKER_CHANGE_S, and Bo after it at a lower level. Each track has the other
    host 10 ms late, at `bleed_gain`. Without bleed, Ann's file ends soon after she does.
    """
    is_ann_speaking = np.arange(len(voice)) < SPEAKER_CHANGE_S * SAMPLE_RATE_HZ
    ann_voice = np.where(is_ann_speaking, voice, 0)
    bo_voice = np.where(is_ann_speaking, 0, voice)
    ann_samples = ann_voice + bleed_gain * np.roll(bo_voice, 160)
    ann_samples = ann_samples + generate_noise(len(voice), 1e-4, seed=0)
    bo_samples = 0.3 * (bo_voice + bleed_gain * np.roll(ann_voice, 160))
    bo_samples = bo_samples + generate_noise(len(voice), 1e-4, seed=1)
    if not bleed_gain:
        ann_samples = ann_samples[: SPEAKER_CHANGE_INDEX + SAMPLE_RATE_HZ]
    return (
        write_multichannel_wav(directory / "ann.wav", ann_samples),
        write_multichannel_wav(directory / "bo.wav", bo_samples),
    )


def find_word(prefix):
    """Return the first word of the example that starts with `prefix`."""
    return next(word for word in EXAMPLE_WORDS if word["text"].lower().startswith(prefix))


def compare_word(render_path, plan, voice, prefix):
    """Compare a third of a second of `render_path` with `voice`, from the word `prefix` on."""
    source_s = find_word(prefix)["start"] + 0.02
    sample_count = SAMPLE_RATE_HZ // 3
    max_lag = SAMPLE_RATE_HZ // 50
    expected = voice[round(source_s * SAMPLE_RATE_HZ) :][:sample_count]
    samples = decode_mono_samples(render_path)
    start_index = round(create_time_map(plan).to_output_time(source_s) * SAMPLE_RATE_HZ)
    search_window = samples[start_index - max_lag : start_index + sample_count + max_lag]
    lag = int(np.correlate(search_window, expected).argmax()) - max_lag
    actual = samples[start_index + lag :][:sample_count]
    return AudioComparison(
        correlation=np.corrcoef(actual, expected)[0, 1],
        delay_s=lag / SAMPLE_RATE_HZ,
        gain=actual.std() / expected.std(),
    )


def edit_offline(media_path, outputs=(), **options):
    """Call `tightcut.edit` offline, with the example's transcript."""
    return api.edit(
        media_path, outputs, transcript=EXAMPLE_TRANSCRIPT_PATH, offline=True, **options
    )


def test_render_with_late_microphone_uses_camera_audio_until_it_starts(
    tmp_path, camera_path, voice
):
    microphone_path = write_multichannel_wav(tmp_path / "mic.wav", voice[SPEAKER_CHANGE_INDEX:])
    render_path = tmp_path / "out.mov"
    plan_path = tmp_path / "plan.json"

    plan = edit_offline(camera_path, [render_path, plan_path], sync=[microphone_path])

    early = compare_word(render_path, plan, voice, EARLY_WORD)
    late = compare_word(render_path, plan, voice, LATE_WORD)
    assert 0.9 < early.correlation < 0.999 < late.correlation
    assert [early.delay_s, late.delay_s] == pytest.approx([0, 0], abs=0.002)
    assert [early.gain, late.gain] == pytest.approx([1, 1], abs=0.2)
    assert "mic.wav, and cam.mov's where that was not running" in plan.notes[0]
    assert json.loads(plan_path.read_bytes())["format"] == 2
    assert read_plan(plan_path).footage.mix_inputs == plan.footage.mix_inputs


def test_render_with_short_main_file_continues_with_worse_recorder(tmp_path, voice):
    good_path = write_multichannel_wav(tmp_path / "good.wav", voice[:SPEAKER_CHANGE_INDEX])
    worse_path = write_multichannel_wav(tmp_path / "worse.wav", simulate_distant_microphone(voice))
    render_path = tmp_path / "out.wav"
    timeline_path = tmp_path / "out.otio"

    plan = edit_offline(good_path, [render_path, timeline_path], sync=[worse_path])

    early = compare_word(render_path, plan, voice, EARLY_WORD)
    late = compare_word(render_path, plan, voice, LATE_WORD)
    assert 0.9 < late.correlation < 0.999 < early.correlation
    assert [early.delay_s, late.delay_s] == pytest.approx([0, 0], abs=0.002)
    fallback_clips = list(otio.adapters.read_from_file(str(timeline_path)).tracks[-1].find_clips())
    assert not fallback_clips[0].enabled
    assert fallback_clips[-1].enabled


def test_timeline_with_microphone_links_it_and_disables_camera_audio(tmp_path, camera_path, voice):
    microphone_path = write_multichannel_wav(tmp_path / "mic.wav", voice[SPEAKER_CHANGE_INDEX:])
    output_paths = [tmp_path / f"a.{suffix}" for suffix in ("otio", "xml", "fcpxml", "edl", "mlt")]

    edit_offline(camera_path, output_paths, sync=[microphone_path])

    tracks = otio.adapters.read_from_file(str(tmp_path / "a.otio")).tracks
    video_clips, camera_clips, microphone_clips = (list(track.find_clips()) for track in tracks)
    microphone_start = microphone_clips[0].range_in_parent().start_time
    enabled_states = [clip.enabled for clip in camera_clips]
    assert enabled_states == [
        clip.range_in_parent().start_time < microphone_start for clip in camera_clips
    ]
    assert set(enabled_states) == {True, False}
    video_link_ids = [clip.metadata["Resolve_OTIO"]["Link Group ID"] for clip in video_clips]
    audio_link_ids = [clip.metadata["Resolve_OTIO"]["Link Group ID"] for clip in microphone_clips]
    assert audio_link_ids == video_link_ids[-len(microphone_clips) :]
    assert "FALSE" in (tmp_path / "a.xml").read_text()
    assert 'enabled="0"' in (tmp_path / "a.fcpxml").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("time_suffix", ["", "@2s"])
def test_render_with_microphone_named_first_has_video_in_sync(
    tmp_path, camera_path, voice, time_suffix
):
    samples = np.append(generate_noise(2 * SAMPLE_RATE_HZ, 1e-4), voice)
    microphone_path = write_multichannel_wav(tmp_path / "mic.wav", samples)
    render_path = tmp_path / "out.mov"

    plan = api.edit(
        microphone_path, render_path, sync=[f"{camera_path}{time_suffix}"], offline=True
    )

    assert probe_media(render_path).video
    comparison = compare_word(render_path, plan, voice, EARLY_WORD)
    assert comparison.correlation > 0.999
    assert abs(comparison.delay_s) < 0.002


def test_video_output_with_track_of_microphone_raises_invalid_option(tmp_path, camera_path, voice):
    microphone_path = write_multichannel_wav(tmp_path / "mic.wav", voice)
    with pytest.raises(InvalidOptionError, match=r"name cam\.mov first"):
        edit_offline(microphone_path, tmp_path / "out.mp4", sync=[camera_path], track=1)


@pytest.mark.parametrize(("bleed_gain", "time_suffix"), [(0.15, ""), (0, "@0")])
@pytest.mark.slow
def test_edit_of_two_host_tracks_names_levels_and_mixes_them(
    tmp_path, voice, bleed_gain, time_suffix
):
    ann_path, bo_path = write_host_tracks(tmp_path, voice, bleed_gain)
    output_options = [f"-o{tmp_path / name}" for name in ("ep.wav", "ep.json", "ep.vtt", "ep.otio")]
    host_options = ("--sync", f"{bo_path}{time_suffix}", "--speakers", "Ann,Bo")

    result = run_tightcut(ann_path, *host_options, *TRANSCRIPT_OPTIONS, *output_options)

    assert result.returncode == 0, result.stderr
    plan = read_plan(tmp_path / "ep.json")
    expected_speakers = ["Ann" if word.end < SPEAKER_CHANGE_S else "Bo" for word in plan.words]
    assert [word.speaker for word in plan.words] == expected_speakers
    for word_text in (EARLY_WORD, LATE_WORD):
        comparison = compare_word(tmp_path / "ep.wav", plan, voice, word_text)
        assert comparison.correlation > 0.998
        assert abs(comparison.delay_s) < 0.011
        assert 0.7 < comparison.gain < 1.4
    assert "<v Bo>" in (tmp_path / "ep.vtt").read_text()


def test_edit_of_tracks_without_common_audio_raises_sync_error(tmp_path, voice):
    ann_path, bo_path = write_host_tracks(tmp_path, voice, bleed_gain=0)
    with pytest.raises(SyncError, match=r"--sync bo\.wav@0"):
        edit_offline(ann_path, sync=[bo_path])


def test_edit_with_timed_sync_input_as_output_raises_protected_file(tmp_path, voice):
    ann_path, bo_path = write_host_tracks(tmp_path, voice, bleed_gain=0)
    with pytest.raises(ProtectedFileError, match=r"bo\.wav"):
        api.edit(ann_path, bo_path, sync=[f"{bo_path}@0"], force=True)


def test_edit_with_fewer_names_than_microphones_raises_invalid_option(tmp_path, voice):
    ann_path, bo_path = write_host_tracks(tmp_path, voice, bleed_gain=0.15)
    with pytest.raises(InvalidOptionError, match="2 microphones"):
        api.edit(ann_path, sync=[bo_path], speakers="Ann")


def test_edit_keeps_and_flags_filler_that_another_host_speaks_over(tmp_path, voice):
    ann_path, bo_path = write_host_tracks(tmp_path, voice, bleed_gain=0)
    filler = find_word("um")
    bo_samples = decode_mono_samples(bo_path)
    source_index = round((find_word("roof")["start"] + 0.02) * SAMPLE_RATE_HZ)
    target_index = round((filler["start"] - 0.2) * SAMPLE_RATE_HZ)
    interjection = bo_samples[source_index : source_index + SAMPLE_RATE_HZ]
    bo_samples[target_index : target_index + SAMPLE_RATE_HZ] = interjection
    write_multichannel_wav(bo_path, bo_samples)

    plan = edit_offline(ann_path, sync=[f"{bo_path}@0"])

    assert not plan.cut_at((filler["start"] + filler["end"]) / 2)
    assert "someone else talks over it" in plan.flags[0].note


def test_edit_of_stereo_file_with_one_host_per_channel_separates_and_levels_them(tmp_path, voice):
    ann_path, bo_path = write_host_tracks(tmp_path, voice, bleed_gain=0.15)
    stereo_path = tmp_path / "stereo.wav"
    invoke_ffmpeg("-i", ann_path, "-i", bo_path, "-filter_complex", "amerge", stereo_path)
    render_path = tmp_path / "out.wav"

    plan = edit_offline(stereo_path, render_path)

    expected_speakers = [
        "Speaker 2" if word.end > SPEAKER_CHANGE_S else "Speaker 1" for word in plan.words
    ]
    assert [word.speaker for word in plan.words] == expected_speakers
    early = compare_word(render_path, plan, voice, EARLY_WORD)
    late = compare_word(render_path, plan, voice, LATE_WORD)
    assert min(early.correlation, late.correlation) > 0.998
    assert late.gain / early.gain == pytest.approx(1, abs=0.25)


@pytest.mark.slow
def test_edit_with_synced_track_that_starts_earlier_keeps_its_words(tmp_path, voice):
    ann_path, bo_path = write_host_tracks(tmp_path, voice, bleed_gain=0.15)
    late_samples = decode_mono_samples(bo_path)[8 * SAMPLE_RATE_HZ :]
    late_path = write_multichannel_wav(tmp_path / "late.wav", late_samples)

    words = api.edit(late_path, sync=[ann_path], speakers="Ann,Bo", offline=True).words

    assert (words[4].text, words[4].speaker) == ("to", "Ann")
    assert (words[-1].text, words[-1].speaker) == ("watching.", "Bo")


@pytest.mark.parametrize("clock_ratio", [0.9997, 1.0003])
@pytest.mark.slow
def test_render_with_drifting_microphone_is_in_sync_within_10_ms(tmp_path, clock_ratio):
    rng = np.random.default_rng(0)
    gains = np.repeat(rng.random(300 * 5) ** 4, SAMPLE_RATE_HZ // 5)
    samples = 0.2 * gains * np.convolve(rng.standard_normal(len(gains)), np.ones(4) / 3, "same")
    drifted_indices = np.arange(0, len(samples) - 1, clock_ratio)
    drifted_samples = np.interp(drifted_indices, np.arange(len(samples)), samples)
    main_path = write_multichannel_wav(tmp_path / "main.wav", samples)
    microphone_path = write_multichannel_wav(tmp_path / "mic.wav", drifted_samples)
    footage = add_synced_sources(Footage.from_path(main_path), [microphone_path])
    render_path = tmp_path / "out.wav"

    api.save(Plan(footage=replace(footage, mix_inputs=(MixInput(1),))), render_path)

    rendered_samples = decode_mono_samples(render_path)
    max_lag = 2000
    for start_index in range(10 * SAMPLE_RATE_HZ, 295 * SAMPLE_RATE_HZ, 7 * SAMPLE_RATE_HZ):
        stop_index = start_index + 4000
        expected = np.sign(samples[start_index:stop_index])
        search_window = np.sign(rendered_samples[start_index - max_lag : stop_index + max_lag])
        lag = int(np.correlate(search_window, expected).argmax()) - max_lag
        assert abs(lag) < 0.010 * SAMPLE_RATE_HZ


@pytest.mark.slow
def test_edit_of_joined_directory_with_microphone_treats_it_as_one_recording(
    tmp_path, camera_part_paths, voice
):
    microphone_path = write_multichannel_wav(tmp_path / "mic.wav", voice)
    input_options = (camera_part_paths[0].parent, "--join", "--sync", microphone_path)
    output_options = [f"-o{tmp_path / name}" for name in ("out.mov", "out.json", "out.txt")]

    result = run_tightcut(*input_options, *TRANSCRIPT_OPTIONS, *output_options)

    assert "2 files were joined: C9.mov, C10.mov." in result.stdout, result.stderr
    assert "The audio is that of mic.wav." in result.stdout
    kept_text = (tmp_path / "out.txt").read_text()
    assert "six pieces" in kept_text
    assert "five" not in kept_text
    plan = read_plan(tmp_path / "out.json")
    for word_text in (EARLY_WORD, LATE_WORD):
        comparison = compare_word(tmp_path / "out.mov", plan, voice, word_text)
        assert comparison.correlation > 0.999
        assert abs(comparison.delay_s) < 0.002


@pytest.mark.slow
def test_edit_of_microphone_with_camera_files_joins_them_in_time_order(
    tmp_path, camera_part_paths, voice
):
    microphone_path = write_multichannel_wav(tmp_path / "mic.wav", voice)
    plan = api.edit(microphone_path, sync=camera_part_paths[::-1], offline=True)
    assert [path.name for path in plan.footage.input_paths] == ["C9.mov", "C10.mov", "mic.wav"]
    assert plan.footage.join_times_s == (20,)


def test_edit_of_several_files_without_join_fails_with_hint(camera_part_paths):
    with pytest.raises(InvalidOptionError, match="join=True"):
        api.edit(camera_part_paths)
    result = run_tightcut(*camera_part_paths, "--transcript", EXAMPLE_TRANSCRIPT_PATH)
    assert "add --join" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("has_microphones", [False, True])
def test_switch_assigns_hosts_to_the_cameras_that_record_them_loudest(
    tmp_path, voice, has_microphones
):
    microphone_paths = write_host_tracks(tmp_path, voice, bleed_gain=0.15)
    ann_samples, bo_samples = map(decode_mono_samples, microphone_paths)
    if has_microphones:  # The cameras are then further from the hosts.
        noise = generate_noise(len(voice), 0.003)
        ann_camera_samples = 0.3 * ann_samples + 0.4 * bo_samples + noise
        bo_camera_samples = 0.1 * ann_samples + bo_samples + noise
    else:
        ann_camera_samples = ann_samples
        bo_camera_samples = bo_samples
    bo_camera_path = write_camera_video(tmp_path / "B.mov", bo_camera_samples)
    sync_paths = [write_camera_video(tmp_path / "A.mov", ann_camera_samples)]
    if has_microphones:
        sync_paths.extend(microphone_paths)
    output_paths = [tmp_path / "out.mov", tmp_path / "out.otio"]

    plan = edit_offline(
        bo_camera_path, output_paths, sync=sync_paths, speakers="Ann,Bo", switch=True
    )

    assert "The video is A.mov for Ann, B.mov for Bo." in plan.notes
    bo_track, ann_track = otio.adapters.read_from_file(str(tmp_path / "out.otio")).video_tracks()
    for clip in ann_track:
        assert clip.enabled == (clip.source_range.start_time.to_seconds() < 13)
    for clip in bo_track:
        assert clip.enabled == (clip.source_range.start_time.to_seconds() >= 13)


def test_switch_without_second_camera_raises_invalid_option():
    with pytest.raises(InvalidOptionError, match="--switch"):
        api.edit(EXAMPLE_VIDEO_PATH, switch=True)


@pytest.mark.slow
def test_edit_with_sync_and_no_output_renders_in_the_format_of_the_camera(
    tmp_path, camera_path, voice
):
    microphone_path = write_multichannel_wav(tmp_path / "mic.wav", voice)
    result = run_tightcut(microphone_path, "--sync", camera_path, *TRANSCRIPT_OPTIONS)
    assert result.returncode == 0, result.stderr
    assert {path.suffix for path in tmp_path.glob("mic.tight.*")} == {".json", ".mov"}
    assert probe_media(tmp_path / "mic.tight.mov").video

"""Each synced track plays once or is named in the summary, in a render as in a timeline."""

import numpy as np
import pytest

from helpers.common import EXAMPLE_VIDEO_PATH, invoke_ffmpeg
from helpers.synthetic_audio import generate_tones, write_mono_wav
from helpers.timelines import export_to_path, read_with_otio_adapter
from tightcut.audio.analysis import analyze_audio
from tightcut.audio.decode import decode_audio_blocks
from tightcut.audio.mix_levels import describe_audio_mix
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Plan
from tightcut.schema.plan_file import read_plan
from tightcut.schema.settings import TranscriptionSettings
from tightcut.schema.transcript import Transcript, Word
from tightcut.speech.diarization.assignment import assign_speakers

DURATION_S = 13
TIMES_S = np.arange(DURATION_S * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ


@pytest.fixture(scope="module")
def example_samples():
    """All of the example's speech."""
    return 0.5 * decode_mono_samples(EXAMPLE_VIDEO_PATH)


@pytest.fixture(scope="module")
def host(example_samples):
    """A voice that speaks until 8 s."""
    return example_samples[: len(TIMES_S)] * (TIMES_S < 8)


@pytest.fixture(scope="module")
def guest(example_samples):
    """A quieter voice that starts at 6.3 s, and so overlaps the last words of `host`."""
    return 0.5 * example_samples[9 * SAMPLE_RATE_HZ :][: len(TIMES_S)] * (TIMES_S > 6.3)


def decode_mono_samples(path):
    """Return the first audio stream of `path` in mono, at SAMPLE_RATE_HZ."""
    media = probe_media(path)
    blocks = decode_audio_blocks(media, media.audio_streams[0], SAMPLE_RATE_HZ, "mono")
    return np.hstack(list(blocks))[0]


def write_track(path, samples, noise_level=1e-4):
    """Write `samples` to `path` with white noise of `noise_level`, and return `path`."""
    noise = np.random.default_rng(list(path.name.encode())).normal(0, noise_level, len(samples))
    write_mono_wav(path, samples + noise)
    return path


def analyze_files(main_path, *sync_paths):
    """Return the analysis of `main_path` with `sync_paths`, which start together with it."""
    arguments = tuple(path.with_name(f"{path.name}@0") for path in sync_paths)
    return analyze_audio(Footage.from_path(main_path), TranscriptionSettings(sync=arguments))


def render_samples(footage, directory):
    """Store a plan of `footage` in `directory`, and return the samples of its render."""
    plan = read_plan(export_to_path(Plan(footage=footage), directory / "plan.json"))
    return decode_mono_samples(export_to_path(plan, directory / "out.wav"))


def fit_gains(samples, sources, start_s, end_s):
    """Return the gain of each of `sources` in `samples` from `start_s` to `end_s` seconds."""
    mask = (start_s <= TIMES_S) & (end_s > TIMES_S)
    return np.linalg.lstsq(np.transpose(sources)[mask], samples[: len(mask)][mask])[0].tolist()


def list_enabled_states(footage, directory):
    """Return the set of the clips' enabled states for each track of the timeline of `footage`."""
    timeline = read_with_otio_adapter(export_to_path(Plan(footage=footage), directory / "a.otio"))
    return [{clip.enabled for clip in track.find_clips()} for track in timeline.tracks]


@pytest.mark.parametrize("bleed_gain", [0, 0.02])
def test_synced_instrument_plays_in_render_and_timeline(tmp_path, host, bleed_gain):
    notes = 0.1 * generate_tones(DURATION_S, 196, 247, 294) * np.exp(-3 * (TIMES_S % 1))
    guitar = notes * (TIMES_S > 8 if bleed_gain else 1)
    guitar_path = write_track(tmp_path / "guitar.wav", guitar + bleed_gain * host)
    footage = analyze_files(write_track(tmp_path / "mic.wav", host, 1e-5), guitar_path).footage

    samples = render_samples(footage, tmp_path)

    assert fit_gains(samples, [host, guitar], 0, DURATION_S) == pytest.approx([1, 1], abs=0.05)
    assert list_enabled_states(footage, tmp_path) == [{True}, {True}]
    assert describe_audio_mix(footage) == ("The audio is that of mic.wav and guitar.wav.",)


def test_unused_copy_is_disabled_in_timeline_and_named_in_summary(tmp_path, host):
    backup_path = write_track(tmp_path / "backup.wav", host, 0.003)
    footage = analyze_files(write_track(tmp_path / "mic.wav", host), backup_path).footage

    assert list_enabled_states(footage, tmp_path) == [{True}, {False}]
    assert "backup.wav" in describe_audio_mix(footage)[1]


@pytest.mark.slow
@pytest.mark.parametrize("call_noise_level", [1e-6, 1e-3], ids=["gated call", "noisy call"])
@pytest.mark.parametrize("is_call_first", [True, False])
def test_submix_plays_only_while_the_guest_speaks(
    tmp_path, host, guest, call_noise_level, is_call_first
):
    paths = [
        write_track(tmp_path / "host.wav", host),
        write_track(tmp_path / "call.wav", host + guest, call_noise_level),
    ]
    analysis = analyze_files(*(paths[::-1] if is_call_first else paths))
    words = (Word("host", 1, 2), Word("host.", 4.5, 5.5), Word("guest", 8.5, 10))

    samples = render_samples(analysis.footage, tmp_path)
    transcript = assign_speakers(
        Transcript(words=words), analysis.speech, analysis.voice_inputs, None
    )

    assert fit_gains(samples, [host], 0, 5.5) == pytest.approx([1], abs=0.05)
    (guest_gain,) = fit_gains(samples, [guest], 8, DURATION_S)
    assert 1.5 < guest_gain < 2.5
    overlap_gains = fit_gains(samples, [host, guest], 6.3, 8)
    assert 0.95 < overlap_gains[0] <= guest_gain
    assert overlap_gains[1] == pytest.approx(guest_gain, rel=0.1)
    assert [word.speaker for word in transcript.words] == ["Speaker 1", "Speaker 1", "Speaker 2"]
    assert list_enabled_states(analysis.footage, tmp_path) == [{True, False}] * 2


@pytest.mark.slow
def test_submix_beside_all_its_tracks_is_unused(tmp_path, host, guest):
    footage = analyze_files(
        write_track(tmp_path / "mix.wav", host + guest, 1e-6),
        write_track(tmp_path / "host.wav", host),
        write_track(tmp_path / "guest.wav", guest),
    ).footage
    assert {mix_input.source_index for mix_input in footage.mix_inputs} == {1, 2}


@pytest.mark.slow
def test_submix_in_the_same_file_keeps_both_tracks_without_doubling_a_voice(tmp_path, host, guest):
    path = tmp_path / "obs.mka"
    inputs = ("-i", write_track(tmp_path / "mix.wav", host + guest))
    inputs += ("-i", write_track(tmp_path / "host.wav", host))
    invoke_ffmpeg(*inputs, "-map", 0, "-map", 1, "-c", "copy", path)
    footage = analyze_files(path).footage

    samples = render_samples(footage, tmp_path)
    render_path = export_to_path(Plan(footage=footage), tmp_path / "out.mkv")

    assert fit_gains(samples, [host, guest], 0, DURATION_S) == pytest.approx([1, 1], abs=0.05)
    assert len(probe_media(render_path).audio_streams) == 2

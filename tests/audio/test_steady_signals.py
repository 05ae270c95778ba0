"""Timecode, tones and buzz are neither transcribed nor rendered, but music and speech are."""

import numpy as np
import pytest

from helpers.common import invoke_ffmpeg, require_shared_path
from helpers.example_audio import DURATION_S, NOISE_CHAIN, VOICE_CHAIN, write_filtered_example
from helpers.timelines import export_to_path, read_with_otio_adapter
from tightcut.audio.analysis import analyze_audio
from tightcut.audio.decode import decode_audio_blocks
from tightcut.audio.steady_signals import describe_ignored_channels, mark_steady_channels
from tightcut.audio.track_selection import has_speech
from tightcut.export.html.view import can_play_in_browser
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Footage, SourceChannel
from tightcut.schema.plan import Plan
from tightcut.schema.plan_file import read_plan
from tightcut.schema.settings import TranscriptionSettings
from tightcut.timelines.model import get_clip_channels

# Biphase mark code at 2,000 bits a second, of which 30% are ones.
TIMECODE = "0.3*sgn(sin(2*PI*1000*t*(1+lt(mod(floor(2000*t)*0.618,1),0.3))+0.01))"
MELODY_HZ = "220*pow(2,mod(floor(2*t)*5,12)/12)"


def build_signal_chain(expression):
    """Return an FFmpeg filter chain that generates `expression` in the format of VOICE_CHAIN."""
    source = f"aevalsrc='{expression}':s=48000:d={DURATION_S}"
    return f"{source},aresample=16000,aformat=channel_layouts=mono"


def write_stereo_file(path, right_chain):
    """Write the voice on the left and `right_chain` on the right, and return the footage."""
    graph = f"{VOICE_CHAIN},volume=-12dB[l];{right_chain}[r];[l][r]join=map=0.0-FL|1.0-FR[out]"
    return write_filtered_example(path, graph)


def decode_streams(path):
    """Return the samples of each audio stream of `path`."""
    media = probe_media(path)
    return [np.hstack(list(decode_audio_blocks(media, stream))) for stream in media.audio_streams]


@pytest.mark.parametrize(
    "expression",
    [
        pytest.param(TIMECODE, id="timecode"),
        pytest.param(f"gt(t,3)*{TIMECODE}", id="timecode connected late"),
        pytest.param("0.1*sin(2*PI*997*t)", id="tone"),
        pytest.param("0.2*(mod(49.97*t,1)-0.5)+0.02*(random(0)-0.5)", id="noisy sawtooth"),
        pytest.param("0.3*lt(mod(120*t,1),0.05)", id="pulses"),
    ],
)
def test_mark_steady_channels_finds_signal_beside_speech(tmp_path, expression):
    footage = write_stereo_file(tmp_path / "talk.mka", build_signal_chain(expression))
    assert mark_steady_channels(footage).ignored_channels == (SourceChannel(0, 0, 1),)


@pytest.mark.parametrize(
    "chain",
    [
        pytest.param(NOISE_CHAIN, id="noise"),
        pytest.param(build_signal_chain("0.2*sin(2*PI*440*t)") + ",tremolo=f=3", id="tremolo"),
        pytest.param(build_signal_chain(f"0.2*sgn(sin(2*PI*t*{MELODY_HZ}))"), id="melody"),
        pytest.param(build_signal_chain("0.1*(sin(1382*t)+sin(1742*t)+sin(2071*t))"), id="chord"),
        pytest.param(build_signal_chain("0.2*between(t,5,8)*sin(5000*t)"), id="beep"),
        pytest.param(
            f"{VOICE_CHAIN},volume=0.3[v];{build_signal_chain('0.2*sin(2*PI*100*t)')}[h];[v][h]amix",
            id="speech under hum",
        ),
    ],
)
def test_mark_steady_channels_keeps_program_audio(tmp_path, chain):
    footage = write_stereo_file(tmp_path / "talk.mka", chain)
    assert mark_steady_channels(footage).ignored_channels == ()


@pytest.mark.slow
def test_mark_steady_channels_keeps_real_speech(tmp_path):
    for path in sorted(require_shared_path("data/speech/meetings").glob("*.flac")):
        stereo_path = tmp_path / f"{path.stem}.wav"
        invoke_ffmpeg("-i", path, "-af", "pan=stereo|c0=c0", stereo_path)
        assert mark_steady_channels(Footage.from_path(stereo_path)).ignored_channels == ()


def test_outputs_of_stereo_file_with_timecode_have_only_the_voice(tmp_path):
    footage = write_stereo_file(tmp_path / "talk.mka", build_signal_chain(TIMECODE))
    analysis = analyze_audio(footage, TranscriptionSettings())
    plan = read_plan(export_to_path(Plan(footage=analysis.footage), tmp_path / "plan.json"))

    (samples,) = decode_streams(export_to_path(plan, tmp_path / "out.wav"))
    timeline = read_with_otio_adapter(export_to_path(plan, tmp_path / "out.otio"))

    assert has_speech(analysis.speech.speech_probability)
    voice = decode_streams(footage.main_path)[0][0]
    np.testing.assert_allclose(samples, [voice, voice], atol=1e-4)
    assert [list(get_clip_channels(clip)) for clip in timeline.find_clips()] == [[(0, 0)]]
    assert "channel 2 of talk.mka" in describe_ignored_channels(plan.footage)[0]
    assert not can_play_in_browser(plan.footage)


@pytest.mark.slow
def test_mlt_timeline_plays_a_sidecar_without_the_timecode(tmp_path):
    footage = write_stereo_file(tmp_path / "talk.mka", build_signal_chain(TIMECODE))

    path = export_to_path(Plan(footage=mark_steady_channels(footage)), tmp_path / "out.mlt")

    assert str(footage.main_path) not in path.read_text()
    ((left, right),) = decode_streams(tmp_path / "out.sound1.wav")
    np.testing.assert_allclose(right, left)
    assert left[:8000].std() < 1e-3


def test_mark_steady_channels_finds_high_passed_timecode(tmp_path):
    chain = f"{build_signal_chain(TIMECODE)},highpass=1000:p=1"
    footage = write_stereo_file(tmp_path / "talk.mka", chain)
    assert mark_steady_channels(footage).ignored_channels == (SourceChannel(0, 0, 1),)


@pytest.mark.slow
@pytest.mark.parametrize("is_synced", [False, True])
def test_render_omits_tone_track_and_keeps_game_track(tmp_path, is_synced):
    tone_chain = build_signal_chain("0.3*sin(2*PI*1000*t)")
    voice_chain = f"{VOICE_CHAIN}[v];{NOISE_CHAIN},volume=0.02[n];[v][n]amix=normalize=0"
    graph = f"{tone_chain}[tone];{NOISE_CHAIN},volume=0.1[game];{voice_chain}[voice]"
    footage = write_filtered_example(tmp_path / "talk.mka", graph, ["tone", "game", "voice"])
    sync_paths = ()
    if is_synced:
        write_filtered_example(tmp_path / "buzz.mka", f"{build_signal_chain(TIMECODE)}[out]")
        write_filtered_example(tmp_path / "mic.mka", f"{VOICE_CHAIN}[out]")
        sync_paths = (tmp_path / "buzz.mka@0", tmp_path / "mic.mka")
    footage = analyze_audio(footage, TranscriptionSettings(sync=sync_paths)).footage

    streams = decode_streams(export_to_path(Plan(footage=footage), tmp_path / "out.mkv"))

    assert len(streams) == (1 if is_synced else 2)
    assert 0.003 < sum(samples[0, :8000] for samples in streams).std() < 0.01
    assert "track 1 of talk.mka" in describe_ignored_channels(footage)[0]

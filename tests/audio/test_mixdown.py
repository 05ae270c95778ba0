"""The speech signal of footage with various channel layouts and tracks."""

import numpy as np
import pytest

from helpers.common import EXAMPLE_VIDEO_PATH, invoke_ffmpeg
from helpers.example_audio import DURATION_S, NOISE_CHAIN, VOICE_CHAIN, write_filtered_example
from helpers.synthetic_audio import load_footage_audio
from tightcut.audio.mixdown import load_speech_audio
from tightcut.audio.vad import SPEECH_PROBABILITY_THRESHOLD
from tightcut.errors import InvalidMediaError, InvalidOptionError
from tightcut.schema.footage import Clip, Footage, Source, Track
from tightcut.schema.settings import TranscriptionSettings


@pytest.fixture(scope="module")
def clean_speech(tmp_path_factory):
    """The speech signal of the unaltered voice."""
    path = tmp_path_factory.mktemp("voice") / "voice.mka"
    return load_footage_audio(write_filtered_example(path, f"{VOICE_CHAIN}[out]"))


@pytest.fixture(scope="module")
def game_footage(tmp_path_factory):
    """A file with noise on track 1 and the voice on track 2."""
    path = tmp_path_factory.mktemp("game") / "game.mka"
    graph = f"{NOISE_CHAIN}[game];{VOICE_CHAIN}[voice]"
    return write_filtered_example(path, graph, ["game", "voice"])


def compute_similarity(samples, other_samples):
    """Return the magnitude of the correlation between `samples` and `other_samples`."""
    return abs(np.corrcoef(samples, other_samples)[0, 1])


def detect_speech(signal):
    """Return whether `signal` has speech in each VAD hop."""
    return signal.speech_probability > SPEECH_PROBABILITY_THRESHOLD


def compute_vad_agreement(signal, other_signal):
    """Return the ratio of hops in which both signals have speech, or neither does."""
    return np.mean(detect_speech(signal) == detect_speech(other_signal))


@pytest.mark.parametrize(
    "audio_filter",
    [
        pytest.param("pan=stereo|c1=c0", id="right channel only"),
        pytest.param("pan=stereo|c0=c0|c1=-1*c0", id="inverted polarity"),
        pytest.param("pan=5.1|c2=c0", id="surround center"),
        pytest.param("volume=-50dB", id="very quiet"),
    ],
)
def test_load_speech_audio_with_any_wiring_returns_voice(tmp_path, clean_speech, audio_filter):
    footage = write_filtered_example(tmp_path / "talk.mka", f"{VOICE_CHAIN},{audio_filter}[out]")

    speech = load_footage_audio(footage)

    expected_samples = clean_speech.read_samples(0, DURATION_S)
    assert compute_similarity(speech.read_samples(0, DURATION_S), expected_samples) > 0.99
    assert compute_vad_agreement(speech, clean_speech) > 0.95


def test_load_speech_audio_with_rumble_detects_quiet_voice(tmp_path, clean_speech):
    graph = (
        f"{VOICE_CHAIN},volume=-30dB[voice];aevalsrc=0.3*sin(2*PI*25*t):s=16000[rumble];"
        "[voice][rumble]amix=2:first[out]"
    )
    speech = load_footage_audio(write_filtered_example(tmp_path / "talk.mka", graph))
    assert compute_vad_agreement(speech, clean_speech) > 0.9


@pytest.mark.parametrize("track_number", [None, 2])
def test_load_speech_audio_with_game_track_selects_voice(game_footage, clean_speech, track_number):
    speech = load_speech_audio(game_footage, TranscriptionSettings(track=track_number))
    assert speech.digest == clean_speech.digest


def test_load_speech_audio_with_track_option_uses_that_track_without_speech(game_footage):
    signal = load_speech_audio(game_footage, TranscriptionSettings(track=1))
    assert not detect_speech(signal).any()


def test_load_speech_audio_with_missing_track_raises_invalid_option(game_footage):
    with pytest.raises(InvalidOptionError, match=r"track 3\. Choose from: 1, 2"):
        load_speech_audio(game_footage, TranscriptionSettings(track=3))


def test_load_speech_audio_with_missing_stored_track_selects_voice(game_footage, clean_speech):
    settings = TranscriptionSettings(track=3, stored=frozenset(["track"]))
    assert load_speech_audio(game_footage, settings).digest == clean_speech.digest


def test_load_speech_audio_with_mix_and_clean_track_selects_clean_track(tmp_path, clean_speech):
    graph = (
        f"{NOISE_CHAIN},volume=0.3[game];{VOICE_CHAIN},asplit[voice][copy];[game][copy]amix[mix]"
    )
    footage = write_filtered_example(tmp_path / "talk.mka", graph, ["mix", "voice"])
    assert load_footage_audio(footage).digest == clean_speech.digest


@pytest.mark.parametrize("bleed_gain", [0, 0.1])
def test_load_speech_audio_with_two_microphones_mixes_both(tmp_path, clean_speech, bleed_gain):
    graph = (
        f"{VOICE_CHAIN},asplit[early][late];"
        f"[early]volume='if(lt(t,6),1,{bleed_gain})':eval=frame[host];"
        f"[late]volume='if(gte(t,6),1,{bleed_gain})':eval=frame,volume=0.1[guest]"
    )
    footage = write_filtered_example(tmp_path / "talk.mka", graph, ["host", "guest"])

    speech = load_footage_audio(footage)

    host_gain = speech.read_samples(0, 5).std() / clean_speech.read_samples(0, 5).std()
    guest_gain = speech.read_samples(7, 12).std() / clean_speech.read_samples(7, 12).std()
    assert 0.5 < host_gain / guest_gain < 2


def test_load_speech_audio_with_sequence_follows_its_timeline(tmp_path, clean_speech):
    (music_source,) = write_filtered_example(tmp_path / "music.mka", f"{NOISE_CHAIN}[out]").sources
    voice_clips = (
        Clip(source_index=0, timeline_start_s=0, source_start_s=4, duration_s=3),
        Clip(source_index=0, timeline_start_s=4, source_start_s=0.5, duration_s=2),
    )
    music_clips = (
        Clip(source_index=1, timeline_start_s=0, source_start_s=0, duration_s=3),
        Clip(source_index=1, timeline_start_s=6, source_start_s=0, duration_s=2),
    )
    footage = Footage(
        sources=(Source.from_path(EXAMPLE_VIDEO_PATH), music_source),
        tracks=(Track("audio", voice_clips), Track("audio", music_clips)),
        frame_rate="25",
    )

    speech = load_footage_audio(footage)

    assert speech.duration_s == 8
    assert compute_similarity(speech.read_samples(0, 3), clean_speech.read_samples(4, 7)) > 0.99
    assert compute_similarity(speech.read_samples(4, 6), clean_speech.read_samples(0.5, 2.5)) > 0.99
    assert not speech.read_samples(3, 4).any()
    assert speech.read_samples(6, 8).std() > 0.01, "music that plays alone is not a pause"


def test_load_speech_audio_without_audio_track_raises_invalid_media(tmp_path):
    path = tmp_path / "mute.mp4"
    invoke_ffmpeg("-f", "lavfi", "-i", "color=d=0.2:s=32x32", path)
    with pytest.raises(InvalidMediaError, match=r"mute\.mp4 has no audio track"):
        load_footage_audio(Footage.from_path(path))

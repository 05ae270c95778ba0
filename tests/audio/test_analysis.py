"""The result of the audio analysis stage, for a new edit and for an existing plan."""

import pytest

from helpers.example_audio import NOISE_CHAIN, VOICE_CHAIN, write_filtered_example
from tightcut.audio.analysis import analyze_audio, load_audio_analysis
from tightcut.audio.decoded_cache import DecodedAudioCache
from tightcut.audio.signal import get_vad_hop_slice
from tightcut.schema.settings import TranscriptionSettings


@pytest.fixture(scope="module")
def stereo_footage(tmp_path_factory):
    """A stereo file with one speaker on the left until 7 s, and one on the right from 5 s."""
    graph = (
        f"{VOICE_CHAIN},asplit[early][late];"
        "[early]volume='lt(t,7)':eval=frame[left];"
        "[late]volume='gte(t,5)':eval=frame[right];"
        "[left][right]join=inputs=2:channel_layout=stereo:map=0.0-FL|1.0-FR[out]"
    )
    return write_filtered_example(tmp_path_factory.mktemp("stereo") / "talk.mka", graph)


def test_analyze_audio_with_speaker_on_each_channel_finds_voices_and_crosstalk(stereo_footage):
    analysis = analyze_audio(stereo_footage, TranscriptionSettings())

    assert {voice_input.channel_index for voice_input in analysis.voice_inputs} == {0, 1}
    assert {mix_input.channel_index for mix_input in analysis.footage.mix_inputs} == {0, 1}
    assert analysis.crosstalk_mask[get_vad_hop_slice(5, 7)].any()
    assert not analysis.crosstalk_mask[get_vad_hop_slice(0, 4.5)].any()
    assert not analysis.crosstalk_mask[get_vad_hop_slice(7.5, 12)].any()


def test_load_audio_analysis_returns_same_speech_and_unchanged_footage(stereo_footage, tmp_path):
    expected_digest = analyze_audio(stereo_footage, TranscriptionSettings()).speech.digest
    settings = TranscriptionSettings(sync=(tmp_path / "missing.wav",))

    analysis = load_audio_analysis(stereo_footage, settings)

    assert analysis.footage is stereo_footage
    assert analysis.speech.digest == expected_digest
    assert len(analysis.crosstalk_mask) == 0


def test_analyze_audio_with_shared_decoded_cache_reuses_signals(tmp_path):
    graph = f"{VOICE_CHAIN}[voice];{NOISE_CHAIN}[game]"
    footage = write_filtered_example(tmp_path / "talk.mka", graph, ["voice", "game"])
    decoded_audio = DecodedAudioCache()

    voice_analysis = analyze_audio(footage, TranscriptionSettings(), decoded_audio)
    game_analysis = analyze_audio(footage, TranscriptionSettings(track=2), decoded_audio)

    voice_input, game_input = voice_analysis.all_inputs
    assert voice_analysis.speech is voice_input.audio
    assert game_analysis.speech is game_input.audio
    (game_power,) = voice_analysis.non_speech_powers
    assert game_power[get_vad_hop_slice(0, 11)].all()

"""The ranges of speech that a recognizer receives."""

import numpy as np
import pytest

from helpers.example_audio import VOICE_CHAIN, write_filtered_example
from helpers.synthetic_audio import load_footage_audio
from tightcut.audio.signal import AudioSignal
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.speech.recognition.protocols import RecognizedWord
from tightcut.speech.recognition.speech_segments import SpeechSegments


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    """The first twelve seconds of the example's speech."""
    path = tmp_path_factory.mktemp("voice") / "voice.mka"
    return load_footage_audio(write_filtered_example(path, f"{VOICE_CHAIN}[out]"))


@pytest.mark.parametrize("max_duration_s", [2, 3.3, 7, 60])
def test_split_into_windows_covers_all_speech_once(speech, max_duration_s):
    segments = SpeechSegments.from_voice_activity(speech)

    windows = list(segments.split_into_windows(max_duration_s))

    assert max(window.duration_s for window in windows) <= max_duration_s
    assert sum(window.duration_s for window in windows) == pytest.approx(segments.duration_s)
    speech_duration_s = sum(window.measure_speech_duration() for window in windows)
    assert speech_duration_s == pytest.approx(segments.measure_speech_duration(), abs=0.1)


@pytest.mark.parametrize(("relative_level", "is_included"), [(1, True), (0.05, False)])
def test_from_voice_activity_includes_noise_between_speech_only_if_loud(
    speech, relative_level, is_included
):
    samples = speech.read_samples(4.5, 7)
    noise = np.random.default_rng(0).normal(0, relative_level * samples.std(), 2 * SAMPLE_RATE_HZ)
    signal = AudioSignal([samples, noise, samples])
    noise_ranges = [(3.3, 3.7)]
    assert SpeechSegments(signal, noise_ranges).measure_speech_duration() == 0

    segments = SpeechSegments.from_voice_activity(signal)

    assert bool(segments.restrict_to_ranges(noise_ranges).ranges) == is_included


@pytest.mark.parametrize(
    ("window_times_s", "expected_times_s"),
    [((0.5, 1.25), (1.5, 2)), ((0.75, 1.5), (5, 5.5)), ((2.75, 3.5), (6.75, 7))],
)
def test_map_word_to_source_time_keeps_word_within_one_range(
    speech, window_times_s, expected_times_s
):
    segments = SpeechSegments(speech, [(1, 2), (5, 7)])
    word = segments.map_word_to_source_time(RecognizedWord("word", *window_times_s, 1))
    assert word == RecognizedWord("word", *expected_times_s, 1)

"""Transcribes real speech with the real models."""

import json
import re

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from helpers.common import require_shared_path
from helpers.speaker_data import load_file_audio, read_reference_words
from tightcut.audio.signal import AudioSignal
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.errors import InvalidOptionError, NoSpeechError
from tightcut.models.download import ensure_model
from tightcut.models.registry import get_whisper_spec
from tightcut.schema.settings import TranscriptionSettings
from tightcut.speech.recognition import parakeet, parakeet_decoder, transcribe
from tightcut.speech.recognition.parakeet import ParakeetRecognizer
from tightcut.speech.recognition.recognizers import RecognizerRegistry
from tightcut.speech.recognition.transcribe import transcribe_audio, transcribe_clips
from tightcut.text.words import has_unspaced_script, join_words, normalize_word

DEFAULT_SETTINGS = TranscriptionSettings()
FILLERS = ("um", "uh")


def load_shared_audio(name):
    """Return the speech of the file `name` in the shared data; skip the test without it."""
    return load_file_audio(require_shared_path(f"data/{name}"))


def get_normalized_text(words):
    """Return the text of `words` in lower case and without punctuation."""
    return " ".join(normalize_word(word.text) for word in words)


def split_into_tokens(words):
    """Return the runs of letters and digits in `words`, in lower case."""
    return re.findall(r"[^\W_]+", " ".join(word.text for word in words).lower())


def generate_room_tone(duration_s):
    """Return `duration_s` seconds of faint white noise."""
    sample_count = duration_s * SAMPLE_RATE_HZ
    return np.random.default_rng(0).normal(0, 0.003, sample_count).astype(np.float32)


def count_matched_fillers(reference_fillers, words):
    """Return how many `reference_fillers` have a filler of their own nearby among `words`."""
    unmatched = [word for word in words if normalize_word(word.text) in FILLERS]
    match_count = 0
    for reference in reference_fillers:
        start_s = reference["start"] - 0.3
        end_s = reference["end"] + 0.3
        candidates = [word for word in unmatched if start_s < word.middle < end_s]
        if candidates:
            unmatched.remove(candidates[0])
            match_count += 1
    return match_count


def patch_parakeet_results(monkeypatch, transform_words, call_count):
    """Pass the words of Parakeet's first `call_count` calls through `transform_words`."""
    real_transcribe_clip = ParakeetRecognizer.transcribe_clip
    remaining_count = call_count

    def transcribe_clip(recognizer, samples, language):
        nonlocal remaining_count
        words = real_transcribe_clip(recognizer, samples, language)
        remaining_count -= 1
        return transform_words(words) if remaining_count >= 0 else words

    monkeypatch.setattr(ParakeetRecognizer, "transcribe_clip", transcribe_clip)


def drop_first_sentence(words):
    """Return the example's `words` without the seven of its first sentence."""
    return words[7:]


def collapse_first_sentence(words):
    """Return the example's `words` with one long word in place of its first sentence."""
    return [words[0]._replace(end=words[6].end), *words[7:]]


@pytest.mark.parametrize("samples", [generate_room_tone(20), np.zeros(SAMPLE_RATE_HZ), np.zeros(0)])
def test_transcribe_audio_without_speech_raises_before_any_download(samples, tmp_path, monkeypatch):
    monkeypatch.setenv("TIGHTCUT_MODELS", str(tmp_path / "models"))
    with pytest.raises(NoSpeechError, match=r"tone\.wav"):
        transcribe_audio(AudioSignal([samples], "tone.wav"), DEFAULT_SETTINGS)
    assert not (tmp_path / "models").exists()


@pytest.mark.slow
@pytest.mark.parametrize("asr", ["auto", "whisper-base"])
def test_transcribe_audio_with_long_room_tone_adds_and_shifts_no_words(opening_samples, asr):
    audio = AudioSignal([generate_room_tone(60), opening_samples, generate_room_tone(40)])
    transcript = transcribe_audio(audio, TranscriptionSettings(asr=asr))

    assert transcript.language == "en"
    assert "welcome back to the workshop um today" in get_normalized_text(transcript.words)
    onset_s = 60 + np.argmax(np.abs(opening_samples) > 0.02) / SAMPLE_RATE_HZ
    assert transcript.words[0].start == pytest.approx(onset_s, abs=0.35)
    assert transcript.words[-1].end < 67.5


@pytest.mark.slow
def test_transcribe_audio_with_real_speech_finds_nine_in_ten_fillers():
    filler_count = 0
    match_count = 0
    for reference_path in require_shared_path("data/speech").glob("*/*.words.json"):
        stem = reference_path.name.removesuffix(".words.json")
        (media_path,) = set(reference_path.parent.glob(f"{stem}.*")) - {reference_path}
        reference_words = json.loads(reference_path.read_bytes())["words"]
        reference_fillers = [word for word in reference_words if word["word"].lower() in FILLERS]
        transcript = transcribe_audio(load_file_audio(media_path), DEFAULT_SETTINGS)
        filler_count += len(reference_fillers)
        match_count += count_matched_fillers(reference_fillers, transcript.words)
    assert filler_count > 0
    assert match_count >= 0.9 * filler_count


@pytest.mark.slow
def test_transcribe_audio_with_mandarin_writes_no_latin_words():
    transcript = transcribe_audio(load_shared_audio("speech/mandarin.wav"), DEFAULT_SETTINGS)
    assert transcript.language == "zh"
    assert all(has_unspaced_script(word.text) for word in transcript.words)
    assert "中介" in join_words(word.text for word in transcript.words)


@pytest.mark.slow
def test_transcribe_audio_with_mandarin_and_only_parakeet_raises_invalid_option():
    audio = load_shared_audio("speech/mandarin.wav")
    with pytest.raises(InvalidOptionError, match=r"Parakeet.*\(zh\)"):
        transcribe_audio(audio, TranscriptionSettings(asr="parakeet"))


@pytest.mark.slow
def test_transcribe_audio_with_mandarin_and_english_transcribes_both():
    audio = load_shared_audio("video/zh_autocut_test002.mov")
    text = join_words(word.text for word in transcribe_audio(audio, DEFAULT_SETTINGS).words)
    assert text.startswith("大家好")
    assert text.endswith("This is a video for testing.")


@pytest.mark.slow
def test_transcribe_audio_with_confident_parakeet_nonsense_replaces_it():
    sentence = load_shared_audio("speech/mandarin.wav").read_samples(0, 4.28)
    greeting = load_shared_audio("video/zh_autocut_test001.mp4").read_samples(0, 5.2)
    transcript = transcribe_audio(AudioSignal([sentence, greeting] * 4), DEFAULT_SETTINGS)
    assert join_words(word.text for word in transcript.words).count("大家好") == 4


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"language": "fr"}, {"asr": "parakeet"}])
def test_transcribe_audio_with_casual_french_writes_french(options):
    path = require_shared_path("data/languages/french.flac")
    transcript = transcribe_audio(load_file_audio(path), TranscriptionSettings(**options))
    expected_tokens = split_into_tokens(read_reference_words(path))
    actual_tokens = split_into_tokens(transcript.words)

    assert transcript.language == "fr"
    assert "euh" in actual_tokens
    assert Levenshtein.distance(expected_tokens, actual_tokens) < 0.25 * len(expected_tokens)


@pytest.mark.slow
def test_transcribe_clips_with_french_adds_omitted_fillers_and_changes_no_word(monkeypatch):
    monkeypatch.delattr(RecognizerRegistry, "get_whisper")
    samples = load_shared_audio("languages/french.flac").read_samples(32.6, 38.4)

    def transcribe_to_tokens():
        (words,) = transcribe_clips([samples], "fr", DEFAULT_SETTINGS)
        return split_into_tokens(words)

    tokens = transcribe_to_tokens()
    monkeypatch.delitem(parakeet_decoder._FILLER_SPELLINGS, "fr")
    operations = Levenshtein.editops(transcribe_to_tokens(), tokens)
    assert {(operation.tag, tokens[operation.dest_pos]) for operation in operations} == {
        ("insert", "euh")
    }


@pytest.mark.slow
def test_transcribe_audio_with_spoken_switch_to_english_keeps_english(opening_samples):
    spanish_samples = load_shared_audio("languages/spanish.flac").read_samples(0, 12)
    transcript = transcribe_audio(AudioSignal([spanish_samples, opening_samples]), DEFAULT_SETTINGS)
    text = get_normalized_text(transcript.words)
    assert "de boca en boca" in text
    assert "welcome back to the workshop" in text


@pytest.mark.slow
def test_transcribe_audio_after_interruption_resumes_and_caches(opening_samples, monkeypatch):
    audio = AudioSignal([opening_samples, opening_samples * 0.5, opening_samples * 0.7])
    real_transcribe_clip = ParakeetRecognizer.transcribe_clip
    call_count = 0

    def interrupt_third_call(recognizer, samples, language):
        nonlocal call_count
        call_count += 1
        if call_count == 3:
            raise KeyboardInterrupt
        return real_transcribe_clip(recognizer, samples, language)

    monkeypatch.setattr(parakeet, "WINDOW_DURATION_S", 9)
    monkeypatch.setattr(transcribe, "_MAX_WORKER_COUNT", 1)
    monkeypatch.setattr(ParakeetRecognizer, "transcribe_clip", interrupt_third_call)
    with pytest.raises(KeyboardInterrupt):
        transcribe_audio(audio, DEFAULT_SETTINGS)

    transcript = transcribe_audio(audio, DEFAULT_SETTINGS)
    assert get_normalized_text(transcript.words).count("welcome back") == 3
    assert transcribe_audio(audio, DEFAULT_SETTINGS) == transcript
    assert call_count == 4


@pytest.mark.slow
@pytest.mark.parametrize("transform_words", [drop_first_sentence, collapse_first_sentence])
def test_transcribe_audio_with_speech_missed_once_recovers_it(
    opening_samples, monkeypatch, transform_words
):
    patch_parakeet_results(monkeypatch, transform_words, call_count=1)
    transcript = transcribe_audio(AudioSignal([opening_samples]), DEFAULT_SETTINGS)
    text = get_normalized_text(transcript.words)
    assert re.match("h[eu]llo and welcome back to the workshop um today", text)
    assert not transcript.flags


@pytest.mark.slow
def test_transcribe_audio_with_speech_missed_twice_flags_it(opening_samples, monkeypatch):
    patch_parakeet_results(monkeypatch, drop_first_sentence, call_count=2)
    (flag,) = transcribe_audio(AudioSignal([opening_samples]), DEFAULT_SETTINGS).flags
    assert flag.kind == "unheard"
    assert flag.start < 1
    assert flag.end > 2


@pytest.mark.slow
def test_transcribe_audio_with_model_directory_uses_it(opening_samples):
    model_directory = ensure_model(get_whisper_spec("base"))
    settings = TranscriptionSettings(asr=str(model_directory), language="en")
    transcript = transcribe_audio(AudioSignal([opening_samples]), settings)
    assert "welcome back" in get_normalized_text(transcript.words)


@pytest.mark.slow
def test_transcribe_clips_yields_results_in_order(opening_samples):
    clips = [
        opening_samples[: 3 * SAMPLE_RATE_HZ],
        generate_room_tone(2),
        opening_samples[:10],
        opening_samples[3 * SAMPLE_RATE_HZ :],
    ]
    results = transcribe_clips(iter(clips), "en", DEFAULT_SETTINGS)
    first_text, noise_text, tiny_clip_text, last_text = map(get_normalized_text, results)

    assert "welcome back" in first_text
    assert noise_text == ""
    assert tiny_clip_text == ""
    assert "going to build" in last_text

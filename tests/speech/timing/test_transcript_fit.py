"""Tests of fitting an imported transcript to a recording, and of rejecting a wrong one."""

import json
from itertools import cycle

import numpy as np
import pytest
from msgspec.structs import replace

import tightcut
from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH, require_shared_path
from helpers.synthetic_audio import load_footage_audio, write_mono_wav
from tightcut.errors import MediaMismatchError
from tightcut.schema.footage import Footage
from tightcut.schema.transcript import Transcript, Word
from tightcut.speech.formats.read import read_transcript
from tightcut.speech.timing.transcript_fit import fit_transcript_to_audio
from tightcut.speech.timing.transcript_offset import subtract_time_offset
from tightcut.support.paths import get_models_directory

CUE_WORD_COUNT = 9


def load_audio(path):
    """Return the speech signal of the media file `path`."""
    return load_footage_audio(Footage.from_path(path))


def fit_words(words, audio, language="en"):
    """Return `words`, a transcript in `language`, fitted to `audio`."""
    return fit_transcript_to_audio(Transcript(language=language, words=tuple(words)), audio).words


def format_vtt(words):
    """Return WebVTT captions for `words`, with no times for the individual words."""
    blocks = ["WEBVTT"]
    for start_index in range(0, len(words), CUE_WORD_COUNT):
        cue_words = words[start_index : start_index + CUE_WORD_COUNT]
        text = " ".join(word.text for word in cue_words)
        blocks.append(f"00:{cue_words[0].start:06.3f} --> 00:{cue_words[-1].end:06.3f}\n{text}")
    return "\n\n".join(blocks)


@pytest.fixture
def example_audio():
    """The speech signal of the example video."""
    return load_audio(EXAMPLE_VIDEO_PATH)


@pytest.mark.slow
@pytest.mark.parametrize("language", ["en", None, "de"])
@pytest.mark.parametrize("delay_s", [0.3, 2, 3600])
def test_fit_transcript_with_constant_delay_removes_it(
    example_audio, example_words, language, delay_s
):
    expected_words = fit_words(example_words, example_audio, language)
    words = fit_words(subtract_time_offset(example_words, -delay_s), example_audio, language)
    expected_starts_s = [word.start for word in expected_words]
    assert [word.start for word in words] == pytest.approx(expected_starts_s, abs=0.03 + 1e-9)
    assert expected_starts_s[0] == pytest.approx(example_words[0].start, abs=0.15)


@pytest.mark.parametrize("monologue_index", range(3))
@pytest.mark.slow
def test_fit_transcript_from_captions_measures_word_times(tmp_path, monologues, monologue_index):
    audio_path, reference_words = monologues[monologue_index]
    captions_path = tmp_path / "talk.vtt"
    captions_path.write_text(format_vtt(reference_words))
    words = fit_words(read_transcript(captions_path).words, load_audio(audio_path))
    errors_s = np.array(
        [
            abs(word.middle - reference_word.middle)
            for word, reference_word in zip(words, reference_words, strict=True)
        ]
    )
    assert np.median(errors_s) < 0.03
    assert np.mean(errors_s < 0.1) > 0.85
    assert not any(word.estimated for word in words)


@pytest.mark.slow
def test_fit_transcript_with_overlapping_speakers_returns_same_words():
    audio_paths = list(require_shared_path("data/speech/meetings").glob("*.flac"))
    assert audio_paths
    for audio_path in audio_paths:
        items = json.loads(audio_path.with_suffix(".words.json").read_text("utf-8"))["words"]
        words = [Word(item["word"], item["start"], item["end"]) for item in items]
        words.sort(key=lambda word: word.start)
        assert fit_words(words, load_audio(audio_path)) == tuple(words)


@pytest.mark.slow
def test_fit_transcript_of_first_half_returns_all_its_words(example_audio, example_words):
    first_half = example_words[: len(example_words) // 2]
    assert len(fit_words(first_half, example_audio)) == len(first_half)


def test_fit_transcript_with_other_words_at_same_times_raises_media_mismatch(
    example_audio, example_words
):
    other_text = "my cousin sells fresh fish from a little green van by the church"
    other_words = [
        replace(word, text=text) for word, text in zip(example_words, cycle(other_text.split()))
    ]
    with pytest.raises(MediaMismatchError, match="not the ones spoken"):
        fit_words(other_words, example_audio)


@pytest.mark.slow
@pytest.mark.parametrize(("audio_index", "transcript_index"), [(0, 1), (1, 2), (2, 0), (2, 1)])
def test_fit_transcript_of_other_take_raises_media_mismatch(
    monologues, audio_index, transcript_index
):
    audio_path, _ = monologues[audio_index]
    _, other_words = monologues[transcript_index]
    audio = load_audio(audio_path)
    with pytest.raises(MediaMismatchError):
        fit_words(other_words, audio)


def test_fit_non_english_transcript_longer_than_audio_raises_media_mismatch(
    tmp_path, example_audio, example_words
):
    audio_path = tmp_path / "short.wav"
    write_mono_wav(audio_path, example_audio.read_samples(0, 15))
    with pytest.raises(MediaMismatchError, match="after the recording ends"):
        fit_words(example_words, load_audio(audio_path), "de")


def test_fit_non_english_transcript_with_speech_in_pauses_raises_media_mismatch(
    tmp_path, example_audio, example_words
):
    audio_path = tmp_path / "continuous_speech.wav"
    phrase_samples = example_audio.read_samples(example_words[1].start, example_words[5].end)
    write_mono_wav(audio_path, np.tile(phrase_samples, 30))
    words = [Word("Wort", start_s, start_s + 0.9) for start_s in np.arange(0, 30, 1.7).tolist()]
    with pytest.raises(MediaMismatchError, match="talks through"):
        fit_words(words, load_audio(audio_path), "de")


@pytest.mark.slow
def test_fit_captions_of_edited_video_raises_media_mismatch(tmp_path, example_audio):
    captions_path = tmp_path / "cut.srt"
    tightcut.edit(EXAMPLE_VIDEO_PATH, captions_path, transcript=EXAMPLE_TRANSCRIPT_PATH)
    with pytest.raises(MediaMismatchError):
        fit_words(read_transcript(captions_path).words, example_audio)


@pytest.mark.slow
def test_edit_with_translated_transcript_raises_media_mismatch(tmp_path):
    if not (get_models_directory() / "whisper-base-int8-1").is_dir():
        pytest.skip("needs the speech models")
    document = json.loads(EXAMPLE_TRANSCRIPT_PATH.read_bytes()) | {"language": "de"}
    german_texts = cycle(["Heute", "zeige", "ich", "euch", "mein", "Brot"])
    for item in document["words"]:
        item["text"] = next(german_texts)
    transcript_path = tmp_path / "de.json"
    transcript_path.write_text(json.dumps(document))
    with pytest.raises(MediaMismatchError, match="not the ones spoken"):
        tightcut.edit(EXAMPLE_VIDEO_PATH, transcript=transcript_path)

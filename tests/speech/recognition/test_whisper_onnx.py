import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tokenizers import Tokenizer

from tightcut.models.download import ensure_model
from tightcut.models.registry import get_whisper_spec
from tightcut.speech.recognition.whisper import WhisperRecognizer
from tightcut.speech.recognition.whisper_decoding import TokenRules
from tightcut.text.words import normalize_word

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def model_directory():
    return ensure_model(get_whisper_spec("base"))


@pytest.fixture(scope="module")
def onnx_recognizer(model_directory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.delattr("ctranslate2.models.Whisper")
        return WhisperRecognizer(model_directory, "cpu")


@pytest.fixture(scope="module")
def ctranslate2_recognizer(model_directory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(
            "tightcut.speech.recognition.whisper_onnx.is_supported_model", lambda _: False
        )
        return WhisperRecognizer(model_directory)


def test_transcribe_clip_agrees_with_ctranslate2(
    onnx_recognizer, ctranslate2_recognizer, opening_samples
):
    words = onnx_recognizer.transcribe_clip(opening_samples, "en")
    expected_words = ctranslate2_recognizer.transcribe_clip(opening_samples, "en")

    expected_texts = [normalize_word(word.text) for word in expected_words]
    assert [normalize_word(word.text) for word in words] == expected_texts
    errors_s = np.subtract([word[1:3] for word in words], [word[1:3] for word in expected_words])
    assert np.abs(errors_s).mean() < 0.02


def test_predict_language_probabilities_agrees_with_ctranslate2(
    onnx_recognizer, ctranslate2_recognizer, opening_samples
):
    expected = ctranslate2_recognizer.predict_language_probabilities(opening_samples)
    probabilities = onnx_recognizer.predict_language_probabilities(opening_samples)
    assert probabilities == pytest.approx(expected, abs=0.1)


def test_transcribe_clip_in_threads_gives_same_words(onnx_recognizer, opening_samples):
    clips = [opening_samples[: len(opening_samples) // 3]] * 2
    with ThreadPoolExecutor() as pool:
        first_words, second_words = pool.map(onnx_recognizer.transcribe_clip, clips, ["en"] * 2)
    assert first_words == second_words != []


@pytest.mark.parametrize("sample_count", [10, 200])
def test_transcribe_clip_with_tiny_clip_returns_no_timed_word(onnx_recognizer, sample_count):
    words = onnx_recognizer.transcribe_clip(np.zeros(sample_count, np.float32), "zh")
    assert all(word.end <= 0.02 for word in words)


def patch_decoder_choices(monkeypatch, model_directory, text):
    """Make the decoder write one segment of `text`. Return the list of its steps so far."""
    tokenizer = Tokenizer.from_file(str(model_directory / "tokenizer.json"))
    text_ids = tokenizer.encode(text, add_special_tokens=False).ids
    steps = []

    def compute_log_probabilities(rules, logits, token_ids):
        forced_ids = [rules.timestamp_id, *text_ids, rules.end_id]
        steps.append(len(token_ids))
        return np.where(np.arange(len(logits)) == forced_ids[len(token_ids)], 0, -np.inf)

    monkeypatch.setattr(TokenRules, "compute_log_probabilities", compute_log_probabilities)
    return steps


@pytest.mark.parametrize(
    "text",
    [
        " Thank you very much for watching." * 60,
        " Hello and welcome back to the workshop, where we build a small table," + " no," * 200,
    ],
    ids=["phrase", "word"],
)
def test_transcribe_clip_with_repetition_loop_stops_early_and_returns_nothing(
    onnx_recognizer, model_directory, opening_samples, monkeypatch, text
):
    steps = patch_decoder_choices(monkeypatch, model_directory, text)
    assert onnx_recognizer.transcribe_clip(opening_samples[:16000], "en") == []
    assert max(steps) < 70


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [(" 음, 그, 어, 저는, 음, 그러니까, 어.", False), (" 음, 저는, 어, 자전거를 고칩니다.", True)],
)
def test_transcribe_clip_drops_inexact_copy_of_prompt(
    onnx_recognizer, model_directory, opening_samples, monkeypatch, text, is_kept
):
    patch_decoder_choices(monkeypatch, model_directory, text)
    assert bool(onnx_recognizer.transcribe_clip(opening_samples[:16000], "ko")) == is_kept


@pytest.mark.skipif(sys.platform == "win32", reason="needs the privilege to create symlinks")
def test_whisper_recognizer_with_symlinked_files_loads_them(
    model_directory, opening_samples, tmp_path
):
    # The snapshots in a Hugging Face cache consist of such links.
    snapshot_directory = tmp_path / "模型 1"
    snapshot_directory.mkdir()
    for path in model_directory.iterdir():
        (snapshot_directory / path.name).symlink_to(path)

    recognizer = WhisperRecognizer(snapshot_directory, "cpu")

    assert recognizer.predict_language_probabilities(opening_samples)["en"] > 0.5

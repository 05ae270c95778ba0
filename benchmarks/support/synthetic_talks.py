"""Synthesizes talks in which the times of the words to delete are exact.

Each phrase and each filler is synthesized alone, trimmed to its audible part, and placed at a known
sample. The times of the words inside a phrase come from the synthesizer's phoneme durations.
"""

import json
from itertools import cycle, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from benchmarks.support.wav import INT16_MAX, write_mono_wav
from tightcut.schema.transcript import Word

if TYPE_CHECKING:
    from piper import PiperVoice

_VOICE_REPOSITORY = "rhasspy/piper-voices"
_VOICE_NAMES = (
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "en/en_US/john/medium/en_US-john-medium",
    "en/en_US/kristin/medium/en_US-kristin-medium",
    "en/en_GB/cori/high/en_GB-cori-high",
)
_SAMPLE_RATE_HZ = 22_050
_SIGNAL_TO_NOISE_RATIOS_DB = (45, 25, 15)
_PINK_NOISE_CORNER_HZ = 100  # The spectrum is flat below this frequency.
_GAP_DURATIONS_S = (0, 0, 0.03, 0.08, 0.15, 0.3, 0.7)
_DELETIONS_PER_TALK = 20
_HOP_SIZE = _SAMPLE_RATE_HZ // 200  # 5 ms: the resolution of trimming, and the length of a fade.
_AUDIBLE_POWER_RANGE = 1000  # A hop within 30 dB of the loudest one is audible.
_UTTERANCE_RMS = 0.08
_FILLER_PHONEMES = {"um": "ˈʌːm", "uh": "ˈʌː"}
# Each line is a sentence of two phrases.
_SCRIPT = """
today we look at three small boxes|and each one holds a secret.
the first has a broken hinge|so we take it off with care.
a little oil on the screws|makes them turn more easily.
now my favourite part is the lid|it was painted many years ago.
some people ask me|if the colour can be saved.
I think that it depends|on how much time you have.
warm water and a soft cloth|remove most of the dust.
after that you need patience|and a very fine brush.
our second box came from a farm|near the edge of the moor.
nobody had opened it|in over forty summers.
inside we found old letters|and a silver ring.
the owner was amazed|when I called her that evening.
finally the third one|is only half finished.
maybe next week|we will have an answer.
"""
_PHRASES = _SCRIPT.strip().replace("\n", "|").split("|")


def create_talks(directory: Path) -> list[Path]:
    """Create a WAV file in `directory` for each voice and noise level, and return the paths.

    Existing files are reused. `read_talk_labels` returns the words of a file.
    """
    paths = []
    for voice_index, voice_name in enumerate(_VOICE_NAMES):
        voice = None
        for snr_db in _SIGNAL_TO_NOISE_RATIOS_DB:
            path = directory / f"{Path(voice_name).name}-{snr_db}dB.wav"
            paths.append(path)
            if path.exists():
                continue
            if voice is None:
                voice = _load_voice(voice_name)
            rng = np.random.default_rng([voice_index, snr_db])
            speech, labels = _synthesize_talk(voice, rng)
            samples = _add_pink_noise(speech, snr_db, rng)
            _get_labels_path(path).write_text(json.dumps(labels), "utf-8")
            write_mono_wav(path, _SAMPLE_RATE_HZ, [np.clip(samples, -1, 1) * INT16_MAX])
    return paths


def read_talk_labels(talk_path: Path) -> tuple[list[Word], list[int]]:
    """Return the words of the talk at `talk_path`, and the indices of those to delete."""
    labels = json.loads(_get_labels_path(talk_path).read_text("utf-8"))
    words = [Word(label["text"], label["start"], label["end"]) for label in labels]
    deleted_indices = [index for index, label in enumerate(labels) if label["drop"]]
    return words, deleted_indices


def _get_labels_path(talk_path: Path) -> Path:
    return talk_path.with_suffix(".truth.json")


def _load_voice(voice_name: str) -> "PiperVoice":
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    hf_hub_download(_VOICE_REPOSITORY, f"{voice_name}.onnx.json")
    model_path = hf_hub_download(_VOICE_REPOSITORY, f"{voice_name}.onnx")
    return PiperVoice.load(model_path, include_alignments=True)


def _synthesize_talk(
    voice: "PiperVoice", rng: np.random.Generator
) -> tuple[np.ndarray, list[dict[str, object]]]:
    """Return the samples of a talk with a disfluency between all phrases, and its word labels."""
    padding = np.zeros(_SAMPLE_RATE_HZ // 2)
    blocks = [padding]
    labels: list[dict[str, object]] = []

    def append_utterance(texts: list[str], *, is_disfluency: bool) -> None:
        length_scale = rng.uniform(0.9, 1.5 if is_disfluency else 1.1)
        samples, word_times_s = _synthesize_utterance(voice, texts, length_scale)
        offset_s = sum(map(len, blocks)) / _SAMPLE_RATE_HZ
        for text, (start_s, end_s) in zip(texts, word_times_s, strict=True):
            times = {"start": offset_s + start_s, "end": offset_s + end_s}
            labels.append({"text": text, **times, "drop": is_disfluency})
        gain = rng.uniform(0.5, 1) if is_disfluency else 1
        blocks.append(samples * gain)
        blocks.append(np.zeros(round(rng.choice(_GAP_DURATIONS_S) * _SAMPLE_RATE_HZ)))

    start_index = 2 * rng.integers(len(_PHRASES) // 2)  # The start of a sentence.
    phrases = cycle(_PHRASES[start_index:] + _PHRASES[:start_index])
    for phrase_index in range(_DELETIONS_PER_TALK + 1):
        phrase_words = next(phrases).split()
        # One disfluency in five is a stutter.
        disfluency = str(rng.choice([*_FILLER_PHONEMES, *_FILLER_PHONEMES, phrase_words[0]]))
        if phrase_index > 0:
            append_utterance([disfluency], is_disfluency=True)
        append_utterance(phrase_words, is_disfluency=False)
    return np.concatenate([*blocks, padding]), labels


def _synthesize_utterance(
    voice: "PiperVoice", texts: list[str], length_scale: float
) -> tuple[np.ndarray, list[tuple[float, float]]]:
    """Return the trimmed samples of the words `texts`, and the start and end of each in seconds.

    A `length_scale` above 1 slows the speech down.
    """
    from piper import SynthesisConfig

    phonemes = " ".join(
        _FILLER_PHONEMES.get(text) or "".join(voice.phonemize(text)[0]) for text in texts
    )
    if not texts[-1].endswith("."):
        phonemes += ","
    config = SynthesisConfig(length_scale=length_scale, noise_scale=0, noise_w_scale=0)
    phoneme_ids = voice.phonemes_to_ids(list(phonemes))
    samples, id_lengths = voice.phoneme_ids_to_audio(phoneme_ids, config, include_alignments=True)
    # The IDs are a start mark and then each phoneme, and a pad follows every one of them.
    phoneme_starts = np.cumsum(id_lengths)[1::2]
    inner_boundaries = [
        phoneme_starts[index] for index, phoneme in enumerate(phonemes) if phoneme == " "
    ]

    start_index, stop_index = _find_audible_range(samples)
    samples = samples[start_index:stop_index]
    samples = samples * (_UTTERANCE_RMS / samples.std())
    samples[:_HOP_SIZE] *= np.linspace(0, 1, _HOP_SIZE)
    samples[-_HOP_SIZE:] *= np.linspace(1, 0, _HOP_SIZE)
    boundaries = np.clip([start_index, *inner_boundaries, stop_index], start_index, stop_index)
    boundaries_s = (boundaries - start_index) / _SAMPLE_RATE_HZ
    return samples, list(pairwise(boundaries_s.tolist()))


def _find_audible_range(samples: np.ndarray) -> tuple[int, int]:
    """Return the start and stop indices of `samples` without the silence at both ends."""
    hops = samples[: len(samples) // _HOP_SIZE * _HOP_SIZE].reshape(-1, _HOP_SIZE)
    powers = np.square(hops).mean(axis=1)
    audible_indices = np.flatnonzero(powers > powers.max() / _AUDIBLE_POWER_RANGE)
    return audible_indices[0] * _HOP_SIZE, (audible_indices[-1] + 1) * _HOP_SIZE


def _add_pink_noise(speech: np.ndarray, snr_db: float, rng: np.random.Generator) -> np.ndarray:
    """Return `speech` with pink noise that is `snr_db` decibels below it."""
    white_spectrum = np.fft.rfft(rng.normal(size=len(speech)))
    frequencies_hz = np.fft.rfftfreq(len(speech), 1 / _SAMPLE_RATE_HZ)
    pink_spectrum = white_spectrum / np.sqrt(np.maximum(frequencies_hz, _PINK_NOISE_CORNER_HZ))
    noise = np.fft.irfft(pink_spectrum, len(speech))
    return speech + noise * (speech.std() / noise.std() * 10 ** (-snr_db / 20))

"""Recognizes speech in 25 European languages with NVIDIA's Parakeet."""

import threading
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tightcut.audio.decode import Samples
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.models.convert_parakeet import MEL_BAND_COUNT, SUBSAMPLING_FACTOR
from tightcut.models.gpu.encoder import start_gpu_encoder
from tightcut.models.onnx_builder import Tensor
from tightcut.models.registry import ENCODER_GRAPH_FILE_NAME
from tightcut.models.runtime import create_inference_session
from tightcut.schema.settings import Device
from tightcut.speech.recognition.parakeet_decoder import ParakeetDecoder
from tightcut.speech.recognition.protocols import RecognizedWord

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

SUPPORTED_LANGUAGES = frozenset(
    "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk".split()  # noqa: SIM905
)
# With 60 s of speech, attention adds a seventh to the run time, for about the same words.
WINDOW_DURATION_S = 30.0
# In longer windows, the encoder turns casual speech in other languages into English.
SHORT_WINDOW_DURATION_S = 10.0

# The model was trained with a hop of 160. With 192, speech reaches it a fifth faster at the same
# pitch, which takes a sixth less work and, as measured, adds no errors in English. In French, it
# adds errors and weakens the fillers.
_TRAINING_HOP_SAMPLES = 160
_HOP_SAMPLES = 192
_FFT_WINDOW_SAMPLES = 400
_FFT_SIZE = 512
_PREEMPHASIS = 0.97
_LOG_ZERO_GUARD = 2**-24
ENCODER_FRAME_DURATION_S = SUBSAMPLING_FACTOR * _HOP_SAMPLES / SAMPLE_RATE_HZ

# The number of spectrogram frames that are subsampled at once. It fits in the CPU's cache.
_SUBSAMPLER_CHUNK_FRAMES = 32 * SUBSAMPLING_FACTOR


class ParakeetRecognizer:
    """A `Recognizer` that runs Parakeet with onnxruntime, and decodes greedily."""

    def __init__(
        self, model_directory: Path, thread_count: int | None = None, *, device: Device = "cpu"
    ) -> None:
        """Load the converted model in `model_directory`.

        The encoder runs on a GPU if `device` selects one, or else on `thread_count` threads. The
        default is one thread for each core.
        """
        self._model_directory = model_directory
        self._thread_count = thread_count
        self._gpu_encoder = start_gpu_encoder(model_directory, device)
        self._cpu_encoder: InferenceSession | None = None
        self._cpu_encoder_lock = threading.Lock()
        self._subsampler = create_inference_session(
            model_directory / "subsampler.onnx", thread_count
        )
        self._decoder = ParakeetDecoder(model_directory)
        if not self._gpu_encoder:
            self._get_cpu_encoder()

    def transcribe_clip(self, samples: Samples, language: str | None) -> list[RecognizedWord]:
        """Return the words in the mono `samples`. `language` selects the hop and the fillers."""
        hop_samples = _HOP_SAMPLES if language in (None, "en") else _TRAINING_HOP_SAMPLES
        frame_samples = SUBSAMPLING_FACTOR * hop_samples
        if len(samples) < frame_samples:
            return []
        frames = self._encode_spectrogram(_compute_model_input(samples, hop_samples))
        return self._decoder.decode_words(frames, frame_samples / SAMPLE_RATE_HZ, language)

    def _get_cpu_encoder(self) -> "InferenceSession":
        """Return the encoder's session on the CPU. The first call loads it."""
        with self._cpu_encoder_lock:
            if self._cpu_encoder is None:
                path = self._model_directory / ENCODER_GRAPH_FILE_NAME
                self._cpu_encoder = create_inference_session(path, self._thread_count)
            return self._cpu_encoder

    def _encode_spectrogram(self, spectrogram: Tensor) -> Tensor:
        """Return the encoder's output for `spectrogram`, with a row for each encoder frame."""
        frames = self._subsample_spectrogram(spectrogram)
        if self._gpu_encoder and (output := self._gpu_encoder.encode_frames(frames)) is not None:
            return output
        return np.asarray(self._get_cpu_encoder().run(None, {"frames": frames})[0])

    def _subsample_spectrogram(self, spectrogram: Tensor) -> Tensor:
        """Return the encoder's input for `spectrogram`, computed in chunks."""
        chunks = []
        for chunk_start in range(0, len(spectrogram), _SUBSAMPLER_CHUNK_FRAMES):
            # An output frame depends on the seven spectrogram frames before it. So each chunk
            # after the first starts one output frame early, and discards that frame.
            context_start = max(0, chunk_start - SUBSAMPLING_FACTOR)
            chunk = spectrogram[None, None, context_start : chunk_start + _SUBSAMPLER_CHUNK_FRAMES]
            frames = self._subsampler.run(None, {"spectra": chunk})[0]
            chunks.append(frames[1:] if chunk_start > 0 else frames)
        return np.concatenate(chunks)


def compute_log_mel_spectrogram(samples: Samples, hop_samples: int = _HOP_SAMPLES) -> Tensor:
    """Return the log power of the mono `samples`, by frame and mel band.

    Frames are `hop_samples` apart. By default, there are SUBSAMPLING_FACTOR of them for each
    ENCODER_FRAME_DURATION_S seconds.
    """
    emphasized = np.append(samples[:1], samples[1:] - _PREEMPHASIS * samples[:-1])
    padded = np.pad(emphasized, _FFT_WINDOW_SAMPLES // 2)
    frames = np.lib.stride_tricks.sliding_window_view(padded, _FFT_WINDOW_SAMPLES)
    frames = frames[: len(samples) : hop_samples]
    window = np.hanning(_FFT_WINDOW_SAMPLES).astype(np.float32)
    power = np.abs(np.fft.rfft(frames * window, _FFT_SIZE)) ** 2
    return np.asarray(np.log(power @ _get_mel_filterbank() + _LOG_ZERO_GUARD))


def _compute_model_input(samples: Samples, hop_samples: int) -> Tensor:
    """Return the log-mel spectrogram of `samples`, with each band standardized as in training."""
    spectrogram = compute_log_mel_spectrogram(samples, hop_samples)
    standardized = (spectrogram - spectrogram.mean(axis=0)) / (spectrogram.std(axis=0) + 1e-5)
    return np.asarray(standardized, np.float32)


@cache
def _get_mel_filterbank() -> Tensor:
    """Return Slaney's triangular filters of equal area, by FFT bin and mel band.

    His scale is linear up to mel 15, which is 1 kHz. Above that, 27 mels are a factor of 6.4.
    """
    nyquist_mel = 15 + 27 * np.log(SAMPLE_RATE_HZ / 2000) / np.log(6.4)
    edge_mels = np.linspace(0, nyquist_mel, MEL_BAND_COUNT + 2)
    linear_edges_hz = edge_mels * 1000 / 15
    logarithmic_edges_hz = 1000 * 6.4 ** ((edge_mels - 15) / 27)
    edges_hz = np.where(edge_mels < 15, linear_edges_hz, logarithmic_edges_hz)
    bin_frequencies_hz = np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE_HZ)
    triangles = [
        np.interp(bin_frequencies_hz, edges_hz[band_index : band_index + 3], [0, 1, 0])
        for band_index in range(MEL_BAND_COUNT)
    ]
    widths_hz = edges_hz[2:] - edges_hz[:-2]
    return np.asarray(np.transpose(triangles) * 2 / widths_hz, np.float32)

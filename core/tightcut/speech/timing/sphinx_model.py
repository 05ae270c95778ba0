"""CMU Sphinx's English acoustic model, read from the data files of the PocketSphinx wheel.

PocketSphinx's own decoder is not used, because it accepts neither approximate word times nor
measured silence. A senone is the Gaussian mixture for one state of a phone in one phonetic
context. All senones of a phone use the same Gaussians, with different weights.
"""

import math
import threading
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tightcut.audio.signal import AudioSignal
from tightcut.audio.spectra import LEVEL_HOP_S, LEVEL_HOP_SAMPLES, SAMPLE_RATE_HZ, DecibelArray

FloatArray = NDArray[np.float32]

SILENCE_PHONE = "SIL"
STATES_PER_PHONE = 3

# The parameters of the features that the model was trained on, from its file feat.params.
_WINDOW_SAMPLES = 410
_FFT_SIZE = 512
_MEL_FILTER_COUNT = 25
_CEPSTRUM_SIZE = 13
_LIFTER_LENGTH = 22
_MIN_FREQUENCY_HZ = 130
_MAX_FREQUENCY_HZ = 6800
_PREEMPHASIS = 0.97
_STREAM_COUNT = 3  # The cepstra, their deltas and their double deltas.

_MEL_BREAK_FREQUENCY_HZ = 700
_NOISE_PERCENTILE = 3  # At least this percentage of the hops is used to estimate the noise.
_MIN_DENOISING_GAIN = 0.05
_MIN_POWER = 1e-20
# A floor relative to the mean power, because the model was not trained on digital silence.
_RELATIVE_POWER_FLOOR = 1e-6

_GAUSSIAN_COUNT = 128
_MIN_VARIANCE = 1e-4
_MIN_RELATIVE_LOG_DENSITY = -30
# The file sendump stores each weight as one byte: its negated logarithm, divided by the scale.
_WEIGHT_LOG_BASE = 1.0001
_WEIGHT_LOG_SCALE = 1024.0
_MAX_PRONUNCIATION_COUNT = 4

# The layout of the binary model definition file, mdef.
_INT32_BYTES = 4
_MDEF_PREAMBLE_BYTES = 12  # A magic number, a version, and the length of a format description.
_MDEF_HEADER_FIELD_COUNT = 10
_MDEF_MAX_PHONE_NAMES_BYTES = 960
_MDEF_TREE_NODE_BYTES = 8
# `triphone` is the position in the word, and the IDs of the phone and of its two neighbors.
_MDEF_PHONE_DTYPE = np.dtype(
    [("sequence_id", "<i4"), ("transition_matrix_id", "<i4"), ("triphone", "u1", 4)]
)
# The position of a phone in its word, by whether it is the first and whether it is the last.
_WORD_POSITION_IDS = {(False, False): 0, (True, False): 1, (False, True): 2, (True, True): 3}

_MODEL_LOCK = threading.Lock()


class _ModelDefinition(NamedTuple):
    """The mapping from phones to senones.

    Attributes:
        phone_ids: The ID of each phone, by its name.
        senone_sequences: Rows of senone IDs, with one column for each state of a phone.
        monophone_sequence_ids: The row of `senone_sequences` for each phone in any context.
        triphone_sequence_ids: The row for each word position, phone, left phone and right phone.
    """

    phone_ids: dict[str, int]
    senone_sequences: NDArray[np.uint16]
    monophone_sequence_ids: NDArray[np.int32]
    triphone_sequence_ids: NDArray[np.int32]


class AcousticModel:
    """The pronunciation dictionary and the senones of US English."""

    def __init__(self, model_directory: Path) -> None:
        """Load the model from `model_directory`, which is model/en-us in PocketSphinx."""
        lines = (model_directory / "cmudict-en-us.dict").read_text("utf-8").splitlines()
        self._dictionary = dict(line.split(" ", 1) for line in lines)

        data_directory = model_directory / "en-us"
        self._definition = _read_model_definition(data_directory / "mdef")
        phone_count = len(self._definition.phone_ids)
        senone_count = int(self._definition.senone_sequences.max()) + 1
        self._density_coefficients = _read_density_coefficients(data_directory, phone_count)
        self._mixture_weights = _read_mixture_weights(data_directory / "sendump", senone_count)

    def get_pronunciations(self, word: str) -> list[str]:
        """Return the dictionary's pronunciations of the lowercase `word`, as strings of phones."""
        variant_keys = (f"{word}({variant})" for variant in range(2, _MAX_PRONUNCIATION_COUNT + 1))
        return [self._dictionary[key] for key in (word, *variant_keys) if key in self._dictionary]

    def get_triphone_senones(
        self,
        phone: str,
        left_phone: str,
        right_phone: str,
        *,
        is_word_start: bool,
        is_word_end: bool,
    ) -> list[int]:
        """Return the senone of each state of `phone` between `left_phone` and `right_phone`.

        `is_word_start` and `is_word_end` give the position of `phone` in its word.
        """
        phone_ids = self._definition.phone_ids
        sequence_id = self._definition.triphone_sequence_ids[
            _WORD_POSITION_IDS[is_word_start, is_word_end],
            phone_ids[phone],
            phone_ids[left_phone],
            phone_ids[right_phone],
        ]
        return list(self._definition.senone_sequences[sequence_id].tolist())

    def get_monophone_senones(self, phone: str) -> list[int]:
        """Return the context-independent senone of each state of `phone`."""
        sequence_id = self._definition.monophone_sequence_ids[self._definition.phone_ids[phone]]
        return list(self._definition.senone_sequences[sequence_id].tolist())

    def compute_log_likelihoods(
        self, features: FloatArray, phone: str, senones: Iterable[int]
    ) -> FloatArray:
        """Return the log likelihood of `features` for each of the `senones` of `phone`.

        `features` comes from `compute_acoustic_features`. The result's shape is (senones, hops).
        """
        # This is a weighted log-sum-exp over the Gaussians, computed in place.
        log_densities = self._density_coefficients[self._definition.phone_ids[phone]] @ features
        max_log_densities = log_densities.max(axis=1, keepdims=True)
        log_densities -= max_log_densities
        np.maximum(log_densities, _MIN_RELATIVE_LOG_DENSITY, out=log_densities)
        densities = np.exp(log_densities, out=log_densities)
        stream_likelihoods = self._mixture_weights[:, list(senones)] @ densities
        return np.asarray((np.log(stream_likelihoods) + max_log_densities).sum(axis=0))


def get_acoustic_model() -> AcousticModel:
    """Return the shared model, which is loaded once even if several threads request it."""
    with _MODEL_LOCK:
        return _load_acoustic_model()


def compute_acoustic_features(
    audio: AudioSignal, start_hop_index: int, level_above_threshold_db: DecibelArray
) -> FloatArray:
    """Return the model's input features for consecutive hops of `audio`.

    Args:
        audio: The recording.
        start_hop_index: The index of the first hop.
        level_above_threshold_db: The level of each requested hop, as in `SilenceProfile`.

    Returns:
        An array of shape (streams, terms, hops). For a stream's feature vector x, the terms are
        (x², x, 1), so that one matrix product gives the log densities of the Gaussians.
    """
    mel_power = _compute_mel_power(audio, start_hop_index, len(level_above_threshold_db))
    mel_power *= _compute_denoising_gains(mel_power, level_above_threshold_db)
    log_power = np.log(mel_power + mel_power.mean(axis=0) * _RELATIVE_POWER_FLOOR)
    cepstra = log_power @ _create_cepstral_transform()
    # Cepstral mean normalization uses the audible hops, or the loudest hop if all are silent.
    audible_mask = level_above_threshold_db >= min(0, float(level_above_threshold_db.max()))
    cepstra -= cepstra[audible_mask].mean(axis=0)

    # A delta is c[t + 2] - c[t - 2], and a double delta is delta[t + 1] - delta[t - 1].
    padded_cepstra = np.pad(cepstra.T, ((0, 0), (3, 3)), "edge")
    padded_deltas = padded_cepstra[:, 4:] - padded_cepstra[:, :-4]
    double_deltas = padded_deltas[:, 2:] - padded_deltas[:, :-2]
    streams = np.stack([cepstra.T, padded_deltas[:, 1:-1], double_deltas])
    terms = [streams**2, streams, np.ones_like(streams[:, :1])]
    return np.concatenate(terms, axis=1, dtype=np.float32)


@cache
def _load_acoustic_model() -> AcousticModel:
    package_spec = find_spec("pocketsphinx")
    assert package_spec is not None
    assert package_spec.origin is not None
    return AcousticModel(Path(package_spec.origin).parent / "model" / "en-us")


def _read_model_definition(path: Path) -> _ModelDefinition:
    """Parse the binary model definition file `path`."""
    data = path.read_bytes()
    description_bytes = int.from_bytes(
        data[_MDEF_PREAMBLE_BYTES - _INT32_BYTES : _MDEF_PREAMBLE_BYTES], "little"
    )
    offset = _MDEF_PREAMBLE_BYTES + description_bytes
    header = np.frombuffer(data, "<i4", count=_MDEF_HEADER_FIELD_COUNT, offset=offset)
    phone_count, entry_count, *_, tree_node_count, _ = header.tolist()
    offset += header.nbytes

    # The names are null-terminated, and padded to a multiple of four bytes in total.
    names = data[offset : offset + _MDEF_MAX_PHONE_NAMES_BYTES].split(b"\0")[:phone_count]
    names_bytes = sum(len(name) + 1 for name in names)
    offset += math.ceil(names_bytes / _INT32_BYTES) * _INT32_BYTES
    offset += tree_node_count * _MDEF_TREE_NODE_BYTES

    entries = np.frombuffer(data, _MDEF_PHONE_DTYPE, count=entry_count, offset=offset)
    offset += entries.nbytes + _INT32_BYTES  # The senone sequences follow their total length.
    senone_sequences = np.frombuffer(data, "<u2", offset=offset).reshape(-1, STATES_PER_PHONE)

    monophone_sequence_ids = entries["sequence_id"][:phone_count]
    triphone_entries = entries[phone_count:]
    # A triphone that the model lacks falls back to its monophone.
    triphone_sequence_ids = np.tile(
        monophone_sequence_ids[:, None, None],
        (len(_WORD_POSITION_IDS), 1, phone_count, phone_count),
    )
    triphone_sequence_ids[*triphone_entries["triphone"].T] = triphone_entries["sequence_id"]
    return _ModelDefinition(
        phone_ids={name.decode(): phone_id for phone_id, name in enumerate(names)},
        senone_sequences=senone_sequences,
        monophone_sequence_ids=monophone_sequence_ids,
        triphone_sequence_ids=triphone_sequence_ids,
    )


def _read_density_coefficients(data_directory: Path, phone_count: int) -> FloatArray:
    """Return the coefficients of (x², x, 1) in the log density of each Gaussian.

    The result has the shape (phones, streams, Gaussians, terms).
    """
    means = _read_gaussian_parameters(data_directory / "means", phone_count)
    variances = _read_gaussian_parameters(data_directory / "variances", phone_count)
    precisions = 1 / np.maximum(variances, _MIN_VARIANCE)
    constants = (np.log(precisions) - means**2 * precisions).sum(axis=-1, keepdims=True) / 2
    return np.concatenate([-precisions / 2, means * precisions, constants], axis=-1)


def _read_gaussian_parameters(path: Path, phone_count: int) -> FloatArray:
    """Return the means or variances in the file `path`, between its header and its checksum."""
    shape = (phone_count, _STREAM_COUNT, _GAUSSIAN_COUNT, _CEPSTRUM_SIZE)
    values = np.frombuffer(path.read_bytes(), "<f4")
    return values[-1 - math.prod(shape) : -1].reshape(shape)


def _read_mixture_weights(path: Path, senone_count: int) -> FloatArray:
    """Return the weights at the end of the file `path`, in shape (streams, senones, Gaussians)."""
    shape = (_STREAM_COUNT, _GAUSSIAN_COUNT, senone_count)
    codes = np.frombuffer(path.read_bytes()[-math.prod(shape) :], np.uint8).reshape(shape)
    weights_by_code = (_WEIGHT_LOG_BASE ** (-_WEIGHT_LOG_SCALE * np.arange(256))).astype(np.float32)
    return weights_by_code[codes.transpose(0, 2, 1)]


def _compute_mel_power(audio: AudioSignal, start_hop_index: int, hop_count: int) -> FloatArray:
    """Return the power in each mel band, for `hop_count` hops of `audio` from `start_hop_index`."""
    padding_s = (_WINDOW_SAMPLES / SAMPLE_RATE_HZ - LEVEL_HOP_S) / 2
    samples = audio.read_samples(
        start_hop_index * LEVEL_HOP_S - padding_s,
        (start_hop_index + hop_count + 1) * LEVEL_HOP_S + padding_s,
    )
    emphasized_samples = samples[1:] - _PREEMPHASIS * samples[:-1]
    frames = sliding_window_view(emphasized_samples, _WINDOW_SAMPLES)[::LEVEL_HOP_SAMPLES]
    windowed_frames = frames[:hop_count] * np.hamming(_WINDOW_SAMPLES).astype(np.float32)
    power_spectra = np.abs(np.fft.rfft(windowed_frames, _FFT_SIZE)) ** 2
    return np.asarray(power_spectra @ _create_mel_filters() + _MIN_POWER)


def _compute_denoising_gains(
    mel_power: FloatArray, level_above_threshold_db: DecibelArray
) -> FloatArray:
    """Return the gains that subtract the mean spectrum of the silent hops from `mel_power`."""
    max_noise_level_db = max(0.0, float(np.percentile(level_above_threshold_db, _NOISE_PERCENTILE)))
    noise_power = mel_power[level_above_threshold_db <= max_noise_level_db].mean(axis=0)
    padded_power = np.pad(mel_power, ((1, 1), (0, 0)), "edge")
    smoothed_power = (padded_power[:-2] + padded_power[1:-1] + padded_power[2:]) / 3
    return np.asarray(np.maximum(1 - noise_power / smoothed_power, _MIN_DENOISING_GAIN))


@cache
def _create_mel_filters() -> FloatArray:
    """Return the triangular mel filters, as a matrix of shape (frequency bins, filters)."""
    shifted_edges_hz = np.geomspace(
        _MEL_BREAK_FREQUENCY_HZ + _MIN_FREQUENCY_HZ,
        _MEL_BREAK_FREQUENCY_HZ + _MAX_FREQUENCY_HZ,
        _MEL_FILTER_COUNT + 2,
    )
    edges_hz = shifted_edges_hz - _MEL_BREAK_FREQUENCY_HZ
    edge_bins = np.round(edges_hz * _FFT_SIZE / SAMPLE_RATE_HZ)
    bins = np.arange(_FFT_SIZE // 2 + 1)
    filters = [
        np.interp(bins, edge_bins[index : index + 3], (0, 1, 0))
        for index in range(_MEL_FILTER_COUNT)
    ]
    return np.stack(filters, axis=1).astype(np.float32)


@cache
def _create_cepstral_transform() -> FloatArray:
    """Return the matrix that applies an orthonormal DCT-II and the lifter to log mel powers."""
    orders = np.arange(_CEPSTRUM_SIZE)
    filter_centers = np.arange(_MEL_FILTER_COUNT) + 0.5
    cosines = np.cos(np.pi * np.outer(filter_centers, orders) / _MEL_FILTER_COUNT)
    lifter = 1 + _LIFTER_LENGTH / 2 * np.sin(np.pi * orders / _LIFTER_LENGTH)
    cosines *= lifter / np.linalg.norm(cosines, axis=0)
    return cosines.astype(np.float32)

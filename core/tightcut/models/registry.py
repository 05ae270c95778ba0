"""The name, source, precision and cache identity of every model that tightcut downloads.

The converters are imported on first use, so that importing this module does not load numpy.
"""

import re
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from tightcut.errors import InvalidOptionError
from tightcut.schema.footage import compute_fingerprint
from tightcut.support.paths import get_models_directory

Precision = Literal["int8", "float"]
# Takes the publisher's files by name, and an empty directory to write the converted model to.
ModelConverter = Callable[[Mapping[str, Path], Path], None]

WHISPER_SIZES = (
    "tiny",
    "base",
    "small",
    "medium",
    "large-v2",
    "large-v3",
    "large-v3-turbo",
    "tiny.en",
    "base.en",
    "small.en",
    "medium.en",
)
ENCODER_GRAPH_FILE_NAME = "encoder.onnx"  # Of Parakeet.
SEGMENTER_GRAPH_FILE_NAME = "model.onnx"
# Matches `ModelSpec.name` of every model below, at any precision and conversion version.
MODEL_NAME_PATTERN = re.compile(
    r"(parakeet-tdt-0\.6b-v3(-webgpu)?|pyannote-segmentation-3\.0|whisper-[a-z0-9.-]+)"
    r"-(int8|float)-\d"
)

_WHISPER_FILE_NAMES = (
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "preprocessor_config.json",
    "model.safetensors",
)
_CTRANSLATE2_WEIGHTS_FILE_NAME = "model.bin"
_SEGMENTER_SOURCE_FILE_NAME = "onnx/model.onnx"
_FINGERPRINT_DIGITS_IN_NAME = 16


class PinnedRevision(NamedTuple):
    """The release of a model that tightcut was measured with."""

    commit: str
    weights_sha256: str


_PARAKEET_REVISION = PinnedRevision(
    "541d1f99c6b0c3cd0b11a95167540bb8edefd82b",
    "3a2026366188c8c68598edbbff92f8d11590a08e0ae2e6775544e7b07d6a5e11",
)
_SEGMENTER_REVISION = PinnedRevision(
    "733a93b6473d019a773298e08cefa686894b1854",
    "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
)
_WHISPER_REVISIONS = {
    "tiny": PinnedRevision(
        "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
        "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
    ),
    "base": PinnedRevision(
        "e37978b90ca9030d5170a5c07aadb050351a65bb",
        "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
    ),
    "small": PinnedRevision(
        "973afd24965f72e36ca33b3055d56a652f456b4d",
        "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
    ),
    "medium": PinnedRevision(
        "abdf7c39ab9d0397620ccaea8974cc764cd0953e",
        "62f73550fa6db24b0c6f6c5962bd0dae80fa644e93cde9cd9c3792971b47fd28",
    ),
    "large-v3-turbo": PinnedRevision(
        "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
        "542566a422ae4f3fd23f1ba11add198fca01bbf82e66e6a2857b3f608b1eb9d1",
    ),
}


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """A publisher's model, which is converted once into the models directory.

    Attributes:
        base_name: The first part of `name`, such as "whisper-base".
        precision: The number format of the converted weights.
        repository: The repository on the Hugging Face hub, or a directory if `is_local`.
        file_names: The publisher's files. The last one holds the weights.
        converter: Writes the converted model.
        conversion_version: Increment it whenever `revision` or the output of `converter` changes.
        revision: The pinned release, or None for the repository's main branch.
        is_local: Whether the files to convert are already on this computer.
    """

    base_name: str
    precision: Precision
    repository: str
    file_names: tuple[str, ...]
    converter: ModelConverter = field(compare=False)
    conversion_version: int = 1
    revision: PinnedRevision | None = None
    is_local: bool = False

    @property
    def name(self) -> str:
        """The name of `directory`. If it changes, every user downloads the model again."""
        return f"{self.base_name}-{self.precision}-{self.conversion_version}"

    @property
    def directory(self) -> Path:
        """The directory of the converted model, which exists only once that is complete."""
        return get_models_directory() / self.name

    @property
    def cache_identity(self) -> str:
        """The value that identifies the weights in the cache key of the model's results."""
        return self.name


@dataclass(frozen=True)
class ExternalModel:
    """A model that the user has converted, which is loaded from the user's own `directory`."""

    directory: Path
    cache_identity: str


def get_parakeet_spec() -> ModelSpec:
    """Return Parakeet, whose weights are the same on every device."""
    return ModelSpec(
        base_name="parakeet-tdt-0.6b-v3",
        precision="int8",
        repository="nvidia/parakeet-tdt-0.6b-v3",
        file_names=("tokenizer.json", "model.safetensors"),
        converter=_convert_parakeet,
        revision=_PARAKEET_REVISION,
    )


def get_gpu_encoder_spec(parakeet_directory: Path) -> ModelSpec:
    """Return the GPU's form of the encoder, which is derived from `parakeet_directory`."""
    spec = get_parakeet_spec()
    return replace(
        spec,
        base_name=f"{spec.base_name}-webgpu",
        repository=str(parakeet_directory),
        file_names=(ENCODER_GRAPH_FILE_NAME,),
        converter=_convert_encoder_for_gpu,
        is_local=True,
    )


def get_whisper_spec(size: str) -> ModelSpec:
    """Return the Whisper model of `size`, which is one of `WHISPER_SIZES`."""
    return ModelSpec(
        base_name=f"whisper-{size}",
        precision="int8",
        repository=f"openai/whisper-{size}",
        file_names=_WHISPER_FILE_NAMES,
        converter=_convert_whisper,
        revision=_WHISPER_REVISIONS.get(size),
    )


def resolve_whisper_model(asr: str) -> ModelSpec | ExternalModel:
    """Return the Whisper model that `asr`, the value of --asr, names by size or by directory.

    A directory holds either a CTranslate2 model or the publisher's files. Such a model is
    identified by the content of its weights, so replacing them invalidates cached results.
    """
    size = asr.lower().removeprefix("whisper-")
    if size in WHISPER_SIZES:
        return get_whisper_spec(size)

    directory = Path(asr).expanduser()
    if not asr or not directory.is_dir():
        raise InvalidOptionError(
            f"There is no speech model named {asr!r}.",
            hint="Use auto, parakeet, a directory with a Whisper model, or whisper-SIZE, "
            f"where SIZE is one of: {', '.join(WHISPER_SIZES)}.",
        )
    converted_weights_path = directory / _CTRANSLATE2_WEIGHTS_FILE_NAME
    if converted_weights_path.is_file():
        # A fingerprint samples the file, so it could miss the repair of a small part.
        modified_ns = converted_weights_path.stat().st_mtime_ns
        identity = f"{compute_fingerprint(converted_weights_path)}-{modified_ns}"
        return ExternalModel(directory, identity)

    missing_names = [name for name in _WHISPER_FILE_NAMES if not (directory / name).is_file()]
    if missing_names:
        raise InvalidOptionError(
            f"{directory} holds no Whisper model: it has neither "
            f"{_CTRANSLATE2_WEIGHTS_FILE_NAME} nor {', '.join(missing_names)}."
        )
    fingerprint = compute_fingerprint(directory / _WHISPER_FILE_NAMES[-1])
    spec = get_whisper_spec(fingerprint[:_FINGERPRINT_DIGITS_IN_NAME])
    return replace(spec, repository=str(directory), is_local=True)


def _convert_parakeet(source_paths: Mapping[str, Path], output_directory: Path) -> None:
    from tightcut.models.convert_parakeet import convert_parakeet_to_onnx

    convert_parakeet_to_onnx(source_paths, output_directory)


def _convert_encoder_for_gpu(source_paths: Mapping[str, Path], output_directory: Path) -> None:
    from tightcut.models.gpu.graph import write_gpu_graph

    write_gpu_graph(source_paths[ENCODER_GRAPH_FILE_NAME].parent, output_directory)


def _convert_whisper(source_paths: Mapping[str, Path], output_directory: Path) -> None:
    from tightcut.models.convert_whisper import convert_whisper_to_ctranslate2

    convert_whisper_to_ctranslate2(source_paths, output_directory)


def _copy_segmenter(source_paths: Mapping[str, Path], output_directory: Path) -> None:
    shutil.copyfile(
        source_paths[_SEGMENTER_SOURCE_FILE_NAME], output_directory / SEGMENTER_GRAPH_FILE_NAME
    )


LANGUAGE_DETECTOR_SPEC = get_whisper_spec("base")
# Transcribes the languages that Parakeet does not support, unless --asr names a model.
FALLBACK_RECOGNIZER_SPEC = get_whisper_spec("small")
SEGMENTER_SPEC = ModelSpec(
    base_name="pyannote-segmentation-3.0",
    precision="float",
    repository="onnx-community/pyannote-segmentation-3.0",
    file_names=(_SEGMENTER_SOURCE_FILE_NAME,),
    converter=_copy_segmenter,
    revision=_SEGMENTER_REVISION,
)

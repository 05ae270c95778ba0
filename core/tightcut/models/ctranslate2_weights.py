"""Reads the tensors in the weights file of a CTranslate2 model, without loading that library."""

import math
import os
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from tightcut.models.onnx_builder import Tensor

_SUPPORTED_FORMAT_VERSION = 6
# By CTranslate2's type ID. The next ID is that of bfloat16, which numpy lacks.
_DTYPE_NAMES = ("float32", "int8", "int16", "int32", "float16")


class TensorLocation(NamedTuple):
    """The `shape` and `dtype_name` of a tensor, and its `offset_bytes` in the file."""

    shape: tuple[int, ...]
    dtype_name: str | None
    offset_bytes: int


class CTranslate2Weights:
    """The tensors of a weights file. Each is read on demand.

    Attributes:
        path: The file.
        locations: The tensors by name. It is empty if the file has another version of the format.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            is_supported = _read_integer(file, "I") == _SUPPORTED_FORMAT_VERSION
            self.locations = _read_locations(file) if is_supported else {}

    def __getitem__(self, name: str) -> Tensor:
        """Return the tensor `name` as float32. A quantized tensor is divided by its row scales."""
        shape, dtype_name, offset_bytes = self.locations[name]
        values = np.fromfile(self.path, dtype_name, math.prod(shape), offset=offset_bytes)
        tensor = values.reshape(shape).astype(np.float32)
        scales = self.get_tensor(f"{name}_scale")
        return tensor if scales is None else np.asarray((tensor.T / scales).T)

    def get_tensor(self, name: str) -> Tensor | None:
        """Return the tensor `name`, or None if the file does not have it."""
        return self[name] if name in self.locations else None

    def map_tensor(self, name: str) -> Tensor:
        """Return the tensor `name` as it is stored. Only the parts that are used are read."""
        shape, dtype_name, offset_bytes = self.locations[name]
        return np.memmap(self.path, np.dtype(dtype_name), "r", offset_bytes, shape)

    def has_int8_tensor(self, name: str) -> bool:
        """Return whether the tensor `name` is int8, and all other tensors can be read too."""
        is_readable = all(location.dtype_name for location in self.locations.values())
        return is_readable and name in self.locations and self.locations[name].dtype_name == "int8"


def _read_locations(file: BinaryIO) -> dict[str, TensorLocation]:
    """Return the location of each tensor in `file`, whose format version has been read."""
    _read_string(file)  # The name of the architecture.
    _read_integer(file, "I")  # Its revision.
    locations = {}
    for _ in range(_read_integer(file, "I")):
        name = _read_string(file)
        shape = tuple(_read_integer(file, "I") for _ in range(_read_integer(file, "B")))
        dtype_name = dict(enumerate(_DTYPE_NAMES)).get(_read_integer(file, "B"))
        size_bytes = _read_integer(file, "I")
        locations[name] = TensorLocation(shape, dtype_name, file.tell())
        file.seek(size_bytes, os.SEEK_CUR)
    for _ in range(_read_integer(file, "I")):
        alias = _read_string(file)
        name = _read_string(file)
        locations[alias] = locations[name]
        if f"{name}_scale" in locations:
            locations[f"{alias}_scale"] = locations[f"{name}_scale"]
    return locations


def _read_integer(file: BinaryIO, struct_format: str) -> int:
    return int(struct.unpack(struct_format, file.read(struct.calcsize(struct_format)))[0])


def _read_string(file: BinaryIO) -> str:
    return file.read(_read_integer(file, "H")).rstrip(b"\0").decode()

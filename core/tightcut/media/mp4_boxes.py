"""The boxes of MP4 and QuickTime files (ISO/IEC 14496-12), and editing of a file's `moov` box."""

import mmap
import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple, Self

FULL_BOX_HEADER = bytes(4)  # Version 0, and no flags.

_BOX_HEADER = struct.Struct(">I4s")  # The size and the type.
_LARGE_SIZE_BYTES = 8
# Special values of a box's size field.
_SIZE_TO_END_OF_FILE = 0
_SIZE_IS_64_BIT = 1
_CONTAINER_TYPES = (b"moov", b"trak", b"tref", b"mdia", b"minf", b"stbl", b"udta")
_OFFSET_FORMATS_BY_TYPE = {b"stco": "I", b"co64": "Q"}
_TABLE_HEADER_BYTES = 8  # The version, the flags and the number of entries.
_COPY_BLOCK_BYTES = 2**22


class BoxRange(NamedTuple):
    """The type of a box, and the byte offsets of its start, its payload and its end."""

    box_type: bytes
    start_offset: int
    payload_offset: int
    stop_offset: int


@dataclass
class Box:
    """A box of the type `box_type`, which has either a `payload` or `children`."""

    box_type: bytes
    payload: bytes = b""
    children: list["Box"] = field(default_factory=list)

    @classmethod
    def from_payload(cls, box_type: bytes, payload: bytes) -> Self:
        """Return the box of `box_type` that contains `payload`, parsed if it consists of boxes."""
        if box_type not in _CONTAINER_TYPES:
            return cls(box_type, payload)
        children = [
            Box.from_payload(child.box_type, payload[child.payload_offset : child.stop_offset])
            for child in iter_box_ranges(payload)
        ]
        return cls(box_type, children=children)

    def iter_descendants(self, *box_types: bytes) -> Iterator["Box"]:
        """Yield the boxes at any depth in this one that have one of `box_types`."""
        for child in self.children:
            if child.box_type in box_types:
                yield child
            yield from child.iter_descendants(*box_types)

    def get_descendant(self, *box_types: bytes) -> "Box":
        """Return the first box at any depth that has one of `box_types`. There must be one."""
        return next(self.iter_descendants(*box_types))

    def to_bytes(self) -> bytes:
        """Return the serialized box."""
        content = self.payload + b"".join(child.to_bytes() for child in self.children)
        return _BOX_HEADER.pack(_BOX_HEADER.size + len(content), self.box_type) + content


class MovieEditor:
    """The `moov` box of a file that is being edited, as the attribute `movie`."""

    def __init__(self, file: IO[bytes], movie: Box) -> None:
        """Edit `movie`, which indexes `file` and has been removed from its end."""
        self.movie = movie
        self._file = file

    def replace_samples(self, track: Box, samples: Sequence[tuple[int, bytes]]) -> None:
        """Give `track` new `samples`, each a duration in the track's time scale and its data."""
        chunk_offset = self._file.seek(0, os.SEEK_END) + _BOX_HEADER.size
        self._file.write(Box(b"mdat", b"".join(data for _, data in samples)).to_bytes())
        sample_count = len(samples)
        sample_table = track.get_descendant(b"stbl")
        sample_table.children = [
            sample_table.get_descendant(b"stsd"),
            _create_table(b"stts", "II", [(1, duration) for duration, _ in samples]),
            _create_table(b"stsc", "III", [(1, sample_count, 1)]),  # One chunk has all of them.
            # A default size of zero precedes the table of sizes.
            _create_table(b"stsz", "I", [(len(data),) for _, data in samples], prefix=bytes(4)),
            _create_table(b"co64", "Q", [(chunk_offset,)]),
        ]


def iter_box_ranges(data: bytes | mmap.mmap) -> Iterator[BoxRange]:
    """Yield the range of each of the consecutive boxes in `data`."""
    offset = 0
    while offset + _BOX_HEADER.size <= len(data):
        size, box_type = _BOX_HEADER.unpack_from(data, offset)
        payload_offset = offset + _BOX_HEADER.size
        if size == _SIZE_IS_64_BIT:
            size = int.from_bytes(data[payload_offset : payload_offset + _LARGE_SIZE_BYTES])
            payload_offset += _LARGE_SIZE_BYTES
        elif size == _SIZE_TO_END_OF_FILE:
            size = len(data) - offset
        stop_offset = max(payload_offset, offset + size)
        yield BoxRange(box_type, offset, payload_offset, stop_offset)
        offset = stop_offset


@contextmanager
def edit_movie_box(path: Path) -> Iterator[MovieEditor]:
    """Yield an editor of the `moov` box that ends the file `path`, and then move it to the front.

    In that position, which follows the `ftyp` box, it lets the file play while it downloads.
    """
    with path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            type_range, *_, movie_range = iter_box_ranges(data)
            movie = Box.from_payload(movie_range.box_type, data[movie_range.payload_offset :])
        file.truncate(movie_range.start_offset)
        yield MovieEditor(file, movie)

        # The type of the tables decides the size of the box, on which their values depend.
        max_offset = file.seek(0, os.SEEK_END) + 2 * len(movie.to_bytes())
        table_type = b"stco" if max_offset < 2**32 else b"co64"
        _shift_chunk_offsets(movie, 0, table_type)
        _shift_chunk_offsets(movie, len(movie.to_bytes()), table_type)
        _insert_bytes(file, type_range.stop_offset, movie.to_bytes())


def _create_table(
    box_type: bytes, entry_format: str, entries: Sequence[tuple[int, ...]], prefix: bytes = b""
) -> Box:
    """Return a box with `prefix` and then the counted `entries`, packed as `entry_format`."""
    packed_entries = b"".join(struct.pack(f">{entry_format}", *entry) for entry in entries)
    return Box(box_type, FULL_BOX_HEADER + prefix + len(entries).to_bytes(4) + packed_entries)


def _shift_chunk_offsets(movie: Box, byte_count: int, table_type: bytes) -> None:
    """Add `byte_count` to each chunk offset in `movie`, and store them in `table_type` boxes."""
    for table in movie.iter_descendants(*_OFFSET_FORMATS_BY_TYPE):
        old_format = f">{_OFFSET_FORMATS_BY_TYPE[table.box_type]}"
        old_entries = struct.iter_unpack(old_format, table.payload[_TABLE_HEADER_BYTES:])
        entries = [(offset + byte_count,) for (offset,) in old_entries]
        table.box_type = table_type
        table.payload = _create_table(
            table_type, _OFFSET_FORMATS_BY_TYPE[table_type], entries
        ).payload


def _insert_bytes(file: IO[bytes], offset: int, data: bytes) -> None:
    """Insert `data` at `offset` in `file`, by moving the rest of the file in place."""
    file_size = file.seek(0, os.SEEK_END)
    for stop_offset in range(file_size, offset, -_COPY_BLOCK_BYTES):
        start_offset = file.seek(max(offset, stop_offset - _COPY_BLOCK_BYTES))
        block = file.read(stop_offset - start_offset)
        file.seek(start_offset + len(data))
        file.write(block)
    file.seek(offset)
    file.write(data)

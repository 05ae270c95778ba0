"""Reading of the timecode track of an MP4 or QuickTime file.

FFmpeg reports only the start timecode as a string, and not the frame rate at which it counts.
"""

import mmap
import re
import struct
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from tightcut.media.mp4_boxes import iter_box_ranges
from tightcut.media.probe import SKIP_PROBE_OPTIONS, open_container

# An `stsd` box with a single `tmcd` entry. The group is its flags, time scale and frame duration.
_SAMPLE_DESCRIPTION_PATTERN = re.compile(rb"stsd\0{7}\x01....tmcd.{12}(.{12})", re.DOTALL)
_DROP_FRAME_FLAG = 1
_TIMECODE_SAMPLE_BYTES = 4


class TimecodeTrack(NamedTuple):
    """The start timecode of a file, and how it counts.

    Attributes:
        start_frame: The number of frames from midnight to the start of the file.
        frame_rate: The frames per second of the timecode, which may differ from the video's.
        is_drop_frame: Whether the timecode is displayed in drop-frame format.
    """

    start_frame: int
    frame_rate: Fraction
    is_drop_frame: bool


def read_timecode_track(path: Path) -> TimecodeTrack | None:
    """Return the timecode track of the file `path`, or None if it has no valid one."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        match = _SAMPLE_DESCRIPTION_PATTERN.search(data, *_find_movie_box(data))
        if match is None:
            return None
        flags, time_scale, frame_duration = struct.unpack(">3I", match[1])
    if time_scale == 0 or frame_duration == 0:
        return None
    start_frame = _read_start_frame(path)
    if start_frame is None:
        return None
    return TimecodeTrack(
        start_frame=start_frame,
        frame_rate=Fraction(time_scale, frame_duration),
        is_drop_frame=bool(flags & _DROP_FRAME_FLAG),
    )


def _find_movie_box(data: mmap.mmap) -> tuple[int, int]:
    """Return the start and stop offsets of the `moov` box in `data`, or (0, 0) if there is none."""
    for box in iter_box_ranges(data):
        if box.box_type == b"moov":
            return box.start_offset, box.stop_offset
    return 0, 0


def _read_start_frame(path: Path) -> int | None:
    """Return the frame number in the first timecode sample of the file `path`, if it has one."""
    with open_container(path, **SKIP_PROBE_OPTIONS) as container:
        for stream in container.streams.data:
            entries = stream.index_entries
            if len(entries) > 0 and entries[0].size == _TIMECODE_SAMPLE_BYTES:
                with path.open("rb") as file:
                    file.seek(entries[0].pos)
                    sample = file.read(_TIMECODE_SAMPLE_BYTES)
                return max(0, int.from_bytes(sample, signed=True))
    return None

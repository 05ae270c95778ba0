"""Tests of the detection of files whose end is missing."""

import pytest

from helpers.common import invoke_ffmpeg
from helpers.lavfi import write_lavfi_file
from tightcut.errors import InvalidMediaError
from tightcut.media.footage_tracks import get_footage_frame_times
from tightcut.schema.footage import Footage

INDEX_FIRST_OPTIONS = ("-movflags", "faststart")


def read_duration_s(path):
    """Probe and index the file `path`, and return its duration in seconds."""
    return get_footage_frame_times(Footage.from_path(path)).duration


@pytest.mark.parametrize(
    ("file_name", "options"),
    [
        ("index_first.mp4", INDEX_FIRST_OPTIONS),
        ("index_last.mp4", ()),
        ("video.mkv", ()),
        ("video.avi", ()),
        ("audio.wav", ()),
        ("audio.aiff", ()),
        ("audio.flac", ()),
        ("audio.mp3", ()),
        ("audio.m4a", INDEX_FIRST_OPTIONS),
    ],
)
def test_file_without_last_fifth_raises_invalid_media(
    barcode_video_path, tmp_path, file_name, options
):
    path = tmp_path / file_name
    invoke_ffmpeg("-i", barcode_video_path, *options, path)
    assert read_duration_s(path) == pytest.approx(4, abs=0.1)
    data = path.read_bytes()
    path.write_bytes(data[: len(data) * 4 // 5])

    with pytest.raises(InvalidMediaError, match="incomplete"):
        read_duration_s(path)


@pytest.mark.parametrize("placeholder_size", [0xFFFFFFFF, 0x7FFFF024])
def test_wav_with_placeholder_size_from_pipe_is_accepted(tmp_path, placeholder_size):
    path = write_lavfi_file(tmp_path / "piped.wav", "sine=d=1:r=8000")
    data = bytearray(path.read_bytes())
    for chunk_id in (b"RIFF", b"data"):
        size_offset = data.find(chunk_id) + len(chunk_id)
        data[size_offset : size_offset + 4] = placeholder_size.to_bytes(4, "little")
    path.write_bytes(data)

    assert read_duration_s(path) == 1

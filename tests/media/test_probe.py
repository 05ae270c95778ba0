"""Tests of the errors for files that cannot be probed."""

import pytest

from helpers.common import invoke_ffmpeg
from tightcut.errors import FileReadError, InvalidMediaError
from tightcut.media.probe import open_container, probe_media


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"hello" * 99, "not a media file"),
        (b"ffconcat version 1.0\nfile referenced.mp4\n", "not a media file"),
    ],
    ids=["empty", "text", "playlist"],
)
def test_probe_media_with_other_content_raises_invalid_media(
    barcode_video_path, tmp_path, content, message
):
    (tmp_path / "referenced.mp4").write_bytes(barcode_video_path.read_bytes())
    path = tmp_path / "input.mp4"
    path.write_bytes(content)

    with pytest.raises(InvalidMediaError, match=message):
        probe_media(path)


def test_probe_media_with_truncated_matroska_header_raises_invalid_media(
    barcode_video_path, tmp_path
):
    path = tmp_path / "input.mkv"
    invoke_ffmpeg("-i", barcode_video_path, "-c", "copy", path)
    path.write_bytes(path.read_bytes()[:200])

    with pytest.raises(InvalidMediaError, match="incomplete"):
        probe_media(path)


def test_probe_media_with_directory_raises_file_read_error(tmp_path):
    with pytest.raises(FileReadError, match="not an ordinary file"):
        probe_media(tmp_path)


def test_probe_media_with_missing_file_raises_file_read_error_without_hint(tmp_path):
    path = tmp_path / "missing.mp4"

    with pytest.raises(FileReadError) as error_info:
        probe_media(path)

    assert str(error_info.value) == f"Cannot read {path}: {error_info.value.__cause__.strerror}."


def test_open_container_with_missing_file_raises_file_read_error(tmp_path):
    with (
        pytest.raises(FileReadError, match=r"Cannot read .*missing\.mp4"),
        open_container(tmp_path / "missing.mp4"),
    ):
        pass

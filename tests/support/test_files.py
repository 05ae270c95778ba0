"""Tests of the reading of text files, and of the validation of paths."""

import os
import shutil
import sys
import tracemalloc

import pytest

from helpers.common import EXAMPLE_VIDEO_PATH, run_tightcut
from tightcut.errors import InvalidTextError, LimitExceededError
from tightcut.support.files import MAX_TEXT_BYTES, read_file_bytes, read_text_file


# An encoding detector could mistake the first text for HZ, and the second for UTF-7.
@pytest.mark.parametrize("text", ["Type ~{ab~} now.", "C++ +AGE- and more", "naïve café"])
def test_read_text_file_with_utf8_returns_text_unchanged(tmp_path, text):
    path = tmp_path / "a.txt"
    path.write_text(text, "utf-8")
    assert read_text_file(path) == text


@pytest.mark.parametrize(
    "data", ["Oui.\nTrès réussi.".encode("cp1252"), "Très\nréussi".encode() + b"\xe4 !"]
)
def test_read_text_file_with_invalid_unicode_raises_with_line_number(tmp_path, data):
    path = tmp_path / "a.srt"
    path.write_bytes(data)
    with pytest.raises(InvalidTextError, match="line 2") as error_info:
        read_text_file(path)
    assert "save it as UTF-8" in error_info.value.hint


def test_read_text_file_with_small_file_allocates_little_memory(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("small")
    tracemalloc.start()
    try:
        assert read_text_file(path) == "small"
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 2**20


@pytest.mark.slow
def test_read_file_bytes_accepts_size_limit_and_rejects_one_more_byte(tmp_path):
    path = tmp_path / "a.txt"
    path.touch()
    os.truncate(path, MAX_TEXT_BYTES)
    assert len(read_file_bytes(path)) == MAX_TEXT_BYTES
    os.truncate(path, MAX_TEXT_BYTES + 1)
    with pytest.raises(LimitExceededError, match="256 MB"):
        read_file_bytes(path)
    path.unlink()  # Pytest would keep the large file.


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_edit_with_latin1_file_name_fails_with_rename_hint(tmp_path, options):
    path = tmp_path / os.fsdecode(b"caf\xe9.mp4")
    shutil.copy(EXAMPLE_VIDEO_PATH, path)
    result = run_tightcut(path, *options)
    assert result.returncode == 1
    assert "not in UTF-8. Rename" in result.stderr.splitlines()[-1]

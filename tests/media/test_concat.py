"""Tests of the files that --join rejects. tests/export/ has the renders of joined files."""

import pytest

from helpers.lavfi import write_noise_file
from tightcut.errors import InvalidMediaError, InvalidOptionError, LimitExceededError
from tightcut.media.concat import concatenate_files


def test_concatenate_files_with_video_and_audio_file_suggests_sync(barcode_video_path, tmp_path):
    audio_path = write_noise_file(tmp_path / "mic.wav")
    with pytest.raises(InvalidMediaError, match=r"--sync mic\.wav"):
        concatenate_files([barcode_video_path, audio_path])


def test_concatenate_files_with_repeated_file_raises_invalid_option(barcode_video_path):
    with pytest.raises(InvalidOptionError, match=r"clip\.mp4 is given twice"):
        concatenate_files([barcode_video_path] * 2)


def test_concatenate_files_with_too_many_files_raises_limit_exceeded(barcode_video_path):
    with pytest.raises(LimitExceededError, match="at most 500"):
        concatenate_files([barcode_video_path] * 501)

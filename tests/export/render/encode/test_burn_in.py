"""Test the captions that --burn-captions draws into the video."""

import numpy as np
import pytest

from helpers.barcode_video import decode_gray_frames, render_with_cuts
from helpers.common import invoke_ffmpeg, make_transcript
from tightcut.errors import InvalidOptionError

MIN_TEXT_LEVEL = 128  # The captions are white, and the video is black.


def test_burned_captions_appear_with_their_words_and_ignore_markup(tmp_path):
    source_path = tmp_path / "it's [a], 50%; black.mp4"  # A filter graph treats these specially.
    invoke_ffmpeg("-f", "lavfi", "-i", "color=black:s=320x180:r=10:d=8", source_path)
    transcript = make_transcript("a b c d e f g h i j {\\an8}Hello <b>world.", word_interval_s=0.5)
    words = transcript.words[10:]  # They start at 5 s in the source, and at 2 s in the output.

    output_path = render_with_cuts(source_path, "out.mp4", [(1, 4)], words, burn_captions=True)

    times_s, frames = decode_gray_frames(output_path)
    caption_times_s = times_s[[frame.max() > MIN_TEXT_LEVEL for frame in frames]]
    assert caption_times_s[0] == pytest.approx(2, abs=0.11)
    assert 2.8 < caption_times_s[-1] < 4.5
    upper_half = frames[22][:90]
    assert upper_half.max() < MIN_TEXT_LEVEL, "markup in a word moved the caption"


@pytest.mark.slow
def test_burned_hebrew_caption_ends_at_the_left(tmp_path):
    source_path = tmp_path / "black.mp4"
    invoke_ffmpeg("-f", "lavfi", "-i", "color=black:s=640x360:r=5:d=2", source_path)
    words = make_transcript("םםם HHH םםם______", word_interval_s=0.3).words

    output_path = render_with_cuts(source_path, "out.mp4", [], words, burn_captions=True)

    _, frames = decode_gray_frames(output_path)
    ink_heights = (frames[2] > MIN_TEXT_LEVEL).sum(axis=0)
    ink_heights = ink_heights[ink_heights > 0]
    # Underscores are thin, and letters have tall strokes.
    assert ink_heights[:30].max() < ink_heights[-30:].max() / 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "text", "expected_bottom_fraction"),
    [
        ("360x640", "Today we are going to bake a whole loaf of sourdough bread together.", 0.75),
        ("360x640", "TODAY WE ARE GOING TO BAKE A WHOLE LOAF OF SOURDOUGH BREAD.", 0.75),
        ("360x640", "Die Grundstücksverkehrsgenehmigungszuständigkeit ist hier.", 0.75),
        ("480x480", "Today we are going to bake a whole loaf of sourdough bread together.", 0.93),
    ],
)
def test_burned_captions_fit_frame_in_two_lines(tmp_path, size, text, expected_bottom_fraction):
    source_path = tmp_path / "black.mp4"
    invoke_ffmpeg("-f", "lavfi", "-i", f"color=black:s={size}:r=3:d=4", source_path)
    words = make_transcript(text, word_interval_s=0.3).words

    output_path = render_with_cuts(source_path, "out.mp4", [], words, burn_captions=True)

    _, frames = decode_gray_frames(output_path)
    has_ink = np.max(frames, axis=0) > MIN_TEXT_LEVEL
    height, width = has_ink.shape
    rows, columns = has_ink.nonzero()
    assert rows.max() / height == pytest.approx(expected_bottom_fraction, abs=0.02)
    assert width / 20 < np.ptp(rows) < width / 7, "the text is not one or two large lines high"
    assert columns.min() > 0
    assert columns.max() < width - 1


def test_burn_captions_without_words_raises_and_writes_nothing(barcode_video_path, tmp_path):
    with pytest.raises(InvalidOptionError, match="no words"):
        render_with_cuts(barcode_video_path, tmp_path / "out.mp4", burn_captions=True)
    assert not list(tmp_path.iterdir())

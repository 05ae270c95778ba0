"""Tests of the direction marks in right-to-left captions."""

import pytest

from tightcut.export.captions.segmentation import Cue
from tightcut.export.captions.writers import format_subtitles
from tightcut.speech.formats.subtitles import parse_subtitle_transcript


@pytest.mark.parametrize(
    ("line", "marked_formats"),
    [
        ("שלום לכולם", []),
        ("مرحبا بكم.", ["srt"]),
        ("בית עם iPhone חדש", ["srt"]),
        ("iPhone הוא טלפון חדש", ["srt", "vtt"]),
        ("The word שלום means peace.", []),
    ],
)
@pytest.mark.parametrize("subtitle_format", ["srt", "vtt"])
def test_format_subtitles_marks_only_lines_that_players_would_misorder(
    line, marked_formats, subtitle_format
):
    text = format_subtitles([Cue(0, 1, (line,))], subtitle_format)
    expected_line = f"\u202b{line}\u202c" if subtitle_format in marked_formats else line
    assert expected_line in text.splitlines()
    assert [word.text for word in parse_subtitle_transcript(text).words] == line.split()

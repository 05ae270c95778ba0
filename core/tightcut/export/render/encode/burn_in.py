"""Writes the caption file that libass draws into the video for --burn-captions."""

import re
from pathlib import Path

import ffmpeg

from tightcut.errors import MissingDependencyError
from tightcut.export.composition import Composition
from tightcut.media.ffmpeg import FfmpegExecutable, run_ffmpeg
from tightcut.support.atomic_write import write_text_atomically

_CAPTION_FILENAME = "captions.ass"
_FONT_TEST_FILENAME = "font_test.srt"
_MISSING_GLYPH_PATTERN = re.compile(r"failed to find any fallback with glyph 0x(\w+)")
_MAX_REPORTED_CHARACTERS = 5


def write_burn_in_captions(
    composition: Composition, directory: Path, executable: FfmpegExecutable
) -> str | None:
    """Write the captions of `composition` into `directory`, and return the name of the file.

    Return None if there are no captions. Raise MissingDependencyError if `executable` finds no
    font for them.
    """
    from tightcut.export.captions.ass import CaptionLayout, format_ass_script
    from tightcut.export.captions.writers import build_caption_cues

    video = composition.video_stream
    assert video
    layout = CaptionLayout(
        video.get_display_aspect_ratio(apply_rotation=True),
        video.get_pixel_aspect_ratio(apply_rotation=True),
    )
    cues = build_caption_cues(composition, layout.line_width_chars)
    caption_text = "".join(line for cue in cues for line in cue.lines)
    characters = "".join(sorted(set(filter(str.isalnum, caption_text))))
    _require_font(characters or "A", directory, executable)
    write_text_atomically(directory / _CAPTION_FILENAME, format_ass_script(cues, layout))
    return _CAPTION_FILENAME if cues else None


def _require_font(characters: str, directory: Path, executable: FfmpegExecutable) -> None:
    """Raise MissingDependencyError unless `executable` can draw all of `characters`.

    Without a font, libass draws nothing and reports success. So this draws one test frame, with
    its files in `directory`, and inspects both the pixels and the log.
    """
    srt_text = f"1\n00:00:00,000 --> 00:00:01,000\n{' '.join(characters)}\n"
    write_text_atomically(directory / _FONT_TEST_FILENAME, srt_text)
    node = (
        ffmpeg.input("color=black:size=320x180", f="lavfi")
        .filter("subtitles", _FONT_TEST_FILENAME)
        .output("pipe:", vframes=1, f="rawvideo", pix_fmt="gray")
    )
    with run_ffmpeg(node, executable.path, ["-v", "warning"], directory) as ffmpeg_process:
        gray_levels = set(ffmpeg_process.stdout.read())
        ffmpeg_process.process.wait()
        log = ffmpeg_process.read_log()

    missing_glyphs = "".join(chr(int(code, 16)) for code in _MISSING_GLYPH_PATTERN.findall(log))
    is_blank = len(gray_levels) < 2
    if is_blank or missing_glyphs.strip("\0 "):
        missing_characters = [character for character in characters if character in missing_glyphs]
        examples = (missing_characters or characters)[:_MAX_REPORTED_CHARACTERS]
        raise MissingDependencyError(
            f"No font on this computer can draw the captions, such as {' '.join(examples)}.",
            hint="Install one, such as Noto Sans, or write an .srt instead of --burn-captions.",
        )

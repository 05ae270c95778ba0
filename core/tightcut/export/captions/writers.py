"""Writes the words that an edit keeps as SubRip, WebVTT or plain text."""

import html
import math
from collections.abc import Sequence
from pathlib import Path

from tightcut.errors import EmptyOutputError
from tightcut.export.captions.direction import mark_right_to_left_lines
from tightcut.export.captions.markup import escape_subrip_text
from tightcut.export.captions.segmentation import MAX_LINE_WIDTH_CHARS, Cue, segment_into_cues
from tightcut.export.captions.words import compute_output_words
from tightcut.export.composition import Composition
from tightcut.media.footage_tracks import has_frame_times
from tightcut.schema.paragraphs import split_into_paragraphs
from tightcut.schema.plan import Plan
from tightcut.schema.settings import OutputSettings
from tightcut.schema.transcript import Word
from tightcut.support.atomic_write import write_text_atomically
from tightcut.text.language import resolve_language
from tightcut.text.words import join_words


def write_caption_file(composition: Composition, path: Path, settings: OutputSettings) -> None:
    """Write the words of `composition` to `path`, in the format that its extension names."""
    validate_has_words(composition.plan, path)
    extension = path.suffix.lower().removeprefix(".")
    if extension == "txt":
        text = _format_plain_text(compute_output_words(composition.plan, composition.time_map))
    else:
        text = format_subtitles(build_caption_cues(composition), extension)
    write_text_atomically(path, text, overwrite=settings.force)


def validate_has_words(plan: Plan, path: Path) -> None:
    """Reject `plan` if it has no words to write to the text file `path`."""
    if not plan.words:
        raise EmptyOutputError(
            f"This plan has no words, so there is nothing to write to {path}.",
            hint="Edit the recording with tightcut to transcribe it.",
        )


def build_caption_cues(
    composition: Composition, line_width_chars: float = MAX_LINE_WIDTH_CHARS
) -> list[Cue]:
    """Return the captions of `composition` in output time, in lines of `line_width_chars`."""
    plan = composition.plan
    time_map = composition.time_map
    # Without media, the true end of the output is unknown.
    max_end_s = float(time_map.duration) if has_frame_times(plan) else math.inf
    words = compute_output_words(plan, time_map)
    return segment_into_cues(words, resolve_language(plan.language), max_end_s, line_width_chars)


def format_subtitles(cues: Sequence[Cue], subtitle_format: str) -> str:
    """Return `cues` as a file of `subtitle_format`, which is "srt" or "vtt".

    WebVTT names the speakers if there are several.
    """
    import pysubs2

    is_webvtt = subtitle_format == "vtt"
    speakers = {cue.speaker for cue in cues if cue.speaker is not None}
    should_name_speakers = is_webvtt and len(speakers) > 1
    subtitle_file = pysubs2.SSAFile()
    for cue in mark_right_to_left_lines(cues, is_webvtt=is_webvtt):
        text = "\n".join(cue.lines)
        if is_webvtt:
            text = html.escape(text, quote=False)
        text = escape_subrip_text(text)
        if should_name_speakers and cue.speaker:
            speaker = html.escape(" ".join(cue.speaker.split()), quote=False)
            text = f"<v {speaker}>{text}"
        subtitle_file.append(pysubs2.SSAEvent(round(cue.start * 1000), round(cue.end * 1000), text))
    return subtitle_file.to_string(subtitle_format, keep_ssa_tags=True)


def _format_plain_text(words: Sequence[Word]) -> str:
    """Return `words` in paragraphs, with one sentence on each line so that it is easy to delete."""
    paragraphs = []
    for line_ranges in split_into_paragraphs(words):
        lines = [join_words(words[index].text for index in indices) for indices in line_ranges]
        paragraphs.append("".join(f"{line}\n" for line in lines))
    return "\n".join(paragraphs)

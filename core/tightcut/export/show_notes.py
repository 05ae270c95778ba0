"""Writes show notes in Markdown: the chapters with their times, and the transcript."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from tightcut.export.captions.words import compute_output_words
from tightcut.export.captions.writers import validate_has_words
from tightcut.export.composition import Composition
from tightcut.schema.chapters import OutputChapter
from tightcut.schema.paragraphs import split_into_paragraphs
from tightcut.schema.settings import OutputSettings
from tightcut.schema.transcript import Word
from tightcut.support.atomic_write import write_text_atomically
from tightcut.support.durations import format_timestamp
from tightcut.text.words import join_words

_CODE_FENCE = "```"
_MARKUP_PATTERN = re.compile(r"[\\`*_\[\]<>#~|]|&(?=#?\w+;)|^[-+]")
_LIST_NUMBER_PATTERN = re.compile(r"^(\d+)(?=[.)] )")


def write_show_notes(composition: Composition, path: Path, settings: OutputSettings) -> None:
    """Write the chapters and the kept words of `composition` to the Markdown file `path`."""
    plan = composition.plan
    validate_has_words(plan, path)
    words = compute_output_words(plan, composition.time_map)
    chapters = composition.compute_chapters()
    if chapters:
        blocks = ["## Chapters", _format_chapter_list(chapters), "## Transcript"]
        blocks.extend(_format_chapter_sections(words, chapters))
    else:
        blocks = ["## Transcript", *_format_paragraphs(words)]
    write_text_atomically(path, "\n\n".join(blocks) + "\n", overwrite=settings.force)


def _format_chapter_list(chapters: Sequence[OutputChapter]) -> str:
    """Return a line with the time and title of each of `chapters`, as YouTube reads them.

    The lines are a code block, so that they need no escapes. Each starts with a digit, so none can
    close the block.
    """
    lines = []
    for chapter in chapters:
        timestamp = format_timestamp(int(chapter.start_s)).removesuffix(".0")
        lines.append(f"{timestamp} {chapter.title}")
    return "\n".join((_CODE_FENCE, *lines, _CODE_FENCE))


def _format_chapter_sections(
    words: Sequence[Word], chapters: Sequence[OutputChapter]
) -> Iterator[str]:
    """Yield the heading of each of `chapters`, followed by the paragraphs of its `words`."""
    start_indices = [
        bisect_left(words, chapter.start_s, key=lambda word: word.middle)
        for chapter in chapters[1:]
    ]
    index_pairs = pairwise((0, *start_indices, len(words)))
    for chapter, (start_index, stop_index) in zip(chapters, index_pairs, strict=True):
        yield f"### {_escape_markdown(chapter.title)}"
        yield from _format_paragraphs(words[start_index:stop_index])


def _format_paragraphs(words: Sequence[Word]) -> Iterator[str]:
    """Yield the paragraphs of `words`. Each that starts a turn begins with the speaker's name."""
    for line_ranges in split_into_paragraphs(words):
        start_index = line_ranges[0].start
        paragraph_words = words[start_index : line_ranges[-1].stop]
        text = _escape_markdown(join_words(word.text for word in paragraph_words))
        speaker = paragraph_words[0].speaker
        previous_speaker = words[start_index - 1].speaker if start_index > 0 else None
        if speaker and speaker != previous_speaker:
            yield f"**{_escape_markdown(speaker)}:** {text}"
        else:
            yield text


def _escape_markdown(text: str) -> str:
    """Return `text` on one line, escaped so that Markdown displays it literally."""
    text = " ".join(text.split())
    text = _MARKUP_PATTERN.sub(r"\\\g<0>", text)
    return _LIST_NUMBER_PATTERN.sub(r"\1\\", text)

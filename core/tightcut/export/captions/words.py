"""The words that a plan keeps, with their final spelling and their output times."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from msgspec.structs import replace

from tightcut.schema.plan import Plan
from tightcut.schema.text_filter import TextFilter, remove_control_characters
from tightcut.schema.time_map import TimeMap, find_longest_span
from tightcut.schema.transcript import Word, iter_spelling_ranges
from tightcut.text.language import resolve_language
from tightcut.text.punctuation import localize_punctuation
from tightcut.text.words import (
    COMMA_CHARACTERS,
    SENTENCE_END_CHARACTERS,
    is_sentence_end,
    normalize_word,
)

# After a cut for one of these reasons the speaker starts again, so its punctuation is not kept.
_REPETITION_REASONS = {"stutter", "restart", "retake"}


class _EditedWord(NamedTuple):
    word: Word
    is_kept: bool


def compute_output_words(plan: Plan, time_map: TimeMap) -> list[Word]:
    """Return the words that `plan` keeps, in the order and at the times given by `time_map`.

    Each has its corrected spelling. A capital letter or a full stop that belonged to a removed
    word moves to the neighboring word, and the punctuation is that of the plan's language.
    """
    speaker_names = TextFilter(plan).map_speaker_names()
    output_words: list[Word] = []
    removed_words: list[Word] = []  # Those since the last output word.
    for word, is_kept in _sort_by_play_order(plan):
        if not is_kept:
            removed_words.append(word)
            continue
        text = " ".join(remove_control_characters(word.text).split())
        if not text:
            continue
        if word.text.endswith(" "):  # The end of a phrase in Thai or a related script.
            text += " "
        if removed_words:
            if output_words:
                output_words[-1] = _repair_punctuation(output_words[-1], removed_words[-1], plan)
            is_sentence_start = not output_words or is_sentence_end(output_words[-1].text)
            if is_sentence_start and text.islower() and _is_capitalized(removed_words[0]):
                text = text[0].upper() + text[1:]
            removed_words = []
        start_s, end_s = _get_output_span(word, time_map)
        output_words.append(Word(text, start_s, end_s, speaker_names.get(word.speaker)))
    if removed_words and output_words:
        output_words[-1] = _repair_punctuation(output_words[-1], removed_words[-1], plan)
    return _localize_words(output_words, plan.language)


def _is_capitalized(word: Word) -> bool:
    """Return whether the first letter of `word` is a capital, after any mark such as "¿"."""
    return next(filter(str.isalnum, word.text), "").isupper()


def _localize_words(words: Sequence[Word], language_name: str | None) -> list[Word]:
    """Return `words` with the punctuation of the language `language_name`, or else of their own."""
    texts = [word.text for word in words]
    localized_texts = localize_punctuation(texts, resolve_language(language_name, texts).code)
    return [replace(word, text=text) for word, text in zip(words, localized_texts, strict=True)]


def _get_output_span(word: Word, time_map: TimeMap) -> tuple[float, float]:
    """Return the longest output span of `word`, or an empty one if none of it plays."""
    if span := find_longest_span(time_map.to_output_spans(word.start, word.end)):
        return span
    time_s = time_map.to_output_time(word.start)
    return time_s, time_s


def _sort_by_play_order(plan: Plan) -> list[_EditedWord]:
    """Return all the words of `plan`, with its blocks in the order in which they play."""
    blocks = sorted(
        (start_s, play_index) for play_index, (start_s, _) in enumerate(plan.play_blocks)
    )

    def get_play_index(edited_word: _EditedWord) -> int:
        block_index = bisect_right(blocks, edited_word.word.middle, lo=1, key=itemgetter(0)) - 1
        _, play_index = blocks[block_index]
        return play_index

    return sorted(_iter_respelled_words(plan), key=get_play_index)


def _iter_respelled_words(plan: Plan) -> Iterator[_EditedWord]:
    """Yield the words of `plan`. A spelling replaces its words only if all of them are kept."""
    words = _drop_cut_words_inside_spellings(plan)
    for word_range in iter_spelling_ranges(words):
        group = words[word_range.start : word_range.stop]
        kept_mask = [plan.cut_at(word.middle) is None for word in group]
        if group[0].spelling and all(kept_mask):
            merged_word = replace(group[0], text=group[0].spelling, end=group[-1].end)
            yield _EditedWord(merged_word, is_kept=True)
        else:
            yield from map(_EditedWord, group, kept_mask)


def _drop_cut_words_inside_spellings(plan: Plan) -> list[Word]:
    """Return the words of `plan`, without a cut filler that interrupts the words of a spelling."""
    reversed_words: list[Word] = []
    for word in reversed(plan.words):
        precedes_continuation = bool(reversed_words) and reversed_words[-1].spelling == ""
        if precedes_continuation and word.spelling is None and plan.cut_at(word.middle):
            continue
        reversed_words.append(word)
    return reversed_words[::-1]


def _repair_punctuation(word: Word, last_removed_word: Word, plan: Plan) -> Word:
    """Return `word` with the punctuation it needs once the words after it are removed.

    "good, um." becomes "good.", and "the, uh, flour" becomes "the flour".
    """
    if last_removed_word.text.endswith(" ") and not word.text.endswith(" "):
        return replace(word, text=f"{word.text} ")  # In Thai, this space is the punctuation.
    cut = plan.cut_at(last_removed_word.middle)
    reason = cut.reason if cut else None
    if is_sentence_end(word.text) or reason in _REPETITION_REASONS:
        return word
    bare_text = word.text.rstrip(COMMA_CHARACTERS)
    removed_mark = last_removed_word.text[-1:]
    has_end_mark = removed_mark != "" and removed_mark in SENTENCE_END_CHARACTERS
    if has_end_mark and is_sentence_end(last_removed_word.text):
        return replace(word, text=bare_text + removed_mark)
    precedes_filler_comma = reason == "filler" and removed_mark == "," and bare_text.islower()
    if precedes_filler_comma:
        stop_words = resolve_language(plan.language).stop_words
        if normalize_word(bare_text) in stop_words:
            return replace(word, text=bare_text)
    return word

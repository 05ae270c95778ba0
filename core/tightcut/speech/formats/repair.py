"""Assembles words from timed fragments of text, and repairs missing or inconsistent word times.

A fragment is a `Word` in the unit that a recognizer or a subtitle file provides, so its text may
be part of a word, a word or a whole caption. It is `estimated` if its times are those of a
caption, which appears before its words are spoken and disappears after them.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise

import regex
from msgspec.structs import replace

from tightcut.schema.spans import TIME_DECIMALS
from tightcut.schema.transcript import Word, resolve_word_overlaps
from tightcut.support.ranges import group_adjacent_items
from tightcut.text.verbalization import WORD_SYMBOLS
from tightcut.text.words import (
    COMMA_CHARACTERS,
    SENTENCE_END_CHARACTERS,
    classify_punctuation,
    has_southeast_asian_script,
    join_words,
    split_words,
)

# A time that the file does not give. Every comparison with it is false.
UNKNOWN_TIME_S = math.nan

_MIN_WORD_DURATION_S = 0.01
_MAX_CHARACTER_DURATION_S = 0.15  # Limits the duration of a word with interpolated times.
# Recognizers' times step backward by less than this. A larger step is another channel or an error.
_MAX_BACKWARD_STEP_S = 2.0
_MAX_GAP_WITHIN_WORD_S = 0.3
_END_SENTINEL = Word("", math.inf, math.inf)
_PUNCTUATION_CHARACTERS = SENTENCE_END_CHARACTERS + COMMA_CHARACTERS
# The symbols that are text even without a letter, such as ℃, in the syntax of the `regex` module.
SYMBOL_CLASS = rf"\p{{S}}{WORD_SYMBOLS}/§‰"
# The words with which recognizers and captions describe anything other than intelligible speech.
NON_SPEECH_NAME_REGEX = (
    r"(?<![a-z])(?:unk|unknown|eps|pad|sil|silence|blank|pause|noises?|crosstalk|foreign|singing"
    r"|inaudible|unintelligible|indistinct|affirmative|negative"
    r"|(?:m[uú]si[ckq]|laugh|chuckl|applau|cheer|cough|sigh|breath|whisper)[a-z]*)(?![a-z])"
)
NON_SPEECH_PATTERN = re.compile(
    # ANSI colors, control characters, music notes and speaker change marks.
    r"\x1b\[[\d;]*m|[\x00-\x1f]|[♩-♬🎵🎶]|>{2,}"
    # An [annotation], but not the index of "items[0]".
    r"|\[(?!(?<=[a-z]\[)[a-z]?\d*\])[^\[\]]*\]"
    # A recognizer's tag, or styling. Other text in angle brackets was spoken, as "<div>" is.
    rf"|<\|[^<>]*\|>|</?s>|<(?:\w+[ _])?{NON_SPEECH_NAME_REGEX}[\w :.]*>"
    r"|<[biu]>(?=\w)|(?<=\S)</[biu]>",
    re.IGNORECASE,
)
_SYMBOL_PATTERN = regex.compile(f"[{SYMBOL_CLASS}]")
# No Southeast Asian word starts with a combining mark or with one of these vowels.
_DEPENDENT_LETTER_PATTERN = regex.compile(r"[\p{M}ะาำະາຳ]")
_MAX_COMPOUND_WORD_COUNT = 3  # A Southeast Asian fragment with more dictionary words is a phrase.
# Makes `split_words` end a Southeast Asian word where a dictionary might not.
_WORD_BOUNDARY_MARK = "\u200b"


def count_alphanumerics(text: str) -> int:
    """Return the number of letters and digits in `text`."""
    return sum(map(str.isalnum, text))


def assemble_words(fragments: Sequence[Word], *, has_word_spacing: bool) -> list[Word]:
    """Join or split `fragments` into words, and drop any text that is not speech.

    If `has_word_spacing`, the fragments include the spaces between words, as Whisper's do.
    Otherwise each fragment starts a new word, unless its script is written without spaces.
    """
    # Whisper's fragments of Southeast Asian text are not words, and may start at any letter.
    starts_at_words = not any(_DEPENDENT_LETTER_PATTERN.match(part.text) for part in fragments)
    words: list[Word] = []
    for _, turn_fragments in groupby(fragments, lambda fragment: fragment.speaker):
        text_parts: list[str] = []
        spoken_fragments: list[Word] = []
        for fragment in turn_fragments:
            text = NON_SPEECH_PATTERN.sub(" ", fragment.text)
            if count_alphanumerics(text):
                spoken_fragment = replace(fragment, text=text)
                if spoken_fragments:
                    separator = _select_separator(
                        spoken_fragments[-1],
                        spoken_fragment,
                        has_word_spacing=has_word_spacing,
                        starts_at_words=starts_at_words,
                    )
                    text_parts.append(separator)
                spoken_fragments.append(spoken_fragment)
            elif not has_word_spacing and text_parts and _SYMBOL_PATTERN.match(text):
                # A unit follows its number directly, as in "50%".
                text_parts.append("" if text_parts[-1][-1:].isdigit() else " ")
            text_parts.append(text)
        words += _split_into_timed_words("".join(text_parts), spoken_fragments)
    return words


def repair_word_times(words: Sequence[Word]) -> tuple[Word, ...]:
    """Return `words` sorted by time, with known times, positive durations and no overlaps."""
    is_valid = all(
        word.start < word.end <= next_word.start
        for word, next_word in pairwise([*words, _END_SENTINEL])
    )
    if is_valid:
        return tuple(words)
    timed_words = list(_fill_missing_times(_discard_outlier_times(words)))
    # With its index as its priority, each word keeps its start and shortens the previous word.
    disjoint_words = resolve_word_overlaps(
        _sort_by_time(timed_words), lambda index: index, _MIN_WORD_DURATION_S
    )
    return tuple(disjoint_words)


def _select_separator(
    previous_fragment: Word, fragment: Word, *, has_word_spacing: bool, starts_at_words: bool
) -> str:
    """Return the text to insert between `previous_fragment` and `fragment`, which may be empty.

    `starts_at_words` is whether every fragment of Southeast Asian text starts a word.
    """
    adjacent_characters = [previous_fragment.text.strip()[-1], fragment.text.strip()[0]]
    if has_southeast_asian_script("".join(adjacent_characters)):
        if len(split_words(previous_fragment.text)) > _MAX_COMPOUND_WORD_COUNT:
            return " "
        is_inside_run = all(map(has_southeast_asian_script, adjacent_characters))
        return _WORD_BOUNDARY_MARK if starts_at_words and is_inside_run else ""
    if fragment.start - previous_fragment.end > _MAX_GAP_WITHIN_WORD_S:
        return " "
    return " " if not has_word_spacing and " " in join_words(adjacent_characters) else ""


def _split_into_timed_words(text: str, fragments: Sequence[Word]) -> Iterator[Word]:
    """Yield the words of `text`, which has the same letters and digits as `fragments`.

    The duration of a fragment is divided evenly among its letters and digits. A word is
    `estimated` if it starts or ends inside a fragment, or comes from a caption.
    """
    # All offsets count letters and digits only.
    fragment_offsets = [0, *accumulate(count_alphanumerics(part.text) for part in fragments)]

    def interpolate_time(fragment_index: int, offset: int) -> float:
        fragment = fragments[fragment_index]
        start_offset = fragment_offsets[fragment_index]
        end_offset = fragment_offsets[fragment_index + 1]
        # Interpolation would give NaN at one end of a fragment if the other end is unknown.
        if offset == start_offset:
            return fragment.start
        if offset == end_offset:
            return fragment.end
        fraction = (offset - start_offset) / (end_offset - start_offset)
        return fragment.start + fraction * (fragment.end - fragment.start)

    word_end_offset = 0
    for word_text in _attach_symbols(split_words(text)):
        word_start_offset = word_end_offset
        word_end_offset += count_alphanumerics(word_text)
        first_index = bisect_right(fragment_offsets, word_start_offset) - 1
        last_index = bisect_left(fragment_offsets, word_end_offset) - 1
        is_estimated = (
            fragments[first_index].estimated
            or word_start_offset != fragment_offsets[first_index]
            or word_end_offset != fragment_offsets[last_index + 1]
        )
        yield Word(
            word_text.replace(_WORD_BOUNDARY_MARK, ""),
            start=round(interpolate_time(first_index, word_start_offset), TIME_DECIMALS),
            end=round(interpolate_time(last_index, word_end_offset), TIME_DECIMALS),
            speaker=fragments[first_index].speaker,
            estimated=is_estimated,
        )


def _attach_symbols(tokens: Sequence[str]) -> list[str]:
    """Return the words among `tokens`, each with a symbol or punctuation mark that follows it.

    Examples are "7 €" and "ça ?". A symbol before the first word is prefixed to it. Any other token
    without a letter or digit is dropped.
    """
    words: list[str] = []
    leading_symbols: list[str] = []
    for token in tokens:
        if count_alphanumerics(token):
            words.append(token)
        elif _SYMBOL_PATTERN.match(token):
            if words:
                words[-1] = f"{words[-1].rstrip()} {token}"
            else:
                leading_symbols.append(token)
        elif words and token[0] in _PUNCTUATION_CHARACTERS and not classify_punctuation(words[-1]):
            words[-1] += token
    if words:
        words[0] = " ".join([*leading_symbols, words[0]])
    return words


def _discard_outlier_times(words: Sequence[Word]) -> list[Word]:
    """Return `words` with unknown times for each word that is far from both of its neighbors.

    Such a time is an error, such as a zero that stands for "unknown".
    """
    checked_words = list(words)
    for index in range(1, len(words) - 1):
        previous_word, word, next_word = checked_words[index - 1 : index + 2]
        min_start_s = previous_word.start - _MAX_BACKWARD_STEP_S
        max_start_s = next_word.start + _MAX_BACKWARD_STEP_S
        if (
            previous_word.speaker == word.speaker == next_word.speaker
            and previous_word.start <= next_word.start
            and not min_start_s <= word.start <= max_start_s
        ):
            checked_words[index] = replace(word, start=UNKNOWN_TIME_S, end=UNKNOWN_TIME_S)
    return checked_words


def _fill_missing_times(words: Sequence[Word]) -> Iterator[Word]:
    """Yield `words`, with interpolated times for those that have no positive duration."""
    previous_end_s = 0.0
    stop_index = 0
    for has_duration, run in groupby(words, lambda word: word.start < word.end):
        run_words = list(run)
        if has_duration:
            yield from run_words
            previous_end_s = run_words[-1].end
            stop_index += len(run_words)
            continue
        # A word with a later start than that of the previous word anchors a new group.
        groups = group_adjacent_items(run_words, lambda group, word: word.start > group[-1].start)
        for group in groups:
            stop_index += len(group)
            next_start_s = words[stop_index].start if stop_index < len(words) else math.inf
            interpolated_words = _interpolate_word_times(group, previous_end_s, next_start_s)
            yield from interpolated_words
            previous_end_s = interpolated_words[-1].end


def _interpolate_word_times(
    words: Sequence[Word], previous_end_s: float, next_start_s: float
) -> list[Word]:
    """Return `words` with consecutive times, and durations in proportion to their lengths.

    Args:
        words: Consecutive words without durations. The start of the first is used if it is known.
        previous_end_s: The end of the preceding word in seconds, or 0 if there is none.
        next_start_s: The start of the following word in seconds, or infinity if there is none.
    """
    character_counts = [count_alphanumerics(word.text) + 1 for word in words]
    max_duration_s = _MAX_CHARACTER_DURATION_S * sum(character_counts)
    start_s = words[0].start
    if math.isnan(start_s):
        has_only_next_word = previous_end_s == 0 and next_start_s != math.inf
        start_s = max(0, next_start_s - max_duration_s) if has_only_next_word else previous_end_s
    elif next_start_s - start_s < _MIN_WORD_DURATION_S * len(words):
        # The words do not fit after their start time, so they were spoken before it.
        start_s = max(min(previous_end_s, start_s), start_s - max_duration_s)

    duration_s = max(0, min(max_duration_s, next_start_s - start_s))
    character_duration_s = duration_s / sum(character_counts)
    interpolated_words = []
    for word, character_count in zip(words, character_counts, strict=True):
        end_s = start_s + character_count * character_duration_s
        interpolated_words.append(replace(word, start=start_s, end=end_s, estimated=True))
        start_s = end_s
    return interpolated_words


def _sort_by_time(words: Sequence[Word]) -> list[Word]:
    """Return `words` sorted by their starts, which interleaves channels and speakers.

    Consecutive words of one speaker keep their order if the time steps backward only slightly.
    """
    sort_times_s = [words[0].start]
    for previous_word, word in pairwise(words):
        backward_step_s = sort_times_s[-1] - word.start
        if word.speaker == previous_word.speaker and backward_step_s < _MAX_BACKWARD_STEP_S:
            sort_times_s.append(max(sort_times_s[-1], word.start))
        else:
            sort_times_s.append(word.start)
    sorted_indices = sorted(range(len(words)), key=sort_times_s.__getitem__)
    return [words[index] for index in sorted_indices]

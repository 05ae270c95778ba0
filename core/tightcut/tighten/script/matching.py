"""Finds the spoken words for each line of a script."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise, takewhile
from math import inf

from tightcut.tighten.aligned_text import align_written_words
from tightcut.tighten.script.lines import ScriptLine
from tightcut.tighten.script.take_selection import MAX_MATCH_DISTANCE_WORDS, ScriptTakeSelector
from tightcut.tighten.tokens import Token, TokenizedTranscript


def match_script_lines(
    transcript: TokenizedTranscript, script_lines: Sequence[ScriptLine]
) -> list[ScriptLine]:
    """Return copies of `script_lines` that are aligned to `transcript`, and split where they move.

    A script in another order than the speech is aligned twice. The first pass finds that order.
    """
    lines, selector = _align_lines(transcript, transcript.tokens, script_lines)
    if _is_reordered(lines):
        reordered_tokens = list(_iter_tokens_in_script_order(transcript, selector, lines))
        lines, selector = _align_lines(transcript, reordered_tokens, lines)

    next_word_index = len(transcript.tokens)
    for line in reversed(lines):
        if line.is_annotation:
            selector.match_annotation(line, next_word_index)
        next_word_index = min(line.token_indices, default=next_word_index)
    return lines


def _align_lines(
    transcript: TokenizedTranscript, tokens: Sequence[Token], script_lines: Sequence[ScriptLine]
) -> tuple[list[ScriptLine], ScriptTakeSelector]:
    """Align copies of `script_lines` to `tokens`, and give each line its best take.

    Return those lines, whose annotations are still unmatched, and the selector of their takes.
    """
    lines = [ScriptLine(line.words, is_annotation=line.is_annotation) for line in script_lines]
    _add_aligned_phrases(transcript, tokens, [line for line in lines if not line.is_annotation])
    lines = [part for line in lines for part in _split_at_moves(line)]

    speech_lines = [line for line in lines if not line.is_annotation]
    selector = ScriptTakeSelector(transcript, speech_lines)
    for line in speech_lines:
        selector.select_best_take(line)
    for line in _find_displaced_lines(speech_lines):
        if selector.is_spurious_match(line):
            line.aligned_phrases = [phrase.as_unmatched() for phrase in line.aligned_phrases]
    for line in speech_lines:
        selector.assign_tokens(line)
    return lines, selector


def _add_aligned_phrases(
    transcript: TokenizedTranscript, tokens: Sequence[Token], lines: Sequence[ScriptLine]
) -> None:
    """Align the text of all `lines` to `tokens`, and add each phrase to the line it starts in."""
    written_words = [word for line in lines for word in line.words]
    line_offsets = list(accumulate((len(line.words) for line in lines), initial=0))
    for phrase in align_written_words(transcript, tokens, written_words):
        line_index = bisect_right(line_offsets, phrase.written_index) - 1
        lines[line_index].aligned_phrases.append(phrase)


def _split_at_moves(line: ScriptLine) -> Iterator[ScriptLine]:
    """Yield the moved and the unmoved parts of `line` as lines. An annotation is not split."""
    if line.is_annotation:
        yield line
        return
    for _, group in groupby(line.aligned_phrases, lambda phrase: phrase.is_moved):
        phrases = list(group)
        words = [word for phrase in phrases for word in phrase.written_words]
        yield ScriptLine(words, aligned_phrases=phrases)


def _find_displaced_lines(lines: Sequence[ScriptLine]) -> list[ScriptLine]:
    """Return the `lines` that were spoken far from both their neighbors, and not between them."""
    matched_lines = []
    first_indices: list[float] = []
    last_indices = []
    for line in lines:
        if word_indices := line.token_indices:
            matched_lines.append(line)
            first_indices.append(min(word_indices))
            last_indices.append(max(word_indices))
    first_indices.append(inf)

    displaced_lines = []
    for position, line in enumerate(matched_lines):
        previous_index = last_indices[position - 1] if position > 0 else -1
        next_index = first_indices[position + 1]
        if previous_index < first_indices[position] < next_index:
            continue
        distance_before = abs(first_indices[position] - previous_index)
        distance_after = abs(next_index - last_indices[position])
        if min(distance_before, distance_after) > MAX_MATCH_DISTANCE_WORDS:
            displaced_lines.append(line)
    return displaced_lines


def _is_reordered(lines: Sequence[ScriptLine]) -> bool:
    """Return whether any of `lines` has a word that was spoken before the previous line's end."""
    index_lists = filter(None, (line.token_indices for line in lines))
    return any(max(before) > min(after) for before, after in pairwise(index_lists))


def _iter_tokens_in_script_order(
    transcript: TokenizedTranscript, selector: ScriptTakeSelector, lines: Sequence[ScriptLine]
) -> Iterator[Token]:
    """Yield the tokens of `transcript`, with the confidently matched `lines` in the script's order.

    Those lines are the anchors. The words between two anchors may belong to either, so they are
    yielded beside both.
    """
    anchors = [
        range(min(line.token_indices), max(line.token_indices) + 1)
        for line in lines
        if selector.is_confident_match(line)
    ]
    anchored_indices = {index for anchor in anchors for index in anchor}

    def is_unanchored(word_index: int) -> bool:
        return word_index not in anchored_indices

    word_count = len(transcript.tokens)
    for previous_anchor, anchor in pairwise([range(0), *anchors, range(word_count, word_count)]):
        trailing_indices = takewhile(is_unanchored, range(previous_anchor.stop, word_count))
        leading_indices = sorted(takewhile(is_unanchored, reversed(range(anchor.start))))
        for word_index in dict.fromkeys((*trailing_indices, *leading_indices, *anchor)):
            yield transcript.tokens[word_index]

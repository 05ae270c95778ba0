"""Search and replace in the caption text, which omits cut words and has corrected spellings."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

import regex

from tightcut.decisions.plan_editor import PlanEditor
from tightcut.decisions.respelling import iter_respellings
from tightcut.schema.plan import Plan
from tightcut.schema.transcript import iter_spelling_ranges
from tightcut.text.phonetics import compute_phonetic_key
from tightcut.text.search import find_phonetic_matches, search_phrase
from tightcut.text.words import (
    is_sentence_end,
    join_words,
    normalize_word,
    split_normalized_words,
    split_words,
)

# A shorter key matches too much: every short word resembles "um".
_MIN_PHONETIC_KEY_LENGTH = 3
# Captures leading and trailing punctuation. Symbols as in "$5", "5%" and "c++" belong to the word.
_OUTER_PUNCTUATION_PATTERN = regex.compile(r"([^\w$€£¥#@]*).*?([^\w%+#]*)", regex.DOTALL)


class CaptionMatch(NamedTuple):
    """An occurrence of a phrase at `token_range` in `CaptionSearchIndex.tokens`."""

    token_range: range
    is_exact: bool


class CaptionSearchIndex:
    """The caption text of `plan`, as tokens that map back to the plan's words.

    A corrected spelling can cover several words and consist of several tokens, so token indices
    differ from word indices.

    Attributes:
        tokens: The words of the captions in source order, with their punctuation.
    """

    def __init__(self, plan: Plan) -> None:
        self._words = plan.words
        self.tokens: list[str] = []
        self._word_ranges: list[range] = []  # For each token, the words that it stands for.
        split_words_cached = cache(split_words)
        for word_range, text in _iter_caption_texts(plan):
            for token in split_words_cached(text):
                self.tokens.append(token)
                self._word_ranges.append(word_range)

    def get_word_range(self, match: CaptionMatch) -> range:
        """Return the indices of the plan's words that `match` covers."""
        first_word_range = self._word_ranges[match.token_range[0]]
        last_word_range = self._word_ranges[match.token_range[-1]]
        return range(first_word_range.start, last_word_range.stop)

    def find_matches(self, phrase: str) -> list[CaptionMatch]:
        """Return the matches of `phrase`, none of which overlap.

        Exact matches come first, in source order. Prefix, fuzzy and phonetic matches follow, in
        that order. Phonetic matches are searched only if there is no exact or prefix match.
        """
        if not normalize_word(phrase):
            return []
        hits = search_phrase(self.tokens, phrase)
        matches = [CaptionMatch(hit.word_range, is_exact=True) for hit in hits if hit.is_exact]
        prefix_ranges = list(self._iter_prefix_ranges(phrase))
        fuzzy_ranges = [hit.word_range for hit in hits if not hit.is_exact]
        phonetic_ranges = [] if matches or prefix_ranges else self._find_phonetic_ranges(phrase)

        matched_indices = {index for match in matches for index in match.token_range}
        for token_range in (*prefix_ranges, *fuzzy_ranges, *phonetic_ranges):
            if matched_indices.isdisjoint(token_range):
                matches.append(CaptionMatch(token_range, is_exact=False))
                matched_indices.update(token_range)
        return matches

    def replace_matches(
        self, matches: Sequence[CaptionMatch], text: str, plan_editor: PlanEditor
    ) -> None:
        """Respell each of `matches` as `text` in `plan_editor`.

        A match is skipped if one spelling would have to cover words on both sides of a cut.
        """
        tokens = list(self.tokens)
        for match in matches:
            token_slice = slice(match.token_range.start, match.token_range.stop)
            old_tokens = tokens[token_slice]
            # Empty tokens pad the replacement, so that the indices of other matches stay valid.
            padding = [""] * (len(old_tokens) - 1)
            tokens[token_slice] = [self._format_replacement(text, match.token_range), *padding]

            respellings = self._compute_respellings(match, tokens)
            if any(_has_gap(word_indices) for word_indices, _ in respellings):
                tokens[token_slice] = old_tokens
                continue
            plan_editor.set_spelling(self.get_word_range(match), "")
            for word_indices, spelling in respellings:
                plan_editor.set_spelling(range(word_indices[0], word_indices[-1] + 1), spelling)

    def _compute_respellings(
        self, match: CaptionMatch, new_tokens: list[str]
    ) -> list[tuple[list[int], str]]:
        """Return the word indices and spellings that make `match` read as in `new_tokens`."""
        # The match may cover only some tokens of a spelling, and the others must be preserved.
        word_range = self.get_word_range(match)
        start_index = match.token_range.start
        while start_index > 0 and self._word_ranges[start_index - 1].start == word_range.start:
            start_index -= 1
        stop_index = match.token_range.stop
        while (
            stop_index < len(new_tokens) and self._word_ranges[stop_index].stop == word_range.stop
        ):
            stop_index += 1

        word_indices: list[int] = []
        for token_word_range, _ in groupby(self._word_ranges[start_index:stop_index]):
            word_indices.extend(token_word_range)
        transcribed_texts = [self._words[index].text for index in word_indices]
        new_text = join_words(new_tokens[start_index:stop_index])
        return [
            (word_indices[offsets.start : offsets.stop], spelling)
            for offsets, spelling in iter_respellings(transcribed_texts, new_text)
        ]

    def _format_replacement(self, text: str, token_range: range) -> str:
        """Return `text` with the outer punctuation and sentence case of `token_range`."""
        old_text = join_words(self.tokens[token_range.start : token_range.stop])
        punctuation_match = _OUTER_PUNCTUATION_PATTERN.fullmatch(old_text)
        prefix, suffix = punctuation_match.groups() if punctuation_match else ("", "")
        is_sentence_start = token_range.start == 0 or is_sentence_end(
            self.tokens[token_range.start - 1]
        )
        is_capitalized = old_text.removeprefix(prefix)[:1].isupper()
        if is_sentence_start and is_capitalized and text.islower():
            text = text[0].upper() + text[1:]
        return prefix + text.removeprefix(prefix).removesuffix(suffix) + suffix

    def _iter_prefix_ranges(self, phrase: str) -> Iterator[range]:
        """Yield the token ranges that match `phrase` if its last word is taken as a prefix.

        That word may still be being typed, or may occur with an inflectional ending.
        """
        *leading_words, prefix = split_normalized_words(phrase)
        normalized_tokens = list(map(cache(normalize_word), self.tokens))
        for last_index in range(len(leading_words), len(normalized_tokens)):
            if not normalized_tokens[last_index].startswith(prefix):
                continue
            start_index = last_index - len(leading_words)
            if normalized_tokens[start_index:last_index] == leading_words:
                yield range(start_index, last_index + 1)

    def _find_phonetic_ranges(self, phrase: str) -> list[range]:
        """Return the token ranges that are pronounced like `phrase`."""
        if len(compute_phonetic_key(phrase.split())) < _MIN_PHONETIC_KEY_LENGTH:
            return []
        return list(find_phonetic_matches(self.tokens, phrase))


def _iter_caption_texts(plan: Plan) -> Iterator[tuple[range, str]]:
    """Yield the word range and caption text of each kept word or spelling of `plan`.

    A spelling applies only if all of its words are kept.
    """
    words = plan.words
    for word_range in iter_spelling_ranges(words):
        kept_indices = [index for index in word_range if not plan.cut_at(words[index].middle)]
        spelling = words[word_range.start].spelling
        if spelling and len(kept_indices) == len(word_range):
            yield word_range, spelling
        else:
            for index in kept_indices:
                yield range(index, index + 1), words[index].text


def _has_gap(sorted_indices: Sequence[int]) -> bool:
    return sorted_indices[-1] - sorted_indices[0] >= len(sorted_indices)

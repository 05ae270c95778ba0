"""Convert two texts to arrays of token IDs, in which equal tokens have equal IDs.

A token is a word or a part of one: "don't" is "do" and "not", "$5" is "5" and "$", and each Chinese
character is a token. Many rewrites therefore become exact matches.

Boundary i is the position before token i, so a text of n tokens has n + 1 boundaries.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from tightcut.text.language import Language
from tightcut.text.verbalization import (
    CONTRACTIONS,
    CURRENCY_SYMBOLS,
    WORD_SYMBOLS,
    expand_contraction,
)
from tightcut.text.words import (
    UNSPACED_CHARACTER_CLASS,
    classify_punctuation,
    fold_text,
    has_unspaced_script,
    is_sentence_end,
)

IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]

# The cost of starting or ending a cut at each kind of boundary.
SENTENCE_BOUNDARY_COST = 0
ABBREVIATION_BOUNDARY_COST = 1
LONG_PAUSE_BOUNDARY_COST = 1
PHRASE_BOUNDARY_COST = 2
WORD_BOUNDARY_COST = 4
MID_WORD_BOUNDARY_COST = 8

# A longer sentence is treated as text without punctuation.
_MAX_SENTENCE_TOKENS = 80

_LETTERS_REGEX = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[\d{UNSPACED_CHARACTER_CLASS}]]+"
_TOKEN_PATTERN = regex.compile(
    # An optional currency symbol, and a number such as "3.50", "2nd" or "1990s".
    rf"([{CURRENCY_SYMBOLS}]?)(\d+(?:[.,:]\d+)*(?:(?:st|nd|rd|th|'?s)\b)?)"
    # Or else a word with inner apostrophes, one letter of an unspaced script, or one symbol.
    rf"|({_LETTERS_REGEX}(?:'{_LETTERS_REGEX})*"
    rf"|[{UNSPACED_CHARACTER_CLASS}]\p{{M}}*|[{WORD_SYMBOLS}])",
    regex.VERSION1,
)
_THOUSANDS_SEPARATOR_PATTERN = re.compile(r",(?=\d{3})|'")


@dataclass(frozen=True)
class TokenArrays:
    """The tokens of one text, as parallel arrays.

    Attributes:
        words: The words from which the tokens were split.
        word_indices: For each token, the index of its word.
        ids: For each token, its index in the vocabulary.
        boundary_costs: For each boundary, the cost of starting or ending a cut there.
        is_sentence_start: For each boundary, whether a sentence starts there. True at both ends.
        is_phrase_boundary: For each boundary, whether it has punctuation. True at both ends.
        is_filler: For each token, whether it is a filler such as "um".
        is_skippable: For each token, whether it is in a filler, a word fragment, or a stuttered
            word other than the last repetition.
    """

    words: Sequence[str]
    word_indices: IntArray
    ids: IntArray
    boundary_costs: IntArray
    is_sentence_start: BoolArray
    is_phrase_boundary: BoolArray
    is_filler: BoolArray
    is_skippable: BoolArray

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def sentence_indices(self) -> IntArray:
        """For each token, the index of its sentence."""
        return np.cumsum(self.is_sentence_start[:-1]) - 1

    @cached_property
    def is_unpunctuated(self) -> BoolArray:
        """For each token, whether it is in text without sentence punctuation."""
        is_single_sentence = len(self) > 0 and not self.is_sentence_start[1:-1].any()
        if is_single_sentence and not is_sentence_end(self.words[-1]):
            return np.ones(len(self), bool)
        sentence_lengths = np.bincount(self.sentence_indices)
        return (sentence_lengths > _MAX_SENTENCE_TOKENS)[self.sentence_indices]


@dataclass(frozen=True)
class TokenizedTexts:
    """The old and the new text, tokenized with one vocabulary.

    Attributes:
        old: The tokens that were spoken.
        new: The tokens of the edited text.
        token_to_id: The inverse of `vocabulary`.
        vocabulary: For each token ID, its normalized text.
        language: The language of both texts.
        is_low_content: For each token ID, whether it is a stop word, a connective or a filler.
    """

    old: TokenArrays
    new: TokenArrays
    token_to_id: dict[str, int]
    vocabulary: list[str]
    language: Language
    is_low_content: BoolArray

    def get_token_texts(self, tokens: TokenArrays, indices: Iterable[int]) -> list[str]:
        """Return the normalized texts at `indices` of `tokens`, which is `old` or `new`."""
        return [self.vocabulary[tokens.ids[index]] for index in indices]

    def create_vocabulary_mask(self, token_texts: Collection[str]) -> BoolArray:
        """Return for each token ID whether its text is one of `token_texts`."""
        return _create_vocabulary_mask(self.token_to_id, token_texts)

    def create_number_mask(self, min_value: int) -> BoolArray:
        """Return for each token ID whether it is the word for a number of at least `min_value`."""
        return self.create_vocabulary_mask(
            [word for word, value in self.language.cardinals.items() if value >= min_value]
        )


class _WordTable(NamedTuple):
    """The tokens and the properties of each distinct word, in arrays indexed by word ID.

    Attributes:
        vocabulary: For each token ID, its normalized text.
        token_ids: The tokens of all words, concatenated.
        token_offsets: The position in `token_ids` of each word's first token.
        token_counts: The number of tokens of each word, which is 0 for bare punctuation.
        letter_hashes: A hash of each word's tokens, to compare words without their punctuation.
        is_filler: Whether each word is a filler.
        is_fragment: Whether each word ends with a hyphen.
        trailing_boundary_costs: The cost of the boundary after each word.
    """

    vocabulary: list[str]
    token_ids: IntArray
    token_offsets: IntArray
    token_counts: IntArray
    letter_hashes: IntArray
    is_filler: BoolArray
    is_fragment: BoolArray
    trailing_boundary_costs: IntArray


def tokenize_texts(
    old_words: Sequence[str],
    new_words: Sequence[str],
    language: Language,
    pauses: Sequence[float] | None = None,
) -> TokenizedTexts:
    """Tokenize `old_words` and `new_words`, which are in `language`, with one vocabulary.

    `pauses[i]`, from 0 to 1, is the strength of the pause before `old_words[i]`.
    """
    # Python processes each distinct word once, and numpy expands the results to the full texts.
    distinct_words, word_ids = _assign_ids([*old_words, *new_words])
    table = _build_word_table(distinct_words, language)
    token_to_id = dict(zip(table.vocabulary, count()))
    low_content_words = language.low_content_words | language.fillers
    texts = TokenizedTexts(
        old=_build_token_arrays(old_words, word_ids[: len(old_words)], table, pauses),
        new=_build_token_arrays(new_words, word_ids[len(old_words) :], table, pauses=None),
        token_to_id=token_to_id,
        vocabulary=table.vocabulary,
        language=language,
        is_low_content=_create_vocabulary_mask(token_to_id, low_content_words),
    )
    _move_currency_after_multiplier(texts)
    _mark_unspaced_fillers(texts)
    return texts


def _build_word_table(distinct_words: list[str], language: Language) -> _WordTable:
    """Tokenize and classify each of `distinct_words`, which are in `language`."""
    # Words that differ only in case and common punctuation are tokenized once.
    bare_words, bare_ids = _assign_ids([word.lower().rstrip(".,?!…-") for word in distinct_words])
    tokens_by_bare_id: list[Sequence[str]] = []
    for word in bare_words:
        is_single_token = word.isalpha() and word.isascii() and word not in CONTRACTIONS
        tokens_by_bare_id.append((word,) if is_single_token else _tokenize_word(word))

    vocabulary, token_ids = _assign_ids(list(chain.from_iterable(tokens_by_bare_id)))
    token_counts = np.array(list(map(len, tokens_by_bare_id)), np.int64)
    token_offsets = np.cumsum(token_counts) - token_counts
    letters = list(map("".join, tokens_by_bare_id))
    letter_hashes = np.array(list(map(hash, letters)), np.int64)
    is_filler = np.array(list(map(language.fillers.__contains__, letters)), bool)
    last_characters = np.array([word[-1:] for word in distinct_words], "U1")
    return _WordTable(
        vocabulary=vocabulary,
        token_ids=token_ids,
        token_offsets=token_offsets[bare_ids],
        token_counts=token_counts[bare_ids],
        letter_hashes=letter_hashes[bare_ids],
        is_filler=is_filler[bare_ids],
        is_fragment=last_characters == "-",
        trailing_boundary_costs=_compute_trailing_boundary_costs(distinct_words, last_characters),
    )


def _tokenize_word(word: str) -> list[str]:
    """Split the lowercase `word` into normalized tokens. A currency symbol follows its number."""
    if word.isascii() and word.replace("'", "", 1).isalpha():
        return expand_contraction(word.strip("'"))
    tokens: list[str] = []
    for currency_symbol, number, letters in _TOKEN_PATTERN.findall(fold_text(word)):
        if letters:
            tokens += expand_contraction(letters)
        else:
            tokens.append(_THOUSANDS_SEPARATOR_PATTERN.sub("", number))
            if currency_symbol:
                tokens.append(currency_symbol)
    return tokens


def _compute_trailing_boundary_costs(
    words: list[str], last_characters: NDArray[np.str_]
) -> IntArray:
    """Return the cost of the boundary after each of `words`, given their `last_characters`."""
    ends_with_comma = last_characters == ","
    costs = np.where(ends_with_comma, PHRASE_BOUNDARY_COST, WORD_BOUNDARY_COST)
    # Only words with other punctuation need the slower classification in Python.
    other_indices = np.flatnonzero(~np.strings.isalnum(last_characters) & ~ends_with_comma)
    costs[other_indices] = [_get_punctuation_cost(words[index]) for index in other_indices.tolist()]
    return costs


def _get_punctuation_cost(word: str) -> int:
    """Return the cost of the boundary after `word`, according to its punctuation."""
    if is_sentence_end(word):
        return SENTENCE_BOUNDARY_COST
    if word.endswith("."):
        return ABBREVIATION_BOUNDARY_COST
    if classify_punctuation(word):
        return PHRASE_BOUNDARY_COST
    return WORD_BOUNDARY_COST


def _build_token_arrays(
    words: Sequence[str], word_ids: IntArray, table: _WordTable, pauses: Sequence[float] | None
) -> TokenArrays:
    """Expand `words`, whose rows in `table` are `word_ids`, to tokens. `pauses` are optional."""
    token_counts = table.token_counts[word_ids]
    word_stops = np.cumsum(token_counts)
    word_starts = word_stops - token_counts
    word_indices = np.repeat(np.arange(len(word_ids)), token_counts)
    table_shifts = table.token_offsets[word_ids] - word_starts
    token_ids = table.token_ids[table_shifts[word_indices] + np.arange(len(word_indices))]

    # Bare punctuation has the same stop as the preceding word, and the lower cost applies.
    boundary_costs = np.full(len(token_ids) + 1, MID_WORD_BOUNDARY_COST)
    np.minimum.at(boundary_costs, word_stops, table.trailing_boundary_costs[word_ids])
    boundary_costs[[0, -1]] = SENTENCE_BOUNDARY_COST
    # These depend on punctuation alone, so they are computed before pauses lower the costs.
    is_sentence_start = boundary_costs == SENTENCE_BOUNDARY_COST
    is_phrase_boundary = boundary_costs <= PHRASE_BOUNDARY_COST
    if pauses is not None:
        pause_costs = _compute_pause_costs(pauses[: len(words)])
        np.minimum.at(boundary_costs, word_starts[: len(pause_costs)], pause_costs)

    return TokenArrays(
        words=words,
        word_indices=word_indices,
        ids=token_ids,
        boundary_costs=boundary_costs,
        is_sentence_start=is_sentence_start,
        is_phrase_boundary=is_phrase_boundary,
        is_filler=table.is_filler[word_ids][word_indices],
        is_skippable=_find_skippable_words(word_ids, table)[word_indices],
    )


def _compute_pause_costs(pauses: Sequence[float]) -> IntArray:
    """Convert the strengths of `pauses`, from 0 to 1, to boundary costs. NaN counts as 0."""
    strengths = np.clip(np.nan_to_num(np.asarray(pauses, float)), 0, 1)
    costs = WORD_BOUNDARY_COST - (WORD_BOUNDARY_COST - LONG_PAUSE_BOUNDARY_COST) * strengths
    return np.array(np.rint(costs), np.int64)


def _find_skippable_words(word_ids: IntArray, table: _WordTable) -> BoolArray:
    """Return whether each of `word_ids` is a filler, a fragment or a stutter.

    A stutter is a word that equals the next fluent word, unless it ends a sentence.
    """
    is_skippable = (table.is_filler | table.is_fragment)[word_ids]
    fluent_indices = np.flatnonzero(~is_skippable & (table.token_counts > 0)[word_ids])
    hashes = table.letter_hashes[word_ids[fluent_indices]]
    repeated_indices = fluent_indices[:-1][hashes[:-1] == hashes[1:]]
    trailing_costs = table.trailing_boundary_costs[word_ids[repeated_indices]]
    is_skippable[repeated_indices[trailing_costs != SENTENCE_BOUNDARY_COST]] = True
    return is_skippable


def _move_currency_after_multiplier(texts: TokenizedTexts) -> None:
    """Reorder the tokens of "$3 million" in `texts` as they are spoken: "3", "million", "$"."""
    is_currency = texts.create_vocabulary_mask(CURRENCY_SYMBOLS)
    is_multiplier = texts.create_number_mask(min_value=1000)
    for ids in (texts.old.ids, texts.new.ids):
        indices = np.flatnonzero(is_currency[ids[:-1]] & is_multiplier[ids[1:]])
        ids[indices], ids[indices + 1] = ids[indices + 1], ids[indices]


def _mark_unspaced_fillers(texts: TokenizedTexts) -> None:
    """Mark the fillers in `texts` that span several tokens and maybe words, such as えーと."""
    for filler in filter(has_unspaced_script, texts.language.fillers):
        for tokens in (texts.old, texts.new):
            starts = np.arange(len(tokens) - len(filler) + 1)
            for offset, character in enumerate(filler):
                starts = starts[tokens.ids[starts + offset] == texts.token_to_id.get(character)]
            filler_indices = starts[:, None] + np.arange(len(filler))
            tokens.is_filler[filler_indices] = True
            tokens.is_skippable[filler_indices] = True


def _assign_ids(items: list[str]) -> tuple[list[str], IntArray]:
    """Return the distinct `items` in order of first occurrence, and each item's index in them."""
    first_index_by_item: dict[str, int] = {}
    # Mapping `setdefault` keeps the loop in C.
    first_indices = np.fromiter(
        map(first_index_by_item.setdefault, items, count()), np.int64, len(items)
    )
    is_first_occurrence = first_indices == np.arange(len(items))
    ids = (np.cumsum(is_first_occurrence) - 1)[first_indices]
    return list(first_index_by_item), ids


def _create_vocabulary_mask(token_to_id: dict[str, int], token_texts: Collection[str]) -> BoolArray:
    mask = np.zeros(len(token_to_id), bool)
    mask[[token_to_id[text] for text in token_texts if text in token_to_id]] = True
    return mask

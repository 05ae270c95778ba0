"""Find which of the spoken words must be cut so that they match an edited text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from tightcut.alignment.links import WordLink, link_words
from tightcut.alignment.rewrites.equivalence import EquivalenceMatcher, MatchType
from tightcut.alignment.token_alignment import align_tokens
from tightcut.alignment.tokens import BoolArray, IntArray, tokenize_texts
from tightcut.errors import LimitExceededError
from tightcut.support.ranges import find_true_runs
from tightcut.text.language import Language, guess_language
from tightcut.text.synonyms import SynonymSource, load_synonyms
from tightcut.text.words import join_words, split_words

MAX_WORD_COUNT = 2_000_000

# The number of words of each text from which the language is guessed.
_LANGUAGE_SAMPLE_WORDS = 500


class Pair(NamedTuple):
    """A word of the new text, and the spoken words that correspond to it.

    Attributes:
        new: The word of the new text, with its punctuation.
        old: The corresponding words of the old text that are kept, or None if the word was added.
        how: How the two match, such as "exact", "number" or "added". See `MatchType`.
        old_words: The indices of the corresponding words in the old text, or None. Words inside
            this range, such as a filler, may still be cut.
    """

    new: str
    old: str | None
    how: MatchType
    old_words: range | None


class WordAlignment:
    """An alignment in terms of word indices. Each property is computed on first access.

    Attributes:
        old_words: The spoken words, with their punctuation.
        new_words: The words of the edited text.
    """

    def __init__(
        self,
        old_words: Sequence[str],
        new_words: Sequence[str],
        matcher: EquivalenceMatcher,
        pauses: Sequence[float] | None = None,
    ) -> None:
        if max(len(old_words), len(new_words)) > MAX_WORD_COUNT:
            raise LimitExceededError(
                f"A text is over {MAX_WORD_COUNT:,} words, the limit.", hint="Align it in parts."
            )
        self.old_words = old_words
        self.new_words = new_words
        self._matcher = matcher
        self._texts = tokenize_texts(old_words, new_words, matcher.language, pauses)
        self._token_alignment = align_tokens(self._texts, matcher)

    @cached_property
    def dropped_indices(self) -> frozenset[int]:
        """The indices of the old words that must be cut."""
        return frozenset(np.flatnonzero(~self._is_word_kept).tolist())

    @cached_property
    def cut_ranges(self) -> list[range]:
        """The runs of consecutive old words that must be cut, in order."""
        starts, stops = find_true_runs(~self._is_word_kept).T
        return list(map(range, starts.tolist(), stops.tolist()))

    @cached_property
    def moved_ranges(self) -> list[range]:
        """The sorted, disjoint ranges of old words that the new text moves. They are not cut."""
        word_indices = self._texts.old.word_indices
        passage_bounds = []
        for token_range in self._token_alignment.moved_ranges:
            sources = self._token_alignment.source_indices[token_range.start : token_range.stop]
            first_source = sources[sources >= 0][0]
            passage_bounds.append((word_indices[first_source], word_indices[sources.max()] + 1))

        passages: list[range] = []
        for start, stop in sorted(passage_bounds):
            if passages and start <= passages[-1].stop:
                passages[-1] = range(passages[-1].start, max(stop, passages[-1].stop))
            else:
                passages.append(range(start, stop))
        return passages

    @cached_property
    def moved_new_indices(self) -> frozenset[int]:
        """The indices of the new words that are in moved passages."""
        word_indices = self._texts.new.word_indices
        return frozenset(
            word_index
            for token_range in self._token_alignment.moved_ranges
            for word_index in word_indices[token_range.start : token_range.stop].tolist()
        )

    @cached_property
    def lexical_links(self) -> list[WordLink]:
        """All new words in order, in groups, each linked to its old words.

        The match type describes only the wording, so it is never "moved".
        """
        return link_words(self._texts, self._token_alignment, self._matcher)

    @cached_property
    def links(self) -> list[WordLink]:
        """The `lexical_links`, with the match type "moved" for those in moved passages."""
        links = []
        for link in self.lexical_links:
            is_moved = link.old_range and link.new_range.start in self.moved_new_indices
            links.append(link._replace(match_type="moved") if is_moved else link)
        return links

    @cached_property
    def pairs(self) -> list[Pair]:
        """One pair for each new word, in order."""
        pairs = []
        for old_range, new_range, match_type in self.links:
            old_text = self.get_kept_text(old_range) if old_range else None
            for word_index in new_range:
                pairs.append(Pair(self.new_words[word_index], old_text, match_type, old_range))
        return pairs

    def get_kept_text(self, word_range: range) -> str:
        """Return the text of the old words in `word_range` that are not cut."""
        return join_words(
            self.old_words[index] for index in word_range if self._is_word_kept[index]
        )

    @cached_property
    def _is_word_kept(self) -> BoolArray:
        """For each old word, whether any of its tokens is kept.

        Bare punctuation has no tokens, and is kept if the preceding word is.
        """
        word_count = len(self.old_words)
        word_indices = self._texts.old.word_indices
        if len(word_indices) == 0:
            return np.full(word_count, len(self.new_words) > 0)
        has_kept_token = np.zeros(word_count, bool)
        has_kept_token[word_indices[self._token_alignment.is_kept]] = True
        # Punctuation at the start of the text follows the first word that has a token.
        deciding_indices = np.full(word_count, word_indices[0])
        deciding_indices[word_indices] = word_indices
        return has_kept_token[np.maximum.accumulate(deciding_indices)]


@dataclass(frozen=True)
class Alignment:
    """The result of `align`. A span is a pair of character offsets, as in `old[start:end]`.

    Attributes:
        cuts: The sorted, disjoint spans of the old text that must be cut.
        moved: The spans of the old text that the new text has in another position. They are not
            cut.
        words: The same alignment in terms of word indices.
    """

    cuts: list[tuple[int, int]]
    moved: list[tuple[int, int]]
    words: WordAlignment

    @property
    def pairs(self) -> list[Pair]:
        """For each word of the new text in order, its words in the old text and how they match."""
        return self.words.pairs


def align(old: str, new: str, *, synonyms: SynonymSource = None) -> Alignment:
    """Find what must be cut from the spoken text `old` so that it matches the edited text `new`.

    Words that `new` only rewrites, as in "25%" for "twenty five percent", are kept. Words that
    `new` adds are ignored, and passages that it moves are reported but not cut. Where `old` has
    several takes of a phrase, the last complete one is kept. The language is guessed from the
    texts.

    Args:
        old: The verbatim transcript. Its punctuation helps to place cuts at phrase boundaries.
        new: The edited text. Case, accents and punctuation need not match those of `old`.
        synonyms: The path of a synonym file that extends the built-in synonyms.

    Returns:
        The character spans of `old` that are cut or moved, and a pair for each word of `new`.

    Raises:
        TightcutError: A text has more than 2,000,000 words, or the file at `synonyms` cannot be
            read or contains no synonyms.

    Example:
        >>> alignment = align("Um, it grew twenty five percent.", "It grew 25%.")
        >>> alignment.cuts
        [(0, 3)]
        >>> alignment.pairs[-1]
        Pair(new='25%.', old='twenty five percent.', how='number', old_words=range(3, 6))
    """
    old_words = split_words(old)
    word_alignment = align_words(old_words, new, synonyms=synonyms)

    # Splitting discards only whitespace, so the words consist of all other characters, in order.
    character_offsets = np.flatnonzero(~_compute_whitespace_mask(old))
    bare_words = map(str.rstrip, old_words)  # A word keeps the space that ends a Thai phrase.
    word_lengths = np.fromiter(chain([0], map(len, bare_words)), np.int64, len(old_words) + 1)
    word_bounds = np.cumsum(word_lengths)
    return Alignment(
        cuts=_to_character_spans(word_alignment.cut_ranges, word_bounds, character_offsets),
        moved=_to_character_spans(word_alignment.moved_ranges, word_bounds, character_offsets),
        words=word_alignment,
    )


def align_words(
    words: Sequence[str],
    new: str | Sequence[str],
    *,
    synonyms: SynonymSource = None,
    pauses: Sequence[float] | None = None,
    language: Language | None = None,
) -> WordAlignment:
    """Align an edited text with spoken words that are already split.

    Args:
        words: The spoken words, with their punctuation.
        new: The edited text, or its words.
        synonyms: A thesaurus, or the path of a synonym file that extends the built-in synonyms.
        pauses: For each of `words`, the strength of the pause before it, from 0 to 1. A cut costs
            less at a stronger pause.
        language: The language of both texts. By default it is guessed from them.
    """
    new_words = split_words(new) if isinstance(new, str) else new
    if language is None:
        sample = [*words[:_LANGUAGE_SAMPLE_WORDS], *new_words[:_LANGUAGE_SAMPLE_WORDS]]
        language = guess_language(sample)
    matcher = EquivalenceMatcher(language, load_synonyms(synonyms))
    return WordAlignment(words, new_words, matcher, pauses)


def _to_character_spans(
    word_ranges: list[range], word_bounds: IntArray, character_offsets: IntArray
) -> list[tuple[int, int]]:
    """Convert `word_ranges` to spans of character offsets in the text.

    Args:
        word_ranges: Non-empty ranges of word indices.
        word_bounds: For each word boundary, the number of non-whitespace characters before it.
        character_offsets: The offset in the text of each non-whitespace character.
    """
    if not word_ranges:
        return []
    start_bounds = word_bounds[[word_range.start for word_range in word_ranges]]
    stop_bounds = word_bounds[[word_range.stop for word_range in word_ranges]]
    start_offsets = character_offsets[start_bounds]
    end_offsets = character_offsets[stop_bounds - 1] + 1
    return list(zip(start_offsets.tolist(), end_offsets.tolist(), strict=True))


def _compute_whitespace_mask(text: str) -> BoolArray:
    """Return whether each character of `text` is whitespace."""
    code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    is_whitespace: BoolArray = code_points == ord(" ")
    # The general test is slow, so it skips printable ASCII.
    other_indices = np.flatnonzero((code_points < ord(" ")) | (code_points > ord("~")))
    is_whitespace[other_indices] = np.strings.isspace(code_points[other_indices].view("<U1"))
    return is_whitespace

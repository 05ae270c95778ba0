"""A view of one text's tokens for the passes that run in Python, one token at a time."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tightcut.alignment.rewrites.candidates import TokenSequence
from tightcut.alignment.tokens import TokenArrays

MAX_SHORT_SENTENCE_TOKENS = 3

# A `TokenSequence` has a break where the indices of consecutive tokens differ by more than this.
_MAX_UNBROKEN_INDEX_STEP = 3


class TokenLists:
    """`TokenArrays` as a list and as bytes, which Python indexes much faster than numpy arrays.

    `texts` has the normalized text of each token. The other attributes are the masks of the same
    name in `TokenArrays`, with a byte of 0 or 1 for each item.
    """

    def __init__(self, tokens: TokenArrays, vocabulary: list[str]) -> None:
        self.texts: list[str] = np.array(vocabulary, object)[tokens.ids].tolist()
        self.is_sentence_start = tokens.is_sentence_start.tobytes()
        self.is_phrase_boundary = tokens.is_phrase_boundary.tobytes()
        self.is_filler = tokens.is_filler.tobytes()
        self.is_skippable = tokens.is_skippable.tobytes()
        # A comma before a filler does not separate the words around the filler.
        self._has_break_before = (tokens.is_phrase_boundary[:-1] & ~tokens.is_filler).tobytes()

    def get_texts(self, indices: Sequence[int]) -> list[str]:
        """Return the normalized texts of the tokens at `indices`."""
        return [self.texts[index] for index in indices]

    def list_matchable_indices(self, gap: range, max_edge_tokens: int) -> list[int]:
        """Return the tokens that a rewrite may use, within `max_edge_tokens` of an end of `gap`."""
        indices: Sequence[int] = gap
        if len(gap) > 2 * max_edge_tokens:
            indices = [*gap[:max_edge_tokens], *gap[-max_edge_tokens:]]
        return [
            index
            for index in indices
            if not self.is_skippable[index] or self._may_be_intentional(index)
        ]

    def create_sequence(self, indices: list[int]) -> TokenSequence:
        """Return the tokens at the sorted `indices`, of which there must be at least one."""
        has_break_after = [
            self._has_break_before[index + 1] == 1 or next_index - index > _MAX_UNBROKEN_INDEX_STEP
            for index, next_index in pairwise(indices)
        ]
        has_break_after.append(True)
        return TokenSequence(self.get_texts(indices), has_break_after)

    def split_at_sentences(self, gap: range) -> tuple[range, range, range] | None:
        """Split `gap` into the end of a sentence, complete sentences, and the start of a sentence.

        Any of the three may be empty. Return None if no sentence boundary touches `gap`.
        """
        first_start = self.is_sentence_start.find(1, gap.start, gap.stop + 1)
        if first_start < 0:
            return None
        last_start = self.is_sentence_start.rfind(1, gap.start, gap.stop + 1)
        return (
            range(gap.start, first_start),
            range(first_start, last_start),
            range(last_start, gap.stop),
        )

    def is_in_short_sentence(self, index: int) -> bool:
        """Return whether the sentence of token `index` is within `MAX_SHORT_SENTENCE_TOKENS`."""
        start = self.is_sentence_start.rfind(1, 0, index + 1)
        stop = self.is_sentence_start.find(1, index + 1)
        return stop - start <= MAX_SHORT_SENTENCE_TOKENS

    def _may_be_intentional(self, index: int) -> bool:
        """Return whether the skippable token at `index` may be part of a longer expression.

        That is so in "twenty twenty" and "pre- war", but not for a filler or in "con- connect".
        """
        if self.is_filler[index]:
            return False
        if index + 1 == len(self.texts):
            return True
        text = self.texts[index]
        next_text = self.texts[index + 1]
        return next_text == text or not next_text.startswith(text)

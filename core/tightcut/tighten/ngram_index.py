"""An inverted index of n-grams, which provides the seed matches of a search for repeated text.

The searches for distant retakes and for the takes of a script line both look up short n-grams here.
Each has its own rules for turning those matches into candidates.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Self


class NGramIndex:
    """Maps each n-gram to the ascending indices at which it starts."""

    def __init__(self, indexed_ngrams: Iterable[tuple[int, str]]) -> None:
        """Store `indexed_ngrams`, which are (index, n-gram) pairs in ascending order of index."""
        indices_by_ngram = defaultdict(list)
        for index, ngram in indexed_ngrams:
            indices_by_ngram[ngram].append(index)
        self._indices_by_ngram: dict[str, list[int]] = indices_by_ngram

    @classmethod
    def from_symbols(cls, symbols: str, ngram_length: int) -> Self:
        """Return the index of all substrings of `symbols` that have `ngram_length` characters."""
        start_indices = range(len(symbols) - ngram_length + 1)
        return cls(enumerate([symbols[index : index + ngram_length] for index in start_indices]))

    def get_indices(self, ngram: str) -> Sequence[int]:
        """Return all indices at which `ngram` starts. The result is empty if it does not occur."""
        return self._indices_by_ngram.get(ngram, ())

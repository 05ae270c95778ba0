"""Group the words that may be deleted into the passages that check requests ask about."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from itertools import groupby, pairwise

from tightcut.tighten.chat.chunking import TranscriptFormatter
from tightcut.tighten.retakes.selection import Retake
from tightcut.tighten.tokens import Token

MAX_PASSAGE_TOKENS = 600  # In model tokens. A longer passage is checked in parts.


@dataclass(frozen=True, eq=False)
class DeletionCandidate:
    """A passage to check. Instances compare and hash by identity.

    Attributes:
        tokens: The consecutive words that would be deleted. Some may be deleted in any case.
        replacement_range: The word indices of a distant take that may replace them, if any.
    """

    tokens: Sequence[Token]
    replacement_range: range = range(0)


class CandidateBuilder:
    """Creates the candidates for one round of check requests."""

    def __init__(
        self, tokens: Sequence[Token], dropped_indices: Set[int], formatter: TranscriptFormatter
    ) -> None:
        """Prepare to group the transcript's `tokens`, of which `dropped_indices` need no check."""
        self._tokens = tokens
        self._dropped_indices = dropped_indices
        self._formatter = formatter

    def create_candidates(
        self, word_indices: Set[int], replacement_range: range = range(0)
    ) -> list[DeletionCandidate]:
        """Return a candidate with `replacement_range` for each run of `word_indices`.

        Words that are deleted in any case do not end a run, and a run of only those is omitted.
        """
        if not word_indices:
            return []
        dropped_indices = self._dropped_indices
        groups = groupby(
            range(min(word_indices), max(word_indices) + 1),
            lambda index: index in word_indices or index in dropped_indices,
        )
        candidates = []
        for _, group in groups:
            if indices := [index for index in group if index in word_indices]:
                for part in self._split_passage(self._tokens[indices[0] : indices[-1] + 1]):
                    if any(token.index not in dropped_indices for token in part):
                        candidates.append(DeletionCandidate(part, replacement_range))
        return candidates

    def create_retake_candidates(
        self, retakes: Iterable[Retake], excluded_indices: Set[int]
    ) -> list[DeletionCandidate]:
        """Return disjoint candidates for the drops of `retakes`, without `excluded_indices`."""
        used_indices = {*excluded_indices, *self._dropped_indices}
        candidates = []
        for retake in retakes:
            word_indices = set(retake.dropped_range) - used_indices
            candidates += self.create_candidates(word_indices, retake.kept_range)
            used_indices |= word_indices
        return candidates

    def _split_passage(self, tokens: Sequence[Token]) -> list[Sequence[Token]]:
        """Split `tokens` recursively until each part fits in MAX_PASSAGE_TOKENS.

        Each split lies in the middle third, at a sentence end or else at the longest pause.
        """
        third_length = len(tokens) // 3
        if third_length == 0 or self._formatter.count_model_tokens(tokens) <= MAX_PASSAGE_TOKENS:
            return [tokens]
        gap_scores = [
            (previous.sentence_index != token.sentence_index, token.start - previous.end)
            for previous, token in pairwise(tokens)
        ]
        split_index = 1 + max(range(third_length - 1, 2 * third_length), key=gap_scores.__getitem__)
        return self._split_passage(tokens[:split_index]) + self._split_passage(tokens[split_index:])

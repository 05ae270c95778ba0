"""Select and format the speech that a check request shows around its passages."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence, Set
from itertools import accumulate, groupby

from tightcut.support.ranges import group_sorted_indices
from tightcut.tighten.chat.candidates import DeletionCandidate
from tightcut.tighten.chat.chunking import TranscriptFormatter
from tightcut.tighten.tokens import Token, bisect_tokens, get_index_range

# These sizes are in model tokens, on each side of a passage.
_MIN_CONTEXT_TOKENS = 90  # Of the speech that stays.
_MAX_CONTEXT_TOKENS = 1100  # Of all speech, so that the longest passage fits a small context.
_MAX_TAKE_GROWTH_FACTOR = 1.5  # The context allows for a later take that is this much longer.
# Of a longer run of other cuts, only the two ends are shown, so that it hides no take that stays.
_MAX_SHOWN_CUT_TOKENS = 400
_SHOWN_CUT_END_TOKENS = 60
_WINDOW_SEPARATOR = "\n\n…\n\n"


class CheckRequestFormatter:
    """Shows passages in the speech as it was spoken, with all other cuts marked {like this}."""

    def __init__(
        self,
        formatter: TranscriptFormatter,
        tokens: Sequence[Token],
        cut_indices: Set[int],
        filler_indices: Set[int],
    ) -> None:
        """Prepare windows of the transcript's `tokens`, which `formatter` formats.

        `cut_indices` holds all words that are deleted or proposed. Those among them that are in
        `filler_indices` are not worth a mark of their own.
        """
        self._formatter = formatter
        self._tokens = tokens
        self._cut_indices = cut_indices
        self._filler_indices = filler_indices
        self._shown_tokens = list(self._iter_shown_tokens())
        self._offsets = formatter.accumulate_model_tokens(self._shown_tokens)
        kept_counts = (
            0 if token.index in cut_indices else formatter.model_token_counts[token.index]
            for token in self._shown_tokens
        )
        self._kept_offsets = list(accumulate(kept_counts, initial=0.0))

    def count_model_tokens(self, candidates: Sequence[DeletionCandidate]) -> float:
        """Return the size in model tokens of the request for `candidates`."""
        return sum(map(self._formatter.count_model_tokens, self._list_windows(candidates)))

    def format_request(self, candidates: Sequence[DeletionCandidate]) -> str:
        """Return the request text, in which each of `candidates` is marked ⟦like this⟧."""
        candidate_ranges = [get_index_range(candidate.tokens) for candidate in candidates]
        window_texts = []
        for window in self._list_windows(candidates):
            window_range = get_index_range(window)
            marked_ranges = [words for words in candidate_ranges if words.start in window_range]
            other_indices = {index for index in window_range if index in self._cut_indices}
            other_ranges = [
                word_range
                for word_range in group_sorted_indices(other_indices.difference(*marked_ranges))
                if any(index not in self._filler_indices for index in word_range)
            ]
            window_texts.append(self._formatter.format_tokens(window, marked_ranges, other_ranges))
        return _WINDOW_SEPARATOR.join(window_texts)

    def _iter_shown_tokens(self) -> Iterator[Token]:
        """Yield all words, except for those in the middle of a very long run of cuts."""
        for is_cut, group in groupby(self._tokens, lambda token: token.index in self._cut_indices):
            tokens = list(group)
            offsets = self._formatter.accumulate_model_tokens(tokens)
            if is_cut and offsets[-1] > _MAX_SHOWN_CUT_TOKENS:
                start = bisect_left(offsets, _SHOWN_CUT_END_TOKENS)
                stop = bisect_left(offsets, offsets[-1] - _SHOWN_CUT_END_TOKENS)
                del tokens[start:stop]
            yield from tokens

    def _list_windows(self, candidates: Sequence[DeletionCandidate]) -> list[Sequence[Token]]:
        """Return the runs of words that hold `candidates`, their replacements and their context."""
        word_indices: set[int] = set()
        for candidate in candidates:
            word_range = get_index_range(candidate.tokens)
            take_size = self._formatter.count_model_tokens(candidate.tokens)
            word_indices.update(word_range, self._iter_context_indices(word_range, take_size))
            if candidate.replacement_range:
                word_indices.update(self._iter_context_indices(candidate.replacement_range, 0))
        return [self._tokens[run.start : run.stop] for run in group_sorted_indices(word_indices)]

    def _iter_context_indices(self, word_range: range, take_size: float) -> Iterator[int]:
        """Yield the indices of the shown words in and around `word_range`.

        On each side, the words that stay can hold another take of `take_size` model tokens.
        """
        start = bisect_tokens(self._shown_tokens, word_range.start)
        stop = bisect_tokens(self._shown_tokens, word_range.stop)
        before_size = _MIN_CONTEXT_TOKENS + take_size
        after_size = _MIN_CONTEXT_TOKENS + _MAX_TAKE_GROWTH_FACTOR * take_size
        context_start = max(
            bisect_left(self._kept_offsets, self._kept_offsets[start] - before_size),
            bisect_left(self._offsets, self._offsets[start] - _MAX_CONTEXT_TOKENS),
        )
        context_stop = min(
            bisect_right(self._kept_offsets, self._kept_offsets[stop] + after_size),
            bisect_right(self._offsets, self._offsets[stop] + _MAX_CONTEXT_TOKENS),
        )
        for token in self._shown_tokens[context_start:context_stop]:
            yield token.index

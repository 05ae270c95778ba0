"""Find pickups: lines that were recorded again much later and must play in the original's place."""

from bisect import bisect_left
from collections.abc import Collection, Sequence

from tightcut.support.ranges import group_consecutive_indices, group_sorted_indices
from tightcut.tighten.retakes.distant_candidates import MIN_DISTANT_RETAKE_GAP_WORDS
from tightcut.tighten.retakes.selection import Retake
from tightcut.tighten.tokens import Token, TokenizedTranscript, bisect_tokens

_MIN_DROPPED_RATIO = 0.8  # A take counts as cut if this fraction of its words is dropped.


def find_pickups(
    transcript: TokenizedTranscript,
    distant_retakes: Sequence[Retake],
    dropped_indices: Collection[int],
) -> list[Retake]:
    """Return the `distant_retakes` whose later take must move to the position of the earlier one.

    `dropped_indices` holds the words of `transcript` that the edit removes. They must include the
    earlier take and not the later one.
    """
    applied_retakes = [
        retake
        for retake in distant_retakes
        if _is_take_cut(retake.dropped_range, dropped_indices)
        and not _is_take_cut(retake.kept_range, dropped_indices)
    ]
    later_take_indices = {index for retake in applied_retakes for index in retake.kept_range}
    other_kept_tokens = transcript.get_tokens_except({*dropped_indices, *later_take_indices})
    cut_ranges = group_sorted_indices(dropped_indices)

    pickups = []
    for retake in applied_retakes:
        first_token = transcript.tokens[retake.kept_range.start]
        follows_cut = first_token.index - 1 in dropped_indices
        if not (follows_cut or transcript.is_sentence_start(first_token)):
            continue
        gap_start = bisect_tokens(other_kept_tokens, retake.dropped_range.stop)
        gap_stop = bisect_tokens(other_kept_tokens, first_token.index)
        if gap_stop - gap_start < MIN_DISTANT_RETAKE_GAP_WORDS:
            continue

        # If a new take of the whole cut follows at once, the later line is its part or a recap.
        cut_range = _find_last_range_before(cut_ranges, retake.dropped_range.stop)
        cut_tokens = transcript.tokens[cut_range.start : cut_range.stop]
        lookahead_words = len(cut_range) + MIN_DISTANT_RETAKE_GAP_WORDS
        following_tokens = other_kept_tokens[gap_start : gap_start + lookahead_words]
        if not _is_content_repeated(transcript, cut_tokens, following_tokens):
            pickups.append(retake)
    return pickups


def compute_pickup_order(pickups: Sequence[Retake], word_count: int) -> tuple[range, ...]:
    """Return all `word_count` word indices as blocks in play order, or () if nothing moves.

    Each of `pickups` plays directly after the dropped line that it replaces.
    """
    destinations = {
        word_index: pickup.dropped_range[-1]
        for pickup in pickups
        for word_index in pickup.kept_range
    }
    if not destinations:
        return ()
    play_order = sorted(range(word_count), key=lambda index: destinations.get(index, index))
    return tuple(group_consecutive_indices(play_order))


def _is_take_cut(word_range: range, dropped_indices: Collection[int]) -> bool:
    dropped_count = sum(index in dropped_indices for index in word_range)
    return dropped_count / len(word_range) >= _MIN_DROPPED_RATIO


def _find_last_range_before(sorted_ranges: Sequence[range], word_index: int) -> range:
    """Return the last of `sorted_ranges` that starts before `word_index`."""
    range_count = bisect_left(sorted_ranges, word_index, key=lambda word_range: word_range.start)
    return sorted_ranges[range_count - 1]


def _is_content_repeated(
    transcript: TokenizedTranscript, cut_tokens: Sequence[Token], following_tokens: Sequence[Token]
) -> bool:
    """Return whether most informative words of `cut_tokens` occur in `following_tokens`."""
    cut_words = {token.normalized_text for token in cut_tokens if transcript.is_informative(token)}
    missing_words = cut_words - {token.normalized_text for token in following_tokens}
    return 2 * len(missing_words) < len(cut_words)

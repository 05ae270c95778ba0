"""Move each cut between overlapping attempts so that it starts and ends where an attempt starts."""

from collections.abc import Mapping, Sequence

from tightcut.tighten.chat.replacements import is_running_speech
from tightcut.tighten.tokens import Token, TokenizedTranscript, bisect_tokens


def move_cuts_to_attempt_starts(
    transcript: TokenizedTranscript, tokens: Sequence[Token], kept_index_map: Mapping[int, int]
) -> dict[int, int]:
    """Return `kept_index_map` with each restarted phrase taken from its last attempt.

    "no [one no one follows no] one follows" has the same words as "[no one no one follows] no one
    follows", but only the second cut is made of whole attempts, which a check can judge.

    Args:
        transcript: The spoken words.
        tokens: The words that may be kept.
        kept_index_map: For each word of a reply in order, the index of the word that is kept.
    """
    path = [bisect_tokens(tokens, word_index) for word_index in kept_index_map.values()]

    def is_same_word(position: int, other_position: int) -> bool:
        token = tokens[position]
        other = tokens[other_position]
        is_same_speaker = transcript.get_speaker(token) == transcript.get_speaker(other)
        return is_same_speaker and token.normalized_text == other.normalized_text

    def is_phrase_start(position: int) -> bool:
        return position == 0 or not is_running_speech(tokens[position - 1 : position + 1])

    for after in reversed(range(1, len(path))):
        cut_start = path[after - 1] + 1
        cut_stop = path[after]
        if cut_start == cut_stop:
            continue
        shift = 0  # The number of kept words before the cut that its last words repeat.
        while shift < after and is_same_word(path[after - shift - 1], cut_stop - shift - 1):
            shift += 1
        if shift == 0:
            continue
        is_later_copy = shift >= cut_stop - cut_start
        # A cut that ends a sentence may repeat the words before it by chance.
        is_restart = tokens[cut_stop - 1].punctuation != "stop" and (
            is_same_word(cut_start, cut_stop)
            or is_phrase_start(path[after - shift])
            or is_phrase_start(cut_stop - shift)
        )
        if is_later_copy or is_restart:
            path[after - shift : after] = range(cut_stop - shift, cut_stop)
    return {key: tokens[position].index for key, position in zip(kept_index_map, path, strict=True)}

"""Restore echoes: deleted words that look like a retake, but that another speaker repeats."""

from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import chain, groupby, pairwise

from tightcut.schema.edit import CutReason, WordFlag
from tightcut.schema.spans import Span
from tightcut.tighten.offline.fillers import find_fillers
from tightcut.tighten.offline.fragments import find_word_fragments
from tightcut.tighten.offline.repeats import find_repeats
from tightcut.tighten.retakes.boundaries import PhraseBoundaries
from tightcut.tighten.tokens import (
    Token,
    TokenizedTranscript,
    bisect_tokens,
    get_index_range,
    get_normalized_texts,
)

# Returns whether different people speak in two spans of the audio. The earlier span comes first.
DifferentSpeakerPredicate = Callable[[Span, Span], bool]

_MAX_ECHO_DISTANCE_WORDS = 30  # A later repetition is not a response to the first speaker.
# A shorter common phrase counts as a repeat only if it is half of the deleted sentence.
_MIN_REPEAT_WORDS = 3
_ECHO_NOTE = "It seems to be another voice that says this too. Both stay."


def restore_cross_speaker_repeats(
    transcript: TokenizedTranscript,
    drops: Mapping[int, CutReason],
    is_different_speaker: DifferentSpeakerPredicate | None,
) -> tuple[dict[int, CutReason], list[WordFlag]]:
    """Return a copy of `drops` without the echoes, and a flag for each cut that had one.

    Speaker labels in `transcript` decide who speaks. Where they are missing, `is_different_speaker`
    does, if it is given. It is called only for repeats that would be cut.
    """
    filler_indices = {token.index for token in find_fillers(transcript)}
    non_fillers = [
        token
        for token in transcript.tokens
        if token.index not in filler_indices and drops.get(token.index) != "filler"
    ]
    kept_tokens = [token for token in non_fillers if token.index not in drops]
    groups = groupby(non_fillers, lambda token: token.index in drops)
    cuts = [list(group) for is_dropped, group in groups if is_dropped]

    remaining_drops = dict(drops)
    flags = []
    for cut in cuts:
        sentences = _find_sentences_to_restore(
            transcript,
            cut,
            _get_nearby_tokens(cut, kept_tokens),
            is_different_speaker,
            is_content_cut=all(drops[token.index] == "tightened" for token in cut),
        )
        for sentence in sentences:
            for token in sentence:
                del remaining_drops[token.index]
            # The stutters and fillers within a restored sentence are still cut.
            fragments = find_word_fragments(transcript, sentence)
            for token in chain(fragments, *find_repeats(transcript, sentence)):
                remaining_drops[token.index] = "stutter"
            for word_index in get_index_range(sentence):
                if word_index in filler_indices and word_index in remaining_drops:
                    remaining_drops[word_index] = "filler"
        if sentences:
            flags.append(WordFlag(get_index_range(sentences[0]), "echo", _ECHO_NOTE))
    return remaining_drops, flags


def _find_sentences_to_restore(
    transcript: TokenizedTranscript,
    cut: list[Token],
    nearby_tokens: list[Token],
    is_different_speaker: DifferentSpeakerPredicate | None,
    *,
    is_content_cut: bool,
) -> list[list[Token]]:
    """Return the sentences of `cut` to keep, starting with an echo, or [] if it has no echo.

    All are kept except those that their own speaker repeats in the kept `nearby_tokens`. If
    `is_content_cut`, a model deleted the words for their content, and they are an echo only if
    all of them are repeated.
    """
    if is_content_cut:
        sentences = [cut]
    else:
        boundaries = PhraseBoundaries(transcript, cut).sorted_sentence_boundaries
        sentences = [cut[start:stop] for start, stop in pairwise(boundaries)]

    echoes = []
    unrepeated_sentences = []
    # In reverse order, a restored echo becomes the kept take for its speaker's earlier attempts.
    for sentence in reversed(sentences):
        if is_content_cut:
            min_repeat_words = len(sentence)
        else:
            min_repeat_words = min(_MIN_REPEAT_WORDS, (len(sentence) + 1) // 2)
        earlier, later = _find_longest_repeat(sentence, _get_nearby_tokens(sentence, nearby_tokens))
        if len(earlier) < min_repeat_words:
            unrepeated_sentences.append(sentence)
        elif _has_different_speakers(transcript, earlier, later, is_different_speaker):
            echoes.append(sentence)
            nearby_tokens = sorted(nearby_tokens + sentence, key=lambda token: token.index)

    # An echo within a longer deleted aside is a line that someone prompted between takes.
    if sum(map(len, echoes)) < sum(map(len, unrepeated_sentences)):
        return []
    return echoes + unrepeated_sentences


def _has_different_speakers(
    transcript: TokenizedTranscript,
    earlier: Sequence[Token],
    later: Sequence[Token],
    is_different_speaker: DifferentSpeakerPredicate | None,
) -> bool:
    """Compare the speakers of `earlier` and `later` by their labels, or else by their voices."""
    earlier_speaker = transcript.get_speaker(earlier[0])
    later_speaker = transcript.get_speaker(later[0])
    if earlier_speaker is not None and later_speaker is not None:
        return earlier_speaker != later_speaker
    if is_different_speaker is None:
        return False
    return is_different_speaker(_get_time_span(earlier), _get_time_span(later))


def _get_nearby_tokens(dropped_tokens: list[Token], kept_tokens: list[Token]) -> list[Token]:
    """Return the `kept_tokens` that are close enough to `dropped_tokens` to form an echo."""
    word_range = get_index_range(dropped_tokens)
    radius = _MAX_ECHO_DISTANCE_WORDS + len(dropped_tokens)
    start_index = bisect_tokens(kept_tokens, word_range.start - radius)
    stop_index = bisect_tokens(kept_tokens, word_range.stop + radius)
    return kept_tokens[start_index:stop_index]


def _find_longest_repeat(
    dropped_tokens: list[Token], nearby_tokens: list[Token]
) -> tuple[list[Token], list[Token]]:
    """Return both occurrences of the longest phrase in `dropped_tokens` and `nearby_tokens`.

    The earlier occurrence comes first. In a tie, a repeat after `dropped_tokens` wins.
    """
    split_index = bisect_tokens(nearby_tokens, dropped_tokens[0].index)
    repeated_words, following_words = _find_longest_common_phrase(
        dropped_tokens, nearby_tokens[split_index:]
    )
    # The search backward runs on reversed lists, so that it also prefers the nearest match.
    repeating_words, preceding_words = _find_longest_common_phrase(
        dropped_tokens[::-1], nearby_tokens[:split_index][::-1]
    )
    if len(repeated_words) >= len(repeating_words):
        return repeated_words, following_words
    return preceding_words[::-1], repeating_words[::-1]


def _find_longest_common_phrase(
    left_tokens: list[Token], right_tokens: list[Token]
) -> tuple[list[Token], list[Token]]:
    """Return the longest common phrase as a slice of each list. In a tie, the earliest wins."""
    matcher = SequenceMatcher(
        a=get_normalized_texts(left_tokens), b=get_normalized_texts(right_tokens), autojunk=False
    )
    left_index, right_index, length = matcher.find_longest_match()
    left_phrase = left_tokens[left_index : left_index + length]
    right_phrase = right_tokens[right_index : right_index + length]
    return left_phrase, right_phrase


def _get_time_span(tokens: Sequence[Token]) -> Span:
    return Span(tokens[0].start, max(token.end for token in tokens))

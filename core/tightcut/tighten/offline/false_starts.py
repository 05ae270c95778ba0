"""Suggests cutting short false starts: a few words that the speaker retraces in mid-clause."""

from collections.abc import Iterator, Sequence

from rapidfuzz.distance import Prefix

from tightcut.schema.edit import WordFlag
from tightcut.tighten.retakes.selection import FALSE_START_NOTE
from tightcut.tighten.tokens import (
    Token,
    TokenizedTranscript,
    get_index_range,
    get_normalized_texts,
)

_MAX_FALSE_START_WORDS = 5
_MIN_RETRACED_PHRASE_WORDS = 2


def find_possible_false_starts(
    transcript: TokenizedTranscript, tokens: Sequence[Token]
) -> Iterator[WordFlag]:
    """Yield a suggestion for each phrase in `tokens` like the "if I say" of "if I say if I ask".

    About two in three of these are disfluencies, which is too few to cut them unreviewed.
    """
    words = get_normalized_texts(tokens)
    for start_index, word in enumerate(words):
        following_words = words[start_index + 1 : start_index + 1 + _MAX_FALSE_START_WORDS]
        if word not in following_words:
            continue
        restart_index = start_index + 1 + following_words.index(word)
        if start_index > 0 and words[start_index - 1] == words[restart_index - 1]:
            continue  # The repeat starts earlier.
        phrase = tokens[start_index:restart_index]
        next_phrase = tokens[restart_index : restart_index + len(phrase)]
        if _is_false_start(transcript, phrase, next_phrase):
            yield WordFlag(get_index_range(phrase), "suggestion", FALSE_START_NOTE)


def _is_false_start(
    transcript: TokenizedTranscript, phrase: Sequence[Token], next_phrase: Sequence[Token]
) -> bool:
    """Return whether `next_phrase` retraces `phrase`, and changes one word or function words."""
    if phrase[0].turn_index != next_phrase[0].turn_index:
        return False
    if any(token.punctuation for token in phrase):
        return False
    retraced_count = Prefix.similarity(
        get_normalized_texts(phrase), get_normalized_texts(next_phrase)
    )
    changed_tokens = phrase[retraced_count:]
    if not changed_tokens:
        return False
    word_class = transcript.get_word_class(phrase[-1])
    if retraced_count >= _MIN_RETRACED_PHRASE_WORDS:
        return len(changed_tokens) == 1
    # A conjunction joins a series, as in "this and this".
    is_function_word = word_class not in (None, "conjunctions")
    return is_function_word and transcript.count_content_words(changed_tokens) == 0

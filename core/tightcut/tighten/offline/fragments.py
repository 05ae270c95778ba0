"""Detects word fragments: words that the speaker breaks off, as in "con- connect"."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tightcut.schema.edit import WordFlag
from tightcut.text.verbalization import is_symbol_name
from tightcut.tighten.tokens import (
    Token,
    TokenizedTranscript,
    get_index_range,
    get_normalized_texts,
)

_MAX_RETRACED_WORDS = 3  # Words before a fragment that are repeated before the complete word.
_MAX_SHORT_FRAGMENT_LETTERS = 2
_SUSPENDED_HYPHEN_CONJUNCTIONS = ("and", "or", "to", "und", "oder")
_POSSIBLE_FRAGMENT_NOTE = "This may be a broken-off word. It stays."


def find_word_fragments(
    transcript: TokenizedTranscript, tokens: Sequence[Token]
) -> Iterator[Token]:
    """Yield the word fragments among `tokens`, which must contain no fillers.

    A speech recognizer marks only some fragments with a hyphen. The others are inferred from the
    words that follow them. The results are unordered, and may repeat.
    """
    for token in tokens:
        if token.punctuation == "broken" and not _has_suspended_hyphen(transcript, token):
            yield token
    candidate_indices = _find_candidate_indices(transcript, tokens)
    for index in candidate_indices:
        if _is_retraced_fragment(transcript, tokens, index):
            yield tokens[index]
    if transcript.is_punctuated and transcript.language.short_words:
        yield from _find_short_fragments(transcript, tokens, candidate_indices)


def find_possible_fragments(
    transcript: TokenizedTranscript, tokens: Sequence[Token]
) -> Iterator[WordFlag]:
    """Yield a suggestion for each of `tokens` that is like the "r" of "the r the narrow realm".

    The speaker backs up after such a non-word, but goes on with another word. The suggestion
    includes the retraced words.
    """
    if not transcript.language.short_words:
        return
    for index in _find_candidate_indices(transcript, tokens):
        if not _is_non_word(transcript, tokens[index]):
            continue
        for retraced_count in range(1, min(index, _MAX_RETRACED_WORDS) + 1):
            if _is_retraced(tokens, index, retraced_count):
                word_range = get_index_range(tokens[index - retraced_count : index + 1])
                yield WordFlag(word_range, "suggestion", _POSSIBLE_FRAGMENT_NOTE)
                break


def _find_candidate_indices(transcript: TokenizedTranscript, tokens: Sequence[Token]) -> list[int]:
    """Return the indices of the `tokens` that may be fragments although they have no hyphen."""
    return [
        index
        for index, token in enumerate(tokens[:-1])
        if not token.punctuation
        and token.text.isalpha()
        and token.text.islower()
        and token.normalized_text not in transcript.stop_words
    ]


def _is_retraced(tokens: Sequence[Token], index: int, word_count: int) -> bool:
    """Return whether the `word_count` words before `tokens[index]` also follow it."""
    words_before = get_normalized_texts(tokens[index - word_count : index])
    return words_before == get_normalized_texts(tokens[index + 1 : index + 1 + word_count])


def _has_suspended_hyphen(transcript: TokenizedTranscript, token: Token) -> bool:
    """Return whether `token` starts a phrase like "pre- and post-war" or "Ein- und Ausgang"."""
    if token.index + 2 >= len(transcript.tokens):
        return False
    conjunction, compound = transcript.tokens[token.index + 1 : token.index + 3]
    if conjunction.normalized_text not in _SUSPENDED_HYPHEN_CONJUNCTIONS:
        return False
    return transcript.language.code == "de" or "-" in compound.text[:-1]


def _is_retraced_fragment(
    transcript: TokenizedTranscript, tokens: Sequence[Token], index: int
) -> bool:
    """Return whether the speaker backs up and completes `tokens[index]`: "in pr in practice".

    The fluent "the art the artist made" has the same pattern. So if only one word is retraced,
    the fragment must also be a non-word.
    """
    token = tokens[index]
    max_retraced_count = min(index, _MAX_RETRACED_WORDS, len(tokens) - index - 2)
    for retraced_count in range(1, max_retraced_count + 1):
        completion = tokens[index + retraced_count + 1]
        if _is_prefix(token, completion) and _is_retraced(tokens, index, retraced_count):
            return retraced_count > 1 or _is_non_word(transcript, token)
    return False


def _find_short_fragments(
    transcript: TokenizedTranscript, tokens: Sequence[Token], candidate_indices: Sequence[int]
) -> Iterator[Token]:
    """Yield the `tokens` at `candidate_indices` that are like the "b" of "on b business".

    A letter is a name, and is kept, if it also occurs on its own elsewhere, or if it follows a
    number or the name of a symbol.
    """
    non_word_indices = [i for i in candidate_indices if _is_non_word(transcript, tokens[i])]
    completed_indices = {i for i in non_word_indices if _is_prefix(tokens[i], tokens[i + 1])}
    completed_counts = Counter(tokens[index].normalized_text for index in completed_indices)
    standalone_counts = Counter(transcript.normalized_words) - completed_counts
    fragment_indices: set[int] = set()
    # Going backward finds a non-word that directly precedes another fragment.
    for index in reversed(non_word_indices):
        token = tokens[index]
        previous_token = tokens[index - 1]
        is_name = (
            standalone_counts[token.normalized_text] > 1
            or is_symbol_name(previous_token.normalized_text)
            or transcript.is_number(previous_token)
        )
        is_resumed = index in completed_indices or index + 1 in fragment_indices
        is_onset = token.normalized_text in transcript.language.consonant_onsets
        if is_onset or (is_resumed and not is_name):
            fragment_indices.add(index)
            yield token


def _is_non_word(transcript: TokenizedTranscript, token: Token) -> bool:
    """Return whether `token` is a consonant cluster, or a short string that is not a word."""
    text = token.normalized_text
    if text in transcript.language.consonant_onsets:
        return True
    return len(text) <= _MAX_SHORT_FRAGMENT_LETTERS and text not in transcript.language.short_words


def _is_prefix(fragment: Token, completion: Token) -> bool:
    """Return whether `fragment` is a proper prefix of `completion`, in the same speaker turn."""
    return (
        completion.normalized_text.startswith(fragment.normalized_text)
        and completion.normalized_text != fragment.normalized_text
        and fragment.turn_index == completion.turn_index
    )

"""Detects fillers such as "um", and discourse markers such as "you know"."""

import re
from collections.abc import Iterator, Sequence

from tightcut.text.words import has_unspaced_script
from tightcut.tighten.tokens import Token, TokenizedTranscript

_HUM_OR_MILLIMETERS = "mm"
_QUOTED_WORD_PATTERN = re.compile(r"[\"'“‘„«]\w+[,.!?]?[\"'”’“»]")
_MAX_FILLER_TOKENS = 4  # In Chinese and Japanese, one filler may be split into several tokens.
_ACRONYM_CONTEXT_WORDS = 3  # On each side.


def find_fillers(transcript: TokenizedTranscript) -> Iterator[Token]:
    """Yield the tokens of `transcript` that are fillers."""
    idiom_indices = {
        word_index
        for phrase_range in transcript.find_phrase_ranges("meant_sounds", transcript.tokens)
        if _is_uninterrupted_phrase(transcript, phrase_range)
        for word_index in phrase_range
    }
    for word_index, word in enumerate(transcript.normalized_words):
        may_be_filler = (
            word in transcript.fillers or word == _HUM_OR_MILLIMETERS or not word.isascii()
        )
        if may_be_filler and word_index not in idiom_indices:
            yield from _match_filler(transcript, word_index)


def find_discourse_markers(
    transcript: TokenizedTranscript, tokens: Sequence[Token]
) -> Iterator[Token]:
    """Yield the `tokens` of phrases such as "you know" that commas set off from their sentence."""
    for phrase_range in transcript.find_phrase_ranges("padding", tokens):
        phrase = tokens[phrase_range.start : phrase_range.stop]
        if phrase[-1].punctuation != "comma":
            continue
        if transcript.is_sentence_start(phrase[0]) or tokens[phrase_range.start - 1].punctuation:
            yield from phrase


def _match_filler(transcript: TokenizedTranscript, word_index: int) -> Sequence[Token]:
    """Return the tokens of the filler that starts at `word_index`, or none if no filler does."""
    token = transcript.tokens[word_index]
    if has_unspaced_script(token.normalized_text):
        for token_count in range(_MAX_FILLER_TOKENS, 1, -1):
            pieces = transcript.tokens[word_index : word_index + token_count]
            if "".join(piece.normalized_text for piece in pieces) in transcript.fillers:
                return pieces
    if token.normalized_text == _HUM_OR_MILLIMETERS:
        return (token,) if _is_hum(transcript, token) else ()
    if transcript.language.is_filler(token.text) and not _is_used_as_word(transcript, token):
        return (token,)
    return ()


def _is_hum(transcript: TokenizedTranscript, token: Token) -> bool:
    """Return whether the "mm" in `token` is a hum, and not the unit of a measurement."""
    if transcript.is_sentence_start(token):
        return True
    previous_token = transcript.tokens[token.index - 1]
    return bool(previous_token.punctuation) or previous_token.normalized_text in transcript.fillers


def _is_uninterrupted_phrase(transcript: TokenizedTranscript, word_range: range) -> bool:
    """Return whether the two or more words in `word_range` are spoken as one phrase.

    That is not so in "he said, ah, nothing", where commas set the filler off.
    """
    *leading_tokens, last_token = transcript.tokens[word_range.start : word_range.stop]
    if (
        last_token.normalized_text in transcript.fillers
        and leading_tokens[-1].punctuation
        and last_token.punctuation != "stop"
    ):
        return False
    if leading_tokens[0].sentence_index != last_token.sentence_index:
        return False
    return not any(token.punctuation for token in leading_tokens[1:-1])


def _is_used_as_word(transcript: TokenizedTranscript, token: Token) -> bool:
    """Return whether `token`, which is spelled like a filler, has a meaning here.

    It may be a unit ("5 Ah"), a question tag ("good, eh?"), a quotation or an acronym ("the ER").
    """
    previous_token = transcript.tokens[max(0, token.index - 1)]
    is_unit = (
        token.normalized_text in transcript.language.unit_fillers
        and transcript.is_number(previous_token)
        and not previous_token.punctuation
    )
    is_question_tag = token.normalized_text == "eh" and token.text.endswith("?")
    if is_unit or is_question_tag or _QUOTED_WORD_PATTERN.match(token.text):
        return True
    return _is_acronym(transcript, token)


def _is_acronym(transcript: TokenizedTranscript, token: Token) -> bool:
    """Return whether `token` is in uppercase while the text around it is not."""
    if not token.text.isupper() or len(token.normalized_text) <= 1:
        return False
    start_index = max(0, token.index - _ACRONYM_CONTEXT_WORDS)
    context = transcript.tokens[start_index : token.index + _ACRONYM_CONTEXT_WORDS + 1]
    return any(neighbor.text.islower() for neighbor in context)

"""Detects words and phrases that are repeated immediately and exactly."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from tightcut.text.stutter_words import normalize_with_accents
from tightcut.text.verbalization import is_symbol_name
from tightcut.text.words import has_unspaced_script
from tightcut.tighten.tokens import (
    Token,
    TokenizedTranscript,
    encode_as_symbols,
    get_normalized_texts,
)

_MAX_REPEAT_WORDS = 12
_MAX_REPEAT_GAP_S = 3.0  # After a longer pause, the same words are a new remark.
# Without punctuation, any long pause ends a sentence, so a repeat this short may span two.
_MAX_CROSS_SENTENCE_REPEAT_WORDS = 3
_MAX_FUNCTION_WORD_TOKENS = 3  # In Chinese and Japanese, where each character may be a token.
_MIN_STUTTERED_WORD_LETTERS = 3  # Of a content word.
_GRAMMAR_CONTEXT_WORDS = 2  # On each side of a repeat.
_MIN_TAKE_PAUSE_S = 0.5  # Speakers pause between takes. A looping speech recognizer does not.
_MAX_LOOP_PAUSE_COUNT = 2
_CHANT_COPY_COUNT = 20  # A phrase that this many more copies follow is no false start.

# These match the result of `encode_as_symbols`, in which each character is a word.
_LOOP_PATTERN = re.compile(r"(.{2,40}?)\1{5,}", re.DOTALL)
_REPEAT_PATTERN = re.compile(rf"(?=(.{{1,{_MAX_REPEAT_WORDS}}}?)\1)", re.DOTALL)


def find_repetition_loops(transcript: TokenizedTranscript) -> Iterator[range]:
    """Yield the word ranges in which `transcript` has a phrase six or more times without pausing.

    Such a loop is a chant or an error of the speech recognizer, and not a series of takes.
    """
    for match in _LOOP_PATTERN.finditer(encode_as_symbols(transcript.normalized_words)):
        words = transcript.words[match.start() : match.end()]
        pauses_s = (after.start - before.end for before, after in pairwise(words))
        pause_count = sum(pause_s >= _MIN_TAKE_PAUSE_S for pause_s in pauses_s)
        distinct_word_count = len(set(match[1]))
        if distinct_word_count > 1 and pause_count <= _MAX_LOOP_PAUSE_COUNT:
            yield range(match.start(), match.end())


def find_repeats(
    transcript: TokenizedTranscript, tokens: Sequence[Token]
) -> Iterator[Sequence[Token]]:
    """Yield the first copy of each phrase in `tokens` that is repeated at once by mistake."""
    symbols = encode_as_symbols(get_normalized_texts(tokens))
    resume_index = 0
    for match in _REPEAT_PATTERN.finditer(symbols):
        start_index = match.start()
        if start_index < resume_index or not tokens[start_index].normalized_text:
            continue
        for repeat_index in range(start_index + 1, start_index + 1 + _MAX_REPEAT_WORDS):
            is_repeated = symbols.startswith(symbols[start_index:repeat_index], repeat_index)
            if is_repeated and _is_disfluent_repeat(transcript, tokens, start_index, repeat_index):
                yield tokens[start_index:repeat_index]
                resume_index = repeat_index
                break


def _is_disfluent_repeat(
    transcript: TokenizedTranscript, tokens: Sequence[Token], start_index: int, repeat_index: int
) -> bool:
    """Return whether an exact repeat in `tokens` is a disfluency, and not intentional.

    The first copy starts at `start_index`, and the second follows it directly at `repeat_index`.
    """
    word_count = repeat_index - start_index
    first_copy = tokens[start_index:repeat_index]
    second_copy = tokens[repeat_index : repeat_index + word_count]
    if not _is_one_utterance(transcript, first_copy, second_copy):
        return False
    if word_count == 1 and not _has_same_accents(first_copy[0], second_copy[0]):
        return False  # These are two words, as in "que qué" or "a à".
    if (
        all(map(transcript.is_number, first_copy))
        or transcript.is_alphanumeric_sequence(first_copy)
        or _is_grammatical_repeat(transcript, tokens, start_index, repeat_index)
    ):
        return False
    if transcript.has_hesitation_between(first_copy[-1], second_copy[0]):
        return True

    # Speakers stutter on function words. They repeat other words for emphasis: "far, far away".
    if _has_function_word(transcript, first_copy):
        return word_count == 1 or _is_phrase_restart(transcript, tokens, start_index, repeat_index)
    if word_count == 1:
        if _is_stuttered_content_word(transcript, tokens, start_index):
            return True
        return _is_listed_stutter(transcript, tokens, start_index)
    # If the language has no list of function words, only length and punctuation are evidence.
    if transcript.language.parts_of_speech:
        return False
    return word_count > 2 and not second_copy[-1].punctuation


def _has_same_accents(first_token: Token, second_token: Token) -> bool:
    return normalize_with_accents(first_token.text) == normalize_with_accents(second_token.text)


def _is_one_utterance(
    transcript: TokenizedTranscript, first_copy: Sequence[Token], second_copy: Sequence[Token]
) -> bool:
    """Return whether no sentence end, speaker change or long pause divides the two copies."""
    if first_copy[0].turn_index != second_copy[-1].turn_index:
        return False
    may_span_sentences = (
        not transcript.is_punctuated and len(first_copy) <= _MAX_CROSS_SENTENCE_REPEAT_WORDS
    )
    if first_copy[0].sentence_index != second_copy[-1].sentence_index and not may_span_sentences:
        return False
    token_pairs = pairwise([*first_copy, second_copy[0]])
    return max(after.start - before.end for before, after in token_pairs) <= _MAX_REPEAT_GAP_S


def _is_grammatical_repeat(
    transcript: TokenizedTranscript, tokens: Sequence[Token], start_index: int, repeat_index: int
) -> bool:
    """Return whether the copies at `start_index` and `repeat_index` are fluent, like "had had"."""
    if transcript.has_hesitation_between(tokens[repeat_index - 1], tokens[repeat_index]):
        return False
    word_count = repeat_index - start_index
    repeated_token = tokens[repeat_index]
    word = repeated_token.normalized_text
    if word_count == 1 and start_index > 0 and "'" not in word:
        is_spelled_letter = repeated_token.text.isupper() and len(word) == 1 and word != "i"
        if is_spelled_letter:
            return True
        if _may_end_clause(transcript, tokens[start_index], tokens[start_index - 1]):
            return True
    context_start = max(0, start_index - _GRAMMAR_CONTEXT_WORDS)
    context = tokens[context_start : repeat_index + word_count + _GRAMMAR_CONTEXT_WORDS]
    fluent_indices = transcript.find_phrase_indices("doubles", context)
    repeat_offset = repeat_index - context_start
    return repeat_offset - 1 in fluent_indices and repeat_offset in fluent_indices


def _may_end_clause(transcript: TokenizedTranscript, token: Token, previous_token: Token) -> bool:
    """Return whether `token` may end a clause, like the first "it" of "if you like it, it is"."""
    previous_class = transcript.get_word_class(previous_token)
    return (
        bool(transcript.find_phrase_ranges("ambiguous", [token]))
        and not previous_token.punctuation
        and previous_token.index == token.index - 1
        and previous_token.sentence_index == token.sentence_index
        and previous_token.normalized_text != token.normalized_text
        and previous_class != "conjunctions"
        and (previous_class != "auxiliaries" or bool(token.punctuation))
        and not transcript.find_phrase_ranges("openers", [previous_token])
    )


def _has_function_word(transcript: TokenizedTranscript, phrase: Sequence[Token]) -> bool:
    """Return whether `phrase` contains a function word, or starts with one in several tokens."""
    words = get_normalized_texts(phrase)
    if has_unspaced_script(words[0]):
        words += accumulate(words[:_MAX_FUNCTION_WORD_TOKENS])
    return not transcript.language.parts_of_speech.keys().isdisjoint(words)


def _is_stuttered_content_word(
    transcript: TokenizedTranscript, tokens: Sequence[Token], start_index: int
) -> bool:
    """Return whether the content word at `start_index` is doubled by mistake.

    It must occur exactly twice, in mid-sentence and without a comma: "and more more than that".
    """
    repeatable_words = transcript.language.repeatable_words
    if not repeatable_words or not transcript.is_punctuated:
        return False
    first_token, second_token = tokens[start_index : start_index + 2]
    if first_token.punctuation or second_token.punctuation or not second_token.text.islower():
        return False
    word = first_token.normalized_text
    if word in repeatable_words or is_symbol_name(word) or len(word) < _MIN_STUTTERED_WORD_LETTERS:
        return False
    context = tokens[max(0, start_index - 1) : start_index + 3]
    return get_normalized_texts(context).count(word) == 2


def _is_listed_stutter(
    transcript: TokenizedTranscript, tokens: Sequence[Token], start_index: int
) -> bool:
    """Return whether the doubled word at `start_index` is one that fluent speech never doubles."""
    first_token, second_token = tokens[start_index : start_index + 2]
    word = normalize_with_accents(first_token.text)
    if second_token.punctuation == "stop":
        return False
    # A capital inside a sentence marks a name or a letter, as in "de De Vries" or "vitamin A a".
    is_sentence_start = start_index == 0 or transcript.is_sentence_start(first_token)
    first_is_capital, second_is_capital = (
        token.text[:1].isupper() for token in (first_token, second_token)
    )
    if first_is_capital != second_is_capital and not (is_sentence_start and first_is_capital):
        return False
    stutter_words = transcript.stutter_words
    if word in stutter_words.leading:
        return True
    previous_token = tokens[start_index - 1]
    is_clause_start = (
        is_sentence_start
        or bool(previous_token.punctuation)
        or previous_token.text.endswith(" ")  # The end of a Southeast Asian phrase.
    )
    if word in stutter_words.initial:
        return is_clause_start
    # An ambiguous word may end one clause and start the next, unless it is the first of its clause.
    return word in stutter_words.ambiguous and (
        is_clause_start
        or normalize_with_accents(previous_token.text) in stutter_words.leading
        or (transcript.is_punctuated and not first_token.punctuation)
    )


def _is_phrase_restart(
    transcript: TokenizedTranscript, tokens: Sequence[Token], start_index: int, repeat_index: int
) -> bool:
    """Return whether the speaker abandons the phrase at `start_index` and restarts it.

    The phrase has two or more words, and its second copy starts at `repeat_index`.
    """
    word_count = repeat_index - start_index
    stop_index = repeat_index + word_count
    first_copy = tokens[start_index:repeat_index]
    second_copy = tokens[repeat_index:stop_index]
    if word_count == 2 and _is_coordinated_series(transcript, tokens, start_index):
        return False
    if not first_copy[-1].punctuation and any(token.punctuation for token in second_copy[:-1]):
        return False  # The match is a coincidence across two clauses: "all in all, in the end".
    if _is_clause_final_noun_phrase(transcript, tokens, start_index, repeat_index):
        return False
    phrase_words = get_normalized_texts(first_copy)
    next_words = get_normalized_texts(
        tokens[stop_index : stop_index + _CHANT_COPY_COUNT * word_count]
    )
    if next_words == phrase_words * _CHANT_COPY_COUNT:
        return False
    if next_words[:word_count] == phrase_words:
        # Of three or more copies, the last two decide.
        return _is_disfluent_repeat(transcript, tokens, repeat_index, stop_index)
    # A phrase that is complete both times is repeated for emphasis: "It works, it works!"
    last_token = second_copy[-1]
    if last_token.punctuation == "stop":
        return False
    return not (last_token.punctuation and transcript.is_content_word(last_token))


def _is_clause_final_noun_phrase(
    transcript: TokenizedTranscript, tokens: Sequence[Token], start_index: int, stop_index: int
) -> bool:
    """Return whether the `tokens` in the given index range are a noun phrase that ends a clause.

    Its copy then starts the next clause: "the heavens and the earth, the earth was without form".
    """
    last_token = tokens[stop_index - 1]
    return (
        transcript.get_word_class(tokens[start_index]) == "determiners"
        and not transcript.is_sentence_start(tokens[start_index])
        and not tokens[start_index - 1].punctuation
        and last_token.punctuation == "comma"
        and transcript.is_content_word(last_token)
    )


def _is_coordinated_series(
    transcript: TokenizedTranscript, tokens: Sequence[Token], start_index: int
) -> bool:
    """Return whether the two words at `start_index` are like "bigger and bigger and bigger"."""
    word_pair = tokens[start_index : start_index + 2]
    word_classes = {transcript.get_word_class(token) for token in word_pair}
    if word_classes.isdisjoint(("conjunctions", "prepositions")):
        return False
    # The context is both copies of the pair, and one more word on each side.
    context_words = get_normalized_texts(tokens[max(0, start_index - 1) : start_index + 5])
    return any(
        transcript.is_content_word(token) and context_words.count(token.normalized_text) > 2
        for token in word_pair
    )

"""Detects self-corrections, such as "twenty, no wait, forty".

A self-correction consists of the reparandum, which the speaker retracts ("twenty"), an editing
phrase ("no wait") and the repair ("forty"). An editing phrase is explicit if it always marks a
correction, and ambiguous if it has other uses too, like "sorry" and "no".

Throughout this module, `before` and `after` are the tokens on each side of the editing phrase. The
reparandum is a suffix of `before`, and a length of 0 means that there is none.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from tightcut.schema.edit import WordFlag
from tightcut.text.words import has_question_mark
from tightcut.tighten.tokens import (
    Token,
    TokenizedTranscript,
    get_index_range,
    get_normalized_texts,
)

_MAX_REPARANDUM_WORDS = 8
_MAX_QUESTION_WORDS = 40
_MAX_SHORT_PHRASE_WORDS = 4
# The words that a repair may repeat before and after the fact that it replaces: "for" and
# "minutes" in "for ten minutes, no, for five minutes".
_MAX_REPEATED_PREFIX_WORDS = 3
_MAX_REPEATED_SUFFIX_WORDS = 2
_UNCLEAR_CORRECTION_NOTE = (
    "This sounds like a correction, but what it takes back is unclear. It stays."
)

type _SemanticClass = str | int


def find_self_corrections(
    transcript: TokenizedTranscript, tokens: Sequence[Token]
) -> Iterator[Sequence[Token] | WordFlag]:
    """Yield the reparandum and the editing phrase of each self-correction in `tokens`.

    Yield a flag instead where an explicit editing phrase has no identifiable reparandum.
    """
    explicit_indices = transcript.find_phrase_indices("correction", tokens)
    previous_stop_index = 0
    for phrase_range in _find_editing_phrases(transcript, tokens, explicit_indices):
        before, after = _get_context(tokens, phrase_range, previous_stop_index)
        previous_stop_index = phrase_range.stop
        if not before or not after:
            continue
        editing_phrase = tokens[phrase_range.start : phrase_range.stop]
        is_explicit = not explicit_indices.isdisjoint(phrase_range)
        if is_explicit:
            word_count = _measure_explicit_reparandum(transcript, before, after)
        else:
            word_count = _measure_ambiguous_reparandum(transcript, before, editing_phrase, after)

        if word_count > 0:
            start_index = phrase_range.start - word_count
            if not _is_answer_or_denial(transcript, tokens, start_index, phrase_range):
                yield tokens[start_index : phrase_range.stop]
        elif is_explicit and before[-1].punctuation != "stop":
            word_range = get_index_range([before[-1], *editing_phrase])
            yield WordFlag(word_range, "possible correction", _UNCLEAR_CORRECTION_NOTE)


def _find_editing_phrases(
    transcript: TokenizedTranscript, tokens: Sequence[Token], explicit_indices: set[int]
) -> Iterator[range]:
    """Yield the index range in `tokens` of each run of explicit or ambiguous editing phrases.

    A range includes any apology or interjection that leads into the run without punctuation.
    """
    phrase_indices = explicit_indices | transcript.find_phrase_indices("maybe_correction", tokens)
    lead_in_indices = transcript.find_phrase_indices("chatter", tokens)
    lead_in_indices |= transcript.find_phrase_indices("apology", tokens)
    previous_stop_index = 0
    for index in sorted(phrase_indices):
        if index < previous_stop_index:
            continue
        start_index = index
        while (
            start_index - 1 in lead_in_indices
            and start_index - 1 > previous_stop_index
            and not tokens[start_index - 1].punctuation
        ):
            start_index -= 1
        stop_index = index + 1
        while stop_index in phrase_indices:
            stop_index += 1
        yield range(start_index, stop_index)
        previous_stop_index = stop_index


def _get_context(
    tokens: Sequence[Token], phrase_range: range, min_index: int
) -> tuple[list[Token], list[Token]]:
    """Return the same speaker's `tokens` before and after the editing phrase in `phrase_range`.

    The tokens before it are the end of one sentence, and start no earlier than `min_index`.
    """
    turn_index = tokens[phrase_range.start].turn_index
    start_index = max(min_index, phrase_range.start - _MAX_REPARANDUM_WORDS)
    preceding = tokens[start_index : phrase_range.start]
    following = tokens[phrase_range.stop : phrase_range.stop + _MAX_REPARANDUM_WORDS]
    before = [
        token
        for token in preceding
        if token.turn_index == turn_index and token.sentence_index == preceding[-1].sentence_index
    ]
    after = [token for token in following if token.turn_index == turn_index]
    return before, after


def _is_answer_or_denial(
    transcript: TokenizedTranscript, tokens: Sequence[Token], start_index: int, phrase_range: range
) -> bool:
    """Return whether the phrase in `phrase_range` responds to the `tokens` from `start_index`.

    Such a phrase retracts nothing: "Do we need glue? No, actually we need nails", or "They say it
    is ten. Actually no, it is five."
    """
    first_token = tokens[start_index]
    last_token = tokens[phrase_range.start - 1]
    starts_with_pronoun = transcript.get_word_class(first_token) == "pronouns"
    is_embedded_clause = starts_with_pronoun and not transcript.is_sentence_start(first_token)
    has_inversion = (
        is_embedded_clause and transcript.get_word_class(tokens[start_index - 1]) == "auxiliaries"
    )
    is_question = has_inversion or has_question_mark(last_token.text)
    if is_question and not _is_repair_a_question(tokens, phrase_range):
        return True

    ends_sentence = last_token.punctuation == "stop"
    phrase = tokens[phrase_range.start : phrase_range.stop]
    if len(phrase) == 2 and transcript.find_phrase_ranges("contradiction", phrase):
        ends_with_conjunction = transcript.get_word_class(last_token) == "conjunctions"
        return ends_sentence or is_embedded_clause or ends_with_conjunction
    return ends_sentence and is_embedded_clause


def _is_repair_a_question(tokens: Sequence[Token], phrase_range: range) -> bool:
    """Return whether the sentence in `tokens` after `phrase_range` ends with a question mark.

    If its end is out of range, the first word of the editing phrase decides.
    """
    for token in tokens[phrase_range.stop : phrase_range.stop + _MAX_QUESTION_WORDS]:
        if token.punctuation == "stop":
            return has_question_mark(token.text)
    return has_question_mark(tokens[phrase_range.start].text)


def _measure_explicit_reparandum(
    transcript: TokenizedTranscript, before: Sequence[Token], after: Sequence[Token]
) -> int:
    """Return how many words of `before` an explicit editing phrase, such as "no wait", retracts."""
    if word_count := _measure_replaced_fact(transcript, before, after):
        return word_count

    # The repair usually starts with the reparandum's first word, or else with one of its class.
    for word_count, token in enumerate(reversed(before), start=1):
        if token.normalized_text == after[0].normalized_text:
            return word_count
    if before[-1].punctuation == "stop":
        return 0
    if word_class := transcript.get_word_class(after[0]):
        for word_count, token in enumerate(reversed(before), start=1):
            if transcript.get_word_class(token) != word_class:
                continue
            if word_count <= _MAX_SHORT_PHRASE_WORDS or transcript.is_sentence_start(token):
                return word_count
    return 1 if _is_single_word_replacement(transcript, before, after) else 0


def _measure_ambiguous_reparandum(
    transcript: TokenizedTranscript,
    before: Sequence[Token],
    editing_phrase: Sequence[Token],
    after: Sequence[Token],
) -> int:
    """Return how many words of `before` the ambiguous `editing_phrase` retracts.

    The punctuation and the structure of the repair must both indicate a correction.
    """
    last_token = before[-1]
    has_break_before = _has_break_between(transcript, last_token, editing_phrase[0])
    if transcript.is_punctuated and not has_break_before:
        return 0
    # These phrases need a break after them, because they are also ordinary words: "It scored ten.
    # No one knew", and "bake ten minutes, wait five minutes".
    is_negation = editing_phrase[-1].normalized_text in transcript.negations
    needs_break = is_negation or transcript.find_phrase_ranges("ordinary", editing_phrase[-1:])
    if needs_break and not _has_break_between(transcript, editing_phrase[-1], after[0]):
        return 0

    if last_token.punctuation == "stop":
        if has_question_mark(last_token.text) or _classify_fact(transcript, last_token) == "name":
            return 0
        if not transcript.find_phrase_ranges("apology", editing_phrase):
            return 0
        return _measure_replaced_fact(transcript, before, after)
    if editing_phrase[-1].punctuation == "stop":
        return 0
    if word_count := _measure_replaced_fact(transcript, before, after):
        return word_count
    if not has_break_before or transcript.find_phrase_ranges("chatter", editing_phrase):
        return 0
    return _measure_replaced_phrase(transcript, before, after)


def _has_break_between(transcript: TokenizedTranscript, token: Token, next_token: Token) -> bool:
    """Return whether punctuation or a hesitation separates `token` from `next_token`."""
    return bool(token.punctuation) or transcript.has_hesitation_between(token, next_token)


def _is_single_word_replacement(
    transcript: TokenizedTranscript, before: Sequence[Token], after: Sequence[Token]
) -> bool:
    """Return whether `before` ends, and `after` starts, with a single content word."""
    if not transcript.is_content_word(before[-1]) or not transcript.is_content_word(after[0]):
        return False
    if len(before) > 1 and transcript.is_content_word(before[-2]):
        return False
    return bool(after[0].punctuation) or transcript.count_content_words(after[1:2]) == 0


def _measure_replaced_phrase(
    transcript: TokenizedTranscript, before: Sequence[Token], after: Sequence[Token]
) -> int:
    """Return the length of a short phrase that ends `before`, and that `after` replaces.

    Both phrases start with the same determiner or preposition, and the repair is not a clause:
    "take the bus, sorry, the train to Leeds".
    """
    if transcript.get_word_class(after[0]) not in ("determiners", "prepositions"):
        return 0
    for word_count in range(2, min(_MAX_SHORT_PHRASE_WORDS, len(before), len(after)) + 1):
        reparandum = before[-word_count:]
        repair = after[:word_count]
        if reparandum[0].normalized_text != repair[0].normalized_text:
            continue
        if any(token.punctuation for token in (*reparandum[:-1], *repair[:-1])):
            return 0
        return word_count if _is_phrase_end(transcript, after, word_count - 1) else 0
    return 0


def _is_phrase_end(transcript: TokenizedTranscript, tokens: Sequence[Token], index: int) -> bool:
    """Return whether `tokens[index]` is a content word that ends a noun phrase."""
    if not transcript.is_content_word(tokens[index]):
        return False
    if tokens[index].punctuation == "stop":
        return True
    if index + 1 == len(tokens):
        return False
    return transcript.get_word_class(tokens[index + 1]) in ("prepositions", "conjunctions")


def _measure_replaced_fact(
    transcript: TokenizedTranscript, before: Sequence[Token], after: Sequence[Token]
) -> int:
    """Return the length of a suffix of `before` that `after` repeats, except for one fact.

    A fact is a run of words of one semantic class, such as a number or a name.
    """
    for prefix_length in range(min(_MAX_REPEATED_PREFIX_WORDS + 1, len(after))):
        fact_class = _classify_fact(transcript, after[prefix_length])
        if fact_class is None:
            continue
        new_fact = _get_leading_fact(transcript, after[prefix_length:], fact_class)
        new_suffix_start = prefix_length + len(new_fact)
        for suffix_length in range(min(_MAX_REPEATED_SUFFIX_WORDS + 1, len(before))):
            fact_stop = len(before) - suffix_length
            fact_start = _find_fact_start(transcript, before, fact_stop, fact_class)
            if not prefix_length <= fact_start < fact_stop:
                continue
            reparandum_start = fact_start - prefix_length
            new_suffix = after[new_suffix_start : new_suffix_start + suffix_length]
            if (
                not _has_same_words(before[fact_start:fact_stop], new_fact)
                and _has_same_words(before[reparandum_start:fact_start], after[:prefix_length])
                and _has_same_words(before[fact_stop:], new_suffix)
            ):
                return len(before) - reparandum_start
    return 0


def _get_leading_fact(
    transcript: TokenizedTranscript, tokens: Sequence[Token], fact_class: _SemanticClass
) -> list[Token]:
    """Return the longest prefix of `tokens` whose words all belong to `fact_class`."""
    return list(takewhile(lambda token: _classify_fact(transcript, token) == fact_class, tokens))


def _find_fact_start(
    transcript: TokenizedTranscript,
    tokens: Sequence[Token],
    stop_index: int,
    fact_class: _SemanticClass,
) -> int:
    """Return the start of the unpunctuated run of `fact_class` words that ends at `stop_index`."""
    start_index = stop_index
    while start_index > 0 and _classify_fact(transcript, tokens[start_index - 1]) == fact_class:
        start_index -= 1
        if start_index > 0 and tokens[start_index - 1].punctuation:
            break
    return start_index


def _classify_fact(transcript: TokenizedTranscript, token: Token) -> _SemanticClass | None:
    """Return "number", "name" or the index of the language's semantic class that has `token`."""
    if transcript.is_number(token):
        return "number"
    for class_index, class_words in enumerate(transcript.language.semantic_classes):
        if token.normalized_text in class_words:
            return class_index
    if transcript.is_proper_noun(token) and not transcript.language.has_capitalized_nouns:
        return "name"
    return None


def _has_same_words(tokens: Sequence[Token], other_tokens: Sequence[Token]) -> bool:
    """Return whether `tokens` and `other_tokens` have the same normalized texts."""
    return get_normalized_texts(tokens) == get_normalized_texts(other_tokens)

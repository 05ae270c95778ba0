"""Propose scored pairs of an old and a new span within one gap between exact matches."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from rapidfuzz.fuzz import ratio

from tightcut.alignment.rewrites.equivalence import MIN_SIMILARITY_SCORE, EquivalenceMatcher
from tightcut.text.numbers import convert_to_digits
from tightcut.text.similarity import has_same_stem

# The score of each kind of evidence. Similar spellings score from MIN_SIMILARITY_SCORE to 100.
_EQUAL_NUMBER_SCORE = 300
_COMPOUND_SCORE = 200
_SYNONYM_SCORE = 100
_INITIALS_SCORE = 90
_DIFFERENT_NUMBER_SCORE = 85
_SAME_STEM_SCORE = 70

# Among different numbers, the length in tokens only breaks ties.
_DIFFERENT_NUMBER_LENGTH_DIVISOR = 100
# An additional new token is better left out of a pair, since it may have an old token of its own.
_EXTRA_NEW_TOKEN_PENALTY = 8
# A unit that is only in the new span may correspond to an old word that is not a listed unit.
_UNSPOKEN_UNIT_PENALTY = 2

# A gap is wide if the product of its old and new token counts is greater than this.
_MAX_NARROW_GAP_TOKEN_PAIRS = 120
# The longest old span that is compared by spelling with a new span of several tokens.
_MAX_MANY_TO_MANY_OLD_TOKENS = 2
_MAX_NUMBER_TOKENS = 16
_MIN_INITIALISM_LETTERS = 3


class _SpanLimits(NamedTuple):
    """The spans to compare: their lengths, and the similarity of their letters from 0 to 100."""

    max_old_tokens: int
    max_new_tokens: int
    min_spelling_score: int


_NARROW_GAP_LIMITS = _SpanLimits(max_old_tokens=5, max_new_tokens=3, min_spelling_score=40)
# In a wide gap, loose similarity is usually chance.
_WIDE_GAP_LIMITS = _SpanLimits(max_old_tokens=2, max_new_tokens=1, min_spelling_score=70)


class MatchCandidate(NamedTuple):
    """A scored pair of spans of two `TokenSequence` instances.

    The field order defines the ranking: of two equal scores, the later old span is greater.
    """

    score: float
    old_stop: int
    new_stop: int
    old_start: int
    new_start: int


class TokenSequence(NamedTuple):
    """The tokens of one text in a gap that are eligible for a match.

    Attributes:
        texts: The normalized text of each token.
        has_break_after: For each token, whether punctuation or omitted tokens follow it. It is true
            for the last token.
    """

    texts: list[str]
    has_break_after: list[bool]

    def list_spans(self, max_length: int) -> list[tuple[str, int, int]]:
        """Return the letters, start and stop of each unbroken run of up to `max_length` tokens."""
        spans = []
        for start, letters in enumerate(self.texts):
            stop = start + 1
            spans.append((letters, start, stop))
            while stop - start < max_length and not self.has_break_after[stop - 1]:
                letters += self.texts[stop]
                stop += 1
                spans.append((letters, start, stop))
        return spans


def find_candidates(
    old: TokenSequence, new: TokenSequence, matcher: EquivalenceMatcher
) -> list[MatchCandidate]:
    """Return every plausible pair of a span of `old` and a span of `new`, best first.

    The candidates may overlap and cross each other.
    """
    candidates = list(_iter_similar_spans(old, new, matcher))

    low_content_words = matcher.language.low_content_words
    for score, index, start, stop in _iter_compounds(new.texts, old.texts, low_content_words):
        candidates.append(MatchCandidate(score, stop, index + 1, start, index))
    for score, index, start, stop in _iter_compounds(old.texts, new.texts, low_content_words):
        candidates.append(MatchCandidate(score, index + 1, stop, index, start))

    if any(token[0].isdecimal() for token in old.texts + new.texts):
        candidates += _iter_number_pairs(old, new, matcher)
    return sorted(candidates, reverse=True)


def _iter_similar_spans(
    old: TokenSequence, new: TokenSequence, matcher: EquivalenceMatcher
) -> Iterator[MatchCandidate]:
    """Yield the spans of `old` and `new` that are synonyms, or similar in spelling or stem.

    Equal spans are omitted, because the A* search has already chosen not to match them.
    """
    is_wide_gap = len(old.texts) * len(new.texts) > _MAX_NARROW_GAP_TOKEN_PAIRS
    limits = _WIDE_GAP_LIMITS if is_wide_gap else _NARROW_GAP_LIMITS
    max_old_tokens, max_new_tokens, min_spelling_score = limits
    old_spans = old.list_spans(max_old_tokens)
    get_groups = matcher.synonyms.get_groups
    for new_letters, new_start, new_stop in new.list_spans(max_new_tokens):
        new_tokens = new.texts[new_start:new_stop]
        if new_groups := get_groups(new_letters):
            for old_letters, old_start, old_stop in old_spans:
                if old_letters != new_letters and not new_groups.isdisjoint(
                    get_groups(old_letters)
                ):
                    synonym_score = _SYNONYM_SCORE + old_stop - old_start + len(new_tokens)
                    yield MatchCandidate(synonym_score, old_stop, new_stop, old_start, new_start)

        if new_letters in matcher.language.connectives or new_letters[0].isdecimal():
            continue
        max_old_length = max_old_tokens if len(new_tokens) == 1 else _MAX_MANY_TO_MANY_OLD_TOKENS
        for old_letters, old_start, old_stop in old_spans:
            if old_stop - old_start > max_old_length:
                continue
            if not min_spelling_score <= ratio(old_letters, new_letters) < 100:
                continue
            old_tokens = old.texts[old_start:old_stop]
            if score := _score_spans(old_tokens, new_tokens, old_letters, new_letters, matcher):
                yield MatchCandidate(score, old_stop, new_stop, old_start, new_start)


def _score_spans(
    old_tokens: list[str],
    new_tokens: list[str],
    old_letters: str,
    new_letters: str,
    matcher: EquivalenceMatcher,
) -> float:
    """Return the score of two spans with similar spelling, or 0 if they do not match.

    `old_letters` and `new_letters` are the concatenations of `old_tokens` and `new_tokens`.
    """
    is_low_content = matcher.language.low_content_words.issuperset(new_tokens)
    needs_equal_consonants = is_low_content or (
        matcher.has_negation(old_tokens) != matcher.has_negation(new_tokens)
    )
    if needs_equal_consonants and (
        matcher.encode_consonants(old_letters) != matcher.encode_consonants(new_letters)
    ):
        return 0

    score = matcher.score_similarity(old_letters, new_letters)
    if score >= MIN_SIMILARITY_SCORE:
        return score - _EXTRA_NEW_TOKEN_PENALTY * (len(new_tokens) - 1)

    # A long suffix can lower the similarity of two forms of one word.
    is_one_to_one = len(old_tokens) == len(new_tokens) == 1
    may_have_suffix = is_one_to_one and abs(len(old_letters) - len(new_letters)) > 1
    if may_have_suffix and has_same_stem(old_letters, new_letters, matcher.language):
        return _SAME_STEM_SCORE
    return 0


def _iter_compounds(
    tokens: list[str], parts: list[str], low_content_words: frozenset[str]
) -> Iterator[tuple[int, int, int, int]]:
    """Yield each of `tokens` that is the concatenation or the initials of consecutive `parts`.

    Each result is a score, the index in `tokens`, and the start and the stop in `parts`.
    """
    if len(parts) < 2:
        return
    letters = "".join(parts)
    initials = "".join([part[0] for part in parts])
    for index, token in enumerate(tokens):
        if len(token) >= _MIN_INITIALISM_LETTERS and token not in low_content_words:
            start = initials.rfind(token)
            if start >= 0:
                yield _INITIALS_SCORE, index, start, start + len(token)
        if token not in letters:
            continue
        part_offsets = [0, *accumulate(map(len, parts))]
        for start, start_offset in enumerate(part_offsets):
            end_offset = start_offset + len(token)
            # The token must end at the end of a part, and not of its first part.
            if letters.startswith(token, start_offset) and end_offset in part_offsets[start + 2 :]:
                yield _COMPOUND_SCORE, index, start, part_offsets.index(end_offset)


def _iter_number_pairs(
    old: TokenSequence, new: TokenSequence, matcher: EquivalenceMatcher
) -> Iterator[MatchCandidate]:
    """Yield the pairs of a number in `old` and a number in `new`.

    Pairs with equal digits outrank the others, and longer pairs outrank shorter ones.
    """
    old_numbers = list(_iter_number_spans(old, matcher))
    for new_start, new_stop, new_digits in _iter_number_spans(new, matcher):
        new_tokens = new.texts[new_start:new_stop]
        new_unit_count = len(matcher.units.intersection(new_tokens))
        has_new_break = any(new.has_break_after[new_start : new_stop - 1])
        for old_start, old_stop, old_digits in old_numbers:
            old_tokens = old.texts[old_start:old_stop]
            if old_tokens == new_tokens:
                continue
            length_bonus = len(old_tokens) + len(new_tokens)
            if matcher.units.isdisjoint(old_tokens):
                length_bonus -= _UNSPOKEN_UNIT_PENALTY * new_unit_count

            score: float
            if old_digits == new_digits:
                score = _EQUAL_NUMBER_SCORE + length_bonus
            elif has_new_break or any(old.has_break_after[old_start : old_stop - 1]):
                continue
            else:
                score = _DIFFERENT_NUMBER_SCORE + length_bonus / _DIFFERENT_NUMBER_LENGTH_DIVISOR
            yield MatchCandidate(score, old_stop, new_stop, old_start, new_start)


def _iter_number_spans(
    sequence: TokenSequence, matcher: EquivalenceMatcher
) -> Iterator[tuple[int, int, str]]:
    """Yield the start, the stop and the digits of each span of `sequence` that may be a number."""
    tokens = sequence.texts
    language = matcher.language
    for start, (first_token, next_token) in enumerate(pairwise([*tokens, ""])):
        # "A" starts a number only in phrases such as "a dollar" and "a hundred".
        is_counting_article = first_token == "a" and (
            next_token in matcher.units or language.cardinals.get(next_token, 0) >= 100
        )
        is_prefix = is_counting_article or first_token in language.number_prefixes
        if not is_prefix and not matcher.is_numeral(first_token):
            continue

        for stop in range(start + 1, min(start + _MAX_NUMBER_TOKENS, len(tokens)) + 1):
            last_token = tokens[stop - 1]
            if not matcher.can_occur_in_number(last_token):
                break
            if last_token in language.number_connectors and last_token != "oh":
                continue  # Of the connectors, only "oh" for zero can end a number.
            span_tokens = tokens[start:stop]
            if not matcher.has_numeral(span_tokens):
                continue
            yield start, stop, convert_to_digits(span_tokens, language)
            if first_token[0].isdecimal() and sequence.has_break_after[stop - 1]:
                break  # A number in digits does not continue after punctuation.

"""Search spoken words for a phrase: exactly, approximately or phonetically.

The approximate search selects windows of words by TF-IDF, and ranks them by similarity.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import add, itemgetter
from typing import Literal

from rapidfuzz.fuzz import ratio

from tightcut.text.language import Language, guess_language
from tightcut.text.phonetics import compute_phonetic_key
from tightcut.text.similarity import (
    compute_adjusted_similarity,
    compute_word_similarity,
    segment_words,
)
from tightcut.text.synonyms import Synonyms, SynonymSource, load_synonyms
from tightcut.text.words import (
    has_chinese_or_japanese,
    has_southeast_asian_script,
    has_unspaced_script,
    join_words,
    normalize_word,
    split_normalized_words,
)

HIGH_TIER_MIN_SCORE = 0.8
LOW_TIER_MIN_SCORE = 0.6
_MAX_INEXACT_SCORE = 0.99
# Fewer letters than this often occur by chance across two Southeast Asian words.
_MIN_MISSPLIT_LETTERS = 5

_MAX_WINDOW_COUNT = 20
# Limits the window count times the phrase length, so that a long phrase has fewer windows.
_MAX_RANKED_WORDS = 500
# The number of positions that are tried for each end of a window.
_EDGE_CANDIDATE_COUNT = 3

_MIN_PHONETIC_SIMILARITY_PERCENT = 80
_MAX_PHONETIC_MATCH_WORDS = 6

# The index of a word, and the term of the phrase that the word matches.
_TermOccurrence = tuple[int, str]


@dataclass(frozen=True)
class SearchHit:
    """A run of words that matches a phrase.

    Attributes:
        word_range: The indices of the words.
        score: Their similarity to the phrase, from 0 to 1.
        is_exact: Whether they equal the phrase, apart from case, accents, spaces and punctuation.
    """

    word_range: range
    score: float
    is_exact: bool

    @property
    def tier(self) -> Literal["exact", "high", "low"]:
        """The quality of the match, as it is shown to the user."""
        if self.is_exact:
            return "exact"
        return "high" if self.score >= HIGH_TIER_MIN_SCORE else "low"


def search_phrase(
    words: Sequence[str], phrase: str, synonyms: SynonymSource = None
) -> list[SearchHit]:
    """Return the non-overlapping matches of `phrase` in `words`, allowing for `synonyms`.

    All exact matches come first, in order of position. The approximate matches that score at least
    `LOW_TIER_MIN_SCORE` follow, best first.
    """
    synonyms = load_synonyms(synonyms)
    normalized_by_word = {word: normalize_word(word) for word in set(words)}
    normalized_words = [normalized_by_word[word] for word in words]
    hits = [
        SearchHit(word_range, score=1.0, is_exact=True)
        for word_range in _iter_exact_matches(normalized_words, normalize_word(phrase))
    ]
    matched_indices = {index for hit in hits for index in hit.word_range}

    query = segment_words(phrase)
    language = guess_language(words)
    approximate_hits = [
        _select_best_hit(words, candidates, query, synonyms, language)
        for candidates in _iter_candidate_ranges(
            normalized_words, phrase, synonyms, matched_indices
        )
    ]
    approximate_hits.sort(key=lambda hit: (-hit.score, hit.word_range.start))
    for hit in approximate_hits:
        if hit.score >= LOW_TIER_MIN_SCORE and matched_indices.isdisjoint(hit.word_range):
            hits.append(hit)
            matched_indices.update(hit.word_range)
    return hits


def find_phonetic_matches(words: Sequence[str], phrase: str) -> Iterator[range]:
    """Yield each range of `words` that is pronounced like `phrase`.

    The two must have the same first consonant. The ranges may overlap.
    """
    phrase_key = compute_phonetic_key(phrase.split())
    onset = _get_first_consonant(phrase_key)
    for start in range(len(words)):
        max_stop = min(len(words), start + _MAX_PHONETIC_MATCH_WORDS)
        for stop in range(start + 1, max_stop + 1):
            key = compute_phonetic_key(words[start:stop])
            is_similar = ratio(key, phrase_key) >= _MIN_PHONETIC_SIMILARITY_PERCENT
            if is_similar and _get_first_consonant(key) == onset:
                yield range(start, stop)
            if len(key) > len(phrase_key):
                break


def _get_first_consonant(phonetic_key: str) -> str:
    return phonetic_key.lstrip("a")[:1]


def _iter_exact_matches(normalized_words: list[str], phrase_letters: str) -> Iterator[range]:
    """Yield the disjoint ranges of `normalized_words` whose concatenation is `phrase_letters`."""
    if not phrase_letters:
        return
    text = "".join(normalized_words)
    word_offsets = [0, *accumulate(map(len, normalized_words))]
    # Recognizers group Chinese and Japanese characters arbitrarily, so a match may split a word.
    may_start_mid_word = has_chinese_or_japanese(phrase_letters[0])
    may_end_mid_word = has_chinese_or_japanese(phrase_letters[-1])
    # A dictionary can put a Thai word boundary inside a word, above all in an unknown name.
    may_be_missplit = (
        has_southeast_asian_script(phrase_letters) and len(phrase_letters) >= _MIN_MISSPLIT_LETTERS
    )

    start_offset = text.find(phrase_letters)
    while start_offset >= 0:
        end_offset = start_offset + len(phrase_letters)
        start_index = bisect_right(word_offsets, start_offset) - 1
        stop_index = bisect_left(word_offsets, end_offset)
        has_valid_start = may_start_mid_word or word_offsets[start_index] == start_offset
        has_valid_end = may_end_mid_word or word_offsets[stop_index] == end_offset
        is_missplit = may_be_missplit and stop_index - start_index > 1
        if is_missplit or (has_valid_start and has_valid_end):
            yield range(start_index, stop_index)
            start_offset = text.find(phrase_letters, word_offsets[stop_index])
        else:
            start_offset = text.find(phrase_letters, start_offset + 1)


def _select_best_hit(
    words: Sequence[str],
    candidates: list[range],
    query: list[str],
    synonyms: Synonyms,
    language: Language,
) -> SearchHit:
    """Return a hit for the first of the `candidates`, ranges of `words`, that best fits `query`."""
    scored_candidates = (
        (
            _score_words(words[candidate.start : candidate.stop], query, synonyms, language),
            candidate,
        )
        for candidate in candidates
    )
    (score, _), word_range = max(scored_candidates, key=itemgetter(0))
    return SearchHit(word_range, score=min(score, _MAX_INEXACT_SCORE), is_exact=False)


def _score_words(
    words: Sequence[str], query: list[str], synonyms: Synonyms, language: Language
) -> tuple[float, float]:
    """Return the adjusted similarity of `words` to `query`, and the plain one to break ties."""
    segments = segment_words(join_words(words))
    segments = [word for word in segments if word not in language.fillers or word in query]
    if language.stop_words.issuperset(segments) and not language.stop_words.issuperset(query):
        return 0, 0
    adjusted_score = compute_adjusted_similarity(query, segments, synonyms, language)
    # Rounding keeps floating-point error from breaking a tie.
    return round(adjusted_score, 9), compute_word_similarity(query, segments, synonyms)


def _iter_candidate_ranges(
    normalized_words: list[str], phrase: str, synonyms: Synonyms, excluded_indices: set[int]
) -> Iterator[list[range]]:
    """Yield the word ranges to score for each window that has many rare terms of `phrase`.

    The ranges avoid `excluded_indices` unless the window has no such range.
    """
    terms = split_normalized_words(phrase)
    occurrences = _find_term_occurrences(normalized_words, terms, segment_words(phrase), synonyms)
    occurrences = sorted(item for item in occurrences if item[0] not in excluded_indices)
    # A match may be longer than the phrase, by the words that the speaker added.
    window_width = len(terms) + len(terms) // 2 + 2

    selected_starts: list[int] = []
    for _, start, stop in _rank_windows(occurrences, window_width, len(normalized_words)):
        indices = sorted({index for index, _ in occurrences[start:stop]})
        if any(abs(indices[0] - other_start) < len(terms) for other_start in selected_starts):
            continue
        ranges = [
            range(first_index, last_index + 1)
            for first_index in indices[:_EDGE_CANDIDATE_COUNT]
            for last_index in indices[-_EDGE_CANDIDATE_COUNT:]
            if first_index <= last_index
        ]
        allowed_ranges = list(filter(excluded_indices.isdisjoint, ranges))
        yield allowed_ranges or ranges[:1]
        if len(selected_starts) * len(terms) > _MAX_RANKED_WORDS:
            return
        selected_starts.append(indices[0])
        if len(selected_starts) == _MAX_WINDOW_COUNT:
            return


def _rank_windows(
    occurrences: list[_TermOccurrence], window_width: int, word_count: int
) -> list[tuple[float, int, int]]:
    """Rank the windows of `window_width` words that start at each of the sorted `occurrences`.

    A window's weight is the sum of the inverse frequencies, among `word_count` words, of its
    distinct terms.

    Returns:
        The negated weight of each window and its start and stop in `occurrences`, heaviest first.
    """
    frequencies = Counter(term for _, term in occurrences)
    term_weights = {term: math.log(1 + word_count / count) for term, count in frequencies.items()}

    windows = []
    counts_in_window = dict.fromkeys(term_weights, 0)
    window_weight = 0.0
    stop = 0
    for start, (word_index, leaving_term) in enumerate(occurrences):
        while stop < len(occurrences) and occurrences[stop][0] < word_index + window_width:
            entering_term = occurrences[stop][1]
            if counts_in_window[entering_term] == 0:
                window_weight += term_weights[entering_term]
            counts_in_window[entering_term] += 1
            stop += 1
        # Rounding removes the error of the running sum, so that the earlier of equal windows wins.
        windows.append((-round(window_weight, 6), start, stop))
        counts_in_window[leaving_term] -= 1
        if counts_in_window[leaving_term] == 0:
            window_weight -= term_weights[leaving_term]
    return sorted(windows)


def _find_term_occurrences(
    normalized_words: list[str], terms: list[str], query: list[str], synonyms: Synonyms
) -> list[_TermOccurrence]:
    """Return where `normalized_words` contain a term of a phrase or its synonym, in any order.

    `terms` and `query` are the same phrase, split by `split_normalized_words` and `segment_words`.
    """
    all_terms = {*terms, *query}
    terms_by_group = {
        group: term
        for term in (*query, *_concatenate_pairs(query))
        for group in synonyms.get_groups(term)
    }

    def find_matching_terms(word: str) -> list[str]:
        if word in all_terms:
            return [word]
        if terms_by_group:
            common_groups = synonyms.get_groups(word) & terms_by_group.keys()
            if common_groups:
                return [terms_by_group[next(iter(common_groups))]]
        if has_unspaced_script(word):
            return sorted(all_terms.intersection(word))
        return []

    terms_by_word = {
        word: matching_terms
        for word in set(normalized_words)
        if (matching_terms := find_matching_terms(word))
    }
    occurrences = []
    for index, word in enumerate(normalized_words):
        if word in terms_by_word:
            occurrences += [(index, term) for term in terms_by_word[word]]
    if terms_by_group and any(map(has_unspaced_script, terms)):
        # A Chinese or Japanese synonym may have been transcribed as two words.
        pairs = _concatenate_pairs(normalized_words)
        terms_by_pair = {
            pair: find_matching_terms(pair) for pair in set(pairs) if synonyms.get_groups(pair)
        }
        for index, pair in enumerate(pairs):
            for term in terms_by_pair.get(pair, ()):
                occurrences += [(index, term), (index + 1, term)]
    return occurrences


def _concatenate_pairs(words: list[str]) -> list[str]:
    """Return each of `words` but the last, concatenated with its successor."""
    return list(map(add, words, words[1:]))

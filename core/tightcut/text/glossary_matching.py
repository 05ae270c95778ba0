"""Find where a recognizer misspelled the names and terms of a glossary."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from rapidfuzz import fuzz, process

from tightcut.text.glossary import Glossary
from tightcut.text.language import Language
from tightcut.text.phonetics import (
    PhoneticSimilarity,
    compute_phonetic_key,
    compute_phonetic_similarity,
    has_exact_consonants,
    is_exact_homophone,
    strip_key_vowels,
)
from tightcut.text.pinyin import find_homophone_terms
from tightcut.text.vocabulary import Vocabulary, compute_english_rarity
from tightcut.text.words import (
    classify_punctuation,
    concatenate_normalized_words,
    has_unspaced_script,
    is_sentence_end,
    normalize_word,
)

_MAX_MATCH_WORDS = 6

_LEADING_PUNCTUATION = "\"'“‘„«([¿¡"
_TRAILING_PUNCTUATION = "\"'”’“»)].,;:!?…，。、！？ "
# An apostrophe inside a word, other than that of "O'Brien".
_CONTRACTION_PATTERN = re.compile(r"(?<=\w)(?<!\bO)['’]\w")
# A sign that is pronounced, as in "C++", ".NET" and "$5".
_SIGN_PATTERN = re.compile(r"[+#&@*%$€£=]|(?<!\w)\.(?=\w)")
_SIGN_NAMES = {
    "+": ("plus",),
    "#": ("sharp", "hash"),
    "&": ("and", "n", "und", "et", "y", "e", "en"),
    "@": ("at",),
    "*": ("star",),
    ".": ("dot",),
}

# Words of a lower rarity, as `Vocabulary` defines it, are ordinary speech.
_RARE_THRESHOLD = 8
# A recognizer does not misspell a term of a lower rarity, such as "March".
_COMMON_TERM_THRESHOLD = 5
# A set phrase, such as "low key" or "free beer", is ordinary speech however rare its words are.
_MAX_SET_PHRASE_RARITY = 6.75
# "Steven" may stand for "Stephen", but "Monday" not for "Munday", which is far less frequent.
_MAX_NAME_VARIANT_RARITY_INCREASE = 0.5

# A shorter term matches only words with exactly its letters.
_MIN_FUZZY_TERM_LETTERS = 5
_MIN_LONG_TERM_LETTERS = 8

# The spelling score that a homophone needs at `_RARE_THRESHOLD`. It falls as rarity rises, to a
# floor that depends on the length of the term.
_HOMOPHONE_SPELLING_SCORE = 0.82
_SPELLING_SCORE_DROP_PER_RARITY = 0.045
_LONG_TERM_SPELLING_SCORE_FLOOR = 0.55
_SHORT_TERM_SPELLING_SCORE_FLOOR = 0.72
# This is always enough for a homophone that was transcribed as a name.
_NAME_SPELLING_SCORE = 0.72
_MIN_KNOWN_WORDS_SPELLING_SCORE = 0.8  # For words that all exist.
_MIN_SAME_CONSONANTS_SCORE = 0.8
_MIN_MISSPELLING_SCORE = 0.88
_CHINESE_HOMOPHONE_SCORE = 0.9  # A term that was recognized exactly, or a given pair, wins.


class _TermMatch(NamedTuple):
    """A range of words that can be replaced by a glossary term."""

    score: float
    word_range: range
    replacement: str


def find_glossary_terms(
    words: Sequence[str], glossary: Glossary, language: Language
) -> Iterator[tuple[range, str]]:
    """Yield each range of `words` that is a transcription of a term, with its replacement.

    The replacement is the term of `glossary` with the punctuation of the words around it. The
    ranges do not overlap, and the best match comes first.
    """
    matches = list(_iter_term_matches(words, _TermMatcher(glossary, language), language))
    if language.code == "zh":
        homophones = find_homophone_terms(words, glossary, language)
        matches += (_TermMatch(_CHINESE_HOMOPHONE_SCORE, *homophone) for homophone in homophones)
    matches.sort(key=lambda match: (-match.score, -len(match.word_range), match.word_range.start))
    replaced_indices: set[int] = set()
    for _, word_range, replacement in matches:
        if replaced_indices.isdisjoint(word_range):
            replaced_indices.update(word_range)
            yield word_range, replacement


class _TermMatcher:
    """Finds the term of `glossary` that some words in `language` stand for.

    The terms are indexed, so that a lookup compares few of them.

    Attributes:
        find_term: A cached function from words without punctuation, and whether they were
            capitalized as a name, to the score and the text of their best term, or None.
    """

    def __init__(self, glossary: Glossary, language: Language) -> None:
        self._vocabulary = Vocabulary(language)
        self._terms = set(glossary)
        self._terms_by_variant = {
            _create_exact_key(variant.split()): term
            for term, variants in glossary.items()
            for variant in variants
        }
        self._terms_by_exact_key: dict[str, str] = {}
        self._terms_by_consonants: dict[str, list[str]] = defaultdict(list)
        self._long_terms_by_onset: dict[str, dict[str, str]] = defaultdict(dict)
        for term in glossary:
            self._add_term(term)
        self._is_function_word = cache(self._vocabulary.is_function_word)
        self.find_term = cache(self._find_term)

    def _add_term(self, term: str) -> None:
        """Add `term` to the indices. One with a pronounced sign can match only exactly."""
        for spoken_form in _iter_spoken_forms(term):
            self._terms_by_exact_key.setdefault(_create_exact_key(spoken_form.split()), term)
        letters = normalize_word(term)
        is_short = len(letters) < _MIN_FUZZY_TERM_LETTERS
        if is_short or not letters.isascii() or _SIGN_PATTERN.search(term):
            return
        consonants = strip_key_vowels(compute_phonetic_key(term.split()))
        self._terms_by_consonants[consonants].append(term)
        if len(letters) >= _MIN_LONG_TERM_LETTERS:
            self._long_terms_by_onset[consonants[:1]][term] = letters

    def _find_term(self, words: tuple[str, ...], is_name: bool) -> tuple[float, str] | None:
        """Return the score, from 0 to 1, and the text of the term that `words` stand for."""
        text = " ".join(words)
        if text in self._terms:
            return 1, text  # This keeps a similar term from replacing the words.
        exact_key = _create_exact_key(words)
        variant_term = self._terms_by_variant.get(exact_key)
        if variant_term and self._is_replaceable_variant(words):
            return 1, variant_term
        if term := self._terms_by_exact_key.get(exact_key):
            return (1, term) if self._is_exact_transcription(words, term, is_name=is_name) else None
        if _SIGN_PATTERN.search(text) or has_unspaced_script(text):
            return None
        matches = [
            (compute_phonetic_similarity(words, term.split()).mean_score, term)
            for term in self._find_similar_terms(words)
            if self._is_misspelling(words, term, is_name=is_name)
        ]
        return max(matches, default=None)

    def _find_similar_terms(self, words: Sequence[str]) -> set[str]:
        """Return the terms that have the consonants of `words`, or almost all of their letters."""
        consonants = strip_key_vowels(compute_phonetic_key(words))
        terms = set(self._terms_by_consonants.get(consonants, ()))
        # Most phrases start or end with a function word, and this search is the slow one.
        if not self._is_function_word(words[0]) and not self._is_function_word(words[-1]):
            matches = process.extract(
                concatenate_normalized_words(words),
                self._long_terms_by_onset[consonants[:1]],
                scorer=fuzz.ratio,
                score_cutoff=100 * _MIN_MISSPELLING_SCORE,
            )
            terms.update(term for _, _, term in matches)
        return terms

    def _is_replaceable_variant(self, words: Sequence[str]) -> bool:
        """Return whether `words`, which the user gave as a misspelling, may be replaced."""
        negations = self._vocabulary.language.negations
        has_negation = not negations.isdisjoint(map(normalize_word, words))
        return not has_negation and not all(map(self._is_function_word, words))

    def _is_exact_transcription(self, words: Sequence[str], term: str, *, is_name: bool) -> bool:
        """Return whether `words`, which have the letters and signs of `term`, stand for it."""
        text = " ".join(words)
        if term == text.lower() or self._has_extra_function_word(words, term):
            return False
        if term == text.capitalize() and not text.islower() and self._vocabulary.is_known(text):
            return False  # "DOM" is not the name Dom.
        if _SIGN_PATTERN.search(term) and (_SIGN_PATTERN.search(text) or not words[0].islower()):
            return True  # "C sharp" is C#, but "a plus" need not be A+.
        return is_name or self._compute_rarity(words) >= _RARE_THRESHOLD

    def _is_misspelling(self, words: Sequence[str], term: str, *, is_name: bool) -> bool:
        """Return whether the speaker said `term` where the recognizer wrote the similar `words`.

        The more probable `words` are, the more closely they must resemble `term`. `is_name` is
        whether they were capitalized as a name.
        """
        letters = concatenate_normalized_words(words)
        term_letters = normalize_word(term)
        if self._has_extra_function_word(words, term):
            return False
        if _get_digits(letters) != _get_digits(term_letters):
            return False
        if term_letters in map(normalize_word, words):
            return False
        is_long_term = len(term_letters) >= _MIN_LONG_TERM_LETTERS
        are_known = all(map(self._vocabulary.is_known, words))
        # Much resembles a short, plain name. Less resembles a coinage such as "ChatGPT".
        if not is_long_term and term[1:].islower():
            is_phrase = are_known and len(words) > 1
            if is_phrase or not has_exact_consonants(letters, term_letters):
                return False
        is_part = term_letters in letters or letters in term_letters
        rarity = self._compute_rarity(words)
        similarity = compute_phonetic_similarity(words, term.split())
        if rarity < _RARE_THRESHOLD:
            # "Cut me some slack" does not mention Slack, and "Danielle" is not "Daniel".
            is_similar = similarity.spelling_score >= _NAME_SPELLING_SCORE and not is_part
            return is_name and is_similar and _is_name_variant(letters, term_letters)

        if compute_english_rarity([term_letters]) < _COMMON_TERM_THRESHOLD:
            return False
        if are_known and not _is_mishearing_as_known_words(words, term, similarity):
            return False
        if similarity.phonetic_score == 1:
            min_score = _compute_min_homophone_score(
                rarity, is_long_term=is_long_term, is_name=is_name
            )
            return similarity.spelling_score >= min_score
        if is_part:
            return False  # The difference may be a grammatical suffix.
        lower_score = min(similarity.phonetic_score, similarity.spelling_score)
        if similarity.has_same_consonants:
            return lower_score >= _MIN_SAME_CONSONANTS_SCORE and (len(words) > 1 or is_long_term)
        return is_long_term and lower_score >= _MIN_MISSPELLING_SCORE

    def _has_extra_function_word(self, words: Sequence[str], term: str) -> bool:
        """Return whether `words` have a contraction or a function word that `term` lacks."""
        term_words = {
            normalize_word(word)
            for spoken_form in _iter_spoken_forms(term)
            for word in _split_parts(spoken_form)
        }
        return any(
            (self._is_function_word(word) or _CONTRACTION_PATTERN.search(word))
            and (len(term_words) == 1 or normalize_word(word) not in term_words)
            for word in _split_parts(" ".join(words))
        )

    def _compute_rarity(self, words: Sequence[str]) -> float:
        """Return the rarity of `words`. A hyphenated word that is unknown counts as its parts."""
        vocabulary = self._vocabulary
        if len(words) > 1 and (rarity := compute_english_rarity(words)) < _MAX_SET_PHRASE_RARITY:
            return rarity
        return sum(
            vocabulary.get_rarity(part)
            for word in words
            for part in ([word] if vocabulary.is_known(word) else _split_parts(word))
        )


def _iter_term_matches(
    words: Sequence[str], matcher: _TermMatcher, language: Language
) -> Iterator[_TermMatch]:
    """Yield every match of a term of `matcher` in `words`, including overlapping ones."""
    word_parts = list(map(cache(split_punctuation), words))
    bare_words = tuple(bare_word for _, bare_word, _ in word_parts)
    for start in range(len(words)):
        for stop in range(start + 1, min(len(words), start + _MAX_MATCH_WORDS) + 1):
            _, bare_word, suffix = word_parts[stop - 1]
            if not bare_word or bare_word.endswith("-"):
                break  # The speaker broke the word off.
            word_range = range(start, stop)
            is_name = _is_transcribed_as_name(words, word_range, language)
            if match := matcher.find_term(bare_words[start:stop], is_name):
                score, term = match
                prefix, _, _ = word_parts[start]
                # The term may have punctuation of its own, as "Yahoo!" has.
                unique_suffix = suffix.removeprefix(term[-1])
                yield _TermMatch(score, word_range, f"{prefix}{term}{unique_suffix}")
            if suffix:
                break


def _is_mishearing_as_known_words(
    words: Sequence[str], term: str, similarity: PhoneticSimilarity
) -> bool:
    """Return whether `term` is close enough to `words`, which all exist, to replace them.

    "Super base" may be Supabase, but "white hat" is not Whitehead, nor "Sentry" Gentry.
    """
    if similarity.spelling_score < _MIN_KNOWN_WORDS_SPELLING_SCORE:
        return False
    letters = concatenate_normalized_words(words)
    term_letters = normalize_word(term)
    if len(words) == 1:
        return is_exact_homophone(letters, term_letters)
    if compute_english_rarity(words) < _RARE_THRESHOLD:
        return False
    # Many speakers omit the "r" at the end of a word.
    non_rhotic_letters = "".join(normalize_word(word).removesuffix("r") for word in words)
    return any(has_exact_consonants(text, term_letters) for text in (letters, non_rhotic_letters))


def _is_name_variant(name: str, term: str) -> bool:
    """Return whether `term` is another usual spelling of the well-known `name`, both normalized."""
    name_rarity = compute_english_rarity([name])
    max_term_rarity = min(name_rarity + _MAX_NAME_VARIANT_RARITY_INCREASE, _RARE_THRESHOLD)
    return compute_english_rarity([term]) <= max_term_rarity and is_exact_homophone(name, term)


def _iter_spoken_forms(term: str) -> Iterator[str]:
    """Yield `term`, and each form of it that has words for its signs, such as "C sharp"."""
    yield term
    signs = [sign for sign in _SIGN_NAMES if sign in _SIGN_PATTERN.findall(term)]
    if signs:
        for names in product(*map(_SIGN_NAMES.__getitem__, signs)):
            names_by_sign = {sign: f" {name} " for sign, name in zip(signs, names, strict=True)}
            yield term.translate(str.maketrans(names_by_sign))


def _create_exact_key(words: Sequence[str]) -> str:
    """Return the normalized letters of `words`, followed by their pronounced signs."""
    return concatenate_normalized_words(words) + "".join(_SIGN_PATTERN.findall(" ".join(words)))


def _split_parts(text: str) -> list[str]:
    """Split `text` at spaces, hyphens and dots."""
    return text.replace("-", " ").replace(".", " ").split()


def _get_digits(text: str) -> list[str]:
    return list(filter(str.isdigit, text))


def split_punctuation(word: str) -> tuple[str, str, str]:
    """Split `word` into leading punctuation, the bare word, and any "'s" and punctuation after."""
    remainder = word.lstrip(_LEADING_PUNCTUATION)
    bare_word = remainder.rstrip(_TRAILING_PUNCTUATION)
    if bare_word.endswith(("'s", "’s")):
        bare_word = bare_word[:-2]
    return word.removesuffix(remainder), bare_word, remainder.removeprefix(bare_word)


def _is_transcribed_as_name(words: Sequence[str], word_range: range, language: Language) -> bool:
    """Return whether capitalization marks the `words` in `word_range` as a complete name.

    "Cloud" is not a complete name in "Google Cloud".
    """
    if word_range.start == 0 or language.has_capitalized_nouns:
        return False
    previous_word = words[word_range.start - 1]
    edge_words = (words[word_range[0]], words[word_range[-1]])
    if is_sentence_end(previous_word) or not all(map(_is_capitalized, edge_words)):
        return False
    if _is_capitalized(previous_word) and not classify_punctuation(previous_word):
        return False
    if word_range.stop == len(words) or classify_punctuation(words[word_range[-1]]):
        return True
    return not _is_capitalized(words[word_range.stop])


def _is_capitalized(word: str) -> bool:
    return word[:1].isupper()


def _compute_min_homophone_score(rarity: float, *, is_long_term: bool, is_name: bool) -> float:
    """Return the spelling score that words of `rarity` need if they are pronounced like a term."""
    floor = _LONG_TERM_SPELLING_SCORE_FLOOR if is_long_term else _SHORT_TERM_SPELLING_SCORE_FLOOR
    drop = _SPELLING_SCORE_DROP_PER_RARITY * (rarity - _RARE_THRESHOLD)
    min_score = max(floor, _HOMOPHONE_SPELLING_SCORE - drop)
    return min(min_score, _NAME_SPELLING_SCORE) if is_name else min_score

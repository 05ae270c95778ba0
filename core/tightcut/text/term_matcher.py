"""Finds the words of some passages in other texts, however those split, inflect or spell them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, pairwise

import regex

from tightcut.text.language import Language
from tightcut.text.phonetics import compute_phonetic_key, compute_phonetic_similarity
from tightcut.text.similarity import segment_words
from tightcut.text.words import (
    UNSPACED_CHARACTER_CLASS,
    has_unspaced_script,
    join_words,
    normalize_word,
    split_words,
)

MAX_PHRASE_WORDS = 4  # A passage of at most this length is a name or a term, and not a sentence.

_MIN_TERM_LENGTH = 2
# Shorter terms start or end unrelated words, and shorter keys are shared by unrelated names.
_MIN_STEM_LENGTH = 5
_MIN_PHONETIC_KEY_LENGTH = 4
_MIN_SIMILARITY = 0.7  # From 0 to 1, for two spellings of the same speech.

# The unit of comparison: one character of an unspaced script, or a run of other letters or digits.
_ATOM_PATTERN = regex.compile(
    rf"[{UNSPACED_CHARACTER_CLASS}]|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED_CHARACTER_CLASS}]]+",
    regex.VERSION1,
)
# Japanese writes names and loanwords in katakana, and grammar in hiragana.
_KATAKANA_WORD_PATTERN = regex.compile(r"[\p{Katakana}ー]+")
_KANA_OR_APOSTROPHE_PATTERN = regex.compile(r"[\p{Hiragana}\p{Katakana}ー'’]")


class TermMatcher:
    """Finds the terms of `passages`, except those that `public_text` contains too.

    A term is a word that has content in `language`, or the whole of a short passage.
    """

    def __init__(self, passages: Iterable[str], public_text: str, language: Language) -> None:
        self._terms: set[str] = set()
        self._compounds: set[str] = set()  # Pairs of words, which another text may write as one.
        self._names_by_key: dict[str, str] = {}
        for passage in passages:
            self._add_passage(passage, language)
        self._max_term_length = max(map(len, self._terms), default=0)

        public_atoms = _split_into_atoms(public_text) if self._terms else []
        self._public_letters = "".join(public_atoms)
        self._public_boundaries = {0, *accumulate(map(len, public_atoms))}
        self._is_public = cache(self._search_public_text)

    def iter_matches(self, text: str) -> Iterator[slice]:
        """Yield the characters of each term in `text`, in order and without overlaps."""
        if not self._terms:
            return
        matches = list(_ATOM_PATTERN.finditer(text))
        atoms = [normalize_word(match[0]) for match in matches]
        index = 0
        while index < len(atoms):
            atom_count = self._count_term_atoms(atoms, index)
            if not atom_count and self._is_variant(atoms[index], matches[index][0].istitle()):
                atom_count = 1
            if atom_count:
                yield slice(matches[index].start(), matches[index + atom_count - 1].end())
            index += max(1, atom_count)

    def _add_passage(self, passage: str, language: Language) -> None:
        content_words = _list_content_words(passage, language)
        if not content_words:
            return
        self._terms.update(content_words)
        atoms = _split_into_atoms(passage)
        self._compounds.update(first + second for first, second in pairwise(atoms))
        if is_phrase(passage):
            self._terms.add("".join(atoms))
        for name in filter(str.istitle, _ATOM_PATTERN.findall(passage)):
            key = compute_phonetic_key([name])
            if len(key) >= _MIN_PHONETIC_KEY_LENGTH and normalize_word(name) in self._terms:
                self._names_by_key[key] = normalize_word(name)

    def _count_term_atoms(self, atoms: Sequence[str], start_index: int) -> int:
        """Return the length of the longest term that starts at `start_index` in `atoms`, or 0."""
        atom_count = 0
        letters = ""
        for index in range(start_index, len(atoms)):
            letters += atoms[index]
            if len(letters) > self._max_term_length:
                break
            if letters in self._terms and not self._is_public(letters):
                atom_count = index + 1 - start_index
        return atom_count

    def _is_variant(self, atom: str, is_capitalized: bool) -> bool:
        """Return whether `atom` is a compound or an inflection of a term, or sounds like a name."""
        stems = [
            stem
            for length in range(_MIN_STEM_LENGTH, min(len(atom), self._max_term_length + 1))
            for stem in (atom[:length], atom[-length:])
        ]
        origins = list(self._terms.intersection(stems))
        if atom in self._compounds and len(atom) >= _MIN_STEM_LENGTH:
            origins.append(atom)
        if is_capitalized and (name := self._names_by_key.get(compute_phonetic_key([atom]))):
            origins.append(name)
        has_private_origin = any(not self._is_public(origin) for origin in origins)
        return has_private_origin and not self._is_public(atom)

    def _search_public_text(self, letters: str) -> bool:
        """Return whether consecutive whole words of the public text spell `letters`."""
        offset = self._public_letters.find(letters)
        while offset >= 0:
            if self._public_boundaries.issuperset((offset, offset + len(letters))):
                return True
            offset = self._public_letters.find(letters, offset + 1)
        return False


def is_phrase(passage: str) -> bool:
    """Return whether `passage` has at most MAX_PHRASE_WORDS words."""
    return len(segment_words(_KATAKANA_WORD_PATTERN.sub(" word ", passage))) <= MAX_PHRASE_WORDS


def has_content(word: str, language: Language) -> bool:
    """Return whether `word` is neither punctuation nor a filler or stop word of `language`."""
    normalized = normalize_word(word)
    is_function_word = normalized in language.low_content_words or normalized in language.fillers
    return bool(normalized) and not is_function_word


def is_same_speech(words: Sequence[str], other_words: Sequence[str]) -> bool:
    """Return whether `words` and `other_words` are spelled or pronounced nearly alike."""
    similarity = compute_phonetic_similarity(words, other_words)
    return max(similarity.phonetic_score, similarity.spelling_score) >= _MIN_SIMILARITY


def _list_content_words(passage: str, language: Language) -> list[str]:
    """Return the normalized words of `passage` that have content, without any "'s"."""
    # This comes first, because "don't" is split at its apostrophe below.
    passage = join_words(
        word
        for word in split_words(passage)
        if has_unspaced_script(word) or not _is_function_word(word, language)
    )
    words = [
        *segment_words(_KANA_OR_APOSTROPHE_PATTERN.sub(" ", passage)),
        *_KATAKANA_WORD_PATTERN.findall(passage),
    ]
    terms = [
        "".join(_split_into_atoms(word)) for word in words if not _is_function_word(word, language)
    ]
    return [term for term in terms if len(term) >= _MIN_TERM_LENGTH]


def _is_function_word(word: str, language: Language) -> bool:
    """Return whether `word` tells nothing by itself, as is true of a negation too."""
    return not has_content(word, language) or normalize_word(word) in language.negations


def _split_into_atoms(text: str) -> list[str]:
    return [normalize_word(atom) for atom in _ATOM_PATTERN.findall(text)]

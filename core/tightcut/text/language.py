"""Load the word lists of a language, and guess the language of a text.

The lists are in the package `tightcut_templates`, where languages/en.toml documents each key.
"""

import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from importlib.resources import files
from itertools import islice
from typing import Any, Literal

import regex

from tightcut.text.language_codes import parse_language_code
from tightcut.text.words import (
    UNSPACED_CHARACTER_CLASS,
    fold_text,
    has_chinese_or_japanese,
    has_kana,
    normalize_word,
)

# The keys of the table [phrases] in a language file.
PhraseKind = Literal[
    "retake",
    "apology",
    "chatter",
    "emphasis",
    "correction",
    "maybe_correction",
    "padding",
    "doubles",
    "ambiguous",
    "openers",
    "ordinary",
    "contradiction",
    "meant_sounds",
]

SUPPORTED_LANGUAGE_CODES = ("en", "de", "fr", "es", "pt", "it", "nl", "ru", "ko", "zh", "ja")
UNKNOWN_LANGUAGE_CODE = "und"

# Speakers of these languages mix in English, so the common English words are added to their lists.
_CODES_WITH_ENGLISH_WORDS = ("zh", "ja", "ko")
_PART_OF_SPEECH_KEYS = ("pronouns", "determiners", "prepositions", "conjunctions", "auxiliaries")
# Fillers that are not a word in any language that we know of, unlike "um", "er" and "eh".
_UNIVERSAL_FILLERS = frozenset(["uh", "uhh", "uhm", "ehm", "hm", "hmm", "mmm"])

# The lists whose words vote for their language.
_VOTING_KEYS = ("fillers", "hedges", "negations", "glue", "stop", "numbers", "units")
_MAX_VOTING_WORDS = 1000
_INITIAL_ENGLISH_VOTES = 0.6
# Japanese also uses Chinese characters, which vote for Chinese, so kana must outweigh them.
_KANA_VOTE_WEIGHT = 4
_MIN_PLAUSIBILITY_CHECK_WORDS = 20
# A language's stop words make up 0.3 to 0.5 of its speech, and under 0.2 of another language's.
_MIN_STOP_WORD_RATIO = 0.25

_NON_LATIN_PATTERN = regex.compile(r"[^\p{Latin}\p{Common}]")
_PHRASE_WORD_PATTERN = re.compile(r"[^ ()|?]+")
_NEVER_MATCHING_REGEX = "(?!)"


class Language:
    """The word lists of one language. A language without a file has empty lists.

    Entries are normalized and concatenated, so "you know" is stored as "youknow". Use
    `resolve_language` to get a shared instance.

    Attributes:
        code: Whisper's code for the language, or `UNKNOWN_LANGUAGE_CODE`.
        has_english_words: Whether the lists also contain the common English words.
        has_capitalized_nouns: Whether a capital letter marks any noun, not only a name.
        get_phrase_pattern: A cached function from a `PhraseKind` to the pattern of its phrases.
            The pattern matches in a string of normalized words, each between spaces.
    """

    def __init__(self, code: str) -> None:
        self.code = code
        self.has_english_words = code in _CODES_WITH_ENGLISH_WORDS
        self.has_capitalized_nouns = code == "de"
        self._lists = _read_language_file(code)
        self._english_lists = _read_language_file("en") if self.has_english_words else {}

        self.fillers = self._parse_words("fillers") | _UNIVERSAL_FILLERS
        self._accented_fillers = {*self._get_entries("fillers"), *_UNIVERSAL_FILLERS}
        self.unit_fillers = self._parse_native_words("unit_sounds")
        self.backchannels = self._parse_words("hums")
        self.hedges = self._parse_words("hedges")
        self.contextual_hedges = self._parse_words("hedges_in_place")

        self.negations = self._parse_words("negations")
        self.connectives = self._parse_words("glue")
        self.stop_words = self._parse_words("stop")
        self.low_content_words = self.stop_words | self.connectives
        self.homophones = _parse_word_groups(self._get_entries("homophones"))

        self.cardinals = self._parse_word_values("numbers")
        self.ordinals = self._parse_word_values("ordinals")
        ambiguous_numerals = self._parse_word_values("maybe_numbers")
        self.numeral_values = ambiguous_numerals | self.ordinals | self.cardinals
        self.number_prefixes = self._parse_words("number_openers")
        self.number_connectors = self._parse_words("number_links")
        self.number_morphemes = self._parse_native_words("number_parts")
        self.units = self._parse_words("units")

        self.parts_of_speech = {
            word: key for key in _PART_OF_SPEECH_KEYS for word in self._parse_native_words(key)
        }
        self.non_final_words = self._parse_native_words("dangling")
        self.optional_modifiers = self._parse_native_words("slight")
        self.contrast_words = self._parse_native_words("contrasts")
        self.repeatable_words = self._parse_native_words("said_twice")
        self.short_words = self._parse_native_words("short_words")
        self.consonant_onsets = self._parse_native_words("onsets")
        self.semantic_classes = _parse_word_groups(self._get_native_entries("kinds"))
        self.get_phrase_pattern = cache(self._compile_phrase_pattern)

    @cached_property
    def canonical_paraphrases(self) -> dict[str, str]:
        """A map from each word of a paraphrase group to one word that represents the group.

        A word that is in several groups maps to the first of them.
        """
        groups = _parse_word_groups(self._get_native_entries("rewordings"))
        return {word: min(group) for group in reversed(groups) for word in group}

    def is_filler(self, word: str) -> bool:
        """Return whether `word`, which is not normalized, is a filler.

        Accents are significant: the Portuguese "hã" is a filler, and "há" is not.
        """
        normalized = normalize_word(word)
        if normalized not in self.fillers:
            return False
        accented = "".join(filter(str.isalpha, unicodedata.normalize("NFC", word.lower())))
        return accented in self._accented_fillers or not normalized.isascii()

    def is_plausible_for(self, words: Sequence[str]) -> bool:
        """Return whether enough of the normalized `words` are stop words or in non-Latin script."""
        evidence_count = sum(
            1 for word in words if word in self.stop_words or _NON_LATIN_PATTERN.match(word)
        )
        return evidence_count > _MIN_STOP_WORD_RATIO * len(words)

    def _get_native_entries(self, key: str) -> list[str]:
        entries: str = self._lists.get(key, "")
        return entries.split()

    def _get_entries(self, key: str) -> list[str]:
        """Return the entries of the list `key`, and the English ones if `has_english_words`."""
        english_entries: str = self._english_lists.get(key, "")
        return self._get_native_entries(key) + english_entries.split()

    def _parse_native_words(self, key: str) -> frozenset[str]:
        return frozenset(map(normalize_word, self._get_native_entries(key)))

    def _parse_words(self, key: str) -> frozenset[str]:
        return frozenset(map(normalize_word, self._get_entries(key)))

    def _parse_word_values(self, key: str) -> dict[str, int]:
        """Parse the list `key`, whose entries have the form "twelve=12"."""
        pairs = (entry.split("=") for entry in self._get_entries(key))
        return {normalize_word(word): int(value) for word, value in pairs}

    def _compile_phrase_pattern(self, kind: PhraseKind) -> re.Pattern[str]:
        """Compile a pattern that matches a leading space and any phrase of `kind`."""
        phrases = self._lists.get("phrases", {}).get(kind, ())
        alternatives = "|".join(
            _PHRASE_WORD_PATTERN.sub(_convert_word_to_regex, phrase) for phrase in phrases
        )
        return re.compile(f" ({alternatives or _NEVER_MATCHING_REGEX})(?= )")


def resolve_language(name: str | None, words: Iterable[str] = ()) -> Language:
    """Return the language called `name` or, if there is no `name`, the language of `words`.

    The result has `UNKNOWN_LANGUAGE_CODE` if `name` is not recognized, or if `words` fit none of
    the supported languages.
    """
    if name:
        return _load_language(parse_language_code(name) or UNKNOWN_LANGUAGE_CODE)
    sample = [normalize_word(word) for word in islice(words, _MAX_VOTING_WORDS)]
    language = guess_language(sample)
    if len(sample) < _MIN_PLAUSIBILITY_CHECK_WORDS or language.is_plausible_for(sample):
        return language
    return _load_language(UNKNOWN_LANGUAGE_CODE)


def guess_language(words: Sequence[str]) -> Language:
    """Return the supported language whose lists best cover `words`, or English by default."""
    votes = dict.fromkeys(SUPPORTED_LANGUAGE_CODES, 0.0)
    votes["en"] = _INITIAL_ENGLISH_VOTES
    for word, count in Counter(words[:_MAX_VOTING_WORDS]).items():
        if not has_chinese_or_japanese(word):
            codes = _map_words_to_language_codes().get(fold_text(word).strip(".,?!"), ())
            for code in codes:
                votes[code] += count / len(codes)
        elif has_kana(word):
            votes["ja"] += count * _KANA_VOTE_WEIGHT
        else:
            votes["zh"] += count
    return _load_language(max(SUPPORTED_LANGUAGE_CODES, key=votes.__getitem__))


def list_builtin_synonyms() -> list[list[str]]:
    """Return the synonym groups of all supported languages, normalized.

    The Chinese ones are stored in normal form, so that other languages need not load OpenCC.
    """
    groups: list[list[str]] = []
    for code in SUPPORTED_LANGUAGE_CODES:
        entries = _read_language_file(code).get("synonyms", "").split()
        for entry in entries:
            words = entry.split(",")
            groups.append(words if code == "zh" else list(map(normalize_word, words)))
    return groups


@cache
def read_language_resource(name: str) -> dict[str, Any]:
    """Return the parsed file languages/`name`.toml of the package `tightcut_templates`."""
    path = files("tightcut_templates") / "languages" / f"{name}.toml"
    return tomllib.loads(path.read_text("utf-8"))


@cache
def _load_language(code: str) -> Language:
    return Language(code)


def _read_language_file(code: str) -> dict[str, Any]:
    """Return the parsed language file for `code`, or an empty table if there is none."""
    return read_language_resource(code) if code in SUPPORTED_LANGUAGE_CODES else {}


@cache
def _map_words_to_language_codes() -> dict[str, list[str]]:
    """Map each folded word of the voting lists to the codes of the languages that list it."""
    codes_by_word: dict[str, list[str]] = {}
    for code in SUPPORTED_LANGUAGE_CODES:
        lists = _read_language_file(code)
        entries = " ".join(lists.get(key, "") for key in _VOTING_KEYS).split()
        # Chinese and Japanese words vote by their script, and folding them would load OpenCC.
        entries = [fold_text(entry) for entry in entries if not has_chinese_or_japanese(entry)]
        for word in {entry.partition("=")[0] for entry in entries}:
            codes_by_word.setdefault(word, []).append(code)
    return codes_by_word


def _parse_word_groups(entries: Iterable[str]) -> list[frozenset[str]]:
    """Parse each of the comma-separated `entries` into a set of normalized words."""
    return [frozenset(map(normalize_word, entry.split(","))) for entry in entries]


def _convert_word_to_regex(word_match: re.Match[str]) -> str:
    """Return a regular expression for the normalized form of the word in `word_match`.

    A space may precede each Chinese or Japanese character, because speech recognizers split those
    scripts at arbitrary positions.
    """
    escaped = re.escape(normalize_word(word_match[0]))
    return regex.sub(f"[{UNSPACED_CHARACTER_CLASS}]", r"(?: ?\g<0>)", escaped)

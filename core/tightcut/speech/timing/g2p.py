"""Grapheme-to-phoneme conversion from any language to the phones of the English acoustic model.

Forced alignment needs only an approximate pronunciation. A pronunciation is a string of ARPAbet
phones that spaces separate. In the output of a spelling rule, "?" follows an optional phone.
"""

import re
import tomllib
import unicodedata
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import regex
from anyascii import anyascii

from tightcut.text.language import Language
from tightcut.text.numbers import spell_number
from tightcut.text.words import classify_punctuation, fold_text, normalize_word

WILDCARD_PHONE = "*"  # Matches any speech, where the spelling does not determine the phone.

_UNKNOWN_PRONUNCIATION = f"{WILDCARD_PHONE} {WILDCARD_PHONE}"
_UM_PRONUNCIATIONS = ("AH M", "AA M")
_UH_PRONUNCIATIONS = ("AH", "AA", "EH", "ER")
_HUM_PRONUNCIATIONS = ("M", "HH M")
_NASAL_HUM_PRONUNCIATION = "AH N"
_HUM_PATTERN = re.compile("[hmng]+")
_SINGLE_VOWEL_PATTERN = re.compile("h?[aeiou]+[hmn]*")

_MAX_WORD_LENGTH = 40
_MAX_ACRONYM_LENGTH = 5
_MAX_WORD_FRAGMENT_LENGTH = 2
_MAX_NUMBER_DIGITS = 12  # A longer number is read digit by digit.
_VOWEL_LETTERS = "aeiouyàáâãäèéêëíîïóôõöùúûü"
_SOFT_HYPHEN = "\u00ad"
_CURRENCY_SYMBOLS = "$£€"
_SYMBOL_NAMES = {
    "%": "percent",
    "£": "pounds",
    "€": "euros",
    "$": "dollars",
    "&": "and",
    "+": "plus",
    "@": "at",
    ".": "point",
}

# A number, a word, a symbol or a decimal point.
_ENGLISH_TOKEN_PATTERN = re.compile(r"[0-9]+|[a-z][a-z']*|[%$£€&+@]|(?<=\d)\.(?=\d)")
# A number, one Han character, or a run of other letters.
_NON_ENGLISH_TOKEN_PATTERN = regex.compile(r"[0-9]{1,12}|\p{Han}|[^\W\d_\p{Han}]+")
_HAN_PATTERN = regex.compile(r"\p{Han}")
_APOSTROPHE_PATTERN = re.compile("['’]")
_THOUSANDS_SEPARATOR_PATTERN = re.compile(r"(?<=\d),(?=\d)")
_REPEATED_PHONE_PATTERN = re.compile(r"\b(\w+)(?: \1\b)+")
_OPTIONAL_PHONE_PATTERN = re.compile(r"\w+\?")
# These two match parts of the regular expression of a spelling rule.
_VOWEL_IN_CHARACTER_SET_PATTERN = re.compile(r"(?<=\[)([^][]*)V")
_LOOKAROUND_OR_NEGATED_SET_PATTERN = re.compile(r"\(\?<?[=!][^)]*\)|\[\^[^]]*\]")

# Returns the pronunciations of a word in the English dictionary, if it has any.
PronunciationLookup = Callable[[str], list[str]]


class _SpellingRules(NamedTuple):
    """The grapheme-to-phoneme rules of one language.

    Attributes:
        pattern: The alternation of all rules, with one group for each.
        phones: The output of each rule.
        supported_characters: Contains each letter that a rule consumes. Others are romanized.
    """

    pattern: re.Pattern[str]
    phones: list[str]
    supported_characters: str


def is_hesitation(text: str, language: Language) -> bool:
    """Return whether the word `text` is a filler or a backchannel in `language`."""
    return language.is_filler(text) or normalize_word(text) in language.backchannels


def generate_pronunciations(
    text: str, language: Language, look_up_word: PronunciationLookup
) -> list[str]:
    """Return one or more pronunciations of the word `text`, as a transcript in `language` has it.

    `look_up_word` searches the English dictionary.
    """
    is_english_loanword = language.has_english_words and text.isascii() and text[:1].isalpha()
    if is_hesitation(text, language):
        candidates = _pronounce_hesitation(text, language.code)
    elif language.code == "en" or is_english_loanword:
        candidates = _pronounce_english_word(text, language, look_up_word)
    else:
        candidates = _pronounce_non_english_word(text, language.code)
    pronunciations = [candidate for candidate in dict.fromkeys(candidates) if candidate.strip()]
    return pronunciations or list(_UH_PRONUNCIATIONS)


def _pronounce_hesitation(text: str, language_code: str) -> list[str]:
    """Return the pronunciations of the hesitation `text`.

    The spelling of a prolonged vowel or a hum does not tell which one was spoken, so all are
    allowed. A hesitation such as the Japanese "eto" is pronounced like any other word.
    """
    word = normalize_word(text)
    romanized_word = anyascii(word).lower()
    rule_pronunciations = []
    if language_code != "en":
        rule_pronunciations = _expand_optional_phones(_apply_spelling_rules(word, language_code))

    if _HUM_PATTERN.fullmatch(romanized_word):
        pronunciations = [*_HUM_PRONUNCIATIONS, *rule_pronunciations]
        if "n" in romanized_word:
            pronunciations.append(_NASAL_HUM_PRONUNCIATION)
        return pronunciations
    if language_code == "en" or _SINGLE_VOWEL_PATTERN.fullmatch(romanized_word):
        vowel_pronunciations = _UM_PRONUNCIATIONS if "m" in romanized_word else _UH_PRONUNCIATIONS
        return [*vowel_pronunciations, *rule_pronunciations]
    return rule_pronunciations


def _pronounce_english_word(
    text: str, language: Language, look_up_word: PronunciationLookup
) -> list[str]:
    """Return the dictionary's pronunciations of `text`, and those of each way to read it aloud."""
    word = normalize_word(text)
    spoken_forms = _verbalize_text(text)
    if text.isupper() and 1 < len(word) <= _MAX_ACRONYM_LENGTH and word.isalpha():
        # The dictionary lists the names of the letters as "a.", "b." and so on.
        spoken_forms.append(" ".join(f"{letter}." for letter in word))

    pronunciations = list(look_up_word(word))
    for spoken_form in spoken_forms:
        parts = [_pronounce_english_token(token, look_up_word) for token in spoken_form.split()]
        pronunciations.append(" ".join(parts))

    # A word fragment such as "s-" is pronounced as the sound of its letters, not as their names.
    is_short = len(word) <= _MAX_WORD_FRAGMENT_LENGTH
    is_probable_fragment = is_short and text.islower() and word not in language.stop_words
    if is_probable_fragment or classify_punctuation(text) == "broken":
        pronunciations.append(_apply_spelling_rules(word[:_MAX_WORD_LENGTH], "en"))
    return [_keep_optional_phones(pronunciation) for pronunciation in pronunciations]


def _pronounce_english_token(token: str, look_up_word: PronunciationLookup) -> str:
    """Return the dictionary's first pronunciation of `token`, or else that of the rules."""
    pronunciations = look_up_word(token)
    return pronunciations[0] if pronunciations else _apply_spelling_rules(token, "en")


def _verbalize_text(text: str) -> list[str]:
    """Return `text` in English words, with its numbers read as quantities and then as years."""
    plain_text = _THOUSANDS_SEPARATOR_PATTERN.sub("", fold_text(text))[:_MAX_WORD_LENGTH]
    tokens = _ENGLISH_TOKEN_PATTERN.findall(plain_text)
    tokens.sort(key=lambda token: token in _CURRENCY_SYMBOLS)  # "$25" is read as "25 dollars".
    return [
        " ".join(_verbalize_token(token, as_year=False) for token in tokens),
        " ".join(_verbalize_token(token, as_year=True) for token in tokens),
    ]


def _verbalize_token(token: str, *, as_year: bool) -> str:
    """Return `token` in English words. If `as_year`, "1984" becomes "nineteen eighty four"."""
    if not token.isdecimal():
        return _SYMBOL_NAMES.get(token, token)
    if len(token) > _MAX_NUMBER_DIGITS or token.startswith("0"):
        return " ".join(spell_number(int(digit)) for digit in token)
    if as_year and len(token) in (3, 4):
        hundreds, remainder = divmod(int(token), 100)
        remainder_text = spell_number(remainder) if remainder else "hundred"
        return f"{spell_number(hundreds)} {remainder_text}"
    return spell_number(int(token))


def _pronounce_non_english_word(text: str, language_code: str) -> list[str]:
    """Return the pronunciations of `text` by the spelling rules for `language_code`."""
    plain_text = _APOSTROPHE_PATTERN.sub("", text)[:_MAX_WORD_LENGTH]
    tokens = _NON_ENGLISH_TOKEN_PATTERN.findall(plain_text)
    phones = " ".join(_pronounce_non_english_token(token, language_code) for token in tokens)
    return _expand_optional_phones(phones)


def _pronounce_non_english_token(token: str, language_code: str) -> str:
    """Return the phones of `token`, which matches _NON_ENGLISH_TOKEN_PATTERN."""
    if token.isdecimal():
        try:
            number_text = spell_number(int(token), language_code)
        except ValueError:  # Numbers cannot be spelled in this language.
            return _UNKNOWN_PRONUNCIATION
        words = _NON_ENGLISH_TOKEN_PATTERN.findall(number_text.replace(_SOFT_HYPHEN, ""))
        return " ".join(
            _pronounce_non_english_token(word, language_code)
            for word in words
            if not word.isdecimal()
        )
    if language_code == "ja" and _HAN_PATTERN.match(token):
        # A kanji has several readings, and choosing one would take a dictionary of 50 MB.
        return _UNKNOWN_PRONUNCIATION
    return _apply_spelling_rules(token, language_code)


def _expand_optional_phones(phones: str) -> list[str]:
    """Return two pronunciations: `phones` with all of its optional phones, and with none."""
    required_phones = " ".join(_OPTIONAL_PHONE_PATTERN.sub("", phones).split())
    return [_keep_optional_phones(phones), required_phones]


def _keep_optional_phones(phones: str) -> str:
    return " ".join(phones.replace("?", "").split())


def _apply_spelling_rules(word: str, language_code: str) -> str:
    """Return the phones of `word` by the rules for `language_code`, including optional ones."""
    rules = _load_spelling_rules(language_code)
    letters = "".join(
        letter if letter in rules.supported_characters else anyascii(letter).lower()
        for letter in unicodedata.normalize("NFC", word.lower())
    )
    rule_indices = ((match.lastindex or 1) - 1 for match in rules.pattern.finditer(letters))
    phones = " ".join(rules.phones[index] for index in rule_indices if rules.phones[index])
    return _REPEATED_PHONE_PATTERN.sub(r"\1", phones)


@cache
def _load_spelling_rules(language_code: str) -> _SpellingRules:
    """Compile the rules for `language_code` in spellings.toml, which documents their syntax."""
    tables = tomllib.loads((files("tightcut_templates") / "spellings.toml").read_text("utf-8"))
    rule_groups = []
    rule_phones = []
    for table_name in (language_code, "common"):
        for rule in tables.get(table_name, "").split(","):
            expression, _, phones = rule.strip().partition(" ")
            if expression:
                rule_groups.append(f"({expression})")
                rule_phones.append(phones)

    # "V" stands for any vowel letter. Inside a character set, it needs no brackets of its own.
    alternation = "|".join(rule_groups)
    alternation = _VOWEL_IN_CHARACTER_SET_PATTERN.sub(rf"\1{_VOWEL_LETTERS}", alternation)
    alternation = alternation.replace("V", f"[{_VOWEL_LETTERS}]")
    return _SpellingRules(
        pattern=re.compile(alternation),
        phones=rule_phones,
        supported_characters=_LOOKAROUND_OR_NEGATED_SET_PATTERN.sub("", alternation),
    )

"""Recognize numbers, and convert them between digits and words."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from tightcut.text.language import Language
from tightcut.text.words import has_unspaced_script, normalize_word

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

_DIGITS_PATTERN = re.compile(r"\d+")
# The ":00" of "9:00" is not spoken.
_ZERO_SUFFIX_PATTERN = re.compile(r"[.:]00$")
# This means "percent" and precedes the number. Its first character alone means 100.
_CHINESE_PERCENT_PREFIX = "百分之"
_CHINESE_TEN = "十"
_ZERO_WORDS = ("oh", "o")
# These continue a number, as in "one hundred and five".
_CONJUNCTIONS = ("and", "a", "y", "e", "et", "und")
# "Ten five" is two numbers, but 十五 and "dix-sept" are one each.
_CODES_WITH_ADDITIVE_TEN = ("zh", "ja", "fr")
_MAX_QUANTITY_DIGITS = 15
_MAX_COMPOUND_PREFIXES = 12


def is_number(word: str, language: Language) -> bool:
    """Return whether `word` is a number in `language`.

    Examples are "25%", "forty-two", "third", "fünfundzwanzig" and "三百".
    """
    if any(map(str.isdigit, word)):
        return True
    parts: Iterable[str]
    if has_unspaced_script(word):
        parts = normalize_word(word)
    else:
        parts = map(normalize_word, word.split("-"))
    are_number_words = [_is_number_word(part, language) for part in parts if part]
    return bool(are_number_words) and all(are_number_words)


def is_numeral(normalized_word: str, language: Language) -> bool:
    """Return whether `normalized_word` is a number in `language` or may be one, as "un" may."""
    return normalized_word in language.numeral_values or is_number(normalized_word, language)


def convert_to_digits(words: Sequence[str], language: Language) -> str:
    """Return the digits of the numbers in the normalized `words` of `language`, concatenated.

    For example, "twenty nineteen" gives "2019", and "3:30" gives "330". Leading zeros are omitted,
    because they are often not spoken.
    """
    if "".join(words[: len(_CHINESE_PERCENT_PREFIX)]) == _CHINESE_PERCENT_PREFIX:
        words = words[len(_CHINESE_PERCENT_PREFIX) :]
    digits = ""  # The numbers that are complete.
    terms: list[int] = []  # The current number, as descending terms such as 2000, 300 and 40.
    for word in words:
        value = language.numeral_values.get(word)
        if word[0].isdecimal():
            *leading_groups, last_group = _DIGITS_PATTERN.findall(
                _ZERO_SUFFIX_PATTERN.sub("", word)
            )
            digits += _format_sum(terms) + "".join(leading_groups)
            if _is_quantity(last_group):
                # A multiplier may follow, as it follows the "5" of "3.5 million".
                terms = [int(last_group)]
            else:
                digits += last_group
                terms = []
        elif value == 0 or word in _ZERO_WORDS:
            digits += _format_sum(terms) + "0"
            terms = []
        elif value is None:
            if word not in _CONJUNCTIONS:
                digits += _format_sum(terms)
                terms = []
        elif _is_multiplier(value, word):
            multiplicand = sum(term for term in terms if term < value) or 1
            terms = [term for term in terms if term >= value]
            terms.append(multiplicand * value)
        elif terms and _can_add_term(terms[-1], value, language):
            terms.append(value)
        else:
            digits += _format_sum(terms)
            terms = [value]
    digits += _format_sum(terms)
    return digits.lstrip("0") or "0"


def spell_number(value: int, code: str = "en") -> str:
    """Return `value` as it is read aloud in the language `code`, with spaces for hyphens."""
    return _load_spelling_engine(code).format_number(value).text.replace("-", " ")


@cache
def _load_spelling_engine(code: str) -> "RbnfEngine":
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(code)


def _format_sum(terms: list[int]) -> str:
    return str(sum(terms)) if terms else ""


def _is_quantity(digits: str) -> bool:
    """Return whether `digits` is short and has no leading zero, unlike a serial number."""
    return len(digits) <= _MAX_QUANTITY_DIGITS and digits[0] != "0"


def _is_multiplier(value: int, word: str) -> bool:
    """Return whether `word`, which means `value`, multiplies the preceding terms."""
    return word == _CHINESE_TEN or (value >= 100 and str(value).rstrip("0") == "1")


def _can_add_term(last_term: int, value: int, language: Language) -> bool:
    """Return whether `value` fills the trailing zeros of `last_term`, as in "twenty five"."""
    if last_term % 10 ** len(str(value)) != 0:
        return False
    return last_term != 10 or language.code in _CODES_WITH_ADDITIVE_TEN


def _is_number_word(normalized_word: str, language: Language) -> bool:
    """Return whether `normalized_word` is a cardinal, an ordinal or a compound of cardinals."""
    if normalized_word in language.cardinals or normalized_word in language.ordinals:
        return True
    if not language.number_morphemes:
        return False
    return _compile_compound_pattern(language).fullmatch(normalized_word) is not None


@cache
def _compile_compound_pattern(language: Language) -> re.Pattern[str]:
    """Compile a pattern for the numbers that `language` writes as one word, as German does."""
    numerals = "|".join(language.numeral_values.keys() - language.ordinals.keys())
    morphemes = "|".join(language.number_morphemes)
    return re.compile(f"(?:{numerals}|{morphemes}){{1,{_MAX_COMPOUND_PREFIXES}}}(?:{numerals})")

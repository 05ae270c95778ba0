"""Split, join and normalize words in any script, and classify their punctuation."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal

import regex

from tightcut.text.chinese import fold_chinese_character

# The punctuation after a word. "stop" ends a sentence, "trail" is an ellipsis or a dash, and
# "broken" is the hyphen of a word fragment, as in "con-".
PunctuationKind = Literal["", "comma", "stop", "trail", "broken"]

# These three classes are in the syntax of the `regex` module.
CHINESE_JAPANESE_CLASS = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰﾞﾟ〆"
# The letters of Thai, Lao, Khmer and Burmese, which have spaces only between phrases.
SOUTHEAST_ASIAN_CLASS = r"\p{Line_Break=Complex_Context}"
UNSPACED_CHARACTER_CLASS = CHINESE_JAPANESE_CLASS + SOUTHEAST_ASIAN_CLASS
COMMA_CHARACTERS = ",;:，、；：،؛၊"
SENTENCE_END_CHARACTERS = ".?!。？！।؟۔។။"

_COMMA_SUFFIXES = tuple(COMMA_CHARACTERS)
_SENTENCE_END_SUFFIXES = (*SENTENCE_END_CHARACTERS, "…")
_OPENING_PUNCTUATION_CLASS = "「『（《〈【“‘(\\[¿¡$€£¥￥#@"
_WIDE_PUNCTUATION_CLASS = "\u3001-\u3004\u3008-\u303f\u30fb\uff01-\uff0f\uff1a-\uff1f"
# These may follow the mark that ends a sentence or a clause.
_CLOSING_CHARACTERS = " \n\"'”’»«)]」』）》】*_"

_MAX_QUOTE_WORDS = 14
_QUOTE_HEAD_WORDS = 7
_QUOTE_TAIL_WORDS = 4

_ABBREVIATION_PATTERN = re.compile(
    r"(?:mrs?|ms|dr|prof|st|vs|jr|sr|(?:[^\W\d]\.)+[^\W\d])\.", re.IGNORECASE
)
_HAN_PATTERN = regex.compile(r"\p{Han}")
_KANA_PATTERN = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_UNSPACED_PATTERN = regex.compile(f"[{UNSPACED_CHARACTER_CLASS}]")
_CHINESE_JAPANESE_PATTERN = regex.compile(f"[{CHINESE_JAPANESE_CLASS}]")
_SOUTHEAST_ASIAN_RUN_PATTERN = regex.compile(f"[{SOUTHEAST_ASIAN_CLASS}]+")
_NO_ADJACENT_SPACE_PATTERN = regex.compile(f"[{UNSPACED_CHARACTER_CLASS}{_WIDE_PUNCTUATION_CLASS}]")
_IGNORED_CHARACTER_PATTERN = regex.compile(
    # Combining accents, and the optional vowel signs of Hebrew and Arabic.
    r"[\u0300-\u036f\u064b-\u065f\u0670]|(?=\p{Hebrew})\p{Mn}"
    # Arabic's stretched joining line, and invisible characters such as the soft hyphen.
    r"|[\u0640\p{Default_Ignorable_Code_Point}]"
)
# Letters that differ only by keyboard or by case: Persian and Arabic, and the Turkish dotless i.
_LETTER_VARIANTS = {"ی": "ي", "ى": "ي", "ک": "ك", "ı": "i"}
_CONTROL_CHARACTER_PATTERN = re.compile("[\x00-\x1f\x7f-\x9f]")
_APOSTROPHE_PATTERN = re.compile("[’‘ʼ`´]")
_NON_WORD_PATTERN = regex.compile(r"(?!(?<=\w)'\w|(?<=\d)[.:]\d)[^\p{L}\p{M}\p{N}]")
# Punctuation that separates two words even with no space after it. The pattern starts with a
# single character class because that is faster than a leading alternation.
_UNSPACED_SEPARATOR_PATTERN = re.compile(
    r"[—…;?!,.\-](?=\w)(?:(?<![,.\-])|(?<=\.\.\.)|(?<=\S--)|(?<=,)(?!\d))"
)
_MIXED_SCRIPT_WORD_PATTERN = regex.compile(
    # Leading punctuation.
    r"[^\w\s]*"
    # One Chinese or Japanese character, or a Southeast Asian word or abbreviation such as "พ.ศ.".
    rf"(?:[{CHINESE_JAPANESE_CLASS}]"
    rf"|[{SOUTHEAST_ASIAN_CLASS}]+(?:\.[{SOUTHEAST_ASIAN_CLASS}]{{1,3}}(?=\.))*"
    # Or else a run in any other script.
    rf"|[^\s{UNSPACED_CHARACTER_CLASS}{_WIDE_PUNCTUATION_CLASS}]+)"
    # Kana that modify the preceding character, and trailing punctuation.
    rf"(?:[ーゃゅょャュョァィゥェォ\u3099\u309a]|[^\w\s{_OPENING_PUNCTUATION_CLASS}])*"
    # Any remaining character, so that none is lost.
    r"|\S"
)


def fold_text(text: str) -> str:
    """Return `text` in the normal form in which all text is compared.

    That form has no case, accents, optional vowel signs, full-width forms, invisible characters or
    curly apostrophes. Its digits are ASCII, and Traditional Chinese equals Simplified.
    """
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", _APOSTROPHE_PATTERN.sub("'", text))
    return unicodedata.normalize("NFC", "".join(map(_fold_character, decomposed))).casefold()


def normalize_word(word: str) -> str:
    """Return `word` folded, and without punctuation."""
    return remove_punctuation(fold_text(word))


def remove_punctuation(word: str) -> str:
    """Return `word` without spaces, and without punctuation except that of "don't" and "3.5"."""
    return word if word.isalnum() else _NON_WORD_PATTERN.sub("", word)


def split_words(text: str) -> list[str]:
    """Split `text` into words as a transcript has them, with their punctuation attached.

    Each Chinese or Japanese character is a word, and Southeast Asian scripts are split by
    dictionary. Only whitespace is discarded. A space that ends a Southeast Asian phrase stays at
    the end of its word, because `join_words` could not restore it.
    """
    words = _UNSPACED_SEPARATOR_PATTERN.sub(r"\g<0> ", text).split()
    if not has_unspaced_script(text):
        return words
    spaced_text = _SOUTHEAST_ASIAN_RUN_PATTERN.sub(_insert_dictionary_spaces, " ".join(words))
    words = _MIXED_SCRIPT_WORD_PATTERN.findall(spaced_text)
    return _append_phrase_spaces(words, text) if has_southeast_asian_script(text) else words


def split_normalized_words(text: str) -> list[str]:
    """Split `text` into normalized words, omitting those that are only punctuation."""
    return [word for word in map(normalize_word, split_words(text)) if word]


def join_words(words: Iterable[str]) -> str:
    """Join `words` with spaces, except next to an unspaced script or its punctuation."""
    pieces: list[str] = []
    for word in filter(None, words):
        if pieces and not pieces[-1].endswith(" "):
            junction = pieces[-1][-1] + word[0]
            if junction.isascii() or not _NO_ADJACENT_SPACE_PATTERN.search(junction):
                pieces.append(" ")
        pieces.append(word)
    return "".join(pieces).rstrip(" ")


def concatenate_normalized_words(words: Iterable[str]) -> str:
    """Normalize and concatenate `words`, so that the result does not depend on their splitting."""
    return "".join(map(normalize_word, words))


def quote_words(words: Sequence[str]) -> str:
    """Return `words` in quotation marks for a note, with the middle of a long quote elided."""
    if len(words) > _MAX_QUOTE_WORDS:
        words = [*words[:_QUOTE_HEAD_WORDS], "…", *words[-_QUOTE_TAIL_WORDS:]]
    return f'"{join_words(words)}"'


def copy_chinese_characters(source: str, targets: Sequence[str]) -> list[str]:
    """Return `targets` with the Chinese characters of `source`, if both have equally many."""
    characters = _HAN_PATTERN.findall(source)
    if len(characters) != len(_HAN_PATTERN.findall("".join(targets))):
        return list(targets)
    remaining_characters = iter(characters)
    return [_HAN_PATTERN.sub(lambda _: next(remaining_characters), text) for text in targets]


def has_kana(text: str) -> bool:
    """Return whether `text` contains hiragana or katakana, which identify it as Japanese."""
    return _KANA_PATTERN.search(text) is not None


def has_unspaced_script(text: str) -> bool:
    """Return whether `text` contains a letter of a script that has no spaces between words."""
    return not text.isascii() and _UNSPACED_PATTERN.search(text) is not None


def has_chinese_or_japanese(text: str) -> bool:
    """Return whether `text` contains a Chinese or Japanese character."""
    return not text.isascii() and _CHINESE_JAPANESE_PATTERN.search(text) is not None


def has_southeast_asian_script(text: str) -> bool:
    """Return whether `text` contains a Thai, Lao, Khmer or Burmese letter."""
    return not text.isascii() and _SOUTHEAST_ASIAN_RUN_PATTERN.search(text) is not None


def has_question_mark(word: str) -> bool:
    """Return whether `word` ends with an ASCII or full-width question mark."""
    return word.endswith(("?", "？"))


def is_sentence_end(word: str) -> bool:
    """Return whether the punctuation of `word` ends a sentence, unlike that of "Dr." or "U.S."."""
    stripped = word.rstrip(_CLOSING_CHARACTERS)
    if stripped.endswith("."):
        return not _ABBREVIATION_PATTERN.fullmatch(stripped)
    return stripped.endswith(_SENTENCE_END_SUFFIXES)


def classify_punctuation(word: str) -> PunctuationKind:
    """Return the kind of punctuation that ends `word`, or "" if there is none."""
    stripped = word.rstrip(_CLOSING_CHARACTERS)
    if stripped.endswith(("...", "…", "—", "–", "--")):
        return "trail"
    if stripped.rstrip(",.").endswith("-"):
        return "broken"
    if is_sentence_end(word):
        return "stop"
    if stripped.endswith(_COMMA_SUFFIXES):
        return "comma"
    return ""


def replace_control_characters(text: str) -> str:
    """Replace each control character in `text`, which a terminal would interpret, with U+FFFD."""
    return _CONTROL_CHARACTER_PATTERN.sub("\ufffd", text)


@cache
def _fold_character(character: str) -> str:
    """Return the normal form of `character`, which is from decomposed text, apart from its case."""
    if _IGNORED_CHARACTER_PATTERN.match(character):
        return ""
    if character.isdecimal():
        return str(int(character))
    if has_chinese_or_japanese(character):
        return fold_chinese_character(character)
    return _LETTER_VARIANTS.get(character, character)


def _insert_dictionary_spaces(run_match: regex.Match[str]) -> str:
    """Return the Southeast Asian letters in `run_match` with spaces between their words."""
    from icu4py.breakers import WordBreaker

    return " ".join(WordBreaker(run_match[0], "und"))


def _append_phrase_spaces(words: list[str], text: str) -> list[str]:
    """Return `words`, the words of `text`, each with the space that ends its phrase, if any."""
    spaced_words = []
    offset = 0
    for word, next_word in zip(words, [*words[1:], ""], strict=False):
        offset = text.index(word, offset) + len(word)
        is_phrase_end = (
            next_word != ""
            and text.startswith(" ", offset)
            and has_southeast_asian_script(word[-1] + next_word[0])
        )
        spaced_words.append(f"{word} " if is_phrase_end else word)
    return spaced_words

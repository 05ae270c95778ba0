"""Write punctuation as its language requires, which speech recognizers do inconsistently."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise

import regex

from tightcut.text.words import CHINESE_JAPANESE_CLASS, classify_punctuation, is_sentence_end

_CHINESE_MARKS = {",": "，", ".": "。", "?": "？", "!": "！", ":": "：", ";": "；"}
_ARABIC_MARKS = {",": "،", "?": "؟", ";": "؛"}
_CHINESE_JAPANESE_LETTER = regex.compile(f"[{CHINESE_JAPANESE_CLASS}]")
_ARABIC_LETTER = regex.compile(r"\p{Script_Extensions=Arabic}")
# For each language code, a pattern of its letters, and the marks that are written beside them.
_NATIVE_MARKS = {
    "zh": (_CHINESE_JAPANESE_LETTER, _CHINESE_MARKS),
    "yue": (_CHINESE_JAPANESE_LETTER, _CHINESE_MARKS),
    "ja": (_CHINESE_JAPANESE_LETTER, _CHINESE_MARKS | {",": "、"}),
    **dict.fromkeys(("ar", "fa", "ur", "ps"), (_ARABIC_LETTER, _ARABIC_MARKS)),
}
# An ASCII mark or its small form, such as "﹐". Those inside "3.5", "a.com" or "..." do not match.
_FOREIGN_MARK_PATTERN = regex.compile(r"(?<!\.)[,.?!:;﹐﹒﹔-﹗](?![.\da-zA-Z/])")
_NON_LETTER_PATTERN = regex.compile(r"[^\p{L}\p{N}]")

_SPANISH_OPENING_MARKS = {"?": "¿", "!": "¡"}
_SPANISH_CLOSING_MARK_PATTERN = regex.compile(r"[?!](?=\W*$)")
_FIRST_LETTER_PATTERN = regex.compile(r"(?=\w)")
# A clause that starts with one of these is the question: "Y tú, ¿qué opinas?".
_SPANISH_QUESTION_START_PATTERN = regex.compile(
    r"(?i)\W*(?:(?:a|con|de|desde|en|hasta|para|por) )?"
    r"(?:qué|quién(?:es)?|cuál(?:es)?|cómo|cuándo|cuánt[oa]s?|a?dónde)\b"
)
# A last clause that consists of one of these is the question: "Es fácil, ¿verdad?".
_SPANISH_TAG_QUESTION_PATTERN = regex.compile(
    r"(?i)(?:(?:o |no es )?(?:no|verdad|cierto)|sí|eh|vale|ok(?:ay)?|bien|de acuerdo|correcto"
    r"|sabes|ves|viste|(?:me )?entiendes|no crees)\W*"
)


def localize_punctuation(words: Sequence[str], language_code: str) -> list[str]:
    """Return `words`, a text in reading order, with the punctuation of `language_code`."""
    if language_code == "es":
        return _pair_spanish_marks(words)
    if language_code in _NATIVE_MARKS:
        return [
            _convert_marks(word, next_word, language_code)
            for word, next_word in pairwise([*words, ""])
        ]
    return list(words)


def _convert_marks(word: str, next_word: str, language_code: str) -> str:
    """Return `word` with native marks, except between two foreign words, as in a quotation."""
    letter_pattern, native_marks = _NATIVE_MARKS[language_code]

    def convert_mark(match: regex.Match[str]) -> str:
        mark = unicodedata.normalize("NFKC", match[0])
        head = word[: match.start()]
        if mark == "." and not is_sentence_end(f"{head}."):
            return mark
        previous_letter = _NON_LETTER_PATTERN.sub("", head)[-1:]
        next_letter = _NON_LETTER_PATTERN.sub("", word[match.end() :] + next_word)[:1]
        is_native = letter_pattern.search(previous_letter + next_letter)
        return native_marks.get(mark, mark) if is_native else mark

    return _FOREIGN_MARK_PATTERN.sub(convert_mark, word)


def _pair_spanish_marks(words: Sequence[str]) -> list[str]:
    """Return `words` with a "¿" or "¡" for each "?" or "!" whose sentence has none."""
    paired_words = list(words)
    start_index = 0
    for stop_index, word in enumerate(words, 1):
        closing_match = _SPANISH_CLOSING_MARK_PATTERN.search(word)
        if closing_match:
            sentence = words[start_index:stop_index]
            opening_mark = _SPANISH_OPENING_MARKS[closing_match[0]]
            if opening_mark not in "".join(sentence):
                index = start_index + (_find_question_start(sentence) if opening_mark == "¿" else 0)
                paired_words[index] = _FIRST_LETTER_PATTERN.sub(opening_mark, words[index], count=1)
        # A question may continue after an ellipsis.
        if closing_match or classify_punctuation(word) == "stop":
            start_index = stop_index
    return paired_words


def _find_question_start(sentence: Sequence[str]) -> int:
    """Return the index of the word at which the Spanish `sentence` becomes a question."""
    later_starts = [
        index for index, word in enumerate(sentence[:-1], 1) if classify_punctuation(word)
    ]
    if later_starts:
        last_clause = " ".join(sentence[later_starts[-1] :])
        if _SPANISH_TAG_QUESTION_PATTERN.fullmatch(last_clause):
            return later_starts[-1]
    for index in (0, *later_starts):
        if _SPANISH_QUESTION_START_PATTERN.match(" ".join(sentence[index : index + 2])):
            return index
    return 0

"""Detects and repairs the errors that Parakeet makes because it cannot be told the language.

In casual speech in other languages, it writes some passages in English.
"""

import math
from collections.abc import Iterator, Sequence

from rapidfuzz.distance import Indel

from tightcut.schema.transcript import Word, find_sentence_ranges
from tightcut.speech.formats.repair import count_alphanumerics
from tightcut.speech.recognition.protocols import RecognizedWord, compute_mean_confidence
from tightcut.text.language import guess_language, resolve_language
from tightcut.text.words import classify_punctuation, normalize_word

# The most common English words that most of Parakeet's other languages lack.
_ENGLISH_WORDS = frozenset(
    """the and you that with what they this it's i'm i've i'll don't didn't that's there would she
    have very much about think know mean your from when which because but was we my for of
    it i by two were then their said how who""".split()  # noqa: SIM905
)
# Those of them that are also words of another language.
_ENGLISH_HOMOGRAPHS = {
    "cs": ("my", "i", "by"),
    "da": ("for", "have", "i", "by"),
    "de": ("was",),
    "fr": ("but",),
    "hr": ("i",),
    "it": ("i",),
    "lt": ("it",),
    "lv": ("it",),
    "mt": ("it",),
    "nl": ("was", "we", "of"),
    "pl": ("was", "we", "my", "but", "i", "by"),
    "ro": ("of", "i"),
    "sk": ("my", "i", "by"),
    "sv": ("for", "i", "by"),
}
# The words that Parakeet writes for a language's fillers, because they sound the same.
_FILLER_HOMOPHONES = {"pt": ("a", "é", "um")}
# A window's mean confidence is about 0.5 if it is in the wrong language, and 0.9 otherwise.
_HIGH_CONFIDENCE = 0.8
_LOW_WORD_CONFIDENCE = 0.6
_MIN_OMITTED_WORD_COUNT = 3
_MIN_FOREIGN_STOP_WORD_COUNT = 3
_MAX_MISSPELLED_FILLER_LENGTH = 3  # In characters, with the comma.
# Together, these estimate how long it takes to say a word.
_WORD_BASE_DURATION_S = 0.2
_LETTER_DURATION_S = 0.06


def has_high_confidence(words: Sequence[RecognizedWord]) -> bool:
    """Return whether there are `words`, with the confidence of text in the right language."""
    return len(words) > 0 and compute_mean_confidence(words) >= _HIGH_CONFIDENCE


def detect_text_language(words: Sequence[RecognizedWord]) -> str | None:
    """Return the code of the language that the text of `words` is clearly in, or else None."""
    normalized_texts = [normalize_word(word.text) for word in words]
    language = guess_language(normalized_texts)
    return language.code if language.is_plausible_for(normalized_texts) else None


def group_words_by_sentence(
    words: Sequence[RecognizedWord], pause_s: float = math.inf
) -> list[Sequence[RecognizedWord]]:
    """Split `words` at the end of each sentence, and at pauses of `pause_s` seconds."""
    plain_words = [Word(word.text, word.start, word.end) for word in words]
    sentence_ranges = find_sentence_ranges(plain_words, pause_s)
    return [words[sentence.start : sentence.stop] for sentence in sentence_ranges]


def has_language_confusion(words: Sequence[RecognizedWord], language: str) -> bool:
    """Return whether a sentence of `words` has text in a language other than `language`."""
    sentences = group_words_by_sentence(words)
    return any(_has_foreign_words(sentence, language) for sentence in sentences)


def may_have_misspelled_fillers(words: Sequence[RecognizedWord], language: str) -> bool:
    """Return whether one of `words` sounds like a filler of `language`, and precedes a gap."""
    homophones = _FILLER_HOMOPHONES.get(language, ())
    return any(
        word.text.lower().strip(",.") in homophones and has_gap_before(words, index + 1)
        for index, word in enumerate(words)
    )


def merge_whisper_hypothesis(
    parakeet_words: Sequence[RecognizedWord], whisper_words: Sequence[RecognizedWord], language: str
) -> Iterator[RecognizedWord]:
    """Yield `parakeet_words`, corrected with `whisper_words` for the same speech in `language`.

    Where the two differ, Whisper's words replace those that are foreign, uncertain or missing.
    Otherwise only Whisper's fillers are added, if there is time for them.
    """
    is_filler = resolve_language(language).is_filler
    matching_blocks = Indel.opcodes(
        [normalize_word(word.text) for word in parakeet_words],
        [normalize_word(word.text) for word in whisper_words],
    ).as_matching_blocks()

    parakeet_index = 0
    whisper_index = 0
    # The last block is empty, so the words after the last match are handled too.
    for parakeet_match_index, whisper_match_index, match_length in matching_blocks:
        unmatched = parakeet_words[parakeet_index:parakeet_match_index]
        alternative = whisper_words[whisper_index:whisper_match_index]
        fillers = [word for word in alternative if is_filler(word.text)]
        if _should_prefer_whisper(unmatched, alternative, len(fillers), language):
            yield from alternative
        else:
            gap_indices = range(parakeet_index, parakeet_match_index + 1)
            has_gap = any(has_gap_before(parakeet_words, index) for index in gap_indices)
            if not has_gap or any(is_filler(word.text) for word in unmatched):
                fillers = []
            yield from sorted((*unmatched, *fillers), key=lambda word: word.middle)

        parakeet_index = parakeet_match_index + match_length
        whisper_index = whisper_match_index + match_length
        yield from parakeet_words[parakeet_match_index:parakeet_index]


def _should_prefer_whisper(
    parakeet_words: Sequence[RecognizedWord],
    whisper_words: Sequence[RecognizedWord],
    filler_count: int,
    language: str,
) -> bool:
    """Return whether `whisper_words`, with `filler_count` fillers, replace `parakeet_words`."""
    content_word_count = len(whisper_words) - filler_count
    if content_word_count >= len(parakeet_words) + _MIN_OMITTED_WORD_COUNT:
        return True
    if not parakeet_words:
        return False

    is_whisper_complete = len(parakeet_words) < len(whisper_words) + _MIN_OMITTED_WORD_COUNT
    # Since Whisper disagrees, any of the English function words is evidence enough here.
    english_words = resolve_language("en").stop_words - resolve_language(language).stop_words
    has_english = any(normalize_word(word.text) in english_words for word in parakeet_words)
    if is_whisper_complete and (has_english or _has_foreign_words(parakeet_words, language)):
        return True
    if content_word_count > 0:
        return compute_mean_confidence(parakeet_words) < _LOW_WORD_CONFIDENCE
    return len(parakeet_words) == filler_count == 1 and _resembles_filler(parakeet_words[0].text)


def _resembles_filler(text: str) -> bool:
    """Return whether `text` is a short word with a comma. Parakeet writes "hum" as "um,"."""
    return len(text) <= _MAX_MISSPELLED_FILLER_LENGTH and classify_punctuation(text) == "comma"


def _has_foreign_words(words: Sequence[RecognizedWord], language: str) -> bool:
    """Return whether some of `words` are not in `language`, whether or not they were so spoken."""
    if language != "en":
        english_words = _ENGLISH_WORDS.difference(_ENGLISH_HOMOGRAPHS.get(language, ()))
        return any(word.text.lower().strip(",.?!") in english_words for word in words)

    normalized_texts = [normalize_word(word.text) for word in words]
    has_cyrillic = any("а" <= text[:1] <= "я" for text in normalized_texts)
    stop_words = guess_language(normalized_texts).stop_words - resolve_language("en").stop_words
    foreign_stop_words = stop_words.intersection(normalized_texts)
    return has_cyrillic or len(foreign_stop_words) >= _MIN_FOREIGN_STOP_WORD_COUNT


def has_gap_before(words: Sequence[RecognizedWord], index: int, tolerance_s: float = 0) -> bool:
    """Return whether `words[index]` starts later than the previous word needs.

    It may start `tolerance_s` seconds earlier. There is always a gap before the first word and
    after the last.
    """
    if not 0 < index < len(words):
        return True
    previous = words[index - 1]
    expected_s = _WORD_BASE_DURATION_S + _LETTER_DURATION_S * count_alphanumerics(previous.text)
    return words[index].start - previous.start > expected_s - tolerance_s

"""Corrects the spelling of a glossary's names and terms in a transcript."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from tightcut.schema.transcript import Transcript, Word
from tightcut.text.glossary import Glossary
from tightcut.text.glossary_matching import find_glossary_terms, split_punctuation
from tightcut.text.language import resolve_language
from tightcut.text.words import join_words, split_words

_MAX_GAP_IN_TERM_S = 0.6
_MAX_LISTED_CHANGES = 100  # Distinct ones. The plan has them all.


def apply_glossary_to_transcript(transcript: Transcript, glossary: Glossary) -> Transcript:
    """Return `transcript` with a spelling for each misrecognized term of `glossary`.

    The recognized text and the times stay, and so does a spelling that a word already has. A note
    gives the number of terms and lists the changes.
    """
    if not glossary:
        return transcript
    texts = [word.text for word in transcript.words]
    language = resolve_language(transcript.language, texts)
    words = list(transcript.words)
    change_counts: Counter[str] = Counter()
    for word_range, corrected_text in find_glossary_terms(texts, glossary, language):
        word_slice = slice(word_range.start, word_range.stop)
        recognized_text = join_words(texts[word_slice])
        if corrected_text != recognized_text and _is_respellable(words[word_slice]):
            words[word_slice] = _respell_words(words[word_slice], corrected_text)
            change_counts[_describe_change(recognized_text, corrected_text)] += 1
    note = _describe_glossary(len(glossary), change_counts)
    return replace(transcript, words=tuple(words), notes=(*transcript.notes, note))


def _is_respellable(words: Sequence[Word]) -> bool:
    """Return whether `words` have no spelling, and one speaker says them without a long pause."""
    return all(word.spelling is None for word in words) and all(
        previous.speaker == word.speaker and word.start - previous.end < _MAX_GAP_IN_TERM_S
        for previous, word in pairwise(words)
    )


def _respell_words(words: Sequence[Word], text: str) -> list[Word]:
    """Return `words` with spellings that make them read as `text`, one for each if possible."""
    spellings = split_words(text)
    if len(spellings) != len(words):
        spellings = [text, *[""] * (len(words) - 1)]
    return [
        word if spelling == word.text else replace(word, spelling=spelling)
        for word, spelling in zip(words, spellings, strict=True)
    ]


def _describe_change(recognized_text: str, corrected_text: str) -> str:
    _, recognized_phrase, _ = split_punctuation(recognized_text)
    _, corrected_phrase, _ = split_punctuation(corrected_text)
    return f'"{recognized_phrase}" to "{corrected_phrase}"'


def _describe_glossary(term_count: int, change_counts: Counter[str]) -> str:
    """Return the summary's note on a glossary of `term_count` terms and the changes it made."""
    changes = [
        change if count == 1 else f"{change} ({count} times)"
        for change, count in change_counts.most_common(_MAX_LISTED_CHANGES)
    ]
    if unlisted_count := len(change_counts) - len(changes):
        changes.append(f"and {unlisted_count:,} more")
    noun = "term" if term_count == 1 else "terms"
    return f"The glossary has {term_count:,} {noun}. It changed {', '.join(changes) or 'nothing'}."

"""Apply --keep and --cut, which override the edit for every occurrence of a phrase."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from msgspec import structs

from tightcut.errors import InvalidOptionError
from tightcut.schema.edit import TranscriptEdit, WordFlag
from tightcut.schema.settings import TighteningSettings
from tightcut.schema.transcript import Transcript, Word
from tightcut.support.durations import format_timestamp
from tightcut.support.ranges import group_sorted_indices
from tightcut.text.language import Language, resolve_language
from tightcut.text.phonetics import is_exact_homophone
from tightcut.text.similarity import has_same_stem, segment_words
from tightcut.text.words import join_words, normalize_word
from tightcut.tighten.spelled_transcript import iter_interrupted_matches, search_words

MAX_SUGGESTION_COUNT = 3

# The attached words of "Rebecca's", "Rebecca'll" and "d'Anne".
_CLITIC_PATTERN = re.compile(r"(?i)(?<=\w)['’](?:s|d|ll|ve|re)\b|\b(?:qu|[dl])['’](?=\w)")
_MIN_VARIANT_LETTERS = 3
_MAX_SUFFIX_LETTERS = 3
_VARIANT_NOTE = "This resembles a word that --cut removes, and is still heard."


class PhraseOverrides:
    """The phrases of --keep and --cut in `settings`, and their matches in `transcript`.

    A phrase matches exactly, as it was spoken or as the captions of an edit have it. The captions
    lack the words that the edit deletes, unless a deletion proves impossible in the audio.

    Raises:
        InvalidOptionError: No edit could make a phrase match.
    """

    def __init__(self, transcript: Transcript, settings: TighteningSettings) -> None:
        words = transcript.words
        language = resolve_language(transcript.language, (word.text for word in words))
        self._keep_phrases = [
            _Phrase(text, "--keep", words, settings, language) for text in settings.keep
        ]
        self._cut_phrases = [
            _Phrase(text, "--cut", words, settings, language) for text in settings.cut
        ]
        self._variant_indices = {
            index for text in settings.cut for index in _iter_variant_indices(words, text, language)
        }
        self._validate_matches([range(index, index + 1) for index in range(len(words))])

    def validate_edit(self, edit: TranscriptEdit) -> None:
        """Raise InvalidOptionError if a phrase has no match, given the deletions of `edit`."""
        self._validate_matches(group_sorted_indices(edit.deletions))

    def override_edit(self, edit: TranscriptEdit) -> TranscriptEdit:
        """Return a copy of `edit` that protects and deletes the matches. --keep wins a conflict.

        A flag is removed if the matches decide all of its words. Another form of a word to cut,
        such as its plural, gets one if it stays.
        """
        deleted_ranges = group_sorted_indices(edit.deletions)
        keep_indices = _find_matched_indices(self._keep_phrases, deleted_ranges)
        cut_indices = _find_matched_indices(self._cut_phrases, deleted_ranges) - keep_indices
        deletions = {
            index: reason for index, reason in edit.deletions.items() if index not in keep_indices
        }
        for word_index in sorted(cut_indices):
            deletions[word_index] = "manual"
        decided_indices = keep_indices | cut_indices
        flags = [
            flag for flag in edit.word_flags if not decided_indices.issuperset(flag.word_range)
        ]
        for word_index in sorted(self._variant_indices - keep_indices - deletions.keys()):
            flags.append(WordFlag(range(word_index, word_index + 1), "text", _VARIANT_NOTE))
        return replace(
            edit,
            deletions=deletions,
            forced_indices=(edit.forced_indices - keep_indices) | cut_indices,
            protected_indices=keep_indices,
            word_flags=tuple(flags),
        )

    def _validate_matches(self, optional_ranges: Sequence[range]) -> None:
        for phrase in (*self._keep_phrases, *self._cut_phrases):
            if not any(phrase.iter_matches(optional_ranges)):
                raise phrase.create_no_match_error()


class _Phrase:
    """The value `text` of the option `option_name`, to be matched in `words`.

    A possessive such as "Rebecca's" is an exact match of "Rebecca".
    """

    def __init__(
        self,
        text: str,
        option_name: str,
        words: Sequence[Word],
        settings: TighteningSettings,
        language: Language,
    ) -> None:
        self._text = text
        self._option_name = option_name
        self._words = words
        self._host_words = [_strip_clitics(word, language) for word in words]
        self._hits = search_words(words, text, settings.synonyms)
        self._host_hits = search_words(self._host_words, text, settings.synonyms)

    def iter_matches(self, optional_ranges: Sequence[range]) -> Iterator[Sequence[int]]:
        """Yield the word indices of each match, which may pass over any of `optional_ranges`."""
        yield from (hit.word_range for hit in (*self._hits, *self._host_hits) if hit.is_exact)
        for words in (self._words, self._host_words):
            yield from iter_interrupted_matches(words, self._text, optional_ranges)

    def create_no_match_error(self) -> InvalidOptionError:
        """Return an error that suggests the most similar words."""
        similar_ranges = [hit.word_range for hit in self._hits[:MAX_SUGGESTION_COUNT]]
        suggestions = _format_suggestions(self._words, similar_ranges)
        return InvalidOptionError(
            f'{self._option_name} "{self._text}" is not in the transcript.',
            hint=f"{suggestions} Give the words as transcribed.",
        )


def _find_matched_indices(
    phrases: Iterable[_Phrase], deleted_ranges: Sequence[range]
) -> frozenset[int]:
    """Return the word indices of all matches of `phrases`, which pass over `deleted_ranges`."""
    matches = (match for phrase in phrases for match in phrase.iter_matches(deleted_ranges))
    return frozenset().union(*matches)


def _strip_clitics(word: Word, language: Language) -> Word:
    """Return `word` without a possessive or the like, unless it is a contraction like "it's"."""
    text = _CLITIC_PATTERN.sub("", word.text)
    spelling = word.spelling and _CLITIC_PATTERN.sub("", word.spelling)
    if (text, spelling) == (word.text, word.spelling):
        return word
    is_contraction = not language.low_content_words.isdisjoint(
        map(normalize_word, (text, word.text))
    )
    return word if is_contraction else structs.replace(word, text=text, spelling=spelling)


def _iter_variant_indices(words: Sequence[Word], phrase: str, language: Language) -> Iterator[int]:
    """Yield the index of each of `words` that may be another form of a word in `phrase`.

    A phrase of several words counts only if it is a name, because other words are also said alone.
    """
    parts = phrase.split()
    if len(parts) > 1 and any(map(str.islower, parts)):
        return
    targets = set(map(normalize_word, parts)) - language.low_content_words

    @cache
    def is_variant(text: str) -> bool:
        return any(_is_variant(text, target, language) for target in targets)

    for index, word in enumerate(words):
        if is_variant(word.spelling or word.text):
            yield index


def _is_variant(text: str, target: str, language: Language) -> bool:
    """Return whether the word `text` inflects or contains the normalized word `target`.

    A name is also a variant if it sounds like `target`, as "Rebekah" does like "Rebecca".
    """
    letters = normalize_word(text)
    is_common = letters in language.low_content_words or letters in language.negations
    if is_common or len(target) < _MIN_VARIANT_LETTERS:
        return False
    if target in segment_words(text.replace("'", " ").replace("’", " ")):
        return True
    if text.islower():
        return letters in (f"{target}s", f"{target}es")
    has_suffix = letters.startswith(target) and len(letters) <= len(target) + _MAX_SUFFIX_LETTERS
    return (
        has_suffix
        or has_same_stem(letters, target, language)
        or is_exact_homophone(letters, target)
    )


def _format_suggestions(words: Sequence[Word], word_ranges: Iterable[range]) -> str:
    """Return a sentence that quotes each of `word_ranges` with its time."""
    quotations = []
    for word_range in word_ranges:
        single_line = " ".join(join_words(words[index].text for index in word_range).split())
        quotations.append(f'"{single_line}" at {format_timestamp(words[word_range.start].start)}')
    if not quotations:
        return "Nothing like it is said either."
    return f"The closest: {', '.join(quotations)}."

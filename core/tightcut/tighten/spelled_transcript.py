"""A transcript as its spellings make it read, and the mapping back to its recognized words."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby

from msgspec import structs

from tightcut.schema.edit import TranscriptEdit
from tightcut.schema.transcript import Transcript, Word, iter_spelling_ranges
from tightcut.text.search import SearchHit, search_phrase
from tightcut.text.synonyms import SynonymSource
from tightcut.text.words import normalize_word, split_words


class SpelledTranscript:
    """A view of a transcript in which each spelling replaces the words that it covers.

    The editors read this view, so that they see a glossary's "Supabase" and not "super base", and
    cannot delete half of it.

    Attributes:
        transcript: The view, which has a word for each spelling and each word without one.
    """

    def __init__(self, recognized: Transcript) -> None:
        self._recognized_words = recognized.words
        self._word_ranges = list(iter_spelling_ranges(recognized.words))
        words = tuple(map(self._merge_words, self._word_ranges))
        self.transcript = structs.replace(recognized, words=words)

    def expand_edit(self, edit: TranscriptEdit) -> TranscriptEdit:
        """Return `edit`, which refers to the view, with the indices of the recognized words."""
        spellings: dict[int, str] = {}
        for index, spelling in edit.spellings.items():
            spellings |= dict.fromkeys(self._word_ranges[index], "")
            spellings[self._word_ranges[index].start] = spelling
        return replace(
            edit,
            deletions={
                word_index: reason
                for index, reason in edit.deletions.items()
                for word_index in self._word_ranges[index]
            },
            forced_indices=self._expand_indices(edit.forced_indices),
            protected_indices=self._expand_indices(edit.protected_indices),
            spellings=spellings,
            block_order=tuple(map(self._expand_range, edit.block_order)),
            word_flags=tuple(
                replace(flag, word_range=self._expand_range(flag.word_range))
                for flag in edit.word_flags
                if flag.word_range
            ),
        )

    def _merge_words(self, word_range: range) -> Word:
        first_word = self._recognized_words[word_range.start]
        if not first_word.spelling:
            return first_word
        end_s = self._recognized_words[word_range[-1]].end
        return structs.replace(first_word, text=first_word.spelling, end=end_s, spelling=None)

    def _expand_indices(self, indices: Iterable[int]) -> frozenset[int]:
        return frozenset(word_index for index in indices for word_index in self._word_ranges[index])

    def _expand_range(self, indices: range) -> range:
        return range(self._word_ranges[indices[0]].start, self._word_ranges[indices[-1]].stop)


def _list_readings(words: Sequence[Word]) -> list[tuple[list[str], list[range]]]:
    """Return `words` as they were recognized and, if any has a spelling, as they are spelled.

    A reading consists of texts, and for each text the indices in `words` that it stands for.
    """
    single_ranges = [range(index, index + 1) for index in range(len(words))]
    readings = [([word.text for word in words], single_ranges)]
    if any(word.spelling for word in words):
        texts: list[str] = []
        word_ranges: list[range] = []
        for word_range in iter_spelling_ranges(words):
            word = words[word_range.start]
            unit_texts = split_words(word.spelling) if word.spelling else [word.text]
            texts += unit_texts
            word_ranges += [word_range] * len(unit_texts)
        readings.append((texts, word_ranges))
    return readings


def search_words(words: Sequence[Word], phrase: str, synonyms: SynonymSource) -> list[SearchHit]:
    """Return what `search_phrase` finds of `phrase` in `words`, as recognized or as spelled."""
    hits = []
    for texts, word_ranges in _list_readings(words):
        for hit in search_phrase(texts, phrase, synonyms):
            start_index = word_ranges[hit.word_range[0]].start
            stop_index = word_ranges[hit.word_range[-1]].stop
            hits.append(replace(hit, word_range=range(start_index, stop_index)))
    hits.sort(key=lambda hit: (-hit.score, hit.word_range.start, -len(hit.word_range)))
    disjoint_hits = []
    matched_indices: set[int] = set()
    for hit in hits:
        if matched_indices.isdisjoint(hit.word_range):
            disjoint_hits.append(hit)
            matched_indices.update(hit.word_range)
    return disjoint_hits


def iter_interrupted_matches(
    words: Sequence[Word], phrase: str, optional_ranges: Iterable[range]
) -> Iterator[list[int]]:
    """Yield the indices of `words` that read as `phrase` if some `optional_ranges` are omitted.

    Each of the disjoint `optional_ranges` is matched whole or not at all. Matches may overlap.
    """
    phrase_letters = normalize_word(phrase)
    range_by_index = {index: indices for indices in optional_ranges for index in indices}
    for texts, word_ranges in _list_readings(words):
        # The word indices of the latest partial match that has each number of letters.
        partial_matches: dict[int, list[int]] = {}
        for letters, word_range, is_optional in _iter_units(texts, word_ranges, range_by_index):
            extended_matches = {
                offset + len(letters): [*indices, *word_range]
                for offset, indices in (*partial_matches.items(), (0, []))
                if phrase_letters.startswith(letters, offset)
            }
            if match := extended_matches.pop(len(phrase_letters), None):
                yield match
            partial_matches = (
                partial_matches | extended_matches if is_optional else extended_matches
            )


def _iter_units(
    texts: Sequence[str], word_ranges: Sequence[range], range_by_index: Mapping[int, range]
) -> Iterator[tuple[str, range, bool]]:
    """Yield the letters and word indices of each part of a reading, and whether it is optional.

    The words in one range of `range_by_index` form one optional part, and any other text forms one
    that is required. Parts without letters are left out.
    """
    normalize = cache(normalize_word)
    for optional_range, items in groupby(
        zip(texts, word_ranges, strict=True), lambda item: range_by_index.get(item[1].start)
    ):
        units = [(normalize(text), word_range) for text, word_range in items]
        if optional_range:
            units = [("".join(letters for letters, _ in units), optional_range)]
        for letters, word_range in units:
            if letters:
                yield letters, word_range, optional_range is not None

"""The deletions of a chat model's edit that have passed validation."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from typing import Self

from tightcut.schema.edit import CutReason, WordFlag


@dataclass(frozen=True)
class DeletionState:
    """The deletions that have been accepted so far. Every change returns a new instance.

    Attributes:
        drops: The reason for each deleted word, by word index.
        content_indices: The deleted words whose content no nearby kept speech repeats.
        verified_indices: The words about which a check has answered, with either CUT or KEEP.
        suggestions: Flags for the proposed passages that were not confirmed.
        restored_ranges: The proposed passages to which the latest check answered KEEP.
    """

    drops: Mapping[int, CutReason]
    content_indices: frozenset[int] = frozenset()
    verified_indices: frozenset[int] = frozenset()
    suggestions: tuple[WordFlag, ...] = ()
    restored_ranges: tuple[range, ...] = ()

    def replace_drops(self, drops: Mapping[int, CutReason]) -> Self:
        """Return a copy with the given `drops`. Words that they lack cease to be content cuts."""
        return replace(self, drops=drops, content_indices=self.content_indices.intersection(drops))

    def add_drops(self, drops: Mapping[int, CutReason]) -> Self:
        """Return a copy that also has `drops`. A word that is already deleted keeps its reason."""
        return replace(self, drops={**drops, **self.drops})

    def add_suggestions(self, suggestions: Iterable[WordFlag]) -> Self:
        """Return a copy that also has the flags `suggestions`."""
        return replace(self, suggestions=(*self.suggestions, *suggestions))

    def restore_words(self, word_indices: Set[int]) -> Self:
        """Return a copy that keeps the words at `word_indices`."""
        drops = {index: reason for index, reason in self.drops.items() if index not in word_indices}
        return self.replace_drops(drops)

    def mark_as_retake(self, word_range: range) -> Self:
        """Return a copy in which the content cuts within `word_range` are retakes instead."""
        retake_indices = self.content_indices.intersection(word_range)
        retake_drops: dict[int, CutReason] = dict.fromkeys(retake_indices, "retake")
        return replace(
            self,
            drops={**self.drops, **retake_drops},
            content_indices=self.content_indices - retake_indices,
        )

    def remove_suggestions(self, word_range: range) -> Self:
        """Return a copy without the suggestions that start within `word_range`."""
        suggestions = [flag for flag in self.suggestions if flag.word_range.start not in word_range]
        return replace(self, suggestions=tuple(suggestions))

"""The state of a chat model's edit between rounds, and its conversion to the final edit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from msgspec import structs

from tightcut.schema.edit import TranscriptEdit, WordFlag
from tightcut.schema.spellings import revert_spellings_around_deletions
from tightcut.support.durations import format_timestamp
from tightcut.support.ranges import group_sorted_indices
from tightcut.tighten.chat.deletion_state import DeletionState
from tightcut.tighten.chat.pickups import compute_pickup_order
from tightcut.tighten.chat.spellings import format_corrections_note
from tightcut.tighten.retakes.selection import Retake
from tightcut.tighten.tokens import TokenizedTranscript

_MAX_FLAG_GAP_WORDS = 6  # Content cuts that are this close share one flag.
_CONTENT_NOTE = "This is cut, and nothing that stays says it."


@dataclass(frozen=True)
class ChatEditState:
    """The edit after some number of rounds.

    Attributes:
        transcript: The words that are being edited.
        deletions: The validated deletions.
        omitted_indices: The words that the replies with `spellings` lack, whether or not cut.
        spellings: The model's corrected spellings by word index.
        refused_spellings: A description of each other correction, by its first word's index.
        forced_indices: The deletions that are made however little time they save.
        pickups: The retakes whose later take moves to the position of the earlier one.
        flags: The review flags that do not follow from `deletions` or `pickups`.
        notes: Sentences for the summary.
    """

    transcript: TokenizedTranscript
    deletions: DeletionState
    omitted_indices: frozenset[int]
    spellings: Mapping[int, str]
    refused_spellings: Mapping[int, str]
    forced_indices: frozenset[int] = frozenset()
    pickups: Sequence[Retake] = ()
    flags: tuple[WordFlag, ...] = ()
    notes: tuple[str, ...] = ()

    def add_notes(self, *notes: str) -> Self:
        """Return a copy with `notes` appended to its own."""
        return replace(self, notes=(*self.notes, *notes))

    def to_edit(self) -> TranscriptEdit:
        """Return the edit. Deleted words get no spellings, and no flags except content flags."""
        drops = self.deletions.drops
        flags = list(dict.fromkeys(self.flags + self.deletions.suggestions))
        flags += map(self._create_pickup_flag, self.pickups)
        flags = [flag for flag in flags if any(index not in drops for index in flag.word_range)]
        for word_range in group_sorted_indices(self.deletions.content_indices, _MAX_FLAG_GAP_WORDS):
            flags.append(WordFlag(word_range, "content", _CONTENT_NOTE))
        refused_indices = sorted(self.refused_spellings.keys() - drops.keys())
        refusals = [self.refused_spellings[index] for index in refused_indices]
        return TranscriptEdit(
            deletions=drops,
            forced_indices=self.forced_indices.intersection(drops),
            spellings=self._get_kept_spellings(),
            block_order=compute_pickup_order(self.pickups, len(self.transcript.tokens)),
            word_flags=tuple(flags),
            notes=(*self.notes, format_corrections_note(refusals)) if refusals else self.notes,
        )

    def _get_kept_spellings(self) -> dict[int, str]:
        """Return the kept words' spellings, without punctuation for cuts that are not made."""
        drops = self.deletions.drops
        words = list(self.transcript.words)
        for index, spelling in self.spellings.items():
            words[index] = structs.replace(words[index], spelling=spelling)
        reverted_words = revert_spellings_around_deletions(
            words, self.omitted_indices, drops.__contains__
        )
        return {
            index: reverted_words[index].spelling or ""
            for index in self.spellings
            if index not in drops
        }

    def _create_pickup_flag(self, pickup: Retake) -> WordFlag:
        timestamp = format_timestamp(self.transcript.tokens[pickup.dropped_range.start].start)
        note = f"This was recorded again for the line at {timestamp}, so it plays there instead."
        return WordFlag(pickup.kept_range, "moved", note)

"""The result of tightening: which words of a transcript to delete, and why."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

CutReason = Literal["filler", "stutter", "restart", "retake", "pause", "tightened", "manual"]


@dataclass(frozen=True)
class WordFlag:
    """A range of words that the user should check. It becomes a `Flag` in the plan.

    Attributes:
        word_range: The indices of the words in the transcript.
        kind: The category of the problem, such as "possible retake".
        note: The explanation that the user reads.
    """

    word_range: range
    kind: str
    note: str


@dataclass(frozen=True)
class TranscriptEdit:
    """The changes to make to a transcript. It holds word indices, and no times.

    Attributes:
        deletions: The reason for each word to delete, by word index.
        forced_indices: The deletions that the user requested. They are cut even where the join
            will be poor.
        protected_indices: The words that the user asked to keep.
        spellings: The value for `Word.spelling`, by word index.
        block_order: Ranges that together cover all word indices, in play order. It is empty if
            the words play in the order in which they were spoken.
        word_flags: The words that the user should check.
        notes: Sentences for the summary.
    """

    deletions: Mapping[int, CutReason] = field(default_factory=dict)
    forced_indices: frozenset[int] = frozenset()
    protected_indices: frozenset[int] = frozenset()
    spellings: Mapping[int, str] = field(default_factory=dict)
    block_order: tuple[range, ...] = ()
    word_flags: tuple[WordFlag, ...] = ()
    notes: tuple[str, ...] = ()

"""Keeps the captions consistent where words that an edit deletes are not cut."""

from collections.abc import Iterable

from msgspec.structs import replace

from tightcut.schema.plan import Plan
from tightcut.schema.spellings import revert_spellings_around_deletions


def revert_spellings_beside_uncut_words(plan: Plan, deleted_indices: Iterable[int]) -> Plan:
    """Return `plan` with the transcribed capital and punctuation around each deletion that stays.

    The spellings assume that all words at `deleted_indices` are cut. Without this, an "And" that
    stays would be followed by "But".
    """

    def is_cut(index: int) -> bool:
        return plan.cut_at(plan.words[index].middle) is not None

    return replace(
        plan, words=revert_spellings_around_deletions(plan.words, deleted_indices, is_cut)
    )

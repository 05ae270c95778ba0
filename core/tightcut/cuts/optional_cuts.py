"""Finds the optional cuts, such as that of "kind of", which are not worth their join."""

import math
from collections.abc import Mapping, Sequence

from tightcut.cuts.context import CutContext
from tightcut.cuts.cut_points import detect_audible_edges
from tightcut.cuts.wordless_shots import MIN_SHOT_DURATION_S
from tightcut.schema.edit import TranscriptEdit
from tightcut.schema.spans import TIME_DECIMALS, Span
from tightcut.schema.transcript import Word
from tightcut.text.words import quote_words

_MIN_SAVED_DURATION_S = 0.4  # Saving less is not worth a join in running speech.
_MAX_PHRASE_WORD_COUNT = 4  # A longer deletion changes the content, so it is never skipped.


def find_skippable_cuts(
    word_cuts: Mapping[range, Span], edit: TranscriptEdit, context: CutContext
) -> list[range]:
    """Return the word ranges of the optional `word_cuts` that should not be made.

    Such a cut saves little and has an edge in audible speech, or leaves a flash of video beside
    another cut. `word_cuts` are in order, and hold deletions of `edit` in `context`.
    """
    skipped_ranges = []
    previous_end_s = -math.inf
    next_starts_s = [*(span.start for span in word_cuts.values()), math.inf][1:]
    for (word_range, span), next_start_s in zip(word_cuts.items(), next_starts_s, strict=True):
        is_short = round(span.length, TIME_DECIMALS) < _MIN_SAVED_DURATION_S
        is_disruptive = is_short and any(detect_audible_edges(context.silence, span))
        shot_duration_s = min(span.start - previous_end_s, next_start_s - span.end)
        leaves_flash = context.grid.has_video and shot_duration_s < MIN_SHOT_DURATION_S
        if (is_disruptive or leaves_flash) and _is_optional(word_range, edit):
            skipped_ranges.append(word_range)
        else:
            previous_end_s = span.end
    return skipped_ranges


def describe_skipped_cuts(word_ranges: Sequence[range], words: Sequence[Word]) -> list[str]:
    """Return the summary's note about the `word_ranges` of `words` that stay, if there are any."""
    if not word_ranges:
        return []
    example = quote_words([words[index].text for index in word_ranges[0]])
    return [f"Short phrases that stay to avoid a jump cut: {len(word_ranges)}, such as {example}."]


def _is_optional(word_range: range, edit: TranscriptEdit) -> bool:
    """Return whether `edit` deletes `word_range` as a short fluent phrase, and not for the user."""
    return len(word_range) <= _MAX_PHRASE_WORD_COUNT and all(
        edit.deletions[index] == "tightened" and index not in edit.forced_indices
        for index in word_range
    )

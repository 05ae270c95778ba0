"""Refines the word boundaries at which cuts start and end.

Forced alignment is tried first. The audio level decides wherever that is unavailable or unreliable.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

from msgspec.structs import replace

from tightcut.audio.signal import AudioSignal
from tightcut.audio.silence import SilenceProfile
from tightcut.schema.transcript import Transcript, Word, resolve_word_overlaps
from tightcut.speech.timing.energy_boundaries import find_word_boundary, trim_word_silence
from tightcut.speech.timing.forced_alignment import (
    PRECISE_TIMING_PRIOR,
    AlignmentContext,
    ForcedAlignment,
    align_words_to_audio,
    apply_aligned_times,
)
from tightcut.support import progress
from tightcut.support.cache import CacheEntry, CacheNamespace
from tightcut.support.parallel import get_cpu_count, map_in_threads
from tightcut.text.language import UNKNOWN_LANGUAGE_CODE

_ALIGNMENT_CACHE = CacheNamespace("forced_alignments", version=9)

# The words within this distance of a target word are aligned with it, to constrain its position.
_CONTEXT_DURATION_S = 0.6
_MAX_CONTEXT_GAP_S = 1.2  # Words that are further apart are aligned separately.
_WINDOW_PADDING_S = 0.3
_MAX_WINDOW_DURATION_S = 6
_MAX_WINDOW_WORDS = 40


@dataclass(frozen=True)
class _AlignmentWindow:
    """Consecutive words that are aligned together.

    Attributes:
        word_indices: The indices of all words in the window.
        target_indices: The indices of the words beside a cut. The other words are context.
    """

    word_indices: range
    target_indices: set[int]


def refine_word_boundaries(
    transcript: Transcript,
    deleted_indices: Set[int],
    audio: AudioSignal,
    silence: SilenceProfile,
) -> tuple[list[Word], set[int]]:
    """Measure the word boundaries at both ends of each run of deleted words.

    Args:
        transcript: The transcript, whose words must not overlap.
        deleted_indices: The indices of the words that will be cut.
        audio: The speech of the recording.
        silence: The levels of `audio`.

    Returns:
        All words with their refined times, and the indices of the boundaries that remain
        uncertain. Boundary i is the one before word i.
    """
    words = [trim_word_silence(word, silence) for word in transcript.words]
    boundary_indices = deleted_indices ^ {index + 1 for index in deleted_indices}
    context = AlignmentContext.from_transcript(transcript, audio, silence)
    aligned_indices: set[int] = set()
    if boundary_indices and context.language.code != UNKNOWN_LANGUAGE_CODE:
        words, aligned_indices = _align_boundary_words(words, boundary_indices, context)

    uncertain_indices = set()
    for index in sorted(boundary_indices):
        is_between_words = 0 < index < len(words)
        if not is_between_words or {index - 1, index} <= aligned_indices:
            continue
        previous_word = words[index - 1]
        next_word = words[index]
        end_s, start_s, is_confident = find_word_boundary(
            previous_word, next_word, silence, is_next_word_deleted=index in deleted_indices
        )
        words[index - 1] = replace(previous_word, end=max(end_s, previous_word.start))
        words[index] = replace(next_word, start=min(start_s, next_word.end))
        if not is_confident:
            uncertain_indices.add(index)
    return words, uncertain_indices


def _align_boundary_words(
    words: Sequence[Word], boundary_indices: Set[int], context: AlignmentContext
) -> tuple[list[Word], set[int]]:
    """Align the `words` on both sides of each boundary in `boundary_indices`.

    Return all words with their new times, and the indices of the targets that were aligned.
    """
    adjacent_indices = boundary_indices | {index - 1 for index in boundary_indices}
    target_indices = {index for index in adjacent_indices if 0 <= index < len(words)}
    windows = _create_windows(words, target_indices)

    refined_words = list(words)
    aligned_indices: set[int] = set()
    for window, alignment in _align_windows(words, windows, context):
        for index, times_s in zip(window.word_indices, alignment.word_times_s, strict=False):
            # The times of a context word must not replace those that it got as a target.
            if index in window.target_indices or index not in aligned_indices:
                refined_words[index] = apply_aligned_times(words[index], *times_s)
        aligned_indices |= window.target_indices
    disjoint_words = resolve_word_overlaps(refined_words, lambda index: index in aligned_indices)
    return disjoint_words, aligned_indices


def _create_windows(words: Sequence[Word], target_indices: Set[int]) -> list[_AlignmentWindow]:
    """Return windows of `words` that cover each of `target_indices` with its context."""
    windows: list[_AlignmentWindow] = []
    for index in sorted(target_indices):
        first_index = _find_context_limit(words, index, direction=-1)
        last_index = _find_context_limit(words, index, direction=1)
        word_indices = range(first_index, last_index + 1)
        if windows and _can_extend_window(windows[-1], words, index, word_indices):
            window = windows[-1]
            stop_index = max(window.word_indices.stop, word_indices.stop)
            windows[-1] = _AlignmentWindow(
                range(window.word_indices.start, stop_index), window.target_indices | {index}
            )
        else:
            windows.append(_AlignmentWindow(word_indices, {index}))
    return windows


def _find_context_limit(words: Sequence[Word], target_index: int, direction: int) -> int:
    """Return the index of the furthest context word of `target_index` in `direction` (1 or -1)."""
    index = target_index
    while 0 <= index + direction < len(words):
        if abs(words[index].middle - words[target_index].middle) >= _CONTEXT_DURATION_S:
            break
        earlier_index = min(index, index + direction)
        if words[earlier_index + 1].start - words[earlier_index].end > _MAX_CONTEXT_GAP_S:
            break
        index += direction
    return index


def _can_extend_window(
    window: _AlignmentWindow, words: Sequence[Word], target_index: int, word_indices: range
) -> bool:
    """Return whether `window` can take `target_index`, whose context covers `word_indices`."""
    if word_indices.start >= window.word_indices.stop:
        return False
    duration_s = words[word_indices[-1]].end - words[window.word_indices.start].start
    if duration_s < _MAX_WINDOW_DURATION_S:
        return True
    # Both sides of a boundary should come from one alignment, except in a long series of cuts.
    follows_target = target_index - 1 in window.target_indices
    return follows_target and len(window.word_indices) < _MAX_WINDOW_WORDS


def _align_windows(
    words: Sequence[Word],
    windows: list[_AlignmentWindow],
    context: AlignmentContext,
) -> Iterator[tuple[_AlignmentWindow, ForcedAlignment]]:
    """Align the `windows` of `words` in parallel, and yield those with a reliable alignment."""
    audio, _, language = context
    cache_entry = CacheEntry(_ALIGNMENT_CACHE, audio.digest, language.code)
    alignments_by_key = cache_entry.load(dict[str, ForcedAlignment | None]) or {}
    cached_count = len(alignments_by_key)

    def align_window(window: _AlignmentWindow) -> ForcedAlignment | None:
        window_words = words[window.word_indices.start : window.word_indices.stop]
        key = " ".join(f"{word.text} {word.start:.2f} {word.end:.2f}" for word in window_words)
        if key not in alignments_by_key:
            start_s = window_words[0].start - _WINDOW_PADDING_S
            end_s = window_words[-1].end + _WINDOW_PADDING_S
            alignments_by_key[key] = align_words_to_audio(
                window_words, start_s, end_s, context, PRECISE_TIMING_PRIOR
            )
        return alignments_by_key[key]

    with progress.track_stage("Finding word edges", len(windows)) as advance:
        alignments = map_in_threads(align_window, windows, get_cpu_count())
        for window, alignment in zip(windows, alignments, strict=True):
            if alignment and alignment.is_reliable(language):
                yield window, alignment
            advance(1)
    if len(alignments_by_key) > cached_count:
        cache_entry.store(alignments_by_key)

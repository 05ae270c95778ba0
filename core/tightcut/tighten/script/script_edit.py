"""Creates the edit that makes a recording match a script."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from tightcut.errors import InvalidTextError
from tightcut.schema.edit import CutReason, TranscriptEdit, WordFlag
from tightcut.support.ranges import group_consecutive_indices, group_sorted_indices
from tightcut.text.words import is_sentence_end
from tightcut.tighten.aligned_text import (
    RESPELLING_MATCH_TYPES,
    AlignedPhrase,
    count_written_words,
    get_kept_indices,
    get_spoken_tokens,
)
from tightcut.tighten.offline.detector import DisfluencyResult
from tightcut.tighten.script.differences import compare_script_to_speech, find_removed_facts
from tightcut.tighten.script.lines import ScriptLine, split_script_lines
from tightcut.tighten.script.matching import match_script_lines
from tightcut.tighten.script.script_reader import read_script
from tightcut.tighten.tokens import TokenizedTranscript, get_index_range

# Unrelated texts have only scattered words in common. So this ratio of the shorter text must match
# in runs of words, unless the ratio of the script that was spoken as written is high.
_MIN_RUN_RATIO = 0.2
_MIN_RUN_WORDS = 3
_HIGH_SPOKEN_RATIO = 0.8

# The summary gets a note if the unspoken words of the script exceed both of these.
_UNSPOKEN_NOTE_THRESHOLD_WORDS = 15
_UNSPOKEN_NOTE_THRESHOLD_RATIO = 0.1

_SPLIT_SENTENCE_NOTE = "The text moves a part of this sentence. Listen to the join."


def edit_with_script(disfluencies: DisfluencyResult, path: Path) -> TranscriptEdit:
    """Return the edit that keeps the words of the script at `path`, in the script's order.

    `disfluencies` provides the transcript, and the cut reasons of the words that it also drops.

    Raises:
        InvalidTextError: The script is unreadable, or does not match the transcript.
    """
    transcript = disfluencies.transcript
    word_count = len(transcript.tokens)
    lines = match_script_lines(transcript, split_script_lines(read_script(path)))
    _unmatch_redacted_words(lines)
    phrases = [phrase for line in lines for phrase in line.aligned_phrases]

    written_count = count_written_words(phrases)
    spoken_count = count_written_words(p for p in phrases if p.match_type in RESPELLING_MATCH_TYPES)
    is_scattered = _count_words_in_runs(phrases) < _MIN_RUN_RATIO * min(written_count, word_count)
    if spoken_count == 0 or (is_scattered and spoken_count < _HIGH_SPOKEN_RATIO * written_count):
        raise InvalidTextError(
            f"{path} does not match what is said in this recording.",
            hint="Start from its transcript: tightcut transcribe MEDIA -o talk.txt",
        )

    kept_indices = get_kept_indices(phrases, transcript.tokens)
    deletions: dict[int, CutReason] = {
        token.index: disfluencies.drops.get(token.index, "manual")
        for token in transcript.get_tokens_except(kept_indices)
    }
    block_order = _compute_block_order(lines, word_count)
    spellings, flags = compare_script_to_speech(transcript, lines)
    flags += find_removed_facts(disfluencies, kept_indices)
    flags += _find_split_sentences(transcript, block_order, kept_indices)
    return TranscriptEdit(
        deletions,
        forced_indices=frozenset(deletions),
        spellings=spellings,
        block_order=block_order,
        word_flags=tuple(flags),
        notes=_create_notes(path, written_count, spoken_count),
    )


def _unmatch_redacted_words(lines: Sequence[ScriptLine]) -> None:
    """Keep the words that a "[redacted]" in `lines` replaces out of the phrases beside it.

    The aligner may have taken those words for part of a rewording, which would keep them.
    """
    for line_index, (previous_line, line) in enumerate(pairwise(lines), start=1):
        if not line.is_redaction or line.aligned_phrases:
            continue
        if is_sentence_end(previous_line.words[-1]):
            continue
        _unmatch_if_shortened(previous_line, phrase_index=-1)
        if line_index + 1 < len(lines) and not is_sentence_end(line.words[-1]):
            _unmatch_if_shortened(lines[line_index + 1], phrase_index=0)


def _unmatch_if_shortened(line: ScriptLine, phrase_index: int) -> None:
    """Unmatch the phrase of `line` at `phrase_index`, if it rewords a longer spoken phrase."""
    if not line.aligned_phrases:
        return
    phrase = line.aligned_phrases[phrase_index]
    is_rewording = phrase.match_type not in RESPELLING_MATCH_TYPES
    if is_rewording and len(phrase.spoken_tokens) > len(phrase.written_words):
        line.aligned_phrases[phrase_index] = phrase.as_unmatched()


def _count_words_in_runs(phrases: Sequence[AlignedPhrase]) -> int:
    """Return the total length of the long runs of spoken words that `phrases` match exactly."""
    exact_tokens = get_spoken_tokens(phrase for phrase in phrases if phrase.match_type == "exact")
    runs = group_sorted_indices((token.index for token in exact_tokens), max_gap=1)
    return sum(len(run) for run in runs if len(run) >= _MIN_RUN_WORDS)


def _compute_block_order(lines: Sequence[ScriptLine], word_count: int) -> tuple[range, ...]:
    """Return all `word_count` word indices as blocks in the order of `lines`.

    The result is empty if that is the spoken order. Words that are only reordered within a line,
    as in "March 3rd", play as spoken.
    """
    played_indices = [index for line in lines for index in sorted(line.token_indices)]
    kept_indices = sorted(set(played_indices))
    # Deleted words move with the kept word before them, and the leading ones with the first.
    edges = [0, *kept_indices[1:], word_count]
    range_by_index = {
        index: range(edges[position], edges[position + 1])
        for position, index in enumerate(kept_indices)
    }
    ordered_indices: list[int] = []
    for index in dict.fromkeys(played_indices):
        ordered_indices += range_by_index[index]
    blocks = tuple(group_consecutive_indices(ordered_indices))
    return blocks if len(blocks) > 1 else ()


def _find_split_sentences(
    transcript: TokenizedTranscript, block_order: Sequence[range], kept_indices: set[int]
) -> Iterator[WordFlag]:
    """Yield a flag wherever `block_order` splits a spoken sentence, which rarely sounds natural."""
    block_starts = {block.start for block in block_order}
    kept_tokens = (transcript.tokens[index] for index in sorted(kept_indices))
    for previous_token, token in pairwise(kept_tokens):
        if (
            token.index in block_starts
            and previous_token.sentence_index == token.sentence_index
            and not transcript.is_sentence_start(token)
        ):
            yield WordFlag(get_index_range([previous_token, token]), "moved", _SPLIT_SENTENCE_NOTE)


def _create_notes(path: Path, written_count: int, spoken_count: int) -> tuple[str, ...]:
    """Return a note for the summary, if many words of the script at `path` were not spoken."""
    unspoken_count = written_count - spoken_count
    threshold = max(_UNSPOKEN_NOTE_THRESHOLD_WORDS, _UNSPOKEN_NOTE_THRESHOLD_RATIO * written_count)
    if unspoken_count <= threshold:
        return ()
    return (
        f"{unspoken_count:,} of the {written_count:,} words in {path.name} were not said that way.",
    )

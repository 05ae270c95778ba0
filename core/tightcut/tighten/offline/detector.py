"""Runs the offline editor's passes. Each pass sees only the words that earlier passes kept."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tightcut.schema.edit import CutReason, TranscriptEdit, WordFlag
from tightcut.tighten.offline.corrections import find_self_corrections
from tightcut.tighten.offline.false_starts import find_possible_false_starts
from tightcut.tighten.offline.fillers import find_discourse_markers, find_fillers
from tightcut.tighten.offline.fragments import find_possible_fragments, find_word_fragments
from tightcut.tighten.offline.repeats import find_repeats, find_repetition_loops
from tightcut.tighten.retakes.classifier import RetakeModel, load_retake_model
from tightcut.tighten.retakes.selection import Retake, select_retakes
from tightcut.tighten.tokens import Token, TokenizedTranscript, get_index_range

_MAX_STUTTER_WORDS = 3
_REPEAT_PASS_COUNT = 2  # One repeat can hide another: "we we can we can".
_LOOP_NOTE = "One phrase repeats many times, which may be the recogniser's fault. It stays."


@dataclass
class DisfluencyResult:
    """The disfluencies that the words of a transcript and their times reveal.

    Attributes:
        transcript: The transcript that was analyzed.
        drops: The cut reason of each word to remove, by word index.
        retakes: The retakes whose discarded take is in `drops`.
        uncertain_retakes: Possible retakes, which are kept unless a chat model confirms them.
        flags: The passages that the user should review.
        loop_indices: The word indices in repetition loops. These words are never dropped.
    """

    transcript: TokenizedTranscript
    drops: dict[int, CutReason] = field(default_factory=dict)
    retakes: list[Retake] = field(default_factory=list)
    uncertain_retakes: list[Retake] = field(default_factory=list)
    flags: list[WordFlag] = field(default_factory=list)
    loop_indices: set[int] = field(default_factory=set)

    def to_edit(self) -> TranscriptEdit:
        """Return the edit that deletes the dropped words and carries the flags."""
        return TranscriptEdit(self.drops, word_flags=tuple(self.flags))

    def get_kept_tokens(self) -> list[Token]:
        """Return the tokens that have not been dropped."""
        return self.transcript.get_tokens_except(self.drops)

    def get_editable_tokens(self) -> list[Token]:
        """Return the tokens that have not been dropped, and are in no repetition loop."""
        return self.transcript.get_tokens_except(self.drops.keys() | self.loop_indices)

    def drop_tokens(self, tokens: Iterable[Token], reason: CutReason) -> None:
        """Drop `tokens` for the given `reason`, except for those in a repetition loop."""
        for token in tokens:
            if token.index not in self.loop_indices:
                self.drops[token.index] = reason


def detect_disfluencies(
    transcript: TokenizedTranscript, style: str = "standard", model: RetakeModel | None = None
) -> DisfluencyResult:
    """Return the disfluencies and retakes in `transcript` that the given `style` removes.

    The style "light" keeps self-corrections, and "tight" also removes discourse markers. A
    `model` replaces the built-in one, for cross-validation.
    """
    result = detect_basic_disfluencies(transcript)
    if style == "tight":
        result.drop_tokens(find_discourse_markers(transcript, result.get_kept_tokens()), "filler")
    _drop_retakes(result, model or load_retake_model())
    if style != "light":
        _drop_self_corrections(result)
    _add_suggestions(result)
    return result


def detect_basic_disfluencies(transcript: TokenizedTranscript) -> DisfluencyResult:
    """Return the repetition loops, fillers, word fragments and exact repeats in `transcript`."""
    result = DisfluencyResult(transcript)
    for loop_range in find_repetition_loops(transcript):
        result.flags.append(WordFlag(loop_range, "loop", _LOOP_NOTE))
        result.loop_indices.update(loop_range)
    result.drop_tokens(find_fillers(transcript), "filler")
    result.drop_tokens(find_word_fragments(transcript, result.get_kept_tokens()), "stutter")
    for _ in range(_REPEAT_PASS_COUNT):
        for repeat in find_repeats(transcript, result.get_kept_tokens()):
            result.drop_tokens(repeat, _classify_repeat(transcript, repeat))
    return result


def _classify_repeat(transcript: TokenizedTranscript, repeat: Sequence[Token]) -> CutReason:
    """Return the cut reason for `repeat`, the first copy of an exactly repeated phrase."""
    if len(repeat) <= _MAX_STUTTER_WORDS:
        return "stutter"
    return "retake" if transcript.is_sentence_start(repeat[0]) else "restart"


def _drop_retakes(result: DisfluencyResult, model: RetakeModel) -> None:
    """Add the retakes among the kept words to `result`.

    Those that overlap a repetition loop are left out, and so are mere self-corrections, which the
    style "light" keeps.
    """
    transcript = result.transcript
    correction_ranges = {
        get_index_range(correction)
        for correction in find_self_corrections(transcript, result.get_kept_tokens())
        if not isinstance(correction, WordFlag)
    }
    selection = select_retakes(transcript, result.get_editable_tokens(), model)
    result.uncertain_retakes = selection.uncertain_retakes
    result.flags += selection.flags
    for retake in selection.retakes:
        word_range = retake.dropped_range
        if result.loop_indices.isdisjoint(word_range) and word_range not in correction_ranges:
            result.retakes.append(retake)
            result.drop_tokens(transcript.tokens[word_range.start : word_range.stop], "retake")


def _drop_self_corrections(result: DisfluencyResult) -> None:
    """Add the self-corrections among the kept words to `result`, as drops or as flags."""
    for correction in find_self_corrections(result.transcript, result.get_kept_tokens()):
        if isinstance(correction, WordFlag):
            result.flags.append(correction)
        else:
            result.drop_tokens(correction, "restart")


def _add_suggestions(result: DisfluencyResult) -> None:
    """Flag the possible word fragments and false starts in `result` that no other flag touches."""
    tokens = result.get_kept_tokens()
    flagged_indices = {index for flag in result.flags for index in flag.word_range}
    for find_suggestions in (find_possible_fragments, find_possible_false_starts):
        for flag in find_suggestions(result.transcript, tokens):
            if flagged_indices.isdisjoint(flag.word_range):
                result.flags.append(flag)
                flagged_indices.update(flag.word_range)

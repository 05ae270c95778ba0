"""Support --instruct: enforce the short cuts that it asks for, and say what it cannot do."""

from collections.abc import Mapping, Sequence

from tightcut.schema.edit import CutReason
from tightcut.support.ranges import group_sorted_indices
from tightcut.text.words import split_normalized_words
from tightcut.tighten.chat.cut_reasons import MAX_SHORT_PASSAGE_WORDS, PassageClassifier
from tightcut.tighten.tokens import TokenizedTranscript, get_normalized_texts

LIMITS_NOTE = (
    "A chat model can only delete words. It cannot add, reword, reorder or translate speech, or "
    "change the sound or the picture."
)
_QUOTATION_MARKS = " \"'“”«»「」*."


def find_instructed_cuts(
    transcript: TokenizedTranscript, drops: Mapping[int, CutReason], instruction: str
) -> list[range]:
    """Return the cuts among `drops` that may be due to `instruction`.

    They are those whose words `instruction` names, and the optional cuts of more than an empty
    phrase.
    """
    classifier = PassageClassifier(transcript)
    instruction_text = f" {' '.join(split_normalized_words(instruction))} "
    cuts = []
    model_indices = (index for index in drops if drops[index] in ("tightened", "restart"))
    for cut in group_sorted_indices(model_indices):
        tokens = transcript.tokens[cut.start : cut.stop]
        is_named = f" {' '.join(get_normalized_texts(tokens))} " in instruction_text
        is_optional = any(drops[index] == "tightened" for index in cut)
        if is_named or (is_optional and not classifier.is_empty_phrase(tokens)):
            cuts.append(cut)
    return cuts


def find_forced_indices(instructed_cuts: Sequence[range]) -> frozenset[int]:
    """Return the words of those `instructed_cuts` that would be dropped as not worth a join."""
    short_cuts = [cut for cut in instructed_cuts if len(cut) <= MAX_SHORT_PASSAGE_WORDS]
    return frozenset().union(*short_cuts)


def describe_unmet_instruction(
    instruction: str, objections: Sequence[str], chunk_count: int, *, has_cuts: bool
) -> list[str]:
    """Return a note if `instruction` asks for more than deleting can do, or had no effect.

    Args:
        instruction: The value of --instruct.
        objections: The part of it that each reply called impossible, for those that did.
        chunk_count: The number of replies. Half of them must object.
        has_cuts: Whether any cut may be due to the instruction.
    """
    if 2 * len(objections) >= chunk_count:
        # Only the user's own words are shown, never a text that the model made up.
        parts = (objection.strip(_QUOTATION_MARKS) for objection in objections)
        part = next((part for part in parts if part and part in instruction), instruction)
        return [f'--instruct asks for more than deleting can do: "{part}". {LIMITS_NOTE}']
    return [] if has_cuts else [f"Nothing was cut for --instruct. {LIMITS_NOTE}"]

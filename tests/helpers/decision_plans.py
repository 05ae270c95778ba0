"""Small plans without media for the tests of decisions, and ways to inspect a plan's cuts."""

from itertools import pairwise

from msgspec.structs import replace

from helpers.common import make_transcript
from tightcut.decisions.plan_editor import PlanEditor
from tightcut.schema.plan import Cut, Plan

AUTOMATIC_TEXT = "So [um] we take a cup of [the] [the] flour and mix it with cubernetes now"
REVIEWED_TEXT = "So um we take [a] cup of [the] the flour and mix it with Kubernetes now"
LEADING_SILENCE_S = 1


def create_automatic_plan(text=AUTOMATIC_TEXT, shift_s=0.0):
    """Return a plan of `text` that cuts the leading silence and the words in [brackets].

    `shift_s` moves all words, as another transcription of the same recording might.
    """
    words = [
        replace(
            word,
            start=word.start + LEADING_SILENCE_S + shift_s,
            end=word.end + LEADING_SILENCE_S + shift_s,
        )
        for word in make_transcript(text).words
    ]
    filler_cuts = [
        Cut(word.start, next_word.start, "filler")
        for word, next_word in pairwise(words)
        if word.text.startswith("[")
    ]
    return Plan(
        words=tuple(replace(word, text=word.text.strip("[]")) for word in words),
        cuts=(Cut(0, 0.8, "pause"), *filler_cuts),
    )


def create_reviewed_plan():
    """Return the automatic plan with the decisions that make it read as REVIEWED_TEXT."""
    editor = PlanEditor(create_automatic_plan())
    editor.keep_words(range(1, 2))
    editor.cut_words(range(4, 5))
    editor.set_spelling(range(14, 15), "Kubernetes")
    editor.keep_words(range(8, 9))
    return editor.build_plan()


def apply_operation(plan, operation, *arguments):
    """Return `plan` after one call of the `PlanEditor` method `operation` with `arguments`."""
    editor = PlanEditor(plan)
    operation(editor, *arguments)
    return editor.build_plan()


def format_words(plan):
    """Return the words of `plan` as captions spell them, with those that are cut in [brackets]."""
    texts = []
    for word in plan.words:
        text = word.spelling or word.text
        texts.append(f"[{text}]" if plan.cut_at(word.middle) else text)
    return " ".join(texts)


def get_cut_word_indices(plan):
    """Return the set of the indices of the words that `plan` cuts."""
    return {index for index, word in enumerate(plan.words) if plan.cut_at(word.middle)}

"""A small plan that the tests of the service and the review page share."""

from tightcut.schema.plan import Cut, Plan
from tightcut.schema.transcript import Flag, Word

SAMPLE_DURATION_S = 12

_SILENCE_MARK = "_"  # Takes the time of one word.
_TEXT = "Hello um everyone. Today we bake we bake bread. _ _ _ _ _ Take sum flour and water."
_WORD_INTERVAL_S = 0.6
_FIRST_WORD_START_S = 0.3
_FIRST_WORD_END_S = 0.7


def get_removed_texts(plan):
    """Return the text of each word that `plan` cuts."""
    return [word.text for word in plan.words if plan.cut_at(word.middle)]


def _make_sample_words():
    words = []
    for index, text in enumerate(_TEXT.split()):
        if text != _SILENCE_MARK:
            start_s = round(_WORD_INTERVAL_S * index + _FIRST_WORD_START_S, 2)
            end_s = round(_WORD_INTERVAL_S * index + _FIRST_WORD_END_S, 2)
            words.append(Word(text, start_s, end_s))
    return tuple(words)


SAMPLE_PLAN = Plan(
    language="en",
    words=_make_sample_words(),
    cuts=(Cut(0.8, 1.4, "filler"), Cut(2.6, 3.8, "restart"), Cut(5.68, 8.52, "pause")),
    flags=(Flag(9.3, 9.7, "doubt", "This word was hard to hear."),),
    notes=("One note.",),
)

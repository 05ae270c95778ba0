"""Plans made from a sentence in which the cut words are marked."""

from msgspec.structs import replace

from helpers.common import make_transcript
from tightcut.schema.plan import Cut, Plan


def make_marked_plan(marked_speech, reason="manual", language="en"):
    """Return a plan that cuts each word of `marked_speech` that starts with "~", for `reason`."""
    words = make_transcript(marked_speech).words
    return Plan(
        language=language,
        words=tuple(replace(word, text=word.text.lstrip("~")) for word in words),
        cuts=tuple(Cut(word.start, word.end, reason) for word in words if "~" in word.text),
    )

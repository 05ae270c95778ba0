"""The removal of cut words from a recording's own subtitles."""

import pysubs2
import pytest

from helpers.marked_plan import make_marked_plan
from tightcut.export.captions.retime import SubtitleRetimer
from tightcut.media.footage_tracks import create_time_map


def retime_texts(marked_speech, *cues, reason="manual"):
    """Return the texts that remain of `cues`, after the words with a "~" are cut for `reason`."""
    plan = make_marked_plan(marked_speech, reason)
    retimer = SubtitleRetimer(plan, create_time_map(plan))
    return [cue.text for cue in retimer.retime_cues([pysubs2.SSAEvent(*cue) for cue in cues])]


@pytest.mark.parametrize(
    ("speech", "cue_text", "expected_texts"),
    [
        ("we build a ~birdhouse today", "We build a bird house today", ["We build a today"]),
        ("we build a ~bird ~house today", "We build a birdhouse today", ["We build a today"]),
        ("I met ~Rebecca ~Miller today", "I met Rebekah Müller today", ["I met today"]),
        ("I met ~Rebecca ~Miller today", "I met {\\i1}Rebekah Miller today", ["I met {\\i1}today"]),
        ("I met ~Rebecca again today", "I met again today", ["I met again today"]),
        ("I met ~Rebecca again today", "I met Becky again today", ["I met again today"]),
        ("I met ~Rebecca again today", "I met Mrs. Smith again today", []),
        ("it cost ~fifty ~grand in all", "It cost $50,000 in all", []),
        ("we build a ~birdhouse today", "Wir bauen heute ein birdhouse-Modell", []),
        ("we build a ~birdhouse today", "Wir bauen heute ein Vogelhaus", []),
        ("I met ~Rebecca again today", "Ich traf Rebecca heute wieder", ["Ich traf heute wieder"]),
        ("we ~um ~so build it today", "Wir bauen es heute", ["Wir bauen es heute"]),
        ("we ~build build it today", "Wir bauen es heute", ["Wir bauen es heute"]),
        ("I met ~Rebecca again today", "I met {Rebecca!}again today", ["I met again today"]),
    ],
)
def test_retime_cues_with_user_cut_keeps_no_form_of_the_words(speech, cue_text, expected_texts):
    assert retime_texts(speech, (0, 2000, cue_text)) == expected_texts


def test_retime_cues_with_automatic_cut_keeps_translation():
    cue = (0, 2000, "Wir bauen es heute")
    assert retime_texts("we ~make build it today", cue, reason="restart") == [cue[2]]


def test_retime_cues_with_user_cut_keeps_neighboring_translation():
    cues = [(0, 900, "Er ist dumm"), (900, 2000, "Wir bauen es heute")]
    assert retime_texts("he is ~stupid we build it today", *cues) == ["Wir bauen es heute"]


def test_retime_cues_masks_cut_word_in_cue_that_is_seconds_late():
    speech = "I met ~Rebecca and then we all went home to sleep well"
    assert retime_texts(speech, (2500, 3400, "I met Rebecca.")) == ["I met …."]

"""A first word that is timed inside the music before the speech."""

import numpy as np
import pytest

from helpers.common import EXAMPLE_VIDEO_PATH
from helpers.synthetic_audio import generate_tones, load_footage_audio
from tightcut.audio.signal import AudioSignal
from tightcut.schema.footage import Footage
from tightcut.schema.transcript import Transcript, Word
from tightcut.speech.timing.words_in_music import move_words_out_of_music

pytestmark = pytest.mark.slow

MUSIC_DURATION_S = 4
SECOND_WORD = Word("we", 4.4, 4.68)


def move_first_word(word, music_amplitude=0.1):
    """Return the corrected `word` and SECOND_WORD, for a chord followed by "today we are"."""
    speech = load_footage_audio(Footage.from_path(EXAMPLE_VIDEO_PATH)).read_samples(4.44, 7)
    music = music_amplitude * generate_tones(MUSIC_DURATION_S, 262, 330, 392)
    audio = AudioSignal([np.concatenate([music, speech]).astype(np.float32)])
    transcript = Transcript(language="en", words=(word, SECOND_WORD))
    return move_words_out_of_music(transcript, audio).words


@pytest.mark.parametrize("start_s", [0.2, 1.15, 3.7])
def test_word_in_music_moves_to_onset_of_speech(start_s):
    word, second_word = move_first_word(Word("Today", start_s, start_s + 0.25))
    assert word.start == pytest.approx(MUSIC_DURATION_S, abs=0.15)
    assert word.start < word.end <= second_word.start


@pytest.mark.parametrize(
    ("word", "music_amplitude"),
    [
        (Word("Um,", 1.15, 1.4), 0.1),
        (Word("Done.", 1.15, 1.4), 0.1),
        (Word("Today", 4.05, 4.4), 0.1),
        (Word("Today", 1.15, 1.4), 0),
    ],
    ids=["filler", "sentence", "spoken", "no music"],
)
def test_other_word_keeps_its_time(word, music_amplitude):
    assert move_first_word(word, music_amplitude) == (word, SECOND_WORD)

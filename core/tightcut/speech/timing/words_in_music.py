"""Corrects the time of a first word that a recognizer placed in the music before the speech."""

from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from tightcut.audio.signal import VAD_HOP_S, AudioSignal, get_vad_hop_slice
from tightcut.audio.vad import SPEECH_PROBABILITY_THRESHOLD
from tightcut.schema.transcript import Transcript, Word
from tightcut.speech.timing.g2p import is_hesitation
from tightcut.text.language import resolve_language
from tightcut.text.words import is_sentence_end

_MUSIC_CONTEXT_S = 1.0  # This much audio without a word precedes the word, and is examined.
_MIN_MUSIC_TO_WORD_POWER_RATIO = 0.25  # A word that is 6 dB louder than the music is really there.
_MIN_MUSIC_TO_SPEECH_POWER_RATIO = 0.01  # Audio that is 20 dB under the speech is background.
_MAX_SHARED_DURATION_RATIO = 1 / 3  # Of the time from the onset to the end of the second word.


def move_words_out_of_music(transcript: Transcript, audio: AudioSignal) -> Transcript:
    """Return `transcript` with each word that lies in music of `audio` moved to its sentence.

    Voice activity detection passes parts of the music to the recognizer, which then emits the
    first word of the speech early. A filler never moves, because a soft one resembles a note.
    """
    language = resolve_language(transcript.language, (word.text for word in transcript.words))
    words = list(transcript.words)
    for index, (word, next_word) in enumerate(pairwise(transcript.words)):
        follows_word = index > 0 and word.start - words[index - 1].end < _MUSIC_CONTEXT_S
        if follows_word or is_sentence_end(word.text) or is_hesitation(word.text, language):
            continue
        onset_s = _find_speech_onset(word, next_word, audio)
        if onset_s is None or not _is_in_music(word, next_word, onset_s, audio):
            continue
        max_duration_s = (next_word.end - onset_s) * _MAX_SHARED_DURATION_RATIO
        end_s = round(onset_s + min(word.end - word.start, max_duration_s), 3)
        words[index] = replace(word, start=onset_s, end=end_s)
        words[index + 1] = replace(next_word, start=max(end_s, next_word.start))
    return replace(transcript, words=tuple(words))


def _find_speech_onset(word: Word, next_word: Word, audio: AudioSignal) -> float | None:
    """Return the start, in seconds, of the speech in `audio` that contains `next_word`.

    The result is None if most of `word` is speech too, or if the middle of `next_word` is not.
    """
    hops = get_vad_hop_slice(word.start, next_word.middle)
    is_speech = audio.speech_probability[hops] > SPEECH_PROBABILITY_THRESHOLD
    word_hop_count = get_vad_hop_slice(word.start, word.end).stop - hops.start
    if not is_speech[-1:].any() or 2 * is_speech[:word_hop_count].sum() >= word_hop_count:
        return None
    onset_index = int(hops.start + np.flatnonzero(~is_speech).max()) + 1
    return round(onset_index * VAD_HOP_S, 3)


def _is_in_music(word: Word, next_word: Word, onset_s: float, audio: AudioSignal) -> bool:
    """Return whether `word` is no louder than the audible `audio` around it, up to `onset_s`.

    `next_word` gives the level of speech.
    """
    start_s = max(0, word.start - _MUSIC_CONTEXT_S)
    end_s = min(onset_s, word.end + _MUSIC_CONTEXT_S)
    if end_s - start_s < _MUSIC_CONTEXT_S:
        return False
    music_power = _measure_power(audio, start_s, end_s)
    return music_power > max(
        _MIN_MUSIC_TO_WORD_POWER_RATIO * _measure_power(audio, word.start, word.end),
        _MIN_MUSIC_TO_SPEECH_POWER_RATIO * _measure_power(audio, onset_s, next_word.end),
    )


def _measure_power(audio: AudioSignal, start_s: float, end_s: float) -> float:
    """Return the median power of `audio` from `start_s` to `end_s` seconds, which span a hop."""
    return float(np.median(audio.power[get_vad_hop_slice(start_s, end_s)]))

"""Collects the evidence, apart from repeated words, that a take starts or ends at a boundary."""

from collections.abc import Iterable

import numpy as np

from tightcut.text.words import PunctuationKind, has_question_mark
from tightcut.tighten.retakes.arrays import BoolArray, FloatArray
from tightcut.tighten.retakes.boundaries import PhraseBoundaries
from tightcut.tighten.tokens import LONG_PAUSE_S

# Shorter gaps count as 0, because they depend on the speech recognizer more than on the speaker.
_MIN_PAUSE_S = 0.5
# This pause ends a sentence even without punctuation. It is also assumed at both ends of the text.
_SENTENCE_PAUSE_S = 2.0
_MIN_DROPPED_ATTEMPT_WORDS = 2  # A single dropped word is a filler or a stutter.


class BoundaryCues:
    """Arrays with an element for each boundary. The one with index i lies before `tokens[i]`.

    Punctuation and pauses among the words that were dropped at a boundary count as its own.

    Attributes:
        pauses_s: The longest pause in seconds.
        follows_attempt: Whether an exact repeat was dropped here, which is an attempt of its own.
        end_pauses_s: The pause that ends the preceding tokens, and not the dropped attempt.
        has_full_stop: Whether the preceding tokens end with a sentence's final punctuation.
        has_interruption_mark: Whether they end with a dash, an ellipsis or a word fragment.
        has_comma: Whether there is a comma.
        has_question_mark: Whether there is a question mark.
        has_hesitation: Whether any word was dropped.
        has_capital: Whether a capital letter shows that a sentence starts.
        follows_editing_phrase: Whether an apology or a retake phrase ends here.
        is_sentence_boundary: Whether a sentence, which may be unfinished, ends here.
        is_phrase_boundary: Whether a sentence, a pause or an editing phrase ends here.
        is_clause_boundary: Whether there is any of that, a comma or a hesitation.
        turn_indices: The number of speaker changes before the next token.
        speaker_ids: A number that identifies the speaker of the next token.
    """

    def __init__(self, boundaries: PhraseBoundaries) -> None:
        transcript = boundaries.transcript
        tokens = boundaries.tokens
        self._word_indices = np.array([token.index for token in tokens])
        self._punctuation = np.array([token.punctuation for token in transcript.tokens])
        dropped_counts = np.pad(np.diff(self._word_indices) - 1, 1)
        self.has_hesitation = dropped_counts > 0
        self.follows_attempt = dropped_counts >= _MIN_DROPPED_ATTEMPT_WORDS

        starts_s = np.array([token.start for token in transcript.tokens])
        ends_s = np.array([token.end for token in transcript.tokens])
        gaps_s = np.append(starts_s[1:] - ends_s[:-1], _SENTENCE_PAUSE_S)
        gaps_s[gaps_s < _MIN_PAUSE_S] = 0
        self.pauses_s, self.end_pauses_s = self._reduce_to_boundaries(gaps_s)
        self.pauses_s[0] = _SENTENCE_PAUSE_S

        has_any_stop, self.has_full_stop = self._find_punctuation("stop")
        has_any_mark, self.has_interruption_mark = self._find_punctuation("trail", "broken")
        self.has_comma = self._find_punctuation("comma")[0] & ~has_any_stop
        self.has_question_mark = np.array([False, *(has_question_mark(t.text) for t in tokens)])
        self.has_capital = self.create_mask(
            index
            for index, token in enumerate(tokens)
            # "I" is always capitalized.
            if token.text[:1].isupper()
            and token.text.partition("'")[0] != "I"
            and transcript.is_sentence_start(token)
        )
        is_editing_phrase = self.create_mask(boundaries.editing_phrase_indices)
        self.follows_editing_phrase = np.roll(is_editing_phrase, 1) & ~is_editing_phrase

        speakers = [transcript.get_speaker(token) or "" for token in tokens]
        self.speaker_ids = np.append(np.unique(speakers, return_inverse=True)[1], -1)
        self.turn_indices = np.array([*(token.turn_index for token in tokens), -1])

        min_sentence_pause_s = _SENTENCE_PAUSE_S if transcript.is_punctuated else LONG_PAUSE_S
        self.is_sentence_boundary = (
            has_any_stop
            | has_any_mark
            | self.has_capital
            | (self.pauses_s >= min_sentence_pause_s)
            | (np.diff(self.turn_indices, prepend=-1) != 0)
        )
        self.is_phrase_boundary = (
            self.is_sentence_boundary | (self.pauses_s > 0) | self.follows_editing_phrase
        )
        self.is_clause_boundary = self.is_phrase_boundary | self.has_comma | self.has_hesitation

    def create_mask(self, indices: Iterable[int]) -> BoolArray:
        """Return an array with an element for each boundary, which is true at `indices`."""
        mask = np.zeros(len(self._word_indices) + 1, bool)
        mask[list(indices)] = True
        return mask

    def _find_punctuation(self, *kinds: PunctuationKind) -> tuple[BoolArray, BoolArray]:
        """Return `_reduce_to_boundaries` of whether each word has punctuation of `kinds`."""
        anywhere, at_end = self._reduce_to_boundaries(
            np.isin(self._punctuation, kinds).astype(float)
        )
        return anywhere > 0, at_end > 0

    def _reduce_to_boundaries(self, word_values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the maximum of `word_values` at each boundary, with and without dropped attempts.

        `word_values` has an element for the end of each word of the transcript.
        """
        maxima = np.insert(np.maximum.reduceat(word_values, self._word_indices), 0, 0)
        kept_values = np.insert(word_values[self._word_indices], 0, 0)
        return maxima, np.where(self.follows_attempt, kept_values, maxima)

"""Finds the boundaries at which a take can start or end, and scores interruptions there."""

from bisect import bisect_right
from collections.abc import Sequence

from tightcut.tighten.tokens import LONG_PAUSE_S, Token, TokenizedTranscript

INTERRUPTION_THRESHOLD = 0.8  # A sentence with at least this score counts as interrupted.
MAX_EDITING_PHRASE_WORDS = 16  # Between two takes.

_BREATH_PAUSE_S = 0.4
_MAX_BREATH_COUNT = 2  # A longer pause is no further evidence of an interruption.
# A shorter editing phrase can also be part of a sentence: "I'd go there one more time".
_MIN_UNAMBIGUOUS_PHRASE_WORDS = 4


class PhraseBoundaries:
    """The sentence boundaries, clause boundaries and editing phrases in a list of tokens.

    All indices refer to `tokens`. The boundary with index i lies before `tokens[i]`.

    Attributes:
        pauses_s: The pause at each boundary in seconds, including the one after the last token.
        sentence_boundaries: The boundaries between sentences, including both ends of `tokens`.
        clause_boundaries: Those, and the weaker ones at a comma, a breath or a hesitation.
        emphasis_indices: The words of phrases that announce an intentional repeat.
        retake_phrase_indices: The words of phrases such as "let me say that again".
        editing_phrase_indices: Those and apologies, such as "sorry". They belong to no take.
        possible_editing_phrase_indices: Those, and interjections that may belong to a take.
    """

    def __init__(self, transcript: TokenizedTranscript, tokens: Sequence[Token]) -> None:
        self.transcript = transcript
        self.tokens = tokens
        self.pauses_s = _compute_pauses(tokens)

        inner_indices = range(1, len(tokens))
        self.sentence_boundaries = {0, len(tokens)}
        self.sentence_boundaries.update(filter(self._is_sentence_boundary, inner_indices))
        self.clause_boundaries = set(filter(self._is_clause_boundary, inner_indices))
        self.clause_boundaries |= self.sentence_boundaries
        sentence_starts = self.sentence_boundaries - {len(tokens)}
        # "I" is always capitalized, so its capital letter is no evidence of a sentence start.
        self._sentence_openers = {tokens[i].normalized_text for i in sentence_starts} - {"i"}

        self.emphasis_indices = transcript.find_phrase_indices("emphasis", tokens)
        interjection_indices = transcript.find_phrase_indices("chatter", tokens)
        apology_indices = self._select_standalone_phrases(
            transcript.find_phrase_ranges("apology", tokens), interjection_indices
        )
        self.retake_phrase_indices = self._select_standalone_phrases(
            transcript.find_phrase_ranges("retake", tokens), interjection_indices
        )
        self.editing_phrase_indices = self.retake_phrase_indices | apology_indices
        self.possible_editing_phrase_indices = self.editing_phrase_indices | interjection_indices
        self.clause_boundaries.update(index + 1 for index in self.editing_phrase_indices)

        self.sorted_sentence_boundaries = sorted(self.sentence_boundaries)
        self.sorted_clause_boundaries = sorted(self.clause_boundaries)

    def score_interruption(self, index: int) -> float:
        """Return the confidence, from 0 to 1, that the speaker breaks off at boundary `index`."""
        transcript = self.transcript
        last_token = self.tokens[index - 1]
        next_token = self.tokens[index] if index < len(self.tokens) else None
        # The punctuation may be on a filler or a fragment that is not among `tokens`.
        stop_word_index = next_token.index if next_token else None
        final_tokens = transcript.tokens[last_token.index : stop_word_index]
        if "stop" in (last_token.punctuation, final_tokens[-1].punctuation):
            return 0
        if any(token.punctuation in ("trail", "broken") for token in final_tokens):
            return 1
        if not transcript.is_punctuated:
            is_dangling = last_token.normalized_text in transcript.language.non_final_words
            return INTERRUPTION_THRESHOLD if is_dangling else 0
        if next_token is None or transcript.is_sentence_start(next_token):
            return 1
        resume_index = self.skip_editing_phrases(index)
        if resume_index > index and resume_index - 1 in self.editing_phrase_indices:
            return INTERRUPTION_THRESHOLD

        breath_count = min(_MAX_BREATH_COUNT, self.pauses_s[index] // _BREATH_PAUSE_S)
        if (
            breath_count > 0
            and next_token.normalized_text in self._sentence_openers
            and next_token.text[:1].isupper()
        ):
            return 1
        pause_score = INTERRUPTION_THRESHOLD * breath_count / _MAX_BREATH_COUNT
        # A pause is expected after a comma, so there it is weaker evidence.
        return pause_score / 2 if last_token.punctuation else pause_score

    def get_candidate_starts(self, index: int) -> list[int]:
        """Return the last two clause boundaries up to `index`, where its take may have started."""
        boundary_count = bisect_right(self.sorted_clause_boundaries, index)
        return self.sorted_clause_boundaries[max(0, boundary_count - 2) : boundary_count]

    def skip_editing_phrases(self, index: int) -> int:
        """Return the first index from `index` on that is not in a possible editing phrase."""
        while index in self.possible_editing_phrase_indices:
            index += 1
        return index

    def _is_sentence_boundary(self, index: int) -> bool:
        """Return whether punctuation, a long pause or a capital starts a sentence at `index`."""
        previous_token = self.tokens[index - 1]
        token = self.tokens[index]
        if (
            previous_token.sentence_index != token.sentence_index
            or previous_token.punctuation == "trail"
            or self.pauses_s[index] >= LONG_PAUSE_S
        ):
            return True
        return (
            token.text[:1].isupper()
            and token.normalized_text not in self.transcript.fillers
            and self.transcript.is_sentence_start(token)
        )

    def _is_clause_boundary(self, index: int) -> bool:
        """Return whether punctuation, a breath or a hesitation precedes the token at `index`."""
        previous_token = self.tokens[index - 1]
        if previous_token.punctuation or self.pauses_s[index] >= _BREATH_PAUSE_S:
            return True
        return self.transcript.has_hesitation_between(previous_token, self.tokens[index])

    def _select_standalone_phrases(
        self, phrase_ranges: Sequence[range], interjection_indices: set[int]
    ) -> set[int]:
        """Return the indices in those `phrase_ranges` that are not part of a longer clause."""

        def is_delimited(index: int) -> bool:
            return index in self.clause_boundaries or index - 1 in interjection_indices

        transcript = self.transcript
        indices: set[int] = set()
        for phrase_range in phrase_ranges:
            is_unambiguous = len(phrase_range) >= _MIN_UNAMBIGUOUS_PHRASE_WORDS
            is_standalone = is_delimited(phrase_range.stop) and (
                is_unambiguous or is_delimited(phrase_range.start)
            )
            # Without punctuation, only a negation needs evidence, because "no one" is so common.
            is_negation = self.tokens[phrase_range[-1]].normalized_text in transcript.negations
            if is_negation and self._is_answer(phrase_range):
                continue
            if is_standalone or not (transcript.is_punctuated or is_negation):
                indices.update(phrase_range)
        return indices

    def _is_answer(self, phrase_range: range) -> bool:
        """Return whether `phrase_range` is one word that opens a sentence, as in "No, it is"."""
        token = self.tokens[phrase_range.start]
        return (
            len(phrase_range) == 1
            and token.punctuation == "comma"
            and self.tokens[phrase_range.start - 1].punctuation == "stop"
        )


def _compute_pauses(tokens: Sequence[Token]) -> list[float]:
    """Return the pause in seconds before each of `tokens`, and a final 0 for the end."""
    pauses_s = []
    previous_end_s = 0.0
    for token in tokens:
        pauses_s.append(max(0.0, token.start - previous_end_s))
        previous_end_s = token.end
    pauses_s.append(0.0)
    return pauses_s

"""Gives each line of a script the take that matches it best, wherever that was spoken."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise

from rapidfuzz.distance import LCSseq
from rapidfuzz.fuzz import partial_ratio

from tightcut.text.words import concatenate_normalized_words, normalize_word
from tightcut.tighten.aligned_text import (
    RESPELLING_MATCH_TYPES,
    AlignedPhrase,
    align_written_words,
    get_spoken_tokens,
)
from tightcut.tighten.ngram_index import NGramIndex
from tightcut.tighten.script.lines import ScriptLine
from tightcut.tighten.tokens import (
    Token,
    TokenizedTranscript,
    get_normalized_texts,
    group_by_sentence,
)

MAX_MATCH_DISTANCE_WORDS = 40  # Words that lie farther apart are not from one passage.

_EQUIVALENT_MATCH_TYPES = (*RESPELLING_MATCH_TYPES, "contraction")
_FACT_WEIGHT = 3  # Of a number or a negation. Any other word has the weight 1.
_MIN_CONFIDENT_SCORE = 0.7
_MIN_SCORE_GAIN = 0.05  # For replacing a line's take.

# A line with fewer words could match by coincidence.
_MIN_DISTINCTIVE_WORDS = 4
_MIN_DISTINCTIVE_CONTENT_WORDS = 2

_MIN_ANNOTATION_SCORE = 0.5
_MIN_ANNOTATION_PARTIAL_RATIO = 60  # Of 100.
_MIN_ANNOTATION_COVERAGE = 0.6

_MAX_SEED_WORDS = 6  # Of one line.
_MAX_SEED_OCCURRENCES = 60  # Of one word. Only the last ones vote.
_VOTE_BIN_WORDS = 4
_MAX_CANDIDATE_TAKES = 3
_MAX_TAKE_LENGTH_RATIO = 1.25  # To the length of the line.


class ScriptTakeSelector:
    """Assigns spoken words to the `lines` of a script, so that each word has at most one line.

    The lines that already match confidently get their words when the selector is constructed.
    """

    def __init__(self, transcript: TokenizedTranscript, lines: Sequence[ScriptLine]) -> None:
        self._transcript = transcript
        self._is_fact = cache(transcript.is_number_or_negation)
        self._uninformative_words = (
            transcript.stop_words | transcript.negations | transcript.language.optional_modifiers
        )
        self._line_by_word_index: dict[int, ScriptLine] = {}
        for line in lines:
            if self.is_confident_match(line):
                self.assign_tokens(line)
        unassigned_tokens = transcript.get_tokens_except(self._line_by_word_index)
        self._seed_index = NGramIndex(
            (token.index, token.normalized_text) for token in unassigned_tokens
        )
        self._sentence_keys = {
            sentence[0].sentence_index: self._create_text_key(get_normalized_texts(sentence))
            for sentence in group_by_sentence(transcript.tokens)
        }
        self._spoken_counts = Counter(self._sentence_keys.values())
        self._written_counts = Counter(
            self._create_text_key(line.normalized_words) for line in lines
        )

    def is_confident_match(self, line: ScriptLine) -> bool:
        """Return whether `line` is distinctive, and agrees well with its spoken words."""
        if not self._is_distinctive(line):
            return False
        return self._score_alignment(line.aligned_phrases) >= _MIN_CONFIDENT_SCORE

    def is_spurious_match(self, line: ScriptLine) -> bool:
        """Return whether the match of `line` is too weak to justify moving distant words to it."""
        if self.is_confident_match(line):
            return False
        spoken_tokens = get_spoken_tokens(line.aligned_phrases)
        sentence_keys = {self._sentence_keys[token.sentence_index] for token in spoken_tokens}
        is_full_sentence = sentence_keys == {self._create_text_key(line.normalized_words)}
        return not (is_full_sentence and self._is_every_occurrence_kept(line))

    def assign_tokens(self, line: ScriptLine) -> None:
        """Assign its spoken words to `line`, except in phrases that overlap another line."""
        line_by_word_index = self._line_by_word_index
        for phrase_index, phrase in enumerate(line.aligned_phrases):
            owners = (line_by_word_index.get(token.index, line) for token in phrase.spoken_tokens)
            if any(owner is not line for owner in owners):
                line.aligned_phrases[phrase_index] = phrase.as_unmatched()
        line_by_word_index.update(dict.fromkeys(line.token_indices, line))

    def select_best_take(self, line: ScriptLine) -> None:
        """Realign `line` to a take among the unassigned words, if one matches it clearly better."""
        best_score = self._score_alignment(line.aligned_phrases)
        if best_score + _MIN_SCORE_GAIN > 1:
            return
        is_distinctive = self._is_distinctive(line)
        if not is_distinctive and not self._is_every_occurrence_kept(line):
            return
        min_common_count = self._compute_min_common_words(line, best_score)
        for take in self._find_candidate_takes(line):
            common_count = LCSseq.similarity(line.normalized_words, get_normalized_texts(take))
            if common_count < min_common_count:
                continue
            phrases = align_written_words(self._transcript, take, line.words)
            score = self._score_alignment(phrases)
            if score < max(_MIN_CONFIDENT_SCORE, best_score + _MIN_SCORE_GAIN):
                continue
            realigned_line = ScriptLine(line.words, aligned_phrases=phrases)
            if is_distinctive or not self.is_spurious_match(realigned_line):
                best_score = score
                self._replace_alignment(line, phrases)

    def match_annotation(self, line: ScriptLine, next_word_index: int) -> None:
        """Align the annotation `line` to the unassigned words before `next_word_index`, if spoken.

        A redaction counts as spoken only if all its words match exactly.
        """
        max_distance = MAX_MATCH_DISTANCE_WORDS + len(line.words)
        preceding_indices = range(max(0, next_word_index - max_distance + 1), next_word_index)
        gap_tokens = self._get_unassigned_run(reversed(preceding_indices))[::-1]
        spoken_text = self._create_text_key(get_normalized_texts(gap_tokens))
        written_text = concatenate_normalized_words(line.words)
        # One letter is a speaker's label, unless it is in brackets as in the spoken tag "<b>".
        if not written_text or (len(written_text) == 1 and not line.is_redaction):
            return
        if partial_ratio(written_text, spoken_text) < _MIN_ANNOTATION_PARTIAL_RATIO:
            return
        phrases = align_written_words(self._transcript, gap_tokens, line.words)
        if line.is_redaction:
            is_spoken = all(phrase.match_type == "exact" for phrase in phrases)
        else:
            is_spoken = self._is_spoken_annotation(phrases, gap_tokens)
        if is_spoken:
            self._replace_alignment(line, phrases)

    def _create_text_key(self, normalized_words: Iterable[str]) -> str:
        """Return `normalized_words` without fillers or spaces, for comparing two texts."""
        fillers = self._transcript.fillers
        return "".join(word for word in normalized_words if word not in fillers)

    def _is_distinctive(self, line: ScriptLine) -> bool:
        """Return whether `line` has enough content that it would not match by coincidence."""
        words = line.normalized_words
        if len(words) < _MIN_DISTINCTIVE_WORDS:
            return False
        content_word_count = sum(word not in self._uninformative_words for word in words)
        return content_word_count >= _MIN_DISTINCTIVE_CONTENT_WORDS

    def _is_every_occurrence_kept(self, line: ScriptLine) -> bool:
        """Return whether the script has `line` as often as the speech has it as a sentence.

        A short line such as "Yes." was then not deleted, but it may have been moved.
        """
        key = self._create_text_key(line.normalized_words)
        return self._spoken_counts[key] == self._written_counts[key]

    def _compute_min_common_words(self, line: ScriptLine, score: float) -> float:
        """Return how many words of `line` a take needs, to be able to beat the current `score`."""
        phrases = line.aligned_phrases
        min_count = 1
        if score >= _MIN_CONFIDENT_SCORE:
            min_count += sum(phrase.match_type == "exact" for phrase in phrases)
        differing_phrases = (p for p in phrases if p.match_type not in _EQUIVALENT_MATCH_TYPES)
        if any(self._is_fact(word) for p in differing_phrases for word in p.written_words):
            # The right number may be spelled differently, so that its take has no more words in
            # common with the line than the wrong take has.
            min_count -= 2
        return max(len(line.normalized_words) / 2, min_count)

    def _find_candidate_takes(self, line: ScriptLine) -> Iterator[list[Token]]:
        """Yield the tokens around each likely start of `line`, except those of other lines."""
        max_take_words = int(_MAX_TAKE_LENGTH_RATIO * len(line.normalized_words))
        visited_bins: set[int] = set()
        for bin_index in self._rank_start_bins(line.normalized_words):
            # Each window includes the two adjacent bins.
            if bin_index - 1 in visited_bins or bin_index + 1 in visited_bins:
                continue
            visited_bins.add(bin_index)
            start_index = max(0, bin_index - 1) * _VOTE_BIN_WORDS
            stop_index = (bin_index + 2) * _VOTE_BIN_WORDS + max_take_words
            yield [
                token
                for token in self._transcript.tokens[start_index:stop_index]
                if self._line_by_word_index.get(token.index, line) is line
            ]

    def _rank_start_bins(self, words: Sequence[str]) -> list[int]:
        """Return the bins of word indices in which the rarest of `words` imply that a take starts.

        The bins are sorted by their number of votes. A tie goes to the later one.
        """
        indices_by_offset = {
            offset: word_indices
            for offset, word in enumerate(words)
            if (word_indices := self._seed_index.get_indices(word))
        }
        rarest_first = sorted(indices_by_offset, key=lambda offset: len(indices_by_offset[offset]))
        votes = Counter(
            (word_index - offset) // _VOTE_BIN_WORDS
            for offset in rarest_first[:_MAX_SEED_WORDS]
            for word_index in indices_by_offset[offset][-_MAX_SEED_OCCURRENCES:]
        )
        ranked_bins = sorted(votes, key=lambda bin_index: (-votes[bin_index], -bin_index))
        return ranked_bins[:_MAX_CANDIDATE_TAKES]

    def _replace_alignment(self, line: ScriptLine, phrases: list[AlignedPhrase]) -> None:
        """Release the words that are assigned to `line`, and assign it those of `phrases`."""
        for word_index in line.token_indices:
            if self._line_by_word_index.get(word_index) is line:
                del self._line_by_word_index[word_index]
        line.aligned_phrases = phrases
        self.assign_tokens(line)

    def _get_unassigned_run(self, word_indices: Iterable[int]) -> list[Token]:
        """Return the tokens at `word_indices`, up to the first one that is assigned to a line."""
        tokens = []
        for word_index in word_indices:
            if word_index in self._line_by_word_index:
                break
            tokens.append(self._transcript.tokens[word_index])
        return tokens

    def _is_spoken_annotation(
        self, phrases: Sequence[AlignedPhrase], gap_tokens: Sequence[Token]
    ) -> bool:
        """Return whether an annotation was spoken, given its `phrases` as aligned to `gap_tokens`.

        A title may merely quote the speech. So the match must be most of a sentence, or part of a
        sentence that continues outside the gap.
        """
        if self._score_alignment(phrases) < _MIN_ANNOTATION_SCORE:
            return False
        tokens = self._transcript.tokens
        adjacent_indices = (gap_tokens[0].index - 1, gap_tokens[-1].index + 1)
        adjacent_sentences = {
            tokens[index].sentence_index for index in adjacent_indices if 0 <= index < len(tokens)
        }
        spoken_tokens = get_spoken_tokens(phrases)
        if any(token.sentence_index in adjacent_sentences for token in spoken_tokens):
            return True
        return self._compute_sentence_coverage(spoken_tokens) >= _MIN_ANNOTATION_COVERAGE

    def _compute_sentence_coverage(self, matched_tokens: Sequence[Token]) -> float:
        """Return the ratio of `matched_tokens` to the unassigned words of their sentences."""
        transcript = self._transcript
        first_index = matched_tokens[0].index
        min_index = max(0, first_index - MAX_MATCH_DISTANCE_WORDS + 1)
        stop_index = min(
            len(transcript.tokens), matched_tokens[-1].index + MAX_MATCH_DISTANCE_WORDS
        )
        nearby_tokens = self._get_unassigned_run(reversed(range(min_index, first_index)))
        nearby_tokens += self._get_unassigned_run(range(first_index, stop_index))
        sentence_indices = {token.sentence_index for token in matched_tokens}
        sentence_word_count = sum(
            token.sentence_index in sentence_indices
            and token.normalized_text not in transcript.fillers
            for token in nearby_tokens
        )
        return len(matched_tokens) / max(len(matched_tokens), sentence_word_count)

    def _score_alignment(self, phrases: Sequence[AlignedPhrase]) -> float:
        """Return the weighted ratio of the written and spoken words in `phrases` that agree.

        The score is halved if the spoken words lie far apart.
        """
        matched_weight = 0
        total_weight = 0
        for phrase in phrases:
            words = list(filter(normalize_word, phrase.written_words))
            words += [token.text for token in phrase.spoken_tokens]
            fact_count = sum(map(self._is_fact, words))
            weight = len(words) + (_FACT_WEIGHT - 1) * fact_count
            total_weight += weight
            if phrase.match_type in _EQUIVALENT_MATCH_TYPES:
                matched_weight += weight
        score = matched_weight / max(1, total_weight)
        is_scattered = any(
            abs(after.index - before.index) > MAX_MATCH_DISTANCE_WORDS
            for before, after in pairwise(get_spoken_tokens(phrases))
        )
        return score / 2 if is_scattered else score

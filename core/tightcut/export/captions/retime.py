"""Moves a recording's own subtitles to output time, and removes the words that were cut."""

import re
from collections.abc import Iterator, Sequence, Set

import pysubs2
from rapidfuzz.distance import Indel

from tightcut.schema.plan import Plan
from tightcut.schema.spans import Span, find_span_at, normalize_spans
from tightcut.schema.text_filter import TextFilter
from tightcut.schema.time_map import TimeMap
from tightcut.support.ranges import group_sorted_indices
from tightcut.text.language import resolve_language
from tightcut.text.phonetics import compute_phonetic_similarity
from tightcut.text.term_matcher import has_content, is_same_speech
from tightcut.text.words import normalize_word, split_words

# Splitting at this ASS markup leaves the plain text at the even indices.
_MARKUP_PATTERN = re.compile(r"(\{[^{}]*\}|\\[Nnh])")
_INLINE_COMMENT_PATTERN = re.compile(r"\{[^{}\\]*\}")  # Braces that hold no override tag.
# Line breaks at the start or the end of a text, and all but the last of several in a row.
_REDUNDANT_BREAK_PATTERN = re.compile(r"^(\\N)+| ?(\\N)*$| ?(\\N)+(?=\\N)")
_CUE_TOLERANCE_S = 0.7  # A word of a cue may be spoken this long before or after the cue.
_MIN_CUE_DURATION_MS = 40


class SubtitleRetimer:
    """Converts subtitle cues from the timeline of `plan` to the output of `time_map`.

    Attributes:
        withheld_times_s: The output time of each cue that was dropped because it may quote words
            that the user removed.
    """

    def __init__(self, plan: Plan, time_map: TimeMap) -> None:
        self.withheld_times_s: list[float] = []
        self._plan = plan
        self._time_map = time_map
        self._text_filter = TextFilter(plan)
        self._language = resolve_language(plan.language)

    def retime_cues(self, cues: Sequence[pysubs2.SSAEvent]) -> list[pysubs2.SSAEvent]:
        """Return what remains in the output of `cues`, which are one track."""
        cue_spans = normalize_spans(
            Span(max(0, cue.start) / 1000, cue.end / 1000)
            for cue in cues
            if cue.end > max(0, cue.start)
        )
        output_cues = [
            output_cue
            for cue in cues
            if not cue.is_comment
            for output_cue in self._retime_cue(cue, cue_spans)
        ]
        if self._plan.play_order:
            output_cues.sort(key=lambda cue: cue.start)
        return output_cues

    def is_spoken(self, cue: pysubs2.SSAEvent) -> bool:
        """Return whether most words of `cue` are spoken at about its time."""
        cue_text = _CueText(cue.text)
        cue_text.pop_equal_words(self._get_texts(self._find_nearby_words(cue)))
        return not cue_text.is_mostly_unmatched

    def _retime_cue(
        self, cue: pysubs2.SSAEvent, cue_spans: Sequence[Span]
    ) -> Iterator[pysubs2.SSAEvent]:
        """Yield a copy of `cue` for each output span in which it plays, with that span's words."""
        words = self._plan.words
        nearby_range = self._find_nearby_words(cue)
        cut_indices = {index for index in nearby_range if self._plan.cut_at(words[index].middle)}
        cut_indices.update(self._text_filter.removed_indices.intersection(nearby_range))
        output_spans = self._time_map.to_output_spans(cue.start / 1000, cue.end / 1000)

        for output_start_s, output_end_s in output_spans:
            removed_indices = set(cut_indices)
            if len(output_spans) > 1:  # A move has split the cue.
                for index in nearby_range:
                    word_time_s = self._time_map.to_output_time(words[index].middle)
                    if not output_start_s <= word_time_s < output_end_s:
                        removed_indices.add(index)
            output_cue = cue.copy()
            output_cue.start = round(output_start_s * 1000)
            output_cue.end = round(output_end_s * 1000)
            if output_cue.duration < _MIN_CUE_DURATION_MS:
                continue
            text = self._remove_words(cue, removed_indices, cue_spans)
            if text is None:
                self.withheld_times_s.append(output_start_s)
                continue
            output_cue.text = self._filter_plain_text(text)
            if output_cue.plaintext.strip():
                yield output_cue

    def _remove_words(
        self, cue: pysubs2.SSAEvent, removed_indices: Set[int], cue_spans: Sequence[Span]
    ) -> str | None:
        """Return the text of `cue` without the spoken words that have `removed_indices`.

        A translation cannot be matched word for word, so it is empty if most of its speech is
        removed. The result is None if the text may have words that the user removed, in a form
        that cannot be found. `cue_spans` are the times that any cue of the track covers.
        """
        if not removed_indices:
            return cue.text
        cue_text = _CueText(cue.text)
        # Kept words are matched first, because subtitles usually leave out a stutter.
        nearby_range = self._find_nearby_words(cue)
        kept_texts = self._get_texts([i for i in nearby_range if i not in removed_indices])
        cue_text.pop_equal_words(kept_texts)
        sorted_indices = sorted(removed_indices)
        matches = cue_text.pop_equal_words(self._get_texts(sorted_indices))
        removed_positions = set(matches.values())

        cue_range = self._text_filter.word_finder.find_word_range(cue.start / 1000, cue.end / 1000)
        is_mostly_removed = 2 * len(removed_indices & set(cue_range)) > len(cue_range)
        unmatched_indices = [i for rank, i in enumerate(sorted_indices) if rank not in matches]
        is_uncertain = False
        for word_range in self._group_private_words(unmatched_indices, kept_texts):
            positions = cue_text.pop_similar_words(self._get_texts(word_range))
            removed_positions.update(positions)
            if not positions and self._is_within_cue(word_range, cue_range, cue_spans):
                is_uncertain = True

        if cue_text.is_mostly_unmatched and is_mostly_removed:
            return ""
        if is_uncertain and cue_text.has_unmatched_words:
            return None
        return cue_text.format_without(removed_positions)

    def _group_private_words(
        self, word_indices: Sequence[int], kept_texts: Sequence[str]
    ) -> Iterator[range]:
        """Yield the runs of `word_indices` that the user removed and that say something.

        A filler says nothing, and neither does a repetition of one of `kept_texts`.
        """
        kept_words = set(map(normalize_word, kept_texts))
        user_indices = sorted(self._text_filter.removed_indices.intersection(word_indices))
        for word_range in group_sorted_indices(user_indices):
            if any(
                has_content(text, self._language) and normalize_word(text) not in kept_words
                for text in self._get_texts(word_range)
            ):
                yield word_range

    def _is_within_cue(
        self, word_range: range, cue_range: range, cue_spans: Sequence[Span]
    ) -> bool:
        """Return whether a word of `word_range` is in `cue_range`, or in none of `cue_spans`."""
        return any(
            index in cue_range or not find_span_at(cue_spans, self._plan.words[index].middle)
            for index in word_range
        )

    def _filter_plain_text(self, text: str) -> str:
        """Return the ASS `text` filtered, which catches a word whose cue is far from its time."""
        parts = _MARKUP_PATTERN.split(_INLINE_COMMENT_PATTERN.sub("", text))
        parts[::2] = map(self._text_filter.filter_text, parts[::2])
        return "".join(parts)

    def _find_nearby_words(self, cue: pysubs2.SSAEvent) -> range:
        return self._text_filter.word_finder.find_word_range(
            cue.start / 1000 - _CUE_TOLERANCE_S, cue.end / 1000 + _CUE_TOLERANCE_S
        )

    def _get_texts(self, word_indices: Sequence[int]) -> list[str]:
        return [self._plan.words[index].text for index in word_indices]


class _CueText:
    """The words of the ASS `text`, each of which can be matched with the speech once."""

    def __init__(self, text: str) -> None:
        self._parts = _MARKUP_PATTERN.split(text)
        self._words = [
            (part_index, word)
            for part_index in range(0, len(self._parts), 2)
            for word in split_words(self._parts[part_index])
        ]
        normalized_words = enumerate(normalize_word(word) for _, word in self._words)
        self._unmatched = {position: word for position, word in normalized_words if word}
        self._word_count = len(self._unmatched)

    @property
    def has_unmatched_words(self) -> bool:
        """Whether any word has not been matched."""
        return bool(self._unmatched)

    @property
    def is_mostly_unmatched(self) -> bool:
        """Whether over half of the words have not been matched, as in a translation."""
        return 2 * len(self._unmatched) > self._word_count

    def pop_equal_words(self, spoken_texts: Sequence[str]) -> dict[int, int]:
        """Match the longest common subsequence of the unmatched words and `spoken_texts`.

        Returns the position in the cue of each match, by its index in `spoken_texts`.
        """
        positions = list(self._unmatched)
        spoken_words = list(map(normalize_word, spoken_texts))
        blocks = Indel.opcodes(list(self._unmatched.values()), spoken_words).as_matching_blocks()
        matches = {
            block.b + offset: positions[block.a + offset]
            for block in blocks
            for offset in range(block.size)
        }
        for position in matches.values():
            del self._unmatched[position]
        return matches

    def pop_similar_words(self, spoken_texts: Sequence[str]) -> range:
        """Match a whole run of unmatched words that is like `spoken_texts`, and return it, if any.

        Matching only a part of a run could leave the rest of a name behind.
        """
        texts_by_run = {
            run: [self._unmatched[position] for position in run]
            for run in group_sorted_indices(list(self._unmatched))
        }
        similar_runs = [
            run for run, texts in texts_by_run.items() if is_same_speech(texts, spoken_texts)
        ]
        best_run = max(
            similar_runs,
            key=lambda run: compute_phonetic_similarity(texts_by_run[run], spoken_texts),
            default=range(0),
        )
        for position in best_run:
            del self._unmatched[position]
        return best_run

    def format_without(self, positions: Set[int]) -> str:
        """Return the text without the words at `positions`."""
        parts = list(self._parts)
        search_offsets = [0] * len(parts)
        for position, (part_index, word) in enumerate(self._words):
            part = parts[part_index]
            start_offset = part.index(word, search_offsets[part_index])
            stop_offset = start_offset + len(word)
            if position in positions:
                parts[part_index] = part[:start_offset] + part[stop_offset:].lstrip(" ")
                search_offsets[part_index] = start_offset
            else:
                search_offsets[part_index] = stop_offset
        return _REDUNDANT_BREAK_PATTERN.sub("", "".join(parts))

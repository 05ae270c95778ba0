"""The filter through which titles, tags, markers and subtitles reach an output.

What the user cut or redacted may appear only in the plan and the report. A word that is still
spoken in the output is no secret, so it passes.
"""

import re
from collections.abc import Iterator
from functools import cached_property

from tightcut.schema.plan import Plan
from tightcut.schema.settings import generate_speaker_names
from tightcut.schema.spans import Span, find_span_at, normalize_spans
from tightcut.schema.transcript import WordFinder, iter_spelling_ranges, join_spellings
from tightcut.support import progress
from tightcut.support.ranges import group_sorted_indices
from tightcut.text.language import resolve_language
from tightcut.text.term_matcher import TermMatcher, is_phrase, is_same_speech
from tightcut.text.words import join_words

MASK = "…"  # Stands for words that were withheld.

_MASK_RUN_PATTERN = re.compile(f"{MASK}(?:[\\s,.]*{MASK})+")
# All but the tab and the line breaks, which a tag such as lyrics may have.
_CONTROL_CHARACTER_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


class TextFilter:
    """Masks the words that the user removed from `plan`, and drops control characters.

    Attributes:
        word_finder: The index of the plan's words.
        removed_indices: The indices of the words that the user cut, or replaced by other words.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.word_finder = WordFinder(plan.words)
        self._redacted_indices = set(_iter_redacted_indices(plan))
        self.removed_indices = {*_iter_cut_indices(plan, self.word_finder), *self._redacted_indices}

    def filter_text(self, text: str) -> str:
        """Return `text` with MASK for each word that the user removed."""
        return _mask_terms(text, self._passage_matcher)

    def filter_name(self, name: str) -> str:
        """Return `name`, such as that of a show, with MASK for each word that was removed alone.

        Cutting a whole sentence, such as a greeting, does not ask for the names in it to be hidden.
        """
        return _mask_terms(name, self._phrase_matcher)

    def filter_chapter_title(self, title: str, chapter_number: int) -> str:
        """Return the filtered `title` on one line, and tell the user if it lost a word.

        A list of keywords loses the whole item. If nothing is left, `chapter_number` is the title.
        """
        title = " ".join(remove_control_characters(title).split())
        filtered_title = self.filter_text(title)
        if filtered_title == title:
            return title
        progress.notify_user(
            f"Words that you cut are left out of chapter {chapter_number}'s title."
        )
        title = ", ".join(item for item in filtered_title.split(", ") if item != MASK)
        if not any(map(str.isalnum, title)):
            return f"Chapter {chapter_number}"
        return title[0].upper() + title[1:]

    def quote_words(self, word_indices: range) -> str:
        """Return the filtered text of the plan's words at `word_indices`."""
        texts = (
            MASK if index in self.removed_indices else self._plan.words[index].text
            for index in word_indices
        )
        return self.filter_text(join_words(texts))

    def map_speaker_names(self) -> dict[str | None, str]:
        """Return each speaker's name for the outputs, which is a default if theirs was removed."""
        speakers = self._plan.layout.speakers
        default_names = generate_speaker_names(2 * len(speakers))
        unused_names = (name for name in default_names if name not in speakers)
        output_names: dict[str | None, str] = {}
        for speaker in speakers:
            name = self.filter_name(speaker)
            if name != remove_control_characters(speaker):
                name = next(unused_names)
                progress.notify_user(f"You cut the name of a speaker, who is shown as {name}.")
            output_names[speaker] = name
        return output_names

    @cached_property
    def _passage_matcher(self) -> TermMatcher:
        return self._create_matcher(self._list_removed_passages())

    @cached_property
    def _phrase_matcher(self) -> TermMatcher:
        return self._create_matcher(list(filter(is_phrase, self._list_removed_passages())))

    def _list_removed_passages(self) -> list[str]:
        """Return each run of removed words as it was transcribed, and as it was corrected."""
        passages = []
        for word_range in group_sorted_indices(sorted(self.removed_indices)):
            words = self._plan.words[word_range.start : word_range.stop]
            passages.append(join_words(word.text for word in words))
            if any(word.spelling for word in words):
                passages.append(join_spellings(words))
        return passages

    def _create_matcher(self, passages: list[str]) -> TermMatcher:
        """Return a matcher for the terms of `passages` that the output does not have."""
        public_text = self._join_public_words() if passages else ""
        return TermMatcher(passages, public_text, resolve_language(self._plan.language))

    def _join_public_words(self) -> str:
        """Return the words that the output has in its captions, then those in its audio."""
        plan = self._plan
        kept_words = {
            index: word for index, word in enumerate(plan.words) if not plan.cut_at(word.middle)
        }
        spoken_texts = (
            word.text for index, word in kept_words.items() if index not in self._redacted_indices
        )
        return f"{join_spellings(kept_words.values())} {join_words(spoken_texts)}"


def remove_control_characters(text: str) -> str:
    """Return `text` without the characters that end a C string or command a terminal."""
    return _CONTROL_CHARACTER_PATTERN.sub("", text)


def _mask_terms(text: str, matcher: TermMatcher) -> str:
    """Return `text` without control characters, and with one MASK for each run of terms."""
    text = remove_control_characters(text)
    parts = []
    offset = 0
    for match in matcher.iter_matches(text):
        parts += [text[offset : match.start], MASK]
        offset = match.stop
    return _MASK_RUN_PATTERN.sub(MASK, "".join(parts) + text[offset:])


def _iter_cut_indices(plan: Plan, word_finder: WordFinder) -> Iterator[int]:
    """Yield the cut words of `plan` that the user asked to cut, or no automatic cut explains."""
    automatic_cuts = [cut for cut in plan.baseline_cuts if cut.reason not in ("manual", "pause")]
    requested_spans = normalize_spans(
        Span(decision.start, decision.end)
        for decision in (*plan.forced_decisions, *plan.decisions)
        if decision.action == "cut"
    )
    for cut in plan.removed_spans:
        for word_index in word_finder.find_word_range(cut.start, cut.end):
            time_s = plan.words[word_index].middle
            is_requested = find_span_at(requested_spans, time_s) is not None
            is_automatic = find_span_at(automatic_cuts, time_s) is not None
            if plan.cut_at(time_s) and (is_requested or not is_automatic):
                yield word_index


def _iter_redacted_indices(plan: Plan) -> Iterator[int]:
    """Yield the words of `plan` that the user replaced by other words, such as "[name]"."""
    automatic_spellings = {(entry.start, entry.text) for entry in plan.automatic_spellings or ()}
    for word_range in iter_spelling_ranges(plan.words):
        first_word = plan.words[word_range.start]
        spelling = first_word.spelling
        if not spelling or (first_word.start, spelling) in automatic_spellings:
            continue
        is_numeral = any(map(str.isdigit, spelling))
        spoken_texts = [plan.words[index].text for index in word_range]
        if not is_numeral and not is_same_speech(spoken_texts, spelling.split()):
            yield from word_range

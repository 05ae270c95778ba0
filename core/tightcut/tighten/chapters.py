"""Divide the edited speech into titled chapters, with a chat model or by topic segmentation."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from tightcut.errors import ChatError
from tightcut.llm.client import ChatClient
from tightcut.llm.prompts import estimate_token_count, render_prompt_template
from tightcut.schema.chapters import MIN_CHAPTER_COUNT, MIN_CHAPTER_DURATION_S, OutputChapter
from tightcut.schema.transcript import Transcript
from tightcut.text.synonyms import load_synonyms
from tightcut.text.words import replace_control_characters
from tightcut.tighten.chat.token_estimate import MAX_CHAPTER_REQUEST_TOKENS
from tightcut.tighten.keywords import extract_keywords
from tightcut.tighten.tokens import Token, TokenizedTranscript, group_by_sentence, join_token_texts

_MAX_CHAPTER_COUNT = 24
_CHAPTERS_PER_SQRT_MINUTE = 1.6  # Five chapters in ten minutes, and twelve in an hour.
_MIN_DURATION_S = MIN_CHAPTER_DURATION_S + 1  # Show notes list the times in whole seconds.
_MIN_DURATION_RATIO = 0.25  # Relative to the mean duration of a chapter.

_MAX_BLOCK_COUNT = 400  # The segmentation time is quadratic in this number.
_STEM_CHARACTERS = 6
_MIN_KEYWORD_CHARACTERS = 4
_TITLE_WORD_COUNT = 3

_OUTLINE_SECTION_COUNT = 48
_OUTLINE_KEYWORD_COUNT = 5
_MAX_CHARACTERS_PER_MODEL_TOKEN = 3  # As `estimate_token_count` assumes.
_TRUNCATION_STEP_CHARACTERS = 8
_MAX_QUOTED_TITLE_CHARACTERS = 40  # A longer title that occurs in the request is a copied line.
_CHAPTER_LINE_PATTERN = re.compile(r"^\W*(\d{1,6})\W+(\w.{0,99}?)[\s*\"]*$", re.MULTILINE)

_TOO_SHORT_NOTE = "No chapters: the result is too short for three of 10 s, each of whole sentences."
_FALLBACK_NOTE = "The model's chapters could not be used, so these were found offline."


def find_chapters(
    output_transcript: Transcript, duration_s: float, client: ChatClient | None
) -> tuple[list[OutputChapter], str | None]:
    """Return the chapters of an output, and any note for the summary.

    The note says why there are no chapters, or why they are not the model's.

    Args:
        output_transcript: The kept words, with their times in the output.
        duration_s: The duration of the output in seconds.
        client: The chat model to ask, or None to work offline.
    """
    transcript = TokenizedTranscript(output_transcript, load_synonyms())
    sentences = group_by_sentence(transcript.tokens)
    if not sentences:
        return [], _TOO_SHORT_NOTE
    nominal_count = round(_CHAPTERS_PER_SQRT_MINUTE * (duration_s / 60) ** 0.5)
    chapter_count = min(_MAX_CHAPTER_COUNT, max(MIN_CHAPTER_COUNT, nominal_count))
    min_duration_s = max(_MIN_DURATION_S, _MIN_DURATION_RATIO * duration_s / chapter_count)
    segmenter = TopicSegmenter(transcript, sentences)
    start_indices = segmenter.find_start_indices(chapter_count, min_duration_s, duration_s)
    if len(start_indices) < MIN_CHAPTER_COUNT:
        return [], _TOO_SHORT_NOTE

    note = None
    if client:
        try:
            chapters = _request_chapters(client, segmenter, chapter_count, duration_s)
        except ChatError as error:
            note = f"The request for chapters failed, so these were found offline. {error.message}"
        else:
            if len(chapters) >= MIN_CHAPTER_COUNT:
                return chapters, None
            client.invalidate_replies()  # The next run must ask again.
            note = _FALLBACK_NOTE
    titles = segmenter.generate_titles(start_indices)
    chapters = [
        OutputChapter(sentences[sentence_index][0].start, title)
        for sentence_index, title in zip(start_indices, titles, strict=True)
    ]
    return chapters, note


class TopicSegmenter:
    """Divides sentences into sections where the vocabulary changes, and titles the sections.

    Sentences are grouped into blocks of equal length, and a section starts only at a block.

    Attributes:
        sentences: The words of each sentence. There must be at least one sentence.
    """

    def __init__(
        self, transcript: TokenizedTranscript, sentences: Sequence[Sequence[Token]]
    ) -> None:
        self.sentences = sentences
        self._sentence_keywords = [
            extract_keywords(transcript, words, _MIN_KEYWORD_CHARACTERS) for words in sentences
        ]
        self._sentences_per_block = math.ceil(len(sentences) / _MAX_BLOCK_COUNT)
        self._block_stem_counts = [
            self._count_stems(start_index, start_index + self._sentences_per_block)
            for start_index in range(0, len(sentences), self._sentences_per_block)
        ]
        block_count = len(self._block_stem_counts)
        block_frequencies = Counter(chain.from_iterable(self._block_stem_counts))
        # The inverse document frequency, with blocks as the documents.
        self._idf_weights = {
            stem: math.log(1 + block_count / frequency)
            for stem, frequency in block_frequencies.items()
        }
        recurring_stems = [stem for stem, frequency in block_frequencies.items() if frequency > 1]
        self._column_indices = {stem: index for index, stem in enumerate(recurring_stems)}

    def find_start_indices(
        self, section_count: int, min_duration_s: float, duration_s: float
    ) -> list[int]:
        """Return the index of the first sentence of each of `section_count` sections.

        There are fewer sections if no more of `min_duration_s` seconds fit in the total
        `duration_s`. Dynamic programming maximizes the sum of the norms of the sections' TF-IDF
        vectors, which is highest when recurring words fall within one section.
        """
        section_scores = self._compute_section_norms()
        later_blocks = self.sentences[self._sentences_per_block :: self._sentences_per_block]
        boundary_times_s = np.array([0, *(words[0].start for words in later_blocks), duration_s])
        section_durations_s = boundary_times_s - boundary_times_s[:, None]
        section_scores[section_durations_s < min_duration_s] = -np.inf

        # For each boundary, the best total of the sections so far if the last one ends there.
        best_scores = section_scores[0]
        backpointers = []
        for _ in range(section_count - 1):
            total_scores = best_scores[:, None] + section_scores
            if total_scores[:, -1].max() == -np.inf:
                break
            backpointers.append(total_scores.argmax(axis=0))
            best_scores = total_scores.max(axis=0)

        start_indices = []
        boundary_index = len(boundary_times_s) - 1
        for previous_boundaries in reversed(backpointers):
            boundary_index = int(previous_boundaries[boundary_index])
            start_indices.append(boundary_index * self._sentences_per_block)
        return [0, *reversed(start_indices)]

    def generate_titles(
        self, start_indices: Sequence[int], word_count: int = _TITLE_WORD_COUNT
    ) -> list[str]:
        """Return a title of up to `word_count` keywords for the section at each of `start_indices`.

        The keywords are those that are frequent in the section and rare in the others.
        """
        total_counts = self._count_stems(0, len(self.sentences))
        titles = []
        for start_index, stop_index in pairwise((*start_indices, len(self.sentences))):
            keywords = self._select_keywords(start_index, stop_index, total_counts, word_count)
            if keywords:
                title = ", ".join(keywords)
            else:
                title = join_token_texts(self.sentences[start_index][:word_count]).strip(",.")
            titles.append(title[:1].upper() + title[1:])
        return titles

    def _compute_section_norms(self) -> NDArray[np.float64]:
        """Return a matrix in which [i, j] is the norm of the sum of block vectors i to j - 1."""
        # Row 0 remains zero, so that row i of the prefix sums covers the blocks before block i.
        shape = (len(self._block_stem_counts) + 1, len(self._column_indices))
        vectors = np.zeros(shape, np.float32)
        for vector, stem_counts in zip(vectors[1:], self._block_stem_counts, strict=True):
            for stem in stem_counts.keys() & self._column_indices.keys():
                weight = self._idf_weights[stem] * stem_counts[stem] ** 0.5
                vector[self._column_indices[stem]] = weight
        prefix_sums = np.cumsum(vectors, axis=0)
        dot_products = (prefix_sums @ prefix_sums.T).astype(np.float64)
        squared_norms = dot_products.diagonal()
        squared_distances = squared_norms[:, None] + squared_norms - 2 * dot_products
        norms: NDArray[np.float64] = np.sqrt(np.maximum(0, squared_distances))
        return norms

    def _select_keywords(
        self, start_index: int, stop_index: int, total_counts: Counter[str], word_count: int
    ) -> list[str]:
        """Return the best `word_count` keywords of a range of sentences, in spoken order.

        `total_counts` holds the occurrences of each stem in all sentences.
        """
        stem_counts = self._count_stems(start_index, stop_index)
        scores = {
            stem: count * count / total_counts[stem] * self._idf_weights[stem]
            for stem, count in stem_counts.items()
        }
        best_stems = sorted(scores, key=scores.__getitem__, reverse=True)[:word_count]

        word_counts = Counter(chain.from_iterable(self._sentence_keywords[start_index:stop_index]))
        most_common_words: dict[str, str] = {}
        for word, _ in word_counts.most_common():
            most_common_words.setdefault(_get_stem(word), word)
        return [most_common_words[stem] for stem in stem_counts if stem in best_stems]

    def _count_stems(self, start_index: int, stop_index: int) -> Counter[str]:
        """Count the keyword stems in the sentences from `start_index` to before `stop_index`."""
        keywords = chain.from_iterable(self._sentence_keywords[start_index:stop_index])
        return Counter(map(_get_stem, keywords))


def _get_stem(word: str) -> str:
    return word.lower()[:_STEM_CHARACTERS]


def _request_chapters(
    client: ChatClient, segmenter: TopicSegmenter, chapter_count: int, duration_s: float
) -> list[OutputChapter]:
    """Ask the model for about `chapter_count` chapters, and return those that are valid.

    The request numbers the sentences, or the sections of an outline if the sentences do not fit.
    A chapter is omitted if it starts too soon after the previous one or before `duration_s`.
    """
    sentences = segmenter.sentences
    lines = [join_token_texts(sentence) for sentence in sentences]
    start_indices = list(range(len(sentences)))  # The first sentence of each line.
    if sum(estimate_token_count(f"000. {line}") for line in lines) > MAX_CHAPTER_REQUEST_TOKENS:
        start_indices = segmenter.find_start_indices(
            _OUTLINE_SECTION_COUNT, _MIN_DURATION_S, duration_s
        )
        keyword_lists = segmenter.generate_titles(start_indices, _OUTLINE_KEYWORD_COUNT)
        lines = _create_outline(lines, start_indices, keyword_lists)
    titles = _request_titles(client, lines, chapter_count)

    chapters: list[OutputChapter] = []
    for line_index in sorted(titles.keys() & range(len(lines))):
        if chapters:
            start_s = sentences[start_indices[line_index]][0].start
            if start_s - chapters[-1].start_s < _MIN_DURATION_S:
                continue
        else:
            start_s = sentences[0][0].start  # The first chapter always starts with the speech.
        if duration_s - start_s >= _MIN_DURATION_S:
            chapters.append(OutputChapter(start_s, replace_control_characters(titles[line_index])))
    return chapters


def _request_titles(client: ChatClient, lines: Sequence[str], chapter_count: int) -> dict[int, str]:
    """Return the model's chapter titles by index into `lines`, or {} if its reply is unusable."""
    prompt = render_prompt_template("chapters", count=chapter_count)
    text = "\n".join(f"{line_number}. {line}" for line_number, line in enumerate(lines, start=1))
    reply = client.request_reply(prompt, text)
    titles = {
        int(line_number) - 1: title
        for line_number, title in _CHAPTER_LINE_PATTERN.findall(reply.cleaned_text)
    }
    has_copied_line = any(
        len(title) > _MAX_QUOTED_TITLE_CHARACTERS and title in text for title in titles.values()
    )
    if reply.error or has_copied_line or len(titles) > 2 * chapter_count:
        return {}
    return titles


def _create_outline(
    sentence_texts: Sequence[str], start_indices: Sequence[int], keyword_lists: Sequence[str]
) -> list[str]:
    """Return a line for each section, with its opening words and its item of `keyword_lists`.

    `start_indices` holds the index into `sentence_texts` at which each section starts.
    """
    section_count = len(start_indices)
    max_line_tokens = MAX_CHAPTER_REQUEST_TOKENS / section_count
    max_line_characters = (
        _MAX_CHARACTERS_PER_MODEL_TOKEN * MAX_CHAPTER_REQUEST_TOKENS // section_count
    )
    section_bounds = pairwise((*start_indices, len(sentence_texts)))
    lines = []
    for (start_index, stop_index), keywords in zip(section_bounds, keyword_lists, strict=True):
        opening = " ".join(sentence_texts[start_index:stop_index])[:max_line_characters]
        while opening and estimate_token_count(f"00. {opening} … {keywords}") > max_line_tokens:
            opening = opening[:-_TRUNCATION_STEP_CHARACTERS]
        lines.append(f"{opening} … {keywords}")
    return lines

"""Test the text of an edit request, and the splitting of a transcript into chunks."""

import re
import threading
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.chat_server import (
    create_cut_checker,
    create_deleting_editor,
    create_sequential_editor,
    strip_fillers,
)
from helpers.common import make_transcript
from helpers.edit_cases import assert_edit, run_tightening, strip_brackets
from helpers.synthetic_text import generate_sentences, generate_text_with_fillers
from tightcut.llm.prompts import estimate_token_count
from tightcut.schema.settings import TighteningSettings
from tightcut.schema.transcript import Transcript, Word
from tightcut.text.synonyms import load_synonyms
from tightcut.tighten.chat.chunking import TranscriptFormatter, split_into_chunks
from tightcut.tighten.tokens import TokenizedTranscript


def keep_last_takes(text):
    """Return `text` with only the last occurrence of each sentence."""
    sentences = re.split(r"(?<=\.) ", text)
    last_takes = [
        sentence
        for index, sentence in enumerate(sentences)
        if sentence not in sentences[index + 1 :]
    ]
    return " ".join(last_takes)


def test_request_text_has_pause_and_speaker_labels_but_no_names(start_chat_server):
    spoken = [("Shall", 0, "Ann"), ("we?", 0.3, "Ann"), ("Yes.", 3, "Bob"), ("⟦Go⟧", 3.3, "Bob")]
    words = tuple(Word(text, start_s, start_s + 0.3, speaker) for text, start_s, speaker in spoken)
    server = start_chat_server(lambda text: text)
    edit = run_tightening(Transcript(words=words), TighteningSettings(base_url=server.url))
    assert server.request_texts == ["A: Shall we?\n\nB: (2.4s) Yes. [Go]"]
    assert not re.search("Ann|Bob", str(server.requests))
    assert not edit.deletions


@given(
    word=st.sampled_from(["word", "end.", "2027", "字", "字。", "x" * 30]),
    word_count=st.integers(1, 3000),
    sentence_length=st.integers(1, 90),
    prompt_token_count=st.integers(300, 1500),
)
def test_split_into_chunks_fits_context_and_covers_each_word_once(
    word, word_count, sentence_length, prompt_token_count
):
    words = ["stop." if (index + 1) % sentence_length == 0 else word for index in range(word_count)]
    transcript = TokenizedTranscript(make_transcript(" ".join(words)), load_synonyms())
    formatter = TranscriptFormatter(transcript)
    chunks = split_into_chunks(formatter, transcript.tokens, prompt_token_count)

    editable_indices = [index for chunk in chunks for index in chunk.editable_range]
    assert editable_indices == list(range(word_count))
    for chunk in chunks:
        chunk_token_count = estimate_token_count(formatter.format_tokens(chunk.tokens))
        assert prompt_token_count + 2 * chunk_token_count <= 4096
        assert chunk.tokens[0].index <= chunk.editable_range[0]
        assert chunk.editable_range[-1] <= chunk.tokens[-1].index


def test_chunks_are_whole_sentences_that_overlap_and_are_sent_concurrently(start_chat_server):
    concurrent_count = 4
    barrier = threading.Barrier(concurrent_count, timeout=20)

    def wait_for_other_requests(text):
        barrier.wait()
        return strip_fillers(text)

    waiting_editors = [wait_for_other_requests] * concurrent_count
    server = start_chat_server(create_sequential_editor(*waiting_editors, strip_fillers))
    marked = generate_text_with_fillers(300)
    assert_edit(marked, base_url=server.url)

    chunk_texts = sorted(server.request_texts, key=strip_brackets(marked).index)
    assert all(text[0].isupper() for text in chunk_texts)
    assert all(text.endswith(".") for text in chunk_texts)
    assert all(next_text[:40] in text for text, next_text in pairwise(chunk_texts))


@pytest.mark.parametrize("sentences_per_take", [1, 12])
def test_retake_across_chunk_boundary_is_cut(start_chat_server, sentences_per_take):
    server = start_chat_server(keep_last_takes)
    sentences = generate_sentences(120)
    start_indices = range(0, len(sentences), sentences_per_take)
    takes = [" ".join(sentences[index : index + sentences_per_take]) for index in start_indices]
    assert_edit(" ".join(f"[{take}] {take}" for take in takes), base_url=server.url)
    assert len(server.requests) > 3


@pytest.mark.slow
def test_reworded_take_before_chunk_boundary_is_cut_wherever_boundary_falls(start_chat_server):
    take = generate_sentences(9, seed=5)
    retake = [*generate_sentences(8, seed=6), "That was the final version of this paragraph."]
    delete_take = create_deleting_editor(*take)
    # This model notices the spare take only if it sees the retake to its end.
    server = start_chat_server(
        lambda text: delete_take(text) if retake[-1] in text else text, checker=create_cut_checker()
    )
    ending = " ".join(generate_sentences(40, seed=7))
    for sentence_count in range(24, 52, 3):
        opening = " ".join(generate_sentences(sentence_count))
        marked = f"{opening} [{' '.join(take)}] {' '.join(retake)} {ending}"
        assert_edit(marked, base_url=server.url)


def test_short_pause_is_labeled_as_clean_cut_position(start_chat_server):
    spoken = [("One", 0), ("two", 0.4), ("three.", 1.1)]
    words = tuple(Word(text, start_s, start_s + 0.3) for text, start_s in spoken)
    server = start_chat_server(lambda text: text)
    run_tightening(Transcript(words=words), TighteningSettings(base_url=server.url))
    assert server.request_texts == ["One two (0.4s) three."]
    assert "clean at a marked pause" in server.system_prompts[0]

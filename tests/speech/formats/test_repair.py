"""Tests of assembling words from fragments, and of repairing their times."""

import math
from itertools import pairwise

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.transcript_files import get_full_text, make_srt
from tightcut.schema.transcript import Word
from tightcut.speech.formats.repair import UNKNOWN_TIME_S, repair_word_times
from tightcut.text.words import join_words

TIMES_S = st.floats(0, 50) | st.just(UNKNOWN_TIME_S)
SPEAKERS = st.sampled_from([None, "A"])


def test_read_json_with_symbol_as_separate_word_keeps_symbol(read_content):
    items = [{"text": "7", "start": 0, "end": 0.5}, {"text": "€.", "start": 1, "end": 1.5}]
    assert get_full_text(read_content({"words": items})) == "7 €."


def test_read_subtitles_with_detached_punctuation_attaches_it_to_previous_word(read_content):
    assert get_full_text(read_content(make_srt("7 € ici ? Oui"))) == "7 € ici? Oui"


def test_read_json_with_untimed_word_interpolates_between_neighbors(read_content):
    items = [
        {"word": "in", "start": 1, "end": 1.2},
        {"word": "2014", "start": math.nan},
        {"word": "we", "start": 1.8, "end": 2},
    ]
    words = read_content({"segments": [{"words": items}]}).words
    assert words[1] == Word("2014", 1.2, 1.8, estimated=True)


def test_read_json_with_two_channels_interleaves_words_by_time(read_content):
    def make_channel(**starts_s):
        items = [
            {"word": text, "start": start_s, "end": start_s + 1}
            for text, start_s in starts_s.items()
        ]
        return {"alternatives": [{"words": items}]}

    channels = [make_channel(one=0, three=2, five=4), make_channel(two=1, four=3)]
    transcript = read_content({"results": {"channels": channels}})
    assert get_full_text(transcript) == "one two three four five"


def test_repair_word_times_with_overlap_outlier_and_empty_word_returns_disjoint_words():
    words = [
        Word("a", 10, 11.5),
        Word("b", 11, 11.2),
        Word("c", 0, 0),
        Word("d", 11.5, 12),
        Word("e", 12.2, 12.2),
        Word("f", 12.2, 13),
    ]
    times_s = [(word.start, word.end) for word in repair_word_times(words)]
    assert times_s == [(10, 11), (11, 11.2), (11.2, 11.5), (11.5, 12), (12, 12.2), (12.2, 13)]


@given(st.lists(st.tuples(TIMES_S, TIMES_S, SPEAKERS), max_size=12))
def test_repair_word_times_with_arbitrary_times_keeps_all_words_and_sorts_them(word_fields):
    words = [Word(f"w{index}", *fields) for index, fields in enumerate(word_fields)]
    repaired_words = repair_word_times(words)
    assert sorted(word.text for word in repaired_words) == sorted(word.text for word in words)
    assert all(0 <= word.start < word.end < math.inf for word in repaired_words)
    assert all(word.end <= next_word.start for word, next_word in pairwise(repaired_words))


def make_word_items(texts, key="text"):
    """Return a JSON word for each of `texts`, with its text under `key`."""
    return [
        {key: text, "start": index / 5, "end": (index + 1) / 5} for index, text in enumerate(texts)
    ]


@pytest.mark.parametrize(
    "text",
    ["It is twenty ℃ and the <div> tag", "$5 if a < b and c > d", "A List<T> → items[0] ± 2"],
)
def test_read_transcript_with_symbols_and_code_keeps_them_as_text(read_content, text):
    assert get_full_text(read_content({"words": make_word_items(text.split())})) == text
    segments = [{"words": make_word_items(text.split(), "word")}]
    assert get_full_text(read_content({"segments": segments})) == text
    assert get_full_text(read_content(make_srt(text))) == text


def test_read_json_with_recognizer_tags_drops_them(read_content):
    texts = ["<|en|>", "We", "<unk>", "[music]", "♪", "<inaudible 00:12>", "<laughs>", ">>", "go"]
    assert get_full_text(read_content({"words": make_word_items(texts)})) == "We go"


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("价格是1999元，一共有3.5个。", None),
        ("これはiPhone 15 Proです。", None),
        ("วันนี้เราจะมาสร้างบ้านนก", "วัน|นี้|เรา|จะ|มา|สร้าง|บ้าน|นก"),
        ("วันนี้ราคา 199 บาท ครับ", "ว|ัน|น|ี้|ราค|า|1|99|บาท|คร|ับ"),
    ],
)
def test_read_json_with_timed_pieces_has_spacing_of_segment_text(read_content, text, pieces):
    texts = pieces.split("|") if pieces else text.replace(" ", "")
    segment = {"text": text, "words": make_word_items(texts, "word")}
    words = read_content({"segments": [segment]}).words
    assert join_words(word.text for word in words) == text
    assert read_content({"words": msgspec.to_builtins(words)}).words == words

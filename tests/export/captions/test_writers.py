import re
from itertools import pairwise

import pysubs2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from helpers.common import invoke_ffmpeg, make_transcript
from helpers.edit_cases import run_tightening
from tightcut.errors import EmptyOutputError
from tightcut.export.captions.segmentation import (
    MAX_CUE_DURATION_S,
    MAX_LINE_WIDTH_CHARS,
    compute_display_width,
)
from tightcut.export.captions.writers import build_caption_cues, write_caption_file
from tightcut.export.composition import create_composition
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Cut, Plan
from tightcut.schema.settings import OutputSettings, TighteningSettings
from tightcut.schema.spans import normalize_spans
from tightcut.schema.transcript import Word
from tightcut.text.words import split_words

ENGLISH_TEXT = (
    "Today we are going to bake a loaf of sourdough bread, and I will show you every step of the "
    "way from the starter to the oven. Yes. It takes a while, but most of that time is spent "
    "waiting for the dough to rise in a warm corner of the kitchen."
)
CHINESE_TEXT = (
    "今天我们来讨论一下广州市房地产中介协会发布的最新市场分析报告然后再看看Python怎么处理这些数据。"
)
# The text, the gap before it, the duration, the speaker, and whether it is cut.
WORD_PARAMETERS = st.tuples(
    st.sampled_from([*ENGLISH_TEXT.split(), *split_words(CHINESE_TEXT)]),
    st.floats(-0.2, 2),
    st.floats(0, 1.5),
    st.sampled_from("AAAAAB"),
    st.booleans(),
)


def make_plan(text, reason="filler", language="en", spellings=None):
    """Return a plan of `text` that cuts its [bracketed] words, with `spellings` by word index."""
    words = []
    cuts = []
    for index, word in enumerate(make_transcript(text).words):
        if word.text.startswith("["):
            cuts.append(Cut(word.start, word.start + 0.3, reason))
        spelling = spellings.get(index) if spellings else None
        words.append(replace(word, text=word.text.strip("[]"), spelling=spelling))
    return Plan(words=tuple(words), cuts=normalize_spans(cuts), language=language)


def build_cues(plan):
    """Return the caption cues of `plan`."""
    return build_caption_cues(create_composition(plan))


def get_caption_lines(plan):
    """Return the lines of all the cues of `plan`."""
    return [line for cue in build_cues(plan) for line in cue.lines]


def get_caption_text(plan):
    """Return the captions of `plan` as one line."""
    return " ".join(get_caption_lines(plan))


def export_captions(plan, path):
    """Write the captions of `plan` to `path`, and return the file's text."""
    write_caption_file(create_composition(plan), path, OutputSettings())
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["a.srt", "a.vtt", "A.SRT"])
def test_caption_file_of_cut_plan_has_output_times(tmp_path, name):
    words = (Word("Um,", 1, 2), Word("hello.", 3, 3.5), Word("Later.", 3700, 3701))
    export_captions(Plan(words=words, cuts=(Cut(0.5, 2.5), Cut(10, 20))), tmp_path / name)
    cues = pysubs2.load(tmp_path / name)
    assert [(cue.start, cue.plaintext) for cue in cues] == [(1000, "Hello."), (3688000, "Later.")]


def test_cues_of_video_follow_the_removed_frames(tmp_path):
    video_path = tmp_path / "video.mp4"
    invoke_ffmpeg("-f", "lavfi", "-i", "color=size=32x32:rate=10:duration=30", video_path)
    # Each of these cuts of 0.02 s removes a frame of 0.1 s.
    cuts = tuple(Cut(second + 0.09, second + 0.11) for second in range(20))
    words = (Word("End.", 29.5, 29.9),)
    (cue,) = build_cues(Plan(footage=Footage.from_path(video_path), words=words, cuts=cuts))
    assert (cue.start, cue.end) == pytest.approx((27.5, 28))


def test_cues_of_english_break_lines_at_phrases_and_cues_at_sentences():
    cues = build_cues(make_plan(ENGLISH_TEXT))
    lines = [line for cue in cues for line in cue.lines]
    assert " ".join(lines) == ENGLISH_TEXT
    assert {line.split()[-1] for line in lines}.isdisjoint({"a", "the", "of", "to", "in", "and"})
    assert any(cue.lines[-1].endswith(("oven.", "Yes.")) for cue in cues)
    assert all(cue.end - cue.start >= 1 for cue in cues)


def test_cues_of_chinese_have_short_lines_without_spaces_or_split_words():
    tokens = re.findall(r"[A-Za-z]+|.。?", CHINESE_TEXT)
    lines = get_caption_lines(make_plan(" ".join(tokens), language="zh"))
    assert "".join(lines).replace(" ", "") == CHINESE_TEXT
    assert not re.search(r"[一-鿿] [一-鿿]", "|".join(lines))
    assert all(len(re.findall(r"[一-鿿]", line)) <= 16 for line in lines)
    for word in ("我们", "讨论", "广州市", "房地产", "协会", "发布", "市场", "报告", "Python"):
        assert any(word in line for line in lines)


def test_cues_of_phrase_given_as_one_word_split_it_within_line_width():
    plan = Plan(words=(Word(CHINESE_TEXT, 0, 12),), language="zh")
    assert len(build_cues(plan)) > 1
    assert max(map(compute_display_width, get_caption_lines(plan))) <= MAX_LINE_WIDTH_CHARS


def test_cues_start_at_new_speaker_and_after_long_pause():
    words = (Word("so", 0, 1, "A"), Word("right", 1, 2, "B"), Word("then", 9, 10, "B"))
    lines_by_cue = [cue.lines for cue in build_cues(Plan(words=words))]
    assert lines_by_cue == [("so",), ("right",), ("then",)]


def test_cues_of_rapid_turns_combine_speakers_with_dashes():
    words = (Word("Ready?", 0, 2, "A"), Word("Yes.", 2, 2.2, "B"), Word("Good.", 2.25, 2.6, "A"))
    cues = build_cues(Plan(words=words))
    assert all(cue.end - cue.start >= 1 for cue in cues)
    assert ("- Yes.", "- Good.") in [cue.lines for cue in cues]


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [
        ("run twenty five cubernetes", "run 25 Kubernetes"),
        ("run twenty [five] [cubernetes]", "run twenty"),
        ("run [twenty] five [cubernetes]", "run five"),
    ],
)
def test_cues_use_spelling_only_if_all_its_words_are_kept(text, expected_text):
    plan = make_plan(text, spellings={1: "25", 2: "", 3: "Kubernetes"})
    assert get_caption_text(plan) == expected_text


@pytest.mark.parametrize(
    ("text", "reason", "expected_text"),
    [
        ("[Um,] so we start. [Uh,] iPhones too.", "filler", "So we start. iPhones too."),
        ("It is good, [um.] Next one.", "filler", "It is good. Next one."),
        ("Add the, [uh,] flour.", "filler", "Add the flour."),
        ("Hello, [um,] everyone.", "filler", "Hello, everyone."),
        ("We should [go] [to.] go home.", "restart", "We should go home."),
    ],
)
def test_cues_repair_punctuation_and_capitals_around_cuts(text, reason, expected_text):
    assert get_caption_text(make_plan(text, reason)) == expected_text


def test_caption_file_with_markup_in_words_displays_it_literally(tmp_path):
    texts = ("<i>", "R&D", "-->", r"{\an8}", "a\n\nb")
    words = tuple(Word(text, index / 5, (index + 1) / 5) for index, text in enumerate(texts))
    plan = Plan(words=words)
    assert "&lt;i&gt; R&amp;D --&gt;" in export_captions(plan, tmp_path / "a.vtt")

    export_captions(plan, tmp_path / "a.srt")
    invoke_ffmpeg("-i", tmp_path / "a.srt", tmp_path / "a.ass")
    dialogue = (tmp_path / "a.ass").read_text(encoding="utf-8").split("Dialogue:")[1]
    assert not re.search(r"\{\\[a-z]", dialogue)
    assert "<i> R&D -->" in dialogue.replace("\u2060", "")


def test_text_file_has_one_sentence_per_line_and_one_paragraph_per_turn(tmp_path):
    *first_turn, reply = make_transcript("Um, hi. How are you? Fine.").words
    words = (*(replace(word, speaker="A") for word in first_turn), replace(reply, speaker="B"))
    text = export_captions(Plan(words=words), tmp_path / "a.txt")
    assert text == "Um, hi.\nHow are you?\n\nFine.\n"


@pytest.mark.parametrize(
    "text", [ENGLISH_TEXT + " Um, I- I said 3.5 <b> [so] so. So.", CHINESE_TEXT]
)
def test_unedited_text_file_as_script_deletes_no_word(tmp_path, text):
    transcript = make_transcript(" ".join(split_words(text)), language=None)
    export_captions(Plan(words=transcript.words), tmp_path / "a.txt")
    assert not run_tightening(transcript, TighteningSettings(text=tmp_path / "a.txt")).deletions


def test_text_file_without_punctuation_breaks_lines_at_pauses(tmp_path):
    starts_s = [index + index // 35 for index in range(100)]  # A pause follows every 35 words.
    words = tuple(
        Word(f"w{index}", start_s, start_s + 0.9) for index, start_s in enumerate(starts_s)
    )
    lines = export_captions(Plan(words=words), tmp_path / "a.txt").splitlines()
    assert [len(line.split()) for line in lines if line] == [35, 35, 30]


def test_caption_file_of_plan_without_words_raises_empty_output(tmp_path):
    with pytest.raises(EmptyOutputError, match=r"a\.srt"):
        export_captions(Plan(cuts=(Cut(1, 2),)), tmp_path / "a.srt")
    assert list(tmp_path.iterdir()) == []


@settings(max_examples=60)
@given(st.lists(WORD_PARAMETERS, max_size=80))
def test_cues_of_any_plan_hold_every_kept_word_in_order_within_limits(word_parameters):
    words = []
    cuts = []
    for text, gap_s, duration_s, speaker, is_cut in word_parameters:
        start_s = max(words[-1].end + gap_s, words[-1].start) if words else max(gap_s, 0)
        words.append(Word(text, start_s, start_s + duration_s, speaker))
        if is_cut:
            cuts.append(Cut(start_s, start_s + duration_s))
    plan = Plan(words=tuple(words), cuts=normalize_spans(cuts))

    cues = build_cues(plan)

    kept_text = "".join(word.text for word in words if not plan.cut_at(word.middle))
    assert re.sub(r"\W", "", get_caption_text(plan)).lower() == re.sub(r"\W", "", kept_text).lower()
    assert all(cue.end <= next_cue.start for cue, next_cue in pairwise(cues))
    for cue in cues:
        assert 0 < cue.end - cue.start <= MAX_CUE_DURATION_S + 1e-9
        assert len(cue.lines) <= 2
        assert all(compute_display_width(line) <= MAX_LINE_WIDTH_CHARS for line in cue.lines)


def test_spanish_question_gets_opening_mark_of_cut_word():
    plan = make_plan("Hola. [¿Eh,] qué hora es?", language="es")
    assert get_caption_text(plan) == "Hola. ¿Qué hora es?"

"""Tests of scripts, phrases and captions in Traditional Chinese and in unspaced scripts."""

import json
import subprocess
import sys

import pytest

from helpers.transcript_files import make_srt
from tightcut.errors import InvalidOptionError
from tightcut.export.captions.segmentation import MAX_LINE_WIDTH_CHARS
from tightcut.export.captions.writers import build_caption_cues
from tightcut.export.composition import create_composition
from tightcut.pipeline.tighten import run_tightening
from tightcut.schema.settings import Settings, TighteningSettings, TranscriptionSettings
from tightcut.text.language import list_builtin_synonyms
from tightcut.text.words import normalize_word

SIMPLIFIED_TEXT = "今天我们来说说这个软件。首先点击设置，然后看着头发。谢谢观看。"
TRADITIONAL_TEXT = "今天我們來說說這個軟件。首先點擊設置，然後看著頭髮。謝謝觀看。"
THAI_TEXT = "วันนี้เราจะมาสร้างบ้านนกหลังเล็กด้วยกันโดยใช้ไม้แผ่นเดียวกับค้อนและเลื่อย ซึ่งหาได้ง่ายตามร้านทั่วไป"


@pytest.fixture
def tighten_caption(tmp_path):
    """A function that tightens one `caption`, and returns the lines of the resulting captions."""

    def tighten(caption, script=None, language=None, **options):
        transcript_path = tmp_path / "talk.srt"
        transcript_path.write_text(make_srt(caption), "utf-8")
        if script:
            options["text"] = tmp_path / "script.txt"
            options["text"].write_text(script, "utf-8")
        settings = Settings(
            transcription=TranscriptionSettings(language=language),
            tightening=TighteningSettings(**options),
        )
        plan = run_tightening(transcript_path, [], settings)
        return [line for cue in build_caption_cues(create_composition(plan)) for line in cue.lines]

    return tighten


@pytest.mark.parametrize(
    ("spoken_text", "script"),
    [(SIMPLIFIED_TEXT, TRADITIONAL_TEXT), (TRADITIONAL_TEXT, SIMPLIFIED_TEXT)],
)
def test_script_in_other_chinese_characters_cuts_nothing_and_respells_captions(
    tighten_caption, spoken_text, script
):
    assert "".join(tighten_caption(spoken_text, script)) == script


def test_unpunctuated_traditional_script_respells_captions_and_keeps_punctuation(tighten_caption):
    script = TRADITIONAL_TEXT.replace("。", "\n").replace("，", "")
    assert "".join(tighten_caption(SIMPLIFIED_TEXT, script)) == TRADITIONAL_TEXT


@pytest.mark.parametrize("spoken_text", [SIMPLIFIED_TEXT, TRADITIONAL_TEXT])
def test_traditional_language_tag_gives_traditional_captions(tighten_caption, spoken_text):
    assert "".join(tighten_caption(spoken_text, language="zh-Hant")) == TRADITIONAL_TEXT


def test_traditional_language_tag_keeps_ambiguous_characters_of_traditional_text(tighten_caption):
    assert tighten_caption("我們在台北。", language="zh-Hant") == ["我們在台北。"]


def test_cut_phrase_in_traditional_characters_matches_simplified_words(tighten_caption):
    lines = tighten_caption(SIMPLIFIED_TEXT, cut=("點擊設置",))
    assert "点击" not in "".join(lines)


def test_thai_captions_keep_their_spacing_and_fit_the_line(tighten_caption):
    lines = tighten_caption(THAI_TEXT)
    assert all(line in THAI_TEXT and len(line) <= MAX_LINE_WIDTH_CHARS for line in lines)
    assert "".join(lines).replace(" ", "") == THAI_TEXT.replace(" ", "")
    assert tighten_caption("สวัสดีครับ ราคา 199 บาท") == ["สวัสดีครับ ราคา 199 บาท"]


@pytest.mark.parametrize("options", [{"cut": ("กับค้อน",)}, {"script": "ใช้ไม้แผ่นเดียวและเลื่อย"}])
def test_thai_words_are_cut_inside_a_phrase(tighten_caption, options):
    lines = tighten_caption("ใช้ไม้แผ่นเดียวกับค้อนและเลื่อย", **options)
    assert lines == ["ใช้ไม้แผ่นเดียวและเลื่อย"]


def test_cut_at_end_of_thai_phrase_keeps_its_space(tighten_caption):
    assert tighten_caption("ใช้ไม้กับค้อน ขอบคุณ", cut=("กับค้อน",)) == ["ใช้ไม้ ขอบคุณ"]


def test_thai_cut_phrase_does_not_match_part_of_a_word(tighten_caption):
    with pytest.raises(InvalidOptionError, match="not in the transcript"):
        tighten_caption(THAI_TEXT, cut=("ตา",))


def test_builtin_synonyms_are_in_normal_form():
    words = [word for group in list_builtin_synonyms() for word in group]
    assert words == list(map(normalize_word, words))


@pytest.mark.slow
def test_tightening_english_loads_no_library_for_other_scripts(tmp_path):
    words = [
        {"text": text, "start": index, "end": index + 1}
        for index, text in enumerate(["Café", "is", "is", "nice."])
    ]
    (tmp_path / "talk.json").write_text(json.dumps({"words": words}))
    program = (
        "import sys; from pathlib import Path; from tightcut.schema.settings import Settings;"
        "from tightcut.pipeline.tighten import run_tightening;"
        "run_tightening(Path('talk.json'), [Path('talk.srt')], Settings());"
        "assert not {'opencc', 'icu4py', 'rjieba'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)

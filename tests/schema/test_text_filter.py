"""The filter that keeps the words that the user removed out of titles, tags and markers."""

import pytest
from msgspec.structs import replace

from helpers.common import make_transcript
from helpers.marked_plan import make_marked_plan
from helpers.timelines import capture_messages
from tightcut.schema.plan import Plan
from tightcut.schema.text_filter import TextFilter


@pytest.mark.parametrize(
    ("speech", "text", "expected"),
    [
        ("I met ~Rebecca. Yes", "REBECCA and me", "… and me"),
        ("I met ~Rebecca. Yes", "Rebecca's story", "…'s story"),
        ("I met ~Rebecca's dog", "With Rebekah", "With …"),
        ("I met ~Renée today", "renee_take2", "…_take2"),
        ("a ~birdhouse here", "A bird house, birdhouses", "A …"),
        ("a ~bird ~house here", "The birdhouse-Modell", "The …-Modell"),
        ("pay the bill at the gates ~Bill ~Gates", "Bill Gates pays a bill", "… pays a bill"),
        ("call ~555-0199 now", "Phone: 555 0199", "Phone: …"),
        ("the budget ~the ~budget ~is ~really ~secret", "The budget", "The budget"),
        ("I ~don't ~um know", "Don't say um", "Don't say um"),
        ("we ~press on, impressive", "Impressive pressure", "Impressive …"),
        ("nothing is cut", "A\x00B\x1b[2J\nC", "AB[2J\nC"),
    ],
)
def test_filter_text_masks_every_form_of_removed_words(speech, text, expected):
    assert TextFilter(make_marked_plan(speech)).filter_text(text) == expected


@pytest.mark.parametrize(
    ("language", "speech", "text", "expected"),
    [
        ("zh", "我 们 明 天 见 ~王 ~小 ~明", "明天见王小明", "明天见…"),
        ("ja", "今 日 は ~レ ~ベ ~ッ ~カ で す", "レベッカの話", "…の話"),
        ("ko", "오늘 ~김민수 왔어요", "김민수 이야기", "… 이야기"),
        ("ru", "это ~Ребекка пришла", "Ребекка и я", "… и я"),
    ],
)
def test_filter_text_masks_names_in_other_scripts(language, speech, text, expected):
    assert TextFilter(make_marked_plan(speech, language=language)).filter_text(text) == expected


def test_filter_text_keeps_word_that_is_still_spoken_or_was_cut_automatically():
    assert TextFilter(make_marked_plan("~Rebecca and Rebecca")).filter_text("Rebecca") == "Rebecca"
    assert (
        TextFilter(make_marked_plan("~Rebecca and me", "retake")).filter_text("Rebecca")
        == "Rebecca"
    )


@pytest.mark.parametrize(
    ("spoken", "spelling", "expected"),
    [("Rebecca", "[name]", "…"), ("color", "colour", "color"), ("twenty", "20", "twenty")],
)
def test_filter_text_masks_word_that_user_replaced_but_not_one_respelled(
    spoken, spelling, expected
):
    [word] = make_transcript(spoken).words
    plan = Plan(words=(replace(word, spelling=spelling),), automatic_spellings=())
    assert TextFilter(plan).filter_text(spoken) == expected


def test_filter_name_masks_word_cut_alone_but_not_those_of_a_sentence():
    text_filter = TextFilter(
        make_marked_plan("~Welcome ~back ~to ~the ~Garden ~Show. Hello ~Rebecca.")
    )
    assert text_filter.filter_name("Garden Show with Rebecca") == "Garden Show with …"


@pytest.mark.parametrize(
    ("title", "expected"),
    [("Puppy, person, body", "Person, body"), ("My puppy", "My …"), ("Puppy!", "Chapter 2")],
)
def test_filter_chapter_title_drops_removed_keyword_and_says_so(title, expected):
    with capture_messages() as messages:
        assert (
            TextFilter(make_marked_plan("a ~puppy here")).filter_chapter_title(title, 2) == expected
        )
    assert messages == ["Words that you cut are left out of chapter 2's title."]


def test_map_speaker_names_gives_unused_default_to_speaker_whose_name_was_cut():
    plan = make_marked_plan("Hello ~Rebecca hello")
    speakers = ("Speaker 1", "Speaker 1", "Rebecca Miller")
    words = tuple(replace(w, speaker=name) for w, name in zip(plan.words, speakers, strict=True))
    assert TextFilter(replace(plan, words=words)).map_speaker_names() == {
        "Speaker 1": "Speaker 1",
        "Rebecca Miller": "Speaker 2",
    }

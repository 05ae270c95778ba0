"""Tests of --text: how a script determines the cuts, the order, the takes and the captions.

In a marked text, which is what was spoken, the [bracketed] words must be deleted.
"""

import random
import re
import zipfile
from typing import NamedTuple

import pytest

from helpers.edit_cases import assert_edit, get_flag_kinds, parse_marked_transcript, run_tightening
from helpers.synthetic_text import FLUENT_TEXT
from tightcut.cuts.placement import create_cut_plan
from tightcut.export.captions.words import compute_output_words
from tightcut.media.footage_tracks import create_time_map
from tightcut.schema.settings import TighteningSettings
from tightcut.text.words import join_words

OPENING = "Today we set up the server together."
CLOSING = "That is all, thanks for watching."
SENTENCES = re.split(r"(?<=\.) ", FLUENT_TEXT)
SIXTY = "The plan costs sixty dollars a month."
NINETY = "The plan costs ninety dollars a month."


class ScriptResult(NamedTuple):
    """The text of an edit's captions, and the kinds of its flags."""

    captions: str
    flag_kinds: set[str]


def render_captions(transcript, edit):
    """Return the text of the captions for `transcript` after `edit`."""
    plan = create_cut_plan(transcript, edit)
    return join_words(word.text for word in compute_output_words(plan, create_time_map(plan)))


def create_docx_run(text, properties=""):
    """Return the XML of a Word text run with `text` and the XML of its `properties`."""
    return f"<r><rPr>{properties}</rPr><t>{text} </t></r>"


@pytest.fixture
def apply_script(tmp_path):
    """Return a function that asserts the cuts of a script, and returns a ScriptResult.

    With `add_context`, both texts lie between OPENING and CLOSING, so that a short case aligns.
    The returned captions omit those two sentences.
    """

    def apply(marked_text, script, *, file_name="talk.txt", add_context=True):
        if add_context:
            marked_text = f"{OPENING} {marked_text} {CLOSING}"
            script = f"{OPENING} {script} {CLOSING}"
        script_path = tmp_path / file_name
        script_path.write_text(script, encoding="utf-8")
        edit = assert_edit(marked_text, text=script_path)
        captions = render_captions(parse_marked_transcript(marked_text), edit)
        captions = captions.removeprefix(OPENING).removesuffix(CLOSING).strip()
        return ScriptResult(captions, get_flag_kinds(edit))

    return apply


@pytest.mark.parametrize(
    ("marked_text", "script"),
    [
        ("Run cube control apply dash f on it.", "Run kubectl apply -f on it."),
        ("Type cd dot dot slash dot dot and go on.", "Type cd ../.. and go on."),
        ("Use git push dash dash force with care.", "Use git push --force with care."),
        ("Run git add dot and commit.", "Run git add . and commit."),
        ("It is in slash etc slash hosts on Linux.", "It is in /etc/hosts on Linux."),
        ("Try cat log pipe grep error now.", "Try cat log | grep error now."),
        ("Add [a little] dash v to it.", "Add -v to it."),
        ("We put engine X in front.", "We put NGINX in front."),
        ("We put engine, [uh,] X in front.", "We put NGINX in front."),
        ("My guest is Shavon Keo from Dublin.", "My guest is Siobhán Keogh from Dublin."),
        ("It was a big house.", "It was a large house."),
        ("We went to the shop.", "We went to the corner shop."),
        ("It is good, [I think,] and cheap.", "It is good — and cheap."),
        ("We paid twenty five dollars.", "We paid $25."),
        ("We use it (which is cheap) daily.", "We use it (which is cheap) daily."),
    ],
)
def test_script_correction_appears_in_captions_without_flag(apply_script, marked_text, script):
    assert apply_script(marked_text, script) == ScriptResult(script, set())


def test_script_without_punctuation_keeps_punctuation_of_captions(apply_script):
    result = apply_script("[Um,] Hello, Ann.", "hello ann", add_context=False)
    assert result == ScriptResult("Hello, Ann.", set())


@pytest.mark.parametrize(
    ("marked_text", "script"),
    [
        (NINETY, SIXTY),
        (NINETY, "The plan costs $60 a month."),
        ("You can go there.", "You can't go there."),
        ("You should touch the wire.", "You should never touch the wire."),
        ("You should [never] touch the wire.", "You should touch the wire."),
        ("It needs [twenty] five boards.", "It needs five boards."),
        ("It needs boards.", "It needs five boards."),
        ("It needs boards.", "It needs boards. Nobody ever recorded this line."),
    ],
)
def test_script_with_different_meaning_is_flagged_and_not_captioned(
    apply_script, marked_text, script
):
    kept_speech = re.sub(r"\[.*\] ", "", marked_text)
    assert apply_script(marked_text, script) == ScriptResult(kept_speech, {"text"})


@pytest.mark.parametrize(
    "redaction",
    [
        "[redacted]", "[REDACTED]", "[name removed]", "(redacted)", "XXX", "█████", "***", "xxx",
        "xxxx xxxx", "XX", "redacted", "BLEEP", "NAME", "CLIENT_1", "<name>", "{redacted}",
        "{{client}}", "###", "---", "???", "Jane Doe", "J*** S****", "Rxxxxx", "555-XXX-XXXX",
        "~~~", '"xxx"', "name removed",
    ],
)  # fmt: skip
@pytest.mark.parametrize("secret", ["John Smith", "Redmond", "five five five one two"])
def test_redaction_deletes_the_words_it_replaces(apply_script, redaction, secret):
    result = apply_script(f"I spoke to [{secret}] about it.", f"I spoke to {redaction} about it.")
    assert result.captions == "I spoke to about it."


@pytest.mark.parametrize("text", ["A beep is redacted here.", "My NAME is on the <div> tag."])
def test_spoken_placeholder_is_kept(apply_script, text):
    assert not apply_script(text.replace("<div>", "div"), text).flag_kinds


@pytest.mark.parametrize("pseudonym", ["R. M.", "a client", "Ann Jones", "Rebecca M.", "her", "~~"])
def test_unrelated_replacement_is_flagged(apply_script, pseudonym):
    script = f"I spoke to {pseudonym} about it."
    result = apply_script("I spoke to Rebecca Miller about it.", script)
    assert result == ScriptResult(script, {"text"})


@pytest.mark.parametrize(
    ("properties", "is_hidden"),
    [
        ("<vanish/>", True),
        ('<highlight val="black"/>', True),
        ('<shd val="clear" fill="000000"/>', True),
        ('<color val="FFFFFF"/>', True),
        ('<color val="FF0000"/><highlight val="red"/>', True),
        ('<sz val="2"/>', True),
        ('<rStyle val="Secret"/>', True),
        ('<vanish val="0"/>', False),
        ('<highlight val="yellow"/>', False),
        ('<color val="FFFFFF"/><highlight val="black"/>', False),
    ],
)
def test_docx_script_deletes_text_that_formatting_hides(tmp_path, properties, is_hidden):
    runs = [
        create_docx_run("I spoke to"),
        create_docx_run("John Smith", properties),
        create_docx_run("about it."),
    ]
    hidden_style = '<style styleId="Base"><rPr><vanish/></rPr></style>'
    derived_style = '<style styleId="Secret"><basedOn val="Base"/></style>'
    path = tmp_path / "talk.docx"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("word/document.xml", f"<d><p>{''.join(runs)}</p></d>")
        archive.writestr("word/styles.xml", f"<s>{hidden_style}{derived_style}</s>")
    name = "[John Smith]" if is_hidden else "John Smith"
    assert_edit(f"I spoke to {name} about it.", text=path)


def test_docx_script_keeps_white_text_on_dark_page(tmp_path):
    run = create_docx_run("I spoke to him.", '<color val="FFFFFF"/>')
    path = tmp_path / "talk.docx"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("word/document.xml", f'<d><background color="000000"/><p>{run}</p></d>')
    assert_edit("[Um,] I spoke to him.", text=path)


def test_redaction_beside_rewording_deletes_the_words_it_replaces(apply_script):
    apply_script("I spoke to [John Smith about] it.", "I spoke to [redacted] regarding it.")


@pytest.mark.parametrize("file_name", ["talk.md", "talk.txt"])
@pytest.mark.parametrize(
    "script",
    [
        "It is ~~really very~~ good, so read the docs. Go on.",
        "It is ~~really very ~~good, so <b>read</b> the docs. <!-- check --> Go on.",
        "It is <del>really very</del> **good**, so _read_ [the docs](http://a.org/x). `Go` on.",
        "\n\n## The verdict\n\n- It is good, so read the docs.\n1. Go on. ![a shed](a.png)\n\n>",
        "\nANN: It is good, so read the docs. [Show the page]\n00:12 Bo: Go on. (smiles)",
    ],
)
def test_markup_and_annotations_are_not_captioned(apply_script, file_name, script):
    marked_text = "It is [really very] good, so read the docs. Go on."
    result = apply_script(marked_text, script, file_name=file_name)
    assert result == ScriptResult("It is good, so read the docs. Go on.", set())


def test_docx_script_deletes_struck_out_and_moved_text(tmp_path):
    heading = f'<p><pPr><pStyle val="Heading1"/></pPr>{create_docx_run("Rushing")}</p>'
    runs = [
        create_docx_run("Do", '<strike val="0"/>'),
        create_docx_run("please", "<strike/>"),
        create_docx_run("take"),
        f"<moveFrom>{create_docx_run('great')}</moveFrom>",
        create_docx_run("much", "<dstrike/>"),
        create_docx_run("care."),
    ]
    script_path = tmp_path / "a.docx"
    with zipfile.ZipFile(script_path, "w") as archive:
        archive.writestr("word/document.xml", f"<d>{heading}<p>{''.join(runs)}</p></d>")
    edit = assert_edit("Do [please] take [great much] care.", text=script_path)
    assert not edit.word_flags


@pytest.mark.parametrize(
    ("marked_text", "title"),
    [
        ("Welcome back to the workshop [everyone.]", "Welcome back to the workshop\n"),
        ("Welcome to the Shed Show, [my friends.]", "Welcome To The Shed Show"),
        ("Part one, the floor.", "# Part one, the floor"),
        ("Hi I'm Shavon Keo.", "Hi I'm Siobhán Keogh\n"),
        ("[Garden shed video, take one.]", "Garden Shed\n"),
    ],
)
def test_script_title_counts_as_speech_only_if_spoken(apply_script, marked_text, title):
    script = f"{title}\n{FLUENT_TEXT}"
    result = apply_script(f"{marked_text} {FLUENT_TEXT}", script, add_context=False)
    assert result.flag_kinds == set()


@pytest.mark.parametrize("line", [SIXTY, "The plan costs $60 a month."])
@pytest.mark.parametrize(
    ("marked_text", "template"),
    [
        (f"{SIXTY} ~ [{NINETY}]", "{}"),
        (f"[{NINETY}] ~ {SIXTY}", "{}"),
        (f"[{NINETY}] {FLUENT_TEXT} [I got the price wrong.] {SIXTY}", f"{{}} {FLUENT_TEXT}"),
        (f"{SIXTY} {FLUENT_TEXT} [{NINETY}]", f"{FLUENT_TEXT} {{}}"),
    ],
)
def test_script_line_with_several_takes_keeps_the_best_match(
    apply_script, marked_text, template, line
):
    script = template.format(line)
    assert apply_script(marked_text, script) == ScriptResult(script, set())


@pytest.mark.parametrize("seed", range(25))
def test_shuffled_script_plays_sentences_in_its_order(tmp_path, seed):
    rng = random.Random(seed)
    sentences = [*SENTENCES, "Yes.", "Good luck."]
    transcript = parse_marked_transcript(" Um. ".join(sentences))
    script = " ".join(rng.sample(sentences, rng.randint(4, len(sentences))))
    script_path = tmp_path / "talk.txt"
    script_path.write_text(script)
    edit = run_tightening(transcript, TighteningSettings(text=script_path))
    assert render_captions(transcript, edit) == script
    assert get_flag_kinds(edit) == set()


def test_common_script_word_is_not_matched_to_distant_speech(apply_script):
    result = apply_script(f"[Okay. Is it on? Okay.] {FLUENT_TEXT}", f"{FLUENT_TEXT} Okay.")
    assert result == ScriptResult(FLUENT_TEXT, {"text"})


def test_script_that_moves_part_of_a_sentence_is_flagged(apply_script):
    first_clause = "we sand the rough edges by hand,"
    second_clause = "you paint the whole frame bright green,"
    script = f"Then {second_clause} {first_clause} and rest."
    result = apply_script(f"Then {first_clause} {second_clause} and rest.", script)
    assert result == ScriptResult(script, {"moved"})

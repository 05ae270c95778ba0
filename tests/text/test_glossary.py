"""Tests of reading a glossary and applying its terms to a transcript."""

import json
import os
import subprocess
import sys
import zipfile

import msgspec
import pytest

from helpers.edit_cases import parse_marked_transcript
from tightcut.errors import InvalidTextError, LimitExceededError
from tightcut.schema.transcript import join_spellings
from tightcut.speech.glossary import apply_glossary_to_transcript
from tightcut.text.glossary import MAX_GLOSSARY_BYTES, MAX_TERM_COUNT, read_glossary
from tightcut.text.glossary_matching import find_glossary_terms
from tightcut.text.language import resolve_language

TERMS = [
    "Supabase", "Kubernetes", "NGINX", "Claude Code", "Postgres", "Slack", "Shopify", "Setapp",
    "Outlook", "Maria", "Daniel", "Kristen", "GitHub", "DaVinci Resolve", "Firebase", "Redis",
    "Stephen", "ChatGPT", "Next.js",
]  # fmt: skip


@pytest.fixture
def glossary_path(tmp_path):
    """Return the path for a glossary file, which does not exist yet."""
    return tmp_path / "terms.txt"


def apply_terms(text, language_code="en", terms=TERMS):
    """Return `text`, a transcript in the language `language_code`, with `terms` applied."""
    glossary = terms if isinstance(terms, dict) else dict.fromkeys(terms, ())
    transcript = parse_marked_transcript(text, language_code)
    return join_spellings(apply_glossary_to_transcript(transcript, glossary).words)


@pytest.mark.parametrize(
    ("recognized", "expected"),
    [
        ("super base", "Supabase"),
        ("Superbase's", "Supabase's"),
        ('"super base",', '"Supabase",'),
        ("cooper netties", "Kubernetes"),
        ("engine X", "NGINX"),
        ("cloud code", "Claude Code"),
        ("post grass", "Postgres"),
        ("get hub", "GitHub"),
        ("Kristin", "Kristen"),
        ("Steven", "Stephen"),
        ("Github", "GitHub"),
        ("Chad GPT", "ChatGPT"),
        ("next js", "Next.js"),
        ("Da Vinci resolve", "DaVinci Resolve"),
    ],
)
def test_apply_glossary_replaces_misrecognized_term(recognized, expected):
    assert apply_terms(f"We like {recognized} a lot.") == f"We like {expected} a lot."


@pytest.mark.parametrize(
    "text",
    [
        "a super basic idea",
        "super bass speakers",
        "the database is up",
        "cut me some slack",
        "we set up Spotify",
        "it came out like that",
        "first base",
        "the engines",
        "the red is",
        "ask Mario and Danielle",
        "it was super. Base two",
        "super, um, base",
        "super ~ base",
        "super | base",
    ],
)
def test_apply_glossary_keeps_words_that_only_resemble_term(text):
    transcript = parse_marked_transcript(f"And so {text} here.")
    corrected = apply_glossary_to_transcript(transcript, dict.fromkeys(TERMS, ()))
    assert corrected.words == transcript.words


@pytest.mark.parametrize(
    ("language_code", "recognized", "expected"),
    [
        ("fr", "On lance Cloud Code ici.", "On lance Claude Code ici."),
        ("sv", "Vi använder Superbase nu.", "Vi använder Supabase nu."),
        ("zh", "我们用superbase。", "我们用Supabase。"),
    ],
)
@pytest.mark.slow
def test_apply_glossary_in_other_language_replaces_term(language_code, recognized, expected):
    assert apply_terms(recognized, language_code) == expected


def test_apply_glossary_keeps_recognized_words_and_lists_changes():
    transcript = parse_marked_transcript("We like super base, super base and cloud Code.")
    corrected = apply_glossary_to_transcript(transcript, dict.fromkeys(TERMS, ()))
    assert [msgspec.structs.replace(word, spelling=None) for word in corrected.words] == [
        *transcript.words
    ]
    spellings = [word.spelling for word in corrected.words]
    assert spellings == [None, None, "Supabase,", "", "Supabase", "", None, "Claude", None]
    assert corrected.notes == (
        'The glossary has 19 terms. It changed "super base" to "Supabase" (2 times), '
        '"cloud Code" to "Claude Code".',
    )


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("I don't agree, and we haven't shipped it to Boston.", "Dhondt Avent Poston"),
        ("I DON’T, we havent, and she won't, so I did.", "Dhondt Dont Avent Wont Aidid"),
        ("See Twitter on Monday, said Harry in Wales.", "Ditter Munday Hurry Wiles"),
        ("It was low key, with free beer for a white man.", "Lokey Ferebee Whiteman"),
        ("A white hat sells merch at the air field.", "Whitehead March Warfield"),
        ("We use Sentry, and the value goes up.", "Gentry Vallegos"),
        ("That cool law is in the Store app.", "Colla Strapp"),
        ("The DOM has a chisel in Boston.", "Dom Chisel boston"),
        ("I wrote it in C, then moved to C# and later C++ for speed.", "C++ C#"),
        ("Take vitamin C, the net is on RD, and that is a plus.", "C++ .NET R&D A+"),
        ("We watch Disney+ and write F# for AT&T.", "DISNEY F ATT"),
    ],
)
def test_apply_glossary_keeps_common_words_and_unspoken_signs(text, terms):
    assert apply_terms(text, terms=terms.split()) == text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language_code", "text", "terms"),
    [
        ("fr", "Je n'ai pas dit qu'il aime l'Europe aujourd'hui.", "Naipas Kuile Leurope Ojourdui"),
        ("es", "Nunca tenemos tiempo en Madrid.", "Nunka Tenemoz Tienpo Madrit"),
        ("sv", "Jag vet inte om Stockholm.", "Inte Vetinte Stokholm"),
        ("vi", "Tôi không biết.", "Khong Khongbiet"),
    ],
)
def test_apply_glossary_keeps_common_words_of_other_languages(language_code, text, terms):
    assert apply_terms(text, language_code, terms.split()) == text


def test_apply_glossary_writes_signs_that_were_spoken():
    recognized = "We use C plus plus, C sharp, .net and node js for R and D at yahoo."
    terms = ["C++", "C#", ".NET", "Node.js", "R&D"]
    assert (
        apply_terms(recognized, terms=terms) == "We use C++, C#, .NET and Node.js for R&D at yahoo."
    )


def test_apply_glossary_replaces_given_misspellings_except_function_words():
    glossary = {"Siobhán": ["shove on"], "Jon": ["John"], "Knot": ["not"], "Ann": ["and"]}
    corrected = apply_terms("Ask shove on and John, not me.", terms=glossary)
    assert corrected == "Ask Siobhán and Jon, not me."


def test_find_glossary_terms_without_terms_yields_nothing():
    assert list(find_glossary_terms(["super", "base"], {}, resolve_language("en"))) == []


@pytest.mark.parametrize(
    "text",
    [
        "Supabase\nClaude Code",
        "\ufeffSupabase \r\n\r\nClaude  Code\r\nSupabase\r\n",
        "# Names\nTools:\n- Supabase (a database)\n2. Claude Code",
        '"Supabase", "Claude Code"',
        "Databases:\r\n\tSupabase\r\nTools\r\n\tClaude Code\r\n",
        "·\tSupabase\no\tClaude Code\n\uf0b7\tSupabase\n•Claude Code\na)\tSupabase",
        "1\tSupabase\ta database\n2\tClaude Code\t\n",
        "Sponsor: Supabase\nGuest - Claude Code",
        "Supabase: database\nClaude Code – a tool for programmers",
        "Supabase = database\nClaude Code -> a tool for programmers",
        "| Term | Meaning |\n|---|---|\n| Supabase | Like Firebase |\n| Claude Code | |",
        "Terms\nSupabase, Claude Code",
        "\x1b[32mSupabase\x1b[0m\0\n<b>Claude&nbsp;Code</b>",
    ],
)
def test_read_glossary_ignores_formatting_and_duplicates(glossary_path, text):
    glossary_path.write_text(text, encoding="utf-8")
    assert read_glossary(glossary_path) == {"Supabase": [], "Claude Code": []}


@pytest.mark.parametrize(
    ("file_name", "text"),
    [
        ("a.txt", "Wrong -> Right\nsuper base -> Supabase\nRedis"),
        ("a.txt", "- super base => Supabase (a database)\n- Redis"),
        ("a.txt", "super base=Supabase\nRedis = Remote Dictionary Server"),
        ("a.txt", "Heard\tCorrect\nsuper base\tSupabase\n\tRedis"),
        ("a.csv", "Heard,Correct\nsuper base,Supabase\nRedis\n"),
        ("a.csv", 'Our show;;\n\nNotes;Term;Sounds like\n"A; B\nC";Supabase;super base\n;Redis;'),
        ("a.csv", "super base,Supabase\n,Redis"),
    ],
)
def test_read_glossary_reads_pairs_of_misspelling_and_term(tmp_path, file_name, text):
    path = tmp_path / file_name
    path.write_text(text, encoding="utf-8")
    assert read_glossary(path) == {"Supabase": ["super base"], "Redis": []}


def test_read_glossary_reads_paragraphs_and_tables_of_docx(tmp_path):
    rows = [("Heard", "Correct"), ("super base", "Supabase"), ("", "Kubernetes")]
    cells = ("".join(f"<tc><p><r><t>{text}</t></r></p></tc>" for text in row) for row in rows)
    table = "".join(f"<tr>{row}</tr>" for row in cells)
    path = tmp_path / "terms.docx"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("word/document.xml", f"<d><p><r><t>Redis</t></r></p>{table}</d>")
    assert read_glossary(path) == {"Redis": [], "Supabase": ["super base"], "Kubernetes": []}


def test_read_glossary_with_rich_text_raises_invalid_text(glossary_path):
    glossary_path.write_text(r"{\rtf1 Kubernetes}")
    with pytest.raises(InvalidTextError, match="rich text"):
        read_glossary(glossary_path)


def test_read_glossary_with_oversized_file_raises_limit_exceeded(glossary_path):
    glossary_path.touch()
    os.truncate(glossary_path, MAX_GLOSSARY_BYTES + 1)
    with pytest.raises(LimitExceededError, match="over 8 MB"):
        read_glossary(glossary_path)


def test_read_glossary_with_empty_file_raises_invalid_text(glossary_path):
    glossary_path.write_text("")
    with pytest.raises(InvalidTextError, match=r"terms\.txt has no terms"):
        read_glossary(glossary_path)


def test_read_glossary_with_too_many_terms_raises_limit_exceeded(glossary_path):
    glossary_path.write_text("".join(f"name{index}\n" for index in range(MAX_TERM_COUNT + 1)))
    with pytest.raises(LimitExceededError, match="10,000 terms"):
        read_glossary(glossary_path)


@pytest.mark.slow
def test_tighten_command_with_glossary_writes_corrected_term(tmp_path, glossary_path):
    glossary_path.write_text("Supabase\n")
    transcript = parse_marked_transcript("Um, we like super base a lot.")
    (tmp_path / "a.json").write_bytes(msgspec.json.encode(transcript))
    arguments = ["tighten", "a.json", "-o", "a.txt", "--glossary", "terms.txt", "--offline"]
    command = [sys.executable, "-m", "tightcut", *arguments, "-o", "plan.json"]
    summary = subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")
    assert 'The glossary has 1 term. It changed "super base" to "Supabase".' in summary
    word = json.loads((tmp_path / "plan.json").read_text("utf-8"))["words"][3]
    assert (word["text"], word["spelling"]) == ("super", "Supabase")
    assert (tmp_path / "a.txt").read_text().strip().endswith("We like Supabase a lot.")

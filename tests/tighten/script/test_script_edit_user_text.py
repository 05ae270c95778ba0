"""Test --text with the files that users supply: edited transcripts, scripts and Word documents."""

import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers.edit_cases import assert_edit, parse_marked_transcript, run_tightening
from helpers.synthetic_text import FLUENT_TEXT
from tightcut.errors import InvalidTextError, LimitExceededError
from tightcut.schema.settings import TighteningSettings
from tightcut.tighten.strategy import validate_tightening_settings

MARKED_SPEECH = (
    "[Um, so, this is how to build a shed, I guess.] Welcome back. It's a well-known job. "
    'Do [not] rush it, um, or the "easy" part takes twenty five hours. '
    "[Our sponsor sells anvils.] Bye."
)
EDITED_TEXT = (
    "Welcome back. It's a well-known job.\n"
    'Do rush it, um, or the "easy" part takes twenty five hours. Bye.'
)
# The characters that a word processor substitutes.
TYPOGRAPHIC_REPLACEMENTS = str.maketrans({"'": "’", '"': "”", "-": "‑", " ": "\u00a0"})
WORD_NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


@pytest.fixture
def write_text_file(tmp_path):
    """Provide a function that writes a file without newline translation and returns its path."""

    def write_file(text, encoding="utf-8", name="talk.txt"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write_file


def write_docx(path, members, compression=zipfile.ZIP_DEFLATED):
    """Write a ZIP archive with the contents in `members`, by name, to `path`, and return `path`."""
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    "text",
    [
        EDITED_TEXT,
        "\ufeff" + EDITED_TEXT.replace("\n", "\r\n\r\n") + "\r\n",
        EDITED_TEXT.translate(TYPOGRAPHIC_REPLACEMENTS),
        EDITED_TEXT.upper(),
        f"\x1b[32m{EDITED_TEXT}\x1b[0m\0",
        EDITED_TEXT.replace(" ", "\n"),
        EDITED_TEXT.replace("twenty five", "25"),
        f"Episode 12: final draft\n{EDITED_TEXT}",
        f"How to build a garden shed\nBy the shed team\n\n{EDITED_TEXT}",
        f"This is how to build\n\n{EDITED_TEXT}",
        f"How to Build a Shed\n\n{EDITED_TEXT}",
        f"# How to build a shed\n{EDITED_TEXT}",
    ],
)
def test_edited_text_forces_its_deletions_without_any_request(
    write_text_file, start_chat_server, text
):
    server = start_chat_server()
    edit = assert_edit(MARKED_SPEECH, text=write_text_file(text), base_url=server.url)
    assert edit.forced_indices == edit.deletions.keys()
    assert set(edit.deletions.values()) == {"filler", "manual"}
    assert not server.request_paths


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_text_with_byte_order_mark_and_curly_quotes_is_applied(write_text_file, encoding):
    text = EDITED_TEXT.replace("'", "’").replace('"', "”")
    assert_edit(MARKED_SPEECH, text=write_text_file(text, encoding))


def test_spoken_first_line_is_not_treated_as_title(write_text_file):
    path = write_text_file("Hello everyone\n\nThis is it.")
    assert_edit("Hello everyone. [Um,] this is it.", text=path)


def test_docx_main_part_is_found_through_relationships(tmp_path):
    link = '<Relationship Type="http://example.org/officeDocument" Target="/word/document2.xml"/>'
    members = {
        "_rels/.rels": f"<Relationships>{link}</Relationships>",
        "word/document2.xml": "<d><p><t>This is it.</t></p></d>",
    }
    assert_edit("[Um,] this is it.", text=write_docx(tmp_path / "a.docx", members))


def test_docx_with_oversized_content_raises_limit_exceeded(tmp_path):
    document = b"<d>" + b" " * 2**25 + b"</d>"
    path = write_docx(tmp_path / "a.docx", {"word/document.xml": document})
    with pytest.raises(LimitExceededError, match="32 MB"):
        validate_tightening_settings(TighteningSettings(text=path))


def test_docx_runs_are_joined_and_tracked_deletions_are_cut(tmp_path):
    body = (
        "<w:p><w:r><w:t>Do n</w:t></w:r><w:r><w:t>ot</w:t></w:r></w:p>"
        "<w:p><w:del><w:r><w:delText>ever </w:delText></w:r></w:del>"
        "<w:r><w:t>rush.</w:t></w:r></w:p>"
    )
    document = f'<w:document xmlns:w="{WORD_NAMESPACE}">{body}</w:document>'
    path = write_docx(tmp_path / "talk.DOCX", {"word/document.xml": document}, zipfile.ZIP_STORED)
    assert_edit("Do not [ever] rush.", text=path)


def test_script_written_before_recording_matches_reworded_speech(write_text_file):
    script = (
        "Shed video\n\nToday we're building a garden shed.\n\n[Show the timber]\n\n"
        "You need 6 slabs and a large spirit level. This line was never recorded at all. "
        "Thanks for watching!"
    )
    marked = (
        "[Okay, is it on? Today we are building a, sorry.] Today we are building a garden shed. "
        "You need six slabs and [uh] a big spirit level. Thanks for watching."
    )
    assert_edit(marked, text=write_text_file(script))


@pytest.mark.parametrize(
    "text",
    [
        "Zebra quantum marmalade.",
        "The river is deep and the wind is cold, so we stay by the fire with the dog and two cats.",
        "今天天气很好。",
    ],
)
def test_unrelated_text_raises_mismatch_error(write_text_file, text):
    tightening_settings = TighteningSettings(text=write_text_file(text))
    with pytest.raises(InvalidTextError, match="does not match"):
        run_tightening(parse_marked_transcript(FLUENT_TEXT), tightening_settings)


@pytest.mark.parametrize(
    ("content", "file_name", "expected_cause"),
    [
        (" \n.", "a.txt", "no words"),
        (r"{\rtf1 Hi}", "a.rtf", "rich text"),
        ("Hi", "a.docx", "Word"),
        ("PK\x03\x04", "a.docx", "damaged"),
        ("PK\x03\x04mimetype", "a.odt", "Save it as .docx"),
        ("%PDF-1.7", "a.txt", "a PDF"),
    ],
)
def test_validation_of_unreadable_file_raises_invalid_text(
    write_text_file, content, file_name, expected_cause
):
    path = write_text_file(content, name=file_name)
    with pytest.raises(InvalidTextError, match=expected_cause):
        validate_tightening_settings(TighteningSettings(text=path))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sets(st.integers(0, len(FLUENT_TEXT.split()) - 1), max_size=40))
def test_text_with_random_deletions_keeps_exactly_its_words(write_text_file, deleted_indices):
    def normalize_words(words):
        return [word.lower().strip(",.") for word in words]

    spoken_words = FLUENT_TEXT.split()
    text_words = [word for index, word in enumerate(spoken_words) if index not in deleted_indices]
    path = write_text_file(" ".join(text_words))
    edit = run_tightening(parse_marked_transcript(FLUENT_TEXT), TighteningSettings(text=path))
    kept_words = [word for index, word in enumerate(spoken_words) if index not in edit.deletions]
    assert normalize_words(kept_words) == normalize_words(text_words)

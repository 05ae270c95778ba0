"""Tests of the words, times and speakers that are read from subtitles."""

import pytest

from helpers.transcript_files import SAMPLE_SRT, get_full_text, make_srt


def test_read_subtitles_without_word_times_estimates_them_from_cue(read_content):
    words = read_content(SAMPLE_SRT).words
    assert [word.text for word in words] == ["Hello", "there,", "friend.", "42"]
    assert words[0].start == 1
    assert words[2].end == 2
    assert words[3].start == 3
    assert all(word.estimated for word in words)


def test_read_subtitles_with_roll_up_captions_returns_each_word_once(read_content):
    transcript = read_content(
        "WEBVTT\nKind: captions\nLanguage: en\n\n"
        "00:00:00.160 --> 00:00:01.990 align:start position:0%\n \n"
        "no<00:00:00.500><c> no</c><00:00:01.000><c> way</c>\n\n"
        "00:00:01.990 --> 00:00:02.000 align:start position:0%\nno no way\n \n\n"
        "00:00:02.000 --> 00:00:09.000 align:start position:0%\nno no way\n"
        "it<00:00:02.400><c> works</c>\n"
    )
    assert transcript.language == "en"
    assert get_full_text(transcript) == "no no way it works"
    assert [word.start for word in transcript.words] == [0.16, 0.5, 1, 2, 2.4]
    assert transcript.words[-1].end < 3.5


def test_read_subtitles_with_line_spoken_twice_keeps_both(read_content):
    transcript = read_content("00:01.0 --> 00:02.0\nNo.\n\n00:02.0 --> 00:03.0\nNo.\n")
    assert get_full_text(transcript) == "No. No."


def test_read_subtitles_with_word_wrapped_at_hyphen_joins_it(read_content):
    transcript = read_content(make_srt("A bird-\nhouse, I th-\nthink, pre-\nand post-war."))
    assert get_full_text(transcript) == "A bird-house, I th- think, pre- and post-war."


@pytest.mark.parametrize("label_format", ["<v {}>", "<v\xa0{}>", "{}: ", "[{}]: ", "({}): "])
def test_read_subtitles_with_speaker_labels_assigns_speakers(read_content, label_format):
    host_label = label_format.format("Host")
    guest_label = label_format.format("Guest 2")
    words = read_content(
        f"00:01.0 --> 00:02.0\n{host_label}R&amp;D\n\n00:02.0 --> 00:03.0\n{guest_label}Yes\n"
    ).words
    assert [(word.text, word.speaker) for word in words] == [("R&D", "Host"), ("Yes", "Guest 2")]


@pytest.mark.parametrize(
    "name",
    [
        "Ann Lee (she/her)",
        "Ann | Acme",
        "Lee, Ann",
        "Ann’s iPhone",
        "ann@example.org",
        "15550100",
        "ann lee",
        "王 芳",
    ],
)
def test_read_subtitles_with_video_call_name_uses_it_as_speaker(read_content, name):
    cues = make_srt(f"{name}: Hello.", "Bo: Hi.", "The rule is this: wait.", f"{name}: Yes.")
    transcript = read_content("WEBVTT\n\n" + cues)
    assert get_full_text(transcript) == "Hello. Hi. The rule is this: wait. Yes."
    assert [word.speaker for word in transcript.words] == [name, *["Bo"] * 6, name]


@pytest.mark.parametrize(
    ("first_label", "second_label", "names"),
    [
        ("Ann: ", "Bo: ", ["Ann", "Bo"]),
        ("<b>Ann:</b> ", "<i>Jan de Wit</i>: ", ["Ann", "Jan de Wit"]),
        (">> ANN: ", ">> DR. LEE:\n", ["ANN", "DR. LEE"]),
        ("[Ann] ", "[Bo]\n", ["Ann", "Bo"]),
        ("(speaker 0) ", "(speaker 1) ", ["speaker 0", "speaker 1"]),
        ("[SPEAKER_00] ", "[SPEAKER_01] ", ["SPEAKER_00", "SPEAKER_01"]),
        ("王芳：", "李明：", ["王芳", "李明"]),
    ],
)
def test_read_subtitles_with_labels_only_at_turns_assigns_speakers(
    read_content, first_label, second_label, names
):
    captions = [f"{first_label}Hi.", "Bees.", "Tip: Wait.", f"{second_label}Yes.", "Honey.", "Wax."]
    transcript = read_content(make_srt("[Music]", *captions, "Remember: never."))
    assert get_full_text(transcript) == "Hi. Bees. Tip: Wait. Yes. Honey. Wax. Remember: never."
    assert [word.speaker for word in transcript.words] == [names[0]] * 4 + [names[1]] * 5


@pytest.mark.parametrize("caption", ["- Ann: Ready?\n- Bo: Yes.", "<v Ann>Ready?\n<v Bo>Yes."])
def test_read_subtitles_with_two_speakers_in_one_cue_divides_it(read_content, caption):
    words = read_content(make_srt(caption)).words
    assert [(word.text, word.speaker) for word in words] == [("Ready?", "Ann"), ("Yes.", "Bo")]
    assert words[0].end <= words[1].start


@pytest.mark.parametrize(
    "captions",
    [
        ["Step 1: Cut it.", "Go on.", "Step 2: Glue it.", "Done."],
        ["Warning: Hot oil.", "Go on.", "Stir.", "Done."],
        ["We compare two.", "Python: It is slow.", "Go on.", "Java: It is not.", "Done."],
        ["The rule is this: Wait.", "Go on.", "Stir."],
    ],
)
def test_read_subtitles_with_colon_in_speech_keeps_the_words(read_content, captions):
    transcript = read_content(make_srt(*captions))
    assert get_full_text(transcript) == " ".join(captions)
    assert not any(word.speaker for word in transcript.words)


def test_read_subtitles_with_annotations_assigns_no_speakers(read_content):
    transcript = read_content(make_srt("[Music] Hello.", "[Applause] Thanks.", "[Music] Bye."))
    assert get_full_text(transcript) == "Hello. Thanks. Bye."
    assert not any(word.speaker for word in transcript.words)

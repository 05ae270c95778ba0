"""Test --chapters, and how chapters appear in renders, timelines and show notes."""

import random
import re

import av
import opentimelineio as otio
import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

import tightcut
from helpers.chat_server import StubReply, create_error_response
from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH
from helpers.edit_cases import parse_marked_transcript
from tightcut.llm.usage import measure_chat_usage
from tightcut.media.footage_tracks import create_time_map
from tightcut.run.config import load_settings
from tightcut.schema.chapters import compute_output_chapters
from tightcut.schema.plan import ChapterMark, Cut, Plan
from tightcut.schema.plan_file import format_readable_json, read_plan
from tightcut.schema.settings import TighteningSettings
from tightcut.schema.transcript import Word
from tightcut.service.operations import tighten_transcript_file
from tightcut.tighten.strategy import generate_chapters

SENTENCE_DURATION_S = 3
TOPIC_WORDS = [
    ["flour", "dough", "yeast", "oven", "crust", "starter"],
    ["wheel", "chain", "brake", "saddle", "pedal", "spoke"],
    ["guitar", "chord", "string", "melody", "rhythm", "strum"],
]


def create_topic_transcript(sentence_counts, seed=0):
    """Return a transcript with `sentence_counts[i]` random sentences about TOPIC_WORDS[i]."""
    rng = random.Random(seed)
    sentences = []
    for words, sentence_count in zip(TOPIC_WORDS, sentence_counts, strict=True):
        for _ in range(sentence_count):
            sentences.append(
                "We take the {} and the {} with some {}.".format(*rng.sample(words, 3))
            )
    return parse_marked_transcript(" ".join(sentences))


def find_chapters(transcript, **options):
    """Return the chapters and the note for the uncut `transcript` with the settings `options`."""
    return generate_chapters(transcript, transcript.words[-1].end, TighteningSettings(**options))


def read_media_chapters(path):
    """Return the start in seconds and the title of each chapter in the media file at `path`."""
    with av.open(str(path)) as container:
        return [
            (chapter["start"] * chapter["time_base"], chapter["metadata"]["title"])
            for chapter in container.chapters()
        ]


def read_timeline_chapters(path):
    """Return the start in seconds and the name of each chapter marker in the timeline at `path`."""
    markers = otio.adapters.read_from_file(str(path)).tracks.markers
    return [
        (marker.marked_range.start_time.to_seconds(), marker.name)
        for marker in markers
        if marker.comment == "Chapter"
    ]


@pytest.mark.parametrize("seed", range(8))
def test_offline_chapters_start_at_topic_changes_and_have_keyword_titles(seed):
    sentence_counts = random.Random(seed).choices(range(8, 25), k=3)
    chapters, note = find_chapters(create_topic_transcript(sentence_counts, seed), offline=True)
    expected_starts_s = [SENTENCE_DURATION_S * sum(sentence_counts[:index]) for index in range(3)]
    assert [chapter.start_s for chapter in chapters] == pytest.approx(expected_starts_s)
    for chapter, words in zip(chapters, TOPIC_WORDS, strict=True):
        assert set(chapter.title.lower().split(", ")) <= set(words)
    assert note is None


def test_short_output_gets_note_instead_of_chapters():
    chapters, note = find_chapters(create_topic_transcript([3, 3, 3]), offline=True)
    assert not chapters
    assert "No chapters" in note


def test_chat_chapters_are_used_without_invalid_lines(start_chat_server):
    reply = "Sure:\n2: Bread\n**11. Bikes**\n12: Too soon\n21 - Music\n99: Past"
    server = start_chat_server(lambda text: reply)
    with measure_chat_usage() as meter:
        chapters, _ = find_chapters(create_topic_transcript([10, 10, 10]), base_url=server.url)
    rounded_chapters = [(round(chapter.start_s), chapter.title) for chapter in chapters]
    assert rounded_chapters == [(0, "Bread"), (30, "Bikes"), (60, "Music")]
    assert re.fullmatch(r"\S+ used [1-9].* 1 new, 0 from the cache\.", meter.total.format_note())
    assert server.request_texts[0].startswith("1. We take")


@pytest.mark.parametrize("editor", [lambda text: text, lambda text: "", lambda text: "1: All"])
def test_unusable_reply_gives_offline_chapters_and_note(start_chat_server, editor):
    transcript = create_topic_transcript([10, 10, 10])
    chapters, note = find_chapters(transcript, base_url=start_chat_server(editor).url)
    offline_chapters, _ = find_chapters(transcript, offline=True)
    assert chapters == offline_chapters
    assert "found offline" in note


def test_unusable_reply_is_counted_and_not_cached(start_chat_server):
    transcript = create_topic_transcript([10, 10, 10])
    server = start_chat_server(lambda text: "Sure! Happy to help.")
    with measure_chat_usage() as meter:
        find_chapters(transcript, base_url=server.url)
    assert meter.total.replies == 1

    server.editor = lambda text: "1: Bread\n11: Bikes\n21: Music"
    for _ in range(2):
        chapters, _ = find_chapters(transcript, base_url=server.url)
        assert [chapter.title for chapter in chapters] == ["Bread", "Bikes", "Music"]
    assert len(server.requests) == 2


@pytest.mark.parametrize("reply", ["Sure! Happy to help.", "1: Bread\n11: Bikes\n21: Music"])
def test_summary_counts_edit_and_chapters_in_one_note(start_chat_server, tmp_path, reply):
    def answer_request(text):
        return StubReply(reply if text.startswith("1. ") else text, prompt_tokens=1000)

    start_chat_server(answer_request)
    transcript_path = tmp_path / "words.json"
    transcript_path.write_text(format_readable_json(create_topic_transcript([10, 10, 10])))
    notes = tighten_transcript_file(transcript_path, [], load_settings(chapters=True)).plan.notes
    (usage_note,) = (note for note in notes if "tokens" in note)
    assert "(2,000 in" in usage_note
    assert "2 new" in usage_note
    assert any("found offline" in note for note in notes) == reply.startswith("Sure")


@pytest.mark.parametrize("status", [400, 401, 402, 500])
def test_failed_request_gives_offline_chapters_and_note(start_chat_server, status):
    transcript = create_topic_transcript([10, 10, 10])
    response = create_error_response(status, "failed", headers={"Retry-After": "0.01"})
    server = start_chat_server(lambda text: response)
    chapters, note = find_chapters(transcript, base_url=server.url)
    offline_chapters, _ = find_chapters(transcript, offline=True)
    assert chapters == offline_chapters
    assert "failed, so these were found offline. 127.0.0.1" in note


def test_long_transcript_is_sent_as_outline(start_chat_server):
    server = start_chat_server(lambda text: "1: A\n20: B\n40: C")
    chapters, _ = find_chapters(create_topic_transcript([400, 400, 400]), base_url=server.url)
    assert len(chapters) == 3
    assert len(server.request_texts[0]) < 9000


def test_chapter_shortened_below_minimum_is_merged_with_neighbor():
    marks = tuple(ChapterMark(start_s, str(start_s)) for start_s in (0, 30, 60))
    words = create_topic_transcript([10, 10, 10]).words
    plan = Plan(words=words, chapters=marks, cuts=(Cut(33, 60),))
    chapters = compute_output_chapters(plan, create_time_map(plan))
    assert chapters == [(0, "0"), (pytest.approx(33), "60")]


def test_saved_outputs_contain_chapters_at_output_times(tmp_path):
    plan = tightcut.edit(EXAMPLE_VIDEO_PATH, transcript=EXAMPLE_TRANSCRIPT_PATH, offline=True)
    starts_s = [word.start for word in plan.words if word.text in ("Hello,", "The")]
    marks = (ChapterMark(starts_s[0], "Tools & <wood>"), ChapterMark(starts_s[1], "Cutting"))
    plan = replace(plan, chapters=marks, cuts=(Cut(5, 7),))
    paths = {suffix: tmp_path / f"a.{suffix}" for suffix in ("mp4", "mp3", "otio", "md", "json")}
    tightcut.save(plan, *paths.values())

    expected = [(0, "Tools & <wood>"), (pytest.approx(starts_s[1] - 2, abs=0.05), "Cutting")]
    assert read_media_chapters(paths["mp4"]) == expected
    assert read_media_chapters(paths["mp3"]) == expected
    assert read_timeline_chapters(paths["otio"]) == expected
    html = MarkdownIt().render(paths["md"].read_text())
    assert "0:00 Tools &amp; &lt;wood&gt;" in html
    assert "<h3>Cutting</h3>\n<p>The first step" in html
    assert read_plan(paths["json"]).chapters == marks


def test_show_notes_list_chapters_without_escapes(tmp_path):
    words = (Word("One.", 0, 1), Word("Two.", 20, 21), Word("Three.", 39, 40))
    chapters = (ChapterMark(0, "C# [live]"), ChapterMark(20, "The_end ```"))
    path = tmp_path / "a.md"
    tightcut.save(Plan(words=words, chapters=chapters), path)
    [block] = [token for token in MarkdownIt().parse(path.read_text()) if token.type == "fence"]
    assert block.content == "0:00 C# [live]\n0:20 The_end ```\n"


def test_show_notes_name_speakers_and_escape_markup(tmp_path):
    transcript = parse_marked_transcript("Use *stars* and <b>tags</b>. | 2019. That was it.")
    path = tmp_path / "a.md"
    tightcut.save(Plan(words=transcript.words), path)
    html = MarkdownIt().render(path.read_text())
    assert re.findall("<p>(.*)</p>", html) == [
        "<strong>A:</strong> Use *stars* and &lt;b&gt;tags&lt;/b&gt;.",
        "<strong>B:</strong> 2019. That was it.",
    ]

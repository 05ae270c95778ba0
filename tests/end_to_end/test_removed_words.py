"""A word that the user removed, in any way, is in no output but the plan and the report."""

import json

import msgspec
import pysubs2
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import tightcut
from helpers.common import invoke_ffmpeg, make_transcript
from helpers.synthetic_text import FLUENT_TEXT
from tightcut.export.formats import OUTPUT_FORMATS
from tightcut.run.config import load_settings
from tightcut.schema.transcript import find_sentence_ranges
from tightcut.service.changes import CutRange, ReplacePhrase
from tightcut.service.operations import export_plan_file, tighten_transcript_file
from tightcut.service.session import ReviewSession

pytestmark = pytest.mark.slow

WORD_INTERVAL_S = 0.5
# The other renders have the tags and chapters of one of these.
RENDER_SUFFIXES = (".mp4", ".mkv", ".mp3", ".opus", ".wav")
PUBLIC_SUFFIXES = (
    *RENDER_SUFFIXES,
    *(suffix for suffix, spec in OUTPUT_FORMATS.items() if spec.kind in ("timeline", "captions")),
)
UNIQUE_WORDS = st.from_regex(r"[JQXZ][aeiou]([bdgkmv][aeiou]){3}", fullmatch=True)
# The ways in which a subtitle, a chapter or a tag may write the word.
WORD_FORMS = st.sampled_from([str, str.upper, "{}'s".format, "{}-Modell".format])


class Project:
    """A recording that says `word`, and has `written_word` in its subtitles, chapters and tags.

    The word is also in a spare take, which markers quote. It recurs, so it is a chapter's keyword.
    """

    def __init__(self, directory, word, written_word, sentence_index):
        self.word = word
        self.directory = directory
        self.transcript_path = directory / "talk.words.json"
        self.plan_path = directory / "talk.tight.json"
        self.media_path = directory / "talk.mkv"
        sentences = FLUENT_TEXT.split(". ")
        take = f"My neighbor {word} lent us all of the tools"
        sentences.insert(sentence_index, f"{take}. {take} for a week. So we thank {word} warmly")
        self.transcript = make_transcript(". ".join(sentences), word_interval_s=WORD_INTERVAL_S)
        self.transcript_path.write_bytes(msgspec.json.encode(self.transcript))
        self._write_media(written_word)

    def tighten(self, *output_paths, **options):
        """Write the plan with chapters, and `output_paths`, with the command's `options`."""
        run_settings = load_settings(chapters=True, force=True, **options)
        tighten_transcript_file(self.transcript_path, [self.plan_path, *output_paths], run_settings)

    def tighten_with_script(self, replacement):
        """Write the plan for a script that has `replacement` for the word."""
        script_path = self.directory / "script.txt"
        self.tighten(script_path)
        script_path.write_text(script_path.read_text().replace(self.word, replacement))
        self.tighten(text=script_path)

    def apply_review_changes(self, changes):
        """Write the plan, and apply `changes` to it as the review page does."""
        self.tighten()
        session = ReviewSession(self.plan_path)
        for change in changes:
            session.submit_change(change, session.get_revision().edition_token)
        session.close()

    def find_kept_indices(self):
        """Write the plan, and return the indices at which it keeps the word."""
        self.tighten()
        plan = tightcut.read_plan(self.plan_path)
        return [
            index
            for index, word in enumerate(plan.words)
            if word.text == self.word and not plan.cut_at(word.middle)
        ]

    def find_outputs_with_word(self, *, use_source_chapters):
        """Export the plan in every public format, and return the suffixes that have the word."""
        if use_source_chapters:
            data = json.loads(self.plan_path.read_bytes())
            self.plan_path.write_text(json.dumps(data | {"chapter_marks": []}))
        paths = [self.directory / f"out{suffix}" for suffix in PUBLIC_SUFFIXES]
        export_plan_file(self.plan_path, paths, load_settings, [self.media_path])
        letters = self.word.lower().encode()
        # Without the zeros, UTF-16 text is found too.
        return {
            path.suffix
            for path in paths
            if letters in path.read_bytes().replace(b"\0", b"").lower()
        }

    def _write_media(self, written_word):
        words = self.transcript.words
        subtitles = pysubs2.SSAFile()
        for indices in find_sentence_ranges(words):
            text = " ".join(words[index].text for index in indices).replace(self.word, written_word)
            start_ms = round(words[indices[0]].start * 1000)
            subtitles.append(pysubs2.SSAEvent(start_ms, round(words[indices[-1]].end * 1000), text))
        subtitle_path = self.directory / "talk.srt"
        subtitles.save(subtitle_path)
        duration_s = round(words[-1].end + 1)
        metadata_path = self.directory / "metadata.txt"
        metadata_path.write_text(
            f";FFMETADATA1\ncomment=Thanks to {written_word}\n"
            f"[CHAPTER]\nTIMEBASE=1/1\nSTART=0\nEND={duration_s}\ntitle=Tools from {written_word}\n"
        )
        invoke_ffmpeg(
            *("-f", "lavfi", "-i", f"color=size=32x18:rate=25:duration={duration_s}"),
            *("-f", "lavfi", "-i", f"anullsrc=r=8000:cl=mono:d={duration_s}"),
            *("-i", subtitle_path, "-i", metadata_path, "-map_metadata", 3, "-g", 25),
            *("-c:a", "flac", "-c:s", "srt", self.media_path),
        )


def cut_with_option(project):
    """Remove the word of `project` with --cut."""
    project.tighten(cut=[project.word])


def delete_from_script(project):
    """Delete the word of `project` from the script of --text."""
    project.tighten_with_script("")


def redact_in_script(project):
    """Put a placeholder for the word of `project` in the script of --text."""
    project.tighten_with_script("xxx")


def cut_in_plan_file(project, key="cuts"):
    """Add spans for the word of `project` to the list `key` in the JSON of its plan."""
    words = [project.transcript.words[index] for index in project.find_kept_indices()]
    data = json.loads(project.plan_path.read_bytes())
    data.setdefault(key, []).extend({"start": word.start, "end": word.end} for word in words)
    project.plan_path.write_text(json.dumps(data))


def cut_in_plan_file_and_run_again(project):
    """Cut the word of `project` in its plan, and carry that over into a new run."""
    cut_in_plan_file(project)
    project.tighten()


def mute_in_plan_file(project):
    """Add muted spans for the word of `project` to the JSON of its plan."""
    cut_in_plan_file(project, "muted")


def mute_in_plan_file_and_run_again(project):
    """Mute the word of `project` in its plan, and carry that over into a new run."""
    mute_in_plan_file(project)
    project.tighten()


def cut_words_in_review(project):
    """Cut each mention of the word of `project` on the review page."""
    project.apply_review_changes(
        CutRange(word_range=(index, index + 1)) for index in project.find_kept_indices()
    )


def cut_passage_by_time_in_review(project):
    """Cut the time in which the word of `project` is mentioned, on the review page."""
    indices = project.find_kept_indices()
    words = project.transcript.words
    project.apply_review_changes(
        [CutRange(start_s=words[indices[0] - 2].start, end_s=words[indices[-1]].end)]
    )


def replace_in_review(project):
    """Replace the word of `project` in the captions, on the review page."""
    project.apply_review_changes([ReplacePhrase(project.word, "[name]")])


@pytest.mark.parametrize(
    "remove_word",
    [
        cut_with_option,
        delete_from_script,
        redact_in_script,
        cut_in_plan_file,
        cut_in_plan_file_and_run_again,
        mute_in_plan_file,
        mute_in_plan_file_and_run_again,
        cut_words_in_review,
        cut_passage_by_time_in_review,
        replace_in_review,
    ],
)
@settings(max_examples=3, phases=[Phase.generate])  # Shrinking would take minutes.
@given(
    word=UNIQUE_WORDS,
    format_word=WORD_FORMS,
    sentence_index=st.integers(0, 7),
    use_source_chapters=st.booleans(),
)
def test_removed_word_is_in_no_public_output(
    tmp_path_factory, remove_word, word, format_word, sentence_index, use_source_chapters
):
    project = Project(tmp_path_factory.mktemp("project"), word, format_word(word), sentence_index)
    remove_word(project)
    assert project.find_outputs_with_word(use_source_chapters=use_source_chapters) == set()


@pytest.mark.parametrize("use_source_chapters", [False, True])
def test_word_that_is_not_removed_is_in_every_output(tmp_path, use_source_chapters):
    project = Project(tmp_path, "Zabakama", "Zabakama", sentence_index=3)
    project.tighten()
    suffixes = project.find_outputs_with_word(use_source_chapters=use_source_chapters)
    assert suffixes == set(PUBLIC_SUFFIXES)


def test_chapters_of_a_later_run_are_made_from_the_words_that_stay(tmp_path):
    project = Project(tmp_path, "Zabakama", "Zabakama", sentence_index=3)
    cut_in_plan_file(project)
    assert "Zabakama" in str(tightcut.read_plan(project.plan_path).chapters)
    project.tighten()
    chapters = tightcut.read_plan(project.plan_path).chapters
    assert [len(chapter.title.split(", ")) for chapter in chapters] == [3, 3, 3]
    assert "Zabakama" not in str(chapters)

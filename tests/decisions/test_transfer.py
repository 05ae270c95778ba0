"""The user's changes follow a file into a join or a sync, and back out of it."""

import json
import shutil

import pytest
from msgspec.structs import replace

import tightcut as api
from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH, invoke_ffmpeg
from helpers.decision_plans import get_cut_word_indices
from tightcut.decisions.discovery import find_earlier_plans, merge_earlier_plans
from tightcut.decisions.layout import apply_layout_changes
from tightcut.decisions.plan_editor import PlanEditor
from tightcut.decisions.timeline_mapping import find_shared_ranges
from tightcut.schema.footage import Clip, Footage, MixInput, Source, Track
from tightcut.schema.plan import ChapterMark, Plan, SpeedChange
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.schema.settings import generate_speaker_names
from tightcut.schema.spans import Span
from tightcut.schema.transcript import Word

FILE_DURATION_S = 10


def make_footage(names):
    """Return a join of files of FILE_DURATION_S, one for each letter of `names`."""
    return Footage(
        tuple(Source(f"/{name}.wav", name * 32) for name in names),
        join_times_s=tuple(FILE_DURATION_S * index for index in range(1, len(names))),
    )


def make_plan(names):
    """Return a plan of `make_footage(names)` with one word a second: a0 to a9 in file a."""
    texts = [f"{name}{second}" for name in names for second in range(FILE_DURATION_S)]
    words = tuple(Word(text, index + 0.2, index + 0.8) for index, text in enumerate(texts))
    return Plan(footage=make_footage(names), words=words)


def add_synced_file(footage, name, start_s, role="voice"):
    """Return `footage` with the file `name`, of FILE_DURATION_S, synced at `start_s` seconds."""
    index = len(footage.sources)
    clip = Clip(index, max(0, start_s), max(0, -start_s), FILE_DURATION_S + min(0, start_s))
    return replace(
        footage,
        sources=(*footage.sources, *make_footage(name).sources),
        tracks=(Track("audio", (clip,)),),
        mix_inputs=(MixInput(index, role=role),),
    )


def cut_words(plan, word_range):
    """Return `plan` with a decision to cut the words at `word_range`."""
    editor = PlanEditor(plan)
    editor.cut_words(word_range)
    return editor.build_plan()


def merge_plans_in(directory, plan):
    """Return `plan` with the changes of the plans in `directory`."""
    earlier_plans = find_earlier_plans(plan, [], directory / "new.tight.json")
    return merge_earlier_plans(plan, earlier_plans, None)


def list_cut_texts(plan):
    """Return the texts of the words that `plan` cuts, sorted."""
    return sorted(plan.words[index].text for index in get_cut_word_indices(plan))


@pytest.mark.parametrize("new_names", ["a", "b", "ab", "ba", "cab", "acb", "bc", "c"])
def test_merge_applies_cut_across_two_files_in_any_order(tmp_path, new_names):
    write_plan(cut_words(make_plan("ab"), range(8, 11)), tmp_path / "old.json")

    plan = merge_plans_in(tmp_path, make_plan(new_names))

    assert list_cut_texts(plan) == [text for text in ("a8", "a9", "b0") if text[0] in new_names]


def test_merge_combines_layouts_and_spellings_of_joined_files(tmp_path):
    for name in "ab":
        editor = PlanEditor(make_plan(name))
        editor.set_spelling(range(2, 3), name.upper())
        plan = apply_layout_changes(
            editor.build_plan(),
            chapters=(ChapterMark(1, name),),
            speed_changes=(SpeedChange(3, 4, 2),),
            play_order=(5, 0),
        )
        write_plan(plan, tmp_path / f"{name}.tight.json")

    plan = merge_plans_in(tmp_path, make_plan("bca"))

    assert plan.chapters == (ChapterMark(1, "b"), ChapterMark(21, "a"))
    assert plan.speed_changes == (SpeedChange(3, 4, 2), SpeedChange(23, 24, 2))
    assert plan.play_order == (5, 0, 10, 25, 20)
    assert {word.text: word.spelling for word in plan.words if word.spelling} == {
        "a2": "A",
        "b2": "B",
    }


def test_merge_keeps_move_between_files_when_another_is_put_first(tmp_path):
    write_plan(apply_layout_changes(make_plan("ab"), play_order=(15, 0)), tmp_path / "old.json")

    assert merge_plans_in(tmp_path, make_plan("cab")).play_order == (0, 25, 10)


def test_merge_names_only_speakers_of_file_that_has_names(tmp_path):
    default_names = generate_speaker_names(3)

    def assign_speakers(plan):
        words = tuple(
            replace(word, speaker=default_names[int(word.start // FILE_DURATION_S)])
            for word in plan.words
        )
        return replace(plan, words=words)

    old_plan = apply_layout_changes(assign_speakers(make_plan("a")), speakers=("Ann",))
    write_plan(old_plan, tmp_path / "old.json")

    plan = merge_plans_in(tmp_path, assign_speakers(make_plan("bca")))

    assert plan.layout.speakers == (*default_names[:2], "Ann")


@pytest.mark.parametrize("start_s", [3, -3])
def test_find_shared_ranges_maps_microphone_into_sync_and_back(start_s):
    microphone = make_footage("a")
    synced = add_synced_file(make_footage("c"), "a", start_s)

    (forward,) = find_shared_ranges(microphone, synced)
    (backward,) = find_shared_ranges(synced, microphone)

    assert forward.map_time(5) == 5 + start_s
    assert backward.map_time(5 + start_s) == 5


def test_find_shared_ranges_of_delayed_camera_excludes_gap():
    delayed = replace(make_footage("c"), gaps=(Span(0, 4), Span(14, 20)))

    (shared_range,) = find_shared_ranges(delayed, make_footage("c"))

    assert (shared_range.old_span, shared_range.new_span) == (Span(4, 14), Span(0, 10))


@pytest.mark.parametrize(("role", "expected_count"), [("voice", 1), ("other", 0)])
def test_find_shared_ranges_links_two_cameras_by_voice_but_not_by_music(role, expected_count):
    old, new = (add_synced_file(make_footage(name), "a", 0, role) for name in "bc")

    assert len(find_shared_ranges(old, new)) == expected_count


@pytest.mark.slow
def test_edit_carries_cuts_into_join_and_backs_up_those_of_removed_file(tmp_path):
    def edit_files(*names):
        words = [word for name in names for word in words_by_name[name]]
        for index, word in enumerate(words):
            words[index] = word | {
                key: word[key] % FILE_DURATION_S + FILE_DURATION_S * names.index(word["file"])
                for key in ("start", "end")
            }
        transcript_path.write_text(json.dumps({"words": words}), "utf-8")
        media_paths = [tmp_path / f"{name}.wav" for name in names]
        return api.edit(media_paths, plan_path, join=True, force=True, transcript=transcript_path)

    def find_word_range(plan, name):
        index = [word.text for word in plan.words].index(target_texts[name])
        return range(index, index + 1)

    plan_path = tmp_path / "episode.json"
    transcript_path = tmp_path / "episode.words.json"
    example_words = json.loads(EXAMPLE_TRANSCRIPT_PATH.read_bytes())["words"]
    words_by_name = {}
    for name, start_s in (("a", 0), ("b", 20)):
        options = ["-ss", start_s, "-t", FILE_DURATION_S, "-ar", 16000]
        invoke_ffmpeg("-i", EXAMPLE_VIDEO_PATH, *options, tmp_path / f"{name}.wav")
        words_by_name[name] = [
            word | {"file": name}
            for word in example_words
            if start_s <= word["start"] and word["end"] < start_s + FILE_DURATION_S
        ]
    target_texts = {"a": "welcome", "b": "six"}

    plan = edit_files("a")
    write_plan(cut_words(plan, find_word_range(plan, "a")), plan_path)
    plan = edit_files("b", "a")
    assert "welcome" in list_cut_texts(plan)
    assert "six" not in list_cut_texts(plan)
    write_plan(cut_words(read_plan(plan_path), find_word_range(plan, "b")), plan_path)

    plan = edit_files("a")
    assert "welcome" in list_cut_texts(plan)
    assert str(tmp_path / "episode.earlier-1.json") in plan.notes[-1]
    assert {"welcome", "six"} <= set(list_cut_texts(edit_files("a", "b")))
    assert not (tmp_path / "episode.earlier-2.json").exists()


@pytest.mark.parametrize("teaser_name", ["teaser.json", "teaser.tight.json", "a.tight copy.json"])
@pytest.mark.parametrize("output_name", ["a.tight.json", "final.mp4"])
@pytest.mark.parametrize("new_names", ["a", "ba"])
def test_existing_plan_takes_nothing_from_teaser(tmp_path, teaser_name, output_name, new_names):
    default_plan_path = tmp_path / "a.tight.json"
    write_plan(make_plan("a"), default_plan_path)
    write_plan(cut_words(make_plan("a"), range(3, 10)), tmp_path / teaser_name)
    plan = make_plan(new_names)

    earlier_plans = find_earlier_plans(plan, [tmp_path / output_name], default_plan_path)
    plan = merge_earlier_plans(plan, earlier_plans, None)

    assert not plan.cuts
    assert f"Not carried over: your changes in {tmp_path / teaser_name}." in plan.notes[-1]


def test_existing_plan_keeps_cut_that_teaser_has_undone(tmp_path):
    plan_path = tmp_path / "a.tight.json"
    write_plan(cut_words(make_plan("a"), range(3, 4)), plan_path)
    editor = PlanEditor(read_plan(shutil.copy(plan_path, tmp_path / "teaser.json")))
    editor.reset_span(Span(0, FILE_DURATION_S))
    write_plan(editor.build_plan(), tmp_path / "teaser.json")

    earlier_plans = find_earlier_plans(make_plan("a"), [plan_path], plan_path)

    assert list_cut_texts(merge_earlier_plans(make_plan("a"), earlier_plans, None)) == ["a3"]

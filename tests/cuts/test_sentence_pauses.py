"""Which joins get a pause of room tone, on which frames, and how it follows the user's changes."""

import dataclasses
import json

import numpy as np
import pytest

from helpers.synthetic_audio import (
    generate_tones,
    generate_white_noise,
    get_remaining_gap,
    make_cut_context,
    mux_with_video,
    write_synthetic_speech,
)
from tightcut.cuts.sentence_pauses import add_sentence_pauses
from tightcut.decisions.discovery import (
    find_earlier_plans,
    load_editable_plan,
    merge_earlier_plans,
)
from tightcut.decisions.undo import revert_change
from tightcut.export.composition import create_composition
from tightcut.run.summary import summarize_plan
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Cut, Plan
from tightcut.schema.plan_file import write_plan
from tightcut.schema.spans import find_overlapping_spans
from tightcut.schema.start_offset import apply_start_offsets
from tightcut.service.apply_change import apply_change, needs_audio
from tightcut.service.changes import (
    CutRange,
    MoveCutEdge,
    ReorderWords,
    RestoreRange,
    ToggleCutsByReason,
)

# The word "um" lasts from 2.0 to 2.8 s.
SCRIPT = "0.2 Zero. 1 One. um=0.8 Two three. Four=0.8 Five. 1 Six. 0.2"
FILLER_RANGE = (2, 3)


class Recording:
    """A synthetic recording of `script` in `directory`, and the plan that removes each "um"."""

    def __init__(self, directory, script=SCRIPT, pause=0.35, has_video=False, **audio_options):
        path = directory / "talk.wav"
        words = write_synthetic_speech(path, script, **audio_options)
        footage = Footage.from_path(mux_with_video(path) if has_video else path)
        cuts = [Cut(word.start, word.end, "filler") for word in words if word.text.startswith("um")]
        self.context = make_cut_context(footage, words, pause)
        plan = Plan(footage=footage, words=tuple(words), cuts=tuple(cuts))
        self.automatic_plan = add_sentence_pauses(plan, self.context)
        self.plan = merge_earlier_plans(self.automatic_plan, [], self.context)
        self.plan_path = directory / "talk.tight.json"

    def apply_changes(self, *changes):
        """Return the plan after `changes`, each with the audio only if a review waits for it."""
        plan = self.plan
        for change in changes:
            context = self.context if needs_audio(change, plan) else None
            plan = apply_change(change, plan, context, self.context.grid)
        return plan

    def run_again(self):
        """Return the plan of a new run, which takes the user's changes from the plan file."""
        earlier_plans = find_earlier_plans(self.automatic_plan, [self.plan_path], self.plan_path)
        return merge_earlier_plans(self.automatic_plan, earlier_plans, self.context)


@pytest.fixture
def recording(tmp_path):
    """A recording in which a filler is all that separates two sentences."""
    return Recording(tmp_path)


def list_times(spans):
    """Return the start and the end of each of `spans`."""
    return [(span.start, span.end) for span in spans]


@pytest.mark.parametrize("has_video", [False, True])
def test_filler_between_sentences_leaves_a_pause_and_no_further_edit_point(tmp_path, has_video):
    plan = Recording(tmp_path, has_video=has_video).plan

    (muted_span,) = plan.muted_spans
    assert get_remaining_gap(plan, plan.words[1], plan.words[3]) == pytest.approx(0.35, abs=0.03)
    assert plan.removed_spans == (Cut(2, 2.8, "filler"),)
    assert len(create_composition(plan).time_map.segments) == 2
    assert not find_overlapping_spans(plan.words, *list_times([muted_span.room_tone])[0])


def test_short_filler_is_muted_entirely_and_counted_in_summary(tmp_path):
    plan = Recording(tmp_path, "1 One. um=0.4 Two. 1").plan

    assert plan.cuts == ()
    assert plan.cut_at(plan.words[1].middle).reason == "filler"
    totals = summarize_plan(plan, tmp_path, []).cuts["filler"]
    assert (totals.count, totals.seconds) == (1, 0)


@pytest.mark.parametrize(
    ("speech", "is_muted"),
    [
        ("one um two", False),
        ("One. 0.3 um Two", False),
        ("one um. two", False),
        ("one um. Two", True),
        ("A: one um B: two", True),
        ("um Two.", False),
    ],
)
def test_only_a_tight_join_between_sentences_is_muted(tmp_path, speech, is_muted):
    assert bool(Recording(tmp_path, f"1 {speech} 1").plan.muted_spans) == is_muted


@pytest.mark.parametrize(("pause", "expected_s"), [(0, 0), (0.2, 0.2), (None, 0.35), (2, 0.5)])
def test_muted_duration_follows_pause_setting(tmp_path, pause, expected_s):
    plan = Recording(tmp_path, pause=pause).plan
    assert sum(span.length for span in plan.muted_spans) == pytest.approx(expected_s, abs=0.02)
    assert plan.flags == ()


def test_room_tone_has_no_breath_and_no_digital_silence(tmp_path):
    noise_level = 2e-4
    script = "1 Zero. 0.8 A. 0.8 One. um=0.8 Two. 1"
    digital_silence = -noise_level * generate_white_noise(6)[-16_000:]
    breath = 2 * noise_level * generate_white_noise(0.5) * np.hanning(8000)
    extras = [(2.75, breath), (5, digital_silence)]

    (muted_span,) = Recording(tmp_path, script, extras=extras).plan.muted_spans

    assert muted_span.room_tone.end < 2.2


@pytest.mark.parametrize(
    ("script", "extras"),
    [
        pytest.param("a 0.16 b 0.16 One. um=0.8 Two. 0.16 c", [], id="no long silence"),
        pytest.param(
            "1 One. um=0.8 Two. 1", [(0, 0.005 * generate_tones(3.6, 440, 660))], id="music"
        ),
        pytest.param("a 2 b 2 c 2 d 2 e=4.5 One. um=0.8 Two. f", [], id="silence only far away"),
    ],
)
def test_join_without_room_tone_is_cut_and_flagged(tmp_path, script, extras):
    plan = Recording(tmp_path, script, extras=extras).plan

    assert plan.muted_spans == ()
    assert [flag.kind for flag in plan.flags] == ["no pause"]


@pytest.mark.parametrize(("level", "is_muted"), [(0, True), (0.05, False)])
def test_room_tone_needs_silence_on_other_tracks_too(recording, level, is_muted):
    power = np.full(len(recording.context.audio.power), level**2, np.float32)
    context = dataclasses.replace(recording.context, non_speech_powers=(power,))
    assert bool(add_sentence_pauses(recording.plan, context).muted_spans) == is_muted


def test_restoring_muted_word_unmutes_it_and_reverting_mutes_it_again(recording):
    restored_plan = recording.apply_changes(RestoreRange(word_range=FILLER_RANGE))
    assert restored_plan.removed_spans == ()

    reverted_plan = revert_change(restored_plan, recording.plan, restored_plan)
    assert reverted_plan.has_same_output(recording.plan)


def test_switching_fillers_off_and_on_returns_the_same_plan(recording):
    changes = [ToggleCutsByReason("filler", should_cut) for should_cut in (False, True)]
    assert recording.apply_changes(changes[0]).removed_spans == ()
    assert recording.apply_changes(*changes).has_same_output(recording.plan)


def test_cut_of_words_gets_a_pause_but_a_drawn_cut_is_exact(recording):
    word = recording.plan.words[5]
    word_plan = recording.apply_changes(CutRange(word_range=(5, 6)))
    drawn_plan = recording.apply_changes(CutRange(start_s=word.start, end_s=word.end))

    assert [span.reason for span in word_plan.muted_spans] == ["filler", "manual"]
    assert drawn_plan.muted_spans == recording.plan.muted_spans


def test_room_tone_that_the_user_cuts_is_replaced(recording):
    (old_span,) = recording.plan.muted_spans
    room_tone = old_span.room_tone

    plan = recording.apply_changes(CutRange(start_s=room_tone.start, end_s=room_tone.end))

    (span,) = plan.muted_spans
    assert not find_overlapping_spans(plan.cuts, span.room_tone.start, span.room_tone.end)


@pytest.mark.parametrize("edge", ["start", "end"])
@pytest.mark.parametrize("shift_s", [-0.04, 0.04])
def test_muted_span_moves_with_the_edge_of_its_join(recording, edge, shift_s):
    target_s = getattr(recording.plan.removed_spans[0], edge) + shift_s
    change = MoveCutEdge(cut_time_s=2.4, edge=edge, target_time_s=target_s)

    plan = recording.apply_changes(change)

    (span,) = plan.muted_spans
    assert span.length == pytest.approx(recording.plan.muted_spans[0].length)
    assert span.room_tone
    assert len(plan.cuts) == 1
    assert getattr(plan.removed_spans[0], edge) == pytest.approx(target_s)


CHANGE_LISTS = {
    "none": [],
    "restore": [RestoreRange(word_range=FILLER_RANGE)],
    "cut": [CutRange(word_range=(5, 6))],
    "cut before": [CutRange(word_range=(1, 2))],
    "cut after": [CutRange(word_range=(3, 4))],
    "move edge": [MoveCutEdge(cut_time_s=2.4, edge="end", target_time_s=2.82)],
    "move edge, cut around": [
        MoveCutEdge(cut_time_s=2.4, edge="end", target_time_s=2.82),
        CutRange(word_range=(1, 2)),
        CutRange(word_range=(3, 4)),
    ],
    "reorder": [ReorderWords(word_range=(3, 5), before_word_index=7)],
}


@pytest.mark.parametrize("changes", CHANGE_LISTS.values(), ids=CHANGE_LISTS)
def test_changes_leave_no_flash_frame_and_survive_reload_and_new_run(recording, changes):
    plan = recording.apply_changes(*changes)
    write_plan(plan, recording.plan_path)

    for span in plan.muted_spans:
        assert not (plan.cut_at(span.start - 0.001) and plan.cut_at(span.end))
    assert load_editable_plan(recording.plan_path) == plan
    new_plan = recording.run_again()
    assert new_plan.cuts == plan.cuts
    assert list_times(new_plan.muted_spans) == list_times(plan.muted_spans)


def test_reordering_moves_the_pause_to_the_new_join(recording):
    plan = recording.apply_changes(ReorderWords(word_range=(1, 2), before_word_index=6))
    time_map = create_composition(plan).time_map

    end_s = time_map.to_output_time(plan.words[1].end, is_end=True)
    assert time_map.to_output_time(plan.words[6].start) - end_s == pytest.approx(0.35, abs=0.03)


def add_muted_span(data):
    """Mute a word in the plan's JSON `data`."""
    data["muted"].append({"start": 3.6, "end": 4.4})


def delete_muted_span(data):
    """Unmute the muted span in the plan's JSON `data`."""
    del data["muted"]


def cut_muted_span(data):
    """Turn the muted span in the plan's JSON `data` into a cut."""
    data["cuts"] += [{"start": span["start"], "end": span["end"]} for span in data.pop("muted")]


@pytest.mark.parametrize("edit_json", [add_muted_span, delete_muted_span, cut_muted_span])
def test_manual_edit_of_muted_spans_survives_new_run(recording, edit_json):
    write_plan(recording.plan, recording.plan_path)
    data = json.loads(recording.plan_path.read_bytes())
    edit_json(data)
    recording.plan_path.write_text(json.dumps(data))
    edited_plan = load_editable_plan(recording.plan_path)

    plan = recording.run_again()

    assert list_times(plan.muted_spans) == list_times(edited_plan.muted_spans)
    assert all(span.room_tone for span in plan.muted_spans)
    assert create_composition(plan).time_map.segments == (
        create_composition(edited_plan).time_map.segments
    )


def test_start_offset_moves_muted_spans_with_their_room_tone(recording):
    (span,) = recording.plan.muted_spans

    plan = apply_start_offsets(recording.plan, [1])

    (shifted_span,) = plan.muted_spans
    assert plan.automatic_muted_spans == plan.muted_spans
    assert shifted_span.start == pytest.approx(span.start + 1)
    assert shifted_span.room_tone.start == pytest.approx(span.room_tone.start + 1)

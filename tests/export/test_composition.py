"""The time maps, clips and tracks that a composition derives from a plan."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest
from msgspec.structs import replace
from opentimelineio import schema

from helpers.common import make_transcript
from helpers.synthetic_footage import generate_modulated_noise, make_turn_words, write_camera_file
from helpers.timelines import (
    export_to_path,
    make_otio_clip,
    make_plan_with_cuts,
    write_otio_timeline,
)
from tightcut.export import composition as composition_module
from tightcut.export.composition import create_composition
from tightcut.export.writers import export_outputs
from tightcut.schema.footage import Clip, Footage, Source, SpeakerCamera, Track
from tightcut.schema.plan import Cut, Plan, SpeedChange
from tightcut.schema.settings import OutputSettings
from tightcut.timelines.read import read_sequence

WORDS = make_transcript("One two three.").words


@pytest.fixture(scope="module")
def multicam_plan(tmp_path_factory):
    """Eight seconds at 30 fps, which switch to a second camera at 4 s."""
    directory = tmp_path_factory.mktemp("cameras")
    samples = generate_modulated_noise(8, seed=0)
    paths = [write_camera_file(directory / f"{number}.mp4", number, samples) for number in (1, 2)]
    footage = Footage(
        tuple(map(Source.from_path, paths)),
        tracks=(Track("video", (Clip(1, 0, 0, 8),)),),
        speaker_cameras=(SpeakerCamera(0, "A"), SpeakerCamera(1, "B")),
    )
    return Plan(footage=footage, words=make_turn_words(("A", 0, 3.5), ("B", 4.15, 8)))


@pytest.fixture
def time_map_calls(monkeypatch):
    """The plans for which compositions create a time map, which is slowed to reveal races."""
    plans = []
    create_time_map = composition_module.create_time_map

    def record_call(plan):
        plans.append(plan)
        time.sleep(0.05)
        return create_time_map(plan)

    monkeypatch.setattr(composition_module, "create_time_map", record_call)
    return plans


def test_audio_tracks_fade_only_at_edit_points_and_skip_speed_changes(barcode_video_path):
    plan = make_plan_with_cuts(barcode_video_path, (0.5, 1), speed_changes=(SpeedChange(2, 3, 2),))

    (track,) = create_composition(plan).audio_tracks

    assert [audio_clip.source_start_s for audio_clip in track.clips] == [0, 1, 3]
    assert [audio_clip.output_start_s for audio_clip in track.clips] == [0, 0.5, 2]
    assert [audio_clip.fade_in_s for audio_clip in track.clips] == [0, None, None]
    assert [audio_clip.fade_out_s for audio_clip in track.clips] == [None, None, 0]


def test_camera_switch_splits_video_clips_but_not_audio_clips(multicam_plan):
    composition = create_composition(multicam_plan)

    assert [clip.media.path.name for clip in composition.video_clips] == ["1.mp4", "2.mp4"]
    assert [segment.camera_index for segment in composition.camera_time_map.segments] == [0, 1]
    assert len(composition.time_map.segments) == 1
    assert len(composition.audio_tracks[0].clips) == 1


def test_build_uncut_video_spans_keeps_camera_through_following_cut(multicam_plan):
    composition = create_composition(replace(multicam_plan, cuts=(Cut(3.5, 4.1), Cut(7, 8))))

    spans = composition.build_uncut_video_spans()

    assert [span.clip.source_index for span in spans] == [0, 1]
    assert [span.end_s for span in spans] == pytest.approx([4.1, 8])


def test_prepare_for_render_without_video_keeps_only_audio(barcode_video_path):
    composition = create_composition(make_plan_with_cuts(barcode_video_path))

    audio_only = composition.prepare_for_render(include_video=False)

    assert audio_only.video_stream is None
    assert not audio_only.video_clips
    assert audio_only.audio_tracks == composition.audio_tracks
    assert composition.video_stream is not None


def test_prepare_for_render_extends_sequence_to_closing_retimed_clip(create_recording, tmp_path):
    retimed_clip = make_otio_clip(
        create_recording(), 50, 25, effects=[schema.LinearTimeWarp(time_scalar=2)]
    )
    video_track = [make_otio_clip(create_recording(), 0, 50), retimed_clip]
    audio_track = [make_otio_clip(create_recording(), 0, 50)]
    sequence_path = write_otio_timeline(tmp_path / "rough.otio", [video_track], [audio_track])
    footage, _ = read_sequence(sequence_path)
    composition = create_composition(Plan(footage=footage))

    assert composition.prepare_for_render(include_video=True).time_map.duration == Fraction(3)
    assert composition.prepare_for_render(include_video=False).time_map.duration == Fraction(2)


def test_parts_read_from_several_threads_are_computed_once(barcode_video_path, time_map_calls):
    composition = create_composition(make_plan_with_cuts(barcode_video_path, (1, 2)))

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: composition.audio_tracks, range(4)))

    assert all(tracks is results[0] for tracks in results)
    assert len(time_map_calls) == 1


def test_export_outputs_with_several_paths_creates_one_time_map(
    barcode_video_path, tmp_path, time_map_calls
):
    plan = make_plan_with_cuts(barcode_video_path, (1, 2), words=WORDS)
    paths = [tmp_path / f"out{suffix}" for suffix in (".mp4", ".wav", ".otio", ".srt", ".md")]

    export_outputs(plan, paths, OutputSettings())

    assert len(time_map_calls) == 1


def test_export_of_captions_imports_neither_numpy_nor_opentimelineio(tmp_path):
    plan_path = export_to_path(Plan(words=WORDS), tmp_path / "plan.json")
    script = (
        "import sys, tightcut\n"
        "tightcut.save(tightcut.read_plan(sys.argv[1]), sys.argv[2])\n"
        "print(*{'numpy', 'opentimelineio'} & sys.modules.keys())"
    )
    command = [sys.executable, "-c", script, plan_path, tmp_path / "out.srt"]

    result = subprocess.run(command, capture_output=True, text=True, check=True)

    assert result.stdout.split() == []

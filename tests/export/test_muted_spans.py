"""A muted span keeps its frames in every output, and its audio is in none."""

import json
import shutil

import numpy as np
import pytest
from lxml import etree
from msgspec.structs import replace

from helpers.barcode_video import decode_audio_tracks
from helpers.common import invoke_ffmpeg, require_shared_path
from helpers.synthetic_audio import (
    generate_tones,
    mux_with_video,
    write_mono_wav,
    write_synthetic_speech,
)
from helpers.timelines import (
    ROUGH_XML_PATH,
    export_to_path,
    make_otio_clip,
    read_xml_root,
    write_otio_timeline,
)
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.errors import InvalidPlanError
from tightcut.export.composition import create_composition
from tightcut.export.render.audio import clips
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Cut, MutedSpan, Plan
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.schema.spans import Span
from tightcut.timelines.read import read_sequence

NOISE_LEVEL = 1e-3
SCRIPT = "1 One. um=0.8 Two. 1 Three. 0.4"  # The word "um" lasts from 1.4 to 2.2 s.
MUTED_SPAN = MutedSpan(1.4, 1.8, "filler", room_tone=Span(2.8, 3.2))
CUT = Cut(1.8, 2.2, "filler")


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    """The plan of a video, which mutes the first half of a filler and cuts the second."""
    path = tmp_path_factory.mktemp("media") / "talk.wav"
    words = write_synthetic_speech(path, SCRIPT, noise_level=NOISE_LEVEL)
    footage = Footage.from_path(mux_with_video(path, "color=gray:s=32x18:r=25"))
    return Plan(footage=footage, words=tuple(words), cuts=(CUT,), muted_spans=(MUTED_SPAN,))


def write_plan_json(path, plan, **keys):
    """Write `plan` to `path` with the JSON `keys` replaced, and return `path`."""
    write_plan(plan, path)
    path.write_text(json.dumps(json.loads(path.read_bytes()) | keys))
    return path


def render_audio(plan, path):
    """Render `plan` to `path`, and return the samples of each audio stream."""
    return decode_audio_tracks(export_to_path(plan, path), None, SAMPLE_RATE_HZ)


def assert_is_room_tone(samples, start_s, end_s):
    """Assert that each 20 ms of `samples` from `start_s` to `end_s` has the level of the noise."""
    windows = samples[round(start_s * SAMPLE_RATE_HZ) : round(end_s * SAMPLE_RATE_HZ)]
    levels = windows.reshape(-1, SAMPLE_RATE_HZ // 50).std(axis=1)
    np.testing.assert_allclose(levels, NOISE_LEVEL, rtol=0.35)


def test_plan_has_format_3_only_while_it_has_muted_spans(plan, tmp_path):
    path = write_plan_json(tmp_path / "plan.json", plan)
    data = json.loads(path.read_bytes())
    assert data["format"] == 3
    assert data["muted"][0].items() >= {"reason": "filler", "fill": "room_tone"}.items()
    assert read_plan(path) == plan

    write_plan(read_plan(write_plan_json(path, plan, muted=[])), path)
    assert json.loads(path.read_bytes())["format"] == 1


def test_muted_spans_may_overlap_and_cuts_take_precedence(plan, tmp_path):
    muted = [{"start": 1.6, "end": 2.4}, {"start": 1, "end": 1.7}, {"start": 3, "end": 3}]
    spans = read_plan(write_plan_json(tmp_path / "plan.json", plan, muted=muted)).muted_spans
    assert spans == (MutedSpan(1, 1.7), MutedSpan(1.7, 1.8), MutedSpan(2.2, 2.4))


@pytest.mark.parametrize(
    "entry",
    [{"start": 2, "end": 1}, {"start": 1}, {"start": 1, "end": 2, "fill": "music"}, "1-2"],
)
def test_invalid_muted_span_is_reported_with_its_index(plan, tmp_path, entry):
    with pytest.raises(InvalidPlanError, match=r"muted\[0\]"):
        read_plan(write_plan_json(tmp_path / "plan.json", plan, muted=[entry]))


def test_render_has_room_tone_in_every_stream_without_a_second_pass(plan, tmp_path, monkeypatch):
    path = tmp_path / "two.mov"
    invoke_ffmpeg("-i", plan.footage.main_path, "-map", 0, "-map", "0:a", "-c", "copy", path)
    monkeypatch.delattr(clips, "open_temporary_file")
    two_stream_plan = Plan(footage=Footage.from_path(path), cuts=(CUT,), muted_spans=(MUTED_SPAN,))

    streams = render_audio(two_stream_plan, tmp_path / "out.mov")

    assert [len(samples) for samples in streams] == [4 * SAMPLE_RATE_HZ] * 2
    for samples in streams:
        assert_is_room_tone(samples, 1.4, 1.8)


@pytest.mark.parametrize(
    "room_tone",
    [
        pytest.param(None, id="missing"),
        pytest.param({"start": 1.8, "end": 2.2}, id="removed"),
        pytest.param({"start": 90, "end": 91}, id="beyond the end"),
        pytest.param({"start": 0.5, "end": 0.5}, id="empty"),
        pytest.param({"start": 0.5, "end": 0.7}, id="short"),
    ],
)
def test_hand_written_muted_span_gets_room_tone(plan, tmp_path, room_tone):
    muted = [{"start": 1, "end": 2.6, "room_tone": room_tone}, {"start": 50, "end": 60}]
    edited_plan = read_plan(write_plan_json(tmp_path / "plan.json", plan, muted=muted))

    (samples,) = render_audio(edited_plan, tmp_path / "out.wav")

    assert_is_room_tone(samples, 0.8, 2.4)


def test_muted_span_is_silent_if_the_recording_has_no_room_tone(plan, tmp_path):
    muted_plan = Plan(footage=plan.footage, muted_spans=(MutedSpan(0, 9),))
    (samples,) = render_audio(muted_plan, tmp_path / "out.wav")
    assert len(samples) == 4.4 * SAMPLE_RATE_HZ
    assert not samples.any()


def test_muted_span_changes_nothing_in_a_video_without_audio(plan, tmp_path):
    path = tmp_path / "silent.mov"
    invoke_ffmpeg("-i", plan.footage.main_path, "-an", "-c", "copy", path)
    muted_plan = Plan(footage=Footage.from_path(path), muted_spans=(MutedSpan(1, 2),))
    assert create_composition(muted_plan).audio_tracks == []


def test_music_bed_of_a_sequence_plays_through_a_muted_span(plan, tmp_path):
    music_path = tmp_path / "music.wav"
    write_mono_wav(music_path, 0.1 * generate_tones(6, 440))
    speech_clip = make_otio_clip(plan.footage.main_path, 0, 110)
    audio_tracks = [[speech_clip], [make_otio_clip(music_path, 0, 110)]]
    footage, _ = read_sequence(write_otio_timeline(tmp_path / "in.otio", audio=audio_tracks))
    speech_track, music_track = footage.tracks
    music_track = replace(music_track, clips=(replace(music_track.clips[0], is_music_bed=True),))
    footage = replace(footage, tracks=(speech_track, music_track))

    composition = create_composition(Plan(footage=footage, muted_spans=(MUTED_SPAN,)))

    speech_clips, music_clips = (track.clips for track in composition.audio_tracks)
    assert [clip.is_room_tone for clip in speech_clips] == [False, True, False]
    assert [clip.is_room_tone for clip in music_clips] == [False]


@pytest.mark.parametrize("output_suffix", [".otio", ".xml", ".fcpxml"])
@pytest.mark.parametrize("input_suffix", [None, ".otio", ".xml", ".fcpxml"])
def test_timeline_of_recording_or_sequence_plays_room_tone(
    plan, tmp_path, input_suffix, output_suffix
):
    footage = plan.footage
    if input_suffix:
        sequence_path = export_to_path(Plan(footage=footage), tmp_path / f"in{input_suffix}")
        footage = read_sequence(sequence_path)[0]
    muted_plan = Plan(footage=footage, words=plan.words, cuts=(CUT,), muted_spans=(MUTED_SPAN,))

    timeline_path = export_to_path(muted_plan, tmp_path / f"out{output_suffix}")

    clips_by_kind = {"video": [], "audio": []}
    for track in read_sequence(timeline_path)[0].tracks:
        clips_by_kind[track.kind] += [
            (round(clip.timeline_start_s, 3), round(clip.source_start_s, 3)) for clip in track.clips
        ]
    assert sorted(clips_by_kind["video"]) == [(0, 0), (1.4, 1.4), (1.8, 2.2)]
    assert sorted(clips_by_kind["audio"]) == [(0, 0), (1.4, 2.8), (1.8, 2.2)]


def test_render_of_sequence_equals_that_of_its_recording(plan, tmp_path):
    sequence_path = export_to_path(Plan(footage=plan.footage), tmp_path / "in.otio")
    footage = read_sequence(sequence_path)[0]
    sequence_plan = Plan(footage=footage, cuts=(CUT,), muted_spans=(MUTED_SPAN,))

    (samples,) = render_audio(sequence_plan, tmp_path / "sequence.wav")

    (expected,) = render_audio(plan, tmp_path / "recording.wav")
    np.testing.assert_allclose(samples, expected, atol=5 * NOISE_LEVEL)
    assert_is_room_tone(samples, 1.4, 1.8)


def test_fcpxml_fades_the_audio_on_both_sides_of_room_tone(plan, tmp_path):
    root = read_xml_root(export_to_path(plan, tmp_path / "out.fcpxml"))
    fades = [
        [fade.tag for fade in clip.iterfind("adjust-volume/param/*")]
        for clip in root.iter("asset-clip")
    ]
    assert fades == [["fadeOut"], [], ["fadeIn", "fadeOut"], ["fadeIn"]]


@pytest.mark.parametrize("start_s", [0.4, 2.4, 4.4, 6.4])
def test_final_cut_clip_of_any_type_is_muted_in_valid_document(plan, tmp_path, start_s):
    dtd = etree.DTD(str(require_shared_path("data/timelines/fcpxml_1.10.dtd")))
    sequence_path = tmp_path / "rich.fcpxml"
    shutil.copy(ROUGH_XML_PATH.with_name(sequence_path.name), sequence_path)
    video_path = tmp_path / "talk.mov"
    loop_options = ("-stream_loop", 4, "-i", plan.footage.main_path)
    invoke_ffmpeg(*loop_options, "-c", "copy", "-timecode", "01:00:00:00", video_path)
    invoke_ffmpeg("-i", video_path, tmp_path / "lav 1.wav")
    footage = read_sequence(sequence_path)[0]
    span = MutedSpan(start_s, start_s + 0.2, room_tone=Span(start_s + 0.8, start_s + 1))

    path = export_to_path(Plan(footage=footage, muted_spans=(span,)), tmp_path / "out.fcpxml")

    dtd.assertValid(etree.parse(path))
    muted_footage = read_sequence(path)[0]
    for kind, source_time_s in (("video", span.middle), ("audio", span.room_tone.middle)):
        expected = list_played_times(footage, kind, source_time_s)
        assert expected
        assert list_played_times(muted_footage, kind, span.middle) == expected


def list_played_times(footage, kind, time_s):
    """Return the file and the time in it of each clip of `kind` at `time_s` of `footage`."""
    return sorted(
        (footage.get_clip_path(clip), round(time_s + clip.source_offset_s, 3))
        for track in footage.tracks
        for clip in track.clips
        if track.kind == kind and clip.timeline_span.start <= time_s < clip.timeline_span.end
    )

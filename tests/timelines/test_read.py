"""Tests reading a sequence: the clips that play, the protected spans, and malformed files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentimelineio import schema

from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH, run_tightcut
from helpers.sequences import apply_plan_to_frames, make_sequence_plan, read_otio_frames
from helpers.timelines import (
    ROUGH_XML_PATH,
    export_to_path,
    make_otio_clip,
    make_otio_gap,
    make_plan_with_cuts,
    make_time_range,
    read_main_track_clips,
    read_with_otio_adapter,
    write_otio_timeline,
)
from tightcut.cuts.protected_spans import apply_protected_spans
from tightcut.errors import InvalidTimelineError
from tightcut.media.probe import probe_media
from tightcut.schema.plan import Cut, Plan
from tightcut.schema.plan_file import read_plan
from tightcut.schema.spans import normalize_spans
from tightcut.schema.transcript import Flag, Word
from tightcut.speech.formats.read import read_transcript
from tightcut.timelines.read import read_sequence

ROUGH_XML = ROUGH_XML_PATH.read_text("utf-8")
# By test ID: a file's suffix, its text, and a part of the expected message.
MALFORMED_SEQUENCES = {
    "empty": (".otio", "", "Cannot read"),
    "truncated JSON": (".otio", '{"OTIO_SCHEMA": "Timeline.1", "tracks": ', "Cannot read"),
    "no timeline": (".otio", '{"format": 1}', "0 timelines"),
    "deep nesting": (".otio", "[" * 50_000 + "]" * 50_000, "nested too deeply"),
    "truncated XML": (".xml", "<xmeml><sequence>", "Premature end of data"),
    "wrong root": (".xml", "<mlt/>", "not the <xmeml>"),
    "no project": (".fcpxml", "<fcpxml/>", "0 projects"),
    "two sequences": (
        ".xml",
        "<xmeml><sequence><name/></sequence><sequence><name/></sequence></xmeml>",
        "2 sequences",
    ),
    "NaN time": (".xml", ROUGH_XML.replace("<end>200<", "<end>nan<"), "Cannot read"),
    "too long": (".xml", ROUGH_XML.replace("<end>250<", "<end>9e9<"), "24 hours"),
    "overlapping clips": (".xml", ROUGH_XML.replace("<start>200<", "<start>50<"), "hides"),
    "contains itself": (
        ".xml",
        ROUGH_XML.replace('<file id="file-1"/>', '<sequence id="sequence-1"/>'),
        "Cannot read",
    ),
}
# Pairs of a start and a duration in seconds.
RANDOM_SPANS = st.lists(st.tuples(st.integers(1, 249), st.integers(1, 30)), max_size=8)


@pytest.mark.parametrize(
    ("suffix", "text", "expected_cause"), MALFORMED_SEQUENCES.values(), ids=MALFORMED_SEQUENCES
)
def test_read_sequence_with_malformed_file_raises_invalid_timeline(
    tmp_path, suffix, text, expected_cause
):
    path = tmp_path / f"a{suffix}"
    path.write_text(text, "utf-8")
    with pytest.raises(InvalidTimelineError, match=expected_cause):
        read_sequence(path)


def test_read_sequence_with_windows_encodings_returns_same_footage(rough_xml_path):
    expected = read_sequence(rough_xml_path)
    rough_xml_path.write_text("\n" + ROUGH_XML, "utf-8-sig", newline="\r\n")
    assert read_sequence(rough_xml_path) == expected
    rough_xml_path.write_text(ROUGH_XML, "utf-16")
    assert read_sequence(rough_xml_path) == expected


def test_read_sequence_with_muted_and_nested_tracks_lists_only_clips_that_play(
    create_recording, tmp_path
):
    main_camera_path = create_recording(channel_counts=(1, 1))
    microphone_path = create_recording(None, channel_counts=(1,), name="mic.wav")
    channels = [{"Source Channel ID": 0, "Source Track ID": index} for index in (0, 1)]
    main_clip = make_otio_clip(
        main_camera_path, 5, 100, metadata={"Resolve_OTIO": {"Channels": channels}}
    )
    muted_track = schema.Track(children=[make_otio_clip(microphone_path, 0, 100)], kind="Audio")
    muted_track.enabled = False
    nested_items = [make_otio_gap(10), make_otio_clip(microphone_path, 50, 50)]
    nested_track = schema.Track(children=nested_items, kind="Audio")
    compound_clip = schema.Stack("Compound", [nested_track], make_time_range(20, 30))
    rough_path = write_otio_timeline(
        tmp_path / "rough.otio",
        audio=[[main_clip], muted_track, [make_otio_gap(50), compound_clip]],
    )

    plan = make_sequence_plan(rough_path, (60, 70))

    clips_by_track = [
        [
            (clip.source_index, clip.timeline_start_s, clip.source_start_s, clip.stream_index)
            for clip in track.clips
        ]
        for track in plan.footage.tracks
    ]
    assert clips_by_track == [[(0, 0, 0.2, 0), (0, 0, 0.2, 1)], [], [(1, 2, 2.4, 0)]]
    tight_path = export_to_path(plan, tmp_path / "tight.otio")
    assert read_otio_frames(tight_path) == apply_plan_to_frames(read_otio_frames(rough_path), plan)
    tight_tracks = read_with_otio_adapter(tight_path).tracks
    assert [track.enabled for track in tight_tracks] == [True, False, True]


def test_read_sequence_with_transition_and_retimed_clip_protects_both(rough_otio_path):
    footage, flags = read_sequence(rough_otio_path)
    assert [(flag.kind, flag.start, round(flag.end, 2)) for flag in flags] == [
        ("title", 0.4, 3.2),
        ("transition", pytest.approx(3.76), 4.24),
        ("retime", 8, 10),
        ("picture", 9, 10),
    ]

    words = (Word("um", 1, 1.2), Word("uh", 7.8, 8))
    cuts = ((1, 1.2, "filler"), (3, 5, "pause"), (7.8, 8.2, "filler"))
    plan = apply_protected_spans(make_plan_with_cuts(footage, *cuts, words=words), flags)
    cut_times = [(round(cut.start, 2), round(cut.end, 2)) for cut in plan.cuts]
    assert cut_times == [(1, 1.2), (3, 3.76), (4.24, 5)]
    assert [flag.kind for flag in plan.flags] == ["transition", "retime"]
    assert "1 transition, 1 retime" in plan.notes[0]


@given(cut_spans=RANDOM_SPANS, protected_spans=RANDOM_SPANS)
def test_retime_flags_remove_exactly_the_parts_of_cuts_that_they_cover(cut_spans, protected_spans):
    flags = [Flag(start, start + duration, "retime", "") for start, duration in protected_spans]
    cuts = normalize_spans(Cut(start, start + duration) for start, duration in cut_spans)
    plan = Plan(cuts=cuts)

    protected_plan = apply_protected_spans(plan, flags)

    for second in range(280):
        time_s = second + 0.5
        is_protected = any(flag.start <= time_s < flag.end for flag in flags)
        expected_is_cut = plan.cut_at(time_s) is not None and not is_protected
        assert (protected_plan.cut_at(time_s) is not None) == expected_is_cut


def test_read_sequence_with_title_protects_pause_under_it(rough_otio_path):
    plan = make_sequence_plan(rough_otio_path, (15, 75))
    assert not plan.cuts
    assert plan.flags[0].note == "Left uncut: most of Title would go."


def test_read_sequence_with_offline_audio_clip_protects_its_span(create_recording, tmp_path):
    online_track = [make_otio_clip(create_recording(), 0, 150)]
    offline_track = [make_otio_gap(50), make_otio_clip("/missing/guest.wav", 0, 25)]
    rough_path = write_otio_timeline(tmp_path / "rough.otio", audio=[online_track, offline_track])
    plan = make_sequence_plan(rough_path, (40, 90))
    assert [(cut.start, cut.end) for cut in plan.cuts] == [(1.6, 2), (3, 3.6)]
    assert "guest.wav is missing" in plan.flags[0].note


def test_read_sequence_with_only_offline_audio_raises_invalid_timeline(tmp_path):
    offline_track = [make_otio_clip("/missing/guest.wav", 0, 25)]
    rough_path = write_otio_timeline(tmp_path / "rough.otio", audio=[offline_track])
    with pytest.raises(InvalidTimelineError, match=r"no audio.*guest\.wav is missing"):
        read_sequence(rough_path)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".otio", ".xml"])
def test_edit_command_on_uncut_sequence_gives_same_clips_as_on_recording(tmp_path, suffix):
    uncut_plan = make_plan_with_cuts(EXAMPLE_VIDEO_PATH)
    rough_path = export_to_path(uncut_plan, tmp_path / f"rough{suffix}")
    frame_rate = probe_media(EXAMPLE_VIDEO_PATH).video.frame_rate

    def edit_and_read_clips(input_path, output_name):
        output_path = tmp_path / f"{output_name}{suffix}"
        result = run_tightcut(
            input_path, "--transcript", EXAMPLE_TRANSCRIPT_PATH, "-o", output_path
        )
        assert result.returncode == 0, result.stderr
        return read_main_track_clips(output_path, frame_rate)

    sequence_clips = edit_and_read_clips(rough_path, "sequence")
    assert len(sequence_clips) > 3
    assert sequence_clips == edit_and_read_clips(EXAMPLE_VIDEO_PATH, "recording")


@pytest.mark.slow
def test_edit_command_on_trimmed_sequence_transcribes_only_audio_that_plays(tmp_path):
    words = read_transcript(EXAMPLE_TRANSCRIPT_PATH).words
    middle_word = words[len(words) // 2]
    second_half_plan = make_plan_with_cuts(EXAMPLE_VIDEO_PATH, (0, middle_word.start - 0.1))
    rough_path = export_to_path(second_half_plan, tmp_path / "rough.otio")

    result = run_tightcut(rough_path, "-o", tmp_path / "plan.json")

    assert result.returncode == 0, result.stderr
    transcribed_words = read_plan(tmp_path / "plan.json").words
    assert len(transcribed_words) == pytest.approx(len(words) / 2, abs=4)

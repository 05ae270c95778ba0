"""A sequence of plain clips renders as its editor would play it, and any other is rejected."""

import re

import numpy as np
import pytest
from opentimelineio import schema
from opentimelineio.opentime import RationalTime

from helpers.barcode_video import ANALYSIS_SAMPLE_RATE_HZ, decode_audio_tracks, decode_gray_frames
from helpers.common import require_shared_path, run_tightcut
from helpers.synthetic_footage import (
    FOOTAGE_SAMPLE_RATE_HZ,
    generate_modulated_noise,
    measure_max_offset_ms,
    read_frame_numbers,
    write_camera_file,
    write_multichannel_wav,
)
from helpers.timelines import (
    export_to_path,
    make_otio_clip,
    make_otio_gap,
    make_plan_with_cuts,
    make_time_range,
    write_otio_timeline,
)
from tightcut.timelines.flatten import UnrenderableSequenceError
from tightcut.timelines.read import read_sequence

FRAME_RATE = 25
REFERENCE_AUDIO = generate_modulated_noise(12, seed=2)


@pytest.fixture(scope="module")
def camera_paths(tmp_path_factory):
    """Two files with the halves of REFERENCE_AUDIO, and frames numbered from 1000 and 2000."""
    directory = tmp_path_factory.mktemp("cameras")
    first_half, second_half = np.split(REFERENCE_AUDIO, 2)
    return (
        write_camera_file(directory / "a.mp4", 1000, first_half, str(FRAME_RATE)),
        write_camera_file(directory / "b.mp4", 2000, second_half, str(FRAME_RATE)),
    )


@pytest.fixture
def sequence_with_video_effects(camera_paths, tmp_path):
    """A four-second sequence with an effect, a transition and a title, but with plain audio."""
    first_path, second_path = camera_paths
    blurred_clip = make_otio_clip(first_path, 10, 50, effects=[schema.Effect("Gaussian Blur")])
    main_track = [blurred_clip, make_dissolve(5, 5), make_otio_clip(second_path, 10, 50)]
    title = schema.Clip("Intro", schema.GeneratorReference("Text"), make_time_range(0, 20))
    audio_track = [make_otio_clip(first_path, 10, 100)]
    return write_otio_timeline(tmp_path / "rough.otio", [main_track, [title]], [audio_track])


def make_dissolve(in_offset_frames, out_offset_frames):
    """Return a dissolve with the given frames before and after its edit point."""
    return schema.Transition(
        "Dissolve",
        schema.TransitionTypes.SMPTE_Dissolve,
        RationalTime(in_offset_frames, FRAME_RATE),
        RationalTime(out_offset_frames, FRAME_RATE),
    )


def write_constant_wav(path, *channel_values):
    """Write six seconds in which each channel holds one of `channel_values`."""
    channels = [np.full(6 * FOOTAGE_SAMPLE_RATE_HZ, value) for value in channel_values]
    return write_multichannel_wav(path, *channels)


def render_sequence(sequence_path, output_name="out.mp4", cuts=()):
    """Render `sequence_path` with `cuts` to `output_name` beside it, and return that path."""
    footage, _ = read_sequence(sequence_path)
    return export_to_path(make_plan_with_cuts(footage, *cuts), sequence_path.with_name(output_name))


def test_render_of_sequence_plays_reordered_clips_cutaway_gap_and_repeat(camera_paths, tmp_path):
    first_path, second_path = camera_paths

    def make_main_track():
        return [
            make_otio_clip(first_path, 100, 25),
            make_otio_clip(second_path, 10, 25),
            make_otio_gap(10),
            make_otio_clip(first_path, 0, 25),
            make_otio_clip(first_path, 100, 25),
        ]

    disabled_clip = make_otio_clip(second_path, 0, 40)
    disabled_clip.enabled = False
    cutaway_track = [make_otio_gap(5), make_otio_clip(second_path, 120, 10), disabled_clip]
    sequence_path = write_otio_timeline(
        tmp_path / "rough.otio", [make_main_track(), cutaway_track], [make_main_track()]
    )

    output_path = render_sequence(sequence_path, cuts=[(3, 3.2)])

    assert read_frame_numbers(output_path) == [
        *range(1100, 1105),
        *range(2120, 2130),
        *range(1115, 1125),
        *range(2010, 2035),
        *[0] * 10,
        *range(1000, 1015),
        *range(1020, 1025),
        *range(1100, 1125),
    ]
    time_pairs = [(4.3, 0.3), (6.9, 1.5), (0.2, 2.6), (4.5, 3.7)]
    assert measure_max_offset_ms(output_path, REFERENCE_AUDIO, time_pairs) < 1
    gap_frame = decode_gray_frames(output_path)[1][55]
    gap_samples = decode_audio_tracks(output_path, 0)[0][16_400:18_800]
    assert gap_frame.max() < 5
    assert np.abs(gap_samples).max() < 1e-3


def test_render_of_sequence_crossfades_clips_and_sums_tracks(tmp_path):
    high_path = write_constant_wav(tmp_path / "high.wav", 0.4)
    low_path = write_constant_wav(tmp_path / "low.wav", 0.1)
    stereo_path = write_constant_wav(tmp_path / "stereo.wav", 0.1, -0.1)
    tracks = (
        [
            make_otio_clip(high_path, 25, 50),
            make_dissolve(10, 15),
            make_otio_clip(low_path, 25, 50),
        ],
        [make_otio_gap(75), make_otio_clip(stereo_path, 0, 25)],
    )
    sequence_path = write_otio_timeline(tmp_path / "rough.otio", audio=tracks)

    output_path = render_sequence(sequence_path, "out.wav")

    byte_count = 4 * FOOTAGE_SAMPLE_RATE_HZ * 4  # Four seconds of 16-bit stereo.
    samples = np.frombuffer(output_path.read_bytes()[-byte_count:], "<i2") / 2**15
    left, right = samples.reshape(-1, 2).T
    indices = (np.array([1, 1.59, 2.1, 2.61, 3.5]) * FOOTAGE_SAMPLE_RATE_HZ).astype(int)
    crossfade_middle = (0.4 + 0.1) * 0.5**0.5
    assert left[indices] == pytest.approx([0.4, 0.4, crossfade_middle, 0.1, 0.2], abs=0.005)
    assert right[indices[-1]] == pytest.approx(0, abs=0.005)


def test_edit_of_sequence_with_video_effects_lists_them_before_transcribing(
    sequence_with_video_effects, tmp_path
):
    # The unknown recognizer would be reported if transcription started.
    result = run_tightcut(
        sequence_with_video_effects, "-o", tmp_path / "out.mp4", "--asr", "nonsense"
    )

    features = "Gaussian Blur on a.mp4; the transition Dissolve; the title or generator Intro."
    assert result.returncode == 1
    assert f"rough.otio has what only an editor can render: {features}" in result.stderr
    assert not list(tmp_path.glob("*.mp4"))


def test_audio_render_of_sequence_with_video_effects_succeeds(sequence_with_video_effects):
    output_path = render_sequence(sequence_with_video_effects, "out.wav")

    (samples,) = decode_audio_tracks(output_path)
    assert len(samples) == 4 * ANALYSIS_SAMPLE_RATE_HZ


def test_render_of_xmeml_with_modified_filter_lists_filter(rough_xml_path):
    features = r"Basic Motion on talk\.mov; the transition Push"
    with pytest.raises(UnrenderableSequenceError, match=features):
        render_sequence(rough_xml_path)


def test_render_of_xmeml_with_default_filter_does_not_list_filter(rough_xml_path):
    text = rough_xml_path.read_text("utf-8")
    rough_xml_path.write_text(text.replace("<value>120</value>", "<value>100</value>"), "utf-8")

    with pytest.raises(UnrenderableSequenceError, match="render: the transition Push"):
        render_sequence(rough_xml_path)


def test_render_of_real_final_cut_project_lists_unrenderable_features(camera_paths, tmp_path):
    text = require_shared_path("data/timelines/finalcut_23.98.fcpxml").read_text("utf-8")
    relinked_text = re.sub(r'src="file:[^"]*"', f'src="{camera_paths[0].as_uri()}"', text)
    sequence_path = tmp_path / "rough.fcpxml"
    sequence_path.write_text(relinked_text, "utf-8")

    with pytest.raises(UnrenderableSequenceError, match=r"render: \w"):
        render_sequence(sequence_path)

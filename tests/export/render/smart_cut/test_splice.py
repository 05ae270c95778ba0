"""Test smart cuts across CPU counts, containers, intra-only codecs and real footage."""

import pytest

from helpers.barcode_video import (
    H264_OPTIONS,
    assert_frame_accurate,
    create_barcode_video,
    render_with_cuts,
)
from helpers.bitstreams import HEVC_OPTIONS, assert_decoders_agree, assert_smart_cut
from helpers.common import require_shared_path
from helpers.timelines import capture_messages
from tightcut.export.render.smart_cut import splice
from tightcut.media.probe import probe_media

OPTIONS_BY_CODEC = {
    "h264": H264_OPTIONS,
    "hevc": HEVC_OPTIONS,
    "prores": "-c:v prores_ks -pix_fmt yuv422p10le",
}


@pytest.mark.parametrize("cpu_count", [1, 16])
@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_smart_cut_with_any_cpu_count_decodes_correctly(tmp_path, monkeypatch, codec, cpu_count):
    """Idle CPUs give each segment more threads, which must not change its parameter sets."""
    monkeypatch.setattr(splice, "get_cpu_count", lambda: cpu_count)
    options = OPTIONS_BY_CODEC[codec]
    source_path = create_barcode_video(tmp_path / "in.mp4", options, audio_track_count=0)

    output_path = render_with_cuts(source_path, "out.mp4")

    assert_smart_cut(source_path, output_path)
    assert_decoders_agree(source_path, output_path)


@pytest.mark.slow
def test_smart_cut_of_real_footage_decodes_identically_in_two_decoders(tmp_path):
    for source_path in require_shared_path("data/video").iterdir():
        if source_path.suffix == ".srt":
            continue
        duration_s = probe_media(source_path).duration_s
        cuts = [(0.2 * duration_s, 0.45 * duration_s)]
        with capture_messages() as messages:
            output_path = render_with_cuts(source_path, tmp_path / "out.mov", cuts)
        assert not [message for message in messages if "encoded" in message]
        assert_decoders_agree(source_path, output_path)


@pytest.mark.parametrize("codec", OPTIONS_BY_CODEC)
@pytest.mark.parametrize(
    ("source_name", "output_name"), [("in.mkv", "out.mov"), ("in.mov", "out.mkv")]
)
def test_smart_cut_between_matroska_and_mov_copies_frames(
    tmp_path, codec, source_name, output_name
):
    source_path = create_barcode_video(tmp_path / source_name, OPTIONS_BY_CODEC[codec])
    assert_smart_cut(source_path, render_with_cuts(source_path, output_name))


@pytest.mark.parametrize("source_name", ["in.mov", "in.mxf"])
def test_smart_cut_of_dnxhr_copies_every_frame(tmp_path, source_name):
    options = "-s 256x144 -c:v dnxhd -profile:v dnxhr_sq -pix_fmt yuv422p -c:a pcm_s16le"
    source_path = create_barcode_video(tmp_path / source_name, options, frame_rate="25")

    output_path = render_with_cuts(source_path, "out.mov", play_order=(2, 0))

    accuracy = assert_frame_accurate(source_path, output_path, play_order=(2, 0))
    assert accuracy.copied_frame_ratio == 1
    assert b"AVdh" in output_path.read_bytes()  # The codec tag of DNxHR.

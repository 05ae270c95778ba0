"""A render that does not match its composition is reported, and leaves no file."""

import pytest

from helpers.barcode_video import render_with_cuts
from tightcut.errors import RenderError
from tightcut.export.render import mux

pytestmark = pytest.mark.parametrize("suffix", [".mp4", ".mkv"])


def test_render_with_missing_frames_raises_and_leaves_no_file(
    barcode_video_path, tmp_path, monkeypatch, suffix
):
    assign_packet_timestamps = mux.assign_packet_timestamps

    def drop_last_packets(*args):
        yield from list(assign_packet_timestamps(*args))[:-4]

    monkeypatch.setattr(mux, "assign_packet_timestamps", drop_last_packets)

    with pytest.raises(RenderError, match="frames instead"):
        render_with_cuts(barcode_video_path, tmp_path / f"out{suffix}")
    assert not list(tmp_path.iterdir())


def test_render_with_short_audio_raises_and_leaves_no_file(
    barcode_video_path, tmp_path, monkeypatch, suffix
):
    encode_audio_stream = mux.encode_audio_stream

    def drop_last_packets(*args):
        first_batch, *_ = encode_audio_stream(*args)
        yield first_batch[:-8]

    monkeypatch.setattr(mux, "encode_audio_stream", drop_last_packets)

    with pytest.raises(RenderError, match="of audio instead"):
        render_with_cuts(barcode_video_path, tmp_path / f"out{suffix}")
    assert not list(tmp_path.iterdir())

"""Tests of the packet scan and its cache."""

from unittest.mock import Mock

import pytest

from helpers.barcode_video import create_barcode_video, render_with_cuts
from helpers.lavfi import write_lavfi_file
from tightcut.errors import InvalidMediaError
from tightcut.media import packet_index
from tightcut.media.footage_tracks import get_footage_frame_times
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Footage


def test_get_packet_index_with_timestamps_that_restart_raises_invalid_media(tmp_path):
    path = create_barcode_video(tmp_path / "appended.ts")
    path.write_bytes(path.read_bytes() * 2)
    media = probe_media(path)

    with pytest.raises(InvalidMediaError, match="Time jumps back"):
        packet_index.get_packet_index(media)


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".mp3", ".m4a", ".opus", ".ogg"])
def test_audio_sample_count_excludes_encoder_padding(tmp_path, suffix):
    path = write_lavfi_file(tmp_path / f"tone{suffix}", "sine=d=1.25:r=48000")
    assert len(get_footage_frame_times(Footage.from_path(path))) == 60000


def test_packets_are_scanned_once_for_render_and_later_run(tmp_path, monkeypatch):
    scan_spy = Mock(wraps=packet_index._scan_packets)
    monkeypatch.setattr(packet_index, "_scan_packets", scan_spy)
    path = create_barcode_video(tmp_path / "source.mp4")

    render_with_cuts(path, "out.mp4")
    packet_index._get_or_scan_index.cache_clear()  # A later run has only the disk cache.
    get_footage_frame_times(Footage.from_path(path))

    assert scan_spy.call_count == 1

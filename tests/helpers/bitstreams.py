"""Inspects H.264 and HEVC files as a strict player does, and decodes them without FFmpeg."""

import subprocess
from itertools import chain

import av
import pytest

from helpers.barcode_video import DEFAULT_CUTS, assert_frame_accurate
from helpers.common import invoke_ffmpeg, require_program
from tightcut.media.nal import iter_nal_units
from tightcut.media.packet_index import parse_decoder_config
from tightcut.media.probe import probe_media

HEVC_OPTIONS = (
    "-c:v libx265 -preset ultrafast -pix_fmt yuv420p -x265-params log-level=none:keyint=15"
)
HDR10_MASTERING_PARAMETER = (
    "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
)
# The second pattern keeps single frames, some of them keyframes, between its cuts.
CUT_PATTERNS = (
    pytest.param(DEFAULT_CUTS, id="default_cuts"),
    pytest.param(
        ((0.1, 0.46), (0.49, 0.99), (1.01, 1.49), (1.51, 1.96), (3.2, 3.26)), id="single_frames"
    ),
)

_MIN_COPIED_FRAME_RATIO = 0.3
_START_CODE = b"\0\0\0\1"


def read_bitstream(path):
    """Return the decoder configuration of the video in `path`, and each packet's NAL units."""
    with av.open(str(path)) as container:
        packets = [
            [bytes(unit) for unit in iter_nal_units(memoryview(packet))]
            for packet in container.demux(video=0)
            if packet.size
        ]
        return parse_decoder_config(container.streams.video[0]), packets


def assert_smart_cut(source_path, output_path, cuts=DEFAULT_CUTS):
    """Assert that `output_path` is `source_path` without `cuts`, and that frames were copied."""
    accuracy = assert_frame_accurate(source_path, output_path, cuts)
    assert accuracy.copied_frame_ratio > _MIN_COPIED_FRAME_RATIO


def assert_no_inline_parameter_sets(path):
    """Assert that `path` has parameter sets only in its header, and not in any packet."""
    decoder_config, packets = read_bitstream(path)
    assert not any(map(decoder_config.is_parameter_set, chain(*packets)))


def assert_decoders_agree(source_path, output_path):
    """Assert that FFmpeg and an independent decoder decode `output_path` to the same frames.

    The independent decoder has bugs of its own. So a frame may differ if that decoder also
    produces it from `source_path`, and FFmpeg does not produce it from the output.
    """
    directory = output_path.parent
    raw_path = directory / "ffmpeg.yuv"
    output_options = ["-fps_mode", "passthrough", "-f", "rawvideo", "-an"]
    invoke_ffmpeg("-xerror", "-noautorotate", "-i", output_path, *output_options, raw_path)
    _, packets = read_bitstream(output_path)
    frame_bytes = raw_path.stat().st_size // len(packets)

    expected_hashes = _hash_frames(raw_path, frame_bytes)
    source_hashes = _hash_frames(_decode_independently(source_path, directory), frame_bytes)
    output_hashes = _hash_frames(_decode_independently(output_path, directory), frame_bytes)
    tolerated_hashes = set(source_hashes) - set(expected_hashes)
    hash_pairs = zip(output_hashes, expected_hashes, strict=True)
    mismatched_indices = [
        frame_index
        for frame_index, (output_hash, expected_hash) in enumerate(hash_pairs)
        if output_hash != expected_hash and output_hash not in tolerated_hashes
    ]
    assert mismatched_indices == []


def _decode_independently(path, directory):
    """Decode `path` with OpenH264 or libde265, and return the raw video's path in `directory`."""
    decoder_config, packets = read_bitstream(path)
    units = chain(
        decoder_config.parameter_sets, *packets
    )  # The order in which a player sends them.
    stream_path = directory / "annex_b.264"
    stream_path.write_bytes(b"".join(_START_CODE + unit for unit in units))
    raw_path = directory / "independent.yuv"
    if probe_media(path).video.codec == "h264":
        command = [require_program("h264dec"), stream_path, raw_path]
    else:
        command = [require_program("libde265-dec265"), "-q", "-o", raw_path, stream_path]
    subprocess.run(command, check=True, capture_output=True)
    return raw_path


def _hash_frames(raw_path, frame_bytes):
    """Return a hash of each frame of `frame_bytes` bytes in `raw_path`."""
    data = raw_path.read_bytes()
    return [hash(data[start : start + frame_bytes]) for start in range(0, len(data), frame_bytes)]

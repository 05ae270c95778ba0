"""A render that fails gives one clear message, and leaves no partial file."""

import json
import signal
import subprocess
import sys
import time
from functools import partial

import av
import pytest

from helpers.barcode_video import assert_frame_accurate, create_barcode_video, render_with_cuts
from helpers.common import invoke_ffmpeg, run_tightcut
from tightcut.errors import EmptyOutputError, InvalidMediaError

MAX_FILE_BYTES = 20_000

requires_posix = pytest.mark.skipif(
    sys.platform == "win32", reason="needs POSIX signals and limits"
)
with_both_render_methods = pytest.mark.parametrize(
    "flags",
    [
        pytest.param([], id="smart_cut"),
        pytest.param(["--reencode"], id="full_encode", marks=pytest.mark.slow),
    ],
)


def write_corrupt_copy(source_path, output_path, stream_type, time_s, intact_byte_count):
    """Copy `source_path`, overwriting all but the start of the packet nearest to `time_s`."""
    with av.open(str(source_path)) as container:
        packets = [packet for packet in container.demux(**{stream_type: 0}) if packet.size]
        packet = min(packets, key=lambda packet: abs(packet.pts * packet.time_base - time_s))
    data = bytearray(source_path.read_bytes())
    start_offset = packet.pos + intact_byte_count
    stop_offset = packet.pos + packet.size
    data[start_offset:stop_offset] = b"\xff" * (stop_offset - start_offset)
    output_path.write_bytes(data)
    return output_path


def write_plan_with_one_cut(source_path):
    """Write plan.json beside `source_path`, and return its path."""
    plan = {"format": 1, "media": source_path.name, "cuts": [{"start": 1, "end": 2}]}
    plan_path = source_path.with_name("plan.json")
    plan_path.write_text(json.dumps(plan))
    return plan_path


def limit_file_size():
    """Make writes beyond MAX_FILE_BYTES fail in this process, as they do on a full disk."""
    import resource

    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES, MAX_FILE_BYTES))


def list_file_names(directory):
    """Return the sorted names of the files in `directory`."""
    return sorted(path.name for path in directory.iterdir())


@pytest.mark.parametrize("reencode", [False, True])
@pytest.mark.parametrize(
    ("stream_type", "time_s", "intact_byte_count"),
    [("video", 2, 0), ("video", 1, 30), ("audio", 2, 0)],
)
def test_render_with_corrupt_packet_raises_and_leaves_no_file(
    barcode_video_path, tmp_path, reencode, stream_type, time_s, intact_byte_count
):
    source_path = tmp_path / "bad.mp4"
    write_corrupt_copy(barcode_video_path, source_path, stream_type, time_s, intact_byte_count)

    with pytest.raises(InvalidMediaError, match=r"bad\.mp4 is damaged"):
        render_with_cuts(source_path, "out.mp4", reencode=reencode)
    assert list_file_names(tmp_path) == ["bad.mp4"]


def test_smart_cut_with_corrupt_packet_inside_cut_succeeds(barcode_video_path, tmp_path):
    source_path = write_corrupt_copy(
        barcode_video_path, tmp_path / "bad.mp4", "video", 2, intact_byte_count=0
    )
    cuts = [(1.4, 2.7), (3.9, 9)]

    output_path = render_with_cuts(source_path, "out.mp4", cuts)

    assert_frame_accurate(barcode_video_path, output_path, cuts)


@requires_posix
@with_both_render_methods
def test_export_to_full_disk_fails_and_leaves_no_file(tmp_path, flags):
    plan_path = write_plan_with_one_cut(create_barcode_video(tmp_path / "in.mp4"))

    result = run_tightcut(
        "export", plan_path, "-o", tmp_path / "out.mp4", *flags, preexec_fn=limit_file_size
    )

    assert result.returncode == 1
    assert "Cannot write" in result.stderr.splitlines()[-1]
    assert list_file_names(tmp_path) == ["in.mp4", "plan.json"]


@requires_posix
@with_both_render_methods
def test_export_interrupted_by_sigint_exits_130_and_leaves_no_file(
    barcode_video_path, tmp_path, flags
):
    source_path = tmp_path / "in.mp4"
    invoke_ffmpeg("-stream_loop", 400, "-i", barcode_video_path, "-c", "copy", source_path)
    arguments = ["export", write_plan_with_one_cut(source_path), "-o", tmp_path / "out.mp4", *flags]
    command = [sys.executable, "-m", "tightcut", *arguments]
    # A process that runs as a background job inherits an ignored SIGINT.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=restore_sigint) as process:
        while process.poll() is None and not list(tmp_path.glob(".tightcut-*")):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        stderr = process.communicate(timeout=30)[1].decode()

    assert process.returncode == 130
    assert stderr.split()[-1] == "Stopped."
    assert list_file_names(tmp_path) == ["in.mp4", "plan.json"]


def test_render_with_everything_cut_raises_empty_output(barcode_video_path, tmp_path):
    with pytest.raises(EmptyOutputError, match="cuts everything"):
        render_with_cuts(barcode_video_path, tmp_path / "out.mp4", [(0, 9)])


def test_render_of_video_without_audio_to_wav_raises_empty_output(tmp_path):
    source_path = create_barcode_video(tmp_path / "silent.mp4", duration_s=0.2, audio_track_count=0)

    with pytest.raises(EmptyOutputError, match=r"silent\.mp4 has no audio"):
        render_with_cuts(source_path, "out.wav", cuts=[])

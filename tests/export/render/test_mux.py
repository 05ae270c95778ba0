"""A rendered file keeps the source's tags, chapters and cover art, and reports its progress."""

from contextlib import contextmanager

import av
import pytest

from helpers.barcode_video import H264_OPTIONS, create_barcode_video, render_with_cuts
from helpers.common import invoke_ffmpeg
from helpers.lavfi import write_lavfi_file, write_noise_file
from tightcut.media.probe import probe_media
from tightcut.support import progress


class RecordingListener(progress.ProgressListener):
    """Records the total and the increments of the latest stage."""

    @contextmanager
    def track_stage(self, title, total):
        """Start a new record for a stage of `total` seconds."""
        self.total_s = total
        self.increments_s = []
        yield self.increments_s.append


@pytest.mark.parametrize(
    ("source_suffix", "output_suffix"),
    [(".mp3", ".mp3"), (".flac", ".flac"), (".m4a", ".m4a"), (".mp3", ".opus"), (".mp3", ".mkv")],
)
def test_render_keeps_cover_art_and_title(tmp_path, source_suffix, output_suffix):
    title = "Folge 7: 视频"
    audio_path = write_noise_file(tmp_path / "noise.wav")
    cover_path = write_lavfi_file(tmp_path / "cover.png", "testsrc=s=32x32", "-frames", 1)
    source_path = tmp_path / f"in{source_suffix}"
    inputs = ["-i", audio_path, "-i", cover_path, "-map", 0, "-map", 1]
    cover_options = ["-c:v", "copy", "-disposition:v", "attached_pic"]
    invoke_ffmpeg(*inputs, *cover_options, "-metadata", f"title={title}", source_path)
    assert probe_media(source_path).video is None

    output_path = render_with_cuts(source_path, f"out{output_suffix}", [(0.5, 1)])

    with av.open(str(output_path)) as container:
        assert bytes(next(container.demux(video=0))) == cover_path.read_bytes()
        tags = {**container.streams.audio[0].metadata, **container.metadata}
    assert tags["title"] == title


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".mp3", ".opus", ".flac"])
def test_render_retimes_source_chapters_and_drops_cut_ones(barcode_video_path, tmp_path, suffix):
    chapter_template = "[CHAPTER]\nTIMEBASE=1/1000\nSTART={}\nEND={}\ntitle={}\n"
    chapters_path = tmp_path / "chapters.txt"
    chapters_path.write_text(
        ";FFMETADATA1\n"
        + chapter_template.format(0, 1000, "One")
        + chapter_template.format(1000, 2000, "Removed")
        + chapter_template.format(2000, 4000, "Three")
    )
    source_path = tmp_path / "in.mp4"
    inputs = ["-i", barcode_video_path, "-i", chapters_path]
    invoke_ffmpeg(*inputs, "-map", 0, "-map_chapters", 1, "-c", "copy", source_path)

    output_path = render_with_cuts(source_path, f"out{suffix}", [(0.49, 2.49)])

    with av.open(str(output_path)) as container:
        chapters = container.chapters()
    assert [chapter["metadata"]["title"] for chapter in chapters] == ["One", "Three"]
    starts_s = [float(chapter["start"] * chapter["time_base"]) for chapter in chapters]
    assert starts_s == pytest.approx([0, 0.5], abs=0.03)


@pytest.mark.parametrize(
    "quality_options",
    [
        pytest.param("-crf 30", id="small_file"),
        pytest.param("-s 640x360 -vf noise=alls=60:allf=t -crf 15", id="large_file"),
    ],
)
def test_render_to_mp4_puts_index_first_and_keeps_phone_tags(tmp_path, quality_options):
    tag_options = "-metadata com.apple.quicktime.make=Apple -movflags use_metadata_tags"
    options = f"{H264_OPTIONS} -preset ultrafast {quality_options} {tag_options}"
    source_path = create_barcode_video(tmp_path / "in.mp4", options, duration_s=1.5)

    output_path = render_with_cuts(source_path, "out.mp4", [(0.5, 0.6)])

    data = output_path.read_bytes()
    assert 0 < data.find(b"moov") < data.find(b"mdat")
    with av.open(str(output_path)) as container:
        assert container.metadata["com.apple.quicktime.make"] == "Apple"


def test_render_of_broadcast_wave_keeps_timecode_and_description(tmp_path):
    options = "-write_bext 1 -metadata time_reference=1728000000 -metadata description=Take3"
    source_path = write_noise_file(tmp_path / "in.wav", *options.split())

    output_path = render_with_cuts(source_path, "out.wav", [(1, 1.2)])

    with av.open(str(output_path)) as container:
        assert container.metadata["time_reference"] == "1728000000"
        assert container.metadata["comment"] == "Take3"


def test_render_reports_progress_up_to_its_duration(barcode_video_path, tmp_path):
    listener = RecordingListener()

    with progress.use_listener(listener):
        render_with_cuts(barcode_video_path, tmp_path / "out.mp4")

    assert len(listener.increments_s) > 3
    assert listener.total_s - 0.6 < sum(listener.increments_s) <= listener.total_s

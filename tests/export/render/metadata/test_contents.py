"""A render takes only allowed tags, covers and attachments, and says what it leaves out."""

import struct
import zlib

import av
import pytest

from helpers.common import invoke_ffmpeg
from helpers.lavfi import write_noise_file
from helpers.tagged_media import (
    copy_with_chapters,
    decode_gray_level,
    encode_image,
    render_with_notes,
)
from tightcut.export.render.metadata.tags import list_output_tags
from tightcut.media.metadata.images import load_image
from tightcut.schema.plan import Plan
from tightcut.schema.text_filter import TextFilter
from tightcut.schema.transcript import Word

CUTS = [(0.2, 0.4)]
SECRET = b"Reykjavik"
ROTATED_EXIF = struct.pack("<4sIHHHII4x", b"II*\0", 8, 1, 0x0112, 3, 1, 6) + SECRET


def pack_jpeg_segment(marker_byte, payload):
    """Return a JPEG segment with `payload`, whose marker ends in `marker_byte`."""
    return bytes([0xFF, marker_byte]) + (2 + len(payload)).to_bytes(2) + payload


def pack_png_chunk(chunk_type, payload):
    """Return a PNG chunk of `chunk_type` with `payload`."""
    return (
        len(payload).to_bytes(4)
        + chunk_type
        + payload
        + zlib.crc32(chunk_type + payload).to_bytes(4)
    )


def create_geotagged_image(codec):
    """Return a rotated image in `codec` that has SECRET wherever its format has room for it."""
    data = encode_image(100, codec)
    if codec == "png":
        chunks = pack_png_chunk(b"eXIf", ROTATED_EXIF) + pack_png_chunk(b"caBX", SECRET)
        return (
            data[:33]
            + chunks
            + data[33:-12]
            + pack_png_chunk(b"tEXt", SECRET)
            + data[-12:]
            + SECRET
        )
    header = pack_jpeg_segment(0xE1, b"Exif\0\0" + ROTATED_EXIF) + b"\xff"
    header += b"".join(pack_jpeg_segment(marker, SECRET) for marker in (0xFE, 0xE1, 0xE2, 0xEB))
    return data[:2] + header + data[2:-2] + pack_jpeg_segment(0xED, SECRET) + data[-2:] + SECRET


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("location-eng", "Home"),
        ("RECORDING_LOCATION", "Home"),
        ("city", "Oslo"),
        ("Ort", "Oslo"),
        ("com.apple.quicktime.location.name", "Home"),
        ("com.vendor.pos", "5991 1075"),
        ("comment", "+59.9139+010.7522/"),
        ("comment", "Shot at 59.9139, 10.7522"),
        ("comment", "-33.8688 -151.2093"),
        ("description", "59°54'50\"N 10°45'08\"E"),
        ("description", "59 deg 54' 50.04\" N"),
        ("description", "N 59° 54.834 E 010° 45.132"),
        ("description", "59.91N, 10.75E"),
        ("title", "lat=59.91 lon=10.75"),
        ("url", "https://maps.example.org/@59.9139,10.7522,15z"),
    ],
)
def test_list_output_tags_drops_location(key, value):
    assert list_output_tags({key: value}, TextFilter(Plan())) == {}


def test_list_output_tags_keeps_ordinary_tags():
    tags = {
        "TITLE": "Geography 101: latitude and altitude",
        "comment": "Version 1.2.3, at 29.97 fps, 360° video, 48.000 kHz, 20°C",
        "description": "00:00 Intro\n12:34 Pi is 3.14159",
        "lyrics-eng": "La la",
        "creation_time": "2023-05-09T11:48:30.000000Z",
        "com.apple.quicktime.creationdate": "2023-05-09T12:41:46+0100",
        "com.android.capture.fps": "30.000000",
    }
    assert list_output_tags(tags, TextFilter(Plan())) == tags


@pytest.mark.parametrize("codec", ["mjpeg", "png"])
def test_load_image_keeps_only_pixels_and_orientation(codec):
    image = load_image(create_geotagged_image(codec))

    assert SECRET not in image.data
    assert (image.width, image.height) == (32, 32)
    decoder = av.CodecContext.create(codec, "r")
    (frame,) = decoder.decode(av.Packet(image.data))
    assert frame.rotation == -90
    assert frame.to_ndarray(format="gray")[0, 0] == pytest.approx(100, abs=2)


def test_load_image_converts_other_format_to_png():
    image = load_image(encode_image(100, "tiff") + SECRET)

    assert image.codec == "png"
    assert decode_gray_level(image.data) == 100


@pytest.mark.parametrize("data", [b"", b"text", b"\xff\xd8\xff\xc0\0", b"\x89PNG\r\n\x1a\n\0"])
def test_load_image_of_damaged_file_returns_none(data):
    assert load_image(data) is None


@pytest.fixture
def podcast_path(tmp_path):
    """An MP3 with a geotagged cover."""
    cover_path = tmp_path / "cover.jpg"
    cover_path.write_bytes(create_geotagged_image("mjpeg"))
    inputs = ["-i", write_noise_file(tmp_path / "noise.mp3"), "-i", cover_path]
    invoke_ffmpeg(*inputs, "-map", 0, "-map", 1, "-c", "copy", tmp_path / "in.mp3")
    return tmp_path / "in.mp3"


@pytest.mark.parametrize("suffix", [".mp3", ".m4a", ".mov", ".mkv", ".wav", ".aiff", ".ogg"])
def test_render_keeps_cover_without_its_location(podcast_path, suffix):
    output_path, notes = render_with_notes(podcast_path, f"out{suffix}", CUTS)

    with av.open(str(output_path)) as container:
        cover = bytes(next(container.demux(video=0)))
    assert decode_gray_level(cover) == 100
    assert SECRET not in cover + output_path.read_bytes()
    assert notes == ""


@pytest.mark.parametrize("suffix", [".mp3", ".m4a", ".wav"])
def test_render_of_earlier_render_reports_nothing(podcast_path, suffix):
    first_path, _ = render_with_notes(podcast_path, f"first{suffix}", CUTS)
    _, notes = render_with_notes(first_path, f"second{suffix}", CUTS)
    assert notes == ""


def test_render_reports_cover_that_its_format_cannot_hold(podcast_path):
    _, notes = render_with_notes(podcast_path, "out.webm", CUTS)
    assert notes == "Left out of out.webm, as .webm cannot hold it: the cover."


@pytest.mark.slow
def test_render_keeps_only_fonts_and_reports_other_content(barcode_video_path, tmp_path):
    (tmp_path / "text.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    (tmp_path / "font.otf").write_bytes(b"OTTO glyphs")
    (tmp_path / "route.gpx").write_bytes(SECRET)
    source_path = tmp_path / "in.mkv"
    invoke_ffmpeg(
        *("-i", barcode_video_path, "-i", tmp_path / "text.srt", "-c", "copy"),
        *("-map", 0, "-map", "0:v", "-map", 1),
        *("-attach", tmp_path / "font.otf", "-attach", tmp_path / "route.gpx"),
        *("-metadata:s:t", "mimetype=font/otf", "-metadata", f"town={SECRET.decode()}"),
        *("-metadata:s:a", f"town={SECRET.decode()}", source_path),
    )

    output_path, notes = render_with_notes(source_path, "out.mkv", CUTS)

    assert b"OTTO glyphs" in output_path.read_bytes()
    assert SECRET not in output_path.read_bytes()
    assert notes == (
        "Not copied to out.mkv: each video track after the first, "
        'the attachment "route.gpx", the tag "TOWN".'
    )


def test_render_has_no_cut_word_in_tags_or_chapters(tmp_path):
    tag_options = ["-metadata", "title=With Zorblatt", "-metadata", "comment=Zorblatt agrees"]
    tag_options += ["-metadata:s:a", "title=Zorblatt", "-metadata:c:0", "url=https://zorblatt.org"]
    audio_path = write_noise_file(tmp_path / "noise.flac")
    chapters = [(0, 2000, "Meet Zorblatt")]
    source_path = copy_with_chapters(audio_path, tmp_path / "in.mkv", chapters, *tag_options)
    words = (Word("Hello", 0, 0.15), Word("Zorblatt", 0.2, 0.4), Word("there", 0.5, 0.9))

    output_path, notes = render_with_notes(source_path, "out.mkv", CUTS, words=words)

    assert b"zorblatt" not in output_path.read_bytes().lower()
    assert b"agrees" in output_path.read_bytes()
    assert "left out of these tags: title, COMMENT." in notes

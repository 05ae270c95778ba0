"""Chapters and cue points move with the cuts, with their links and images, in every format."""

import struct

import av
import pytest
from av.stream import Disposition

import tightcut as api
from helpers.barcode_video import assert_frame_accurate, render_with_cuts
from helpers.common import invoke_ffmpeg
from helpers.lavfi import write_noise_file
from helpers.tagged_media import (
    copy_with_chapters,
    decode_gray_level,
    encode_image,
    pack_box,
    read_demuxed_chapters,
    render_with_notes,
)
from tightcut.media.concat import concatenate_files
from tightcut.media.metadata.reader import read_chapters
from tightcut.media.probe import open_container, probe_media
from tightcut.schema.plan import Cut, Plan

CUTS = [(0.2, 0.4)]
FIRST_LINK = "https://example.org/1"
SECOND_LINK = "https://example.org/" + "2" * 150  # Its size differs between ID3 versions.
SECOND_TITLE = "Глава 二"


def pack_id3_size(size, version):
    """Return `size` as ID3v2.`version` stores it in a frame."""
    bits_per_byte = 7 if version == 4 else 8
    return bytes(size >> bits_per_byte * index & 2**bits_per_byte - 1 for index in (3, 2, 1, 0))


def write_podcast_mp3(path, version=4):
    """Write an MP3 with two chapters in ID3v2.`version`, each with a link and an image."""

    def pack_frame(frame_id, payload):
        return frame_id + pack_id3_size(len(payload), version) + b"\0\0" + payload

    def pack_chapter(start_ms, title, link, image):
        return pack_frame(
            b"CHAP",
            b"c%d\0" % start_ms
            + struct.pack(">IIq", start_ms, start_ms + 1000, -1)
            + pack_frame(b"TIT2", b"\1" + title.encode("utf-16"))
            + pack_frame(b"WXXX", b"\1" + "label\0".encode("utf-16") + link.encode())
            + pack_frame(b"APIC", b"\0image/x\0\0label\0" + image),
        )

    frames = pack_chapter(0, "One", FIRST_LINK, encode_image(50))
    frames += pack_chapter(1000, SECOND_TITLE, SECOND_LINK, encode_image(200, "png"))
    audio = write_noise_file(path, "-id3v2_version", 0).read_bytes()
    path.write_bytes(b"ID3%c\0\0" % version + pack_id3_size(len(frames), 4) + frames + audio)
    return path


def write_enhanced_m4a(path):
    """Write an M4A whose chapters have tracks of titles, of links and of three images."""
    audio_path = write_noise_file(path.with_name("audio.m4a"))
    href_box = pack_box(b"href", b"\0\0\0\5%c%s\0" % (len(FIRST_LINK), FIRST_LINK.encode()))
    # The text of the first cue is later replaced by a label and a box of the same total size.
    placeholder = "x" * (5 + len(href_box))
    links_path = path.with_name("links.srt")
    links_path.write_text(f"1\n00:00:00,000 --> 00:00:01,000\n{placeholder}\n")
    for index, gray_level in enumerate((50, 100, 200)):
        path.with_name(f"{index}.jpg").write_bytes(encode_image(gray_level))
    tracks_path = path.with_name("tracks.mov")
    inputs = ["-i", audio_path, "-i", links_path, "-framerate", 1.5, "-i", path.with_name("%d.jpg")]
    maps = ["-map", 0, "-map", 1, "-map", 2]
    invoke_ffmpeg(*inputs, *maps, "-c", "copy", "-c:s", "mov_text", tracks_path)
    copy_with_chapters(tracks_path, path, [(0, 1000, "One"), (1000, 2000, "Two")], "-f", "mov")
    data = path.read_bytes()
    data = data.replace(
        b"\0%c%s" % (len(placeholder), placeholder.encode()), b"\0\5label" + href_box
    )
    # The last reference grows by two IDs, at the expense of the edit list that precedes it.
    reference = pack_box(b"tref", pack_box(b"chap", struct.pack(">I", 4)))
    new_reference = pack_box(b"tref", pack_box(b"chap", struct.pack(">3I", 4, 2, 3)))
    stop_offset = data.rindex(reference) + len(reference)
    start_offset = data.rindex(b"edts", 0, stop_offset) - 4
    padding = pack_box(b"free", bytes(stop_offset - start_offset - len(new_reference) - 8))
    path.write_bytes(data[:start_offset] + padding + new_reference + data[stop_offset:])
    return path


def read_contents(path):
    """Return the title, the link and the images' gray levels of each chapter of `path`."""
    with open_container(path) as container:
        return [
            (
                chapter.title,
                chapter.link,
                [decode_gray_level(timed.image.data) for timed in chapter.images],
            )
            for chapter in read_chapters(probe_media(path), container)
        ]


@pytest.mark.parametrize(
    ("version", "suffix"), [(3, ".mp3"), (4, ".mp3"), (4, ".m4a"), (4, ".wav"), (3, ".aiff")]
)
def test_render_keeps_links_and_images_of_id3_chapters(tmp_path, version, suffix):
    source_path = write_podcast_mp3(tmp_path / "in.mp3", version)

    output_path, notes = render_with_notes(source_path, f"out{suffix}", CUTS)

    assert read_demuxed_chapters(output_path) == [(0, "One"), (8, SECOND_TITLE)]
    assert read_contents(output_path) == [
        ("One", FIRST_LINK, [50]),
        (SECOND_TITLE, SECOND_LINK, [200]),
    ]
    assert probe_media(output_path).video is None
    assert notes == ""


@pytest.mark.parametrize(
    ("suffix", "expected_links", "expected_loss"),
    [
        (".opus", [FIRST_LINK, SECOND_LINK], "it: the chapters' pictures."),
        (".flac", [FIRST_LINK, SECOND_LINK], "it: the chapters' pictures."),
        (".mkv", [FIRST_LINK, SECOND_LINK], "it: the chapters' pictures."),
        (".webm", ["", ""], "it: the chapters' links, the chapters' pictures."),
        (".aac", [], "it: the chapters."),
    ],
)
def test_render_reports_what_its_chapters_cannot_hold(
    tmp_path, suffix, expected_links, expected_loss
):
    source_path = write_podcast_mp3(tmp_path / "in.mp3")

    output_path, notes = render_with_notes(source_path, f"out{suffix}", CUTS)

    assert [link for _, link, _ in read_contents(output_path)] == expected_links
    assert notes.endswith(expected_loss)


def test_render_keeps_link_with_its_chapter_when_vorbis_comments_are_renumbered(tmp_path):
    comments = ["001=00:00:00.000", "001URL=https://example.org/cut", "002=00:00:01.000"]
    comments += ["002NAME=Two", f"002URL={FIRST_LINK}"]
    options = [part for comment in comments for part in ("-metadata", f"CHAPTER{comment}")]
    source_path = write_noise_file(tmp_path / "in.opus", *options)

    output_path = render_with_cuts(source_path, "out.opus", [(0, 1.1)])

    assert read_contents(output_path) == [("Two", FIRST_LINK, [])]
    assert b"example.org/cut" not in output_path.read_bytes()


def test_render_of_enhanced_m4a_keeps_titles_links_and_timed_images(tmp_path):
    source_path = write_enhanced_m4a(tmp_path / "in.m4a")

    output_path = render_with_cuts(source_path, "out.m4a", CUTS)

    assert read_demuxed_chapters(output_path) == [(0, "One"), (8, "Two")]
    assert read_contents(output_path) == [("One", FIRST_LINK, [50, 100]), ("Two", "", [100, 200])]
    assert probe_media(output_path).video is None
    data = output_path.read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    with av.open(str(output_path)) as container:
        (image_stream,) = container.streams.video
        assert image_stream.disposition & Disposition.timed_thumbnails
    _, notes = render_with_notes(output_path, "out.mp3", [])
    assert notes.endswith("each picture after a chapter's first.")


@pytest.mark.parametrize("suffix", [".mp4", ".mov"])
def test_render_of_video_with_chapter_link_is_exact(barcode_video_path, tmp_path, suffix):
    link_options = ["-metadata:c:1", f"url={FIRST_LINK}"]
    chapters = [(0, 1000, "One"), (1000, 4000, "Two")]
    source_path = copy_with_chapters(
        barcode_video_path, tmp_path / "in.mkv", chapters, *link_options
    )

    output_path = render_with_cuts(source_path, f"out{suffix}")

    assert_frame_accurate(source_path, output_path)
    assert read_contents(output_path) == [("One", "", []), ("Two", FIRST_LINK, [])]


@pytest.mark.parametrize("suffix", [".wav", ".aiff", ".mp3", ".flac", ".m4a"])
def test_render_moves_cue_points_of_wav(tmp_path, suffix):
    source_path = write_noise_file(tmp_path / "in.wav")
    points = [struct.pack("<II4s8xI", 7, 44100, b"data", 44100)]
    points.append(struct.pack("<II4s8xI", 3, 66150, b"data", 66150))
    chunks = b"cue " + struct.pack("<II", 52, 2) + b"".join(points)
    chunks += b"LIST" + struct.pack("<I8sII", 22, b"adtllabl", 9, 3) + b"Take\0\0"
    data = source_path.read_bytes()[8:] + chunks
    source_path.write_bytes(b"RIFF" + struct.pack("<I", len(data)) + data)

    output_path = render_with_cuts(source_path, f"out{suffix}", CUTS)

    untitled_name = "ch0" if suffix in (".mp3", ".aiff") else ""  # FFmpeg shows its ID3 element ID.
    expected_chapters = [(8, untitled_name), (13, "Take")]
    if suffix == ".m4a":  # Its chapters must start at zero.
        expected_chapters.insert(0, (0, ""))
    assert read_demuxed_chapters(output_path) == expected_chapters


def test_render_moves_markers_of_aiff(tmp_path):
    source_path = write_noise_file(tmp_path / "in.aiff")
    data = (
        source_path.read_bytes()[8:] + b"MARK" + struct.pack(">IHHI", 12, 1, 1, 44100) + b"\2Go\0"
    )
    source_path.write_bytes(b"FORM" + struct.pack(">I", len(data)) + data)

    output_path = render_with_cuts(source_path, "out.aiff", CUTS)

    assert b"MARK" + struct.pack(">IHHI", 12, 1, 1, 35280) + b"\2Go\0" in output_path.read_bytes()


def test_render_moves_chapters_of_all_concatenated_files(tmp_path):
    paths = [write_noise_file(tmp_path / "a.m4a", "-b:a", "40k")]
    for name in ("b", "c"):
        chapters = [(0, 1000, f"{name}1"), (1000, 9000, f"{name}2")]  # The second ends too late.
        paths.append(copy_with_chapters(paths[0], tmp_path / f"{name}.mkv", chapters))
    footage = concatenate_files(paths)
    b_start_s, c_start_s = footage.join_times_s
    plan = Plan(footage=footage, cuts=(Cut(0.5, 1.5), Cut(c_start_s, c_start_s + 1.2)))

    api.save(plan, tmp_path / "out.mkv")

    with av.open(str(tmp_path / "out.mkv")) as container:
        chapters = container.chapters()
    assert [chapter["metadata"]["title"] for chapter in chapters] == ["b1", "b2", "c2"]
    starts_s = [float(chapter["start"] * chapter["time_base"]) for chapter in chapters]
    assert starts_s == pytest.approx([b_start_s - 1, b_start_s, c_start_s - 1], abs=0.03)
    assert chapters[1]["end"] == chapters[2]["start"]

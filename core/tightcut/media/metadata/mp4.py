"""The chapter tracks of MP4 and QuickTime files, and the cover art of the latter.

A track refers to its chapter tracks in a `chap` box. A text track has the titles. The links are in
`href` boxes, in the samples of that track or of a second one, which FFmpeg mistakes for titles. A
video track has the images.
"""

import codecs
import struct
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import pairwise
from operator import attrgetter
from typing import IO, NamedTuple

from av.container import InputContainer
from av.stream import Discard, Disposition, Stream

from tightcut.media.metadata.chapter import LINK_KEY, TITLE_KEY, Chapter, TimedImage
from tightcut.media.metadata.iff import truncate_utf8
from tightcut.media.metadata.images import (
    Image,
    ImageCodec,
    convert_image,
    create_blank_image,
    load_image,
)
from tightcut.media.mp4_boxes import FULL_BOX_HEADER, Box, MovieEditor, iter_box_ranges

MAX_LINK_BYTES = 255  # An `href` box stores the length in one byte.
_MAX_TITLE_BYTES = 2**16 - 1
_LINK_LENGTH_OFFSET = 4  # In an `href` box, after the range of characters that it applies to.
_UTF8_ENCODING_BOX = Box(b"encd", (0x100).to_bytes(4))
# The tracks have different time scales, so their samples do not start at exactly the same time.
_START_TOLERANCE_S = 0.05

_SAMPLE_ENTRY_TYPES = {"mjpeg": b"jpeg", "png": b"png "}
# The data reference, the size, the resolution, the frames in a sample, the depth and the palette.
_VISUAL_SAMPLE_ENTRY = struct.Struct(">6xH16xHHII4xH32xHh")
_FIXED_POINT_ONE = 2**16
_RESOLUTION = 72 * _FIXED_POINT_ONE
_COLOR_DEPTH_BITS = 24
_NO_PALETTE = -1
_VIDEO_MEDIA_HEADER = Box(b"vmhd", (1).to_bytes(4) + bytes(8))
_COVER_DATA_TYPES = {"mjpeg": 13, "png": 14}


class _Sample(NamedTuple):
    """The `data` of a sample of a track, which lasts from `start_s` to `end_s` seconds."""

    start_s: float
    end_s: float
    data: bytes


def read_mp4_chapters(
    container: InputContainer, file: IO[bytes], fallback_chapters: list[Chapter]
) -> list[Chapter]:
    """Return the chapters of `file`, which is open as `container`, with their links and images.

    Without a text track, the titles are those of the sorted `fallback_chapters`. Without those
    either, each image is a chapter.
    """
    # FFmpeg presents a text track of chapters as a data stream that it discards.
    text_tracks = [
        list(_iter_samples(stream, file))
        for stream in container.streams.data
        if stream.discard == Discard.all and stream.name == "bin_data"
    ]
    image_samples = sorted(
        sample
        for stream in container.streams.video
        if stream.disposition & Disposition.timed_thumbnails
        for sample in _iter_samples(stream, file)
    )
    link_samples = sorted(
        sample for track in text_tracks for sample in track if _parse_link(sample.data)
    )
    # The text of a track of links is only their labels.
    title_samples = min(text_tracks, key=_has_links, default=[])
    chapters = [
        Chapter(sample.start_s, sample.end_s, {TITLE_KEY: _parse_text(sample.data)})
        for sample in title_samples
    ]
    chapters = chapters or fallback_chapters
    chapters = chapters or [Chapter(sample.start_s, sample.end_s, {}) for sample in image_samples]
    return [_add_link_and_images(chapter, link_samples, image_samples) for chapter in chapters]


def write_chapter_links(editor: MovieEditor, chapters: Sequence[Chapter]) -> None:
    """Add the links of `chapters` to the text track in which FFmpeg has written their titles."""
    timed_data = [(chapter.start_s, _pack_text_sample(chapter)) for chapter in chapters]
    _write_samples(editor, _find_title_track(editor.movie), timed_data, chapters[-1].end_s)


def write_chapter_images(
    editor: MovieEditor, chapters: Sequence[Chapter], cover: Image | None
) -> None:
    """Add a track with the images of `chapters`, whose titles FFmpeg has written.

    The track cannot have gaps, so a chapter without an image shows `cover`, or else black.
    """
    source_codecs = {timed.image.codec for chapter in chapters for timed in chapter.images}
    codec: ImageCodec = "png" if source_codecs == {"png"} else "mjpeg"
    blank_image = create_blank_image(codec)

    def conform_image(image: Image | None) -> Image:
        if image and image.codec != codec:
            image = convert_image(image.data, codec)
        return image or blank_image

    default_image = conform_image(cover)
    timed_images = []
    for chapter in chapters:
        if not chapter.images or chapter.images[0].start_s > chapter.start_s:
            timed_images.append(TimedImage(chapter.start_s, default_image))
        timed_images += [
            TimedImage(start_s, conform_image(image)) for start_s, image in chapter.images
        ]
    largest_image = max((timed.image for timed in timed_images), key=attrgetter("width"))
    track = _add_image_track(editor.movie, largest_image)
    timed_data = [(start_s, image.data) for start_s, image in timed_images]
    _write_samples(editor, track, timed_data, chapters[-1].end_s)


def write_cover_art(editor: MovieEditor, images: Sequence[Image]) -> None:
    """Add `images` as iTunes cover art, which FFmpeg writes to MP4 but not to QuickTime files."""
    # A locale of zero follows the type of the data.
    data_boxes = [
        Box(b"data", struct.pack(">I4x", _COVER_DATA_TYPES[image.codec]) + image.data)
        for image in images
    ]
    item_list = Box(b"ilst", children=[Box(b"covr", children=data_boxes)])
    metadata = Box(b"meta", FULL_BOX_HEADER, [_create_handler(b"mdir", b"appl"), item_list])
    if not any(child.box_type == b"udta" for child in editor.movie.children):
        editor.movie.children.append(Box(b"udta"))
    user_data = next(child for child in editor.movie.children if child.box_type == b"udta")
    user_data.children.append(metadata)


def _iter_samples(stream: Stream, file: IO[bytes]) -> Iterator[_Sample]:
    """Yield the samples of `stream`, which are read from `file`."""
    tick_duration_s = float(stream.time_base or 0)
    entries = [(entry.timestamp, entry.pos, entry.size) for entry in stream.index_entries]
    if not entries:
        return
    start_ticks = [tick for tick, _, _ in entries]
    tick_spans = pairwise([*start_ticks, start_ticks[0] + (stream.duration or 0)])
    for (_, offset, size), (start_tick, end_tick) in zip(entries, tick_spans, strict=True):
        file.seek(offset)
        yield _Sample(start_tick * tick_duration_s, end_tick * tick_duration_s, file.read(size))


def _add_link_and_images(
    chapter: Chapter, link_samples: Sequence[_Sample], image_samples: Sequence[_Sample]
) -> Chapter:
    """Return `chapter` with the first of `link_samples` and all `image_samples` that it shows."""
    links = [_parse_link(sample.data) for sample in _select_samples(link_samples, chapter)]
    images = [
        TimedImage(sample.start_s, image)
        for sample in _select_samples(image_samples, chapter)
        if (image := load_image(sample.data))
    ]
    if images and images[0].start_s < chapter.start_s + _START_TOLERANCE_S:
        images[0] = images[0]._replace(start_s=chapter.start_s)
    tags = chapter.tags | {LINK_KEY: links[0]} if links else chapter.tags
    return chapter._replace(tags=tags, images=tuple(images))


def _select_samples(samples: Sequence[_Sample], chapter: Chapter) -> Sequence[_Sample]:
    """Return those of the sorted `samples` that overlap `chapter`."""
    start_s = chapter.start_s + _START_TOLERANCE_S
    end_s = chapter.end_s - _START_TOLERANCE_S
    start_index = bisect_left(samples, start_s, key=attrgetter("end_s"))
    return samples[start_index : bisect_left(samples, end_s, key=attrgetter("start_s"))]


def _has_links(samples: Sequence[_Sample]) -> bool:
    return any(_parse_link(sample.data) for sample in samples)


def _split_text_sample(data: bytes) -> tuple[bytes, bytes]:
    """Return the encoded text of the sample `data`, and the boxes that follow it."""
    stop_offset = 2 + int.from_bytes(data[:2])
    return data[2:stop_offset], data[stop_offset:]


def _parse_text(data: bytes) -> str:
    """Return the text of the sample `data`."""
    text, _ = _split_text_sample(data)
    is_utf16 = text.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE))
    return text.decode("utf-16" if is_utf16 else "utf-8-sig", "replace").rstrip("\0")


def _parse_link(data: bytes) -> str:
    """Return the URL in the text sample `data`, or an empty string."""
    _, boxes = _split_text_sample(data)
    for box in iter_box_ranges(boxes):
        field = boxes[box.payload_offset + _LINK_LENGTH_OFFSET : box.stop_offset]
        if box.box_type == b"href" and field:
            return field[1 : 1 + field[0]].decode(errors="replace")
    return ""


def _pack_text_sample(chapter: Chapter) -> bytes:
    """Return a sample with the title of `chapter`, all of which is its link if it has one."""
    title = truncate_utf8(chapter.title, _MAX_TITLE_BYTES)
    boxes = [_UTF8_ENCODING_BOX]
    url = chapter.link.encode(errors="replace")
    if 0 < len(url) <= MAX_LINK_BYTES:
        # The last byte is the length of an alternative text.
        fields = struct.pack(">HHB", 0, len(title.decode()), len(url))
        boxes.append(Box(b"href", fields + url + b"\0"))
    return len(title).to_bytes(2) + title + b"".join(box.to_bytes() for box in boxes)


def _write_samples(
    editor: MovieEditor, track: Box, timed_data: Sequence[tuple[float, bytes]], end_s: float
) -> None:
    """Fill `track` up to `end_s` with `timed_data`, pairs of a start in seconds and a sample."""
    time_scale = int.from_bytes(_get_header_field(track.get_descendant(b"mdhd")))
    times_s = [*(start_s for start_s, _ in timed_data), end_s]
    tick_spans = pairwise(round(time_s * time_scale) for time_s in times_s)
    samples = [
        (end_tick - start_tick, data)
        for (start_tick, end_tick), (_, data) in zip(tick_spans, timed_data, strict=True)
    ]
    editor.replace_samples(track, samples)


def _find_title_track(movie: Box) -> Box:
    """Return the first chapter track of `movie`."""
    track_id = movie.get_descendant(b"chap").payload[:4]
    return next(
        track
        for track in movie.iter_descendants(b"trak")
        if _get_header_field(track.get_descendant(b"tkhd")) == track_id
    )


def _add_image_track(movie: Box, image: Image) -> Box:
    """Add a chapter track for samples like `image` to `movie`, and return it.

    It is a copy of the track of titles, and so it has the same duration and is disabled too.
    """
    movie_header = movie.get_descendant(b"mvhd")
    track_id = movie_header.payload[-4:]  # The header ends with the next unused ID.
    movie_header.payload = movie_header.payload[:-4] + (int.from_bytes(track_id) + 1).to_bytes(4)
    title_track = _find_title_track(movie)
    track = deepcopy(title_track)
    for reference in movie.iter_descendants(b"chap"):
        reference.payload += track_id
    movie.children.insert(movie.children.index(title_track) + 1, track)

    header = track.get_descendant(b"tkhd")
    id_offset = _get_header_field_offset(header)
    size = struct.pack(">Hxx Hxx", image.width, image.height)  # Two 16.16 numbers end the header.
    header.payload = (
        header.payload[:id_offset] + track_id + header.payload[id_offset + 4 : -len(size)] + size
    )
    track.get_descendant(b"hdlr").payload = _create_handler(b"vide").payload
    track.get_descendant(b"minf").children[0] = _VIDEO_MEDIA_HEADER
    entry_fields = _VISUAL_SAMPLE_ENTRY.pack(
        1, image.width, image.height, _RESOLUTION, _RESOLUTION, 1, _COLOR_DEPTH_BITS, _NO_PALETTE
    )
    entry = Box(_SAMPLE_ENTRY_TYPES[image.codec], entry_fields)
    track.get_descendant(b"stsd").payload = FULL_BOX_HEADER + (1).to_bytes(4) + entry.to_bytes()
    return track


def _create_handler(handler_type: bytes, manufacturer: bytes = b"") -> Box:
    """Return a handler box of `handler_type`, with an empty name."""
    return Box(b"hdlr", struct.pack(">8x4s4s9x", handler_type, manufacturer))


def _get_header_field(header: Box) -> bytes:
    """Return the track ID of a `tkhd` box, or the time scale of an `mdhd` box."""
    offset = _get_header_field_offset(header)
    return header.payload[offset : offset + 4]


def _get_header_field_offset(header: Box) -> int:
    """Return the offset after the two dates of `header`, which have 64 bits in version 1."""
    return len(FULL_BOX_HEADER) + (16 if header.payload[0] == 1 else 8)

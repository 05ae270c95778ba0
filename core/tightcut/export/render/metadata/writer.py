"""Stores the metadata of a render: through FFmpeg's muxer, or else in the file that it wrote."""

import base64
import struct
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer
from av.stream import Disposition

from tightcut.export.render.containers import ContainerSpec
from tightcut.export.render.metadata.contents import Cover, RenderMetadata
from tightcut.export.render.metadata.tags import add_broadcast_wave_tags
from tightcut.export.render.video_stream import Packet
from tightcut.media.metadata import id3, iff, mp4
from tightcut.media.metadata.chapter import TITLE_KEY, Chapter
from tightcut.media.metadata.images import Image
from tightcut.media.mp4_boxes import edit_movie_box

_CHAPTER_TIME_BASE = Fraction(1, 1000)
_MAX_MP4_FIRST_CHAPTER_SHIFT_S = 0.5
_MIN_ID3_PADDING_BYTES = 10  # FFmpeg writes no less.
_COVER_BITS_PER_PIXEL = 24


class MetadataWriter:
    """Writes the metadata of one render. Call `add_to_output`, and later `finalize_file`.

    Attributes:
        muxer_options: The options that the muxer needs for the metadata.
        has_cover_art: Whether the render has a cover.
        moves_movie_box: Whether `finalize_file` moves the index of an MP4 file to the front. If
            so, the muxer must write it at the end.
    """

    def __init__(self, metadata: RenderMetadata, container: ContainerSpec) -> None:
        """Prepare to write the parts of `metadata` that `container` can hold."""
        self._metadata = metadata
        self._container = container
        self._covers = metadata.covers if container.supports_cover_art else ()
        self._chapters = metadata.chapters if container.chapter_support else ()
        if container.is_mp4:
            self._chapters = _start_chapters_at_zero(self._chapters)
        self._has_links = any(chapter.link for chapter in self._chapters)
        self._has_images = any(chapter.images for chapter in self._chapters)
        self._sample_rate = 0
        self._id3_frames = self._pack_id3_frames()

        self.has_cover_art = bool(self._covers)
        has_quicktime_cover = container.muxer == "mov" and self.has_cover_art
        self.moves_movie_box = container.is_mp4 and (
            self._has_links or self._has_images or has_quicktime_cover
        )
        self.muxer_options: dict[str, str] = {}
        if self._id3_frames and container.muxer != "wav":
            self.muxer_options["id3v2_version"] = str(id3.WRITTEN_VERSION)
            self.muxer_options["metadata_header_padding"] = str(self._id3_padding_size)

    def add_to_output(self, output: OutputContainer) -> list[Packet]:
        """Add what FFmpeg can write to `output`, which has all of its other streams.

        Returns the packets that the caller must mux first.
        """
        muxer = self._container.muxer
        if output.streams.audio:
            self._sample_rate = output.streams.audio[0].cctx.rate
        output.metadata.update(self._metadata.tags)
        if muxer == "wav":
            add_broadcast_wave_tags(output.metadata)
        if muxer == "matroska" and output.streams.subtitles:
            for font in self._metadata.fonts:
                output.add_attachment(font.file_name, font.mime_type, font.data)

        if muxer in ("ogg", "flac"):
            # FFmpeg writes no chapters to FLAC, and in Ogg it writes half of them a second late.
            output.metadata.update(_format_chapter_comments(self._chapters))
        elif muxer not in ("mp3", "aiff", "wav"):
            _set_chapters(output, self._chapters)
        return [packet for cover in self._covers if (packet := self._add_cover(output, cover))]

    def finalize_file(self, path: Path) -> None:
        """Add what FFmpeg cannot write to the file `path`, which the muxer has closed."""
        if self.moves_movie_box:
            self._finalize_mp4_file(path)
        elif self._container.muxer == "wav":
            self._finalize_wav_file(path)
        elif self._id3_frames:
            self._finalize_id3_tag(path)

    @property
    def _id3_padding_size(self) -> int:
        """The number of bytes that the muxer reserves at the end of its ID3 tag."""
        return len(self._id3_frames) + _MIN_ID3_PADDING_BYTES

    def _pack_id3_frames(self) -> bytes:
        """Return the ID3 frames that FFmpeg cannot write, if the container has an ID3 tag."""
        muxer = self._container.muxer
        frames = []
        if muxer in ("aiff", "wav"):
            frames += [
                id3.pack_image_frame(cover.image, id3.FRONT_COVER_TYPE) for cover in self._covers
            ]
        has_tags = any(chapter.tags.keys() - {TITLE_KEY} for chapter in self._chapters)
        # The cue points of a WAV file suffice for titles.
        if muxer in ("mp3", "aiff") or (muxer == "wav" and (has_tags or self._has_images)):
            frames.append(id3.pack_chapter_frames(self._chapters))
        return b"".join(frames)

    def _add_cover(self, output: OutputContainer, cover: Cover) -> Packet | None:
        """Add `cover` to `output`, and return its packet if the format stores it as a stream."""
        image = cover.image
        match self._container.muxer:
            case "matroska":
                output.add_attachment(cover.file_name, image.mime_type, image.data)
            case "ogg":
                comment = base64.b64encode(_pack_flac_image_block(image)).decode()
                output.metadata.setdefault("METADATA_BLOCK_PICTURE", comment)
            case "mp4" | "mp3" | "flac":
                stream = output.add_mux_stream(image.codec, width=image.width, height=image.height)
                stream.metadata.update(cover.tags)
                stream.disposition = Disposition.attached_pic
                packet = av.Packet(image.data)
                packet.stream = stream
                packet.pts = 0
                packet.dts = 0
                packet.is_keyframe = True
                return packet
        return None

    def _finalize_mp4_file(self, path: Path) -> None:
        cover_images = [cover.image for cover in self._covers]
        with edit_movie_box(path) as editor:
            if self._has_links:
                mp4.write_chapter_links(editor, self._chapters)
            if self._has_images:
                mp4.write_chapter_images(editor, self._chapters, next(iter(cover_images), None))
            if cover_images and self._container.muxer == "mov":
                mp4.write_cover_art(editor, cover_images)

    def _finalize_wav_file(self, path: Path) -> None:
        chunks = iff.build_wav_cue_chunks(self._chapters, self._sample_rate)
        if self._id3_frames:
            chunks.append((b"id3 ", id3.pack_id3_tag(self._id3_frames)))
        if chunks:
            with path.open("r+b") as file:
                iff.append_chunks(file, chunks)

    def _finalize_id3_tag(self, path: Path) -> None:
        """Add the frames to the tag of the MP3 or AIFF file `path`, and markers to the latter."""
        with path.open("r+b") as file:
            if self._container.muxer == "aiff":
                iff.append_chunks(
                    file, iff.build_aiff_marker_chunks(self._chapters, self._sample_rate)
                )
                iff.seek_to_chunk(file, b"ID3 ")
            id3.fill_id3_padding(file, self._id3_frames, self._id3_padding_size)


def _start_chapters_at_zero(chapters: Sequence[Chapter]) -> Sequence[Chapter]:
    """Return `chapters`, preceded by an untitled one if they start late.

    The chapter track of an MP4 file starts at zero, which would move the first chapter there.
    """
    if not chapters:
        return chapters
    first_chapter = chapters[0]
    if first_chapter.start_s > _MAX_MP4_FIRST_CHAPTER_SHIFT_S:
        return [Chapter(0, first_chapter.start_s, {}), *chapters]
    images = tuple(
        timed._replace(start_s=0) if timed.start_s == first_chapter.start_s else timed
        for timed in first_chapter.images
    )
    return [first_chapter._replace(start_s=0, images=images), *chapters[1:]]


def _set_chapters(output: OutputContainer, chapters: Sequence[Chapter]) -> None:
    """Give the times and tags of `chapters` to the muxer of `output`."""
    output.set_chapters(
        [
            {
                "id": chapter_id,
                "start": chapter.span_ms[0],
                "end": chapter.span_ms[1],
                "time_base": _CHAPTER_TIME_BASE,
                # The MP4 muxer omits a chapter without this key from its chapter track.
                "metadata": {TITLE_KEY: ""} | chapter.tags,
            }
            for chapter_id, chapter in enumerate(chapters, start=1)
        ]
    )


def _format_chapter_comments(chapters: Sequence[Chapter]) -> dict[str, str]:
    """Return the Vorbis comments that store the starts and tags of `chapters`."""
    comments = {}
    for index, chapter in enumerate(chapters):
        total_minutes, milliseconds = divmod(chapter.span_ms[0], 60_000)
        hours, minutes = divmod(total_minutes, 60)
        prefix = f"CHAPTER{index:03}"
        comments[prefix] = f"{hours:02}:{minutes:02}:{milliseconds / 1000:06.3f}"
        for key, value in chapter.tags.items():
            comments[prefix + ("NAME" if key == TITLE_KEY else key.upper())] = value
    return comments


def _pack_flac_image_block(image: Image) -> bytes:
    """Return `image` as a FLAC picture block, which is how Ogg stores a cover in a comment."""
    header = struct.pack(">II", id3.FRONT_COVER_TYPE, len(image.mime_type))
    # The two zeros are the length of the description and the size of the palette.
    fields = (0, image.width, image.height, _COVER_BITS_PER_PIXEL, 0, len(image.data))
    return header + image.mime_type.encode() + struct.pack(">6I", *fields) + image.data

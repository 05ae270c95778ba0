"""Selects the metadata of a render, and tells the user what it lacks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from av.container import InputContainer
from av.stream import AttachmentStream, Disposition, Stream

from tightcut.export.composition import Composition
from tightcut.export.render.containers import ContainerSpec, get_container_spec
from tightcut.export.render.metadata.chapters import list_output_chapters
from tightcut.export.render.metadata.tags import (
    StreamTags,
    list_omitted_keys,
    list_output_tags,
    read_stream_tags,
)
from tightcut.media.footage_tracks import is_stream_ignored
from tightcut.media.metadata.chapter import LINK_KEY, TITLE_KEY, Chapter
from tightcut.media.metadata.images import Image, load_image
from tightcut.media.metadata.mp4 import MAX_LINK_BYTES
from tightcut.media.metadata.reader import read_file_tags
from tightcut.schema.text_filter import TextFilter
from tightcut.support import progress

# TrueType, OpenType, a collection of them, and WOFF. A declared MIME type is often wrong.
_FONT_SIGNATURES = (b"\0\1\0\0", b"true", b"OTTO", b"ttcf", b"wOFF", b"wOF2")
# Matroska tells the kinds of cover apart by these file names.
_COVER_NAME_PATTERN = re.compile(r"(small_)?cover(_land)?(?=\.)", re.IGNORECASE)
_MAX_LISTED_NAME_COUNT = 5


class Cover(NamedTuple):
    """The cover art `image`, with its `tags` and the `file_name` that it has as an attachment."""

    image: Image
    tags: dict[str, str]
    file_name: str


class Font(NamedTuple):
    """An attached font's `file_name`, `mime_type` and `data`."""

    file_name: str
    mime_type: str
    data: bytes


@dataclass(frozen=True)
class RenderMetadata:
    """What a render stores besides its streams. Its container may hold only a part of it.

    It does not need the source to stay open, whose index takes memory in proportion to its length.

    Attributes:
        text_filter: The filter for the tags of its streams.
        chapters: The chapters, in output time.
        tags: The tags of the file.
        covers: The cover art.
        fonts: The attached fonts, which subtitles may need.
        stream_tags: The tags of the video stream and then of each audio stream.
        may_have_subtitles: Whether the footage must be searched for subtitle tracks.
    """

    text_filter: TextFilter
    chapters: Sequence[Chapter]
    tags: dict[str, str] = field(default_factory=dict)
    covers: Sequence[Cover] = ()
    fonts: Sequence[Font] = ()
    stream_tags: Sequence[StreamTags] = ()
    may_have_subtitles: bool = False


def collect_render_metadata(
    composition: Composition, source: InputContainer, path: Path
) -> RenderMetadata:
    """Return the metadata for the render of `composition` to `path`, and report any that is lost.

    `source` is the open primary media, from which no packet must have been read.
    """
    text_filter = TextFilter(composition.plan)
    chapters = list_output_chapters(composition, source, text_filter)
    if composition.footage.is_sequence:  # It is a new work, so it takes nothing from its files.
        metadata = RenderMetadata(text_filter, chapters)
    else:
        metadata = RenderMetadata(
            text_filter=text_filter,
            chapters=chapters,
            tags=list_output_tags(read_file_tags(source), text_filter),
            covers=list(_iter_covers(source, text_filter)),
            fonts=list(map(_read_font, filter(_is_font, source.streams.attachments))),
            stream_tags=[
                read_stream_tags(source.streams[index], text_filter)
                for index in _list_main_stream_indices(composition)
            ],
            may_have_subtitles=bool(source.streams.subtitles or composition.footage.join_times_s),
        )
        if omissions := ", ".join(_iter_omissions(composition, source, metadata)):
            progress.notify_user(f"Not copied to {path.name}: {omissions}.")
    container = get_container_spec(path)
    if losses := ", ".join(_iter_unsupported_parts(composition, metadata, container)):
        progress.notify_user(f"Left out of {path.name}, as {path.suffix} cannot hold it: {losses}.")
    return metadata


def _is_font(attachment: AttachmentStream) -> bool:
    return attachment.data.startswith(_FONT_SIGNATURES)


def _is_attached_image(stream: Stream | None) -> bool:
    """Return whether `stream` is cover art or a track of chapter images."""
    return bool(stream and stream.disposition & Disposition.attached_pic)


def _is_cover(stream: Stream) -> bool:
    return _is_attached_image(stream) and not stream.disposition & Disposition.timed_thumbnails


def _list_main_stream_indices(composition: Composition) -> list[int]:
    """Return the index in the primary media of each video and audio stream of `composition`."""
    media = composition.primary_media
    source_indices = [stream.index for stream in media.audio_streams]
    if not composition.footage.mix_inputs:
        files = composition.footage.get_source_files()
        source_indices = [
            source_index
            for audio_index, source_index in enumerate(source_indices)
            if not is_stream_ignored(files, audio_index)
        ]
    if composition.video_stream and media.video:
        source_indices.insert(0, media.video.index)
    return source_indices


def _read_font(stream: AttachmentStream) -> Font:
    return Font(stream.name or "font", stream.mimetype or "application/octet-stream", stream.data)


def _iter_covers(source: InputContainer, text_filter: TextFilter) -> Iterator[Cover]:
    """Yield the readable covers of `source`, whose packets a demuxer returns before any other."""
    if not any(map(_is_cover, source.streams.video)):
        return
    for packet in takewhile(lambda packet: _is_attached_image(packet.stream), source.demux()):
        stream = source.streams[packet.stream_index]
        if _is_cover(stream) and (image := load_image(bytes(packet))):
            name_match = _COVER_NAME_PATTERN.match(stream.metadata.get("filename", ""))
            file_name = f"{name_match[0] if name_match else 'cover'}.{image.extension}"
            yield Cover(image, list_output_tags(stream.metadata, text_filter), file_name)


def _iter_omissions(
    composition: Composition, source: InputContainer, metadata: RenderMetadata
) -> Iterator[str]:
    """Yield a description of each kind of content that `source` has and no render would have."""
    video_count = sum(1 for stream in source.streams.video if not _is_attached_image(stream))
    if composition.video_stream and video_count > 1:
        yield "each video track after the first"
    if any(
        media.video and "A53_CC" in media.video.side_data_types
        for media in composition.video_sources
    ):
        yield "the closed captions inside the video"
    if source.chapters() and composition.compute_chapters():
        yield "the recording's own chapters, which the plan's replace"
    if sum(map(_is_cover, source.streams.video)) > len(metadata.covers):
        yield "a cover that cannot be read"
    attachments = [stream for stream in source.streams.attachments if not _is_font(stream)]
    if attachments:
        yield _format_names("attachment", [stream.name or "?" for stream in attachments])
    if keys := list_omitted_keys(read_file_tags(source)):
        yield _format_names("tag", keys)


def _iter_unsupported_parts(
    composition: Composition, metadata: RenderMetadata, container: ContainerSpec
) -> Iterator[str]:
    """Yield a description of the `metadata` of `composition` that `container` cannot hold."""
    video = composition.video_stream
    if video and video.is_immersive and not container.supports_immersive_video:
        yield "the 360° or 3D layout"
    if metadata.covers and not container.supports_cover_art:
        yield "the cover"
    chapters = metadata.chapters
    support = container.chapter_support
    if not support:
        if chapters:
            yield "the chapters"
        return
    links = [chapter.link for chapter in chapters if chapter.link]
    has_long_link = any(len(link.encode(errors="replace")) > MAX_LINK_BYTES for link in links)
    if links and not support.has_links:
        yield "the chapters' links"
    elif container.is_mp4 and has_long_link:
        yield f"chapter links of over {MAX_LINK_BYTES} characters"
    if any(len(chapter.images) > support.max_image_count for chapter in chapters):
        has_images = support.max_image_count > 0
        yield "each picture after a chapter's first" if has_images else "the chapters' pictures"
    keys = {key for chapter in chapters for key in chapter.tags} - {TITLE_KEY, LINK_KEY}
    if keys and not support.has_other_tags:
        yield _format_names("chapter tag", sorted(keys))


def _format_names(noun: str, names: Sequence[str]) -> str:
    """Return a phrase such as `the tags "a", "b"` for `noun` and the first few of `names`."""
    quoted_names = [f'"{name}"' for name in names[:_MAX_LISTED_NAME_COUNT]]
    if len(names) > _MAX_LISTED_NAME_COUNT:
        quoted_names.append("…")
    return f"the {noun}{'s' if len(names) > 1 else ''} {', '.join(quoted_names)}"

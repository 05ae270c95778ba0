"""Reading of the chapters and cue points of a media file of any format."""

import math
import re
from operator import attrgetter

from av.container import InputContainer

from tightcut.errors import FileReadError
from tightcut.media.media_info import MediaInfo
from tightcut.media.metadata.chapter import Chapter
from tightcut.media.metadata.id3 import read_id3_chapters
from tightcut.media.metadata.iff import read_aiff_markers, seek_to_chunk
from tightcut.media.metadata.mp4 import read_mp4_chapters

# A Vorbis comment such as CHAPTER001URL. FFmpeg interprets only the time and the name.
_CHAPTER_COMMENT_PATTERN = re.compile(r"chapter(\d+)([a-z]+)", re.IGNORECASE)


def read_file_tags(container: InputContainer) -> dict[str, str]:
    """Return the tags that describe all of `container`."""
    if container.format.name == "ogg" and container.streams.audio:  # Ogg has them in its stream.
        return container.streams.audio[0].metadata | container.metadata
    return dict(container.metadata)


def read_chapters(media: MediaInfo, container: InputContainer) -> list[Chapter]:
    """Return the chapters of `media`, which is open as `container`, in order of container time.

    A cue point becomes a chapter that lasts until the next one, or else for ever.
    """
    chapters = _convert_demuxed_chapters(container)
    try:
        with media.path.open("rb") as file:
            if media.is_mp4:
                chapters = read_mp4_chapters(container, file, chapters)
            else:
                if seek_to_chunk(file, b"id3 ") is None:
                    file.seek(0)
                chapters = read_id3_chapters(file) or chapters
            if media.container_format == "aiff" and not chapters:
                chapters = read_aiff_markers(file, media.audio_streams[0].sample_rate)
    except OSError as error:
        raise FileReadError(f"Cannot read {media.path}: {error.strerror}.") from error

    chapters.sort(key=attrgetter("start_s"))
    next_starts_s = [*(chapter.start_s for chapter in chapters[1:]), math.inf]
    return [
        chapter if chapter.end_s > chapter.start_s else chapter._replace(end_s=next_start_s)
        for chapter, next_start_s in zip(chapters, next_starts_s, strict=False)
    ]


def _convert_demuxed_chapters(container: InputContainer) -> list[Chapter]:
    """Return the chapters that FFmpeg found in `container`, with their Vorbis comments."""
    comments_by_id: dict[int, dict[str, str]] = {}
    for key, value in read_file_tags(container).items():
        if match := _CHAPTER_COMMENT_PATTERN.fullmatch(key):
            comments_by_id.setdefault(int(match[1]), {})[match[2]] = value
    chapters = []
    for chapter in container.chapters():
        tick_duration_s = chapter["time_base"] or 0
        tags = comments_by_id.get(chapter["id"], {}) | chapter["metadata"]
        chapters.append(
            Chapter(
                start_s=float(chapter["start"] * tick_duration_s),
                end_s=float(chapter["end"] * tick_duration_s),
                tags={key.lower(): value for key, value in tags.items()},
            )
        )
    return sorted(chapters, key=attrgetter("start_s"))

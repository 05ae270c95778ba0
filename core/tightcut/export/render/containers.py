"""The container formats that can be rendered. The command line imports this, so keep it light."""

import math
from pathlib import Path
from typing import NamedTuple


class ChapterSupport(NamedTuple):
    """What a chapter of one container format can have besides its time and its title.

    Attributes:
        has_links: Whether it can have a URL.
        has_other_tags: Whether it can have other text, such as a subtitle or an artist.
        max_image_count: The number of images that it can show, one after another.
    """

    has_links: bool = False
    has_other_tags: bool = False
    max_image_count: float = 0


_MP4_CHAPTERS = ChapterSupport(has_links=True, max_image_count=math.inf)
_ID3_CHAPTERS = ChapterSupport(has_links=True, has_other_tags=True, max_image_count=1)
_TEXT_CHAPTERS = ChapterSupport(has_links=True, has_other_tags=True)
_CHAPTER_SUPPORT_BY_MUXER = {
    **dict.fromkeys(("mp4", "mov"), _MP4_CHAPTERS),
    **dict.fromkeys(("mp3", "aiff", "wav"), _ID3_CHAPTERS),
    **dict.fromkeys(("matroska", "ogg", "flac"), _TEXT_CHAPTERS),
    "webm": ChapterSupport(),
}


class ContainerSpec(NamedTuple):
    """What one container format can hold. Each tuple of codecs starts with the default.

    Attributes:
        muxer: The name of FFmpeg's muxer.
        video_codecs: Empty for an audio-only format.
        audio_codecs: "pcm" stands for every uncompressed sample format.
        supports_multiple_audio_tracks: If False, a render mixes all audio into one track.
        supports_cover_art: Whether the source's cover image is copied.
        subtitle_codecs: Empty if the format cannot hold subtitles.
        alpha_codecs: The video codecs that keep an alpha channel in this format.
    """

    muxer: str
    video_codecs: tuple[str, ...]
    audio_codecs: tuple[str, ...]
    supports_multiple_audio_tracks: bool = False
    supports_cover_art: bool = False
    subtitle_codecs: tuple[str, ...] = ()
    alpha_codecs: tuple[str, ...] = ()

    @property
    def is_mp4(self) -> bool:
        """Whether the format belongs to the MP4 and QuickTime family."""
        return self.muxer in ("mp4", "mov")

    @property
    def supports_immersive_video(self) -> bool:
        """Whether the format can declare that its video is 360-degree or stereoscopic."""
        return self.is_mp4 or self.muxer in ("matroska", "webm")

    @property
    def chapter_support(self) -> ChapterSupport | None:
        """What the format's chapters can have, or None if it has no chapters."""
        return _CHAPTER_SUPPORT_BY_MUXER.get(self.muxer)


_MP4_SPEC = ContainerSpec(
    "mp4",
    ("h264", "hevc", "av1", "vp9"),
    ("aac", "alac", "ac3", "eac3"),
    supports_multiple_audio_tracks=True,
    supports_cover_art=True,
    subtitle_codecs=("mov_text",),
)
_TRANSPORT_STREAM_SPEC = ContainerSpec(
    "mpegts", ("h264", "hevc"), ("aac", "ac3", "eac3"), supports_multiple_audio_tracks=True
)
CONTAINER_SPECS = {
    ".mp4": _MP4_SPEC,
    ".m4v": _MP4_SPEC,
    ".mov": ContainerSpec(
        "mov",
        ("h264", "hevc", "prores"),
        ("aac", "pcm", "alac", "ac3"),
        supports_multiple_audio_tracks=True,
        supports_cover_art=True,
        subtitle_codecs=("mov_text",),
        alpha_codecs=("prores",),
    ),
    ".mkv": ContainerSpec(
        "matroska",
        ("h264", "hevc", "av1", "vp9", "prores"),
        ("aac", "pcm", "flac", "alac", "opus", "ac3", "eac3"),
        supports_multiple_audio_tracks=True,
        supports_cover_art=True,
        subtitle_codecs=("subrip", "ass", "webvtt"),
        alpha_codecs=("vp9", "prores"),
    ),
    ".webm": ContainerSpec(
        "webm",
        ("vp9", "av1"),
        ("opus",),
        supports_multiple_audio_tracks=True,
        subtitle_codecs=("webvtt",),
        alpha_codecs=("vp9",),
    ),
    # AVI cannot store an encoder's delay, so compressed audio would play late.
    ".avi": ContainerSpec("avi", ("h264",), ("pcm",), supports_multiple_audio_tracks=True),
    ".ts": _TRANSPORT_STREAM_SPEC,
    ".mts": _TRANSPORT_STREAM_SPEC,
    ".wav": ContainerSpec("wav", (), ("pcm",), supports_cover_art=True),
    ".aiff": ContainerSpec("aiff", (), ("pcm",), supports_cover_art=True),
    ".flac": ContainerSpec("flac", (), ("flac",), supports_cover_art=True),
    ".mp3": ContainerSpec("mp3", (), ("mp3",), supports_cover_art=True),
    ".m4a": ContainerSpec(
        "mp4", (), ("aac", "alac"), supports_multiple_audio_tracks=True, supports_cover_art=True
    ),
    ".aac": ContainerSpec("adts", (), ("aac",)),
    ".opus": ContainerSpec("ogg", (), ("opus",), supports_cover_art=True),
    ".ogg": ContainerSpec("ogg", (), ("opus", "flac"), supports_cover_art=True),
}


def get_container_spec(path: Path) -> ContainerSpec:
    """Return the format that the extension of `path` names."""
    return CONTAINER_SPECS[path.suffix.lower()]

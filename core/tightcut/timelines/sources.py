"""Media files as editing programs see them: their frame rates, timecodes, channels and URLs."""

import re
from collections.abc import Container
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import Self
from urllib.parse import quote, unquote

import opentimelineio as otio

from tightcut.errors import TightcutError
from tightcut.media.media_info import MediaInfo
from tightcut.media.probe import open_container, probe_media
from tightcut.media.timecode_track import read_timecode_track
from tightcut.schema.frame_times import AUDIO_ONLY_FRAME_RATE, compute_frame_range
from tightcut.timelines.model import (
    DEFAULT_SAMPLE_RATE_HZ,
    ChannelId,
    SequenceFormat,
    create_time_range,
)
from tightcut.timelines.timecode import TimecodeFormat, normalize_frame_rate

_MIN_SEQUENCE_SAMPLE_RATE_HZ = 32_000
_WINDOWS_PATH_PATTERN = re.compile(r"[A-Za-z]:[\\/]|\\\\")  # A drive letter, or a UNC prefix.
_FILE_URL_PATTERN = re.compile(
    r"file:(?://(?P<host>[^/\\]*))?(?P<path>.*)", re.IGNORECASE | re.DOTALL
)


@dataclass(frozen=True)
class SourceFile:
    """A media file, measured in the frames that an editing program counts.

    Attributes:
        media: The file's path and streams.
        timecode_format: The file's normalized frame rate and drop-frame mode.
        timecode_start_frame: The embedded timecode of the first frame, as a frame index.
        frame_count: The duration in frames at `frame_rate`, at least 1.
    """

    media: MediaInfo
    timecode_format: TimecodeFormat
    timecode_start_frame: int
    frame_count: int

    @classmethod
    def from_path(cls, path: Path, sequence_rate: Fraction = AUDIO_ONLY_FRAME_RATE) -> Self:
        """Probe the file `path`. One without video counts frames at `sequence_rate`."""
        media = probe_media(path)
        frame_rate = normalize_frame_rate(media.video.frame_rate) if media.video else sequence_rate
        timecode_format, start_frame = _read_start_timecode(path, media, frame_rate)
        frame_count = max(1, len(compute_frame_range(0, media.duration_s, frame_rate)))
        return cls(media, timecode_format, start_frame, frame_count)

    @classmethod
    def from_path_if_playable(cls, path: Path, sequence_rate: Fraction) -> Self | None:
        """Return `from_path(path, sequence_rate)`, or None if tightcut cannot play the file.

        That is so for a still image, a missing file, and one that only the editor can decode.
        """
        try:
            source_file = cls.from_path(path, sequence_rate)
        except TightcutError:
            return None
        is_still = not source_file.media.audio_streams and source_file.frame_count == 1
        return None if is_still else source_file

    @property
    def frame_rate(self) -> Fraction:
        """The normalized frames per second."""
        return self.timecode_format.frame_rate

    @cached_property
    def final_cut_start_frame(self) -> int:
        """The `timecode_start_frame` that Final Cut sees.

        In an MP4 file it reads only a timecode track, and not Sony's own metadata.
        """
        is_mp4_with_timecode = self.timecode_start_frame != 0 and self.media.is_mp4
        if is_mp4_with_timecode and not read_timecode_track(self.media.path):
            return 0
        return self.timecode_start_frame

    @property
    def sequence_format(self) -> SequenceFormat:
        """The settings of a sequence that matches the file, with its rotation applied."""
        audio_streams = self.media.audio_streams
        sample_rate = DEFAULT_SAMPLE_RATE_HZ
        if audio_streams and audio_streams[0].sample_rate >= _MIN_SEQUENCE_SAMPLE_RATE_HZ:
            sample_rate = audio_streams[0].sample_rate
        video = self.media.video
        if video is None:
            return SequenceFormat(str(self.frame_rate), sample_rate=sample_rate)
        width, height = video.get_frame_size(apply_rotation=True)
        return SequenceFormat(
            frame_rate=str(self.frame_rate),
            drop_frame=self.timecode_format.is_drop_frame,
            width=width,
            height=height,
            pixel_aspect=str(video.get_pixel_aspect_ratio(apply_rotation=True)),
            sample_rate=sample_rate,
        )

    @property
    def channels(self) -> list[ChannelId]:
        """All channels of all audio streams, in order."""
        return [
            (stream_index, channel_index)
            for stream_index, stream in enumerate(self.media.audio_streams)
            for channel_index in range(stream.channel_count)
        ]

    def group_channels_by_track(
        self, stream_index: int, ignored_channels: Container[ChannelId] = ()
    ) -> list[list[ChannelId]]:
        """Return the channels of each timeline track that the audio stream `stream_index` needs.

        A stereo stream needs one track. Any other needs a mono track for each channel. The
        `ignored_channels` are on no track.
        """
        channels = [channel for channel in self.channels if channel[0] == stream_index]
        played_channels = [channel for channel in channels if channel not in ignored_channels]
        if len(played_channels) == len(channels) == 2:
            return [channels]
        return [[channel] for channel in played_channels]

    def create_media_reference(self) -> otio.schema.ExternalReference:
        """Return a reference to the whole file, whose range starts at the file's timecode."""
        available_range = create_time_range(
            self.timecode_start_frame, self.frame_count, float(self.frame_rate)
        )
        reference = otio.schema.ExternalReference(str(self.media.path), available_range)
        reference.name = self.media.path.name
        return reference


def parse_pure_path(path: str) -> PurePath:
    """Return `path` as a Windows or a POSIX path, whichever it is, on any operating system."""
    return PureWindowsPath(path) if _WINDOWS_PATH_PATTERN.match(path) else PurePosixPath(path)


def format_file_url(path: str) -> str:
    """Return the file URL of the Windows or POSIX `path`. A relative path is only quoted."""
    pure_path = parse_pure_path(path)
    if not pure_path.is_absolute():
        return quote(path)
    posix_path = pure_path.as_posix()
    if pure_path.drive.endswith(":"):
        return f"file:///{pure_path.drive}{quote(posix_path[2:])}"
    if pure_path.drive:  # A UNC path, which already starts with "//server".
        return f"file:{quote(posix_path)}"
    return f"file://{quote(posix_path)}"


def format_premiere_url(path: str) -> str:
    """Return the URL of `path` as Premiere writes it, such as file://localhost/D%3a/media/a.mov."""
    url = re.sub(r"^file:///([A-Za-z]):", r"file:///\1%3a", format_file_url(path))
    return url.replace("file:///", "file://localhost/", 1)


def parse_file_url(url: str) -> str:
    """Return the path that the file `url` names. A plain path, as Resolve writes, is unchanged."""
    match = _FILE_URL_PATTERN.fullmatch(url)
    if not match:
        return url
    host = unquote(match["host"] or "")
    path = unquote(match["path"])
    if host.endswith(":"):  # A drive letter, as in file://C:/media/a.mov.
        path = host + path
    elif host.lower() not in ("", "localhost"):
        path = f"//{host}{path}"
    path = re.sub(r"^/(?=[A-Za-z]:)", "", path)
    if _WINDOWS_PATH_PATTERN.match(path) or path.startswith("//"):
        return str(PureWindowsPath(path))
    return path


def _read_start_timecode(
    path: Path, media: MediaInfo, frame_rate: Fraction
) -> tuple[TimecodeFormat, int]:
    """Return the timecode format of `media` at `path`, and its start frame at `frame_rate`."""
    timecode_format, start_frame = TimecodeFormat.parse_timecode(media.timecode, frame_rate)
    if not media.video:
        # The timecode in a field recorder's WAV file is the number of samples since midnight.
        with open_container(path) as container:
            time_reference = container.metadata.get("time_reference", "")
        if time_reference.isdecimal():
            start_frame = int(time_reference) * frame_rate // media.audio_streams[0].sample_rate
    elif media.is_mp4 and (track := read_timecode_track(path)):
        # At a high frame rate, the track counts at a half or a quarter of the video's rate.
        start_frame = track.start_frame * round(frame_rate) // max(1, round(track.frame_rate))
        timecode_format = TimecodeFormat.from_frame_rate(frame_rate, track.is_drop_frame)
    return timecode_format, start_frame

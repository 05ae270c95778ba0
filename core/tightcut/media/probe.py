"""Opening of media files, and probing of their streams' properties."""

import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from functools import cache, lru_cache
from pathlib import Path
from stat import S_ISREG

import av
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream
from av.video.reformatter import ColorRange

from tightcut.errors import FileReadError, InvalidMediaError, LimitExceededError
from tightcut.media.frame_rate import estimate_nominal_frame_rate
from tightcut.media.media_info import (
    ALPHA_DECODERS,
    IMMERSIVE_SIDE_DATA_TYPES,
    AudioStreamInfo,
    MediaInfo,
    VideoStreamInfo,
)
from tightcut.media.timestamps import (
    collect_frame_intervals,
    has_presentation_timestamps,
    read_stream_start,
)
from tightcut.media.truncation import require_complete_file

MAX_DURATION_HOURS = 24
MAX_MEDIA_DURATION_S = MAX_DURATION_HOURS * 3600
# FFmpeg decodes some frames when it opens a file. With these options, it reads only the header.
SKIP_PROBE_OPTIONS = {"probesize": "32", "codec_whitelist": "none"}
_HDR_TRANSFERS = (16, 18)  # PQ and HLG in ITU-T H.273.
_BOTTOM_FIELD_FIRST_ORDERS = (3, 5)  # FFmpeg's AV_FIELD_BB and AV_FIELD_BT.
_MIN_START_OFFSET_S = 0.2  # Less audio than this before the first frame is only codec delay.
# These formats refer to other files or to URLs. A user's file must contain its own media.
_PLAYLIST_FORMATS = {"concat", "dash", "hls", "imf", "sdp"}


def probe_media(path: Path) -> MediaInfo:
    """Return the properties of the media file `path`. They are cached until the file changes.

    Raises:
        FileReadError: If the file cannot be opened.
        InvalidMediaError: If the file is not media, or is empty, truncated or undecodable.
        LimitExceededError: If the file is a video of more than MAX_DURATION_HOURS hours.
    """
    return _probe_file(path.absolute(), get_file_signature(path))


def get_file_signature(path: Path) -> tuple[int, int]:
    """Return a value that changes whenever the file `path` does.

    Raises:
        FileReadError: If `path` does not exist, or is not a regular file.
        InvalidMediaError: If the file is empty.
    """
    try:
        status = path.stat()
    except OSError as error:
        raise FileReadError(f"Cannot read {path}: {error.strerror}.") from error
    if not S_ISREG(status.st_mode):
        raise FileReadError(f"Cannot read {path}: it is not an ordinary file.")
    if status.st_size == 0:
        raise InvalidMediaError(f"{path} is empty.")
    return status.st_mtime_ns, status.st_size


@contextmanager
def open_container(path: Path, **options: str) -> Iterator[InputContainer]:
    """Open the file `path` for reading, with FFmpeg's demuxer `options`.

    Any FFmpeg error in the `with` block becomes a FileReadError or an InvalidMediaError.
    """
    container_options = {"format_whitelist": _get_allowed_formats(), **options}
    is_header_parsed = False
    try:
        # FFmpeg would take the part of a relative path before a colon for a protocol.
        with av.open(str(path.absolute()), container_options=container_options) as container:
            is_header_parsed = True
            yield container
    except av.FFmpegError as error:
        # A demuxer can also report an incomplete header as an I/O error, as Matroska's does.
        if isinstance(error, OSError) and (is_header_parsed or not _is_readable(path)):
            raise FileReadError(f"Cannot read {path}: {error.strerror}.") from error
        raise InvalidMediaError(
            f"{path} is damaged, incomplete or not a media file: {error.strerror}."
        ) from error


@contextmanager
def open_demuxer(
    media: MediaInfo,
    stream_index: int | None = None,
    options: Mapping[str, str] | None = None,
    *,
    is_probed: bool = False,
) -> Iterator[InputContainer]:
    """Open `media` to read its packets, or only those of the stream at `stream_index`.

    Unless `is_probed`, this is faster than `open_container`, because it does not probe a file with
    a complete header. `options` are further options for FFmpeg's demuxer.
    """
    probe_options = SKIP_PROBE_OPTIONS if media.is_indexed and not is_probed else {}
    with open_container(media.path, **probe_options, **(options or {})) as container:
        for stream in container.streams:
            if stream_index is not None and stream.index != stream_index:
                stream.discard = Discard.all
        yield container


def create_duration_limit_error(path: Path) -> LimitExceededError:
    """Return the error for the file `path`, which is longer than MAX_DURATION_HOURS hours."""
    return LimitExceededError(
        f"{path} is over {MAX_DURATION_HOURS} hours long.", hint="Split it first."
    )


def to_fraction(ratio: av.AVRational) -> Fraction:
    """Convert `ratio`, whose terms are limited to 32 bits. An unknown ratio becomes 0."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(0)


def get_codec_name(stream: Stream) -> str:
    """Return the name of the codec of `stream`, or an empty string if FFmpeg cannot decode it."""
    return stream.cctx.codec.canonical_name if stream.cctx else ""


def _is_readable(path: Path) -> bool:
    """Return whether the operating system can read the start of the file `path`."""
    try:
        with path.open("rb") as file:
            file.read(1)
    except OSError:
        return False
    return True


@cache
def _get_allowed_formats() -> str:
    return ",".join(av.formats_available - _PLAYLIST_FORMATS)


@lru_cache(maxsize=1024)
def _probe_file(path: Path, _file_signature: object) -> MediaInfo:
    """Read the properties of the file `path`. `_file_signature` is only part of the cache key."""
    with open_container(path) as container:
        require_complete_file(path, container)
        video_streams = [
            stream
            for stream in container.streams.video
            if not stream.disposition & Disposition.attached_pic
        ]
        audio_streams = [
            stream for stream in container.streams.audio if stream.cctx and stream.cctx.rate
        ]
        if not video_streams and not audio_streams:
            raise InvalidMediaError(f"{path} has neither video nor audio.")
        main_stream = video_streams[0] if video_streams else audio_streams[0]
        if not main_stream.cctx:
            raise InvalidMediaError(
                f"{path} is in a codec that FFmpeg cannot decode.", hint="Convert it."
            )

        time_base = to_fraction(main_stream.time_base)
        if main_stream.duration:
            duration_s = float(main_stream.duration * time_base)
        else:
            duration_s = (container.duration or 0) / av.time_base
        # Audio that was written to a pipe has a placeholder here, so the packet scan checks it.
        if video_streams and duration_s > MAX_MEDIA_DURATION_S:
            raise create_duration_limit_error(path)

        first_frame, timestamps = read_stream_start(path, container, main_stream)
        start_pts = first_frame.pts if has_presentation_timestamps(container) else timestamps[0]
        if start_pts is None:
            raise InvalidMediaError(
                f"{path} has no timestamps.", hint="Copy it into an MP4 or MKV."
            )
        start_s = start_pts * time_base
        video = None
        start_offset_s = Fraction(0)
        if isinstance(first_frame, av.VideoFrame):
            video = _create_video_stream_info(path, video_streams[0], first_frame, timestamps)
            start_offset_s = _compute_start_offset(
                start_s, audio_streams, video.frame_rate, time_base
            )
        return MediaInfo(
            path=path,
            video=video,
            audio_streams=tuple(map(_create_audio_stream_info, audio_streams)),
            origin_s=start_s - start_offset_s,
            duration_s=duration_s + float(start_offset_s),
            timecode=_find_timecode(container),
            container_format=container.format.name,
            start_offset_s=start_offset_s,
        )


def _compute_start_offset(
    video_start_s: Fraction,
    audio_streams: list[av.AudioStream],
    frame_rate: Fraction,
    time_base: Fraction,
) -> Fraction:
    """Return the seconds by which the earliest of `audio_streams` precedes `video_start_s`.

    The first frame is repeated for that long, so the result is rounded to whole frames at
    `frame_rate`, and then to ticks of `time_base` seconds.
    """
    audio_start_times_s = [
        stream.start_time * stream.time_base
        for stream in audio_streams
        if stream.start_time is not None and stream.time_base
    ]
    offset_s = video_start_s - min(audio_start_times_s, default=video_start_s)
    if not _MIN_START_OFFSET_S < offset_s < MAX_MEDIA_DURATION_S:
        return Fraction(0)
    frame_count = round(offset_s * frame_rate)
    return round(frame_count / frame_rate / time_base) * time_base


def _find_timecode(container: InputContainer) -> str | None:
    """Return the first timecode tag of any stream of `container`, or else that of the file."""
    for metadata in (*(stream.metadata for stream in container.streams), container.metadata):
        for key, value in metadata.items():
            if key.lower() == "timecode":
                return value
    return None


def _create_video_stream_info(
    path: Path, stream: av.VideoStream, frame: av.VideoFrame, first_timestamps: list[int]
) -> VideoStreamInfo:
    """Describe `stream` of the file `path`, given its first `frame` and `first_timestamps`."""
    frame_rate = estimate_nominal_frame_rate(
        collect_frame_intervals(stream, first_timestamps),
        time_base=to_fraction(stream.time_base),
        declared_rate=to_fraction(stream.guessed_rate),
    )
    display_matrix = frame.side_data.get("DISPLAYMATRIX")
    side_data_types = frozenset(side_data_type.name for side_data_type in frame.side_data)
    if stream.disposition & Disposition.multilayer:  # Only one view of spatial video is decoded.
        side_data_types -= IMMERSIVE_SIDE_DATA_TYPES
    return VideoStreamInfo(
        index=stream.index,
        codec=get_codec_name(stream),
        width=frame.width,
        height=frame.height,
        rotation_degrees=round(frame.rotation / 90) * 90 % 360,
        pixel_aspect_ratio=to_fraction(stream.sample_aspect_ratio) or Fraction(1),
        pixel_format="yuva420p" if _has_alpha_bitstream(path, stream) else frame.format.name,
        frame_rate=frame_rate,
        is_interlaced=frame.interlaced_frame,
        is_hdr=frame.color_trc in _HDR_TRANSFERS,
        is_full_range=frame.color_range == ColorRange.JPEG,
        profile=stream.profile or "",
        display_matrix=tuple(memoryview(display_matrix).cast("i")) if display_matrix else None,
        color_description=(frame.color_primaries, frame.color_trc, frame.colorspace),
        is_bottom_field_first=stream.cctx.field_order in _BOTTOM_FIELD_FIRST_ORDERS,
        chroma_location=stream.cctx.chroma_sample_location,
        crop_margins_px=_get_crop_margins(stream),
        side_data_types=side_data_types,
    )


def _has_alpha_bitstream(path: Path, stream: av.VideoStream) -> bool:
    """Return whether `stream` of the file `path` is VP8 or VP9 with an alpha channel.

    Its tag does not suffice, because browsers set that in recordings that have none.
    """
    has_tag = "alpha_mode" in map(str.lower, stream.metadata)
    if not has_tag or get_codec_name(stream) not in ALPHA_DECODERS:
        return False
    with open_container(path, **SKIP_PROBE_OPTIONS) as container:
        first_packet = next(container.demux(container.streams[stream.index]))
        return first_packet.has_sidedata("matroska_block_additional")


def _get_crop_margins(stream: av.VideoStream) -> tuple[int, int, int, int]:
    """Return the container's crop of `stream`, as `VideoStreamInfo.crop_margins_px` lists it."""
    data = stream.cctx.coded_side_data.get("frame_cropping")
    top, bottom, left, right = struct.unpack_from("<4I", data) if data else (0, 0, 0, 0)
    return top, right, bottom, left


def _create_audio_stream_info(stream: av.AudioStream) -> AudioStreamInfo:
    codec = get_codec_name(stream)
    context = stream.cctx
    bit_depth = 16
    if context.format and context.format.bits > 16 and context.codec.lossless:
        bit_depth = 32 if codec.startswith("pcm_s32") else 24
    return AudioStreamInfo(
        index=stream.index,
        codec=codec,
        sample_rate=context.rate,
        channel_count=context.channels,
        layout=context.layout.name,
        bit_depth=bit_depth,
        bit_rate=context.bit_rate or 0,
    )

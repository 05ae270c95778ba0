"""Selects the format in which joined files play: the best among them.

The footage that plays longest sets the shape and the dynamic range, since changing those improves
nothing. The size, frame rate and bit depth are the highest that a significant part of the footage
has, and the audio format is the highest of any file.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from tightcut.errors import InvalidMediaError
from tightcut.media.conform import ASPECT_RATIO_TOLERANCE
from tightcut.media.media_info import AudioStreamInfo, MediaInfo, VideoStreamInfo

# Less of the duration than this, such as a logo in 4K, does not raise the video format. All other
# frames would have to be encoded again, and would gain nothing.
_MIN_SIGNIFICANT_DURATION_RATIO = 0.05
_MAX_EQUAL_RATE_RATIO = 1.01  # 30 frames per second are no better than 29.97.


def select_rate_reference(media_files: Sequence[MediaInfo]) -> int:
    """Return the index of the one of `media_files` whose frame rate, or sample rate, they get."""
    if not media_files[0].video:
        sample_rates = [media.audio_streams[0].sample_rate for media in media_files]
        return sample_rates.index(max(sample_rates))
    videos = [_get_video(media) for media in media_files]
    base_video = _select_base_video(media_files)
    best_rate = _select_best_video(media_files, lambda video: video.frame_rate).frame_rate
    # Repeating interlaced frames would disorder their fields.
    if base_video.is_interlaced or best_rate <= _MAX_EQUAL_RATE_RATIO * base_video.frame_rate:
        return videos.index(base_video)
    return [video.frame_rate for video in videos].index(best_rate)


def select_video_format(media_files: Sequence[MediaInfo], rate_index: int) -> VideoStreamInfo:
    """Return the format of the videos `media_files` at the rate of the one at `rate_index`."""
    base_video = _select_base_video(media_files)
    frame_rate = _get_video(media_files[rate_index]).frame_rate
    largest_video = _select_best_video(
        media_files, lambda video: _count_pixels(video) if _has_same_shape(video, base_video) else 0
    )
    is_larger = _count_pixels(largest_video) > _count_pixels(base_video)
    if not (is_larger and _has_same_shape(largest_video, base_video)):
        return replace(base_video, frame_rate=frame_rate)
    is_transposed = (largest_video.rotation_degrees - base_video.rotation_degrees) % 180 != 0
    oriented_video = replace(largest_video, rotation_degrees=90 if is_transposed else 0)
    width, height = oriented_video.get_frame_size(apply_rotation=True)
    return replace(
        base_video,
        width=width,
        height=height,
        pixel_aspect_ratio=oriented_video.get_pixel_aspect_ratio(apply_rotation=True),
        frame_rate=frame_rate,
        crop_margins_px=largest_video.crop_margins_px,
    )


def select_audio_formats(media_files: Sequence[MediaInfo]) -> list[AudioStreamInfo]:
    """Return, for each audio stream, the best of each property among `media_files`."""
    formats = []
    longest_first = sorted(media_files, key=lambda media: -media.duration_s)
    for stream_index in range(max(len(media.audio_streams) for media in media_files)):
        streams = [
            media.audio_streams[stream_index]
            for media in longest_first
            if stream_index < len(media.audio_streams)
        ]
        widest_stream = max(streams, key=lambda stream: stream.channel_count)
        channel_bit_rate = max(stream.bit_rate / stream.channel_count for stream in streams)
        formats.append(
            replace(
                max(streams, key=lambda stream: stream.bit_depth),  # Its codec can hold that depth.
                sample_rate=max(stream.sample_rate for stream in streams),
                channel_count=widest_stream.channel_count,
                layout=widest_stream.layout,
                bit_rate=round(channel_bit_rate * widest_stream.channel_count),
            )
        )
    return formats


def describe_video_conversion(
    media_files: Sequence[MediaInfo], target: VideoStreamInfo
) -> list[str]:
    """Return the summary's notes on the conversion of the videos `media_files` to `target`."""
    videos = [_get_video(media) for media in media_files]
    notes = []
    if len({(video.get_frame_size(apply_rotation=True), video.frame_rate) for video in videos}) > 1:
        width, height = target.get_frame_size(apply_rotation=True)
        frame_rate = round(float(target.frame_rate), 3)
        notes.append(f"The files differ, and all play at {width}x{height}, {frame_rate:g} fps.")
    names_by_loss: dict[str, list[str]] = {}
    for media, video in zip(media_files, videos, strict=True):
        for loss in _iter_losses(video, target):
            names_by_loss.setdefault(loss, []).append(media.path.name)
    return notes + [f"{loss}: {', '.join(names)}." for loss, names in names_by_loss.items()]


def _iter_losses(video: VideoStreamInfo, target: VideoStreamInfo) -> Iterator[str]:
    """Yield a description of each thing that `video` loses in the format `target`."""
    if not _has_same_shape(video, target):
        yield "Fitted between black borders"
    elif _count_pixels(video) > _count_pixels(target):
        width, height = video.get_frame_size(apply_rotation=True)
        yield f"Reduced from {width}x{height}"
    if video.frame_rate > _MAX_EQUAL_RATE_RATIO * target.frame_rate:
        yield f"Reduced from {round(float(video.frame_rate), 3):g} fps"
    if video.is_hdr and not target.is_hdr:
        yield "Reduced from HDR to SDR"
    elif video.bit_depth > target.bit_depth:
        yield f"Reduced from {video.bit_depth} to {target.bit_depth} bits"


def _select_base_video(media_files: Sequence[MediaInfo]) -> VideoStreamInfo:
    """Return the one of the videos `media_files` whose codec, colors and shape they all get."""
    ratios_by_kind = _compute_duration_ratios(media_files, _get_shape_and_dynamic_range)
    main_kind = max(ratios_by_kind, key=ratios_by_kind.__getitem__)
    main_files = [
        media
        for media in media_files
        if _get_shape_and_dynamic_range(_get_video(media)) == main_kind
    ]
    ratios_by_format = _compute_duration_ratios(main_files, lambda video: video)
    return _select_best_video(
        main_files, lambda video: (video.bit_depth, _count_pixels(video), ratios_by_format[video])
    )


def _select_best_video(
    media_files: Sequence[MediaInfo], get_quality: Callable[[VideoStreamInfo], Any]
) -> VideoStreamInfo:
    """Return the best video by `get_quality` that a significant part of `media_files` matches.

    A video matches one that is no better than itself.
    """
    ratios_by_format = _compute_duration_ratios(media_files, lambda video: video)
    videos = sorted(ratios_by_format, key=get_quality, reverse=True)
    cumulative_ratios = list(accumulate(ratios_by_format[video] for video in videos))
    return videos[
        bisect_left(cumulative_ratios, _MIN_SIGNIFICANT_DURATION_RATIO, hi=len(videos) - 1)
    ]


def _compute_duration_ratios[K: Hashable](
    media_files: Sequence[MediaInfo], get_key: Callable[[VideoStreamInfo], K]
) -> dict[K, float]:
    """Return the ratio of the total duration of `media_files` that has each `get_key(video)`."""
    total_duration_s = sum(media.duration_s for media in media_files) or 1
    ratios: dict[K, float] = defaultdict(float)
    for media in media_files:
        ratios[get_key(_get_video(media))] += media.duration_s / total_duration_s
    return ratios


def _get_shape_and_dynamic_range(video: VideoStreamInfo) -> tuple[float, bool]:
    return round(float(video.get_display_aspect_ratio(apply_rotation=True)), 1), video.is_hdr


def _has_same_shape(video: VideoStreamInfo, other: VideoStreamInfo) -> bool:
    """Return whether `video` fills the frame of `other` without borders."""
    aspect_ratio = video.get_display_aspect_ratio(apply_rotation=True)
    other_aspect_ratio = other.get_display_aspect_ratio(apply_rotation=True)
    return abs(aspect_ratio / other_aspect_ratio - 1) <= ASPECT_RATIO_TOLERANCE


def _count_pixels(video: VideoStreamInfo) -> int:
    return video.width * video.height


def _get_video(media: MediaInfo) -> VideoStreamInfo:
    if media.video is None:
        raise InvalidMediaError(f"{media.path} has no video, so it cannot be joined to a video.")
    return media.video

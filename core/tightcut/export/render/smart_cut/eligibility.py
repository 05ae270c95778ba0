"""Decides whether a composition's video can be smart cut into a container, and if not, why."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from tightcut.export.composition import Composition
from tightcut.export.render.containers import get_container_spec
from tightcut.export.render.smart_cut.codec_adapter import SmartCutUnsupportedError
from tightcut.media.media_info import MediaInfo, VideoStreamInfo
from tightcut.media.packet_index import PacketIndex, get_packet_index

MISMATCHED_SETTINGS_REASON = "its files were not recorded with the same settings"
CHANGING_SETTINGS_REASON = "its encoder's settings change midstream, or it has a second layer"

# These codecs have an adapter. Any other can be cut only if every frame is a keyframe.
REENCODABLE_CODECS = ("h264", "hevc")
_REENCODABLE_PIXEL_FORMATS = (
    "yuv420p",
    "yuvj420p",
    "yuv422p",
    "yuvj422p",
    "yuv420p10le",
    "yuv422p10le",
)
_INTERMEDIATE_CODECS = ("prores", "dnxhd")  # Both MOV and Matroska can hold them.
_MAX_GOP_BYTES = 2**27  # All the packets from one keyframe to the next are read at once.


def validate_smart_cut_eligibility(
    composition: Composition, sources: Sequence[MediaInfo], path: Path
) -> None:
    """Raise SmartCutUnsupportedError if `composition` cannot be smart cut to the output `path`.

    `sources` are the files whose packets would be copied.
    """
    if not all(clip.media for clip in composition.video_clips):
        raise SmartCutUnsupportedError("it has a gap in its video")
    primary_format = strip_stream_index(sources[0].video)
    if any(strip_stream_index(media.video) != primary_format for media in sources):
        raise SmartCutUnsupportedError(MISMATCHED_SETTINGS_REASON)
    if strip_stream_index(composition.video_stream) != primary_format:
        raise SmartCutUnsupportedError("its files differ from the sequence in size or frame rate")
    for media in sources:
        _validate_source(media, path)


def strip_stream_index(video: VideoStreamInfo | None) -> VideoStreamInfo | None:
    """Return `video` without its position in its file, so that formats can be compared."""
    return replace(video, index=0) if video else None


def _validate_source(media: MediaInfo, output_path: Path) -> None:
    """Raise SmartCutUnsupportedError if the video of `media` cannot be copied to `output_path`."""
    video = media.video
    assert video
    packet_index = get_packet_index(media)
    is_reencodable = video.codec in REENCODABLE_CODECS
    if video.alpha_decoder_name or not (is_reencodable or packet_index.random_access_points):
        raise SmartCutUnsupportedError(f"{video.codec} cannot be spliced")
    _validate_container(video, media.path, output_path)

    if not packet_index.has_unique_pts or (is_reencodable and not media.is_indexed):
        raise SmartCutUnsupportedError(f"{media.path.suffix} files have no exact frame index")
    if is_reencodable and video.is_interlaced:
        raise SmartCutUnsupportedError("it is interlaced")
    if is_reencodable and video.pixel_format not in _REENCODABLE_PIXEL_FORMATS:
        raise SmartCutUnsupportedError(f"its pixel format is {video.pixel_format}")
    if packet_index.random_access_points is None:
        raise SmartCutUnsupportedError(CHANGING_SETTINGS_REASON)
    if not packet_index.random_access_points:
        raise SmartCutUnsupportedError("it has no keyframe to start at")
    if _estimate_max_gop_bytes(media, packet_index) > _MAX_GOP_BYTES:
        raise SmartCutUnsupportedError("its keyframes are too far apart")


def _validate_container(video: VideoStreamInfo, source_path: Path, output_path: Path) -> None:
    """Raise SmartCutUnsupportedError if the container of `output_path` cannot hold `video`."""
    container = get_container_spec(output_path)
    suffix = output_path.suffix
    # `video_codecs` lists only what tightcut encodes, and an intra-only codec needs no encoder.
    has_source_suffix = source_path.suffix.lower() == suffix.lower()
    can_hold_intra_codec = (
        container.muxer in ("mov", "matroska")
        and video.codec not in REENCODABLE_CODECS
        and (video.codec in _INTERMEDIATE_CODECS or has_source_suffix)
    )
    if not (can_hold_intra_codec or video.codec in container.video_codecs):
        raise SmartCutUnsupportedError(f"{suffix} files cannot hold {video.codec}")
    if not (container.is_mp4 or container.muxer == "matroska"):
        raise SmartCutUnsupportedError("only MP4, MOV and MKV files are spliced")
    if video.display_matrix and video.rotation_degrees and not container.is_mp4:
        raise SmartCutUnsupportedError(f"it is rotated, and players ignore that in {suffix} files")


def _estimate_max_gop_bytes(media: MediaInfo, packet_index: PacketIndex) -> float:
    """Return the size of the longest group of pictures in `media`, at its mean bit rate."""
    packet_count = len(packet_index.frame_indices)
    gop_edges = [*packet_index.keyframe_packet_indices, packet_count]
    max_gop_packet_count = max(stop - start for start, stop in pairwise(gop_edges))
    return media.path.stat().st_size * max_gop_packet_count / packet_count

"""Lets a smart cut include joined files in another format, such as a logo.

Their frames are converted and encoded like those around a cut, so the main footage is still copied.
"""

from collections import Counter, defaultdict
from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import groupby

import av
from av.video.frame import PictureType

from tightcut.export.composition import Composition
from tightcut.export.render.smart_cut.codec_adapter import SmartCutUnsupportedError
from tightcut.export.render.smart_cut.eligibility import (
    MISMATCHED_SETTINGS_REASON,
    REENCODABLE_CODECS,
    strip_stream_index,
)
from tightcut.export.render.smart_cut.reader import get_codec_parameters, open_video_stream
from tightcut.media.conform import FrameConformer
from tightcut.media.frame_decoder import FrameDecoder
from tightcut.media.media_info import MediaInfo, VideoStreamInfo

_MIN_COPIED_FRAME_RATIO = 0.5  # With fewer frames to copy, a full encode serves as well.


def select_copied_sources(composition: Composition) -> list[MediaInfo]:
    """Return the files of `composition` whose packets may be copied, the output's template first.

    For a join, those are the files that have the output's format and the most common header.

    Raises:
        SmartCutUnsupportedError: The frames of the other files cannot be encoded among theirs.
    """
    sources = composition.video_sources
    if not composition.footage.join_times_s:
        return list(dict.fromkeys([composition.primary_media, *sources]))

    video = composition.video_stream
    assert video
    sources_by_header: dict[object, list[MediaInfo]] = defaultdict(list)
    for media in sources:
        if strip_stream_index(media.video) == strip_stream_index(video):
            with open_video_stream(media) as stream:
                sources_by_header[get_codec_parameters(stream)].append(media)
    frame_counts = Counter[MediaInfo | None]()
    for clip in composition.video_clips:
        frame_counts[clip.media] += len(clip.frame_indices)

    def count_frames(media_files: Sequence[MediaInfo]) -> int:
        return sum(frame_counts[media] for media in media_files)

    copied_sources = max(sources_by_header.values(), key=count_frames, default=[])
    can_convert_others = (
        video.codec in REENCODABLE_CODECS
        and count_frames(copied_sources) >= _MIN_COPIED_FRAME_RATIO * frame_counts.total()
        and all(
            media.video and media.video.display_matrix == video.display_matrix for media in sources
        )
    )
    if len(copied_sources) < len(sources) and not can_convert_others:
        raise SmartCutUnsupportedError(MISMATCHED_SETTINGS_REASON)
    return copied_sources


def decode_converted_frames(
    media: MediaInfo, frame_indices: Sequence[int], target: VideoStreamInfo
) -> Generator[av.VideoFrame]:
    """Yield the frames of `media` at `frame_indices`, in the format `target`."""
    assert media.video
    conformer = FrameConformer(media.video, target, apply_rotation=False)
    with closing(FrameDecoder(media)) as decoder:
        for frame_index, repeats in groupby(frame_indices):
            frame = conformer.conform_frame(decoder.decode_frame(frame_index))
            frame.pict_type = PictureType.NONE  # The types of another codec mean nothing here.
            for _ in repeats:
                yield frame

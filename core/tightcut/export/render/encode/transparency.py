"""Detects whether a video is transparent. Many recorders write an alpha channel that is opaque."""

from contextlib import closing

from tightcut.media.frame_decoder import FrameDecoder
from tightcut.media.media_info import MediaInfo
from tightcut.media.packet_index import get_packet_index

_SAMPLED_FRAME_COUNT = 16
_MIN_OPAQUE_ALPHA = 250  # Of 255, which a lossy codec does not always reach.


def has_transparency(media: MediaInfo) -> bool:
    """Return whether any of some evenly spaced frames of `media` has a transparent pixel."""
    if not (media.video and media.video.has_alpha):
        return False
    last_frame_index = len(get_packet_index(media).frame_ticks) - 2
    frame_indices = {
        last_frame_index * sample_index // (_SAMPLED_FRAME_COUNT - 1)
        for sample_index in range(_SAMPLED_FRAME_COUNT)
    }
    with closing(FrameDecoder(media)) as decoder:
        frames = map(decoder.decode_frame, sorted(frame_indices))
        return any(
            frame.to_ndarray(format="rgba")[..., 3].min() < _MIN_OPAQUE_ALPHA for frame in frames
        )

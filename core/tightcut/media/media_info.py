"""The properties of a media file and of its streams, as `probe` finds them."""

from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from av.video.format import VideoFormat

COLOR_UNSPECIFIED = 2  # As the primaries, transfer or matrix in ITU-T H.273.
# FFmpeg's own decoders of these codecs ignore the alpha channel, which is a second bitstream.
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
IMMERSIVE_SIDE_DATA_TYPES = {"SPHERICAL", "STEREO3D"}


@dataclass(frozen=True)
class VideoStreamInfo:
    """The properties of a video stream.

    Attributes:
        index: The index among all streams of the file.
        width: The stored width in pixels, before rotation. The same holds for `height`.
        rotation_degrees: The counterclockwise rotation for display: 0, 90, 180 or 270.
        frame_rate: The nominal frames per second. `PacketIndex` has the actual frame times.
        display_matrix: FFmpeg's 3x3 matrix of the rotation and any mirroring, in row order.
        color_description: The primaries, transfer and matrix, as code points of ITU-T H.273.
        is_bottom_field_first: The field order, if the video is interlaced.
        chroma_location: The position of the chroma samples, as FFmpeg's AVChromaLocation.
        crop_margins_px: The stored pixels that players hide at the top, right, bottom and left.
        side_data_types: FFmpeg's names for the side data of the first frame, such as "SPHERICAL".
    """

    index: int
    codec: str
    width: int
    height: int
    rotation_degrees: int
    pixel_aspect_ratio: Fraction
    pixel_format: str
    frame_rate: Fraction
    is_interlaced: bool = False
    is_hdr: bool = False
    is_full_range: bool = False
    profile: str = ""
    display_matrix: tuple[int, ...] | None = None
    color_description: tuple[int, int, int] = (COLOR_UNSPECIFIED,) * 3
    is_bottom_field_first: bool = False
    chroma_location: int = 0
    crop_margins_px: tuple[int, int, int, int] = (0, 0, 0, 0)
    side_data_types: frozenset[str] = field(default=frozenset(), compare=False)

    @property
    def has_alpha(self) -> bool:
        """Whether the frames have an alpha channel. It may be opaque throughout."""
        return any(component.is_alpha for component in VideoFormat(self.pixel_format).components)

    @property
    def is_immersive(self) -> bool:
        """Whether each frame is a 360-degree projection, or has the views of both eyes."""
        return bool(self.side_data_types & IMMERSIVE_SIDE_DATA_TYPES)

    @property
    def alpha_decoder_name(self) -> str | None:
        """The decoder to use instead of FFmpeg's default, if that ignores the alpha channel."""
        return ALPHA_DECODERS.get(self.codec) if self.has_alpha else None

    @property
    def bit_depth(self) -> int:
        """The number of bits in a color component."""
        return get_pixel_bit_depth(self.pixel_format)

    def get_frame_size(self, apply_rotation: bool) -> tuple[int, int]:
        """Return the width and height in pixels, after rotation if `apply_rotation`."""
        if apply_rotation and self._is_transposed:
            return self.height, self.width
        return self.width, self.height

    def get_pixel_aspect_ratio(self, apply_rotation: bool) -> Fraction:
        """Return a pixel's width divided by its height, after rotation if `apply_rotation`."""
        if apply_rotation and self._is_transposed:
            return 1 / self.pixel_aspect_ratio
        return self.pixel_aspect_ratio

    def get_display_aspect_ratio(self, apply_rotation: bool) -> Fraction:
        """Return the displayed width divided by the height, after rotation if `apply_rotation`."""
        width, height = self.get_frame_size(apply_rotation)
        return Fraction(width, height) * self.get_pixel_aspect_ratio(apply_rotation)

    @property
    def _is_transposed(self) -> bool:
        return self.rotation_degrees % 180 != 0


@dataclass(frozen=True)
class AudioStreamInfo:
    """The properties of an audio stream.

    Attributes:
        index: The index among all streams of the file.
        layout: FFmpeg's name for the channel layout.
        bit_depth: The number of bits in a sample. It is 16 for a lossy codec.
        bit_rate: The bits per second, or 0 if unknown.
    """

    index: int
    codec: str
    sample_rate: int
    channel_count: int
    layout: str = ""
    bit_depth: int = 16
    bit_rate: int = 0

    @property
    def has_discrete_channels(self) -> bool:
        """Whether the channels are microphones, as in a field recorder, and not loudspeakers."""
        return self.channel_count > 2 and ("channels" in self.layout or "ambisonic" in self.layout)


@dataclass(frozen=True)
class MediaInfo:
    """The properties of a media file.

    Attributes:
        path: The absolute path of the file.
        video: The first video stream that is not cover art, if there is one.
        audio_streams: The audio streams that can be decoded.
        origin_s: The container timestamp in seconds that tightcut uses as the file's time zero.
        duration_s: The duration in seconds that the header states. `PacketIndex` has the exact one.
        timecode: The start timecode in the metadata, if there is one.
        container_format: FFmpeg's name for the demuxer.
        start_offset_s: The seconds of audio between time zero and the first video frame.
    """

    path: Path
    video: VideoStreamInfo | None
    audio_streams: tuple[AudioStreamInfo, ...]
    origin_s: Fraction
    duration_s: float
    timecode: str | None
    container_format: str = ""
    start_offset_s: Fraction = Fraction(0)

    @property
    def is_mp4(self) -> bool:
        """Whether the container is MP4 or QuickTime, which FFmpeg reads as one format."""
        return "mp4" in self.container_format

    @property
    def is_indexed(self) -> bool:
        """Whether the header describes every stream, and a seek finds a keyframe exactly."""
        return self.is_mp4 or "matroska" in self.container_format


def get_pixel_bit_depth(pixel_format: str) -> int:
    """Return the number of bits in the widest color component of FFmpeg's `pixel_format`."""
    return max(component.bits for component in VideoFormat(pixel_format).components)

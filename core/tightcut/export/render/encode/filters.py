"""Builds the ffmpeg filter graph of a full encode: scaling, --punch-in and --burn-captions."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import ffmpeg
from av.video.format import VideoFormat

from tightcut.export.render.encode.encoders import EncoderConfig
from tightcut.media.ffmpeg import FfmpegNode
from tightcut.media.media_info import VideoStreamInfo
from tightcut.schema.time_map import TimeMap

_MAX_FRAME_RATE_FPS = Fraction(240)
_MAX_ASPECT_RATIO_TERM = 2**16 - 1  # setsar approximates a ratio with terms up to 100 by default.

_PUNCH_IN_ZOOM = 1.08
_MIN_SHOT_DURATION_S = 1  # Zooming in and out more often than this looks like a glitch.


@dataclass(frozen=True)
class FilterGraph:
    """The filters between the kept frames and the encoder.

    Attributes:
        video_stream: The size, frame rate and format of the output video.
        time_map: The segments that the frames belong to.
        is_upright: Whether the source's rotation is applied before these filters.
        is_flattened: Whether transparent frames are drawn over black, which loses their alpha.
        has_punch_in: Whether every second shot is zoomed.
        caption_filename: The caption file to draw, in ffmpeg's working directory, if any.
    """

    video_stream: VideoStreamInfo
    time_map: TimeMap
    is_upright: bool
    is_flattened: bool
    has_punch_in: bool
    caption_filename: str | None

    @property
    def output_frame_rate(self) -> Fraction:
        """The constant rate of the graph's output, so that a timestamp gives a frame index."""
        return min(self.video_stream.frame_rate, _MAX_FRAME_RATE_FPS)

    @property
    def needs_output_timestamps(self) -> bool:
        """Whether any filter depends on the output time of a frame."""
        return bool(self.has_punch_in or self.caption_filename)

    def apply_filters(self, node: FfmpegNode, encoder_config: EncoderConfig) -> FfmpegNode:
        """Return `node` filtered into the input for the encoder of `encoder_config`.

        `node` supplies the frames of the output, with their output timestamps if
        `needs_output_timestamps` is set.
        """
        if any(self.video_stream.crop_margins_px):
            node = self._crop_margins(node)
        if self.is_flattened and self.video_stream.has_alpha:
            # A transparent pixel can still have a color, such as that of a removed background.
            node = node.filter("premultiply", inplace=1)
        node = self._conform_frames(node, encoder_config)
        if self.has_punch_in:
            node = self._apply_punch_in(node, encoder_config)
        if self.caption_filename:
            node = node.filter(
                "subtitles", self.caption_filename, alpha=int(encoder_config.keeps_alpha)
            )
        pixel_aspect_ratio = self.video_stream.get_pixel_aspect_ratio(self.is_upright)
        return (
            node.filter("setsar", str(pixel_aspect_ratio), max=_MAX_ASPECT_RATIO_TERM)
            .filter("settb", str(1 / self.output_frame_rate))
            .filter("setpts", "N")
        )

    def _crop_margins(self, node: FfmpegNode) -> FfmpegNode:
        """Return `node` without the margins that the source's container hides."""
        top, right, bottom, left = self._get_crop_margins()
        return node.filter("crop", f"iw-{left + right}", f"ih-{top + bottom}", left, top)

    def _get_crop_margins(self) -> tuple[int, ...]:
        """Return the hidden pixels at the top, right, bottom and left of the graph's input."""
        margins = self.video_stream.crop_margins_px
        turn_count = self.video_stream.rotation_degrees // 90 if self.is_upright else 0
        return margins[turn_count:] + margins[:turn_count]

    def _conform_frames(self, node: FfmpegNode, encoder_config: EncoderConfig) -> FfmpegNode:
        """Return `node` with one size and pixel format, even if the source's change midstream."""
        source_format = VideoFormat(self.video_stream.pixel_format)
        is_converted = source_format.name != encoder_config.pixel_format
        is_converted_from_rgb = is_converted and (source_format.is_rgb or source_format.has_palette)
        color_options = {}
        if is_converted_from_rgb:
            color_options = {"out_range": "tv", "out_color_matrix": "bt709"}
        elif is_converted:
            color_options = {"out_range": "pc" if self.video_stream.is_full_range else "tv"}

        node = node.filter("scale", *self._get_output_size(encoder_config), **color_options)
        node = node.filter("format", encoder_config.pixel_format)
        if is_converted_from_rgb:
            node = node.filter("setparams", colorspace="bt709")
        return node

    def _apply_punch_in(self, node: FfmpegNode, encoder_config: EncoderConfig) -> FfmpegNode:
        """Return `node` zoomed in every second shot, so that a jump cut resembles a new camera."""
        branches = node.filter_multi_output("split")
        wide_shot = branches[0].filter("setsar", 1)
        crop_size = (f"iw/{_PUNCH_IN_ZOOM}", f"ih/{_PUNCH_IN_ZOOM}")
        crop_position = ("(iw-ow)/2", "(ih-oh)/3")  # Faces are usually above the center.
        close_shot = (
            branches[1]
            .filter("crop", *crop_size, *crop_position)
            .filter("scale", *self._get_output_size(encoder_config))
            .filter("setsar", 1)
        )
        # At opacity 0, blend shows its second input while it is enabled, and else its first.
        is_zoomed = build_toggle_expression("t", self._find_zoom_change_times())
        return ffmpeg.filter([wide_shot, close_shot], "blend", all_opacity=0, enable=is_zoomed)

    def _find_zoom_change_times(self) -> list[float]:
        """Return the output times in seconds of the edit points at which the zoom toggles.

        Each time is a quarter of a frame early, so that rounding cannot move it past its frame.
        """
        shot_starts_s = [Fraction(0)]
        for timing in self.time_map.segment_timings:
            previous_shot_duration_s = timing.output_start_s - shot_starts_s[-1]
            remaining_duration_s = self.time_map.duration - timing.output_start_s
            if min(previous_shot_duration_s, remaining_duration_s) >= _MIN_SHOT_DURATION_S:
                shot_starts_s.append(timing.output_start_s)
        quarter_frame_s = 1 / self.output_frame_rate / 4
        return [float(start_s - quarter_frame_s) for start_s in shot_starts_s[1:]]

    def _get_output_size(self, encoder_config: EncoderConfig) -> tuple[int, int]:
        """Return the width and height in pixels, rounded up if subsampled chroma needs it."""
        width, height = self.video_stream.get_frame_size(self.is_upright)
        top, right, bottom, left = self._get_crop_margins()
        width -= left + right
        height -= top + bottom
        allows_odd_size = "44" in encoder_config.pixel_format or encoder_config.codec == "vp9"
        if allows_odd_size:
            return width, height
        return width + width % 2, height + height % 2


def build_toggle_expression(variable: str, edges: Sequence[float]) -> str:
    """Return an ffmpeg expression that starts at 0, and toggles as `variable` reaches an edge."""
    values = [index % 2 for index in range(len(edges) + 1)]
    return build_piecewise_expression(variable, edges, values)


def build_piecewise_expression(
    variable: str, edges: Sequence[float], values: Sequence[float]
) -> str:
    """Return an ffmpeg expression that is `values[i]` if `edges[i - 1] <= variable < edges[i]`.

    `edges` is sorted, and `values` has one more item. The expression is a balanced tree, so its
    cost for each frame is logarithmic in the number of edges.
    """
    if not edges:
        return str(values[0])
    middle = len(edges) // 2
    below = build_piecewise_expression(variable, edges[:middle], values[: middle + 1])
    above = build_piecewise_expression(variable, edges[middle + 1 :], values[middle + 1 :])
    return f"if(lt({variable},{edges[middle]}),{below},{above})"

"""Conversion of one video's frames to the orientation, size and colors of another video."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import av
from av.filter import Graph
from av.filter.context import FilterContext

from tightcut.media.media_info import COLOR_UNSPECIFIED, VideoStreamInfo

_Filter = tuple[str, str]  # The name and the options of an FFmpeg filter.

ASPECT_RATIO_TOLERANCE = 0.01  # Within this relative difference, frames are stretched, not padded.
# Code points of ITU-T H.273.
_COLOR_BT709 = 1
_MATRIX_RGB = 0


class FrameConformer:
    """A converter of the frames of one video stream to the format of another."""

    def __init__(
        self, source: VideoStreamInfo, target: VideoStreamInfo, apply_rotation: bool
    ) -> None:
        """Prepare to convert frames of `source` to the format of `target`.

        If `apply_rotation`, the results are upright. Otherwise both must have the same rotation.
        """
        self._source = source
        self._target = target
        self._apply_rotation = apply_rotation
        self._input_format: tuple[int, int, str] | None = None

    def conform_frame(self, frame: av.VideoFrame) -> av.VideoFrame:
        """Return `frame` in the target's format, with black bars if its aspect ratio differs."""
        input_format = (frame.width, frame.height, frame.format.name)
        if input_format != self._input_format:  # The frame size can change within a stream.
            self._input_format = input_format
            self._graph = Graph()
            buffer_source = self._graph.add_buffer(
                width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
            )
            _link_filters(self._graph, buffer_source, list(self._iter_filters()))
        self._graph.push(frame)
        return _pull_frame(self._graph)

    def _iter_filters(self) -> Iterator[_Filter]:
        """Yield the filters of the conversion, in order."""
        if self._apply_rotation and self._source.display_matrix:
            yield from _iter_rotation_filters(self._source.display_matrix)
        if self._source.has_alpha and not self._target.has_alpha:
            yield "premultiply", "inplace=1"  # This draws the frame over black.
        width, height = self._target.get_frame_size(self._apply_rotation)
        scaled_width, scaled_height = self._compute_scaled_size(width, height)
        scale_options = [
            str(scaled_width),
            str(scaled_height),
            "interl=-1",  # Scale the fields separately if the frame is interlaced.
            _format_range_option(self._target),
            *_build_color_options(self._source, self._target),
        ]
        yield "scale", ":".join(scale_options)
        yield "format", _get_raw_pixel_format(self._target)
        if (scaled_width, scaled_height) != (width, height):
            yield "pad", f"{width}:{height}:-1:-1"  # Negative offsets center the frame.

    def _compute_scaled_size(self, width: int, height: int) -> tuple[int, int]:
        """Return the size in pixels at which the source fits into `width` by `height` pixels."""
        source_aspect_ratio = self._source.get_display_aspect_ratio(self._apply_rotation)
        target_aspect_ratio = self._target.get_display_aspect_ratio(self._apply_rotation)
        relative_width = float(source_aspect_ratio / target_aspect_ratio)
        if abs(relative_width - 1) <= ASPECT_RATIO_TOLERANCE:
            return width, height
        scaled_width = _round_to_even_size(width * min(1, relative_width))
        scaled_height = _round_to_even_size(height * min(1, 1 / relative_width))
        return scaled_width, scaled_height


def create_black_frame(target: VideoStreamInfo, apply_rotation: bool) -> av.VideoFrame:
    """Return a black frame in the format of `target`, which is upright if `apply_rotation`."""
    width, height = target.get_frame_size(apply_rotation)
    filters = [
        ("scale", f"{width}:{height}:{_format_range_option(target)}"),
        ("format", _get_raw_pixel_format(target)),
    ]
    graph = Graph()
    _link_filters(graph, graph.add("color", "black"), filters)
    return _pull_frame(graph)


def _iter_rotation_filters(display_matrix: Sequence[int]) -> Iterator[_Filter]:
    """Yield the filters that apply the rotation and mirroring of `display_matrix`."""
    # FFmpeg maps the point (x, y) to (a * x + c * y, b * x + d * y).
    a, b, _, c, d, *_ = display_matrix
    if abs(b) > abs(a):
        yield "transpose", "cclock_flip"  # This swaps x and y.
        horizontal_scale = c
        vertical_scale = b
    else:
        horizontal_scale = a
        vertical_scale = d
    if horizontal_scale < 0:
        yield "hflip", ""
    if vertical_scale < 0:
        yield "vflip", ""


def _build_color_options(source: VideoStreamInfo, target: VideoStreamInfo) -> list[str]:
    """Return the options of the `scale` filter that convert colors from `source` to `target`."""
    if source.is_hdr != target.is_hdr:
        primaries, transfer, matrix = (
            _COLOR_BT709 if code_point == COLOR_UNSPECIFIED else code_point
            for code_point in target.color_description
        )
        return [
            f"out_primaries={primaries}",
            f"out_transfer={transfer}",
            f"out_color_matrix={matrix}",
        ]
    # Between SDR files, the primaries and transfer differ too little to justify the time.
    *_, source_matrix = source.color_description
    *_, target_matrix = target.color_description
    if source_matrix == COLOR_UNSPECIFIED or target_matrix in (COLOR_UNSPECIFIED, _MATRIX_RGB):
        return []
    return [f"out_color_matrix={target_matrix}"]


def _format_range_option(target: VideoStreamInfo) -> str:
    """Return the option of the `scale` filter that selects the color range of `target`."""
    return "out_range=pc" if target.is_full_range else "out_range=tv"


def _get_raw_pixel_format(target: VideoStreamInfo) -> str:
    """Return the pixel format nearest to that of `target` in which raw frames can be stored."""
    return target.pixel_format.replace("yuvj", "yuv").replace("pal8", "rgb24")


def _round_to_even_size(size_px: float) -> int:
    """Round `size_px` to the nearest integer, and then down to an even one of at least 2."""
    return max(2, int(size_px / 2 + 0.25) * 2)


def _link_filters(graph: Graph, source_node: FilterContext, filters: list[_Filter]) -> None:
    """Connect `source_node` through `filters` to a sink, and configure `graph`."""
    nodes = [graph.add(name, options or None) for name, options in filters]
    graph.link_nodes(source_node, *nodes, graph.add("buffersink")).configure()


def _pull_frame(graph: Graph) -> av.VideoFrame:
    frame = graph.pull()
    assert isinstance(frame, av.VideoFrame)
    return frame

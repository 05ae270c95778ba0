"""The input of a full encode that plays one file forward, which ffmpeg decodes by itself.

`frame_pipe.py` can supply the same frames, but an H.264 encode of a 20-second 720p clip then
takes 11% more CPU time (8% and 14% in two runs).
"""

from dataclasses import dataclass

import ffmpeg

from tightcut.export.composition import Composition
from tightcut.export.render.encode.filters import (
    FilterGraph,
    build_piecewise_expression,
    build_toggle_expression,
)
from tightcut.media.ffmpeg import FfmpegNode
from tightcut.media.media_info import MediaInfo
from tightcut.media.packet_index import PacketIndex, get_packet_index


def can_use_direct_input(composition: Composition) -> bool:
    """Return whether `composition` plays a single file, in source order and at normal speed."""
    footage = composition.footage
    if footage.is_sequence or footage.join_times_s or footage.speaker_cameras or footage.gaps:
        return False
    time_map = composition.time_map
    return all(segment.speed == 1 for segment in time_map.segments) and not time_map.is_reordered


def create_file_input(media: MediaInfo, *, is_upright: bool) -> FfmpegNode:
    """Return a node with all the uncropped frames of `media`, which are rotated if `is_upright`."""
    assert media.video
    options: dict[str, object] = {"reinit_filter": 0, "apply_cropping": "codec"}
    if not is_upright:
        options["noautorotate"] = None
    if decoder_name := media.video.alpha_decoder_name:
        options["c:v"] = decoder_name
    return ffmpeg.input(f"file:{media.path}", **options)[str(media.video.index)]


def create_direct_input(media: MediaInfo, graph: FilterGraph) -> tuple[FfmpegNode, list[str]]:
    """Return a node with the frames of `media` that `graph` expects, and ffmpeg's flags for it."""
    packet_index = get_packet_index(media)
    node = create_file_input(media, is_upright=graph.is_upright)
    # Closed captions lag behind the speech, so a kept frame can have words that were cut.
    node = node.filter("sidedata", mode="delete", type="A53_CC")

    selector = _FrameSelector(media, packet_index, graph)
    node = selector.add_padding_frames(node)
    node = selector.select_kept_frames(node)
    if graph.needs_output_timestamps:
        node = selector.set_output_timestamps(node)

    flags = ["-copyts"]
    # An undecodable start causes decoding errors. The final frame count still detects damage.
    if not packet_index.has_undecodable_start:
        flags.append("-xerror")
    return node, flags


@dataclass(frozen=True)
class _FrameSelector:
    """Appends the filters that turn all the frames of `media` into those of `graph.time_map`."""

    media: MediaInfo
    packet_index: PacketIndex
    graph: FilterGraph

    def add_padding_frames(self, node: FfmpegNode) -> FfmpegNode:
        """Return `node` with copies of its first frame during the audio that precedes it."""
        padding_count = self.packet_index.padding_frame_count
        if padding_count <= self.graph.time_map.segments[0].frame_range.start:
            return node
        padding_ticks = self.packet_index.frame_ticks[padding_count]
        frame_duration_s = padding_ticks * self.packet_index.tick_duration_s / padding_count
        branches = node.filter_multi_output("split")
        padding = (
            branches[0]
            .filter("trim", end_frame=1)
            .filter("loop", padding_count - 1, 1)
            .filter("settb", "AVTB")
            .filter("setpts", f"({float(self.media.origin_s)}+N*{float(frame_duration_s)})/TB")
        )
        return ffmpeg.filter([padding, branches[1]], "interleave")

    def select_kept_frames(self, node: FfmpegNode) -> FfmpegNode:
        """Return `node` without the cut frames, which are found by timestamp if possible."""
        edge_indices: list[int] = []
        for segment in self.graph.time_map.segments:
            edge_indices += [segment.frame_range.start, segment.frame_range.stop]
        if not self.packet_index.has_unique_pts:
            return node.filter("select", build_toggle_expression("n", edge_indices))
        edge_times_s = [self._compute_boundary_time(index) for index in edge_indices]
        return node.filter("select", build_toggle_expression("t", edge_times_s))

    def set_output_timestamps(self, node: FfmpegNode) -> FfmpegNode:
        """Return `node` with its timestamps moved from source time to output time."""
        time_map = self.graph.time_map
        node = node.filter("settb", "AVTB")
        if not self.packet_index.has_unique_pts:
            mean_frame_duration_s = time_map.duration / time_map.frame_count
            return node.filter("setpts", f"N*{mean_frame_duration_s}/TB")
        join_times_s = [
            self._compute_boundary_time(segment.frame_range.start)
            for segment in time_map.segments[1:]
        ]
        offsets_s = [
            float(self.media.origin_s + timing.source_start_s - timing.output_start_s)
            for timing in time_map.segment_timings
        ]
        offset_expression = build_piecewise_expression("T", join_times_s, offsets_s)
        return node.filter("setpts", f"PTS-({offset_expression})/TB")

    def _compute_boundary_time(self, frame_index: int) -> float:
        """Return the file's timestamp in seconds halfway from the previous frame to `frame_index`.

        The frame's own timestamp is no safe threshold, as ffmpeg versions may round differently.
        """
        frame_ticks = self.packet_index.frame_ticks
        tick_duration_s = self.packet_index.tick_duration_s
        if frame_index > 0:
            previous_tick = frame_ticks[frame_index - 1]
        else:
            previous_tick = -round(1 / self.graph.output_frame_rate / tick_duration_s)
        midpoint_s = (previous_tick + frame_ticks[frame_index]) * tick_duration_s / 2
        return float(self.media.origin_s + midpoint_s)

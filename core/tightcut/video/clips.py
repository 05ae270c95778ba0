"""Selects the file and the frame that each moment of the output shows."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tightcut.media.concat import get_file_frame_times
from tightcut.media.footage_tracks import iter_video_clips
from tightcut.media.media_info import MediaInfo
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Clip, Footage
from tightcut.schema.spans import intersect_spans
from tightcut.schema.time_map import TimeMap

# A frame follows its predecessor if its timestamp is within this ratio of a frame duration of the
# requested time. Always taking the nearest frame would skip and repeat frames under jitter.
_JITTER_TOLERANCE_RATIO = 0.6
_CLIP_START_TOLERANCE_RATIO = 0.25  # Of a frame duration. Clip times are rounded.


class VideoClip(NamedTuple):
    """Consecutive frames of the output that come from one file.

    Attributes:
        media: The file, or None for black frames.
        frame_indices: The file's frame for each output frame. The indices never decrease.
    """

    media: MediaInfo | None
    frame_indices: Sequence[int]

    @classmethod
    def from_times(cls, media: MediaInfo, times_s: Iterable[float]) -> "VideoClip":
        """Return the clip of the frames that `media` shows at `times_s`, in seconds of the file."""
        frame_times = get_file_frame_times(media)
        frame_ticks = frame_times.ticks
        tick_duration_s = float(frame_times.time_base)
        last_frame_index = len(frame_times) - 1
        tolerance_ticks = _JITTER_TOLERANCE_RATIO * frame_times.nominal_frame_ticks
        # A frame that is nearer than this leaves no other frame within the tolerance.
        unambiguous_ticks = (1 - _JITTER_TOLERANCE_RATIO) * frame_times.nominal_frame_ticks

        frame_indices: list[int] = []
        for time_s in times_s:
            tick = time_s / tick_duration_s
            frame_index = frame_times.find_displayed_frame(tick)
            if frame_indices and abs(frame_ticks[frame_index] - tick) > unambiguous_ticks:
                next_index = min(frame_indices[-1] + 1, last_frame_index)
                if abs(frame_ticks[next_index] - tick) < tolerance_ticks:
                    frame_index = next_index
                else:
                    frame_index = max(frame_index, frame_indices[-1])
            frame_indices.append(frame_index)

        frame_range = range(frame_indices[0], frame_indices[-1] + 1)
        is_consecutive = frame_indices == list(frame_range)
        return cls(media, frame_range if is_consecutive else frame_indices)


class UncutVideoSpan(NamedTuple):
    """A span of the plan's timeline, in seconds, that shows `clip`, or black if that is None."""

    start_s: float
    end_s: float
    clip: Clip | None


def build_video_clips(footage: Footage, camera_time_map: TimeMap) -> list[VideoClip]:
    """Return the clips that `camera_time_map` plays of `footage`, which is not a sequence."""
    if footage.join_times_s or footage.speaker_cameras or footage.gaps:
        return list(_iter_multi_file_clips(footage, camera_time_map))
    media = probe_media(footage.main_path)
    return [
        VideoClip(media, camera_time_map.get_displayed_frames(segment))
        for segment in camera_time_map.segments
    ]


def build_uncut_video_spans(footage: Footage, camera_time_map: TimeMap) -> list[UncutVideoSpan]:
    """Return contiguous spans that cover the timeline of `footage`, each with its topmost clip.

    A camera that `camera_time_map` selects stays visible through the cut that follows it. Where
    no camera of a recording was running, the clip beside that time extends over it.
    """
    clips = [clip for _, clip in iter_video_clips(footage)]
    if not footage.is_sequence:
        # The main camera hides the others, except where one of them is selected.
        selected_clips = list(_iter_selected_camera_clips(clips, camera_time_map))
        clips.sort(key=lambda clip: footage.get_camera_index(clip) == 0)
        clips += selected_clips

    duration_s = float(camera_time_map.frame_times.duration)
    spans: list[UncutVideoSpan] = []
    for start_s, end_s, stack in stack_layers(clips, _get_clip_bounds, duration_s):
        top_clip = stack[-1] if stack else None
        if spans and spans[-1].clip is top_clip:
            spans[-1] = spans[-1]._replace(end_s=end_s)
        elif spans and footage.gaps and None in (top_clip, spans[-1].clip):
            spans[-1] = UncutVideoSpan(spans[-1].start_s, end_s, top_clip or spans[-1].clip)
        else:
            spans.append(UncutVideoSpan(start_s, end_s, top_clip))
    return spans


def stack_layers[Layer, Time: (int, float)](
    layers: Sequence[Layer], get_bounds: Callable[[Layer], tuple[Time, Time]], duration: Time
) -> list[tuple[Time, Time, list[Layer]]]:
    """Split the time from 0 to `duration` wherever one of `layers` starts or ends.

    `get_bounds` returns the start and the end of a layer. Each part of the result has its start,
    its end, and the layers that cover it, in the order of `layers`.
    """
    bounds: list[tuple[Time, Time]] = [
        (min(start, duration), min(end, duration)) for start, end in map(get_bounds, layers)
    ]
    distinct_edges: set[Time] = {0, duration}
    distinct_edges.update(*bounds)
    edges: list[Time] = sorted(distinct_edges)
    index_by_edge = {edge: index for index, edge in enumerate(edges)}
    stacks: list[list[Layer]] = [[] for _ in edges[1:]]
    for layer, (start, end) in zip(layers, bounds, strict=True):
        for stack in stacks[index_by_edge[start] : index_by_edge[end]]:
            stack.append(layer)
    return list(zip(edges[:-1], edges[1:], stacks, strict=True))


def _get_clip_bounds(clip: Clip) -> tuple[float, float]:
    span = clip.timeline_span
    return span.start, span.end


def _iter_multi_file_clips(footage: Footage, camera_time_map: TimeMap) -> Iterator[VideoClip]:
    """Yield a clip for each file that each segment of `camera_time_map` shows of its camera."""
    source_clips = [clip for _, clip in iter_video_clips(footage)]
    clips_by_camera: dict[int, list[Clip]] = defaultdict(list)
    for clip in sorted(source_clips, key=lambda clip: clip.timeline_start_s):
        clips_by_camera[footage.get_camera_index(clip)].append(clip)

    frame_times = camera_time_map.frame_times
    frame_ticks = frame_times.ticks
    tick_duration_s = float(frame_times.time_base)
    tolerance_s = frame_times.nominal_frame_ticks * tick_duration_s * _CLIP_START_TOLERANCE_RATIO
    for segment in camera_time_map.segments:
        frame_indices = camera_time_map.get_displayed_frames(segment)
        times_s = [frame_ticks[index] * tick_duration_s for index in frame_indices]
        camera_clips = clips_by_camera[segment.camera_index]
        for clip, clip_times_s in _group_times_by_clip(camera_clips, times_s, tolerance_s):
            media = probe_media(footage.get_clip_path(clip))
            offset_s = clip.source_offset_s
            yield VideoClip.from_times(media, (time_s + offset_s for time_s in clip_times_s))


def _group_times_by_clip(
    clips: Sequence[Clip], times_s: Sequence[float], tolerance_s: float
) -> Iterator[tuple[Clip, Sequence[float]]]:
    """Yield each of the sorted `clips` that shows any of the sorted `times_s`, with those times.

    A clip shows until `tolerance_s` seconds before the next one starts. The first clip also
    shows the times before it.
    """
    while times_s:
        next_index = bisect_right(
            clips, times_s[0] + tolerance_s, lo=1, key=lambda clip: clip.timeline_start_s
        )
        if next_index < len(clips):
            next_start_s = clips[next_index].timeline_start_s
            time_count = bisect_left(times_s, next_start_s - tolerance_s, lo=1)
        else:
            time_count = len(times_s)
        yield clips[next_index - 1], times_s[:time_count]
        times_s = times_s[time_count:]


def _iter_selected_camera_clips(clips: Sequence[Clip], camera_time_map: TimeMap) -> Iterator[Clip]:
    """Yield the parts of `clips` during which a camera other than the main one is selected."""
    frame_times = camera_time_map.frame_times
    switch_times_s: list[float] = []
    camera_indices: list[int] = []
    for segment in sorted(camera_time_map.segments, key=lambda segment: segment.frame_range.start):
        if not camera_indices or camera_indices[-1] != segment.camera_index:
            switch_times_s.append(float(frame_times.get_start_time(segment.frame_range.start)))
            camera_indices.append(segment.camera_index)

    shot_bounds = pairwise([*switch_times_s, math.inf])
    for camera_index, (start_s, end_s) in zip(camera_indices, shot_bounds, strict=True):
        if camera_index == 0:
            continue
        for clip in clips:
            if clip.source_index == camera_index:
                for span in intersect_spans([clip.timeline_span], start_s, end_s):
                    yield clip.trim_to_range(span.start, span.end)

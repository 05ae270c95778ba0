"""Selects the camera for each moment of the output, so that it shows whoever speaks.

The selection is derived from the current plan, so no later cut can leave a flash frame.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from tightcut.media.footage_tracks import merge_clip_spans
from tightcut.schema.footage import Footage, SpeakerCamera, iter_clips
from tightcut.schema.frame_times import FrameTimes
from tightcut.schema.plan import Plan
from tightcut.schema.time_map import Segment, TimeMap
from tightcut.schema.transcript import Word, WordFinder
from tightcut.video.coverage import assign_gap_cameras

MIN_SHOT_DURATION_S = 2
_DURATION_TOLERANCE_S = 1e-6
_MAIN_CAMERA_INDEX = 0
_SWITCH_LEAD_S = 0.15  # The next speaker is seen drawing breath.
# Costs are in seconds of showing the wrong speaker. At an edit point, a switch hides the jump cut.
_SWITCH_COST_S = 0.4
_EDIT_POINT_SWITCH_COST_S = 0.3


class _CameraSpan(NamedTuple):
    """A part of a segment within which the camera does not change.

    Attributes:
        segment: The part's frames and speed.
        starts_at_edit_point: Whether it is the first part of its segment.
        duration_s: Its duration in the output.
        speech_s_by_camera: For each camera, the seconds for which its speakers speak.
        available_cameras: The cameras that record throughout it.
    """

    segment: Segment
    starts_at_edit_point: bool
    duration_s: float
    speech_s_by_camera: defaultdict[int, float]
    available_cameras: set[int]


class _Shot(NamedTuple):
    """The last shot of a camera selection, linked to the shots before it.

    Attributes:
        score: The seconds that the selection shows the speaker, minus the cost of its switches.
        start_index: The index of the span at which this shot starts.
    """

    score: float
    start_index: int
    camera_index: int
    previous: "_Shot | None" = None


def apply_camera_switches(plan: Plan, time_map: TimeMap) -> TimeMap:
    """Return `time_map` with a camera of `plan` for each segment, split at the switches."""
    if plan.footage is None:
        return time_map
    if plan.footage.speaker_cameras:
        time_map = _assign_speaker_cameras(plan, time_map)
    return assign_gap_cameras(plan.footage, time_map)


def _assign_speaker_cameras(plan: Plan, time_map: TimeMap) -> TimeMap:
    """Return `time_map` with the segments that show the speakers of `plan`."""
    spans = list(_iter_camera_spans(plan, time_map))
    segments: list[Segment] = []
    for span, camera_index in zip(spans, _select_cameras(spans), strict=True):
        frame_range = span.segment.frame_range
        if not span.starts_at_edit_point and segments[-1].camera_index == camera_index:
            frame_range = range(segments.pop().frame_range.start, frame_range.stop)
        segments.append(Segment(frame_range, span.segment.speed, camera_index))
    return TimeMap(time_map.frame_times, segments)


def _iter_camera_spans(plan: Plan, time_map: TimeMap) -> Iterator[_CameraSpan]:
    """Yield the segments of `time_map`, split at speaker turns and where cameras start or stop."""
    footage = plan.require_footage()
    frame_times = time_map.frame_times
    ranges_by_camera = _find_recorded_ranges(footage, frame_times)
    kept_words = [word for word in plan.words if not plan.cut_at(word.middle)]

    split_frames = {
        frame_times.find_frame_at_or_after(word.start - _SWITCH_LEAD_S)
        for previous_word, word in pairwise(kept_words)
        if previous_word.speaker != word.speaker
    }
    for recorded_ranges in ranges_by_camera.values():
        for recorded_range in recorded_ranges:
            split_frames.update((recorded_range.start, recorded_range.stop))

    word_finder = WordFinder(kept_words)
    edit_frames = {segment.frame_range.start for segment in time_map.segments}
    for segment in time_map.split_at_frames(sorted(split_frames)).segments:
        frame_range = segment.frame_range
        start_s = float(frame_times.get_start_time(frame_range.start))
        end_s = float(frame_times.get_start_time(frame_range.stop))
        words = (kept_words[index] for index in word_finder.find_word_range(start_s, end_s))
        yield _CameraSpan(
            segment,
            starts_at_edit_point=frame_range.start in edit_frames,
            duration_s=(end_s - start_s) / segment.speed,
            speech_s_by_camera=_sum_speech_by_camera(words, footage.speaker_cameras),
            available_cameras=_find_available_cameras(ranges_by_camera, frame_range),
        )


def _find_recorded_ranges(footage: Footage, frame_times: FrameTimes) -> dict[int, list[range]]:
    """Return the ranges of `frame_times` that each camera of `footage` has recorded.

    A range omits the frame at which its camera starts or stops, which a timeline may round away.
    """
    frame_count = len(frame_times)
    clips = list(iter_clips(footage.tracks, "video"))
    ranges_by_camera = {_MAIN_CAMERA_INDEX: [range(frame_count)]}
    camera_indices = {camera.source_index for camera in footage.speaker_cameras}
    for camera_index in camera_indices - {_MAIN_CAMERA_INDEX}:
        recorded_ranges = []
        for span in merge_clip_spans(clip for clip in clips if clip.source_index == camera_index):
            start_frame = frame_times.find_frame_at_or_after(span.start)
            stop_frame = frame_times.find_frame_at_or_after(span.end)
            if start_frame > 0:
                start_frame += 1
            if stop_frame < frame_count:
                stop_frame -= 1
            recorded_ranges.append(range(start_frame, stop_frame))
        ranges_by_camera[camera_index] = recorded_ranges
    return ranges_by_camera


def _find_available_cameras(ranges_by_camera: dict[int, list[range]], frames: range) -> set[int]:
    """Return the cameras of `ranges_by_camera` that have one range with all of `frames`."""
    return {
        camera_index
        for camera_index, ranges in ranges_by_camera.items()
        if any(frames.start in recorded and frames.stop - 1 in recorded for recorded in ranges)
    }


def _sum_speech_by_camera(
    words: Iterable[Word], cameras: Sequence[SpeakerCamera]
) -> defaultdict[int, float]:
    """Return the total duration in seconds of the `words` whose speaker each camera shows."""
    speech_s_by_camera = defaultdict[int, float](float)
    for word in words:
        for camera in cameras:
            if camera.speaker == word.speaker:
                speech_s_by_camera[camera.source_index] += word.end - word.start
    return speech_s_by_camera


def _select_cameras(spans: Sequence[_CameraSpan]) -> list[int]:
    """Return the camera for each of `spans`, or the main camera if the output is too short."""
    camera_indices = [_MAIN_CAMERA_INDEX] * len(spans)
    stop_index = len(spans)
    shot = _find_best_last_shot(spans)
    while shot:
        span_count = stop_index - shot.start_index
        camera_indices[shot.start_index : stop_index] = [shot.camera_index] * span_count
        stop_index = shot.start_index
        shot = shot.previous
    return camera_indices


def _find_best_last_shot(spans: Sequence[_CameraSpan]) -> _Shot | None:
    """Return the highest-scoring selection for `spans` with no shot below MIN_SHOT_DURATION_S.

    This is dynamic programming over the boundaries between spans, in linear time.
    """
    boundary_times_s = [0, *accumulate(span.duration_s for span in spans)]
    cameras = sorted({camera for span in spans for camera in span.available_cameras})
    cumulative_speech_s = {
        camera: [0, *accumulate(span.speech_s_by_camera[camera] for span in spans)]
        for camera in cameras
    }
    available_since = dict.fromkeys(cameras, 0)  # The boundary since which each has recorded.
    best_by_boundary: list[_Shot | None] = [_Shot(0, 0, _MAIN_CAMERA_INDEX)]
    # For each camera, the best shot that is already long enough to end. Its score excludes the
    # camera's cumulative speech up to that end, so that it needs no update at each boundary.
    open_shots: dict[int, _Shot] = {}
    start_index = 0
    for stop_index, span in enumerate(spans, 1):
        for camera in set(cameras) - span.available_cameras:
            available_since[camera] = stop_index
            open_shots.pop(camera, None)

        # Open a shot at each boundary that now lies at least a minimum shot duration back.
        while (
            boundary_times_s[stop_index] - boundary_times_s[start_index]
            > MIN_SHOT_DURATION_S - _DURATION_TOLERANCE_S
        ):
            previous = best_by_boundary[start_index]
            cost_s = _get_switch_cost(spans[start_index])
            for camera in cameras:
                if previous is None or available_since[camera] > start_index:
                    continue
                score = previous.score - cost_s - cumulative_speech_s[camera][start_index]
                best_score = open_shots[camera].score if camera in open_shots else -math.inf
                if score > best_score:
                    open_shots[camera] = _Shot(score, start_index, camera, previous)
            start_index += 1

        ended_shots = (
            shot._replace(score=shot.score + cumulative_speech_s[camera][stop_index])
            for camera, shot in open_shots.items()
        )
        best_by_boundary.append(max(ended_shots, key=lambda shot: shot.score, default=None))
    return best_by_boundary[-1]


def _get_switch_cost(span: _CameraSpan) -> float:
    return _EDIT_POINT_SWITCH_COST_S if span.starts_at_edit_point else _SWITCH_COST_S

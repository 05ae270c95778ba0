"""What the gaps of a recording show: another camera that was running, or else a held frame."""

from bisect import bisect_right
from pathlib import Path

from msgspec.structs import replace

from tightcut.media.footage_tracks import iter_video_clips, merge_clip_spans
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Footage, iter_clips
from tightcut.schema.plan import Plan
from tightcut.schema.spans import subtract_spans
from tightcut.schema.time_map import TimeMap
from tightcut.schema.transcript import Flag
from tightcut.video.clips import build_uncut_video_spans

_MIN_FLAGGED_DURATION_S = 0.1  # A shorter hold results from rounding a gap to whole frames.
_FREEZE_FRAME_NOTE = "No camera was running, so a render holds a frame, and a timeline has a gap."


def assign_gap_cameras(footage: Footage, time_map: TimeMap) -> TimeMap:
    """Return `time_map` with another camera of `footage` in each gap that one has recorded."""
    if not (footage.gaps and any(iter_clips(footage.tracks, "video"))):
        return time_map
    frame_times = time_map.frame_times
    spans = build_uncut_video_spans(footage, TimeMap(frame_times, ()))
    start_frames = [frame_times.find_frame_at_or_after(span.start_s) for span in spans]
    segments = []
    for segment in time_map.split_at_frames(sorted(set(start_frames))).segments:
        clip = spans[bisect_right(start_frames, segment.frame_range.start) - 1].clip
        default_index = footage.get_camera_index(clip) if clip else 0
        segments.append(segment._replace(camera_index=segment.camera_index or default_index))
    return TimeMap(frame_times, segments)


def add_freeze_frame_flags(plan: Plan) -> Plan:
    """Return `plan` with a flag on each part of its video in which no camera was running."""
    footage = plan.require_footage()
    if not footage.gaps:
        return plan
    camera_spans = merge_clip_spans(clip for _, clip in iter_video_clips(footage))
    flags = [
        Flag(span.start, span.end, "no camera", _FREEZE_FRAME_NOTE)
        for gap in footage.gaps
        for span in subtract_spans(camera_spans, gap.start, gap.end)
        if camera_spans and span.length >= _MIN_FLAGGED_DURATION_S
    ]
    return replace(plan, flags=tuple(sorted((*plan.flags, *flags), key=lambda flag: flag.start)))


def describe_hidden_cameras(footage: Footage) -> tuple[str, ...]:
    """Return the summary's note on the synced cameras of `footage` that no speaker selects."""
    if footage.is_sequence or not probe_media(footage.main_path).video:
        return ()
    shown_indices = {camera.source_index for camera in footage.speaker_cameras}
    names = dict.fromkeys(
        Path(footage.sources[clip.source_index].path).name
        for clip in iter_clips(footage.tracks, "video")
        if clip.source_index not in shown_indices
    )
    if not names:
        return ()
    cause = "there are more cameras than speakers" if shown_indices else "--switch was not given"
    return (
        f"A render shows {', '.join(names)} only while {footage.main_path.name} is off, "
        f"as {cause}. A timeline has every camera.",
    )

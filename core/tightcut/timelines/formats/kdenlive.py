"""Adapts a cut timeline to Kdenlive's importer of OpenTimelineIO, as of version 26.08.

That importer reads only the clips of each track, the transitions between them, and the comments
of markers. It plays every clip at normal speed, whether or not it is enabled.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path

import opentimelineio as otio
from opentimelineio.opentime import RationalTime

from tightcut.media.probe import open_container
from tightcut.support import progress
from tightcut.timelines.crossfades import Transition
from tightcut.timelines.cut import CutItem, CutTimeline, CutTrack
from tightcut.timelines.markers import TimelineMarker
from tightcut.timelines.model import RESOLVE_METADATA_KEY, set_media_start_time
from tightcut.timelines.source_timeline import SourceItem

_COLOR_GENERATOR_KIND = "kdenlive:SolidColor"  # The only generator that the importer creates.


def adapt_to_kdenlive(timeline: CutTimeline, path: Path) -> CutTimeline:
    """Return what Kdenlive can play of `timeline`, and tell the user what the file `path` lacks.

    The OpenTimelineIO objects of `timeline` are changed in place.
    """
    fps = float(timeline.frame_rate)
    video_tracks = list(_iter_playing_tracks(timeline.video_tracks, fps))
    audio_tracks = list(_iter_playing_tracks(timeline.audio_tracks, fps))
    items = [item for track in (*video_tracks, *audio_tracks) for item in track.cut_items]
    source_items = list(dict.fromkeys(item.source_item for item in items if item.frame_count))
    _convert_source_items(source_items, fps)
    # Without this, a later run would take the start times for those that Resolve sees.
    del timeline.otio_timeline.metadata[RESOLVE_METADATA_KEY]

    losses = [*_iter_omissions(timeline, items)]
    losses += [loss for item in source_items for loss in _iter_ignored_features(item)]
    if losses:
        progress.notify_user(
            f"Kdenlive does not import these from {path.name}: {'; '.join(dict.fromkeys(losses))}. "
            "It also opens an .mlt, which has disabled clips, speeds and audio streams."
        )
    markers = _add_speed_markers(timeline.markers, items)
    return replace(timeline, video_tracks=video_tracks, audio_tracks=audio_tracks, markers=markers)


def format_guide_comment(name: str, comment: str) -> str:
    """Return a marker's `name` and `comment` as the one text that Kdenlive shows."""
    return comment if comment.startswith(name) else " - ".join(filter(None, (name, comment)))


def _iter_playing_tracks(tracks: Sequence[CutTrack], fps: float) -> Iterator[CutTrack]:
    """Yield those of `tracks` that play, with only their enabled clips, at `fps`.

    A transition stays only between two clips, because the importer would mix them across a gap.
    """
    for track in tracks:
        enabled_items = [item for item in track.cut_items if item.is_enabled]
        transitions = Transition.map_by_edit_frame(enabled_items, fps)
        mix_frames = {
            edit_frame
            for edit_frame, transition in transitions.items()
            if transition.has_outgoing_clip and transition.has_incoming_clip
        }
        items = [
            item for item in enabled_items if item.frame_count or item.start_frame in mix_frames
        ]
        if items and track.otio_track.enabled:
            yield track._replace(cut_items=items)


def _convert_source_items(source_items: Sequence[SourceItem], fps: float) -> None:
    """Renumber the media of `source_items` as Kdenlive does at `fps`, and label their markers."""
    read_start_time = cache(_read_start_time)
    for item in source_items:
        otio_item = item.otio_item
        for marker in otio_item.markers:
            marker.comment = format_guide_comment(marker.name, marker.comment)
        if item.source_file and otio_item.media_reference.available_range is not None:
            set_media_start_time(otio_item, read_start_time(item.source_file.media.path, fps))


def _read_start_time(media_path: Path, fps: float) -> RationalTime:
    """Return the time that the importer subtracts from each clip of `media_path`.

    It is the timecode tag of the video stream or else of the first data stream, read at the
    timeline's `fps`. A tag of the container does not count, and neither does a WAV's time stamp.
    """
    with open_container(media_path) as container:
        timecodes = [
            value
            for stream in (*container.streams.video[:1], *container.streams.data[:1])
            for key, value in stream.metadata.items()
            if key.lower() == "timecode"
        ]
    try:
        return otio.opentime.from_timecode(timecodes[0], fps)
    except (IndexError, ValueError):  # The importer calls the same function, and then uses 0.
        return RationalTime(0, fps)


def _iter_omissions(timeline: CutTimeline, kept_items: Sequence[CutItem]) -> Iterator[str]:
    """Yield a description of each item of `timeline` that is not among `kept_items`."""
    kept_item_set = set(kept_items)
    for track in (*timeline.video_tracks, *timeline.audio_tracks):
        for item in track.cut_items:
            if item not in kept_item_set:
                kind = "disabled clips" if item.frame_count else "fades"
                yield f"the {kind} of {track.otio_track.name}"


def _iter_ignored_features(item: SourceItem) -> Iterator[str]:
    """Yield a description of each feature of `item` that the importer ignores."""
    reference = getattr(item.otio_item, "media_reference", None)
    if not item.path and getattr(reference, "generator_kind", "") != _COLOR_GENERATOR_KIND:
        yield "titles and nested sequences"
    if item.speed != 1:
        yield "changes of speed, which have red guides"
    if item.has_effects:
        yield "effects"
    if item.source_file and item.channels and len(item.channels) < len(item.source_file.channels):
        yield f"the choice of audio channels in {item.source_file.media.path.name}"


def _add_speed_markers(
    markers: Sequence[TimelineMarker], items: Sequence[CutItem]
) -> list[TimelineMarker]:
    """Return `markers`, and one with the speed of each retimed clip in `items`, sorted by frame."""
    markers_by_frame = {marker.start_frame: marker for marker in markers}
    speeds_by_frame = {
        item.start_frame: item.source_item.speed for item in items if item.source_item.speed != 1
    }
    for start_frame, speed in speeds_by_frame.items():
        frame = next(frame for frame in count(start_frame) if frame not in markers_by_frame)
        name = "Speed varies" if speed is None else f"Speed {speed:.0%}"
        comment = "This clip was imported at normal speed."
        markers_by_frame[frame] = TimelineMarker(frame, name, comment, is_review_flag=True)
    return sorted(markers_by_frame.values(), key=lambda marker: marker.start_frame)

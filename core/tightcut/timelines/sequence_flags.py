"""Creates the flags on the parts of a sequence that cuts would damage.

`cuts.protected_spans` applies these flags to a plan, according to their kinds. Their notes become
the comments of timeline markers.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

import opentimelineio as otio

from tightcut.schema.footage import Footage, iter_clips
from tightcut.schema.spans import Span, find_span_at, normalize_spans
from tightcut.schema.transcript import Flag


class ItemEdge(NamedTuple):
    """The start or the end of an enabled item.

    Attributes:
        time_s: The time in seconds on the timeline.
        count_change: The change in the number of playing items: 1 at a start, and -1 at an end.
        is_audio: Whether the item is audio, and not video.
    """

    time_s: float
    count_change: int
    is_audio: bool


def create_transition_flag(
    transition: otio.schema.Transition, edit_point_s: float, frame_rate: Fraction
) -> Flag:
    """Return a flag on `transition`, which is at `edit_point_s` seconds.

    It extends one frame at `frame_rate` beyond each end, so that both adjacent clips survive.
    """
    frame_duration_s = float(1 / frame_rate)
    start_s = max(0, edit_point_s - transition.in_offset.to_seconds() - frame_duration_s)
    end_s = edit_point_s + transition.out_offset.to_seconds() + frame_duration_s
    note = f"Left uncut: a cut would fall in the transition {transition.name}".strip() + "."
    return Flag(start_s, end_s, "transition", note)


def create_visibility_flag(start_s: float, end_s: float, kind: str, item_name: str) -> Flag:
    """Return a flag of `kind` that keeps `item_name` visible from `start_s` to `end_s` seconds."""
    return Flag(start_s, end_s, kind, f"Left uncut: most of {item_name} would go.")


def iter_video_only_flags(edges: Iterable[ItemEdge], frame_rate: Fraction) -> Iterator[Flag]:
    """Yield a flag for each span between `edges` that has video but no audio item.

    Such a span, for example a title card, is not a pause in the speech. Spans of up to one frame
    at `frame_rate` are ignored.
    """
    note = "Left uncut: video with no audio under it."
    frame_duration_s = 1 / frame_rate
    video_item_count = 0
    audio_item_count = 0
    previous_time_s = 0.0
    for edge in sorted(edges):
        is_video_only = video_item_count != 0 and audio_item_count == 0
        if is_video_only and edge.time_s - previous_time_s > frame_duration_s:
            yield Flag(previous_time_s, edge.time_s, "picture", note)
        if edge.is_audio:
            audio_item_count += edge.count_change
        else:
            video_item_count += edge.count_change
        previous_time_s = edge.time_s


def iter_cutaway_flags(footage: Footage) -> Iterator[Flag]:
    """Yield a flag for each video clip of `footage` that is an overlay or a cutaway.

    An overlay covers video on a lower track, and is flagged like a title. A cutaway plays without
    its own file's audio. Each clip is tested at its midpoint.
    """
    audio_spans_by_source = _group_audio_spans_by_source(footage)
    lower_spans: tuple[Span, ...] = ()
    for track in footage.tracks:
        if track.kind != "video":
            continue
        spans = [clip.timeline_span for clip in track.clips]
        for clip, span in zip(track.clips, spans, strict=True):
            if find_span_at(lower_spans, span.middle):
                kind = "title"
            elif not find_span_at(audio_spans_by_source.get(clip.source_index, ()), span.middle):
                kind = "cutaway"
            else:
                continue
            file_name = footage.get_clip_path(clip).name
            yield create_visibility_flag(span.start, span.end, kind, file_name)
        lower_spans = normalize_spans((*lower_spans, *spans))


def _group_audio_spans_by_source(footage: Footage) -> dict[int, tuple[Span, ...]]:
    """Return the normalized spans in which each source of `footage` plays audio, by its index."""
    spans_by_source = defaultdict(list)
    for clip in iter_clips(footage.tracks, "audio"):
        spans_by_source[clip.source_index].append(clip.timeline_span)
    return {index: normalize_spans(spans) for index, spans in spans_by_source.items()}

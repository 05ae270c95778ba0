"""Adds audio crossfades of up to one frame on each side of an edit point, to prevent clicks.

A crossfade plays audio from beyond the edit point, so it extends only over frames without a word.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import opentimelineio as otio
from opentimelineio.opentime import RationalTime

from tightcut.schema.plan import Plan
from tightcut.schema.spans import Span, find_overlapping_spans, merge_spans
from tightcut.timelines.cut import CutItem, CutTimeline, CutTrack, sort_cut_items
from tightcut.timelines.model import RESOLVE_METADATA_KEY, get_transition_offsets
from tightcut.timelines.source_timeline import SourceItem

# The distance to keep from a removed word, whose faint onset and decay lie outside its times.
_REMOVED_WORD_MARGIN_S = 0.02
_CROSSFADE_NAME = "Cross Fade 0 dB"
# As Resolve exports this transition.
_CROSSFADE_METADATA = {
    RESOLVE_METADATA_KEY: {
        "Effects": {
            "Effect Name": _CROSSFADE_NAME,
            "Enabled": True,
            "Name": "Cross Fade",
            "Parameters": [],
            "Type": 40,
        },
        "Transition Type": "Cross Fade 0DB",
    }
}


class Transition(NamedTuple):
    """A transition on a track of the cut timeline.

    Attributes:
        edit_frame: The frame of the edit point.
        in_offset_frames: The duration before the edit point.
        out_offset_frames: The duration after the edit point.
        has_outgoing_clip: Whether a clip before the edit point fades out.
        has_incoming_clip: Whether a clip after the edit point fades in.
        original_xmeml: The transition's XML if it was read from xmeml, or else an empty string.
    """

    edit_frame: int
    in_offset_frames: int
    out_offset_frames: int
    has_outgoing_clip: bool
    has_incoming_clip: bool
    original_xmeml: str

    @classmethod
    def map_by_edit_frame(cls, cut_items: Sequence[CutItem], fps: float) -> "dict[int, Transition]":
        """Return the transitions among one track's `cut_items` by their edit frames, at `fps`."""
        clip_start_frames = {item.start_frame for item in cut_items if item.frame_count > 0}
        clip_end_frames = {item.end_frame for item in cut_items if item.frame_count > 0}
        transitions = {}
        for item in cut_items:
            if item.frame_count > 0:
                continue
            edit_frame = item.start_frame
            in_offset, out_offset = get_transition_offsets(item.source_item.otio_item, fps)
            # In xmeml, these two alignments mean a fade from black and a fade to black.
            xmeml = item.source_item.original_xmeml
            transitions[edit_frame] = cls(
                edit_frame=edit_frame,
                in_offset_frames=in_offset,
                out_offset_frames=out_offset,
                has_outgoing_clip=edit_frame in clip_end_frames and "start-black" not in xmeml,
                has_incoming_clip=edit_frame in clip_start_frames and "end-black" not in xmeml,
                original_xmeml=xmeml,
            )
        return transitions


def add_audio_crossfades(cut_timeline: CutTimeline, plan: Plan) -> CutTimeline:
    """Return `cut_timeline` with a crossfade at each audio edit point clear of `plan`'s words."""
    if not plan.words:  # Without a transcript, no frame is known to be free of speech.
        return cut_timeline
    # The times of a word are not validated.
    word_spans = merge_spans(
        Span(*sorted((max(0, word.start), max(0, word.end)))) for word in plan.words
    )
    crossfader = _Crossfader(word_spans, float(cut_timeline.frame_rate))
    audio_tracks = [crossfader.add_crossfades(track) for track in cut_timeline.audio_tracks]
    return replace(cut_timeline, audio_tracks=audio_tracks)


class _Crossfader:
    """Adds crossfades that avoid the normalized `word_spans` to tracks at `fps`."""

    def __init__(self, word_spans: Sequence[Span], fps: float) -> None:
        self._word_spans = word_spans
        self._fps = fps
        # OpenTimelineIO objects are slow to create, so crossfades of equal shape share one.
        self._crossfades_by_offsets = {
            offsets: _create_crossfade(*offsets, fps) for offsets in ((1, 1), (1, 0), (0, 1))
        }

    def add_crossfades(self, track: CutTrack) -> CutTrack:
        """Return the audio `track` with a crossfade at each edit point that allows one."""
        cut_items = list(track.cut_items)
        for outgoing, incoming in _iter_hard_cuts(track.cut_items, self._fps):
            in_offset = 1 if self._can_mix_frame(outgoing, incoming, -1) else 0
            out_offset = 1 if self._can_mix_frame(outgoing, incoming, 0) else 0
            if in_offset or out_offset:
                crossfade = self._crossfades_by_offsets[in_offset, out_offset]
                cut_items.append(CutItem(crossfade, incoming.start_frame))
        return track._replace(cut_items=sort_cut_items(cut_items))

    def _can_mix_frame(self, outgoing: CutItem, incoming: CutItem, offset_frames: int) -> bool:
        """Return whether both items can play the frame at `offset_frames` from their edit point."""
        if not self._is_wordless_frame(outgoing, outgoing.frame_count + offset_frames):
            return False
        return self._is_wordless_frame(incoming, offset_frames)

    def _is_wordless_frame(self, item: CutItem, frame_index: int) -> bool:
        """Return whether the frame `frame_index` from the start of `item` exists and has no word.

        The frame may lie outside `item`, but must be within its source item.
        """
        source_item = item.source_item
        source_frame = source_item.start_frame + item.item_offset_frames + frame_index
        if not source_item.start_frame <= source_frame < source_item.end_frame:
            return False
        margin_s = 0 if 0 <= frame_index < item.frame_count else _REMOVED_WORD_MARGIN_S
        start_s = source_frame / self._fps - margin_s
        end_s = (source_frame + 1) / self._fps + margin_s
        return not find_overlapping_spans(self._word_spans, start_s, end_s)


def _create_crossfade(in_offset_frames: int, out_offset_frames: int, fps: float) -> SourceItem:
    """Return a crossfade with these durations before and after its edit point, at `fps`."""
    transition = otio.schema.Transition(
        name=_CROSSFADE_NAME,
        transition_type=otio.schema.TransitionTypes.SMPTE_Dissolve,
        in_offset=RationalTime(in_offset_frames, fps),
        out_offset=RationalTime(out_offset_frames, fps),
        metadata=_CROSSFADE_METADATA,
    )
    return SourceItem(transition, _CROSSFADE_NAME, start_frame=0, end_frame=0)


def _iter_hard_cuts(cut_items: Sequence[CutItem], fps: float) -> Iterator[tuple[CutItem, CutItem]]:
    """Yield the adjacent `cut_items` whose audio is discontinuous, and that can be crossfaded.

    They have no transition between them, and each is longer than the transition at its other end.
    An end without a transition reserves one frame, because it may get a crossfade too.
    """
    transitions = Transition.map_by_edit_frame(cut_items, fps)
    for outgoing, incoming in pairwise(cut_items):
        if not (_is_playing_at_normal_speed(outgoing) and _is_playing_at_normal_speed(incoming)):
            continue
        if outgoing.end_frame != incoming.start_frame or outgoing.is_continued_by(incoming):
            continue
        previous_transition = transitions.get(outgoing.start_frame)
        next_transition = transitions.get(incoming.end_frame)
        head_frames = previous_transition.out_offset_frames if previous_transition else 1
        tail_frames = next_transition.in_offset_frames if next_transition else 1
        if outgoing.frame_count > head_frames and incoming.frame_count > tail_frames:
            yield outgoing, incoming


def _is_playing_at_normal_speed(item: CutItem) -> bool:
    """Return whether `item` is an enabled clip of a media file, and is not retimed."""
    source_item = item.source_item
    return item.is_enabled and source_item.source_file is not None and source_item.speed == 1

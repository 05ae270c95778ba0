"""The timeline of a plan's footage before any cut. `source_builder` creates it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple, Self

import opentimelineio as otio

from tightcut.timelines.model import (
    FCPXML_EFFECTS_KEY,
    XMEML_METADATA_KEY,
    ChannelId,
    add_speed_effect,
    create_time_range,
)
from tightcut.timelines.sources import SourceFile


@dataclass(frozen=True, eq=False)
class SourceItem:
    """A clip, nested sequence or transition on the uncut timeline. Items compare by identity.

    All frames are at the timeline's frame rate.

    Attributes:
        otio_item: The OpenTimelineIO object, which belongs to no track.
        name: The name that an editing program shows.
        start_frame: The first frame on the uncut timeline, or a transition's edit point.
        end_frame: The frame after the last. For a transition it equals `start_frame`.
        source_offset_frames: The frames from the start of the media file to the start of the item.
        path: The path of the media file, or an empty string if the item has none.
        source_file: The media file, or None for a title, a still, an offline clip and the like.
        channels: The audio channels that the item plays. A video item has none.
        link_key: Items with equal keys, other than None, move together in an editing program.
        is_enabled: Whether the item plays.
        speed: The speed factor, or None if the speed varies.
        is_audio_bed: Whether the item is music that plays across cuts, and is shortened at its end.
        camera_index: For an angle of a multicam edit, its camera. The item is then enabled only
            in the segments that show this camera.
    """

    otio_item: otio.core.Composable
    name: str
    start_frame: int
    end_frame: int
    source_offset_frames: float = 0
    path: str = ""
    source_file: SourceFile | None = None
    channels: Sequence[ChannelId] = ()
    link_key: Hashable = None
    is_enabled: bool = True
    speed: float | None = 1
    is_audio_bed: bool = False
    camera_index: int | None = None

    @property
    def file_channel_indices(self) -> list[int]:
        """The index of each of `channels`, counted through all audio streams of the file."""
        streams = self.source_file.media.audio_streams if self.source_file else ()
        return [
            sum(stream.channel_count for stream in streams[:stream_index]) + channel_index
            for stream_index, channel_index in self.channels
        ]

    @property
    def is_transition(self) -> bool:
        """Whether the item is a transition."""
        return isinstance(self.otio_item, otio.schema.Transition)

    @property
    def constant_speed(self) -> float:
        """The speed for formats without variable speeds or freeze frames, which count as 1."""
        return self.speed or 1

    @property
    def original_xmeml(self) -> str:
        """The item's XML if it was read from an xmeml file, or else an empty string."""
        return str(self.otio_item.metadata.get(XMEML_METADATA_KEY, ""))

    @property
    def has_effects(self) -> bool:
        """Whether the item has Final Cut effects, or OpenTimelineIO effects other than retiming."""
        effects = getattr(self.otio_item, "effects", ())
        if any(not isinstance(effect, otio.schema.TimeEffect) for effect in effects):
            return True
        return bool(self.otio_item.metadata.get(FCPXML_EFFECTS_KEY))

    @property
    def has_xml_effects(self) -> bool:
        """Whether the item has xmeml filters or Final Cut effects."""
        if "<filter" in self.original_xmeml:
            return True
        return bool(self.otio_item.metadata.get(FCPXML_EFFECTS_KEY))

    def create_retimed_item(self, start_frame: int, speed: int) -> Self:
        """Return a copy that starts at the timeline's `start_frame` and plays at `speed`."""
        skipped_frames = start_frame - self.start_frame
        otio_item = self.otio_item.clone()
        start_time = otio_item.source_range.start_time
        otio_item.source_range = create_time_range(
            start_time.value + skipped_frames, self.end_frame - start_frame, start_time.rate
        )
        add_speed_effect(otio_item, speed)
        return replace(
            self,
            otio_item=otio_item,
            start_frame=start_frame,
            source_offset_frames=self.source_offset_frames + skipped_frames,
            speed=speed,
        )


class SourceTrack(NamedTuple):
    """A track of the uncut timeline.

    Attributes:
        otio_track: The track's name, settings and markers, without children.
        items: The items in timeline order, without gaps.
    """

    otio_track: otio.schema.Track
    items: list[SourceItem]


@dataclass(frozen=True)
class SourceTimeline:
    """The uncut timeline.

    Attributes:
        otio_timeline: The timeline's name, start timecode, format and markers, without tracks.
        frame_rate: The frames per second.
        tracks: The video tracks from the bottom up, and then the audio tracks.
        frame_count: The end frame of the last item.
    """

    otio_timeline: otio.schema.Timeline
    frame_rate: Fraction
    tracks: list[SourceTrack]
    frame_count: int

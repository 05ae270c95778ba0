"""Accesses the data that tightcut keeps in OpenTimelineIO objects beyond their standard fields.

In memory every timeline is in DaVinci Resolve's dialect: media references are plain paths, source
ranges count from the media's timecode, and links and audio channels are in the `Resolve_OTIO`
metadata. Readers convert to this dialect, and writers convert from it.
"""

import json
import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import accumulate
from typing import Any, Self

import msgspec
import opentimelineio as otio
from msgspec import Struct, field
from opentimelineio.opentime import RationalTime, TimeRange

from tightcut.timelines.timecode import TimecodeFormat

# Keys in the metadata of an OTIO object.
RESOLVE_METADATA_KEY = "Resolve_OTIO"
PREMIERE_METADATA_KEY = "PremierePro_OTIO"
TIGHTCUT_METADATA_KEY = "tightcut"  # A timeline's `SequenceFormat`.
XMEML_METADATA_KEY = "xmeml"  # XML that is written back as it was read.
# A timeline's whole document, the ID of a clip's asset in it, or a chapter's further attributes.
FCPXML_METADATA_KEY = "fcpxml"
FCPXML_EFFECTS_KEY = "Has Final Cut effects"  # The names of a clip's effects.

# Keys in the RESOLVE_METADATA_KEY section.
LINK_GROUP_KEY = "Link Group ID"
AUDIO_TYPE_KEY = "Audio Type"

PREMIERE_TICKS_PER_SECOND = 254_016_000_000

# The settings of a sequence if neither its file nor its media specifies them.
DEFAULT_WIDTH_PX = 1920
DEFAULT_HEIGHT_PX = 1080
DEFAULT_SAMPLE_RATE_HZ = 48_000

_MAX_DECLICK_OFFSET_FRAMES = 1
_FRAME_DECIMALS = 6  # Removes the floating-point error of a conversion between frame rates.
_MAX_JSON_DEPTH = 1000
# Matches all of a JSON text but the brackets and braces that are outside strings.
_NON_BRACKET_PATTERN = re.compile(r'(?:"(?:[^"\\]++|\\.?)*+"?|[^][{}"]++)++', re.DOTALL)
_CHILD_LIST_KEYS = ("children", "effects", "markers")

# The index of an audio stream in a file, and the index of a channel in that stream.
ChannelId = tuple[int, int]


class SequenceFormat(Struct, frozen=True):
    """The video and audio settings of a sequence. Plans store it, so its JSON keys are fixed.

    Attributes:
        frame_rate: The frames per second, as a fraction such as "30000/1001".
        drop_frame: Whether the sequence uses drop-frame timecode.
        width: The frame width in pixels.
        height: The frame height in pixels.
        pixel_aspect: The pixel aspect ratio, as a fraction.
        sample_rate: The audio sample rate in hertz.
    """

    frame_rate: str = field(name="rate")
    drop_frame: bool = False
    width: int = DEFAULT_WIDTH_PX
    height: int = DEFAULT_HEIGHT_PX
    pixel_aspect: str = "1"
    sample_rate: int = DEFAULT_SAMPLE_RATE_HZ

    @classmethod
    def from_timeline(cls, timeline: otio.schema.Timeline) -> Self:
        """Return the format that `store_in_timeline` stored in `timeline`."""
        return msgspec.convert(dict(timeline.metadata[TIGHTCUT_METADATA_KEY]), cls, strict=False)

    def store_in_timeline(self, timeline: otio.schema.Timeline) -> None:
        """Store this format in the metadata of `timeline`."""
        timeline.metadata[TIGHTCUT_METADATA_KEY] = msgspec.to_builtins(self)

    @property
    def timecode_format(self) -> TimecodeFormat:
        """The format of the sequence's timecode."""
        return TimecodeFormat(Fraction(self.frame_rate), self.drop_frame)


def create_time_range(start_frame: float, frame_count: float, frame_rate: float) -> TimeRange:
    """Return the range of `frame_count` frames from `start_frame`, at `frame_rate`."""
    return TimeRange(RationalTime(start_frame, frame_rate), RationalTime(frame_count, frame_rate))


def ensure_metadata_section(item: otio.core.SerializableObject, key: str) -> Any:
    """Return the mutable section `key` of the metadata of `item`, and create it if necessary."""
    if key not in item.metadata:
        item.metadata[key] = {}
    return item.metadata[key]


def get_resolve_metadata(item: otio.core.SerializableObject) -> Any:
    """Return Resolve's section of the metadata of `item` for reading, or an empty mapping."""
    return item.metadata.get(RESOLVE_METADATA_KEY, {})


def get_clip_channels(clip: otio.core.Item) -> tuple[ChannelId, ...]:
    """Return the audio channels that `clip` plays. A video clip has none."""
    channels: Iterable[Mapping[str, int]] = get_resolve_metadata(clip).get("Channels", ())
    return tuple((channel["Source Track ID"], channel["Source Channel ID"]) for channel in channels)


def set_clip_channels(clip: otio.core.Item, channels: Iterable[ChannelId]) -> None:
    """Make `clip` play the audio `channels` of its file."""
    ensure_metadata_section(clip, RESOLVE_METADATA_KEY)["Channels"] = [
        {"Source Channel ID": channel_index, "Source Track ID": stream_index}
        for stream_index, channel_index in channels
    ]


def is_audio_track(track: otio.schema.Track) -> bool:
    """Return whether `track` holds audio, and not video."""
    return bool(track.kind == otio.schema.TrackKind.Audio)


def is_stereo_track(track: otio.schema.Track) -> bool:
    """Return whether the audio `track` is stereo. Every type other than mono counts as stereo."""
    return bool(get_resolve_metadata(track).get(AUDIO_TYPE_KEY) != "Mono")


def set_track_stereo(track: otio.schema.Track, is_stereo: bool) -> None:
    """Mark the audio `track` as stereo if `is_stereo` is set, and otherwise as mono."""
    resolve_metadata = ensure_metadata_section(track, RESOLVE_METADATA_KEY)
    resolve_metadata[AUDIO_TYPE_KEY] = "Stereo" if is_stereo else "Mono"


def get_item_speed(item: otio.core.Item) -> float | None:
    """Return the speed factor of `item`: 1 if it is not retimed, and None if its speed varies."""
    speed = 1.0
    for effect in item.effects:
        if isinstance(effect, otio.schema.LinearTimeWarp):
            speed *= effect.time_scalar
        elif isinstance(effect, otio.schema.TimeEffect):
            return None
    return speed


def add_speed_effect(item: otio.core.Item, speed: float | None) -> None:
    """Add an effect that retimes `item` by the factor `speed`. None means a variable speed."""
    if speed is None:
        item.effects.append(otio.schema.TimeEffect(effect_name="Time Remap"))
    elif speed != 1:
        item.effects.append(otio.schema.LinearTimeWarp(time_scalar=speed))


def get_transition_offsets(transition: otio.schema.Transition, fps: float) -> tuple[int, int]:
    """Return the frame counts of `transition` before and after its edit point, at `fps`."""
    in_offset_frames = round(transition.in_offset.value_rescaled_to(fps))
    out_offset_frames = round(transition.out_offset.value_rescaled_to(fps))
    return in_offset_frames, out_offset_frames


def is_declick_transition(transition: otio.schema.Transition, frame_rate: Fraction) -> bool:
    """Return whether `transition` is so short at `frame_rate` that it only prevents a click.

    The crossfades that tightcut adds are of this kind. A cut may replace such a transition.
    """
    offsets_frames = get_transition_offsets(transition, float(frame_rate))
    return max(offsets_frames) <= _MAX_DECLICK_OFFSET_FRAMES


def set_media_start_time(clip: otio.schema.Clip, start_time: RationalTime) -> None:
    """Renumber the media of `clip` so that its first frame is at `start_time`.

    The source range and the markers shift by the same amount, so they keep their frames.
    """
    reference = clip.media_reference
    old_start_time = reference.available_range.start_time
    media_duration = reference.available_range.duration
    if old_start_time == start_time:
        return

    def shift_range(time_range: TimeRange) -> TimeRange:
        fps = time_range.start_time.rate
        shift_frames = start_time.value_rescaled_to(fps) - old_start_time.value_rescaled_to(fps)
        start_frame = round(time_range.start_time.value + shift_frames, _FRAME_DECIMALS)
        return TimeRange(RationalTime(start_frame, fps), time_range.duration)

    reference.available_range = TimeRange(start_time.rescaled_to(media_duration), media_duration)
    clip.source_range = shift_range(clip.source_range)
    for marker in clip.markers:
        marker.marked_range = shift_range(marker.marked_range)


def serialize_otio(item: otio.core.SerializableObject) -> str:
    """Return `item` as OpenTimelineIO JSON on one line."""
    return str(otio.core.serialize_json_to_string(item, indent=-1))


def deserialize_otio(text: str) -> Any:
    """Return the object that the OpenTimelineIO JSON `text` describes.

    The text is validated first, because deep nesting or a null child crashes the native parser.

    Raises:
        RecursionError: The text is nested too deeply.
        ValueError: The text is not JSON, or one of its objects is malformed.
    """
    brackets = _NON_BRACKET_PATTERN.sub("", text)
    depth_changes = (1 if bracket in "[{" else -1 for bracket in brackets)
    if max(accumulate(depth_changes, initial=0)) > _MAX_JSON_DEPTH:
        raise RecursionError
    json.loads(text, object_hook=_validate_json_object)
    return otio.core.deserialize_json_from_string(text)


def _validate_json_object(fields: dict[str, Any]) -> bool:
    """Return True, or raise ValueError if `fields` is a reference or has a non-object child.

    As an object hook it replaces each object with True, so any other child was not an object.
    """
    schema_name = str(fields.get("OTIO_SCHEMA", "")).partition(".")[0]
    if not schema_name:
        return True
    children = [fields.get("tracks")] if schema_name == "Timeline" else []
    for key in _CHILD_LIST_KEYS:
        children += fields.get(key) or ()
    if schema_name == "SerializableObjectRef" or not all(child is True for child in children):
        raise ValueError(f"it has a malformed {schema_name} object")
    return True

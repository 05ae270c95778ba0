"""Reads the effects, speed and audio channels of a clip in an FCPXML document."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise

from tightcut.support.xml_io import XmlElement
from tightcut.timelines.formats.fcpxml.elements import DECLICK_FADE_DURATION_S, parse_time_attribute
from tightcut.timelines.formats.fcpxml.storyline import StoryElement
from tightcut.timelines.model import ChannelId

_AUDIO_EFFECT_TAGS = (
    "filter-audio",
    "adjust-volume",
    "adjust-panner",
    "adjust-EQ",
    "adjust-loudness",
    "adjust-noiseReduction",
    "adjust-humReduction",
    "adjust-matchEQ",
)
_FADE_TAGS = ("fadeIn", "fadeOut")
# The (name, value) attributes that an adjustment and its parameters have by default, by its tag.
_DEFAULT_ADJUSTMENT_ATTRIBUTES = {
    "adjust-volume": {("amount", "0dB"), ("name", "amount")},
    "adjust-transform": {
        ("position", "0 0"),
        ("anchor", "0 0"),
        ("scale", "1 1"),
        ("rotation", "0"),
    },
}


def uses_media_kind(element: XmlElement, kind: str) -> bool:
    """Return whether the clip or multicam source `element` plays `kind`, "Video" or "Audio"."""
    return element.get("srcEnable", "all") in ("all", kind.lower())


def iter_effect_names(clip_element: XmlElement, *, is_audio: bool) -> Iterator[str]:
    """Yield the effects that change the audio of `clip_element` if `is_audio`, else its video."""
    for child in clip_element.xpath("(. | audio-channel-source | audio-role-source)/*"):
        tag_prefix, _, tag_suffix = str(child.tag).partition("-")
        is_effect = tag_prefix in ("filter", "adjust") and tag_suffix != "conform"
        if not is_effect or child.get("enabled") == "0":
            continue
        is_audio_effect = child.tag in _AUDIO_EFFECT_TAGS
        if is_audio_effect == is_audio and not _has_default_settings(child):
            yield child.get("name") or tag_suffix


def compute_source_time_and_speed(
    clip: StoryElement, project_time_s: Fraction
) -> tuple[Fraction, Fraction | None]:
    """Return the time of its source that `clip` plays at `project_time_s` seconds, and its speed.

    If the speed varies, it is None and the time is the clip's local time.
    """
    local_time_s = clip.to_local_time(project_time_s)
    points = [
        (parse_time_attribute(point, "time"), parse_time_attribute(point, "value"))
        for point in clip.active_element.iterfind("timeMap/timept")
    ]
    speeds = {
        (end_value_s - start_value_s) / (end_s - start_s)
        for (start_s, start_value_s), (end_s, end_value_s) in pairwise(points)
        if end_s != start_s
    }
    if not speeds:
        return local_time_s, clip.time_scale
    if len(speeds) > 1:
        return local_time_s, None
    (speed,) = speeds
    first_time_s, first_value_s = points[0]
    return first_value_s + (local_time_s - first_time_s) * speed, speed * clip.time_scale


def parse_audio_channels(clip_element: XmlElement) -> list[ChannelId]:
    """Return the channels that `clip_element` selects, or an empty list if it names none.

    Muted channels are left out, unless all of them are muted.
    """
    sources = _get_channel_sources(clip_element)
    active_sources = [source for source in sources if _is_active(source)]
    stream_index = max(0, int(clip_element.get("srcID", 1)) - 1)
    channels = []
    for source in active_sources or sources:
        for channel_number in filter(None, source.get("srcCh", "").split(",")):
            channels.append((stream_index, max(0, int(channel_number) - 1)))
    return channels


def is_audio_muted(clip_element: XmlElement) -> bool:
    """Return whether all channels or all synchronized roles of `clip_element` are inactive."""
    channel_sources = _get_channel_sources(clip_element)
    return _are_all_inactive(channel_sources) or _are_all_inactive(_get_sync_roles(clip_element))


def _has_default_settings(effect: XmlElement) -> bool:
    """Return whether `effect` changes nothing, apart from fades that only prevent clicks.

    Resolve exports every adjustment, whether or not the user changed it.
    """
    has_only_declick_fades = all(
        parse_time_attribute(fade, "duration") <= DECLICK_FADE_DURATION_S
        for fade in effect.iter(*_FADE_TAGS)
    )
    default_attributes = _DEFAULT_ADJUSTMENT_ATTRIBUTES.get(str(effect.tag))
    if default_attributes is None or not has_only_declick_fades:
        return False
    settings = (element for element in effect.iter() if element.tag not in _FADE_TAGS)
    return all(default_attributes.issuperset(element.items()) for element in settings)


def _get_channel_sources(clip_element: XmlElement) -> list[XmlElement]:
    """Return the elements whose `srcCh` attributes list the channels of `clip_element`."""
    if clip_element.get("srcCh"):
        return [clip_element]
    return clip_element.findall("audio-channel-source")


def _get_sync_roles(clip_element: XmlElement) -> list[XmlElement]:
    """Return the audio roles that an enclosing synchronized clip applies to `clip_element`.

    A synchronized clip usually mutes the audio of its storyline, which is the camera's, and plays
    that of its connected clips.
    """
    sync_clip = next(clip_element.iterancestors("sync-clip"), None)
    if sync_clip is None:
        return []
    is_connected = clip_element.xpath("ancestor-or-self::*[@lane][ancestor::sync-clip]")
    source_id = "connected" if is_connected else "storyline"
    return sync_clip.findall(f"sync-source[@sourceID='{source_id}']/*")


def _are_all_inactive(sources: list[XmlElement]) -> bool:
    """Return whether there are any `sources`, and none of them is active."""
    return bool(sources) and not any(map(_is_active, sources))


def _is_active(source: XmlElement) -> bool:
    return source.get("active") != "0" and source.get("enabled") != "0"

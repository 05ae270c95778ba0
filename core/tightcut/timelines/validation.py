"""Finds the features of a sequence that an output cannot represent.

A timeline format omits them, with a marker and a message. A render is refused.
"""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import opentimelineio as otio

from tightcut.support import progress
from tightcut.support.xml_io import XmlElement, deserialize_element
from tightcut.timelines.cut import CutItem, CutTimeline, CutTrack
from tightcut.timelines.markers import TimelineMarker
from tightcut.timelines.model import FCPXML_EFFECTS_KEY, get_resolve_metadata, is_audio_track
from tightcut.timelines.source_timeline import SourceItem

# The filters that xmeml lists on every clip, by effect ID, with their non-zero default parameters.
_XMEML_FILTER_DEFAULTS: dict[str, dict[str, int]] = {
    "basic": {"scale": 100},
    "opacity": {"opacity": 100},
    "audiolevels": {"level": 1},
    "audiopan": {},
    "crop": {},
    "deformation": {},
}
_UNNAMED_EFFECT = "an effect"

ItemPredicate = Callable[[SourceItem], bool]


def remove_unsupported_items(
    cut_timeline: CutTimeline,
    path: Path,
    is_supported: ItemPredicate,
    has_unsupported_effects: ItemPredicate,
) -> CutTimeline:
    """Return `cut_timeline` with a marker in place of each unsupported item, and notify the user.

    Args:
        cut_timeline: The timeline to write.
        path: The output file, which the markers and the message name.
        is_supported: Returns whether the file's format can represent an item.
        has_unsupported_effects: Returns whether the format loses effects of a supported item.
    """
    tracks = [*cut_timeline.video_tracks, *cut_timeline.audio_tracks]
    cut_items = [item for track in tracks for item in track.cut_items]
    supported_items = set(filter(is_supported, {item.source_item for item in cut_items}))
    omission_markers = [
        _create_omission_marker(item, cut_timeline.frame_count, path)
        for item in cut_items
        if item.source_item not in supported_items
    ]

    losses = []
    if omission_markers:
        losses.append(f"{len(omission_markers)} of its items (each has a marker)")
    if any(has_unsupported_effects(item) for item in supported_items):
        losses.append("its effects")
    if losses:
        progress.notify_user(
            f"{path.name} lacks part of the sequence: {' and '.join(losses)}. "
            "The format that the sequence came in keeps everything."
        )

    def filter_track(track: CutTrack) -> CutTrack:
        kept_items = [item for item in track.cut_items if item.source_item in supported_items]
        return track._replace(cut_items=kept_items)

    markers = [*cut_timeline.markers, *omission_markers]
    markers.sort(key=lambda marker: marker.start_frame)
    return replace(_map_tracks(cut_timeline, filter_track), markers=markers)


def restrict_to_media_clips(cut_timeline: CutTimeline, path: Path) -> CutTimeline:
    """Adapt `cut_timeline` to the file `path`, whose format holds only clips of media files.

    Such a format cannot disable a whole track either, so the track's items are disabled instead.
    """
    cut_timeline = remove_unsupported_items(
        cut_timeline,
        path,
        is_supported=_is_simple_media_clip,
        has_unsupported_effects=lambda item: item.has_effects or item.has_xml_effects,
    )
    return _map_tracks(cut_timeline, _propagate_disabled_state)


def iter_unrenderable_features(track: CutTrack) -> Iterator[str]:
    """Yield a description of each enabled feature of `track` that tightcut cannot render."""
    otio_track = track.otio_track
    is_audio = is_audio_track(otio_track)
    source_items = dict.fromkeys(item.source_item for item in track.cut_items if item.is_enabled)
    if not source_items:
        return
    for effect_name in _iter_otio_effect_names(otio_track):
        yield f"{effect_name} on {otio_track.name}"
    for item in source_items:
        if item.is_transition:
            if not is_audio:  # An audio transition is rendered as a crossfade.
                yield f"the transition {item.name}".strip()
        elif item.source_file is None:
            yield f"the {_describe_item_type(item)} {item.name}".strip()
        else:
            for feature in _iter_unrenderable_clip_features(item, is_audio=is_audio):
                yield f"{feature} on {item.name}"


def _map_tracks(
    cut_timeline: CutTimeline, transform: Callable[[CutTrack], CutTrack]
) -> CutTimeline:
    """Return `cut_timeline` with `transform` applied to each video and audio track."""
    return replace(
        cut_timeline,
        video_tracks=[transform(track) for track in cut_timeline.video_tracks],
        audio_tracks=[transform(track) for track in cut_timeline.audio_tracks],
    )


def _create_omission_marker(item: CutItem, timeline_frame_count: int, path: Path) -> TimelineMarker:
    """Return a marker that says that `item` is missing from the file `path`."""
    return TimelineMarker(
        start_frame=min(item.start_frame, timeline_frame_count - 1),
        name=f"Left out: {item.source_item.name}",
        comment=f"It could not be carried into {path.suffix}.",
        is_review_flag=True,
    )


def _propagate_disabled_state(track: CutTrack) -> CutTrack:
    """Return `track` with all its items disabled if the track itself is disabled."""
    if track.otio_track.enabled:
        return track
    return track._replace(cut_items=[item._replace(is_enabled=False) for item in track.cut_items])


def _is_simple_media_clip(item: SourceItem) -> bool:
    """Return whether `item` is audio at normal speed, or video at a constant forward speed."""
    if item.source_file is None or item.speed is None:
        return False
    return item.speed == 1 if item.channels else item.speed > 0


def _describe_item_type(item: SourceItem) -> str:
    """Return a noun for `item`, which has no playable media file."""
    if isinstance(item.otio_item, otio.core.Composition):
        return "nested sequence"
    if not item.path:
        return "title or generator"
    if os.path.isfile(item.path):  # noqa: PTH113 - Path.is_file raises on a long name
        return "still or undecodable file"
    return "missing file"


def _iter_unrenderable_clip_features(item: SourceItem, *, is_audio: bool) -> Iterator[str]:
    """Yield the name of each feature of the media clip `item` that tightcut cannot render."""
    if item.speed is None or item.speed < 0 or (is_audio and item.speed != 1):
        yield "a change of speed"
    if not is_audio and _has_alpha_channel(item):
        yield "transparency"
    yield from _iter_otio_effect_names(item.otio_item)
    if effect_names := item.otio_item.metadata.get(FCPXML_EFFECTS_KEY):
        # Plans from earlier releases store True in place of the names.
        yield effect_names if isinstance(effect_names, str) else _UNNAMED_EFFECT
    if item.original_xmeml:
        for effect in deserialize_element(item.original_xmeml).iterfind("filter/effect"):
            if effect.findtext("effectid") != "timeremap" and not _is_neutral_xmeml_effect(effect):
                yield effect.findtext("name") or _UNNAMED_EFFECT


def _has_alpha_channel(item: SourceItem) -> bool:
    video = item.source_file.media.video if item.source_file else None
    return video is not None and video.has_alpha


def _iter_otio_effect_names(otio_item: otio.core.Item) -> Iterator[str]:
    """Yield the name of each enabled effect of `otio_item`, other than retiming."""
    for effect in otio_item.effects:
        settings = get_resolve_metadata(effect)
        is_enabled = effect.enabled and settings.get("Enabled", True)
        if is_enabled and not isinstance(effect, otio.schema.TimeEffect):
            name = settings.get("Effect Name") or effect.name or effect.effect_name
            yield name or _UNNAMED_EFFECT


def _is_neutral_xmeml_effect(effect: XmlElement) -> bool:
    """Return whether `effect` is disabled, or is a standard filter with only default values."""
    if effect.findtext("../enabled", "").upper() == "FALSE":
        return True
    defaults = _XMEML_FILTER_DEFAULTS.get(effect.findtext("effectid", ""))
    if defaults is None:
        return False
    for parameter in effect.iterfind("parameter"):
        default_value = defaults.get(parameter.findtext("parameterid", ""), 0)
        default_pattern = rf"({default_value}(\.0*)?)?"  # Such as "100", "100.0" or no text.
        for value_element in parameter.iter("value"):
            for text in value_element.itertext():
                if not re.fullmatch(default_pattern, text.strip()):
                    return False
    return True

"""Writes OpenTimelineIO (.otio) in the dialect that the chosen editor reads.

The document is assembled as JSON. Each source item is serialized once, and its cut items share
the parts that they do not change, which is much faster than cloning OpenTimelineIO objects.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import opentimelineio as otio
from opentimelineio.opentime import RationalTime

from tightcut.schema.settings import OutputSettings
from tightcut.support.atomic_write import atomic_write
from tightcut.timelines.crossfades import add_audio_crossfades
from tightcut.timelines.cut import CutItem, CutTimeline, CutTrack
from tightcut.timelines.formats.kdenlive import adapt_to_kdenlive, format_guide_comment
from tightcut.timelines.markers import TimelineMarker
from tightcut.timelines.model import (
    FCPXML_METADATA_KEY,
    LINK_GROUP_KEY,
    PREMIERE_METADATA_KEY,
    RESOLVE_METADATA_KEY,
    XMEML_METADATA_KEY,
    ensure_metadata_section,
    is_stereo_track,
    serialize_otio,
    set_media_start_time,
)
from tightcut.timelines.source_timeline import SourceItem
from tightcut.timelines.sources import format_file_url
from tightcut.timelines.stored_markers import filter_otio_markers
from tightcut.timelines.validation import remove_unsupported_items

if TYPE_CHECKING:
    from tightcut.export.composition import Composition

_JsonObject = dict[str, Any]


def write_otio(composition: "Composition", path: Path, settings: OutputSettings) -> None:
    """Write `composition` to `path` as OpenTimelineIO, for the editor that `settings` names."""
    with atomic_write(path, overwrite=settings.force) as temporary_path:
        temporary_path.write_bytes(build_otio_document(composition, path, settings))


def build_otio_document(composition: "Composition", path: Path, settings: OutputSettings) -> bytes:
    """Return `composition` as OpenTimelineIO's JSON, for the editor that `settings` names.

    `path` is not written. It only names the output in messages and markers.
    """
    timeline = CutTimeline.from_composition(composition, settings.keep_removed)
    timeline = add_audio_crossfades(timeline, composition.plan)
    timeline = _remove_xml_content(timeline, path)
    if composition.footage.is_sequence:
        filter_otio_markers(_iter_stored_markers(timeline), composition.plan)
    editor = settings.editor or "resolve"
    if editor == "premiere":
        _add_premiere_sequence_metadata(timeline)
    elif editor == "kdenlive":
        timeline = adapt_to_kdenlive(timeline, path)

    frame_rate = float(timeline.frame_rate)
    tracks = [*timeline.video_tracks, *timeline.audio_tracks]
    document = _to_json_object(timeline.otio_timeline)
    document["tracks"]["markers"] = _create_markers_json(timeline.markers, frame_rate, editor)
    document["tracks"]["children"] = [
        _create_track_json(track, frame_rate, editor) for track in tracks
    ]
    return msgspec.json.encode(document)


def _remove_xml_content(timeline: CutTimeline, path: Path) -> CutTimeline:
    """Return `timeline` without titles that came as XML, which no editor reads from OTIO.

    The user is told that `path` lacks those and any filters. A stored FCPXML document is removed
    from the metadata of `timeline`.
    """
    metadata = timeline.otio_timeline.metadata
    fcpxml_document = metadata.pop(FCPXML_METADATA_KEY, None)
    if not fcpxml_document and XMEML_METADATA_KEY not in metadata:
        return timeline
    return remove_unsupported_items(
        timeline,
        path,
        is_supported=lambda source_item: not _is_generator(source_item),
        has_unsupported_effects=lambda source_item: source_item.has_xml_effects,
    )


def _iter_stored_markers(timeline: CutTimeline) -> Iterator[otio.schema.Marker]:
    """Yield the markers of the tracks of `timeline`, and those of their items."""
    for track in (*timeline.video_tracks, *timeline.audio_tracks):
        yield from (marker.otio_marker for marker in track.markers if marker.otio_marker)
        for source_item in track.source_items:
            yield from getattr(source_item.otio_item, "markers", ())


def _is_generator(source_item: SourceItem) -> bool:
    """Return whether the editor draws `source_item` itself, as it does a title."""
    reference = getattr(source_item.otio_item, "media_reference", None)
    return isinstance(reference, otio.schema.GeneratorReference)


def _create_track_json(track: CutTrack, frame_rate: float, editor: str) -> _JsonObject:
    track_json = _to_json_object(track.otio_track)
    track_json["children"] = list(_iter_track_children(track, frame_rate, editor))
    track_json["markers"] = _create_markers_json(track.markers, frame_rate, editor)
    return track_json


def _iter_track_children(track: CutTrack, frame_rate: float, editor: str) -> Iterator[_JsonObject]:
    """Yield the items of `track` in the dialect of `editor`, with gaps between them."""
    json_by_item = _serialize_cut_items(track.cut_items, frame_rate, editor)
    gap_json = _to_json_object(otio.schema.Gap())
    previous_end_frame = 0
    for item in track.cut_items:
        gap_frames = item.start_frame - previous_end_frame
        if gap_frames > 0:
            yield gap_json | {"source_range": _create_time_range_json(0, gap_frames, frame_rate)}
        yield json_by_item[item]
        previous_end_frame = item.end_frame

    # A transition at the end of a track needs a gap to fade into.
    if track.cut_items and track.cut_items[-1].source_item.is_transition:
        transition = track.cut_items[-1].source_item.otio_item
        fade_frames = transition.out_offset.value_rescaled_to(frame_rate)
        if fade_frames:
            yield gap_json | {"source_range": _create_time_range_json(0, fade_frames, frame_rate)}


def _serialize_cut_items(
    items: Sequence[CutItem], frame_rate: float, editor: str
) -> dict[CutItem, _JsonObject]:
    """Return the JSON of each of `items`, in the dialect of `editor`."""
    items_by_source: dict[SourceItem, list[CutItem]] = defaultdict(list)
    for item in sorted(items, key=lambda item: item.item_offset_frames):
        items_by_source[item.source_item].append(item)

    json_by_item: dict[CutItem, _JsonObject] = {}
    for source_item, cut_items in items_by_source.items():
        if source_item.is_transition:
            json_by_item.update(dict.fromkeys(cut_items, _to_json_object(source_item.otio_item)))
            continue
        if editor == "premiere":
            _convert_to_premiere_dialect(source_item)
        source_json = _to_json_object(source_item.otio_item)
        items_json = _split_item_json(source_json, cut_items, frame_rate, editor)
        json_by_item.update(zip(cut_items, items_json, strict=True))
        if unmuted_items := [item for item in cut_items if not item.is_room_tone]:
            unmuted_items_json = [json_by_item[item] for item in unmuted_items]
            _distribute_markers(source_json, unmuted_items, unmuted_items_json, frame_rate)
    return json_by_item


def _split_item_json(
    source_json: _JsonObject, cut_items: Sequence[CutItem], frame_rate: float, editor: str
) -> list[_JsonObject]:
    """Return a shallow copy of `source_json`, without markers, for each of `cut_items`.

    `cut_items` are the parts of that one source item, in source order.
    """
    source_start_frame = source_json["source_range"]["start_time"]["value"]
    unmuted_items = [item for item in cut_items if not item.is_room_tone]
    items_json = []
    for item in cut_items:
        start_frame = source_start_frame + item.item_offset_frames
        item_json = {
            **source_json,
            "source_range": _create_time_range_json(start_frame, item.frame_count, frame_rate),
            "enabled": item.is_enabled,
            "markers": [],
        }
        if item.link_id is not None:
            item_json["metadata"] = _add_link_id(source_json["metadata"], item.link_id, editor)
        if source_json["effects"]:
            item_json["effects"] = [
                _trim_effect(
                    effect_json,
                    item.item_offset_frames,
                    keep_fade_in=item in unmuted_items[:1],
                    keep_fade_out=item in unmuted_items[-1:],
                )
                for effect_json in source_json["effects"]
            ]
        items_json.append(item_json)
    return items_json


def _add_link_id(metadata: _JsonObject, link_id: int, editor: str) -> _JsonObject:
    """Return a copy of a clip's `metadata` that puts it in the link group `link_id`."""
    resolve_metadata = {**metadata[RESOLVE_METADATA_KEY], LINK_GROUP_KEY: link_id}
    linked_metadata = {**metadata, RESOLVE_METADATA_KEY: resolve_metadata}
    if editor == "premiere":
        premiere_metadata = metadata.get(PREMIERE_METADATA_KEY, {})
        linked_metadata[PREMIERE_METADATA_KEY] = {**premiere_metadata, "LinkID": str(link_id)}
    return linked_metadata


def _trim_effect(
    effect_json: _JsonObject, offset_frames: int, *, keep_fade_in: bool, keep_fade_out: bool
) -> _JsonObject:
    """Return `effect_json` for the part of its clip that starts `offset_frames` into the clip.

    Resolve counts keyframes from the start of a clip. It stores fades as parameters, which are
    removed unless `keep_fade_in` or `keep_fade_out` is set.
    """
    resolve_metadata = effect_json["metadata"].get(RESOLVE_METADATA_KEY, {})
    if not resolve_metadata.get("Parameters"):
        return effect_json
    parameters = []
    for parameter in resolve_metadata["Parameters"]:
        parameter_id = parameter.get("Parameter ID", "").lower()
        if "faderin" in parameter_id and not keep_fade_in:
            continue
        if "faderout" in parameter_id and not keep_fade_out:
            continue
        keyframes = parameter.get("Key Frames")
        if offset_frames and keyframes:
            shifted_keyframes = {
                f"{float(frame) - offset_frames:.10g}": keyframe
                for frame, keyframe in keyframes.items()
            }
            parameter = {**parameter, "Key Frames": shifted_keyframes}
        parameters.append(parameter)
    resolve_metadata = {**resolve_metadata, "Parameters": parameters}
    metadata = {**effect_json["metadata"], RESOLVE_METADATA_KEY: resolve_metadata}
    return {**effect_json, "metadata": metadata}


def _distribute_markers(
    source_json: _JsonObject,
    cut_items: Sequence[CutItem],
    items_json: Sequence[_JsonObject],
    frame_rate: float,
) -> None:
    """Add each marker of `source_json` to one of `items_json`, which correspond to `cut_items`.

    A marker on a removed part moves to the next frame that is kept, or else to the last one.
    """
    source_start_frame = source_json["source_range"]["start_time"]["value"]
    for marker_json in source_json["markers"]:
        marker_frame = _convert_to_frames(marker_json["marked_range"]["start_time"], frame_rate)
        frame_count = _convert_to_frames(marker_json["marked_range"]["duration"], frame_rate)
        end_frames = (
            source_start_frame + item.item_offset_frames + item.frame_count for item in cut_items
        )
        later_indices = (index for index, end in enumerate(end_frames) if marker_frame < end)
        item_index = next(later_indices, len(cut_items) - 1)

        first_frame = source_start_frame + cut_items[item_index].item_offset_frames
        last_frame = first_frame + cut_items[item_index].frame_count - 1
        marker_frame = max(first_frame, min(marker_frame, last_frame))
        marked_range = _create_time_range_json(marker_frame, frame_count, frame_rate)
        items_json[item_index]["markers"].append({**marker_json, "marked_range": marked_range})


def _create_markers_json(
    markers: Sequence[TimelineMarker], frame_rate: float, editor: str
) -> list[_JsonObject]:
    """Return the JSON of `markers` for `editor`. The user's own markers keep their settings."""
    default_json = _to_json_object(otio.schema.Marker())
    markers_json = []
    for marker in markers:
        if marker.otio_marker and not marker.is_chapter:
            marker_json = _to_json_object(marker.otio_marker)
        else:
            marker_json = {
                **default_json,
                "name": marker.name,
                "color": marker.color,
                "comment": marker.comment,
                "metadata": {RESOLVE_METADATA_KEY: {"Keywords": [], "Note": marker.comment}},
            }
        if editor == "kdenlive":
            comment = "" if marker.is_chapter else marker.comment
            marker_json["comment"] = format_guide_comment(marker.name, comment)
        marker_json["marked_range"] = _create_time_range_json(
            marker.start_frame, marker.frame_count, frame_rate
        )
        markers_json.append(marker_json)
    return markers_json


def _convert_to_premiere_dialect(source_item: SourceItem) -> None:
    """Convert the OTIO item of `source_item`, in place, from Resolve's dialect to Premiere's.

    Premiere expects URLs instead of paths, and counts each file's frames from zero.
    """
    for clip in source_item.otio_item.find_clips():
        reference = clip.media_reference
        if isinstance(reference, otio.schema.ExternalReference):
            reference.target_url = format_file_url(reference.target_url)
            if reference.available_range is not None:
                set_media_start_time(clip, RationalTime())
    metadata = source_item.otio_item.metadata
    if source_item.source_file and PREMIERE_METADATA_KEY not in metadata:
        metadata[PREMIERE_METADATA_KEY] = _create_premiere_clip_metadata(source_item)


def _create_premiere_clip_metadata(source_item: SourceItem) -> _JsonObject:
    """Return the metadata that tells Premiere which audio channels `source_item` plays."""
    stream_index = source_item.channels[0][0] if source_item.channels else 0
    metadata: _JsonObject = {"OriginalChannelGroupIndex": stream_index, "SourceClipIndex": 0}
    if channel_indices := source_item.file_channel_indices:
        metadata["AudioChannels"] = {
            "ChannelType": "Mono" if len(channel_indices) == 1 else "Stereo",
            "SecondaryAssignments": [{"SecondaryChannelIndex": index} for index in channel_indices],
        }
    return metadata


def _add_premiere_sequence_metadata(timeline: CutTimeline) -> None:
    """Store the sequence settings and audio track types of `timeline` where Premiere reads them."""
    otio_timeline = timeline.otio_timeline
    sequence_format = timeline.sequence_format
    ensure_metadata_section(otio_timeline, PREMIERE_METADATA_KEY)["MetadataVersion"] = "1.0"

    sequence_metadata = ensure_metadata_section(otio_timeline.tracks, PREMIERE_METADATA_KEY)
    sequence_metadata.update(
        VideoFrameRate=float(timeline.frame_rate),
        AudioFrameRate=float(sequence_format.sample_rate),
        VideoResolution={"width": sequence_format.width, "height": sequence_format.height},
    )
    numerator, denominator = Fraction(sequence_format.pixel_aspect).as_integer_ratio()
    sequence_metadata.setdefault(
        "PixelAspectRatio", {"numerator": float(numerator), "denominator": float(denominator)}
    )

    for track in timeline.audio_tracks:
        if is_stereo_track(track.otio_track):
            audio_channels = {"ChannelType": "Stereo", "NumberOfChannels": 2}
        else:
            audio_channels = {"ChannelType": "Mono", "NumberOfChannels": 1}
        track_metadata = ensure_metadata_section(track.otio_track, PREMIERE_METADATA_KEY)
        track_metadata.setdefault("AudioChannels", audio_channels)


def _to_json_object(otio_object: otio.core.SerializableObject) -> _JsonObject:
    json_object: _JsonObject = json.loads(serialize_otio(otio_object))
    return json_object


def _create_time_range_json(
    start_frame: float, frame_count: float, frame_rate: float
) -> _JsonObject:
    schema = "RationalTime.1"
    return {
        "OTIO_SCHEMA": "TimeRange.1",
        "duration": {"OTIO_SCHEMA": schema, "rate": frame_rate, "value": float(frame_count)},
        "start_time": {"OTIO_SCHEMA": schema, "rate": frame_rate, "value": float(start_frame)},
    }


def _convert_to_frames(time_json: _JsonObject, frame_rate: float) -> float:
    """Return the serialized RationalTime `time_json` in frames at `frame_rate`."""
    if time_json["rate"] == frame_rate:
        return float(time_json["value"])
    return float(time_json["value"] * frame_rate / time_json["rate"])

"""Writes MLT XML, which Shotcut opens as a project and Kdenlive as a clip.

In MLT a producer decodes a file, a playlist is a track of entries that each play a range of a
producer, and the tractor combines the playlists. An `out` frame is inclusive.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lxml.etree import Element

from tightcut.schema.settings import OutputSettings
from tightcut.support.xml_io import XmlElement, add_child_element, to_xml_text, write_xml
from tightcut.timelines.cut import CutItem, CutTimeline
from tightcut.timelines.formats.mlt_sidecar import AudioSidecarWriter
from tightcut.timelines.markers import TimelineMarker
from tightcut.timelines.validation import restrict_to_media_clips

if TYPE_CHECKING:
    from tightcut.export.composition import Composition

_DISABLED_STREAM_INDEX = -1
# MLT skips a cut of fewer frames by decoding through it, which can shift the audio. So the clip
# after such a cut gets another producer, which has to seek.
_MIN_SEEK_DISTANCE_FRAMES = 12
_MAX_STANDARD_DEFINITION_HEIGHT_PX = 576
_MARKER_COLORS = {
    "RED": "#d02020",
    "BLUE": "#2060d0",
    "YELLOW": "#d0b020",
    "CYAN": "#20c0d0",
    "GREEN": "#20a040",
}


class _PlaylistEntry(NamedTuple):
    """A cut item, with the file and the indices of the streams that MLT plays for it."""

    item: CutItem
    path: str
    video_stream_index: int = _DISABLED_STREAM_INDEX
    audio_stream_index: int = _DISABLED_STREAM_INDEX


class _Playlist(NamedTuple):
    """An MLT track. One that is not enabled is hidden and muted."""

    name: str
    entries: list[_PlaylistEntry]
    is_video: bool
    is_enabled: bool = True


def write_mlt(composition: "Composition", path: Path, settings: OutputSettings) -> None:
    """Write `composition` to `path` as MLT XML, with WAV files beside it if any are needed."""
    timeline = CutTimeline.from_composition(composition, settings.keep_removed, allowed_rates=())
    timeline = restrict_to_media_clips(timeline, path)

    # Shotcut shows its timeline only if the title contains its name.
    root = Element("mlt", LC_NUMERIC="C", title="Shotcut project", producer="timeline")
    _add_profile(root, timeline)
    _add_background(root, timeline.frame_count)
    sidecar_writer = AudioSidecarWriter(composition.footage, path, overwrite=settings.force)
    playlists = _build_playlists(timeline, sidecar_writer)
    for index, playlist in enumerate(playlists):
        _add_playlist(root, f"playlist{index}", playlist, timeline.frame_rate)
    _add_tractor(root, playlists, timeline)
    write_xml(root, path, overwrite=settings.force, include_doctype=False)


def _build_playlists(timeline: CutTimeline, sidecar_writer: AudioSidecarWriter) -> list[_Playlist]:
    """Return the playlists for the video tracks of `timeline`, then those for its audio tracks.

    An entry plays all channels of one audio stream, and MLT links audio to video only within one
    entry. So a video entry takes the first audio stream that is in sync with it, and each other
    stream gets one entry on an audio playlist.
    """
    # The audio items that no video entry plays, by sync key and then by stream index.
    unlinked_audio: dict[Hashable, dict[int, CutItem]] = defaultdict(dict)
    for track in timeline.audio_tracks:
        for item in track.cut_items:
            if item.source_file.media.audio_streams:
                unlinked_audio[item.sync_key].setdefault(_get_audio_stream_index(item), item)

    playlists = []
    for track in timeline.video_tracks:
        entries = [
            _create_video_entry(item, unlinked_audio[item.sync_key], sidecar_writer)
            for item in track.cut_items
        ]
        playlists.append(_Playlist(track.otio_track.name, entries, is_video=True))
    for track in timeline.audio_tracks:
        entries = [
            _create_audio_entry(item, sidecar_writer)
            for item in track.cut_items
            if unlinked_audio[item.sync_key].get(_get_audio_stream_index(item)) is item
        ]
        playlists.append(_Playlist(track.otio_track.name, entries, is_video=False))
    return list(_separate_disabled_entries(playlists))


def _create_video_entry(
    item: CutItem, audio_items: dict[int, CutItem], sidecar_writer: AudioSidecarWriter
) -> _PlaylistEntry:
    """Return the entry for the video `item`, and remove the stream it plays from `audio_items`."""
    media = item.source_file.media
    video_stream_index = media.video.index if media.video else _DISABLED_STREAM_INDEX
    audio_stream_index = _DISABLED_STREAM_INDEX
    if audio_items and not sidecar_writer.needs_sidecar(media):
        audio_stream_index = min(audio_items)
        del audio_items[audio_stream_index]
    return _PlaylistEntry(item, item.source_item.path, video_stream_index, audio_stream_index)


def _create_audio_entry(item: CutItem, sidecar_writer: AudioSidecarWriter) -> _PlaylistEntry:
    """Return the entry for the audio `item`, which plays its own file or a sidecar."""
    media = item.source_file.media
    stream_index = _get_audio_stream_index(item)
    if sidecar_writer.needs_sidecar(media):
        sidecar_path = sidecar_writer.ensure_sidecar(media, stream_index)
        return _PlaylistEntry(item, str(sidecar_path), audio_stream_index=0)
    return _PlaylistEntry(item, item.source_item.path, audio_stream_index=stream_index)


def _get_audio_stream_index(item: CutItem) -> int:
    """Return the index, among all streams of its file, of the audio stream that `item` plays."""
    streams = item.source_file.media.audio_streams
    if not streams:
        return _DISABLED_STREAM_INDEX
    channels = item.source_item.channels
    stream = streams[channels[0][0]] if channels else streams[0]
    return stream.index


def _separate_disabled_entries(playlists: Iterable[_Playlist]) -> Iterator[_Playlist]:
    """Yield each of `playlists` as its enabled and its disabled entries, where it has any.

    MLT can disable a whole track, but not one entry.
    """
    for playlist in playlists:
        enabled_entries = [entry for entry in playlist.entries if entry.item.is_enabled]
        disabled_entries = [entry for entry in playlist.entries if not entry.item.is_enabled]
        if enabled_entries:
            yield playlist._replace(entries=enabled_entries)
        if disabled_entries:
            name = f"{playlist.name} (off)"
            yield playlist._replace(name=name, entries=disabled_entries, is_enabled=False)


def _add_profile(root: XmlElement, timeline: CutTimeline) -> None:
    """Add the frame size, aspect ratios and frame rate of `timeline` to `root`."""
    width = timeline.sequence_format.width
    height = timeline.sequence_format.height
    pixel_aspect_ratio = Fraction(timeline.sequence_format.pixel_aspect)
    ratios = {
        "sample_aspect": pixel_aspect_ratio,
        "display_aspect": pixel_aspect_ratio * width / height,
        "frame_rate": timeline.frame_rate,
    }
    profile = add_child_element(
        root,
        "profile",
        description="automatic",
        width=width,
        height=height,
        progressive=1,
        colorspace="709" if height > _MAX_STANDARD_DEFINITION_HEIGHT_PX else "601",
    )
    for name, ratio in ratios.items():
        profile.set(f"{name}_num", str(ratio.numerator))
        profile.set(f"{name}_den", str(ratio.denominator))


def _add_background(root: XmlElement, frame_count: int) -> None:
    """Add a black, silent playlist of `frame_count` frames to `root`."""
    frame_range = _create_range_attributes(0, frame_count)
    producer = add_child_element(root, "producer", id="black", **frame_range)
    properties = {
        "length": frame_count,
        "resource": 0,
        "mlt_service": "color",
        "mlt_image_format": "rgba",
        "set.test_audio": 0,
    }
    _add_properties(producer, properties)
    playlist_element = add_child_element(root, "playlist", id="background")
    add_child_element(playlist_element, "entry", producer="black", **frame_range)


def _add_playlist(
    root: XmlElement, playlist_id: str, playlist: _Playlist, frame_rate: Fraction
) -> None:
    """Add `playlist` to `root` as `playlist_id`, after the producers that it needs.

    A producer has one read position, so playlists do not share producers.
    """
    element = Element("playlist", id=playlist_id)
    type_property = "shotcut:video" if playlist.is_video else "shotcut:audio"
    _add_properties(element, {type_property: 1, "shotcut:name": playlist.name})

    # The next frame that each producer would read, by its source and then by its ID.
    positions_by_source: dict[Hashable, dict[str, int]] = defaultdict(dict)
    producer_count = 0
    previous_end_frame = 0
    for entry in playlist.entries:
        item = entry.item
        speed = item.source_item.constant_speed
        start_frame, skipped_frames = _compute_producer_start(entry, frame_rate)
        stop_frame = start_frame + item.frame_count

        stream_indices = (entry.video_stream_index, entry.audio_stream_index)
        source_key = (entry.path, stream_indices, speed, skipped_frames)
        positions = positions_by_source[source_key]
        producer_id = _find_reusable_producer(positions, start_frame)
        if producer_id is None:
            producer_count += 1
            producer_id = f"{playlist_id}-{producer_count}"
            _add_producer(root, producer_id, entry, frame_rate, skipped_frames)
        positions[producer_id] = stop_frame

        if item.start_frame > previous_end_frame:
            add_child_element(element, "blank", length=item.start_frame - previous_end_frame)
        _add_entry_elements(element, producer_id, start_frame, stop_frame)
        previous_end_frame = item.end_frame
    root.append(element)


def _compute_producer_start(entry: _PlaylistEntry, frame_rate: Fraction) -> tuple[int, int]:
    """Return the frame of its producer at which `entry` starts, and the frames to skip after it.

    MLT counts video from its first frame, so the start may be negative. A retimed producer counts
    retimed frames, so it reaches a frame between two of them only by skipping frames of the file.
    """
    item = entry.item
    start_frame = item.source_start_frame
    if entry.video_stream_index != _DISABLED_STREAM_INDEX:
        start_frame -= round(item.source_file.media.start_offset_s * frame_rate)
    speed = item.source_item.constant_speed
    retimed_frame, skipped_frames = divmod(start_frame, speed)
    if retimed_frame == 0 and round(skipped_frames):  # At frame 0, MLT would skip one too few.
        return 1, round(skipped_frames - speed)
    return int(retimed_frame), round(skipped_frames)


def _find_reusable_producer(positions: Mapping[str, int], start_frame: int) -> str | None:
    """Return the ID of a producer in `positions` that is at `start_frame` or would seek to it."""
    for producer_id, position in positions.items():
        if not 0 < start_frame - position < _MIN_SEEK_DISTANCE_FRAMES:
            return producer_id
    return None


def _add_entry_elements(
    playlist_element: XmlElement, producer_id: str, start_frame: int, stop_frame: int
) -> None:
    """Add frames `start_frame` to `stop_frame` of `producer_id` to `playlist_element`.

    The producer's first frame is repeated in place of any negative frames.
    """
    if start_frame < 0:
        frame_range = _create_range_attributes(0, 1)
        repeat_count = min(0, stop_frame) - start_frame
        add_child_element(
            playlist_element, "entry", producer=producer_id, **frame_range, repeat=repeat_count
        )
    if stop_frame > 0:
        frame_range = _create_range_attributes(max(0, start_frame), stop_frame)
        add_child_element(playlist_element, "entry", producer=producer_id, **frame_range)


def _add_producer(
    root: XmlElement,
    producer_id: str,
    entry: _PlaylistEntry,
    frame_rate: Fraction,
    skipped_frames: int,
) -> None:
    """Add a producer for `entry` to `root`, with its video advanced by `skipped_frames`."""
    source_file = entry.item.source_file
    speed = entry.item.source_item.constant_speed
    file_frame_count = round(source_file.frame_count * frame_rate / source_file.frame_rate)
    frame_count = math.ceil((file_frame_count - skipped_frames) / speed)
    if speed == 1:
        service_properties = {"resource": entry.path, "mlt_service": "avformat"}
    else:
        service_properties = {
            "resource": f"{speed:g}:{entry.path}",
            "mlt_service": "timewarp",
            "warp_speed": f"{speed:g}",
            "warp_resource": entry.path,
            "video_delay": f"{float(-skipped_frames / frame_rate):.6f}",
        }
    properties = {
        "length": frame_count,
        **service_properties,
        "eof": "pause",
        "seekable": 1,
        "video_index": entry.video_stream_index,
        "audio_index": entry.audio_stream_index,
        "shotcut:caption": source_file.media.path.name,
    }
    frame_range = _create_range_attributes(0, frame_count)
    _add_properties(add_child_element(root, "producer", id=producer_id, **frame_range), properties)


def _add_tractor(root: XmlElement, playlists: Sequence[_Playlist], timeline: CutTimeline) -> None:
    """Add the tractor, which stacks `playlists` over the background and sums their audio."""
    frame_range = _create_range_attributes(0, timeline.frame_count)
    tractor = add_child_element(root, "tractor", id="timeline", **frame_range)
    _add_properties(tractor, {"shotcut": 1, "shotcut:projectAudioChannels": 2})
    _add_markers(tractor, timeline.markers)

    add_child_element(tractor, "track", producer="background")
    for index, playlist in enumerate(playlists):
        track_element = add_child_element(tractor, "track", producer=f"playlist{index}")
        if not playlist.is_enabled:
            track_element.set("hide", "both")
        elif not playlist.is_video:
            track_element.set("hide", "video")

    for track_index in range(1, len(playlists) + 1):
        properties = {
            "a_track": 0,
            "b_track": track_index,
            "mlt_service": "mix",
            "always_active": 1,
            "sum": 1,
        }
        transition = add_child_element(tractor, "transition", id=f"mix{track_index}")
        _add_properties(transition, properties)


def _add_markers(tractor: XmlElement, markers: Sequence[TimelineMarker]) -> None:
    """Add `markers` to `tractor` as Shotcut stores them."""
    markers_element = add_child_element(tractor, "properties", name="shotcut:markers")
    for index, marker in enumerate(markers):
        properties = {
            "text": marker.label,
            "start": marker.start_frame,
            "end": marker.start_frame + max(0, marker.frame_count - 1),
            "color": _MARKER_COLORS[marker.color],
        }
        _add_properties(add_child_element(markers_element, "properties", name=index), properties)


def _add_properties(parent: XmlElement, properties: Mapping[str, object]) -> None:
    for name, value in properties.items():
        add_child_element(parent, "property", name=name).text = to_xml_text(value)


def _create_range_attributes(start_frame: int, stop_frame: int) -> dict[str, int]:
    return {"in": start_frame, "out": stop_frame - 1}

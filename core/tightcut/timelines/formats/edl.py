"""Writes a CMX 3600 edit decision list (EDL), with one video track and four audio channels."""

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tightcut.schema.settings import OutputSettings
from tightcut.schema.text_filter import remove_control_characters
from tightcut.support import progress
from tightcut.support.atomic_write import write_text_atomically
from tightcut.timelines.cut import CutItem, CutTimeline, CutTrack
from tightcut.timelines.markers import TimelineMarker
from tightcut.timelines.model import is_stereo_track
from tightcut.timelines.timecode import TimecodeFormat
from tightcut.timelines.validation import restrict_to_media_clips

if TYPE_CHECKING:
    from tightcut.export.composition import Composition

_VIDEO_CHANNEL_CODES = ("V",)
_AUDIO_CHANNEL_CODES = ("A", "A2", "A3", "A4")
# Only these channels can share an event. A3 and A4 always need events of their own.
_COMBINABLE_CHANNEL_CODES = ("V", "A", "A2")
_COMBINED_CHANNEL_CODES = {
    ("V", "A"): "B",
    ("V", "A2"): "A2/V",
    ("A", "A2"): "AA",
    ("V", "A", "A2"): "AA/V",
}


class _Event(NamedTuple):
    """A numbered entry of an EDL, which plays `item` on the channels that `channel_code` names."""

    channel_code: str
    item: CutItem


def write_edl(composition: "Composition", path: Path, settings: OutputSettings) -> None:
    """Write `composition` to `path` as an EDL, and tell the user what the format cannot hold."""
    if settings.keep_removed:
        progress.notify_user(
            f"An EDL cannot hold disabled clips, so {path.name} has only what is kept."
        )
    timeline = restrict_to_media_clips(CutTimeline.from_composition(composition), path)
    events = _create_events(_assign_channel_codes(timeline, path))
    text = "\r\n".join(_iter_lines(timeline, events)) + "\r\n"
    write_text_atomically(path, text, settings.force)


def _assign_channel_codes(timeline: CutTimeline, path: Path) -> list[tuple[str, CutTrack]]:
    """Return each channel code with its track, and tell the user which tracks `path` will lack."""
    video_tracks = _merge_alternating_tracks(_get_active_tracks(timeline.video_tracks))
    # Fallback tracks, which are partly disabled, come last so that they are the first left out.
    audio_tracks = sorted(_get_active_tracks(timeline.audio_tracks), key=_has_disabled_items)
    audio_channel_tracks = []
    for track in audio_tracks:
        channel_count = 2 if is_stereo_track(track.otio_track) else 1
        audio_channel_tracks += [track] * channel_count

    omitted_tracks = [
        *video_tracks[len(_VIDEO_CHANNEL_CODES) :],
        *audio_channel_tracks[len(_AUDIO_CHANNEL_CODES) :],
    ]
    if omitted_tracks:
        names = ", ".join(dict.fromkeys(track.otio_track.name for track in omitted_tracks))
        progress.notify_user(
            f"An EDL holds one video track and four audio channels, so {path.name} lacks "
            f"{names}. Write .otio or .xml to keep every track."
        )
    return [
        *zip(_VIDEO_CHANNEL_CODES, video_tracks, strict=False),
        *zip(_AUDIO_CHANNEL_CODES, audio_channel_tracks, strict=False),
    ]


def _get_active_tracks(tracks: Sequence[CutTrack]) -> list[CutTrack]:
    """Return those of `tracks` that have an enabled item."""
    return [track for track in tracks if any(item.is_enabled for item in track.cut_items)]


def _has_disabled_items(track: CutTrack) -> bool:
    return not all(item.is_enabled for item in track.cut_items)


def _merge_alternating_tracks(tracks: list[CutTrack]) -> list[CutTrack]:
    """Return `tracks` as one track if their enabled items never overlap, as with --switch."""
    if not tracks:
        return []
    items = [item for track in tracks for item in track.cut_items if item.is_enabled]
    items.sort(key=lambda item: item.start_frame)
    if any(item.end_frame > next_item.start_frame for item, next_item in pairwise(items)):
        return tracks
    return [tracks[0]._replace(cut_items=items)]


def _create_events(channel_tracks: Sequence[tuple[str, CutTrack]]) -> list[_Event]:
    """Return the events of the (channel code, track) pairs `channel_tracks`, in timeline order.

    The video and audio of one recording share an event where the format allows it.
    """
    groups: dict[Hashable, tuple[CutItem, list[str]]] = {}
    for channel_code, track in channel_tracks:
        for item in track.cut_items:
            if item.is_enabled:
                _, channel_codes = groups.setdefault(item.sync_key, (item, []))
                channel_codes.append(channel_code)
    events = [
        _Event(channel_code, item)
        for item, channel_codes in groups.values()
        for channel_code in _combine_channel_codes(channel_codes)
    ]
    return sorted(events, key=lambda event: event.item.start_frame)


def _combine_channel_codes(channel_codes: list[str]) -> list[str]:
    """Return the ordered `channel_codes` with V, A and A2 replaced by their combined code."""
    combinable_codes = tuple(code for code in channel_codes if code in _COMBINABLE_CHANNEL_CODES)
    if combinable_codes not in _COMBINED_CHANNEL_CODES:
        return channel_codes
    return [_COMBINED_CHANNEL_CODES[combinable_codes], *channel_codes[len(combinable_codes) :]]


def _iter_lines(timeline: CutTimeline, events: Sequence[_Event]) -> Iterator[str]:
    """Yield the header of `timeline`, then each of `events` with the markers before its end."""
    record_format = timeline.sequence_format.timecode_format
    yield f"TITLE: {_to_single_line(timeline.otio_timeline.name)}"
    yield _format_frame_count_mode(record_format)

    is_drop_frame = record_format.is_drop_frame
    markers = deque(timeline.markers)
    for event_number, event in enumerate(events, 1):
        yield ""
        # Source timecodes are the file's own, so the frame count mode can change with each file.
        source_file = event.item.source_file
        has_timeline_rate = source_file.frame_rate == timeline.frame_rate
        source_format = source_file.timecode_format if has_timeline_rate else record_format
        if source_format.is_drop_frame != is_drop_frame:
            is_drop_frame = source_format.is_drop_frame
            yield _format_frame_count_mode(source_format)
        yield from _format_event(event_number, event, timeline, source_format, record_format)

        is_last_event = event_number == len(events)
        while markers and (is_last_event or markers[0].start_frame < event.item.end_frame):
            yield _format_marker(markers.popleft(), timeline, record_format)


def _format_event(
    event_number: int,
    event: _Event,
    timeline: CutTimeline,
    source_format: TimecodeFormat,
    record_format: TimecodeFormat,
) -> list[str]:
    """Return the lines of `event`, with timecodes in `source_format` and `record_format`."""
    item = event.item
    source_file = item.source_file
    speed = item.source_item.constant_speed
    file_start_frame = round(
        source_file.timecode_start_frame * timeline.frame_rate / source_file.frame_rate
    )
    source_start_frame = file_start_frame + item.source_start_frame
    record_start_frame = timeline.timecode_start_frame + item.start_frame

    source_in = source_format.format_timecode(source_start_frame)
    source_out = source_format.format_timecode(source_start_frame + round(item.frame_count * speed))
    record_in = record_format.format_timecode(record_start_frame)
    record_out = record_format.format_timecode(record_start_frame + item.frame_count)
    timecodes = f"{source_in} {source_out} {record_in} {record_out}"

    # AX is the reel name for an auxiliary source, and C is the transition type for a cut.
    lines = [f"{event_number:03}  AX       {event.channel_code:<4}  C        {timecodes}"]
    if speed != 1:
        source_frames_per_second = speed * float(timeline.frame_rate)
        lines.append(f"M2   AX       {source_frames_per_second:05.1f}{'':16}{source_in}")
    lines.append(f"* FROM CLIP NAME: {_to_single_line(source_file.media.path.name)}")
    lines.append(f"* FROM CLIP: {_to_single_line(str(source_file.media.path))}")
    return lines


def _format_marker(
    marker: TimelineMarker, timeline: CutTimeline, record_format: TimecodeFormat
) -> str:
    """Return the locator comment for `marker`, with a timecode in `record_format`."""
    timecode = record_format.format_timecode(timeline.timecode_start_frame + marker.start_frame)
    return f"* LOC: {timecode} {marker.color:<7} {_to_single_line(marker.display_text)}"


def _format_frame_count_mode(timecode_format: TimecodeFormat) -> str:
    return "FCM: DROP FRAME" if timecode_format.is_drop_frame else "FCM: NON-DROP FRAME"


def _to_single_line(text: str) -> str:
    return remove_control_characters(" ".join(text.splitlines()))

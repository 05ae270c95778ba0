"""Builds the uncut timeline of a plan's footage.

For a sequence, it restores the OpenTimelineIO objects that `read` stored in the plan. For a
recording, it creates a clip for each file on each track.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import opentimelineio as otio
from opentimelineio.opentime import RationalTime

from tightcut.errors import InvalidPlanError
from tightcut.media.concat import (
    get_file_frame_times,
    get_rate_reference,
    get_recording_format,
    split_clip_by_file,
)
from tightcut.media.footage_tracks import get_footage_tracks, split_clips_by_audibility
from tightcut.media.packet_index import get_packet_index
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Clip, Footage, PassthroughItem, Track, get_part_time_ranges
from tightcut.schema.frame_times import compute_frame_range
from tightcut.schema.spans import subtract_spans
from tightcut.timelines.model import (
    LINK_GROUP_KEY,
    PREMIERE_METADATA_KEY,
    RESOLVE_METADATA_KEY,
    TIGHTCUT_METADATA_KEY,
    ChannelId,
    SequenceFormat,
    create_time_range,
    deserialize_otio,
    ensure_metadata_section,
    get_clip_channels,
    get_item_speed,
    get_resolve_metadata,
    is_audio_track,
    set_clip_channels,
    set_media_start_time,
    set_track_stereo,
)
from tightcut.timelines.source_timeline import SourceItem, SourceTimeline, SourceTrack
from tightcut.timelines.sources import SourceFile
from tightcut.timelines.timecode import select_sequence_frame_rate

_SUBFRAME_DECIMALS = 4  # The precision of a source position, which for audio may be fractional.
_RECORDING_LINK_KEY = (0, 0)


class _RecordingClip(NamedTuple):
    """A clip of one file of a recording, with the channels that it plays if it is audio."""

    clip: Clip
    is_enabled: bool = True
    channels: Sequence[ChannelId] = ()


def build_source_timeline(footage: Footage, allowed_rates: Sequence[Fraction]) -> SourceTimeline:
    """Return the uncut timeline of `footage`.

    A sequence keeps its frame rate. A recording gets one of `allowed_rates`, if any are listed.

    Raises:
        InvalidPlanError: The OpenTimelineIO JSON in `footage` is damaged.
    """
    if footage.frame_rate:
        frame_rate = Fraction(footage.frame_rate)
    else:
        rate_reference = get_rate_reference(footage.get_source_files())
        recording_rate = SourceFile.from_path(rate_reference.path).frame_rate
        frame_rate = select_sequence_frame_rate(recording_rate, allowed_rates)
    source_files = _probe_source_files(footage, frame_rate)

    otio_timeline = _create_empty_timeline(footage, source_files, frame_rate)
    metadata = otio_timeline.metadata
    is_from_resolve = RESOLVE_METADATA_KEY in metadata and PREMIERE_METADATA_KEY not in metadata
    resolve_metadata = ensure_metadata_section(otio_timeline, RESOLVE_METADATA_KEY)
    resolve_metadata["Resolve OTIO Meta Version"] = "1.0"

    builder = _TrackBuilder(footage, source_files, frame_rate, is_from_resolve=is_from_resolve)
    tracks: list[SourceTrack] = []
    for track in sorted(get_footage_tracks(footage), key=lambda track: track.kind != "video"):
        tracks += builder.build_tracks(track)
    _unmark_linked_audio_beds(tracks)
    frame_count = max((item.end_frame for track in tracks for item in track.items), default=1)
    return SourceTimeline(otio_timeline, frame_rate, tracks, frame_count)


class _TrackBuilder:
    """Converts the tracks of `footage`, whose sources are `source_files`, to frames."""

    def __init__(
        self,
        footage: Footage,
        source_files: Sequence[SourceFile],
        frame_rate: Fraction,
        *,
        is_from_resolve: bool,
    ) -> None:
        self._footage = footage
        self._source_files = source_files
        self._frame_rate = frame_rate
        self._fps = float(frame_rate)
        self._is_from_resolve = is_from_resolve
        self._files_by_path: dict[str, SourceFile | None] = {
            str(source_file.media.path): source_file for source_file in source_files
        }

    def build_tracks(self, track: Track) -> list[SourceTrack]:
        """Return the timeline tracks for `track`. A recording's audio may need several."""
        if track.original_json:
            otio_track = restore_otio_object(track.original_json, otio.schema.Track)
            return [SourceTrack(otio_track, list(self._restore_items(track)))]
        if track.kind == "video":
            return [self._build_video_track(track)]
        if track.clips:
            return list(self._build_audio_tracks(track))
        return []

    def _build_video_track(self, track: Track) -> SourceTrack:
        clips = [
            _RecordingClip(file_clip)
            for clip in track.clips
            for file_clip in split_clip_by_file(self._footage, clip)
        ]
        return SourceTrack(otio.schema.Track(track.name), self._create_recording_items(clips))

    def _build_audio_tracks(self, track: Track) -> Iterator[SourceTrack]:
        """Yield a stereo track for `track`, or a mono track for each of its channels.

        The parts that the mix does not play become disabled clips.
        """
        parts = split_clips_by_audibility(self._footage, track.clips)
        clips_by_track_index: dict[int, list[_RecordingClip]] = {}
        for part, is_audible in sorted(parts, key=lambda pair: pair[0].timeline_start_s):
            is_enabled = is_audible and not track.is_disabled
            for clip in split_clip_by_file(self._footage, part):
                source_file = self._source_files[clip.source_index]
                channel_groups = source_file.group_channels_by_track(
                    clip.stream_index, self._footage.get_ignored_channels(clip.source_index)
                )
                for track_index, channels in enumerate(channel_groups):
                    track_clips = clips_by_track_index.setdefault(track_index, [])
                    track_clips.append(_RecordingClip(clip, is_enabled, channels))

        for clips in clips_by_track_index.values():
            otio_track = otio.schema.Track(track.name, kind=otio.schema.TrackKind.Audio)
            set_track_stereo(otio_track, is_stereo=any(len(clip.channels) > 1 for clip in clips))
            yield SourceTrack(otio_track, self._create_recording_items(clips))

    def _create_recording_items(self, clips: Iterable[_RecordingClip]) -> list[SourceItem]:
        """Return disjoint items for `clips`. Clips that continue each other become one item."""
        items: list[SourceItem] = []
        previous_merge_key = None
        for recording_clip in sorted(clips, key=lambda entry: entry.clip.timeline_start_s):
            clip = recording_clip.clip
            offset_frames = round(clip.source_offset_s * self._fps)
            previous_end_frame = items[-1].end_frame if items else 0
            frames = self._compute_clip_frames(clip, offset_frames, previous_end_frame)
            if not frames:
                continue
            is_enabled = recording_clip.is_enabled
            merge_key = (clip.source_index, clip.stream_index, offset_frames, is_enabled)
            if merge_key == previous_merge_key and frames.start == previous_end_frame:
                items[-1] = replace(items[-1], end_frame=frames.stop)
            else:
                items.append(self._create_recording_item(recording_clip, frames, offset_frames))
                previous_merge_key = merge_key
        return items

    def _compute_clip_frames(self, clip: Clip, offset_frames: int, min_start_frame: int) -> range:
        """Return the timeline frames of `clip` from `min_start_frame` on that its file contains.

        A timeline frame plus `offset_frames` is a frame of the file.
        """
        frames = compute_frame_range(clip.timeline_start_s, clip.duration_s, self._frame_rate)
        start_frame = max(frames.start, -offset_frames, min_start_frame)
        has_next_file = clip.source_index < len(self._footage.join_times_s)
        if has_next_file:  # Rounding must not leave a gap between the files of a recording.
            return range(start_frame, frames.stop)
        source_file = self._source_files[clip.source_index]
        file_frame_count = source_file.frame_count * self._frame_rate // source_file.frame_rate
        return range(start_frame, min(frames.stop, file_frame_count - offset_frames))

    def _create_recording_item(
        self, recording_clip: _RecordingClip, frames: range, offset_frames: int
    ) -> SourceItem:
        """Return an item on the timeline's `frames`, which are `offset_frames` into its file."""
        clip, is_enabled, channels = recording_clip
        source_file = self._source_files[clip.source_index]
        timecode_start_s = source_file.timecode_start_frame / source_file.frame_rate
        start_frame = float(timecode_start_s * self._frame_rate) + frames.start + offset_frames
        otio_clip = otio.schema.Clip(
            name=source_file.media.path.name,
            media_reference=source_file.create_media_reference(),
            source_range=create_time_range(start_frame, len(frames), self._fps),
        )
        if channels:
            set_clip_channels(otio_clip, channels)
        ensure_metadata_section(otio_clip, RESOLVE_METADATA_KEY)
        otio_clip.enabled = is_enabled

        link_key = (clip.source_index, frames.start)
        if self._is_linked_to_recording(recording_clip):
            link_key = _RECORDING_LINK_KEY
        item = self._create_item(otio_clip, frames, link_key)
        if self._footage.speaker_cameras and not channels:
            return replace(item, camera_index=self._footage.get_camera_index(clip))
        return item

    def _is_linked_to_recording(self, recording_clip: _RecordingClip) -> bool:
        """Return whether a clip is the recording itself, audio in the mix, or a multicam angle."""
        footage = self._footage
        if footage.get_camera_index(recording_clip.clip) == 0:
            return True
        if recording_clip.channels:
            return recording_clip.is_enabled and bool(footage.mix_inputs)
        return bool(footage.speaker_cameras)

    def _restore_items(self, track: Track) -> Iterator[SourceItem]:
        """Yield the items that were stored for a sequence's `track`, in timeline order."""
        stored_items: list[Clip | PassthroughItem] = [*track.clips, *track.passthrough_items]
        stored_items.sort(key=lambda item: (item.timeline_start_s, item.duration_s))
        for stored_item in stored_items:
            if not stored_item.original_json:  # A nested clip or further stream of another item.
                continue
            otio_item = restore_otio_object(stored_item.original_json, otio.core.Composable)
            frames = compute_frame_range(
                stored_item.timeline_start_s, stored_item.duration_s, self._frame_rate
            )
            if not isinstance(otio_item, otio.core.Item):  # A transition.
                yield SourceItem(otio_item, otio_item.name, frames.start, frames.stop)
            elif frames:
                yield self._restore_item(stored_item, otio_item, frames)

    def _restore_item(
        self, stored_item: Clip | PassthroughItem, otio_item: otio.core.Item, frames: range
    ) -> SourceItem:
        """Return the item for `stored_item`, with its `otio_item` snapped to `frames`."""
        # Audio may start between frames. Its source start moves with its edge, to stay in sync.
        source_start_frame = otio_item.trimmed_range().start_time.value_rescaled_to(self._fps)
        exact_start_frame = stored_item.timeline_start_s * self._fps
        source_start_frame = round(
            source_start_frame + frames.start - exact_start_frame, _SUBFRAME_DECIMALS
        )
        otio_item.source_range = create_time_range(source_start_frame, len(frames), self._fps)

        is_audio_bed = False
        if isinstance(stored_item, Clip):
            self._relink_clip(otio_item, self._source_files[stored_item.source_index])
            is_audio_bed = stored_item.is_music_bed
        link_key = get_resolve_metadata(otio_item).get(LINK_GROUP_KEY)
        return replace(self._create_item(otio_item, frames, link_key), is_audio_bed=is_audio_bed)

    def _relink_clip(self, otio_clip: otio.schema.Clip, source_file: SourceFile) -> None:
        """Point `otio_clip` at `source_file`, and count its frames from the file's timecode."""
        otio_clip.media_reference.target_url = str(source_file.media.path)
        # Resolve exports the timecode that it sees. Other programs may count from 0 regardless.
        if not self._is_from_resolve and otio_clip.available_range().start_time.value == 0:
            fps = float(source_file.frame_rate)
            set_media_start_time(otio_clip, RationalTime(source_file.timecode_start_frame, fps))

    def _create_item(
        self, otio_item: otio.core.Item, frames: range, link_key: Hashable
    ) -> SourceItem:
        """Return the item for `otio_item` on the timeline's `frames`."""
        reference = getattr(otio_item, "media_reference", None)
        source_offset_frames = otio_item.source_range.start_time.value
        if reference is not None and (available_range := reference.available_range) is not None:
            file_start_frame = available_range.start_time.value_rescaled_to(self._fps)
            source_offset_frames = round(
                source_offset_frames - file_start_frame, _SUBFRAME_DECIMALS
            )
        path = getattr(reference, "target_url", "")
        if path and path not in self._files_by_path:
            source_file = SourceFile.from_path_if_playable(Path(path), self._frame_rate)
            self._files_by_path[path] = source_file
        return SourceItem(
            otio_item=otio_item,
            name=otio_item.name,
            start_frame=frames.start,
            end_frame=frames.stop,
            source_offset_frames=source_offset_frames,
            path=path,
            source_file=self._files_by_path.get(path),
            channels=get_clip_channels(otio_item),
            link_key=link_key,
            is_enabled=otio_item.enabled,
            speed=get_item_speed(otio_item),
        )


def _probe_source_files(footage: Footage, frame_rate: Fraction) -> list[SourceFile]:
    """Return a file for each source of `footage`, on a timeline at `frame_rate`."""
    source_files = [
        SourceFile.from_path(Path(source.path), frame_rate) for source in footage.sources
    ]
    if footage.is_sequence:
        return source_files
    for source_index, duration_s in enumerate(_measure_recording_durations(footage)):
        source_file = source_files[source_index]
        frame_count = max(1, round(duration_s * source_file.frame_rate))
        source_files[source_index] = replace(source_file, frame_count=frame_count)
    return source_files


def _measure_recording_durations(footage: Footage) -> list[float]:
    """Return the duration in seconds of each consecutive file of the recording `footage`.

    The duration in a file's header may be wrong or missing, so it is not used.
    """
    parts = footage.get_source_files()
    durations_s = [
        sum(span.length for span in subtract_spans(footage.gaps, start_s, end_s))
        for start_s, end_s in get_part_time_ranges(parts)[:-1]
    ]
    last_media = probe_media(parts[-1].path)
    if last_media.video:
        durations_s.append(float(get_file_frame_times(last_media).duration))
    else:
        durations_s.append(float(get_packet_index(last_media).audio_end_times_s[0]))
    return durations_s


def _create_empty_timeline(
    footage: Footage, source_files: Sequence[SourceFile], frame_rate: Fraction
) -> otio.schema.Timeline:
    """Return the timeline of `footage` at `frame_rate`, with a format but without tracks."""
    if footage.original_json:
        timeline = restore_otio_object(footage.original_json, otio.schema.Timeline)
    else:
        timeline = otio.schema.Timeline(footage.main_path.stem)
    timeline.name = f"{timeline.name} (tight)"
    start_time = timeline.global_start_time or RationalTime()
    timeline.global_start_time = start_time.rescaled_to(float(frame_rate)).round()
    if TIGHTCUT_METADATA_KEY not in timeline.metadata:
        if footage.join_times_s:  # The joined files count as one, in their common format.
            rate_file = source_files[footage.rate_source_index or 0]
            joined_media = get_recording_format(footage.get_source_files())
            source_files = [replace(rate_file, media=joined_media), *source_files]
        _derive_sequence_format(source_files, frame_rate).store_in_timeline(timeline)
    return timeline


def _derive_sequence_format(
    source_files: Sequence[SourceFile], frame_rate: Fraction
) -> SequenceFormat:
    """Return a format at `frame_rate` that matches the first video among `source_files`, if any."""
    video_files = (source_file for source_file in source_files if source_file.media.video)
    file_format = next(video_files, source_files[0]).sequence_format
    return SequenceFormat(
        frame_rate=str(frame_rate),
        drop_frame=file_format.drop_frame and file_format.frame_rate == str(frame_rate),
        width=file_format.width,
        height=file_format.height,
        pixel_aspect=file_format.pixel_aspect,
        sample_rate=file_format.sample_rate,
    )


def _unmark_linked_audio_beds(tracks: Sequence[SourceTrack]) -> None:
    """Clear `is_audio_bed` in `tracks` where audio is linked to video, and so recorded with it."""
    video_tracks = [track for track in tracks if not is_audio_track(track.otio_track)]
    video_link_keys = {item.link_key for track in video_tracks for item in track.items}
    for track in tracks:
        for index, item in enumerate(track.items):
            if item.is_audio_bed and item.link_key and item.link_key in video_link_keys:
                track.items[index] = replace(item, is_audio_bed=False)


def restore_otio_object(original_json: str, expected_type: type) -> Any:
    """Return the `expected_type` object in `original_json`, or raise InvalidPlanError."""
    try:
        otio_object = deserialize_otio(original_json)
    except (ValueError, KeyError, RecursionError, otio.exceptions.OTIOError):
        otio_object = None
    if not isinstance(otio_object, expected_type):
        raise InvalidPlanError(
            "The plan's copy of its sequence is damaged.", hint="Tighten the sequence again."
        )
    return otio_object

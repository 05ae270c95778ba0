"""Reads an editing program's sequence as Footage, with flags on the spans that must not be cut.

The Footage lists the clips that play. It also keeps every original item as OpenTimelineIO JSON,
from which `source_builder` restores the sequence when a timeline is written.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import msgspec
import opentimelineio as otio
from msgspec.structs import replace

from tightcut.errors import InvalidTimelineError
from tightcut.media.probe import MAX_DURATION_HOURS, MAX_MEDIA_DURATION_S
from tightcut.schema.footage import Clip, Footage, PassthroughItem, Source, Track, iter_clips
from tightcut.schema.frame_times import AUDIO_ONLY_FRAME_RATE, MAX_FRAME_RATE
from tightcut.schema.transcript import Flag
from tightcut.support.files import read_file_bytes, read_text_file, resolve_path
from tightcut.support.xml_io import parse_xml
from tightcut.timelines.conform import TrackConformer
from tightcut.timelines.errors import (
    require_exactly_one,
    translate_sequence_errors,
    validate_item_count,
)
from tightcut.timelines.formats.fcpxml.reader import read_fcpxml
from tightcut.timelines.formats.xmeml.reader import read_xmeml
from tightcut.timelines.model import (
    DEFAULT_SAMPLE_RATE_HZ,
    PREMIERE_METADATA_KEY,
    TIGHTCUT_METADATA_KEY,
    SequenceFormat,
    deserialize_otio,
    get_clip_channels,
    get_item_speed,
    is_audio_track,
    is_declick_transition,
    serialize_otio,
)
from tightcut.timelines.sequence_flags import (
    ItemEdge,
    create_transition_flag,
    create_visibility_flag,
    iter_cutaway_flags,
    iter_video_only_flags,
)
from tightcut.timelines.timecode import normalize_frame_rate

_TIME_DECIMALS = 9  # Removes the floating-point error of a sum of durations in seconds.


def read_sequence(path: Path) -> tuple[Footage, tuple[Flag, ...]]:
    """Return the footage of the sequence at `path`, and its protective flags in time order.

    `path` is an OpenTimelineIO, xmeml or FCPXML file, or an .fcpxmld bundle.

    Raises:
        InvalidTimelineError: The sequence is malformed, or plays no audio that tightcut can decode.
    """
    is_bundle = path.suffix.lower() == ".fcpxmld" and path.is_dir()
    document_path = path / "Info.fcpxml" if is_bundle else path
    with translate_sequence_errors(f"Cannot read {path} as a sequence"):
        timeline, format_flags = _read_timeline(document_path)
        if not timeline.name:
            timeline.name = path.stem
        converter = _TimelineConverter(document_path, path.parent, _detect_frame_rate(timeline))
        footage = converter.convert_timeline(timeline)
        flags = dict.fromkeys((*format_flags, *converter.flags))
        return footage, tuple(sorted(flags, key=lambda flag: flag.start))


class _TimelineConverter:
    """Converts one timeline to Footage, and collects its protective flags in `flags`."""

    def __init__(self, document_path: Path, media_directory: Path, frame_rate: Fraction) -> None:
        self.flags: list[Flag] = []
        self._document_path = document_path
        self._frame_rate = frame_rate
        self._conformer = TrackConformer(media_directory, frame_rate)
        self._source_indices_by_path: dict[Path, int] = {}
        self._unplayable_audio_causes: list[str] = []
        self._item_edges: list[ItemEdge] = []

    def convert_timeline(self, timeline: otio.schema.Timeline) -> Footage:
        """Return the footage of `timeline`, and remove the timeline's tracks."""
        tracks = [self._convert_track(otio_track) for otio_track in _detach_tracks(timeline)]
        if not any(track.clips for track in tracks if track.kind == "audio"):
            causes = self._unplayable_audio_causes
            cause = causes[0] if causes else "it has no enabled audio clip."
            raise InvalidTimelineError(f"There is no audio in {self._document_path}: {cause}")
        _store_sequence_format(timeline, self._frame_rate)

        source_paths, tracks = _sort_sources(list(self._source_indices_by_path), tracks)
        footage = Footage(
            sources=tuple(Source.from_path(path) for path in source_paths),
            tracks=tuple(tracks),
            frame_rate=str(self._frame_rate),
            original_json=serialize_otio(timeline),
            sequence_path=str(resolve_path(self._document_path)),
        )
        self.flags += iter_video_only_flags(self._item_edges, self._frame_rate)
        self.flags += iter_cutaway_flags(footage)
        return footage

    def _convert_track(self, otio_track: otio.schema.Track) -> Track:
        """Return the track for `otio_track`, and remove the children of `otio_track`."""
        self._conformer.conform_track(otio_track)
        is_audio = is_audio_track(otio_track)
        clips: list[Clip] = []
        passthrough_items = []
        for item, start_s, duration_s in _iter_timed_children(otio_track):
            self._flag_unsplittable_item(item, start_s, duration_s, is_audio=is_audio)
            item_clips: list[Clip] = []
            if otio_track.enabled:
                item_clips += self._iter_played_clips(item, start_s, duration_s, is_audio=is_audio)
            if item_clips and isinstance(item, otio.schema.Clip):
                item_clips[0] = replace(item_clips[0], original_json=serialize_otio(item))
            else:
                passthrough_items.append(PassthroughItem(start_s, duration_s, serialize_otio(item)))
            clips += item_clips
        del otio_track[:]
        return Track(
            kind="audio" if is_audio else "video",
            clips=tuple(clips),
            name=otio_track.name,
            passthrough_items=tuple(passthrough_items),
            original_json=serialize_otio(otio_track),
        )

    def _flag_unsplittable_item(
        self, item: otio.core.Composable, start_s: float, duration_s: float, *, is_audio: bool
    ) -> None:
        """Add a flag if `item` is retimed, or is a transition that does more than declick."""
        if isinstance(item, otio.schema.Transition):
            if not (is_audio and is_declick_transition(item, self._frame_rate)):
                self.flags.append(create_transition_flag(item, start_s, self._frame_rate))
        elif get_item_speed(item) != 1:
            note = f"Left uncut: {item.name} is retimed."
            self.flags.append(Flag(start_s, start_s + duration_s, "retime", note))

    def _iter_played_clips(
        self,
        item: otio.core.Composable,
        start_s: float,
        duration_s: float,
        skipped_s: float = 0,
        *,
        is_audio: bool,
    ) -> Iterator[Clip]:
        """Yield the clips of media files that `item` plays, including nested ones.

        Args:
            item: Any child of a track or of a nested sequence.
            start_s: The time on the outermost timeline at which `item` starts to play.
            duration_s: The number of seconds for which it plays.
            skipped_s: The seconds at the start of `item` that an enclosing sequence trims off.
            is_audio: Whether to yield the audio of `item` or its video.
        """
        if not isinstance(item, otio.core.Item) or not item.enabled or duration_s <= 0:
            return
        local_start_s = item.trimmed_range().start_time.to_seconds() + skipped_s
        is_retimed = get_item_speed(item) != 1
        if isinstance(item, otio.core.Composition) and not is_retimed:
            yield from self._iter_nested_clips(
                item, start_s, duration_s, local_start_s, is_audio=is_audio
            )
            return

        end_s = start_s + duration_s
        self._item_edges += [ItemEdge(start_s, 1, is_audio), ItemEdge(end_s, -1, is_audio)]
        source_file = None if is_retimed else self._conformer.get_source_file(item)
        if source_file is None:
            if is_audio:
                self._flag_unplayable_audio(item, start_s, end_s, is_retimed=is_retimed)
            elif not is_retimed:
                self.flags.append(create_visibility_flag(start_s, end_s, "title", item.name))
            return

        media = source_file.media
        has_stream = bool(media.audio_streams if is_audio else media.video)
        if not has_stream:
            return
        source_indices = self._source_indices_by_path
        source_index = source_indices.setdefault(media.path, len(source_indices))
        file_start_s = item.media_reference.available_range.start_time.to_seconds()
        stream_indices = _get_audio_stream_indices(item) if is_audio else [0]
        for stream_index in stream_indices:
            yield Clip(
                source_index=source_index,
                timeline_start_s=round(start_s, _TIME_DECIMALS),
                source_start_s=max(0, round(local_start_s - file_start_s, _TIME_DECIMALS)),
                duration_s=duration_s,
                stream_index=stream_index,
            )

    def _iter_nested_clips(
        self,
        parent: otio.core.Composition,
        start_s: float,
        duration_s: float,
        local_start_s: float,
        *,
        is_audio: bool,
    ) -> Iterator[Clip]:
        """Yield the clips that `parent` plays for `duration_s` from its own time `local_start_s`.

        That time is `start_s` on the outermost timeline.
        """
        for child, child_start_s, child_duration_s in _iter_timed_children(parent):
            if isinstance(child, otio.schema.Track) and is_audio_track(child) != is_audio:
                continue
            overlap_start_s = max(local_start_s, child_start_s)
            overlap_end_s = min(local_start_s + duration_s, child_start_s + child_duration_s)
            yield from self._iter_played_clips(
                child,
                start_s=start_s + overlap_start_s - local_start_s,
                duration_s=overlap_end_s - overlap_start_s,
                skipped_s=overlap_start_s - child_start_s,
                is_audio=is_audio,
            )

    def _flag_unplayable_audio(
        self, item: otio.core.Item, start_s: float, end_s: float, *, is_retimed: bool
    ) -> None:
        """Protect the audio `item`, which cannot be analyzed, from being cut as silence."""
        if is_retimed:
            kind = "retime"
            cause = f"{item.name} is retimed."
        else:
            kind = "unheard"
            cause = self._conformer.describe_unplayable_item(item)
        self._unplayable_audio_causes.append(cause)
        self.flags.append(Flag(start_s, end_s, kind, f"Left uncut: {cause}"))


def _read_timeline(path: Path) -> tuple[otio.schema.Timeline, list[Flag]]:
    """Return the timeline in the file `path`, and the flags that are specific to its format."""
    if path.suffix.lower() == ".otio":
        return _parse_otio_timeline(read_text_file(path)), []
    root = parse_xml(read_file_bytes(path))
    if root.tag == "fcpxml":
        return read_fcpxml(root)
    return read_xmeml(root), []


def _parse_otio_timeline(text: str) -> otio.schema.Timeline:
    """Return the only timeline in the OpenTimelineIO JSON `text`, which may be a collection."""
    root = deserialize_otio(text)
    objects = list(root) if isinstance(root, otio.schema.SerializableCollection) else [root]
    timelines = [item for item in objects if isinstance(item, otio.schema.Timeline)]
    require_exactly_one(len(timelines), "timelines")
    validate_item_count(len(timelines[0].find_children()))
    return timelines[0]


def _detect_frame_rate(timeline: otio.schema.Timeline) -> Fraction:
    """Return the frame rate of `timeline`, for which OpenTimelineIO has no field."""
    start_time = timeline.global_start_time
    candidate_rates = [
        timeline.tracks.metadata.get(PREMIERE_METADATA_KEY, {}).get("VideoFrameRate"),
        start_time.rate if start_time is not None else None,
        *(track[0].duration().rate for track in timeline.tracks if len(track) > 0),
    ]
    for rate in candidate_rates:
        if rate and 1 < rate < MAX_FRAME_RATE:  # A higher rate counts audio samples.
            return normalize_frame_rate(rate)
    return normalize_frame_rate(AUDIO_ONLY_FRAME_RATE)


def _detach_tracks(timeline: otio.schema.Timeline) -> list[otio.schema.Track]:
    """Remove and return the tracks of `timeline`. Raise ValueError unless they are plain tracks."""
    tracks = list(timeline.tracks)
    if any(not isinstance(track, otio.schema.Track) for track in tracks):
        raise ValueError("it has items that are not on a track")
    if any(track.source_range is not None for track in (timeline.tracks, *tracks)):
        raise ValueError("it has a track that is trimmed as a whole, which is not supported")
    del timeline.tracks[:]
    return tracks


def _iter_timed_children(
    parent: otio.core.Composition,
) -> Iterator[tuple[otio.core.Composable, float, float]]:
    """Yield each child of `parent` but the gaps, with its start and its duration in seconds.

    The children of a track play in succession, and those of a stack all start at 0. A transition
    starts at its edit point and has no duration.
    """
    start_s = 0.0
    for item in parent:
        if isinstance(item, otio.schema.Transition):
            duration_s = 0
            offsets = (item.in_offset, item.out_offset)
            has_valid_times = all(0 <= offset.to_seconds() < math.inf for offset in offsets)
        else:
            duration_s = item.duration().to_seconds()
            has_valid_times = math.isfinite(item.trimmed_range().start_time.to_seconds())
        if not has_valid_times:
            raise ValueError(f"the times of {item.name!r} are invalid")
        if not 0 <= duration_s <= MAX_MEDIA_DURATION_S - start_s:
            raise ValueError(
                f"{item.name!r} does not lie within the limit of {MAX_DURATION_HOURS} hours"
            )
        if not isinstance(item, otio.schema.Gap):
            yield item, round(start_s, _TIME_DECIMALS), round(duration_s, _TIME_DECIMALS)
        if isinstance(parent, otio.schema.Track):
            start_s += duration_s


def _get_audio_stream_indices(clip: otio.core.Item) -> list[int]:
    """Return the distinct audio streams that `clip` plays channels of, in order of first use."""
    return list(dict.fromkeys(stream_index for stream_index, _ in get_clip_channels(clip)))


def _sort_sources(
    source_paths: Sequence[Path], tracks: Sequence[Track]
) -> tuple[list[Path], list[Track]]:
    """Return `source_paths` by descending duration of audio, and `tracks` renumbered to match.

    So source 0, the main source, is the file whose audio plays the longest.
    """
    durations_ms = Counter[int]()
    for clip in iter_clips(tracks, "audio"):
        durations_ms[clip.source_index] += round(clip.duration_s * 1000)
    old_indices = sorted(range(len(source_paths)), key=lambda index: -durations_ms[index])
    new_indices = {old_index: new_index for new_index, old_index in enumerate(old_indices)}

    renumbered_tracks = []
    for track in tracks:
        clips = [replace(clip, source_index=new_indices[clip.source_index]) for clip in track.clips]
        renumbered_tracks.append(replace(track, clips=tuple(clips)))
    return [source_paths[index] for index in old_indices], renumbered_tracks


def _store_sequence_format(timeline: otio.schema.Timeline, frame_rate: Fraction) -> None:
    """Store the format of `timeline` at `frame_rate` in its metadata, if its file specifies one."""
    premiere_settings = timeline.tracks.metadata.get(PREMIERE_METADATA_KEY, {})
    if TIGHTCUT_METADATA_KEY in timeline.metadata:
        sequence_format = SequenceFormat.from_timeline(timeline)
        replace(sequence_format, frame_rate=str(frame_rate)).store_in_timeline(timeline)
    elif resolution := premiere_settings.get("VideoResolution"):
        sample_rate = round(premiere_settings.get("AudioFrameRate", DEFAULT_SAMPLE_RATE_HZ))
        fields = {"rate": str(frame_rate), "sample_rate": sample_rate, **resolution}
        msgspec.convert(fields, SequenceFormat, strict=False).store_in_timeline(timeline)

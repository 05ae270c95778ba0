"""Adds further cameras and microphones to a recording, at the offsets that their audio shows."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from statistics import median_low

from msgspec.structs import replace

from tightcut.audio.cross_correlation import (
    CORRELATION_WINDOW_S,
    OffsetFinder,
    SyncPoint,
    SyncSignal,
)
from tightcut.audio.decoded_cache import DecodedAudioCache, list_stream_keys
from tightcut.audio.silence import find_min_power_center, to_hop_index
from tightcut.audio.spectra import LEVEL_HOP_S
from tightcut.audio.steady_signals import mark_steady_channels
from tightcut.audio.sync_gaps import SyncedFile, SyncedSpan, insert_speech_gaps
from tightcut.errors import InvalidMediaError, InvalidOptionError, SyncError
from tightcut.media.concat import concatenate_files, get_audio_streams, require_distinct_sources
from tightcut.media.footage_tracks import get_footage_frame_times, merge_clip_spans
from tightcut.media.media_info import MediaInfo
from tightcut.media.probe import probe_media
from tightcut.schema.footage import (
    Clip,
    Footage,
    Source,
    SourceFiles,
    Track,
    compute_fingerprint,
    get_part_time_ranges,
)
from tightcut.schema.settings import SyncInput
from tightcut.schema.spans import find_overlapping_spans
from tightcut.support import progress
from tightcut.support.cache import CacheEntry, CacheNamespace
from tightcut.support.durations import format_timestamp
from tightcut.support.files import resolve_path

_SYNC_CACHE = CacheNamespace("sync", version=7)
# Less drift is invisible, and may be a speaker who moved between the microphones.
_MIN_DRIFT_S = 0.008
_MEDIAN_FILTER_RADIUS = 2  # In sync points.
_SPLIT_WINDOW_HOPS = 10  # A drifting file is split in the quietest window of this length.
_CLIP_TIME_DECIMALS = 5


def add_synced_sources(
    footage: Footage, sync_arguments: Sequence[Path], decoded_audio: DecodedAudioCache | None = None
) -> Footage:
    """Return `footage` with a new source, and tracks for its streams, for each synced file.

    The result has a gap wherever one of those files has speech while the recording was off, and it
    ignores any channel that holds a steady signal.

    Args:
        footage: A recording, not a sequence.
        sync_arguments: The values of --sync: each is a path, or PATH@TIME if its offset is known.
        decoded_audio: Holds any streams that are already decoded, and receives the others.

    Raises:
        SyncError: A file shares no audio with the recording, was paused, or does not overlap it.
    """
    decoded_audio = decoded_audio or DecodedAudioCache()
    first_index = len(footage.sources)
    footage, synced_files = _align_sources(footage, sync_arguments, decoded_audio)
    end_s = _get_timeline_end(footage)
    for (part,), spans in synced_files:
        if not any(_iter_synced_clips(spans, first_index, end_s)):
            raise SyncError(
                f"At that time, none of {part.path} plays with {footage.main_path.name}."
            )
        progress.notify_user(_describe_sync_result(part.path, spans, footage))

    footage, span_lists = insert_speech_gaps(footage, synced_files, decoded_audio)
    end_s = _get_timeline_end(footage)
    tracks = list(footage.tracks)
    for source_index, spans in enumerate(span_lists, first_index):
        media = probe_media(Path(footage.sources[source_index].path))
        clips = tuple(_iter_synced_clips(spans, source_index, end_s))
        tracks.extend(_iter_source_tracks(media, clips))
    return replace(footage, tracks=tuple(tracks))


def find_sync_offsets(
    paths: Sequence[Path], sync_arguments: Sequence[Path], decoded_audio: DecodedAudioCache
) -> list[float]:
    """Return the seconds by which each of `sync_arguments` starts after the recording.

    `paths` are the files of the recording, in order. See `add_synced_sources` for the rest.
    """
    _, synced_files = _align_sources(concatenate_files(paths), sync_arguments, decoded_audio)
    return [synced_file.spans[0].offset_s for synced_file in synced_files]


def _get_timeline_end(footage: Footage) -> float:
    """Return the duration of `footage` in seconds. Without video, it lasts as long as any file."""
    frame_times = get_footage_frame_times(footage)
    return math.inf if frame_times.is_audio_only else float(frame_times.duration)


def _align_sources(
    footage: Footage, sync_arguments: Sequence[Path], decoded_audio: DecodedAudioCache
) -> tuple[Footage, list[SyncedFile]]:
    """Place each of `sync_arguments` on the timeline of `footage`, by its offset or its audio.

    Returns:
        The footage with the new sources and its ignored channels, and the position of each file.
    """
    sync_inputs = [SyncInput.from_argument(argument) for argument in sync_arguments]
    if footage.is_sequence:
        raise InvalidOptionError(
            "--sync needs a recording, not a sequence.",
            hint="Add the file to the sequence in your editor.",
        )
    media_infos = [probe_media(resolve_path(sync_input.path)) for sync_input in sync_inputs]
    first_index = len(footage.sources)
    sources = (*footage.sources, *(Source.from_path(item.path) for item in sync_inputs))
    require_distinct_sources(sources)
    footage = mark_steady_channels(replace(footage, sources=sources))

    synced_files = []
    for index, (sync_input, media) in enumerate(zip(sync_inputs, media_infos, strict=True)):
        offset_s = sync_input.offset_s
        spans = [] if offset_s is None else [SyncedSpan(0.0, media.duration_s, offset_s)]
        synced_files.append(SyncedFile(footage.get_source_files(first_index + index), spans))
    if not all(synced_file.spans for synced_file in synced_files):
        _add_spans_from_audio(footage, synced_files, decoded_audio)
    return footage, synced_files


def _add_spans_from_audio(
    footage: Footage, synced_files: Sequence[SyncedFile], decoded_audio: DecodedAudioCache
) -> None:
    """Fill the empty span lists of `synced_files` by comparing their audio with that of `footage`.

    If the recording has no audio, the first file that has both audio and an offset replaces it.
    """
    main_file = SyncedFile(footage.get_source_files(), [SyncedSpan(0, math.inf, 0)])
    references = [
        file
        for file in (main_file, *synced_files)
        if file.spans and get_audio_streams(file.source_files)
    ]
    unplaced_files = [file for file in synced_files if not file.spans]
    for file in unplaced_files:
        path = file.source_files[0].path
        has_audio = bool(get_audio_streams(file.source_files))
        if not (has_audio and references):
            raise InvalidMediaError(
                f"{footage.main_path if has_audio else path} has no audio track to sync by.",
                hint=f"Say when {path.name} starts, as in --sync {path.name}@0",
            )
    reference_files, (reference_span,) = references[0]
    compared_files = [reference_files, *(file.source_files for file in unplaced_files)]
    identities = [
        [(compute_fingerprint(part.path), part.ignored_channels) for part in source_files]
        for source_files in compared_files
    ]
    span_lists = CacheEntry(_SYNC_CACHE, identities).get_or_compute(
        list[list[SyncedSpan]],
        lambda: _find_synced_spans(reference_files, compared_files[1:], decoded_audio),
    )
    for file, spans in zip(unplaced_files, span_lists, strict=True):
        for span in spans:
            file.spans.append(span._replace(offset_s=span.offset_s + reference_span.offset_s))


def _find_synced_spans(
    main_files: SourceFiles, other_files: Sequence[SourceFiles], decoded_audio: DecodedAudioCache
) -> list[list[SyncedSpan]]:
    """Return, for each of `other_files`, the spans in which its audio matches `main_files`."""
    main_keys = list_stream_keys(main_files)
    key_lists = [list_stream_keys(source_files) for source_files in other_files]
    # A single call decodes all the streams in parallel.
    decoded_audio.load_streams([*main_keys, *chain.from_iterable(key_lists)])
    reference = SyncSignal(decoded_audio.load_streams(main_keys))
    span_lists = []
    for (part,), stream_keys in zip(other_files, key_lists, strict=True):
        path = part.path
        recording = SyncSignal(decoded_audio.load_streams(stream_keys))
        spans = list(_iter_spans_by_part(reference, main_files, recording, path))
        if not spans:
            main_name = main_files[0].path.name
            if len(main_files) > 1:
                main_name += " and the files joined to it"
            raise SyncError(
                f"Cannot sync {path}: it has no audio in common with {main_name}.",
                hint=f"If it was recorded elsewhere, say when it starts: --sync {path.name}@0",
            )
        span_lists.append(spans)
    return span_lists


def _iter_spans_by_part(
    reference: SyncSignal, main_files: SourceFiles, recording: SyncSignal, path: Path
) -> Iterator[SyncedSpan]:
    """Yield the spans of `recording` that match each of the `main_files` in `reference`.

    The files are matched separately, because a microphone may keep recording while the camera is
    stopped. `path` names `recording` in errors.
    """
    for part_start_s, part_end_s in get_part_time_ranges(main_files):
        part = reference.slice_time_range(part_start_s, part_end_s)
        for span in _match_recordings(part, recording, path):
            offset_s = span.offset_s + part_start_s
            # The first file does not trim the start, which may lie before time zero.
            min_start_s = part_start_s - offset_s if part_start_s else 0
            start_s = max(span.start_s, min_start_s)
            end_s = min(span.end_s, part_end_s - offset_s)
            if start_s < end_s:
                yield SyncedSpan(start_s, end_s, offset_s)


def _match_recordings(reference: SyncSignal, recording: SyncSignal, path: Path) -> list[SyncedSpan]:
    """Return `recording` as spans with their offsets in `reference`, or none if it does not match.

    Raises:
        SyncError: The file at `path` matches at two different offsets.
    """
    if len(reference.power) == 0:
        return []
    finder = OffsetFinder(reference, recording)
    points = finder.find_sync_points()
    if not points:
        return []
    if conflicting_point := finder.find_conflicting_sync_point(points):
        earlier_s, later_s = sorted((points[0].time_s, conflicting_point.time_s))
        raise SyncError(
            f"Cannot sync {path}: its offset is not the same at "
            f"{format_timestamp(max(0, earlier_s))} and at {format_timestamp(later_s)}, "
            "so one recording was paused or edited.",
            hint="Split it there.",
        )
    return _split_by_drift(points, recording)


def _split_by_drift(points: Sequence[SyncPoint], recording: SyncSignal) -> list[SyncedSpan]:
    """Split `recording` into spans of constant offset, following the drift of its sync `points`.

    Each split lies at a moment that is quiet enough to hide it.
    """
    offsets_s = _apply_median_filter([point.offset_s for point in points])
    start_indices = [0]
    for index, offset_s in enumerate(offsets_s):
        if abs(offset_s - offsets_s[start_indices[-1]]) >= _MIN_DRIFT_S:
            start_indices.append(index)
    span_offsets_s = [
        median_low(offsets_s[start_index:stop_index])
        for start_index, stop_index in pairwise((*start_indices, len(offsets_s)))
    ]
    spans = []
    start_s = 0.0
    for next_index, (offset_s, next_offset_s) in zip(
        start_indices[1:], pairwise(span_offsets_s), strict=True
    ):
        split_s = _find_split_time(recording, points[next_index - 1], points[next_index])
        spans.append(SyncedSpan(start_s, split_s, offset_s))
        start_s = split_s + offset_s - next_offset_s  # The spans are contiguous on the timeline.
    spans.append(SyncedSpan(start_s, recording.duration_s, span_offsets_s[-1]))
    return spans


def _apply_median_filter(values: Sequence[float]) -> list[float]:
    """Return the running median of `values`, with a window that narrows toward both ends."""
    medians = []
    for index in range(len(values)):
        radius = min(_MEDIAN_FILTER_RADIUS, index, len(values) - 1 - index)
        medians.append(median_low(values[index - radius : index + radius + 1]))
    return medians


def _find_split_time(recording: SyncSignal, point: SyncPoint, next_point: SyncPoint) -> float:
    """Return the quietest time of `recording` between the window centers of two sync points."""
    start_s = point.time_s + CORRELATION_WINDOW_S / 2
    end_s = next_point.time_s + CORRELATION_WINDOW_S / 2
    start_index = max(0, to_hop_index(start_s))
    power = recording.power[start_index : to_hop_index(end_s)]
    if len(power) < _SPLIT_WINDOW_HOPS:
        return end_s
    return (start_index + find_min_power_center(power, _SPLIT_WINDOW_HOPS)) * LEVEL_HOP_S


def _iter_synced_clips(
    spans: Sequence[SyncedSpan], source_index: int, max_end_s: float
) -> Iterator[Clip]:
    """Yield the clips of `source_index` that play `spans` from 0 to `max_end_s` of the timeline."""
    for span in spans:
        start_s = round(max(0, span.start_s + span.offset_s), _CLIP_TIME_DECIMALS)
        end_s = round(min(max_end_s, span.end_s + span.offset_s), _CLIP_TIME_DECIMALS)
        if start_s < end_s:
            yield Clip(
                source_index=source_index,
                timeline_start_s=start_s,
                source_start_s=max(0, round(start_s - span.offset_s, _CLIP_TIME_DECIMALS)),
                duration_s=round(end_s - start_s, _CLIP_TIME_DECIMALS),
            )


def _iter_source_tracks(media: MediaInfo, clips: tuple[Clip, ...]) -> Iterator[Track]:
    """Yield a track of `clips` for the video of `media`, and one for each of its audio streams."""
    if media.video:
        yield Track("video", clips, media.path.stem)
    for stream_index in range(len(media.audio_streams)):
        audio_clips = tuple(replace(clip, stream_index=stream_index) for clip in clips)
        yield Track("audio", audio_clips, media.path.stem)


def _describe_sync_result(path: Path, spans: Sequence[SyncedSpan], footage: Footage) -> str:
    """Return the message that says where `spans` place the file at `path` in `footage`."""
    if footage.join_times_s:
        overlap_count = _count_overlapping_parts(spans, footage.get_source_files())
        file_count = len(footage.join_times_s) + 1
        return f"{path.name} runs with {overlap_count} of the {file_count} joined files."
    offset_s = spans[0].offset_s
    direction = "later" if offset_s >= 0 else "earlier"
    message = f"{path.name} starts {abs(offset_s):.3f} s {direction}"
    drift_s = abs(spans[-1].offset_s - offset_s)
    if drift_s:
        return f"{message}; its drift of {drift_s * 1000:.0f} ms is corrected."
    return f"{message}."


def _count_overlapping_parts(spans: Sequence[SyncedSpan], main_files: SourceFiles) -> int:
    """Return how many of `main_files` play at the same time as any of `spans`."""
    timeline_spans = merge_clip_spans(_iter_synced_clips(spans, source_index=0, max_end_s=math.inf))
    return sum(
        1
        for start_s, end_s in get_part_time_ranges(main_files)
        if find_overlapping_spans(timeline_spans, start_s + _MIN_DRIFT_S, end_s - _MIN_DRIFT_S)
    )

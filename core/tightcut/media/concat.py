"""Concatenation of several files into one recording, for --join.

Each file starts on a frame boundary at the common frame rate, which `join_format` selects.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate
from pathlib import Path

from tightcut.errors import InvalidMediaError, InvalidOptionError, LimitExceededError
from tightcut.media.join_format import (
    describe_video_conversion,
    select_audio_formats,
    select_rate_reference,
    select_video_format,
)
from tightcut.media.media_info import AudioStreamInfo, MediaInfo
from tightcut.media.packet_index import get_packet_index
from tightcut.media.probe import MAX_DURATION_HOURS, MAX_MEDIA_DURATION_S, probe_media
from tightcut.schema.footage import Clip, Footage, Source, SourceFiles, get_part_time_ranges
from tightcut.schema.frame_times import FrameTimes
from tightcut.schema.spans import TIME_DECIMALS

MAX_FILE_COUNT = 500
_MAX_LISTED_FILE_COUNT = 5
_END_TOLERANCE_FRAMES = 0.25  # Rounded timestamps can make a file end this much too late.


def concatenate_files(paths: Sequence[Path]) -> Footage:
    """Return the footage of a recording in which the files `paths` play one after another.

    Raises:
        InvalidMediaError: If some of the files have video and others do not.
        InvalidOptionError: If two of the files have the same content.
        LimitExceededError: If the files are too many, or too long in total.
    """
    if len(paths) == 1:
        return Footage.from_path(paths[0])
    if len(paths) > MAX_FILE_COUNT:
        raise LimitExceededError(
            f"--join takes at most {MAX_FILE_COUNT} files, and got {len(paths):,}."
        )
    sources = tuple(map(Source.from_path, paths))
    media_files = [probe_media(Path(source.path)) for source in sources]
    require_distinct_sources(sources)
    _validate_joined_media(media_files)
    rate_index = select_rate_reference(media_files)
    durations_s = [
        _compute_aligned_duration(media, media_files[rate_index]) for media in media_files
    ]
    join_times_s = tuple(
        round(float(end_s), TIME_DECIMALS) for end_s in accumulate(durations_s[:-1])
    )
    return Footage(sources, join_times_s=join_times_s, rate_source_index=rate_index)


def describe_concatenated_files(footage: Footage) -> tuple[str, ...]:
    """Return the summary's notes on the files of `footage` and their formats, if it has several."""
    if not footage.join_times_s:
        return ()
    source_files = footage.get_source_files()
    names = [part.path.name for part in source_files]
    file_count = len(names)
    if file_count > _MAX_LISTED_FILE_COUNT:
        names = [*names[: _MAX_LISTED_FILE_COUNT - 1], "…", names[-1]]
    notes = [f"{file_count} files were joined: {', '.join(names)}."]
    if video := get_recording_format(source_files).video:
        notes += describe_video_conversion(_probe_files(source_files), video)
    return tuple(notes)


def require_distinct_sources(sources: Sequence[Source]) -> None:
    """Raise InvalidOptionError if two of `sources` have the same fingerprint."""
    fingerprints = set()
    for source in sources:
        if source.fingerprint in fingerprints:
            raise InvalidOptionError(
                f"{source.path} is given twice.", hint="Name each recording once."
            )
        fingerprints.add(source.fingerprint)


def split_clip_by_file(footage: Footage, clip: Clip) -> Iterator[Clip]:
    """Yield a clip for each file that `clip` spans, if it plays the joined recording of `footage`.

    Any other clip is yielded unchanged.
    """
    if clip.source_index != 0 or not (footage.join_times_s or footage.gaps):
        yield clip
        return
    file_time_ranges = get_part_time_ranges(footage.get_source_files())
    for source_index, (file_start_s, file_end_s) in enumerate(file_time_ranges):
        start_s = max(clip.timeline_start_s, file_start_s)
        end_s = min(clip.timeline_span.end, file_end_s)
        if start_s < end_s:
            yield Clip(
                source_index=source_index,
                timeline_start_s=start_s,
                source_start_s=start_s - file_start_s,
                duration_s=end_s - start_s,
                stream_index=clip.stream_index,
            )


def get_recording_format(source_files: SourceFiles) -> MediaInfo:
    """Return the first of `source_files`, with the video and audio formats in which all play."""
    first_media = probe_media(source_files[0].path)
    video = first_media.video
    rate_index = _find_rate_index(source_files)
    if video and rate_index is not None:
        video = select_video_format(_probe_files(source_files), rate_index)
    return replace(first_media, video=video, audio_streams=tuple(get_audio_streams(source_files)))


def get_rate_reference(source_files: SourceFiles) -> MediaInfo:
    """Return the one of `source_files` whose frame rate, or sample rate, their timeline has."""
    return probe_media(source_files[_find_rate_index(source_files) or 0].path)


def get_audio_streams(source_files: SourceFiles) -> list[AudioStreamInfo]:
    """Return the format in which each audio stream of `source_files` plays."""
    if _find_rate_index(source_files) is not None:
        return select_audio_formats(_probe_files(source_files))
    # In a plan from an earlier release, each stream is as in the first file that has it.
    streams: list[AudioStreamInfo] = []
    for part in source_files:
        streams += probe_media(part.path).audio_streams[len(streams) :]
    return streams


def get_audio_end_time(source_files: SourceFiles, stream_index: int) -> float:
    """Return the time in seconds at which audio stream `stream_index` of `source_files` ends."""
    last_part = next(
        part
        for part in reversed(source_files)
        if stream_index < len(probe_media(part.path).audio_streams)
    )
    packet_index = get_packet_index(probe_media(last_part.path))
    return last_part.timeline_start_s + packet_index.audio_end_times_s[stream_index]


def get_file_frame_times(media: MediaInfo) -> FrameTimes:
    """Return the frame times of `media`, which must have video."""
    assert media.video
    packet_index = get_packet_index(media)
    time_base = packet_index.tick_duration_s
    nominal_frame_ticks = float(1 / (media.video.frame_rate * time_base))
    return FrameTimes(packet_index.frame_ticks, time_base, nominal_frame_ticks=nominal_frame_ticks)


def concatenate_frame_times(source_files: SourceFiles) -> FrameTimes:
    """Return the frame times of the videos `source_files`, in their common time base."""
    reference = get_file_frame_times(get_rate_reference(source_files))
    if len(source_files) == 1 and not source_files[0].timeline_start_s:
        return reference
    tolerance_ticks = _END_TOLERANCE_FRAMES * reference.nominal_frame_ticks
    ticks: list[int] = []
    for path, start_s, *_ in source_files:
        media = probe_media(path)
        if not media.video:
            raise InvalidMediaError(f"{path} has no video, so it cannot be joined to a video.")
        start_tick = round(start_s / reference.time_base)
        # Remove the end of the previous file, and any of its frames that start within this file.
        previous_frame_count = max(0, len(ticks) - 1)
        stop_index = bisect_left(ticks, start_tick - tolerance_ticks, hi=previous_frame_count)
        del ticks[stop_index:]
        file_ticks = _conform_frame_ticks(get_file_frame_times(media), reference)
        ticks += [start_tick + tick for tick in file_ticks]
    return FrameTimes(ticks, reference.time_base, nominal_frame_ticks=reference.nominal_frame_ticks)


def _probe_files(source_files: SourceFiles) -> list[MediaInfo]:
    return [probe_media(part.path) for part in source_files]


def _find_rate_index(source_files: SourceFiles) -> int | None:
    return next((index for index, part in enumerate(source_files) if part.is_rate_reference), None)


def _validate_joined_media(media_files: Sequence[MediaInfo]) -> None:
    """Raise an error if `media_files` mix audio files with videos, or are too long in total."""
    audio_only_paths = [media.path for media in media_files if not media.video]
    if 0 < len(audio_only_paths) < len(media_files):
        path = audio_only_paths[0]
        raise InvalidMediaError(
            f"{path} has no video, so it cannot be joined to a video.",
            hint=f"If it is a microphone's recording, give it as --sync {path.name}.",
        )
    if sum(media.duration_s for media in media_files) > MAX_MEDIA_DURATION_S:
        raise LimitExceededError(
            f"Together, the files are over {MAX_DURATION_HOURS} hours long.", hint="Join fewer."
        )


def _compute_aligned_duration(media: MediaInfo, rate_reference: MediaInfo) -> Fraction:
    """Return the duration of `media` in seconds.

    If `rate_reference` has video, the duration is rounded up to whole frames at its frame rate.
    """
    if not rate_reference.video:
        return Fraction(get_packet_index(media).audio_end_times_s[0])
    frame_rate = rate_reference.video.frame_rate
    duration_frames = get_file_frame_times(media).duration * frame_rate
    frame_count = max(1, math.ceil(duration_frames - _END_TOLERANCE_FRAMES))
    return frame_count / frame_rate


def _conform_frame_ticks(frame_times: FrameTimes, reference: FrameTimes) -> Sequence[int]:
    """Return the ticks of a file with `frame_times`, in the time base and rate of `reference`.

    A file that matches `reference` in both keeps its timestamps. Any other gets evenly spaced ones.
    """
    frame_ticks = reference.nominal_frame_ticks
    has_same_time_base = frame_times.time_base == reference.time_base
    if has_same_time_base and frame_times.nominal_frame_ticks == frame_ticks:
        return frame_times.ticks
    frame_count = max(1, round(frame_times.duration / reference.time_base / frame_ticks))
    return [round(frame_index * frame_ticks) for frame_index in range(frame_count + 1)]

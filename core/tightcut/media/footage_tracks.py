"""A uniform view of any footage as clips on tracks, with its frame times and its time map.

A recording is presented as a sequence that has one clip for each of its streams.
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

from msgspec.structs import replace

from tightcut.errors import TightcutError
from tightcut.media.concat import (
    concatenate_frame_times,
    get_audio_end_time,
    get_audio_streams,
    get_rate_reference,
    split_clip_by_file,
)
from tightcut.media.probe import MAX_MEDIA_DURATION_S, probe_media
from tightcut.schema.footage import (
    Clip,
    Footage,
    MixInput,
    Source,
    SourceFiles,
    Track,
    get_part_time_ranges,
    iter_clips,
)
from tightcut.schema.frame_times import FrameTimes, compute_frame_range
from tightcut.schema.plan import Plan
from tightcut.schema.spans import TIME_DECIMALS, Span, intersect_spans, merge_spans, subtract_spans
from tightcut.schema.start_offset import apply_start_offsets
from tightcut.schema.time_map import TimeMap, compute_segments

UNBOUNDED_DURATION_S = float(MAX_MEDIA_DURATION_S)  # Of a clip that plays until its source ends.
_MAX_CLIP_GAP_S = 0.001  # Clips with a gap of up to this duration count as continuous.
# The time base and the duration limit of a plan without media.
_SYNTHETIC_TICKS_PER_SECOND = 10**6
_MAX_SYNTHETIC_DURATION_S = 1e9


def get_footage_tracks(footage: Footage) -> tuple[Track, ...]:
    """Return all tracks of `footage`. Those for a recording's own streams come first."""
    if footage.is_sequence:
        return footage.tracks
    main_clips = _create_main_clips(footage, UNBOUNDED_DURATION_S)
    stream_tracks = []
    if probe_media(footage.main_path).video:
        stream_tracks.append(Track("video", main_clips))
    audio_stream_count = len(get_audio_streams(footage.get_source_files()))
    for stream_index in range(audio_stream_count):
        clips = tuple(replace(clip, stream_index=stream_index) for clip in main_clips)
        stream_tracks.append(Track("audio", clips))
    return tuple(
        _remove_ignored_clips(footage, track) for track in (*stream_tracks, *footage.tracks)
    )


def get_part_spans(footage: Footage, end_s: float) -> list[Span]:
    """Return the span in which each file of the recording `footage` plays, up to `end_s` seconds.

    The last file plays until then, unless a gap follows it.
    """
    gap_starts_s = [gap.start for gap in footage.gaps]
    spans = []
    for start_s, next_start_s in get_part_time_ranges(footage.get_source_files()):
        stop_s = min(end_s, next_start_s, *(time_s for time_s in gap_starts_s if time_s > start_s))
        spans.append(Span(start_s, max(start_s, stop_s)))
    return spans


def is_stream_ignored(source_files: SourceFiles, stream_index: int) -> bool:
    """Return whether every channel of audio stream `stream_index` of `source_files` is ignored."""
    return any(part.ignored_channels for part in source_files) and all(
        (stream_index, channel_index) in part.ignored_channels
        for part in source_files
        for stream in probe_media(part.path).audio_streams[stream_index : stream_index + 1]
        for channel_index in range(stream.channel_count)
    )


def iter_audio_clips(footage: Footage) -> Iterator[Clip]:
    """Yield the clips of all audio tracks of `footage`."""
    return iter_clips(get_footage_tracks(footage), "audio")


def iter_video_clips(footage: Footage) -> Iterator[tuple[Path, Clip]]:
    """Yield the file and the clip for all video in `footage`, starting with the lowest track."""
    for clip in iter_clips(get_footage_tracks(footage), "video"):
        for file_clip in split_clip_by_file(footage, clip):
            yield footage.get_clip_path(file_clip), file_clip


def get_mix_input_clips(footage: Footage, mix_input: MixInput) -> list[Clip]:
    """Return the clips of `footage` that play the stream of `mix_input`.

    A recording's own clip ends where its audio does, so that a fallback input can take over.
    """
    stream_key = _get_stream_key(mix_input)
    clips = [clip for clip in iter_audio_clips(footage) if _get_stream_key(clip) == stream_key]
    if mix_input.source_index != 0 or footage.is_sequence or not clips:
        return clips
    end_s = get_audio_end_time(footage.get_source_files(), mix_input.stream_index)
    main_clips = _create_main_clips(footage, end_s)
    return [replace(clip, stream_index=mix_input.stream_index) for clip in main_clips]


def merge_clip_spans(clips: Iterable[Clip]) -> list[Span]:
    """Return the spans of the timeline in which any of `clips` plays.

    The consecutive clips that correct a file's clock drift become one span.
    """
    return merge_spans((clip.timeline_span for clip in clips), _MAX_CLIP_GAP_S)


def compute_audible_spans(footage: Footage) -> dict[MixInput, list[Span]]:
    """Return the spans of the timeline in which each mix input of `footage` is audible.

    A fallback input, whose role is "stand-in", plays only where no voice or earlier fallback does.
    """
    audible_spans: dict[MixInput, list[Span]] = {}
    fallbacks_last = sorted(footage.mix_inputs, key=lambda mix_input: mix_input.role == "stand-in")
    for mix_input in fallbacks_last:
        spans = merge_clip_spans(get_mix_input_clips(footage, mix_input))
        muted_spans = list(mix_input.muted_spans)
        if mix_input.role == "stand-in":
            muted_spans = _merge_speech_spans(audible_spans)
        audible_spans[mix_input] = [
            part for span in spans for part in subtract_spans(muted_spans, span.start, span.end)
        ]
    return audible_spans


def split_clips_by_audibility(
    footage: Footage, clips: Iterable[Clip]
) -> Iterator[tuple[Clip, bool]]:
    """Yield the parts of the audio `clips`, each with whether the mix of `footage` plays it.

    If `footage` has no mix inputs, every clip is audible.
    """
    spans_by_stream = {
        _get_stream_key(mix_input): spans
        for mix_input, spans in compute_audible_spans(footage).items()
    }
    is_audible_by_default = not footage.mix_inputs
    for clip in clips:
        clip_span = clip.timeline_span
        stream_spans = spans_by_stream.get(_get_stream_key(clip), ())
        audible_spans = intersect_spans(stream_spans, clip_span.start, clip_span.end)
        for span in audible_spans:
            yield clip.trim_to_range(span.start, span.end), True
        for span in subtract_spans(audible_spans, clip_span.start, clip_span.end):
            yield clip.trim_to_range(span.start, span.end), is_audible_by_default


def get_footage_frame_times(footage: Footage) -> FrameTimes:
    """Return the frame times of `footage`. If it is an audio recording, each sample is a frame."""
    if footage.frame_rate is not None:
        frame_rate = Fraction(footage.frame_rate)
        frame_count = max(
            compute_frame_range(clip.timeline_start_s, clip.duration_s, frame_rate).stop
            for clip in iter_clips(footage.tracks)
        )
        return FrameTimes(range(frame_count + 1), 1 / frame_rate)

    media = get_rate_reference(footage.get_source_files())
    if media.video:
        return concatenate_frame_times(footage.get_source_files()).fill_gaps(footage.gaps)

    sample_rate = Fraction(media.audio_streams[0].sample_rate)
    end_times_s = [get_audio_end_time(footage.get_source_files(), stream_index=0)]
    if footage.mix_inputs:
        end_times_s += [clip.timeline_span.end for clip in iter_clips(footage.tracks)]
    sample_count = round(max(end_times_s) * sample_rate)
    return FrameTimes(range(sample_count + 1), 1 / sample_rate, is_audio_only=True)


def has_frame_times(plan: Plan) -> bool:
    """Return whether `plan` has a sequence, or a recording whose files all exist."""
    footage = plan.footage
    if footage is None:
        return False
    return footage.is_sequence or all(part.path.is_file() for part in footage.get_source_files())


def create_time_map(plan: Plan) -> TimeMap:
    """Return the map between the source times and the output times of `plan`.

    If the plan has no frame times, its timeline ends with its last word or cut.
    """
    footage = plan.footage
    if footage is None or not has_frame_times(plan):
        frame_times = _create_synthetic_frame_times(plan)
        return TimeMap(frame_times, compute_segments(plan, frame_times))
    frame_times = get_footage_frame_times(footage)
    segments = compute_segments(plan, frame_times)
    video = None if footage.is_sequence else get_rate_reference(footage.get_source_files()).video
    if video:
        frame_times = frame_times.snap_to_frame_rate(video.frame_rate)
    return TimeMap(frame_times, segments)


def set_source_start_offsets(footage: Footage) -> Footage:
    """Return `footage` with the start offsets of its files.

    This is for a new plan, whose times already count from each file's time zero.
    """
    if footage.is_sequence:
        return footage
    sources = tuple(
        replace(source, start_offset_s=_probe_start_offset(source)) for source in footage.sources
    )
    return replace(footage, sources=sources)


def convert_plan_to_file_time(plan: Plan) -> Plan:
    """Return `plan` with times that count from each file's time zero.

    A stored plan may count from the first video frame, even if the audio starts before that.
    """
    if not plan.footage or plan.footage.is_sequence:
        return plan
    start_offsets_s = [_probe_start_offset(source) for source in plan.footage.sources]
    return apply_start_offsets(plan, start_offsets_s)


def _create_main_clips(footage: Footage, end_s: float) -> tuple[Clip, ...]:
    """Return the clips that play the recording of `footage` around its gaps, until `end_s`."""
    spans = subtract_spans(footage.gaps, 0, end_s)
    if footage.gaps and footage.gaps[-1].start > footage.get_source_files()[-1].timeline_start_s:
        spans = intersect_spans(spans, 0, footage.gaps[-1].start)  # Nothing follows a final gap.
    return tuple(Clip(0, span.start, span.start, span.length) for span in spans)


def _remove_ignored_clips(footage: Footage, track: Track) -> Track:
    """Return `track` without the clips of audio streams that `footage` ignores entirely."""
    if track.kind != "audio" or not footage.ignored_channels:
        return track
    clips = tuple(
        clip
        for clip in track.clips
        if not is_stream_ignored(footage.get_source_files(clip.source_index), clip.stream_index)
    )
    return replace(track, clips=clips)


def _get_stream_key(item: Clip | MixInput) -> tuple[int, int]:
    return item.source_index, item.stream_index


def _merge_speech_spans(audible_spans: dict[MixInput, list[Span]]) -> list[Span]:
    """Return the union of the `audible_spans` of all voices and fallback inputs."""
    speech_spans: list[Span] = []
    for mix_input, spans in audible_spans.items():
        if mix_input.role != "other":
            speech_spans += spans
    return merge_spans(speech_spans)


def _probe_start_offset(source: Source) -> float:
    """Return the start offset in seconds of the file of `source`, or else the stored one."""
    try:
        media = probe_media(Path(source.path))
    except TightcutError:  # The stage that needs the file reports the error.
        return source.start_offset_s
    return round(float(media.start_offset_s), TIME_DECIMALS)


def _create_synthetic_frame_times(plan: Plan) -> FrameTimes:
    """Return one frame for each microsecond up to the end of the last word or cut of `plan`."""
    end_times_s = [word.end for word in plan.words]
    end_times_s += [cut.end for cut in (*plan.removed_spans, *(plan.automatic_cuts or ()))]
    duration_s = max(0, min(max(end_times_s, default=0), _MAX_SYNTHETIC_DURATION_S))
    tick_count = compute_frame_range(0, duration_s, _SYNTHETIC_TICKS_PER_SECOND).stop
    time_base = Fraction(1, _SYNTHETIC_TICKS_PER_SECOND)
    return FrameTimes(range(tick_count + 1), time_base, is_audio_only=True)

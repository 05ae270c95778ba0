"""Read-only views of a plan and its media, which the review page and the HTML report display.

Times are in seconds of the source unless their name says `output`.
"""

from bisect import bisect_left
from itertools import pairwise

import numpy as np
from msgspec import Struct

from tightcut.audio.decode import Samples
from tightcut.audio.signal import AudioSignal
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.export.composition import Composition
from tightcut.media.footage_tracks import iter_video_clips
from tightcut.media.probe import open_container, probe_media
from tightcut.schema.chapters import (
    MIN_CHAPTER_COUNT,
    MIN_CHAPTER_DURATION_S,
    compute_all_chapter_starts,
    compute_valid_chapter_starts,
)
from tightcut.schema.footage import Footage
from tightcut.schema.frame_times import AUDIO_ONLY_FRAME_RATE, FrameTimes
from tightcut.schema.muting import drop_unusable_room_tones
from tightcut.schema.paragraphs import split_into_paragraphs
from tightcut.schema.plan import SUGGESTED_CUT_FLAG_KINDS, Cut, MutedSpan, Plan
from tightcut.schema.spans import Span, merge_spans
from tightcut.schema.time_map import TimeMap
from tightcut.schema.transcript import Flag
from tightcut.text.words import join_words

NO_MEDIA_MESSAGE = "This plan has no media, so there is nothing to play."

# In other containers, MP3 among them, browsers seek only approximately or not at all.
# Browsers detect the container from its bytes, but Safari also requires a media type.
BROWSER_MEDIA_TYPES = {
    ".mp4": "video/mp4",
    ".m4v": "video/mp4",
    ".mov": "video/mp4",
    ".mkv": "video/mp4",
    ".m4a": "video/mp4",
    ".ogg": "video/mp4",
    ".opus": "video/mp4",
    ".wav": "audio/wav",
    ".flac": "audio/flac",
    ".webm": "video/webm",
}
# With any other audio codec, a browser plays the video in silence and reports no error.
_BROWSER_AUDIO_CODECS = frozenset(
    ["aac", "mp3", "opus", "vorbis", "flac", "pcm_s16le", "pcm_s24le", "pcm_f32le"]
)
# Within these limits, all browsers map a file's timestamps to the same playback times.
_MAX_FIRST_TIMESTAMP_S = 0.03
_MAX_VIDEO_DELAY_S = 0.1
_MICROSECONDS_PER_SECOND = 1e6

_PEAK_RATE_HZ = 100
_FULL_SCALE_PERCENTILE = 99.5
_MIN_FULL_SCALE_AMPLITUDE = 1e-4
_PEAK_COMPRESSION_EXPONENT = 0.7
_MAX_PEAK_VALUE = 255


class WordView(Struct, frozen=True, omit_defaults=True):
    """A transcribed word.

    Attributes:
        text: The word as it was transcribed.
        start: Its start time.
        end: Its end time.
        speaker_index: An index into `EditView.speakers`, if the speaker is known.
        is_unspaced: Whether it follows the previous word without a space, as in Chinese.
    """

    text: str
    start: float
    end: float
    speaker_index: int | None = None
    is_unspaced: bool = False


class PlanView(Struct, frozen=True, kw_only=True):
    """The parts of a plan that stay the same during a review.

    Attributes:
        language: The ISO 639-1 code of the spoken language, if it is known.
        duration_s: The duration of the source.
        frame_duration_s: The mean duration of a frame.
        peak_rate_hz: The number of waveform peaks per second.
        words: All words, including those that are cut.
        paragraph_start_indices: The index of the first word of each paragraph.
        flags: All flags, in order of their start times.
        notes: The notes of the run that made the plan.
        automatic_pause_cuts: The pauses that the run shortened.
        automatic_cut_reasons: The distinct reasons of the run's cuts.
        suggested_cut_flag_kinds: The kinds of flag whose words the user may want to cut.
        min_chapter_count: The fewest chapters that YouTube accepts.
        min_chapter_duration_s: The shortest chapter that YouTube accepts.
    """

    language: str | None
    duration_s: float
    frame_duration_s: float
    peak_rate_hz: int = _PEAK_RATE_HZ
    words: list[WordView]
    paragraph_start_indices: list[int]
    flags: list[Flag]
    notes: tuple[str, ...]
    automatic_pause_cuts: list[Cut]
    automatic_cut_reasons: list[str]
    suggested_cut_flag_kinds: tuple[str, ...] = SUGGESTED_CUT_FLAG_KINDS
    min_chapter_count: int = MIN_CHAPTER_COUNT
    min_chapter_duration_s: float = MIN_CHAPTER_DURATION_S


class SegmentView(Struct, frozen=True, kw_only=True):
    """The source from `start` to `end`, which plays at `output_start_s` with a `speed` factor."""

    start: float
    end: float
    output_start_s: float
    speed: int


class ChapterView(Struct, frozen=True, kw_only=True):
    """A chapter that starts at `word_index`. Outputs omit it unless it `is_long_enough`."""

    start: float
    title: str
    word_index: int
    output_start_s: float
    is_long_enough: bool


class EditView(Struct, frozen=True, kw_only=True):
    """The parts of a plan that the user can change.

    Attributes:
        cuts: The spans whose audio is removed, in source order.
        muted_spans: The parts of `cuts` whose frames play. One without room tone is silent.
        joins: The spans of adjacent cuts. Each makes one edit point in the output.
        segments: The parts that play, in source order.
        output_duration_s: The duration of the output.
        spellings: The caption spellings, by word index.
        resolved_flag_indices: Indices into `PlanView.flags` of the flags that need no more review.
        disabled_cut_reasons: The reasons whose cuts the user has switched off.
        speakers: The speakers' names, in the order in which they first speak.
        play_word_ranges: The start and stop word index of each block, in playback order.
        chapters: All chapters, in playback order.
    """

    cuts: tuple[Cut, ...]
    muted_spans: tuple[MutedSpan, ...]
    joins: list[Span]
    segments: list[SegmentView]
    output_duration_s: float
    spellings: dict[int, str]
    resolved_flag_indices: list[int]
    disabled_cut_reasons: list[str]
    speakers: tuple[str, ...]
    play_word_ranges: list[tuple[int, int]]
    chapters: list[ChapterView]


class MediaView(Struct, frozen=True, kw_only=True):
    """How a plan's media can be played.

    Attributes:
        is_source_playable: Whether a browser may be able to play the main source as it is.
        offset_s: A browser's time in the main source at the plan's time zero, if that is known.
        has_video: Whether the footage has video.
        error_message: Why there is nothing to play, if the media is unavailable.
    """

    is_source_playable: bool = False
    offset_s: float | None = None
    has_video: bool = False
    error_message: str | None = None


def build_plan_view(composition: Composition) -> PlanView:
    """Return the parts of the plan of `composition` that stay the same during a review."""
    plan = composition.plan
    frame_times = composition.time_map.frame_times
    automatic_cuts = plan.removed_spans if plan.automatic_cuts is None else plan.automatic_cuts
    paragraphs = split_into_paragraphs(plan.words)
    return PlanView(
        language=plan.language,
        duration_s=float(frame_times.duration),
        frame_duration_s=_compute_mean_frame_duration(frame_times),
        words=_build_word_views(plan),
        paragraph_start_indices=[paragraph[0].start for paragraph in paragraphs],
        flags=get_sorted_flags(plan),
        notes=plan.notes,
        automatic_pause_cuts=[cut for cut in plan.baseline_cuts if cut.reason == "pause"],
        automatic_cut_reasons=list(dict.fromkeys(cut.reason for cut in automatic_cuts)),
    )


def build_edit_view(composition: Composition) -> EditView:
    """Return the parts of the plan of `composition` that the user can change."""
    plan = composition.plan
    time_map = composition.time_map
    spellings = {
        index: word.spelling for index, word in enumerate(plan.words) if word.spelling is not None
    }
    unresolved_flags = set(plan.unresolved_flags)
    resolved_flag_indices = [
        index for index, flag in enumerate(get_sorted_flags(plan)) if flag not in unresolved_flags
    ]
    disabled_reasons = {decision.disabled_reason for decision in plan.decisions} - {""}
    removed_spans = plan.removed_spans
    return EditView(
        cuts=removed_spans,
        muted_spans=drop_unusable_room_tones(plan, float(time_map.frame_times.duration)),
        joins=merge_spans(removed_spans),
        segments=_build_segment_views(time_map),
        output_duration_s=float(time_map.duration),
        spellings=spellings,
        resolved_flag_indices=resolved_flag_indices,
        disabled_cut_reasons=sorted(disabled_reasons),
        speakers=plan.layout.speakers,
        play_word_ranges=_compute_play_word_ranges(plan),
        chapters=_build_chapter_views(plan, time_map),
    )


def build_media_view(footage: Footage) -> MediaView:
    """Return how `footage`, whose files must exist, can be played."""
    return MediaView(
        is_source_playable=can_play_in_browser(footage),
        offset_s=compute_browser_offset(footage),
        has_video=has_video_track(footage),
    )


def get_sorted_flags(plan: Plan) -> list[Flag]:
    """Return the flags of `plan` by start time, which is the order that flag indices refer to."""
    return sorted(plan.flags, key=lambda flag: flag.start)


def has_video_track(footage: Footage) -> bool:
    """Return whether `footage` has at least one video clip."""
    return any(iter_video_clips(footage))


def can_play_in_browser(footage: Footage) -> bool:
    """Return whether a browser should try to play the main source of `footage` as it is.

    The video codec is not checked, because only the browser knows which ones it supports.
    """
    if footage.tracks or footage.ignored_channels:
        return False
    audio_streams = probe_media(footage.main_path).audio_streams
    return (
        footage.main_path.suffix.lower() in BROWSER_MEDIA_TYPES
        and len(audio_streams) <= 1
        and all(stream.codec in _BROWSER_AUDIO_CODECS for stream in audio_streams)
        and compute_browser_offset(footage) is not None
    )


def compute_browser_offset(footage: Footage) -> float | None:
    """Return a browser's time in the main source of `footage` at the plan's time zero, in seconds.

    Return None if browsers would disagree. Some count from the file's first timestamp and others
    from zero, and Firefox moves video that starts late to the start of the audio.
    """
    if footage.is_sequence or footage.join_times_s or footage.gaps:
        return None
    with open_container(footage.main_path) as container:
        first_timestamp_s = (container.start_time or 0) / _MICROSECONDS_PER_SECOND
    media = probe_media(footage.main_path)
    video_delay_s = media.origin_s + media.start_offset_s
    if abs(first_timestamp_s) < _MAX_FIRST_TIMESTAMP_S and video_delay_s < _MAX_VIDEO_DELAY_S:
        return float(media.origin_s)
    return None


def compute_waveform_peaks(audio: AudioSignal) -> bytes:
    """Return the peak amplitudes of `audio`, one byte each, at `PlanView.peak_rate_hz`.

    The peaks are normalized, so that quiet and loud recordings have waveforms of similar height.
    """
    peaks = audio.get_or_compute_feature(
        "peaks", lambda: audio.compute_feature(_compute_hop_peaks, 1 / _PEAK_RATE_HZ), "<f2"
    )
    full_scale = max(float(np.percentile(peaks, _FULL_SCALE_PERCENTILE)), _MIN_FULL_SCALE_AMPLITUDE)
    heights = np.minimum(peaks / full_scale, 1) ** _PEAK_COMPRESSION_EXPONENT
    return bytes((heights * _MAX_PEAK_VALUE).astype(np.uint8))


def _compute_hop_peaks(samples: Samples) -> Samples:
    samples_per_hop = SAMPLE_RATE_HZ // _PEAK_RATE_HZ
    return np.asarray(np.abs(samples).reshape(-1, samples_per_hop).max(axis=1))


def _compute_mean_frame_duration(frame_times: FrameTimes) -> float:
    """Return the seconds per frame, which is a nominal value for audio-only media."""
    if frame_times.is_audio_only:
        return float(1 / AUDIO_ONLY_FRAME_RATE)
    return float(frame_times.duration / max(1, len(frame_times)))


def _build_word_views(plan: Plan) -> list[WordView]:
    speaker_indices = {name: index for index, name in enumerate(plan.layout.speakers)}
    text_pairs = pairwise(word.text for word in plan.words)
    unspaced_mask = [False, *(join_words(pair) == pair[0] + pair[1] for pair in text_pairs)]
    return [
        WordView(
            word.text,
            word.start,
            word.end,
            speaker_index=speaker_indices[word.speaker] if word.speaker else None,
            is_unspaced=is_unspaced,
        )
        for word, is_unspaced in zip(plan.words, unspaced_mask, strict=False)
    ]


def _build_segment_views(time_map: TimeMap) -> list[SegmentView]:
    """Return the segments of `time_map` in source order."""
    views = [
        SegmentView(
            start=float(timing.source_start_s),
            end=float(time_map.frame_times.get_start_time(segment.frame_range.stop)),
            output_start_s=float(timing.output_start_s),
            speed=segment.speed,
        )
        for segment, timing in zip(time_map.segments, time_map.segment_timings, strict=True)
    ]
    return sorted(views, key=lambda view: view.start)


def _compute_play_word_ranges(plan: Plan) -> list[tuple[int, int]]:
    """Return the start and stop word index of each block of `plan`, in playback order."""
    if not plan.play_order:
        return [(0, len(plan.words))]
    word_middles_s = sorted(word.middle for word in plan.words)
    return [
        (bisect_left(word_middles_s, start_s), bisect_left(word_middles_s, end_s))
        for start_s, end_s in plan.play_blocks
    ]


def _build_chapter_views(plan: Plan, time_map: TimeMap) -> list[ChapterView]:
    """Return all chapters of `plan`, including those that are too short for the outputs."""
    if not plan.chapters:
        return []
    word_middles_s = sorted(word.middle for word in plan.words)
    valid_starts_s = compute_valid_chapter_starts(plan, time_map)
    return [
        ChapterView(
            start=mark.start,
            title=mark.title,
            word_index=bisect_left(word_middles_s, mark.start),
            output_start_s=valid_starts_s.get(mark, output_start_s),
            is_long_enough=mark in valid_starts_s,
        )
        for mark, output_start_s in compute_all_chapter_starts(plan, time_map)
    ]

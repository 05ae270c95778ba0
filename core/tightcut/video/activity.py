"""Detection of visual activity: the parts of a silence in which the video shows something new.

The speech on both sides of the silence shows which motion to ignore, such as a presenter's.
"""

from itertools import chain, islice

from tightcut.media.footage_tracks import iter_video_clips
from tightcut.media.media_info import MediaInfo
from tightcut.media.probe import get_file_signature, probe_media
from tightcut.schema.footage import Footage
from tightcut.schema.spans import Span, intersect_spans, merge_spans
from tightcut.support.cache import CacheEntry, CacheNamespace
from tightcut.video.frame_sampler import FRAME_SAMPLE_RATE_HZ, iter_frame_samples
from tightcut.video.visual_events import MotionBaseline, detect_visual_events

_VISUAL_ACTIVITY_CACHE = CacheNamespace("visual_activity", version=4)
# The speech on each side of a silence from which the baseline is computed.
_BASELINE_DURATION_S = 4
_MIN_BASELINE_SAMPLE_COUNT = 2 * FRAME_SAMPLE_RATE_HZ
# For a longer silence, only this duration of samples is kept in memory.
_MAX_BUFFERED_DURATION_S = 30
_MIN_EVENT_END_S = 1.25  # So early in a file, the first blink of a caret still looks new.
_EVENT_MARGIN_S = 0.5  # Kept around each event. It also merges the keystrokes of typing.


def detect_visual_activity(footage: Footage, start_s: float, end_s: float) -> list[Span]:
    """Return the parts of the silence from `start_s` to `end_s` seconds that have visual activity.

    All times are on the timeline of `footage`, and all its video tracks are analyzed.
    """
    activity_spans = []
    for path, clip in iter_video_clips(footage):
        overlap_start_s = max(start_s, clip.timeline_start_s)
        overlap_end_s = min(end_s, clip.timeline_span.end)
        if overlap_start_s >= overlap_end_s:
            continue
        media = probe_media(path)
        if not media.video:
            continue
        offset_s = clip.source_offset_s
        file_silence = Span(overlap_start_s + offset_s, overlap_end_s + offset_s)
        for span in _get_or_detect_activity(media, file_silence):
            activity_spans.append(Span(max(0, span.start - offset_s), span.end - offset_s))
    return intersect_spans(merge_spans(activity_spans), start_s, end_s)


def _get_or_detect_activity(media: MediaInfo, silence: Span) -> list[Span]:
    entry = CacheEntry(
        _VISUAL_ACTIVITY_CACHE, ascii(media.path), get_file_signature(media.path), silence
    )
    return entry.get_or_compute(list[Span], lambda: _detect_file_activity(media, silence))


def _detect_file_activity(media: MediaInfo, silence: Span) -> list[Span]:
    """Return the spans of activity in `media` that overlap `silence`, in the file's own time."""
    start_s = max(0, silence.start - _BASELINE_DURATION_S)
    end_s = max(silence.end, min(media.duration_s, silence.end + _BASELINE_DURATION_S))
    # One more sample shows whether a change in the last one persists.
    samples = iter_frame_samples(media, start_s, end_s + 1 / FRAME_SAMPLE_RATE_HZ)
    if silence.length > _MAX_BUFFERED_DURATION_S:
        buffered_samples = list(islice(samples, _MAX_BUFFERED_DURATION_S * FRAME_SAMPLE_RATE_HZ))
        # The baseline is needed first, so a second decoder seeks to the speech after the silence.
        samples_after = list(iter_frame_samples(media, silence.end, end_s))
    else:
        # Decode up to the first sample after the silence, and stop there if the video is static.
        last_silent_index = int((silence.end - start_s) * FRAME_SAMPLE_RATE_HZ)
        buffered_samples = list(islice(samples, last_silent_index + 2))
        silent_samples = (sample for sample in buffered_samples if sample.time_s > silence.start)
        if not any(sample.above_noise_mask.any() for sample in silent_samples):
            return []
        buffered_samples.extend(samples)
        samples_after = [sample for sample in buffered_samples if sample.time_s >= silence.end]
    if not buffered_samples:
        return []

    samples_before = [sample for sample in buffered_samples if sample.time_s <= silence.start]
    speech_windows = [
        window
        for window in (samples_before, samples_after)
        if len(window) > _MIN_BASELINE_SAMPLE_COUNT
    ]
    baseline = MotionBaseline.from_frame_samples(speech_windows or [buffered_samples])
    return merge_spans(
        Span(max(0, event.start - _EVENT_MARGIN_S), event.end + _EVENT_MARGIN_S)
        for event in detect_visual_events(chain(buffered_samples, samples), baseline)
        if event.end > max(silence.start, _MIN_EVENT_END_S) and event.start < silence.end
    )

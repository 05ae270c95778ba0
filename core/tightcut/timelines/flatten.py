"""Flattens an editor's cut sequence into the video clips and audio tracks that a render plays."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tightcut.errors import UnsupportedOutputError
from tightcut.media.conform import ASPECT_RATIO_TOLERANCE
from tightcut.media.media_info import MediaInfo, VideoStreamInfo
from tightcut.schema.audio_tracks import AudioClip, AudioTrack, StreamSource
from tightcut.schema.footage import Footage, SourcePart
from tightcut.schema.time_map import TimeMap
from tightcut.timelines.crossfades import Transition
from tightcut.timelines.cut import CutItem, CutTimeline, CutTrack
from tightcut.timelines.validation import iter_unrenderable_features
from tightcut.video.clips import VideoClip, stack_layers

if TYPE_CHECKING:
    from tightcut.export.composition import Composition

_MAX_LISTED_FEATURES = 8  # In an error message.


class UnrenderableSequenceError(UnsupportedOutputError):
    """A sequence has effects, titles or other features that only its editor can render."""

    code = "unrenderable_sequence"


class FlattenedSequence(NamedTuple):
    """What a sequence plays. `primary_media` is the file that shows the longest, if any shows."""

    time_map: TimeMap
    primary_media: MediaInfo | None
    video_stream: VideoStreamInfo | None
    video_clips: list[VideoClip]
    audio_tracks: list[AudioTrack]


def flatten_sequence(composition: "Composition", *, include_video: bool) -> FlattenedSequence:
    """Return the audio of the sequence of `composition`, and its video if `include_video` is set.

    Raises:
        UnrenderableSequenceError: One of those tracks has a feature that cannot be rendered.
    """
    footage = composition.footage
    timeline = CutTimeline.from_composition(composition)
    frame_rate = float(timeline.frame_rate)
    video_tracks = _get_enabled_tracks(timeline.video_tracks) if include_video else []
    audio_tracks = _get_enabled_tracks(timeline.audio_tracks)
    tracks = [*video_tracks, *audio_tracks]
    features = [feature for track in tracks for feature in iter_unrenderable_features(track)]
    if features:
        raise _create_unrenderable_error(features, footage)

    # The plan's timeline ends with its last plain clip. Only disabled items may be left out there.
    time_map = composition.time_map
    if any(item.end_frame > time_map.duration_ticks for item in _iter_enabled_items(tracks)):
        time_map = timeline.time_map

    video_clips = list(
        _iter_video_clips(video_tracks, time_map.duration_ticks, frame_rate, footage)
    )
    primary_media = _find_longest_shown_media(video_clips)
    flattened_audio_tracks = _flatten_audio_tracks(audio_tracks, frame_rate)
    if primary_media is None:
        return FlattenedSequence(time_map, None, None, [], flattened_audio_tracks)
    video_stream = _derive_output_video_stream(primary_media, timeline)
    return FlattenedSequence(
        time_map, primary_media, video_stream, video_clips, flattened_audio_tracks
    )


def _get_enabled_tracks(tracks: Iterable[CutTrack]) -> list[CutTrack]:
    return [track for track in tracks if track.otio_track.enabled]


def _iter_enabled_items(tracks: Iterable[CutTrack]) -> Iterator[CutItem]:
    return (item for track in tracks for item in track.cut_items if item.is_enabled)


def _create_unrenderable_error(
    features: Iterable[str], footage: Footage
) -> UnrenderableSequenceError:
    """Return an error that lists the distinct `features` of the sequence `footage`."""
    distinct_features = list(dict.fromkeys(features))
    listing = "; ".join(distinct_features[:_MAX_LISTED_FEATURES])
    if len(distinct_features) > _MAX_LISTED_FEATURES:
        listing += f", and {len(distinct_features) - _MAX_LISTED_FEATURES} more"
    sequence_name = Path(footage.sequence_path).name or "The sequence"
    return UnrenderableSequenceError(
        f"{sequence_name} has what only an editor can render: {listing}.",
        hint="Write a timeline instead, and render that there.",
    )


def _iter_video_clips(
    tracks: Sequence[CutTrack], frame_count: int, frame_rate: float, footage: Footage
) -> Iterator[VideoClip]:
    """Yield the topmost video of `tracks` for `frame_count` frames, with black in the gaps."""
    items = [item for item in _iter_enabled_items(tracks) if item.source_file.media.video]
    stacks = stack_layers(items, lambda item: (item.start_frame, item.end_frame), frame_count)
    for start_frame, end_frame, stack in stacks:
        if not stack:
            yield VideoClip(None, range(end_frame - start_frame))
            continue
        _validate_aspect_ratios(stack, footage)
        top_item = stack[-1]
        speed = top_item.source_item.speed or 0
        offsets = range(start_frame - top_item.start_frame, end_frame - top_item.start_frame)
        times_s = (
            (top_item.source_offset_frames + offset * speed) / frame_rate for offset in offsets
        )
        yield VideoClip.from_times(top_item.source_file.media, times_s)


def _validate_aspect_ratios(stack: Sequence[CutItem], footage: Footage) -> None:
    """Raise an error unless each item of `stack` completely hides the item below it."""
    for lower_item, upper_item in pairwise(stack):
        ratio = _get_aspect_ratio(lower_item) / _get_aspect_ratio(upper_item)
        if abs(ratio - 1) > ASPECT_RATIO_TOLERANCE:
            feature = f"{upper_item.source_item.name} over a video with another aspect ratio"
            raise _create_unrenderable_error([feature], footage)


def _get_aspect_ratio(item: CutItem) -> Fraction:
    video = item.source_file.media.video
    assert video
    return video.get_display_aspect_ratio(apply_rotation=True)


def _find_longest_shown_media(clips: Iterable[VideoClip]) -> MediaInfo | None:
    """Return the file with the most frames in `clips`, or None if they are all black."""
    frame_counts = Counter[MediaInfo]()
    for clip in clips:
        if clip.media:
            frame_counts[clip.media] += len(clip.frame_indices)
    return max(frame_counts, key=frame_counts.__getitem__, default=None)


def _derive_output_video_stream(media: MediaInfo, timeline: CutTimeline) -> VideoStreamInfo:
    """Return the video format of `media` at the frame size and frame rate of `timeline`."""
    assert media.video
    video = replace(media.video, frame_rate=timeline.frame_rate)
    sequence_format = timeline.sequence_format
    if video.get_frame_size(apply_rotation=True) == (sequence_format.width, sequence_format.height):
        return video
    return replace(
        video,
        width=sequence_format.width,
        height=sequence_format.height,
        pixel_aspect_ratio=Fraction(sequence_format.pixel_aspect),
        rotation_degrees=0,
        display_matrix=None,
    )


def _flatten_audio_tracks(tracks: Iterable[CutTrack], frame_rate: float) -> list[AudioTrack]:
    """Return an audio track for each of `tracks` that plays anything."""
    audio_tracks = []
    for track in tracks:
        clips = sorted(_iter_audio_clips(track, frame_rate), key=lambda clip: clip.output_start_s)
        if clips:
            audio_tracks.append(AudioTrack(clips))
    return audio_tracks


def _iter_audio_clips(track: CutTrack, frame_rate: float) -> Iterator[AudioClip]:
    """Yield a clip for each audio stream of each enabled item of `track`.

    A transition extends the clips on both sides of its edit point, so that they overlap. An item
    that continues its neighbor does not fade there.
    """
    transitions = Transition.map_by_edit_frame(track.cut_items, frame_rate)
    items = [item for item in track.cut_items if item.frame_count and item.is_enabled]
    for index, item in enumerate(items):
        start_frame = float(item.start_frame)
        end_frame = float(item.end_frame)
        source_start_frame = item.source_offset_frames
        continues_previous = index > 0 and items[index - 1].is_continued_by(item)
        continues_in_next = index + 1 < len(items) and item.is_continued_by(items[index + 1])
        fade_in_s = 0.0 if continues_previous else None
        fade_out_s = 0.0 if continues_in_next else None

        transition = transitions.get(item.start_frame)
        if transition and transition.has_incoming_clip:
            # The clip cannot start before its file, or before the output.
            lead_frames = max(0, min(transition.in_offset_frames, source_start_frame, start_frame))
            start_frame -= lead_frames
            source_start_frame -= lead_frames
            fade_in_s = (lead_frames + transition.out_offset_frames) / frame_rate

        transition = transitions.get(item.end_frame)
        if transition and transition.has_outgoing_clip:
            end_frame += transition.out_offset_frames
            fade_out_s = (transition.in_offset_frames + transition.out_offset_frames) / frame_rate

        for source in _iter_audio_sources(item):
            yield AudioClip(
                source,
                output_start_s=start_frame / frame_rate,
                output_end_s=end_frame / frame_rate,
                source_start_s=max(0, source_start_frame) / frame_rate,
                fade_in_s=fade_in_s,
                fade_out_s=fade_out_s,
                is_room_tone=item.is_room_tone,
            )


def _iter_audio_sources(item: CutItem) -> Iterator[StreamSource]:
    """Yield the channels that `item` plays of each audio stream of its file."""
    channels_by_stream: dict[int, list[int]] = {}
    for stream_index, channel_index in item.source_item.channels:
        channels_by_stream.setdefault(stream_index, []).append(channel_index)
    for stream_index, channel_indices in channels_by_stream.items():
        files = (SourcePart(item.source_file.media.path),)
        yield StreamSource(files, stream_index, tuple(channel_indices))

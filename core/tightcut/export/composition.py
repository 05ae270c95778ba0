"""The Composition: what a plan plays, and when.

Every render, timeline, caption file, summary and preview reads a Composition, so they all agree
to the frame.
"""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import msgspec

from tightcut.errors import EmptyOutputError
from tightcut.media.concat import get_audio_streams, get_recording_format
from tightcut.media.footage_tracks import (
    create_time_map,
    get_footage_frame_times,
    is_stream_ignored,
    iter_audio_clips,
)
from tightcut.media.media_info import AudioStreamInfo, MediaInfo, VideoStreamInfo
from tightcut.media.probe import probe_media
from tightcut.schema.audio_tracks import (
    AudioClip,
    AudioSource,
    AudioTrack,
    MixSource,
    StreamSource,
    add_room_tone_crossfades,
)
from tightcut.schema.chapters import OutputChapter, compute_output_chapters
from tightcut.schema.footage import Footage
from tightcut.schema.muting import DURATION_TOLERANCE_S, drop_unusable_room_tones, iter_loop_parts
from tightcut.schema.plan import MutedSpan, Plan
from tightcut.schema.time_map import Segment, SegmentTiming, TimeMap
from tightcut.video.clips import (
    UncutVideoSpan,
    VideoClip,
    build_uncut_video_spans,
    build_video_clips,
)
from tightcut.video.multicam import apply_camera_switches


@dataclass(frozen=True)
class _MediaTracks:
    """The parts of a Composition that need the media. Its properties describe each field."""

    time_map: TimeMap
    primary_media: MediaInfo
    video_stream: VideoStreamInfo | None
    video_clips: Sequence[VideoClip]
    audio_streams: Sequence[AudioStreamInfo]
    audio_tracks: Sequence[AudioTrack]


class Composition:
    """The time map, video clips, audio tracks and output format of a plan.

    Use `create_composition` to make one. Each part is computed once, on first use, and threads
    may share it. Only `plan` and the time maps are available for a plan without media. The clips
    and tracks of an editor's sequence load OpenTimelineIO, and raise UnsupportedOutputError if
    only the editor can render it.
    """

    def __init__(self, plan: Plan, media_tracks: _MediaTracks | None = None) -> None:
        self.plan = plan
        self._media_tracks = media_tracks
        self._time_map = media_tracks.time_map if media_tracks else None
        self._camera_time_map: TimeMap | None = None
        self._muted_spans_by_frames: dict[range, MutedSpan] | None = None
        self._lock = threading.RLock()

    @property
    def footage(self) -> Footage:
        """The plan's footage. Raises MissingMediaError if the plan has none."""
        return self.plan.require_footage()

    @property
    def time_map(self) -> TimeMap:
        """The map from the plan's timeline to the output. Its segments end at edit points."""
        with self._lock:
            if self._time_map is None:
                self._time_map = create_time_map(self.plan)
            return self._time_map

    @property
    def camera_time_map(self) -> TimeMap:
        """The same map, with each segment split at camera switches and assigned its camera.

        A camera switch is not an edit point: audio does not fade there, and --punch-in does not
        zoom. So only the code that selects video reads this.
        """
        with self._lock:
            if self._camera_time_map is None:
                self._camera_time_map = apply_camera_switches(self.plan, self.time_map)
            return self._camera_time_map

    @property
    def muted_spans_by_frames(self) -> dict[range, MutedSpan]:
        """The muted spans with their room tone, by their frames, for `TimeMap.mark_muted_segments`.

        The audio is analyzed only if the plan names no usable room tone for one of them.
        """
        with self._lock:
            if self._muted_spans_by_frames is None:
                self._muted_spans_by_frames = _map_muted_frames(self.plan)
            return self._muted_spans_by_frames

    @property
    def primary_media(self) -> MediaInfo:
        """The first file, whose tags are kept. In a sequence, the file that shows the longest."""
        return self._get_media_tracks().primary_media

    @property
    def video_stream(self) -> VideoStreamInfo | None:
        """The size, frame rate and format of the output video, or None if there is no video."""
        return self._get_media_tracks().video_stream

    @property
    def video_clips(self) -> Sequence[VideoClip]:
        """The frames of the output in order. Each is conformed to `video_stream`."""
        return self._get_media_tracks().video_clips

    @property
    def video_sources(self) -> list[MediaInfo]:
        """The distinct files that `video_clips` show."""
        media_by_path = {clip.media.path: clip.media for clip in self.video_clips if clip.media}
        return list(media_by_path.values())

    @property
    def audio_streams(self) -> Sequence[AudioStreamInfo]:
        """The sample rate, layout and codec that each audio stream of the output should keep."""
        return self._get_media_tracks().audio_streams

    @property
    def audio_tracks(self) -> Sequence[AudioTrack]:
        """The tracks that play into `audio_streams`."""
        return self._get_media_tracks().audio_tracks

    def compute_chapters(self) -> list[OutputChapter]:
        """Return the plan's chapters in output time or, if it has none, those of its sequence."""
        chapters = compute_output_chapters(self.plan, self.time_map)
        footage = self.plan.footage
        if chapters or not (footage and footage.original_json):
            return chapters
        from tightcut.timelines.chapters import compute_sequence_chapters

        return compute_sequence_chapters(self.plan, self.time_map)

    def build_uncut_video_spans(self) -> list[UncutVideoSpan]:
        """Return what is visible at each time of the plan's timeline, including the cut parts.

        Unlike `video_clips`, this indexes no further files and accepts any sequence.
        """
        return build_uncut_video_spans(self.footage, self.camera_time_map)

    def prepare_for_render(self, *, include_video: bool) -> "Composition":
        """Return this composition with its clips and tracks loaded, as a render plays it.

        Without `include_video` the result has no video, and a sequence's video tracks need not
        be renderable. The result's time map is longer than this one's if a sequence ends with an
        item that the plan does not cut, such as a retimed clip.
        """
        if include_video:
            return Composition(self.plan, self._get_media_tracks())
        return Composition(self.plan, _build_media_tracks(self, include_video=False))

    def trim_to_first_frame(self) -> "Composition":
        """Return a composition of only the first video frame, for a test encode."""
        media, frame_indices = self.video_clips[0]
        media_tracks = replace(
            self._get_media_tracks(),
            time_map=TimeMap(self.time_map.frame_times, [Segment(range(1))]),
            video_clips=[VideoClip(media, frame_indices[:1])],
            audio_streams=(),
            audio_tracks=(),
        )
        return Composition(self.plan, media_tracks)

    def _get_media_tracks(self) -> _MediaTracks:
        with self._lock:
            if self._media_tracks is None:
                self._media_tracks = _build_media_tracks(self, include_video=True)
            return self._media_tracks


def create_composition(plan: Plan) -> Composition:
    """Return the composition of `plan`. No file is read until one of its parts is used."""
    return Composition(plan)


def _map_muted_frames(plan: Plan) -> dict[range, MutedSpan]:
    """Return `Composition.muted_spans_by_frames` for `plan`. Spans snap to frames as cuts do."""
    if not plan.muted_spans:
        return {}
    footage = plan.require_footage()
    frame_times = get_footage_frame_times(footage)
    spans = drop_unusable_room_tones(plan, float(frame_times.duration))
    if not all(span.room_tone for span in spans) and any(iter_audio_clips(footage)):
        from tightcut.cuts.room_tone import load_room_tones

        spans = load_room_tones(plan)
    spans_by_frames = {}
    for span in spans:
        start_frame = frame_times.find_frame_at_or_after(span.start)
        stop_frame = frame_times.find_frame_at_or_after(span.end)
        if start_frame < stop_frame:
            spans_by_frames[range(start_frame, stop_frame)] = msgspec.structs.replace(
                span,
                start=float(frame_times.get_start_time(start_frame)),
                end=float(frame_times.get_start_time(stop_frame)),
            )
    return spans_by_frames


def _build_media_tracks(composition: Composition, *, include_video: bool) -> _MediaTracks:
    """Return the audio tracks of `composition`, and its video clips if `include_video` is set."""
    footage = composition.footage
    if not composition.time_map.segments:
        raise EmptyOutputError("The plan cuts everything, so there is nothing to render.")
    if footage.is_sequence:
        media_tracks = _build_sequence_tracks(composition, include_video=include_video)
    else:
        media_tracks = _build_recording_tracks(composition, include_video=include_video)
    audio_tracks = list(map(add_room_tone_crossfades, media_tracks.audio_tracks))
    return replace(media_tracks, audio_tracks=audio_tracks)


def _build_recording_tracks(composition: Composition, *, include_video: bool) -> _MediaTracks:
    """Return the tracks of a recording, which keeps its audio streams unless it has a mix."""
    footage = composition.footage
    time_map = composition.time_map
    audio_map = time_map.mark_muted_segments(composition.muted_spans_by_frames)
    primary_media = probe_media(footage.main_path)

    video_stream = get_recording_format(footage.get_source_files()).video if include_video else None
    video_clips = build_video_clips(footage, composition.camera_time_map) if video_stream else []

    if footage.mix_inputs:
        audio_streams = [_select_recording_mix_format(footage)]
        audio_tracks = [AudioTrack(_cut_audio_source(MixSource(footage), audio_map))]
    else:
        files = footage.get_source_files()
        streams_by_index = {
            stream_index: stream
            for stream_index, stream in enumerate(get_audio_streams(files))
            if not is_stream_ignored(files, stream_index)
        }
        audio_streams = list(streams_by_index.values())
        audio_tracks = [
            AudioTrack(
                _cut_audio_source(StreamSource(files, stream_index), audio_map),
                output_stream_index=output_index,
                discrete_layout=stream.layout if stream.has_discrete_channels else None,
                is_duplicate=stream_index in footage.duplicate_streams,
            )
            for output_index, (stream_index, stream) in enumerate(streams_by_index.items())
        ]
    return _MediaTracks(
        time_map=time_map,
        primary_media=primary_media,
        video_stream=video_stream,
        video_clips=video_clips,
        audio_streams=audio_streams,
        audio_tracks=audio_tracks,
    )


def _build_sequence_tracks(composition: Composition, *, include_video: bool) -> _MediaTracks:
    """Return the tracks of an editor's sequence, whose audio is mixed into one stream."""
    from tightcut.timelines.errors import translate_sequence_errors
    from tightcut.timelines.flatten import flatten_sequence

    with translate_sequence_errors("Cannot render this sequence"):
        sequence = flatten_sequence(composition, include_video=include_video)
    audio_tracks = sequence.audio_tracks
    return _MediaTracks(
        time_map=sequence.time_map,
        primary_media=sequence.primary_media or probe_media(composition.footage.main_path),
        video_stream=sequence.video_stream,
        video_clips=sequence.video_clips,
        audio_streams=[_select_sequence_mix_format(audio_tracks)] if audio_tracks else [],
        audio_tracks=audio_tracks,
    )


def _cut_audio_source(source: AudioSource, time_map: TimeMap) -> list[AudioClip]:
    """Return the clips of `source` for the segments of `time_map` that play at normal speed.

    Every end fades, except where the output starts or ends together with the recording.
    """
    clips: list[AudioClip] = []
    for segment, timing in zip(time_map.segments, time_map.segment_timings, strict=True):
        if segment.speed != 1:
            continue
        if segment.muted_span:
            clips += _iter_room_tone_clips(source, segment.muted_span, timing)
            continue
        is_uncut_start = timing.source_start_s == 0 and timing.output_start_s == 0
        is_uncut_end = (
            segment.frame_range.stop == len(time_map.frame_times)
            and timing.output_end_s == time_map.duration
        )
        clips.append(
            AudioClip(
                source,
                output_start_s=timing.output_start_s,
                output_end_s=timing.output_end_s,
                source_start_s=timing.source_start_s,
                fade_in_s=0 if is_uncut_start else None,
                fade_out_s=0 if is_uncut_end else None,
            )
        )
    return clips


def _iter_room_tone_clips(
    source: AudioSource, span: MutedSpan, timing: SegmentTiming
) -> Iterator[AudioClip]:
    """Yield the clips of `source` that fill the segment at `timing`, which lies in `span`."""
    if span.room_tone is None:
        return
    parts = iter_loop_parts(
        phase=max(Fraction(0), timing.source_start_s - Fraction(span.start)),
        duration=timing.output_end_s - timing.output_start_s,
        loop_duration=Fraction(span.room_tone.length + DURATION_TOLERANCE_S),
    )
    for offset_s, loop_offset_s, duration_s in parts:
        start_s = timing.output_start_s + offset_s
        source_start_s = span.room_tone.start + loop_offset_s
        yield AudioClip(
            source, start_s, start_s + duration_s, source_start_s, None, None, is_room_tone=True
        )


def _select_recording_mix_format(footage: Footage) -> AudioStreamInfo:
    """Return the format of the mix of `footage`, which is stereo if its recording or music is."""
    streams = get_audio_streams(footage.get_source_files())
    is_stereo = any(stream.channel_count > 1 for stream in streams)
    for mix_input in footage.mix_inputs:
        input_streams = get_audio_streams(footage.get_source_files(mix_input.source_index))
        streams += input_streams
        if mix_input.role == "other":
            is_stereo |= any(stream.channel_count > 1 for stream in input_streams)
    return _select_mix_format(streams, is_stereo=is_stereo)


def _select_sequence_mix_format(tracks: Sequence[AudioTrack]) -> AudioStreamInfo:
    """Return the format of the mix of `tracks`, which is mono only if every clip is."""
    streams = []
    is_stereo = False
    for source in dict.fromkeys(clip.source for track in tracks for clip in track.clips):
        assert isinstance(source, StreamSource)
        streams.append(probe_media(source.files[0].path).audio_streams[source.stream_index])
        if source.channel_indices and len(source.channel_indices) > 1:
            is_stereo = True
    return _select_mix_format(streams, is_stereo=is_stereo)


def _select_mix_format(streams: Iterable[AudioStreamInfo], *, is_stereo: bool) -> AudioStreamInfo:
    """Return the highest-quality format among `streams`, as stereo or mono."""
    best_stream = max(streams, key=lambda stream: (stream.sample_rate, stream.bit_depth))
    channel_bit_rate = best_stream.bit_rate // best_stream.channel_count
    channel_count = 2 if is_stereo else 1
    return replace(
        best_stream,
        channel_count=channel_count,
        layout="stereo" if is_stereo else "mono",
        bit_rate=channel_bit_rate * channel_count,
    )

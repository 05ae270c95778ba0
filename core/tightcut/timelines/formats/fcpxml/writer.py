"""Writes FCPXML for Final Cut Pro: a new version 1.10 document, or the one that was read."""

from bisect import bisect_right
from collections.abc import Hashable, Sequence
from fractions import Fraction
from itertools import compress, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lxml.etree import Element

from tightcut.schema.settings import OutputSettings
from tightcut.support.xml_io import XmlElement, add_child_element, write_xml
from tightcut.timelines.cut import CutItem, CutTimeline, CutTrack
from tightcut.timelines.formats.fcpxml.compatibility import report_unsupported_content
from tightcut.timelines.formats.fcpxml.cutter import cut_fcpxml_project
from tightcut.timelines.formats.fcpxml.elements import (
    DECLICK_FADE_DURATION_S,
    add_marker_element,
    format_rational_time,
)
from tightcut.timelines.model import (
    DEFAULT_SAMPLE_RATE_HZ,
    FCPXML_METADATA_KEY,
    ChannelId,
    SequenceFormat,
)
from tightcut.timelines.sources import SourceFile, format_file_url
from tightcut.timelines.stored_markers import filter_xml_markers
from tightcut.timelines.timecode import FINAL_CUT_FRAME_RATES, RESOLVE_FRAME_RATES
from tightcut.timelines.validation import restrict_to_media_clips

if TYPE_CHECKING:
    from tightcut.export.composition import Composition

# The DTD allows no others for a sequence.
_SEQUENCE_SAMPLE_RATES_HZ = (32_000, 44_100, 48_000, 88_200, 96_000, 176_400, 192_000)
_MAX_SPEED_DENOMINATOR = 1000
_FADE_TAGS = ("fadeIn", "fadeOut")


class _Clip(NamedTuple):
    """A Final Cut clip, which can play both the video and the audio of a file.

    Attributes:
        item: The cut item that gives the clip its file and its times.
        has_video: Whether the clip plays the file's video.
        channels: The audio channels that the clip plays.
        fade_tags: The tags of its audio fades, "fadeIn" and "fadeOut".
    """

    item: CutItem
    has_video: bool
    channels: Sequence[ChannelId]
    fade_tags: Sequence[str] = ()


class _Anchor(NamedTuple):
    """A clip or gap of the primary storyline. What is anchored to it is in its local time."""

    element: XmlElement
    start_frame: int
    local_start_s: Fraction


def write_fcpxml(composition: "Composition", path: Path, settings: OutputSettings) -> None:
    """Write `composition` to `path` as FCPXML, for the editor that `settings` names.

    A sequence that was read from FCPXML is cut in its original document.
    """
    is_for_resolve = settings.editor == "resolve"
    allowed_rates = RESOLVE_FRAME_RATES if is_for_resolve else FINAL_CUT_FRAME_RATES
    timeline = CutTimeline.from_composition(composition, settings.keep_removed, allowed_rates)
    if FCPXML_METADATA_KEY in timeline.otio_timeline.metadata:
        root = cut_fcpxml_project(timeline)
        filter_xml_markers(root, composition.plan)
    else:
        timeline = restrict_to_media_clips(timeline, path)
        root = _DocumentBuilder(timeline, is_for_resolve=is_for_resolve).build_document()
        if not is_for_resolve:
            report_unsupported_content(timeline, path)
    write_xml(root, path, overwrite=settings.force)


class _DocumentBuilder:
    """Builds a new FCPXML document for a timeline that has only clips of media files."""

    def __init__(self, timeline: CutTimeline, *, is_for_resolve: bool) -> None:
        self._timeline = timeline
        self._is_for_resolve = is_for_resolve
        self._frame_duration_s = 1 / timeline.frame_rate
        self._root = Element("fcpxml", version="1.10")
        self._resources_element = add_child_element(self._root, "resources")
        self._resource_ids: dict[Hashable, str] = {}

    def build_document(self) -> XmlElement:
        """Return the root of the document. Call this only once."""
        video_lanes, audio_lanes = _build_lanes(self._timeline)
        # Final Cut has no tracks. The first becomes the primary storyline, and the clips of the
        # others are anchored to it, with video in the lanes above and audio in the lanes below.
        primary_clips = []
        if video_lanes:
            primary_clips = video_lanes.pop(0)
        elif audio_lanes:
            primary_clips = audio_lanes.pop(0)
        anchors = self._add_primary_storyline(self._add_sequence(), primary_clips)
        for lane, clips in enumerate(video_lanes, 1):
            self._add_anchored_clips(anchors, clips, lane)
        for lane, clips in enumerate(audio_lanes, 1):
            self._add_anchored_clips(anchors, clips, -lane)

        for marker in self._timeline.markers:
            parent, start_s = self._find_anchor_point(anchors, marker.start_frame)
            add_marker_element(parent, marker, start_s, self._timeline.frame_rate)
        return self._root

    def _add_sequence(self) -> XmlElement:
        """Add a library, an event and a project, and return the project's empty sequence."""
        timeline = self._timeline
        sequence_format = timeline.sequence_format
        sample_rate_hz = sequence_format.sample_rate
        if sample_rate_hz not in _SEQUENCE_SAMPLE_RATES_HZ:
            sample_rate_hz = DEFAULT_SAMPLE_RATE_HZ
        library = add_child_element(self._root, "library")
        event = add_child_element(library, "event", name="tightcut")
        project = add_child_element(event, "project", name=timeline.otio_timeline.name)
        return add_child_element(
            project,
            "sequence",
            format=self._ensure_format_resource(sequence_format),
            duration=self._format_frame_count(timeline.frame_count),
            tcStart=self._format_frame_count(timeline.timecode_start_frame),
            tcFormat=sequence_format.timecode_format.drop_frame_mode,
            audioLayout="stereo",  # Final Cut rejects "mono", although its DTD lists it.
            audioRate=f"{sample_rate_hz / 1000:g}k",
        )

    def _add_primary_storyline(self, sequence: XmlElement, clips: Sequence[_Clip]) -> list[_Anchor]:
        """Add `clips` to `sequence` with gaps that fill the timeline, and return all as anchors."""
        spine = add_child_element(sequence, "spine")
        timecode_start_frame = self._timeline.timecode_start_frame
        anchors = []
        previous_end_frame = 0
        for clip in clips:
            start_frame = clip.item.start_frame
            if start_frame > previous_end_frame:
                anchors.append(self._add_gap(spine, previous_end_frame, start_frame))
            offset_s = (timecode_start_frame + start_frame) * self._frame_duration_s
            local_start_s = self._compute_local_start(clip)
            element = self._add_clip(spine, clip, offset_s, local_start_s)
            anchors.append(_Anchor(element, start_frame, local_start_s))
            previous_end_frame = clip.item.end_frame
        if self._timeline.frame_count > previous_end_frame:
            anchors.append(self._add_gap(spine, previous_end_frame, self._timeline.frame_count))
        return anchors

    def _add_gap(self, spine: XmlElement, start_frame: int, end_frame: int) -> _Anchor:
        element = add_child_element(
            spine,
            "gap",
            name="Gap",
            offset=self._format_frame_count(self._timeline.timecode_start_frame + start_frame),
            start="0s",
            duration=self._format_frame_count(end_frame - start_frame),
        )
        return _Anchor(element, start_frame, local_start_s=Fraction(0))

    def _add_anchored_clips(
        self, anchors: Sequence[_Anchor], clips: Sequence[_Clip], lane: int
    ) -> None:
        """Add each of `clips` in `lane`, to the one of `anchors` that plays at its start."""
        for clip in clips:
            parent, offset_s = self._find_anchor_point(anchors, clip.item.start_frame)
            element = self._add_clip(parent, clip, offset_s, self._compute_local_start(clip))
            element.set("lane", str(lane))

    def _find_anchor_point(
        self, anchors: Sequence[_Anchor], frame: int
    ) -> tuple[XmlElement, Fraction]:
        """Return the element of `anchors` that plays at `frame`, and its local time there."""
        anchor = anchors[bisect_right(anchors, frame, key=lambda anchor: anchor.start_frame) - 1]
        elapsed_s = (frame - anchor.start_frame) * self._frame_duration_s
        return anchor.element, anchor.local_start_s + elapsed_s

    def _compute_local_start(self, clip: _Clip) -> Fraction:
        """Return the start of `clip` in seconds of its asset, for video on a frame of the file."""
        item = clip.item
        source_file = item.source_file
        asset_start_s = self._get_asset_start(source_file)
        if source_file.frame_rate == self._timeline.frame_rate or not clip.has_video:
            return asset_start_s + item.source_start_frame * self._frame_duration_s
        frame_rate_ratio = float(source_file.frame_rate * self._frame_duration_s)
        file_frame = round(item.source_offset_frames * frame_rate_ratio)
        return asset_start_s + file_frame / source_file.frame_rate

    def _get_asset_start(self, source_file: SourceFile) -> Fraction:
        """Return the start timecode in seconds that the editor reads from `source_file`."""
        if self._is_for_resolve:
            return source_file.timecode_start_frame / source_file.frame_rate
        return source_file.final_cut_start_frame / source_file.frame_rate

    def _add_clip(
        self, parent: XmlElement, clip: _Clip, offset_s: Fraction, local_start_s: Fraction
    ) -> XmlElement:
        """Add `clip` at `offset_s` seconds of `parent`, playing its asset from `local_start_s`.

        An <asset-clip> plays all of a file's channels or none, so a subset needs a <clip>.
        """
        item = clip.item
        source_file = item.source_file
        is_asset_clip = not clip.channels or sorted(clip.channels) == source_file.channels
        element = add_child_element(
            parent,
            "asset-clip" if is_asset_clip else "clip",
            name=item.source_item.name,
            offset=self._format_time(offset_s),
            start=self._format_time(local_start_s),
            duration=self._format_frame_count(item.frame_count),
            tcFormat=source_file.timecode_format.drop_frame_mode,
        )
        if not item.is_enabled:
            element.set("enabled", "0")
        if source_file.frame_rate != self._timeline.frame_rate:
            # Otherwise Final Cut would slow 25 fps footage down in a 24 fps project.
            add_child_element(element, "conform-rate", scaleEnabled=0)
        if item.source_item.constant_speed != 1:
            self._add_time_map(element, item, local_start_s)
        if clip.fade_tags:
            self._add_audio_fades(element, clip.fade_tags)
        if is_asset_clip:
            self._set_asset_clip_attributes(element, clip)
        else:
            self._add_audio_channels(element, source_file, clip.channels)
        return element

    def _add_time_map(self, element: XmlElement, item: CutItem, local_start_s: Fraction) -> None:
        """Retime the clip `element` to the speed of `item`, from `local_start_s` seconds on."""
        speed = Fraction(item.source_item.constant_speed).limit_denominator(_MAX_SPEED_DENOMINATOR)
        if speed == 1:
            return
        time_map = add_child_element(element, "timeMap")
        for elapsed_s in (0, item.frame_count * self._frame_duration_s):
            add_child_element(
                time_map,
                "timept",
                time=self._format_time(local_start_s + elapsed_s),
                value=self._format_time(local_start_s + elapsed_s * speed),
                interp="linear",
            )

    def _add_audio_fades(self, element: XmlElement, fade_tags: Sequence[str]) -> None:
        volume = add_child_element(element, "adjust-volume", amount="0dB")
        parameter = add_child_element(volume, "param", name="amount")
        for tag in fade_tags:
            add_child_element(parameter, tag, duration=self._format_time(DECLICK_FADE_DURATION_S))

    def _set_asset_clip_attributes(self, element: XmlElement, clip: _Clip) -> None:
        """Make the <asset-clip> `element` play the video, the audio or both of `clip`'s file."""
        source_file = clip.item.source_file
        media = source_file.media
        element.set("ref", self._ensure_asset_resource(source_file))
        if media.video:
            element.set("format", self._ensure_format_resource(source_file.sequence_format))
        if clip.channels:
            element.set("audioRole", "dialogue")
        plays_video_and_audio = clip.has_video and clip.channels
        if media.video and media.audio_streams and not plays_video_and_audio:
            element.set("srcEnable", "video" if clip.has_video else "audio")

    def _add_audio_channels(
        self, element: XmlElement, source_file: SourceFile, channels: Sequence[ChannelId]
    ) -> None:
        """Make the <clip> `element` play `channels` of `source_file`.

        Only the channels that are in the same stream as the first one are used.
        """
        stream_index = channels[0][0]
        channel_numbers = [channel + 1 for stream, channel in channels if stream == stream_index]
        asset_start = self._format_time(self._get_asset_start(source_file))
        add_child_element(
            element,
            "audio",
            ref=self._ensure_asset_resource(source_file),
            role="dialogue",
            srcID=stream_index + 1,
            offset=asset_start,
            start=asset_start,
            duration=self._format_time(source_file.frame_count / source_file.frame_rate),
            srcCh=", ".join(map(str, channel_numbers)),
        )

    def _ensure_format_resource(self, video_format: SequenceFormat) -> str:
        """Return the ID of the resource for `video_format`, adding it on first use."""
        width = video_format.width
        height = video_format.height
        key = (video_format.frame_rate, width, height, video_format.pixel_aspect)
        if key not in self._resource_ids:
            element = self._add_resource(key, "format", width=width, height=height)
            element.set("frameDuration", self._format_time(1 / Fraction(video_format.frame_rate)))
            pixel_aspect_ratio = Fraction(video_format.pixel_aspect)
            if pixel_aspect_ratio != 1:
                element.set("paspH", str(pixel_aspect_ratio.numerator))
                element.set("paspV", str(pixel_aspect_ratio.denominator))
        return self._resource_ids[key]

    def _ensure_asset_resource(self, source_file: SourceFile) -> str:
        """Return the ID of the resource for `source_file`, adding it on first use."""
        media = source_file.media
        if media.path in self._resource_ids:
            return self._resource_ids[media.path]

        attributes: dict[str, object] = {
            "name": media.path.name,
            "start": self._format_time(self._get_asset_start(source_file)),
            "duration": self._format_time(source_file.frame_count / source_file.frame_rate),
        }
        if media.video:
            format_id = self._ensure_format_resource(source_file.sequence_format)
            attributes.update(hasVideo=1, format=format_id, videoSources=1)
        if media.audio_streams:
            attributes.update(
                hasAudio=1,
                audioSources=len(media.audio_streams),
                audioChannels=len(source_file.channels),
                audioRate=media.audio_streams[0].sample_rate,
            )
        asset = self._add_resource(media.path, "asset", **attributes)
        url = format_file_url(str(media.path))
        add_child_element(asset, "media-rep", kind="original-media", src=url)
        return self._resource_ids[media.path]

    def _add_resource(self, key: Hashable, tag: str, **attributes: object) -> XmlElement:
        """Add a resource with `tag` and `attributes`, and register its new ID under `key`."""
        resource_id = f"r{len(self._resource_ids) + 1}"
        self._resource_ids[key] = resource_id
        return add_child_element(self._resources_element, tag, id=resource_id, **attributes)

    def _format_frame_count(self, frame_count: int) -> str:
        """Return the duration of `frame_count` frames of the timeline as an FCPXML time."""
        if frame_count == 0:
            return "0s"
        frame_duration_s = self._frame_duration_s
        return f"{frame_count * frame_duration_s.numerator}/{frame_duration_s.denominator}s"

    def _format_time(self, time_s: Fraction) -> str:
        return format_rational_time(time_s, self._timeline.frame_rate)


def _build_lanes(timeline: CutTimeline) -> tuple[list[list[_Clip]], list[list[_Clip]]]:
    """Return the clips of each video track of `timeline`, and those of each audio track.

    Where all channels of a file play in sync, they become one clip, together with its video if
    that plays too. A track that is left without clips is omitted.
    """
    channels_by_sync_key: dict[Hashable, list[ChannelId]] = {}
    for track in timeline.audio_tracks:
        for item in track.cut_items:
            channels_by_sync_key.setdefault(item.sync_key, []).extend(item.source_item.channels)
    merged_sync_keys: set[Hashable] = set()

    def build_lane(track: CutTrack, *, has_video: bool) -> list[_Clip]:
        clips = []
        for item in track.cut_items:
            sync_key = item.sync_key
            file_channels = item.source_file.channels
            is_merged = sync_key in merged_sync_keys
            if not is_merged and sorted(channels_by_sync_key.get(sync_key, ())) == file_channels:
                merged_sync_keys.add(sync_key)
                clips.append(_Clip(item, has_video, file_channels))
            elif has_video or not is_merged:
                clips.append(_Clip(item, has_video, item.source_item.channels))
        return _add_declick_fades(clips)

    video_lanes = [build_lane(track, has_video=True) for track in timeline.video_tracks]
    audio_lanes = [build_lane(track, has_video=False) for track in timeline.audio_tracks]
    return list(filter(None, video_lanes)), list(filter(None, audio_lanes))


def _add_declick_fades(clips: Sequence[_Clip]) -> list[_Clip]:
    """Return `clips` with an audio fade on both sides of each join between them.

    A crossfade is not possible, because a transition would dissolve the video too.
    """
    is_join = [
        not clip.item.is_continued_by(next_clip.item) or clip.channels != next_clip.channels
        for clip, next_clip in pairwise(clips)
    ]
    faded_clips = []
    for clip, edges in zip(clips, pairwise([False, *is_join, False]), strict=False):
        tags = list(compress(_FADE_TAGS, edges))
        if clip.channels:
            clip = clip._replace(fade_tags=_FADE_TAGS if clip.item.is_room_tone else tags)
        faded_clips.append(clip)
    return faded_clips

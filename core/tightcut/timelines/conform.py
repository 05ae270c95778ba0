"""Locates the media of a sequence's clips, and converts its tracks to Resolve's dialect.

`model` describes the dialect.
"""

import os
from fractions import Fraction
from pathlib import Path

import opentimelineio as otio
from opentimelineio.opentime import RationalTime, TimeRange

from tightcut.support.files import resolve_path
from tightcut.timelines.model import (
    AUDIO_TYPE_KEY,
    LINK_GROUP_KEY,
    PREMIERE_METADATA_KEY,
    RESOLVE_METADATA_KEY,
    ChannelId,
    ensure_metadata_section,
    get_clip_channels,
    get_resolve_metadata,
    is_audio_track,
    set_clip_channels,
    set_track_stereo,
)
from tightcut.timelines.sources import SourceFile, parse_file_url, parse_pure_path

# Resolve's type numbers of the effects that it lists on every clip, such as Transform and Volume.
_INTRINSIC_EFFECT_TYPES = frozenset({1, 2, 3, 22, 36, 43, 62, 67, 72})


class TrackConformer:
    """Conforms the tracks of one sequence, and locates and probes each media file only once.

    Args:
        sequence_directory: The directory in which to search for media that has moved.
        frame_rate: The frames per second of the sequence.
    """

    def __init__(self, sequence_directory: Path, frame_rate: Fraction) -> None:
        self._sequence_directory = sequence_directory
        self._frame_rate = frame_rate
        self._paths_by_url: dict[str, str] = {}
        self._files_by_path: dict[str, SourceFile | None] = {}
        self._link_ids: dict[object, int] = {}

    def conform_track(self, track: otio.schema.Track) -> None:
        """Convert `track` in place, and relink all its clips, including the nested ones."""
        for item in track:
            if isinstance(item, otio.core.Item):
                self._conform_item(item)

        is_audio = is_audio_track(track)
        clips = track.find_clips()
        for clip in clips:
            self._relink_clip(clip)
            if is_audio:
                self._conform_channels(clip)
        if is_audio and AUDIO_TYPE_KEY not in get_resolve_metadata(track):
            is_mono = bool(clips) and all(len(get_clip_channels(clip)) == 1 for clip in clips)
            set_track_stereo(track, is_stereo=not is_mono)

    def get_source_file(self, item: otio.core.Item) -> SourceFile | None:
        """Return the media file of the conformed `item`, or None if it has no playable one."""
        path = _get_media_url(item)
        if path and path not in self._files_by_path:
            source_file = SourceFile.from_path_if_playable(Path(path), self._frame_rate)
            self._files_by_path[path] = source_file
        return self._files_by_path.get(path)

    def describe_unplayable_item(self, item: otio.core.Item) -> str:
        """Return a message that tells the user why the audio `item` has no source file."""
        path = _get_media_url(item)
        if not path:
            return f"{item.name} has no audio file."
        if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a long name
            return f"tightcut cannot decode {path}. Mute its track if it holds no dialogue."
        return f"{path} is missing. Put it beside the sequence, or mute its track."

    def _conform_item(self, item: otio.core.Item) -> None:
        """Make the range of `item` explicit, drop its default effects, and renumber its link."""
        item.source_range = item.trimmed_range()
        item.effects[:] = [
            effect.clone() for effect in item.effects if not _is_default_effect(effect)
        ]
        premiere_link_key = item.metadata.get(PREMIERE_METADATA_KEY, {}).pop("LinkID", None)
        link_key = get_resolve_metadata(item).get(LINK_GROUP_KEY, premiere_link_key)
        if link_key:
            link_id = self._link_ids.setdefault(link_key, len(self._link_ids) + 1)
            ensure_metadata_section(item, RESOLVE_METADATA_KEY)[LINK_GROUP_KEY] = link_id

    def _conform_channels(self, clip: otio.schema.Clip) -> None:
        source_file = self.get_source_file(clip)
        if source_file and source_file.channels:
            set_clip_channels(clip, _resolve_clip_channels(clip, source_file))

    def _relink_clip(self, clip: otio.schema.Clip) -> None:
        """Replace the media URL of `clip` with a local path, and fill in the media's range."""
        url = _get_media_url(clip)
        if not url:
            return
        if url not in self._paths_by_url:
            self._paths_by_url[url] = self._find_media_path(parse_file_url(url))
        _set_media_path(clip, self._paths_by_url[url])

        if clip.media_reference.available_range is not None:
            return
        if source_file := self.get_source_file(clip):
            available_range = source_file.create_media_reference().available_range
            counts_from_zero = clip.source_range.start_time < available_range.start_time
            if counts_from_zero:
                duration = available_range.duration
                available_range = TimeRange(RationalTime(0, duration.rate), duration)
            clip.media_reference.available_range = available_range

    def _find_media_path(self, path: str) -> str:
        """Return the resolved path of the media file `path`, or `path` itself if it is missing.

        After `path`, ever shorter suffixes of it are tried in the sequence's directory.
        """
        parts = parse_pure_path(path).parts
        suffixes = [Path(*parts[index:]) for index in range(1, len(parts))]
        for candidate in (Path(path), *suffixes):
            candidate_path = self._sequence_directory / candidate
            if os.path.isfile(candidate_path):  # noqa: PTH113 - Path.is_file raises on a long name
                return str(resolve_path(candidate_path))
        return path


def _get_media_url(item: otio.core.Item) -> str:
    """Return the URL or path of the media of `item`, or an empty string if it has none."""
    reference = getattr(item, "media_reference", None)
    if isinstance(reference, otio.schema.MissingReference):
        # The media was offline in Resolve, which keeps its path.
        return str(get_resolve_metadata(reference).get("Media Url", ""))
    return str(getattr(reference, "target_url", ""))


def _set_media_path(clip: otio.schema.Clip, path: str) -> None:
    """Give `clip` an external reference to `path`, even if its media was offline."""
    old_reference = clip.media_reference
    if isinstance(old_reference, otio.schema.ExternalReference):
        old_reference.target_url = path
        return
    reference = otio.schema.ExternalReference(path, old_reference.available_range)
    reference.name = old_reference.name
    clip.media_reference = reference  # This frees `old_reference`, although Python still holds it.


def _is_default_effect(effect: otio.schema.Effect) -> bool:
    """Return whether `effect` is one that Resolve lists on every clip, with no parameter set.

    Such an effect changes nothing, and would be copied to every part of a clip that is cut.
    """
    settings = get_resolve_metadata(effect)
    if settings.get("Type") not in _INTRINSIC_EFFECT_TYPES:
        return False
    return not settings.get("Parameters") and not isinstance(effect, otio.schema.TimeEffect)


def _resolve_clip_channels(clip: otio.schema.Clip, source_file: SourceFile) -> list[ChannelId]:
    """Return the channels of `source_file` that `clip` plays, or all if it specifies none.

    Premiere and xmeml count channels through the whole file, as if it had one stream.
    """
    file_channels = source_file.channels
    premiere_settings = clip.metadata.get(PREMIERE_METADATA_KEY, {}).get("AudioChannels", {})
    listed_channels = list(get_clip_channels(clip))
    if not listed_channels:
        assignments = premiere_settings.get("SecondaryAssignments", ())
        listed_channels = [(0, assignment["SecondaryChannelIndex"]) for assignment in assignments]

    channels = []
    for stream_index, channel_index in listed_channels:
        if (stream_index, channel_index) in file_channels:
            channels.append((stream_index, channel_index))
        else:
            channels.append(file_channels[min(channel_index, len(file_channels) - 1)])
    return channels or file_channels

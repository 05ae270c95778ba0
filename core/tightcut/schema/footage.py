"""The source files that a plan cuts, and their positions on the plan's timeline.

The structs that `Footage` contains are stored in plan files. `field(name=...)` gives the JSON key
of a field, which must never change.
"""

import hashlib
import math
import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from tightcut.errors import FileReadError
from tightcut.schema.frame_times import MAX_FRAME_RATE
from tightcut.schema.spans import Span, normalize_spans
from tightcut.support.files import resolve_path, validate_unicode_paths

# Plans store fingerprints, so these three values must never change.
_FINGERPRINT_BLOCK_COUNT = 64
_FINGERPRINT_BLOCK_BYTES = 2**16
_FINGERPRINT_HEX_DIGITS = 32
_MAX_TIME_S = 48 * 3600
# `Fraction` would divide by zero, or take very long to expand a large exponent.
_ZERO_DENOMINATOR_OR_EXPONENT_PATTERN = re.compile(r"/\s*0+\s*$|[eE]")

# Msgspec checks these limits when it decodes a plan.
Seconds = Annotated[float, Meta(ge=0, le=_MAX_TIME_S)]
_Index = Annotated[int, Meta(ge=0)]

TrackKind = Literal["video", "audio"]


class Source(Struct, frozen=True, omit_defaults=True):
    """A media file.

    Attributes:
        path: The path of the file. It is absolute in memory, and relative in a plan file.
        fingerprint: The result of `compute_fingerprint`, or None in a hand-written plan.
        start_offset_s: The seconds by which the file's time zero precedes its first video frame.
            It is non-zero if the audio starts well before the video.
        former_name: The name that the file had when the plan was made, if --media has changed it.
    """

    path: str
    fingerprint: str | None = None
    start_offset_s: Seconds = field(default=0, name="lead")
    former_name: str = field(default="", name="renamed_from")

    @classmethod
    def from_path(cls, path: Path) -> Self:
        """Return the source for the file `path`, with its fingerprint."""
        validate_unicode_paths([path])
        return cls(str(resolve_path(path)), compute_fingerprint(path))


class Clip(Struct, frozen=True, omit_defaults=True):
    """A part of a source that plays on a track at normal speed.

    Attributes:
        source_index: The index of the file in `Footage.sources`.
        timeline_start_s: The start in seconds on the plan's timeline.
        source_start_s: The start in seconds from the file's own time zero.
        duration_s: The duration in seconds.
        stream_index: The index among the file's audio streams.
        original_json: In a sequence, the editing program's own clip as OpenTimelineIO JSON.
        is_music_bed: Whether the clip is music that plays across cuts, and is shortened only at
            its end.
    """

    source_index: int = field(name="source")
    timeline_start_s: Seconds = field(name="at")
    source_start_s: Seconds = field(name="start")
    duration_s: Seconds = field(name="duration")
    stream_index: _Index = field(default=0, name="stream")
    original_json: str = field(default="", name="original")
    is_music_bed: bool = field(default=False, name="bed")

    @property
    def timeline_span(self) -> Span:
        """The span that the clip occupies on the plan's timeline."""
        return Span(self.timeline_start_s, self.timeline_start_s + self.duration_s)

    @property
    def source_offset_s(self) -> float:
        """The seconds to add to a time on the plan's timeline to get the time in the file."""
        return self.source_start_s - self.timeline_start_s

    def trim_to_range(self, start_s: float, end_s: float) -> Self:
        """Return the part of the clip from `start_s` to `end_s` seconds on the plan's timeline."""
        return replace(
            self,
            timeline_start_s=start_s,
            source_start_s=self.source_start_s + start_s - self.timeline_start_s,
            duration_s=end_s - start_s,
        )


class PassthroughItem(Struct, frozen=True):
    """An item of a sequence that is written back to timelines, but is not rendered.

    It is a title, a still, a nested sequence, a transition, or a clip that is retimed, disabled
    or offline.

    Attributes:
        timeline_start_s: The start in seconds on the plan's timeline, or a transition's edit point.
        duration_s: The duration in seconds, or 0 for a transition.
        original_json: The editing program's own item as OpenTimelineIO JSON.
    """

    timeline_start_s: Seconds = field(name="at")
    duration_s: Seconds = field(name="duration")
    original_json: str = field(name="original")


class Track(Struct, frozen=True, omit_defaults=True):
    """A video or audio track of the plan's timeline.

    Attributes:
        kind: Whether the track holds video or audio.
        clips: The clips that play on the track.
        name: The name that an editing program shows.
        passthrough_items: In a sequence, the track's other items.
        original_json: In a sequence, the editing program's own track as OpenTimelineIO JSON,
            without its items.
        is_disabled: Whether the track is synced audio that a recording without a mix does not play.
    """

    kind: TrackKind
    clips: tuple[Clip, ...]
    name: str = ""
    passthrough_items: tuple[PassthroughItem, ...] = field(default=(), name="carried")
    original_json: str = field(default="", name="original")
    is_disabled: bool = field(default=False, name="unplayed")


class MixInput(Struct, frozen=True, omit_defaults=True):
    """An audio stream, or one of its channels, in the mix of a render.

    Attributes:
        source_index: The index of the file in `Footage.sources`.
        stream_index: The index among the file's audio streams.
        role: A "voice" is panned to the center. A "stand-in" is a fallback that plays only where
            no voice's file has audio. "other" audio plays unchanged.
        gain: The linear amplitude factor.
        has_bleed: Whether the microphone also picked up the other voices. If so, it is attenuated
            while they speak.
        channel_index: The channel to use, if the voice has one to itself.
        muted_spans: The normalized spans in which another input plays the same voice instead.
    """

    source_index: _Index = field(name="source")
    stream_index: _Index = field(default=0, name="stream")
    role: Literal["voice", "stand-in", "other"] = "voice"
    gain: Annotated[float, Meta(ge=0, le=1000)] = 1
    has_bleed: bool = field(default=False, name="bleeds")
    channel_index: _Index | None = field(default=None, name="channel")
    muted_spans: tuple[Span, ...] = field(default=(), name="muted_during")


class SourceChannel(Struct, frozen=True):
    """One audio channel of one file.

    Attributes:
        source_index: The index of the file in `Footage.sources`.
        stream_index: The index among the file's audio streams.
        channel_index: The index among the stream's channels.
    """

    source_index: _Index = field(name="source")
    stream_index: _Index = field(name="stream")
    channel_index: _Index = field(name="channel")


class SpeakerCamera(Struct, frozen=True):
    """The camera to show while a speaker talks.

    Attributes:
        source_index: The index of the camera's file in `Footage.sources`.
        speaker: The name that `Word.speaker` has for the speaker.
    """

    source_index: _Index = field(name="source")
    speaker: str


class SourcePart(NamedTuple):
    """One of the consecutive files of a recording.

    Attributes:
        path: The path of the file.
        timeline_start_s: The start of the file in seconds on the plan's timeline.
        ignored_channels: The stream index and channel index of each channel that does not play.
        is_rate_reference: Whether this is the file at `Footage.rate_source_index`.
    """

    path: Path
    timeline_start_s: float = 0
    ignored_channels: tuple[tuple[int, int], ...] = ()
    is_rate_reference: bool = False


SourceFiles = tuple[SourcePart, ...]


class Footage(Struct, frozen=True):
    """All media of a plan: either a recording or a sequence.

    A recording has no `frame_rate`. Source 0 plays in full and defines the timeline, and any
    `tracks` hold synchronized cameras and microphones. A sequence comes from an editing program.
    It has a `frame_rate`, and only its `tracks` play.

    Attributes:
        sources: All media files. Other values refer to them by index.
        tracks: The video and audio tracks.
        frame_rate: The frames per second of a sequence, as a fraction such as "30000/1001".
        original_json: The editing program's own timeline as OpenTimelineIO JSON, without tracks.
        sequence_path: The file that the sequence was read from.
        mix_inputs: The audio of a render. If it is empty, the recording's own audio is used.
        join_times_s: For a recording in several files, the start in seconds of source 1, source 2
            and so on, which continue source 0.
        rate_source_index: The joined file whose frame rate, or sample rate, the timeline has. If
            it is set, the files play in the best format among them, and otherwise in the first's.
        speaker_cameras: The camera for each speaker, if the render switches cameras.
        gaps: The normalized spans before, between and after the files of a recording, in which
            only `tracks` play. A gap that starts at 0 delays source 0.
        ignored_channels: The channels that hold a steady signal, such as timecode.
        duplicate_streams: The indices of the recording's audio streams that another of its streams
            contains. A render that has to sum all streams omits them.
    """

    sources: tuple[Source, ...]
    tracks: tuple[Track, ...] = ()
    frame_rate: str | None = None
    original_json: str = ""
    sequence_path: str = ""
    mix_inputs: tuple[MixInput, ...] = ()
    join_times_s: tuple[Seconds, ...] = ()
    rate_source_index: int | None = None
    speaker_cameras: tuple[SpeakerCamera, ...] = ()
    gaps: tuple[Span, ...] = ()
    ignored_channels: tuple[SourceChannel, ...] = ()
    duplicate_streams: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        clips = list(iter_clips(self.tracks))
        source_references: list[Clip | MixInput | SpeakerCamera | SourceChannel] = [
            *clips,
            *self.mix_inputs,
            *self.speaker_cameras,
            *self.ignored_channels,
        ]
        if not all(0 <= item.source_index < len(self.sources) for item in source_references):
            raise ValueError("a clip names a source that is not listed")
        if self.join_times_s:
            is_increasing = all(start < end for start, end in pairwise((0, *self.join_times_s)))
            has_enough_sources = len(self.sources) > len(self.join_times_s)
            if self.frame_rate or not is_increasing or not has_enough_sources:
                raise ValueError("the joined files' times must increase, and each needs a source")
        if not 0 <= (self.rate_source_index or 0) <= len(self.join_times_s):
            raise ValueError(f"the rate's source, {self.rate_source_index}, is not a joined file")
        for spans in (self.gaps, *(mix_input.muted_spans for mix_input in self.mix_inputs)):
            if spans != normalize_spans(spans) or (spans and spans[-1].end > _MAX_TIME_S):
                raise ValueError("the gaps and the muted spans must be in order, within 48 hours")
        if self.frame_rate is not None and not (clips and _is_valid_frame_rate(self.frame_rate)):
            raise ValueError("a sequence needs clips and a rate above zero")

    @classmethod
    def from_path(cls, path: Path) -> Self:
        """Return the footage of a recording that consists of the file `path`."""
        return cls((Source.from_path(path),))

    @property
    def is_sequence(self) -> bool:
        """Whether the footage is an editing program's sequence, and not a recording."""
        return self.frame_rate is not None

    @property
    def main_path(self) -> Path:
        """The path of source 0."""
        return Path(self.sources[0].path)

    @property
    def main_start_s(self) -> float:
        """The start of source 0 in seconds on the plan's timeline."""
        return self.gaps[0].end if self.gaps and self.gaps[0].start == 0 else 0.0

    @property
    def input_paths(self) -> list[Path]:
        """The paths of the sequence file, if there is one, and of all sources."""
        source_paths = [source.path for source in self.sources]
        return [Path(path) for path in (self.sequence_path, *source_paths) if path]

    def get_clip_path(self, clip: Clip) -> Path:
        """Return the path of the file that `clip` plays."""
        return Path(self.sources[clip.source_index].path)

    def get_camera_index(self, clip: Clip) -> int:
        """Return the source index of `clip`, or 0 if it plays any file of the recording itself."""
        return clip.source_index if clip.source_index > len(self.join_times_s) else 0

    def get_source_files(self, source_index: int = 0) -> SourceFiles:
        """Return the files that `source_index` stands for. Only source 0 can have several."""
        start_times_s = (self.main_start_s, *self.join_times_s) if source_index == 0 else (0.0,)
        return tuple(
            SourcePart(
                path=Path(self.sources[index].path),
                timeline_start_s=start_s,
                ignored_channels=self.get_ignored_channels(index),
                is_rate_reference=index == self.rate_source_index,
            )
            for index, start_s in enumerate(start_times_s, start=source_index)
        )

    def get_ignored_channels(self, source_index: int) -> tuple[tuple[int, int], ...]:
        """Return the `SourcePart.ignored_channels` of the one file at `source_index`."""
        return tuple(
            (channel.stream_index, channel.channel_index)
            for channel in self.ignored_channels
            if channel.source_index == source_index
        )

    def has_same_timeline(self, other: "Footage") -> bool:
        """Return whether each time refers to the same audio in this footage and in `other`."""
        main_source = self.sources[0]
        other_main_source = other.sources[0]
        if main_source.fingerprint and other_main_source.fingerprint:
            is_same_file = main_source.fingerprint == other_main_source.fingerprint
        else:
            is_same_file = main_source.path == other_main_source.path
        # A sequence shares its sources with the recording and with other sequences, but not its
        # times.
        return is_same_file and self._get_timeline_signature() == other._get_timeline_signature()

    def _get_timeline_signature(self) -> object:
        """Return a value that identifies the audio on the timeline, apart from source 0.

        Moving the files or changing the video does not affect it.
        """
        if not self.is_sequence:
            joined_sources = self.sources[1 : len(self.join_times_s) + 1]
            return [source.fingerprint for source in joined_sources], self.gaps
        return {
            (
                self.sources[clip.source_index].fingerprint,
                clip.timeline_start_s,
                clip.source_start_s,
                clip.duration_s,
            )
            for clip in iter_clips(self.tracks, "audio")
        }


def iter_clips(tracks: Iterable[Track], kind: TrackKind | None = None) -> Iterator[Clip]:
    """Yield the clips of all `tracks`, or only of those of `kind` if it is given."""
    for track in tracks:
        if kind is None or track.kind == kind:
            yield from track.clips


def get_part_time_ranges(source_files: SourceFiles) -> list[tuple[float, float]]:
    """Return the start and end in seconds of each of `source_files`. The last end is infinite."""
    start_times_s = [part.timeline_start_s for part in source_files]
    return list(pairwise([*start_times_s, math.inf]))


def compute_fingerprint(path: Path) -> str:
    """Return a hash that identifies the content of the file `path`.

    It covers the file's size and evenly spaced blocks, so it is fast for a file of any size.

    Raises:
        FileReadError: If the file cannot be read.
    """
    try:
        size_bytes = path.stat().st_size
        digest = hashlib.sha256(str(size_bytes).encode())
        stride_bytes = max(_FINGERPRINT_BLOCK_BYTES, size_bytes // _FINGERPRINT_BLOCK_COUNT)
        last_block_offset = max(0, size_bytes - _FINGERPRINT_BLOCK_BYTES)
        with path.open("rb") as file:
            for offset in (*range(0, size_bytes, stride_bytes), last_block_offset):
                file.seek(offset)
                digest.update(file.read(_FINGERPRINT_BLOCK_BYTES))
    except OSError as error:
        raise FileReadError(f"Cannot read {path}: {error.strerror}.") from error
    return digest.hexdigest()[:_FINGERPRINT_HEX_DIGITS]


def _is_valid_frame_rate(text: str) -> bool:
    """Return whether the number `text` is a usable frame rate. Other text raises ValueError."""
    if _ZERO_DENOMINATOR_OR_EXPONENT_PATTERN.search(text):
        return False
    return 0 < Fraction(text) <= MAX_FRAME_RATE

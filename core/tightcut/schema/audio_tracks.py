"""The audio of a composition: tracks of clips, each of which plays part of a source."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from tightcut.schema.footage import Footage, SourceFiles

DECLICK_FADE_S = 0.005  # Long enough to prevent a click at a cut, and too short to hear.
# A word that ran on into the removed one decays for this long, and does not stop at full level.
_ROOM_TONE_FADE_IN_S = 0.025


class StreamSource(NamedTuple):
    """One audio stream of a file, or of several files that are concatenated.

    Attributes:
        files: The files, with the time in the source at which each starts.
        stream_index: The index among the audio streams of those files.
        channel_indices: The channels that play, or None for all. Two channels are left and
            right, and any other number play in the center.
    """

    files: SourceFiles
    stream_index: int
    channel_indices: tuple[int, ...] | None = None


@dataclass(frozen=True, eq=False)  # Hashed by identity, because hashing footage is slow.
class MixSource:
    """The mix of `footage.mix_inputs`, on the plan's timeline.

    The inputs are mixed before they are cut, because each one's gain depends on the audio that
    precedes it in the recording.
    """

    footage: Footage


AudioSource = StreamSource | MixSource


class AudioClip(NamedTuple):
    """A part of `source` at a position in the output, with a fade at each end.

    Times are in seconds. A fade of 0 leaves that end at full gain. A fade of None is a plain cut:
    it lasts DECLICK_FADE_S, or half of the clip if that is shorter. `is_room_tone` says that the
    clip fills a muted span.
    """

    source: AudioSource
    output_start_s: Fraction | float
    output_end_s: Fraction | float
    source_start_s: Fraction | float
    fade_in_s: float | None
    fade_out_s: float | None
    is_room_tone: bool = False


class AudioTrack(NamedTuple):
    """Clips that play into one audio stream of the output.

    Attributes:
        clips: The clips in order of their start. They are summed where they overlap.
        output_stream_index: An index into `Composition.audio_streams`. The tracks of one stream
            are summed.
        discrete_layout: The source's channel layout, if its channels are separate microphones
            that must not be downmixed like the channels of surround audio.
        is_duplicate: Whether another stream has the same audio, so that their sum must omit it.
    """

    clips: Sequence[AudioClip]
    output_stream_index: int = 0
    discrete_layout: str | None = None
    is_duplicate: bool = False


def add_room_tone_crossfades(track: AudioTrack) -> AudioTrack:
    """Return `track` with its room tone extended under the fades of the clips around it.

    The background then has no dip. Only the room tone is extended, so no muted audio plays.
    """
    room_tone_starts_s = {clip.output_start_s for clip in track.clips if clip.is_room_tone}
    if not room_tone_starts_s:
        return track
    clips = []
    for clip in track.clips:
        precedes_room_tone = clip.output_end_s in room_tone_starts_s
        if precedes_room_tone:
            clip = clip._replace(fade_out_s=_ROOM_TONE_FADE_IN_S)
        if clip.is_room_tone:
            lead_s = min(_ROOM_TONE_FADE_IN_S, clip.output_start_s, clip.source_start_s)
            clip = clip._replace(
                output_start_s=clip.output_start_s - lead_s,
                output_end_s=clip.output_end_s + (0 if precedes_room_tone else DECLICK_FADE_S),
                source_start_s=clip.source_start_s - lead_s,
                fade_in_s=float(lead_s),
            )
        clips.append(clip)
    return track._replace(clips=sorted(clips, key=lambda clip: clip.output_start_s))

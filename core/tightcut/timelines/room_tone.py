"""Converts the room tone of a muted span to frames of the source timeline."""

from collections.abc import Iterator
from fractions import Fraction

from tightcut.schema.frame_times import compute_frame_range
from tightcut.schema.muting import iter_loop_parts
from tightcut.schema.plan import MutedSpan


def iter_room_tone_frames(
    span: MutedSpan, muted_frames: range, frame_rate: Fraction
) -> Iterator[tuple[int, range]]:
    """Yield the room tone for `muted_frames`, which lie in `span`, at `frame_rate`.

    Yields:
        An offset in frames from the start of `muted_frames`, and the frames that play from there.
    """
    if span.room_tone is None:
        return
    frames = compute_frame_range(span.room_tone.start, span.room_tone.length, frame_rate)
    if not frames:
        return
    phase = max(0, muted_frames.start - round(span.start * frame_rate))
    for offset, loop_offset, frame_count in iter_loop_parts(phase, len(muted_frames), len(frames)):
        yield offset, frames[loop_offset : loop_offset + frame_count]

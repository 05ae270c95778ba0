"""Edits of the example recording, alone or in a sequence with further tracks."""

import opentimelineio as otio
from opentimelineio import schema
from opentimelineio.opentime import RationalTime, TimeRange

import tightcut
from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH
from tightcut.media.probe import probe_media

EXAMPLE_DURATION_S = 35
EXAMPLE_FRAME_RATE = float(probe_media(EXAMPLE_VIDEO_PATH).video.frame_rate)


def edit_with_example_transcript(media_path, *output_paths, **options):
    """Edit `media_path`, which holds the example's speech, without running a recognizer."""
    return tightcut.edit(media_path, output_paths, transcript=EXAMPLE_TRANSCRIPT_PATH, **options)


def find_longest_pause(plan):
    """Return a start and an end, in seconds, well inside the longest inner pause cut of `plan`."""
    pause_cuts = [cut for cut in plan.cuts[1:-1] if cut.reason == "pause"]
    longest_cut = max(pause_cuts, key=lambda cut: cut.length)
    return longest_cut.start + 0.1, longest_cut.end - 0.1


def make_source_range(duration_s):
    """Return the first `duration_s` seconds as a range of the example's frames."""
    frame_count = round(duration_s * EXAMPLE_FRAME_RATE)
    return TimeRange(
        RationalTime(0, EXAMPLE_FRAME_RATE), RationalTime(frame_count, EXAMPLE_FRAME_RATE)
    )


def make_file_clip(path, duration_s):
    """Return a clip of the first `duration_s` seconds of the file at `path`."""
    reference = schema.ExternalReference(str(path))
    return schema.Clip(path.name, reference, make_source_range(duration_s))


def write_example_sequence(directory, video_items=(), audio_items=()):
    """Write the example as an .otio sequence in `directory`, and return its path.

    `video_items` and `audio_items` go on a second video track and a second audio track.
    """
    tracks = [
        schema.Track(
            children=[make_file_clip(EXAMPLE_VIDEO_PATH, EXAMPLE_DURATION_S)], kind="Video"
        ),
        schema.Track(children=list(video_items), kind="Video"),
        schema.Track(
            children=[make_file_clip(EXAMPLE_VIDEO_PATH, EXAMPLE_DURATION_S)], kind="Audio"
        ),
        schema.Track(children=list(audio_items), kind="Audio"),
    ]
    path = directory / "rough.otio"
    otio.adapters.write_to_file(schema.Timeline(tracks=tracks), str(path))
    return path

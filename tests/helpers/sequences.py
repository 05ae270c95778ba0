"""Creates plans for editors' sequences, and compares sequences frame by frame."""

from opentimelineio import schema

from helpers.common import get_play_order_index
from helpers.timelines import list_track_clips, read_with_otio_adapter, read_xml_root
from tightcut.cuts.protected_spans import apply_protected_spans
from tightcut.media.footage_tracks import get_footage_frame_times
from tightcut.schema.plan import Cut, Plan
from tightcut.schema.spans import normalize_spans
from tightcut.timelines.read import read_sequence

_MAX_FRAME_COUNT = 9999  # More than any sequence in the tests has.


def make_sequence_plan(sequence_path, *cut_ranges, play_order_frames=()):
    """Return a plan for `sequence_path`, with its protected spans applied.

    Each of `cut_ranges` is a start and a stop frame. `play_order_frames` is a play order in frames.
    """
    footage, flags = read_sequence(sequence_path)
    frame_duration_s = float(get_footage_frame_times(footage).time_base)
    cuts = normalize_spans(
        Cut(start_frame * frame_duration_s, stop_frame * frame_duration_s)
        for start_frame, stop_frame in cut_ranges
    )
    play_order = tuple(frame * frame_duration_s for frame in play_order_frames)
    return apply_protected_spans(Plan(footage=footage, cuts=cuts, play_order=play_order), flags)


def read_otio_frames(path, frame_rate=25):
    """Return a dict for each track of the timeline `path`, from a frame to what plays there.

    Each value is an item's name, whether it is enabled, and its source frame at `frame_rate`.
    """
    tracks = []
    for track in read_with_otio_adapter(path).tracks:
        frames = {}
        items = [item for item in track if not isinstance(item, schema.Gap | schema.Transition)]
        clips = list_track_clips(track, frame_rate)
        for item, (timeline_frame, source_frame, frame_count) in zip(items, clips, strict=True):
            for offset in range(round(frame_count)):
                content = (item.name, item.enabled, round(source_frame + offset, 2))
                frames[round(timeline_frame) + offset] = content
        tracks.append(frames)
    assert any(tracks)
    return tracks


def read_xmeml_frames(path):
    """Return a dict for each track of the xmeml file `path`, from a frame to what plays there.

    Each value is a list, which holds both clips during a transition.
    """
    tracks = read_xml_root(path).iterfind("sequence/media/*/track")
    return [_read_xmeml_track_frames(track) for track in tracks]


def apply_plan_to_frames(tracks, plan):
    """Return `tracks`, as either reader above returns them, cut and reordered by `plan`."""
    frame_times = get_footage_frame_times(plan.footage)

    def get_block_index(frame):
        return get_play_order_index(float(frame_times.get_start_time(frame)), plan.play_order)

    kept_ranges = frame_times.compute_kept_ranges(plan.cuts)
    kept_frames = sorted((frame for frames in kept_ranges for frame in frames), key=get_block_index)
    # Items after the last plain clip, such as a closing title, are not cut.
    kept_frames += range(len(frame_times), _MAX_FRAME_COUNT)
    return [
        {index: track[frame] for index, frame in enumerate(kept_frames) if frame in track}
        for track in tracks
    ]


def _read_xmeml_track_frames(track):
    """Return the dict of `read_xmeml_frames` for the element `track`."""
    items = [element for element in track if element.tag.endswith("item")]
    frames = {}
    for index, item in enumerate(items):
        if item.tag == "transitionitem":
            continue
        # An edge of -1 means that the clip extends through the adjacent transition.
        start_frame = int(item.findtext("start"))
        if start_frame < 0:
            start_frame = int(items[index - 1].findtext("start"))
        end_frame = int(item.findtext("end"))
        if end_frame < 0:
            end_frame = int(items[index + 1].findtext("end"))
        source_in = int(item.findtext("in"))
        source_out = int(item.findtext("out"))
        rate_ratio = (source_out - source_in) / (end_frame - start_frame)
        identity = [item.findtext(tag) for tag in ("name", "enabled", "sourcetrack/trackindex")]
        for frame in range(start_frame, end_frame):
            source_frame = source_in / rate_ratio + frame - start_frame
            frames.setdefault(frame, []).append((*identity, source_frame))
    return frames

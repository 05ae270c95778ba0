"""Creates plans and timelines, and reads timelines back without tightcut's own readers."""

from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import opentimelineio as otio
from opentimelineio import schema
from opentimelineio.opentime import RationalTime, TimeRange

from tightcut.export.writers import export_outputs
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Cut, Plan
from tightcut.schema.settings import OutputSettings
from tightcut.support import progress

TIMELINE_SUFFIXES = (".otio", ".xml", ".fcpxml", ".edl", ".mlt")
ROUGH_XML_PATH = Path(__file__).with_name("rough.xml")

# These match the default of the `create_recording` fixture.
_FRAME_RATE = 25
_MEDIA_FRAME_COUNT = 150
_TIMELINE_START_FRAME = 3600 * _FRAME_RATE  # The timecode 01:00:00:00.

# Keeps timelines alive, because OpenTimelineIO empties the tracks of one that is freed.
_loaded_documents = []


def make_plan_with_cuts(source, *cuts, **plan_fields):
    """Return a plan for the Footage or path `source`. Each of `cuts` holds a Cut's arguments."""
    footage = source if isinstance(source, Footage) else Footage.from_path(source)
    return Plan(footage=footage, cuts=tuple(Cut(*cut) for cut in cuts), **plan_fields)


def export_to_path(plan, path, **settings):
    """Export `plan` with the output `settings` over any file at `path`, and return `path`."""
    export_outputs(plan, [path], OutputSettings(force=True, **settings))
    return path


@contextmanager
def capture_messages():
    """Yield a list that collects the messages for the user."""
    messages = []
    listener = progress.ProgressListener()
    listener.notify_user = messages.append
    with progress.use_listener(listener):
        yield messages


def make_time_range(start_frame, frame_count, frame_rate=_FRAME_RATE):
    """Return the range of `frame_count` frames from `start_frame`, at `frame_rate`."""
    return TimeRange(RationalTime(start_frame, frame_rate), RationalTime(frame_count, frame_rate))


def make_otio_clip(path, start_frame, frame_count, origin_frame=0, **clip_fields):
    """Return a clip of `frame_count` frames that starts `start_frame` frames into the file `path`.

    `origin_frame` is the timecode of the file's first frame.
    """
    available_range = make_time_range(origin_frame, _MEDIA_FRAME_COUNT)
    reference = schema.ExternalReference(str(path), available_range)
    source_range = make_time_range(origin_frame + start_frame, frame_count)
    return schema.Clip(Path(path).name, reference, source_range, **clip_fields)


def make_otio_gap(frame_count):
    """Return a gap of `frame_count` frames."""
    return schema.Gap(source_range=make_time_range(0, frame_count))


def write_otio_timeline(path, video=(), audio=()):
    """Write a timeline to `path`, and return `path`.

    Each element of `video` and `audio` is a track, or a list of the items of one.
    """
    start_time = RationalTime(_TIMELINE_START_FRAME, _FRAME_RATE)
    timeline = schema.Timeline("Rough", global_start_time=start_time)
    for kind, tracks in (("Video", video), ("Audio", audio)):
        for track in tracks:
            is_track = isinstance(track, schema.Track)
            timeline.tracks.append(track if is_track else schema.Track(children=track, kind=kind))
    otio.adapters.write_to_file(timeline, str(path))
    return path


def read_xml_root(path):
    """Return the root element of the XML file `path`."""
    return ElementTree.parse(path).getroot()


def parse_rational_seconds(text):
    """Return the seconds of the FCPXML time `text`, such as "1001/30000s"."""
    return Fraction(text.removesuffix("s"))


def read_with_otio_adapter(path, frame_rate=None):
    """Return the timeline that OpenTimelineIO's own adapter reads from `path`.

    An EDL does not state its rate, so it needs `frame_rate`.
    """
    options = {"rate": float(Fraction(frame_rate))} if path.suffix == ".edl" else {}
    document = otio.adapters.read_from_file(str(path), **options)
    _loaded_documents.append(document)
    return document if isinstance(document, schema.Timeline) else document[0]


def list_track_clips(track, frame_rate):
    """Return (timeline frame, source frame, frame count) at `frame_rate` for `track`'s clips."""
    fps = float(Fraction(frame_rate))
    clips = []
    timeline_frame = 0
    for item in track:
        if not isinstance(item, otio.core.Item):
            continue
        source_frame = round(item.source_range.start_time.value_rescaled_to(fps), 3)
        frame_count = round(item.source_range.duration.value_rescaled_to(fps), 3)
        if not isinstance(item, schema.Gap):
            clips.append((timeline_frame, source_frame, frame_count))
        timeline_frame += frame_count
    return clips


def read_main_track_clips(path, frame_rate):
    """Return the result of `list_track_clips` for the main track of the timeline file `path`.

    The XML formats and EDL are parsed directly, since the adapters do not accept every
    `frame_rate`.
    """
    frame_rate = Fraction(frame_rate)
    match path.suffix:
        case ".otio":
            return list_track_clips(read_with_otio_adapter(path).tracks[0], frame_rate)
        case ".edl":
            return _read_edl_clips(path, frame_rate)
        case ".xml":
            return _read_xmeml_clips(path)
        case ".fcpxml":
            return _read_fcpxml_clips(path, frame_rate)
        case _:
            return _read_mlt_clips(path)


def pack_source_ranges(ranges, origin_frame=0):
    """Return the result of `list_track_clips` for a track that plays `ranges` without gaps.

    `ranges` are pairs of start and stop frames in a file whose timecode starts at `origin_frame`.
    """
    clips = []
    timeline_frame = 0
    for start_frame, stop_frame in ranges:
        frame_count = stop_frame - start_frame
        clips.append((timeline_frame, origin_frame + start_frame, frame_count))
        timeline_frame += frame_count
    return clips


def _read_edl_clips(path, frame_rate):
    clips = []
    for line in path.read_text().splitlines():
        if line[:1].isdigit():
            frames = [parse_timecode(timecode, frame_rate) for timecode in line.split()[4:]]
            source_in, source_out, record_in, _ = frames
            clips.append((record_in, source_in, source_out - source_in))
    return clips


def _read_xmeml_clips(path):
    main_track = next(track for track in read_xml_root(path).iter("track") if len(track) > 0)
    clips = []
    for clip in main_track.iter("clipitem"):
        source_in = int(clip.findtext("in"))
        source_out = int(clip.findtext("out"))
        clips.append((int(clip.findtext("start")), source_in, source_out - source_in))
    return clips


def _read_fcpxml_clips(path, frame_rate):
    clips = []
    for clip in read_xml_root(path).iterfind(".//spine/asset-clip"):
        times = [clip.get(name) for name in ("offset", "start", "duration")]
        clips.append(tuple(parse_rational_seconds(time) * frame_rate for time in times))
    return clips


def _read_mlt_clips(path):
    entries = read_xml_root(path).iterfind("playlist[@id='playlist0']/entry")
    # MLT's "out" is inclusive.
    return pack_source_ranges(
        (int(entry.get("in")), int(entry.get("out")) + 1) for entry in entries
    )


def parse_timecode(timecode, frame_rate):
    """Return the frame index of `timecode` at `frame_rate`. A semicolon means drop-frame."""
    hours, minutes, seconds, frames = map(int, timecode.replace(";", ":").split(":"))
    total_minutes = 60 * hours + minutes
    dropped_count = 0
    if ";" in timecode:
        dropped_count = round(frame_rate / 15) * (total_minutes - total_minutes // 10)
    return (total_minutes * 60 + seconds) * round(frame_rate) + frames - dropped_count

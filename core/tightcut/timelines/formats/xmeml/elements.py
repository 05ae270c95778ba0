"""Creates the xmeml elements for sequences, tracks, files, markers, speeds and transitions."""

from fractions import Fraction

import opentimelineio as otio
from lxml.etree import Element

from tightcut.support.xml_io import (
    XmlElement,
    add_child_element,
    add_text_elements,
    deserialize_element,
    to_xml_text,
)
from tightcut.timelines.crossfades import Transition
from tightcut.timelines.cut import CutTimeline
from tightcut.timelines.formats.xmeml.values import UNSET_FRAME, parse_number
from tightcut.timelines.markers import TimelineMarker
from tightcut.timelines.model import (
    PREMIERE_TICKS_PER_SECOND,
    XMEML_METADATA_KEY,
    SequenceFormat,
    is_stereo_track,
)
from tightcut.timelines.source_timeline import SourceItem
from tightcut.timelines.sources import format_premiere_url, parse_pure_path
from tightcut.timelines.timecode import TimecodeFormat

# Premiere's palette, as 0xAABBGGRR. A marker without a color is green.
_PREMIERE_MARKER_COLORS = {"RED": 4281740498, "YELLOW": 4281049552, "CYAN": 4292277273}
_OUTPUT_CHANNEL_COUNT = 2
_AUDIO_BIT_DEPTH = 16
# xmeml can only name a pixel aspect ratio, so the nearest of these is written.
_PIXEL_ASPECT_RATIOS = {
    "square": Fraction(1),
    "NTSC-601": Fraction(10, 11),
    "PAL-601": Fraction(59, 54),
    "HD-(1440x1080)": Fraction(4, 3),
    "HD-(1280x1080)": Fraction(3, 2),
}


def format_boolean(value: bool) -> str:
    """Return `value` as the text of an xmeml element."""
    return "TRUE" if value else "FALSE"


def create_rate_element(frame_rate: Fraction) -> XmlElement:
    """Return the <rate> for `frame_rate`, which must be a whole or an NTSC frame rate."""
    element = Element("rate")
    is_ntsc = frame_rate.denominator != 1
    add_text_elements(element, timebase=round(frame_rate), ntsc=format_boolean(is_ntsc))
    return element


def create_sequence_element(timeline: CutTimeline) -> XmlElement:
    """Return a <sequence> with the settings of `timeline`, but no name, duration or tracks."""
    sequence_format = timeline.sequence_format
    sequence = Element("sequence", id="tight-sequence", explodedTracks="true")
    sequence.append(create_rate_element(timeline.frame_rate))
    media = add_child_element(sequence, "media")

    video = add_child_element(media, "video")
    _add_video_characteristics(add_child_element(video, "format"), sequence_format)

    audio = add_child_element(media, "audio")
    add_text_elements(audio, numOutputChannels=_OUTPUT_CHANNEL_COUNT)
    _add_audio_characteristics(add_child_element(audio, "format"), sequence_format.sample_rate)
    outputs = add_child_element(audio, "outputs")
    for channel_number in range(1, _OUTPUT_CHANNEL_COUNT + 1):
        group = add_child_element(outputs, "group")
        add_text_elements(group, index=channel_number, numchannels=1, downmix=0)
        add_text_elements(add_child_element(group, "channel"), index=channel_number)

    _add_timecode(sequence, sequence_format.timecode_format, timeline.timecode_start_frame)
    return sequence


def create_track_elements(track: otio.schema.Track, media_type: str) -> list[XmlElement]:
    """Return the <track> elements, without items, for a `track` of `media_type`.

    `media_type` is "video" or "audio". A stereo track has one element for each channel.
    """
    if original_xml := track.metadata.get(XMEML_METADATA_KEY):
        return list(deserialize_element(original_xml))
    is_stereo = media_type == "audio" and is_stereo_track(track)
    element_count = 2 if is_stereo else 1
    elements = []
    for channel_index in range(element_count):
        element = Element("track", {"MZ.TrackName": to_xml_text(track.name)})
        add_text_elements(element, enabled=format_boolean(track.enabled), locked="FALSE")
        if media_type == "audio":
            element.set("currentExplodedTrackIndex", str(channel_index))
            element.set("totalExplodedTrackCount", str(element_count))
            element.set("premiereTrackType", "Stereo" if is_stereo else "Mono")
        if is_stereo:
            add_text_elements(element, outputchannelindex=channel_index + 1)
        elements.append(element)
    return elements


def create_marker_element(marker: TimelineMarker) -> XmlElement:
    """Return the <marker> for `marker`, with its other settings if it was read from xmeml."""
    otio_marker = marker.otio_marker
    original_xml = otio_marker.metadata.get(XMEML_METADATA_KEY) if otio_marker else None
    element = deserialize_element(original_xml) if original_xml else Element("marker")
    out_frame = marker.start_frame + marker.frame_count if marker.frame_count > 1 else UNSET_FRAME
    comment = otio_marker.comment if otio_marker and original_xml else marker.comment
    add_text_elements(element, comment=comment, name=marker.name)
    add_text_elements(element, **{"in": marker.start_frame, "out": out_frame})
    if marker.color in _PREMIERE_MARKER_COLORS and element.find("pproColor") is None:
        add_text_elements(element, pproColor=_PREMIERE_MARKER_COLORS[marker.color])
    return element


def create_file_element(
    source_item: SourceItem, media_type: str, sequence_frame_rate: Fraction
) -> XmlElement:
    """Return the <file> that describes the media of `source_item`.

    A still image, or a file that only the editor can decode, is described only by `media_type`
    and `sequence_frame_rate`.
    """
    path = source_item.path
    source_file = source_item.source_file
    element = Element("file")
    add_text_elements(element, name=parse_pure_path(path).name, pathurl=format_premiere_url(path))
    if source_file is None:
        element.append(create_rate_element(sequence_frame_rate))
        add_child_element(add_child_element(element, "media"), media_type)
        return element

    element.append(create_rate_element(source_file.frame_rate))
    add_text_elements(element, duration=source_file.frame_count)
    _add_timecode(element, source_file.timecode_format, source_file.timecode_start_frame)
    media = add_child_element(element, "media")
    if source_file.media.video:
        _add_video_characteristics(add_child_element(media, "video"), source_file.sequence_format)
    for stream in source_file.media.audio_streams:
        audio = add_child_element(media, "audio")
        _add_audio_characteristics(audio, stream.sample_rate)
        add_text_elements(audio, channelcount=stream.channel_count)
    return element


def create_time_remap_element(speed: float, media_type: str) -> XmlElement:
    """Return the <filter> that plays a clip of `media_type` at `speed`, in reverse if negative."""
    element = Element("filter")
    effect = add_child_element(element, "effect")
    add_text_elements(
        effect,
        name="Time Remap",
        effectid="timeremap",
        effectcategory="motion",
        effecttype="motion",
        mediatype=media_type,
    )
    parameter_values = {
        "variablespeed": 0,
        "speed": f"{abs(speed) * 100:g}",
        "reverse": format_boolean(speed < 0),
    }
    for name, value in parameter_values.items():
        parameter = add_child_element(effect, "parameter")
        add_text_elements(parameter, parameterid=name, name=name, value=value)
    return element


def add_time_graph(clip_element: XmlElement, source_in_frame: float, speed: float) -> None:
    """Start the retimed `clip_element` exactly at its file's `source_in_frame`, at `speed`.

    Its <in> counts retimed frames, so alone it cannot name a frame between two of those.
    """
    in_frame = parse_number(clip_element, "in")
    out_frame = parse_number(clip_element, "out")
    end_frame = max(out_frame, parse_number(clip_element, "duration"))
    effect = next(clip_element.iterfind("filter/effect"))
    parameter = add_child_element(effect, "parameter")
    add_text_elements(parameter, parameterid="graphdict", name="graphdict", value=0)
    retimed_frames = {"start": 0, "in": in_frame, "out": out_frame, "end": end_frame}
    for name, retimed_frame in retimed_frames.items():
        source_frame = max(0, source_in_frame + (retimed_frame - in_frame) * speed)
        keyframe = add_child_element(parameter, "keyframe")
        add_text_elements(keyframe, when=round(retimed_frame), value=f"{source_frame:.10g}")
        add_text_elements(keyframe, **dict.fromkeys(("speedvirtualkf", f"speedkf{name}"), "TRUE"))
    add_text_elements(add_child_element(parameter, "interpolation"), name="FCPCurve")


def create_transition_element(
    transition: Transition, media_type: str, sequence_frame_rate: Fraction
) -> XmlElement:
    """Return the <transitionitem> for `transition` on a track of `media_type`.

    One that was read from xmeml keeps its effect. Any other becomes a dissolve or a crossfade.
    """
    element = Element("transitionitem")
    add_text_elements(
        element,
        start=transition.edit_frame - transition.in_offset_frames,
        end=transition.edit_frame + transition.out_offset_frames,
    )
    element.append(create_rate_element(sequence_frame_rate))
    if transition.original_xmeml:
        element.extend(list(deserialize_element(transition.original_xmeml)))
        return element

    ticks = round(transition.in_offset_frames * PREMIERE_TICKS_PER_SECOND / sequence_frame_rate)
    add_text_elements(element, alignment=_get_transition_alignment(transition), cutPointTicks=ticks)
    effect = add_child_element(element, "effect")
    if media_type == "audio":
        add_text_elements(effect, name="Cross Fade (+3dB)", effectid="KGAudioTransCrossFade3dB")
    else:
        add_text_elements(effect, name="Cross Dissolve", effectid="Cross Dissolve")
    add_text_elements(effect, effecttype="transition", mediatype=media_type)
    return element


def _get_transition_alignment(transition: Transition) -> str:
    """Return where in `transition` its edit point is, and whether it fades from or to black."""
    if transition.in_offset_frames == 0:
        return "start" if transition.has_outgoing_clip else "start-black"
    if transition.out_offset_frames == 0:
        return "end" if transition.has_incoming_clip else "end-black"
    return "center"


def _add_video_characteristics(parent: XmlElement, video_format: SequenceFormat) -> None:
    element = add_child_element(parent, "samplecharacteristics")
    element.append(create_rate_element(video_format.timecode_format.frame_rate))
    ratio = Fraction(video_format.pixel_aspect)
    ratio_name = min(_PIXEL_ASPECT_RATIOS, key=lambda name: abs(_PIXEL_ASPECT_RATIOS[name] - ratio))
    add_text_elements(
        element,
        width=video_format.width,
        height=video_format.height,
        anamorphic="FALSE",
        pixelaspectratio=ratio_name,
        fielddominance="none",
    )


def _add_audio_characteristics(parent: XmlElement, sample_rate_hz: int) -> None:
    element = add_child_element(parent, "samplecharacteristics")
    add_text_elements(element, depth=_AUDIO_BIT_DEPTH, samplerate=sample_rate_hz)


def _add_timecode(parent: XmlElement, timecode_format: TimecodeFormat, start_frame: int) -> None:
    """Add the start timecode `start_frame`, labeled in `timecode_format`, to `parent`."""
    element = add_child_element(parent, "timecode")
    element.append(create_rate_element(timecode_format.frame_rate))
    timecode = timecode_format.format_timecode(start_frame)
    if timecode_format.is_drop_frame:
        timecode = timecode.replace(":", ";")
    add_text_elements(
        element, string=timecode, frame=start_frame, displayformat=timecode_format.drop_frame_mode
    )

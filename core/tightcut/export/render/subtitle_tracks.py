"""Copies the text subtitle tracks of a recording to its render. ffmpeg converts their formats."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import ffmpeg
import pysubs2
from av.container import InputContainer
from av.stream import Stream

from tightcut.errors import RenderError
from tightcut.export.captions.retime import SubtitleRetimer
from tightcut.export.composition import Composition
from tightcut.export.render.containers import ContainerSpec, get_container_spec
from tightcut.export.render.video_stream import Packet
from tightcut.media.ffmpeg import FfmpegNode, find_ffmpeg_path, run_ffmpeg
from tightcut.media.media_info import MediaInfo
from tightcut.media.probe import get_codec_name, open_container, probe_media
from tightcut.schema.footage import SourcePart
from tightcut.support import progress
from tightcut.support.durations import format_timestamp
from tightcut.support.temporary_files import create_temporary_directory, translate_temporary_errors

# The format in which a track of each text codec is edited.
_EDITING_FORMATS_BY_CODEC = {
    **dict.fromkeys(("ass", "ssa"), "ass"),
    **dict.fromkeys(("subrip", "srt", "text", "mov_text", "webvtt"), "srt"),
}
# Drones and dashboard cameras log their position as subtitles, each in a notation of its own.
_MIN_READING_DIGIT_COUNT = 8  # Two coordinates need this many to locate a town.
_MIN_DIGIT_RATIO = 0.25  # Digits for each letter.
_POSITION_PATTERN = re.compile(
    r"\b(gps|lat|latitude)\b\W{0,4}\d"
    r"|\b[NS]:? ?\d+\.\d{4}"
    r"|\d[.,]\d{4,}\D{1,16}\d+[.,]\d{4}"  # A pair in decimal degrees or minutes.
    r"|\d ?° ?\d+(\.\d+)? ?['′]",  # Degrees and minutes.
    re.IGNORECASE,
)


class SubtitleTrack(NamedTuple):
    """A retimed subtitle track that is ready to be muxed.

    Attributes:
        source_stream: The original stream, which has the track's tags.
        template_stream: A stream with the codec parameters of `packets`.
        packets: The encoded cues.
    """

    source_stream: Stream
    template_stream: Stream
    packets: list[Packet]


@dataclass(eq=False)
class _TextTrack:
    """The cues of a track on the plan's timeline, from one file or from several joined ones.

    Attributes:
        source_stream: The track's stream in the first file that has it.
        subtitles: The cues, and the styles of that file.
    """

    source_stream: Stream
    subtitles: pysubs2.SSAFile


@contextmanager
def open_retimed_subtitle_tracks(
    composition: Composition, output_path: Path
) -> Iterator[list[SubtitleTrack]]:
    """Yield the recording's subtitle tracks, cut as in `composition` and encoded for `output_path`.

    The user is notified of each track and cue that is left out.
    """
    container = get_container_spec(output_path)
    retimer = SubtitleRetimer(composition.plan, composition.time_map)
    with ExitStack() as stack:
        directory = stack.enter_context(create_temporary_directory())
        text_tracks: list[_TextTrack] = []
        for part in composition.footage.get_source_files():
            with ExitStack() as file_stack:
                source = file_stack.enter_context(open_container(part.path))
                file_tracks = _read_text_tracks(part, source, output_path, directory)
                file_tracks = _drop_telemetry(file_tracks, retimer, output_path)
                if new_tracks := _extend_tracks(text_tracks, file_tracks):
                    text_tracks += new_tracks
                    stack.enter_context(file_stack.pop_all())  # Their streams must stay open.

        tracks = []
        for track_index, track in enumerate(text_tracks):
            track.subtitles.events = retimer.retime_cues(track.subtitles.events)
            if not track.subtitles.events:
                continue
            codec = get_codec_name(track.source_stream)
            text_path = directory / f"output-{track_index}.{_EDITING_FORMATS_BY_CODEC[codec]}"
            with translate_temporary_errors():
                track.subtitles.save(text_path)
            encoded_path = _encode_track(text_path, codec, container, composition.primary_media)
            encoded_file = stack.enter_context(open_container(encoded_path))
            packets = [packet for packet in encoded_file.demux() if packet.size]
            tracks.append(SubtitleTrack(track.source_stream, encoded_file.streams[0], packets))
        _report_withheld_cues(retimer.withheld_times_s, output_path)
        yield tracks


def _read_text_tracks(
    part: SourcePart, source: InputContainer, output_path: Path, directory: Path
) -> list[_TextTrack]:
    """Return the tracks of `source`, the open file of `part`, that `output_path` can hold.

    `directory` takes temporary files.
    """
    media = probe_media(part.path)
    streams = _select_text_streams(source, output_path)
    tracks = []
    for stream, text_path in zip(streams, _extract_streams(media, streams, directory), strict=True):
        subtitles = pysubs2.load(text_path, format_=text_path.suffix[1:], errors="replace")
        text_path.unlink()  # The next file's stream may have the same index.
        subtitles.shift(s=part.timeline_start_s - float(media.origin_s))
        tracks.append(_TextTrack(stream, subtitles))
    return tracks


def _extend_tracks(
    tracks: Sequence[_TextTrack], file_tracks: Sequence[_TextTrack]
) -> list[_TextTrack]:
    """Append each of `file_tracks` to one of `tracks` in its language, and return the rest."""
    new_tracks = []
    open_tracks = list(tracks)
    for file_track in file_tracks:
        language = file_track.source_stream.language
        matches = [track for track in open_tracks if track.source_stream.language == language]
        if not matches:
            new_tracks.append(file_track)
            continue
        open_tracks.remove(matches[0])
        matches[0].subtitles.events += file_track.subtitles.events
        matches[0].subtitles.import_styles(file_track.subtitles, overwrite=False)
    return new_tracks


def _drop_telemetry(
    tracks: Sequence[_TextTrack], retimer: SubtitleRetimer, output_path: Path
) -> list[_TextTrack]:
    """Return `tracks` without those that are a camera's log, and without cues of coordinates."""
    subtitle_tracks = []
    for track in tracks:
        cues = track.subtitles.events
        readings = [
            cue for cue in cues if _is_reading(cue.plaintext) and not retimer.is_spoken(cue)
        ]
        if 2 * len(readings) > len(cues):
            progress.notify_user(
                f"A track that logs the camera's position or settings is left out of "
                f"{output_path.name}."
            )
            continue
        position_ids = {id(cue) for cue in readings if _POSITION_PATTERN.search(cue.plaintext)}
        if position_ids:
            progress.notify_user(f"Subtitles with coordinates are left out of {output_path.name}.")
        track.subtitles.events = [cue for cue in cues if id(cue) not in position_ids]
        subtitle_tracks.append(track)
    return subtitle_tracks


def _is_reading(text: str) -> bool:
    """Return whether `text` has coordinates, or so many digits that it is no sentence."""
    digit_count = sum(map(str.isdigit, text))
    min_digit_count = max(_MIN_READING_DIGIT_COUNT, sum(map(str.isalpha, text)) * _MIN_DIGIT_RATIO)
    return digit_count >= min_digit_count or _POSITION_PATTERN.search(text) is not None


def _report_withheld_cues(times_s: Sequence[float], output_path: Path) -> None:
    """Tell the user of the cues at `times_s` in `output_path` that were left out, if any."""
    if times_s:
        timestamps = ", ".join(dict.fromkeys(map(format_timestamp, sorted(times_s))))
        progress.notify_user(
            f"Subtitles left out of {output_path.name}, as they may have words that you cut: "
            f"at {timestamps}."
        )


def _select_text_streams(source: InputContainer, output_path: Path) -> list[Stream]:
    """Return the subtitle streams of `source` that `output_path` can hold, and report the rest."""
    streams: list[Stream] = []
    if get_container_spec(output_path).subtitle_codecs:
        for stream in source.streams.subtitles:
            if get_codec_name(stream) in _EDITING_FORMATS_BY_CODEC:
                streams.append(stream)
        cause = "they are not text"
    else:
        cause = f"{output_path.suffix} holds none"
    if omitted_count := len(source.streams.subtitles) - len(streams):
        progress.notify_user(
            f"Subtitle tracks left out of {output_path.name}, as {cause}: {omitted_count}."
        )
    return streams


def _extract_streams(media: MediaInfo, streams: Sequence[Stream], directory: Path) -> list[Path]:
    """Write each of the subtitle `streams` of `media` to `directory`, and return the paths."""
    if not streams:
        return []
    source_node = ffmpeg.input(f"file:{media.path}")
    paths = []
    output_nodes = []
    for stream in streams:
        file_name = f"{stream.index}.{_EDITING_FORMATS_BY_CODEC[get_codec_name(stream)]}"
        paths.append(directory / file_name)
        output_nodes.append(source_node[str(stream.index)].output(file_name))
    _run_conversion(ffmpeg.merge_outputs(*output_nodes), media, directory)
    return paths


def _encode_track(
    text_path: Path, source_codec: str, container: ContainerSpec, media: MediaInfo
) -> Path:
    """Encode `text_path` as a file of the format `container`, and return that file's path.

    The track keeps `source_codec` if the container supports it.
    """
    is_supported = source_codec in container.subtitle_codecs
    codec = source_codec if is_supported else container.subtitle_codecs[0]
    encoded_path = text_path.with_suffix(".encoded")
    node = ffmpeg.input(text_path.name).output(encoded_path.name, f=container.muxer, scodec=codec)
    _run_conversion(node, media, text_path.parent)
    return encoded_path


def _run_conversion(node: FfmpegNode, media: MediaInfo, directory: Path) -> None:
    """Run the ffmpeg command `node` in `directory`. An error names `media`."""
    with run_ffmpeg(node, find_ffmpeg_path(), ["-copyts"], directory) as run:
        if run.process.wait() != 0:
            raise RenderError(
                f"Cannot copy the subtitles of {media.path}: {run.get_error_message()}."
            )

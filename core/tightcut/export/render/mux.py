"""Writes the output container: interleaved video, audio and subtitles, with the source's tags."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from heapq import merge
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

import av
from av.container import OutputContainer

from tightcut.errors import FileWriteError, RenderError
from tightcut.export.composition import Composition
from tightcut.export.render.audio.streams import add_audio_streams, encode_audio_stream
from tightcut.export.render.containers import ContainerSpec, get_container_spec
from tightcut.export.render.metadata.contents import RenderMetadata
from tightcut.export.render.metadata.tags import read_stream_tags
from tightcut.export.render.metadata.writer import MetadataWriter
from tightcut.export.render.video_stream import (
    EncodedVideo,
    TimedPacket,
    add_video_stream,
    assign_packet_timestamps,
)
from tightcut.media.render_tag import add_render_tag
from tightcut.schema.settings import OutputSettings
from tightcut.schema.text_filter import TextFilter
from tightcut.support import progress
from tightcut.support.parallel import PrefetchIterator

if TYPE_CHECKING:
    from tightcut.export.render.subtitle_tracks import SubtitleTrack

_MAX_PREFETCHED_AUDIO_BATCHES = 30
_PROGRESS_INTERVAL_S = 0.5

# Upper bounds for the size of an MP4 index, which has an entry in each table for every packet.
_INDEX_BYTES_PER_PACKET = 48
_INDEX_BYTES_PER_TRACK = 2**13
_INDEX_BYTES_PER_TAG_CHARACTER = 4
_EXTRA_INDEX_TRACK_COUNT = 2  # The muxer adds tracks for chapters and timecode.
_PACKETS_PER_SUBTITLE_CUE = 2  # MP4 fills the gap after a cue with an empty one.
_MIN_AUDIO_PACKET_SAMPLES = 1024
_MIN_FILE_TO_INDEX_SIZE_RATIO = 50  # Below this, reserving space for the index wastes too much.


def mux_output_file(
    composition: Composition,
    video: EncodedVideo | None,
    metadata: RenderMetadata,
    temporary_path: Path,
    path: Path,
    settings: OutputSettings,
) -> None:
    """Encode the audio of `composition`, and write it with `video` and `metadata`.

    The file is written to `temporary_path`. `path` is its final name, which selects the container
    and appears in messages.
    """
    container = get_container_spec(path)
    time_map = composition.time_map
    metadata_writer = MetadataWriter(metadata, container)
    with ExitStack() as stack:
        subtitle_tracks = []
        if video and metadata.may_have_subtitles:
            from tightcut.export.render.subtitle_tracks import open_retimed_subtitle_tracks

            subtitle_tracks = stack.enter_context(open_retimed_subtitle_tracks(composition, path))
        advance = stack.enter_context(progress.track_stage("Rendering", float(time_map.duration)))
        output = stack.enter_context(_open_output(temporary_path, path, container))

        packet_iterators: list[Iterator[TimedPacket]] = []
        if video and composition.video_stream:
            stream = add_video_stream(output, container, video, composition.video_stream, time_map)
            packet_iterators.append(assign_packet_timestamps(video, stream, time_map))
        audio_streams = add_audio_streams(output, container, composition)
        for stream_tags, output_stream in zip(metadata.stream_tags, output.streams, strict=False):
            stream_tags.apply_to_stream(output_stream)
        packet_iterators += [
            _add_subtitle_stream(output, track, metadata.text_filter) for track in subtitle_tracks
        ]
        cover_packets = metadata_writer.add_to_output(output)
        add_render_tag(output, composition.footage)

        cue_count = sum(len(track.packets) for track in subtitle_tracks)
        output.container_options.update(
            _get_muxer_options(output, container, composition, metadata_writer, cue_count)
            | metadata_writer.muxer_options
        )
        output.start_encoding()
        output.mux(cover_packets)

        pool = stack.enter_context(ThreadPoolExecutor(max(1, len(audio_streams))))
        for audio_stream in audio_streams:
            batches = encode_audio_stream(audio_stream, composition, settings.loudness)
            prefetched_batches = PrefetchIterator(pool, batches, _MAX_PREFETCHED_AUDIO_BATCHES)
            stack.enter_context(closing(prefetched_batches))
            packet_iterators.append(chain.from_iterable(prefetched_batches))
        _mux_interleaved(output, packet_iterators, advance)
    metadata_writer.finalize_file(temporary_path)


@contextmanager
def _open_output(
    temporary_path: Path, path: Path, container: ContainerSpec
) -> Iterator[OutputContainer]:
    """Open `temporary_path` for writing, and report FFmpeg's errors as errors about `path`."""
    try:
        output = av.open(str(temporary_path.absolute()), "w", container.muxer)
        try:
            yield output
        except BaseException:
            # Without the file, closing does not spend minutes on moving its index to the front.
            with suppress(OSError):
                temporary_path.unlink()
            with suppress(av.FFmpegError):
                output.close()
            raise
        output.close()
    except av.FFmpegError as error:
        message = f"Cannot write {path}: {error.strerror}."
        if isinstance(error, OSError):
            raise FileWriteError(message) from error
        raise RenderError(message, hint="Try another format, such as .mkv.") from error


def _mux_interleaved(
    output: OutputContainer,
    packet_iterators: Sequence[Iterator[TimedPacket]],
    advance: progress.ProgressCallback,
) -> None:
    """Write all packets to `output` in order of time, and report the seconds to `advance`."""
    reported_time_s = 0.0
    for time_s, packet in merge(*packet_iterators, key=itemgetter(0)):
        output.mux_one(packet)
        if time_s > reported_time_s + _PROGRESS_INTERVAL_S:
            advance(time_s - reported_time_s)
            reported_time_s = time_s


def _add_subtitle_stream(
    output: OutputContainer, track: "SubtitleTrack", text_filter: TextFilter
) -> Iterator[TimedPacket]:
    """Add a stream for `track` to `output`, and return its packets."""
    stream = output.add_stream_from_template(track.template_stream, opaque=True)
    read_stream_tags(track.source_stream, text_filter).apply_to_stream(stream)
    for packet in track.packets:
        packet.stream = stream
    return (((packet.pts or 0) * float(packet.time_base), packet) for packet in track.packets)


def _get_muxer_options(
    output: OutputContainer,
    container: ContainerSpec,
    composition: Composition,
    metadata_writer: MetadataWriter,
    cue_count: int,
) -> dict[str, str]:
    """Return the muxer's options for `output`, whose streams and tags are complete."""
    if container.muxer == "wav":
        has_timecode = "time_reference" in output.metadata
        return {"rf64": "auto", "write_bext": "1" if has_timecode else "0"}
    if container.muxer == "aiff":
        return {"write_id3v2": "1"}
    if not container.is_mp4:
        return {}

    options = {}
    if composition.video_stream and composition.video_stream.is_immersive:
        # FFmpeg writes its boxes only with this option, which also makes it keep any codec tag.
        options["strict"] = "unofficial"
    mov_flags = "+faststart"
    if metadata_writer.moves_movie_box:
        mov_flags = ""
    elif output.streams.video and not metadata_writer.has_cover_art:
        # Reserving space for the index at the front saves writing the file twice.
        index_bytes = _estimate_index_bytes(output, composition, cue_count)
        if index_bytes < _estimate_file_bytes(composition) / _MIN_FILE_TO_INDEX_SIZE_RATIO:
            options["moov_size"] = str(index_bytes)
            mov_flags = ""
    # Phones write tags with names like com.apple.quicktime.make, which need a keyed tag list.
    # That list cannot hold cover art.
    if not metadata_writer.has_cover_art and any("." in key for key in output.metadata):
        mov_flags += "+use_metadata_tags"
    if mov_flags:
        options["movflags"] = mov_flags
    if not container.video_codecs:
        options["brand"] = "M4A "
    return options


def _estimate_index_bytes(output: OutputContainer, composition: Composition, cue_count: int) -> int:
    """Return an upper bound for the size of the MP4 index of `output`, which has video."""
    time_map = composition.time_map
    total_sample_rate = sum(stream.cctx.rate for stream in output.streams.audio)
    audio_packet_count = int(time_map.duration * total_sample_rate / _MIN_AUDIO_PACKET_SAMPLES)
    packet_count = time_map.frame_count + audio_packet_count + _PACKETS_PER_SUBTITLE_CUE * cue_count
    track_count = len(output.streams) + _EXTRA_INDEX_TRACK_COUNT
    tags = [output.metadata, output.chapters(), *(stream.metadata for stream in output.streams)]
    return (
        packet_count * _INDEX_BYTES_PER_PACKET
        + track_count * _INDEX_BYTES_PER_TRACK
        + len(repr(tags)) * _INDEX_BYTES_PER_TAG_CHARACTER
    )


def _estimate_file_bytes(composition: Composition) -> float:
    """Return the size of the output at the bit rate of the primary media of `composition`."""
    media = composition.primary_media
    duration_s = composition.time_map.duration
    return float(media.path.stat().st_size * duration_s / max(1, media.duration_s))

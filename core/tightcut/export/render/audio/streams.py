"""Adds the audio streams of a render to its container, and encodes them."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import av
from av.container import OutputContainer

from tightcut.export.composition import Composition
from tightcut.export.render.containers import ContainerSpec
from tightcut.export.render.video_stream import TimedPacket
from tightcut.media.media_info import AudioStreamInfo
from tightcut.schema.audio_tracks import AudioTrack

_ENCODER_NAMES = {"mp3": "libmp3lame", "opus": "libopus"}
_MAX_CHANNEL_COUNTS = {"mp3": 2, "ac3": 6, "eac3": 6, "aac": 8, "flac": 8, "alac": 8}
_DEFAULT_MAX_CHANNEL_COUNT = 64
# The minimum and maximum bits per second for each channel. Between them, the source's rate is kept.
_CHANNEL_BIT_RATE_RANGES = {
    "aac": (48_000, 160_000),
    "opus": (48_000, 96_000),
    "mp3": (64_000, 160_000),
    "ac3": (96_000, 106_000),
    "eac3": (96_000, 160_000),
}
_DEFAULT_CHANNEL_BIT_RATE = 80_000  # For a source whose bit rate is unknown.
_MAX_LOSSY_BITS_PER_SAMPLE = 4
_STANDARD_LAYOUTS = {
    1: "mono",
    2: "stereo",
    3: "3.0",
    4: "quad",
    5: "5.0",
    6: "5.1",
    7: "6.1",
    8: "7.1",
}
# AAC must name its channels, and it removes all but the bass from an LFE channel.
_LAYOUTS_WITHOUT_LFE = {3: "3.0", 4: "4.0", 5: "5.0", 6: "hexagonal", 7: "7.0", 8: "octagonal"}
_CODECS_WITHOUT_UNNAMED_CHANNELS = ("ac3", "eac3", "alac")


@dataclass(frozen=True)
class OutputAudioStream:
    """An audio stream of the output container.

    Attributes:
        tracks: The composition's tracks that are summed into the stream.
        stream: The container's stream, which holds the encoder.
        layout: The channel layout of the samples that the encoder receives.
        encoder_options: The options that the encoder was created with.
    """

    tracks: Sequence[AudioTrack]
    stream: av.AudioStream
    layout: str
    encoder_options: dict[str, str]


def add_audio_streams(
    output: OutputContainer, container: ContainerSpec, composition: Composition
) -> list[OutputAudioStream]:
    """Add the audio streams of `composition` to `output`, as one if `container` holds only one."""
    if not container.supports_multiple_audio_tracks:
        tracks = [track for track in composition.audio_tracks if not track.is_duplicate]
        return [_add_stream(output, container, composition.audio_streams, tracks)]
    output_streams = []
    for index, source_format in enumerate(composition.audio_streams):
        tracks = [track for track in composition.audio_tracks if track.output_stream_index == index]
        output_streams.append(_add_stream(output, container, [source_format], tracks))
    return output_streams


def encode_audio_stream(
    output_stream: OutputAudioStream, composition: Composition, target_lufs: float | None
) -> Generator[list[TimedPacket]]:
    """Yield the packets of `output_stream` in batches, normalized to `target_lufs` if given."""
    # numpy loads here, in this stream's thread, while the video is already being processed.
    from tightcut.export.render.audio.assembly import assemble_tracks, needs_limiter
    from tightcut.export.render.audio.encoder import AudioEncoder
    from tightcut.export.render.audio.limiter import limit_peaks
    from tightcut.export.render.audio.loudness import normalize_loudness

    sample_rate = output_stream.stream.cctx.rate
    layout = output_stream.layout
    tracks = output_stream.tracks
    read_blocks = partial(
        assemble_tracks, tracks, composition.time_map.duration, sample_rate, layout
    )
    encoder = AudioEncoder(
        output_stream.stream,
        layout,
        output_stream.encoder_options,
        use_cache=target_lufs is not None,
    )
    with closing(encoder):
        if target_lufs is not None:
            blocks = normalize_loudness(read_blocks, encoder, target_lufs)
        elif needs_limiter(tracks, layout):
            blocks = limit_peaks(read_blocks(), sample_rate)
        else:
            blocks = read_blocks()
        for packets in encoder.encode_blocks(blocks):
            yield [((packet.dts or 0) / sample_rate, packet) for packet in packets]


def _add_stream(
    output: OutputContainer,
    container: ContainerSpec,
    source_formats: Sequence[AudioStreamInfo],
    tracks: Sequence[AudioTrack],
) -> OutputAudioStream:
    """Add a stream for `tracks` to `output`, as close to the widest of `source_formats` as fits."""
    source = max(source_formats, key=lambda stream: (stream.channel_count, stream.sample_rate))
    codec_name = _select_codec(source, container)
    codec = av.Codec(_ENCODER_NAMES.get(codec_name, codec_name), "w")
    sample_rate = _select_sample_rate(source, codec)
    if len(source_formats) > 1 and any(stream.has_discrete_channels for stream in source_formats):
        layout = "stereo"
    else:
        layout = _select_channel_layout(source, codec_name)
    options = {"aac_coder": "fast"} if codec_name == "aac" else {}
    if codec_name == "opus" and "channels" in layout:
        options["mapping_family"] = "255"  # Unnamed channels, which are encoded independently.

    stream = output.add_stream(codec.name, sample_rate, options, layout=layout)
    assert isinstance(stream, av.AudioStream)
    channel_count = stream.cctx.layout.nb_channels
    if codec_name in _CHANNEL_BIT_RATE_RANGES:
        channel_bit_rate = _select_channel_bit_rate(source, codec_name, sample_rate)
        stream.cctx.bit_rate = channel_count * channel_bit_rate
    elif codec_name in ("flac", "alac"):
        sample_format = "s32" if source.bit_depth > 16 else "s16"
        stream.cctx.format = f"{sample_format}p" if codec_name == "alac" else sample_format

    # Loudspeaker channels that the codec names differently keep their order, and are not remixed.
    is_relabeled = channel_count == source.channel_count and not source.has_discrete_channels
    return OutputAudioStream(tracks, stream, source.layout if is_relabeled else layout, options)


def _select_codec(source: AudioStreamInfo, container: ContainerSpec) -> str:
    """Return the codec of `source` if `container` allows it, or else one with enough channels."""
    usable_families = [
        family for family in container.audio_codecs if _can_hold_channels(family, source)
    ]
    family = source.codec.partition("_")[0]
    if family not in usable_families:
        family = usable_families[0] if usable_families else container.audio_codecs[0]
    if family != "pcm":
        return family
    sample_format = "f32" if source.codec.startswith("pcm_f") else f"s{source.bit_depth}"
    byte_order = "be" if container.muxer == "aiff" else "le"
    return f"pcm_{sample_format}{byte_order}"


def _can_hold_channels(codec_name: str, source: AudioStreamInfo) -> bool:
    return source.channel_count <= _MAX_CHANNEL_COUNTS.get(codec_name, _DEFAULT_MAX_CHANNEL_COUNT)


def _select_sample_rate(source: AudioStreamInfo, codec: av.Codec) -> int:
    """Return the lowest rate of `codec` that is at least that of `source`, or else its highest."""
    sample_rates = sorted(codec.audio_rates or [source.sample_rate])
    return next((rate for rate in sample_rates if rate >= source.sample_rate), sample_rates[-1])


def _select_channel_layout(source: AudioStreamInfo, codec_name: str) -> str:
    """Return the layout in which the codec `codec_name` best keeps the channels of `source`."""
    channel_count = source.channel_count
    if not _can_hold_channels(codec_name, source):
        return "stereo"
    standard_layout = _STANDARD_LAYOUTS.get(channel_count, "stereo")
    if source.has_discrete_channels:
        if codec_name == "aac":
            return _LAYOUTS_WITHOUT_LFE[channel_count]
        if codec_name in _CODECS_WITHOUT_UNNAMED_CHANNELS:
            return standard_layout
        return f"{channel_count} channels"
    # Many players support AAC only in the standard layouts, and Opus has no others.
    is_surround_aac = codec_name == "aac" and channel_count in (5, 6)
    if channel_count <= 2 or codec_name == "opus" or is_surround_aac:
        return standard_layout
    return source.layout


def _select_channel_bit_rate(source: AudioStreamInfo, codec_name: str, sample_rate: int) -> int:
    """Return the bit rate per channel of `source`, clamped to the range of `codec_name`."""
    min_bit_rate, max_bit_rate = _CHANNEL_BIT_RATE_RANGES[codec_name]
    source_bit_rate = source.bit_rate // source.channel_count or _DEFAULT_CHANNEL_BIT_RATE
    return min(
        max(source_bit_rate, min_bit_rate), max_bit_rate, _MAX_LOSSY_BITS_PER_SAMPLE * sample_rate
    )

"""Decodes audio into blocks of samples that follow the timestamps of their file."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import chain, zip_longest

import av
import numpy as np
from numpy.typing import NDArray

from tightcut.audio.blocks import regroup_blocks
from tightcut.errors import InvalidMediaError
from tightcut.media.concat import get_audio_streams
from tightcut.media.media_info import AudioStreamInfo, MediaInfo
from tightcut.media.probe import open_demuxer, probe_media
from tightcut.schema.footage import SourceFiles, SourcePart
from tightcut.support.durations import format_timestamp

# Audio samples from -1 to 1, of shape (channels, samples), or (samples,) for a mono signal.
Samples = NDArray[np.float32]

# The sample rate, sample format and channel layout of a frame.
_FrameFormat = tuple[int, str, str]

_BLOCK_DURATION_S = 0.5
_TIMESTAMP_TOLERANCE_S = 0.0015  # Matroska rounds timestamps to milliseconds.
_MAX_DRIFT_S = 0.005  # A smaller timestamp error is clock drift; a larger one is lost audio.
# A timestamp error is jitter unless it keeps its sign for this many further frames.
_LOOKAHEAD_FRAME_COUNT = 16
# Stretching a block is audible unless it has this many samples for each one added or removed.
_MIN_SAMPLES_PER_STRETCHED_SAMPLE = 20
# The bytes in a packet. At the default of 0.1 s, the overhead of packets is most of the decoding.
_WAV_DEMUXER_OPTIONS = {"max_size": str(2**17)}
_DOWNMIX_BLOCK_SAMPLES = 160_000
# A channel whose correlation with the loudest channel is below this has inverted polarity.
_INVERTED_CORRELATION = -0.5


def decode_audio_blocks(
    media: MediaInfo,
    stream: AudioStreamInfo,
    sample_rate: int | None = None,
    layout: str | None = None,
) -> Generator[Samples]:
    """Yield `stream` of `media` as consecutive (channels, samples) blocks from time zero.

    The blocks follow the timestamps: a late start and any gaps become silence, overlaps are
    dropped, and clock drift is resampled away. `sample_rate` (Hz) and the channel `layout`
    default to those of `stream`.

    Raises:
        InvalidMediaError: A packet in the middle of the stream cannot be decoded.
    """
    sample_rate = sample_rate or stream.sample_rate
    converter = _FormatConverter(layout or stream.layout, sample_rate)
    frames = _compute_timestamp_corrections(_decode_frames(media, stream), float(media.origin_s))
    # Rounding the running total, and not each correction, keeps errors from accumulating.
    total_correction_s = 0.0
    total_correction_count = 0
    skip_count = 0  # The samples that remain to be dropped for an overlap.
    for frame_group, correction_s in _group_contiguous_frames(frames):
        block = converter.convert_frames(frame_group)
        total_correction_s += correction_s
        # The samples to insert after the block, or to drop after it if negative.
        correction_count = round(total_correction_s * sample_rate) - total_correction_count
        total_correction_count += correction_count
        if correction_count and _can_stretch(block, correction_s, correction_count):
            block = _stretch_block(block, block.shape[1] + correction_count)
            correction_count = 0
        skipped_count = min(skip_count, block.shape[1])
        block = block[:, skipped_count:]
        skip_count -= skipped_count
        if block.size:
            yield block
        if correction_count > skip_count:
            yield from _iter_silence(correction_count - skip_count, len(block), sample_rate)
        skip_count = max(0, skip_count - correction_count)
    final_block = converter.flush()[:, skip_count:]
    if final_block.size:
        yield final_block


def decode_audio_range(
    media: MediaInfo, stream: AudioStreamInfo, start_s: float, duration_s: float, sample_rate: int
) -> Samples:
    """Return about `duration_s` seconds of `stream` of `media` from near `start_s` seconds.

    The samples have `sample_rate` (Hz). They end early where the file ends or is damaged.
    """
    converter = _FormatConverter(stream.layout, sample_rate)
    blocks = [converter.convert_frames([])]
    sample_count = 0
    with open_demuxer(media, stream.index) as container, suppress(av.FFmpegError):
        container.seek(int((media.origin_s + start_s) * av.time_base))
        for frame in container.decode(container.streams[stream.index]):
            assert isinstance(frame, av.AudioFrame)
            blocks.append(converter.convert_frames([frame]))
            sample_count += blocks[-1].shape[1]
            if sample_count >= duration_s * sample_rate:
                break
    return np.hstack(blocks)


def decode_concatenated_audio(
    source_files: SourceFiles, stream_index: int, sample_rate: int, layout: str | None = None
) -> Generator[Samples]:
    """Yield audio stream `stream_index` of `source_files`, as `decode_audio_blocks` does for one.

    Each file is trimmed or padded to end where the next starts. A file without the stream is
    silent, and so is any time before the first file. The blocks have `sample_rate` (Hz) and
    `layout`, by default the stream's own.
    """
    streams = get_audio_streams(source_files)
    if stream_index >= len(streams):
        raise InvalidMediaError(
            f"{source_files[0].path} has no audio track {stream_index + 1} to play."
        )
    layout = layout or streams[stream_index].layout
    channel_count = av.AudioLayout(layout).nb_channels
    position = round(source_files[0].timeline_start_s * sample_rate)  # In samples of the timeline.
    yield from _iter_silence(position, channel_count, sample_rate)
    for part, next_part in zip_longest(source_files, source_files[1:]):
        media = probe_media(part.path)
        stop_position = (
            round(next_part.timeline_start_s * sample_rate) if next_part else sys.maxsize
        )
        if stream_index < len(media.audio_streams):
            for block in _decode_part(part, stream_index, sample_rate, layout):
                trimmed_block = block[:, : stop_position - position]
                if trimmed_block.size:
                    position += trimmed_block.shape[1]
                    yield trimmed_block
        if next_part:
            yield from _iter_silence(stop_position - position, channel_count, sample_rate)
        position = stop_position


def downmix_to_mono(
    blocks: Iterable[Samples], advance_progress: Callable[[int], object] | None = None
) -> Iterator[Samples]:
    """Yield the mean of the channels of `blocks`, as one-dimensional blocks.

    A channel that is wired with inverted polarity is flipped, so that it does not cancel the
    others. `advance_progress` is called with the sample count of each finished block.
    """
    # The inner product of each pair of channels, over all the audio so far.
    inner_products: NDArray[np.float64] | float = 0.0
    for block in regroup_blocks(blocks, _DOWNMIX_BLOCK_SAMPLES):
        block[~np.isfinite(block)] = 0
        block_products = np.einsum("it,jt->ij", block, block)
        inner_products = np.asarray(inner_products + block_products, np.float64)
        energies = inner_products.diagonal()
        thresholds = _INVERTED_CORRELATION * np.sqrt(energies * energies.max())
        is_inverted = inner_products[energies.argmax()] < thresholds
        block[is_inverted] *= -1
        yield block.mean(axis=0) if len(block) > 1 else block[0]
        if advance_progress:
            advance_progress(block.shape[1])


def create_audio_frame(block: Samples, sample_rate: int, layout: str, pts: int) -> av.AudioFrame:
    """Return `block` as a planar float frame of `sample_rate` and `layout`, at sample `pts`."""
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block), "fltp", layout)
    frame.rate = sample_rate
    frame.pts = pts
    frame.time_base = Fraction(1, sample_rate)
    return frame


def iter_audio_frames(
    sample_blocks: Iterable[Samples], sample_rate: int, layout: str
) -> Iterator[av.AudioFrame]:
    """Yield the non-empty `sample_blocks` as consecutive frames of `sample_rate` and `layout`."""
    pts = 0
    for block in sample_blocks:
        if block.size:
            yield create_audio_frame(block, sample_rate, layout, pts)
            pts += block.shape[1]


def create_matching_audio_encoder(
    stream: av.AudioStream, options: Mapping[str, str]
) -> av.AudioCodecContext:
    """Return a new encoder with the parameters of the encoder of `stream`, and codec `options`."""
    template = stream.cctx
    encoder = av.CodecContext.create(template.codec)
    assert isinstance(encoder, av.AudioCodecContext)
    assert template.format
    encoder.rate = template.rate
    encoder.layout = template.layout
    encoder.format = template.format
    encoder.bit_rate = template.bit_rate
    encoder.options = dict(options)
    return encoder


class _FormatConverter:
    """Converts frames to one `layout` and `sample_rate`, even if their format changes midstream."""

    def __init__(self, layout: str, sample_rate: int) -> None:
        self._layout = av.AudioLayout(layout)
        self._sample_rate = sample_rate
        self._input_format: _FrameFormat | None = None
        self._resampler = av.AudioResampler()

    def convert_frames(self, frames: Sequence[av.AudioFrame]) -> Samples:
        """Return the converted samples of `frames`, which must all have the same format."""
        if not frames:
            return self._concatenate_frames([])
        output_frames = []
        input_format = _get_frame_format(frames[0])
        if input_format != self._input_format:
            output_frames = self._resampler.resample(None)  # Flushes the previous format.
            self._input_format = input_format
            self._resampler = av.AudioResampler("fltp", self._layout, self._sample_rate)
        fifo = av.AudioFifo()  # One conversion for all the frames costs less than one for each.
        for frame in frames:
            frame.pts = None
            fifo.write(frame)
        if merged_frame := fifo.read():
            output_frames += self._resampler.resample(merged_frame)
        return self._concatenate_frames(output_frames)

    def flush(self) -> Samples:
        """Return the samples that the resampler still buffers."""
        return self._concatenate_frames(self._resampler.resample(None))

    def _concatenate_frames(self, frames: Iterable[av.AudioFrame | None]) -> Samples:
        empty_block = np.zeros((self._layout.nb_channels, 0), np.float32)
        blocks = [frame.to_ndarray() for frame in frames if frame is not None]
        return np.concatenate([empty_block, *blocks], axis=1, dtype=np.float32)


def _decode_part(
    part: SourcePart, stream_index: int, sample_rate: int, layout: str
) -> Iterator[Samples]:
    """Yield audio stream `stream_index` of `part` at `sample_rate` and in `layout`.

    The ignored channels of `part` are silent. In stereo, the other channel plays on both sides.
    """
    media = probe_media(part.path)
    stream = media.audio_streams[stream_index]
    is_ignored = np.array(
        [(stream_index, index) in part.ignored_channels for index in range(stream.channel_count)]
    )
    if not is_ignored.any():
        yield from decode_audio_blocks(media, stream, sample_rate, layout)
        return
    converter = _FormatConverter(layout, sample_rate)
    for block in decode_audio_blocks(media, stream, sample_rate):
        block[is_ignored] = block[~is_ignored].sum(axis=0) if len(block) == 2 else 0
        yield converter.convert_frames([create_audio_frame(block, sample_rate, stream.layout, 0)])


def _decode_frames(media: MediaInfo, stream: AudioStreamInfo) -> Iterator[av.AudioFrame]:
    """Yield the frames of `stream`, and raise InvalidMediaError at damage between two of them.

    Undecodable packets before the first frame and after the last are skipped. They are tags, or
    packets that a capture split.
    """
    options = _WAV_DEMUXER_OPTIONS if media.container_format == "wav" else None
    with open_demuxer(media, stream.index, options) as container:
        has_started = False
        is_damaged = False
        for packet in container.demux(container.streams[stream.index]):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                is_damaged = has_started
                continue
            for frame in frames:
                assert isinstance(frame, av.AudioFrame)
                # The empty packet at the end only flushes frames from before the damage.
                if is_damaged and packet.size:
                    raise _create_damage_error(media, frame)
                has_started = True
                yield frame


def _create_damage_error(media: MediaInfo, frame: av.AudioFrame) -> InvalidMediaError:
    """Return the error for damaged audio just before `frame` of `media`."""
    time_s = max(0, (frame.time or 0) - float(media.origin_s))
    return InvalidMediaError(
        f"The audio of {media.path} is damaged near {format_timestamp(time_s)}.",
        hint=f'Copy it again, or repair it with: ffmpeg -i "{media.path.name}" -c:v copy '
        f'-af aresample=async=1 "repaired{media.path.suffix}"',
    )


def _compute_timestamp_corrections(
    frames: Iterable[av.AudioFrame], origin_s: float
) -> Iterator[tuple[float, av.AudioFrame]]:
    """Yield each of `frames` with the seconds to insert before it, so that it plays on time.

    A negative correction removes audio. `origin_s` is the timestamp of the file's time zero.
    """
    # Each frame, with the amount by which its timestamp exceeds the duration of the earlier frames.
    lookahead: deque[tuple[float, av.AudioFrame]] = deque()
    expected_time_s = origin_s
    delay_s = 0.0
    total_correction_s = 0.0
    is_first_frame = True
    # Each trailing None releases one of the frames that are still buffered.
    for frame in chain(frames, [None] * _LOOKAHEAD_FRAME_COUNT):
        if frame is not None:
            if frame.time is not None:
                delay_s = frame.time - expected_time_s
            expected_time_s += frame.samples / frame.rate
            lookahead.append((delay_s, frame))
            if len(lookahead) <= _LOOKAHEAD_FRAME_COUNT:
                continue
        elif not lookahead:
            break
        error_s = lookahead[0][0] - total_correction_s
        if is_first_frame:
            correction_s = error_s
        elif abs(error_s) <= _TIMESTAMP_TOLERANCE_S:
            correction_s = 0
        else:
            correction_s = _find_persistent_error(
                [frame_delay_s - total_correction_s for frame_delay_s, _ in lookahead]
            )
        total_correction_s += correction_s
        is_first_frame = False
        yield correction_s, lookahead.popleft()[1]


def _find_persistent_error(errors_s: Sequence[float]) -> float:
    """Return the part of the first timestamp error that all `errors_s` share, or 0 for jitter."""
    common_error_s = min(errors_s) if errors_s[0] > 0 else max(errors_s)
    changes_sign = min(errors_s) * max(errors_s) < 0
    if changes_sign or abs(common_error_s) <= _TIMESTAMP_TOLERANCE_S:
        return 0
    return common_error_s


def _group_contiguous_frames(
    corrected_frames: Iterable[tuple[float, av.AudioFrame]],
) -> Iterator[tuple[list[av.AudioFrame], float]]:
    """Yield groups of contiguous frames of one format, each with the correction that follows it.

    `corrected_frames` pairs each frame with the correction before it, in seconds. A group lasts
    up to about _BLOCK_DURATION_S, and the first group is empty.
    """
    group: list[av.AudioFrame] = []
    group_format: _FrameFormat | None = None
    sample_count = 0
    for correction_s, frame in corrected_frames:
        frame_format = _get_frame_format(frame)
        is_group_full = sample_count >= _BLOCK_DURATION_S * frame.rate
        if correction_s or is_group_full or frame_format != group_format:
            yield group, correction_s
            group = []
            group_format = frame_format
            sample_count = 0
        group.append(frame)
        sample_count += frame.samples
    yield group, 0


def _get_frame_format(frame: av.AudioFrame) -> _FrameFormat:
    return frame.rate, frame.format.name, frame.layout.name


def _can_stretch(block: Samples, correction_s: float, correction_count: int) -> bool:
    """Return whether a correction is clock drift that stretching `block` can absorb inaudibly."""
    is_drift = abs(correction_s) < _MAX_DRIFT_S
    return is_drift and block.shape[1] > _MIN_SAMPLES_PER_STRETCHED_SAMPLE * abs(correction_count)


def _stretch_block(block: Samples, sample_count: int) -> Samples:
    """Return `block` resampled to `sample_count` samples by linear interpolation."""
    input_positions = np.arange(block.shape[1])
    output_positions = np.linspace(0, input_positions[-1], sample_count)
    channels = [np.interp(output_positions, input_positions, channel) for channel in block]
    return np.array(channels, np.float32)


def _iter_silence(sample_count: int, channel_count: int, sample_rate: int) -> Iterator[Samples]:
    """Yield `sample_count` samples of silence, in blocks of at most one second."""
    for remaining_count in range(sample_count, 0, -sample_rate):
        yield np.zeros((channel_count, min(remaining_count, sample_rate)), np.float32)

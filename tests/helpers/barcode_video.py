"""Videos whose frames show their own index as a barcode, and an oracle for renders of them.

Each audio track is seeded noise, so cross-correlation locates any part of it. The oracle reads
files with PyAV alone, and has no code in common with the renderer.
"""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np

from helpers.common import get_play_order_index, invoke_ffmpeg
from tightcut.export.render import renderer
from tightcut.export.writers import export_outputs
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Cut, Plan
from tightcut.schema.settings import OutputSettings

WIDTH_PX = 128
HEIGHT_PX = 72
BARCODE_BIT_COUNT = 16
ANALYSIS_SAMPLE_RATE_HZ = 8000
H264_OPTIONS = "-c:v libx264 -preset veryfast -g 15 -sc_threshold 0 -pix_fmt yuv420p"
DEFAULT_CUTS = ((0, 0.21), (0.93, 1.18), (1.31, 1.42), (2.77, 3.05), (3.81, 99))

_BARCODE_HEIGHT_PX = 16
_BARCODE_ZERO_LEVEL = 30
_BARCODE_ONE_LEVEL = 230
_BARCODE_THRESHOLD_LEVEL = 128
_BACKGROUND_BLOCK_SIZE_PX = 8

_TIME_TOLERANCE_S = 1e-6
_FRAME_DURATION_TOLERANCE_S = 0.0021  # Matroska rounds timestamps to milliseconds.
_MAX_MEAN_PIXEL_ERROR = 6

_MAX_LAG_SAMPLES = ANALYSIS_SAMPLE_RATE_HZ // 10
_MIN_CORRELATION = 0.6
_PROBE_DURATION_S = 0.02
_PROBE_START_MARGIN_S = 0.008  # It skips the fade after an edit point.
_PROBE_END_MARGIN_S = 0.04
_SILENCE_WINDOW_SAMPLES = 80


@dataclass
class RenderAccuracy:
    """The measurements of `assert_frame_accurate`.

    Attributes:
        copied_frame_ratio: The ratio of frames whose pixels exactly equal the source's.
        max_offset_ms: The largest offset between the audio and the video.
    """

    copied_frame_ratio: float
    max_offset_ms: float


def create_barcode_video(
    path,
    options=H264_OPTIONS,
    duration_s=4,
    frame_rate="30",
    audio_track_count=1,
    audio_input_options="",
):
    """Write a video with a barcode above a scrolling background to `path`, and return `path`.

    `options` are ffmpeg's output options, and `audio_input_options` precede each audio input.
    """
    frame_count = round(duration_s * Fraction(frame_rate))
    raw_path = path.with_name(f"{path.name}.gray")
    _draw_frames(frame_count).tofile(raw_path)

    arguments = build_raw_input_arguments(raw_path, (WIDTH_PX, HEIGHT_PX), frame_rate)
    for track_index in range(audio_track_count):
        noise = f"anoisesrc=a=0.5:d={duration_s}:seed={track_index + 1},lowpass=3000,highpass=200"
        arguments += [*audio_input_options.split(), "-f", "lavfi", "-i", noise]
    for input_index in range(1 + audio_track_count):
        arguments += ["-map", input_index]
    invoke_ffmpeg(*arguments, "-aac_coder", "fast", *options.split(), path)
    raw_path.unlink()
    return path


def draw_barcode_rows(frame_numbers, width_px):
    """Return a row of `width_px` gray pixels for each of `frame_numbers`, lowest bit first."""
    bits = (np.asarray(frame_numbers)[:, None] >> np.arange(BARCODE_BIT_COUNT)) & 1
    levels = np.where(bits, _BARCODE_ONE_LEVEL, _BARCODE_ZERO_LEVEL).astype(np.uint8)
    return np.repeat(levels, width_px // BARCODE_BIT_COUNT, axis=1)


def read_barcode(frame):
    """Return the number that the gray `frame` shows."""
    bar_width_px = frame.shape[1] // BARCODE_BIT_COUNT
    bar_levels = frame[_BARCODE_HEIGHT_PX // 2, bar_width_px // 2 :: bar_width_px]
    bits = bar_levels[:BARCODE_BIT_COUNT] > _BARCODE_THRESHOLD_LEVEL
    return int(bits @ (1 << np.arange(BARCODE_BIT_COUNT)))


def build_raw_input_arguments(raw_path, size, frame_rate):
    """Return ffmpeg's arguments to read gray frames of `size` (width, height) from `raw_path`."""
    width_px, height_px = size
    format_options = f"-f rawvideo -pix_fmt gray -s {width_px}x{height_px} -r {frame_rate}"
    return [*format_options.split(), "-i", raw_path]


def render_with_cuts(
    source_path, output_name, cuts=DEFAULT_CUTS, words=(), play_order=(), **options
):
    """Render `source_path` without `cuts`, pairs of times in seconds, and return the output path.

    A relative `output_name` is placed beside the source. `options` are fields of OutputSettings.
    """
    output_path = source_path.parent / output_name
    plan = Plan(
        footage=Footage.from_path(source_path),
        cuts=tuple(Cut(start_s, end_s) for start_s, end_s in cuts),
        words=words,
        play_order=play_order,
    )
    settings = OutputSettings(force=True, **options)
    renderer.validate_render_settings(plan.footage, output_path, settings)
    export_outputs(plan, [output_path], settings)
    return output_path


def decode_gray_frames(path):
    """Return the time in seconds of each frame of `path`, and its gray pixels."""
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
        assert not any(frame.is_corrupt for frame in frames)
        if container.format.name == "avi":
            # AVI has only decoding timestamps, which are in order but belong to no frame.
            container.seek(0)
            packets = (packet for packet in container.demux(video=0) if packet.size)
            times_s = [float(packet.dts * packet.time_base) for packet in packets]
        else:
            times_s = [frame.time for frame in frames]
        return np.array(times_s), [frame.to_ndarray(format="gray") for frame in frames]


def decode_audio_tracks(path, origin_s=None, sample_rate=ANALYSIS_SAMPLE_RATE_HZ):
    """Return the mono samples of each audio track of `path`, at `sample_rate` Hz.

    Each track is padded or trimmed to start at the timestamp `origin_s`, if that is given. Gaps
    between its timestamps are ignored, as in most players.
    """
    with av.open(str(path)) as container:
        track_count = len(container.streams.audio)
    return [_decode_audio_track(path, index, origin_s, sample_rate) for index in range(track_count)]


def measure_audio_offset_ms(
    source_samples, source_start_s, output_samples, output_start_s, duration_s
):
    """Return how many milliseconds after `output_start_s` the output plays a part of the source.

    That part is the `duration_s` seconds from `source_start_s`. Both arrays have the sample rate
    ANALYSIS_SAMPLE_RATE_HZ. Fail if the output does not have the part near that time.
    """
    template = source_samples[_to_sample_index(source_start_s) :][: _to_sample_index(duration_s)]
    padded_output = np.pad(output_samples, _MAX_LAG_SAMPLES)
    window_length = len(template) + 2 * _MAX_LAG_SAMPLES
    window = padded_output[_to_sample_index(output_start_s) :][:window_length]
    energies = np.convolve(window**2, np.ones(len(template)), "valid") + 1e-9
    correlations = np.correlate(window, template) / np.sqrt(energies * (template @ template))
    assert correlations.max() > _MIN_CORRELATION, (
        f"the audio from {source_start_s:.3f} s is not near {output_start_s:.3f} s"
    )
    return (correlations.argmax() - _MAX_LAG_SAMPLES) * 1000 / ANALYSIS_SAMPLE_RATE_HZ


def assert_frame_accurate(source_path, output_path, cuts=DEFAULT_CUTS, limit_ms=2, play_order=()):
    """Assert that `output_path` is `source_path` without `cuts`, and return a RenderAccuracy.

    The output must have exactly the kept frames, in `play_order` and with their own durations.
    Its audio must be within `limit_ms` milliseconds of them.
    """
    source_times_s, source_frames = decode_gray_frames(source_path)
    output_times_s, output_frames = decode_gray_frames(output_path)
    source_starts_s = source_times_s - source_times_s[0]
    kept_indices = _find_kept_frames(source_starts_s, cuts, play_order)
    expected_frames = [source_frames[index] for index in kept_indices]

    assert list(map(read_barcode, output_frames)) == list(map(read_barcode, expected_frames))
    pixel_errors = [
        np.abs(frame.astype(int) - expected_frame).mean()
        for frame, expected_frame in zip(output_frames, expected_frames, strict=True)
    ]
    assert max(pixel_errors) < _MAX_MEAN_PIXEL_ERROR

    source_end_s = 2 * source_times_s[-1] - source_times_s[-2]
    expected_durations_s = np.diff(source_times_s, append=source_end_s)[kept_indices[:-1]]
    np.testing.assert_allclose(
        np.diff(output_times_s), expected_durations_s, atol=_FRAME_DURATION_TOLERANCE_S
    )

    output_starts_s = output_times_s - output_times_s[0]
    probe_times_s = _select_probe_times(kept_indices, source_starts_s, output_starts_s)
    source_tracks = decode_audio_tracks(source_path, source_times_s[0])
    output_tracks = decode_audio_tracks(output_path, output_times_s[0])
    max_offset_ms = 0
    for source_samples, output_samples in zip(source_tracks, output_tracks, strict=True):
        offsets_ms = _measure_probe_offsets_ms(source_samples, output_samples, probe_times_s)
        assert offsets_ms, "the source has no audio at any probe"
        max_offset_ms = max(max_offset_ms, *offsets_ms)
    assert max_offset_ms <= limit_ms
    return RenderAccuracy(np.mean(np.array(pixel_errors) == 0), max_offset_ms)


def _draw_frames(frame_count):
    """Return `frame_count` gray frames, whose background moves by one pixel in each frame."""
    block_size = _BACKGROUND_BLOCK_SIZE_PX
    grid_shape = (HEIGHT_PX // block_size, WIDTH_PX // block_size)
    block_levels = np.random.default_rng(0).integers(60, 190, grid_shape, np.uint8)
    background = np.kron(block_levels, np.ones((block_size, block_size), np.uint8))
    frames = np.empty((frame_count, HEIGHT_PX, WIDTH_PX), np.uint8)
    for frame_index in range(frame_count):
        frames[frame_index] = np.roll(background, frame_index, axis=1)
    frames[:, :_BARCODE_HEIGHT_PX] = draw_barcode_rows(np.arange(frame_count), WIDTH_PX)[:, None]
    return frames


def _decode_audio_track(path, track_index, origin_s, sample_rate):
    """Return the item at `track_index` of the result of `decode_audio_tracks`."""
    with av.open(str(path)) as container:
        frames = list(container.decode(audio=track_index))
    resampler = av.AudioResampler("flt", "mono", sample_rate)
    blocks = []
    for frame in [*frames, None]:
        blocks += [resampled.to_ndarray()[0] for resampled in resampler.resample(frame)]

    # A muxer may lengthen the first frame, which is the encoder's priming, so use the second.
    start_s = frames[1].time - frames[0].samples / frames[0].rate
    delay_samples = 0 if origin_s is None else round((start_s - origin_s) * sample_rate)
    padding = np.zeros(max(0, delay_samples))
    return np.concatenate([padding, *blocks])[max(0, -delay_samples) :]


def _find_kept_frames(frame_starts_s, cuts, play_order):
    """Return the indices of the `frame_starts_s` that lie outside `cuts`, in `play_order`."""
    kept_indices = [
        index
        for index, time_s in enumerate(frame_starts_s)
        if not any(start_s <= time_s + _TIME_TOLERANCE_S < end_s for start_s, end_s in cuts)
    ]
    kept_indices.sort(key=lambda index: get_play_order_index(frame_starts_s[index], play_order))
    return kept_indices


def _select_probe_times(kept_indices, source_starts_s, output_starts_s):
    """Return pairs of a source time and an output time, near both ends of each kept segment."""
    join_indices = np.flatnonzero(np.diff(kept_indices) != 1) + 1
    probe_times_s = []
    for start_index, stop_index in pairwise([0, *join_indices, len(kept_indices)]):
        source_start_s = source_starts_s[kept_indices[start_index]]
        duration_s = source_starts_s[kept_indices[stop_index - 1]] - source_start_s
        last_offset_s = max(_PROBE_START_MARGIN_S, duration_s - _PROBE_END_MARGIN_S)
        for offset_s in {_PROBE_START_MARGIN_S, last_offset_s}:
            output_time_s = output_starts_s[start_index] + offset_s
            probe_times_s.append((source_start_s + offset_s, output_time_s))
    return probe_times_s


def _measure_probe_offsets_ms(source_samples, output_samples, probe_times_s):
    """Return the absolute offset at each of `probe_times_s` at which the source has audio."""
    offsets_ms = []
    for source_time_s, output_time_s in probe_times_s:
        window = source_samples[_to_sample_index(source_time_s) :][:_SILENCE_WINDOW_SAMPLES]
        # A track that starts late is padded with zeros, and one that ends early has no samples.
        if len(window) == 0 or not window.all():
            continue
        offset_ms = measure_audio_offset_ms(
            source_samples, source_time_s, output_samples, output_time_s, _PROBE_DURATION_S
        )
        offsets_ms.append(abs(offset_ms))
    return offsets_ms


def _to_sample_index(time_s):
    return round(time_s * ANALYSIS_SAMPLE_RATE_HZ)

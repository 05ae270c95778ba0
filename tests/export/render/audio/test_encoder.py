"""Audio that is encoded in parallel chunks is as accurate as audio from one encoder."""

import ctypes
import ctypes.util
from itertools import cycle

import av
import numpy as np
import pytest

from helpers.barcode_video import decode_audio_tracks, render_with_cuts
from helpers.lavfi import write_lavfi_file
from tightcut.export.render.audio import encoder
from tightcut.export.render.audio.chunked_encoder import prepare_mp3_splice

EDGE_SAMPLES = 4096
MP3_FRAME_SAMPLES = 1152
MP3_SAMPLE_RATES_HZ = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)
MP3_STRIDE_SAMPLES = 49 * MP3_FRAME_SAMPLES
MP3_SAMPLE_COUNT = 3 * MP3_STRIDE_SAMPLES + 30_001  # Four chunks.
MPG123_NEW_FORMAT_STATUS = -11


def set_chunk_format(monkeypatch, encoder_name, **fields):
    """Replace `fields` of the ChunkFormat of `encoder_name`."""
    chunk_format = encoder._CHUNK_FORMATS[encoder_name]._replace(**fields)
    monkeypatch.setitem(encoder._CHUNK_FORMATS, encoder_name, chunk_format)


def measure_max_error(source_path, output_name):
    """Render `source_path` uncut, and return the largest sample error away from its ends."""
    output_path = render_with_cuts(source_path, output_name, [])
    (source,) = decode_audio_tracks(source_path, sample_rate=48000)
    (output,) = decode_audio_tracks(output_path, sample_rate=48000)
    return np.abs(output[: len(source)] - source)[EDGE_SAMPLES:-EDGE_SAMPLES].max()


@pytest.mark.parametrize(
    "expression",
    [
        pytest.param("sin(2000*t)", id="steady"),
        pytest.param("sin(2000*t)*exp(-90*mod(t\\,0.107))", id="transients"),
    ],
)
def test_aac_in_short_chunks_has_no_error_at_chunk_boundaries(tmp_path, monkeypatch, expression):
    source_path = write_lavfi_file(tmp_path / "in.wav", f"aevalsrc=0.5*{expression}:s=48000:d=4")
    single_chunk_error = measure_max_error(source_path, "single.m4a")
    set_chunk_format(monkeypatch, "aac", stride_samples=15 * 1024)

    chunked_error = measure_max_error(source_path, "chunked.m4a")

    assert chunked_error < 1.5 * single_chunk_error + 0.002


def write_percussive_file(path, sample_rate, *options, sample_count=MP3_SAMPLE_COUNT):
    """Write a tone with bursts, which make LAME change its windows and use its bit reservoir."""
    left = "0.1*sin(n/9)+0.4*(random(0)-0.5)*exp(-mod(n\\,5003)/200)"
    right = "0.1*sin(n/7)+0.4*(random(1)-0.5)*exp(-mod(n\\,7919)/900)"
    graph = f"aevalsrc={left}|{right}:s={sample_rate},atrim=end_sample={sample_count}"
    return write_lavfi_file(path, graph, *options)


def decode_with_ffmpeg(path):
    """Return the interleaved samples of `path`, and raise an error if its data is invalid."""
    with av.open(str(path)) as container:
        container.streams.audio[0].cctx.options = {"err_detect": "explode+bitstream+buffer"}
        frames = container.decode(audio=0)
        converter = av.AudioResampler("flt")
        blocks = [block for frame in frames for block in converter.resample(frame)]
    return np.concatenate([block.to_ndarray()[0] for block in blocks])


def decode_with_mpg123(path):
    """Return the interleaved samples of the MP3 file `path`, or skip the test."""
    library_name = ctypes.util.find_library("mpg123")
    if library_name is None:
        pytest.skip("needs libmpg123")
    library = ctypes.CDLL(library_name)
    library.mpg123_new.restype = ctypes.c_void_p
    handle = ctypes.c_void_p(library.mpg123_new(None, None))
    assert library.mpg123_open(handle, bytes(path)) == 0
    samples = np.zeros(4 * MP3_SAMPLE_COUNT, np.int16)
    byte_count = ctypes.c_size_t()
    arguments = (samples.ctypes, ctypes.c_size_t(samples.nbytes), ctypes.byref(byte_count))
    while library.mpg123_read(handle, *arguments) == MPG123_NEW_FORMAT_STATUS:
        pass
    library.mpg123_delete(handle)
    return samples[: byte_count.value // samples.itemsize] / 2**15


def measure_frame_errors(samples, source):
    """Return the RMS difference between `samples` and `source` in each MP3 frame's length."""
    assert len(samples) == len(source)
    frame_starts = np.arange(0, len(source), MP3_FRAME_SAMPLES)
    return np.sqrt(np.add.reduceat((samples - source) ** 2, frame_starts) / MP3_FRAME_SAMPLES)


def assert_chunked_mp3_matches_single(source_path, monkeypatch, decode, **chunk_fields):
    """Render `source_path` as one chunk and as several, and compare what `decode` returns."""
    single_path = render_with_cuts(source_path, "single.mp3", [])
    set_chunk_format(monkeypatch, "libmp3lame", stride_samples=MP3_STRIDE_SAMPLES, **chunk_fields)
    chunked_path = render_with_cuts(source_path, "chunked.mp3", [])

    source = decode_with_ffmpeg(source_path)
    single_errors = measure_frame_errors(decode(single_path), source)
    chunked_errors = measure_frame_errors(decode(chunked_path), source)
    assert chunked_path.stat().st_size == single_path.stat().st_size
    assert chunked_errors.mean() < 1.05 * single_errors.mean()
    assert np.all(chunked_errors < 1.5 * single_errors + 0.2 * single_errors.mean())


@pytest.mark.parametrize("decode", [decode_with_ffmpeg, decode_with_mpg123])
def test_mp3_in_short_chunks_has_every_sample_and_no_error_at_splices(
    tmp_path, monkeypatch, decode
):
    source_path = write_percussive_file(tmp_path / "in.wav", 44100)

    assert_chunked_mp3_matches_single(source_path, monkeypatch, decode)


@pytest.mark.slow
@pytest.mark.parametrize("channel_count", [1, 2])
@pytest.mark.parametrize("sample_rate", MP3_SAMPLE_RATES_HZ)
@pytest.mark.parametrize("source_name", ["high-bit-rate.wav", "unknown-bit-rate.flac"])
def test_mp3_in_short_chunks_is_accurate_in_every_format(
    tmp_path, monkeypatch, source_name, sample_rate, channel_count
):
    source_path = write_percussive_file(tmp_path / source_name, sample_rate, "-ac", channel_count)

    assert_chunked_mp3_matches_single(source_path, monkeypatch, decode_with_ffmpeg)


@pytest.mark.slow
@pytest.mark.parametrize("splice_results", [(False,), (False, True), (True, False, False)], ids=str)
def test_mp3_encoder_continues_through_overlap_without_splice(
    tmp_path, monkeypatch, splice_results
):
    source_path = write_percussive_file(tmp_path / "in.wav", 44100, "-ac", 1)
    can_splice_cycle = cycle(splice_results)

    def prepare_some_splices(*overlaps):
        return prepare_mp3_splice(*overlaps) if next(can_splice_cycle) else None

    assert_chunked_mp3_matches_single(
        source_path, monkeypatch, decode_with_ffmpeg, prepare_splice=prepare_some_splices
    )


@pytest.mark.slow
@pytest.mark.parametrize("extra_count", [-1, 0, 1, 46, 47, 48, 1151])
def test_mp3_that_ends_near_end_of_chunk_has_every_sample(tmp_path, monkeypatch, extra_count):
    sample_count = MP3_STRIDE_SAMPLES + encoder._CHUNK_FORMATS["libmp3lame"].overlap_samples
    source_path = write_percussive_file(
        tmp_path / "in.wav", 48000, "-ac", 1, sample_count=sample_count + extra_count
    )

    assert_chunked_mp3_matches_single(source_path, monkeypatch, decode_with_ffmpeg)


@pytest.mark.slow
def test_mp3_with_loudness_is_same_with_and_without_chunk_cache(tmp_path, monkeypatch):
    source_path = write_percussive_file(tmp_path / "in.wav", 44100)
    set_chunk_format(monkeypatch, "libmp3lame", stride_samples=MP3_STRIDE_SAMPLES)
    cached_path = render_with_cuts(source_path, "cached.mp3", [], loudness=-14)
    monkeypatch.setattr(encoder, "ChunkCache", lambda: None)

    uncached_path = render_with_cuts(source_path, "uncached.mp3", [], loudness=-14)

    assert cached_path.read_bytes() == uncached_path.read_bytes()

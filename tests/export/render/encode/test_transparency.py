"""A render keeps transparency where its format can, and otherwise draws it over black."""

import av
import pytest

import tightcut as api
from helpers.lavfi import write_lavfi_file
from helpers.tagged_media import render_with_notes
from tightcut.media.concat import concatenate_files
from tightcut.media.probe import probe_media
from tightcut.schema.plan import Plan

CUTS = [(0.2, 0.4)]
# White, of which the left half has the opacity `alpha`.
FILTER_GRAPH = (
    "color=white:s=64x32:d=1:r=10,format=rgba,geq=r=255:g=255:b=255:a='if(lt(X,32),{},255)'"
)
SOURCE_OPTIONS = {
    "vp9.webm": "-c:v libvpx-vp9 -pix_fmt yuva420p -g 3",
    "vp8.webm": "-c:v libvpx -pix_fmt yuva420p -auto-alt-ref 0",
    "intra.webm": "-c:v libvpx-vp9 -pix_fmt yuva420p -g 1",
    "prores.mov": "-c:v prores_ks -pix_fmt yuva444p10le",
    "animation.mov": "-c:v qtrle",
}


def write_source(directory, name, alpha=0):
    """Write the source `name` of SOURCE_OPTIONS, whose left half has the opacity `alpha`."""
    options = SOURCE_OPTIONS[name].split()
    return write_lavfi_file(directory / name, FILTER_GRAPH.format(alpha), *options)


def read_edge_pixels(path):
    """Return the distinct red and alpha values at the left and right edges, as 0 or 1."""
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        decoder = stream.cctx
        if "alpha_mode" in map(str.lower, stream.metadata):
            decoder = av.CodecContext.create("libvpx-vp9", "r")
        frames = [frame for packet in container.demux(stream) for frame in decoder.decode(packet)]
    rows = [frame.to_ndarray(format="rgba")[16] / 255 for frame in frames]
    return {tuple(round(float(row[x, i]), 1) for x in (2, -2) for i in (0, 3)) for row in rows}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "suffix", "options"),
    [
        ("vp9.webm", ".webm", {}),
        ("vp9.webm", ".mkv", {"play_order": (0.6, 0)}),
        ("vp9.webm", ".mov", {"punch_in": True}),
        ("vp8.webm", ".webm", {}),
        ("intra.webm", ".mkv", {}),
        ("prores.mov", ".webm", {}),
        ("prores.mov", ".mov", {"reencode": True}),
        ("animation.mov", ".mov", {}),
    ],
)
def test_render_keeps_transparency(tmp_path, name, suffix, options):
    source_path = write_source(tmp_path, name)

    output_path, notes = render_with_notes(source_path, f"out{suffix}", CUTS, **options)

    assert {pixels[1:] for pixels in read_edge_pixels(output_path)} == {(0, 1, 1)}
    assert "transparent" not in notes


@pytest.mark.parametrize(
    ("name", "suffix", "options"),
    [
        ("vp9.webm", ".mp4", {}),
        ("intra.webm", ".mp4", {"play_order": (0.6, 0)}),
        ("prores.mov", ".mp4", {}),
        ("animation.mov", ".mov", {"codec": "h264"}),
    ],
)
def test_render_without_alpha_draws_over_black_and_says_so(tmp_path, name, suffix, options):
    source_path = write_source(tmp_path, name)

    output_path, notes = render_with_notes(source_path, f"out{suffix}", CUTS, **options)

    assert read_edge_pixels(output_path) == {(0, 1, 1, 1)}
    assert f"The transparent parts are black in out{suffix}." in notes


@pytest.mark.slow
def test_render_of_transparent_video_after_opaque_one_hides_its_background(tmp_path):
    opaque_path = write_lavfi_file(tmp_path / "a.mkv", "color=black:s=64x32:d=1:r=10")
    footage = concatenate_files([opaque_path, write_source(tmp_path, "vp9.webm")])

    api.save(Plan(footage=footage), tmp_path / "out.mp4")

    assert {pixels[0] for pixels in read_edge_pixels(tmp_path / "out.mp4")} == {0}


def test_render_of_opaque_alpha_channel_uses_default_codec(tmp_path):
    source_path = write_source(tmp_path, "animation.mov", alpha=255)

    output_path, notes = render_with_notes(source_path, "out.mov", CUTS)

    assert probe_media(output_path).video.codec == "h264"
    assert "transparent" not in notes


def test_probe_of_webm_with_only_alpha_tag_finds_no_alpha(tmp_path):
    options = ["-pix_fmt", "yuv420p", "-metadata:s:v", "alpha_mode=1"]
    path = write_lavfi_file(tmp_path / "browser.webm", "color=s=64x32:d=0.2", *options)
    assert not probe_media(path).video.has_alpha

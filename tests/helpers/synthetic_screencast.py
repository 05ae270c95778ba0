"""Synthetic screen recordings, drawn frame by frame.

An image is a two-dimensional array of 8-bit gray levels. Positions and sizes are in pixels.
"""

from fractions import Fraction
from functools import cache

import av
import numpy as np

WIDTH_PX = 640
HEIGHT_PX = 360
FRAME_RATE_FPS = 8
DURATION_S = 12
BACKGROUND_LUMA = 30
TEXT_LUMA = 210
CHARACTER_ADVANCE_PX = 7
_GLYPH_HEIGHT_PX = 9
_GLYPH_WIDTH_PX = 5
_GLYPH_COVERAGE = 0.4
_LINE_COUNT = 12
_LINE_HEIGHT_PX = 14
_MARGIN_PX = 10
_CARET_PERIOD_S = 1.06
_TIME_BASE = Fraction(1, 1000)


@cache
def generate_glyph(character):
    """Return the mask of the pixels of `character`: a fixed random pattern, or none for a space."""
    shape = (_GLYPH_HEIGHT_PX, _GLYPH_WIDTH_PX)
    if character == " ":
        return np.zeros(shape, bool)
    return np.random.default_rng(ord(character)).random(shape) < _GLYPH_COVERAGE


def draw_text(image, text, x, y, luma=TEXT_LUMA):
    """Draw `text` into `image` with its top left corner at (`x`, `y`), and return `image`."""
    for index, character in enumerate(text):
        left = x + CHARACTER_ADVANCE_PX * index
        glyph_area = image[y : y + _GLYPH_HEIGHT_PX, left : left + _GLYPH_WIDTH_PX]
        glyph_area[generate_glyph(character)] = luma
    return image


def draw_text_page(width=WIDTH_PX, height=HEIGHT_PX):
    """Return a new image of `width` by `height` pixels, with lines of text at its top left."""
    image = np.full((height, width), BACKGROUND_LUMA, np.uint8)
    for line_index in range(_LINE_COUNT):
        text = f"{line_index} the quick brown fox jumps over a dog"[line_index % 3 :]
        draw_text(image, text, _MARGIN_PX, _MARGIN_PX + _LINE_HEIGHT_PX * line_index)
    return image


def draw_caret(image, time_s, x, y, width):
    """Invert a caret of `width` at (`x`, `y`) in `image` if it is on at `time_s`, and return it."""
    if time_s % _CARET_PERIOD_S < _CARET_PERIOD_S / 2:
        caret_area = image[y - 1 : y + _GLYPH_HEIGHT_PX + 1, x : x + width]
        caret_area[:] = BACKGROUND_LUMA + TEXT_LUMA - caret_area
    return image


def draw_presenter(image, time_s, x=540, y=290, radius=50):
    """Return a copy of `image` with a textured oval of `radius`, which sways around (`x`, `y`)."""
    rows, columns = np.ogrid[: image.shape[0], : image.shape[1]]
    u = (columns - x) / radius - 0.25 * np.sin(1.7 * time_s) - 0.1 * np.sin(4.1 * time_s)
    v = (rows - y) / radius - 0.12 * np.sin(2.9 * time_s)
    texture = 140 + 50 * np.sin(9 * u) * np.cos(7 * v)
    return np.where(u**2 + v**2 / 1.5 < 1, texture, image).astype(np.uint8)


def write_screencast(path, draw_frame, times_s=None, pixel_format="yuv420p", **encoder_options):
    """Encode the image `draw_frame(time_s)` for each of `times_s` to `path`, and return `path`.

    By default, the frames cover DURATION_S seconds at FRAME_RATE_FPS.
    """
    if times_s is None:
        times_s = np.arange(0, DURATION_S, 1 / FRAME_RATE_FPS)
    with av.open(str(path), "w") as container:
        options = {"preset": "ultrafast", **encoder_options}
        stream = container.add_stream("libx264", FRAME_RATE_FPS, options)
        stream.cctx.height, stream.cctx.width = draw_frame(0).shape
        stream.cctx.pix_fmt = pixel_format
        stream.cctx.time_base = _TIME_BASE
        for time_s in times_s:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(draw_frame(time_s)), "gray")
            frame.pts = round(time_s * _TIME_BASE.denominator)
            frame.time_base = _TIME_BASE
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path

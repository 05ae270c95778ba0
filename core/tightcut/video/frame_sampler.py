"""Sampling of a video a few times a second, as a grid of cells with measures of their change.

A cell is a square of pixels about the size of a character of text. A level is an 8-bit gray value.
A difference between two samples is that of the gray values or of the cell's chroma, if larger.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from tightcut.media.concat import get_file_frame_times
from tightcut.media.media_info import MediaInfo
from tightcut.media.probe import open_container

# These are indexed by the row and the column of a cell.
CellMask = NDArray[np.bool_]
CellLevels = NDArray[np.uint8]
CellMeans = NDArray[np.float32]
# This is indexed by the pixel within a cell, the row and the column, which is fastest in NumPy.
_CellPixels = NDArray[np.uint8]

FRAME_SAMPLE_RATE_HZ = 4
_HISTORY_DURATION_S = 2  # Long enough to include every state of a caret, even one that fades.
_CELL_COUNT = 160 * 90
# Frames are downscaled to cells with this side, but by no more than this factor, because the text
# in a large frame may have no more pixels than that in a small one.
_CELL_SIDE_PX = 8
_MAX_DOWNSCALE_FACTOR = 2

# The noise level is this quantile of the cells' differences, up to this limit.
_NOISE_QUANTILE = 0.2
_MAX_NOISE_LEVELS = 40
# Differences in levels above the noise.
_FAINT_CHANGE_LEVELS = 12
_CLEAR_CHANGE_LEVELS = 40
# Compression artifacts reach this ratio of a cell's contrast. A new character is close to 1.
_MAX_ARTIFACT_RATIO = 0.5
# Differences of a cell's mean, which an encoder preserves better than detail.
_MIN_MOTION_MEAN_LEVELS = 6
_MAX_ARTIFACT_MEAN_LEVELS = 20
_MIN_EDGE_CONTRAST_LEVELS = 64
# More changed edges than this, within this radius, are taken for compression artifacts.
_MAX_CHANGED_EDGE_CELLS = 24
_ARTIFACT_RADIUS_CELLS = 24
# The limits of a change that is tested for being only a translation.
_MAX_TRANSLATION_PX = 2
_MAX_TRANSLATED_CELLS = 300


@dataclass(frozen=True)
class FrameSample:
    """The measures of one sampled frame. Each array has a value in levels for each cell.

    Attributes:
        time_s: The time of the sample in seconds from the file's time zero.
        mean: The mean of the cell's pixels.
        contrast: The largest range of the cell's pixels in any recent sample, so that a fading
            caret has its full contrast.
        mean_difference: The absolute difference of `mean` from the previous sample.
        max_difference: The largest absolute difference of any pixel from the previous sample.
        novelty: The smallest such difference from any recent sample. A blinking caret has none.
        is_translated: Whether all that differs has only moved by up to _MAX_TRANSLATION_PX pixels.
    """

    time_s: float
    mean: CellMeans
    contrast: CellLevels
    mean_difference: CellMeans
    max_difference: CellLevels
    novelty: CellLevels
    is_translated: bool

    @cached_property
    def static_mask(self) -> CellMask:
        """The cells that equal those of the previous sample, apart from noise."""
        noise_level = _estimate_noise_level(self.max_difference)
        return self.max_difference <= noise_level + _FAINT_CHANGE_LEVELS

    @cached_property
    def above_noise_mask(self) -> CellMask:
        """The cells with any novelty above the noise, including compression artifacts."""
        return self.novelty > _estimate_noise_level(self.novelty) + _FAINT_CHANGE_LEVELS

    @cached_property
    def motion_mask(self) -> CellMask:
        """The cells of `above_noise_mask` whose mean has also changed."""
        return self.above_noise_mask & (self.mean_difference >= _MIN_MOTION_MEAN_LEVELS)

    @cached_property
    def change_mask(self) -> CellMask:
        """The cells that clearly have new content.

        Where many edges change but keep their means, the same content was only encoded again.
        """
        if self.is_translated:
            return np.zeros(self.novelty.shape, np.bool_)
        novelty_threshold = np.maximum(
            _estimate_noise_level(self.novelty) + _CLEAR_CHANGE_LEVELS,
            _MAX_ARTIFACT_RATIO * self.contrast,
        )
        stable_mean_mask = self.mean_difference < _MAX_ARTIFACT_MEAN_LEVELS
        edge_mask = self.contrast > _MIN_EDGE_CONTRAST_LEVELS
        changed_edge_mask = self.above_noise_mask & stable_mean_mask & edge_mask
        changed_edge_counts = count_neighbor_cells(changed_edge_mask, _ARTIFACT_RADIUS_CELLS)
        artifact_mask = stable_mean_mask & (changed_edge_counts > _MAX_CHANGED_EDGE_CELLS)
        return np.asarray((self.novelty > novelty_threshold) & ~artifact_mask)


def iter_frame_samples(media: MediaInfo, start_s: float, end_s: float) -> Iterator[FrameSample]:
    """Yield samples of the video of `media` at FRAME_SAMPLE_RATE_HZ, from `start_s` seconds on.

    The last sample is at or after `end_s` seconds. Both times count from the file's time zero.
    """
    sample_count = math.ceil((end_s - start_s) * FRAME_SAMPLE_RATE_HZ) + 1
    times_s = [start_s + index / FRAME_SAMPLE_RATE_HZ for index in range(sample_count)]
    history_length = _HISTORY_DURATION_S * FRAME_SAMPLE_RATE_HZ
    recent_pixels: deque[_CellPixels] = deque(maxlen=history_length)  # The newest is first.
    recent_contrasts: deque[CellLevels] = deque(maxlen=history_length)
    recent_chromas: deque[_CellPixels] = deque(maxlen=history_length)
    previous_mean = None
    for time_s, (pixels, chroma) in zip(times_s, _iter_cell_pixels(media, times_s), strict=False):
        previous_pixels = recent_pixels[0] if recent_pixels else pixels
        max_difference, novelty = _compare_with_history(pixels, recent_pixels)
        chroma_difference, chroma_novelty = _compare_with_history(chroma, recent_chromas)
        mean = np.divide(pixels.sum(axis=0, dtype=np.uint32), len(pixels), dtype=np.float32)
        if previous_mean is None:
            previous_mean = mean
        recent_contrasts.append(np.ptp(pixels, axis=0))
        changed_cell_count = int((novelty > _CLEAR_CHANGE_LEVELS).sum())
        is_small_change = 0 < changed_cell_count <= _MAX_TRANSLATED_CELLS
        yield FrameSample(
            time_s=time_s,
            mean=mean,
            contrast=np.max(recent_contrasts, axis=0),
            mean_difference=np.maximum(abs(mean - previous_mean), chroma_difference),
            max_difference=np.maximum(max_difference, chroma_difference),
            novelty=np.maximum(novelty, chroma_novelty),
            is_translated=is_small_change and _is_translation(pixels, previous_pixels),
        )
        recent_pixels.appendleft(pixels)
        recent_chromas.appendleft(chroma)
        previous_mean = mean


def count_neighbor_cells(mask: CellMask, radius: int) -> NDArray[np.int32]:
    """Return the number of true cells of `mask` in the square of `radius` cells around each one."""
    if not mask.any():
        return np.zeros(mask.shape, np.int32)
    side = 2 * radius + 1
    integral_image = np.pad(mask, (radius + 1, radius)).cumsum(0, np.int32).cumsum(1, np.int32)
    band_sums = integral_image[side:] - integral_image[:-side]
    return np.asarray(band_sums[:, side:] - band_sums[:, :-side])


def expand_cell_mask(mask: CellMask, radius: int) -> CellMask:
    """Return `mask` dilated by `radius` cells."""
    return count_neighbor_cells(mask, radius) > 0


def _estimate_noise_level(differences: CellLevels) -> int:
    """Return the level of `differences` that even the most static cells reach."""
    quantile_index = int(_NOISE_QUANTILE * differences.size)
    sorted_differences = np.sort(differences, axis=None, kind="stable")
    return min(int(sorted_differences[quantile_index]), _MAX_NOISE_LEVELS)


def _compare_with_history(
    pixels: _CellPixels, recent_pixels: Sequence[_CellPixels]
) -> tuple[CellLevels, CellLevels]:
    """Return the difference of `pixels` from the first of `recent_pixels`, and from the nearest."""
    max_difference = _compute_max_difference(pixels, recent_pixels[0] if recent_pixels else pixels)
    novelty = max_difference
    if max_difference.max() > _FAINT_CHANGE_LEVELS:
        for earlier_pixels in recent_pixels:
            novelty = np.minimum(novelty, _compute_max_difference(pixels, earlier_pixels))
    return max_difference, novelty


def _compute_max_difference(pixels: _CellPixels, other_pixels: _CellPixels) -> CellLevels:
    """Return the largest absolute difference of `pixels` and `other_pixels` in each cell."""
    differences = np.maximum(pixels, other_pixels) - np.minimum(pixels, other_pixels)
    return np.asarray(differences.max(axis=0))


def _is_translation(pixels: _CellPixels, previous_pixels: _CellPixels) -> bool:
    """Return whether one small shift explains how `pixels` differ from `previous_pixels`."""
    cell_pixel_count, _, column_count = pixels.shape
    width_px = math.isqrt(cell_pixel_count) * column_count
    current = _to_raster_order(pixels)
    previous = _to_raster_order(previous_pixels)
    differences = abs(current - previous)
    threshold = _MAX_ARTIFACT_RATIO * differences.max()
    changed_indices = np.flatnonzero(differences > threshold)

    shifts_px = range(-_MAX_TRANSLATION_PX, _MAX_TRANSLATION_PX + 1)
    for shift_y, shift_x in product(shifts_px, shifts_px):
        offset = shift_y * width_px + shift_x
        source_levels = previous.take(changed_indices - offset, mode="clip")
        destination_levels = current.take(changed_indices + offset, mode="clip")
        backward_error = abs(current[changed_indices] - source_levels).max()
        forward_error = abs(previous[changed_indices] - destination_levels).max()
        if max(backward_error, forward_error) < threshold:
            return True
    return False


def _to_raster_order(pixels: _CellPixels) -> NDArray[np.int16]:
    """Return `pixels` as a flat, signed array that holds one line of the frame after another."""
    cell_pixel_count, row_count, column_count = pixels.shape
    side_px = math.isqrt(cell_pixel_count)
    cells = pixels.reshape(side_px, side_px, row_count, column_count)
    return cells.transpose(2, 0, 3, 1).ravel().astype(np.int16)


def _iter_cell_pixels(
    media: MediaInfo, times_s: list[float]
) -> Iterator[tuple[_CellPixels, _CellPixels]]:
    """Yield the downscaled frame of `media` for each of the increasing `times_s`.

    Each frame is its gray pixels, and the two chroma values of each cell.
    """
    assert media.video
    width = media.video.width
    height = media.video.height
    source_side_px = math.sqrt(width * height / _CELL_COUNT)
    downscaled_side_px = max(_CELL_SIDE_PX, source_side_px / _MAX_DOWNSCALE_FACTOR)
    side_px = math.ceil(min(source_side_px, downscaled_side_px))
    row_count = math.ceil(height / source_side_px)
    column_count = math.ceil(width / source_side_px)
    reformatter = VideoReformatter()
    chroma_reformatter = VideoReformatter()
    previous_frame = None
    for frame in _iter_displayed_frames(media, times_s):
        if frame is not previous_frame:
            gray_frame = reformatter.reformat(
                frame, column_count * side_px, row_count * side_px, "gray", interpolation="AREA"
            )
            cells = gray_frame.to_ndarray().reshape(row_count, side_px, column_count, side_px)
            cells = np.ascontiguousarray(cells.transpose(1, 3, 0, 2), np.uint8)
            pixels = cells.reshape(-1, row_count, column_count)
            cell_frame = chroma_reformatter.reformat(
                frame, column_count, row_count, "yuv444p", interpolation="AREA"
            )
            chroma = np.array(cell_frame.to_ndarray()[1:], np.uint8)
            previous_frame = frame
        yield pixels, chroma


def _iter_displayed_frames(media: MediaInfo, times_s: list[float]) -> Iterator[av.VideoFrame]:
    """Yield the latest decoded frame of `media` at each of the increasing `times_s`.

    This does not use `FrameDecoder`, which decodes every frame to return exactly the requested
    one. Here the non-reference frames are skipped, and the preceding reference frame is used in
    their place. That is faster, and the thresholds were tuned on those frames.
    """
    assert media.video
    with open_container(media.path) as container:
        stream = next(
            stream for stream in container.streams.video if stream.index == media.video.index
        )
        assert stream.time_base
        stream.cctx.thread_type = "AUTO"
        # If a long frame were skipped, its change would be detected late or never.
        if not _has_long_frames(media, times_s[0], times_s[-1]):
            stream.cctx.skip_frame = "NONREF"
        container.seek(int((times_s[0] + media.origin_s) / stream.time_base), stream=stream)
        frames = (frame for frame in container.decode(stream) if frame.pts is not None)
        next_frame = next(frames, None)
        if next_frame is None:
            return
        displayed_frame = next_frame
        for time_s in times_s:
            while next_frame is not None and (next_frame.time or 0) - media.origin_s <= time_s:
                displayed_frame = next_frame
                next_frame = next(frames, None)
            yield displayed_frame


def _has_long_frames(media: MediaInfo, start_s: float, end_s: float) -> bool:
    """Return whether a frame of `media` from `start_s` to `end_s` outlasts a sampling interval."""
    frame_times = get_file_frame_times(media)
    start_index = max(0, frame_times.find_frame_at_or_after(start_s) - 1)
    end_index = frame_times.find_frame_at_or_after(end_s)
    ticks = frame_times.ticks[start_index : end_index + 1]
    max_frame_ticks = max((end - start for start, end in pairwise(ticks)), default=0)
    return max_frame_ticks * frame_times.time_base > 1 / FRAME_SAMPLE_RATE_HZ

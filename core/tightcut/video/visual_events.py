"""Detection of the changes in a series of frame samples that a viewer should see.

The motion of a presenter, a clock, a caret or a progress bar is not such a change. Distances and
areas are in cells, of which a 16:9 frame has 160 by 90. A level is an 8-bit gray value.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial import Polynomial

from tightcut.schema.spans import Span
from tightcut.video.frame_sampler import (
    FRAME_SAMPLE_RATE_HZ,
    CellMask,
    CellMeans,
    FrameSample,
    count_neighbor_cells,
    expand_cell_mask,
)

# The baseline: ratios of the seconds of speech in which a cell must move or change.
_MIN_MOVING_RATIO = 0.5
_MIN_PERIODIC_CHANGE_RATIO = 0.75  # For a clock or a progress bar.
# A presenter has this many moving cells within this radius, which is more than a caret has.
_MIN_PRESENTER_CELLS = 10
_PRESENTER_RADIUS_CELLS = 6
_GESTURE_RADIUS_RATIO = 1.25  # Of the side of a square with the presenter's area.
_NEIGHBORHOOD_RADIUS_CELLS = 12  # The distance from a clock's hours to its seconds.
_MAX_CLOCK_CELLS = 60  # The area that one tick of a clock changes.
_PROGRESS_BAR_ROW_COUNT = 3
_MAX_PROGRESS_BAR_STEP_CELLS = 12  # The width that changes between two samples.
_MAX_PROGRESS_BAR_ERROR_CELLS = 1.5  # The deviation from a constant speed.

# Local changes.
_HISTORY_SAMPLE_COUNT = FRAME_SAMPLE_RATE_HZ + 1
_MAX_TYPING_CELLS = 14  # The area that the keystrokes before and after one keystroke affect.

# Changes of the whole frame.
_MIN_STROKE_NOVELTY_LEVELS = 80
_MAX_STROKE_MEAN_LEVELS = 40
_MIN_TEXT_RATIO = 0.02  # Of the cells, those with new strokes. Faces reach about half of this.
_MIN_FLOW_LEVELS = 12  # The change of a cell's mean, apart from that of the exposure.
_FLOW_RADIUS_CELLS = 3
_FULL_FRAME_RATIO = 0.9
_MAJORITY_FRAME_RATIO = 0.7
_MIN_LAYOUT_CORRELATION = 0.65
_LAYOUT_BLOCK_CELLS = 5  # The side of a block, so coarse that a swaying presenter changes little.

# Persistent changes. A cell has settled if nothing within this radius changes for so long.
_SETTLED_RADIUS_CELLS = 3
_SETTLED_SAMPLE_COUNT = 2 * FRAME_SAMPLE_RATE_HZ
_MIN_PERSISTENT_CHANGE_LEVELS = 20
_MIN_PERSISTENT_CHANGE_CELLS = 6


@dataclass(frozen=True)
class MotionBaseline:
    """The cells that keep moving both before and after a silence.

    Attributes:
        presenter_mask: The cells of a moving person.
        gesture_mask: The cells that this person's gestures may reach.
        clock_mask: The cells of a small area that changes in most seconds.
        progress_bar_mask: The top or bottom rows, if a progress bar advances along them.
    """

    presenter_mask: CellMask
    gesture_mask: CellMask
    clock_mask: CellMask
    progress_bar_mask: CellMask

    @classmethod
    def from_frame_samples(cls, windows: Sequence[Sequence[FrameSample]]) -> Self:
        """Return the motion that all `windows`, which are runs of samples, have in common."""
        motion_ratios = []
        change_ratios = []
        for window in windows:
            motion_ratios.append(_compute_active_ratios([sample.motion_mask for sample in window]))
            change_ratios.append(_compute_active_ratios([sample.change_mask for sample in window]))
        moving_mask = np.min(motion_ratios, axis=0) >= _MIN_MOVING_RATIO
        periodic_mask = np.min(change_ratios, axis=0) >= _MIN_PERIODIC_CHANGE_RATIO

        close_moving_counts = count_neighbor_cells(moving_mask, _PRESENTER_RADIUS_CELLS)
        presenter_mask = moving_mask & (close_moving_counts >= _MIN_PRESENTER_CELLS)
        gesture_radius = round(_GESTURE_RADIUS_RATIO * math.sqrt(presenter_mask.sum()))
        nearby_moving_counts = count_neighbor_cells(moving_mask, _NEIGHBORHOOD_RADIUS_CELLS)
        progress_bar_mask = np.zeros_like(presenter_mask)
        if len(windows) > 1:
            progress_bar_mask[:_PROGRESS_BAR_ROW_COUNT] = _has_progress_bar(windows, row_index=0)
            progress_bar_mask[-_PROGRESS_BAR_ROW_COUNT:] = _has_progress_bar(windows, row_index=-1)
        return cls(
            presenter_mask=presenter_mask,
            gesture_mask=expand_cell_mask(presenter_mask, gesture_radius),
            clock_mask=periodic_mask & (nearby_moving_counts < _MAX_CLOCK_CELLS),
            progress_bar_mask=progress_bar_mask,
        )


def detect_visual_events(
    samples: Iterable[FrameSample], baseline: MotionBaseline
) -> Iterator[Span]:
    """Yield the spans in which `samples` change in a way that `baseline` does not explain.

    The spans are unordered and may overlap. The last sample only shows whether a change persists.
    """
    remaining_samples = iter(samples)
    sample = next(remaining_samples)
    history = deque([sample] * _HISTORY_SAMPLE_COUNT, maxlen=_HISTORY_SAMPLE_COUNT)
    background = _BackgroundModel(sample, baseline)
    for next_sample in remaining_samples:
        previous_sample = history[-1]
        is_global_change = _is_full_frame_change(history[0], sample)
        if is_global_change or _is_local_change(history, sample, next_sample, baseline):
            yield Span(previous_sample.time_s, sample.time_s)
        if persistent_change := background.add_sample(previous_sample, sample):
            yield persistent_change
        history.append(sample)
        sample = next_sample


class _BackgroundModel:
    """The mean of each cell when it was last static, however long a presenter has hidden it since.

    It detects changes that appear only later, such as writing on a board behind the presenter.
    """

    def __init__(self, first_sample: FrameSample, baseline: MotionBaseline) -> None:
        near_clock_mask = expand_cell_mask(baseline.clock_mask, _NEIGHBORHOOD_RADIUS_CELLS)
        self._background_mask = ~(
            baseline.presenter_mask | baseline.progress_bar_mask | near_clock_mask
        )
        shape = first_sample.mean.shape
        self._settled_means = np.full_like(first_sample.mean, np.nan)
        self._static_sample_counts = np.zeros(shape, int)
        self._first_change_times_s = np.full(shape, np.inf)  # Since the cell last settled.
        self._last_change_times_s = np.zeros(shape)

    def add_sample(self, previous_sample: FrameSample, sample: FrameSample) -> Span | None:
        """Update the model with `sample`, which follows `previous_sample`.

        If enough cells have now settled at a new mean, return the span in which they changed.
        """
        exposure_change = np.median(sample.mean - previous_sample.mean)
        self._settled_means += exposure_change
        first_change_mask = sample.change_mask & np.isinf(self._first_change_times_s)
        self._first_change_times_s[first_change_mask] = sample.time_s
        self._last_change_times_s[sample.change_mask] = sample.time_s
        unsettled_mask = expand_cell_mask(sample.above_noise_mask, _SETTLED_RADIUS_CELLS)
        self._static_sample_counts = np.where(unsettled_mask, 0, self._static_sample_counts + 1)

        settled_mask = self._static_sample_counts >= _SETTLED_SAMPLE_COUNT
        persistent_change = self._find_persistent_change(sample, settled_mask)
        self._settled_means[settled_mask] = sample.mean[settled_mask]
        self._first_change_times_s[settled_mask] = np.inf
        return persistent_change

    def _find_persistent_change(self, sample: FrameSample, settled_mask: CellMask) -> Span | None:
        """Return when the cells of `settled_mask` that have a new mean in `sample` changed."""
        new_mean_mask = abs(sample.mean - self._settled_means) > _MIN_PERSISTENT_CHANGE_LEVELS
        has_changed_mask = np.isfinite(self._first_change_times_s)
        persistent_mask = settled_mask & new_mean_mask & self._background_mask & has_changed_mask
        if persistent_mask.sum() < _MIN_PERSISTENT_CHANGE_CELLS:
            return None
        first_change_s = float(self._first_change_times_s[persistent_mask].min())
        last_change_s = float(self._last_change_times_s[persistent_mask].max())
        return Span(max(0, first_change_s - 1 / FRAME_SAMPLE_RATE_HZ), last_change_s)


def _compute_active_ratios(masks: Sequence[CellMask]) -> CellMeans:
    """Return for each cell the ratio of whole seconds in which it is true in any of `masks`.

    The first mask is skipped, because its sample may have no predecessor. If the rest covers less
    than a second, the result is the ratio of all `masks`.
    """
    start_indices = range(1, len(masks) - FRAME_SAMPLE_RATE_HZ + 1, FRAME_SAMPLE_RATE_HZ)
    masks_by_second = [
        np.any(masks[index : index + FRAME_SAMPLE_RATE_HZ], axis=0) for index in start_indices
    ]
    return np.asarray(np.mean(masks_by_second or masks, axis=0), np.float32)


def _has_progress_bar(windows: Sequence[Sequence[FrameSample]], row_index: int) -> bool:
    """Return whether one point moves along the row at `row_index` throughout all `windows`.

    Its speed must be more constant than that of typing.
    """
    points = []
    for window in windows:
        window_points = []
        for sample in window:
            changed_columns = np.flatnonzero(sample.change_mask[row_index])
            if 0 < len(changed_columns) < _MAX_PROGRESS_BAR_STEP_CELLS:
                window_points.append((sample.time_s, changed_columns.mean()))
        if len(window_points) < _MIN_PERIODIC_CHANGE_RATIO * len(window) / FRAME_SAMPLE_RATE_HZ:
            return False
        points += window_points
    times_s, columns = np.transpose(points)
    fitted_columns = Polynomial.fit(times_s, columns, deg=1)(times_s)
    return bool(np.abs(fitted_columns - columns).max() < _MAX_PROGRESS_BAR_ERROR_CELLS)


def _is_local_change(
    history: Sequence[FrameSample],
    sample: FrameSample,
    next_sample: FrameSample,
    baseline: MotionBaseline,
) -> bool:
    """Return whether `sample` has a change that is too distant or too abrupt for `baseline`.

    `history` holds the samples before `sample`, with the newest last. `next_sample` follows it.
    """
    change_mask = sample.change_mask & ~baseline.progress_bar_mask
    if not change_mask.any():
        return False
    # Scrolling during speech can enter the baseline, so only cells that still move are trusted.
    recent_mask = np.any([past_sample.above_noise_mask for past_sample in history], axis=0)
    if change_mask.sum() < _MAX_CLOCK_CELLS:
        running_clock_mask = baseline.clock_mask & recent_mask
        change_mask &= ~expand_cell_mask(running_clock_mask, _NEIGHBORHOOD_RADIUS_CELLS)
    if (change_mask & ~baseline.gesture_mask).any():
        return True

    # A screen switches from one static image to the next. A person also moves before and after a
    # change, and affects many cells faintly.
    motion_mask = (
        history[-2].above_noise_mask
        | history[-1].above_noise_mask
        | next_sample.above_noise_mask
        | (baseline.presenter_mask & recent_mask)
        | (sample.above_noise_mask & ~sample.change_mask)
    )
    nearby_motion_counts = count_neighbor_cells(motion_mask, _NEIGHBORHOOD_RADIUS_CELLS)
    isolated_mask = nearby_motion_counts <= _MAX_TYPING_CELLS
    return bool((change_mask & next_sample.static_mask & isolated_mask).any())


def _is_full_frame_change(earlier_sample: FrameSample, sample: FrameSample) -> bool:
    """Return whether most of the frame changes between `earlier_sample` and `sample`.

    B-roll, gameplay and a scrolling page do that. They count even if they never stop.
    """
    # A thin stroke of text changes some pixels strongly, but the mean of its cell only a little.
    stroke_mask = (
        sample.change_mask
        & (sample.novelty > _MIN_STROKE_NOVELTY_LEVELS)
        & (sample.mean_difference < _MAX_STROKE_MEAN_LEVELS)
    )
    if stroke_mask.mean() > _MIN_TEXT_RATIO:
        return True
    mean_changes = sample.mean - earlier_sample.mean
    flow_mask = abs(mean_changes - np.median(mean_changes)) > _MIN_FLOW_LEVELS
    flow_ratio = float(expand_cell_mask(flow_mask, _FLOW_RADIUS_CELLS).mean())
    if flow_ratio > _FULL_FRAME_RATIO:
        return True
    # A face may fill most of a portrait frame, but it stays in the same position.
    return flow_ratio > _MAJORITY_FRAME_RATIO and not _has_same_layout(earlier_sample, sample)


def _has_same_layout(sample: FrameSample, other_sample: FrameSample) -> bool:
    """Return whether the coarse outlines in `sample` and `other_sample` are correlated."""
    a = _compute_block_gradients(sample.mean)
    b = _compute_block_gradients(other_sample.mean)
    return bool(a @ b > _MIN_LAYOUT_CORRELATION * np.linalg.norm(a) * np.linalg.norm(b))


def _compute_block_gradients(means: CellMeans) -> CellMeans:
    """Return the vertical and horizontal differences between blocks of `means`, as one vector."""
    block_sums = means
    for axis in (0, 1):
        block_starts = np.arange(0, block_sums.shape[axis], _LAYOUT_BLOCK_CELLS)
        block_sums = np.add.reduceat(block_sums, block_starts, axis)
    full_block_sums = block_sums[:-1, :-1]  # The last row and column may have fewer cells.
    return np.concatenate([np.diff(full_block_sums, axis=axis).ravel() for axis in (0, 1)])

"""Sorts the files of a camera's card in the order in which they were recorded.

Modification times are not used, because copying a card replaces them in no particular order.
"""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path

from tightcut.run.batch import get_natural_sort_key

FileTags = Mapping[str, str]  # The tags of a file and of its streams, by lower-case key.

# GoPro puts the number of the chapter before that of the recording, as in GX020041 or GP010041.
# Its older cameras call the first chapter GOPR0041.
_GOPRO_STEM_PATTERN = re.compile(r"G(?:OPR|[A-Z](?P<chapter>\d\d))(?P<number>\d{4})", re.IGNORECASE)
_COUNTER_STEM_PATTERN = re.compile(r"(?P<prefix>.*?)(?P<number>\d{3,})(?P<rest>\D*)")
_USER_NUMBERED_STEM_PATTERN = re.compile(r"\d{1,2}[ ._-]+[^\W\d_]")  # As in "01 Intro".
_TIMECODE_PATTERN = re.compile(r"(\d\d):(\d\d):(\d\d)[:;.]\d+")
_SECONDS_PER_DAY = 24 * 3600
# A counter or timecode has wrapped if its values lie within this ratio of its period around zero.
_MAX_WRAPPED_RANGE_RATIO = 0.2
_LAST_UNSET_CLOCK_YEAR = 2000  # A clock that was never set starts in 1904, 1970, 1980 or 2000.


def sort_by_shooting_order(tags_by_path: Mapping[Path, FileTags]) -> list[Path]:
    """Return the files of `tags_by_path` by recording time, or else by timecode, or else by name.

    A file without a time follows the file whose name precedes its own. If the user has numbered
    all the names, those numbers decide.
    """
    paths = _sort_by_camera_counter(list(tags_by_path))
    if all(_USER_NUMBERED_STEM_PATTERN.match(path.stem) for path in paths):
        return paths
    times_s = [_parse_recording_time(tags_by_path[path]) for path in paths]
    if len(set(times_s) - {None}) < 2:
        timecodes_s = [_parse_timecode(tags_by_path[path]) for path in paths]
        known_timecodes_s = [time_s for time_s in timecodes_s if time_s is not None]
        if len(known_timecodes_s) < len(paths):
            return paths
        times_s = [*_unwrap_values(known_timecodes_s, _SECONDS_PER_DAY)]
    _, *filled_times_s = accumulate(
        times_s,
        lambda previous_s, time_s: previous_s if time_s is None else time_s,
        initial=-math.inf,
    )
    times_by_path = dict(zip(paths, filled_times_s, strict=True))
    return sorted(paths, key=times_by_path.__getitem__)


def _sort_by_camera_counter(paths: Sequence[Path]) -> list[Path]:
    """Return `paths` by name, with the files of each camera in the order of its counter."""
    # A series is the files of one directory whose names differ only in a counter of one width.
    series: dict[object, list[tuple[Path, int, int]]] = defaultdict(list)
    periods: dict[object, int] = {}
    for path in sorted(paths, key=get_natural_sort_key):
        chapter = 0
        if match := _GOPRO_STEM_PATTERN.fullmatch(path.stem):
            key: object = path.parent
            chapter = int(match["chapter"] or 0)
        elif match := _COUNTER_STEM_PATTERN.fullmatch(path.stem):
            key = (path.parent, match["prefix"], len(match["number"]), match["rest"])
        else:
            key = path
        digits = match["number"] if match else "0"
        series[key].append((path, int(digits), chapter))
        periods[key] = 10 ** len(digits)

    sorted_paths = []
    for key, entries in series.items():
        series_paths, numbers, chapters = zip(*entries, strict=True)
        positions = zip(_unwrap_values(numbers, periods[key]), chapters, series_paths, strict=True)
        sorted_paths += [path for _, _, path in sorted(positions)]
    return sorted_paths


def _unwrap_values(values: Sequence[int], period: int) -> list[int]:
    """Return `values`, with `period` added to the small ones if they follow a wrap to zero."""
    unwrapped = [value + period if value < period / 2 else value for value in values]
    has_wrapped = max(unwrapped) - min(unwrapped) < _MAX_WRAPPED_RANGE_RATIO * period
    return unwrapped if has_wrapped else list(values)


def _parse_recording_time(tags: FileTags) -> float | None:
    """Return the Unix time at which a file with `tags` was recorded, or None if it is unknown."""
    creation_time = tags.get("creation_time", "")
    for text in (
        tags.get("com.apple.quicktime.creationdate", ""),  # An export from Photos keeps only this.
        creation_time,
        f"{tags.get('date', '').replace(':', '-')} {creation_time}",  # Broadcast Wave.
        tags.get("modification_date", ""),  # MXF.
    ):
        try:
            recorded_at = datetime.fromisoformat(text)
        except ValueError:
            continue
        if recorded_at.year > _LAST_UNSET_CLOCK_YEAR:
            return recorded_at.replace(tzinfo=recorded_at.tzinfo or UTC).timestamp()
    return None


def _parse_timecode(tags: FileTags) -> int | None:
    """Return the whole seconds of the start timecode in `tags`, or None if there is none."""
    match = _TIMECODE_PATTERN.fullmatch(tags.get("timecode", ""))
    if match is None:
        return None
    hours, minutes, seconds = map(int, match.groups())
    return 3600 * hours + 60 * minutes + seconds

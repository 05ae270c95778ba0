"""Tests of the order of shooting, from the names and tags that cameras write."""

from pathlib import Path

import pytest

from tightcut.run.shooting_order import sort_by_shooting_order


def make_time_tags(time):
    """Return the tags of an MP4 file that was recorded at `time` of one day."""
    return {"creation_time": f"2026-05-01T{time}:00.000000Z"}


EXPECTED_ORDERS = {
    "gopro": {"GX010041": {}, "GX020041": {}, "GX010042": {}},
    "older_gopro": {"GOPR0041": {}, "GP010041": {}, "GP020041": {}, "GOPR0042": {}},
    "gopro_in_two_codecs": {"GX010041": {}, "GX020041": {}, "GH010042": {}},
    "gopro_chapters_with_equal_times": {
        "GX010041": make_time_tags("10:00"),
        "GX020041": make_time_tags("10:00"),
        "C0001": make_time_tags("10:20"),
        "GX010042": make_time_tags("10:30"),
    },
    "wrapped_counter": {"IMG_9998": {}, "IMG_9999": {}, "IMG_0001": {}},
    "wrapped_gopro": {"GX019999": {}, "GX029999": {}, "GX010001": {}},
    "distant_counters": {"IMG_0100": {}, "IMG_7000": {}},
    "numbers_in_names": {"take9": {}, "take10": {}},
    "missing_time": {"B001": make_time_tags("10:00"), "B002": {}, "A001": make_time_tags("11:00")},
    "unset_clock": {
        "C0001": make_time_tags("10:00"),
        "C0002": {"creation_time": "1970-01-01T00:00:00Z"},
        "C0003": make_time_tags("10:10"),
    },
    "time_zone": {
        "b": make_time_tags("23:00")
        | {"com.apple.quicktime.creationdate": "2026-05-01T11:00:00+0200"},
        "a": make_time_tags("10:00"),
    },
    "broadcast_wave": {
        "b": {"date": "2026:05:01", "creation_time": "23:50:00"},
        "a": {"date": "2026-05-02", "creation_time": "00:10:00"},
    },
    "timecode_past_midnight": {
        "c": {"timecode": "23:50:00:00"},
        "b": {"timecode": "00:05:00;00"},
        "a": {"timecode": "00:20:00:00"},
    },
    "numbered_by_user": {"1 Intro": make_time_tags("12:00"), "2 Demo": make_time_tags("10:00")},
}


@pytest.mark.parametrize("tags_by_stem", EXPECTED_ORDERS.values(), ids=EXPECTED_ORDERS)
def test_sort_by_shooting_order_restores_order(tags_by_stem):
    tags_by_path = {Path(f"{stem}.MP4"): tags for stem, tags in reversed(tags_by_stem.items())}

    assert [path.stem for path in sort_by_shooting_order(tags_by_path)] == list(tags_by_stem)

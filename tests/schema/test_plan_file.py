"""Tests of the reading and writing of plan files."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tightcut.errors import InvalidPlanError
from tightcut.schema.footage import Footage, Source
from tightcut.schema.plan import Cut, Decision, Plan, SpeedChange
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.schema.spans import normalize_spans
from tightcut.schema.transcript import Flag, Word

CLIP = {"source": 0, "at": 0, "start": 0, "duration": 9}
TRACK = {"kind": "audio", "clips": [CLIP]}
MINIMAL_PLAN = {"format": 1, "media": "talk.mp4", "cuts": [{"start": 1, "end": 2}]}

TIMES = st.floats(0, 1e5)
CUT_LISTS = st.lists(st.builds(lambda x, y: Cut(min(x, y), max(x, y)), TIMES, TIMES))
PLAN_KEYS = st.sampled_from(
    ["media", "cuts", "words", "tracks", "clips", "rate", "start", "end", "text", "kind", "source"]
)
JSON_SCALARS = (
    st.none() | st.integers() | st.floats() | st.text() | st.sampled_from(["1/0", "video"])
)
JSON_VALUES = st.recursive(
    JSON_SCALARS,
    lambda children: st.lists(children) | st.dictionaries(PLAN_KEYS, children),
    max_leaves=6,
)


@pytest.fixture
def plan_path(tmp_path):
    """Return the path of a plan file that does not exist yet."""
    return tmp_path.resolve() / "plan.json"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cuts=CUT_LISTS, text=st.text())
def test_read_plan_after_write_plan_returns_equal_plan(cuts, text, plan_path):
    plan = Plan(
        footage=Footage((Source(str(plan_path.with_name("视频 #1.mp4")), "abc"),)),
        words=(Word(text, 0, 1, speaker="A", spelling=text),),
        cuts=normalize_spans(cuts),
        flags=(Flag(0, 1, "doubt", text),),
        decisions=(Decision(0, 1, "spell", text=text),),
        automatic_cuts=(),
    )
    write_plan(plan, plan_path)
    assert read_plan(plan_path) == plan


def test_read_plan_with_bom_and_crlf_returns_plan(plan_path):
    text = json.dumps(MINIMAL_PLAN, indent=2).replace("\n", "\r\n")
    plan_path.write_bytes(text.encode("utf-8-sig"))
    plan = read_plan(plan_path)
    assert plan.cuts == (Cut(1, 2),)
    assert plan.footage.main_path == plan_path.with_name("talk.mp4")


@pytest.mark.parametrize(
    ("overrides", "expected_pattern"),
    [
        ({"format": 4}, "Upgrade"),
        ({"cuts": [{"start": 3, "end": 2}]}, r"cuts\[0\]"),
        ({"cuts": [{"start": 3}]}, "end"),
        ({"media": 7}, "media"),
        *(({"rate": rate, "tracks": [TRACK]}, "rate") for rate in ("1/0", "0", "-25", "1e999999")),
        ({"fast_forward": [{"start": 3, "end": 9, "speed": 1}]}, r"fast_forward\[0\]\.speed"),
        ({"fast_forward": [{"start": 3, "end": 9, "speed": 2.5}]}, r"fast_forward\[0\]\.speed"),
    ],
)
def test_read_plan_with_invalid_value_raises_with_key(overrides, expected_pattern, plan_path):
    plan_path.write_text(json.dumps(MINIMAL_PLAN | overrides))
    with pytest.raises(InvalidPlanError, match=expected_pattern):
        read_plan(plan_path)


def test_read_plan_with_syntax_error_raises_with_line_number(plan_path):
    plan_path.write_text('{"format": 1, "media": "é.mp4",\n"cuts": [\n{,}]}', "utf-8")
    with pytest.raises(InvalidPlanError, match="line 3"):
        read_plan(plan_path)


def test_read_plan_with_random_damage_returns_plan_or_raises_invalid_plan(plan_path):
    accepted_overrides = []
    rejected_overrides = []

    @given(
        overrides=st.dictionaries(PLAN_KEYS, JSON_VALUES, max_size=2),
        truncated_length=st.none() | st.integers(0, 80),
    )
    def check_damaged_plan(overrides, truncated_length):
        text = json.dumps(MINIMAL_PLAN | {"tracks": [TRACK]} | overrides)
        plan_path.write_text(text[:truncated_length])
        try:
            plan = read_plan(plan_path)
        except InvalidPlanError:
            rejected_overrides.append(overrides)
        else:
            assert isinstance(plan, Plan)
            accepted_overrides.append(overrides)

    check_damaged_plan()
    assert any(accepted_overrides), "no modified plan was accepted"
    assert any(rejected_overrides), "no modified plan was rejected"


def test_read_plan_with_unsorted_fast_forward_returns_sorted_speed_changes(plan_path):
    fast_forward = [{"start": 8, "end": 20, "speed": 8}, {"start": 3, "end": 10, "speed": 2}]
    plan_path.write_text(json.dumps(MINIMAL_PLAN | {"fast_forward": fast_forward}))
    assert read_plan(plan_path).speed_changes == (SpeedChange(3, 10, 2), SpeedChange(10, 20, 8))


def test_write_plan_with_speed_change_stores_fast_forward_in_format_2(plan_path):
    write_plan(Plan(speed_changes=(SpeedChange(3, 10, 4),)), plan_path)
    assert json.loads(plan_path.read_text()) == {
        "format": 2,
        "media": None,
        "cuts": [],
        "fast_forward": [{"start": 3, "end": 10, "speed": 4}],
    }


def test_write_plan_keeps_user_keys_at_any_depth(plan_path):
    annotated_data = MINIMAL_PLAN | {
        "chapters": [{"at": 0}],
        "tracks": [TRACK | {"role": "music", "clips": [CLIP | {"gain": -6}]}],
        "words": [{"text": "Hi", "start": 0, "end": 1, "confidence": 0.9}],
    }
    plan_path.write_text(json.dumps(annotated_data))
    write_plan(replace(read_plan(plan_path), cuts=()), plan_path)
    assert json.loads(plan_path.read_text()) == annotated_data | {"cuts": []}

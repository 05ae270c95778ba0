import json

import pytest

from helpers.common import EXAMPLE_TRANSCRIPT_PATH, run_tightcut


@pytest.fixture
def plan_path(tmp_path):
    """A plan whose three words start at 1:01, 1:02 and 1:03."""
    words = [
        {"text": text, "start": start_s, "end": start_s + 0.5}
        for start_s, text in enumerate(["A", "big", "dog."], 61)
    ]
    path = tmp_path / "plan.json"
    path.write_text(json.dumps({"format": 1, "media": None, "cuts": [], "words": words}))
    return path


def test_find_with_exact_phrase_prints_times_tier_and_context(plan_path):
    fields = run_tightcut("find", plan_path, "big dog").stdout.split()
    assert fields == ["1:02.0", "-", "1:03.5", "exact", "1.00", "A", "«big", "dog.»"]


def test_find_with_synonym_and_json_prints_high_tier_match(plan_path):
    document = json.loads(run_tightcut("find", plan_path, "large", "dog", "--json").stdout)
    assert document["matches"] == [
        {"start": 62, "end": 63.5, "score": 0.99, "tier": "high", "text": "big dog."}
    ]


def test_find_without_match_exits_with_status_1():
    result = run_tightcut("find", EXAMPLE_TRANSCRIPT_PATH, "quantum computer")
    assert result.returncode == 1
    assert result.stdout == ""
    assert "Nothing like" in result.stderr

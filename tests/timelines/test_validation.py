"""Tests that an export marks and reports the items that its format cannot represent."""

import pytest

from helpers.sequences import make_sequence_plan
from helpers.timelines import TIMELINE_SUFFIXES, capture_messages, export_to_path
from tightcut.schema.plan_file import read_plan, write_plan


@pytest.mark.parametrize("suffix", TIMELINE_SUFFIXES)
@pytest.mark.parametrize("fixture_name", ["rough_otio_path", "rough_xml_path"])
def test_export_of_title_reports_omission_only_in_other_formats(
    request, tmp_path, fixture_name, suffix
):
    rough_path = request.getfixturevalue(fixture_name)
    plan_path = tmp_path / "plan.json"
    write_plan(make_sequence_plan(rough_path, (20, 30)), plan_path)

    with capture_messages() as messages:
        tight_path = export_to_path(read_plan(plan_path), tmp_path / f"tight{suffix}")

    text = tight_path.read_text("utf-8")
    if suffix == rough_path.suffix:
        assert not messages
        assert "Left out" not in text
    else:
        assert "lacks part of the sequence" in messages[0]
        assert "Left out: Title" in text

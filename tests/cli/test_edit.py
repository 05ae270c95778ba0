import json

from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH, run_tightcut


def test_batch_of_missing_files_with_json_reports_every_error(tmp_path):
    result = run_tightcut("a.mp4", "b.mp4", "--json", cwd=tmp_path)
    assert result.returncode == 1
    summaries = json.loads(result.stdout)["files"]
    assert [summary["source"] for summary in summaries] == ["a.mp4", "b.mp4"]
    assert all("Cannot read" in summary["error"] for summary in summaries)


def test_batch_with_one_output_file_fails(tmp_path):
    result = run_tightcut("a.mp4", "b.mp4", "-o", "cut.mp4", cwd=tmp_path)
    assert result.returncode == 1
    assert "must be a directory, not cut.mp4" in result.stderr


def test_batch_with_transcript_fails_before_creating_output_directory(tmp_path):
    options = ("-o", "done/", "--transcript", EXAMPLE_TRANSCRIPT_PATH)
    result = run_tightcut("a.mp4", "b.mp4", *options, cwd=tmp_path)
    assert result.returncode == 1
    assert "belong to one recording" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_edit_with_new_output_directory_creates_it(tmp_path):
    options = ("-o", "done/", "--format", "OTIO", "--transcript", EXAMPLE_TRANSCRIPT_PATH)
    assert run_tightcut(EXAMPLE_VIDEO_PATH, *options, cwd=tmp_path).returncode == 0
    output_names = sorted(path.name for path in (tmp_path / "done").iterdir())
    assert output_names == ["talk.tight.json", "talk.tight.otio"]

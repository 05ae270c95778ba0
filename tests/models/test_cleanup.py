from tightcut.models.cleanup import clear_cached_models

MODEL_DIRECTORY_NAMES = (
    "parakeet-tdt-0.6b-v3-float-1",
    "pyannote-segmentation-3.0-float-1",
    "whisper-tiny.en-int8-1",
    ".whisper-base-int8-1.download",
    ".whisper-base-int8-1.draft",
)
USER_DIRECTORY_NAMES = ("photos", "whisper-base", "whisper-base-int8-1.backup")


def test_clear_cached_models_in_shared_directory_deletes_only_models(tmp_path, monkeypatch):
    monkeypatch.setenv("TIGHTCUT_MODELS", str(tmp_path))
    for name in (*MODEL_DIRECTORY_NAMES, *USER_DIRECTORY_NAMES):
        (tmp_path / name).mkdir()
        (tmp_path / name / "data").write_bytes(bytes(100))
    (tmp_path / ".whisper-base-int8-1.lock").touch()

    assert clear_cached_models() == 100 * len(MODEL_DIRECTORY_NAMES)
    assert {path.name for path in tmp_path.iterdir()} == set(USER_DIRECTORY_NAMES)

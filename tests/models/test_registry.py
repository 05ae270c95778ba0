import pytest

from tightcut.models.registry import (
    FALLBACK_RECOGNIZER_SPEC,
    LANGUAGE_DETECTOR_SPEC,
    MODEL_NAME_PATTERN,
    SEGMENTER_SPEC,
    WHISPER_SIZES,
    get_gpu_encoder_spec,
    get_parakeet_spec,
    get_whisper_spec,
    resolve_whisper_model,
)


@pytest.mark.parametrize(
    ("spec", "expected_name"),
    [
        (get_parakeet_spec(), "parakeet-tdt-0.6b-v3-int8-1"),
        (LANGUAGE_DETECTOR_SPEC, "whisper-base-int8-1"),
        (FALLBACK_RECOGNIZER_SPEC, "whisper-small-int8-1"),
        (SEGMENTER_SPEC, "pyannote-segmentation-3.0-float-1"),
    ],
)
def test_default_model_is_pinned_and_keeps_its_released_directory_name(spec, expected_name):
    assert spec.directory.name == expected_name
    assert spec.revision is not None


def test_model_name_pattern_matches_every_model(tmp_path):
    parakeet_specs = (get_parakeet_spec(), get_gpu_encoder_spec(tmp_path))
    for spec in (*parakeet_specs, SEGMENTER_SPEC, *map(get_whisper_spec, WHISPER_SIZES)):
        assert MODEL_NAME_PATTERN.fullmatch(spec.name)


@pytest.mark.parametrize("asr", ["whisper-base", "base", "Whisper-Base"])
def test_resolve_whisper_model_with_size_returns_hub_model(asr):
    assert resolve_whisper_model(asr) == get_whisper_spec("base")


def test_resolve_whisper_model_with_publisher_files_identifies_weights_by_content(tmp_path):
    for name in LANGUAGE_DETECTOR_SPEC.file_names:
        (tmp_path / name).write_bytes(b"old")
    old_spec = resolve_whisper_model(str(tmp_path))
    (tmp_path / "model.safetensors").write_bytes(b"new")
    new_spec = resolve_whisper_model(str(tmp_path))

    assert new_spec.is_local
    assert MODEL_NAME_PATTERN.fullmatch(new_spec.name)
    assert new_spec.directory != old_spec.directory
    assert new_spec.cache_identity != old_spec.cache_identity

"""Test that a model which would load, but has damaged weights, is rejected."""

import random
import shutil

import pytest

from tightcut.models import integrity
from tightcut.models.download import DamagedModelError, ensure_model, load_model
from tightcut.models.integrity import MANIFEST_FILE_NAME
from tightcut.models.registry import ModelSpec

WEIGHTS = random.Random(0).randbytes(2**20)
ZEROED_WEIGHTS = WEIGHTS[:300_000] + bytes(300_000) + WEIGHTS[600_000:]
WEIGHTS_WITH_FLIPPED_BIT = WEIGHTS[:70_001] + bytes([WEIGHTS[70_001] ^ 1]) + WEIGHTS[70_002:]


@pytest.fixture
def install_model(tmp_path, monkeypatch):
    """Provide a function that converts a model with given weights, and returns its directory."""
    monkeypatch.setenv("TIGHTCUT_MODELS", str(tmp_path / "models"))

    def convert_weights(weights=WEIGHTS):
        (tmp_path / "weights").write_bytes(weights)
        spec = ModelSpec(
            base_name="small",
            precision="float",
            repository=str(tmp_path),
            file_names=("weights",),
            converter=lambda paths, directory: shutil.copy(paths["weights"], directory),
            is_local=True,
        )
        return ensure_model(spec)

    return convert_weights


def load_weights(model_directory, **options):
    """Load the model in `model_directory` with a runtime that accepts any weights."""
    return load_model(lambda path: (path / "weights").read_bytes(), model_directory, **options)


def copy_model(model_directory, weights):
    """Return a copy of `model_directory` that has `weights`, with the original's timestamps."""
    directory = shutil.copytree(model_directory, model_directory.with_name("copy"))
    (directory / "weights").write_bytes(weights)
    shutil.copystat(model_directory / "weights", directory / "weights")
    return directory


@pytest.mark.parametrize(
    "weights", [ZEROED_WEIGHTS, WEIGHTS_WITH_FLIPPED_BIT, WEIGHTS[:-1]], ids=["zeros", "bit", "end"]
)
def test_load_model_rejects_damaged_weights_until_repaired(install_model, weights):
    directory = copy_model(install_model(), weights)
    with pytest.raises(DamagedModelError, match=r"damaged or incomplete \(weights\)"):
        load_weights(directory)

    (directory / "weights").write_bytes(WEIGHTS)
    assert load_weights(directory) == WEIGHTS


def test_load_model_reads_unchanged_copy_in_full_only_once(install_model, monkeypatch):
    directory = copy_model(install_model(), WEIGHTS)
    load_weights(directory)
    monkeypatch.delattr(integrity, "compute_file_checksum")
    assert load_weights(directory) == WEIGHTS


@pytest.mark.parametrize("is_external", [False, True])
def test_load_model_without_manifest_rejects_zeroed_part(tmp_path, is_external):
    (tmp_path / "weights").write_bytes(ZEROED_WEIGHTS)
    with pytest.raises(DamagedModelError):
        load_weights(tmp_path, is_external=is_external)

    (tmp_path / "weights").write_bytes(WEIGHTS)
    assert load_weights(tmp_path, is_external=is_external) == WEIGHTS
    assert (tmp_path / MANIFEST_FILE_NAME).exists() != is_external


def test_load_model_replaces_damaged_manifest(install_model):
    directory = install_model()
    (directory / MANIFEST_FILE_NAME).write_bytes(bytes(50))
    assert load_weights(directory) == WEIGHTS
    assert integrity.has_manifest(directory)


def test_ensure_model_rejects_conversion_of_zeroed_source(install_model):
    with pytest.raises(DamagedModelError, match="blank"):
        install_model(ZEROED_WEIGHTS)
